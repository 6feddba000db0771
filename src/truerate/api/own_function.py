"""The bootstrap interval of a user's own function of outcomes and predictions."""

import inspect
import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from truerate.encoding.prepare import prepare
from truerate.engine.batch import Array, Batch
from truerate.errors import InputError, cut_short
from truerate.io.distributed import refuse_spark
from truerate.options import EvaluateOptions
from truerate.results.estimates import Estimate
from truerate.stats.design import TOO_FEW_UNITS
from truerate.stats.intervals import Level
from truerate.stats.resampling import bca_ends
from truerate.tasks.registry import TASKS

# Each resample hands the function every row that `count` stands for.
MAX_COUNTED_ROWS = 10_000_000
_TAKEN = ("weight", "count", "group", "confidence", "interval", "resamples", "seed")
# The skew of the estimate comes from leaving out each of so many sets of units in turn.
_JACKKNIFE_SETS = 100


def estimate_function(
    function: Callable[..., Any], actual: Any, prediction: Any, given: Mapping[str, Any]
) -> Estimate:
    options = _checked(given)
    refuse_spark([actual, prediction], "An argument")
    columns = [_indexable(each) for each in (actual, prediction)[: 1 if prediction is None else 2]]
    batch = _rows(columns, options)
    call = _Call(function, columns, batch, None if batch.weight is None else _weight_keyword(function))
    value, rows = call(np.ones(len(batch), int)), len(batch)
    if not math.isfinite(value):
        return Estimate(value, n=rows, reason=f"the function returns {value}")
    unit = np.arange(rows) if batch.unit is None else np.unique(batch.unit, return_inverse=True)[1]
    if (units := int(unit.max()) + 1) < 2:
        return Estimate(value, n=rows, reason=TOO_FEW_UNITS)
    random = np.random.default_rng(options.seed)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        # The call on all rows has given the function's warnings once already.
        warnings.simplefilter("ignore")
        draws = (
            np.bincount(random.integers(units, size=units), minlength=units) for _ in range(options.resamples)
        )
        resampled = np.array([call.or_nan(copies[unit]) for copies in draws])
        known, reason = resampled[~np.isnan(resampled)], None
        if len(known) < len(resampled):
            what = f"{call.failure} in {len(resampled) - len(known):,} of {len(resampled):,} resamples"
            if 2 * len(known) < len(resampled):
                return Estimate(value, n=rows, reason=f"no interval, since the function {what}")
            reason = f"the function {what}, which the interval leaves out"
        if not known.max() - known.min() > 1e-12 * abs(value):
            return Estimate(value, n=rows, reason="no interval, since every resample gives the same value")
        sets = (random.permutation(units) % _JACKKNIFE_SETS)[unit]
        left_out = np.array([call.or_nan((sets != each).astype(int)) for each in range(sets.max() + 1)])
        sizes = np.bincount(unit, batch.weight)
        low, high = bca_ends(
            value, known, left_out, sizes.sum() ** 2 / (sizes @ sizes), Level(options.confidence)
        )
        return Estimate(value, float(known.std(ddof=1)), low, high, "BCa bootstrap", rows, reason)


def _checked(given: Mapping[str, Any]) -> EvaluateOptions:
    interval = given.get("interval")
    options = EvaluateOptions.from_keywords(
        {**given, "interval": "bootstrap" if interval in (None, "auto") else interval}
    )
    for name in options.changed(*(name for name in given if name not in _TAKEN)):
        raise InputError(
            f"{name}= has no effect on a function of your own. Leave it out, or use it inside the function."
        )
    if options.interval != "bootstrap":
        raise InputError("A function of your own can only have a bootstrap interval. Leave interval= out.")
    return options


