import pickle
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import truerate as tr


@pytest.mark.filterwarnings("ignore")
def test_it_passes_scikit_learns_checks():
    results = check_estimator(tr.RuleClassifier(top=2, beam=2, max_conditions=2), on_fail=None)
    assert len(results) > 40
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


def test_it_learns_three_classes_from_an_array():
    assert cross_val_score(tr.RuleClassifier(), *load_iris(return_X_y=True), cv=3).mean() > 0.9


@pytest.mark.parametrize("library", [pl, pd])
def test_it_takes_text_dates_and_gaps(library):
    random = np.random.default_rng(0)
    plan, day = random.choice(["basic", "plus", None], 600), random.integers(0, 20, 600)
    y = np.where((plan == "basic") & (day > 9), "left", "stayed")
    joined = [str(date(2024, 1, 1) + timedelta(int(each))) for each in day]
    frame = library.DataFrame({"plan": plan.tolist(), "joined": joined, "empty": [None] * 600})
    model = pickle.loads(pickle.dumps(tr.RuleClassifier().fit(frame[:400], y[:400])))
    assert model.rules_[0]["text"] == "plan = basic and joined > 2024-01-10"
    assert (model.predict(frame[400:]) == y[400:]).all()
    unseen = library.DataFrame({"plan": ["gold"], "joined": [None], "empty": [1.0]})
    assert model.predict(unseen).tolist() == ["stayed"]
    assert 0 < model.predict_proba(frame).min() < model.predict_proba(frame).max() < 1
