"""Copies of scanned rows that arrive over time. Rows that repeat are kept once, with a count."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from truerate.encoding.column_roles import Ref, Slot
from truerate.encoding.columns import Coded
from truerate.encoding.encoder import Encoded, Encoder
from truerate.encoding.labels import spelling
from truerate.encoding.scan import NO_OUTCOME, NO_PREDICTION
from truerate.encoding.scanned_rows import ScannedRows, any_of
from truerate.encoding.unit_ids import unit_codes
from truerate.engine.batch import Array
from truerate.engine.units import without_gaps

# Rows as `ScannedRows.values` holds them, except that groups and row ids are still as they were given.
KeptRows = dict[Slot, Any]
_COPIES: Slot = ("copies", Ref(""))
# Recent rows are joined when there are so many pieces or so many rows, and set aside if that leaves many.
_MOST_PIECES, _FEW_ROWS, _MOST_ROWS = 256, 1 << 14, 1 << 19


@dataclass
class RowBuffer:
    collapses: bool
    settled: list[KeptRows] = field(default_factory=list)
    recent: list[KeptRows] = field(default_factory=list)
    recent_rows: int = 0
    # How many rows the last attempt to collapse left.
    tried: int = 0

    def add(self, rows: KeptRows) -> None:
        """Keep a copy, since the caller may fill the same arrays again."""
        self._take({slot: _copied(column) for slot, column in rows.items()})

    def extend(self, other: "RowBuffer") -> None:
        for rows in other.settled + other.recent:
            self._take(rows)

    def _take(self, rows: KeptRows) -> None:
        self.recent.append(rows)
        self.recent_rows += _length(rows)
        # Waiting until the rows have tripled keeps the work in proportion to them.
        enough = max(3 * _length(self.recent[0]) if len(self.recent) > 1 else 0, _FEW_ROWS)
        if len(self.recent) < _MOST_PIECES and self.recent_rows < enough:
            return
        rows = _joined(self.recent)
        if self.collapses and self.recent_rows >= 3 * self.tried:
            rows = _collapsed(rows)
            self.tried = _length(rows)
        self.recent, self.recent_rows = [rows], _length(rows)
        if self.recent_rows > _MOST_ROWS:
            self.settled.append(rows)
            self.recent, self.recent_rows, self.tried = [], 0, 0

    def encode(self, encoder: Encoder) -> Encoded:
        """All the rows, in the order they came wherever none were collapsed."""
        rows = _joined(self.settled + self.recent)
        for slot in [slot for slot in rows if encoder.roles.holds.get(slot[0]) == "ids"]:
            rows[slot] = unit_codes(rows[slot], slot[1].name, str)
        scanned = ScannedRows(rows, None)
        encoded = encoder.encode(scanned, lambda *_: "In an earlier update")
        if _COPIES not in rows:
            return encoded
        copies, count = encoded.rows.values[_COPIES], encoded.batch.count
        outcomes = encoder.roles.outcome_slots if encoded.skipped[NO_OUTCOME] else []
        no_outcome = any_of((encoder.encoding.gaps(scanned, slot) for slot in outcomes), _length(rows))
        skipped = Counter({NO_OUTCOME: int(rows[_COPIES][no_outcome].sum())})
        skipped[NO_PREDICTION] = int(rows[_COPIES].sum() - copies.sum()) - skipped[NO_OUTCOME]
        batch = encoded.batch.with_columns(count=copies if count is None else copies * count)
        return Encoded(batch, encoded.rows, skipped)


def trimmed(scanned: ScannedRows) -> ScannedRows:
    """Without the labels that no row has. A few rows of a thousand classes would pay for all of them."""
    values = dict(scanned.values)
    for slot, each in values.items():
        if isinstance(each, Coded) and len(each.values) > len(each.codes):
            present, codes = np.unique(each.codes, return_inverse=True)
            values[slot] = Coded(codes, [each.values[code] for code in present.tolist()])
    return ScannedRows(values, scanned.kept)


def _plain(column: Any) -> Any:
    return column.codes if isinstance(column, Coded) else column


def _length(rows: KeptRows) -> int:
    return len(_plain(next(iter(rows.values()))))


def _copied(column: Any) -> Any:
    if isinstance(column, Coded):
        return Coded(column.codes.copy(), column.values)
    # A Polars series may be a view of a NumPy array, and taking its rows by position is what copies it.
    return column.copy() if isinstance(column, np.ndarray) else column.gather(np.arange(len(column)))


def _joined(pieces: list[KeptRows]) -> KeptRows:
    if any(_COPIES in rows for rows in pieces):
        pieces = [rows if _COPIES in rows else rows | {_COPIES: np.ones(_length(rows))} for rows in pieces]
    if len(pieces) == 1:
        return dict(pieces[0])
    return {slot: _joined_column([rows[slot] for rows in pieces]) for slot in pieces[0]}


def _joined_column(parts: list[Any]) -> Any:
    if all(isinstance(part, Coded) for part in parts):
        values = list(dict.fromkeys(value for part in parts for value in part.values))
        codes, dtype = {value: code for code, value in enumerate(values)}, np.min_scalar_type(len(values))
        tables = ([codes[value] for value in part.values] for part in parts)
        return Coded(
            np.concatenate([p.looked_up(t, dtype) for p, t in zip(parts, tables, strict=True)]), values
        )
    if isinstance(parts[0], Coded | np.ndarray):
        arrays = [_as_numbers(part) if isinstance(part, Coded) else part for part in parts]
        # Among vectors, an update of nothing but gaps has no width.
        width = max(array.shape[1:] for array in arrays)
        return np.concatenate(
            [a if a.shape[1:] == width else np.full((len(a), *width), np.nan) for a in arrays]
        )
    from truerate.io.series import end_to_end

    return end_to_end(parts)


def _as_numbers(labels: Coded) -> Array:
    """An update of whole numbers was coded as labels, and a later one has shown them to be quantities."""
    return labels.looked_up([value if spelling(value) else np.nan for value in labels.values], float)


def _collapsed(rows: KeptRows) -> KeptRows:
    """The distinct rows with their counts, if that at least halves them."""
    half = _length(rows) // 2
    kind = np.zeros(_length(rows), np.intp)
    for column in (_plain(column) for slot, column in rows.items() if slot != _COPIES):
        for values in column.T if column.ndim == 2 else [column]:
            distinct = np.unique(values)
            if len(distinct) > half:
                return rows
            kind = without_gaps(kind * len(distinct) + distinct.searchsorted(values))
    first = np.empty(kind.max(initial=-1) + 1, np.intp)
    if len(first) > half:
        return rows
    first[kind] = np.arange(len(kind))
    chosen = np.zeros(len(kind), bool)
    chosen[first] = True
    copies = np.bincount(kind, rows.get(_COPIES)).astype(float)
    return ScannedRows(rows, None).only(chosen).values | {_COPIES: copies[kind[chosen]]}
