"""The population stability index of two samples of scores, which takes no outcomes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from truerate.encoding.columns import as_column, numbers
from truerate.engine.batch import Array, Batch
from truerate.engine.local import LocalSlices
from truerate.errors import InputError
from truerate.io.table import locate_row
from truerate.measures.drift import deciles, reference_bins, stability
from truerate.measures.family import Measured
from truerate.options import EvaluateOptions
from truerate.stats.design import Design
from truerate.stats.intervals import Level


def _scores(batch: Batch) -> Array:
    return batch.predictions[0]


def _sample(given: Any, name: str, options: EvaluateOptions) -> LocalSlices:
    if given is None or isinstance(given, str):
        raise InputError(
            "psi takes the reference's scores and then the new ones, each as a list, array or series."
        )
    values = numbers(as_column(given, name), name, locate_row, options)
    if not len(values) or np.isnan(values).any():
        raise InputError(f"psi needs a number in every row of the {name}. Leave out the gaps.")
    return LocalSlices([(0, Batch((values.astype(float, copy=False),)))])


def measure_psi(
    reference: Any, scores: Any, given: Mapping[str, Any], *, with_interval: bool
) -> tuple[Measured, LocalSlices]:
    """The index, and the rows of the new scores."""
    options = EvaluateOptions.from_keywords(given)
    unused = [name for name in given if not (with_interval and name == "confidence")]
    options.refuse(unused, "has no effect on psi, which takes two samples of scores")
    earlier, rows = _sample(reference, "reference", options), _sample(scores, "scores", options)
    with np.errstate(all="ignore"):
        bins = reference_bins(earlier, _scores, deciles(earlier, _scores))
        return stability(rows, bins, Design(Level(options.confidence)) if with_interval else None), rows
