"""The one way in for files and frames."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from truerate.errors import InputError
from truerate.forks import require_polars_threads
from truerate.io.progress import reading_progress
from truerate.io.readers.column_types import (
    apply_row_roles,
    needs_whole_columns,
    settle_early,
    starts_with_whole_numbers,
    whole_table,
)
from truerate.io.readers.columnar import same_schemas
from truerate.io.readers.formats import read_file
from truerate.io.readers.frames import read_frame
from truerate.io.readers.paths import STANDARD_INPUT, expand, shown
from truerate.io.readers.prefetch import prefetched
from truerate.io.readers.raw_rows import RawRows
from truerate.io.readers.read_state import ReadState
from truerate.io.table import InputTable, Request
from truerate.limits import MAX_CLASSES
from truerate.options import FILE_OPTIONS, ReadOptions
from truerate.results.wording import counted

# The files of a source, with None for standard input. A frame has none.
Parts = list[Path | None]


def source_files(source: Any) -> list[Path]:
    """The files that a path, a folder, a pattern or a list of them stands for."""
    return [path for path in _parts(source) if path is not None]


def read_batches(source: Any, request: Request, options: ReadOptions) -> Generator[InputTable, None, None]:
    """The rows of a source, in batches that are never empty. The last one carries the note.

    A column whose type needs all of its cells makes the whole source one batch. Close the generator if you
    leave it early, so that the file and the progress bar are closed too.
    """
    state = ReadState(request, options)
    parts = _parts(source, state.found)
    batches = _cells(source, parts, state, streaming=bool(parts))
    with closing(prefetched(batches) if parts else batches) as batches:
        held = next(batches)
        uniform = held.typed and (len(parts) < 2 or (None not in parts and same_schemas(source_files(parts))))
        needs_types = needs_whole_columns(held, state, uniform=uniform)
        if needs_types and starts_with_whole_numbers(held, state):
            # Whole numbers can later be taken as labels or as quantities, so each batch is typed alone.
            group = [held]
            for cells in batches:
                if len(cells.frame) > MAX_CLASSES:
                    yield whole_table(group, state)
                    group = []
                group.append(cells)
            table = whole_table(group, state)
        elif needs_types:
            table = whole_table([held, *batches], state)
        else:
            for cells in batches:
                yield held.as_table()
                held = cells
            table = held.as_table()
    yield replace(table, notes=state.notes(_describe(parts)))


def read_table(source: Any, request: Request, options: ReadOptions) -> InputTable:
    """All the rows of a source as one frame."""
    state = ReadState(request, options)
    parts = _parts(source, state.found)
    table = whole_table(list(_cells(source, parts, state)), state)
    return replace(table, notes=state.notes(_describe(parts)))


def _parts(source: Any, found: Callable[[str], None] = lambda finding: None) -> Parts:
    given = source if isinstance(source, list | tuple) else [source]
    if not all(isinstance(each, str | PathLike) for each in given):
        return []
    if not given:
        raise InputError("The list of files is empty. Name at least one.")
    parts = list(
        chain.from_iterable([None] if each == STANDARD_INPUT else expand(each, found) for each in given)
    )
    for path, times in Counter(part.resolve() for part in parts if part).items():
        if times > 1:
            raise InputError(
                f"{shown(path)} is given {times} times, and so would its rows count. Give it once."
            )
    return parts


def _describe(parts: Parts) -> str:
    if len(parts) == 1:
        return "standard input" if parts[0] is None else shown(parts[0])
    return counted(len(parts), "file") if parts else "the table"


def _cells(
    source: Any, parts: Parts, state: ReadState, *, streaming: bool = False
) -> Generator[RawRows, None, None]:
    """The batches that have rows, with their numbers read."""
    require_polars_threads()
    rows = 0
    with reading_progress() as report:
        for cells, done in _raw_batches(source, parts, state):
            if not len(cells.frame):
                continue
            if streaming and not rows:
                settle_early(cells, state)
            apply_row_roles(cells, state)
            rows += len(cells.frame)
            report(rows, done)
            yield cells
    if not rows:
        raise InputError(
            f"There is a header but no rows in {_describe(parts)}. Give at least one row of data."
        )
    if parts:
        unused = sorted({*FILE_OPTIONS, "decimal"} - state.applied)
        state.options.refuse(unused, f"does not apply to the format of {_describe(parts)}")


def _raw_batches(source: Any, parts: Parts, state: ReadState) -> Iterator[tuple[RawRows, float]]:
    if not parts:
        yield read_frame(source, state), 1.0
    for finished, path in enumerate(parts):
        for cells in read_file(path, state):
            yield cells, (finished + cells.done) / len(parts)
