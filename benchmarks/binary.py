"""Binary classifiers."""

import sys
from functools import partial

import numpy as np
import rapidstats.metrics as rapid
import scors
from sklearn import metrics as sk

import truerate as tr
from benchmarks.harness import TRUERATE, Case, Command, Figure, pandas_script, predictions_csv, scored_rows

ROWS = 10_000_000
PEERS = {
    "auc": (rapid.roc_auc, scors.roc_auc, sk.roc_auc_score),
    "average_precision": (rapid.average_precision, scors.average_precision, sk.average_precision_score),
}


def ranking_cases(name, actual, score, at_least, aim):
    for metric, peers in PEERS.items():
        contestants = {
            peer: partial(work, actual, score)
            for peer, work in zip(("rapidstats", "scors", "scikit-learn"), peers, strict=True)
        }
        yield Case(
            f"`{metric}`, {name}",
            partial(getattr(tr.metrics, metric), actual, score),
            contestants,
            at_least,
            aim,
        )


def five_by_rapidstats(actual, score):
    for measure in (rapid.roc_auc, rapid.average_precision, rapid.max_ks, rapid.brier_loss):
        measure(actual, score)
    rapid.confusion_matrix(actual, score >= 0.5)


def cases():
    actual, score = scored_rows(ROWS)
    yield from ranking_cases("10M rows", actual, score, 5, 10)
    yield from ranking_cases("10M float32", actual, score.astype(np.float32), 4, 10)
    yield from ranking_cases("10M, 100 distinct scores", actual, score.round(2), 4, 10)
    yield from ranking_cases("10M of both signs", actual, np.log(score / (1 - score)), 4, 10)
    yield from ranking_cases("10M, 0.1% positives", *scored_rows(ROWS, 0.001), 4, 10)
    yield from ranking_cases("100,000 rows", *scored_rows(100_000), 2, 4)
    yield Case(
        "`auc`, 10M rows, against one sort",
        partial(tr.metrics.auc, actual, score),
        {"`np.sort`": partial(np.sort, score)},
        0.5,
        1,
    )

    weight = np.random.default_rng(1).lognormal(size=ROWS)
    peers = {
        "rapidstats": partial(rapid.roc_auc, actual, score, weight),
        "scors": partial(scors.roc_auc, actual, score, weights=weight),
        "scikit-learn": partial(sk.roc_auc_score, actual, score, sample_weight=weight),
    }
    yield Case("Weighted `auc`, 10M rows", partial(tr.metrics.auc, actual, score, weight), peers, 2, 3)

    few = scored_rows(1000)
    yield Case(
        "`auc`, 1,000 rows",
        partial(tr.metrics.auc, *few),
        {"scikit-learn": partial(sk.roc_auc_score, *few)},
        20,
    )
    yield Case(
        "`auc`, 1,000 rows, against scors",
        partial(tr.metrics.auc, *few),
        {"scors": partial(scors.roc_auc, *few)},
        0,
        1,
    )

    for kind in (bool, np.int64):
        labels = actual.astype(kind), (score >= 0.5).astype(kind)
        peers = {"rapidstats": partial(rapid.confusion_matrix, *labels)}
        yield Case(f"`f1`, 10M {np.dtype(kind).name} labels", partial(tr.metrics.f1, *labels), peers, 5, 20)

    peers = {"rapidstats, five metrics": partial(five_by_rapidstats, actual, score)}
    yield Case(
        "`evaluate(...).to_dict()`, 10M rows",
        lambda: tr.evaluate(actual=actual, score=score).to_dict(),
        peers,
        5,
        10,
    )

    path = predictions_csv()
    command, script = (
        Command(TRUERATE, "evaluate", path, "--actual", "churn", "--score", "score", "--json"),
        pandas_script(path),
    )
    yield Case("The command, 10M-row CSV", command, {"pandas and scikit-learn": script}, 6, 10)
    if script.peak_bytes:
        share = command.peak_bytes / script.peak_bytes
        ours, theirs = (f"{each.peak_bytes / 1e6:.0f} MB" for each in (command, script))
        measured = f"**{share:.2f}** of the script's ({ours} against {theirs})"
        yield Figure("The command's peak memory", measured, "at most 0.5", share <= 0.5)

    counts = Command(TRUERATE, "counts", "--tp", 40, "--fp", 10, "--fn", 20, "--tn", 30)
    yield Case(
        "`truerate counts`, whole process",
        counts,
        {"importing NumPy and Polars": Command(sys.executable, "-c", "import numpy, polars")},
        0.5,
        1,
    )
