"""Measuring every model in the segments of one column."""

from dataclasses import replace
from typing import Any

import numpy as np

from truerate.analyses import gaps
from truerate.analyses.segments import causes, segment_rows
from truerate.encoding.dataset import Dataset
from truerate.engine.batch import Array
from truerate.measures.family import slice_masses
from truerate.measures.metric import Metric
from truerate.results.data import ReportData, SegmentValues
from truerate.results.long_table import write
from truerate.results.rows import FEWEST_ROWS, Record
from truerate.stats.design import Design
from truerate.tasks.evaluator import Evaluator
from truerate.tasks.registry import task_named


class SegmentColumn:
    def __init__(self, dataset: Dataset, column: int, design: Design) -> None:
        self.rows, self.column, self.design = dataset.rows, column, design
        self.title, values = dataset.layout.segments[column]
        self.names = [f"{self.title}={value}" for value in values]
        self.task = task_named(dataset.layout.task)

    def measure(
        self,
        report: ReportData,
        evaluators: dict[str, Evaluator],
        ranking: Metric,
        recalibrations: dict[str, Any],
    ) -> None:
        column = self.column
        slices = self.rows.split(lambda batch: batch.segments[column], len(self.names))
        masses = slice_masses(slices)
        for model, evaluator in evaluators.items():
            results = evaluator.measure(slices, self.design)
            write(report.estimates, model, results.measured, masses[2], segment=self.names)
            values = {
                each.metric.id: SegmentValues(self.title, self.names, masses[2], each)
                for each in reversed(results.measured)
                if not each.labels
            }
            for name, found in values.items():
                report.by_segment.setdefault((model, name), []).append(found)
            one_by_one = {}
            for metric in dict.fromkeys([ranking, *evaluator.segment_rates()]):
                if metric.id in values:
                    expected = (
                        evaluator.expected(slices, metric, recalibrations.get(model), results)
                        if metric is ranking
                        else None
                    )
                    each = values[metric.id].measured
                    rows = segment_rows(each, self.title, self.names, masses, self.design.level, expected)
                    one_by_one[metric.id] = rows
                    report.add_rows("segments" if metric is ranking else "segment_rates", model, rows)
            report.add_rows("gaps", model, self._gaps(values, one_by_one))
            results.release()
        self._measure_small(report, evaluators, ranking, masses)

    def _gaps(self, values: dict[str, SegmentValues], one_by_one: dict[str, list[Record]]) -> list[Record]:
        prevalence = next((values[name].measured for name in self.task.about_cases if name in values), None)
        return [
            gaps.gap_row(
                values[name],
                self.design.level,
                one_by_one.get(name),
                prevalence if name in self.task.gaps_of_cases else None,
            )
            for name in dict.fromkeys([*one_by_one, *self.task.gaps_of_errors, *self.task.gaps_of_cases])
            if name in values
        ]

    def _measure_small(
        self, report: ReportData, evaluators: dict[str, Evaluator], ranking: Metric, masses: Array
    ) -> None:
        column = self.column
        is_small = masses[2] < FEWEST_ROWS
        if masses[2][is_small].sum() < FEWEST_ROWS:
            return
        small = self.rows.where(lambda batch: is_small.take(batch.segments[column]))
        for model, evaluator in evaluators.items():
            if found := evaluator.measure(small, self.design).find(ranking):
                value, low, high = (
                    float(each[0]) for each in (found[1].value, *(found[1].ends or [[np.nan]] * 2))
                )
                report.add_rows(
                    "small_segments",
                    model,
                    [{"column": self.title, "value": value, "low": low, "high": high}],
                )

    def add_causes(self, report: ReportData, evaluators: dict[str, Evaluator]) -> None:
        """To the segments that are flagged as worse."""
        codes, column = {name: code for code, name in enumerate(self.names)}, self.column
        worse = [
            row for row in report.rows_of("segments") if row["flag"] == "worse" and row["segment"] in codes
        ]
        if not worse:
            return
        chosen = np.isin(np.arange(len(codes)), [codes[row["segment"]] for row in worse])
        rest = int(chosen.sum())
        place = np.where(chosen, chosen.cumsum() - 1, rest)
        slices = self.rows.split(lambda batch: place.take(batch.segments[column]), rest + 1)
        each_of_two = replace(self.design, level=self.design.level.among(2))
        for model in dict.fromkeys(row["model"] for row in worse):
            if checks := evaluators[model].calibration_checks(slices, each_of_two):
                found = causes(*checks)
                for row in worse:
                    row["cause"] = (
                        found[place[codes[row["segment"]]]] if row["model"] == model else row["cause"]
                    )
