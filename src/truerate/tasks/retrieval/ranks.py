"""Each query's metrics. Where scores tie, a metric is its mean over all orders of the tied documents."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from truerate.engine.batch import Array

# The columns of a model's matrix, which has a row for each query.
NDCG, PRECISION, RECALL, HIT, AVERAGE_PRECISION, RECIPROCAL_RANK, TOP_SCORE = range(7)


class _Ties(NamedTuple):
    """The sets of equal scores that hold a relevant document, by query and from the top down."""

    query: Array
    above: Array
    size: Array
    relevant: Array
    gain: Array


def _matrices(borders: Array) -> Iterator[tuple[Array, int]]:
    """Sets of queries of about one length, each with its greatest length, to be sorted as the rows of a matrix."""
    sizes = np.diff(borders)
    kinds = np.ceil(3 * np.log2(np.maximum(sizes, 8))).astype(np.intp)
    for kind in np.flatnonzero(np.bincount(kinds)):
        queries = np.flatnonzero(kinds == kind)
        yield queries, int(sizes[queries].max())


def sorted_within(values: Array, borders: Array) -> Array:
    """Each query's values, rising."""
    found = np.empty(len(values), values.dtype)
    for queries, width in _matrices(borders):
        if 0 < len(queries) * width == len(values) and len(queries) == len(borders) - 1:
            return np.sort(values.reshape(-1, width), axis=1).ravel()
        rows = borders[queries, None] + np.arange(width)
        is_own = rows < borders[queries + 1, None]
        matrix = np.where(is_own, values.take(rows, mode="clip"), np.inf)
        matrix.sort(axis=1)
        found[rows[is_own]] = matrix[is_own]
    return found


def _first_beyond(ordered: Array, low: Array, high: Array, values: Array, passes: np.ufunc) -> Array:
    """A binary search for each value in its own stretch of rows."""
    step, place = 1 << int((high - low).max(initial=1)).bit_length(), low.copy()
    while step := step >> 1:
        tried = place + (step - 1)
        place += (passes(ordered.take(tried, mode="clip"), values) & (tried < high)) * step
    return place


