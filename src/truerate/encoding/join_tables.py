"""Reading the tables that a join brings together, each with the columns that it has."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import polars as pl

from truerate.encoding import columns
from truerate.encoding.case_ids import in_one_type, plain_ids, refuse_rounded
from truerate.encoding.chunks import place_in
from truerate.encoding.column_roles import ColumnRoles, Ref
from truerate.encoding.scanned_rows import Locate
from truerate.errors import InputError, NoSuchColumn, flag
from truerate.io.readers.paths import shown
from truerate.io.repeated_files import can_read_twice
from truerate.io.series import end_to_end, locate_among
from truerate.io.sources import read_batches, read_table, source_files
from truerate.io.table import InputTable, Request, Role
from truerate.limits import MAX_CLASSES
from truerate.options import FILE_OPTIONS, EvaluateOptions


@dataclass(kw_only=True)
class _SharedOptions(EvaluateOptions):
    """A reading option must apply to one of the tables, and need not apply to all."""

    unused: Counter[str]

    def __post_init__(self) -> None:
        """The options are checked already."""

    def refuse(self, names: Iterable[str], why: str) -> None:
        self.unused.update(names)


@dataclass
class Side:
    # As messages call it.
    name: str
    source: Any
    table: InputTable
    rows: int
    # The named columns that it has.
    request: Request
    ids: dict[str, pl.Series]

    def column(self, ref: Ref, *, as_labels: bool) -> tuple[pl.Series, pl.Series | None]:
        """With its text, if reading it lost something."""
        column = self.table.frame[ref.name]
        if as_labels and column.dtype.is_temporal():
            column = self.table.reinterpret(ref.name)
        return column, self.table.written.get(ref.name)


class Stack:
    """The rows of the predictions' tables end to end, and after them those of the outcomes."""

    def __init__(self, predictions: list[Side], outcomes: Side | None, roles: ColumnRoles) -> None:
        self.predictions, self.outcomes, self.roles = predictions, outcomes, roles
        self.sides = [*predictions, *filter(None, [outcomes])]
        self.starts = [0, *accumulate(side.rows for side in self.sides)]
        # How many of the rows are predictions.
        self.rows = self.starts[len(predictions)]
        # Where a row stands. Unlike a method, it does not keep the tables in memory.
        self.place = partial(
            _place, self.starts, [partial(place_in, x.table.locate, x.table.gap_words) for x in self.sides]
        )

    def both(self, first: int, second: int) -> str:
        return f" ({self.place(first)}, and {self.place(second)})"

    def column(self, ref: Ref) -> tuple[Any, pl.Series | None]:
        """Of all the predictions, with its text if reading it lost something."""
        if ref.array is not None:
            return self.roles.arrays[ref.array], None
        found = [
            side.column(ref, as_labels=ref in self.roles.by)
            if ref.name in side.table.frame
            else (pl.repeat(None, side.rows, eager=True).alias(ref.name), None)
            for side in self.predictions
        ]
        values = end_to_end([column for column, _ in found])
        if all(text is None for _, text in found):
            return values, None
        return values, end_to_end(
            [column.cast(pl.String) if text is None else text for column, text in found]
        )


def _place(starts: list[int], places: list[Locate], row: int, ref: Ref = Ref("")) -> str:  # noqa: B008
    side = bisect_right(starts, row) - 1
    return places[side](ref, int(row) - starts[side])


