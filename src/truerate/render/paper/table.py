"""Models by metrics, each value with its interval."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from truerate.errors import InputError, listing
from truerate.measures.metric import Metric
from truerate.measures.registry import METRICS, find_metric
from truerate.render.sections.overview import first_line, headline_metrics
from truerate.results.data import ReportData
from truerate.results.estimates import Estimate, Key
from truerate.results.rows import Comparison
from truerate.results.wording import as_written, in_prose, level, or_dash, p_value, shown
from truerate.tasks.registry import REPORT_KINDS
from truerate.tasks.task import ReportKind
from truerate.views.table import Cell, Table
from truerate.views.view import ranked_models

_USUAL_METRICS = 4


class Results(NamedTuple):
    """What the table shows, and so what the methods must describe."""

    metrics: list[Metric]
    # By model and metric: the part that the verdict goes by, and its estimate.
    estimates: dict[tuple[str, Metric], tuple[str, Estimate]]
    comparisons: list[Comparison]


def named_metrics(given: str | Sequence[str]) -> list[Metric]:
    names = (
        name.strip()
        for each in ([given] if isinstance(given, str) else given)
        for name in str(each).split(",")
    )
    if not (metrics := list(dict.fromkeys(find_metric(name) for name in names if name))):
        raise InputError("The table for a paper needs a metric. Name some, as in 'auc,recall'.")
    return metrics


def results_of(report: ReportData, given: str | Sequence[str] | None) -> Results:
    if not (models := ranked_models(report)):
        raise InputError(
            "A table for a paper compares models, and this report has none. Save it as .html or .csv."
        )
    metrics = headline_metrics(report, models[0])[:_USUAL_METRICS] if given is None else named_metrics(given)
    estimates = {}
    for metric in metrics:
        for model in models:
            # The table lists every model, so its intervals need no allowance for picking the best.
            part = report.decisive(metric.id, model)[0]
            if estimate := report.estimates.find(Key(model, metric.id, part)):
                estimates[model, metric] = part, as_written(report, model, metric, estimate)
        if not any((model, metric) in estimates for model in models):
            present = [name for name in METRICS if report.estimates.find(Key(models[0], name))]
            raise InputError(
                f"The report has no {metric.id} for the table. Choose among {listing(present, 60)}."
            )
    compared = [row for metric in metrics for row in report.comparisons if row["metric"] == metric.id]
    return Results(metrics, estimates, [row for row in compared if not math.isnan(row["p_adjusted"])])


def _uninformed(report: ReportData) -> str:
    words = REPORT_KINDS[report.task].no_model
    return "a prediction that ignores the case" if words == ReportKind.no_model else words


def table_of(report: ReportData, results: Results) -> Table:
    tested = {(row["model"], row["metric"]): row for row in results.comparisons}
    baselines = {row["metric"]: row["baseline"] for row in results.comparisons}
    headers, rows = ["Model"], {model: [Cell(model)] for model in ranked_models(report)}
    no_model, has_ends = [Cell("No model")], False
    for metric in results.metrics:
        guess = report.no_model(metric.id)
        headers += [metric.title, *["p"] * (metric.id in baselines)]
        no_model += [
            Cell(or_dash(guess)),
            *[Cell("–")] * (metric.id in baselines),
        ]
        for model, cells in rows.items():
            found, test = results.estimates.get((model, metric)), tested.get((model, metric.id))
            cells.append(Cell(*shown(metric, found[1])) if found else Cell("–"))
            has_ends |= bool(cells[-1].detail)
            cells += [Cell(p_value(test["p_adjusted"]) if test else "–")] * (metric.id in baselines)
    caption = f"{first_line(report)}."
    caption += f" In brackets are {level(report.settings['confidence'])} confidence intervals." * has_ends
    for baseline in dict.fromkeys(baselines.values()):
        names = " or ".join(in_prose(METRICS[name]) for name, own in baselines.items() if own == baseline)
        caption += f" The p-value is for the difference in {names} from {baseline}"
        caption += ", adjusted for the number of models." if len(rows) > 2 else "."
    has_level = any(cell.text != "–" for cell in no_model[1:])
    caption += f" The last row is what {_uninformed(report)} would score." * has_level
    return Table("", headers, [*rows.values(), *[no_model] * has_level], caption)
