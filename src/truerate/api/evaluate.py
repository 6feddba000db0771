"""`truerate.evaluate`."""

from typing import Any, Never, Unpack

from truerate.analyses.analyse import analyse
from truerate.encoding.prepare import prepare
from truerate.errors import InputError
from truerate.keywords import EvaluateKeywords
from truerate.options import EvaluateOptions, takes
from truerate.report import Report
from truerate.tasks.registry import TASKS


@takes(EvaluateOptions)
def evaluate(data: Any = None, *unnamed: Never, **options: Unpack[EvaluateKeywords]) -> Report:
    """Measure one or more models' predictions against the true outcomes.

        evaluate("churn.csv", actual="churn", score=["logit", "forest"])
        evaluate(actual=y, score={"logit": p, "forest": q}, cost_fn=5, cost_fp=1)
        evaluate(test_rows, actual="churn", model=fitted_pipeline)

    `data` is one or more files, or a Polars, pandas, Arrow or Spark frame. Options then name its columns;
    without it they hold arrays, lists or series. Bad input raises `InputError`.
    """
    if unnamed:
        raise InputError("Only the data go without a name. Write evaluate(actual=y, score=p), or predicted=.")
    checked = EvaluateOptions.from_keywords(options)
    for task in TASKS:
        checked = task.with_defaults(checked) if task.name == checked.task else checked
    is_spark = type(data).__module__.startswith("pyspark.")
    # A join on this machine checks them against both tables.
    if checked.outcomes is None or is_spark:
        checked.refuse_unless_files(data)
    if checked.model is not None:
        from truerate.crossval.fitted_models import with_predictions

        dataset, checked = with_predictions(data, checked)
        return Report(**vars(analyse(dataset, checked)))
    if is_spark:
        from truerate.spark.prepare import prepare_spark

        with prepare_spark(data, checked) as dataset:
            return Report(**vars(analyse(dataset, checked)))
    return Report(**vars(analyse(prepare(data, checked, TASKS), checked)))
