"""The named columns of files, frames and arrays, a chunk of rows at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from truerate.encoding.column_roles import AMOUNT_COLUMNS, ColumnRoles, Ref, column_options
from truerate.encoding.scan import Chunk
from truerate.encoding.scanned_rows import locate_in_array
from truerate.encoding.task_choice import key_option, possible_tasks
from truerate.errors import InputError, flag, quoted
from truerate.io.distributed import refuse_spark
from truerate.io.table import InputTable
from truerate.options import EvaluateOptions
from truerate.results.notes import Note

if TYPE_CHECKING:
    import polars as pl

_MOST_ID_COLUMNS = 20


def require_names(options: EvaluateOptions, tasks: Sequence[Any], where: str, remedy: str) -> None:
    """Refuse arrays where only the names of columns make sense."""

    def names_only(given: Any) -> bool:
        if isinstance(given, Mapping | list | tuple):
            return all(map(names_only, given.values() if isinstance(given, Mapping) else given))
        return given is None or isinstance(given, str | int)

    _refuse_joins(options, has_table=True)
    for option in column_options(tasks):
        given = getattr(options, option)
        if not (names_only(given) or (option in AMOUNT_COLUMNS and isinstance(given, float))):
            raise InputError(f"{where}, {flag(option)} takes the names of columns. {remedy}")


def id_columns(options: EvaluateOptions) -> list[str]:
    """The columns that `row` names, as a list or with commas. Empty where it holds the ids themselves."""
    given = options.row if isinstance(options.row, list | tuple) else [options.row]
    if len(given) > _MOST_ID_COLUMNS or not all(isinstance(each, str | int) for each in given):
        return []
    if len(given) > 2 and isinstance(given[0], int) and options.header:
        return []
    names = options.row.split(",") if isinstance(options.row, str) else given
    return [*dict.fromkeys(str(name).strip() for name in names)]


def keyed_ids(options: EvaluateOptions, tasks: Sequence[Any]) -> list[str]:
    """The id columns, with the task's key first if another option names it: a document's id holds within a query."""
    ids = id_columns(options)
    key = key_option(possible_tasks(options, tasks)) if ids else None
    if key in (None, "row") or (given := getattr(options, key or "")) is None:
        return ids
    if not isinstance(given, str | int):
        raise InputError(
            f"With {flag('row')}, {flag(key or '')} takes the name of a column. Add it to the table."
        )
    return [*dict.fromkeys([str(given), *ids])]


def _refuse_joins(options: EvaluateOptions, *, has_table: bool) -> None:
    why = "needs whole tables, which come together only in evaluate"
    options.refuse(["outcomes", "model_column", "model_per_file"], why)
    if has_table and len(id_columns(options)) > 1:
        raise InputError(f"Here {flag('row')} takes one column. Only evaluate takes several.")


def _refuse_repeated(ids: Any, roles: ColumnRoles) -> None:
    from truerate.encoding import case_ids
    from truerate.io.readers.frames import as_series

    plain = case_ids.plain_ids(as_series(ids, roles.extras["row"].name)).drop_nulls()
    if pair := case_ids.repeated(*case_ids.numbered(plain)):
        raise case_ids.predicted_twice(case_ids.named_id({plain.name: plain[pair[0]]}), "", "", roles.extras)


def check_source(data: Any, roles: ColumnRoles, options: EvaluateOptions) -> None:
    """Refuse a table that cannot go with these columns, before any row is read."""
    refuse_spark(data, "The table")
    _refuse_joins(options, has_table=data is not None)
    if hasattr(data, "iloc") and roles.indexes:
        roles.indexes.append(("the table", data.index))
    for name, index in roles.indexes[1:]:
        if len(index) == len(roles.indexes[0][1]) and not index.equals(roles.indexes[0][1]):
            raise InputError(
                f"The pandas index of {quoted(name)} differs from that of "
                f"{quoted(roles.indexes[0][0])}, so their rows "
                "may not match. Align them, or pass .to_numpy() to pair them by position."
            )
    if data is None and options.weak_spots:
        raise InputError(f"{flag('weak_spots')} needs a table. Give a file or a frame.")


class Chunks:
    """Iterating fills in the notes and the other columns."""

    def __init__(self, data: Any, roles: ColumnRoles, options: EvaluateOptions) -> None:
        check_source(data, roles, options)
        self.data, self.roles, self.options = data, roles, options
        self.notes: list[Note] = []
        self.others: pl.DataFrame | None = None
        self.files: list[Path] = []
        self.unmatched: int | None = None

    def __iter__(self) -> Iterator[Chunk]:
        roles, options = self.roles, self.options
        if self.data is None or not (roles.read_as or options.weak_spots):
            yield self.chunk(None)
            return
        from truerate.io.repeated_files import RepeatedFiles
        from truerate.io.sources import read_batches, read_table, source_files

        self.files = source_files(self.data)
        request = roles.request(others=options.weak_spots)
        needs_all_rows = bool(roles.arrays or options.weak_spots or "ids" in roles.holds.values())
        repeated = RepeatedFiles(
            request.outcomes if len(self.files) > 1 and "fold" not in roles.extras else ()
        )
        if needs_all_rows:
            table = read_table(self.data, request, options)
            for name, rows in table.parts:
                repeated.see(name, table.frame[rows])
            yield self.chunk(table)
        else:
            with closing(read_batches(self.data, request, options)) as tables:
                for table in tables:
                    for name, rows in table.parts or [(table.name, slice(None))]:
                        repeated.see(name, table.frame[rows])
                    yield self.chunk(table)
        repeated.refuse_any()

    def chunk(self, table: InputTable | None, size: int = 0) -> Chunk:
        """`size` is the number of rows where no column is named."""
        roles = self.roles
        found = {
            ref: table.frame[ref.name] if table and ref.array is None else roles.arrays[ref.array or 0]
            for _, ref in roles.slots
        }
        lengths = [(ref.name, len(column)) for ref, column in found.items()] or [("", size)]
        check_lengths([*lengths, *([("the table", len(table.frame))] if table else [])])
        rows = lengths[0][1]
        if "row" in roles.extras and "fold" not in roles.extras:
            _refuse_repeated(found[roles.extras["row"]], roles)
        if table is None:
            return Chunk(roles, rows, found, locate_in_array)
        for ref in roles.by:
            # Text with an offset that was read as time stamps has moved to UTC, and perhaps to another day.
            if ref.array is None and found[ref].dtype.is_temporal() and ref not in roles.extras.values():
                found[ref] = table.reinterpret(ref.name)
        self.notes += table.notes
        if self.options.weak_spots:
            self.others = table.frame.drop(
                {ref.name for ref in found if ref.array is None and ref not in roles.by}
            )
        return Chunk(
            roles,
            rows,
            found,
            partial(place_in, table.locate, table.gap_words),
            {Ref(name): text for name, text in table.written.items()},
        )


def place_in(
    locate: Callable[[int], str], gap_words: Mapping[tuple[str, int], str], ref: Ref, row: int
) -> str:
    word = gap_words.get((ref.name, row), "").strip()
    return f"{locate(row)}, value {quoted(word)}" if word else locate(row)


def check_lengths(lengths: Sequence[tuple[str, int]]) -> None:
    for name, length in lengths[1:]:
        if length != lengths[0][1]:
            raise InputError(
                f"{quoted(lengths[0][0])} has {lengths[0][1]:,} rows, but {quoted(name)} has {length:,}. "
                "Give each one value per row."
            )
