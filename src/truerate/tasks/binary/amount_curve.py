"""The amounts along a model's curve, and the threshold at which they are best.

A sort carries no amounts, so they are summed between thresholds, in passes over the rows as they lie.
"""

import operator
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.binning import bin_codes
from truerate.engine.passes import Slices
from truerate.engine.sorted_run import running
from truerate.engine.sums import weighted
from truerate.measures.metric import CountMetric, Parameters
from truerate.tasks.binary.amounts import amounts_of, by_case, gains
from truerate.tasks.binary.criteria import Criterion
from truerate.tasks.binary.direction import Scores
from truerate.tasks.binary.optimism import RESAMPLES, SHORTFALL
from truerate.tasks.binary.threshold_search import Cut
from truerate.tasks.classification.case_amounts import AMOUNTS

# So many further thresholds are tried in one round of the search.
_TRIED = 1 << 12
# From a batch, and each row's score and step, to arrays that are to be summed.
_Columns = Callable[[Batch, Array, Array], Iterable[Array | None]]


def _steps(scores: Array, thresholds: Array) -> Array:
    """The first of some falling thresholds that each score reaches, in the scores' own precision."""
    return bin_codes(-scores, -thresholds.astype(scores.dtype))


def _step_sums(rows: Slices, scores: Scores, thresholds: Array, columns: _Columns) -> Array:
    """Sums between thresholds, as columns by classes (positives first) by thresholds. The last flags every row."""

    def sums(_: int, batch: Batch) -> Array:
        values = scores(batch)
        step = _steps(values, thresholds)
        codes = step + len(thresholds) * ~batch.actual
        return np.array(
            [np.bincount(codes, each, 2 * len(thresholds)) for each in columns(batch, values, step)], float
        )

    return rows.reduce(sums, operator.add)[0].reshape(-1, 2, len(thresholds))


def mean_amounts(rows: Slices, scores: Scores, thresholds: Array, parameters: Parameters) -> dict[str, Array]:
    """At each threshold, each amount's mean over the cases that it counts for. The formulas then hold as they are."""
    names = by_case(parameters)

    def columns(batch: Batch, *_: Array) -> list[Array | None]:
        return [batch.mass(), *(weighted(amounts_of(name, batch), batch.mass()) for name in names)]

    sums, found = _step_sums(rows, scores, thresholds, columns), {}
    flagged, left = sums.cumsum(axis=-1), running(sums[..., :0:-1])[..., ::-1]
    for at, name in enumerate(names, 1):
        classes = slice(None) if AMOUNTS[name] is None else slice(0, 1) if AMOUNTS[name] else slice(1, 2)
        weight, total = (left if name == "cost_fn" else flagged)[[0, at], classes].sum(axis=1)
        found[name] = np.where(weight > 0, total / weight, 0.0)
    return found


def _merits(goal: CountMetric, parameters: Parameters, batch: Batch) -> Array:
    return goal.direction * gains([goal], parameters, batch)[0]


def _some_scores(scores: Scores, thresholds: Array, is_open: Array, _: int, batch: Batch) -> Array:
    values = scores(batch)
    step = _steps(values, thresholds)
    return _thinned(np.unique(values[is_open[step] & (values > thresholds[step])]))


