import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse, stats
from sklearn import datasets, model_selection
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import truerate as tr

X, Y = datasets.make_classification(200, 6, flip_y=0.1, random_state=0)
FRAME = pl.DataFrame(X, schema=list("abcdef")).with_columns(y=Y)
SPLITTER = model_selection.KFold(4, shuffle=True, random_state=1)


def by_fold(report, metric, model=None):
    rows = report.metrics.filter(metric=metric, part="fold", model=model or report.models[0])
    return rows.filter(pl.col("label").is_null())["value"].to_numpy()


def note(report, code):
    return " ".join(each.message for each in report.notes if each.code == code)


@pytest.mark.parametrize(
    ("model", "data", "names"),
    [
        (
            LogisticRegression(),
            (X, Y),
            {"auc": "roc_auc", "f1": "f1", "mcc": "matthews_corrcoef", "log_loss": "neg_log_loss"},
        ),
        (SVC(), (X, Y), {"auc": "roc_auc", "accuracy": "accuracy"}),
        (SVC(kernel="precomputed"), (X @ X.T, Y), {"auc": "roc_auc"}),
        (
            GaussianNB(),
            datasets.load_iris(return_X_y=True),
            {"auc_hand_till": "roc_auc_ovo", "f1_macro": "f1_macro", "log_loss": "neg_log_loss"},
        ),
        (RidgeClassifier(), datasets.load_iris(return_X_y=True), {"accuracy": "accuracy"}),
        (Ridge(), datasets.load_diabetes(return_X_y=True), {"r2": "r2", "mae": "neg_mean_absolute_error"}),
    ],
)
def test_fold_values_equal_scikit_learn(model, data, names):
    report = tr.cross_validate(model, data[0], target=data[1], cv=SPLITTER)
    theirs = model_selection.cross_validate(model, *data, cv=SPLITTER, scoring=names)
    for metric, name in names.items():
        expected = theirs[f"test_{metric}"] * (-1 if name.startswith("neg_") else 1)
        assert by_fold(report, metric) == pytest.approx(expected, abs=1e-12)
        assert report.get(metric, part="fold_sd").value == pytest.approx(expected.std(ddof=1))


def test_training_is_the_fit_on_all_rows():
    report = tr.cross_validate(GaussianNB(), X, target=Y)
    training = report.get("accuracy", part="training")
    assert (training.value, training.n) == (GaussianNB().fit(X, Y).score(X, Y), 200)
    assert report.get("accuracy").n == 200


def test_log_lift_less_log_score_is_each_folds_entropy():
    features, classes = datasets.load_wine(return_X_y=True)
    report = tr.cross_validate("logistic", features, target=classes, cv=SPLITTER)
    entropies = [stats.entropy(np.bincount(classes[test])) for _, test in SPLITTER.split(features)]
    assert by_fold(report, "log_lift") - by_fold(report, "log_score") == pytest.approx(entropies, abs=1e-12)


def test_selected_noise_scores_at_chance():
    noise = np.random.default_rng(0).normal(size=(200, 2000))
    model = make_pipeline(SelectKBest(k=20), LogisticRegression())
    report = tr.cross_validate(model, noise, target=Y)
    auc = report.get("auc", part="fold_mean")
    assert auc.low < 0.5 < auc.high
    assert report.get("auc", part="training").value > 0.85
    assert note(report, "overfitting") and not note(report, "leaky_column")


def test_a_class_missing_from_training_shifts_no_column():
    classes = np.array(["a"] + ["b", "c"] * 20)
    features = (classes == "c")[:, None] + np.random.default_rng(0).normal(0, 0.01, (41, 1))
    report = tr.cross_validate(KNeighborsClassifier(3), features, target=classes)
    assert [report.get("recall", label=label).value for label in "abc"] == [0, 1, 1]
    assert "lack class 'a'" in note(report, "fold_lacks_class")


class Spy(ClassifierMixin, BaseEstimator):
    seen = None

    def fit(self, X, y, sample_weight=None):
        Spy.seen = X, y, sample_weight
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.repeat(self.classes_[:1], len(X))


