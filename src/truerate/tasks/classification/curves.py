"""The points behind the ROC, precision-recall, gain and lift curves: real thresholds with exact counts."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from truerate.engine.batch import Array
from truerate.engine.passes import SortedRows
from truerate.engine.sorted_run import SortedRun, running
from truerate.results.rows import Record, records

TENTHS = np.arange(1, 11) / 10
_MOST_HULL_POINTS = 300
# The search for hull points cuts the steps into stretches, and those into blocks, of these lengths.
_STRETCH, _BLOCK = 4096, 32
# A run stops thinning its hull at this many points, since those of all runs are quicker to thin together.
_HULL_POINTS_PER_RUN = 1000
# Just under 1, so that rounding in sums of weights never decides which row reaches a target.
_NUDGE = 1 - 1e-9


class Curve(NamedTuple):
    # Three by points, from the top down: threshold, TP and FP.
    points: Array
    # Two by tenths: TP, and the score at the cut.
    tenths: Array
    # Two by edges: TP and FP at or above each edge.
    above_edges: Array

    def through(self, threshold: float, tp: float, fp: float) -> "Curve":
        points = self.points[:, self.points[0] != threshold]
        return self._replace(
            points=np.insert(points, np.count_nonzero(points[0] > threshold), [threshold, tp, fp], axis=1)
        )


def _targets(total: float, marks: int) -> Array:
    """Even steps, and finer ones near 0, where a curve bends most and people look hardest."""
    shares = np.concatenate([np.geomspace(1e-6, 10 / marks, marks // 4), np.arange(1, marks + 1) / marks])
    return np.unique(shares) * total * _NUDGE


def upper_hull(points: Array, enough: int = 0) -> Array:
    """The points on the ROC curve's convex hull. The best threshold for any costs is one of them.

    It stops early, with others still among them, once no more than `enough` are left.
    """
    for _ in range(200):
        if points.shape[1] <= enough:
            break
        _, tp, fp = points
        rise, run = tp[1:] - tp[:-1], fp[1:] - fp[:-1]
        corners = np.flatnonzero(rise[:-1] * run[1:] * _NUDGE > rise[1:] * run[:-1])
        if len(corners) + 2 >= len(tp):
            break
        points = points.take(np.concatenate([[0], corners + 1, [len(tp) - 1]]), axis=1)
    return points


def _hull_candidates(tp: Array, fp: Array) -> Array | slice:
    """Seen from the chord of its stretch, a hull point is higher than all before it or than all after it.

    Over a short stretch the curve is nearly straight, so few points are.
    """
    length = min(_STRETCH, len(tp) // (8 * _BLOCK) * _BLOCK)
    if length < 4 * _BLOCK:
        return slice(None)
    whole = len(tp) - len(tp) % length
    tps, fps = tp[:whole].reshape(-1, length), fp[:whole].reshape(-1, length)
    height = tps * (fps[:, -1:] - fps[:, :1])
    height -= fps * (tps[:, -1:] - tps[:, :1])
    peaks = np.maximum.reduceat(height, np.arange(0, length, _BLOCK), axis=1)
    before, after = (np.maximum.accumulate(each, axis=1) for each in (peaks, peaks[:, ::-1]))
    floors = np.full(peaks.shape, -np.inf)
    np.minimum(before[:, :-2], after[:, -3::-1], out=floors[:, 1:-1])
    blocks = np.flatnonzero(peaks >= floors)
    high = np.flatnonzero(height.reshape(-1, _BLOCK)[blocks] >= floors.ravel()[blocks, None])
    return np.append(blocks[high // _BLOCK] * _BLOCK + high % _BLOCK, np.arange(whole, len(tp)))


def _ties_within(run: SortedRun, edges: Array) -> Array:
    """`ties_at_or_above` for edges within the run. A coarse search and a fine one spare unpacking every score."""
    ties = run.ties
    stride = math.isqrt(ties // len(edges)) + 1
    blocks = (-run.tie_scores(np.arange(0, ties, stride))).searchsorted(-edges, side="right") - 1
    near = blocks[:, None] * stride + np.arange(stride)
    reaching = (run.tie_scores(near.clip(max=ties - 1)) >= edges[:, None]) & (near < ties)
    return blocks * stride + reaching.sum(axis=1)


def ties_at_or_above(run: SortedRun, edges: Array) -> Array:
    """How many of the run's ties lie at or above each edge."""
    highest, lowest = run.score([0, -1])
    reached = np.where(edges <= lowest, run.ties, 0)
    if (within := (edges > lowest) & (edges <= highest)).any():
        reached[within] = _ties_within(run, edges[within])
    return reached