class Judgements:
    """The relevant documents of some queries, whose rows lie together."""

    def __init__(self, relevance: Array, borders: Array, top_k: int) -> None:
        self.borders, self.top_k, self.queries = borders, top_k, len(borders) - 1
        self.rows = np.flatnonzero(relevance > 0)
        own_borders = self.rows.searchsorted(borders)
        self.relevant, self.gain = np.diff(own_borders), relevance.take(self.rows)
        self.query = np.arange(self.queries).repeat(self.relevant)
        ranks = np.arange(1, np.diff(borders).max() + 1)
        self.cut = min(top_k, len(ranks))
        # Sums over the first so many ranks: of the discounts down to the cut, and of the reciprocals.
        self.discounts = np.append(0, np.cumsum((ranks <= self.cut) / np.log2(ranks + 1)))
        self.harmonic = np.append(0, np.cumsum(1 / ranks))
        above = own_borders[1:].take(self.query) - 1 - np.arange(len(self.rows))
        best = sorted_within(self.gain, own_borders) * np.diff(self.discounts).take(above)
        self.ideal = np.bincount(self.query, best, self.queries)

    def _ties(self, scores: Array, ordered: Array) -> _Ties:
        own = scores.take(self.rows)
        found = own > -np.inf
        own, query, gain = own[found], self.query[found], self.gain[found]
        low, high = self.borders.take(query), self.borders.take(query + 1)
        end = _first_beyond(ordered, low, high, own, np.less_equal)
        size = np.ones(len(own), np.intp)
        tied = np.flatnonzero((end - 2 >= low) & (ordered.take(end - 2, mode="clip") == own))
        size[tied] = end[tied] - _first_beyond(ordered, low[tied], end[tied], own[tied], np.less)
        # A tie's key is the row at which it would start if each query's scores were in falling order.
        order = np.argsort(keys := low + high - end)
        opens = np.flatnonzero(np.diff(keys.take(order), prepend=-1))
        first = order.take(opens)
        gains = np.add.reduceat(gain.take(order), opens) if len(opens) else gain
        return _Ties(query[first], (high - end)[first], size[first], np.diff(opens, append=len(own)), gains)

    def of_scores(self, scores: Array) -> Array:
        """A score of minus infinity marks a document that was not retrieved."""
        ordered = sorted_within(scores, self.borders)
        found = self._measured(self._ties(scores, ordered))
        found[:, TOP_SCORE] = ordered.take(self.borders[1:] - 1).clip(-np.finfo(scores.dtype).max / 4, 1e30)
        return found

    def of_random_order(self, retrieved: Array) -> Array:
        """As if every retrieved document had the same score."""
        query, gain = self.query[found := retrieved.take(self.rows)], self.gain[found]
        relevant, gains = (np.bincount(query, each, self.queries) for each in (None, gain))
        sizes, some = np.add.reduceat(retrieved, self.borders[:-1], dtype=np.intp), np.flatnonzero(relevant)
        return self._measured(_Ties(some, np.zeros_like(some), sizes[some], relevant[some], gains[some]))

    def _measured(self, ties: _Ties) -> Array:
        query, above, size, relevant, gain = ties
        found, share = np.zeros((self.queries, TOP_SCORE + 1)), relevant / size

        def total(values: Array) -> Array:
            return np.bincount(query, values, self.queries)

        discount = self.discounts.take(above + size) - self.discounts.take(above)
        found[:, NDCG] = total(gain / size * discount) / np.where(self.relevant, self.ideal, 1.0)
        hits = total(share * np.clip(self.cut - above, 0, size))
        found[:, PRECISION], found[:, RECALL] = hits / self.top_k, hits / np.maximum(self.relevant, 1)
        first = np.flatnonzero(np.diff(query, prepend=-1))
        earlier = np.cumsum(relevant) - relevant
        earlier -= earlier[first].repeat(np.diff(first, append=len(query)))
        # McSherry and Najork's sum over a tie's places, in closed form.
        reciprocals = self.harmonic.take(above + size) - self.harmonic.take(above)
        others = (relevant - 1) / np.maximum(size - 1, 1) * (size - (above + 1) * reciprocals)
        found[:, AVERAGE_PRECISION] = total(share * ((earlier + 1) * reciprocals + others))
        found[:, AVERAGE_PRECISION] /= np.maximum(self.relevant, 1)
        found[query[first], HIT], found[query[first], RECIPROCAL_RANK] = self._first_relevant(
            above[first], size[first], relevant[first]
        )
        return found.clip(0, 1, out=found)

    def _first_relevant(self, above: Array, size: Array, relevant: Array) -> tuple[Array, Array]:
        """From each query's first tie: the chance of a relevant document above the cut, and the mean of 1/rank."""
        # Queries often share the shape of that tie, which is then worked out once.
        span = int(size.max(initial=0)) + 1
        kinds = np.unique(size * span + relevant, return_inverse=True)[1]
        _, first, shape = np.unique(above * len(kinds) + kinds, return_index=True, return_inverse=True)
        above, size, relevant = above[first], size[first], relevant[first]
        places = size - relevant + 1
        owner = np.arange(len(places)).repeat(places)
        passed = np.arange(len(owner)) - (np.cumsum(places) - places).take(owner)
        # The first relevant one takes a place with the chance C(later, others)/C(size, relevant).
        factorials = np.append(0, np.cumsum(np.log(np.arange(1, span))))
        later, others = size.take(owner) - passed - 1, relevant.take(owner) - 1
        ways = factorials.take(later) - factorials.take(later - others)
        chance = np.exp(ways - (factorials.take(size - 1) - factorials.take(size - relevant)).take(owner))
        chance *= (relevant / size).take(owner)
        rank = above.take(owner) + passed + 1
        hit, reciprocal = (
            np.bincount(owner, chance * each, len(places)) for each in (rank <= self.cut, 1 / rank)
        )
        return np.where(above + places <= self.cut, 1.0, hit).take(shape), reciprocal.take(shape)
