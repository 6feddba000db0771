"""The results by segment."""

import math

from truerate.measures.metric import Metric
from truerate.measures.registry import METRICS
from truerate.results.rows import Record
from truerate.results.wording import counted, level, or_dash, p_value, with_ends
from truerate.views.axis import around
from truerate.views.table import Cell, Span, Table
from truerate.views.view import MOST_MODELS, Section, View, colour_of, ranked_models

_MOST_SEGMENTS, _FEWEST_SEGMENTS = 25, 10
_CAUSES = {"harder": "its cases are harder", "fault": "the model is at fault"}


def segments(view: View) -> Section:
    lead = (
        "Each segment against the rest: the mean of its column's other segments, without any that stand far out. "
        "A segment is flagged only where the gap is too large for chance, given how many were looked at."
        + " The dashed line marks the rest."
        * view.is_page
    )
    report = view.report
    ranked = ranked_models(report)
    has_flag = {
        row["model"] for row in report.rows_of("segments") + report.rows_of("segment_rates") if row["flag"]
    }
    # A model with a flagged segment is shown wherever it ranks.
    flagged = [model for model in ranked if model in has_flag][: view.most(1, MOST_MODELS)]
    models = flagged if view.is_brief else [model for model in ranked if model in (*view.models, *flagged)]
    tables = _tables(view, "segments", models)
    # One screen leaves the further rates to the table of gaps.
    if not (view.is_brief and (tables or "gaps" in report.tables)):
        tables += _tables(view, "segment_rates", flagged)
    return Section("segments", "Segments", lead, tables)


def _tables(view: View, source: str, models: list[str]) -> list[Table]:
    """A table for each model. Of `segment_rates`, such as recall, only flagged segments are shown."""
    report, only_flagged = view.report, view.is_brief or source == "segment_rates"
    by_model = {}
    for model in models:
        rows = [
            row
            for row in report.rows_of(source, model)
            if row["n"] >= view.fewest_rows and (row["flag"] or not only_flagged)
        ]
        if pooled := [] if only_flagged else _pooled(view, model):
            by_model[model] = rows, _telling(view, rows) + pooled
        elif rows:
            by_model[model] = rows, _telling(view, rows)
    if not by_model:
        return []
    kept = [row for _, some in by_model.values() for row in some]
    metric = METRICS[kept[0]["metric"]]
    extent = [row[name] for row in kept for name in ("value", "low", "high", "rest")]
    axis = around(f"{level(report.settings['confidence'])} interval", extent, metric.bounds)
    headers = [
        "Segment",
        metric.title,
        axis.title,
        "Rows",
        "The rest",
        *["p-value"] * (not view.is_brief),
        "Reading",
    ]
    tables: list[Table] = []
    for model, (every, some) in by_model.items():
        worse = sum(row["flag"] == "worse" for row in every)
        which = f"those with the strongest evidence of a difference ({worse:,} found weaker)"
        listed = sum("segments" not in row for row in some)
        tables.append(
            Table(
                view.titled(model, metric.title * (source == "segment_rates")),
                headers,
                [_segment(view, metric, row) for row in some],
                footnotes=view.left_out(
                    listed, len(every), "the clearest" if view.is_brief else which, "segment"
                ),
                axis=axis,
                stacks=True,
                model=model,
                folded=bool(tables) and not any(row["flag"] for row in every),
            )
        )
    return tables


def _pooled(view: View, model: str) -> list[Record]:
    """For each column, one row in place of the segments that are too small to show."""
    report, rows = view.report, []
    small = [row for row in report.rows_of("segments", model) if row["n"] < view.fewest_rows]
    measured = {row["column"]: row for row in report.rows_of("small_segments", model)}
    for column in report.settings.get("by", ()):
        if own := [row for row in small if row["segment"].startswith(f"{column}=")]:
            name = f"{column}: {counted(len(own), 'segment')} of under {view.fewest_rows} rows"
            blank = dict.fromkeys(("value", "low", "high", "rest", "p_adjusted"), math.nan)
            totals = {"segment": name, "segments": len(own), "n": sum(row["n"] for row in own), "flag": None}
            rows.append(own[0] | blank | measured.get(column, {}) | totals)
    return rows


def _telling(view: View, rows: list[Record]) -> list[Record]:
    """All segments in their own order; where they do not fit, the weak ones first, by strength of evidence."""
    if len(rows) <= view.most(0, _MOST_SEGMENTS):
        return rows

    def urgency(row: Record) -> tuple[bool, float]:
        chance = row["p_value"]
        return row["flag"] != "worse", 2.0 if math.isnan(chance) else chance

    flagged = sum(bool(row["flag"]) for row in rows)
    return sorted(rows, key=urgency)[: view.most(3, min(max(flagged, _FEWEST_SEGMENTS), _MOST_SEGMENTS))]


def _segment(view: View, metric: Metric, row: Record) -> list[Cell]:
    report = view.report
    value, ends = with_ends(row["value"], row["low"], row["high"])
    if value == "undefined" and "segments" in row:
        value = "–"
    elif value == "undefined":
        ends = report.get(metric.id, row["model"], segment=row["segment"]).reason or ""
    rest = row["rest"] if report.measured_cases - row["n"] >= view.fewest_rows else math.nan
    cause = "" if view.is_brief else _CAUSES.get(row.get("cause", ""), "")
    readings = {
        "worse": Cell("harder", cause, tone="unsure")
        if row.get("cause") == "harder"
        else Cell("weaker", cause, tone="bad"),
        "better": Cell("stronger", tone="good"),
    }
    return [
        Cell(row["segment"]),
        Cell(value, ends, tone="strong"),
        Cell(span=Span(row["value"], row["low"], row["high"], rest), colour=colour_of(report, row["model"])),
        Cell(f"{row['n']:,}"),
        Cell(or_dash(rest)),
        *[Cell(or_dash(row["p_adjusted"], p_value))] * (not view.is_brief),
        readings.get(row["flag"], Cell("–", tone="quiet")),
    ]
