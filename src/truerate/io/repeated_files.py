"""Telling the files of several models, which hold the same rows, from the parts of one table."""

import hashlib
import math
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from truerate.errors import InputError, flag, quoted
from truerate.io.readers.formats import read_file
from truerate.io.readers.frames import read_frame
from truerate.io.readers.names import loosely
from truerate.io.readers.paths import JOB, NUMBERED_PART, STANDARD_INPUT
from truerate.io.readers.read_state import ReadState
from truerate.io.sources import source_files
from truerate.io.table import Request
from truerate.limits import MAX_INFERRED_CLASSES
from truerate.options import ReadOptions

SAME_ROWS = (
    f"Without {flag('row')} to join them by, the tables of --model-per-file and --outcomes must hold the same "
    "rows in the same order."
)
# Shorter columns of outcomes may well be identical.
_LONG_OUTCOMES = 20
# A match among the files is no accident if it is expected less often than once in so many reads.
_UNLIKELY = 1000
# Once the outcomes could stand in e to this power of orders, a match is no accident, and counting stops.
_ENOUGH_ORDERS = 50
# The index that pandas writes is read only when asked for. An underscore matches the empty name of a CSV file's.
_INDEX_NAMES: tuple[list[str], ...] = (["_"], ["__index_level_0__"], [])


@dataclass
class _Outcomes:
    digest: Any = field(default_factory=hashlib.sha256)
    rows: int = 0
    # A lower bound on the logarithm of the number of orders that they could stand in.
    orders: float = 0.0


class RepeatedFiles:
    """Finds files with the same outcomes row for row, which are models and not parts."""

    def __init__(self, outcomes: tuple[str, ...]) -> None:
        self.outcomes = outcomes
        self.files: dict[str, _Outcomes] = defaultdict(_Outcomes)

    def see(self, name: str | None, frame: pl.DataFrame) -> None:
        for outcome in self.outcomes:
            file, hashes = self.files[str(name)], frame[outcome].cast(str).hash()
            file.digest.update(hashes.to_numpy().tobytes())
            file.rows += len(hashes)
            for start in range(0, len(hashes), 10_000):
                if file.orders < _ENOUGH_ORDERS:
                    counts = hashes.slice(start, 10_000).unique_counts().to_list()
                    file.orders += math.lgamma(sum(counts) + 1) - sum(math.lgamma(n + 1) for n in counts)

    def refuse_any(self) -> None:
        alike = defaultdict(list)
        for name, file in self.files.items():
            alike[file.digest.digest()].append(name)
        every_file = all(len(names) > 1 for names in alike.values())
        pairs = math.comb(len(self.files), 2)
        for first, *others in alike.values():
            file = self.files[first]
            others = [name for name in others if _writer(name) != _writer(first)]
            if not others or file.rows < _LONG_OUTCOMES or file.orders < 0.1:
                continue
            if every_file or file.orders > math.log(pairs * _UNLIKELY):
                raise InputError(
                    f"{first} and {others[0]} have the same outcomes row for row, so merging them would count "
                    f"each case twice. If each holds one model's predictions, add {flag('model_per_file')}; "
                    "if they hold different cases, join them in one file."
                )


def _writer(name: str) -> str:
    """The same for all the numbered parts of one write."""
    folder, own = os.path.split(name)
    if not (number := NUMBERED_PART.match(own)):
        return name
    job = JOB.search(own)
    return job[0] if job else os.path.join(folder, "#" + own[number.end() :])


def check_same_ids(
    tables: Sequence[tuple[str, Any, Request]], models: set[str], options: ReadOptions
) -> None:
    """Refuse tables that are paired by position, if a column that they share shows another order of rows.

    Each table is its name, its source, and the named columns that it has.
    """
    if len(tables) < 2:
        return
    # The outcomes come last, and have the fewest columns.
    last = _telling_columns(*tables[-1][1:], models, options)
    ours = _telling_columns(*tables[0][1:], models, options) if last or len(tables) > 2 else {}
    for position, (name, source, request) in enumerate(tables[1:] if ours else (), 2):
        found = last if position == len(tables) else _telling_columns(source, request, models, options)
        for key, theirs in found.items():
            own = ours.get(key)
            if own is None or len(own) != len(theirs) or own.equals(theirs):
                continue
            # A column that each run fills anew, such as request_id, shares no value with the other's.
            is_id = key == "id" or (key.endswith("id") and own.is_in(theirs.implode()).any())
            if own.sort().equals(theirs.sort()) or (is_id and own.n_unique() == len(own)):
                row = own.ne_missing(theirs).arg_true()[0]
                raise InputError(
                    f"In {name}, data row {row + 1}: {quoted(theirs.name)} is {quoted(theirs[row])}, but "
                    f"{quoted(own[row])} in {tables[0][0]}. {SAME_ROWS}"
                )


def can_read_twice(source: Any) -> bool:
    """Standard input and pipes give their rows once."""
    given = source if isinstance(source, list | tuple) else [source]
    is_input = any(isinstance(each, str) and each == STANDARD_INPUT for each in given)
    return not is_input and all(path.is_file() for path in source_files(source))


def _telling_columns(
    source: Any, request: Request, models: set[str], options: ReadOptions
) -> dict[str, pl.Series]:
    """As text, the columns with values enough to tell cases apart. Ranks differ by model, so are left out."""
    files = source_files(source)
    for index in _INDEX_NAMES if can_read_twice(source) else ():
        # The file may have no such index, and a column that cannot be read at all is not needed.
        with suppress(InputError, pl.exceptions.PolarsError):
            wanted = replace(
                request, columns={**request.columns, **dict.fromkeys(index, "label")}, others=True
            )
            plain = ~(pl.selectors.nested() | pl.selectors.binary() | pl.selectors.duration())
            state = ReadState(wanted, options)
            batches = (cells for path in files for cells in read_file(path, state))
            frames = [
                cells.frame.drop(models, strict=False).select(plain.cast(pl.String))
                for cells in (batches if files else [read_frame(source, state)])
            ]
            frame = pl.concat(frames, how="diagonal").rename(dict.fromkeys(index, "unnamed index"))
            return {
                loosely(column.name): column.str.strip_chars().str.strip_suffix(".0")
                for column in frame
                if column.n_unique() > min(MAX_INFERRED_CLASSES, len(column) - 1)
                and not re.search("(?i)rank|(cen|quan)tile", column.name)
            }
    return {}
