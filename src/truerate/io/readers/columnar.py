"""Parquet and Arrow files, which declare their own types."""

import io
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from truerate.errors import InputError
from truerate.io.readers.frames import POLARS_ERRORS
from truerate.io.readers.names import choose_columns
from truerate.io.readers.numbers import NumberReader
from truerate.io.readers.partitions import partitions, typed
from truerate.io.readers.raw_rows import RawRows
from truerate.io.readers.read_state import BATCH_ROWS, ReadState
from truerate.io.readers.rows import locator
from truerate.io.readers.streams import Opened
from truerate.io.readers.zones import allow_offsets, offset_as_text

PARQUET, ARROW, ARROW_STREAM = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"


def read_columnar(file: Opened, path: Path | None, state: ReadState) -> Iterator[RawRows]:
    numbers = NumberReader(state.options, state.found)
    try:
        scan, rows = scan_wanted(file, partitions(path), state)
        start = 0
        for frame in scan.collect_batches(chunk_size=BATCH_ROWS) if rows > BATCH_ROWS else [scan.collect()]:
            locate = locator(f"{file.name}, row", start + 1)
            start += len(frame)
            frame = pl.DataFrame([offset_as_text(column) for column in frame])
            yield RawRows(frame, locate, numbers, file.name, typed=True, done=start / max(rows, 1))
    except POLARS_ERRORS as error:
        kind = "Parquet" if file.head.startswith(PARQUET) else "Arrow"
        raise InputError(
            f"{file.name} is a damaged or unfinished {kind} file, or not one that Polars reads: "
            f"{str(error).partition(chr(10))[0]}. "
            "Copy it again, or export it without any column of a repeated name or a rare type."
        ) from None


def same_schemas(paths: list[Path]) -> bool:
    """Whether all of these are Parquet files with the same columns and types, their folders' included."""
    try:
        schemas = [
            (
                pl.scan_parquet(path, glob=False).collect_schema(),
                [type(typed(value)) for value in partitions(path).values()],
            )
            for path in paths
            if path.is_file()
        ]
    except (*POLARS_ERRORS, OSError):
        return False
    return len(schemas) == len(paths) and all(schema == schemas[0] for schema in schemas)


def scan_wanted(file: Opened, folders: dict[str, str | None], state: ReadState) -> tuple[pl.LazyFrame, int]:
    """The columns to read, and the number of rows."""
    allow_offsets()
    scan = _scan(file)
    names, rows = scan.collect_schema().names(), scan.select(pl.len()).collect().item()
    supplied = [name for name in folders if name not in names]
    chosen, columns = choose_columns(names + supplied, state, file.name), []
    for name, position in chosen.items():
        if position >= len(names):
            text = folders[supplied[position - len(names)]]
            value = text if state.role(name) == "label" else typed(text)
            column = pl.lit(value, pl.Series([value]).dtype)
        else:
            column = pl.nth(position)
        columns.append(column.alias(name))
    # A constant takes its length from the file's own columns.
    return scan.with_columns(columns).select(pl.selectors.by_name(chosen)), rows


def _scan(file: Opened) -> pl.LazyFrame:
    readable = file.path.absolute() if file.path else io.BytesIO(file.stream.read())
    if file.head.startswith(PARQUET):
        return pl.scan_parquet(readable, glob=False, hive_partitioning=False)
    if file.head.startswith(ARROW):
        scan = pl.scan_ipc(readable, glob=False, hive_partitioning=False)
        # A repeated name shows only once a row is read.
        scan.select(pl.first()).head(1).collect()
        return scan
    return pl.read_ipc_stream(readable).lazy()
