"""From scores to runs, by sorting values and never indices.

NumPy sorts plain numbers with vector instructions, several times faster than `argsort`. So what must travel
with a score goes into the spare bits of its key: the label alone, or the row number as well.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from truerate.engine import threads
from truerate.engine.batch import Array, Batch, contiguous, gather
from truerate.engine.passes import Scored
from truerate.engine.sorted_run import SortedRun
from truerate.engine.sums import extent
from truerate.engine.threads import map_chunks, thread_map

_BITS: dict[int, Any] = {4: np.dtype(np.int32), 8: np.dtype(np.int64)}
_FLOATS: dict[int, Any] = {4: np.dtype(np.float32), 8: np.dtype(np.float64)}
_MAGNITUDE = {4: 2**31 - 1, 8: 2**63 - 1}
# Stands for infinity among scores that are scaled to at most 1.
_INFINITE = 1.25


def sort_in_place(keys: Array) -> None:
    """Split until there is a part for each core, and sort the parts side by side."""
    parts = [keys]
    while len(parts[0]) >= threads.THREADED_ROWS and len(parts) < threads.cores():
        parts = [half for halves in thread_map(_low_and_high, parts, len(keys)) for half in halves]
    thread_map(np.ndarray.sort, parts, len(keys))


def _low_and_high(keys: Array) -> tuple[Array, Array]:
    """Two threads each move the low keys of one half to its front, and then the two middle stretches swap."""
    middle, sample = len(keys) // 2, np.sort(keys[:: len(keys) // 4096 | 1])
    pivot = sample[len(sample) // 2]
    if np.count_nonzero(sample < pivot) < len(sample) * 0.4:
        # Ties at the pivot would leave the parts uneven.
        keys.partition(middle)
        return keys[:middle], keys[middle:]

    def low_first(half: Array) -> int:
        low = int(np.count_nonzero(half < pivot))
        if 0 < low < len(half):
            half.partition(low)
        return low

    first, second = thread_map(low_first, [keys[:middle], keys[middle:]], len(keys))
    moved = min(middle - first, second)
    high, low = keys[first:][:moved], keys[middle + second - moved :][:moved]

    def swap(part: slice) -> None:
        high[part], low[part] = low[part], high[part].copy()

    map_chunks(swap, moved)
    return keys[: first + second], keys[first + second :]


def labelled_runs(
    pieces: Sequence[Callable[[], Scored]], lengths: Sequence[int], size: int = 0
) -> list[SortedRun] | None:
    """Runs of unweighted rows, or None for scores so spread that a key has no bit left for the label.

    Scores scaled by a power of two to at most 1 leave the exponent's top bit clear. Shifting that bit out
    frees the lowest bit, and the result is still a float that sorts in the order of the scores.
    """
    rows = sum(lengths)
    if len(pieces) == 1 and rows <= threads.CHUNK:
        return few_labelled(*pieces[0]()[:2])
    jobs = list(zip(pieces, accumulate(lengths, initial=0), strict=False))

    def fill(job: tuple[Callable[[], Scored], int]) -> tuple[float, ...]:
        score, positive, _ = job[0]()
        found = _magnitude(score)
        fits = found[0] * scale <= 1 and found[1] <= width
        lossless = not fits or _fill_keys(
            keys[job[1] : job[1] + len(score)], score, positive, scale, found[2]
        )
        return *found[:2], not fits, not lossless

    # The first rows nearly always tell the scale, which spares a look at all of them.
    largest, width, _ = _magnitude(pieces[0]().score[:4096])
    largest *= 1 if largest <= 1 else 1024
    misfit = True
    while misfit:
        keys, scale = np.empty(rows, _FLOATS[int(width)]), _scale(float(largest))
        largest, width, misfit, lossy = np.max(thread_map(fill, jobs, rows), axis=0)
        if lossy or not scale or np.isnan(largest):
            return None
    sort_in_place(keys)
    bits = keys.view(_BITS[keys.itemsize])

    def end_of_tie(position: int) -> int:
        both = np.array([bits[position] & ~1, bits[position] | 1], bits.dtype).view(keys.dtype)
        return int(keys.searchsorted(both.max(), side="right"))

    # Without weights most passes read only a run's positives, so it can be longer than a chunk.
    spans = _spans(rows, end_of_tie, max(size, 2 * threads.CHUNK))
    return thread_map(lambda span: _labelled_run(bits[span], scale), spans, rows)


def few_labelled(score: Array, positive: Array) -> list[SortedRun] | None:
    """`labelled_runs` for rows that fit one chunk, where setting up chunks would cost more than the sort."""
    if not len(score):
        return []
    keys = np.abs(score)
    scale = _scale(float(np.maximum.reduce(keys)))
    if not _fill_keys(keys, score, positive, scale):
        return None
    keys.sort()
    return [_labelled_run(keys.view(_BITS[keys.itemsize]), scale)]


def _magnitude(score: Array) -> tuple[float, int, bool]:
    """The greatest finite magnitude, the bytes of a score, and whether any is infinite."""
    low, high = extent(score)
    if has_infinite := max(-low, high) == math.inf:
        low, high = extent(score[np.isfinite(score)])
    return max(-low, high), score.itemsize, has_infinite


def _scale(largest: float) -> float:
    """The power of two that brings scores to at most 1, or 0 if there is none."""
    # A library that sets the processor to flush tiny floats to zero would wipe the label of a score of 0.
    if not largest < 1e30 or not math.ulp(0.0) > 0:
        return 0.0
    return 1.0 if largest <= 1 else math.ldexp(1.0, -math.frexp(largest)[1])


def _fill_keys(keys: Array, score: Array, positive: Array, scale: float, has_infinite: bool = False) -> bool:
    """Write each score and its label into a key. False if scaling would lose a tiny score's last digits."""
    if not scale:
        return False
    if scale != 1.0:
        try:
            with np.errstate(under="raise"):
                score = np.multiply(score, scale, out=keys, dtype=keys.dtype)
        except FloatingPointError:
            return False
    # Subtracting from 0 puts the highest score first, and makes -0.0 and 0.0 one key.
    np.subtract(0.0, score, out=keys)
    if has_infinite:
        keys.clip(-_INFINITE, _INFINITE, out=keys)
    bits = keys.view(_BITS[keys.itemsize])
    bits += bits & _MAGNITUDE[keys.itemsize]
    bits += positive
    return True


