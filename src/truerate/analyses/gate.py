"""Requirements that a model must meet before it ships."""

import math

from truerate.analyses.margins import margin_of
from truerate.analyses.reference import independent_difference
from truerate.analyses.segment_gate import in_each, in_gap
from truerate.engine.batch import Layout
from truerate.errors import InputError, flag, quoted
from truerate.measures.inequality import Inequality, parse_inequality
from truerate.measures.metric import PSI
from truerate.options import ReportOptions, as_list
from truerate.results.data import ReportData
from truerate.results.estimates import Estimate, Key
from truerate.results.rows import Comparison, Requirement, record
from truerate.stats import power
from truerate.stats.intervals import Level

_EXAMPLES = (
    "'auc>=0.8', 'auc>=baseline-0.01', 'each:recall>=0.6', 'gap:recall<=0.1' or 'latest:auc>=reference-0.05'"
)
_OF_SEGMENTS = {"each": in_each, "gap": in_gap}


def parse_requirement(text: object) -> Inequality:
    return parse_inequality(text, "require", _EXAMPLES, ("latest", *_OF_SEGMENTS))


def parse_requirements(layout: Layout, options: ReportOptions) -> list[Inequality]:
    requirements = [*map(parse_requirement, as_list(options.require))]
    for requirement in requirements:
        if problem := _lacking(requirement, layout, options):
            raise InputError(f"{quoted(requirement.text)} {problem}")
    return requirements


def _lacking(requirement: Inequality, layout: Layout, options: ReportOptions) -> str | None:
    against, scope = requirement.relative, requirement.scope
    if scope in _OF_SEGMENTS:
        if against or requirement.metric is PSI:
            return (
                f"cannot be tested, since segments are compared only with each other. Leave out '{scope}:'."
            )
        if not layout.segments:
            return f"needs segments. Name their column with {flag('by')}."
        if scope == "gap" and (requirement.direction > 0 or requirement.bound <= 0):
            return "must limit the gap from above, by more than 0. Write it like 'gap:recall<=0.1'."
    if against == "baseline" and options.baseline is None:
        return f"needs a baseline. Name that model with {flag('baseline')}."
    if options.baseline is not None and len(layout.models) == 1:
        return "has no model to apply to but the baseline. Add another model."
    if (against == "reference" or (requirement.metric is PSI and not scope)) and options.reference is None:
        return f"needs {flag('reference')}: a date, COLUMN=VALUE or a saved report.json."
    if against and (
        requirement.metric is PSI or (against == "reference" and not requirement.metric.has_interval)
    ):
        return "cannot be a difference. Give a plain number as the bound."
    if scope and against == "baseline":
        return f"cannot be tested, since models are compared on all rows. Leave out '{scope}:'."
    if scope == "latest" and not layout.time:
        return f"needs periods. Name the column of dates with {flag('time')}."
    return None


def judge(
    report: ReportData, requirements: list[Inequality], baseline: str | None, repetition: float
) -> list[Requirement]:
    rows = [
        (_in_segments if each.scope in _OF_SEGMENTS else _judged)(report, each, model, repetition)
        for each in requirements
        for model in report.models
        if model != baseline
    ]
    report.by_segment.clear()
    return rows


def _in_segments(report: ReportData, requirement: Inequality, model: str, repetition: float) -> Requirement:
    metric, scope = requirement.metric, str(requirement.scope)
    if (model, metric.id) not in report.by_segment:
        # The model lacks the metric, or has it only for all rows together.
        whole = _judged(report, requirement._replace(scope=None), model, repetition)
        if not math.isnan(whole["value"]):
            whole.update({"outcome": "inconclusive", "reason": f"segments have no {metric.id}"})
        return whole
    found = {"detectable": math.nan} | _OF_SEGMENTS[scope](report, requirement, model, repetition)
    needed = power.cases_needed(report.measured_cases / repetition, found.pop("growth", math.inf))
    return record(
        text=requirement.text, model=model, metric=metric.id, relative=False, scope=scope, **found, cases_needed=needed
    )  # fmt: skip


