"""Classes and clusters as codes. Each column has labels of its own."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from truerate.encoding.column_roles import Column, ColumnRoles, NamedColumns, Slot
from truerate.encoding.encoder import Encoding
from truerate.encoding.given_columns import named_columns
from truerate.encoding.labels import GAP_WORDS, is_number, spelling
from truerate.encoding.scan import Scan, too_many
from truerate.encoding.scanned_rows import ScannedRows
from truerate.encoding.segments import Partition, label_partition
from truerate.engine.batch import Array, Layout
from truerate.errors import InputError, flag, quoted
from truerate.limits import MAX_CLASSES, MAX_INFERRED_CLASSES
from truerate.options import EvaluateOptions

LABELS = "cluster labels"


@dataclass(frozen=True)
class AgreementLayout(Layout):
    # The name of each code: in the outcome, and in each model's predictions.
    truth: tuple[str, ...] = ()
    clusters: tuple[tuple[str, ...], ...] = ()


def mixed_kinds() -> InputError:
    return InputError(
        f"{flag('likelihood')} goes without {flag('actual')} and {flag('predicted')}, which are for agreement "
        "with known classes. Give one kind at a time."
    )


def cluster_columns(
    roles: ColumnRoles, column: Column, given: Any, _: EvaluateOptions
) -> Iterator[NamedColumns]:
    """Each model's column of clusters. With these, the known classes become the outcome."""
    if roles.models:
        raise mixed_kinds()
    if (truth := roles.extras.pop("actual", None)) is None:
        raise InputError(
            f"The classes that the clusters should agree with are missing. Name them with {flag('actual')}."
        )
    roles.outcome = NamedColumns(truth.name, "actual", (truth,))
    for name, value in named_columns(given, "model", roles.has_table):
        ref = roles.ref(value, column.option if name == "model" else name, "label")
        yield NamedColumns(name, column.option, (ref,))


class AgreementEncoding(Encoding):
    def __init__(self, task: str, scan: Scan, roles: ColumnRoles, options: EvaluateOptions) -> None:
        super().__init__(task, roles, options)
        self.partitions: dict[Slot, Partition] = {}
        # The values that stand for a missing label.
        self.missing: dict[Slot, set[Any]] = {}
        for slot in (*roles.outcome_slots, *roles.model_slots):
            counts = scan.labels.get(slot, Counter())
            self.missing[slot] = missing = self._missing(counts)
            known = Counter({value: rows for value, rows in counts.items() if value not in missing})
            self.partitions[slot] = label_partition(known, slot[1].name, options.spellings)
            _check(slot, self.partitions[slot].names)
        truth, *clusters = (each.names for each in self.partitions.values())
        self.layout = AgreementLayout(task, (), truth=truth, clusters=tuple(clusters))
        self.notes = [note for each in self.partitions.values() for note in each.notes]

    def _missing(self, counts: Counter[Any]) -> set[Any]:
        """Among numbers, a word such as NA is a gap. Among words it may be a name."""
        words = {value: spelling(value).casefold() for value in counts}
        numbered = self.options.missing_values is None and all(
            is_number(word) for word in {*words.values()} - GAP_WORDS - {""}
        )
        return {value for value, word in words.items() if not word or (numbered and word in GAP_WORDS)}

    def converted(self, rows: ScannedRows, slot: Slot) -> Any:
        return rows.values[slot]

    def gaps(self, rows: ScannedRows, slot: Slot) -> Array | None:
        return rows.values[slot].rows_with(lambda value: not spelling(value) or value in self.missing[slot])

    def array(self, rows: ScannedRows, named: NamedColumns) -> Array:
        labels, (names, codes, _) = rows.values[named.slots[0]], self.partitions[named.slots[0]]
        return labels.looked_up(
            [codes.get(value, 0) for value in labels.values], np.min_scalar_type(len(names))
        )

    def kind(self, model: NamedColumns, array: Array) -> str:
        return LABELS


def _check(slot: Slot, names: tuple[str, ...]) -> None:
    if len(names) > MAX_CLASSES:
        raise too_many(slot)
    is_many_numbers = len(names) > MAX_INFERRED_CLASSES and all(map(is_number, names))
    if is_many_numbers and any(float(name) % 1 for name in names):
        raise InputError(
            f"{quoted(slot[1].name)} holds fractions, and no labels. Give each case's cluster or class."
        )
