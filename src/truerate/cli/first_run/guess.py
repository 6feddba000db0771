"""The likely options for a table, from its names and its first cells. Each comes with its reason."""

from collections.abc import Iterator, Sequence
from itertools import combinations, takewhile
from typing import NamedTuple

import numpy as np

from truerate.cli.first_run.columns import Column, agreement, correlation, label
from truerate.cli.first_run.known_names import (
    ID_WORDS,
    NO_TOOL,
    OUTCOME_WORDS,
    PREDICTION_WORDS,
    SCORE_WORDS,
    TOOLS,
    Tool,
)
from truerate.encoding.labels import PAIRS
from truerate.engine.batch import Array
from truerate.io.readers.names import loosely

# Columns of unknown names are compared in pairs, so only so many at each end of a wide table take part.
COMPARED_COLUMNS = 15
MOST_MODELS = 5
# Printed probabilities sum to 1 within this.
ROUNDING = 0.02
# A weaker correlation or agreement does not suggest that one column predicts another.
RELATED = 0.25
BY_NAME, BY_VALUES = "a guess from its name", "a guess from its values"


class Choice(NamedTuple):
    option: str
    # None for a switch.
    value: str | None
    reason: str


class Guess:
    """`outcomes` are the columns of a second table, if there is one, and `actual` is what the user named."""

    def __init__(self, columns: Sequence[Column], outcomes: Sequence[Column], actual: str | None) -> None:
        self.by_name = {column.name: column for column in columns}
        self.tool = next((tool for tool in TOOLS if self._fits(tool)), NO_TOOL)
        self.known = f"as {self.tool.name} names it" if self.tool.name else BY_NAME
        self.named = self._named(self.tool)
        self.free = [each for each in columns if each not in self.named.values() and not _is_id(each)]
        self.compared = list(dict.fromkeys([*self.free[:COMPARED_COLUMNS], *self.free[-COMPARED_COLUMNS:]]))
        runs = list(_summing_to_one([each for each in columns if each not in self.named.values()]))
        self.groups = [run for run in runs if any(each.has_fractions for each in run)]
        self.hinted = [each for each in self.free if each.words & SCORE_WORDS and not _rank(each) < _SURE]
        self.predicted = [self.named["predicted"]] if "predicted" in self.named else []
        self.predicted = self.predicted or [each for each in self.hinted if each.words & PREDICTION_WORDS]
        if outcomes:
            own = sorted((each for each in outcomes if each.name not in self.by_name), key=_rank)
            self.outcome, reason = own[0] if own else None, "the likeliest column of the outcomes"
        else:
            self.outcome, reason = self._outcome()
        self.is_apart = bool(outcomes)
        if actual is not None:
            self.outcome = next(
                (each for each in [*outcomes, *columns] if loosely(each.name) == loosely(actual)), None
            )
        self.choices = [Choice("actual", self.outcome.name, reason)] if self.outcome else []
        self.models = self._models()
        # One of several one-hot columns passes for an outcome of two classes.
        one_hot = next((run for run in runs if self.outcome in run and run not in self.groups), [])
        paired = next((group for group in self.groups if len(group) == len(one_hot) > 2), None)
        if paired and actual is None:
            hot, shares = (",".join(each.name for each in run) for run in (one_hot, paired))
            self.choices = [Choice("actual", hot, "a guess: one of them is 1 in each row")]
            self.models = [
                Choice("probabilities", shares, "a guess: they sum to 1, and pair with those in order")
            ]
        self.choices += [*self.models, *self._cases(outcomes)]

    def _named(self, tool: Tool) -> dict[str, Column]:
        named: dict[str, Column] = {}
        for option, names in tool.columns.items():
            found = [self.by_name[name] for name in names.split() if name in self.by_name]
            if found and found[0] not in named.values():
                named[option] = found[0]
        return named

    def _fits(self, tool: Tool) -> bool:
        if not all(name in self.by_name for name in tool.marks.split()):
            return False
        named = self._named(tool)
        if "certainty" not in named or named["certainty"].name not in tool.marks.split():
            return True
        # The likeliest of k classes has at least 1/k.
        sure, classes = named["certainty"], named["predicted"]
        if sure.numbers is None or not sure.is_share or classes.is_quantity:
            return False
        return bool(np.nanmin(sure.numbers) >= 1 / max(2, len(classes.classes)))

    def _outcome(self) -> tuple[Column | None, str]:
        if "actual" in self.named:
            return self.named["actual"], self.known
        if self.tool.follows_outcome:
            before = dict(zip(list(self.by_name)[1:], self.by_name.values(), strict=False)).get(
                self.predicted[0].name
            )
            if before and agreement(before, self.predicted[0]) > 0:
                return before, f"{self.tool.name} writes it just before the predictions"
        grouped = {each for group in self.groups for each in group if each.has_fractions}
        others = [each for each in self.free if each not in self.hinted and each not in grouped]
        labelled = [each for each in self.predicted if not each.has_fractions and not each.vector]
        # A column called `class` may be a feature, and then has other labels than the predictions.
        named = [
            each
            for each in others
            if _rank(each) < _SURE
            or (_rank(each) < len(OUTCOME_WORDS) and all({*each.classes} & {*p.classes} for p in labelled))
        ]
        if named:
            return min(named, key=lambda each: (_rank(each), len(each.name))), BY_NAME
        others = [each for each in self.compared if each not in self.hinted and each not in grouped]
        for prediction in self.predicted[:MOST_MODELS]:
            if (
                others
                and agreement(best := max(others, key=lambda each: agreement(each, prediction)), prediction)
                > 0
            ):
                return best, f"a guess: it agrees best with {prediction.name}"
        for each in others:
            if any(_class_columns(group, each) for group in self.groups):
                return each, "a guess: the probabilities are named after its values"
        fits = {each: fit for each in others if (fit := self._fit_of_scores(each)) > RELATED}
        if fits:
            return max(fits, key=fits.__getitem__), BY_VALUES
        for each in others:
            if any(len(hint.vector or ()) == len(each.classes) > 1 for hint in self.hinted):
                return each, BY_VALUES
        pairs = [pair for pair in combinations(others, 2) if agreement(*pair) > RELATED]
        # Among many columns, some features always agree.
        if pairs and len(others) <= MOST_MODELS and not self.predicted and not self.hinted:
            return max(pairs, key=lambda pair: agreement(*pair))[0], "a guess: the first of two that agree"
        return None, ""

    def _fit_of_scores(self, outcome: Column) -> float:
        """How closely any score follows a column of two classes."""
        if len(outcome.classes) != 2:
            return 0.0
        second, fits = _is(outcome, outcome.classes[1]), [0.0]
        for score in self._possible_scores(outcome):
            fit = correlation(score.numbers, second)
            share = np.nanmean(second) if fit > 0 else 1 - np.nanmean(second)
            # A two-valued feature may correlate with the scores too, but only the outcome's rate is near their mean.
            if _plain_positive(outcome) or abs(np.nanmean(score.finite) - share) < 0.15:
                fits.append(abs(fit))
        return max(fits)

    def _possible_scores(self, outcome: Column | None) -> list[Column]:
        hinted = [each for each in self.hinted if each.has_fractions or each.is_quantity]
        spread = (each for each in self.compared if each.is_share and each.has_fractions)
        found = hinted or [each for each in spread if np.ptp(each.finite) > 0.5]
        return [each for each in found if each is not outcome][: 2 * COMPARED_COLUMNS]

    def _models(self) -> list[Choice]:
        outcome, reason = self.outcome, self.known if "predicted" in self.named else BY_NAME
        predicted = [each for each in self.predicted if each is not outcome][:MOST_MODELS]
        if "certainty" in self.named:
            return [Choice(option, self.named[option].name, reason) for option in ("predicted", "certainty")]
        if found := self._lists() or self._probabilities():
            return found
        labels = [each for each in predicted if not each.has_fractions]
        if (
            not (outcome and outcome.is_quantity)
            and "predicted" not in self.named
            and (found := self._scores())
        ):
            return found
        if not predicted and outcome and not self.is_apart:
            predicted = [
                each for each in self.compared if each is not outcome and agreement(outcome, each) > RELATED
            ]
            predicted = sorted(predicted, key=lambda each: -agreement(outcome, each))[:1]
            reason = f"a guess: it agrees best with {outcome.name}"
        chosen = [Choice("predicted", each.name, reason) for each in predicted]
        if outcome and labels and outcome.is_quantity and not outcome.has_fractions:
            exact = sum(map(str.__eq__, outcome.labels, labels[0].labels)) > len(outcome.labels) / 2
            task = "multiclass" if exact else "regression"
            chosen.append(Choice("task", task, "a guess: many whole numbers may be classes or quantities"))
        return chosen

    def _lists(self) -> list[Choice]:
        is_known = "probabilities" in self.named
        for column in [self.named["probabilities"]] if is_known else sorted(self.hinted, key=_needs_softmax):
            if column.vector and len(column.vector) > 1:
                chosen = [Choice("probabilities", column.name, self.known if is_known else BY_NAME)]
                return chosen + [Choice("logits", None, "its lists do not sum to 1")] * _needs_softmax(column)
        return []

    def _probabilities(self) -> list[Choice]:
        chosen: dict[str, Choice] = {}
        guide = self.outcome or next(iter(self.predicted), None)
        for group in self.groups[:MOST_MODELS] if guide else ():
            if not guide or not (found := _class_columns(group, guide)):
                continue
            names, prefix, suffix = found
            matching = [name for name in self.by_name if name.startswith(prefix) and name.endswith(suffix)]
            if prefix + suffix and matching == names:
                spec = f"{prefix}*{suffix}"
            elif any(mark in name for name in names for mark in ",=:*"):
                continue
            else:
                keys = [name[len(prefix) : len(name) - len(suffix)] for name in names]
                spec = ",".join(
                    name if key == name else f"{key}={name}" for key, name in zip(keys, names, strict=True)
                )
            model = (prefix + suffix).strip("_. ") or "model"
            chosen[model] = Choice("probabilities", spec, "they sum to 1, and are named after the classes")
        if len(chosen) > 1:
            return [each._replace(value=f"{model}:{each.value}") for model, each in chosen.items()]
        return list(chosen.values())

    def _scores(self) -> list[Choice]:
        outcome, scores = self.outcome, self._possible_scores(self.outcome)
        reason = BY_NAME if scores and scores[0] in self.hinted else BY_VALUES
        if outcome is None or self.is_apart:
            scores = scores[:MOST_MODELS] if reason == BY_NAME or self.is_apart else []
            return [Choice("score", each.name, reason) for each in scores]
        # A draw is written as one half.
        has_draws = {"0", "1"} < {*outcome.classes} <= {"0", "0.5", "0,5", "1"}
        if not scores or (len(outcome.classes) > 2 and not has_draws):
            return []
        plain = "1" if has_draws else _plain_positive(outcome)
        positive = plain or max(
            outcome.classes, key=lambda key: correlation(scores[0].numbers, _is(outcome, key)), default=""
        )
        fits = {each: correlation(each.numbers, _is(outcome, positive)) for each in scores}
        rising = [each for each in scores if fits[each] > (0 if reason == BY_NAME else RELATED)]
        scores = (rising or scores * (reason == BY_NAME))[:MOST_MODELS]
        chosen = [Choice("score", each.name, reason) for each in scores]
        if chosen and all(fits[each] < -RELATED and not each.is_share for each in scores):
            chosen.append(Choice("lower_is_positive", None, "a guess: the positives score lower"))
        if chosen and has_draws:
            chosen += [Choice("positive", "1", BY_VALUES), Choice("one_vs_rest", None, "counts 0.5 as not 1")]
        elif chosen and positive and not plain:
            chosen.append(Choice("positive", outcome.written(positive), "a guess: its rows score higher"))
        return chosen

    def _cases(self, outcomes: Sequence[Column]) -> Iterator[Choice]:
        """Folds, repeats, the models of a long table, and the id that these and a join need."""
        named = {
            option: self.named[option]
            for option in ("fold", "repeat", "model_column")
            if option in self.named
        }
        ids = [each for each in self.by_name.values() if _is_id(each) and each not in named.values()]
        if outcomes:
            shared = [
                self.by_name[each.name]
                for each in outcomes
                if each.name in self.by_name and len(each.classes) == len(each.cells)
            ]
            ids = [each for each in shared if each in ids] or shared
        row = self.named.get("row") or next(iter(ids), None)
        # tidymodels also gives a single split an `id`.
        if "fold" in named and named["fold"].classes == ["train/test split"]:
            del named["fold"]
        if row is None or "fold" not in named:
            named.pop("repeat", None)
        # A column called `model` may be a mere feature, such as a car's. It names the models where ids repeat, or
        # where the first rows show a single value, as in a long table that is sorted by model.
        if "model_column" in named and (
            row is None or (len(row.classes) == len(row.filled) and len(named["model_column"].classes) > 1)
        ):
            del named["model_column"]
        yield from (Choice(option, column.name, self.known) for option, column in named.items())
        if row is None:
            return
        reason = self.known if "row" in self.named else BY_NAME
        if self.is_apart or self.outcome is None or named.keys() - {"fold"}:
            yield Choice("row", row.name, reason)
        elif "row" in self.named and len(row.classes) < len(row.filled):
            yield Choice(
                "group", row.name, "a case has several rows; if they are several models', keep one's"
            )


