"""Choosing a Spark frame's columns, with Spark ML's vectors among them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pyspark.sql import functions, types

from truerate.errors import InputError, flag, quoted
from truerate.inputs.files.names import choose_columns
from truerate.inputs.files.reading import Reading
from truerate.inputs.pages import require_names
from truerate.inputs.recipe import Recipe
from truerate.inputs.sifting import Census
from truerate.inputs.table import Request, locate_row
from truerate.inputs.wiring import Ref, Wiring, wire
from truerate.options import EvaluateOptions, as_list
from truerate.results.notes import Note


class Selection(NamedTuple):
    # The columns of `wiring.roles` in order, and then the vectors that `wiring.arrays` stand in for.
    frame: Any
    wiring: Wiring
    notes: list[Note]


def select(frame: Any, options: EvaluateOptions) -> Selection:
    require_names(options, "With a Spark frame", "Add the values to the frame.")
    columns = _Columns(frame)
    wiring = columns.wired(options)
    reading = Reading(wiring.request(others=False), options)
    chosen = [
        columns.at(position) for position in choose_columns(frame.columns, reading, "The table").values()
    ]
    chosen += [columns.vectors[id(matrix)] for matrix in wiring.arrays]
    selected = columns.frame.select([column.alias(f"_{position}") for position, column in enumerate(chosen)])
    return Selection(selected, wiring, reading.notes("the table"))


class _Columns:
    def __init__(self, frame: Any) -> None:
        self.fields = frame.schema.fields
        # Positions as names, since Spark gives dots and backticks a meaning.
        self.frame = frame.toDF(*(f"_{position}" for position in range(len(self.fields))))
        # The column behind each empty matrix that stands in for a vector.
        self.vectors: dict[int, Any] = {}

    def at(self, position: int) -> Any:
        return self.frame[f"_{position}"]

    def wired(self, options: EvaluateOptions) -> Wiring:
        wiring = wire(replace(options, probabilities=self._with_matrices(options)), has_table=True)
        for position, model in enumerate(wiring.models):
            name = model.refs[0].name
            if model.option == "score" and (matrix := self._matrix(name, options)) is not None:
                if matrix.shape[1] != 2:
                    raise InputError(
                        f"{quoted(name)} holds vectors of {matrix.shape[1]} numbers, and a score is for two "
                        f"classes. For several, give it as {flag('probabilities')}."
                    )
                wiring.roles.pop(name, None)
                wiring.models[position] = model._replace(refs=(wiring.array_ref(matrix, matrix, name),))
        return wiring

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
        """No rows of a vector column's width; None for anything else."""
        if not isinstance(name, str):
            return None
        try:
            reading = Reading(Request({name: "number"}), options)
            position = choose_columns([field.name for field in self.fields], reading, "The table")[name]
        except InputError:
            # It may be several names in one text. If it is a wrong name, `select` says so.
            if "," in name or "=" in name:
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
        matrix = np.empty((0, first[0]))
        self.vectors[id(matrix)] = column
        return matrix


def as_matrix(vectors: Any, width: int, name: str) -> np.ndarray:
    """Arrow lists as rows of a matrix, with NaN for a missing list or number."""
    lengths = vectors.value_lengths().fill_null(width).to_numpy()
    if (lengths != width).any():
        row = int(np.argmax(lengths != width))
        raise InputError(
            f"{locate_row(row)}: {quoted(name)} has {lengths[row]} numbers, but {width} in another row. "
            "Give every row one number for each class."
        )
    numbers = vectors.flatten().to_numpy(zero_copy_only=False).reshape(-1, width)
    if not vectors.null_count:
        return numbers
    matrix = np.full((len(vectors), width), np.nan, numbers.dtype)
    matrix[vectors.is_valid().to_numpy(zero_copy_only=False)] = numbers
    return matrix


def positive_entries(recipe: Recipe, census: Census) -> dict[Ref, int]:
    """For each score that is a vector, which of its two entries is for the positive class."""
    wiring, classes = recipe.wiring, recipe.classes
    refs = [
        model.refs[0]
        for model in wiring.models
        if model.option == "score" and model.refs[0].array is not None
    ]
    if not refs:
        return {}
    assert classes is not None and wiring.actual is not None
    given = recipe.options.classes
    order = [0, 1] if given is None else list(given)
    entries = [entry for entry, label in enumerate(order) if classes.code(label) == 1]
    # Spark numbers text labels by how common they are, so "yes" need not be 1.
    worded = any(classes.labels.name(key).isalpha() for key in classes.codes) and any(
        isinstance(label, str) for label in census.labels["actual", wiring.actual]
    )
    if len(order) != 2 or len(entries) != 1 or (worded and given is None):
        raise InputError(
            f"It is not known which entry of {quoted(refs[0].name)} is for {quoted(classes.names[1])}. "
            "Give both classes in the vector's order with classes=."
        )
    return dict.fromkeys(refs, entries[0])
