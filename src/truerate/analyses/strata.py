"""Which rows share a budget: all those under review, or with `every` those of each period."""

from collections.abc import Iterable
from functools import partial
from typing import Protocol, runtime_checkable

import numpy as np

from truerate.analyses.periods import Periods, periods_of, span_of
from truerate.analyses.samples import Mask, Samples
from truerate.encoding.dataset import Dataset
from truerate.encoding.reference import reference_kind
from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.options import ReportOptions
from truerate.tasks.binary.budget import Strata


@runtime_checkable
class Budgeted(Protocol):
    """An evaluator whose thresholds depend on which rows compete with each other."""

    def allot(self, rows: Slices, strata: Strata) -> None: ...


def _code(periods: Periods | None, others: list[tuple[Mask, int, Periods | None]], batch: Batch) -> Array:
    code = np.zeros(len(batch), np.intp) if periods is None else periods.code(batch).astype(np.intp)
    for mask, first, own in others:
        code = np.where(mask(batch), first if own is None else first + own.code(batch).astype(np.intp), code)
    return code


def allot_budgets(
    evaluators: Iterable[object], dataset: Dataset, samples: Samples, options: ReportOptions
) -> None:
    """Rows without an outcome, and a reference, use none of the budget. As large a share of them is flagged.

    A budget by period is the same in the reference's periods.
    """
    if not (budgeted := [each for each in evaluators if isinstance(each, Budgeted)]):
        return
    periods = samples.periods if options.every is not None else None
    # For each stratum, the one whose flagged share it takes. One that spends a budget follows itself.
    follows = list(range(len(periods.names) if periods else 1))
    others: list[tuple[Mask, int, Periods | None]] = []
    if samples.is_pending:
        others.append((samples.is_pending, len(follows), periods))
        follows *= 2
    if samples.is_reference and not periods:
        others.append((samples.is_reference, len(follows), None))
        follows.append(0)
    elif samples.is_reference and reference_kind(options.reference) == "sample":
        span, column = span_of(dataset.rows.where(samples.is_reference)), dataset.settings["columns"]["time"]
        own = periods_of(span, dataset.layout.time, options.every, column, dataset.used)
        others.append((samples.is_reference, len(follows), own))
        follows += range(len(follows), len(follows) + len(own.names))
    if periods or others:
        strata = Strata(partial(_code, periods, others), np.array(follows), periods and periods.unit)
        rows = dataset.rows.split(strata.code, len(follows))
        for evaluator in budgeted:
            evaluator.allot(rows, strata)
