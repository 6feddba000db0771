"""The shortest way to one value of two classes, for plain arrays of zeros and ones.

Each function gives None where the general route must take over, to name a fault or to handle a rare case.
"""

from functools import partial
from typing import Any

import numpy as np

from truerate.encoding.columns import as_bits
from truerate.engine import threads
from truerate.engine.batch import Array, Batch
from truerate.engine.local import LocalSortedRows
from truerate.engine.passes import Scored
from truerate.engine.sorting import few_labelled, labelled_runs
from truerate.engine.sums import cell_codes, extent, four_counts
from truerate.engine.threads import chunks, map_chunks
from truerate.measures import formula
from truerate.measures.mean_metric import MeanMetric, Rows
from truerate.measures.means import quick_mean
from truerate.measures.metric import CountMetric, Metric
from truerate.options import MetricOptions
from truerate.tasks.classification import ranking_kernels as kernels
from truerate.tasks.classification.counts import count_metrics, named_cells, parameters_of
from truerate.tasks.classification.probabilities import ProbabilityRows
from truerate.tasks.classification.ranking import RankingMetric
from truerate.tasks.task import Shortcut

_DEFAULTS = MetricOptions()
_PARAMETERS = parameters_of(_DEFAULTS)


def shortcut_for(metric: Metric) -> Shortcut | None:
    if isinstance(metric, RankingMetric) and metric.base in ("pairs", "precisions"):
        return partial(_of_ranking, metric)
    # A loss with a fixed no-model level is measured against the classes' shares, which take a pass to find.
    if isinstance(metric, MeanMetric) and not isinstance(metric.no_model, float):
        return partial(_of_probabilities, metric)
    if isinstance(metric, CountMetric) and metric in count_metrics(_PARAMETERS):
        return partial(_of_labels, metric.tree)
    return None


def _of_ranking(metric: RankingMetric, actual: Array, score: Array, weight: Array | None) -> float | None:
    if weight is not None or score.dtype.char not in "fd" or (positive := as_bits(actual)) is None:
        return None
    if len(score) <= threads.CHUNK:
        runs = few_labelled(score, positive)
    else:
        parts = chunks(len(score))
        pieces = [partial(Scored, score[part], positive[part]) for part in parts]
        runs = labelled_runs(pieces, [part.stop - part.start for part in parts])
    if runs is None:
        return None
    kernel = kernels.precision_sum if metric.base == "precisions" else kernels.lost_pairs
    if len(runs) == 1:
        total, (positives, negatives) = kernel(runs[0].steps), runs[0].totals
    else:
        ranking = LocalSortedRows([runs])
        total = sum(ranking.map(lambda _, run: kernel(run.steps))[0])
        positives, negatives = ranking.totals[0]
    if not positives or not negatives:
        return None
    if metric.base == "precisions":
        return float(total / positives)
    offset, factor = metric.scale(1.0)
    return offset + factor * float(kernels.auc(total, positives, negatives))


def _of_labels(tree: formula.Tree, actual: Array, predicted: Array, weight: Array | None) -> float | None:
    def cells(rows: slice) -> Any:
        truth, guess = as_bits(actual[rows]), as_bits(predicted[rows])
        if truth is None or guess is None:
            return None
        if weight is None:
            return four_counts(truth, guess)
        return tuple(np.bincount(cell_codes(truth, guess), weight[rows], 4))

    # Booleans are counted so fast that small chunks would spend their time in Python.
    size = threads.CHUNK * 4 // max(actual.itemsize, predicted.itemsize)
    if len(actual) > size and cells(slice(0, 1024)) is None:
        return None
    parts = map_chunks(cells, len(actual), size)
    if None in parts:
        return None
    totals = [float(sum(cell)) for cell in zip(*parts, strict=True)]
    return float(formula.evaluate(tree, named_cells(totals, _PARAMETERS)))


def _of_probabilities(metric: MeanMetric, actual: Array, score: Array, weight: Array | None) -> float | None:
    def view(rows: slice) -> Rows | None:
        truth, (low, high) = as_bits(actual[rows]), extent(score[rows])
        if truth is None or not 0 <= low <= high <= 1:
            return None
        return ProbabilityRows(0, _DEFAULTS, None, 0, Batch((score[rows],), actual=truth))

    return quick_mean(metric, view, len(score), weight) if score.dtype.char in "fd" else None
