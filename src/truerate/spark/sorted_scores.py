"""One block's share of a ranking: its rows in falling order, with crowded ties combined."""

from typing import NamedTuple

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Scored
from truerate.engine.sorting import falling_order

# A tie longer than this, repeated in every block, could overload the one task that gets it.
_CROWDED = 256


class SortedScores(NamedTuple):
    score: Array
    positive: Array
    tag: Array | None
    weight: Array | None
    count: Array | None  # type: ignore[assignment]

    def rows(self, chosen: slice | Array) -> "SortedScores":
        return SortedScores._make(None if column is None else column[chosen] for column in self)

    @staticmethod
    def joined(parts: "list[SortedScores]") -> "SortedScores":
        if any(scores.count is not None for scores in parts):
            parts = [
                scores._replace(count=np.ones(len(scores.score))) if scores.count is None else scores
                for scores in parts
            ]
        return SortedScores._make(
            None if columns[0] is None else np.concatenate(columns) for columns in zip(*parts, strict=True)
        )


class Sorted(NamedTuple):
    scores: SortedScores
    # The batch's rows in falling order. Where ties were combined, `combined_row` has each one's row in `scores`.
    order: Array
    combined_row: Array | None

    def per_row(self, values: Array) -> Array:
        """From outputs by the sorted rows to outputs by the batch's."""
        spread = np.empty((len(values), len(self.order)))
        spread[:, self.order] = values if self.combined_row is None else values[:, self.combined_row]
        return spread


def sort_batch(scored: Scored, batch: Batch) -> Sorted:
    order, score = falling_order(np.ascontiguousarray(scored.score))
    others = scored.positive, scored.tag, batch.weight, batch.count
    scores = SortedScores._make(
        [score, *(None if column is None else column.take(order) for column in others)]
    )
    if not (score[_CROWDED:] == score[:-_CROWDED]).any():
        return Sorted(scores, order, None)
    combined, combined_row = _combined(scores)
    return Sorted(combined, order, combined_row)


def _combined(scores: SortedScores) -> tuple[SortedScores, Array]:
    """One row for all that share a score, a class and a tag; and for each row, the one that stands for it."""
    kind = scores.positive if scores.tag is None else 2 * scores.tag.astype(np.intp) + scores.positive
    tie = np.append(0, np.cumsum(scores.score[1:] != scores.score[:-1]))
    _, first, combined_row = np.unique(
        tie * (int(kind.max()) + 1) + kind, return_index=True, return_inverse=True
    )
    rows = np.bincount(combined_row, scores.count).astype(float)
    if scores.weight is None:
        return scores.rows(first)._replace(count=rows), combined_row

    # A ranking reads the count, the sum and the sum of squares of a tie's weights. One heavy row and the
    # rest alike give the same three.
    copies = 1.0 if scores.count is None else scores.count
    mean = np.bincount(combined_row, scores.weight * copies) / rows
    spread = np.sqrt(np.bincount(combined_row, np.square(scores.weight - mean[combined_row]) * copies) / rows)
    reach = np.sqrt(np.maximum(rows - 1, 1))
    weight = np.column_stack([mean + spread * reach, np.maximum(mean - spread / reach, mean * 1e-18)]).ravel()
    count = np.column_stack([np.ones(len(rows)), rows - 1]).ravel()
    kept = count > 0
    combined = scores.rows(first.repeat(2)[kept])._replace(weight=weight[kept], count=count[kept])
    return combined, (kept.cumsum() - 1)[2 * combined_row]
