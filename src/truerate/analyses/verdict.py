"""Plain sentences that someone can act on. Each is a claim that `studies/claims.py` puts to the test."""

import math
from collections.abc import Iterator
from typing import cast

from truerate.analyses.change_findings import change_findings
from truerate.analyses.segment_findings import segment_findings
from truerate.analyses.settling_findings import settling_comparison, settling_gate
from truerate.measures.metric import Metric
from truerate.measures.registry import METRICS
from truerate.results.data import ReportData
from truerate.results.notes import DOMINANT_ROW, MODEL_FAILED
from truerate.results.rows import Finding, Record
from truerate.results.wording import (
    finding,
    in_prose,
    is_telling,
    joined,
    level,
    name_of,
    number,
    opening_subject,
    shown,
    with_ends,
)
from truerate.tasks.task import Task

_CAUTIONS = {
    MODEL_FAILED: "At least one model failed to fit and is left out",
    "leaky_column": "One column predicts the outcome almost alone, so check for a leak before trusting this",
}


def findings_of(report: ReportData, task: Task) -> list[Finding]:
    metric, best, notes = (
        METRICS[report.settings["metric"]],
        report.tables["ranking"][0]["model"],
        dict(report.notes),
    )
    cautions = [
        finding(code, text) for code, text in {**_CAUTIONS, **task.cautions}.items() if code in notes
    ][:1]
    if DOMINANT_ROW in notes:
        cautions.append(finding(DOMINANT_ROW, notes[DOMINANT_ROW].partition(". ")[0] + ", as a note shows"))
    gate = [_gate(report, may_ship=not cautions), settling_gate(report)]
    found = [
        _headline(report, metric, best, task.no_model),
        _comparison(report, metric, best),
        settling_comparison(report, metric),
        *change_findings(report, task, metric),
        *task.findings(report, best),
        *segment_findings(report, metric),
        *_weak_spot(report),
        *cautions,
    ]
    return [each for each in ([*gate, *found] if report.gate_code else [*found, *gate]) if each]


def _headline(report: ReportData, metric: Metric, best: str, no_model: str) -> Finding:
    estimate, name = report.decisive(metric.id, best)[1], in_prose(metric)
    if math.isnan(estimate.value):
        return finding(
            "undefined", f"No verdict is possible, because {name} is undefined ({estimate.reason})"
        )
    value, ends = shown(metric, estimate)
    figure = f"{name} {value}" + (
        f" ({level(report.settings['confidence'])} interval {ends})" if ends else ""
    )
    guess = report.no_model(metric.id)
    subject = best if name_of(report, best) == best else "The model"
    lead = (
        f"{subject} has {figure}"
        if len(report.models) == 1
        else f"{best} ranks first of {len(report.models)} models with {figure}"
    )
    if not ends or not is_telling(metric, guess):
        return finding("headline", lead, model=best)
    worst, finest = sorted((end - guess) * metric.direction for end in (estimate.low, estimate.high))
    on_same_rows = ""
    for row in report.rows_of("against_no_model"):
        if not math.isnan(row["p_adjusted"]):
            apart = worst > 0 or finest < 0
            worst, finest = sorted(row[end] * metric.direction for end in ("low", "high"))
            # The model's own interval cannot show what comparing row for row does, so the sentence gives that one.
            if apart != (worst > 0 or finest < 0):
                on_same_rows = (
                    f" (row for row, the true gain may be {with_ends(row['difference'], worst, finest)[1]})"
                )
    standing = (
        "clearly better than" if worst > 0 else "worse than" if finest < 0 else "not clearly better than"
    )
    text = f"{lead}, {standing} the {number(guess)} of {no_model}{on_same_rows}"
    return finding("beats_no_model" if worst > 0 else "headline", text, model=best)


