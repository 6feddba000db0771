"""Histograms of predicted against actual and of the errors, on bins that all models share."""

import operator
from functools import partial

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.engine.sums import KeyedSums, extent, widest
from truerate.results.rows import Record, records
from truerate.tasks.regression.ranges import cell_counts, usual_range
from truerate.tasks.regression.summary import RegressionSummary

_GRID = 40
# A model whose errors spread this many times wider than the middle model's does not widen the axes.
_FAR_WORSE = 5
_MOST_RECENTRINGS = 10

_Spreads = tuple[list[KeyedSums], Array]


def histogram_tables(rows: Slices, models: list[str], summary: RegressionSummary) -> dict[str, list[Record]]:
    """The tables `density` and `residuals` of all models."""
    least, greatest = summary.actual[0]
    span, reach = _axes(rows, min(max(0.0, least), greatest))
    edges, error_edges = (np.linspace(ends[0], ends[1], _GRID + 1) for ends in (span, reach))
    ends = np.concatenate([[-np.inf], error_edges, [np.inf]])
    tables: dict[str, list[Record]] = {"density": [], "residuals": []}
    for model, counts in zip(
        models, rows.reduce(partial(_counts, span, reach), operator.add)[0], strict=True
    ):
        joint, errors = counts[:, 1:-2, 1:-1], counts[:, -1]
        across, up = np.nonzero(joint[1])
        tables["density"] += records(
            model=[model] * len(across),
            actual_low=edges[across],
            actual_high=edges[across + 1],
            predicted_low=edges[up],
            predicted_high=edges[up + 1],
            count=joint[0, across, up],
            rows=joint[1, across, up].astype(int),
        )
        tables["residuals"] += records(
            model=[model] * (_GRID + 2),
            low=ends[:-1],
            high=ends[1:],
            count=errors[0],
            rows=errors[1].astype(int),
        )
    return tables


def _axes(rows: Slices, centre: float) -> tuple[Array, Array]:
    """The range of the outcomes and predictions, and that of the errors."""
    (outcomes, *errors), extents = rows.reduce(partial(_spreads, centre), _merged)[0]
    offsets = usual_range(outcomes)
    for _ in range(_MOST_RECENTRINGS):
        # Far from the centre, the cells are too wide to show how the outcomes spread.
        if np.ptp(offsets) >= np.abs(offsets).max() / 4 or np.ptp(offsets) < 1e-9 * abs(centre):
            break
        centre += offsets.mean()
        offsets = usual_range(rows.reduce(partial(_outcome_cells, centre), operator.add)[0])
    low, high = centre + offsets
    reaches = widest(np.array([usual_range(each) for each in errors]), np.zeros(2))
    widths = np.ptp(reaches, axis=1)
    kept = widths <= _FAR_WORSE * np.sort(widths)[len(widths) // 2]
    under, over = reaches[kept, 0].min(), reaches[kept, 1].max()
    # Predictions widen the outcomes' range only as far as the usual errors carry them.
    lowest, highest = max(extents[kept, 0].min(), low + under), min(extents[kept, 1].max(), high + over)
    return _opened(min(low, lowest), max(high, highest)), _opened(under, over)


def _outcome_cells(centre: float, _: int, batch: Batch) -> KeyedSums:
    return cell_counts(batch.actual - centre, batch.count)


def _spreads(centre: float, index: int, batch: Batch) -> _Spreads:
    errors = [cell_counts(predicted - batch.actual, batch.count) for predicted in batch.predictions]
    extents = np.array([*map(extent, batch.predictions)])
    return [_outcome_cells(centre, index, batch), *errors], extents


def _merged(left: _Spreads, right: _Spreads) -> _Spreads:
    return list(map(operator.add, left[0], right[0])), widest(left[1], right[1])


def _grid_cells(values: Array, ends: Array, work: Array) -> Array:
    """Each value's cell between the two ends. Cells 0 and _GRID + 1 take what lies outside."""
    cell = np.subtract(values, ends[0] - (ends[1] - ends[0]) / _GRID * (1 + 1e-8), out=work)
    cell *= _GRID * (1 - 1e-9) / (ends[1] - ends[0])
    return cell.clip(0.0, _GRID + 1.0, out=cell).astype(np.int32)


def _counts(span: Array, reach: Array, _: int, batch: Batch) -> Array:
    """For each model, the weight and the rows: of actual by predicted, with the errors as one more line."""
    size, work, found = _GRID + 2, np.empty(len(batch)), []
    outcome_cell = _grid_cells(batch.actual, span, work)
    outcome_cell *= size
    masses = [batch.count] if batch.weight is None else [batch.mass(), batch.count]
    for predicted in batch.predictions:
        cell = _grid_cells(np.subtract(predicted, batch.actual, out=work), reach, work)
        cell *= size**2
        cell += _grid_cells(predicted, span, work)
        cell += outcome_cell
        # One histogram over all three costs less than two.
        cubes = [np.bincount(cell, mass, size**3).reshape(size, size, size) for mass in masses]
        sums = [np.vstack([cube.sum(axis=0), cube.sum(axis=(1, 2))]) for cube in cubes]
        found.append([sums[0], sums[-1]])
    return np.array(found, dtype=float)


def _opened(low: float, high: float) -> Array:
    """A range with room in it, rounded outwards so that rounding in the sums does not move it."""
    if not high - low > max(1e-9 * max(abs(low), abs(high)), 1e-300) or not np.isfinite(high - low):
        low, high = (
            (low - max(abs(low), 1.0) / 2, low + max(abs(low), 1.0) / 2) if np.isfinite(low) else (0.0, 1.0)
        )
    step = 10.0 ** np.floor(np.log10(high - low) - 1.5)
    return np.array([np.floor(low / step + 1e-6), np.ceil(high / step - 1e-6)]) * step
