"""The Poisson bootstrap: a resample gives each row, or each unit, a random whole number of copies."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cache

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.threads import chunks, thread_map
from truerate.stats.intervals import Level

# Weights per block of resamples.
_BLOCK = 1 << 19


@cache
def _poisson_table() -> Array:
    """The number of copies for each value of sixteen random bits."""
    through = np.cumsum([math.exp(-1) / math.factorial(copies) for copies in range(12)])
    return through.searchsorted((np.arange(1 << 16) + 0.5) / (1 << 16)).astype(np.uint8)


def _copies(batch: Batch, unit: Array | None, resamples: int, random: np.random.Generator) -> Array:
    if unit is None and batch.count is not None:
        return random.poisson(batch.count, (resamples, len(batch)))
    units = len(batch) if unit is None else int(unit.max(initial=0)) + 1
    bits = random.bit_generator.random_raw(resamples * units // 4 + 1).view(np.uint16)
    copies = _poisson_table().take(bits[: resamples * units]).reshape(resamples, units)
    if unit is None:
        return copies
    return copies.take(unit, axis=1) if batch.count is None else copies.take(unit, axis=1) * batch.count


def resampled_sums(
    batch: Batch, summers: Sequence[Callable[[Array], Array]], resamples: int, seed: tuple[int, ...]
) -> list[Array]:
    """Each function of the weights (resamples by rows), with the resamples along the first axis.

    The same rows and seed give the same resamples, which is what pairs two models.
    """
    from threadpoolctl import threadpool_limits

    unit = None if batch.unit is None else np.unique(batch.unit, return_inverse=True)[1]

    def block(part: slice) -> list[Array]:
        copies = _copies(batch, unit, part.stop - part.start, np.random.default_rng([*seed, part.start]))
        weights = copies if batch.weight is None else copies * batch.weight
        return [summer(weights) for summer in summers]

    parts = chunks(resamples, max(_BLOCK // max(len(batch), 1), 1))
    # The blocks already keep every core busy.
    with threadpool_limits(1) if len(parts) > 1 else nullcontext():
        blocks = thread_map(block, parts, resamples * len(batch))
    return [np.concatenate(of_summer) for of_summer in zip(*blocks, strict=True)]


def percentiles(values: Array, confidence: float) -> tuple[Array, Array, Array]:
    """The variance and the two ends over the first axis; NaN where under half the resamples are defined."""
    defined = np.isfinite(values)
    count = defined.sum(axis=0)
    ordered = np.sort(np.where(defined, values, np.inf), axis=0)
    tail = np.floor((count + 1) * (1 - confidence) / 2 - 1).clip(min=0).astype(int)
    low, high = np.take_along_axis(ordered, np.array([tail, count - 1 - tail]), axis=0)
    mean = np.where(defined, values, 0.0).sum(axis=0) / count
    variance = np.square(np.where(defined, values - mean, 0.0)).sum(axis=0) / (count - 1)
    blank = np.where(2 * count < len(values), np.nan, 0.0)
    return variance + blank, low + blank, high + blank


def bca_ends(
    value: float, resampled: Array, left_out: Array, units: float, level: Level
) -> tuple[float, float]:
    """Efron's bias-corrected and accelerated ends, with Student's allowance for few units (Hesterberg).

    `left_out` holds the jackknife's values. The ends always hold the value itself.
    """
    from scipy.special import ndtr, ndtri

    count, left_out = len(resampled), left_out[np.isfinite(left_out)]
    is_tied = np.isclose(resampled, value, rtol=1e-12, atol=0)
    below = (np.count_nonzero((resampled < value) & ~is_tied) + np.count_nonzero(is_tied) / 2 + 0.5) / (
        count + 1
    )
    pulls = left_out.sum() / max(len(left_out), 1) - left_out
    skew = np.nan_to_num((pulls**3).sum() / (6 * (pulls @ pulls) ** 1.5))
    reach = level.critical(units - 1) * math.sqrt(units / max(units - 1, 1))
    shifted = ndtri(below) + np.array([-reach, reach])
    shares = ndtr(ndtri(below) + shifted / np.maximum(1 - skew * shifted, 1e-9))
    # Both corrections are noisy on few rows, so they may widen the plain percentile interval but never narrow it.
    plain = ndtr(np.array([-level.z, level.z]))
    first, last = min(shares[0], plain[0]), max(shares[1], plain[1])
    places = np.array([math.floor(first * (count + 1)), math.ceil(last * (count + 1))]).clip(1, count) - 1
    low, high = np.sort(resampled)[places].tolist()
    if ndtr(-reach) * (count + 1) < 1:
        # No resample of a few units lies as far out as Student's quantile calls for, so the t interval adds to it.
        distance = float(reach * resampled[np.isfinite(resampled)].std())
        low, high = min(low, value - distance), max(high, value + distance)
    return min(low, value), max(high, value)
