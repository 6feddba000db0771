"""The cases of the sweep. Each is a name, our work, and the same by scikit-learn or else None."""

from functools import partial
from itertools import chain

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn import metrics as sk
from sklearn.naive_bayes import GaussianNB

import truerate as tr
from benchmarks.harness import TRUERATE, WORK, Command, generated, scored_rows
from benchmarks.tasks import class_rows, classes_by_scikit_learn, numbers_by_scikit_learn, report
from truerate.tasks.registry import TASKS

PEERS = {
    "auc": sk.roc_auc_score,
    "average_precision": sk.average_precision_score,
    "partial_auc": partial(sk.roc_auc_score, max_fpr=0.1),
    "ks": sk.roc_curve,
    "log_loss": sk.log_loss,
    "brier": sk.brier_score_loss,
    "tp": sk.confusion_matrix,
    "accuracy": sk.accuracy_score,
    "precision": sk.precision_score,
    "recall": sk.recall_score,
    "f1": sk.f1_score,
    "jaccard": sk.jaccard_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "mcc": sk.matthews_corrcoef,
    "kappa": sk.cohen_kappa_score,
    "f1_macro": partial(sk.f1_score, average="macro"),
    "top_k_accuracy": sk.top_k_accuracy_score,
    "auc_ovr_macro": partial(sk.roc_auc_score, multi_class="ovr"),
    "auc_hand_till": partial(sk.roc_auc_score, multi_class="ovo"),
    "average_precision_macro": sk.average_precision_score,
    "mae": sk.mean_absolute_error,
    "mse": sk.mean_squared_error,
    "rmse": sk.root_mean_squared_error,
    "r2": sk.r2_score,
    "median_ae": sk.median_absolute_error,
    "mape": sk.mean_absolute_percentage_error,
    "msle": sk.mean_squared_log_error,
    "explained_variance": sk.explained_variance_score,
    "d2_absolute_error": sk.d2_absolute_error_score,
    "poisson_deviance": sk.mean_poisson_deviance,
    "max_error": sk.max_error,
    "d2_log_loss": sk.d2_log_loss_score,
    "jaccard_macro": partial(sk.jaccard_score, average="macro"),
    "kappa_quadratic": partial(sk.cohen_kappa_score, weights="quadratic"),
    "auc_ovo_weighted": partial(sk.roc_auc_score, multi_class="ovo", average="weighted"),
    "adjusted_rand": sk.adjusted_rand_score,
    "fowlkes_mallows": sk.fowlkes_mallows_score,
    "v_measure": sk.v_measure_score,
    "adjusted_mutual_info": sk.adjusted_mutual_info_score,
    "f1_samples": partial(sk.f1_score, average="samples", zero_division=0),
    "hamming_loss": sk.hamming_loss,
    "pinball": partial(sk.mean_pinball_loss, alpha=0.9),
    "ndcg": lambda grades, scores: sk.ndcg_score(grades.reshape(-1, 20), scores.reshape(-1, 20), k=10),
}


def binary_by_scikit_learn(actual, score, weight=None):
    for measure in (
        sk.roc_auc_score,
        sk.average_precision_score,
        sk.roc_curve,
        sk.log_loss,
        sk.brier_score_loss,
    ):
        measure(actual, score, sample_weight=weight)
    for measure in (
        sk.confusion_matrix,
        sk.classification_report,
        sk.matthews_corrcoef,
        sk.cohen_kappa_score,
    ):
        measure(actual, score >= 0.5, sample_weight=weight)


