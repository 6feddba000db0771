"""Tables whose names plainly call for retrieval, quantiles, several labels or results by item."""

import re
from collections.abc import Sequence

from truerate.cli.first_run.columns import Column
from truerate.cli.first_run.guess import BY_NAME, Choice
from truerate.cli.first_run.known_names import HARNESS, ID_WORDS, OUTCOME_WORDS, PREDICTION_WORDS, SCORE_WORDS

_LEVEL = re.compile(r"(?i)(.*?)[_. -]?(?:q|p|quantile[_ ]?|(?=0\.))(0?\.\d+|\d\d(?:\.\d+)?|5)")
_RESULT_WORDS = {"correct", "passed", "pass", "solved", "resolved", "match", "acc", "grade", "reward"}
_ITEM_WORDS = {"question", "item", "problem", "prompt", "doc", "example"}


def _named(columns: Sequence[Column], words: set[str] | frozenset[str]) -> list[Column]:
    return [each for each in columns if each.words & words]


def _retrieval(columns: Sequence[Column], outcomes: Sequence[Column]) -> list[Choice]:
    queries, documents = (
        _named(columns, {"query", "qid"}),
        _named(columns, {"document", "doc", "docid", "docno"}),
    )
    grades = _named(outcomes or columns, {"relevance", "relevant", "rel"})
    scores = [
        each for each in _named(columns, SCORE_WORDS) if each.numbers is not None and each not in grades
    ]
    if queries and documents and scores and not grades and not outcomes:
        return [
            *(
                Choice(option, found[0].name, BY_NAME)
                for option, found in (("query", queries), ("row", documents))
            ),
            *(Choice("score", each.name, BY_NAME) for each in scores),
            Choice("outcomes", "FILE", "fill this in: the judgements of relevance"),
            Choice("actual", "relevance", "as TREC names it; else that file's column of grades"),
        ]
    if not (queries and grades and scores) or (outcomes and not documents):
        return []
    found = [("query", queries[0]), ("actual", grades[0]), *(("score", each) for each in scores)]
    found += [("row", documents[0])] if outcomes else []
    return [Choice(option, column.name, BY_NAME) for option, column in found]


def _quantiles(columns: Sequence[Column], outcomes: Sequence[Column]) -> list[Choice]:
    by_model: dict[str, dict[float, Column]] = {}
    for each in columns:
        if (found := _LEVEL.fullmatch(each.name)) and each.numbers is not None and 0 < float(found[2]) < 100:
            level = float(found[2])
            by_model.setdefault(found[1], {})[level if level < 1 else level / 100] = each
    rising = {}
    for model, own in by_model.items():
        means = [own[level].finite.mean() for level in sorted(own)]
        # The probabilities of the classes 10 and 11 have such names too.
        if len(own) > 1 and means == sorted(means) and min(own) < 0.5 < max(own):
            rising[model] = ",".join(f"{level:g}={own[level].name}" for level in sorted(own))
    taken = [each for own in by_model.values() for each in own.values()]
    others = [each for each in outcomes or columns if each not in taken and each.numbers is not None]
    actual = _named(others, {*OUTCOME_WORDS}) or [each for each in others if not each.words & ID_WORDS]
    if not (rising and actual) or outcomes:
        return []
    specs = [f"{model}:{spec}" if model and len(rising) > 1 else spec for model, spec in rising.items()]
    reason = "a guess: their names give levels, and their values rise"
    return [Choice("actual", actual[0].name, BY_NAME), *(Choice("quantiles", spec, reason) for spec in specs)]


def _multilabel(columns: Sequence[Column], outcomes: Sequence[Column]) -> list[Choice]:
    lists = [each for each in columns if each.filled and all(cell.startswith("[") for cell in each.filled)]
    predicted = _named(lists, PREDICTION_WORDS)
    actual = [each for each in _named(lists, {*OUTCOME_WORDS, "tags"}) if each not in predicted]
    if actual and predicted and any("," in cell for cell in actual[0].filled):
        option = "score" if any(0 < x < 1 for x in predicted[0].vector or ()) else "predicted"
        reason = "a guess: its cells are lists of labels"
        return [
            Choice("task", "multilabel", reason),
            Choice("actual", actual[0].name, reason),
            Choice(option, predicted[0].name, BY_NAME),
        ]
    bits = [each for each in columns[:400] if each.classes and {*each.classes} <= {"0", "1"}]
    scores = [each for each in _named(columns[:400], SCORE_WORDS) if each.has_fractions]
    by_label = {frozenset(re.findall(r"[a-z0-9]+", each.name.lower())) - SCORE_WORDS: each for each in scores}
    pairs = [
        (each, by_label[key])
        for each in bits
        if (key := frozenset(re.findall(r"[a-z0-9]+", each.name.lower())) - {*OUTCOME_WORDS})
        and key in by_label
    ]
    if len(pairs) < 2 or all(
        row.count("1") == 1 for row in zip(*(each.labels for each, _ in pairs), strict=True)
    ):
        return []
    labels, scored = (",".join(each.name for each in side) for side in zip(*pairs, strict=True))
    return [
        Choice("actual", labels, "a guess: any number of them is 1 in a row"),
        Choice("score", scored, "a guess: they are named after those"),
    ]


def _items(columns: Sequence[Column], outcomes: Sequence[Column]) -> list[Choice]:
    """Only where nothing looks like an outcome or a prediction of one."""
    if outcomes or _named(columns, {*OUTCOME_WORDS, *PREDICTION_WORDS}):
        return []
    ids = [each for each in _named(columns, _ITEM_WORDS) if each.words & ID_WORDS or len(each.words) == 1]
    models = [each for each in _named(columns, {"model"}) if each.words <= {"model", "name", "id"}]
    numeric = [each for each in columns if each.numbers is not None or {*each.classes} <= {"0", "1"}]
    results = _named(numeric, _RESULT_WORDS)
    if not ids or (results and any(each not in results for each in _named(numeric, SCORE_WORDS))):
        return []
    results = results or _named(numeric, {"score"} if models else set())
    found = [("value", each) for each in results] + [("model_column", each) for each in models[:1]]
    return (
        [Choice(option, each.name, BY_NAME) for option, each in [*found, ("row", ids[0])]] if results else []
    )


def graded_by_harness(columns: Sequence[Column]) -> list[Choice]:
    """The harness extracts and normalises an answer before it grades it, so its grade beats a plain comparison."""
    by_name = {each.name: each for each in columns}
    listed = re.findall(r'"([^"]+)"', "".join(by_name["metrics"].filled[:1])) if "metrics" in by_name else []
    grades = [name for name in (*listed, "exact_match", "acc") if name in by_name and by_name[name].is_share]
    # With several filters, the log has a row for each question and filter.
    filters = "filter" in by_name and len(by_name["filter"].classes) > 1
    found = [("value", name) for name in grades[:1]] + [
        ("model_column", "filter"),
        ("row", "doc_id"),
    ] * filters
    return [Choice(option, name, f"as {HARNESS} names it") for option, name in found if grades]


def other_task(columns: Sequence[Column], outcomes: Sequence[Column]) -> list[Choice]:
    """Empty where the table may be of classes or numbers."""
    guesses = (guess(columns, outcomes) for guess in (_retrieval, _quantiles, _multilabel, _items))
    return next(filter(None, guesses), [])
