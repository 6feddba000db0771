"""The items task."""

import math
import re
from collections.abc import Iterator
from dataclasses import fields, replace
from functools import cache
from typing import Any

from truerate.encoding.column_roles import Column, ColumnRoles
from truerate.encoding.encoder import Encoding
from truerate.encoding.scan import Scan
from truerate.engine.batch import Array, Layout
from truerate.errors import InputError
from truerate.measures.graded_mean import GradedMean
from truerate.measures.mean_metric import Rows
from truerate.measures.metric import ANY, CASES, FROM_ZERO, LOWER, UNIT, Group, Metric
from truerate.options import EvaluateOptions, ReportOptions, as_list
from truerate.results.data import ReportData
from truerate.results.rows import Finding, Record
from truerate.results.wording import counted
from truerate.tasks.evaluator import Evaluator
from truerate.tasks.items import leaderboard
from truerate.tasks.items.encoding import ItemEncoding, ItemLayout
from truerate.tasks.items.evaluator import ItemEvaluator
from truerate.tasks.task import Task
from truerate.views.view import Section, View


def _result(rows: Rows) -> Array:
    return rows.predicted.astype(float, copy=False)


# fmt: off
MEAN = GradedMean("mean", "Mean", "The mean result over the items.", "mean of the items' results", ANY,
                  group=Group("items", "Results by item"), loss=_result, no_model=None)
MEAN_LOSS = replace(MEAN, id="mean_loss", title="Mean loss", direction=LOWER,
                    meaning="The mean result over the items, where lower is better.")
# fmt: on


class _ShareRight(GradedMean):
    """Of results that are all right or wrong, which McNemar's test compares."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "counting", "right")


@cache
def _on_scale(metric: GradedMean, least: float, greatest: float, is_binary: bool) -> GradedMean:
    if is_binary:
        declared: dict[str, Any] = {each.name: getattr(metric, each.name) for each in fields(metric)}
        declared.update(bounds=UNIT, transform="share")
        return _ShareRight(**declared)
    if 0 <= least <= greatest <= 1 and (least == 0 or greatest == 1):
        return replace(metric, bounds=UNIT)
    if least == greatest:
        least, greatest = min(least, 0.0), max(greatest, 0.0)
    return replace(metric, bounds=FROM_ZERO if least >= 0 else ANY, scale=(least, greatest))


def _lower_is_better(options: ReportOptions) -> bool:
    return getattr(options, "lower_is_better", False)


class Items(Task):
    name, title = "items", "Results by item"
    columns = (
        Column("value", "model", "numbers", averaged=True, or_boolean=True),
        Column("row", "key", "ids"),
    )
    options = ("lower_is_better",)
    metrics = (MEAN, MEAN_LOSS)
    headline = ("mean_loss",)
    charts = leaderboard.CHARTS

    def encoding(self, scan: Scan, roles: ColumnRoles, options: EvaluateOptions) -> Encoding:
        super().encoding(scan, roles, options)
        return ItemEncoding(self.name, scan, roles, options)

    def evaluator(self, layout: Layout, options: ReportOptions, model: int) -> Evaluator:
        assert isinstance(layout, ItemLayout)
        own = (MEAN, MEAN_LOSS) if _lower_is_better(options) else (MEAN,)
        metrics = [_on_scale(each, layout.least, layout.greatest, layout.is_binary) for each in own]
        return ItemEvaluator([*metrics, CASES], layout, options, model)

    def check(self, layout: Layout, options: ReportOptions) -> None:
        """A metric has one direction, so where lower is better, every mention of the mean is of the mean loss."""
        super().check(layout, options)
        options.metric = options.metric or MEAN.id
        for name in ("metric", "compare", "require"):
            given = [str(each) for each in as_list(getattr(options, name))]
            if _lower_is_better(options) and given:
                renamed = [re.sub(r"(?i)\bmean\b", MEAN_LOSS.id, each) for each in given]
                setattr(options, name, renamed[0] if name == "metric" else renamed)
            elif any(MEAN_LOSS.id in each.lower() for each in given):
                raise InputError(f"{MEAN_LOSS.id} needs --lower-is-better. Add it, or use {MEAN.id}.")

    def settings(self, layout: Layout, options: ReportOptions) -> Record:
        assert isinstance(layout, ItemLayout)
        floor, ceiling = _on_scale(MEAN, layout.least, layout.greatest, layout.is_binary).bounds
        ends = {
            "floor": floor if floor > -math.inf else None,
            "ceiling": ceiling if ceiling < math.inf else None,
        }
        return {"lower_is_better": _lower_is_better(options) or None, **ends}

    def heading(self, report: ReportData, outcome: str | None) -> str:
        return f"{super().heading(report, None)} on {counted(report.measured_rows, 'item')}"

    def findings(self, report: ReportData, best: str) -> Iterator[Finding]:
        return leaderboard.findings(report, best)

    def sections(self, view: View) -> Iterator[Section]:
        yield leaderboard.section(view)

    def arguments(self, metric: Metric, actual: Any, prediction: Any, options: EvaluateOptions) -> Record:
        if prediction is not None or isinstance(actual, str):
            raise InputError(f"{metric.id} takes one list, array or series: each item's result.")
        options.lower_is_better = metric is MEAN_LOSS
        return {"value": {"model": actual}}

    def options_of(self, metric: Metric, options: EvaluateOptions) -> set[str]:
        return {*super().options_of(metric, options), "row"}