@pytest.mark.parametrize("make", [pl.DataFrame, pd.DataFrame, pa.table])
def test_own_models_get_their_kind_of_frame_and_their_labels(make):
    columns = {"id": range(40), " x ": X[:40, 0], "w": [1.0, 3.0] * 20, "y": ["stay", "go", "go", None] * 10}
    data = make({name: list(values) for name, values in columns.items()} | {"v": [[1.0, 2.0]] * 40})
    report = tr.cross_validate(Spy(), data, target="y", weight="w", positive="go")
    features, labels, weight = Spy.seen
    assert type(features) is type(data)
    assert list(getattr(features, "column_names", features.columns)) == [" x ", "v"]
    assert (list(labels[:3]), list(weight[:3])) == (["stay", "go", "go"], [1, 3, 1])
    assert report.rows == {"read": 40, "used": 30, "skipped": 10}
    assert "w (weight); id (identifier)" in note(report, "columns_left_out")


def test_a_target_taken_from_the_frame_is_no_feature():
    assert tr.cross_validate("tree", FRAME, target=FRAME["y"]).settings["features"] == list("abcdef")


def test_text_and_sparse_features():
    texts = [f"this one was {'good' if label else 'bad'} says reader{row}" for row, label in enumerate(Y)]
    model = make_pipeline(CountVectorizer(), MultinomialNB())
    assert tr.cross_validate(model, texts, target=Y).get("accuracy").value == 1
    model = make_pipeline(make_column_transformer((CountVectorizer(), "text")), MultinomialNB())
    frame = pd.DataFrame({"text": texts, "y": Y})
    assert tr.cross_validate(model, frame, target="y").get("accuracy").value == 1
    dense, thin = (
        tr.cross_validate(LogisticRegression(), each, target=Y) for each in (X, sparse.coo_array(X))
    )
    assert thin.get("auc").value == pytest.approx(dense.get("auc").value, abs=1e-3)


def test_models_and_data_are_left_as_they_were():
    model, features = make_pipeline(StandardScaler(copy=False), RandomForestClassifier(3)), X.copy()
    np.random.seed(5)
    tr.cross_validate(model, features, target=Y)
    assert np.random.random() == np.random.RandomState(5).random()
    assert (features == X).all() and model[-1].random_state is None and not hasattr(model[0], "mean_")


def test_weights_reach_the_last_step():
    weight = np.random.default_rng(0).integers(1, 9, 200)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    report = tr.cross_validate({"logit": model, "knn": "knn"}, X, target=Y, weight=weight)
    expected = model.fit(X, Y, logisticregression__sample_weight=weight).score(X, Y, sample_weight=weight)
    assert report.get("accuracy", "logit", part="training").value == pytest.approx(expected)
    assert note(report, "fitted_without_weights").startswith("knn ")


def test_counted_rows_equal_the_rows_written_out():
    counted = pl.DataFrame({"x": list("aabb"), "y": [0, 1, 0, 1], "n": [40, 10, 15, 35]})
    written = counted[np.repeat(range(4), counted["n"])].drop("n")
    first = tr.cross_validate("logistic", counted, target="y", count="n", repeats=2)
    assert first.metrics.equals(tr.cross_validate("logistic", written, target="y", repeats=2).metrics)
    assert first.get("accuracy").value == 0.75
    huge = counted.with_columns(pl.col("n") * 10**9)
    with pytest.raises(tr.InputError, match="max_rows"):
        tr.cross_validate("logistic", huge, target="y", count="n")
    assert tr.cross_validate("logistic", huge, target="y", count="n", max_rows=500).get("accuracy").n == 500


def raw_table(rows=240):
    random = np.random.default_rng(0)
    plan, spend = random.choice(["basic", "plus", None], rows), random.normal(size=rows)
    signal = 2.0 * (plan == "plus") + spend
    return pl.DataFrame(
        {
            "name": [f"customer {row}" for row in range(rows)],
            "plan": plan.tolist(),
            "spend": np.where(random.random(rows) < 0.1, np.nan, spend),
            "joined": random.integers(18000, 19000, rows).astype("datetime64[D]"),
            "active": random.random(rows) < 0.5,
            "same": np.ones(rows),
            "blank": [None] * rows,
            "churn": signal + random.normal(0, 0.5, rows) > 0.7,
            "value": np.where(np.arange(rows) < 7, np.nan, signal + random.normal(0, 0.5, rows)),
        }
    )


