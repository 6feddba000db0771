"""The tables of a terminal summary."""

import math
from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from truerate.measures.table import METRICS, Metric
from truerate.render.terminal_parts import WIDTH, figure, heading, table, text
from truerate.results import wording
from truerate.results.estimates import Estimate, Key
from truerate.results.report import Record, Report
from truerate.results.wording import amount, cut, number

_HEADLINES = {
    "binary": (
        "auc",
        "average_precision",
        "log_loss",
        "accuracy",
        "precision",
        "recall",
        "f1",
        "mcc",
        "specificity",
    ),
    "multiclass": ("accuracy", "balanced_accuracy", "f1_macro", "auc_hand_till", "log_loss", "mcc"),
    "regression": ("rmse", "mae", "r2", "median_ae", "bias", "mape"),
    "clustering": ("case_likelihood", "log_likelihood", "silhouette"),
}
# What one screen has room for.
_MOST_METRICS, _MOST_MODELS, _MOST_CLASSES, _FOLDS_ACROSS, _MOST_ROWS = 7, 6, 6, 5, 3
_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow", "worse": "red", "better": "green"}


def one_screen(report: Report) -> Iterator[RenderableType]:
    models = [row["model"] for row in report.tables["ranking"]]
    metrics = _headline_metrics(report)
    details = [
        *_folds(report, models[:_MOST_MODELS], metrics[:1], brief=True),
        *_segments(report, _MOST_ROWS),
    ]
    details += _requirements(report, _MOST_MODELS)
    if len(models) == 1:
        yield _metrics_of_one(report, models[0], metrics[: _MOST_METRICS - 2 * len(details)])
    else:
        yield _ranking(report, models[:_MOST_MODELS], metrics)
    if len(report.settings.get("classes", ())) <= _MOST_CLASSES:
        yield from _confusion(report, models[0])
    yield from details


def everything(report: Report) -> Iterator[RenderableType]:
    models = [row["model"] for row in report.tables["ranking"]]
    if len(models) > 1:
        yield _ranking(report, models, _headline_metrics(report))
        yield from _comparisons(report)
    for model in models:
        metrics = [metric for metric in METRICS.values() if report.estimates.find(Key(model, metric.id))]
        yield Group(
            heading(f"All metrics of {model}"), _metrics_of_one(report, model, metrics, explained=True)
        )
        yield from _confusion(report, model)
        yield from _classes(report, model)
        yield from _gains(report, model)
        yield from _folds(
            report, [model], [metric for metric in metrics if metric.id != "threshold"], brief=False
        )
    yield from _segments(report, None)
    yield from _requirements(report, None)


def _headline_metrics(report: Report) -> list[Metric]:
    wanted = [report.settings["metric"], *(["cost"] if "cost_fn" in report.settings else [])]
    wanted += ["precision", "recall"] if report.task == "multiclass" and "positive" in report.settings else []
    present = (
        name
        for name in (*wanted, *_HEADLINES[report.task])
        if any(report.estimates.find(Key(model, name)) for model in report.models)
    )
    return [METRICS[name] for name in dict.fromkeys(present)]


def _no_model(report: Report, metric: Metric) -> str:
    value = next((row["value"] for row in report.tables["no_model"] if row["metric"] == metric.id), None)
    return "" if value is None or math.isnan(value) or not metric.has_interval else number(value)


def _interval_title(report: Report) -> str:
    return f"{wording.level(report.settings['confidence'])} interval"


def _metrics_of_one(
    report: Report, model: str, metrics: Sequence[Metric], *, explained: bool = False
) -> RenderableType:
    rows, reasons = [], dict[str, list[str]]()
    for metric in metrics:
        part, estimate = report.decisive(metric.id, model)
        # The counts stay those of the threshold that is shown.
        estimate = estimate if metric.has_interval or part != "cross_fitted" else report.get(metric.id, model)
        rows.append(
            (
                metric.id if explained else metric.title,
                *wording.shown(metric, estimate),
                _no_model(report, metric),
            )
        )
        if estimate.reason and (explained or not math.isfinite(estimate.value)):
            reasons.setdefault(estimate.reason, []).append(metric.id)
    footnotes = (text(f"{wording.joined(names, 4)}: {reason}", "dim") for reason, names in reasons.items())
    return Group(table(("", "Value", _interval_title(report), "No model"), rows), *footnotes)