def _comparison(report: ReportData, metric: Metric, best: str) -> Finding | None:
    rows = [
        row for row in report.comparisons if row["metric"] == metric.id and not math.isnan(row["p_adjusted"])
    ]
    if not rows:
        return (
            finding("comparison", "Whether the models really differ cannot be tested here")
            if len(report.models) > 1
            else None
        )
    rows.sort(key=lambda row: -row["difference"] * metric.direction)
    clear = [row for row in rows if row["p_adjusted"] <= 1 - report.settings["confidence"]]
    close = [row for row in rows if row not in clear]
    ahead, behind = (
        [row["model"] for row in clear if row["difference"] * metric.direction * s > 0] for s in (1, -1)
    )
    baseline, clauses = rows[0]["baseline"], []
    if report.settings["baseline"] is None:
        if behind:
            clauses.append(f"it is clearly ahead of {joined(behind)}")
        if close:
            clauses.append(f"its lead over {joined([row['model'] for row in close])} is too close to call")
    else:
        clauses += [
            f"{joined(names)} {_is(names)} clearly {word}"
            for names, word in ((ahead, "better"), (behind, "worse"))
            if names
        ]
        if close:
            names = [row["model"] for row in close]
            clauses.append(f"{joined(names)} {_is(names)} too close to call")
        clauses[0] = f"against the baseline {baseline}, {clauses[0]}"
    sentence = (", but " if len(clauses) == 2 and close else ", and ").join(clauses)
    if len(close) == 1:
        row = close[0]
        # A lead is the baseline's advantage; against a named baseline, the plain difference reads better.
        sign = -metric.direction if report.settings["baseline"] is None else 1
        ends = with_ends(sign * row["difference"], *sorted((sign * row["low"], sign * row["high"])))[1]
        sentence += (
            f" (the true gap may be {ends})"
            if row["low"] <= 0 <= row["high"] and row["low"] < row["high"]
            else ""
        )
    leads = baseline == best and len(behind) == len(report.models) - 1
    return finding("clear_lead" if leads else "comparison", sentence[0].upper() + sentence[1:], model=best)


def _is(names: list[str]) -> str:
    return "is" if len(names) == 1 else "are"


def _weak_spot(report: ReportData) -> Iterator[Finding]:
    """The worst spot of the best model that has one."""
    for row in report.tables["ranking"]:
        if spot := next((spot for spot in report.weak_spots if spot["model"] == row["model"]), None):
            subject = opening_subject(report, row["model"])
            yield finding("weak_spot", f"{subject} errs most where {spot['text']}", model=row["model"])
            return


def _names(report: ReportData, models: list[str]) -> str:
    return joined([name_of(report, model) for model in models])


def _gate(report: ReportData, *, may_ship: bool) -> Finding | None:
    if not report.requirements:
        return None
    clauses, decided = [], set[str]()
    for outcome in ("fail", "inconclusive"):
        rows = [
            row for row in report.requirements if row["outcome"] == outcome and row["model"] not in decided
        ]
        if rows:
            models, texts = (
                list(dict.fromkeys(cast(Record, row)[key] for row in rows)) for key in ("model", "text")
            )
            who, what, is_one = _names(report, models), " or ".join(texts[:3]), len(models) == 1
            clauses.append(
                f"{who} {'does' if is_one else 'do'} not meet {what}"
                if outcome == "fail"
                else f"the data cannot show whether {who} {'meets' if is_one else 'meet'} {what}"
            )
            decided.update(models)
    passing = list(dict.fromkeys(row["model"] for row in report.requirements if row["model"] not in decided))
    texts = list(dict.fromkeys(row["text"] for row in report.requirements))
    if passing:
        verb = "meets" if len(passing) == 1 else "meet"
        clauses.append(f"{_names(report, passing)} {verb} {joined(texts)}{', and may ship' * may_ship}")
    outcome = {0: "passes", 1: "fails", 3: "is inconclusive"}[report.gate_code]
    return finding("gate", f"The gate {outcome}: {'; '.join(clauses)}")