def _latest(report: ReportData, requirement: Inequality) -> str:
    """The newest whole period that has most of its outcomes, if the metric needs them; failing that, the newest."""
    periods = report.rows_of("periods", report.tables["periods"][0]["model"])
    needs_outcomes = requirement.metric is not PSI
    rows = [row for row in periods if row["n"] or (row["pending"] and not needs_outcomes)]
    whole = [row for row in rows if row["flag"] != "part" and row["part"] == "all"]
    whole = [row for row in whole if row["n"] > row["pending"] or not needs_outcomes]
    return str((whole or rows)[-1]["period"])


def _comparison(report: ReportData, requirement: Inequality, model: str) -> Comparison | None:
    rows = report.comparisons if requirement.relative == "baseline" else []
    return next(
        (row for row in rows if (row["metric"], row["model"]) == (requirement.metric.id, model)), None
    )


def _measured(
    report: ReportData, requirement: Inequality, model: str, where: str | None
) -> tuple[Estimate, Estimate | None]:
    """The model's estimate or its difference from the baseline, and the reference's if that is to be taken off."""
    metric = requirement.metric
    absent = Estimate(math.nan, reason=f"this model's predictions give no {metric.id}")
    if requirement.relative == "baseline":
        if (row := _comparison(report, requirement, model)) is None:
            return absent, None
        return Estimate(row["difference"], row["se"], row["low"], row["high"], reason=row["reason"]), None
    own = report.decisive(metric.id, model)[1]
    if where is not None:
        own = report.estimates.find(Key(model, metric.id, period=where)) or absent
    if not requirement.relative:
        return own, None
    other = report.estimates.find(Key(model, metric.id, "reference"))
    return own, other or Estimate(math.nan, reason=f"the reference has no {metric.id}")


def _critical(report: ReportData, requirement: Inequality, model: str, *, is_above: bool) -> float:
    """How many standard errors the interval reaches towards the bound, once the rows are many."""
    level, metric = Level(report.settings["confidence"]), requirement.metric
    if (row := _comparison(report, requirement, model)) and row["p_value"] > 0:
        return level.among(row["p_adjusted"] / row["p_value"]).z
    is_bad_end = not requirement.scope and metric.direction == (1 if is_above else -1)
    return level.among(report.settings.get("choices", 1) if is_bad_end else 1).z


def _judged(report: ReportData, requirement: Inequality, model: str, repetition: float) -> Requirement:
    metric, where = requirement.metric, _latest(report, requirement) if requirement.scope else None
    own, other = _measured(report, requirement, model, where)
    value, low, high = (own.value, own.low, own.high) if other is None else independent_difference(own, other)
    # Counts are summed over the repeats, but a limit on one means each row once.
    value /= repetition if metric.shown_as == "amount" else 1.0
    # A count or an infinite loss has no interval, and is judged by its value.
    ends = (value, value) if not metric.has_interval or math.isinf(value) else (low, high)
    met = [bool(requirement.holds(end)) for end in ends]
    outcome = "inconclusive" if math.isnan(ends[0]) or met[0] != met[1] else "pass" if met[0] else "fail"
    detectable, needed = math.nan, None
    if outcome == "inconclusive" and math.isfinite(value + low + high):
        is_above = value > requirement.bound
        critical = _critical(report, requirement, model, is_above=is_above)
        margin = margin_of(requirement, own, critical, other)
        detectable = power.detectable(value - low if is_above else high - value, margin.se)
        rows = (report.measured_cases if where is None else own.n) / repetition
        needed = power.cases_needed(rows, power.growth_needed(margin.chance))
    further = {"against": "reference"} if requirement.relative == "reference" else {}
    further |= {"scope": "latest", "where": where} if where else {}
    return record(
        text=requirement.text, model=model, outcome=outcome, metric=metric.id, relative=bool(requirement.relative),
        value=value, low=low, high=high, reason=own.reason or (other.reason if other else None),
        detectable=detectable, cases_needed=needed, **further,
    )  # fmt: skip
