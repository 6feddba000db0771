"""Where a model errs more than expected.

Rules are found on half the rows and tested on the rest. Half of a small table shows little, so there every single
condition is also scanned on all rows.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from truerate.encoding.dataset import Dataset
from truerate.engine.batch import Array, Batch
from truerate.options import ReportOptions
from truerate.results.data import ReportData
from truerate.results.notes import Note
from truerate.results.rows import Record
from truerate.results.wording import counted, joined
from truerate.rules.binned_table import BinnedTable
from truerate.rules.conditions import Condition, covered, described
from truerate.rules.excess import FEWEST_UNITS, Sample, halves, whole
from truerate.rules.possible_spots import MOST_SPOTS, SampleLosses, meeting_all, possible_spots
from truerate.rules.scan import Scan
from truerate.rules.search import BeamSearch
from truerate.rules.table import column_names, usable_columns
from truerate.stats.significance import benjamini_hochberg
from truerate.tasks.evaluator import Evaluator, RowLosses

_MOST_CONDITIONS, _BEAM = 3, 10
# A condition stays if the held-out rows that it keeps are worse than those it excludes, at this level.
_CONDITION_LEVEL = 0.01
# The scan's part of the error rate. The rest is what the first of a model's rules has without a scan.
_SCAN_PART = 1 - 1 / MOST_SPOTS


def add_weak_spots(
    report: ReportData, dataset: Dataset, evaluators: list[Evaluator], options: ReportOptions
) -> None:
    others = pl.DataFrame() if dataset.others is None else dataset.others
    columns, identifiers = usable_columns(others, column_names(getattr(options, "features", None)))
    batch = dataset.rows.whole(0)
    searched, held = halves(batch, options.seed)
    left_out = f" Left out as identifiers: {joined(identifiers, 6)}." if identifiers else ""
    if not columns:
        outcome = "Weak spots were not searched for, because there is no other column to describe them by."
    elif min(searched.units, held.units) < 2 * FEWEST_UNITS:
        noun = "groups" if dataset.layout.grouped else "rows"
        outcome = f"Weak spots were not searched for, because there are too few {noun} to confirm one."
    else:
        frame = pl.DataFrame([others[name] for name in columns])
        finder = _Finder(frame, batch, searched, held, options, dataset.layout.repetition)
        names = [model.name for model in dataset.layout.models]
        with np.errstate(divide="ignore"):
            report.weak_spots = _confirmed_spots(finder, dict(zip(names, evaluators, strict=True)))
        outcome = (
            f"No weak spot stood out from chance, in a search of {counted(len(columns), 'column')}. "
            "A small or mild one may still exist."
        )
    if not report.weak_spots:
        report.notes.append(Note("no_weak_spots", outcome + left_out))


class _Tested(NamedTuple):
    p_value: float
    # None where there is nothing to report, whatever the p-value.
    spot: Record | None = None


@dataclass
class _Finder:
    frame: pl.DataFrame
    batch: Batch
    searched: Sample
    held: Sample
    options: ReportOptions
    repetition: float

    def __post_init__(self) -> None:
        binned = BinnedTable(self.frame, self.searched.rows, self.options, groups=self.searched.unit)
        self.search, self.level = BeamSearch(binned, _MOST_CONDITIONS, _BEAM), 1 - self.options.confidence
        is_small = Scan.is_quick(self.frame, self.searched.units + self.held.units)
        self.scan = Scan(self.frame, whole(self.batch), self.options) if is_small else None

    def by_split(self, losses: RowLosses) -> Iterator[_Tested]:
        frame, held, options = self.frame, self.held, self.options
        tested, among = SampleLosses.of(held, losses), np.ones(len(held.rows), bool)
        for conditions in possible_spots(self.search, SampleLosses.of(self.searched, losses), frame, options):
            masks = {each: covered(frame, [each], options)[held.rows] for each in conditions}
            inside = meeting_all(list(masks.values()))
            # The rule is tested as it was found. Pruning it first would use the held-out rows twice.
            p_value, spot = tested.p_value(inside, among), None
            if p_value <= self.level:
                pruned = tested.needed(masks, among, _CONDITION_LEVEL)
                wider = meeting_all([masks[each] for each in pruned])
                is_new = 2 * held.mass[wider & among].sum() > held.mass[wider].sum()
                if is_new and tested.p_value(wider, among) <= self.level:
                    spot = self._spot(pruned, held, losses, "split")
            yield _Tested(p_value, spot)
            among = among & ~inside

    def by_scan(self, scan: Scan, losses: RowLosses) -> _Tested:
        found = scan.worst(losses)
        if found is None or found.p_value > self.level:
            return _Tested(1.0)
        sample = whole(self.batch)
        inside = covered(self.frame, [found.condition], self.options)[sample.rows]
        # The shuffles know nothing of weights, of a group's other rows, or of the mix of classes.
        p_value = max(found.p_value, SampleLosses.of(sample, losses).p_value(inside, np.ones_like(inside)))
        return _Tested(p_value, self._spot([found.condition], sample, losses, "scan"))

    def passed(self, model: str, adjusted: list[tuple[_Tested, float]]) -> list[Record]:
        """The spots whose adjusted p-value is low enough, worst first."""
        spots: list[Record] = [
            {"model": model, **spot, "p_value": p_value, "p_adjusted": p_adjusted}
            for (p_value, spot), p_adjusted in adjusted
            if spot and p_adjusted <= self.level
        ]
        return sorted(spots, key=lambda spot: -spot["excess"])

    def _spot(self, rule: list[Condition], sample: Sample, losses: RowLosses, found_by: str) -> Record | None:
        rows = covered(self.frame, rule, self.options)
        if rows[sample.rows].all() or not rows[sample.rows].any():
            return None
        figures = _figures(rows, self.batch, sample, losses, self.repetition)
        spot = {**described(rule, self.options), **figures, "found_by": found_by}
        return spot if figures["error"] > figures["rest"] else None


def _confirmed_spots(finder: _Finder, evaluators: dict[str, Evaluator]) -> list[Any]:
    splits, scans = {}, {}
    for model, evaluator in evaluators.items():
        losses = evaluator.row_losses(finder.batch)
        splits[model] = list(finder.by_split(losses))
        if finder.scan:
            scans[model] = finder.by_scan(finder.scan, losses)
    # The scan and the first rule share one test of whether a model has any spot.
    either = [
        min([scan.p_value / _SCAN_PART, *(first.p_value / (1 - _SCAN_PART) for first in splits[model][:1])])
        for model, scan in scans.items()
    ]
    has_any = dict(zip(scans, benjamini_hochberg(np.array(either)).tolist(), strict=True))
    of_scans = dict(zip(scans, _adjusted(scans.values(), _SCAN_PART), strict=True))
    of_splits = _adjusted(chain.from_iterable(splits.values()), 1.0)
    spots: list[Record] = []
    for model, rules in splits.items():
        own = finder.passed(model, [(each, max(next(of_splits), has_any.get(model, 0.0))) for each in rules])
        scanned = finder.passed(model, [(scans[model], of_scans[model])]) if scans else []
        # Where both found one condition on the same column, the scan's cut and figures rest on more rows.
        spots += scanned if _columns(own) in ([], _columns(scanned)) else own
    return spots


def _columns(spots: list[Record]) -> list[str]:
    return [condition["column"] for spot in spots for condition in spot["conditions"]]


def _adjusted(tested: Iterable[_Tested], part: float) -> Iterator[float]:
    return iter(benjamini_hochberg(np.array([each.p_value / part for each in tested])).tolist())


def _figures(rows: Array, batch: Batch, sample: Sample, losses: RowLosses, repetition: float) -> Record:
    """The size is from all rows, and the errors from the rows that the spot was tested on."""
    inside, shown, mass = rows[sample.rows], losses.shown[sample.rows], sample.mass
    error, rest = (float(np.average(shown[side], weights=mass[side])) for side in (inside, ~inside))
    share = float(np.average(rows, weights=batch.mass()))
    return {
        "rows": round((rows.sum() if batch.count is None else batch.count[rows].sum()) / repetition),
        "share": share,
        "metric": losses.metric,
        "error": error,
        "rest": rest,
        # What the model's overall loss would fall by if it did as well here as elsewhere.
        "excess": share * (error - rest),
    }
