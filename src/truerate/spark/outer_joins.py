"""The join of a task in which a row that one table lacks still counts, as a document never retrieved does."""

from dataclasses import replace
from typing import Any, NamedTuple

from pyspark.sql import Window
from pyspark.sql import functions as f

from truerate.encoding import case_ids, join_rules
from truerate.encoding.chunks import keyed_ids
from truerate.encoding.given_columns import named_columns
from truerate.encoding.labels import spelling
from truerate.errors import InputError, flag, quoted
from truerate.io.readers.names import loosely
from truerate.limits import MAX_MODELS
from truerate.options import EvaluateOptions
from truerate.spark.joins import both_sides, plain_ids
from truerate.tasks.registry import TASKS


class OneTable(NamedTuple):
    frame: Any
    # The options for that frame: they name its columns, and ask for no join.
    options: EvaluateOptions
    unmatched: int | None


def as_one_table(frame: Any, options: EvaluateOptions, absent: float) -> OneTable:
    """A row for each id, and a column for each model. The first of the ids is the key."""
    ids = keyed_ids(options, TASKS)
    plain = join_rules.without_joins(options, ids, TASKS)
    if len(ids) < 2:
        raise join_rules.no_document_ids()
    sides = both_sides(frame, ids, options, {str(options.actual): "number"})
    keys = [f"id{at}" for at in range(len(ids))]
    parts = zip(*(plain_ids([side.find(name) for side in sides]) for name in ids), strict=True)
    keyed = [
        side.frame.withColumns(dict(zip(keys, own, strict=True)))
        for side, own in zip(sides, parts, strict=True)
    ]
    model = sides[0].model()
    for rows, apart in zip(keyed, ([f.trim(model.cast("string"))], []), strict=False):
        _check_ids(rows, keys, apart, ids)

    given = {name: sides[0].column(own) for name, own in named_columns(options.score, "model", True)}
    of_models = {"": f.lit(True)}
    if options.model_column is not None:
        values = [row[0] for row in keyed[0].select(model).distinct().limit(MAX_MODELS + 1).collect()]
        names = join_rules.model_names(values, str(options.model_column), options)
        of_models = {name: model.isin([each for each in values if spelling(each) == name]) for name in names}
    scores = {
        join_rules.paired_name(name, own, len(given)): f.when(
            f.max(is_own), f.first(f.when(is_own, column), ignorenulls=True)
        ).otherwise(absent)
        for name, is_own in of_models.items()
        for own, column in given.items()
    }
    rows = (
        keyed[0]
        .groupBy(keys)
        .agg(
            f.lit(True).alias("predicted"),
            *(each.alias(f"score{at}") for at, each in enumerate(scores.values())),
            *(f.first(name, ignorenulls=True).alias(name) for name in sides[0].frame.columns),
        )
    )
    within, unmatched = Window.partitionBy(keys[0]), None if options.model_column is None else 0
    if options.outcomes is not None:
        if rows.join(keyed[1], keys, "semi").isEmpty():
            raise InputError(
                f"None of the ids in the predictions is among the outcomes. Check {flag('row')}."
            )
        unmatched = keyed[1].join(rows, keys[0], "anti").count()
        rows = rows.join(keyed[1].join(rows, keys[0], "semi"), keys, "full")

    # What belongs to the key is filled in for the rows that its table lacks.
    columns = {ids[0]: f.col(keys[0]), str(options.actual): sides[-1].column(options.actual)}
    for name, column in (each for side in sides for each in side.named()):
        if loosely(name) not in map(loosely, columns):
            columns[name] = f.coalesce(column, f.first(column, ignorenulls=True).over(within))
    named = {name: f"score of {name}" for name in scores}
    for at, name in enumerate(named.values()):
        columns[name] = f.when(f.col("predicted"), f.col(f"score{at}")).otherwise(absent)
    table = rows.select([column.alias(name) for name, column in columns.items()])
    return OneTable(table, replace(plain, score=named), unmatched)


def _check_ids(rows: Any, keys: list[str], apart: list[Any], ids: list[str]) -> None:
    """`apart` is what else tells rows with the same ids apart."""
    is_empty = f.greatest(*(f.col(key).isNull() for key in keys))
    if found := rows.groupBy(*keys, *apart).count().where((f.col("count") > 1) | is_empty).first():
        values = dict(zip(ids, found, strict=False))
        for name in (name for name, value in values.items() if value is None):
            raise InputError(f"{quoted(name)} is empty in some rows. {case_ids.FILL_IN}")
        case = case_ids.named_id(values)
        raise case_ids.predicted_twice(case, "", "", ()) if apart else case_ids.two_outcomes(case, "")
