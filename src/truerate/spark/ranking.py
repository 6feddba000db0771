"""Sorting across a cluster. Each block is sorted and cut at the same scores, and one task gets each range."""

import operator
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from truerate.spark.blocks import Block, Slicing
from truerate.spark.cluster import MOST_PARTS, tasks
from truerate.spark.runs import Run, sort_batch
from truerate.summaries.batch import Array, Batch
from truerate.summaries.passes import Scored
from truerate.summaries.sorting import labelled_tallies, traced_tallies
from truerate.summaries.tally import Tally, stack

if TYPE_CHECKING:
    from truerate.spark.slices import SparkSlices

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
    run: Run


class Held(NamedTuple):
    """A tally as it is cached. Its index and the weights above it count from the top of its range."""

    slice: int
    tally: Tally
    # On a traced slice's first tally in the range: the block, start and length of each run that came.
    routes: Array | None


class Returned(NamedTuple):
    """The influence values of a `Sent` run, on their way back to its block."""

    slice: int
    start: int
    values: Array


class SparkRanking:
    def __init__(self, slices: "SparkSlices", scored: Scorer, traced: bool) -> None:
        self.scored = scored
        borders = _borders(slices, scored)
        sent = tasks(slices.blocks, partial(_send, slices.slicing, scored, borders))
        ranges = sent.partitionBy(len(borders.slice) + 1, int)
        self._held = slices.cluster.cache(
            tasks(ranges, partial(_receive, traced, slices.rows // MOST_PARTS)), self
        )
        # For each slice: TP, FP and tallies. And the same for what lies above each range's part of a slice.
        through = np.zeros((len(slices), 3))
        self._above: dict[tuple[int, int], list[float]] = {}
        for part, index, sums in tasks(self._held, _sums).collect():
            self._above[part, index] = through[index].tolist()
            through[index] += sums
        self.totals = through[:, :2].copy()

    def map(self, visit: Callable[[int, Tally], T]) -> list[list[T]]:
        def work(_: int, items: Iterator[Held]) -> Iterator[tuple[int, T]]:
            return ((held.slice, visit(held.slice, held.tally)) for held in items)

        results: list[list[T]] = [[] for _ in self.totals]
        for index, result in tasks(self._placed(), work).collect():
            results[index].append(result)
        return results

    def returned(self, influence: Callable[[int, Tally], Array]) -> Any:
        """An RDD of each block's number with values for its rows. The ranking must be a traced one."""
        return tasks(self._placed(), partial(_send_back, influence))

    def _placed(self) -> Any:
        return tasks(self._held, partial(_place, self._above))


def _borders(slices: "SparkSlices", scored: Scorer) -> Borders:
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
            run = sort_batch(scored(index, batch), batch).run
            first, last = borders.slice.searchsorted([index, index + 1]).tolist()
            lower = run.score[::-1].searchsorted(borders.score[first:last].astype(run.score.dtype))
            cuts = [0, *(len(run.score) - lower).tolist(), len(run.score)]
            for part, (start, stop) in enumerate(pairwise(cuts), first):
                if start < stop:
                    yield part, Sent(index, block.number, start, run.rows(slice(start, stop)))


def _receive(traced: bool, size: int, _: int, items: Iterator[tuple[int, Sent]]) -> Iterator[Held]:
    by_slice = defaultdict(list)
    for _, each in items:
        by_slice[each.slice].append(each)
    for index in sorted(by_slice):
        # Runs arrive in any order, and a range that is computed again must give the same tallies.
        sent = sorted(by_slice.pop(index), key=lambda each: each.block)
        routes = np.array([(each.block, each.start, len(each.run.score)) for each in sent])
        tallies = _tallies(Run.joined([each.run for each in sent]), traced, size)
        stack(tallies)
        for tally in tallies:
            tally.origin = tally.origin if traced else None
            yield Held(index, tally, routes if traced and not tally.index else None)


def _tallies(run: Run, traced: bool, size: int) -> list[Tally]:
    scored = Scored(run.score, run.positive, run.tag)
    plain = not traced and run.weight is None and run.count is None
    labelled = labelled_tallies([lambda: scored], [len(run.score)], size) if plain else None
    return labelled or traced_tallies(scored, run.weight, run.count, size)


def _sums(part: int, items: Iterator[Held]) -> Iterator[tuple[int, int, list[float]]]:
    for index, tally in {held.slice: held.tally for held in items}.items():
        yield part, index, [*stack([tally], tally.tp_above, tally.fp_above, tally.index), tally.index + 1]


def _place(above: dict[tuple[int, int], list[float]], part: int, items: Iterator[Held]) -> Iterator[Held]:
    for held in items:
        tally, (tp, fp, tallies) = held.tally, above[part, held.slice]
        tally.tp_above += tp
        tally.fp_above += fp
        tally.index += int(tallies)
        yield held


def _send_back(
    influence: Callable[[int, Tally], Array], _: int, items: Iterator[Held]
) -> Iterator[tuple[int, Returned]]:
    for index, of_slice in groupby(items, lambda held: held.slice):
        for held in of_slice:
            of_tally = influence(index, held.tally)
            if held.routes is not None:
                routes, values = held.routes, np.empty((len(of_tally), held.routes[:, 2].sum()))
            values[:, held.tally.origin] = of_tally
        for (block, start, length), stop in zip(routes.tolist(), routes[:, 2].cumsum(), strict=True):
            yield block, Returned(index, start, values[:, stop - length : stop])
