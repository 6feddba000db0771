"""Turning scanned rows into batches, once the scan of all rows says what their labels mean."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from truerate.encoding import columns
from truerate.encoding.class_columns import with_classes
from truerate.encoding.column_roles import ColumnRoles, NamedColumns, Ref, Slot
from truerate.encoding.columns import Coded
from truerate.encoding.dataset import Dataset
from truerate.encoding.labels import Labels, spelling
from truerate.encoding.merged_cases import ALL_CASES, USED_CASES, Merged
from truerate.encoding.pending import PENDING, carries_pending, with_stand_in, with_unknown_labels
from truerate.encoding.reference import named_sample
from truerate.encoding.scan import NO_OUTCOME, NO_PREDICTION, NO_WEIGHT, Scan
from truerate.encoding.scanned_rows import Locate, ScannedRows, any_of, locate_in_array
from truerate.encoding.segments import Partition, label_partition, segment_partition
from truerate.engine.batch import Array, Batch, Layout, Model
from truerate.engine.passes import Slices
from truerate.errors import InputError, flag, listing, quoted
from truerate.options import EvaluateOptions
from truerate.results.notes import Note
from truerate.results.wording import counted

_PENDING: Slot = (PENDING, Ref(""))


class Encoding:
    """How a task writes its outcomes and predictions as arrays. Unless a task says otherwise, as finite numbers."""

    # For the Accumulator: why rows that it took earlier would now be refused. Empty if none would.
    conflict = ""

    def __init__(self, task: str, roles: ColumnRoles, options: EvaluateOptions) -> None:
        self.roles, self.options = roles, options
        # The task's own part of the layout.
        self.layout = Layout(task, ())
        self.notes: list[Note] = []

    def converted(self, rows: ScannedRows, slot: Slot) -> Any:
        """A column as the task needs it. The scan codes whole numbers as labels, so here they become numbers again."""
        labels, ref = rows.values[slot], slot[1]
        if not isinstance(labels, Coded):
            return labels
        present = [
            value if times else None for value, times in zip(labels.values, labels.counts(), strict=True)
        ]
        values = columns.numbers(
            columns.as_column(present, ref.name),
            ref.name,
            lambda code: rows.place(ref, np.argmax(labels.codes == code)),
            self.options,
        )
        return labels.looked_up(values.tolist(), float)

    def gaps(self, rows: ScannedRows, slot: Slot) -> Array | None:
        return rows.gaps(slot)

    def refuse_gap(self, rows: ScannedRows, slot: Slot, row: int) -> NoReturn:
        values = rows.values[slot]
        word = spelling(values.values[values.codes[row]]) if isinstance(values, Coded) else ""
        held = f"is {quoted(word)}" if word else "is empty, NaN or a gap"
        rows.refuse(
            slot[1],
            row,
            f"{held}, so the prediction is missing. Fill it in, or set {flag('missing')} to drop.",
        )

    def array(self, rows: ScannedRows, named: NamedColumns) -> Array:
        """The outcomes, or one model's predictions."""
        problem = "which is no finite number to measure an error on"
        arrays = [rows.within(slot, -1e150, 1e150, problem).astype(float, copy=False) for slot in named.slots]
        return arrays[0] if len(arrays) == 1 else np.column_stack(arrays)

    def predictions(self, rows: ScannedRows, position: int) -> tuple[Array, dict[str, Array]]:
        """One model's array, and any further columns of the batch that belong to it."""
        return self.array(rows, self.roles.models[position]), {}

    def amounts(self, rows: ScannedRows, named: dict[str, Array]) -> dict[str, Array]:
        """The checked columns of costs and revenues. `named` has the batch's other columns."""
        return {}

    def kind(self, model: NamedColumns, array: Array) -> str:
        return "number"

    def merge(self, rows: Batch, borders: Array) -> Merged:
        """For a task with a key column: one case from the rows between each border and the next."""
        raise NotImplementedError

    def merge_notes(self, tally: Counter[str]) -> Iterator[Note]:
        """Notes on what `merge` has counted, summed over all cases."""
        yield from ()

    def settled(self, rows: Slices) -> Layout:
        """The layout, with whatever only a pass over all the encoded rows can tell."""
        return self.layout


