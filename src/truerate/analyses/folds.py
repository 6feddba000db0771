"""The mean and the standard deviation over folds."""

from collections.abc import Sequence

import numpy as np

from truerate.engine.batch import Array
from truerate.errors import listing
from truerate.measures.family import Measured, undefined_reasons
from truerate.stats.design import Design


def over_folds(
    by_fold: Measured, pooled: Measured, names: Sequence[str], rows: Array, design: Design
) -> tuple[Measured, Measured]:
    defined = ~np.isnan(by_fold.value)
    count = defined.sum(axis=0, keepdims=True)

    def total(per_fold: Array) -> Array:
        return np.where(defined, per_fold, 0.0).sum(axis=0, keepdims=True)

    omitted = _left_out(by_fold, names)
    mean = Measured(by_fold.metric, total(by_fold.value) / count, omitted, by_fold.labels)
    spread = np.sqrt(total(np.square(by_fold.value - mean.value)) / np.where(count > 1, count - 1, np.nan))
    # Equal values leave only the rounding of their mean.
    spread = np.where(spread < 1e-14 * np.abs(mean.value), 0.0, spread)
    why = undefined_reasons(
        (count < 2, "fewer than two folds have it"), (np.isnan(spread), "a fold's value is infinite")
    )
    why = np.where(np.isnan(spread), why, omitted)
    deviation = Measured(by_fold.metric, spread, why, by_fold.labels)
    if by_fold.variance is None or pooled.variance is None or pooled.ends is None:
        return mean, deviation

    if by_fold.add_interval and by_fold.size is not None and by_fold.other_size is not None:
        mean.variance = design.of_rows(total(by_fold.variance) / count**2)
        mean.size, mean.other_size = (
            count**2 / design.of_rows(total(1 / size)) for size in (by_fold.size, by_fold.other_size)
        )
        if by_fold.freedom is not None:
            mean.freedom = total(by_fold.freedom + 1) / design.repetition - 1
        by_fold.add_interval(mean, design.level)
        return mean, deviation
    # The pooled interval, moved to the mean and widened where folds are uneven or left out.
    widening = np.sqrt(total(rows.sum() / rows.reshape(-1, *[1] * (defined.ndim - 1))) / count**2)
    low, high = (
        np.clip(mean.value + (end - pooled.value) * widening, *mean.metric.bounds) for end in pooled.ends
    )
    mean.variance, mean.ends, mean.method = pooled.variance * widening**2, (low, high), pooled.method
    return mean, deviation


def _left_out(by_fold: Measured, names: Sequence[str]) -> Array:
    undefined = np.isnan(by_fold.value).reshape(len(names), -1)
    reasons = np.full(undefined.shape[1], None, dtype=object)
    for column in np.flatnonzero(undefined.any(axis=0)):
        folds = np.flatnonzero(undefined[:, column]).tolist()
        cause = None if by_fold.reason is None else by_fold.reason.reshape(len(names), -1)[folds[0], column]
        named = listing((names[fold] for fold in folds), 5)
        which = "every fold" if len(folds) == len(names) else f"fold {named}"
        reasons[column] = f"leaves out {which}: {cause or 'undefined'}"
    return reasons.reshape(1, *by_fold.value.shape[1:])
