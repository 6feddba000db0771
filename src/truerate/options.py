"""Every option, declared once for the Python keywords, the command line and the docs."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from inspect import Parameter, cleandoc, get_annotations, signature
from numbers import Real
from os import PathLike
from typing import Any, NamedTuple, Self, TypeVar

from truerate.errors import InputError, flag, listing, quoted, suggestion
from truerate.limits import MAX_COUNT, MAX_RESAMPLES

F = TypeVar("F", bound=Callable[..., Any])


class Allowed(NamedTuple):
    """The numbers that an option takes."""

    words: str
    holds: Callable[[Any], bool]
    whole: bool = False


class Unset(int):
    """Marks a default, so that a task with a default of its own can tell it from the same number given by the user."""


# What scikit-learn calls them.
_NAMES_ELSEWHERE = {
    "y_true": "actual",
    "y_pred": "predicted",
    "y_score": "score",
    "y_proba": "probabilities",
    "sample_weight": "weight",
    "pos_label": "positive",
    "labels": "classes",
    "scoring": "metric",
}


def whole_numbers(low: int, high: float = math.inf) -> Allowed:
    words = f"of {low} or more" if high == math.inf else f"from {low} to {high:,}"
    return Allowed(f"a whole number {words}", lambda x: low <= x <= high and x % 1 == 0, whole=True)


POSITIVE = Allowed("a number above 0", lambda x: 0 < x < math.inf)
NOT_NEGATIVE = Allowed("a number of 0 or more", lambda x: 0 <= x < math.inf)
SHARE = Allowed("a number of 0 or more and below 1", lambda x: 0 <= x < 1)


def option(
    default: Any,
    help: str,
    *,
    number: Allowed | None = None,
    choices: tuple[str, ...] = (),
    many: bool = False,
    or_column: bool = False,
    metavar: str = "",
) -> Any:
    """Declare an option. One with `many` repeats on the command line; one that defaults to False is a switch.

    With `or_column`, a column or an array may give each case its own number.
    """
    rules = {"help": help, "number": number, "choices": choices, "many": many, "or_column": or_column}
    return field(default=default, metadata=rules | {"metavar": metavar})


def as_list(value: Any) -> list[Any]:
    """An option that may repeat, given as nothing, one value or several."""
    if value is None:
        return []
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, list | tuple | set | frozenset | range) else [value]


def checked_number(name: str, value: Any, allowed: Allowed) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not allowed.holds(value):
        raise InputError(f"{flag(name)} must be {allowed.words}, not {quoted(value)}.")
    return int(float(value)) if allowed.whole else float(value)


@dataclass(kw_only=True)
class Options:
    """Checks each option against its declaration."""

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        known = cls.__dataclass_fields__
        for name in keywords:
            if name not in known:
                meant = _NAMES_ELSEWHERE.get(name, name)
                raise InputError(f"There is no option {quoted(name)}.{suggestion(meant, known)}")
        return cls(**{name: value for name, value in keywords.items() if value is not None})

    @classmethod
    def groups(cls) -> dict[str | None, list[Field[Any]]]:
        """The options under the title of the class that declares them, the most particular first."""
        remaining, groups = {each.name: each for each in fields(cls)}, dict[str | None, list[Field[Any]]]()
        for owner in cls.__mro__:
            for name in get_annotations(owner):
                if name in remaining:
                    groups.setdefault(vars(owner).get("TITLE"), []).append(remaining.pop(name))
        return groups

    def changed(self, *names: str) -> list[str]:
        """Those of the named options that are not at their defaults."""
        declared, values = self.__dataclass_fields__, vars(self)
        return [
            name
            for name in names
            if (value := values[name]) is not (default := declared[name].default)
            and (default is None or getattr(value, "shape", ()) != () or value != default)
        ]

    def refuse(self, names: Iterable[str], why: str) -> None:
        """An option that can have no effect is a misunderstanding, so it is never passed over."""
        for name in self.changed(*names):
            raise InputError(f"{flag(name)} {why}. Leave it out.")

    def __post_init__(self) -> None:
        declared = self.__dataclass_fields__
        for name in [name for name, value in vars(self).items() if value is not declared[name].default]:
            value, rules = getattr(self, name), declared[name].metadata
            if isinstance(value, Unset):
                continue
            if rules["or_column"] and hasattr(value, "__len__") and getattr(value, "ndim", 1):
                continue
            if rules["number"] and rules["many"]:
                setattr(self, name, [checked_number(name, each, rules["number"]) for each in as_list(value)])
            elif rules["number"]:
                setattr(self, name, checked_number(name, value, rules["number"]))
            elif rules["choices"] and value not in rules["choices"]:
                raise InputError(
                    f"{flag(name)} must be one of {listing(rules['choices'])}, not {quoted(value)}."
                )


def takes(declared: type[Options]) -> Callable[[F], F]:
    """Spell out a function's `**options` for `help()` and for completion in notebooks."""

    def spell_out(function: F) -> F:
        gathering = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
        own = [each for each in signature(function).parameters.values() if each.kind not in gathering]
        further = [
            each
            for group in declared.groups().values()
            for each in group
            if each.name not in {p.name for p in own}
        ]
        keywords = [Parameter(each.name, Parameter.KEYWORD_ONLY, default=each.default) for each in further]
        function.__signature__ = signature(function).replace(parameters=own + keywords)  # type: ignore[attr-defined]
        lines = (f"{each.name}: {each.metadata['help']}" for each in further)
        function.__doc__ = "\n".join([cleandoc(function.__doc__ or ""), "", *lines])
        return function

    return spell_out


