"""The experiments. Each goes through the public interface, and returns a Result for each thing it measured."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import stats
from scipy.special import expit, ndtr

import truerate as tr

Z = stats.norm.ppf(0.975)
POPULATION = 1_000_000


class Result(NamedTuple):
    metric: str
    # Coverage, or the share of false alarms: ours, and the usual method's.
    rate: float
    usual: float
    samples: int
    # The median of our width over that of ±z·se.
    width: float = np.nan


def _covered(metric, truth, value, se, low, high, usual=None):
    """Samples in which the metric is undefined do not count; one without an interval counts as a miss."""
    value, se, low, high = (np.asarray(each, float) for each in (value, se, low, high))
    defined = np.isfinite(value)
    holds = (low <= truth + 1e-12) & (truth - 1e-12 <= high)
    usual = np.abs(value - truth) <= Z * se if usual is None else np.asarray(usual)
    widths = ((high - low)[se > 0] / (2 * Z * se[se > 0])) if (se > 0).any() else [np.nan]
    return Result(
        metric, holds[defined].mean(), usual[defined].mean(), int(defined.sum()), float(np.nanmedian(widths))
    )


def _per_sample(drawn, rows):
    """Each sample is a segment of one call, which is far faster than a call for each."""
    table = tr.evaluate(**drawn, by=np.arange(len(drawn["actual"])) // rows).metrics
    table = table.filter(pl.col("segment").is_not_null() & pl.col("label").is_null())
    return table.partition_by("metric", as_dict=True)


def single_sample(population, rows, metrics, samples, random):
    truth = tr.evaluate(
        **{
            name: value
            for name, value in population.draw(random, max(POPULATION, 300 * rows)).items()
            if name != "group"
        }
    )
    drawn = population.draw(random, rows * samples)
    ours = _per_sample(drawn, rows)
    plain = {name: value for name, value in drawn.items() if name not in ("weight", "group")}
    ignoring = _per_sample(plain, rows) if len(plain) < len(drawn) else ours
    results = []
    for metric in metrics:
        value = truth.get(metric).value
        if metric == "ece":
            # The bins of a sample follow those of the population, whose own error is next to none.
            value = value if value > 2e-3 else 0.0
        own, usual = ours[metric,], ignoring[metric,]
        usual_holds = np.abs(usual["value"].to_numpy() - value) <= Z * usual["se"].to_numpy()
        results.append(_covered(metric, value, *own.select("value", "se", "low", "high"), usual_holds))
    return results


def tuned_threshold(population, rows, samples, random):
    """The truth is the population's F1 at the threshold that the sample chose."""
    everyone = population.draw(random, POPULATION)
    positives, negatives = (np.sort(everyone["score"][everyone["actual"] == side]) for side in (True, False))
    truths, estimates, usual = [], [], []
    for _ in range(samples):
        drawn = population.draw(random, rows)
        if drawn["actual"].any():
            report = tr.evaluate(**drawn | {"threshold": "best:f1"})
            threshold = report.get("threshold").value
            tp, fp = (len(scores) - scores.searchsorted(threshold) for scores in (positives, negatives))
            truths.append(2 * tp / (tp + fp + len(positives)))
            estimates.append(report.get("f1", part="cross_fitted")[:4])
            same_rows = tr.estimate("f1", drawn["actual"], drawn["score"], threshold=threshold)
            usual.append(same_rows.low <= truths[-1] <= same_rows.high)
    return [_covered("f1", np.array(truths), *np.transpose(estimates), usual)]


def _centroids(features, actual):
    means = features[actual].mean(axis=0), features[~actual].mean(axis=0)
    direction = means[0] - means[1]
    return direction, -direction @ (means[0] + means[1]) / 2


def _out_of_fold(random, actual, learners, repeats):
    """Keywords of `evaluate` for nearest-centroid learners, each with features of its own."""
    rows = len(actual)
    scores, folds = {name: np.empty((repeats, rows)) for name in learners}, np.empty((repeats, rows), int)
    for repeat in range(repeats):
        folds[repeat, np.lexsort([random.random(rows), actual])] = np.arange(rows) % 4
        for fold in range(4):
            test = folds[repeat] == fold
            for name, features in learners.items():
                direction, offset = _centroids(features[~test], actual[~test])
                scores[name][repeat, test] = expit(features[test] @ direction + offset)
    repeat, row = np.divmod(np.arange(repeats * rows), rows)
    score = {name: of_learner.ravel() for name, of_learner in scores.items()}
    return {"actual": actual[row], "score": score, "fold": folds.ravel(), "repeat": repeat, "row": row}


