"""The order of rows by whole-number codes, such as those of their segments or groups."""

from itertools import pairwise

import numpy as np

from truerate.engine import threads
from truerate.engine.batch import Array
from truerate.engine.sorting import sort_in_place
from truerate.engine.threads import map_chunks, thread_map

# Up to this many codes are sorted by counting.
FEW_CODES = 4096


def stable_order(codes: Array) -> tuple[Array, Array]:
    """The rows in rising order of whole numbers from 0, and the numbers in that order."""
    row_bits, keys = len(codes).bit_length(), np.empty(len(codes), np.int64)

    def fill(part: slice) -> None:
        np.left_shift(codes[part], row_bits, out=keys[part], dtype=np.int64)
        keys[part] |= np.arange(part.start, part.stop)

    map_chunks(fill, len(codes))
    sort_in_place(keys)
    ordered = np.empty(len(codes), codes.dtype)

    def unpack(part: slice) -> None:
        np.right_shift(keys[part], row_bits, out=ordered[part], casting="unsafe")
        keys[part] &= (1 << row_bits) - 1

    map_chunks(unpack, len(codes))
    return keys, ordered


def by_code(codes: Array, count: int) -> tuple[Array, list[slice]]:
    """The rows in rising order of codes below `count`, and where in that order each code's rows are."""
    if count > FEW_CODES:
        order, ordered = stable_order(codes)
        borders = [*ordered.searchsorted(np.arange(count, dtype=codes.dtype)).tolist(), len(codes)]
        return order, [slice(*ends) for ends in pairwise(borders)]
    # Each chunk is sorted by counting, and its rows of each code follow those of the chunks before.
    parts, small = threads.chunks(len(codes)), codes.astype(np.min_scalar_type(count), copy=False)
    sizes = np.array(thread_map(lambda part: np.bincount(small[part], minlength=count), parts, len(codes)))
    ends = sizes.T.cumsum().reshape(count, -1).T
    shifts, order = ends - sizes.cumsum(axis=1), np.empty(len(codes), np.intp)

    def place(at: int) -> None:
        rows = np.argsort(small[parts[at]], kind="stable")
        rows += parts[at].start
        order[shifts[at].repeat(sizes[at]) + np.arange(len(rows))] = rows

    thread_map(place, range(len(parts)), len(codes))
    return order, [slice(*span) for span in pairwise([0, *ends[-1].tolist()])]
