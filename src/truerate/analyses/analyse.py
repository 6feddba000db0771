"""From checked rows to a report, the same way for every task."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from truerate.analyses import gaps, segments
from truerate.analyses.changes import measure_changes
from truerate.analyses.comparison import Comparer
from truerate.analyses.dominant_row import dominant_note, dominant_rows, is_ordinary
from truerate.analyses.folds import over_folds
from truerate.analyses.gate import judge
from truerate.analyses.overfitting import overfitting
from truerate.analyses.plan import check_weights, plan
from truerate.analyses.samples import in_time_blocks, samples_of, saved_file, with_population
from truerate.analyses.segment_column import SegmentColumn
from truerate.analyses.strata import allot_budgets
from truerate.analyses.verdict import findings_of
from truerate.encoding.dataset import Dataset
from truerate.encoding.reference import reference_name
from truerate.engine.batch import Array
from truerate.engine.blocks import InBlocks
from truerate.engine.local import LocalSlices
from truerate.errors import InputError, flag
from truerate.measures.family import slice_masses
from truerate.measures.interval_kinds import use_wald
from truerate.measures.model_metrics import ModelMetrics
from truerate.options import ReportOptions
from truerate.results.data import ReportData
from truerate.results.long_table import write
from truerate.results.notes import Note
from truerate.results.rows import Settings, record
from truerate.results.wording import number
from truerate.stats.design import Design
from truerate.stats.intervals import Level
from truerate.tasks.binary.direction import lower_is_positive
from truerate.tasks.evaluator import Evaluator
from truerate.tasks.registry import task_named

# Folds share training rows, so their test rows count for this much less.
_FOLD_INFLATION = 1.5
# Up to this many predictions in all stay sorted until the models have been compared.
_KEPT_SCORES = 1 << 25
_SETTINGS = (
    "confidence",
    "interval",
    "seed",
    "baseline",
    "g",
    "beta",
    "max_fpr",
    "top_k",
    "state_threshold",
    "clip",
)
_SETTINGS_IF_GIVEN = ("cost_fn", "cost_fp", "population", "revenue", "unit_cost", "fixed_cost")


def analyse(dataset: Dataset, options: ReportOptions, training: Dataset | None = None) -> ReportData:
    """`training` holds the same models' predictions for the rows they were fitted on."""
    with np.errstate(all="ignore"):
        return _Analysis(dataset, options).run(training)


