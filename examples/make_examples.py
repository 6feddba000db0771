"""Write the two example tables beside this script, from the breast cancer data that scikit-learn ships."""

from pathlib import Path

import polars as pl
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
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

data = load_breast_cancer()
names = [name.removeprefix("mean ").replace(" ", "_") for name in data.feature_names[:10]]
tumours = pl.DataFrame(data.data[:, :10], schema=names).with_columns(
    malignant=pl.Series(["yes" if code == 0 else "no" for code in data.target])
)
tumours.write_csv(HERE / "tumours.csv")

inputs, actual = tumours.select(INPUTS).to_numpy(), data.target == 0
folds = StratifiedKFold(4, shuffle=True, random_state=0)
scores = {
    name: cross_val_predict(model, inputs, actual, cv=folds, method="predict_proba")[:, 1].round(5)
    for name, model in MODELS.items()
}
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
