"""The shortest way to one value, for arrays that need no decisions: 0/1 outcomes, floats and no options.

Each function gives None where the general path must take over, to name a fault or to handle a rare case.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from truerate.analysis.families.numbers import FORMS as ERROR_FORMS
from truerate.analysis.families.numbers import ErrorRows
from truerate.analysis.families.ranked import rescaling
from truerate.inputs.columns import as_bits
from truerate.measures import formula, losses
from truerate.measures import ranking as kernels
from truerate.measures.counts import named_cells, parameters_of
from truerate.measures.table import Metric
from truerate.options import MetricOptions
from truerate.summaries.batch import Array, Batch
from truerate.summaries.local import LocalRanking
from truerate.summaries.passes import Scored
from truerate.summaries.sorting import few_labelled, labelled_tallies
from truerate.summaries.sums import extent, four_counts
from truerate.summaries.threads import CHUNK, chunks, map_chunks

Shortcut = Callable[[Array, Array], float | None]
_DEFAULTS = parameters_of(MetricOptions())
_NO_MEAN = np.zeros(1)


def shortcut_for(metric: Metric) -> Shortcut | None:
    if metric.id in ("auc", "gini", "average_precision"):
        return partial(_of_ranking, metric.id)
    if metric.id in ("log_loss", "brier"):
        return partial(_of_probabilities, metric.id)
    if metric.id in ERROR_FORMS:
        return partial(_of_errors, *ERROR_FORMS[metric.id])
    return partial(_of_labels, metric.tree) if metric.family == "counts" and metric.id != "cost" else None


def _is_float(values: Array) -> bool:
    return values.dtype.char in "fd"


def _of_ranking(metric: str, actual: Array, score: Array) -> float | None:
    if not _is_float(score) or (positive := as_bits(actual)) is None:
        return None
    if len(score) <= CHUNK:
        tallies = few_labelled(score, positive)
    else:
        parts = chunks(len(score))
        pieces = [partial(Scored, score[part], positive[part]) for part in parts]
        tallies = labelled_tallies(pieces, [part.stop - part.start for part in parts])
    if tallies is None:
        return None
    kernel = kernels.precision_sum if metric == "average_precision" else kernels.lost_pairs
    if len(tallies) == 1:
        total, (positives, negatives) = kernel(tallies[0].steps), tallies[0].totals
    else:
        ranking = LocalRanking([tallies])
        total, (positives, negatives) = (
            sum(ranking.map(lambda _, tally: kernel(tally.steps))[0]),
            ranking.totals[0],
        )
    if not positives or not negatives:
        return None
    if metric == "average_precision":
        return float(total / positives)
    offset, factor = rescaling(metric, 1.0)
    return offset + factor * float(kernels.auc(total, positives, negatives))


def _of_labels(tree: formula.Tree, actual: Array, predicted: Array) -> float | None:
    def cells(rows: slice) -> tuple[int, ...] | None:
        truth, guess = as_bits(actual[rows]), as_bits(predicted[rows])
        return None if truth is None or guess is None else four_counts(truth, guess)

    # Booleans are counted so fast that small chunks would spend their time in Python.
    size = CHUNK * 4 // max(actual.itemsize, predicted.itemsize)
    if len(actual) > size and cells(slice(0, 1024)) is None:
        return None
    parts = map_chunks(cells, len(actual), size)
    if None in parts:
        return None
    return float(
        formula.evaluate(
            tree, named_cells([float(sum(cell)) for cell in zip(*parts, strict=True)], _DEFAULTS)
        )
    )


def _mean(total: Callable[[slice], float], rows: int) -> float | None:
    with np.errstate(all="ignore"):
        mean = float(sum(map_chunks(total, rows))) / rows
    return mean if math.isfinite(mean) else None


def _of_probabilities(metric: str, actual: Array, score: Array) -> float | None:
    def total(rows: slice) -> float:
        truth, (low, high) = as_bits(actual[rows]), extent(score[rows])
        if truth is None or not 0 <= low <= high <= 1:
            return math.nan
        if metric == "brier":
            return losses.squared_shortfall(truth, score[rows]).sum()
        return losses.surprise(losses.true_class_probability(truth, score[rows]), None).sum()

    return _mean(total, len(score)) if _is_float(score) else None


def _of_errors(feature: str, form: str, actual: Array, predicted: Array) -> float | None:
    def total(rows: slice) -> float:
        batch = Batch(actual[rows].astype(float, copy=False), (predicted[rows].astype(float, copy=False),))
        return getattr(ErrorRows(0, _NO_MEAN, 0, batch), feature).sum()

    # Large whole numbers must be checked, lest they lose digits.
    mean = _mean(total, len(actual)) if _is_float(actual) and _is_float(predicted) else None
    return math.sqrt(mean) if mean and form == "root" else mean
