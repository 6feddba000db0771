"""Results by item: samples averaged, and the scale that all models share."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NoReturn

import numpy as np

from truerate.encoding.column_roles import ColumnRoles, NamedColumns, Slot
from truerate.encoding.columns import as_bits
from truerate.encoding.encoder import Encoding
from truerate.encoding.merged_cases import ALL_CASES, Merged
from truerate.encoding.pending import PENDING
from truerate.encoding.scan import Scan
from truerate.encoding.scanned_rows import ScannedRows
from truerate.engine.batch import Array, Batch, Layout
from truerate.engine.passes import Slices
from truerate.errors import InputError, flag, quoted
from truerate.options import EvaluateOptions
from truerate.results.notes import Note
from truerate.results.wording import counted, joined


@dataclass(frozen=True)
class ItemLayout(Layout):
    # The least and the greatest result of any model, and whether every result is 0 or 1.
    least: float = 0.0
    greatest: float = 1.0
    is_binary: bool = False
    # A cache: the first model's evaluator measures all models at once, and the others find their part here.
    shared: list[Any] = field(default_factory=list, compare=False)


def _extent(_: int, batch: Batch) -> Array:
    """Minus the least result, the greatest, and 1 if any is neither 0 nor 1. So all three merge by their maximum."""
    results = batch.predictions if len(batch) else ()
    if results and all(as_bits(each) is not None for each in results):
        return np.array([0.0, 1.0, 0.0])
    return np.max([(-np.inf, -np.inf, 0), *((-float(each.min()), each.max(), 1) for each in results)], axis=0)


class ItemEncoding(Encoding):
    def __init__(self, task: str, scan: Scan, roles: ColumnRoles, options: EvaluateOptions) -> None:
        super().__init__(task, roles, options)
        self.layout, self._gaps, self._rows = ItemLayout(task, ()), scan.gaps, scan.read

    def refuse_gap(self, rows: ScannedRows, slot: Slot, row: int) -> NoReturn:
        gaps, total = self._gaps, self._rows
        if not gaps[slot]:
            # An Accumulator checks an update against the scan of the earlier ones.
            gaps, total = rows.gap_counts(self.roles.model_slots), len(rows)
        lacking = sorted(self.roles.models, key=lambda model: -gaps[model.slots[0]])
        said = []
        for count, alike in groupby(lacking, lambda model: gaps[model.slots[0]]):
            names = [quoted(each.name) for each in alike]
            said += [f"{joined(names, 12)} {'lack' if names[1:] else 'lacks'} {count:,}"] * bool(count)
        raise InputError(
            f"Of {counted(total, 'result')} for each model, {'; '.join(said[:12])}. {rows.place(slot[1], row)}: "
            f"{quoted(slot[1].name)} is empty. Fill them in, or set {flag('missing')} to drop, which keeps the "
            "items that every model has."
        )

    def array(self, rows: ScannedRows, named: NamedColumns) -> Array:
        """Results of 0 and 1 are kept as booleans, in an eighth of the memory."""
        values = rows.values[named.slots[0]]
        if values.ndim > 1:
            raise InputError(
                f"{quoted(named.name)} has several results a row. Give each sample a row of its own."
            )
        return bits if (bits := as_bits(values)) is not None else super().array(rows, named)

    def merge(self, rows: Batch, borders: Array) -> Merged:
        starts, sizes = borders[:-1], np.diff(borders)
        means = tuple(np.add.reduceat(each, starts, dtype=float) / sizes for each in rows.predictions)
        pending = np.zeros(len(starts), bool) if PENDING in rows.columns else None
        return Merged(Batch(means, (), **{PENDING: pending}), Counter(samples=len(rows)))

    def merge_notes(self, tally: Counter[str]) -> Iterator[Note]:
        if tally["samples"] > tally[ALL_CASES]:
            samples, items = counted(tally["samples"], "sample"), counted(tally[ALL_CASES], "item")
            yield Note("samples_averaged", f"Averaged {samples} as {items}.")

    def settled(self, rows: Slices) -> Layout:
        assert isinstance(self.layout, ItemLayout)
        negated, greatest, is_graded = rows.reduce(_extent, lambda a, b: np.maximum(a, b))[0].tolist()
        return replace(
            self.layout, least=0.0 - negated, greatest=greatest, is_binary=not is_graded, shared=[]
        )
