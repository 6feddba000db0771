"""The results by class, by fold and by segment."""

import math

from truerate.measures.table import METRICS, Metric
from truerate.render.axis import around
from truerate.render.charts.classes import confusion_matrix
from truerate.render.grid import Cell, Grid, Span, estimate_cell
from truerate.render.lookup import (
    colour_of,
    figure,
    fold_names,
    leading_models,
    left_out,
    ranked_models,
    rows_of,
)
from truerate.results.estimates import Estimate, Key
from truerate.results.report import Record, Report
from truerate.results.wording import amount, joined, level, number, p_value, shown, with_ends

_MOST_CLASSES, _MOST_FOLDS, _MOST_SEGMENTS, _MOST_MODELS, _MOST_FOOTNOTES = 25, 10, 25, 40, 6
_FEWEST_SEGMENTS = 10
_CLASS_METRICS = ("recall", "precision", "f1", "specificity", "auc")
_FOLD_PARTS = {"training": "Training", "all": "Validation", "fold_mean": "Mean", "fold_sd": "SD"}


def _titled(report: Report, model: str, title: str = "") -> str:
    return ": ".join(filter(None, (title, model * (len(report.models) > 1))))


def confusions(report: Report, *, with_scores: bool = False) -> list[Grid]:
    """On the page, the slider covers the models that have scores."""
    grids: list[Grid] = []
    for model in leading_models(report):
        matrix = confusion_matrix(report, model)
        if matrix is None or (rows_of(report, "thresholds", model) and not with_scores):
            continue
        rows = [
            [
                Cell(name),
                *(
                    Cell(amount(count), tone="" if count else "quiet", heat=share)
                    for count, share in zip(counts, shares, strict=True)
                ),
            ]
            for name, counts, shares in zip(
                matrix.classes, matrix.counts.tolist(), matrix.shares.tolist(), strict=True
            )
        ]
        total = len(report.settings["classes"])
        footnotes = left_out(total - matrix.merged, total, "those with the most errors", "class", "classes")
        footnotes += ["The last cell also holds mistakes among the other classes."] * bool(matrix.merged)
        headers = ["Actual\u00a0↓ Predicted\u00a0→", *matrix.classes]
        grids.append(
            Grid(_titled(report, model), headers, rows, footnotes=footnotes, folded=bool(grids) and total > 5)
        )
    return grids


def classes(report: Report) -> list[Grid]:
    grids: list[Grid] = []
    for model in leading_models(report):

        def find(metric: str, label: str, model: str = model) -> Estimate | None:
            return report.estimates.find(Key(model, metric, label=label))

        def total(label: str, *cells: str) -> float:
            return sum((find(cell, label) or Estimate(0)).value for cell in cells)

        every = [label for label in report.settings.get("classes", ()) if find("recall", label)]
        if not every:
            continue
        labels = every
        if len(every) > _MOST_CLASSES:
            labels = sorted(every, key=lambda label: -total(label, "fn", "fp"))[:_MOST_CLASSES]
        metrics = [METRICS[name] for name in _CLASS_METRICS if find(name, labels[0])]
        rows = [
            [
                Cell(label),
                Cell(amount(total(label, "tp", "fn"))),
                *(estimate_cell(metric, find(metric.id, label)) for metric in metrics),
            ]
            for label in labels
        ]
        footnotes = left_out(len(labels), len(every), "those with the most errors", "class", "classes")
        headers = ["Class", "Cases", *(metric.title for metric in metrics)]
        title = _titled(report, model, "Each class against the rest")
        grids.append(Grid(title, headers, rows, footnotes=footnotes, stacks=True, folded=bool(grids)))
    return grids


def folds(report: Report) -> list[Grid]:
    """The ranking metric of every model, and then every measure of each leading model."""
    models, names = ranked_models(report), fold_names(report)
    if not models or not (names or "training" in report.estimates.columns["part"]):
        return []
    metric = METRICS[report.settings["metric"]]
    lines = [(Cell(model, colour=colour_of(report, model)), model, metric) for model in models[:_MOST_MODELS]]
    grids = [_fold_grid(report, f"{metric.title} by fold", "Model", lines, names)]
    grids[0].footnotes += left_out(_MOST_MODELS, len(models), "the best", "model")
    for model in leading_models(report):
        lines = [
            (Cell(m.title), model, m) for m in METRICS.values() if report.estimates.find(Key(model, m.id))
        ]
        grids.append(
            _fold_grid(report, _titled(report, model, "Every measure by fold"), "Measure", lines, names)
        )
        grids[-1].folded = True
    return grids


