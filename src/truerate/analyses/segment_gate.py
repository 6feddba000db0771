"""Requirements on every segment, and on the gap between segments."""

import math
from collections.abc import Callable

import numpy as np

from truerate.analyses.gaps import comparable_segments, extreme_pairs, gap_row
from truerate.analyses.margins import margin_of
from truerate.engine.batch import Array
from truerate.measures.family import Measured
from truerate.measures.inequality import Inequality
from truerate.measures.metric import Metric
from truerate.results.data import ReportData, SegmentValues
from truerate.results.estimates import Estimate, Key
from truerate.results.rows import FEWEST_ROWS, Record
from truerate.results.wording import counted
from truerate.stats import intervals, power
from truerate.stats.intervals import Level

# Simulated samples from which the rows that would settle a gap are estimated.
_DRAWS = 2000


def _in_all_columns(columns: list[SegmentValues], pick: Callable[[Measured], Array | None]) -> Array:
    """An entry for each segment of each column; NaN where `pick` gives None."""
    picked = ((pick(each.measured), len(each.rows)) for each in columns)
    return np.concatenate([np.full(size, np.nan) if array is None else array for array, size in picked])


def _unmeasured(columns: list[SegmentValues], metric: Metric, is_open: Array | None = None) -> str | None:
    """Why some segments say nothing. `is_open` narrows that to those which do not pass."""
    rows = np.concatenate([each.rows for each in columns])
    value = np.concatenate([each.measured.value for each in columns])
    among = rows > 0 if is_open is None else is_open
    if undefined := int((among & (rows >= FEWEST_ROWS) & np.isnan(value)).sum()):
        return f"{metric.id} is undefined in {counted(undefined, 'segment')}"
    if small := int((among & (rows < FEWEST_ROWS)).sum()):
        return f"{counted(small, 'segment')} of under {FEWEST_ROWS} rows cannot be judged"
    return None


def _widened(found: SegmentValues, side: int, level: Level, tests: int) -> Array:
    """Each segment's upper end, or with a negative `side` its lower one, at Bonferroni's level for so many tests."""
    each, usable = found.measured, comparable_segments(found, level)
    ends, (floor, ceiling) = np.full(len(each.value), np.nan), each.metric.bounds
    usual, wider = level.critical(usable.freedom), level.among(tests).critical(usable.freedom)
    se = usable.above if side > 0 else usable.below
    reach = wider * se
    if each.metric.counting:
        # Wilson's interval is not symmetric, so it is taken anew for the sample size that the usual end implies.
        share, end = (
            (x - floor) / (ceiling - floor) for x in (usable.value, usable.value + side * usual * se)
        )
        size = usual**2 * end * (1 - end) / (end - share) ** 2
        reach = np.fmax(
            reach, np.abs(intervals.wilson(share, size, wider)[side > 0] - share) * (ceiling - floor)
        )
    ends[usable.at] = np.clip(usable.value + side * reach, floor, ceiling)
    return ends


def in_each(report: ReportData, requirement: Inequality, model: str, repetition: float) -> Record:
    """A pass needs every segment's own interval. A failure allows for how many segments had the chance to fail."""
    metric, side, level = requirement.metric, requirement.direction, Level(report.settings["confidence"])
    columns = report.by_segment[model, metric.id]
    names = [name for each in columns for name in each.names]
    rows = np.concatenate([each.rows for each in columns])
    value = _in_all_columns(columns, lambda each: each.value) / (
        repetition if metric.shown_as == "amount" else 1.0
    )
    low = _in_all_columns(columns, lambda each: each.ends[0] if each.ends else None)
    high = _in_all_columns(columns, lambda each: each.ends[1] if each.ends else None)
    variance, is_shown = _in_all_columns(columns, lambda each: each.variance), rows >= FEWEST_ROWS
    # A segment passes if its worst end meets the bound, and fails if even its best end does not.
    worst, tests = low if side > 0 else high, max(int((is_shown & ~np.isnan(value)).sum()), 1)
    best = np.concatenate([_widened(each, side, level, tests) for each in columns])
    # A count or an infinite loss has no interval, and is judged by its value.
    is_exact = np.isinf(value) | (not metric.has_interval)
    worst, best = np.where(is_exact, value, worst), np.where(is_exact & is_shown, value, best)
    # A threshold that was tuned on these rows flatters the segments as it does the whole.
    part, expected = report.decisive(metric.id, model)
    whole = report.estimates.find(Key(model, metric.id))
    if part == "cross_fitted" and whole and metric.has_interval:
        drift = side * np.nan_to_num(expected.value - whole.value)
        worst, best = worst + side * min(drift, 0), best + side * max(drift, 0)
    is_open, fails = (rows > 0) & ~requirement.holds(worst), ~np.isnan(best) & ~requirement.holds(best)
    outcome = "fail" if fails.any() else "inconclusive" if is_open.any() else "pass"
    row: Record = {"outcome": outcome, "value": math.nan, "low": math.nan, "high": math.nan}
    row["reason"] = _unmeasured(columns, metric, is_open) if outcome == "inconclusive" else None
    low, high = (worst, best)[::side] if metric.has_interval else np.full((2, len(value)), np.nan)
    # The segment to name is the worst of those that fail, or else of those that are open, or else of all.
    for among in (fails, is_open & is_shown, is_shown):
        if (among := among & ~np.isnan(value)).any():
            at = int(np.flatnonzero(among)[np.argmin(side * value[among])])
            row |= {"where": names[at], "value": value[at], "low": low[at], "high": high[at]}
            break
    if outcome != "inconclusive" or "where" not in row or not is_open[at]:
        return row

    # More rows settle it by failing one segment whose value misses the bound, or without any, by passing them all.
    misses = is_shown & ~np.isnan(value) & ~requirement.holds(value)
    critical = level.among(tests).z if misses.any() else level.z
    estimates = np.array([value, np.sqrt(variance), low, high]).T[misses if misses.any() else rows > 0]
    margins = [margin_of(requirement, Estimate(*each), critical) for each in estimates]

    def chance(growth: float) -> float:
        chances = np.array([each.chance(growth) for each in margins])
        return float(1 - np.nanprod(1 - chances) if misses.any() else chances.prod())

    reach = abs((best if misses[at] else worst)[at] - value[at])
    return row | {
        "detectable": power.detectable(reach, math.sqrt(variance[at])),
        "growth": power.growth_needed(chance),
    }


