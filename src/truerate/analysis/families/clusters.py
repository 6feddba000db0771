"""Measures of a clustering."""

from collections.abc import Collection
from functools import partial

import numpy as np

from truerate.analysis.families.base import Design, Measured, because, is_wanted
from truerate.analysis.families.means import Form, Means
from truerate.summaries.batch import Array, Batch
from truerate.summaries.passes import Slices


class _Rows:
    def __init__(self, model: int, _: int, batch: Batch) -> None:
        columns = batch.predictions[model]
        if columns.ndim == 1:
            self.likelihood = columns
        else:
            self.likelihood, self.log_density, silhouette = np.ascontiguousarray(columns.T)
            self.silhouette, self.sampled = np.nan_to_num(silhouette), 1.0 - np.isnan(silhouette)


class Clusters(Means):
    def __init__(
        self,
        slices: Slices,
        model: int,
        design: Design | None,
        wanted: Collection[str] | None,
        *,
        fitted: bool,
    ) -> None:
        """A model that was fitted here has more to show than its case likelihoods."""
        forms: dict[str, tuple[str, Form]] = {"case_likelihood": ("likelihood", "mean")}
        if fitted:
            forms["log_likelihood"] = ("log_density", "mean")
        also = ("silhouette", "sampled") if fitted and is_wanted(wanted, "silhouette") else ()
        super().__init__(slices, partial(_Rows, model), forms, design, wanted, also)

    def values(self, totals: dict[str, Array], weight: Array) -> list[Measured]:
        measured = super().values(totals, weight)
        for each in measured:
            each.reason = because(
                (weight == 0, "no rows"), (np.isnan(each.value), "the model has no density")
            )
        if "silhouette" in totals:
            value = totals["silhouette"] / totals["sampled"]
            measured.append(
                Measured("silhouette", value, because((np.isnan(value), "fewer than two clusters")))
            )
        return measured
