"""Reading files: a clean one against bare Polars, and a messy one against the clean one."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

# Every caller of the reader has imported this, and it changes how freed blocks of memory are reused.
import truerate.engine.threads  # noqa: F401
from benchmarks.harness import Case, generated, predictions_csv
from truerate.io.sources import read_batches
from truerate.io.table import Request
from truerate.options import ReadOptions

REQUEST = Request({"churn": "label", "score": "number"}, outcomes=("churn",))
NAMED = list(REQUEST.columns)


def read(path: Path) -> int:
    return sum(len(batch.frame) for batch in read_batches(path, REQUEST, ReadOptions()))


def write_messy(path: Path) -> None:
    with path.open("wb") as file:
        file.write(b"Churn predictions;\n;\n")
        pl.read_csv(predictions_csv()).write_csv(file, separator=";", decimal_comma=True)


def write_wide(path: Path) -> None:
    frame = pl.read_csv(predictions_csv()).with_row_index("customer")
    frame.with_columns(spend=(pl.col("score") * 900).round(2), region=pl.lit("North")).write_csv(path)


def cases() -> Iterator[Case]:
    clean, wide = predictions_csv(), generated("five-columns.csv", write_wide)
    parquet = generated("predictions.parquet", lambda path: pl.read_csv(clean).write_parquet(path))
    for name, path, bare, at_least in [
        ("Read a clean CSV, 10M rows", clean, pl.read_csv, 1 / 1.3),
        # Polars lets a row with too many fields pass here, and we check every row's shape.
        ("Read two of five columns of a CSV, 10M rows", wide, pl.read_csv, 0),
        ("Read Parquet, 10M rows", parquet, pl.read_parquet, 1 / 1.3),
    ]:
        yield Case(name, partial(read, path), {"Polars": partial(bare, path, columns=NAMED)}, at_least)
    yield Case(
        "Read a CSV with a title, semicolons and decimal commas, 10M rows",
        partial(read, generated("messy.csv", write_messy)),
        {"truerate on the clean file": partial(read, clean)},
        at_least=1 / 2,
    )
