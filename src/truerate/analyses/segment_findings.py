"""What the verdict says about segments, for every model under review."""

import math
from functools import partial

import numpy as np

from truerate.analyses.gaps import is_real, severity
from truerate.measures.metric import Metric
from truerate.measures.registry import METRICS
from truerate.results.data import ReportData
from truerate.results.rows import Finding, Record
from truerate.results.wording import counted, finding, in_prose, joined, number, opening_subject, roughly
from truerate.stats.intervals import Level
from truerate.stats.power import POWER_Z

_MOST_SENTENCES, _MOST_FURTHER = 4, 2
# The gap that could be missed is given for the segments that hold this share of the rows.
_MOST_ROWS = 0.8
# A second model's gap gets a sentence only if it is this many times the first's.
_WELL_BEYOND = 1.25
# A smaller gap in a rate gets no figures beside a larger one, however sure it is.
_NOTABLE = 0.05
_CAUSES = {
    "harder": ": its probabilities hold up there, so those cases are harder to predict from what it knows",
    "fault": ": its probabilities are off there too, so the model itself is at fault",
    None: "",
}


def segment_findings(report: ReportData, metric: Metric) -> list[Finding]:
    reviewed = [
        row["model"] for row in report.tables["ranking"] if row["model"] != report.settings["baseline"]
    ] or report.models
    by_ranking = [each for model in reviewed if (each := _by_ranking(report, model, metric))]
    rates = {model: real for model in reviewed if (real := _real_gaps(report, model, metric))}
    # Where most models need only be named, two examples are enough.
    found = by_ranking[: _MOST_SENTENCES if len(by_ranking) <= _MOST_SENTENCES else 2]
    unsaid = [each["model"] for each in by_ranking[len(found) :]]
    if rates:
        # The best model's gap, and another's if that is well beyond it.
        first, widest = next(iter(rates)), max(rates, key=lambda model: severity(report, rates[model][0]))
        kind, size = severity(report, rates[first][0])
        named = [first, *[widest] * (severity(report, rates[widest][0]) > (kind, _WELL_BEYOND * size))]
        found += [each for model in named if (each := _by_rates(report, model, rates[model]))]
    else:
        named = []
    unsaid += [
        model for model in rates if model not in named and model not in {each["model"] for each in found}
    ]
    if unsaid:
        found.append(
            finding("more_segment_gaps", f"Segments differ for {joined([*dict.fromkeys(unsaid)], 5)} too")
        )
    return found or _reassurance(report, metric, reviewed)


def _by_ranking(report: ReportData, model: str, metric: Metric) -> Finding | None:
    rows = (row for row in report.rows_of("gaps", model) if row["metric"] == metric.id)
    pairs = sorted(
        (row for row in rows if row["above"] and is_real(report, row)),
        key=partial(severity, report),
        reverse=True,
    )
    return _segment(report, model, "segments") or (_pair(report, model, pairs[:1]) if pairs else None)


def _real_gaps(report: ReportData, model: str, ranking: Metric) -> list[Record]:
    rows = [
        row for row in report.rows_of("gaps", model) if row["metric"] != ranking.id and is_real(report, row)
    ]
    return sorted(rows, key=partial(severity, report), reverse=True)


def _by_rates(report: ReportData, model: str, real: list[Record]) -> Finding | None:
    """Two segments that are clearly apart, or failing such a pair, one that differs from all the rest."""
    single = None if real[0]["above"] else _segment(report, model, "segment_rates")
    pairs = [row for row in real if row["above"]]
    return single or (_pair(report, model, pairs) if pairs else None)


def _figures(report: ReportData, row: Record) -> str:
    lower, upper = (
        f"{number(report.get(row['metric'], row['model'], segment=row[end]).value)} in {row[end]}"
        for end in ("below", "above")
    )
    return f"{lower} against {upper}"