def _fold_values(report, metric, model):
    return report.metrics.filter(pl.col("label").is_null(), metric=metric, model=model, part="fold")[
        "value"
    ].to_numpy()


def cross_validated(rows, repeats, features, gap, samples, random):
    """Coverage of what the learner fitted on all rows would score, and false alarms between two equal learners."""
    shift = np.full(features, gap / np.sqrt(features))
    found = {"accuracy": [], "auc": []}
    alarms = {"accuracy": [], "auc": []}
    for _ in range(samples):
        actual = np.arange(rows) % 2 == 0
        learners = {name: random.normal(size=(rows, features)) + shift * actual[:, None] for name in "ab"}
        report = tr.evaluate(**_out_of_fold(random, actual, learners, repeats), compare="accuracy")
        direction, offset = _centroids(learners["a"], actual)
        length = np.linalg.norm(direction)
        truths = {
            "accuracy": (ndtr((direction @ shift + offset) / length) + ndtr(-offset / length)) / 2,
            "auc": ndtr(direction @ shift / length / np.sqrt(2)),
        }
        for metric, truth in truths.items():
            first, second = (_fold_values(report, metric, model) for model in "ab")
            reach = stats.t.ppf(0.975, len(first) - 1) * first.std(ddof=1) / np.sqrt(len(first))
            found[metric].append(
                (truth, *report.decisive(metric, "a")[1][:4], abs(first.mean() - truth) <= reach)
            )
            apart = first - second
            usual = abs(apart.mean()) > stats.t.ppf(0.975, len(first) - 1) * apart.std(ddof=1) / np.sqrt(
                len(first)
            )
            alarms[metric].append((report.compare(metric)["p_value"][0] <= 0.05, usual))
    return [_covered(metric, *np.transpose(each)) for metric, each in found.items()] + [
        Result(f"{metric} alarms", *np.mean(each, axis=0), samples) for metric, each in alarms.items()
    ]


def paired(first, second, rows, metrics, samples, random):
    """Two models whose noise is half shared: coverage of their difference, and false alarms if they are equal."""

    def draw(size):
        drawn, shared = first.draw(random, size), first.noise(random, size)
        noises = ((shared + first.noise(random, size)) / np.sqrt(2) for _ in "ab")
        scores = {
            name: model.scores(noise, drawn["actual"])
            for name, model, noise in zip("ab", (first, second), noises, strict=True)
        }
        return drawn | {"score": scores, "baseline": "b", "compare": metrics}

    truths = dict.fromkeys(metrics, 0.0)
    if first != second:
        truths = {row["metric"]: row["difference"] for row in tr.evaluate(**draw(POPULATION)).comparisons}
    table = pl.DataFrame(
        [row for _ in range(samples) for row in tr.evaluate(**draw(rows)).comparisons],
        infer_schema_length=None,
    )
    results = []
    for metric in metrics:
        own = table.filter(pl.col("p_value").is_not_nan(), metric=metric)
        results.append(
            _covered(f"{metric} difference", truths[metric], *own.select("difference", "se", "low", "high"))
        )
        if first == second:
            usual = (own["difference"].abs() > Z * own["se"]).mean()
            results.append(Result(f"{metric} alarms", (own["p_value"] <= 0.05).mean(), usual, len(own)))
    return results


def noise_segments(population, rows, segments, metric, samples, random):
    """How often any segment is flagged where none differs. The usual way flags one whose interval misses the whole."""
    alarms = []
    for _ in range(samples):
        shares = np.geomspace(1, 10, segments)
        by = random.choice(segments, rows, p=shares / shares.sum())
        report = tr.evaluate(**population.draw(random, rows), by=by, metric=metric)
        found, whole = report.tables["segments"], report.get(metric).value
        alarms.append(
            (
                any(row["flag"] for row in found),
                any(row["low"] > whole or row["high"] < whole for row in found),
            )
        )
    return [Result("segment alarms", *np.mean(alarms, axis=0), samples)]
