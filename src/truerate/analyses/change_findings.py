"""What the verdict says about change: against the reference, and over time."""

import math
from collections.abc import Iterator

import numpy as np

from truerate.analyses.periods import UNITS
from truerate.measures.metric import PSI, Metric
from truerate.measures.registry import METRICS
from truerate.results.data import ReportData
from truerate.results.estimates import Key
from truerate.results.rows import FEWEST_ROWS, Finding, Record
from truerate.results.wording import (
    counted,
    finding,
    in_prose,
    joined,
    number,
    opening_owner,
    roughly,
    with_ends,
)
from truerate.tasks.task import Task

_MOST_MODELS = 3
_CAUSES = {
    ("cases", "worse"): "so the cases have become harder, and the model still holds",
    ("cases", "better"): "so the cases have become easier",
    ("model", "worse"): "so the model itself has gone wrong",
    ("model", "better"): "so the gain is the model's own",
    ("both", "worse"): "so the cases are harder and the model has gone wrong too",
    ("both", "better"): "so the cases are easier and the model has gained too",
}


def change_findings(report: ReportData, task: Task, metric: Metric) -> list[Finding]:
    if "reference" not in report.settings and "every" not in report.settings:
        return []
    ranked = [row["model"] for row in report.tables["ranking"]]
    models = [model for model in ranked if model != report.settings["baseline"]] or ranked
    by_model = [[*_Sentences(report, task, metric, model)] for model in models]
    telling = [found for found in by_model if any(each["code"] in ("change", "odd_period") for each in found)]
    findings = [each for found in (telling or by_model[:1])[:_MOST_MODELS] for each in found]
    if others := [found[0]["model"] for found in telling[_MOST_MODELS:]]:
        findings.append(finding("more_changes", f"Results changed for {joined(others, 5)} too"))
    return [*findings, *_Sentences(report, task, metric, models[0]).pending()]


