"""`truerate.Accumulator`."""

from collections import Counter
from dataclasses import fields, replace
from numbers import Real
from pathlib import Path
from typing import Any, Self, Unpack

import numpy as np

from truerate.analyses.analyse import analyse
from truerate.encoding.chunks import Chunks, require_names
from truerate.encoding.column_roles import AMOUNT_COLUMNS, ColumnRoles, Slot, column_options, column_roles
from truerate.encoding.encoder import Encoder
from truerate.encoding.prepare import local_dataset
from truerate.encoding.row_buffer import KeptRows, RowBuffer, trimmed
from truerate.encoding.scan import Chunk, Scan, scan_chunk
from truerate.encoding.scanned_rows import ScannedRows
from truerate.encoding.task_choice import possible_tasks
from truerate.errors import InputError, flag, listing, quoted
from truerate.io.distributed import refuse_spark
from truerate.keywords import EvaluateKeywords
from truerate.options import EvaluateOptions, ReadOptions, takes
from truerate.report import Report
from truerate.results.notes import Note
from truerate.tasks.registry import TASKS

# With fewer rows than this, the labels so far say too little to refuse an update that does not fit them.
_FEWEST_TO_REFUSE = 20
_READING = [declared.name for declared in fields(ReadOptions)]


class Accumulator:
    """Collects predictions batch by batch, and reports what `evaluate` would on all of them.

        accumulator = Accumulator(cost_fn=5, cost_fp=1)
        for x, y in batches:
            accumulator.update(actual=y, score=model(x))
        report = accumulator.report()

    It takes the options of `evaluate`. It can be pickled, and merged with others that have the same options.
    """

    @takes(EvaluateOptions)
    def __init__(self, **options: Unpack[EvaluateKeywords]) -> None:
        self._keywords = {
            name: value.tolist() if name in ("classes", "positive") and hasattr(value, "tolist") else value
            for name, value in options.items()
        }
        # Where only one cost is given here, the other may come as a column in update().
        lacking = [name for name in ("cost_fn", "cost_fp") if self._keywords.get(name) is None]
        self._awaited: dict[str, Any] = dict.fromkeys(lacking * (len(lacking) == 1))
        self._options = _checked(self._keywords | dict.fromkeys(self._awaited, 0.0))
        require_names(self._options, TASKS, "In Accumulator()", "Give the values to update().")
        self._roles: ColumnRoles | None = None
        self._scan = Scan()
        # What the labels so far mean; None while they leave that open.
        self._encoder: Encoder | None = None
        # The outcomes and predictions that are kept as numbers, and no longer as labels.
        self._numeric: set[Slot] = set()
        # The bootstrap draws row by row, and would draw otherwise from counts.
        self._buffer = RowBuffer(collapses=self._options.interval != "bootstrap")
        self._notes: dict[Note, None] = {}
        self._files: dict[Path, None] = {}

    def update(self, data: Any = None, **columns: Unpack[EvaluateKeywords]) -> Self:
        """Add rows: a frame or files, or arrays under the names that `evaluate` uses.

        The rows are copied. An update that raises `InputError` adds nothing, and loses nothing.
        """
        for name, given in columns.items():
            if name not in column_options(TASKS) or _is_one_amount(name, given):
                if name not in AMOUNT_COLUMNS:
                    _checked({name: given})
                raise InputError(f"update() takes only columns. Give {name}= to Accumulator() or report().")
        refuse_spark(data, "The table")
        if hasattr(data, "shape") and len(data.shape) == 2 and not data.shape[0]:
            return self
        changes: dict[str, Any] = {**self._awaited, **columns}
        options = replace(self._options, **changes)
        options.refuse_unless_files(data)
        chunks = Chunks(data, column_roles(options, TASKS, has_table=data is not None), options)
        roles = self._matching(_without_rows(chunks.roles))
        scanned, added = [], Scan()
        for chunk in chunks:
            if chunk.rows:
                rows, scan = scan_chunk(chunk, options)
                scanned.append((trimmed(rows), chunk))
                added += scan
        if not scanned:
            return self
        numeric = {
            slot for rows, _ in scanned for slot, each in rows.values.items() if isinstance(each, np.ndarray)
        }
        encoder = self._encoder_with(added, numeric, roles)
        if encoder is not None:
            # A row that cannot be encoded is refused now. Once kept, it would make every report fail.
            for rows, chunk in scanned:
                encoder.encode(rows, chunk.locate)
        _refuse_conflict(encoder)
        self._admit(roles, added, numeric, encoder)
        for rows, chunk in scanned:
            self._buffer.add(_with_ids(rows, chunk))
        self._notes |= dict.fromkeys(chunks.notes)
        self._files |= dict.fromkeys(chunks.files)
        return self

    def merge(self, other: "Accumulator") -> Self:
        """Add the rows of another accumulator, which stays as it is."""
        if not isinstance(other, Accumulator):
            raise InputError(
                f"merge() takes an Accumulator, not {type(other).__name__}. For rows, use update()."
            )
        theirs = vars(other._options)
        if differing := [name for name, value in vars(self._options).items() if value != theirs[name]]:
            raise InputError(f"The accumulators differ in {listing(differing)}. Give both the same options.")
        if other._roles is not None:
            roles = self._matching(other._roles)
            encoder = self._encoder_with(other._scan, other._numeric, roles)
            _refuse_conflict(encoder)
            self._admit(roles, other._scan, other._numeric, encoder)
            self._buffer.extend(other._buffer)
            self._notes |= other._notes
            self._files |= other._files
        return self

    def report(self, **options: Unpack[EvaluateKeywords]) -> Report:
        """The report on all rows so far. `options` replace the accumulator's own, for this report only."""
        extras = self._roles.extras if self._roles else {}
        amounts = {name: ref.name for name, ref in extras.items() if name in AMOUNT_COLUMNS}
        for name, given in options.items():
            is_free = _is_one_amount(name, given) and name not in amounts
            if name in [*column_options(TASKS), *_READING, "ranges"] and not is_free:
                raise InputError(f"{flag(name)} cannot change once rows are kept. Give it to Accumulator().")
        if self._roles is None:
            raise InputError("The accumulator has no rows yet. Add some with update().")
        checked = _checked({**self._keywords, **amounts, **options})
        encoder = self._encoder_for(checked, self._roles)
        dataset = local_dataset(encoder, self._scan, [self._buffer.encode(encoder)])
        dataset.record_sources(self._notes, list(self._files))
        return Report(**vars(analyse(dataset, checked)))

    def _encoder_for(self, options: EvaluateOptions, roles: ColumnRoles) -> Encoder:
        """A report may name another task, as long as it can use the columns in the form that they were kept in."""
        tasks = roles.tasks
        if options.task != self._options.task or options.changed(
            "one_vs_rest", "classes", "logits", "lower_is_positive"
        ):
            kept: Any = {option: ref.name for option, ref in (*roles.outcome_slots, *roles.model_slots)}
            # The arrays' shapes may have settled the task, which their names alone would leave open.
            kept["task"] = options.task or (tasks[0].name if len(tasks) == 1 else None)
            tasks = possible_tasks(replace(options, **kept), TASKS)
            for option, ref in sorted(self._numeric, key=lambda slot: slot[1].name):
                if any(each.holds == "labels" for each in tasks[0].columns if each.option == option):
                    raise InputError(
                        f"{quoted(ref.name)} was kept as quantities, so the task must be regression."
                    )
        return Encoder(self._scan, replace(roles, tasks=tasks), options)

    def _matching(self, roles: ColumnRoles) -> ColumnRoles:
        if self._roles is None:
            return roles
        ours, theirs = _parts(self._roles), _parts(roles)
        if ours != theirs:
            raise InputError(
                f"These rows have {_described(theirs)}, but the earlier ones have {_described(ours)}. "
                "Give the same columns each time, in the same way and order."
            )
        return self._roles

    def _encoder_with(self, added: Scan, numeric: set[Slot], roles: ColumnRoles) -> Encoder | None:
        """What the labels would mean with these rows added. Most updates bring no new one."""
        known = self._scan
        Scan(entries=known.entries | added.entries).entries_by_slot()
        for slot, fact in known.facts | added.facts:
            if fact == "text" and (slot in numeric or slot in self._numeric):
                raise InputError(
                    f"{quoted(slot[1].name)} mixes quantities with text. Give one kind in every update."
                )
        new = {
            slot[0]
            for slot, counts in added.labels.items()
            if not counts.keys() <= known.labels.get(slot, {}).keys()
        }
        of_classes = {option for option, _ in (*roles.outcome_slots, *roles.model_slots)}
        if new - of_classes:
            (known + added).check_limits()
        if (
            self._encoder
            and not new & of_classes
            and added.facts <= known.facts
            and added.entries <= known.entries
        ):
            return self._encoder
        try:
            return Encoder(known + added, roles, self._options)
        except InputError:
            # Rows that are yet to come may settle it, such as the first of the positive class.
            if self._encoder is None or known.read < _FEWEST_TO_REFUSE:
                return None
            raise

    def _admit(self, roles: ColumnRoles, added: Scan, numeric: set[Slot], encoder: Encoder | None) -> None:
        labels = self._scan.labels
        # Adding in place keeps an update's cost from growing with the labels that came before.
        for slot, counts in added.labels.items():
            labels.setdefault(slot, Counter()).update(counts)
        self._scan = replace(replace(self._scan, labels={}) + replace(added, labels={}), labels=labels)
        self._roles, self._encoder, self._numeric = roles, encoder, self._numeric | numeric
        self._buffer.collapses &= not {"ids", "local times"} & {*roles.holds.values()}


