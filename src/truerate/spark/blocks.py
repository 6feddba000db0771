"""Checked rows as they are cached on the executors."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.local import LocalSlices

# Large enough that Spark's cost per item vanishes, and small enough for an executor's default heap.
BLOCK_BYTES = 1 << 23


class Block(NamedTuple):
    # Unique within an evaluation.
    number: int
    batch: Batch
    checksum: int = 0


class Slicing(NamedTuple):
    """How each block is cut into slices. Doing so in every pass costs less than caching the result."""

    code: Callable[[Batch], Array] | None = None
    slices: int = 1

    def of(self, block: Block) -> LocalSlices:
        rows = LocalSlices([(0, block.batch)], laid_out=True)
        return rows if self.code is None else rows.split(self.code, self.slices)

    def filled(self, block: Block) -> Iterator[tuple[int, Batch]]:
        """The slices that have rows in this block."""
        rows = self.of(block)
        for index in np.flatnonzero(np.diff(rows.starts)).tolist():
            yield index, rows.whole(index)


def packed(batches: Iterable[Batch], size: int, partition: int, partitions: int) -> Iterator[Block]:
    """A partition's batches, with the small ones joined."""
    for position, group in enumerate(grouped(batches, size)):
        batch = Batch.joined(group)
        yield Block(position * partitions + partition, batch, _checksum(batch))


def grouped(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    """Lists of consecutive items whose `nbytes` add up to about `size`."""
    group, held = [], 0
    for item in filter(len, items):
        group.append(item)
        held += item.nbytes
        if held >= size:
            yield group
            group, held = [], 0
    if group:
        yield group


def _checksum(batch: Batch) -> int:
    checksum = 0
    for array in batch.arrays:
        checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
    return checksum


def unchanged(checksums: dict[int, int], partition: int, blocks: Iterator[Block]) -> Iterator[Block]:
    """Spark computes a lost block anew, and a frame need not give the same rows in the same order twice."""
    total = 0
    for block in blocks:
        total += block.checksum
        yield block
    if total != checksums.get(partition, 0):
        raise RuntimeError(
            "Cached rows were lost, and the frame gave other rows or another order when Spark computed them "
            "again. Write it to storage, or call .checkpoint() on it, and evaluate that."
        )
