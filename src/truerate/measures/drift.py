"""The population stability index, which needs no outcomes."""

import operator
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.engine.ranked_quantiles import equal_parts
from truerate.measures.family import Measured, undefined_reasons
from truerate.measures.metric import PSI
from truerate.stats.design import Design

Values = Callable[[Batch], Array]


class Bins(NamedTuple):
    """Ranges of a model's output, and how the reference's rows fall into them."""

    values: Values
    # Where each bin but the lowest starts.
    edges: Array
    shares: Array
    # The reference's effective number of rows.
    size: float


def deciles(rows: Slices, values: Values) -> Array:
    """The edges of ten bins of equal weight. A tie that spans several edges gets a bin of its own."""
    edges, times = np.unique(equal_parts(rows, values, 10), return_counts=True)
    return np.union1d(edges, np.nextafter(edges[times > 1], np.inf))


def saved_bins(values: Values, edges: Array, above: Array, rows: float) -> Bins:
    """Bins from the share of a saved report's rows `above` each edge, cut at the edges nearest to the deciles."""
    inner, tenths = np.flatnonzero((above > 1e-12) & (above < 1 - 1e-12)), np.arange(1, 10)[:, None] / 10
    chosen = np.unique(inner[np.abs(above[inner] - tenths).argmin(axis=1)] if len(inner) else inner)
    chosen = chosen[edges[chosen].argsort()]
    return Bins(values, edges[chosen], -np.diff([1.0, *above[chosen], 0.0]), rows)


def _sums(values: Values, edges: Array, _: int, batch: Batch) -> Array:
    """The weight in each bin, and then the sum of the squared weights."""
    found, mass = values(batch), batch.mass()
    if mass is None and len(edges) < 20:
        # Counting the rows above each of a few edges is several times faster than finding each row's bin.
        weights = -np.diff([len(found), *(np.count_nonzero(found >= edge) for edge in edges), 0])
    else:
        weights = np.bincount(edges.searchsorted(found, "right"), mass, len(edges) + 1)
    return np.append(weights, batch.masses()[1])


def _shares(slices: Slices, values: Values, edges: Array) -> tuple[Array, Array]:
    """Each bin's share of the weight, as slices by bins, and each slice's effective rows."""
    sums = np.array(slices.reduce(partial(_sums, values, edges), operator.add))
    total = sums[:, :-1].sum(axis=1)
    return sums[:, :-1] / total[:, None], total * total / sums[:, -1]


def reference_bins(rows: Slices, values: Values, edges: Array) -> Bins:
    shares, size = _shares(rows, values, edges)
    return Bins(values, edges, shares[0], float(size[0]))


def stability(slices: Slices, bins: Bins, design: Design | None) -> Measured:
    """Each slice's index. An empty bin counts as half a row, since its term would be infinite."""
    shares, size = _shares(slices, bins.values, bins.edges)
    used = (shares > 0) | (bins.shares > 0)
    ours = np.where(shares > 0, shares, np.minimum(0.5 / size[:, None], bins.shares))
    theirs = np.where(bins.shares > 0, bins.shares, np.minimum(0.5 / bins.size, shares))
    value = np.where(
        size > 0, np.where(used, (ours - theirs) * np.log(ours / theirs), 0.0).sum(axis=1), np.nan
    )
    measured = Measured(PSI, value, undefined_reasons((np.isnan(value), "no rows")))
    if design is not None:
        # Over this unit the index is about chi-squared (Yurdakul), with the true index as the non-centrality.
        unit, freedom = design.of_rows(1 / size + 1 / bins.size), np.maximum(used.sum(axis=1) - 1, 1)
        slopes = np.where(used, np.log(ours / theirs), 0.0), np.where(used, ours / theirs, 0.0)
        inverse = np.where(used, theirs / ours, 0.0)
        first_order = design.of_rows(
            _variance(slopes[0] - inverse, ours) / size + _variance(slopes[0] + slopes[1], theirs) / bins.size
        )
        measured.variance = np.maximum(first_order, 2 * freedom * unit * unit)
        # A large index varies more than that law says.
        unit = unit * np.fmax(first_order / (4 * value * unit), 1.0)
        measured.ends, measured.method = _ends(value, unit, freedom, design), "non-central chi-squared"
    return measured


def _variance(values: Array, shares: Array) -> Array:
    return (shares * values * values).sum(axis=1) - (shares * values).sum(axis=1) ** 2


def _ends(value: Array, unit: Array, freedom: Array, design: Design) -> tuple[Array, Array]:
    from scipy.special import chdtr, chndtrinc

    statistic, tail = value / unit, (1 - design.level.confidence) / 2
    ends = []
    for chance, side in ((1 - tail, -1), (tail, 1)):
        # Far out, the exact search is slow and the normal form is as good.
        exact = chndtrinc(np.minimum(statistic, 1e3), freedom, chance)
        normal = (np.sqrt(np.maximum(statistic - freedom, 0)) + side * design.level.z) ** 2
        end = np.where(chdtr(freedom, statistic) <= chance, 0.0, np.where(statistic < 1e3, exact, normal))
        ends.append(end * unit)
    return ends[0], ends[1]
