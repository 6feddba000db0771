"""Telling the rows under review from the reference, and from rows whose outcomes have not arrived."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from truerate.analyses.periods import Periods, periods_of, span_of, time_of
from truerate.encoding.dataset import Dataset
from truerate.encoding.pending import PENDING
from truerate.encoding.reference import reference_kind
from truerate.engine.batch import Array, Batch, Layout
from truerate.engine.blocks import Blocks, InBlocks
from truerate.engine.local import LocalSlices
from truerate.engine.passes import Slices
from truerate.engine.ranked_quantiles import equal_parts
from truerate.errors import InputError, flag, quoted
from truerate.options import ReportOptions
from truerate.results.data import ReportData
from truerate.tasks.binary.budget import parse_budget

Mask = Callable[[Batch], Array]
# Time is cut into so many blocks. Where ties leave too few to show a spread, the rows count singly.
_BLOCKS, _FEWEST_BLOCKS = 12, 8


@dataclass
class Samples:
    # The rows under review, all with outcomes.
    current: Dataset
    reference: Slices | ReportData | None = None
    reference_rows: int = 0
    periods: Periods | None = None
    # The rows of the periods: those with outcomes, and all. An earlier span is among them, and a named sample is not.
    in_periods: Slices | None = None
    with_pending: Slices | None = None
    # The first period that is not wholly in the reference.
    first_period: int = 0
    # Masks over all the given rows: those without an outcome, and those of the reference that have one.
    is_pending: Mask | None = None
    is_reference: Mask | None = None


def _named(column: str, batch: Batch) -> Array:
    return batch.columns[column].astype(bool, copy=False)


def _before(cut: float, batch: Batch) -> Array:
    return batch.columns["time"] < cut


def _matching(wanted: list[Mask], unwanted: list[Mask], batch: Batch) -> Array:
    return np.logical_and.reduce([mask(batch) for mask in wanted] + [~mask(batch) for mask in unwanted])


def _count(rows: Slices, mask: Mask) -> int:
    return rows.reduce(lambda _, batch: int(np.count_nonzero(mask(batch))), operator.add)[0]


def _without(rows: Slices, masks: list[Mask]) -> Slices:
    return rows.where(partial(_matching, [], masks)) if masks else rows


def in_time_blocks(rows: Slices, layout: Layout, options: ReportOptions) -> Slices:
    """Errors that are near in time are alike, so stretches of time count as groups, unless the user named others."""
    if not layout.time or layout.grouped or options.interval == "wald":
        return rows
    blocked = InBlocks(rows, Blocks("time", np.unique(equal_parts(rows, _time, _BLOCKS))))
    return blocked if blocked.units()[0] >= _FEWEST_BLOCKS else rows


def _time(batch: Batch) -> Array:
    return batch.columns["time"]


def samples_of(dataset: Dataset, options: ReportOptions) -> Samples:
    kind, rows, time = reference_kind(options.reference), dataset.rows, dataset.layout.time
    if not time:
        options.refuse(["every"], f"needs {flag('time')}, the column of dates")
        if kind == "earlier":
            raise InputError(
                f"{flag('reference')} is {quoted(options.reference)}. A date needs {flag('time')} too; otherwise "
                "give COLUMN=VALUE or a report.json."
            )
    samples = Samples(
        dataset, saved_reference(options.reference, dataset.layout) if kind == "saved" else None
    )
    if isinstance(samples.reference, ReportData):
        _check_same_budget(samples.reference, options)
    is_pending: Mask = partial(_named, PENDING)
    pending = [is_pending] if dataset.has_pending and _count(rows, is_pending) else []
    samples.is_pending = is_pending if pending else None
    reference: list[Mask] = [partial(_named, "reference")] if kind == "sample" else []
    if time:
        samples.with_pending = _without(rows, reference)
        samples.in_periods = _without(samples.with_pending, pending)
        span, column = span_of(samples.with_pending), dataset.settings["columns"]["time"]
        samples.periods = periods = periods_of(span, time, options.every, column, dataset.used)
        if kind == "earlier":
            cut = time_of(options.reference, time, span, column)
            reference = [partial(_before, cut)]
            samples.first_period = max(int(periods.starts.searchsorted(cut, "right")) - 1, 0)
    if reference:
        samples.is_reference = in_reference = partial(_matching, reference, pending)
        samples.reference, samples.reference_rows = rows.where(in_reference), _count(rows, in_reference)
        if samples.periods and samples.reference_rows in (0, dataset.used):
            names, side = samples.periods.names, "from" if samples.reference_rows else "before"
            raise InputError(
                f"{flag('reference')} needs rows on both sides, but none {side} {quoted(options.reference)} has an "
                f"outcome. The periods run from {names[0]} to {names[-1]}."
            )
    if dataset.others is not None and (pending or reference):
        # The other columns go row for row with the batch as it was given.
        batch = rows.whole(0)
        kept = _matching([], pending + reference, batch)
        samples.current = replace(
            dataset, rows=LocalSlices([(0, batch[kept])]), others=dataset.others.filter(kept)
        )
    elif pending or reference:
        in_periods = samples.in_periods if kind != "earlier" else None
        samples.current = replace(dataset, rows=in_periods or _without(rows, pending + reference))
    if samples.reference_rows:
        samples.reference = in_time_blocks(cast(Slices, samples.reference), dataset.layout, options)
    return samples


def saved_reference(given: object, layout: Layout) -> ReportData:
    saved = given if isinstance(given, ReportData) else ReportData.read(str(given))
    if saved.task != layout.task or not saved.models:
        raise InputError(
            f"{flag('reference')} is a report of {saved.task}{' without a model' * (not saved.models)}, but these "
            f"predictions are {layout.task}. Give a report on the same outcome."
        )
    return saved


def _check_same_budget(saved: ReportData, options: ReportOptions) -> None:
    """What another budget found would pass for a change in the model."""
    budget, theirs = parse_budget(options.threshold), saved.settings.get("threshold")
    if budget and options.metric is None and budget[1:] != (parse_budget(theirs) or ())[1:]:
        raise InputError(
            f"{flag('threshold')} is {quoted(budget.text)}, but the reference was cut otherwise. Give a report "
            f"with that budget, or set {flag('metric')} to one that needs no threshold, such as auc."
        )


def with_population(options: ReportOptions, samples: Samples, weight: float) -> ReportOptions:
    """Profits can be compared only for one population: by default the saved reference's, or else these rows."""
    if options.revenue is None:
        return options
    saved = (
        samples.reference.settings.get("population") if isinstance(samples.reference, ReportData) else None
    )
    if saved and options.population not in (None, saved):
        raise InputError(
            f"{flag('population')} is {options.population:g}, but the reference's profit is for {saved:g} cases. "
            "Leave it out to use that number."
        )
    return replace(options, population=options.population or saved or weight)


def saved_file(options: ReportOptions) -> tuple[Path, ...]:
    is_file = reference_kind(options.reference) == "saved" and not isinstance(options.reference, ReportData)
    return (Path(options.reference),) if is_file else ()
