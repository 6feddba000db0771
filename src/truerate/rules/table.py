"""From what the user brings to the outcomes, and the columns that rules may use."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import polars as pl

from truerate.encoding.column_roles import ColumnRoles, Ref
from truerate.encoding.columns import coded
from truerate.encoding.dataset import Dataset
from truerate.encoding.prepare import encode_chunks
from truerate.encoding.scan import Chunk
from truerate.engine.batch import Array
from truerate.engine.threads import thread_map
from truerate.errors import InputError, flag, listing, quoted
from truerate.io.identifiers import is_identifier
from truerate.io.readers.names import loosely
from truerate.io.sources import read_table, source_files
from truerate.io.table import InputTable, Request, Role
from truerate.limits import MAX_CLASSES
from truerate.options import EvaluateOptions, as_list
from truerate.results.notes import Note
from truerate.results.wording import joined
from truerate.rules.bins import is_category
from truerate.rules.options import RulesOptions
from truerate.rules.people import is_personal
from truerate.rules.text import words_as_categories
from truerate.tasks.binary.task import Binary
from truerate.tasks.classification.task import CLASS_COLUMNS


@dataclass
class Labelled:
    """The rows that have an outcome."""

    dataset: Dataset
    positive: Array
    features: pl.DataFrame
    categorical: list[str]


def column_names(given: Any) -> list[str]:
    return [str(name) for name in as_list(given.tolist() if hasattr(given, "tolist") else given)]


def usable_columns(
    frame: pl.DataFrame, features: Collection[str], categorical: Collection[str] = ()
) -> tuple[list[str], list[str]]:
    """The columns to search, and the identifiers that are left out because `features` does not name them."""
    named = set(features)
    columns = [
        c for c in frame.get_columns() if c.dtype.is_numeric() or c.dtype.is_temporal() or is_category(c)
    ]
    verdicts = thread_map(
        lambda c: c.name not in named and _identifies(c), columns, frame.height * frame.width
    )
    identifiers = [column.name for column, verdict in zip(columns, verdicts, strict=True) if verdict]
    usable = [column.name for column, verdict in zip(columns, verdicts, strict=True) if not verdict]
    if unused := [name for name in categorical if name not in usable]:
        raise InputError(
            f"{flag('categorical')} names {listing(unused)}, which rules may not use. Name it with "
            f"{flag('features')} too, if a rule may show its values."
        )
    return usable, identifiers


def _identifies(series: pl.Series) -> bool:
    return is_personal(series) or is_identifier(series)


def read_labelled(data: Any, options: RulesOptions) -> Labelled:
    if not isinstance(options.target, str | int):
        raise InputError(f"Rules need an outcome to describe. Name its column with {flag('target')}.")
    options.refuse_unless_files(data)
    target = str(options.target)
    features, ignore, categorical = map(column_names, (options.features, options.ignore, options.categorical))
    if loosely(target) in map(loosely, features):
        raise InputError(
            f"{quoted(target)} is the target, so a rule cannot use it. Take it out of the features."
        )
    # The reader matches names loosely, so another spelling must not let a column back in.
    barred = {loosely(name) for name in (target, *ignore)}
    features, categorical = (
        list(dict.fromkeys(name for name in names if loosely(name) not in barred))
        for names in (features, categorical)
    )
    # One column is read under one spelling.
    spelt = {loosely(name): name for name in features}
    categorical = [name if name in features else spelt.get(loosely(name), name) for name in categorical]
    roles: dict[str, Role] = dict.fromkeys(features + categorical, "auto")
    request = Request(roles | {target: "label"}, options.features is None, (target,), tuple(ignore))
    if isinstance(data, pl.DataFrame):
        wanted = set(map(loosely, data.columns if options.features is None else features)) - barred
        data = words_as_categories(data, {name for name in data.columns if loosely(name) in wanted})
    table = read_table(data, request, options)
    dataset, positive, kept = _outcomes(table, target, options)
    dataset.files = tuple(source_files(data))

    names = [name for name in table.frame.columns if name != target] if options.features is None else features
    # A rule names its columns as the table does, so that it applies to the table.
    candidates = pl.DataFrame([table.frame[name].alias(table.headers.get(name, name)) for name in names])
    features, categorical = (
        [table.headers.get(name, name) for name in given] for given in (features, categorical)
    )
    usable, identifiers = usable_columns(candidates, features, categorical)
    if not usable:
        besides = f" and the identifiers {listing(identifiers)}" if identifiers else ""
        raise InputError(
            f"There is no column to build rules from, besides {quoted(target)}{besides}. "
            f"Name the columns to use with {flag('features')}."
        )
    dataset.settings = {"target": target, "features": usable, "left_out": identifiers}
    if dataset.files:
        dataset.settings["source"] = [path.name for path in dataset.files[:20]]
    if identifiers:
        message = f"Left out as identifiers: {joined(identifiers, 6)}. To use one, name it with --features."
        dataset.notes.append(Note("columns_left_out", message))
    frame = pl.DataFrame([candidates[name] for name in usable])
    return Labelled(dataset, positive, frame if kept is None else frame[kept], categorical)


def _outcomes(table: InputTable, target: str, options: RulesOptions) -> tuple[Dataset, Array, Array | None]:
    """The outcomes as `evaluate` reads them, which of them are positive, and the positions of their rows."""
    column, ref = table.frame[target], Ref(target)
    if coded(column, MAX_CLASSES) is None:
        raise InputError(
            f"{quoted(target)} has more than {MAX_CLASSES:,} different values, but rules describe a class. "
            "Give a target with few values, such as yes and no."
        )
    reading = EvaluateOptions(
        task=Binary.name,
        positive=options.positive,
        one_vs_rest=options.one_vs_rest or options.positive is not None,
        missing_values=options.missing_values,
        spellings=options.spellings,
    )
    roles = ColumnRoles(True, [Binary()])
    roles.add(CLASS_COLUMNS[0], target, reading)
    dataset = encode_chunks(
        [Chunk(roles, len(column), {ref: column}, lambda _, row: table.locate(row))], reading
    )
    dataset.notes[:0] = table.notes
    return dataset, dataset.rows.whole(0).actual, dataset.kept
