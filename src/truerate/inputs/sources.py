"""The one way in for files and frames."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from truerate.inputs.frames import as_numbers, locate_row
from truerate.inputs.table import Request, Table
from truerate.options import ReadOptions, as_list


def source_files(source: Any) -> list[Path]:
    return [Path(each) for each in as_list(source) if isinstance(each, str | PathLike) and each != "-"]


def read_batches(source: Any, request: Request, options: ReadOptions) -> Iterator[Table]:
    text = {name: pl.String for name, role in request.columns.items() if role == "label"}
    for path in source_files(source) or [None]:
        if path is None:
            frame = pl.DataFrame(source)
        elif path.suffix == ".parquet":
            frame = pl.read_parquet(path)
        else:
            frame = pl.read_csv(path, schema_overrides=text, infer_schema_length=None)
        numbers = [name for name, role in request.columns.items() if role == "number"]
        frame = frame.with_columns(as_numbers(frame[name], locate_row, options) for name in numbers)
        yield Table(
            frame if request.others else frame.select(*request.columns), locate_row, path and str(path)
        )


def read_table(source: Any, request: Request, options: ReadOptions) -> Table:
    return Table(pl.concat(batch.frame for batch in read_batches(source, request, options)), locate_row)
