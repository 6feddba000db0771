"""Running jobs over blocks of rows, and keeping track of what is cached for them."""

import math
import sys
import weakref
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any, TypeVar
from zipimport import zipimporter

import numpy as np
from pyspark import StorageLevel

from truerate.errors import InputError

T = TypeVar("T")

# The least that is worth a task's overhead, and the most that a task should hold in memory.
TASK_BYTES = (1 << 20, 1 << 26)
# Tasks and runs grow larger past this number, which bounds what the driver holds.
MOST_PARTS = 4096
# How many results are merged in one place.
_FAN_IN = 128


class Cluster:
    """One evaluation's use of a SparkContext."""

    def __init__(self, context: Any) -> None:
        self.context = context
        self._cached: list[tuple[weakref.ref[Any], Any]] = []
        self._closed = False

    def tasks_for(self, size: float) -> int:
        """How many tasks should share so many bytes."""
        cores, (least, most) = self.context.defaultParallelism, TASK_BYTES
        return max(min(int(size / least), cores * math.ceil(size / most / cores), MOST_PARTS), 1)

    def cache(self, rdd: Any, owner: object) -> Any:
        """Keep `rdd` on the executors for as long as `owner` lives."""
        # A finalizer could run in the middle of another call to the JVM, so RDDs without an owner are dropped here.
        for entry in [entry for entry in self._cached if entry[0]() is None]:
            self.drop(entry[1])
        self._cached.append((weakref.ref(owner), rdd))
        return rdd.persist(StorageLevel.MEMORY_AND_DISK)

    def drop(self, rdd: Any) -> None:
        self._cached = [entry for entry in self._cached if entry[1] is not rdd]
        rdd.unpersist()

    def close(self) -> None:
        self._closed = True
        while self._cached:
            self.drop(self._cached[0][1])

    def check_open(self) -> None:
        if self._closed:
            raise InputError(
                "The cluster let go of the rows when evaluate returned, so there are none to compare on. "
                "Evaluate again, and name the metric in compare=."
            )


def tasks(rdd: Any, work: Callable[[int, Iterator[Any]], Iterator[Any]]) -> Any:
    """The RDD of what `work` yields for each partition's number and items."""
    return rdd.mapPartitionsWithIndex(partial(_task, work))


def _task(
    work: Callable[[int, Iterator[Any]], Iterator[T]], number: int, items: Iterator[Any]
) -> Iterator[T]:
    # Before each task, a worker rereads pyspark.zip once for each cached importer, which takes longer than most passes.
    for path in [path for path, finder in sys.path_importer_cache.items() if isinstance(finder, zipimporter)]:
        del sys.path_importer_cache[path]
    with np.errstate(all="ignore"):
        yield from work(number, items)


def merged(rdd: Any, summarise: Callable[[Any], T], merge: Callable[[T, T], T]) -> T:
    """The summaries of at least one item, merged in a tree so that the driver sees only a few."""

    def work(_: int, items: Iterator[Any]) -> Iterator[T]:
        summaries = map(summarise, items)
        for first in summaries:
            yield reduce(merge, summaries, first)

    return tasks(rdd, work).treeReduce(merge, max(math.ceil(math.log(rdd.getNumPartitions(), _FAN_IN)), 1))