def test_built_in_models_take_a_raw_table_with_several_targets():
    names = ["logistic", "linear", "tree", "forest", "boosting", "naive-bayes", "knn", "rules"]
    reports = tr.cross_validate(names, raw_table(), target=["churn", "value"], folds=2, jobs=1)
    churn, value = reports["churn"], reports["value"]
    assert (churn.rows["used"], value.rows["used"]) == (240, 233)
    assert set(churn.models) == set(names) - {"linear"}
    assert set(value.models) == {"linear", "tree", "forest", "boosting", "knn"}
    assert churn.settings["left_out"] == {"churn": "target", "value": "target", "name": "identifier"}
    assert all(churn.get("auc", model).value > 0.65 for model in churn.models)
    assert value.get("r2", "linear").value > 0.65


def test_case_likelihood_and_silhouette_of_own_models():
    points = datasets.make_blobs(200, centers=3, random_state=0)[0]
    models = {"mixture": GaussianMixture(3, random_state=0), "means": KMeans(3, random_state=0)}
    report = tr.cross_validate(models, points, cv=SPLITTER)
    train, test = (points[rows] for rows in next(SPLITTER.split(points)))
    density = models["mixture"].fit(train).score_samples(test)
    z = np.exp(density) / stats.norm(train.mean(axis=0), train.std(axis=0)).pdf(test).prod(axis=1)
    assert by_fold(report, "case_likelihood")[0] == pytest.approx(np.mean(z / (1 + z)), abs=1e-6)
    assert by_fold(report, "log_likelihood")[0] == pytest.approx(density.mean())
    labels = models["means"].fit(train).predict(test)
    assert by_fold(report, "silhouette", "means")[0] == pytest.approx(silhouette_score(test, labels))
    assert report.get("case_likelihood", "means").reason == "the model has no density"
    assert tr.cross_validate(KMeans(3), points).settings["metric"] == "silhouette"


def test_the_built_in_mixture_agrees_with_scikit_learn_on_quantities():
    points = datasets.make_blobs(300, centers=[[0, 0], [6, 6], [0, 9]], random_state=0)[0] * [1, 50]
    report = tr.cross_validate(
        {"ours": "gaussian-mixture:3", "theirs": GaussianMixture(3, covariance_type="diag")}, points
    )
    for metric in ("log_likelihood", "case_likelihood"):
        assert report.get(metric, "ours").value == pytest.approx(report.get(metric, "theirs").value, abs=2e-3)


def test_independent_columns_have_no_clusters():
    random = np.random.default_rng(0)
    flags = pl.DataFrame(random.integers(0, 2, (600, 3)))
    table = flags.with_columns(x=np.where(random.random(600) < 0.3, np.nan, random.normal(size=600)))
    report = tr.cross_validate(["gaussian-mixture:1", "gaussian-mixture:3"], table)
    assert report.get("case_likelihood", "gaussian-mixture:1").value == pytest.approx(0.5, abs=1e-12)
    assert report.get("case_likelihood", "gaussian-mixture:3").value == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    "leak",
    [Y + X[:, 0] / 50, np.where(Y, "refund", "none"), np.where(Y, np.nan, X[:, 0]), Y * np.sign(X[:, 0])],
)
def test_a_column_that_gives_the_target_away_is_named(leak):
    report = tr.cross_validate("tree", FRAME.with_columns(late=leak), target="y")
    assert note(report, "leaky_column").startswith("'late' predicts")


def test_a_leak_into_numbers_is_named_and_honest_columns_are_not():
    table = FRAME.with_columns(y=pl.col("a") + pl.col("f"))
    assert not note(tr.cross_validate("linear", table.select("a", "f", "y"), target="y"), "leaky_column")
    assert "'tax'" in note(
        tr.cross_validate("linear", table.with_columns(tax=pl.col("y").exp()), target="y"), "leaky_column"
    )


def test_duplicates_are_noted_only_across_a_split_and_beyond_chance():
    twice = pl.concat([FRAME.with_row_index("case")] * 2)
    assert note(tr.cross_validate("knn", twice, target="y", ignore="case"), "duplicate_rows")
    assert not note(tr.cross_validate("knn", twice, target="y", group="case"), "duplicate_rows")
    coarse = np.random.default_rng(0).integers(0, 3, (200, 3))
    assert not note(tr.cross_validate("knn", coarse, target=Y), "duplicate_rows")


