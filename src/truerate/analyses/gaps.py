"""The gap between a column's highest segment and its lowest, allowing for how many there were to choose from."""

import math
from typing import NamedTuple

import numpy as np

from truerate.analyses.segments import by_likeness, counted_size
from truerate.engine.batch import Array
from truerate.measures.family import Measured
from truerate.measures.registry import METRICS
from truerate.results.data import ReportData, SegmentValues
from truerate.results.rows import FEWEST_ROWS, Record, plain, record
from truerate.stats import significance
from truerate.stats.intervals import Level
from truerate.tasks.registry import task_named

# Only so many segments from each end are paired. Any other pair is less far apart, and less surely.
_MOST_PAIRED = 12
# A pair may be named for the size of its gap once its p-value is this far below the level.
_WELL_BELOW = 100


class Comparable(NamedTuple):
    """The segments that can be compared, with the standard errors that their intervals imply on each side."""

    # Their positions among all the column's segments.
    at: Array
    value: Array
    below: Array
    above: Array
    freedom: Array


def comparable_segments(found: SegmentValues, level: Level) -> Comparable:
    each = found.measured
    at = np.flatnonzero((found.rows >= FEWEST_ROWS) & np.isfinite(each.value))
    value, freedom = each.value[at], np.full(len(at), 1e9)
    if each.ends is None:
        exact = np.full(len(at), np.nan if each.metric.has_interval else 0.0)
        return Comparable(at, value, exact, exact, freedom)
    if each.size is not None and not each.metric.counting:
        freedom = np.fmax(each.size[at] - 1, 1.0)
    if each.freedom is not None:
        freedom = np.fmin(freedom, np.maximum(each.freedom[at], 1.0))
    critical = level.critical(freedom)
    low, high = (end[at] for end in each.ends)
    return Comparable(
        at, value, np.maximum(value - low, 0) / critical, np.maximum(high - value, 0) / critical, freedom
    )


def extreme_pairs(upper: Array, lower: Array) -> tuple[Array, Array]:
    """Each of those with the highest `upper`, against each other one among those with the lowest `lower`."""
    first, second = np.argsort(-upper)[:_MOST_PAIRED], np.argsort(lower)[:_MOST_PAIRED]
    rows, columns = np.nonzero(first[:, None] != second)
    return first[rows], second[columns]


class Pairs(NamedTuple):
    """Positions among the comparable segments, the difference's standard error towards 0, and its p-value."""

    upper: Array
    lower: Array
    se: Array
    freedom: Array
    p_value: Array


def _tested(each: Measured, usable: Comparable, upper: Array, lower: Array) -> Pairs:
    # Welch's degrees of freedom would trust a few groups that happen to agree, so these are Hsu's.
    freedom = np.minimum(usable.freedom[upper], usable.freedom[lower])
    se = np.hypot(usable.below[upper], usable.above[lower])
    p_value = significance.two_sided(usable.value[upper] - usable.value[lower], se, freedom)
    if each.size is not None and each.variance is not None:
        # The smaller segment may vary too little by chance, so it is also tested as if it were like the other.
        first, second, metric = usable.at[upper], usable.at[lower], each.metric
        value, variance = each.powered()
        size = counted_size(each, np.full(len(value), np.median(usable.value)))
        own, other = np.where(size[first] <= size[second], [first, second], [second, first])
        alike = variance[other] * (size[other] / size[own] + 1)
        # Two small samples vary more around their common share than it implies, by N/(N − 1).
        shrunk = np.maximum(1 - 1 / (size[own] + size[other]), 0.5)
        likeness = by_likeness(
            metric, value[own], value[other], size[own] * shrunk, size[other] * shrunk, alike
        )
        p_value = np.maximum(p_value, np.nan_to_num(likeness))
    return Pairs(upper, lower, se, freedom, np.nan_to_num(p_value, nan=1.0))


def _clearest_pairs(each: Measured, usable: Comparable, level: Level) -> Pairs:
    critical = level.critical(usable.freedom)
    upper, lower = extreme_pairs(
        usable.value - critical * usable.below, usable.value + critical * usable.above
    )
    is_apart = usable.value[upper] > usable.value[lower]
    return _tested(each, usable, upper[is_apart], lower[is_apart])


def _largest_possible(each: Measured, usable: Comparable, level: Level) -> float:
    """The gap's upper end: the highest over all pairs. The true extremes are among them, so it needs no allowance."""
    span = each.metric.bounds[1] - each.metric.bounds[0]
    if np.isnan(usable.below + usable.above).any():
        return span
    critical = level.critical(usable.freedom)
    above, below = critical * usable.above, critical * usable.below
    upper, lower = extreme_pairs(usable.value + above, usable.value - below)
    reached = usable.value[upper] - usable.value[lower] + np.hypot(above[upper], below[lower])
    return min(float(reached.max()), span)


