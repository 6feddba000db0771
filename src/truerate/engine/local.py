"""The passes over rows, on one machine."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import partial, reduce
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from truerate.engine import threads, units
from truerate.engine.adjacent_units import codes_of
from truerate.engine.batch import Array, Batch
from truerate.engine.code_order import by_code
from truerate.engine.passes import RunSummary, Scored, Summary
from truerate.engine.sorted_run import SortedRun, stack
from truerate.engine.sorting import labelled_runs, runs_with_rows
from truerate.engine.store import Store
from truerate.engine.threads import chunks, lazy, map_chunks, thread_map

T = TypeVar("T")

# Rows that may not fit in memory are split this many at a time.
_SPLIT_ROWS = 1 << 21
# Summaries are merged after this many pieces, since keeping a histogram for each would grow with the rows.
_UNMERGED_PIECES = 256
# Up to this many rows, a ranking keeps the arrays that its runs compute lazily from one pass to the next.
_CACHED_ROWS = 1 << 21


class Piece(NamedTuple):
    """A chunk of a slice."""

    slice: int
    rows: int
    load: Callable[[], Batch]


class LocalSlices:
    def __init__(
        self,
        batches: Iterable[tuple[int, Batch]],
        count: int = 1,
        *,
        spills: bool = False,
        laid_out: bool = False,
    ) -> None:
        """`batches` has at least one, each with its slice. With `spills`, rows beyond a limit go to a file.

        Within a slice, all the rows of a unit are in one batch. `laid_out` says that they lie together there.
        """
        self._store = Store(spills=spills)
        self._slices: list[list[Piece]] = [[] for _ in range(count)]
        # Set only if all rows came as one batch: that batch as given, and with each unit's rows together.
        self._given: Batch | None = None
        self._only: Batch | None = None
        for seen, (index, given) in enumerate(batches):
            batch = given if laid_out else units.by_unit(given)
            self._given, self._only = (None, None) if seen or spills or count > 1 else (given, batch)
            self._slices[index] += self._pieces_of(index, batch) if len(batch) else []
        self._weighted = batch.weight is not None or batch.count is not None
        for index, pieces in enumerate(self._slices):
            pieces += [] if pieces else self._pieces_of(index, batch[np.empty(0, np.intp)])
        self._pieces = [piece for pieces in self._slices for piece in pieces]
        self.starts = [0, *accumulate(sum(piece.rows for piece in pieces) for pieces in self._slices)]
        self.rows = self.starts[-1]

    def _pieces_of(self, index: int, batch: Batch) -> Iterator[Piece]:
        width = max((array.shape[1] for array in batch.predictions if array.ndim > 1), default=1)
        parts = units.whole_units(batch, max(threads.CHUNK * 4 // max(width, 4), 1))
        for part in parts:
            piece = batch if len(parts) == 1 else batch[part]
            yield Piece(index, len(piece), self._store.keep(piece, piece.nbytes))

    def __len__(self) -> int:
        return len(self._slices)

    def reduce(self, summarise: Callable[[int, Batch], T], merge: Callable[[T, T], T]) -> list[T]:
        def summaries(wave: slice) -> list[T]:
            pieces = self._pieces[wave]
            rows = sum(piece.rows for piece in pieces)
            return thread_map(lambda piece: summarise(piece.slice, piece.load()), pieces, rows)

        results = chain.from_iterable(map(summaries, chunks(len(self._pieces), _UNMERGED_PIECES)))
        return [reduce(merge, (next(results) for _ in pieces)) for pieces in self._slices]

    def map_pieces(self, visit: Callable[[int, Batch, slice], T]) -> list[tuple[int, T]]:
        """Each piece's slice, with `visit` of that, its batch and its place among all rows."""
        spans = [slice(*ends) for ends in pairwise([0, *accumulate(piece.rows for piece in self._pieces)])]
        jobs = list(zip(self._pieces, spans, strict=True))
        return thread_map(
            lambda job: (job[0].slice, visit(job[0].slice, job[0].load(), job[1])), jobs, self.rows
        )

    def whole(self, index: int) -> Batch:
        if self._given is not None:
            return self._given
        return Batch.joined([piece.load() for piece in self._slices[index]])

    def split(self, code: Callable[[Batch], Array], count: int) -> "LocalSlices":
        def waves() -> Iterator[Batch]:
            step = max(_SPLIT_ROWS // max(self._pieces[0].rows, 1), 1)
            for first in range(0, len(self._pieces), step):
                yield Batch.joined([piece.load() for piece in self._pieces[first : first + step]])

        def divided() -> Iterator[tuple[int, Batch]]:
            for batch in waves() if self._only is None else [self._only]:
                order, spans = by_code(code(batch), count)
                if batch.unit is not None:
                    thread_map(
                        partial(_sort_by_size, batch.unit), [order[span] for span in spans], len(order)
                    )
                ordered = batch.gathered(order)
                for index, span in enumerate(spans):
                    if span.start < span.stop or not index:
                        yield index, ordered[span]

        return LocalSlices(divided(), count, spills=self._store.spills, laid_out=True)

    def where(self, kept: Callable[[Batch], Array]) -> "LocalSlices":
        batches = (piece.load() for piece in self._pieces)
        return LocalSlices(
            ((0, batch[kept(batch)]) for batch in batches), spills=self._store.spills, laid_out=True
        )

    def rank(
        self, scored: Callable[[int, Batch], Scored], *, keep_row_order: bool = False
    ) -> "LocalSortedRows":
        def runs_of(pieces: list[Piece]) -> list[SortedRun]:
            if not keep_row_order and not self._weighted:
                loaders = [
                    partial(lambda piece: scored(piece.slice, piece.load()), piece) for piece in pieces
                ]
                runs = labelled_runs(loaders, [piece.rows for piece in pieces])
                if runs is not None:
                    return runs
            return runs_with_rows(*self._gathered(pieces, scored))

        if len(self) < threads.cores():
            return LocalSortedRows([runs_of(pieces) for pieces in self._slices])
        return LocalSortedRows(thread_map(runs_of, self._slices, self.rows))

    def _gathered(
        self, pieces: list[Piece], scored: Callable[[int, Batch], Scored]
    ) -> tuple[Scored, Array | None, Array | None]:
        def columns(batch: Batch) -> tuple[Array | None, ...]:
            return (*scored(pieces[0].slice, batch), batch.weight, batch.count)

        if self._only is not None or len(pieces) == 1:
            joined: Any = columns(pieces[0].load() if self._only is None else self._only)
        else:
            parts: Any = zip(*(columns(piece.load()) for piece in pieces), strict=True)
            joined = [_joined(arrays) for arrays in parts]
        return Scored(*joined[:3]), joined[3], joined[4]

    @lazy
    def _units(self) -> Array:
        return np.array(
            self.reduce(lambda _, batch: batch.units.count if batch.units else 0, operator.add), float
        )

    def units(self) -> Array:
        return self._units

    def unit_totals(self, outputs: int, *, pooled: bool = False) -> "LocalUnitTotals":
        return LocalUnitTotals(self, outputs, pooled)


def _sort_by_size(unit: Array, positions: Array) -> None:
    if (moved := units.by_size(unit.take(positions))) is not None:
        positions[:] = positions.take(moved)


def _joined(arrays: Sequence[Any]) -> Array | None:
    return None if arrays[0] is None else np.concatenate(arrays)


class LocalSortedRows:
    def __init__(self, slices: list[list[SortedRun]]) -> None:
        self._slices = slices
        self._jobs = [(index, run) for index, runs in enumerate(slices) for run in runs]
        self._rows = sum(len(run.rows) for _, run in self._jobs)
        thread_map(lambda job: job[1].totals, self._jobs, self._rows)
        self.totals = np.array([stack(runs) for runs in slices])
        # The share of the rows that a pass reads. Without weights, ties or row order, it reads only the positives.
        self._are_plain = all(run.is_plain and run.origin is None for _, run in self._jobs)
        self._touched = self.totals[:, 0].sum() / max(self._rows, 1) if self._are_plain else 1.0

    def map(self, visit: Callable[[int, SortedRun], T], *, is_lookup: bool = False) -> list[list[T]]:
        def visited(job: tuple[int, SortedRun]) -> T:
            index, run = job
            if self._rows <= _CACHED_ROWS:
                return visit(index, run)
            # What a copy computes is freed with it. Only the steps may be few enough to keep.
            if self._rows * self._touched <= _CACHED_ROWS:
                _ = run.steps
            return visit(index, copy(run))

        # Plain runs need no sums to be looked up in, so threads would only wait for each other.
        touched = 0.0 if is_lookup and self._are_plain else self._touched
        results = iter(thread_map(visited, self._jobs, self._rows, touched))
        return [[next(results) for _ in runs] for runs in self._slices]


def _aligned(rows: int, columns: int) -> Array:
    """An empty matrix that starts on a cache line, or rows would straddle two and cost two trips to memory."""
    values = np.empty(rows * columns + 8)
    return values[-values.ctypes.data % 64 // 8 :][: rows * columns].reshape(rows, columns)


def _scatter(columns: list[Array], target: Array, rows: Array) -> None:
    if len(columns) == 1:
        target[:, 0][rows] = columns[0]
        return
    # Side by side, a row's values cost one trip to memory.
    whole_row = np.dtype((np.void, target.strides[0]))
    target.view(whole_row).put(rows, np.stack(columns, axis=1, dtype=float).view(whole_row), mode="clip")


class LocalUnitTotals:
    """Influence values are computed piece by piece, except a ranking's: those come sorted, and so are stored."""

    def __init__(self, slices: LocalSlices, outputs: int, pooled: bool) -> None:
        self._slices, self._outputs, self._pooled = slices, outputs, pooled
        self._of_rows: list[Callable[[int, Batch], Iterable[Array]]] = []
        self._ranked: Array | None = None
        # Written over by the next ranking, since new memory would have to be paged in.
        self._spare: Array | None = None

    def add_rows(self, influence: Callable[[int, Batch], Iterable[Array]]) -> None:
        self._of_rows.append(influence)

    def add_ranked(
        self,
        ranking: LocalSortedRows,
        influence: Callable[[int, SortedRun], Iterable[Array]],
        summarise: RunSummary | None = None,
    ) -> list[list[Array]]:
        # Writing to scattered places is several times faster than adding to them.
        ranked = _aligned(self._slices.rows, self._outputs) if self._spare is None else self._spare

        def write(index: int, run: SortedRun) -> Array:
            outputs = [*influence(index, run)]
            _scatter(outputs, ranked[self._slices.starts[index] :], cast(Array, run.origin))
            return np.array([summarise(run, each) for each in outputs] if summarise else [])

        found = ranking.map(write)
        if (earlier := self._ranked) is not None:
            map_chunks(lambda part: np.add(ranked[part], earlier[part], out=ranked[part]), self._slices.rows)
        self._ranked, self._spare = ranked, earlier
        return found if summarise else []

    def _values(self, index: int, batch: Batch, span: slice) -> Iterator[Array]:
        terms = [influence(index, batch) for influence in self._of_rows]
        terms += [] if self._ranked is None else [map(np.ascontiguousarray, self._ranked[span].T)]
        return (reduce(np.add, output) for output in zip(*terms, strict=True))

    def reduce(self, summarise: Summary, minus: "LocalUnitTotals | None" = None) -> Array:
        # A unit may have rows in several slices, as a case has in the folds of each repeat.
        are_spread = self._pooled and len(self._slices) > 1

        def of_piece(index: int, batch: Batch, span: slice) -> Any:
            values = self._values(index, batch, span)
            if minus is not None:
                values = map(np.subtract, values, minus._values(index, batch, span))
            sums = units.unit_sums(values, batch)
            if are_spread and batch.unit is not None:
                return codes_of(batch.unit), sums.outputs
            return summarise(sums)

        found = self._slices.map_pieces(of_piece)
        if isinstance(found[0][1], tuple):
            return summarise(units.pooled(each for _, each in found))[None]
        by_slice = np.zeros((1 if self._pooled else len(self._slices), *found[0][1].shape))
        for index, each in found:
            by_slice[0 if self._pooled else index] += each
        return by_slice