class Encoded(NamedTuple):
    batch: Batch
    # What is left of the scanned rows.
    rows: ScannedRows
    skipped: Counter[str]


class Encoder:
    """It holds no rows, so it can travel to a cluster's workers."""

    def __init__(self, scan: Scan, roles: ColumnRoles, options: EvaluateOptions) -> None:
        if scan.read == scan.skipped.total():
            has_weights = " and a weight above 0" * bool(scan.skipped[NO_WEIGHT])
            cause = f"No row has an outcome{has_weights}" if scan.read else "There are no rows"
            raise InputError(f"{cause}, so there is nothing to evaluate. Check the columns.")
        roles = with_classes(roles, scan.entries_by_slot(), options.classes)
        self.roles, self.options = roles, options
        # A task that was registered later is more particular, so it is asked first.
        task = next(
            (task for task in roles.tasks[:0:-1] if task.claims(scan, roles, options)), roles.tasks[0]
        )
        self.encoding: Encoding = task.encoding(scan, roles, options)
        self.notes = list(self.encoding.notes)
        self.partitions: dict[Slot, Partition] = {}
        for slot, counts in scan.labels.items():
            if slot[0] == "by":
                facts = {fact for own, fact in scan.facts if own == slot}
                self.partitions[slot] = segment_partition(counts, slot[1].name, facts, options)
            elif slot[0] == "reference":
                self.partitions[slot] = _sample_partition(counts, options)
            elif slot[0] in roles.extras:
                self.partitions[slot] = label_partition(counts, slot[1].name, options.spellings)
        self.notes += [note for partition in self.partitions.values() for note in partition.notes]
        self._labels, self.carries_pending = scan.labels, carries_pending(roles)
        kinds = [kind for kind in ("dates", "numbers") if scan.having(kind)]
        if len(kinds) > 1:
            raise InputError(f"{quoted(roles.names['time'])} mixes dates with numbers. Give one kind.")
        self._time = next(iter(kinds), "")

    def encode(self, scanned: ScannedRows, locate: Locate = locate_in_array) -> Encoded:
        roles, encoding, skipped = self.roles, self.encoding, Counter[str]()
        rows = replace(scanned, values=dict(scanned.values), locate=locate)
        outcomes = roles.outcome_slots
        slots = outcomes + roles.model_slots
        rows.values |= {slot: encoding.converted(rows, slot) for slot in slots}
        if self.carries_pending:
            rows = self._with_pending(rows, skipped)
        for slot in slots:
            if (gaps := encoding.gaps(rows, slot)) is not None:
                if slot not in outcomes and self.options.missing == "error":
                    encoding.refuse_gap(rows, slot, int(gaps.argmax()))
                skipped[NO_OUTCOME if slot in outcomes else NO_PREDICTION] += int(np.count_nonzero(gaps))
                rows = rows.only(~gaps)
        named = {roles.outcome.option: encoding.array(rows, roles.outcome)} if roles.outcome else {}
        named |= {slot[0]: self._of_case(rows, slot) for slot in roles.extras.items() if slot in rows.values}
        named |= {PENDING: rows.values[_PENDING]} if self.carries_pending else {}
        named |= encoding.amounts(rows, named)
        models = [encoding.predictions(rows, position) for position in range(len(roles.models))]
        named |= {name: array for _, further in models for name, array in further.items()}
        batch = Batch(
            tuple(array for array, _ in models),
            tuple(self._of_case(rows, ("by", ref)) for ref in roles.by),
            unit=named.pop("group") if "group" in named else named.pop("row", None),
            **named,
        )
        return Encoded(batch, rows, skipped)

    def _with_pending(self, rows: ScannedRows, skipped: Counter[str]) -> ScannedRows:
        """Rows without an outcome count as skipped, and yet stay if their predictions can be used."""
        outcomes, models, gaps = (
            self.roles.outcome_slots,
            self.roles.model_slots,
            partial(self.encoding.gaps, rows),
        )
        empty = any_of(map(rows.gaps, outcomes), len(rows))
        rows.values[_PENDING] = pending = any_of(map(gaps, outcomes), len(rows))
        if not pending.any():
            return rows
        # The scan has counted the empty ones.
        skipped[NO_OUTCOME] += int(np.count_nonzero(pending & ~empty))
        useless = with_unknown_labels(
            rows, [x for x in models if self.roles.holds[x[0]] != "sets"], self._labels
        )
        useless |= any_of(map(gaps, models), len(rows))
        for slot in outcomes:
            rows.values[slot] = with_stand_in(rows.values[slot], pending, self._some_outcome(slot))
        return rows.only(~(pending & useless))

    def _some_outcome(self, slot: Slot) -> Any:
        if self.roles.holds[slot[0]] == "sets":
            from truerate.io.readers.label_sets import NO_LABELS

            return NO_LABELS
        labels = [label for label, _ in self._labels.get(slot, Counter()).most_common()]
        gaps = self.encoding.gaps(ScannedRows({slot: Coded(np.arange(len(labels)), labels)}, None), slot)
        return labels[0 if gaps is None else gaps.argmin()] if labels else None

    def _of_case(self, rows: ScannedRows, slot: Slot) -> Array:
        values = rows.values[slot]
        if slot not in self.partitions:
            return values
        names, codes, _ = self.partitions[slot]
        return values.looked_up(
            [codes.get(value, 0) for value in values.values], np.min_scalar_type(len(names))
        )

    def dataset(self, scan: Scan, rows: Slices, sample: Batch, tally: Counter[str] | None = None) -> Dataset:
        """`rows` are the encoded rows as one slice, and `sample` is any batch of them. `tally` is of merged cases."""
        roles, used, notes = self.roles, scan.read - scan.skipped.total(), list(self.notes)
        skipped = ", ".join(
            f"{counted(scan.skipped[reason], 'row')} with {reason}"
            for reason in (NO_OUTCOME, NO_WEIGHT, NO_PREDICTION)
            if scan.skipped[reason]
        )
        if not used:
            raise InputError(f"No row is left to evaluate: there are {skipped}. Check the columns.")
        if skipped:
            notes.append(Note("rows_skipped", f"Skipped {skipped}."))
        read = scan.read
        if tally:
            read, used = read - used + tally[ALL_CASES], tally[USED_CASES]
            notes += self.encoding.merge_notes(tally)
        kinds = map(self.encoding.kind, roles.models, sample.predictions)
        layout = replace(
            self.encoding.settled(rows),
            models=tuple(Model(model.name, kind) for model, kind in zip(roles.models, kinds, strict=True)),
            folds=self.partitions["fold", roles.extras["fold"]].names if "fold" in roles.extras else (),
            segments=tuple((ref.name, self.partitions["by", ref].names) for ref in roles.by),
            has_outcome=roles.outcome is not None,
            weighted="weight" in roles.extras,
            grouped="group" in roles.extras,
            time=self._time,
        )
        return Dataset(
            layout, rows, read, used, notes, {"columns": roles.names}, has_pending=self.carries_pending
        )


def _sample_partition(counts: Counter[Any], options: EvaluateOptions) -> Partition:
    """The named sample has the code 1, and all other rows 0."""
    (column, wanted), labels = named_sample(options.reference), Labels([counts], spellings=options.spellings)
    codes = {value: int(labels.key(value) == labels.key(wanted)) for value in counts}
    if len({*codes.values()}) < 2:
        cause = "every row has" if all(codes.values()) else "no row has"
        found = listing(map(labels.name, labels.in_order(labels.counts[0])))
        raise InputError(
            f"{flag('reference')} needs rows on both sides, but {cause} {quoted(wanted)} in {quoted(column)}. "
            f"That column holds {found or 'nothing'}."
        )
    return Partition(("", wanted), codes, [])
