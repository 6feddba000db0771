import numpy as np
import pytest

from truerate.spark.runs import sort_batch
from truerate.summaries.batch import Batch
from truerate.summaries.passes import Scored


@pytest.mark.parametrize("weighted", [False, True])
def test_a_crowded_tie_is_shuffled_as_a_few_rows_with_the_same_sums(weighted):
    random, rows = np.random.default_rng(0), 10_000
    score = np.where(np.arange(rows) < 10, random.random(rows), 0.5)
    weight = random.lognormal(sigma=3, size=rows) if weighted else None
    batch = Batch(random.random(rows) < 0.3, (score,), weight, random.integers(1, 4, rows).astype(float))
    ordered = sort_batch(Scored(score, batch.actual), batch)
    run = ordered.run
    assert np.count_nonzero(run.score == 0.5) == (4 if weighted else 2)
    combined = Batch(run.positive, (run.score,), run.weight, run.count)
    for positive in (False, True):
        ours, theirs = (
            each[(each.predictions[0] == 0.5) & (each.actual == positive)] for each in (combined, batch)
        )
        assert ours.rows == theirs.rows
        for power in (1, 2):
            assert ours.mass(power).sum() == pytest.approx(theirs.mass(power).sum(), rel=1e-12)
    assert (ordered.per_row(np.array([run.score, run.positive])) == [score, batch.actual]).all()