def _pair(report: ReportData, model: str, real: list[Record]) -> Finding:
    """The first gap with its figures, and those in the rate that the task tests segments on, such as recall."""
    row, rates = real[0], {each["metric"] for each in report.rows_of("segment_rates", model)[:1]}
    name = in_prose(METRICS[row["metric"]])
    text = f"Its {name}" if len(report.models) == 1 else f"For {model}, {name}"
    text += f" clearly differs by {row['column']}: {_figures(report, row)}"
    if row["follows_prevalence"]:
        text += "; so does the share of positives, so that alone is no fault of the model"
    rest = [each for each in real[1:] if not each["follows_prevalence"]]
    for each in [each for each in rest if each["metric"] in rates and each["difference"] >= _NOTABLE][
        :_MOST_FURTHER
    ]:
        text += f"; {in_prose(METRICS[each['metric']])} is {_figures(report, each)}"
        rest.remove(each)
    if rest:
        text += "; the table of gaps has more"
    return finding("segment_gap", text, model=model, metric=row["metric"], segment=row["outlier"])


def _segment(report: ReportData, model: str, table: str) -> Finding | None:
    """The clearest weak segment; failing that, a strong one."""
    for side in ("worse", "better"):
        if rows := sorted(
            (row for row in report.rows_of(table, model) if row["flag"] == side),
            key=lambda row: row["p_value"],
        ):
            break
    else:
        return None
    row, cause = rows[0], rows[0].get("cause")
    if side == "better":
        verb = "does clearly better"
    elif cause == "fault":
        verb = "is clearly weaker"
    else:
        verb = "has clearly larger errors" if METRICS[row["metric"]].direction < 0 else "scores clearly lower"
    # Among three or more, segments that stand far out are no part of the rest, which is then not all other rows.
    in_column = sum(each["column"] == row["column"] for each in report.rows_of(table, model))
    rest = "a typical " * (in_column > 2) + number(row["rest"])
    figures = f"{in_prose(METRICS[row['metric']])} {number(row['value'])} against {rest} elsewhere"
    text = f"{opening_subject(report, model)} {verb} in {row['segment']} ({figures}){_CAUSES[cause]}"
    if len(rows) > 1:
        text += f"; {counted(len(rows) - 1, 'more segment')} {'differs' if len(rows) == 2 else 'differ'} the same way"
    return finding("segment_gap", text, model=model, metric=row["metric"], segment=row["segment"])


def _reassurance(report: ReportData, metric: Metric, models: list[str]) -> list[Finding]:
    """That no segment differs is said only if the test had the power to find one in which the model is useless."""
    rows = [row for model in models for row in report.rows_of("segments", model)]
    if not rows or not any(math.isfinite(row["p_value"]) for row in rows):
        return []
    level = Level(report.settings["confidence"])
    # With 80% power, at the level that so many tests leave to one.
    others = {row["metric"] for row in report.rows_of("gaps") if row["p_value"] >= 0} - {metric.id}
    tests = len(rows) * (2 if others else 1) * (2 if len(rows) > 2 * len(models) else 0.5)
    stretch = (level.among(max(tests, 1)).z + POWER_Z) / level.z
    low, high, size = (np.array([row[name] for row in rows], dtype=float) for name in ("low", "high", "n"))
    # The rest, which a segment is compared with, is uncertain too.
    stretch = stretch / np.sqrt(np.maximum(1 - size / report.measured_cases, 1e-12))
    order = np.argsort(reach := np.nan_to_num((high - low) / 2 * stretch, nan=np.inf))
    detectable = reach[order][np.searchsorted(size[order].cumsum(), _MOST_ROWS * size.sum())]
    best = report.decisive(metric.id, models[0])[1].value
    room = abs(best - report.no_model(metric.id))
    if not detectable < (room if room > 0 else abs(best)):
        return []
    tested = in_prose(metric) + f" or {counted(len(others), 'other metric')}" * bool(others)
    columns = " or ".join(report.settings["by"])
    missed = f"a gap in {in_prose(metric)} under {roughly(detectable)} could be missed"
    return [
        finding("no_segment_gap", f"No segment of {columns} clearly differs in {tested}, though {missed}")
    ]