def _thinned(scores: Array) -> Array:
    return scores[:: len(scores) // _TRIED + 1]


class AmountTuning:
    """The best cut for costs or profits that differ by case. Its merit is the gain over flagging nothing."""

    reason = None

    def __init__(self, rows: Slices, scores: Scores, thresholds: Array, criterion: Criterion) -> None:
        """The search starts from some falling thresholds, of which the last flags every row."""
        self.criterion, self.thresholds = criterion, thresholds
        merits = partial(_merits, criterion.goal, criterion.parameters)

        def moments(batch: Batch, *_: Array) -> list[Array | None]:
            merit, mass = merits(batch), batch.mass()
            return [mass, weighted(merit, mass), weighted(merit * merit, mass)]

        self.moments = _step_sums(rows, scores, thresholds, moments)
        self.cut = self._best(rows, scores, merits)

    def _best(self, rows: Slices, scores: Scores, merits: Callable[[Batch], Array]) -> Cut:
        """No cut inside a step beats having all of its gains and none of its losses, so most need no closer look."""
        thresholds = self.thresholds

        def columns(thresholds: Array, batch: Batch, values: Array, step: Array) -> list[Array | None]:
            merit = weighted(merits(batch), batch.mass())
            return [batch.mass(), merit, np.maximum(merit, 0.0) * (values > thresholds[step])]

        while True:
            weights, *sums = _step_sums(rows, scores, thresholds, partial(columns, thresholds))
            gained, inside = np.sum(sums, axis=1)
            levels = running(gained)
            # No threshold leaves out a score of infinity.
            levels[0] = 0.0 if thresholds[0] < np.inf else -np.inf
            floor = levels.max() - 1e-12 * np.abs(sums[0]).sum()
            if not (is_open := (inside > 0) & (levels[:-1] + inside >= floor)).any():
                break
            (further,) = rows.reduce(
                partial(_some_scores, scores, thresholds, is_open), lambda *pair: _thinned(np.union1d(*pair))
            )
            thresholds = np.union1d(thresholds, further)[::-1]
        # An observed score wins a tie with flagging nothing.
        if not (is_best := levels[1:] >= floor).any():
            return Cut(0.0, np.inf)
        at = int(is_best.argmax())
        return Cut(levels[at + 1] / weights.sum(), float(thresholds[at]), *weights[:, : at + 1].sum(axis=1))

    def nearly_as_good(self, floor: float) -> tuple[float, float]:
        """The lowest and the highest of the curve's thresholds whose merit reaches the floor."""
        merits = self.moments[1].sum(axis=0).cumsum() / self.moments[0].sum()
        good = np.append(self.thresholds[merits >= floor], self.cut.threshold)
        finite = good[good < np.inf]
        return (finite.min(), finite.max()) if len(finite) else (np.inf, np.inf)

    def optimism(self, row_weights: Array, seed: int) -> tuple[Array, float]:
        """The optimism in the classes' flagged shares, and in the goal. A step's resampled amounts are gamma."""
        weight, first, second = self.moments
        totals = weight.sum(axis=1, keepdims=True)
        if not totals.all() or self.cut.threshold == np.inf:
            return np.zeros(2), 0.0
        # Rounding keeps the order in which weights were added from changing the draws.
        random, mean = np.random.default_rng(seed), np.nan_to_num(first / weight)
        draws = random.poisson(np.round(weight / row_weights[:, None], 7), (RESAMPLES, *weight.shape))
        variance = np.nan_to_num(second / weight) - mean * mean
        variance = np.where(variance > 1e-9 * mean * mean, variance, 0.0)
        # A gamma variable of mean 1 for each step, of which Wilson and Hilferty's cube needs one normal draw.
        relative = np.minimum(np.nan_to_num(variance / (mean * mean * draws)), 4.0) / 9
        noise = np.maximum(1 - relative + np.sqrt(relative) * random.normal(size=draws.shape), 0.0) ** 3
        flagged = running(draws * row_weights[:, None])
        merit = running((draws * noise * mean * row_weights[:, None]).sum(axis=1))
        best = np.argmax(merit >= merit.max(axis=1, keepdims=True) - 1e-9 * np.abs(first).sum(), axis=1)
        every = np.arange(RESAMPLES)
        shares = flagged[every, :, best] / flagged[..., -1] - (running(weight) / totals).T[best]
        added = (merit[every, best] - running(first.sum(axis=0))[best]).mean() / totals.sum()
        share_optimism = np.nan_to_num(shares).sum(axis=0) / np.maximum(np.isfinite(shares).sum(axis=0), 1)
        # One very large amount makes this estimate wild, so it takes away at most the whole gain over no model.
        gain = self.cut.merit - max(first.sum() / totals.sum(), 0.0)
        added = np.clip(SHORTFALL * added, 0.0, max(gain, 0.0))
        return SHORTFALL * share_optimism, float(added) * self.criterion.goal.direction
