"""Predictions as the columns that `evaluate --fold` takes, whether at once or from a saved file."""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from truerate.crossval.candidates import Response
from truerate.crossval.cases import Cases
from truerate.crossval.splits import Scheme
from truerate.encoding.column_roles import AMOUNT_COLUMNS, Matrix
from truerate.encoding.dataset import Dataset
from truerate.encoding.prepare import prepare
from truerate.encoding.segments import NO_SEGMENT
from truerate.engine.batch import Array, Batch
from truerate.io.readers.frames import as_series
from truerate.io.readers.names import loosely
from truerate.io.series import is_text
from truerate.options import EvaluateOptions, as_list
from truerate.tasks.registry import TASKS

SUFFIXES = (".csv", ".parquet")
_TIME_BLOCKS = 8
_FORMULA = r"^[=+\-@]"
_PLAIN_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?$"


@dataclass
class Predictions:
    cases: Cases
    # Each model's answers, and which method gave them.
    models: Mapping[str, tuple[Response, Array]]
    # None for predictions on the training rows, which are all the cases in order.
    scheme: Scheme | None = None

    def __post_init__(self) -> None:
        self.batch: Batch = self.cases.batch
        if self.scheme is not None:
            self.tested = np.concatenate([split.test for split in self.scheme.splits])
            self.batch = self.batch[self.tested]

    def _classes(self, codes: Array) -> pl.Series:
        names = self.cases.layout.classes
        return pl.Series(names, dtype=pl.Enum(names)).gather(codes.astype(np.uint32))

    def _other_columns(self) -> dict[str, Any]:
        """The columns other than predictions and segments, by the option that takes each."""
        cases, batch, given = self.cases, self.batch, dict[str, Any]()
        if self.scheme is not None:
            splits, sizes = self.scheme.splits, [len(split.test) for split in self.scheme.splits]
            if self.scheme.repeated:
                given["row"] = self._row_ids()
                given["repeat"] = np.repeat(np.array([split.repeat for split in splits], np.int32), sizes)
            given["fold"] = np.repeat(np.array([split.fold for split in splits], np.int32), sizes)
            if batch.unit is not None or "time" in batch.columns:
                given["group"] = (
                    _time_blocks(batch.columns["time"], sizes) if batch.unit is None else batch.unit
                )
            given |= {} if cases.time is None else {"time": cases.time[self.tested]}
        if cases.goal != "clusters":
            given["actual"] = self._classes(batch.actual) if cases.goal == "classes" else batch.actual
        return given | {
            name: batch.columns[name] for name in ("weight", *AMOUNT_COLUMNS) if name in batch.columns
        }

    def _row_ids(self) -> Array:
        """The copies of a counted row are different cases, so they are numbered as if written out."""
        return self.tested if "count" in self.cases.roles.extras else self.cases.rows[self.tested]

    def _segments(self) -> dict[str, pl.Series]:
        return {
            title: pl.Series([None if name == NO_SEGMENT else name for name in names], dtype=pl.String)[codes]
            for (title, names), codes in zip(self.cases.layout.segments, self.batch.segments, strict=True)
        }

    def _by_option(self) -> dict[str, dict[str, Any]]:
        grouped: dict[str, dict[str, Any]] = {}
        for name, (response, values) in self.models.items():
            option = option_for(self.cases, response)
            is_label = option == "predicted" and self.cases.goal == "classes"
            grouped.setdefault(option, {})[name] = self._classes(values) if is_label else values
        return grouped

    def _task_options(self) -> dict[str, Any]:
        layout = self.cases.layout
        codes = (1,) if self.cases.prediction_option == "score" else layout.target
        positive = [layout.classes[code] for code in codes]
        return {"task": layout.task} | ({"positive": positive} if positive else {}) | self.cases.fixed_amounts

    def dataset(self) -> Dataset:
        columns: dict[str, Any] = self._other_columns() | self._by_option() | self._task_options()
        if fitted := columns.get("likelihood"):
            columns["likelihood"] = {name: Matrix(values) for name, values in fitted.items()}
        by = (self._segments() or None) if self.scheme else None
        return prepare(
            None, EvaluateOptions(**columns, by=by, classes=list(self.cases.layout.classes) or None), TASKS
        )

    def table(self, threshold: Any) -> tuple[pl.DataFrame, dict[str, Any]]:
        """The rows to save, and the options with which `evaluate` reads them."""
        cases, columns, taken = self.cases, list[pl.Series](), set[str]()

        def add(name: str, values: Any) -> str:
            while loosely(name) in taken:
                name += "'"
            taken.add(loosely(name))
            columns.append(as_series(values, name))
            return name

        def add_each_label(prefix: str, matrix: Array) -> str:
            labels = [re.sub("[,=:*]", "_", label) for label in cases.layout.classes]
            values = matrix.view(np.uint8) if matrix.dtype == bool else matrix
            return ",".join(
                f"{label}={add(prefix + label, each)}" for label, each in zip(labels, values.T, strict=True)
            )

        given = {"row": self._row_ids()} | self._other_columns()
        given |= {} if cases.group is None else {"group": cases.group[self.tested]}
        names = cases.roles.names
        options: dict[str, Any] = {
            role: add_each_label("", values)
            if getattr(values, "ndim", 1) > 1
            else add(names.get(role, role), values)
            for role, values in given.items()
        }
        if "repeat" not in options:
            del options["row"]
        if segments := self._segments():
            # A segment column may also be the group or the target, which is there already.
            present = {options.get("group"), options.get("actual")}
            options["by"] = [
                name if name in present else add(name, values) for name, values in segments.items()
            ]
        for option, models in self._by_option().items():
            for name, values in models.items():
                if cases.goal == "labels":
                    plain, own = re.sub("[,=:*]", "_", name), "predicted" if values.dtype == bool else "score"
                    options.setdefault(own, []).append(f"{plain}:{add_each_label(plain + '_', values)}")
                elif option == "probabilities":
                    pairs = zip(cases.layout.classes, values.T, strict=True)
                    mapped = {label: add(f"{name}_{label}", column) for label, column in pairs}
                    options.setdefault(option, {})[name] = mapped
                elif option != "likelihood":
                    options.setdefault(option, []).append(add(name, values))
                else:
                    if not np.isnan(values[:, 0]).all():
                        options.setdefault(option, []).append(add(name, values[:, 0]))
                        add(f"{name}_log_likelihood", values[:, 1])
                    add(f"{name}_silhouette", pl.Series(values[:, 2]).fill_nan(None))
        if isinstance(threshold, Mapping):
            saved_as = dict(zip(self._by_option()["score"], options["score"], strict=True))
            threshold = {saved_as[name]: value for name, value in threshold.items()}
        options |= self._task_options() | ({} if threshold is None else {"threshold": threshold})
        return pl.DataFrame(columns), options


