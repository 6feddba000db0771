"""What a report says and shows of each label."""

from collections.abc import Iterator

import numpy as np

from truerate.measures.registry import METRICS
from truerate.results.data import ReportData
from truerate.results.estimates import Estimate, Key
from truerate.results.rows import Finding
from truerate.results.wording import finding, joined, opening_subject, subject_of, with_ends
from truerate.stats.intervals import Level
from truerate.tasks.task import Charts
from truerate.views.axis import Axis, categories
from truerate.views.chart import Chart, Series
from truerate.views.table import Cell, Table, estimate_cell
from truerate.views.view import Section, View, colour_of, titled

_SHOWN = ("f1", "precision", "recall", "average_precision", "auc")


def by_label(report: ReportData, model: str, metric: str) -> dict[str, Estimate]:
    """Empty where the model does not give the metric."""
    found = {
        label: report.estimates.find(Key(model, metric, label=label)) for label in report.settings["classes"]
    }
    return {label: each for label, each in found.items() if each is not None}


def _main_metric(report: ReportData, model: str) -> str:
    return "f1" if report.estimates.find(Key(model, "f1_macro")) else "average_precision"


def findings(report: ReportData, best: str) -> Iterator[Finding]:
    if not (found := {label: each for label, each in by_label(report, best, "f1").items() if each.se >= 0}):
        return
    level, mean = Level(report.settings["confidence"]), report.get("f1_macro", best)
    # Any label could have come last, so each one's interval is stretched for their number.
    stretch = level.among(len(found) / 2 if len(found) > 2 else 1).z / level.z
    weak = sorted(
        (each.value, label)
        for label, each in found.items()
        if each.value + np.hypot((each.high - each.value) * stretch, mean.value - mean.low) < mean.value
    )
    if weak:
        value, ends = with_ends(weak[0][0], found[weak[0][1]].low, found[weak[0][1]].high)
        names = [label for _, label in weak]
        text = (
            f"{opening_subject(report, best)} does clearly worse on {joined(names)} than on the average label"
        )
        yield finding("weak_labels", f"{text} (F1 of {names[0]} {value}, {ends})", model=best, label=names[0])
    tp, fp, fn = (by_label(report, best, cell) for cell in ("tp", "fp", "fn"))
    if never := [label for label in tp if fn[label].value and not tp[label].value + fp[label].value]:
        text = f"On these rows {subject_of(report, best)} never predicts {joined(never)}"
        yield finding("never_predicted", text, model=best)


def label_chart(report: ReportData, models: list[str]) -> list[Chart]:
    metric = METRICS[_main_metric(report, models[0])]
    found = {model: own for model in models if (own := by_label(report, model, metric.id))}
    first = found[models[0]]
    labels = sorted(
        (label for label, each in first.items() if not np.isnan(each.value)), key=lambda x: first[x].value
    )
    if not labels:
        return []
    series = []
    for at, (model, own) in enumerate(found.items()):
        value, low, high = np.array(
            [(own[label].value, own[label].low, own[label].high) for label in labels]
        ).T
        across = np.arange(len(labels)) + (at - (len(found) - 1) / 2) * 0.6 / len(found)
        ends = (low, high) if len(labels) * len(found) <= 300 else None
        series.append(
            Series(titled(report, model), across, value, colour_of(report, model) or 0, "points", ends)
        )
    caption = "From the hardest label to the easiest, each with its interval."
    return [
        Chart(
            "labels",
            f"{metric.title} of each label",
            caption,
            categories("Label", labels),
            Axis(metric.title),
            series,
        )
    ]


CHARTS: Charts = {"labels": label_chart}


def _labels(view: View, model: str) -> Table:
    report = view.report
    columns = {name: own for name in _SHOWN if (own := by_label(report, model, name))}
    columns = dict([*columns.items()][: 5 if view.detail == "full" else 1 if view.is_brief else 2])
    main, shares, every = (
        next(iter(columns.values())),
        by_label(report, model, "prevalence"),
        report.settings["classes"],
    )
    # The upper end, so that a label of two rows does not come first by bad luck.
    labels = sorted(every, key=lambda label: np.nan_to_num(main[label].high, nan=2))[: view.most(4, 30)]
    rows = [
        [
            Cell(label),
            *([Cell(f"{shares[label].value:.1%}")] if shares else []),
            *(estimate_cell(METRICS[name], own[label]) for name, own in columns.items()),
        ]
        for label in labels
    ]
    headers = ["Label", *["Of the cases"] * bool(shares), *(METRICS[name].title for name in columns)]
    footnotes = view.left_out(len(labels), len(every), "the hardest", "label")
    title = view.titled(model, "Each label, the hardest first")
    return Table(
        title, headers, rows, "", footnotes, stacks=True, folded=model != view.models[0], model=model
    )


def section(view: View) -> Section:
    tables = [_labels(view, model) for model in view.models]
    return Section("labels", "Labels", tables=tables, charts=view.charts(CHARTS.values()))