FILE_OPTIONS = ("encoding", "separator", "sheet", "header")


@dataclass(kw_only=True)
class ReadOptions(Options):
    TITLE = "reading files"

    missing_values: Any = option(
        None, "A spelling that means a gap, in place of the usual ones.", many=True, metavar="TEXT"
    )
    spellings: str | None = option(
        None,
        "Whether labels such as 'a' and 'A' are one. Default: merged, unless the data suggest otherwise.",
        choices=("merge", "keep"),
    )
    encoding: str | None = option(None, "The file's text encoding. Default: UTF-8.")
    separator: str | None = option(None, "The character between fields. Default: detected.")
    decimal: str | None = option(None, "The decimal mark. Default: detected.", choices=(".", ","))
    sheet: str | int | None = option(None, "The sheet of an Excel file, by name or number.")
    header: bool = option(True, "For a file without a header: the columns are called 1, 2, 3 and so on.")

    def refuse_unless_files(self, data: Any) -> None:
        paths = data if isinstance(data, list | tuple) else [data]
        outcomes_in_file = isinstance(getattr(self, "outcomes", None), str | PathLike)
        if not outcomes_in_file and not all(isinstance(each, str | PathLike) for each in paths):
            self.refuse(FILE_OPTIONS, "is for files, and these rows are not read from one")