def _ranking(report: Report, models: Sequence[str], metrics: Sequence[Metric]) -> RenderableType:
    first, others = metrics[0], [metric for metric in metrics[1:] if len(metric.title) < 11]
    compared = {row["model"]: row for row in report.comparisons if row["metric"] == first.id}
    longest = min(max(map(len, models)), 28)
    others = others[: max((42 - longest) // 10, 1)]

    def brief(metric: Metric, model: str) -> str:
        return wording.shown(metric, report.decisive(metric.id, model)[1]._replace(low=math.nan))[0]

    rows: list[Sequence[object]] = [
        (
            model,
            figure(*wording.shown(first, report.decisive(first.id, model)[1])),
            wording.p_value(compared[model]["p_adjusted"])
            if model in compared
            else "base"
            if compared
            else "",
            *(
                brief(metric, model) if report.estimates.find(Key(model, metric.id)) else ""
                for metric in others
            ),
        )
        for model in models
    ]
    if len(models) < len(report.models):
        rows.append((text(f"{len(report.models) - len(models)} more", "dim"),))
    rows.append(
        [
            text(cell, "dim")
            for cell in ("no model", _no_model(report, first), "", *(_no_model(report, m) for m in others))
        ]
    )
    header = (
        "",
        f"{first.title} ({_interval_title(report)})" if first.has_interval else first.title,
        "p",
        *(metric.title for metric in others),
    )
    return table(header, rows, left=(0, 1))


def _comparisons(report: Report) -> Iterator[RenderableType]:
    rows = [
        (
            f"{row['model']} − {row['baseline']}",
            row["metric"],
            figure(*wording.with_ends(row["difference"], row["low"], row["high"])),
            wording.p_value(row["p_value"]),
            wording.p_value(row["p_adjusted"]),
        )
        for row in report.comparisons
    ]
    if rows:
        yield table(("Paired comparison", "", "Difference", "p", "Holm"), rows, left=(0, 1, 2))


def _of_model(report: Report, name: str, model: str) -> list[Record]:
    return [row for row in report.tables.get(name, ()) if row["model"] == model]


def _threshold_words(row: Record) -> str:
    words = f"Threshold {cut(row['threshold'])}"
    if row["rule"] == "fixed":
        return words
    near = (
        ""
        if row["near_low"] is None
        else f"; {cut(row['near_low'])} to {cut(row['near_high'])} is nearly as good"
    )
    return f"{words} by {row['rule']}{near}. The rates above are cross-fitted."


def _confusion(report: Report, model: str) -> Iterator[RenderableType]:
    counts = {
        (row["actual"], row["predicted"]): row["count"] for row in _of_model(report, "confusion", model)
    }
    if not counts:
        return
    classes = report.settings["classes"][:: -1 if report.task == "binary" else 1]
    if len(classes) > 2 * _MOST_CLASSES:
        errors = sorted(
            ((count, *pair) for pair, count in counts.items() if pair[0] != pair[1]), reverse=True
        )
        rows = [(actual, predicted, amount(count)) for count, actual, predicted in errors[:20]]
        yield Group(
            heading(f"Commonest errors of {model}"),
            table(("actual", "predicted", "cases"), rows, left=(0, 1)),
        )
        return
    corner = model if len(report.models) > 1 else ""
    header = [corner, *(f"predicted {name}" for name in classes)]
    if len(classes) > 2:
        header = [f"{corner} predicted:".lstrip(), *classes]
    body = [
        (f"actual {actual}", *(amount(counts.get((actual, guess), 0)) for guess in classes))
        for actual in classes
    ]
    thresholds = _of_model(report, "thresholds", model)
    # The verdict already gives a fixed threshold.
    lead = [text(_threshold_words(row)) for row in thresholds if row["rule"] != "fixed"]
    yield Group(*lead, table(header, body))


def _classes(report: Report, model: str) -> Iterator[RenderableType]:
    if report.task != "multiclass":
        return
    metrics = [METRICS[name] for name in ("precision", "recall", "f1")]
    rows = [
        (
            label,
            *(
                figure(*wording.shown(metric, report.get(metric.id, model, label=label)))
                for metric in metrics
            ),
        )
        for label in report.settings["classes"]
    ]
    yield table(("Class", *(metric.title for metric in metrics)), rows, left=(0, 1, 2, 3))


def _gains(report: Report, model: str) -> Iterator[RenderableType]:
    rows = [
        (
            f"{row['top']:.0%}",
            cut(row["threshold"]),
            figure(*wording.with_ends(row["gain"], row["low"], row["high"])),
            number(row["lift"], 2),
        )
        for row in _of_model(report, "gains", model)
    ]
    if rows:
        yield table(("Top", "From score", "Gain", "Lift"), rows, left=(2,))


def _folds(
    report: Report, models: Sequence[str], metrics: Sequence[Metric], *, brief: bool
) -> Iterator[RenderableType]:
    """A row per model or metric. Folds that do not fit across are left out, or continue in further tables."""
    folds = [name for name in dict.fromkeys(report.estimates.columns["fold"]) if name is not None]
    columns = [
        ("Training", "training", None),
        ("Validation", "all", None),
        ("Mean", "fold_mean", None),
        ("SD", "fold_sd", None),
    ]
    per_fold = [(name if name.lower().startswith("fold") else f"Fold {name}", "fold", name) for name in folds]
    needed = max(map(len, [*models, metrics[0].title])) + 36 + sum(len(title) + 2 for title, _, _ in per_fold)
    fits = needed <= WIDTH
    if not brief:
        pages = [
            columns,
            *(per_fold[start : start + _FOLDS_ACROSS] for start in range(0, len(folds), _FOLDS_ACROSS)),
        ]
    else:
        pages = [[*columns[:2], *(per_fold if fits else ()), *columns[2:]]]
    if not folds and not report.estimates.find(Key(models[0], metrics[0].id, "training")):
        return
    for page in pages:
        found = {
            (model, metric): [
                report.estimates.find(Key(model, metric.id, part, fold)) for _, part, fold in page
            ]
            for model in models
            for metric in metrics
        }
        kept = [position for position in range(len(page)) if any(cells[position] for cells in found.values())]
        rows: list[Sequence[object]] = [
            (model if brief else metric.id, *(_cell(metric, cells[position]) for position in kept))
            for (model, metric), cells in found.items()
        ]
        first = next(iter(found.values()))
        sizes = (
            f"{cell.n:,}" if (cell := first[at]) and not page[at][1].startswith("fold_") else ""
            for at in kept
        )
        rows.append([text(cell, "dim") for cell in ("rows", *sizes)])
        yield table(
            (metrics[0].title if brief else models[0], *(page[position][0] for position in kept)), rows
        )


def _cell(metric: Metric, estimate: Estimate | None) -> str:
    return "" if estimate is None else wording.shown(metric, estimate._replace(low=math.nan))[0]


def _segments(report: Report, most: int | None) -> Iterator[RenderableType]:
    """On one screen, only the best model's segments that differ, the worse first."""
    rows = report.tables.get("segments", [])
    if most is not None:
        rows = [row for row in rows if row["flag"] and row["model"] == report.tables["ranking"][0]["model"]]
        rows.sort(key=lambda row: (row["flag"] != "worse", row["p_value"]))
    several = most is None and len(report.models) > 1
    body = [
        (
            f"{row['model']}: {row['segment']}" if several else row["segment"],
            f"{row['n']:,}",
            figure(*wording.with_ends(row["value"], row["low"], row["high"])),
            number(row["rest"]),
            Text(row["flag"] or "", _COLOURS.get(row["flag"], "")),
        )
        for row in rows[:most]
    ]
    if body:
        title = "Segment" if len(body) == len(rows) else f"Segment ({len(body)} of {len(rows):,} that differ)"
        yield table((title, "Rows", METRICS[rows[0]["metric"]].title, "Rest", ""), body, left=(0, 2, 4))


def _requirements(report: Report, most: int | None) -> Iterator[RenderableType]:
    rows = sorted(report.requirements, key=lambda row: ("fail", "inconclusive", "pass").index(row["outcome"]))
    body = [
        (
            row["text"],
            row["model"],
            figure(*wording.with_ends(row["value"], row["low"], row["high"])),
            Text(row["outcome"], _COLOURS[row["outcome"]]),
        )
        for row in rows[:most]
    ]
    if body:
        yield table(("Requirement", "Model", "Measured", "Outcome"), body, left=(0, 1, 2, 3))
