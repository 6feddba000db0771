"""Choosing a Spark frame's columns, with Spark ML's vectors among them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pyspark.sql import functions, types

from truerate.encoding.chunks import require_names
from truerate.encoding.column_roles import ColumnRoles, column_roles
from truerate.errors import InputError, flag, quoted, unequal_lengths
from truerate.io.readers.names import choose_columns
from truerate.io.readers.read_state import ReadState
from truerate.io.table import Request, locate_row
from truerate.options import EvaluateOptions, as_list
from truerate.results.notes import Note
from truerate.tasks.registry import TASKS


class Selection(NamedTuple):
    # The columns of `roles.read_as` in order, and then the vectors that `roles.arrays` stand in for.
    frame: Any
    roles: ColumnRoles
    notes: list[Note]


def require_spark_names(options: EvaluateOptions) -> None:
    require_names(options, TASKS, "With a Spark frame", "Add the values to the frame.")


def select(frame: Any, options: EvaluateOptions) -> Selection:
    require_spark_names(options)
    columns = _Columns(frame)
    roles = columns.roles(options)
    state = ReadState(roles.request(others=False), options)
    found = {name: columns.at(at) for name, at in choose_columns(frame.columns, state, "The table").items()}
    for name, members in state.members.items():
        found[name] = functions.struct([found[column].alias(label) for label, column in members.items()])
    chosen = [found[name] for name in roles.read_as]
    chosen += [columns.vectors[id(matrix)] for matrix in roles.arrays]
    selected = columns.frame.select([column.alias(f"_{position}") for position, column in enumerate(chosen)])
    return Selection(selected, roles, state.notes("the table"))


class _Columns:
    def __init__(self, frame: Any) -> None:
        self.fields = frame.schema.fields
        # Positions as names, since Spark gives dots and backticks a meaning.
        self.frame = frame.toDF(*(f"_{position}" for position in range(len(self.fields))))
        # The column behind each empty matrix that stands in for a vector.
        self.vectors: dict[int, Any] = {}

    def at(self, position: int) -> Any:
        return self.frame[f"_{position}"]

    def roles(self, options: EvaluateOptions) -> ColumnRoles:
        roles = column_roles(
            replace(options, probabilities=self._with_matrices(options)), TASKS, has_table=True
        )
        for position, model in enumerate(roles.models):
            name = model.refs[0].name
            is_binary = model.option == "score" and roles.declared("score").parse is None
            if is_binary and (matrix := self._matrix(name, options)) is not None:
                if matrix.shape[1] != 2:
                    raise InputError(
                        f"{quoted(name)} holds vectors of {matrix.shape[1]} numbers, and a score is for two "
                        f"classes. For several, give it as {flag('probabilities')}."
                    )
                roles.read_as.pop(name, None)
                roles.models[position] = model._replace(refs=(roles.array_ref(matrix, matrix, name),))
        return roles

    def _with_matrices(self, options: EvaluateOptions) -> Any:
        given = options.probabilities
        if isinstance(given, Mapping):
            specs = dict(given)
        else:
            names = as_list(given)
            specs = {"model": names[0]} if len(names) == 1 else {str(name): name for name in names}
        matrices = {name: self._matrix(spec, options) for name, spec in specs.items()}
        vectors = {name: matrix for name, matrix in matrices.items() if matrix is not None}
        return specs | vectors if vectors else given

    def _matrix(self, name: Any, options: EvaluateOptions) -> np.ndarray | None:
        """For a column of vectors, an empty matrix of their width. None for any other."""
        if not isinstance(name, str):
            return None
        try:
            state = ReadState(Request({name: "number"}), options)
            position = choose_columns([field.name for field in self.fields], state, "The table")[name]
        except InputError:
            # It may be several names in one text. If it is a wrong name, `select` says so.
            if any(mark in name for mark in ",=*:"):
                return None
            raise
        kind, column = self.fields[position].dataType, self.at(position)
        if type(kind).__name__ == "VectorUDT":
            from pyspark.ml.functions import vector_to_array

            column = functions.when(column.isNotNull(), vector_to_array(column))
        elif not (isinstance(kind, types.ArrayType) and isinstance(kind.elementType, types.NumericType)):
            return None
        elif not isinstance(kind.elementType, types.FloatType):
            column = column.cast("array<double>")
        first = self.frame.where(column.isNotNull()).select(functions.size(column)).first()
        if first is None:
            raise InputError(f"No row has a vector in {quoted(name)}. Check that it is the right column.")
        if first[0] == 1 and type(kind).__name__ != "VectorUDT":
            return None
        matrix = np.empty((0, first[0]))
        self.vectors[id(matrix)] = column
        return matrix


def as_matrix(vectors: Any, width: int, name: str) -> np.ndarray:
    """Arrow lists as rows of a matrix, with NaN for a missing list or number."""
    lengths = vectors.value_lengths().fill_null(width).to_numpy()
    if (lengths != width).any():
        row = int(np.argmax(lengths != width))
        raise unequal_lengths(locate_row(row), name, lengths[row], width)
    numbers = vectors.flatten().to_numpy(zero_copy_only=False).reshape(-1, width)
    if not vectors.null_count:
        return numbers
    matrix = np.full((len(vectors), width), np.nan, numbers.dtype)
    matrix[vectors.is_valid().to_numpy(zero_copy_only=False)] = numbers
    return matrix