def _indexable(values: Any) -> Any:
    """Frames, series, sparse matrices and tensors stay what they are."""
    if not hasattr(values, "shape") and isinstance(values, list | tuple | range):
        try:
            plain = np.array(values)
        except ValueError:
            plain = None
        # NumPy would turn numbers beside text into text.
        is_text = plain is not None and plain.dtype.kind == "U" and plain.ndim == 1
        values = np.fromiter(values, object, len(values)) if plain is None or is_text else plain
    if not getattr(values, "shape", ()):
        raise InputError(
            "The function takes the outcomes and then the predictions, each as a list, array or series."
        )
    return values.tocsr() if hasattr(values, "tocsr") else values


def indexes_agree(*given: Any) -> bool:
    """Whether those that are pandas objects have one index."""
    indexes = [each.index for each in given if hasattr(each, "iloc")]
    return all(index.equals(indexes[0]) for index in indexes[1:])


def _rows(columns: list[Any], options: EvaluateOptions) -> Batch:
    """The usable rows in their order, with counts written out. In place of a prediction, each has its position."""
    lengths = [each.shape[0] for each in columns]
    if len({*lengths}) > 1:
        raise InputError(
            f"There are {lengths[0]:,} outcomes, but {lengths[1]:,} predictions. Give one of each for every row."
        )
    if not indexes_agree(*columns, options.weight, options.count, options.group):
        raise InputError(
            "The pandas objects have different indexes. Align them, or give their values with to_numpy()."
        )
    # Posing as a regression gets the weights, counts and groups checked as everywhere else.
    options.task, options.actual = "regression", np.where(_gaps(columns[0]), np.nan, 0.0)
    options.predicted = np.arange(lengths[0], dtype=float)
    batch = prepare(None, options, TASKS).rows.whole(0)
    if batch.count is not None and batch.rows > MAX_COUNTED_ROWS:
        raise InputError(
            f"The counts add up to {batch.rows:,.0f} rows, and the limit for a function of your own is "
            f"{MAX_COUNTED_ROWS:,}. Use one of the built-in metrics, or a sample."
        )
    order = batch.predictions[0].argsort()
    return batch[order if batch.count is None else order.repeat(batch.count[order].astype(int))]


def _gaps(outcomes: Any) -> Array:
    if len(outcomes.shape) > 1:
        return np.zeros(outcomes.shape[0], bool)
    if hasattr(outcomes, "isna"):
        return np.asarray(outcomes.isna())
    values = np.asarray(outcomes)
    if values.dtype == object:
        return np.array(
            [each is None or (isinstance(each, float) and math.isnan(each)) for each in values], bool
        )
    return np.asarray(values != values)


def _weight_keyword(function: Callable[..., Any]) -> str:
    try:
        named = list(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        named = []
    for name in ("sample_weight", "weight"):
        if name in named:
            return name
    raise InputError(
        "weight= needs a function that takes the weights. Give it a parameter sample_weight or weight."
    )


@dataclass
class _Call:
    function: Callable[..., Any]
    columns: list[Any]
    batch: Batch
    weight_keyword: str | None
    # What went wrong first.
    failure: str = ""

    def __call__(self, copies: Array) -> float:
        """The function's value on so many copies of each row. It gets arrays of its own, which it may write to."""
        rows = self.batch[np.arange(len(copies)).repeat(copies)]
        at = rows.predictions[0].astype(np.intp)
        taken = (
            each.iloc[at].reset_index(drop=True) if hasattr(each, "iloc") else each[at]
            for each in self.columns
        )
        result = self.function(*taken, **({self.weight_keyword: rows.weight} if self.weight_keyword else {}))
        size = math.prod(getattr(result, "shape", ()))
        if isinstance(result, str) or not hasattr(result, "__float__") or size != 1:
            raise InputError(f"The function must return one number, not {cut_short(repr(result), 60)}.")
        return float(result.item() if hasattr(result, "item") else result)

    def or_nan(self, copies: Array) -> float:
        try:
            value = self(copies)
        except Exception as error:
            message = cut_short(" ".join(str(error).split()), 80)
            self.failure = self.failure or f"failed ({type(error).__name__}: {message})"
            return math.nan
        self.failure = self.failure or "returned NaN" * math.isnan(value)
        return value