@dataclass(kw_only=True)
class MetricOptions(Options):
    TITLE = "metrics and intervals"

    cost_fn: Any = option(
        None, "The cost of a miss, or a column of each case's.", number=NOT_NEGATIVE, or_column=True
    )
    cost_fp: Any = option(
        None, "The cost of a false alarm, or a column.", number=NOT_NEGATIVE, or_column=True
    )
    g: float = option(1.0, "The g of covering quality, TP/(FP+g).", number=NOT_NEGATIVE)
    beta: float = option(2.0, "How many times recall outweighs precision in f_beta.", number=POSITIVE)
    max_fpr: float = option(
        0.1,
        "The false positive rate up to which partial_auc is taken.",
        number=Allowed("a number above 0 and at most 1", lambda x: 0 < x <= 1),
    )
    top_k: int = option(
        Unset(2),
        "The k of retrieval, where it is 10 unless given, and of top_k_accuracy.",
        number=whole_numbers(1),
    )
    state_threshold: float = option(
        0.0, "The probability that the likeliest class must exceed to pass.", number=SHARE
    )
    clip: float | None = option(
        None,
        "Keep probabilities this far from 0 and 1 in the log measures.",
        number=Allowed("a number of 0 or more and below 0.5", lambda x: 0 <= x < 0.5),
    )
    confidence: float = option(
        0.95,
        "The confidence of every interval.",
        number=Allowed("a number between 0 and 1, such as 0.95", lambda x: 0 < x < 1),
    )
    interval: str = option("auto", "How intervals are made.", choices=("auto", "wald", "bootstrap"))
    resamples: int = option(
        1000, "The number of bootstrap resamples.", number=whole_numbers(2, MAX_RESAMPLES)
    )
    seed: int = option(0, "The seed of everything random.", number=whole_numbers(0, 2**32 - 1))
    require: Any = option(
        None,
        "A gate, such as 'auc>=0.8', 'auc>=baseline-0.01' or 'latest:auc>=reference-0.05'.",
        many=True,
        metavar="REQUIREMENT",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.cost_fn is None) != (self.cost_fp is None):
            raise InputError(
                f"A cost needs both {flag('cost_fn')} and {flag('cost_fp')}. Give the other too."
            )
        if self.interval != "bootstrap":
            self.refuse(["resamples"], "is for the bootstrap, which --interval bootstrap asks for")


_COUNT = Allowed("a whole number from 0 to 2^53", lambda x: 0 <= x <= MAX_COUNT and x % 1 == 0, whole=True)


@dataclass(kw_only=True)
class CountsOptions(MetricOptions):
    TITLE = "the four counts"

    tp: int | None = option(None, "True positives: positives that were predicted positive.", number=_COUNT)
    fp: int | None = option(None, "False positives: negatives that were predicted positive.", number=_COUNT)
    fn: int | None = option(None, "False negatives: positives that were predicted negative.", number=_COUNT)
    tn: int | None = option(None, "True negatives: negatives that were predicted negative.", number=_COUNT)

    def __post_init__(self) -> None:
        super().__post_init__()
        for cell in ("tp", "fp", "fn", "tn"):
            if getattr(self, cell) is None:
                raise InputError(f"{flag(cell)} is missing. Give all four counts: tp, fp, fn and tn.")


@dataclass(kw_only=True)
class ReportOptions(MetricOptions, ReadOptions):
    """What `evaluate` and `cross_validate` share."""

    TITLE = "what to report"

    task: str | None = option(
        None,
        "binary, multiclass, regression, clustering, items, quantiles, multilabel or retrieval. Default: inferred.",
    )
    positive: Any = option(
        None, "The positive class, or a multiclass outcome's target state.", many=True, metavar="CLASS"
    )
    one_vs_rest: bool = option(False, "Count every label other than the positive class as negative.")
    weight: Any = option(None, "The column of sampling weights.", metavar="COLUMN")
    count: Any = option(
        None, "The column that says how many identical rows a row stands for.", metavar="COLUMN"
    )
    group: Any = option(
        None, "The column that marks rows which belong together, such as one customer's.", metavar="COLUMN"
    )
    by: Any = option(
        None, "A column to split the results by; 'sex,region' crosses two.", many=True, metavar="COLUMN"
    )
    ranges: int | None = option(
        None,
        "Cut a --by column of many numbers into so many ranges, or with 0 into none. Default: 5 for measurements.",
        number=whole_numbers(0, 100),
    )
    time: Any = option(
        None, "The column of dates, time stamps or numbers, for results period by period.", metavar="COLUMN"
    )
    every: str | float | None = option(
        None,
        "The period: hour, day, week, month, quarter or year; for numbers, a width. Default: a readable one.",
        metavar="PERIOD",
    )
    reference: Any = option(
        None, "What to compare with: the rows before a date, those with COLUMN=VALUE, or a saved report.json."
    )
    threshold: float | str | Mapping[str, Any] | None = option(
        None,
        "A number, 'best:METRIC', a constraint as 'precision>=0.9', a budget as 'top:500', or JSON by model.",
    )
    metric: str | None = option(None, "The metric that ranks the models.")
    baseline: str | None = option(
        None, "The model that the others are compared with. Default: the best.", metavar="MODEL"
    )
    compare: Any = option(None, "A further metric to compare the models on.", many=True, metavar="METRIC")
    weak_spots: bool = option(False, "Search the other columns for rules that describe where a model errs.")
    population: float | None = option(None, "Profit: how many cases could be acted on.", number=POSITIVE)
    fixed_cost: float = option(0.0, "Profit: the cost of acting at all.", number=NOT_NEGATIVE)
    unit_cost: Any = option(
        0.0, "Profit: the cost of acting on one case, or a column.", number=NOT_NEGATIVE, or_column=True
    )
    revenue: Any = option(
        None,
        "Profit: what one positive that is acted on brings in, or a column.",
        number=NOT_NEGATIVE,
        or_column=True,
    )


