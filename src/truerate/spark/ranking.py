"""Sorting across a cluster. Each block is sorted and cut at the same scores, and one task gets each range."""

import operator
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Scored
from truerate.engine.sorted_run import SortedRun, stack
from truerate.engine.sorting import labelled_runs, runs_with_rows
from truerate.spark.blocks import Block, Slicing
from truerate.spark.cached_rows import CachedRows
from truerate.spark.cluster import MOST_PARTS, tasks
from truerate.spark.sorted_scores import SortedScores, sort_batch

T = TypeVar("T")
Scorer = Callable[[int, Batch], Scored]

_BYTES_PER_ROW = 16
_SAMPLES_PER_RANGE = 256


class Borders(NamedTuple):
    """Where each range but the last ends, in rising order of slice and falling order of score."""

    slice: Array
    score: Array


class Sent(NamedTuple):
    """The part of a block's sorted slice that falls in one range."""

    slice: int
    block: int
    start: int
    scores: SortedScores


class CachedRun(NamedTuple):
    """A run as it is cached. Its index and the weights above it count from the top of its range."""

    slice: int
    run: SortedRun
    # To send values back, a slice's first run in the range has the block, start and length of each part that came.
    routes: Array | None


class Returned(NamedTuple):
    """The influence values of the rows that were `Sent`, on their way back to their block."""

    slice: int
    start: int
    values: Array


class SparkSortedRows:
    def __init__(self, slices: CachedRows, scored: Scorer, keep_row_order: bool) -> None:
        self.scored = scored
        borders = _borders(slices, scored)
        sent = tasks(slices.blocks, partial(_send, slices.slicing, scored, borders))
        ranges = sent.partitionBy(len(borders.slice) + 1, int)
        self._held = slices.cluster.cache(
            tasks(ranges, partial(_receive, keep_row_order, slices.rows // MOST_PARTS)), self
        )
        # For each slice: TP, FP and runs. And the same for what lies above each range's part of a slice.
        through = np.zeros((len(slices), 3))
        self._above: dict[tuple[int, int], list[float]] = {}
        for part, index, sums in tasks(self._held, _sums).collect():
            self._above[part, index] = through[index].tolist()
            through[index] += sums
        self.totals = through[:, :2].copy()

    def map(self, visit: Callable[[int, SortedRun], T], *, is_lookup: bool = False) -> list[list[T]]:
        def work(_: int, items: Iterator[CachedRun]) -> Iterator[tuple[int, T]]:
            return ((held.slice, visit(held.slice, held.run)) for held in items)

        results: list[list[T]] = [[] for _ in self.totals]
        for index, result in tasks(self._placed(), work).collect():
            results[index].append(result)
        return results

    def returned(self, influence: Callable[[int, SortedRun], Iterable[Array]]) -> Any:
        """An RDD of each block's number with values for its rows. The sort must have kept the row order."""
        return tasks(self._placed(), partial(_send_back, influence))

    def _placed(self) -> Any:
        return tasks(self._held, partial(_place, self._above))


def _borders(slices: CachedRows, scored: Scorer) -> Borders:
    """A sample of the scores decides how the work is shared. It has no part in any result."""
    ranges = slices.cluster.tasks_for(slices.rows * _BYTES_PER_ROW)
    if ranges == 1:
        return Borders(np.empty(0, int), np.empty(0))
    step = max(slices.rows // (ranges * _SAMPLES_PER_RANGE), 1)

    def sample(index: int, batch: Batch) -> list[float]:
        score = scored(index, batch).score
        return score[zlib.crc32(score[:8].tobytes()) % step :: step].tolist()

    samples = slices.reduce(sample, operator.iadd)
    keys = sorted((index, -score) for index, scores in enumerate(samples) for score in scores)
    chosen = sorted({keys[len(keys) * part // ranges] for part in range(1, ranges) if keys})
    return Borders(np.array([index for index, _ in chosen]), -np.array([score for _, score in chosen]))


def _send(
    slicing: Slicing, scored: Scorer, borders: Borders, _: int, blocks: Iterator[Block]
) -> Iterator[tuple[int, Sent]]:
    for block in blocks:
        for index, batch in slicing.filled(block):
            scores = sort_batch(scored(index, batch), batch).scores
            first, last = borders.slice.searchsorted([index, index + 1]).tolist()
            lower = scores.score[::-1].searchsorted(borders.score[first:last].astype(scores.score.dtype))
            cuts = [0, *(len(scores.score) - lower).tolist(), len(scores.score)]
            for part, (start, stop) in enumerate(pairwise(cuts), first):
                if start < stop:
                    yield part, Sent(index, block.number, start, scores.rows(slice(start, stop)))


def _receive(
    keep_row_order: bool, size: int, _: int, items: Iterator[tuple[int, Sent]]
) -> Iterator[CachedRun]:
    by_slice = defaultdict(list)
    for _, each in items:
        by_slice[each.slice].append(each)
    for index in sorted(by_slice):
        # Runs arrive in any order, and a range that is computed again must give the same runs.
        sent = sorted(by_slice.pop(index), key=lambda each: each.block)
        routes = np.array([(each.block, each.start, len(each.scores.score)) for each in sent])
        runs = _sorted_runs(SortedScores.joined([each.scores for each in sent]), keep_row_order, size)
        stack(runs)
        for run in runs:
            if run.origin is not None:
                # Otherwise each run would be cached with the scores of the whole range.
                run.score = run.score(slice(None)).__getitem__
            run.origin = run.origin if keep_row_order else None
            yield CachedRun(index, run, routes if keep_row_order and not run.index else None)


def _sorted_runs(scores: SortedScores, keep_row_order: bool, size: int) -> list[SortedRun]:
    scored = Scored(scores.score, scores.positive, scores.tag)
    plain = not keep_row_order and scores.weight is None and scores.count is None
    labelled = labelled_runs([lambda: scored], [len(scores.score)], size) if plain else None
    return labelled or runs_with_rows(scored, scores.weight, scores.count, size)


def _sums(part: int, items: Iterator[CachedRun]) -> Iterator[tuple[int, int, list[float]]]:
    for index, run in {held.slice: held.run for held in items}.items():
        yield part, index, [*stack([run], run.tp_above, run.fp_above, run.index), run.index + 1]


def _place(
    above: dict[tuple[int, int], list[float]], part: int, items: Iterator[CachedRun]
) -> Iterator[CachedRun]:
    for held in items:
        run, (tp, fp, runs) = held.run, above[part, held.slice]
        run.tp_above += tp
        run.fp_above += fp
        run.index += int(runs)
        yield held


def _send_back(
    influence: Callable[[int, SortedRun], Iterable[Array]], _: int, items: Iterator[CachedRun]
) -> Iterator[tuple[int, Returned]]:
    for index, of_slice in groupby(items, lambda held: held.slice):
        for held in of_slice:
            of_run = np.array([*influence(index, held.run)])
            if held.routes is not None:
                routes, values = held.routes, np.empty((len(of_run), held.routes[:, 2].sum()))
            values[:, held.run.origin] = of_run
        for (block, start, length), stop in zip(routes.tolist(), routes[:, 2].cumsum(), strict=True):
            yield block, Returned(index, start, values[:, stop - length : stop])
