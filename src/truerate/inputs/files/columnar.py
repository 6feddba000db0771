"""Parquet and Arrow files, which declare their own types."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from truerate.errors import InputError
from truerate.inputs.files.names import choose_columns
from truerate.inputs.files.numbers import NumberReader
from truerate.inputs.files.reading import BATCH_ROWS, Cells, Reading
from truerate.inputs.files.rows import locator
from truerate.inputs.files.streams import Opened

PARQUET, ARROW, ARROW_STREAM = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"


def read_columnar(file: Opened, reading: Reading) -> Iterator[Cells]:
    numbers = NumberReader(reading.options, reading.found)
    try:
        scan = _scan(file)
        rows = scan.select(pl.len()).collect().item()
        scan = scan.with_columns(_partition_columns(file.path, scan.collect_schema().names()))
        chosen = choose_columns(scan.collect_schema().names(), reading, file.name)
        scan = scan.select(pl.nth(position).alias(name) for name, position in chosen.items())
        start = 0
        for frame in scan.collect_batches(chunk_size=BATCH_ROWS) if rows > BATCH_ROWS else [scan.collect()]:
            locate = locator(f"{file.name}, row", start + 1)
            start += len(frame)
            yield Cells(frame, locate, numbers, file.name, typed=True, done=start / max(rows, 1))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        kind = "Parquet" if file.head.startswith(PARQUET) else "Arrow"
        raise InputError(
            f"{file.name} is a damaged or unfinished {kind} file: {str(error).partition(chr(10))[0]}. "
            "Copy or export it again."
        ) from None


def same_schemas(paths: list[Path]) -> bool:
    """Whether all of these are Parquet files with the same columns and types."""
    try:
        schemas = [pl.scan_parquet(path, glob=False).collect_schema() for path in paths if path.is_file()]
    except (pl.exceptions.PolarsError, OSError):
        return False
    return len(schemas) == len(paths) and all(schema == schemas[0] for schema in schemas)


def _scan(file: Opened) -> pl.LazyFrame:
    source = file.path.absolute() if file.path else io.BytesIO(file.stream.read())
    if file.head.startswith(PARQUET):
        return pl.scan_parquet(source, glob=False, hive_partitioning=False)
    if file.head.startswith(ARROW):
        return pl.scan_ipc(source, glob=False, hive_partitioning=False)
    return pl.read_ipc_stream(source).lazy()


def _partition_columns(path: Path | None, present: list[str]) -> list[pl.Expr]:
    """Spark and Hive keep a partitioning column only in the names of folders, such as region=North."""
    columns = {}
    for folder in reversed(path.parent.parts if path else ()):
        match = re.fullmatch(r"([^=]+)=(.*)", folder)
        if not match:
            break
        value = None if match[2] == "__HIVE_DEFAULT_PARTITION__" else unquote(match[2])
        columns[unquote(match[1])] = pl.lit(value, pl.String)
    return [value.alias(name) for name, value in columns.items() if name not in present]
