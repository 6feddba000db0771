"""`truerate.evaluate`."""

from typing import Any

from truerate.analysis.report import analyse
from truerate.inputs.prepare import prepare
from truerate.options import EvaluateOptions
from truerate.results.report import Report


def evaluate(data: Any = None, **options: Any) -> Report:
    """Measure one or more models' predictions against the true outcomes.

        evaluate("churn.csv", actual="churn", score=["logit", "forest"])
        evaluate(actual=y, score={"logit": p, "forest": q}, cost_fn=5, cost_fp=1)

    `data` is one or more files, or a Polars, pandas, Arrow or Spark frame. Options then name its columns;
    without it they hold arrays, lists or series. Bad input raises `InputError`.
    """
    checked = EvaluateOptions.from_keywords(options)
    return analyse(prepare(data, checked), checked)
