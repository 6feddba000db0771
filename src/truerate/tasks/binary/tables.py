"""The tables behind the charts of a binary model's scores."""

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.engine.sums import extent, widest
from truerate.measures import formula
from truerate.measures.metric import Parameters
from truerate.results.rows import Record, records
from truerate.stats import intervals
from truerate.tasks.binary.direction import Scores
from truerate.tasks.classification.counts import COUNTS, PROFIT
from truerate.tasks.classification.curves import TENTHS, Curve, curve_rows
from truerate.tasks.classification.ranking import RankingMetrics
from truerate.views.view import column

_SCORE_BINS = 40


def score_edges(slices: Slices, scores: Scores, span: Array) -> Array:
    """The edges of the histogram of scores, which leaves out the infinite ones."""

    def finite(_: int, batch: Batch) -> Array:
        values = scores(batch)
        return np.array(extent(values[np.isfinite(values)]))

    low, high = slices.reduce(finite, widest)[0] if np.isinf(span).any() else span
    if not low < high:
        low, high = (low - 0.5, low + 0.5) if np.isfinite(low) else (0.0, 1.0)
    return np.linspace(low / 2, high / 2, _SCORE_BINS + 1) * 2


def score_tables(
    ranked: RankingMetrics, curve: Curve, edges: Array, amounts: dict[str, Array]
) -> dict[str, list[Record]]:
    """`amounts` has the means at each of the curve's points, of those that come by the case."""
    totals = ranked.ranking.totals[0]
    through = np.hstack([totals[:, None], curve.above_edges, np.zeros((2, 1))])
    positives, negatives = np.maximum(through[:, :-1] - through[:, 1:], 0.0)
    points = curve_rows(curve.points, None)
    if amounts:
        points = [row | means for row, means in zip(points, records(**amounts), strict=True)]
    return {
        "curve": points,
        "distribution": records(low=edges[:-1], high=edges[1:], positives=positives, negatives=negatives),
        "gains": _gains(curve, ranked) if totals[0] else [],
    }


def _gains(curve: Curve, ranked: RankingMetrics) -> list[Record]:
    (tp, threshold), totals, design = curve.tenths, ranked.ranking.totals[0], ranked.design
    recall = ranked.measured[0]
    assert design is not None and recall.size is not None
    gain = np.append(np.minimum(tp[:-1] / totals[0], 1.0), 1.0)
    low, high = intervals.proportion(gain, np.full(len(gain), recall.size[0]), design.level, recall.freedom)
    low[-1] = 1.0
    return records(
        top=TENTHS,
        gain=gain,
        lift=gain / TENTHS,
        low=low,
        high=high,
        threshold=threshold,
        cases=TENTHS * totals.sum(),
        positives=tp,
    )


def profit_rows(curve: list[Record], parameters: Parameters, peak: float, added: float) -> list[Record]:
    """`peak` is the best threshold, and `added` what choosing it on these rows adds to its profit."""
    if curve[0]["tp"] + curve[0]["fp"]:
        nothing = {"threshold": np.inf, "tp": 0.0, "fp": 0.0, "fn": curve[-1]["tp"], "tn": curve[-1]["fp"]}
        curve = [curve[0] | nothing, *curve]
    points = {name: column(curve, name) for name in curve[0] if name != "label"}
    names = {**parameters, **points}
    top, profit = (formula.evaluate(each.tree, names) for each in (COUNTS["selection_rate"], PROFIT))
    # Scores of infinity have the threshold that otherwise stands for flagging nothing.
    is_best = np.arange(len(top)) == np.flatnonzero(points["threshold"] == peak)[-1]
    return records(
        top=top,
        profit=profit,
        threshold=points["threshold"],
        best=is_best,
        on_new_cases=np.where(is_best, profit - added, np.nan),
        cases=top * parameters["population"],
    )