def in_gap(report: ReportData, requirement: Inequality, model: str, repetition: float) -> Record:
    """A pass needs each column's gap within the bound. A failure allows for how many columns there are."""
    metric, level = requirement.metric, Level(report.settings["confidence"])
    columns = report.by_segment[model, metric.id]
    stricter, gaps = level.among(len(columns)), list[Record]()
    known = {row["column"]: row for row in report.rows_of("gaps", model) if row["metric"] == metric.id}
    for found in columns:
        gap = known.get(found.column) or gap_row(found, level)
        value = gap["difference"] / (repetition if metric.shown_as == "amount" else 1.0)
        low = min(gap["low"], gap_row(found, stricter)["low"]) if columns[1:] else gap["low"]
        ends = (low, gap["high"]) if metric.has_interval else (value, value)
        met = [bool(requirement.holds(end)) for end in ends]
        reason = _unmeasured([found], metric) or (
            "there is only one segment" if gap["segments"] < 2 else None
        )
        if np.isinf(found.measured.value).any():
            reason = f"{metric.id} is infinite in a segment"
        outcome = (
            "fail" if ends[0] >= 0 and not met[0] else "pass" if met[1] and not reason else "inconclusive"
        )
        gaps.append(
            {"outcome": outcome, "where": found.column, "value": value, "low": low, "high": gap["high"]}
            | {"reason": reason if outcome == "inconclusive" else None}
        )
    order = ("fail", "inconclusive", "pass")
    row = min(gaps, key=lambda gap: (order.index(gap["outcome"]), -np.nan_to_num(gap["value"], nan=-1.0)))
    is_over = row["value"] > requirement.bound
    is_blocked = any(gap["reason"] for gap in gaps) and not is_over
    if row["outcome"] != "inconclusive" or is_blocked or not math.isfinite(row["low"] + row["high"]):
        return row
    among = [
        found
        for found, gap in zip(columns, gaps, strict=True)
        if not is_over or gap["value"] > requirement.bound
    ]
    random = np.random.default_rng(0)
    needed = np.array([_growths(found, requirement.bound, level, len(columns), random) for found in among])
    reach = row["value"] - row["low"] if is_over else row["high"] - row["value"]
    return row | {
        "detectable": power.detectable(reach, (row["high"] - row["value"]) / level.z),
        "growth": np.quantile(
            needed.min(axis=0) if is_over else needed.max(axis=0), power.POWER, method="higher"
        ),
    }


def _growths(
    found: SegmentValues, bound: float, level: Level, columns: int, random: np.random.Generator
) -> Array:
    """For each simulated sample, how many times the rows would settle the gap. Correlated pairs rule out a formula."""
    usable, variance = comparable_segments(found, level), found.measured.variance
    implied = (usable.below + usable.above) / 2
    se = implied if variance is None else np.fmin(np.sqrt(variance[usable.at]), implied)
    reach = np.where(se > 0, np.maximum(se, np.minimum(usable.below, usable.above)), implied)
    upper, lower = extreme_pairs(usable.value, usable.value)
    paired, places = np.unique([upper, lower], return_inverse=True)
    noise = (random.normal(size=(_DRAWS, len(paired))) * se[paired])[:, places.reshape(2, -1)]
    noise, reach = noise[:, 0] - noise[:, 1], np.hypot(reach[upper], reach[lower])
    excess = usable.value[upper] - usable.value[lower] - bound
    if (is_over := excess > 0).any():
        # Segments that are also tested one by one share the level with those tests.
        count = len(usable.at)
        critical = level.among(columns * count * (count - 1) / (1 if count > 2 else 2)).z
        roots = ((critical * reach - noise) / excess)[:, is_over].min(axis=1)
    else:
        roots = ((level.z * reach + noise) / np.abs(excess)).max(axis=1)
    return np.square(np.maximum(np.nan_to_num(roots, nan=np.inf, posinf=np.inf), 1.0))
