"""Bringing each unit's rows together in one block, so that sums by unit need no further shuffle."""

from collections.abc import Iterator
from functools import partial
from typing import Any, cast

from truerate.engine.batch import Array, Batch
from truerate.engine.code_order import by_code
from truerate.engine.units import by_unit, whole_units, without_gaps
from truerate.spark.blocks import Block
from truerate.spark.cluster import tasks


def by_units(blocks: Any, parts: int, size: int) -> Any:
    """From blocks whose units are hashes to blocks of about `size` bytes, in which they are codes that lie together."""
    sent = tasks(blocks, partial(_send, parts)).partitionBy(parts, int)
    return tasks(sent, partial(_receive, parts, size))


def _send(parts: int, _: int, blocks: Iterator[Block]) -> Iterator[tuple[int, tuple[int, Batch]]]:
    for block in blocks:
        order, spans = by_code(cast(Array, block.batch.unit) % parts, parts)
        for index, span in enumerate(spans):
            if span.start < span.stop:
                yield index, (block.number, block.batch[order[span]])


def _receive(
    parts: int, size: int, part: int, items: Iterator[tuple[int, tuple[int, Batch]]]
) -> Iterator[Block]:
    # They arrive in any order, and a part that is computed again must give the same blocks.
    batches = [batch for _, batch in sorted((each for _, each in items), key=lambda each: each[0])]
    if not batches:
        return
    batch = Batch.joined(batches)
    batch = by_unit(batch.with_columns(unit=without_gaps(cast(Array, batch.unit))))
    batch = batch.with_columns(unit=cast(Array, batch.unit) * parts + part)
    for position, rows in enumerate(whole_units(batch, max(size * len(batch) // batch.nbytes, 1024))):
        yield Block(position * parts + part, batch[rows])