def _time_blocks(time: Array, sizes: list[int]) -> Array:
    """Errors that are near in time are alike, so each fold is cut into blocks that count as groups."""
    each, blocks = max(-(-_TIME_BLOCKS // len(sizes)), 2), []
    for fold, times in enumerate(np.split(time, np.cumsum(sizes)[:-1])):
        blocks.append(fold * each + np.sort(times).searchsorted(times) * each // len(times))
    return np.concatenate(blocks)


def option_for(cases: Cases, response: Response) -> str:
    """The option of `evaluate` that takes such answers."""
    is_label = response == "predict" and cases.goal in ("classes", "labels")
    return "predicted" if is_label else cases.prediction_option


def write_table(table: pl.DataFrame, path: Path) -> None:
    if path.suffix.lower() == ".parquet":
        table.write_parquet(path)
        return
    header = _without_formulas(pl.Series(table.columns))
    pl.DataFrame(
        (_without_formulas(column) if is_text(column) else column).alias(name)
        for column, name in zip(table, header, strict=True)
    ).write_csv(path)


def _without_formulas(text: pl.Series) -> pl.Series:
    """A space in front keeps a spreadsheet from running text as a formula, and never makes a new label."""
    text = text.cast(pl.String).str.strip_chars()
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_PLAIN_NUMBER)
    return (" " + text).zip_with(risky.fill_null(False), text)


def command(path: Path, options: Mapping[str, Any]) -> str:
    """The command line for these options of `evaluate`."""
    words = ["truerate", "evaluate", str(path)]
    for option, given in options.items():
        name = f"--{option.replace('_', '-')}"
        if option == "probabilities":
            given = [
                f"{name}:{','.join(f'{label}={column}' for label, column in mapped.items())}"
                for name, mapped in given.items()
            ]
        for value in map(str, as_list(json.dumps(given) if isinstance(given, Mapping) else given)):
            words += [f"{name}={value}"] if value.startswith("-") else [name, value]
    return shlex.join(words)