def test_weak_spots_are_searched_among_the_features():
    random = np.random.default_rng(0)
    x, region = random.normal(size=3000), random.choice(["north", "south", "east"], 3000)
    table = pl.DataFrame({"x": x, "region": region, "y": x * np.where(region == "east", -1, 1) > 0})
    report = tr.cross_validate("logistic", table, target="y", weak_spots=True, by="region")
    assert "region = east" in report.weak_spots[0]["text"]
    assert report.get("auc", segment="region=east").value < 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 201}, "200 rows, but 201 folds"),
        ({"group": np.arange(200) % 3}, "3 groups, but 4 folds"),
        ({"folds": 1}, "loo or a whole number"),
        ({"folds": 5, "holdout": 0.2}, "cannot go together"),
        ({"folds": 200, "repeats": 200}, "limit is 20,000"),
        ({"time": np.arange(200) % 3}, "3 different values"),
        ({"group": np.arange(200) % 9, "cv": SPLITTER}, "group on both sides"),
        ({"cv": [(np.arange(150), np.arange(100, 200))]}, "after training"),
        ({"cv": model_selection.KFold(500)}, "cannot split"),
        ({"metric": "rmse"}, "do not give"),
        ({"baseline": "Spi"}, "Did you mean 'Spy'"),
        ({"positive": 7}, "no row has that label"),
        ({"features": ["a", "Y"]}, "is a target"),
        ({"ignore": "z"}, "no column 'z'"),
        ({"target": "a"}, "holds numbers"),
        ({"target": ["y", "a"]}, "holds numbers"),
        ({"target": None}, "needs something to predict"),
        ({"target": np.zeros(200)}, "nothing to learn"),
        ({"target": Y[:50]}, "50"),
        ({"weight": -np.ones(200)}, "0 or more"),
        ({"save_predictions": "out.txt"}, ".parquet"),
        ({"fold": 3}, "Did you mean 'folds'"),
    ],
)
def test_bad_settings_are_refused_before_any_fit(options, message):
    Spy.seen = None
    with pytest.raises(tr.InputError, match=message):
        tr.cross_validate(Spy(), FRAME, **{"target": "y"} | options)
    assert Spy.seen is None


def test_pandas_rows_must_line_up():
    with pytest.raises(tr.InputError, match="index"):
        tr.cross_validate("tree", pd.DataFrame(X), target=pd.Series(Y)[::-1])


def test_a_model_that_predicts_only_once_fitted():
    stack = StackingClassifier([("bayes", GaussianNB())], cv=2)
    report = tr.cross_validate(stack, X, target=Y, cv=SPLITTER, metric="auc")
    expected = model_selection.cross_val_score(stack, X, Y, cv=SPLITTER, scoring="roc_auc")
    assert by_fold(report, "auc") == pytest.approx(expected)


def test_rows_of_mixed_values_suit_the_built_in_models():
    rows = [[float(x), "ab"[label]] for x, label in zip(X[:, 0], Y, strict=True)]
    assert tr.cross_validate("tree", rows, target=Y).get("accuracy").value == 1


def test_duplicates_are_noted_among_rows_that_are_clustered():
    rows = np.tile(np.random.default_rng(0).normal(size=(60, 2)), (2, 1))
    assert "duplicate_rows" in [note.code for note in tr.cross_validate("gaussian-mixture:2", rows).notes]


def test_costs_rank_the_models_in_leave_one_out_too():
    rows = np.random.default_rng(0).normal(size=(16, 2))
    options = {"target": rows[:, 0] > 0, "folds": "loo", "jobs": 1}
    assert tr.cross_validate("tree", rows, **options).settings["metric"] == "accuracy"
    assert tr.cross_validate("tree", rows, **options, cost_fn=5, cost_fp=1).settings["metric"] == "cost"


def test_a_list_of_packed_files_is_no_list_of_documents(tmp_path):
    import lzma

    paths = [str(tmp_path / f"{name}.csv.xz") for name in "ab"]
    for path in paths:
        with lzma.open(path, "wt") as file:
            file.write("x,y\n" + "".join(f"{np.sin(at + ord(path[-8]))},{at % 2}\n" for at in range(20)))
    assert tr.cross_validate("tree", paths, target="y").rows["used"] == 40
