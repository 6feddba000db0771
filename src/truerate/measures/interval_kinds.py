"""The two kinds of interval that a user can ask for in place of the default ones."""

import numpy as np

from truerate.engine.batch import Array
from truerate.measures.family import Measured
from truerate.measures.model_metrics import ModelMetrics
from truerate.options import MetricOptions
from truerate.stats.design import Design
from truerate.stats.resampling import percentiles, resampled_sums

BOOTSTRAP = "percentile bootstrap"


def use_wald(measured: list[Measured], design: Design) -> None:
    for each in measured:
        if each.variance is not None:
            reach = design.level.z * np.sqrt(each.variance)
            each.ends, each.method = (each.value - reach, each.value + reach), "Wald"


def use_bootstrap(results: ModelMetrics, design: Design, options: MetricOptions) -> None:
    """Where resamples do not vary, as for a recall of 5 in 5, the default interval stays."""
    targets = {(each.metric.id, each.labels): each for each in results.measured if each.ends is not None}
    methods = {key: np.full(each.value.shape, each.method, dtype=object) for key, each in targets.items()}
    for index in range(len(results.slices)):
        batch = results.slices.whole(index)
        resamplers = [
            made for family in results.families if len(batch) and (made := family.resampler(index, batch))
        ]
        sums = resampled_sums(
            batch, [each.sums for each in resamplers], options.resamples, (options.seed, index)
        )
        for resampler, of_family in zip(resamplers, sums, strict=True):
            for resampled in resampler.finish(of_family):
                key = resampled.metric.id, resampled.labels
                if key in targets:
                    methods[key][index] = np.where(
                        _replace(targets[key], index, resampled.value, design), BOOTSTRAP, targets[key].method
                    ).tolist()
                    if index == 0 and resampled.labels is None:
                        results.replicates[resampled.metric.id] = resampled.value
    for key, each in targets.items():
        each.method = methods[key]


def _replace(each: Measured, index: int, values: Array, design: Design) -> Array:
    assert each.ends is not None and each.variance is not None
    variance, *ends = bootstrap_spread(each.value[index], values, design)
    varies = ends[1] - ends[0] > 1e-12 * np.abs(each.value[index])
    low, high = (np.clip(end, *each.metric.bounds) for end in ends)
    for array, new in zip((each.variance, *each.ends), (variance, low, high), strict=True):
        array[index] = np.where(varies, new, array[index])
    return varies


def bootstrap_spread(value: Array, values: Array, design: Design) -> tuple[Array, Array, Array]:
    """The variance of resampled values, and an interval from them that always holds the value itself."""
    variance, low, high = percentiles(values, design.level.confidence)
    stretch = np.sqrt(design.inflation)
    return (
        variance * design.inflation,
        value - stretch * np.maximum(value - low, 0.0),
        value + stretch * np.maximum(high - value, 0.0),
    )


def apply_interval_kind(results: ModelMetrics, options: MetricOptions) -> None:
    if results.design is not None and options.interval == "wald":
        use_wald(results.measured, results.design)
    elif results.design is not None and options.interval == "bootstrap":
        use_bootstrap(results, results.design, options)
