"""Write the example tables beside this script: two data sets that scikit-learn ships, and simulated payments."""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

HERE = Path(__file__).parent
# The models see the shape and texture of the cell nuclei but not their size, which leaves them errors to study.
INPUTS = ["texture", "smoothness", "compactness", "symmetry"]
MODELS = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "forest": RandomForestClassifier(200, min_samples_leaf=3, random_state=0),
    "tree": DecisionTreeClassifier(max_depth=3, min_samples_leaf=25, random_state=0),
}


def out_of_fold(models, inputs, actual):
    """Each model's probabilities, every one from a fit that has not seen its row."""
    folds = StratifiedKFold(4, shuffle=True, random_state=0)
    return {
        name: cross_val_predict(model, inputs, actual, cv=folds, method="predict_proba")[:, 1].round(5)
        for name, model in models.items()
    }


data = load_breast_cancer()
names = [name.removeprefix("mean ").replace(" ", "_") for name in data.feature_names[:10]]
tumours = pl.DataFrame(data.data[:, :10], schema=names).with_columns(
    malignant=pl.Series(["yes" if code == 0 else "no" for code in data.target])
)
tumours.write_csv(HERE / "tumours.csv")

scores = out_of_fold(MODELS, tumours.select(INPUTS).to_numpy(), data.target == 0)
size = (
    pl.when(pl.col("radius") < 13)
    .then(pl.lit("small"))
    .when(pl.col("radius") < 15)
    .then(pl.lit("medium"))
    .otherwise(pl.lit("large"))
)
# Weights that make the sample stand for a population in which the three sizes are equally common.
weight = (pl.len() / 3 / pl.len().over("size")).round(3)
predictions = tumours.with_columns(**scores, size=size).with_columns(weight=weight)
predictions.select("malignant", *MODELS, "size", "weight", "radius", *INPUTS).write_csv(
    HERE / "breast_cancer.csv"
)

# Whose diabetes will have progressed far in a year? The models see all ten measurements, and none is tuned.
patients = load_diabetes(scaled=False)
progressed, (age, _, bmi) = patients.target > 200, patients.data[:, :3].T
models = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "boosting": HistGradientBoostingClassifier(random_state=0),
    "tree": DecisionTreeClassifier(max_depth=4, random_state=0),
}
pl.DataFrame(
    {
        "progressed": np.where(progressed, "yes", "no"),
        **out_of_fold(models, patients.data, progressed),
        "age": age.astype(int),
        "bmi": np.select([bmi < 25, bmi < 30], ["under 25", "25 to 30"], "30 and over"),
    }
).write_csv(HERE / "diabetes.csv")

# A simulated year of payments. From July a new kind of fraud appears, which the model's score does not notice.
random, size = np.random.default_rng(3), 13_000
day = np.sort(random.integers(364, size=size))
channel = random.choice(["app", "shop", "web"], size, p=[0.3, 0.4, 0.3])
fraud = random.random(size) < 0.1
unnoticed = (day >= 182) & (random.random(size) < 0.3)
evidence = random.normal(size=size) + 1.9 * ((fraud & ~unnoticed) - 0.5)
payments = pl.DataFrame(
    {
        "id": np.arange(1, size + 1),
        "date": np.datetime64("2024-01-01") + day,
        "channel": channel,
        "amount": np.ceil(random.lognormal(3.5, 1.1, size)).astype(int),
        "score": (1 / (1 + 9 * np.exp(-1.9 * evidence))).round(4),
    }
)
payments.write_csv(HERE / "payments.csv")
# The last two weeks' outcomes have not arrived.
payments.select("id", fraud=fraud.astype(int)).filter(day < 350).write_csv(HERE / "payment_outcomes.csv")
