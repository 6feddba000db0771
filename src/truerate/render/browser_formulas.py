"""The arithmetic that the pages do, as trees. Their scripts hold a walker and no formula."""

import re
from typing import Any

from truerate.measures.counts import denominator_cells
from truerate.measures.formula import guards, parse
from truerate.measures.table import COUNT_METRICS, METRICS, UNIT, Metric
from truerate.uncertainty.intervals import Level

_PULL = "(z*z/size)"
_WILSON = f"(share+{_PULL}/2{{}}sqrt({_PULL}*(share*(1-share)+{_PULL}/4)))/(1+{_PULL})"
# The four cells as shares of a population with another prevalence, and the same rates within each class.
_AT_PREVALENCE = {
    "tp": f"prevalence*({METRICS['recall'].formula})",
    "fn": f"prevalence*({METRICS['fnr'].formula})",
    "fp": f"(1-prevalence)*({METRICS['fpr'].formula})",
    "tn": f"(1-prevalence)*({METRICS['specificity'].formula})",
}


def is_tally(metric: Metric) -> bool:
    """A sum of cells, which needs no decimals unless rows are weighted."""
    return "/" not in metric.formula


def _shipped(metric: Metric) -> dict[str, Any]:
    return {
        "tree": metric.tree,
        "guards": guards(metric.tree),
        "direction": metric.direction,
        "tally": is_tally(metric),
    }


def shipped_metrics() -> dict[str, Any]:
    return {metric.id: _shipped(metric) for metric in COUNT_METRICS}


def spaced(formula: str) -> str:
    return re.sub(r"([+−/·])", r" \1 ", formula).replace("·", "×")


def calculator_formulas(level: Level) -> dict[str, Any]:
    from scipy.special import gammaincinv

    metrics = shipped_metrics()
    for metric in COUNT_METRICS:
        metrics[metric.id] |= {"written": spaced(metric.written), "percent": metric.bounds == UNIT}
        if denominator_cells(metric):
            metrics[metric.id]["interval"] = {"of": metric.id, "through": "end"}
    metrics["f1"]["interval"] = {"of": "jaccard", "through": parse("2*end/(1+end)")}
    return {
        "metrics": metrics,
        # `uncertainty.intervals.proportion` for whole counts; the tests hold the two together.
        "interval": {
            "z": level.z,
            "score": [parse(_WILSON.format(sign)) for sign in "-+"],
            "poisson": [parse("bound/size"), parse("1-bound/size")],
            "bounds": {events: float(gammaincinv(events, 1 - level.confidence)) for events in (1, 2, 3)},
        },
        "atPrevalence": {
            cell: {"tree": parse(text), "guards": guards(parse(text))}
            for cell, text in _AT_PREVALENCE.items()
        },
    }
