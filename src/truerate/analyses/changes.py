"""Whether each model has changed, against a reference and over time, within one rate of false alarms."""

from dataclasses import replace
from typing import Any

from truerate.analyses.plan import Plan
from truerate.analyses.reference import Reference
from truerate.analyses.samples import Samples
from truerate.engine.blocks import InBlocks
from truerate.measures.registry import METRICS
from truerate.results.data import ReportData
from truerate.stats.design import Design
from truerate.stats.intervals import Level
from truerate.tasks.evaluator import Evaluator
from truerate.tasks.registry import task_named

# By whether there are a reference and periods: the shares of the false alarms that go to the reference, to a lasting
# change and to single periods.
_SHARES = {(True, False): (1.0, 0.0, 0.0), (False, True): (0.0, 0.7, 0.25), (True, True): (0.4, 0.4, 0.2)}


def measure_changes(
    report: ReportData, samples: Samples, evaluators: dict[str, Evaluator], plan: Plan, design: Design
) -> dict[str, Any]:
    """Add the results to the report, and return each model's recalibration on the reference."""
    if not (shares := _SHARES.get((samples.reference is not None, samples.periods is not None))):
        return {}
    from truerate.analyses.over_time import OverTime

    # Within a period the rows count as they were given, and the reference has blocks of time of its own or none.
    as_given = replace(design, grouped=samples.current.layout.grouped)
    of_reference = replace(design, grouped=as_given.grouped or isinstance(samples.reference, InBlocks))
    reviewed = max(len(evaluators) - (report.settings["baseline"] is not None), 1)
    against, lasting, single = (share * (1 - design.level.confidence) / reviewed for share in shares)
    over_time = samples.periods and OverTime(samples, as_given, lasting, single)
    task = task_named(report.task)
    headline = task.headline or [each.id for each in task.metrics]
    shown = [METRICS[name] for name in (*headline, *task.about_cases)]
    metrics = [*dict.fromkeys([plan.metric, *shown, *(each.metric for each in plan.requirements)])]
    recalibrations = {}
    for model, evaluator in evaluators.items():
        reference = None
        if samples.reference is not None:
            reference = Reference(report, model, evaluator, samples.reference, of_reference)
            rows = reference.compare(samples.current.rows, metrics, as_given, Level(1 - against))
            report.add_rows("reference", model, rows)
            recalibrations[model] = reference.recalibration
        if over_time:
            over_time.measure(report, model, evaluator, plan.metric, reference)
    return recalibrations
