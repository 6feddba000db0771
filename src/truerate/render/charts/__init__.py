"""Every chart by name. Each is described once, and drawn as SVG for the page or with matplotlib."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from truerate.errors import InputError, listing, quoted, suggestion
from truerate.render.charts import classes, errors, rules, scores, standings
from truerate.render.charts.shapes import Chart
from truerate.render.lookup import leading_models
from truerate.results.report import Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Each gives no chart where it does not apply, and one for each model where models cannot be overlaid.
CHARTS: dict[str, Callable[[Report, list[str]], list[Chart]]] = {
    "roc": lambda report, models: scores.roc(report, models) + classes.class_roc(report, models),
    "precision_recall": scores.precision_recall,
    "gain": scores.gain,
    "lift": scores.lift,
    "cost": scores.cost,
    "profit": scores.profit,
    "distribution": scores.distribution,
    "calibration": classes.calibration,
    "confusion": classes.confusion,
    "residuals": errors.residuals,
    "predicted_actual": errors.predicted_actual,
    "folds": standings.folds,
    "ranking": standings.ranking,
    "rules": rules.rule_space,
}
_ALIASES = {
    "pr": "precision_recall",
    "gains": "gain",
    "reliability": "calibration",
    "scores": "distribution",
    "density": "predicted_actual",
}


def charts_of(report: Report, *names: str) -> list[Chart]:
    return [chart for name in names for chart in CHARTS[name](report, leading_models(report))]


def plot(report: Report, chart: str, ax: "Axes | None" = None, *, model: str | None = None) -> "Axes":
    """Where models cannot be overlaid, the best one is drawn unless `model` names another."""
    from truerate.render.charts.matplotlib_axes import draw

    if model is not None and model not in report.models:
        remedy = suggestion(model, report.models) or f" It has {listing(report.models)}."
        raise InputError(f"The report has no model {quoted(model)}.{remedy}")
    models = leading_models(report) if model is None else [model]
    name = str(chart).strip().lower().replace("-", "_")
    name = _ALIASES.get(name, name)
    if name in CHARTS and (found := CHARTS[name](report, models)):
        return draw(found[0], ax)
    possible = [other for other, describe in CHARTS.items() if describe(report, models)]
    nearest = "" if name in CHARTS else suggestion(name, possible)
    raise InputError(
        f"This report has no chart {quoted(chart)}.{nearest} It has {listing(possible, 20) or 'none'}."
    )