def gap_row(
    found: SegmentValues,
    level: Level,
    one_by_one: list[Record] | None = None,
    prevalence: Measured | None = None,
) -> Record:
    """`one_by_one` are the segments' tests against the rest, which see a single odd one sooner than pairs do."""
    each, usable, alpha = found.measured, comparable_segments(found, level), 1 - level.confidence
    count, values = len(usable.at), usable.value
    row = record(column=found.column, metric=each.metric.id, segments=count, follows_prevalence=False)
    row |= dict.fromkeys(
        ("difference", "ratio", "low", "high", "p_value", "highest_value", "lowest_value"), math.nan
    )
    row |= dict.fromkeys(("highest", "lowest", "above", "below", "outlier"))
    tested = [own for own in one_by_one or () if own["p_value"] >= 0]
    by_rest = significance.simes(np.array([own["p_value"] for own in tested])) if tested else math.nan
    if count < 2:
        return record(**row | {"p_value": by_rest})
    # Among equal values, the highest and the lowest are still two segments.
    top, bottom = int(values.argmax()), count - 1 - int(values[::-1].argmin())
    difference = float(values[top] - values[bottom])
    row |= {
        "difference": difference,
        "highest": found.names[usable.at[top]],
        "lowest": found.names[usable.at[bottom]],
    }
    row |= {"highest_value": values[top], "lowest_value": values[bottom]}
    row["ratio"] = values[bottom] / values[top] if values[bottom] >= 0 and values[top] > 0 else math.nan
    if np.count_nonzero(usable.below + usable.above >= 0) < 2 or not each.metric.has_interval:
        return record(**row | {"p_value": by_rest})

    # With two segments the two kinds of test are one. Otherwise they share the level.
    kinds = 2 if tested and count > 2 else 1
    tests = kinds * count * (count - 1) / 2
    pairs = _clearest_pairs(each, usable, level.among(tests))
    adjusted = np.minimum(pairs.p_value * tests, 1.0)
    p_value = float(np.fmin(adjusted.min(initial=1.0), by_rest * kinds if kinds > 1 else 1.0))
    low = 0.0
    if p_value <= alpha:
        # Miettinen's test-based end, for when the test that rejects is not the interval's own.
        sure = 1 - level.z / Level(1 - max(p_value, 1e-15)).z
        low = sure * abs(min(tested, key=lambda own: own["p_value"])["difference"]) if tested else 0.0
    if (adjusted <= alpha).any():
        apart = values[pairs.upper] - values[pairs.lower]
        ends = np.where(adjusted <= alpha, apart - level.among(tests).critical(pairs.freedom) * pairs.se, 0.0)
        best = int(np.where(adjusted <= max(alpha / _WELL_BELOW, adjusted.min()), ends, -np.inf).argmax())
        low = float(ends.max())
        row |= _named(found, usable, int(pairs.upper[best]), int(pairs.lower[best]))
        if prevalence is not None:
            shares = found._replace(measured=prevalence)
            row["follows_prevalence"] = _is_higher(
                shares, usable.at[[pairs.upper[best], pairs.lower[best]]], level
            )
    high = max(_largest_possible(each, usable, level), difference)
    return record(**row | {"low": min(low, difference), "high": high, "p_value": p_value})


def _named(found: SegmentValues, usable: Comparable, upper: int, lower: int) -> Record:
    above, below = (found.names[usable.at[at]] for at in (upper, lower))
    if len(usable.at) == 2:
        is_above = found.measured.metric.direction < 0
    else:
        is_above = usable.value[upper] + usable.value[lower] > 2 * np.median(usable.value)
    return {"above": above, "below": below, "outlier": above if is_above else below}


def _is_higher(found: SegmentValues, pair: Array, level: Level) -> bool:
    usable = comparable_segments(found, level)
    upper, lower = usable.at.searchsorted(pair[:, None])
    is_higher = usable.value[upper] > usable.value[lower]
    return bool(
        is_higher[0] and _tested(found.measured, usable, upper, lower).p_value[0] <= 1 - level.confidence
    )


def adjust_p_values(report: ReportData) -> None:
    """Holm's adjustment over all models, columns and metrics, in which the ranking metric has half of the level.

    A segment is flagged only within a gap that is real by this, so the one level covers all that is said of segments.
    """
    rows = report.rows_of("gaps")
    p_values = np.array([row["p_value"] for row in rows])
    is_tested = ~np.isnan(p_values)
    is_ranking = np.array([row["metric"] == report.settings["metric"] for row in rows], bool)[is_tested]
    weights = 1 / np.where(is_ranking, is_ranking.sum(), (~is_ranking).sum())
    p_values[is_tested] = significance.weighted_holm(p_values[is_tested], weights)
    by_gap = {}
    for row, adjusted in zip(rows, plain(p_values), strict=True):
        row["p_adjusted"] = by_gap[row["model"], row["column"], row["metric"]] = adjusted
    for row in report.rows_of("segments") + report.rows_of("segment_rates"):
        row["p_adjusted"] = by_gap[row["model"], row["column"], row["metric"]]


def is_real(report: ReportData, row: Record) -> bool:
    return bool(row["p_adjusted"] <= 1 - report.settings["confidence"])


def severity(report: ReportData, row: Record) -> tuple[int, float]:
    """A sort key: gaps in error rates rank highest and those that prevalence explains lowest; then by the low end."""
    if row["follows_prevalence"]:
        kind = 0
    elif row["metric"] in task_named(report.task).gaps_of_cases:
        kind = 1
    else:
        kind = 3 if METRICS[row["metric"]].counting else 2
    return kind, row["low"] if row["low"] > 0 else 0.0
