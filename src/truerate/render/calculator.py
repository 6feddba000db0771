"""The confusion-matrix calculator: one page that computes in the browser."""

from truerate.measures.formula import CELLS
from truerate.measures.table import COUNT_METRICS, METRICS
from truerate.options import MetricOptions
from truerate.render.browser_formulas import calculator_formulas
from truerate.render.templating import render
from truerate.uncertainty.intervals import Level

_FIRST = ("accuracy", "precision", "recall", "specificity", "f1")


def calculator_bytes() -> bytes:
    defaults = MetricOptions()
    return render(
        "calculator.html",
        title="Confusion-matrix calculator",
        metrics=METRICS,
        first=[METRICS[name] for name in _FIRST],
        others=[metric for metric in COUNT_METRICS if metric.id not in (*_FIRST, *CELLS)],
        defaults=defaults,
        formulas=calculator_formulas(Level(defaults.confidence)),
    ).encode()