@dataclass(kw_only=True)
class EvaluateOptions(ReportOptions):
    TITLE = "outcomes and predictions"

    actual: Any = option(None, "The column of true outcomes.", metavar="COLUMN")
    score: Any = option(
        None, "A binary model's column; higher means more likely positive.", many=True, metavar="COLUMN"
    )
    predicted: Any = option(
        None, "A model's column of class labels, or of numbers for regression.", many=True, metavar="COLUMN"
    )
    probabilities: Any = option(
        None,
        "A model's probability columns: 'VF,F,M', 'VF=p1,F=p2' or 'forest:VF=p1,F=p2'.",
        many=True,
        metavar="COLUMNS",
    )
    classes: Any = option(
        None,
        "A class to average over; in the order of a probability array's columns.",
        many=True,
        metavar="CLASS",
    )
    likelihood: Any = option(
        None, "A clustering model's column of case likelihoods.", many=True, metavar="COLUMN"
    )
    value: Any = option(
        None,
        "A model's column of results by item: right or wrong, a grade or a loss.",
        many=True,
        metavar="COLUMN",
    )
    lower_is_better: bool = option(False, "The results in --value are losses.")
    quantiles: Any = option(
        None,
        "A model's columns of quantiles by level: '0.1=q10,0.9=q90' or 'forest:0.1=q10,0.9=q90'.",
        many=True,
        metavar="COLUMNS",
    )
    query: Any = option(
        None, "In retrieval, the column that says which query a document was scored for.", metavar="COLUMN"
    )
    logits: bool = option(False, "Scores go through the sigmoid, and class columns through the softmax.")
    certainty: Any = option(
        None, "The column with the probability of the class in --predicted.", metavar="COLUMN"
    )
    lower_is_positive: bool = option(False, "A low score means positive, as in a credit scorecard.")
    model: Any = option(None, "In Python: a fitted estimator, or a dict of them, to measure on this table.")
    outcomes: Any = option(
        None, "A second table that holds the outcomes, joined by --row or else by position.", metavar="FILE"
    )
    model_column: Any = option(None, "In a long table, the column that names the model.", metavar="COLUMN")
    model_per_file: bool = option(False, "Each file holds one model's predictions; --row joins them.")
    fold: Any = option(None, "The column that gives each out-of-fold prediction's fold.", metavar="COLUMN")
    repeat: Any = option(None, "The column that gives each prediction's repeat.", metavar="COLUMN")
    row: Any = option(
        None,
        "A column that identifies a case, across tables, models, repeats and samples.",
        many=True,
        metavar="COLUMN",
    )
    missing: str = option(
        "error", "Whether a missing prediction is an error, or its row is dropped.", choices=("error", "drop")
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.row, list) and len(self.row) == 1 and isinstance(self.row[0], str):
            self.row = self.row[0]