# The words before this one name nothing but outcomes.
_SURE = OUTCOME_WORDS.index("target")


def _rank(column: Column) -> int:
    return min(
        (at for at, word in enumerate(OUTCOME_WORDS) if word in column.words), default=len(OUTCOME_WORDS)
    )


def _is_id(column: Column) -> bool:
    """`label_id` numbers a class, and no case."""
    return bool(column.words & ID_WORDS) and not column.words & {*OUTCOME_WORDS, *PREDICTION_WORDS}


def _is(column: Column, key: str) -> Array:
    return np.array([float(each == key) if each else np.nan for each in column.labels])


def _plain_positive(outcome: Column) -> str | None:
    return next((pair[1] for pair in PAIRS if {*outcome.classes} <= {*pair}), None)


def _needs_softmax(column: Column) -> bool:
    return not column.vector or min(column.vector) < 0 or abs(sum(column.vector) - 1) > ROUNDING


def _summing_to_one(columns: Sequence[Column]) -> Iterator[list[Column]]:
    """Each run of neighbouring shares that sum to 1 in nearly every row."""
    shares = [
        (each, np.nan_to_num(each.numbers)) for each in columns if each.numbers is not None and each.is_share
    ]
    ends = np.cumsum([0, *(values.mean() for _, values in shares)])
    start = 0
    while start < len(shares):
        # A rare class adds next to nothing, so the run is as long as its means allow.
        stop = int(np.searchsorted(ends, ends[start] + 1 + ROUNDING)) - 1
        run = shares[start:stop]
        may_fit = len(run) > 1 and ends[stop] - ends[start] > 0.9
        if may_fit and np.mean(abs(sum(values for _, values in run) - 1) < ROUNDING) > 0.9:
            yield [each for each, _ in run]
            start = stop - 1
        start += 1


def _class_columns(group: Sequence[Column], guide: Column) -> tuple[list[str], str, str] | None:
    """The names, and what stands before and after the class in each, if every class of `guide` has a column."""
    # A column of zeros may be a class that is never predicted, or a mere neighbour.
    for names in ([each.name for each in group if each.has_fractions], [each.name for each in group]):
        before, after = _shared_start(names), _shared_start([name[::-1] for name in names])[::-1]
        for suffix in (after[at:] for at in range(len(after), -1, -1)):
            for prefix in (before[:at] for at in range(len(before) + 1)):
                keys = {label(name[len(prefix) : len(name) - len(suffix)]) for name in names}
                if guide.classes and {*guide.classes} <= keys:
                    alike = [
                        each.name
                        for each in group
                        if each.name.startswith(prefix) and each.name.endswith(suffix)
                    ]
                    return alike if prefix + suffix else names, prefix, suffix
    return None


def _shared_start(names: Sequence[str]) -> str:
    return "".join(
        chars[0] for chars in takewhile(lambda chars: len({*chars}) == 1, zip(*names, strict=False))
    )
