"""Rows laid out so that each unit's lie together, which makes a sum by unit a pass over one chunk at a time."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import reduce
from itertools import combinations_with_replacement, pairwise

import numpy as np

from truerate.engine.adjacent_units import LARGE, MATRIX_ROWS, unit_borders
from truerate.engine.batch import Array, Batch, gather
from truerate.engine.code_order import FEW_CODES, by_code, stable_order
from truerate.engine.passes import Totals
from truerate.engine.sums import dot, extent, weighted
from truerate.engine.threads import chunks, map_chunks, thread_map


def without_gaps(codes: Array) -> Array:
    """Whole numbers as their ranks."""
    lowest, highest = extent(codes)
    if not 0 <= lowest <= highest <= 16 * len(codes):
        return np.unique(codes, return_inverse=True)[1]
    occurs = np.zeros(int(highest) + 1, bool)
    map_chunks(lambda part: occurs.__setitem__(codes[part], True), len(codes))
    return gather(np.cumsum(occurs) - 1, codes)


def by_unit(batch: Batch) -> Batch:
    """Each unit's rows together, and small units in the order of their size. The codes must have few gaps."""
    if batch.unit is None:
        return batch
    # The first rows of a shuffled table settle it.
    if not any((unit[1:] < unit[:-1]).any() for unit in (batch.unit[:1000], batch.unit)):
        moved = by_size(batch.unit)
        return batch if moved is None else batch.gathered(moved)
    if (count := int(extent(batch.unit)[1]) + 1) <= min(FEW_CODES, len(batch) // LARGE):
        return batch.gathered(by_code(batch.unit, count)[0])
    unit, halves = batch.unit, chunks(len(batch), len(batch) // 2 + 1)
    sizes = reduce(
        np.add, thread_map(lambda half: np.bincount(unit[half], minlength=count), halves, len(batch))
    )
    ranked = np.argsort(_kinds(sizes), kind="stable").astype(batch.unit.dtype)
    rank = np.empty(len(ranked), np.min_scalar_type(len(ranked)))
    rank[ranked] = np.arange(len(ranked))
    order, ranks = stable_order(gather(rank, batch.unit))
    return batch.with_columns(unit=None).gathered(order).with_columns(unit=gather(ranked, ranks))


def _kinds(sizes: Array) -> Array:
    """The units' sizes, capped so that they fit bytes, which NumPy sorts in one pass."""
    return np.minimum(sizes, LARGE).astype(np.uint8)


def by_size(unit: Array) -> Array | None:
    """For units that lie together, the rows in the order of their unit's size; None if that gains nothing."""
    if len(unit) < 4 * MATRIX_ROWS:
        return None
    kinds = _kinds(sizes := np.diff(unit_borders(unit)))
    return np.argsort(kinds.repeat(sizes), kind="stable") if (kinds[1:] < kinds[:-1]).any() else None


def whole_units(batch: Batch, size: int) -> list[slice]:
    """Chunks of about that size, none of which splits a unit."""
    parts = chunks(len(batch), size)
    if (unit := batch.unit) is None or len(parts) == 1:
        return parts
    starts = {bisect_left(unit, True, 0, part.start, key=unit[part.start].__eq__) for part in parts}
    return [slice(*ends) for ends in pairwise([*sorted(starts), len(batch)])]


def unit_sums(values: Iterable[Array], batch: Batch) -> Totals:
    """Each output's influence values, summed over the rows of each unit."""
    units = batch.units
    mass = batch.weight if units is None else batch.mass()
    by_row = (weighted(each, mass).astype(float, copy=False) for each in values)
    return Totals([*by_row], batch.count) if units is None else Totals([*map(units.sums, by_row)])


def pooled(parts: Iterable[tuple[Array, list[Array]]]) -> Totals:
    """Add up the totals of several sets of units, which may overlap. Each part is the units' codes and their sums."""
    codes, outputs = zip(*parts, strict=True)
    unit = without_gaps(np.concatenate(codes))
    return Totals([np.bincount(unit, np.concatenate(each)) for each in zip(*outputs, strict=True)])


def _copied(totals: Totals) -> list[Array]:
    return [weighted(each, totals.copies) for each in totals.outputs]


def squares(totals: Totals) -> Array:
    return np.array([*map(dot, _copied(totals), totals.outputs)])


def squares_and_cubes(totals: Totals) -> Array:
    pairs = zip(_copied(totals), totals.outputs, strict=True)
    return np.array([[dot(copied, each), dot(copied, each * each)] for copied, each in pairs])


def products(totals: Totals) -> Array:
    """The sums of products of every two outputs, as a matrix."""
    copied, found = _copied(totals), np.empty((len(totals.outputs),) * 2)
    for first, second in combinations_with_replacement(range(len(found)), 2):
        found[first, second] = found[second, first] = dot(copied[first], totals.outputs[second])
    return found
