"""From a row for each document to a row for each query."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from truerate.encoding.column_roles import CASE, ColumnRoles, NamedColumns
from truerate.encoding.encoder import Encoding
from truerate.encoding.merged_cases import ALL_CASES, USED_CASES, Merged
from truerate.encoding.pending import PENDING
from truerate.encoding.scanned_rows import ScannedRows
from truerate.engine.batch import Array, Batch, Layout
from truerate.errors import InputError, flag, quoted
from truerate.limits import MAX_QUERIES
from truerate.options import EvaluateOptions, Unset
from truerate.results.notes import Note
from truerate.results.wording import counted
from truerate.tasks.retrieval.ranks import Judgements

# The column of a batch with each query's expected metrics if its documents were ranked at random.
BY_CHANCE = "by_chance"
_TOP_K = 10


@dataclass(frozen=True)
class QueryLayout(Layout):
    top_k: int = _TOP_K


class QueryEncoding(Encoding):
    def __init__(self, task: str, roles: ColumnRoles, options: EvaluateOptions) -> None:
        super().__init__(task, roles, options)
        self.top_k = _TOP_K if isinstance(options.top_k, Unset) else options.top_k
        self.layout = QueryLayout(task, (), top_k=self.top_k)

    def array(self, rows: ScannedRows, named: NamedColumns) -> Array:
        """Minus infinity stands for a document that was not judged, or not retrieved."""
        if rows.values[named.slots[0]].ndim > 1:
            raise InputError(
                f"{quoted(named.name)} has several values a row. Give each document a row of its own."
            )
        if named.option == "score":
            return rows.values[named.slots[0]]
        return rows.within(named.slots[0], -np.inf, 1e150, "which is no grade of relevance").astype(
            float, copy=False
        )

    def merge(self, rows: Batch, borders: Array) -> Merged:
        if len(borders) - 1 > MAX_QUERIES:
            raise InputError(
                f"There are {len(borders) - 1:,} queries, and the limit is {MAX_QUERIES:,}. Evaluate a sample."
            )
        judgements, starts = Judgements(rows.actual, borders, self.top_k), borders[:-1]
        retrieved = [scores > -np.inf for scores in rows.predictions]
        by_any, unjudged, used = (
            reduce(np.logical_or, retrieved),
            rows.actual == -np.inf,
            judgements.relevant > 0,
        )
        tally = Counter(documents=len(rows), unjudged=int(np.count_nonzero(unjudged)))
        tally["missed"] = int(np.count_nonzero(~by_any.take(judgements.rows)))
        for model, own in zip(self.roles.models, retrieved, strict=True):
            if not own.all():
                tally[f"empty {model.name}"] = int(
                    np.count_nonzero(used & ~np.logical_or.reduceat(own, starts))
                )
        columns, kept = {BY_CHANCE: judgements.of_random_order(by_any), "actual": judgements.relevant}, used
        if PENDING in rows.columns:
            columns[PENDING] = np.logical_and.reduceat(unjudged, starts)
            kept = used | columns[PENDING]
        cases = Batch(tuple(map(judgements.of_scores, rows.predictions)), (), **columns)
        return Merged(cases, tally, used, None if kept.all() else kept)

    def merge_notes(self, tally: Counter[str]) -> Iterator[Note]:
        queries, name = tally[ALL_CASES], quoted(self.roles.extras[CASE].name)
        if not tally[USED_CASES]:
            raise InputError("No query has a document whose relevance is above 0. Check the columns.")
        if 1 < queries == tally["documents"]:
            raise InputError(
                f"{name} differs in every row, so there is nothing to rank. Check {flag('query')}."
            )
        if left := queries - tally[USED_CASES]:
            yield Note(
                "queries_left_out", f"Left out {counted(left, 'query', 'queries')} with nothing relevant."
            )
        if tally["unjudged"]:
            yield Note("unjudged", f"Took {counted(tally['unjudged'], 'unjudged document')} as not relevant.")
        if tally["missed"]:
            yield Note(
                "never_retrieved",
                f"Counted {counted(tally['missed'], 'relevant document')} as never retrieved.",
            )
        for model in self.roles.models:
            if empty := tally[f"empty {model.name}"]:
                message = f"{model.name} retrieved nothing for {counted(empty, 'query', 'queries')}, so gets 0 there."
                yield Note("nothing_retrieved", message)