def _fold_grid(
    report: Report, title: str, corner: str, lines: list[tuple[Cell, str, Metric]], names: list[str]
) -> Grid:
    find, first = report.estimates.find, (lines[0][1], report.settings["metric"])
    columns: list[tuple[str, str, str | None]] = [
        (header, part, None) for part, header in _FOLD_PARTS.items() if find(Key(*first, part))
    ]
    columns += [(f"Fold {name}" if name.isdecimal() else name, "fold", name) for name in names[:_MOST_FOLDS]]
    sizes = [None if part.startswith("fold_") else find(Key(*first, part, fold)) for _, part, fold in columns]
    rows = [
        [Cell("Rows", tone="quiet"), *(Cell(f"{size.n:,}" if size else "", tone="quiet") for size in sizes)]
    ]
    reasons: dict[str, list[str]] = {}
    for heading, model, metric in lines:
        rows.append([heading])
        for _, part, fold in columns:
            estimate = find(Key(model, metric.id, part, fold))
            text = "–" if estimate is None else shown(metric, estimate._replace(low=math.nan))[0]
            rows[-1].append(Cell(text, tone="strong" if part == "fold_mean" else ""))
            if estimate and estimate.reason and part == "fold_mean":
                reasons.setdefault(estimate.reason, []).append(heading.text)
    footnotes = [f"The mean for {joined(whose)} {reason}." for reason, whose in reasons.items()]
    footnotes = footnotes[:_MOST_FOOTNOTES] + left_out(_MOST_FOLDS, len(names), "the first", "fold")
    return Grid(title, [corner, *(header for header, _, _ in columns)], rows, footnotes=footnotes)


def segments(report: Report) -> list[Grid]:
    by_model = {model: own for model in leading_models(report) if (own := rows_of(report, "segments", model))}
    if not by_model:
        return []
    metric = METRICS[report.settings["metric"]]
    kept = {model: _telling(rows) for model, rows in by_model.items()}
    extent = [
        row[name] for some in kept.values() for row in some for name in ("value", "low", "high", "rest")
    ]
    axis = around(f"{level(report.settings['confidence'])} interval", extent, metric.bounds)
    grids: list[Grid] = []
    for model, every in by_model.items():
        rows = [_segment(report, metric, row) for row in kept[model]]
        worse = sum(row["flag"] == "worse" for row in every)
        which = f"those with the strongest evidence of a difference ({worse:,} found weaker)"
        headers = ["Segment", metric.title, axis.title, "Rows", "The rest", "p-value", "Reading"]
        footnotes = left_out(len(rows), len(every), which, "segment")
        grids.append(
            Grid(_titled(report, model), headers, rows, "", footnotes, axis, stacks=True, folded=bool(grids))
        )
    return grids


def _telling(rows: list[Record]) -> list[Record]:
    """All segments in their own order, or else the weak ones and then those with the most evidence."""
    if len(rows) <= _MOST_SEGMENTS:
        return rows

    def urgency(row: Record) -> tuple[bool, float]:
        chance = figure(row["p_value"])
        return row["flag"] != "worse", 2.0 if math.isnan(chance) else chance

    flagged = sum(bool(row["flag"]) for row in rows)
    return sorted(rows, key=urgency)[: min(max(flagged, _FEWEST_SEGMENTS), _MOST_SEGMENTS)]


def _segment(report: Report, metric: Metric, row: Record) -> list[Cell]:
    value, ends = with_ends(row["value"], row["low"], row["high"])
    if value == "undefined":
        ends = report.get(metric.id, row["model"], segment=row["segment"]).reason or ""
    readings = {"worse": Cell("weaker", tone="bad"), "better": Cell("stronger", tone="good")}
    span = Span._make(figure(row[name]) for name in ("value", "low", "high", "rest"))
    return [
        Cell(row["segment"]),
        Cell(value, ends, tone="strong"),
        Cell(span=span, colour=colour_of(report, row["model"])),
        Cell(f"{row['n']:,}"),
        Cell(number(row["rest"])),
        Cell(p_value(row["p_adjusted"])),
        readings.get(row["flag"], Cell("–", tone="quiet")),
    ]