def _spans(rows: int, end_of_tie: Callable[[int], int], size: int) -> list[slice]:
    """Chunks of about `size` rows, stretched to the end of the tie they would split."""
    borders = [0]
    for part in threads.chunks(rows, max(size, threads.CHUNK)):
        if part.stop > borders[-1]:
            borders.append(end_of_tie(part.stop - 1))
    return [slice(*span) for span in pairwise(borders)]


def _labelled_run(bits: Array, scale: float) -> SortedRun:
    count = None
    # With heavy ties, one row for each distinct score and label does for all of them.
    if len(bits) > 2048 and 2 * np.count_nonzero(bits[:-1:64] == bits[1::64]) > len(bits) // 64 * 1.6:
        starts = np.append(0, np.flatnonzero(bits[1:] != bits[:-1]) + 1)
        bits, count = bits[starts], np.diff(starts, append=len(bits)).astype(float)
    positive = (bits.astype(np.uint8) & 1).view(bool)
    level = bits >> 1
    return SortedRun(
        Batch(actual=positive, count=count),
        partial(_decoded, bits, scale),
        _unless_all(level[1:] != level[:-1]),
    )


def _decoded(bits: Array, scale: float, positions: Any) -> Array:
    keys, magnitude = np.asarray(bits[positions]), _MAGNITUDE[bits.itemsize]
    negated = np.asarray((keys & ~magnitude) | ((keys & magnitude) >> 1)).view(_FLOATS[bits.itemsize])
    scaled = np.subtract(0.0, negated, dtype=float)
    if (is_infinite := np.abs(scaled) == _INFINITE).any():
        scaled = np.where(is_infinite, np.copysign(np.inf, scaled), scaled)
    return np.asarray(scaled if scale == 1 else scaled / scale)


def _unless_all(falls: Array) -> Array | None:
    return None if np.count_nonzero(falls) == len(falls) else falls


def falling_order(score: Array) -> tuple[Array, Array]:
    """The rows from the highest score down, and the scores in that order."""
    order = _falling_rows(score, None)[0]
    return order, gather(score, order)


