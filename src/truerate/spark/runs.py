"""One block's share of a ranking: its rows in falling order, with crowded ties combined."""

from typing import NamedTuple

import numpy as np

from truerate.summaries.batch import Array, Batch
from truerate.summaries.passes import Scored
from truerate.summaries.sorting import falling_order

# A tie longer than this, repeated in every block, could overload the one task that gets it.
_CROWDED = 256


class Run(NamedTuple):
    score: Array
    positive: Array
    tag: Array | None
    weight: Array | None
    count: Array | None  # type: ignore[assignment]

    def rows(self, chosen: slice | Array) -> "Run":
        return Run._make(None if column is None else column[chosen] for column in self)

    @staticmethod
    def joined(runs: "list[Run]") -> "Run":
        if any(run.count is not None for run in runs):
            runs = [run._replace(count=np.ones(len(run.score))) if run.count is None else run for run in runs]
        return Run._make(
            None if columns[0] is None else np.concatenate(columns) for columns in zip(*runs, strict=True)
        )


class Sorted(NamedTuple):
    run: Run
    # The batch's rows in falling order, and where they were combined, each one's row in the run.
    order: Array
    standing: Array | None

    def per_row(self, values: Array) -> Array:
        """From outputs by the run's rows to outputs by the batch's."""
        spread = np.empty((len(values), len(self.order)))
        spread[:, self.order] = values if self.standing is None else values[:, self.standing]
        return spread


def sort_batch(scored: Scored, batch: Batch) -> Sorted:
    order, score = falling_order(np.ascontiguousarray(scored.score))
    others = scored.positive, scored.tag, batch.weight, batch.count
    run = Run._make([score, *(None if column is None else column.take(order) for column in others)])
    if not (score[_CROWDED:] == score[:-_CROWDED]).any():
        return Sorted(run, order, None)
    combined, standing = _combined(run)
    return Sorted(combined, order, standing)


def _combined(run: Run) -> tuple[Run, Array]:
    """One row for all that share a score, a class and a tag; and for each row, the one that stands for it."""
    kind = run.positive if run.tag is None else 2 * run.tag.astype(np.intp) + run.positive
    tie = np.append(0, np.cumsum(run.score[1:] != run.score[:-1]))
    _, first, standing = np.unique(tie * (int(kind.max()) + 1) + kind, return_index=True, return_inverse=True)
    rows = np.bincount(standing, run.count).astype(float)
    if run.weight is None:
        return run.rows(first)._replace(count=rows), standing

    # A ranking reads the count, the sum and the sum of squares of a tie's weights. One heavy row and the
    # rest alike give the same three.
    copies = 1.0 if run.count is None else run.count
    mean = np.bincount(standing, run.weight * copies) / rows
    spread = np.sqrt(np.bincount(standing, np.square(run.weight - mean[standing]) * copies) / rows)
    reach = np.sqrt(np.maximum(rows - 1, 1))
    weight = np.column_stack([mean + spread * reach, np.maximum(mean - spread / reach, mean * 1e-18)]).ravel()
    count = np.column_stack([np.ones(len(rows)), rows - 1]).ravel()
    kept = count > 0
    combined = run.rows(first.repeat(2)[kept])._replace(weight=weight[kept], count=count[kept])
    return combined, (kept.cumsum() - 1)[2 * standing]