class _Sentences:
    def __init__(self, report: ReportData, task: Task, metric: Metric, model: str) -> None:
        self.report, self.task, self.metric, self.model = report, task, metric, model
        self.unit = report.settings.get("every", "period")
        self.periods = report.rows_of("periods", model)
        self.change = next(iter(report.rows_of("changes", model)), None)
        self.whose = f"{opening_owner(report, model)} {in_prose(metric)}"

    def __iter__(self) -> Iterator[Finding]:
        against = next(
            (row for row in self.report.rows_of("reference", self.model) if row["metric"] == self.metric.id),
            None,
        )
        if against:
            yield from self._against_reference(against)
        said = self._direction(against) if against else None
        if self.change and self.change["direction"]:
            yield self._lasting(self.change, is_claim=self.change["direction"] != said)
            if not (against and against["cause"]):
                yield from self._why_over_time(self.change)
        elif self.periods and not said:
            yield self._steady()
        yield from self._singles()

    def _named(self, period: str) -> str:
        if self.unit in UNITS[2:] and "-" in period:
            return f"the {self.unit} of {period}"
        return f"period {period}" if self.unit == "period" else period

    def _direction(self, row: Record) -> str | None:
        is_real = row["low"] > 0 or row["high"] < 0
        return ("better" if row["difference"] * self.metric.direction > 0 else "worse") if is_real else None

    def _claim(self, text: str, direction: str, since: str | None) -> Finding:
        return finding(
            "change", text, model=self.model, metric=self.metric.id, direction=direction, since=since
        )

    def _against_reference(self, row: Record) -> Iterator[Finding]:
        if math.isnan(row["low"]):
            why = row["reason"] or "there is no interval"
            yield finding(
                "reference", f"{self.whose} cannot be compared with the reference ({why})", model=self.model
            )
            return
        other = f"the reference's {number(row['reference'])}"
        other += f" for {row['reference_model']}" * (row["reference_model"] != self.model)
        difference, ends = with_ends(row["difference"], row["low"], row["high"])
        if not (direction := self._direction(row)):
            text = f"{self.whose} is not clearly different from {other} (the true change may be {ends})"
            yield finding("reference", text, model=self.model)
            return
        since = next((each["period"] for each in self.periods if each["part"] == "all" and each["n"]), None)
        if self.change and self.change["direction"] == direction:
            since = self.change["since"]
        yield self._claim(
            f"{self.whose} is clearly {direction} than {other} (a change of {difference}, {ends})",
            direction,
            since,
        )
        facts = (
            [f"PSI {number(psi, 2)}"]
            if math.isfinite(psi := self.report.get(PSI.id, self.model).value)
            else []
        )
        for each in self.report.rows_of("reference", self.model):
            if each["metric"] in self.task.about_cases:
                facts.append(_moved(each["metric"], each["reference"], each["value"]))
        expectation = f"be {number(row['expected'])}" if math.isfinite(row["expected"]) else ""
        yield from self._why(expectation, facts, row["cause"], direction)

    def _why(
        self, expectation: str, facts: list[str], cause: str | None, direction: str, when: str = ""
    ) -> Iterator[Finding]:
        if expectation:
            conclusion = _CAUSES.get((cause or "", direction), "which leaves the cause open")
            text = f"{when}going by the scores alone, {in_prose(self.metric)} should {expectation}"
            text += f" ({joined(facts)})" * bool(facts) + f", {conclusion}"
        else:
            text = f"{when}the predictions have {joined(facts)}" if facts else ""
        if text:
            yield finding("cause", text[0].upper() + text[1:], model=self.model, cause=cause)

    def _lasting(self, row: Record, *, is_claim: bool) -> Finding:
        """Where the comparison with the reference has claimed the same change, this only dates it."""
        fell, since = row["after"] < row["before"], self._named(row["since"])
        before, after = number(row["before"]), number(row["after"])
        # A slow trend can pass for a step, so the step's words hold for both.
        moved = (
            f"has been {'lower' if fell else 'higher'} since {since}, at {after} on average against {before} before"
            if row["kind"] == "step"
            else f"has been {'falling' if fell else 'rising'} since {since}, from about {before} to {after}"
        )
        detail = f"the true change is {with_ends(row['after'] - row['before'], row['low'], row['high'])[1]}"
        if row["earliest"] != row["latest"]:
            detail += f", and began between {row['earliest']} and {row['latest']}"
        text = f"{self.whose} {moved} ({detail})"
        return (
            self._claim(text, row["direction"], row["since"])
            if is_claim
            else finding("onset", text, model=self.model)
        )

    def _why_over_time(self, row: Record) -> Iterator[Finding]:
        facts, split = (
            [f"PSI {number(row['psi'], 2)}"],
            [each["period"] for each in self.periods].index(row["split"]),
        )
        for name in self.task.about_cases:
            if not self.report.estimates.find(Key(self.model, name)):
                continue
            facts.append(
                _moved(name, self._mean(name, self.periods[:split]), self._mean(name, self.periods[split:]))
            )
        expected = row["expected_change"]
        expectation = f"have changed by {number(expected, 3 if self.metric.counting else None)}"
        when = f"From {self._named(row['split'])} on, "
        yield from self._why(
            expectation * math.isfinite(expected), facts, row["cause"], row["direction"], when
        )

    def _mean(self, metric: str, periods: list[Record]) -> float:
        """Over the periods, each weighted by its cases."""
        find = self.report.estimates.find
        values, weights = (
            [float(find(Key(self.model, name, period=row["period"])) or 0) for row in periods]
            for name in (metric, "n")
        )
        return float(np.average(values, weights=weights))

    def _steady(self) -> Finding:
        """It reassures only where the test would have found the model becoming useless."""
        name, row = self.whose, self.change
        level = self.report.decisive(self.metric.id, self.model)[1].value
        room = abs(level - self.report.no_model(self.metric.id))
        if row and row["uneven"]:
            text = f"{name} swings from {self.unit} to {self.unit} by more than chance, with no clear step or trend"
            return finding("uneven_periods", text, model=self.model)
        if not row or not row["detectable"] < (room if room > 0 else abs(level)):
            few = (
                f"{self.unit}s"
                if sum(each["n"] > 0 for each in self.periods) < 2
                else f"rows per {self.unit}"
            )
            return finding(
                "untested_change", f"There are too few {few} to tell whether it has changed", model=self.model
            )
        missed = f"a step under {roughly(row['detectable'])}, or a very recent one, could be missed"
        text = f"{name} shows no lasting change over {counted(row['periods'], self.unit)}, though {missed}"
        return finding("no_change", text, model=self.model)

    def _singles(self) -> Iterator[Finding]:
        for side in ("worse", "better"):
            if rows := [row for row in self.periods if row["flag"] == side]:
                named = joined(
                    [f"{self._named(row['period'])} ({number(row['value'])})" for row in rows[::-1]]
                )
                text = f"{self.whose} was clearly {side} than usual in {named}"
                yield finding(
                    "odd_period", text, model=self.model, metric=self.metric.id, period=rows[-1]["period"]
                )

    def pending(self) -> Iterator[Finding]:
        newest = max((at for at, row in enumerate(self.periods) if row["n"]), default=-1)
        if not (waiting := [row for row in self.periods[newest + 1 :] if row["pending"]]):
            return
        subject = f"{counted(len(waiting), self.unit)} have" if waiting[1:] else f"{self.unit} has"
        text, row = f"The newest {subject} no outcomes yet", waiting[-1]
        # A period that has only just begun says less than the one before it.
        row = waiting[-2] if waiting[1:] and waiting[-2]["pending"] > 2 * row["pending"] else row
        if math.isfinite(row["expected"]) and row["pending"] >= FEWEST_ROWS:
            text += (
                f"; the scores alone put {in_prose(self.metric)} at about {number(row['expected'])} for "
                f"{self._named(row['period'])}, an estimate that cannot see a change in how outcomes depend on "
                "the inputs"
            )
        yield finding("pending", text, model=self.model)


def _moved(metric: str, before: float, after: float) -> str:
    return f"{in_prose(METRICS[metric])} from {number(before)} to {number(after)}"