def _falling_rows(score: Array, positive: Array | None) -> tuple[Array, Array, Array]:
    """The rows from the highest score down, which of them are positive, and after which the score falls.

    The row number and the label take the place of a key's lowest bits. Only where two shortened keys are equal
    are the scores themselves looked up, since that is slower than the sort.
    """
    rows = len(score)
    low_bits = max(rows - 1, 1).bit_length() + 1
    top, bottom = _falling_keys(np.array(extent(score)[::-1], score.dtype)).tolist()
    dropped = max((bottom - top).bit_length() + low_bits - 64, 0)
    keys = np.empty(rows, np.uint64)

    def fill(part: slice) -> None:
        key = _falling_keys(score[part]).astype(np.int64, copy=False)
        key -= top
        shortened = np.right_shift(key.view(np.uint64), dropped, out=keys[part])
        shortened <<= low_bits
        shortened |= np.arange(2 * part.start, 2 * part.stop, 2, dtype=np.uint64)
        if positive is not None:
            shortened |= positive[part]

    map_chunks(fill, rows)
    sort_in_place(keys)
    order, labels, falls = np.empty(rows, np.intp), np.empty(rows, np.uint8), np.ones(rows, bool)

    def unpack(part: slice) -> Array:
        """Returns the rows whose successor's score is higher after all."""
        span = slice(part.start, part.stop + 1)
        position = (keys[span].view(np.int64) & (1 << low_bits) - 1) >> 1
        order[part], labels[part] = position[: part.stop - part.start], keys[part].astype(np.uint8) & 1
        differs = falls[part][: len(position) - 1]
        np.greater_equal(keys[span][1:] ^ keys[span][:-1], 1 << low_bits, out=differs)
        unsure = np.flatnonzero(~differs) if dropped else np.empty(0, np.intp)
        if 2 * len(unsure) > len(position):
            scores = score.take(position)
            np.not_equal(scores[1:], scores[:-1], out=differs)
            return part.start + np.flatnonzero(scores[1:] > scores[:-1])
        own, following = score.take(position.take(unsure)), score.take(position.take(unsure + 1))
        differs[unsure] = own != following
        return part.start + unsure[following > own]

    # Rows whose shortened keys are equal may be out of order. Those are sorted again by their whole scores.
    if len(rises := np.concatenate(map_chunks(unpack, rows))):
        lowest = np.unique(keys[rises] >> low_bits) << low_bits
        starts, stops = (
            keys.searchsorted(lowest),
            keys.searchsorted(lowest | (1 << low_bits) - 1, side="right"),
        )
        lengths = stops - starts
        unsure = np.repeat(stops - lengths.cumsum(), lengths) + np.arange(lengths.sum())
        scores = score.take(order[unsure])
        mending = np.argsort(-scores)
        order[unsure], labels[unsure], scores = (
            order[unsure[mending]],
            labels[unsure[mending]],
            scores[mending],
        )
        falls[unsure[:-1]] = scores[1:] != scores[:-1]
    return order, labels.view(bool), falls


def _falling_keys(score: Array) -> Array:
    """Integers that rise as the score falls."""
    bits = (0.0 - score).view(_BITS[score.itemsize])
    bits ^= (bits >> (8 * score.itemsize - 1)) & _MAGNITUDE[score.itemsize]
    return bits


def runs_with_rows(
    scored: Scored, weight: Array | None, count: Array | None, size: int = 0
) -> list[SortedRun]:
    """Runs that carry their rows' weights, tags and positions."""
    rows = len(scored.score)
    if not rows:
        return []
    score = contiguous(scored.score)
    order, positive, falls = _falling_rows(score, scored.positive)
    masses = Batch(weight=weight, count=count).gathered(order)

    def end_of_tie(position: int) -> int:
        return position + int(falls[position:].argmax()) + 1

    def run(span: slice) -> SortedRun:
        origin = order[span]
        return SortedRun(
            masses[span].with_columns(actual=positive[span]),
            partial(_taken, score, origin),
            _unless_all(falls[span][:-1]),
            None if scored.tag is None else scored.tag.take(origin),
            origin,
        )

    return thread_map(run, _spans(rows, end_of_tie, size), rows)


def _taken(score: Array, origin: Array, positions: Any) -> Array:
    return np.asarray(score[origin[positions]], float) + 0.0
