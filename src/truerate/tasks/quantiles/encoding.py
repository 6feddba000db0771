"""Each model's quantiles as one matrix, with the levels rising."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from truerate.encoding.column_roles import ColumnRoles, NamedColumns
from truerate.encoding.encoder import Encoding
from truerate.encoding.scanned_rows import ScannedRows
from truerate.engine.batch import Array, Layout
from truerate.errors import InputError, listing, quoted
from truerate.options import EvaluateOptions

_HOW = "Give each column its level, as in '0.1=q10,0.5=q50,0.9=q90'; in Python, a dict by level."


@dataclass(frozen=True)
class QuantileLayout(Layout):
    levels: tuple[float, ...] = ()


def _level(key: Any, model: str) -> float:
    try:
        # A level that was computed, such as 1 − 0.9, is the one that was meant.
        level = round(float(str(key)), 12)
    except ValueError:
        level = math.nan
    if not 0 < level < 1:
        raise InputError(
            f"{quoted(key)} in the quantiles of {quoted(model)} is no level between 0 and 1. {_HOW}"
        )
    return level


def _levels(model: NamedColumns) -> list[float]:
    if model.keys is None:
        raise InputError(f"The quantiles of {quoted(model.name)} have no levels. {_HOW}")
    levels = [_level(key, model.name) for key in model.keys]
    if len({*levels}) < len(levels):
        raise InputError(f"The quantiles of {quoted(model.name)} have a level twice. Give each once.")
    return levels


class QuantileEncoding(Encoding):
    def __init__(self, task: str, roles: ColumnRoles, options: EvaluateOptions) -> None:
        super().__init__(task, roles, options)
        self._levels = {model.name: _levels(model) for model in roles.models}
        (first, levels), *others = ((name, sorted(own)) for name, own in self._levels.items())
        for name, own in others:
            if own != levels:
                raise InputError(
                    f"{quoted(first)} has the levels {listing(levels)}, but {quoted(name)} has {listing(own)}. "
                    "Give the levels that all models share, since only those can be compared."
                )
        self.layout = QuantileLayout(task, (), levels=tuple(levels))

    def predictions(self, rows: ScannedRows, position: int) -> tuple[Array, dict[str, Array]]:
        model = self.roles.models[position]
        matrix, levels = self.array(rows, model), self._levels[model.name]
        matrix = matrix.reshape(len(rows), len(levels))
        return matrix if levels == sorted(levels) else matrix.take(np.argsort(levels), axis=1), {}