class _Analysis:
    def __init__(self, dataset: Dataset, options: ReportOptions) -> None:
        self.given, self.samples = dataset, samples_of(dataset, options)
        rows = in_time_blocks(self.samples.current.rows, dataset.layout, options)
        self.dataset = dataset = replace(self.samples.current, rows=rows)
        self.options, self.task, periods = options, task_named(dataset.layout.task), self.samples.periods
        self.layout = layout = dataset.layout
        self.leave_one_out = len(layout.folds) > 1 and len(layout.folds) >= dataset.used
        self.plan = plan(
            layout, options, leave_one_out=self.leave_one_out, periods=len(periods.names) if periods else 0
        )
        self.design = Design(Level(options.confidence), layout.grouped or isinstance(rows, InBlocks))
        if len(layout.folds) > 1 and options.interval != "wald":
            self.design = replace(self.design, inflation=_FOLD_INFLATION, repetition=layout.repetition)
        self.masses = slice_masses(dataset.rows)
        if layout.weighted:
            check_weights(self.masses[0, 0])
        self.options = options = with_population(options, self.samples, self.masses[0, 0] / layout.repetition)
        self.keeps_sorted = len(layout.models) > 1 and dataset.used * len(layout.models) <= _KEPT_SCORES
        self.report = ReportData(layout.task, self._settings(), dataset.row_counts, notes=list(dataset.notes))
        self.report.input_files = dataset.files + saved_file(options)
        if self.samples.reference_rows:
            self.report.rows["reference"] = self.samples.reference_rows
        self.evaluators = {
            model.name: self.task.evaluator(layout, options, at) for at, model in enumerate(layout.models)
        }
        allot_budgets(self.evaluators.values(), self.given, self.samples, options)
        self.pooled: dict[str, ModelMetrics] = {}
        self.by_fold: dict[str, ModelMetrics] = {}

    def _settings(self) -> Settings:
        layout, options = self.layout, self.options
        settings: Any = {"models": [model.name for model in layout.models], "metric": self.plan.metric.id}
        settings |= self.dataset.settings | {name: getattr(options, name) for name in _SETTINGS}
        # Where each case has its own cost or revenue, the setting is the column's name.
        columns = settings.get("columns", {})
        settings |= {
            name: columns.get(name, getattr(options, name)) for name in options.changed(*_SETTINGS_IF_GIVEN)
        }
        rivals = len(layout.models) - 1
        optional = {
            # The winner's interval allows for this many choices. Of two models, its two ends already do.
            "choices": rivals if rivals > 1 and options.interval != "wald" else None,
            "resamples": options.resamples if options.interval == "bootstrap" else None,
            "classes": list(layout.classes) or None,
            **self.task.settings(layout, options),
            "lower_is_positive": lower_is_positive(options) or None,
            "folds": len(layout.folds) or None,
            "leave_one_out": self.leave_one_out or None,
            "every": self.samples.periods and self.samples.periods.unit,
            "time_blocks": int(rows.units()[0]) if isinstance(rows := self.dataset.rows, InBlocks) else None,
            "reference": reference_name(options.reference),
            "by": [name for name, _ in layout.segments] or None,
        }
        return settings | {name: value for name, value in optional.items() if value is not None}

    def measure_and_judge(self, training: Dataset | None = None) -> None:
        report, layout, options = self.report, self.layout, self.options
        for name, evaluator in self.evaluators.items():
            if self.samples.current.rows is not self.given.rows:
                evaluator.drop_unfit_metrics(self.given.rows)
            self._measure_all_rows(name, evaluator)
        if layout.folds and not self.leave_one_out:
            self._measure_folds()
        if training is not None:
            for name, evaluator in self.evaluators.items():
                measured = evaluator.on_training(training).measure(training.rows, None).measured
                write(report.estimates, name, measured, slice_masses(training.rows)[2], "training")
        self._rank()
        self._compare()
        recalibrations = measure_changes(report, self.samples, self.evaluators, self.plan, self.design)
        by_column = [SegmentColumn(self.dataset, at, self.design) for at in range(len(layout.segments))]
        for column in by_column:
            column.measure(report, self.evaluators, self.plan.metric, recalibrations)
        gaps.adjust_p_values(report)
        segments.mark_differing(report.rows_of("segments") + report.rows_of("segment_rates"), self.design)
        for column in by_column:
            column.add_causes(report, self.evaluators)
        report.requirements = judge(report, self.plan.requirements, options.baseline, layout.repetition)

    def run(self, training: Dataset | None) -> ReportData:
        report, options = self.report, self.options
        self.measure_and_judge(training)
        self._check_dominant_rows()
        metrics = (metric for each in self.evaluators.values() for metric in each.metrics)
        if self.leave_one_out and any(metric.goes_by_fold_mean for metric in metrics):
            text = (
                "Leave-one-out pools scores from many fits, which biases the AUC downwards. Go by accuracy."
            )
            report.notes.append(Note("pooled_auc_biased", text))
        report.notes += [*self.task.notes(report), *overfitting(report)]
        if options.weak_spots:
            from truerate.rules.weak_spots import add_weak_spots

            dataset = self.samples.current
            if dataset.layout.in_time_blocks:
                # A dozen blocks are too few to search, so there the rows count singly.
                rows = LocalSlices([(0, dataset.rows.whole(0).with_columns(unit=None))])
                dataset = replace(dataset, rows=rows, layout=replace(dataset.layout, grouped=False))
            add_weak_spots(report, dataset, list(self.evaluators.values()), options)
        report.findings = findings_of(report, self.task)
        return report

    def _check_dominant_rows(self) -> None:
        """Note a row that carries most of a metric. A requirement that is met only because of it is inconclusive."""
        report, rows = self.report, self.dataset.rows
        found = dominant_rows(
            self.evaluators, self.pooled, self.plan.metric, [each.metric for each in self.plan.requirements]
        )
        report.notes += dominant_note(report, found, self.evaluators, rows, self.plan.metric)
        if not found or not any(row["outcome"] == "pass" for row in report.requirements):
            return
        by_segment = any(each.scope in ("each", "gap") for each in self.plan.requirements)
        rest = replace(
            self.given,
            rows=self.given.rows.where(partial(is_ordinary, found)),
            others=None,
            layout=self.layout if by_segment else replace(self.layout, segments=()),
        )
        again = _Analysis(rest, replace(self.options, weak_spots=False, ranges=None))
        again.measure_and_judge()
        for row, without in zip(report.requirements, again.report.requirements, strict=True):
            if row["outcome"] == "pass" and without["outcome"] != "pass":
                row["outcome"] = "inconclusive"
                row["reason"] = f"without one {found[0].noun} it is {number(without['value'])}"

    def _measure_all_rows(self, name: str, evaluator: Evaluator) -> None:
        keeps = self.keeps_sorted and (not self.layout.folds or self.leave_one_out)
        found = evaluator.measure_all(self.dataset.rows, self.design, keep_row_order=keeps)
        write(self.report.estimates, name, found.cross_fitted, self.masses[2], "cross_fitted")
        write(self.report.estimates, name, found.results.measured, self.masses[2])
        self.report.notes += found.notes
        for table, rows in found.tables.items():
            self.report.add_rows(table, name, rows)
        if not self.pooled:
            levels = evaluator.no_model(found.results, self.plan.metric)
            self.report.tables["no_model"] = [
                record(metric=key, value=float(value)) for key, value in levels.items()
            ]
        self.pooled[name] = found.results
        if not keeps:
            found.results.release()

    def _measure_folds(self) -> None:
        names, estimates = self.layout.folds, self.report.estimates
        slices = self.dataset.rows.split(lambda batch: cast(Array, batch.fold), len(names))
        masses = slice_masses(slices)
        for name, evaluator in self.evaluators.items():
            design = Design(self.design.level, self.design.grouped)
            self.by_fold[name] = results = evaluator.measure(slices, design, keep_row_order=self.keeps_sorted)
            notes = evaluator.finish_folds(results)
            write(estimates, name, results.measured, masses[2], "fold", fold=names)
            pairs = [
                over_folds(by_fold, whole, names, masses[2], self.design)
                for by_fold, whole in zip(results.measured, self.pooled[name].measured, strict=True)
            ]
            means, deviations = [mean for mean, _ in pairs], [deviation for _, deviation in pairs]
            if self.options.interval == "wald":
                use_wald(means, self.design)
            write(estimates, name, means, self.masses[2], "fold_mean")
            write(estimates, name, deviations, self.masses[2], "fold_sd")
            if not self.keeps_sorted:
                results.release()
        self.report.notes += notes

    def _rank(self) -> None:
        report, metric = self.report, self.plan.metric
        if not any(results.find(metric) for results in self.pooled.values()):
            why = (
                f"{flag('lower_is_positive')} is set"
                if report.lower_is_positive
                else "the scores lie outside 0 to 1"
            )
            raise InputError(
                f"{metric.id} needs probabilities, but {why}. Rank by auc, or for logits add {flag('logits')}."
            )
        rows = []
        for model in report.models:
            part, each = report.decisive(metric.id, model)
            figures = {"value": each.value, "low": each.low, "high": each.high}
            rows.append(record(model=model, metric=metric.id, part=part, **figures))
        rows.sort(key=lambda row: (math.isnan(row["value"]), -row["value"] * metric.direction))
        report.tables["ranking"] = [record(rank=rank, **row) for rank, row in enumerate(rows, 1)]

    def _compare(self) -> None:
        report, ranking = self.report, self.plan.metric
        has_units = self.design.grouped or self.layout.repetition > 1
        units = self.dataset.rows.units()[0] if has_units else self.masses[2, 0]
        comparer = Comparer(report, self.design, self.evaluators, self.pooled, self.by_fold, units)
        if tested := comparer.against_no_model(ranking, report.tables["ranking"][0]["model"]):
            report.tables["against_no_model"] = tested
        if len(self.pooled) < 2:
            return
        having = {name for name, results in self.pooled.items() if results.find(ranking)}
        comparable = ranking.has_interval and len(having) > 1 and self.options.baseline in (None, *having)
        for metric in dict.fromkeys([ranking] * comparable + self.plan.comparisons):
            report.comparisons += comparer(metric)
        report.comparer = comparer.later
        comparer.release()
