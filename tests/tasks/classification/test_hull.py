import numpy as np
import pytest
from scipy.spatial import ConvexHull
from sklearn.metrics import roc_curve

from truerate.engine.batch import Batch
from truerate.engine.local import LocalSlices
from truerate.engine.passes import Scored
from truerate.tasks.classification.curves import trace


@pytest.mark.parametrize("seed", range(6))
def test_the_curve_holds_the_best_threshold_for_any_costs(seed):
    random, rows = np.random.default_rng(seed), 20_000 * (1 + seed)
    actual = random.random(rows) < 0.4
    score = (random.normal(size=rows) + actual * (seed % 3 - 0.5)).round(3 + seed)
    ranking = LocalSlices([(0, Batch((score,), actual=actual))]).rank(
        lambda _, b: Scored(*b.predictions, b.actual)
    )
    fpr, tpr, thresholds = roc_curve(actual, score)
    corners = ConvexHull(np.column_stack([[*fpr, 1], [*tpr, 0]])).vertices
    wanted = thresholds[[at for at in corners if 0 < at < len(fpr) and tpr[at - 1] < tpr[at]]]
    assert set(wanted) <= set(trace(ranking, 20, np.zeros(1), with_hull=True).points[0])
