import numpy as np
import polars as pl
import pytest
from helpers import assert_same, results
from spark.test_spark import ROWS, distributed, scores

import truerate as tr

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support")


def test_periods_a_reference_and_late_outcomes_agree_with_one_machine(spark):
    day = np.datetime64("2024-01-01") + np.random.default_rng(0).integers(150, size=ROWS)
    frame = scores().with_columns(day=day)
    frame = frame.with_columns(churn=pl.when(pl.col("day").dt.month() < 5).then("churn"))
    options = {
        "actual": "churn",
        "score": "plain",
        "time": "day",
        "every": "month",
        "reference": "2024-02-01",
    }
    ours = tr.evaluate(distributed(spark, frame), **options, weight="weight")
    assert_same(results(ours), results(tr.evaluate(frame, **options, weight="weight")))
    assert ours.tables["periods"][-1]["flag"] == "pending"


def test_models_are_compared_where_a_whole_partition_is_the_reference(spark, monkeypatch):
    monkeypatch.setattr("truerate.spark.cluster.TASK_BYTES", (1, 1 << 30))
    random = np.random.default_rng(0)
    actual = random.random(600) < 0.4
    scores = {name: actual + random.normal(size=600) for name in "ab"}
    frame = pl.DataFrame({"y": actual, **scores, "sample": np.repeat(["old", "new"], 300)})
    rows = spark.createDataFrame(spark.sparkContext.parallelize(frame.rows(), 2), frame.columns)
    options = {"actual": "y", "score": ["a", "b"], "reference": "sample=old"}
    assert_same(results(tr.evaluate(rows, **options)), results(tr.evaluate(frame, **options)))
