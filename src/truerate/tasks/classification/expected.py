"""The value that a metric would have if the probabilities were right: a row counts for each class by its chance."""

import operator
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices, SortedRows
from truerate.engine.sorted_run import SortedRun, Steps, running
from truerate.engine.sums import dot, weighted
from truerate.measures.loss_sums import RowsOf
from truerate.measures.mean_metric import MeanMetric
from truerate.results.rows import Record
from truerate.tasks.classification import ranking_kernels as kernels
from truerate.tasks.classification.logit_points import expit
from truerate.tasks.classification.ranking import RankingMetric, base_values, step_sums

# From a batch to each row's chance of each class, as rows by classes.
Chances = Callable[[Batch], Array]


class Line(NamedTuple):
    """A logistic recalibration."""

    intercept: float
    slope: float


def recalibrated(probability: Array, line: Line | None) -> Array:
    probability = probability.astype(float, copy=False)
    if line is None:
        return probability
    return 1 / (1 + np.exp(-line.intercept) * (1 / probability - 1) ** line.slope)


def line_through(reliability: list[Record]) -> Line | None:
    """The fit to a saved report's bins, by Newton's method."""
    rows = [row for row in reliability if 0 < row["score"] < 1]
    score, observed, cases = (
        np.array([row[name] for row in rows]) for name in ("score", "observed", "cases")
    )
    inputs, line = np.array([np.ones(len(rows)), np.log(score / (1 - score))]), np.zeros(2)
    for _ in range(50 if len(rows) > 1 else 0):
        fitted = expit(line @ inputs)
        information = (inputs * cases * fitted * (1 - fitted)) @ inputs.T
        line += (step := np.linalg.lstsq(information, inputs @ (cases * (observed - fitted)))[0])
        if np.abs(step).max() < 1e-9:
            return Line(*line.tolist())
    return None


def class_chances(model: int, line: Line | None, batch: Batch) -> Array:
    """Among several classes the line corrects the likeliest, and the others share the rest as before."""
    given = batch.predictions[model]
    if given.ndim == 1:
        positive = recalibrated(given, line)
        return np.array([1 - positive, positive]).T
    if line is None:
        return given
    rows, likeliest = np.arange(len(given)), given.argmax(axis=1)
    stated = given[rows, likeliest].astype(float)
    corrected = recalibrated(stated, line)
    chances = given * np.where(stated < 1, (1 - corrected) / (1 - stated), 0.0)[:, None]
    chances[rows, likeliest] = corrected
    return chances


def expected_margins(slices: Slices, chances: Chances, labels: Callable[[Batch], Array]) -> Array:
    """The weight that is right, that is actual and that is predicted: three by slices by classes."""

    def sums(_: int, batch: Batch) -> Array:
        chance, mass, predicted = chances(batch), batch.mass(), labels(batch).astype(np.intp)
        right, classes = chance[np.arange(len(batch)), predicted], chance.shape[1]
        return np.array(
            [
                np.bincount(predicted, weighted(right, mass), classes),
                chance.sum(axis=0, dtype=float) if mass is None else mass @ chance,
                np.bincount(predicted, mass, classes),
            ]
        )

    return np.stack(slices.reduce(sums, operator.add), axis=1)


def expected_mean(slices: Slices, chances: Chances, view: RowsOf, metric: MeanMetric) -> Array:
    def sums(index: int, batch: Batch) -> Array:
        total, mass = 0.0, batch.mass()
        for code, chance in enumerate(chances(batch).T):
            as_class = batch.with_columns(actual=np.full(len(batch), code, batch.actual.dtype))
            total += dot(mass, np.where(chance > 0, chance * metric.loss(view(index, as_class)), 0.0))
        return np.array([total, batch.masses()[0]])

    total, weight = np.array(slices.reduce(sums, operator.add)).T
    return metric.value({metric.loss: total}, weight)


def _ties(line: Line | None, run: SortedRun) -> tuple[Array, Array]:
    """Each tie's expected weight of positives, and the whole weight above each border."""
    above = run.borders if run.mass is None else running(run.mass).take(run.borders)
    chance = recalibrated(run.tie_scores(slice(0, len(above) - 1)), line)
    return chance if run.mass is None and run.falls is None else chance * np.diff(above), above


def _run_totals(line: Line | None, _: int, run: SortedRun) -> tuple[float, float]:
    positives, above = _ties(line, run)
    return positives.sum(), above[-1] - positives.sum()


def _run_sums(
    line: Line | None, base: str, max_fpr: float, through: list[Array], index: int, run: SortedRun
) -> list[Array]:
    (gained, above), (tp_above, fp_above) = _ties(line, run), through[index][run.index]
    tp = running(gained)
    fp = above - tp
    tp += tp_above
    fp += fp_above
    steps, (positives, negatives) = Steps(tp[1:], fp[1:], fp[:-1], gained), through[index][-1]
    gap = kernels.widest_gap(steps, positives, negatives).size if base == "gap" else 0.0
    return [*step_sums([base], max_fpr, steps, negatives), np.array(gap)]


def _rank_sums(line: Line | None, _: int, run: SortedRun) -> Array:
    """The positives' weight, the whole weight, and the weight above each positive with half of its tie."""
    positives, above = _ties(line, run)
    total, above = dot(None, positives), above.astype(float, copy=False)
    middle = dot(positives, above[:-1]) / 2 + dot(positives, above[1:]) / 2
    return np.array([total, above[-1], middle + total * (run.tp_above + run.fp_above)])


def _expected_auc(ranking: SortedRows, line: Line | None) -> Array:
    """The expected AUC from the rank sum, in one pass, because every report with segments asks for it."""
    sums = [sum(runs, np.zeros(3)) for runs in ranking.map(partial(_rank_sums, line))]
    positives, weight, above = np.array(sums).T
    return kernels.auc(above - positives * positives / 2, positives, weight - positives).clip(0, 1)


def expected_ranking(ranking: SortedRows, line: Line | None, metric: RankingMetric, max_fpr: float) -> Array:
    """A ranking metric's expected value. Every distinct score is a step, with its expected weight of positives."""
    offset, factor = metric.scale(max_fpr)
    if metric.base == "pairs":
        return offset + factor * _expected_auc(ranking, line)
    through = [np.cumsum([(0.0, 0.0), *runs], axis=0) for runs in ranking.map(partial(_run_totals, line))]
    by_run = [
        np.array([np.zeros(5), *runs])
        for runs in ranking.map(partial(_run_sums, line, metric.base, max_fpr, through))
    ]
    positives, negatives = np.array([each[-1] for each in through]).T
    values = base_values(np.array([runs.sum(axis=0) for runs in by_run]).T, positives, negatives)
    values["gap"] = np.where(positives * negatives > 0, [runs[:, -1].max() for runs in by_run], np.nan)
    return offset + factor * values[metric.base]
