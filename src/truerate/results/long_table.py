"""Writing measured values into the Report's long table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from truerate.engine.batch import Array
from truerate.measures.family import Measured
from truerate.results.estimates import Estimates


def write(
    estimates: Estimates,
    model: str | Sequence[str],
    measured: list[Measured],
    rows: Array,
    part: str = "all",
    **named: Sequence[str],
) -> None:
    """`named` is `fold=`, `segment=` or `period=`, with each slice's name, and `model` may name each too.

    Slices without rows are left out.
    """
    if not measured:
        return
    if not isinstance(model, str):
        named["model"] = model
    widths = [len(each.labels) if each.labels else 1 for each in measured]
    kept = np.flatnonzero(rows) if named else np.arange(len(rows))

    def gathered(arrays: list[Any], blank: Any, dtype: Any = float) -> Array:
        table = np.full((len(rows), sum(widths)), blank, dtype)
        start = 0
        for array, width in zip(arrays, widths, strict=True):
            if array is not None:
                table[:, start : start + width] = (
                    array if isinstance(array, str) else array.reshape(len(rows), width)
                )
            start += width
        return table[kept]

    value = gathered([each.value for each in measured], np.nan)
    low, high = (gathered([each.ends and each.ends[end] for each in measured], np.nan) for end in (0, 1))
    se = np.sqrt(gathered([each.variance for each in measured], np.nan))
    bounded = np.isfinite(value) & np.isfinite(low) & np.isfinite(high)
    reason = gathered([each.reason for each in measured], None, object)
    reason[np.isnan(value) & np.equal(reason, None)] = "the numbers are too large or too few to compute it"  # type: ignore[call-overload]
    each_slice = sum(widths)
    estimates.extend(
        value.size,
        metric=[each.metric.id for each, width in zip(measured, widths, strict=True) for _ in range(width)]
        * len(kept),
        label=[label for each in measured for label in each.labels or [None]] * len(kept),
        part=part,
        value=value,
        se=np.where(np.isfinite(value) & np.isfinite(se), se, np.nan),
        # Rounding must not leave a value outside its own interval.
        low=np.where(bounded, np.minimum(low, value), np.nan),
        high=np.where(bounded, np.maximum(high, value), np.nan),
        method=np.where(bounded, gathered([each.method for each in measured], None, object), None),  # type: ignore[call-overload]
        n=rows[kept].astype(np.int64).repeat(each_slice),
        reason=reason,
        **{"model": model}
        | {key: np.array(names, dtype=object)[kept].repeat(each_slice) for key, names in named.items()},
    )
