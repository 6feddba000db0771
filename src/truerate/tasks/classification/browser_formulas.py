"""The arithmetic that the pages do, as trees. Their scripts walk the trees and hold no metric's formula."""

import re
from typing import Any

from truerate.measures.formula import Tree, guards, parse
from truerate.measures.metric import UNIT, CountMetric
from truerate.measures.tracing import as_tree, traced
from truerate.stats.design import unbiased
from truerate.stats.intervals import Level, wilson, within
from truerate.tasks.classification.cells import share_behind
from truerate.tasks.classification.counts import COUNT_METRICS, COUNTS, denominator_cells

# The four cells as shares of a population with another prevalence, and the same rates within each class.
_AT_PREVALENCE = {
    "tp": parse(f"prevalence*({COUNTS['recall'].formula})"),
    "fn": parse(f"prevalence*({COUNTS['fnr'].formula})"),
    "fp": parse(f"(1-prevalence)*({COUNTS['fpr'].formula})"),
    "tn": parse(f"(1-prevalence)*({COUNTS['specificity'].formula})"),
}


def _shipped(metric: CountMetric) -> dict[str, Any]:
    return {
        "tree": metric.tree,
        "guards": guards(metric.tree),
        "direction": metric.direction,
        "tally": metric.shown_as == "amount",
    }


def shipped_metrics() -> dict[str, Any]:
    return {metric.id: _shipped(metric) for metric in COUNT_METRICS}


def spaced(formula: str) -> str:
    return re.sub(r"([+−/·])", r" \1 ", formula).replace("·", "×")


def _interval(metric: CountMetric) -> dict[str, Any] | None:
    """The proportion behind a score interval, or the bounds that a smoothed one stays within."""
    if not metric.has_interval:
        return None
    share = share_behind(metric)
    if denominator_cells(share):
        return {
            "of": share.id,
            "through": parse(metric.interval_through[1] if metric.interval_through else "end"),
        }
    return {"bounds": list(map(as_tree, metric.bounds))}


def _moved(tree: Tree) -> Tree:
    """A formula with its four cells moved to another prevalence."""
    if isinstance(tree, tuple):
        return (tree[0], *map(_moved, tree[1:]))
    return _AT_PREVALENCE.get(tree, tree) if isinstance(tree, str) else tree


def _at_prevalence(metric: CountMetric) -> dict[str, Any]:
    # On the logit scale a predictive value is a likelihood ratio's logarithm plus a constant, so their intervals agree.
    return {
        "tree": _moved(metric.tree),
        "guards": [
            *guards(COUNTS["recall"].tree),
            *guards(COUNTS["specificity"].tree),
            *((_moved(factor), reason) for factor, reason in guards(metric.tree)),
        ],
        "percent": True,
        "interval": {"bounds": UNIT},
    }


def calculator_formulas(level: Level) -> dict[str, Any]:
    from scipy.special import gammaincinv

    metrics = shipped_metrics()
    for metric in COUNT_METRICS:
        metrics[metric.id] |= {
            "written": spaced(metric.written),
            "percent": metric.bounds == UNIT,
            "interval": _interval(metric),
        }
    return {
        "metrics": metrics,
        "atPrevalence": {name: _at_prevalence(COUNTS[name]) for name in ("precision", "npv")},
        # The parts of `CellSpread` for whole counts; the tests hold the two together.
        "intervals": {
            "z": level.z,
            "wilson": traced(wilson, "share", "size", "z"),
            "poisson": [parse("bound/size"), parse("1-bound/size")],
            "poissonBounds": {few: float(gammaincinv(few, 1 - level.confidence)) for few in (1, 2, 3)},
            "within": traced(within, "centre", "reach", "floor", "ceiling"),
            "unbiased": traced(unbiased, "size")[0],
        },
    }
