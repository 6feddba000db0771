"""Where to cut a column of sorted values, and how to write each cut.

A cut is a position: the number of values at or below it.
"""

import math
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from decimal import ROUND_CEILING, Decimal

import numpy as np

from truerate.engine.batch import Array

# A column with up to so many distinct values is cut at each of them, and any other between so many quantiles.
MOST_CUTS, _QUANTILES = 256, 128
# The best cut is sought first at every so many positive rows, and then between those that leave room for it.
_STRETCH = 32
# A day, an hour, a minute, a second and its parts, in microseconds.
_TIME_STEPS = (86_400_000_000, 3_600_000_000, 60_000_000, 1_000_000, 1_000, 1)
# The last day of 9999 often stands for "no end", and cannot be rounded up.
_YEAR_10000 = 253_402_300_800_000_000


def quantile_cuts(ordered: Array) -> Array:
    """One cut between each two quantiles, at the roundest number there, so that rules read well."""
    marks = ordered[np.linspace(0, len(ordered) - 1, _QUANTILES + 1).astype(np.intp)]
    low, high = marks[:-1].astype(float), marks[1:].astype(float)
    with np.errstate(all="ignore"):
        step = 10 ** np.floor(np.log10(high - low))
        fine, coarse = (np.ceil(low / size) * size for size in (step, 10 * step))
        rounded = np.where(coarse < high, coarse, np.where(fine < high, fine, low))
    # A value that spans quantiles is common enough to deserve a cut on both sides.
    common = marks[1:][low == high]
    return np.concatenate(
        [ordered.searchsorted(rounded.astype(ordered.dtype), "right"), ordered.searchsorted(common)]
    )


def best_cuts(ordered: Array, hits: Array, g_values: Sequence[float], least_rows: int) -> list[int]:
    """For each g, the cuts that give the best `<=` and the best `>` of all.

    `hits` holds the values of the positive rows, and is sorted as `ordered` is.
    """
    rows, cuts = len(ordered), []
    if least_rows >= rows:
        return []

    def between(low: np.generic, high: np.generic) -> Array:
        return hits[hits.searchsorted(low, "right") : hits.searchsorted(high)]

    def up_to(values: Array) -> tuple[Array, Array]:
        return hits.searchsorted(values, "right"), ordered.searchsorted(values, "right")

    def down_to(values: Array) -> tuple[Array, Array]:
        return len(hits) - hits.searchsorted(values), rows - ordered.searchsorted(values)

    # Past the value that reaches the least support, only a positive row's value can be a gain.
    if (first := ordered[least_rows - 1]) < ordered[-1]:
        cuts += _best_sizes(np.append(first, between(first, ordered[-1])), up_to, g_values)
    if (first := ordered[-least_rows]) > ordered[0]:
        sizes = _best_sizes(np.append(first, between(ordered[0], first)[::-1]), down_to, g_values)
        cuts += [rows - size for size in sizes]
    return cuts


def _best_sizes(
    values: Array, covered: Callable[[Array], tuple[Array, Array]], g_values: Sequence[float]
) -> list[int]:
    """For each g, the rows of the best of some values. `covered` gives their positives and rows, which rise."""
    g, starts = np.array(g_values, float)[:, None], np.arange(0, len(values), _STRETCH)
    tp, sizes = covered(np.append(values[starts], values[-1]))
    divisors = sizes - tp + g
    # No value in a stretch has more positives than its end, or fewer negatives than its start.
    may_hold_best = (tp[1:] / divisors[:, :-1] >= (tp / divisors).max(axis=1, keepdims=True)).any(axis=0)
    tp, sizes = covered(values.take(starts[may_hold_best, None] + np.arange(_STRETCH), mode="clip").ravel())
    return [int(sizes[(tp / (sizes - tp + each)).argmax()]) for each in g_values]


def short_number(low: np.generic, high: np.generic | None) -> int | float:
    """The number with the fewest digits from `low` up to but not including `high`."""
    start = low.item()
    beyond = start + (1 if float(start).is_integer() else abs(start) / 100)
    stop = beyond if high is None else high.item()
    if start <= 0 < stop:
        return 0
    if start == -math.inf:
        start = max(2 * stop - 1, float(np.finfo(low.dtype).min))  # type: ignore[type-var]
    if math.isinf(start):
        return start
    digits = Decimal(repr(start))
    for exponent in range(digits.adjusted() + 1, digits.adjusted() - 17, -1):
        rounded = digits.quantize(Decimal(1).scaleb(exponent), ROUND_CEILING)
        whole = rounded == rounded.to_integral_value() and (isinstance(start, int) or abs(rounded) < 1e15)
        cut = int(rounded) if whole else float(rounded)
        # Libraries differ on whether a float32 column is compared in single or in double precision.
        with np.errstate(over="ignore"):
            if start <= cut < stop and (low.dtype != np.float32 or float(np.float32(cut)) < stop):
                return cut
    return start


def short_date(low: np.generic, high: np.generic | None, *, with_time: bool) -> str:
    """The roundest moment from `low` up to but not including `high`, which are microseconds since 1970."""
    start = int(low.item())
    stop = min(start + _TIME_STEPS[0], _YEAR_10000) if high is None else high.item()
    cut = next(rounded for step in _TIME_STEPS if (rounded := -(-start // step) * step) < stop)
    moment = datetime(1970, 1, 1) + timedelta(microseconds=cut)
    if not with_time:
        return moment.date().isoformat()
    return moment.isoformat(" ", "auto" if cut % _TIME_STEPS[2] else "minutes")
