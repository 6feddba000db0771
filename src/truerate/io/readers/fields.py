"""Rows of text whose fields may not stand where they seem to: short rows, and rows inside a quoted field."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from truerate.io.readers.numbers import is_gap, looks_numeric
from truerate.io.readers.read_state import ReadState
from truerate.io.readers.shape import fields_by_line

# So many cells show that a column holds no fractions, or that a word is one of its categories.
ENOUGH_CELLS = 10


def first_unsafe_row(
    frame: pl.DataFrame,
    lengths: NDArray[np.int64],
    full: pl.DataFrame,
    header: Sequence[str],
    chosen: Mapping[str, int],
    state: ReadState,
) -> int | None:
    """The first short row that may have lost a field from its middle, and so moved a value that is read.

    It has not if its values could not stand further right, going by the rows that are `full`.
    """
    named = {at: state.role(name) for name, at in chosen.items() if name in state.request.columns}
    outcomes = {chosen[name] for name in state.request.outcomes}

    @cache
    def known(at: int) -> tuple[pl.Series, pl.Series]:
        cells = full[:, at].unique().str.strip_chars()
        cells = cells.filter(~is_gap(cells, state.options))
        return cells, looks_numeric(cells)

    def could_move(cells: pl.Series, at: int, to: int) -> pl.Series:
        numeric, (values, numbers) = looks_numeric(cells), known(to)
        if not len(full):
            return (numeric | (named.get(to) != "number")) & bool(header[to].strip())
        whole = full[:, to].count() >= ENOUGH_CELLS and not values.str.contains("[.,%eE]").any()
        as_number = numeric & bool(numbers.any()) & ~(cells.str.contains(r"[.,][0-9]*[1-9]") & whole)
        at_home = cells.is_in(known(at)[0].implode()) | cells.is_in(_frequent(cells).implode())
        # The classes of an outcome are known, and so a new word is none of them.
        free = to not in outcomes or full[:, to].count() < 2 * len(values)
        as_word = ~numeric & (free and not numbers.all()) & ~at_home
        return as_number | as_word | cells.is_in(values.implode())

    unsafe = []
    for length in np.unique(lengths[lengths < len(header)]):
        rows = pl.Series(np.flatnonzero(lengths == length))
        # Each round keeps the rows whose fields from `at` on may all have moved.
        for at in reversed(range(length)):
            cells = frame[:, at].gather(rows).str.strip_chars()
            movable = is_gap(cells, state.options)
            for to in range(at + 1, at + 1 + len(header) - length):
                if not movable.all():
                    movable = movable | could_move(cells, at, to)
            rows = rows.filter(movable)
            # Where every row is short, the column that they all lack is not one that was asked for.
            matters = (
                at <= max(chosen.values()) if len(full) else at < max(named, default=0) and at not in named
            )
            if not len(rows) or matters:
                moved = rows.filter(~is_gap(frame[:, at].gather(rows), state.options))
                unsafe += moved.head(1).to_list()
                if len(moved) == len(rows):
                    break
    return min(unsafe, default=None)


def _frequent(cells: pl.Series) -> pl.Series:
    return cells.unique(maintain_order=True).filter(cells.unique_counts() >= ENOUGH_CELLS)


def first_swallowing_line(
    data: bytes,
    starts: NDArray[np.int64],
    separator: str,
    width: int,
    numeric: Sequence[int],
    labels: Mapping[int, pl.Series],
    state: ReadState,
) -> int | None:
    """The first line, counting from 0, whose quoted field takes in other lines that look like whole rows.

    A row with a true line break in quotes has at most one such line: the one with its other fields.
    """
    lengths = fields_by_line(data, separator)
    owners = starts[np.searchsorted(starts, np.arange(len(lengths)), side="right") - 1]

    def shared(lines: NDArray[np.intp]) -> NDArray[np.intp]:
        return lines[np.bincount(owners[lines], minlength=1)[owners[lines]] > 1]

    lines = shared(np.flatnonzero(lengths == width))
    if not len(lines):
        return None
    text = pl.Series([data.decode()]).str.split("\n")[0].gather(lines).str.split(separator)
    formed = pl.repeat(True, len(lines), eager=True)
    for at in numeric or labels:
        cells = text.list.get(at).str.strip_chars(' \r"')
        fits = looks_numeric(cells) | is_gap(cells, state.options)
        formed = formed & (fits if numeric else cells.is_in(labels[at].implode()))
    lines = shared(lines[formed.to_numpy()])
    return int(owners[lines[0]]) if len(lines) else None