class Rows:
    def __init__(self, rows):
        self.rows, self.random = rows, np.random.default_rng(rows)
        self.actual, self.score = scored_rows(rows, seed=rows)
        self.classes, self.matrix = class_rows(rows, 4, seed=rows)
        self.number = self.random.normal(100, 10, rows)
        self.guess = self.number + self.random.laplace(size=rows)
        self.weight = self.random.lognormal(size=rows)
        self.tags = self.random.random(self.matrix.shape) < self.matrix
        self.query = np.arange(rows) // 20
        self.time = np.datetime64("2024-01-01", "us") + self.random.integers(364 * 86_400, size=rows) * 10**6

    def cases(self):
        kinds = (
            self.functions,
            self.containers,
            self.shapes,
            self.reports,
            self.other_tasks,
            self.other_calls,
        )
        return chain.from_iterable(kind() for kind in (*kinds, self.joins, self.tables))

    def functions(self):
        labels = self.actual.astype(np.int64), (self.score >= 0.5).astype(np.int64)
        classes, numbers = (self.classes, self.matrix.argmax(axis=1)), (self.number, self.guess)
        inputs = {
            "counts": labels,
            **dict.fromkeys(("classes", "classes_on_request", "agreement"), classes),
            **dict.fromkeys(
                ("class_ranking", "top_k_accuracy", "auc_ovo_weighted", "d2_log_loss", "d2_brier"),
                (self.classes, self.matrix),
            ),
            **dict.fromkeys(("numbers", "numbers_on_request"), numbers),
            **dict.fromkeys(("clusters", "items"), (self.score,)),
            "quantiles": (self.number, {0.1: self.guess - 2, 0.9: self.guess + 2}),
            "pinball": (self.number, {0.9: self.guess}),
            "labels": (self.tags, self.matrix > 0.3),
        }
        keywords = {
            "cost": {"cost_fn": 5, "cost_fp": 1},
            "profit": {"revenue": 5},
            "retrieval": {"query": self.query},
        }
        for metric in {each.id: each for task in TASKS[::-1] for each in task.metrics}.values():
            if metric.id in ("silhouette", "share_below"):
                continue
            arrays = inputs.get(metric.id, inputs.get(metric.group.id, (labels[0], self.score)))
            function, peer = getattr(tr.metrics, metric.id), PEERS.get(metric.id)
            yield (
                f"metrics.{metric.id}",
                partial(function, *arrays, **keywords.get(metric.id, keywords.get(metric.group.id, {}))),
                peer and partial(peer, *(numbers if metric.id == "pinball" else arrays)),
            )
            if metric.id in ("auc", "accuracy", "log_loss", "mae", "median_ae"):
                yield (
                    f"metrics.{metric.id}, weighted",
                    partial(function, *arrays, self.weight),
                    partial(peer, *arrays, sample_weight=self.weight),
                )
        yield (
            "metrics.accuracy, four classes",
            partial(tr.metrics.accuracy, *inputs["classes"]),
            partial(sk.accuracy_score, *inputs["classes"]),
        )

    def containers(self):
        words, said = (np.where(each, "yes", "no") for each in (self.actual, self.score >= 0.5))
        kinds = {
            "lists": lambda values: values.tolist(),
            "NumPy": np.asarray,
            "pandas": pd.Series,
            "pandas categories": lambda values: pd.Series(
                values, dtype="category" if values.dtype.kind == "U" else None
            ),
            "Polars": pl.Series,
            "Arrow": pa.array,
        }
        for kind, made in kinds.items():
            for labels, outcomes, guesses in (
                ("text", words, said),
                ("0/1", self.actual.astype(int), (self.score >= 0.5).astype(int)),
            ):
                actual, score, predicted = made(outcomes), made(self.score), made(guesses)
                yield (
                    f"metrics.auc, {labels} in {kind}",
                    partial(tr.metrics.auc, actual, score),
                    partial(sk.roc_auc_score, actual, score),
                )
                yield (
                    f"metrics.accuracy, {labels} in {kind}",
                    partial(tr.metrics.accuracy, actual, predicted),
                    partial(sk.accuracy_score, actual, predicted),
                )

    def shapes(self):
        order = np.argsort(self.score)
        shapes = {
            "sorted": (self.actual[order], self.score[order]),
            "constant": (self.actual, np.full(self.rows, 0.3)),
            "mostly one score": (self.actual, np.where(self.weight > 3, self.score, 1e-9)),
            "tiny scores": (self.actual, self.score**200),
        }
        for shape, (actual, score) in shapes.items():
            yield (
                f"metrics.auc, {shape}",
                partial(tr.metrics.auc, actual, score),
                partial(sk.roc_auc_score, actual, score),
            )
            yield (
                f"evaluate, {shape}",
                report(actual=actual, score=score),
                partial(binary_by_scikit_learn, actual, score),
            )

    def reports(self):
        rows, random, binary = self.rows, self.random, {"actual": self.actual, "score": self.score}
        yield "evaluate, binary", report(**binary), partial(binary_by_scikit_learn, self.actual, self.score)
        yield (
            "evaluate, weight",
            report(**binary, weight=self.weight),
            partial(binary_by_scikit_learn, self.actual, self.score, self.weight),
        )
        yield (
            "evaluate, four classes",
            report(actual=self.classes, probabilities=self.matrix),
            partial(classes_by_scikit_learn, self.classes, self.matrix),
        )
        yield (
            "evaluate, regression",
            report(actual=self.number, predicted=self.guess),
            partial(numbers_by_scikit_learn, self.number, self.guess),
        )
        yield "evaluate, clustering", report(likelihood=self.score), None
        options = {
            "count": {"count": random.integers(1, 5, rows)},
            "group": {"group": random.integers(rows // 10, size=rows)},
            "10 folds": {"fold": random.integers(10, size=rows)},
            "20 segments": {"by": random.integers(20, size=rows)},
            "2,000 segments": {"by": random.integers(2000, size=rows)},
            "cost threshold": {"cost_fn": 5, "cost_fp": 1},
            "constraint": {"threshold": "precision>=0.8"},
            "profit": {"revenue": 5, "unit_cost": 2},
            "budget": {"threshold": "top:10%"},
            "budget by week": {"threshold": "top:10%", "time": self.time, "every": "week"},
            "costs by the case": {"cost_fn": self.weight, "cost_fp": 1},
            "ranges of a number": {"by": self.number},
            "segments and a gate": {"by": random.integers(20, size=rows), "require": "each:auc>=0.5"},
            "weeks": {"time": self.time, "every": "week"},
            "days": {"time": self.time, "every": "day"},
            "weeks and a reference": {"time": self.time, "every": "week", "reference": "2024-04-01"},
            "weeks, groups, segments and costs": {
                "time": self.time,
                "group": random.integers(rows // 10, size=rows),
                "by": self.classes,
                "cost_fn": 5,
                "cost_fp": 1,
            },
            "10 models": {"score": {str(power): self.score**power for power in np.linspace(1, 2, 10)}},
        }
        for name, extra in options.items():
            yield f"evaluate, {name}", report(**binary | extra), None
        if rows <= 1_000_000:
            yield (
                "evaluate, 200 bootstrap resamples",
                report(**binary, interval="bootstrap", resamples=200),
                None,
            )
        labels = random.integers(min(500, rows // 4), size=(2, rows))
        labels[1] = np.where(self.weight < 2, *labels)
        peer = partial(sk.classification_report, *labels, zero_division=0)
        yield (
            "evaluate, up to 500 classes",
            report(actual=labels[0], predicted=labels[1], task="multiclass"),
            peer,
        )

    def other_tasks(self):
        labels, by = self.matrix.argmax(axis=1), self.random.integers(20, size=self.rows)

        def by_scikit_learn(*measures):
            return lambda: [measure(*arrays) for measure, *arrays in measures]

        agreement = (sk.adjusted_rand_score, sk.adjusted_mutual_info_score, sk.v_measure_score)
        tasks = {
            "items": ({"value": {"a": self.actual, "b": self.score}}, None),
            "quantiles": (
                {
                    "actual": self.number,
                    "quantiles": {0.1: self.guess - 2, 0.5: self.guess, 0.9: self.guess + 2},
                },
                by_scikit_learn(*[(sk.mean_pinball_loss, self.number, self.guess)] * 3),
            ),
            "several labels": (
                {"actual": self.tags, "score": self.matrix, "task": "multilabel"},
                by_scikit_learn(
                    (partial(sk.classification_report, zero_division=0), self.tags, self.matrix >= 0.5),
                    (sk.roc_auc_score, self.tags, self.matrix),
                    (sk.average_precision_score, self.tags, self.matrix),
                ),
            ),
            "retrieval": (
                {"actual": self.actual.astype(int), "score": self.score, "query": self.query},
                partial(PEERS["ndcg"], self.actual, self.score),
            ),
            "clusters against classes": (
                {"actual": self.classes, "predicted": labels, "task": "clustering"},
                by_scikit_learn(*((measure, self.classes, labels) for measure in agreement)),
            ),
        }
        for name, (options, peer) in tasks.items():
            yield f"evaluate, {name}", report(**options), peer
            segments = by[self.query] if name == "retrieval" else by
            yield f"evaluate, {name} in 20 segments", report(**options, by=segments), None
            yield f"page of {name}", partial(tr.evaluate(**options).save, WORK / "report.html"), None

    def other_calls(self):
        features, parts = self.matrix, np.array_split(np.arange(self.rows), 10)
        model = GaussianNB().fit(features, self.actual)
        for name in ("roc_auc", "accuracy", "neg_log_loss"):
            ours, peer = (
                partial(each, model, features, self.actual) for each in (tr.scorer(name), sk.get_scorer(name))
            )
            yield f"scorer, {name}", ours, peer
        yield (
            "evaluate, a fitted model",
            report(data=features, actual=self.actual, model=model),
            lambda: binary_by_scikit_learn(self.actual, model.predict_proba(features)[:, 1]),
        )
        yield (
            "estimate, auc",
            partial(tr.estimate, "auc", self.actual, self.score),
            partial(sk.roc_auc_score, self.actual, self.score),
        )
        if self.rows <= 10_000:
            yield "estimate, own function", partial(tr.estimate, np.dot, self.number, self.guess), None

        def in_parts():
            accumulator = tr.Accumulator()
            for part in parts:
                accumulator.update(actual=self.actual[part], score=self.score[part])
            return accumulator.report()

        yield "Accumulator, 10 parts", in_parts, partial(binary_by_scikit_learn, self.actual, self.score)

    def joins(self):
        ids = pl.Series("id", self.random.permutation(self.rows))
        outcomes = pl.DataFrame({"id": ids, "y": self.actual}).sort("id")
        scores = pl.DataFrame({"id": ids, "p": self.score})
        joined = {"outcomes": outcomes, "row": "id", "actual": "y", "score": "p"}
        yield "evaluate, two frames joined", report(data=scores, **joined), None
        long = pl.concat(
            [scores.with_columns(pl.col("p") ** power, model=pl.lit(str(power))) for power in (1, 2)]
        )
        yield "evaluate, a long table of 2 models", report(data=long, model_column="model", **joined), None
        left, right = (
            generated(f"sweep-{name}-{self.rows}.csv", table.write_csv)
            for name, table in (("scores", scores), ("outcomes", outcomes))
        )
        arguments = (
            "--outcomes",
            right,
            "--row",
            "id",
            "--actual",
            "y",
            "--score",
            "p",
            "-o",
            WORK / "report.html",
        )
        yield "command, two files joined, to a page", Command(TRUERATE, "evaluate", left, *arguments), None
        yield (
            "command, suggesting its options",
            Command("sh", "-c", '"$0" evaluate "$1" 2>&1; true', TRUERATE, left),
            None,
        )

    def tables(self):
        table = pl.DataFrame(
            {"y": self.actual, "p": self.score, "x": self.number, "kind": self.classes.astype(str)}
        )
        yield "find_rules", partial(tr.find_rules, table, target="y"), None
        yield "evaluate, weak spots", report(data=table, actual="y", score="p", weak_spots=True), None
        if self.rows <= 1_000_000:
            yield (
                "cross_validate, naive Bayes",
                partial(tr.cross_validate, "naive-bayes", table, target="y"),
                None,
            )
        writers = {"csv": table.write_csv, "parquet": table.write_parquet} | (
            {"xlsx": table.write_excel} if self.rows <= 10_000 else {}
        )
        for suffix, write in writers.items():
            path = generated(f"sweep-{self.rows}.{suffix}", write)
            yield (
                f"command, {suffix}",
                Command(TRUERATE, "evaluate", path, "--actual", "y", "--score", "p"),
                None,
            )
        made = tr.evaluate(table, actual="y", score="p", by="kind")
        for suffix in ("html", "json", "csv", "xlsx", "md", "tex"):
            yield f"save .{suffix}", partial(made.save, WORK / f"report.{suffix}"), None
        yield "summary", made.summary, None
        yield "load", partial(tr.load, WORK / "report.json"), None