def read_sides(
    data: Any, roles: ColumnRoles, ids: Sequence[str], options: EvaluateOptions
) -> tuple[list[Side], Side | None]:
    """The tables of predictions, and that of the outcomes."""
    shared = _SharedOptions(**vars(options), unused=Counter())
    # A total has no id or model to be joined by. Only the caller's arrays need every row to keep its place.
    request = replace(
        roles.request(others=options.weak_spots), only_cases=not roles.arrays, small_batches=True
    )
    sources = source_files(data) if options.model_per_file else [] if data is None else [data]
    if options.model_per_file and not sources:
        raise InputError(f"{flag('model_per_file')} needs files. Name one for each model.")
    of_models = {ref.name for _, ref in roles.model_slots} & {*request.columns}
    of_cases = {*request.columns} - of_models - {*ids}
    if options.model_column is not None:
        request = replace(request, columns={str(options.model_column): "label", **request.columns})

    def side(source: Any, title: str, names: Iterable[str], optional: Iterable[str]) -> Side:
        wanted: dict[str, Role] = dict.fromkeys(ids, "label")
        wanted |= {name: role for name, role in request.columns.items() if name in names}
        files = source_files(source)
        name = shown(files[0]) if len(files) == 1 else title
        try:
            found = _read(
                lambda asked: _side(name, source, asked, ids, {*roles.read_as}, shared),
                replace(request, columns=wanted),
                set(optional),
                partial(_in_some_part, files, shared),
            )
        except InputError as error:
            if source is options.outcomes and not files:
                error.args = (f"In {flag('outcomes')}: {str(error).removeprefix('The table: ')}",)
            raise
        if not (files or isinstance(source, str)):
            shared.refuse(FILE_OPTIONS, "")
            if options.outcomes is not None:
                locate = found.table.locate
                found.table = replace(found.table, locate=lambda row: f"{title}, {locate(row)}")
        return found

    outcomes, names = None, {*request.columns}
    if options.outcomes is None:
        optional = of_cases if ids and options.model_per_file else set()
    else:
        # A submission often has its predictions under the name that the outcomes have in their own table.
        actual = {ref.name for _, ref in roles.outcome_slots if ref.array is None}
        names -= actual - of_models
        optional = of_cases | (
            set() if options.model_per_file or options.model_column else of_models - actual
        )
        if not can_read_twice(data):
            # A pipe cannot be read twice, so it is asked only for what the outcomes lack.
            outcomes = side(options.outcomes, "the outcomes", of_cases | actual, of_cases - actual)
            names, optional = names - ({*outcomes.request.columns} - of_models), set()
    predictions = [side(source, "the predictions", names, optional) for source in sources]
    lacking = {*request.columns}.difference(*(each.request.columns for each in predictions))
    if options.outcomes is None and lacking:
        # This raises the reader's own error.
        side(sources[0], "", lacking, ())
    elif options.outcomes is not None and outcomes is None:
        try:
            outcomes = side(options.outcomes, "the outcomes", lacking | actual, ())
        except NoSuchColumn as error:
            if sources and (name := _absent(error, lacking - actual)):
                try:
                    side(sources[0], "", [name], ())
                except InputError as own:
                    raise InputError(f"{own} Nor is it among the outcomes.") from None
            raise
    sides = [*predictions, *filter(None, [outcomes])]
    options.refuse(
        sorted(name for name, times in shared.unused.items() if times >= len(sides)),
        f"does not apply to the format of {' or '.join(each.name for each in sides[:2])}",
    )
    return predictions, outcomes


def _read(
    read: Callable[[Request], Side], request: Request, optional: set[str], in_some_part: Callable[[str], bool]
) -> Side:
    """An absent column shows at the header, so asking again without it costs little."""
    wanted = dict(request.columns)
    while True:
        outcomes = tuple(name for name in request.outcomes if name in wanted)
        try:
            return read(replace(request, columns=wanted, outcomes=outcomes))
        except NoSuchColumn as error:
            absent = _absent(error, optional & {*wanted})
            # Parts of one table must all have a column, or all lack it.
            if absent is None or len(wanted) == 1 or in_some_part(absent):
                raise
            del wanted[absent]


def _absent(error: NoSuchColumn, names: Iterable[str]) -> str | None:
    """A name such as "a,b" is absent if one of its columns is."""
    return next((name for name in names if error.column in (name, *map(str.strip, name.split(",")))), None)


def _in_some_part(files: list[Path], options: EvaluateOptions, name: str) -> bool:
    for path in files if len(files) > 1 else ():
        try:
            read_table(path, Request({name: "label"}), options)
        except InputError:
            continue
        return True
    return False


def _side(
    name: str, source: Any, request: Request, ids: Sequence[str], used: set[str], options: EvaluateOptions
) -> Side:
    """Text takes 16 bytes a row or more, so ids and labels become numbers batch by batch."""
    tables, rows, keys = [], [0], {column: list[pl.Series]() for column in ids}
    labels = {column: dict[str, int]() for column, role in request.columns.items() if role == "label"}
    labels = {column: codes for column, codes in labels.items() if column not in ids}
    is_whole = request.others or not {*request.columns.values()} <= {"label", "number", "vector"}
    for table in (
        [read_table(source, request, options)] if is_whole else read_batches(source, request, options)
    ):
        for column, parts in keys.items():
            refuse_rounded(table.frame[column], name)
            parts.append(plain_ids(table.frame[column]))
        rows.append(rows[-1] + len(table.frame))
        kept = [_as_enum(each, labels.get(each.name)) for each in table.frame.drop({*ids} - used)]
        tables.append(replace(table, frame=pl.DataFrame(kept)))
    whole = replace(
        tables[-1],
        frame=pl.DataFrame(
            [end_to_end([table.frame[column] for table in tables]) for column in tables[0].frame.columns]
        ),
        locate=locate_among([table.locate for table in tables], rows),
        gap_words={
            (column, start + row): word
            for table, start in zip(tables, rows, strict=False)
            for (column, row), word in table.gap_words.items()
        },
    )
    return Side(
        name,
        source,
        whole,
        rows[-1],
        request,
        {column: in_one_type(keys[column], of_one_table=True) for column in ids},
    )


def _as_enum(column: pl.Series, known: dict[str, int] | None) -> pl.Series:
    """`known` has the labels of the earlier batches, which keep their codes."""
    if known is None or column.dtype != pl.String or len(known) > MAX_CLASSES:
        return column
    if (coded := columns.coded(column, MAX_CLASSES)) is None:
        return column
    for value in coded.values:
        if value is not None:
            known.setdefault(value, len(known))
    return pl.Series(column.name, coded.values, pl.Enum([*known])).gather(coded.codes)