def _checked(keywords: dict[str, Any]) -> EvaluateOptions:
    options = EvaluateOptions.from_keywords(keywords)
    for name in options.changed("weak_spots", "model_per_file", "outcomes", "model_column", "model"):
        raise InputError(
            f"{flag(name)} needs whole tables, which an Accumulator does not keep. Use evaluate."
        )
    return options


def _is_one_amount(name: str, given: Any) -> bool:
    return name in AMOUNT_COLUMNS and isinstance(given, Real | None)


def _without_rows(roles: ColumnRoles) -> ColumnRoles:
    arrays = [np.empty((0, *array.shape[1:])) for array in roles.arrays]
    return replace(roles, arrays=arrays, indexes=[])


def _parts(roles: ColumnRoles) -> list[Any]:
    """Each column's option and name, and then whatever else must be the same in every update."""
    return [roles.slots, roles.models, [array.shape for array in roles.arrays]]


def _described(parts: list[Any]) -> str:
    def column(option: str, name: str, array: int | None) -> str:
        if array is None:
            return f"{option} in column {quoted(name)}"
        width = "".join(f" of {size} columns" for size in parts[2][array][1:])
        return f"{option} as an array{width}" + ("" if name in (option, "model") else f" {quoted(name)}")

    return ", ".join(column(option, *ref) for option, ref in parts[0])


def _refuse_conflict(encoder: Encoder | None) -> None:
    """New rows can be so many that a label which was kept earlier becomes the odd one out."""
    if encoder and encoder.encoding.conflict:
        raise InputError(f"With these rows, {encoder.encoding.conflict}")


def _with_ids(rows: ScannedRows, chunk: Chunk) -> KeptRows:
    """The codes of groups and row ids hold within one chunk only, so the ids themselves are kept."""
    values = dict(rows.values)
    for slot in [slot for slot in values if chunk.roles.holds[slot[0]] == "ids"]:
        from truerate.io.readers.frames import as_series

        ids = as_series(chunk.columns[slot[1]], slot[1].name)
        values[slot] = ids if rows.kept is None else ids[rows.kept]
    return values
