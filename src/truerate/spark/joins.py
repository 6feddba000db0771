"""The joins of `encoding/joins`, as Spark's own join and grouping."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import reduce
from operator import and_, or_
from typing import Any

from pyspark.sql import DataFrame, Window, types
from pyspark.sql import functions as f

from truerate.encoding import case_ids, join_rules
from truerate.encoding.case_ids import FEW_MATCHES
from truerate.encoding.chunks import id_columns
from truerate.encoding.column_roles import CASE, Ref
from truerate.encoding.labels import spelling
from truerate.encoding.task_choice import key_option, possible_tasks
from truerate.errors import InputError, flag, quoted
from truerate.io.readers.names import choose_columns, loosely
from truerate.io.readers.read_state import ReadState
from truerate.io.sources import read_table
from truerate.io.table import Request, Role
from truerate.limits import MAX_MODELS
from truerate.options import EvaluateOptions, as_list
from truerate.results.notes import Note
from truerate.spark.columns import Selection, select
from truerate.tasks.registry import TASKS

# The columns that the join adds: the id, the model, whether the row is a prediction, and its id's outcomes.
_ADDED = _ID, _MODEL, _PREDICTED, _OUTCOMES = [
    f"truerate {name}" for name in ("id", "model", "predicted", "outcomes")
]
# Marks in an id's text: one stands between its parts, and one before a float that may have lost digits.
_BETWEEN, _ROUNDED = "\x1f", "\x1e"


@contextmanager
def joined(frame: Any, options: EvaluateOptions) -> Iterator[tuple[Selection, int | None]]:
    """A row for each case, and how many outcomes no model predicted. It is cached until the block ends."""
    ids = id_columns(options)
    plain = join_rules.without_joins(options, ids, TASKS)
    if not ids:
        raise InputError(f"On Spark, {flag('outcomes')} needs {flag('row')}, since the rows have no order.")
    is_key = options.model_column is None and key_option(possible_tasks(options, TASKS)) == "row"
    # `select` keeps only the named columns, so the added ones are named as segments, and taken out again later.
    by = plain.by
    by = {**by, **{name: name for name in _ADDED}} if isinstance(by, Mapping) else [*as_list(by), *_ADDED]
    frame, actual = _with_outcomes(frame, ids, options)
    selection = select(frame, replace(plain, actual=actual, by=by, row=_ID if plain.row or is_key else None))
    if selection.roles.outcome and actual is not options.actual:
        selection.roles.outcome = selection.roles.outcome._replace(name=options.actual)
    with ExitStack() as stack:
        stack.callback(selection.frame.persist().unpersist)
        join = _Join(selection, ids, options)
        yield join.selection(), join.unmatched


class Frame:
    """Its columns by position, since Spark gives dots and backticks in a name a meaning."""

    def __init__(self, frame: Any, prefix: str, title: str, options: EvaluateOptions) -> None:
        self.names, self.title, self.options = frame.columns, title, options
        self.frame = frame.toDF(*(f"{prefix}{position}" for position in range(len(self.names))))

    def find(self, name: str) -> Any:
        state = ReadState(Request({name: "label"}), self.options)
        return self.frame.schema.fields[choose_columns(self.names, state, self.title)[name]]

    def column(self, name: Any) -> Any:
        return f.col(self.find(str(name)).name)

    def model(self) -> Any:
        return f.lit("") if self.options.model_column is None else self.column(self.options.model_column)

    def named(self) -> list[tuple[str, Any]]:
        return [*zip(self.names, map(f.col, self.frame.columns), strict=True)]


def both_sides(
    frame: Any, ids: Sequence[str], options: EvaluateOptions, read_as: dict[str, Role]
) -> list[Frame]:
    """The predictions, and any outcomes. Those that are not on the cluster are read here and sent there."""
    sides = [Frame(frame, "p", "The table", options)]
    if (outcomes := options.outcomes) is None:
        return sides
    if not isinstance(outcomes, DataFrame):
        table = read_table(
            outcomes, Request({**dict.fromkeys(ids, "label"), **read_as}, others=True), options
        )
        outcomes = frame.sparkSession.createDataFrame(table.frame.to_arrow())
    return [*sides, Frame(outcomes, "o", "The outcomes", options)]


def _with_outcomes(frame: Any, ids: Sequence[str], options: EvaluateOptions) -> tuple[Any, Any]:
    """The frame with the added columns, and what `actual` is called there."""
    actual, outcomes, sides = options.actual, options.outcomes, both_sides(frame, ids, options, {})
    keys = [plain_ids([side.find(name) for side in sides]) for name in ids]
    keyed = [
        side.frame.withColumn("id", _one_key(parts))
        for side, parts in zip(sides, zip(*keys, strict=True), strict=True)
    ]
    model = sides[0].model()
    rows, columns, outcome_count = keyed[0].withColumn("predicted", f.lit(True)), sides[0].named(), f.lit(0)
    if outcomes is not None:
        counted = keyed[1].withColumn("outcomes", f.count("*").over(Window.partitionBy("id")))
        rows, outcome_count = rows.join(counted, "id", "full"), f.coalesce("outcomes", f.lit(0))
        given = [str(each) for each in as_list(actual)]
        if len(given) == 1 and "," not in given[0] and "*" not in given[0]:
            # The predictions may stand under the same name.
            columns.append((actual := f"{given[0]} of the outcomes", sides[1].column(given[0])))
        else:
            patterns = [loosely(name) for each in given for name in (each, *each.split(","))]
            columns = [
                each for each in columns if not any(fnmatchcase(loosely(each[0]), name) for name in patterns)
            ]
        own = {loosely(name) for name, _ in columns}
        columns += [(name, column) for name, column in sides[1].named() if loosely(name) not in own]
    columns += zip(_ADDED, (f.col("id"), model, f.col("predicted").isNotNull(), outcome_count), strict=True)
    return rows.select([column.alias(name) for name, column in columns]), actual


def plain_ids(fields: Sequence[Any]) -> list[Any]:
    """One id column of each side, in the form of `case_ids.plain_ids`."""
    if all(isinstance(field.dataType, types.IntegralType) for field in fields):
        return [f.col(field.name).cast("long") for field in fields]
    return [_as_text(f.col(field.name), field.dataType) for field in fields]


def _as_text(ids: Any, kind: Any) -> Any:
    if isinstance(kind, types.FloatType | types.DoubleType):
        exact = f.abs(ids) < 2.0 ** (53 if isinstance(kind, types.DoubleType) else 24)
        whole = f.when(ids % 1 == 0, ids.cast("long").cast("string")).otherwise(ids.cast("string"))
        return f.when(exact, whole).when(~f.isnan(ids), f.concat(f.lit(_ROUNDED), ids.cast("string")))
    if isinstance(kind, types.BinaryType):
        return f.lower(f.hex(ids))
    text = f.regexp_replace(ids.cast("string"), r"(?U)^\s+|\s+$", "")
    text = f.nullif(f.regexp_replace(text, case_ids.WHOLE_WITH_POINT, "$1"), f.lit(""))
    stamp = f.when(text.rlike(case_ids.ISO_DATE), text.try_cast("timestamp").cast("string"))
    return f.coalesce(stamp, text)


def _one_key(parts: Sequence[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    return f.when(reduce(and_, (part.isNotNull() for part in parts)), f.concat_ws(_BETWEEN, *parts))


class _Join:
    def __init__(self, selection: Selection, ids: Sequence[str], options: EvaluateOptions) -> None:
        self.roles, self.ids, self.options = selection.roles, ids, options
        self.notes: list[Note] = list(selection.notes)
        self.unmatched = None if options.model_column is None else 0
        self.positions = {name: position for position, name in enumerate(self.roles.read_as)}
        self.id, self.model, predicted, outcomes = (self._column(Ref(name)) for name in _ADDED)
        self.outcome = [self._column(ref) for _, ref in self.roles.outcome_slots]
        self.rows, self.averages = selection.frame, self.roles.declared(self.roles.models[0].option).averaged
        self._check_ids()
        if options.outcomes is not None:
            self._count_outcomes(predicted, outcomes)
        self.rows = self.rows.where(predicted)
        self.case = self._case()
        if options.outcomes is None and len(self.case) > 1:
            self._require_agreement([self.id], [ref for _, ref in self.roles.outcome_slots])

    def _column(self, ref: Ref) -> Any:
        return f.col(f"_{self.positions[ref.name] if ref.array is None else len(self.positions) + ref.array}")

    def _named(self, key: Any) -> str:
        return case_ids.named_id(dict(zip(self.ids, str(key).split(_BETWEEN), strict=False)))

    def _check_ids(self) -> None:
        empty = self.id.isNull()
        if self.options.outcomes is None and self.outcome:
            empty &= self.outcome[0].isNotNull()
        name = ", ".join(self.ids)
        if (
            found := self.rows.where(empty | self.id.cast("string").contains(_ROUNDED))
            .select(self.id)
            .first()
        ):
            if found[0] is None:
                raise InputError(f"{quoted(name)} is empty in some rows. {case_ids.FILL_IN}")
            raise case_ids.rounded_ids("a table", name, float(found[0].split(_ROUNDED)[1].split(_BETWEEN)[0]))

    def _count_outcomes(self, predicted: Any, outcomes: Any) -> None:
        if found := self.rows.where(outcomes > 1).select(self.id).first():
            raise case_ids.two_outcomes(self._named(found[0]), "")
        matched, self.unmatched = self._matches(
            self.rows, {"the predictions": predicted, "the outcomes": outcomes > 0}
        )
        if self.unmatched:
            self.notes.append(join_rules.outcomes_note(matched + self.unmatched, self.unmatched))

    def _matches(self, rows: Any, sides: dict[str, Any], *, of_models: bool = False) -> tuple[int, int]:
        """How many ids both sides have, and how many only the second."""
        ids = rows.groupBy(self.id.alias("id")).agg(
            *(f.max(has).alias(name) for name, has in zip("ab", sides.values(), strict=True))
        )
        groups = ids.groupBy("a", "b").agg(f.count("*"), f.min("id")).collect()
        found = {(row[0], row[1]): (row[2], row[3]) for row in groups}
        (matched, _), *own = (
            found.get(key, (0, None)) for key in ((True, True), (True, False), (False, True))
        )
        if matched < FEW_MATCHES * (matched + min(count for count, _ in own)):
            raise case_ids.few_matches(
                matched,
                [
                    (name, matched + count, self._named(key))
                    for name, (count, key) in zip(sides, own, strict=True)
                ],
                of_models=of_models,
            )
        return matched, own[1][0]

    def _case(self) -> list[Any]:
        """The columns that pair the models' rows."""
        extras = self.roles.extras
        case = [self.id, *([self._column(extras["repeat"])] if "repeat" in extras else [])]

        if self.averages:
            return case

        def twice() -> Any:
            rows = self.rows.where(self.id.isNotNull())
            return rows.groupBy(f.trim(self.model.cast("string")), *case).count().where("count > 1").first()

        if (found := twice()) and "fold" in extras:
            case.append(self._column(extras["fold"]))
            found = twice()
        if found:
            whose = f" by {quoted(found[0])}" * (self.options.model_column is not None)
            raise case_ids.predicted_twice(self._named(found[1]), whose, "", extras)
        return case

    def _require_agreement(self, keys: list[Any], refs: Sequence[Ref]) -> None:
        texts = [f.trim(self._column(ref).cast("string")) for ref in refs]
        ends = [
            end(f.lower(text)).alias(f"{end.__name__}{at}")
            for at, text in enumerate(texts)
            for end in (f.min, f.max)
        ]
        if not ends:
            return
        differs = reduce(or_, (f.col(f"min{at}") != f.col(f"max{at}") for at in range(len(refs))))
        if found := self.rows.where(self.id.isNotNull()).groupBy(*keys).agg(*ends).where(differs).first():
            for at, ref in enumerate(refs):
                if found[f"min{at}"] != found[f"max{at}"]:
                    raise join_rules.two_values(
                        self._named(found[0]), ref.name, found[f"min{at}"], found[f"max{at}"], ""
                    )

    def selection(self) -> Selection:
        roles = self.roles
        read_as = {
            name: role for name, role in roles.read_as.items() if name not in (_MODEL, _PREDICTED, _OUTCOMES)
        }
        if not {"row", CASE} & {*roles.extras}:
            del read_as[_ID]
        roles = replace(roles, by=roles.by[: -len(_ADDED)], read_as=read_as)
        if self.options.model_column is None:
            refs = [*map(Ref, read_as), *(Ref("", position) for position in range(len(roles.arrays)))]
            return self._selected(self.rows.select([*map(self._column, refs)]), roles)
        return self._wide(roles)

    def _selected(self, frame: Any, roles: Any) -> Selection:
        return Selection(frame.toDF(*(f"_{at}" for at in range(len(frame.columns)))), roles, self.notes)

    def _wide(self, roles: Any) -> Selection:
        counts = self.rows.groupBy(self.model).count().limit(MAX_MODELS + 1).collect()
        names = join_rules.model_names(
            [row[0] for row in counts], str(self.options.model_column), self.options
        )
        of_model = [self.model.isin([row[0] for row in counts if spelling(row[0]) == name]) for name in names]
        of_cases = [
            *dict.fromkeys([*(ref for _, ref in roles.outcome_slots), *roles.by, *roles.extras.values()])
        ]
        self._require_agreement(self.case, of_cases)
        wide = replace(roles, read_as={}, arrays=[])
        plain: dict[str, Any] = {}
        vectors: list[Any] = []

        def taken(ref: Ref, position: int | None = None) -> Ref:
            column, name = self._column(ref), ref.name
            if position is not None:
                column, name = f.when(of_model[position], column), f"{name} of {names[position]}"
            if ref.array is None:
                plain[name], wide.read_as[name] = f.first(column, ignorenulls=True), roles.read_as[ref.name]
                if position is not None and self.averages:
                    plain[name] = self._mean(column, of_model[position])
                return Ref(name)
            vectors.append(f.first(column, ignorenulls=True))
            wide.arrays.append(roles.arrays[ref.array])
            return Ref(name, len(vectors) - 1)

        moved = {ref: taken(ref) for ref in of_cases}
        if roles.outcome:
            wide.outcome = roles.outcome._replace(refs=tuple(moved[ref] for ref in roles.outcome.refs))
        wide = join_rules.for_each_model(wide, names, taken)
        values = [each.alias(f"value{at}") for at, each in enumerate([*plain.values(), *vectors])]
        has = [f.max(each).alias(f"has{at}") for at, each in enumerate(of_model)]
        keys = [each.alias(f"key{at}") for at, each in enumerate(self.case)]
        cases = self.rows.groupBy(*keys).agg(*values, *has)
        rows, count = sum(row[1] for row in counts), cases.count()
        if rows < count * len(names):
            self._check_incomplete(cases, names, of_model)
        self.notes.insert(
            len(self.notes) - bool(self.unmatched), join_rules.models_note(rows, len(names), count)
        )
        return self._selected(cases.select([f"value{at}" for at in range(len(values))]), wide)

    def _mean(self, column: Any, is_own: Any) -> Any:
        """Of one model's samples. An empty one leaves the case empty, unless such are dropped."""
        values = f.nanvl(column.try_cast("double"), f.lit(None))
        is_whole = f.lit(self.options.missing == "drop") | (f.count(values) == f.count_if(is_own))
        return f.when(is_whole, f.avg(values))

    def _check_incomplete(self, cases: Any, names: Sequence[str], of_model: Sequence[Any]) -> None:
        has = [f.col(f"has{at}") for at in range(len(names))]
        counts = cases.agg(
            *(f.count_if(each) for each in has), *(f.count_if(each & has[0]) for each in has)
        ).first()
        for at, name in enumerate(names):
            if counts[len(names) + at] < FEW_MATCHES * min(counts[0], counts[at]):
                titles = [f"the model {quoted(each)}" for each in (names[0], name)]
                self._matches(
                    self.rows, dict(zip(titles, (of_model[0], of_model[at]), strict=True)), of_models=True
                )
        # The outcome is the first of the values.
        counted = cases.where(f.col("value0").isNotNull()) if self.outcome else cases
        if (
            self.options.missing == "error"
            and not self.averages
            and (found := counted.where(~reduce(and_, has)).select("key0", *has).first())
        ):
            raise InputError(
                f"No row of the model {quoted(names[found[1:].index(False)])} has {self._named(found[0])}, so the "
                f"prediction is missing. Fill it in, or set {flag('missing')} to drop."
            )
