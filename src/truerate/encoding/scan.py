"""The first look at each chunk of rows: drop those that do not count, and note which labels occur."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from truerate.encoding import columns
from truerate.encoding.class_columns import Entries, as_matrix, entries_of, from_one_hot, one_hot_classes
from truerate.encoding.column_roles import AMOUNT_COLUMNS, ColumnRoles, Holds, Ref, Slot
from truerate.encoding.columns import Coded
from truerate.encoding.label_sets import OneColumn, scan_sets, set_facts
from truerate.encoding.labels import spelling
from truerate.encoding.pending import carries_pending, lacking_more
from truerate.encoding.scanned_rows import Locate, ScannedRows, locate_in_array
from truerate.encoding.segments import scan_segments
from truerate.encoding.times import local_times
from truerate.encoding.unit_ids import unit_codes
from truerate.engine.batch import Array
from truerate.errors import InputError, flag, quoted, unequal_entries
from truerate.io.table import Request
from truerate.limits import MAX_CLASSES, MAX_COUNT, MAX_FOLDS, MAX_SEGMENTS
from truerate.options import ReportOptions, as_list


class Chunk(NamedTuple):
    """Some rows as they were read: NumPy arrays and Polars series."""

    roles: ColumnRoles
    rows: int
    columns: dict[Ref, Any]
    locate: Locate
    # The text of columns that were read as numbers but may be labels.
    written: dict[Ref, Any] | None = None


NO_OUTCOME, NO_WEIGHT, NO_PREDICTION = "no outcome", "weight or count 0", "no prediction"


@dataclass
class Scan:
    """What must be known of all rows before any can be encoded. It merges by addition."""

    read: int = 0
    # The rows that were left out, by reason.
    skipped: Counter[str] = field(default_factory=Counter)
    labels: dict[Slot, Counter[Any]] = field(default_factory=dict)
    # What the columns that may be labels or numbers hold: "text", "fractions", "many" whole numbers, or "other"
    # numbers than 0 and 1. Also the kind of time, and what is known of a segment column's numbers.
    facts: set[tuple[Slot, str]] = field(default_factory=set)
    # Of the columns that have an entry for each class, or may have and do not.
    entries: set[tuple[Slot, Entries]] = field(default_factory=set)
    # How many predictions are missing, of a task without outcomes.
    gaps: Counter[Slot] = field(default_factory=Counter)

    def __add__(self, other: "Scan") -> "Scan":
        slots = self.labels | other.labels
        return Scan(
            self.read + other.read,
            self.skipped + other.skipped,
            {slot: self.labels.get(slot, Counter()) + other.labels.get(slot, Counter()) for slot in slots},
            self.facts | other.facts,
            self.entries | other.entries,
            self.gaps + other.gaps,
        )

    def entries_by_slot(self) -> dict[Slot, Entries]:
        found: dict[Slot, Entries] = {}
        for slot, entries in self.entries:
            if found.setdefault(slot, entries) != entries:
                raise unequal_entries(slot[1].name)
        return {slot: entries for slot, entries in found.items() if entries}

    def having(self, fact: str) -> list[Slot]:
        return sorted(
            (slot for slot, found in self.facts if found == fact), key=lambda slot: (slot[0], slot[1].name)
        )

    def check_limits(self) -> None:
        """Classes are counted later, when it is known that they are classes."""
        for slot, counts in self.labels.items():
            if slot[0] in _LIMITS and len(counts) > _LIMITS[slot[0]][0] + 1:
                raise too_many(slot)


_LIMITS = {
    "by": (MAX_SEGMENTS, "segments", "Split by a coarser column, or cut numbers with --ranges."),
    "reference": (MAX_SEGMENTS, "samples", "Is it the right column?"),
    "fold": (MAX_FOLDS, "folds", "Is it the right column?"),
    "repeat": (MAX_FOLDS, "repeats", "Is it the right column?"),
}
_OF_CLASSES = (
    MAX_CLASSES,
    "classes",
    "Is it an identifier, or are outcomes and predictions swapped? For scores use --score, for lists of them "
    "--probabilities, and for numbers --task regression.",
)


def too_many(slot: Slot) -> InputError:
    limit, noun, remedy = _LIMITS.get(slot[0], _OF_CLASSES)
    return InputError(
        f"{quoted(slot[1].name)} has more than {limit:,} different values, the limit for {noun}. {remedy}"
    )


class _Scanner:
    def __init__(self, chunk: Chunk, options: ReportOptions) -> None:
        self.chunk, self.options = chunk, options
        self.values: dict[Slot, Any] = {}
        self.facts: set[tuple[Slot, str]] = set()

    def numbers(self, ref: Ref) -> Array:
        column = self.chunk.columns[ref]
        if entries_of(column):
            return columns.without_missing(as_matrix(column), self.options)
        return columns.numbers(column, ref.name, lambda row: self.chunk.locate(ref, row), self.options)

    def written(self, ref: Ref) -> Any:
        return (self.chunk.written or {}).get(ref, self.chunk.columns[ref])

    def coded(self, column: Any, limit: int) -> Coded | None:
        found = columns.coded(column, limit)
        if found is None or self.options.missing_values is None:
            return found
        return found.with_gaps(as_list(self.options.missing_values))

    def labels(self, slot: Slot) -> Coded:
        code = partial(self.coded, limit=_LIMITS.get(slot[0], _OF_CLASSES)[0])
        if slot[0] == "by":
            found, facts = scan_segments(self.written(slot[1]), slot[1].name, code, self.options.ranges)
            self.facts |= {(slot, fact) for fact in facts}
        else:
            found = code(self.written(slot[1]))
        if found is None:
            raise too_many(slot)
        return found

    def local_times(self, slot: Slot) -> Array:
        ref = slot[1]
        times, kind = local_times(self.written(ref), ref.name, partial(self.chunk.locate, ref), self.options)
        self.facts |= {(slot, kind)} if kind else set()
        return times

    def times(self, ref: Ref, rows: ScannedRows) -> Array:
        """Numbers in the order of time."""
        from truerate.io.readers.frames import as_series
        from truerate.io.sources import read_table

        times = as_series(self.chunk.columns[ref], ref.name)
        if ref.array is not None:
            times = read_table({ref.name: times}, Request({ref.name: "date"}), self.options).frame.to_series()
        times = times if rows.kept is None else times[rows.kept]
        if times.null_count():
            rows.refuse(
                ref, times.is_null().arg_max(), "is empty. Fill it in, so that past and future are known."
            )
        return times.to_physical().to_numpy()

    def labels_or_numbers(self, slots: list[Slot]) -> None:
        """For outcomes and predictions whose task is yet to be inferred."""
        numeric = {slot: self.numbers(slot[1]) for slot in slots if self._holds_floats(slot[1])}
        self.facts |= {
            (slot, "fractions") for slot, values in numeric.items() if columns.has_fractions(values)
        }
        for slot in slots:
            column = self.chunk.columns[slot[1]]
            if not columns.is_numeric(column):
                self.values[slot] = words = self.labels(slot)
                self.facts |= {(slot, "text")} if any(map(spelling, words.values)) else set()
            elif any(fact == "fractions" for _, fact in self.facts):
                self.values[slot] = values = numeric[slot] if slot in numeric else self.numbers(slot[1])
                if any(((part != 0) & (part != 1) & (part == part)).any() for part in (values[:99], values)):
                    self.facts.add((slot, "other"))
            elif (labels := self.coded(self.written(slot[1]), MAX_CLASSES)) is not None:
                self.values[slot] = labels
            else:
                self.values[slot] = self.numbers(slot[1])
                self.facts |= {(slot, "many"), (slot, "other")}

    def _holds_floats(self, ref: Ref) -> bool:
        column = self.chunk.columns[ref]
        return (
            column.dtype.kind == "f"
            if isinstance(column, np.ndarray)
            else columns.is_numeric(column) and not column.dtype.is_integer()
        )


def scan_chunk(
    chunk: Chunk, options: ReportOptions, number_ids: Callable[..., Array] = unit_codes
) -> tuple[ScannedRows, Scan]:
    roles, scanner = chunk.roles, _Scanner(chunk, options)
    by_content: dict[Holds, list[Slot]] = defaultdict(list)
    entries = set[tuple[Slot, Entries]]()
    for slot in roles.slots:
        column = chunk.columns[slot[1]]
        if (
            slot in roles.outcome_slots
            and roles.holds[slot[0]] in ("labels", "either")
            and (own := entries_of(column))
        ):
            classes, locate = one_hot_classes(own, roles, options), partial(chunk.locate, slot[1])
            scanner.values[slot] = from_one_hot(column, classes, slot[1].name, locate, options)
            scanner.facts.add((slot, "text"))
            entries.add((slot, classes))
        else:
            by_content[roles.holds[slot[0]]].append(slot)
    scanner.labels_or_numbers(by_content["either"])
    values = scanner.values | {slot: scanner.labels(slot) for slot in by_content["labels"]}
    values |= {slot: scanner.numbers(slot[1]) for slot in by_content["numbers"]}
    for slot in by_content["sets"]:
        column, ref = chunk.columns[slot[1]], slot[1]
        if (
            options.task is None
            and slot[0] == "actual"
            and {",", "*"} & {*ref.name}
            and not entries_of(column)
        ):
            raise OneColumn(
                f"{quoted(ref.name)} is one column, and not one for each label. Set {flag('task')}.", ref.name
            )
        values[slot] = scan_sets(column, partial(chunk.locate, ref), options)
        entries.add((slot, entries_of(column)))
    for slot in by_content["numbers"]:
        # A chunk of nothing but gaps does not show what the column holds.
        own, first = entries_of(chunk.columns[slot[1]]), values[slot][:1]
        if own or not (np.isnan(first).all() and np.isnan(values[slot]).all()):
            entries.add((slot, own))
    values |= {slot: scanner.local_times(slot) for slot in by_content["local times"]}
    for slot in roles.outcome_slots if (absent := roles.absent_outcome) is not None else ():
        if (unknown := np.isnan(values[slot])).any():
            values[slot] = np.where(unknown, cast(float, absent), values[slot])
    rows = ScannedRows(values, None, chunk.locate)
    scan = Scan(chunk.rows, facts=scanner.facts, entries=entries)

    def skip(mask: Array | None, reason: str) -> ScannedRows:
        scan.skipped[reason] += 0 if mask is None else int(np.count_nonzero(mask))
        return rows if mask is None else rows.only(~mask)

    for slot in roles.outcome_slots:
        gaps = rows.gaps(slot)
        if gaps is not None and carries_pending(roles):
            gaps &= lacking_more(rows, roles, [chunk.columns[ref] for _, ref in by_content["ids"]])
        rows = skip(gaps, NO_OUTCOME)
    for slot in roles.extras.items():
        if slot[0] in ("weight", "count"):
            rows.values[slot] = rows.values[slot].astype(float, copy=False)
            rows = skip(_zeros(rows, slot), NO_WEIGHT)
    for option, ref in by_content["ids"]:
        ids = chunk.columns[ref] if rows.kept is None else chunk.columns[ref][rows.kept]
        words = as_list(options.missing_values)
        rows.values[option, ref] = number_ids(ids, ref.name, partial(rows.place, ref), words)
    rows.values |= {slot: scanner.times(slot[1], rows) for slot in by_content["times"]}
    for option, ref in roles.extras.items():
        is_needed = option not in ("reference", *AMOUNT_COLUMNS) and roles.holds[option] in (
            "labels",
            "numbers",
            "local times",
        )
        if is_needed and (empty := rows.gaps((option, ref))) is not None:
            rows.refuse(ref, empty.argmax(), f"is empty. Give every case its {option}.")
    if "repeat" in roles.extras:
        _name_folds_by_repeat(rows, roles)
    if roles.outcome is None:
        scan.gaps = rows.gap_counts(roles.model_slots)
    known = rows
    for slot in roles.outcome_slots if carries_pending(roles) else ():
        # They stay among the rows, but bring no class or segment of their own.
        if (pending := known.gaps(slot)) is not None:
            known = known.only(~pending)
    scan.skipped[NO_OUTCOME] += len(rows) - len(known)
    for slot, each in known.values.items():
        if isinstance(each, Coded) and roles.holds.get(slot[0]) == "sets":
            scan.facts |= {(slot, fact) for fact in set_facts(each)}
        elif isinstance(each, Coded):
            counts = scan.labels[slot] = Counter()
            sizes = each.counts()
            if slot[0] == "by" and "count" in roles.extras:
                # Ranges hold equally many cases, and with `count` a row is several.
                copies = known.values["count", roles.extras["count"]]
                sizes = np.bincount(each.codes, copies, len(sizes)).astype(np.int64).tolist()
            for value, times in zip(each.values, sizes, strict=True):
                if times:
                    counts[value] += times
    # The chunk's own `locate` may keep a whole table in memory, so it is not stored with the rows.
    return replace(rows, locate=locate_in_array), scan


def _zeros(rows: ScannedRows, slot: Slot) -> Array | None:
    (option, ref), values, (low, high) = slot, rows.values[slot], rows.extent(slot)
    is_count = option == "count"
    ceiling = MAX_COUNT + 2 if is_count else np.inf
    if not (low >= 0 and high < ceiling) or (is_count and columns.has_fractions(values)):
        row = np.argmin((values >= 0) & (values < ceiling) & ((np.floor(values) == values) | (not is_count)))
        held = "is empty" if np.isnan(values[row]) else f"is {values[row]:g}"
        rule = "a whole number from 0 to 2^53" if is_count else "a finite number of 0 or more"
        remedy = f", or use {flag('weight')} for sampling weights" * is_count
        rows.refuse(ref, row, f"{held}, but a {option} must be {rule}. Mend it{remedy}.")
    return values == 0 if low == 0 else None


def _name_folds_by_repeat(rows: ScannedRows, roles: ColumnRoles) -> None:
    """Each fold of each repeat becomes a fold of its own, called "repeat/fold"."""
    slot = "fold", roles.extras["fold"]
    repeat, fold = rows.values.pop(("repeat", roles.extras["repeat"])), rows.values[slot]
    pairs, codes = np.unique(
        repeat.codes.astype(np.intp) * len(fold.values) + fold.codes, return_inverse=True
    )
    names = [
        f"{spelling(repeat.values[r])}/{spelling(fold.values[f])}"
        for r, f in zip(*np.divmod(pairs, len(fold.values)), strict=True)
    ]
    rows.values[slot] = Coded(codes, names)