def _trace(targets: list[Array], edges: Array, with_hull: bool, _: int, run: SortedRun) -> tuple[Array, ...]:
    first, last = run.levels_at(np.array([0, run.ties])).T
    of_tp, of_fp, cuts = (
        each[(each > start) & (each <= stop)]
        for each, start, stop in zip(targets, (*first, first.sum()), (*last, last.sum()), strict=True)
    )
    *marked, of_cuts = run.reaching(of_tp, of_fp, np.append(cuts, np.minimum(cuts / _NUDGE, last.sum())))
    tenths = np.empty((2, 0))
    if len(cuts):
        reaching, beyond = of_cuts.reshape(2, -1)
        tp, fp = run.levels_at(np.union1d(beyond - 1, beyond))
        tenths = np.array([np.interp(cuts / _NUDGE, tp + fp, tp), run.tie_scores(reaching - 1)])
        # A binary model's slider stops at the cuts of its gains table.
        marked += [reaching] * with_hull
    # Which level each point is; a level's tie is the one before it.
    at = np.concatenate([*marked, [1] if run.index == 0 else []]).astype(np.intp)
    points = np.array([run.tie_scores(at - 1), *run.levels_at(at)])

    hull = np.empty((3, 0))
    if with_hull:
        steps = run.steps
        kept = _hull_candidates(steps.tp, steps.fp)
        hull = upper_hull(
            np.array([run.step_ties[kept], steps.tp[kept], steps.fp[kept]]), _HULL_POINTS_PER_RUN
        )
        hull[0] = run.tie_scores(hull[0].astype(np.intp))

    above = run.levels_at(ties_at_or_above(run, edges)) - first[:, None]
    return points, hull, tenths, above, np.append(run.score([-1]), last)[:, None]


def trace(ranking: SortedRows, marks: int, edges: Array, *, with_hull: bool) -> Curve:
    """Thin the only slice's curve to about `marks` points for each class's share."""
    positives, negatives = ranking.totals[0]
    targets = [
        _targets(positives, marks),
        _targets(negatives, marks),
        TENTHS * (positives + negatives) * _NUDGE,
    ]
    points, hulls, tenths, above, endings = zip(
        *ranking.map(partial(_trace, targets, edges, with_hull))[0], strict=True
    )
    start = np.array([[np.inf], [0.0], [0.0]])
    hull = upper_hull(np.hstack([start, *hulls, endings[-1]]))[:, 1:]
    every = np.hstack([*points, hull[:, :: hull.shape[1] // _MOST_HULL_POINTS + 1], endings[-1]])
    distinct = np.unique(every[0], return_index=True)[1][::-1]
    return Curve(every[:, distinct], np.hstack(tenths), np.sum(above, axis=0))


def curve_rows(points: Array, label: str | None) -> list[Record]:
    threshold, tp, fp = points
    # The last point flags every row, and its sums were added in the same order as the others'.
    fn, tn = np.maximum(tp[-1] - tp, 0.0), np.maximum(fp[-1] - fp, 0.0)
    return records(label=[label] * len(tp), threshold=threshold, tp=tp, fp=fp, fn=fn, tn=tn)


def _next_scores(thresholds: Array, _: int, run: SortedRun) -> tuple[Array, Array | None]:
    """The highest score below each threshold and, with weights, the positive and negative rows that reach it."""
    ties = ties_at_or_above(run, thresholds)
    below = np.where(thresholds > run.score(-1), run.tie_scores(ties.clip(max=run.ties - 1)), -np.inf)
    if run.rows.weight is None:
        return below, None
    ends, positive, count = run.borders[ties], run.rows.actual, run.rows.count
    if count is None:
        positives = np.flatnonzero(positive).searchsorted(ends)
        return below, np.array([positives, ends - positives])
    return below, running(np.array([count * positive, count * ~positive]))[:, ends]


def add_next_scores(ranking: SortedRows, rows: list[Record]) -> None:
    """Give each row the highest score `below` its threshold, so that a shorter number can stand for it.

    Where weights hide them, a curve's points also get their numbers of rows.
    """
    thresholds = np.array([row["threshold"] for row in rows], dtype=float)
    below, reaching = zip(*ranking.map(partial(_next_scores, thresholds), is_lookup=True)[0], strict=True)
    for row, score in zip(rows, np.max(below, axis=0).tolist(), strict=True):
        row["below"] = score
    if reaching[0] is not None:
        for row, counts in zip(rows, np.sum(reaching, axis=0).astype(int).T.tolist(), strict=True):
            if "tp" in row:
                row["positive_rows"], row["negative_rows"] = counts
