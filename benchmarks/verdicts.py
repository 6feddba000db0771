"""Bootstrap, comparisons and segments."""

from functools import partial

import numpy as np
import rapidstats
from sklearn import metrics as sk

import truerate as tr
from benchmarks.harness import Case, scored_rows
from benchmarks.tasks import report


def by_scikit_learn(actual, scores, weight, segment):
    for rows in (slice(None), *(np.flatnonzero(segment == each) for each in np.unique(segment))):
        for score in scores.values():
            for measure in (sk.roc_auc_score, sk.average_precision_score):
                measure(actual[rows], score[rows], sample_weight=weight[rows])


def cases():
    actual, score = scored_rows(100_000)
    peers = {"rapidstats' AUC": partial(rapidstats.Bootstrap(iterations=1000, seed=0).roc_auc, actual, score)}
    yield Case(
        "1,000 bootstrap AUCs, 100,000 rows",
        partial(tr.estimate, "auc", actual, score, interval="bootstrap"),
        peers,
        15,
        40,
    )
    yield Case(
        "Whole bootstrap report, 100,000 rows",
        report(actual=actual, score=score, interval="bootstrap"),
        peers,
        5,
    )

    random = np.random.default_rng(1)
    actual, score = scored_rows(1_000_000)
    scores = {
        name: (1 - noise) * score + noise * random.random(len(score))
        for name, noise in (("a", 0), ("b", 0.2), ("c", 0.4))
    }
    weight, segment = random.lognormal(size=len(score)), random.integers(20, size=len(score))
    ours = report(actual=actual, score=scores, weight=weight, by=segment, cost_fn=5, cost_fp=1)
    peers = {"scikit-learn's AUC and AP": partial(by_scikit_learn, actual, scores, weight, segment)}
    yield Case("Three models, 1M weighted rows, 20 segments, cost threshold", ours, peers, 1, 3)
