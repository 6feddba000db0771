"""Finding one row, or one group, that carries most of a metric."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple, cast

import numpy as np

from truerate.engine.adjacent_units import codes_of
from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.engine.sums import dot
from truerate.measures.loss_sums import RowsOf
from truerate.measures.mean_metric import Loss, MeanMetric
from truerate.measures.means import Means
from truerate.measures.metric import ANY, Metric
from truerate.measures.model_metrics import ModelMetrics
from truerate.results.data import ReportData
from truerate.results.notes import DOMINANT_ROW, Note
from truerate.results.wording import in_prose, number
from truerate.tasks.evaluator import Evaluator

# Among fewer, one carrying half is nothing unusual.
_FEWEST_ROWS, _FEWEST_GROUPS = 10, 7


class Dominant(NamedTuple):
    model: str
    metric: Metric
    noun: str
    # From a batch to a mask of the dominant row, or of the group's rows.
    marks: Callable[[Batch], Array]


def _amounts(view: RowsOf | None, loss: Loss | None, side: bool | None, batch: Batch) -> Array:
    """What each row adds to a sum: its weighted loss, or its weight in one class or in all."""
    amounts = np.ones(len(batch)) if loss is None or view is None else np.abs(loss(view(0, batch)))
    amounts = amounts if side is None else amounts * (batch.actual == side)
    return amounts if batch.weight is None else amounts * batch.weight


def _at_least(amounts: Callable[[Batch], Array], least: float, batch: Batch) -> Array:
    return amounts(batch) >= least


def _in_unit(unit: int, batch: Batch) -> Array:
    return cast(Array, batch.unit) == unit


class _Largest(NamedTuple):
    amount: float
    # The sum of the other amounts, and how many of them are above 0.
    rest: float
    others: float
    unit: int

    def merged(self, other: "_Largest") -> "_Largest":
        less, more = sorted((self, other))
        return more._replace(
            rest=more.rest + less.rest + less.amount, others=more.others + less.others + (less.amount > 0)
        )


def _dominant_mask(
    slices: Slices, amounts: Callable[[Batch], Array], has_units: bool
) -> Callable[[Batch], Array] | None:
    """The row or unit that has more than half of the sum, where many add to it. One infinite amount is all of it."""

    def summarise(_: int, batch: Batch) -> _Largest:
        values, copies = amounts(batch), np.ones(len(batch)) if batch.count is None else batch.count.copy()
        if not len(values):
            return _Largest(0.0, 0.0, 0.0, 0)
        if batch.units:
            values = batch.units.sums(values * copies)
            copies = np.ones(len(values))
        top = values.argmax()
        copies[top] -= 1
        unit = 0 if batch.unit is None else codes_of(batch.unit)[top]
        return _Largest(
            values[top], dot(values[copies > 0], copies[copies > 0]), copies[values > 0].sum(), unit
        )

    found = slices.reduce(summarise, _Largest.merged)[0]
    if not (found.amount > found.rest and found.others >= (_FEWEST_GROUPS if has_units else _FEWEST_ROWS)):
        return None
    return partial(_in_unit, found.unit) if has_units else partial(_at_least, amounts, found.amount)


def _sums_to_check(
    evaluator: Evaluator, results: ModelMetrics, metric: Metric
) -> Iterator[Callable[[Batch], Array]]:
    """The sums that one row may dominate. Their squares, which are known already, rule out nearly all."""
    family, each = results.find(metric) or (None, None)
    if isinstance(family, Means) and each and isinstance(own := each.metric, MeanMetric) and not own.counting:
        for loss in (own.loss, *own.also[:1]):
            total, squares = family.sums.totals[loss][0], family.sums.powers[loss][1, 2, 0]
            if own.bounds != ANY and (
                evaluator.layout.grouped or not 4 * squares * evaluator.layout.repetition < total * total
            ):
                yield partial(_amounts, family.view, loss, None)
    if family and (parts := family.parts(metric)):
        yield parts
    # Half of a class's weight in one row or group leaves at most four effective ones.
    sizes = (each.size, each.other_size, each.freedom) if each else ()
    if (evaluator.layout.weighted or evaluator.layout.grouped) and any(
        size is not None and size[0] < 4.5 for size in sizes
    ):
        for side in (True, False) if len(evaluator.layout.classes) == 2 else (None,):
            yield partial(_amounts, None, None, side)


def dominant_rows(
    evaluators: dict[str, Evaluator], pooled: dict[str, ModelMetrics], ranking: Metric, required: list[Metric]
) -> list[Dominant]:
    found = []
    for (model, evaluator), metric in product(evaluators.items(), dict.fromkeys([ranking, *required])):
        layout, results = evaluator.layout, pooled[model]
        noun = "stretch of time" if layout.in_time_blocks else "group" if layout.grouped else "row"
        for amounts in _sums_to_check(evaluator, results, metric):
            if marks := _dominant_mask(results.slices, amounts, layout.grouped or layout.repetition > 1):
                found.append(Dominant(model, metric, noun, marks))
                break
    return found


def is_ordinary(found: list[Dominant], batch: Batch) -> Array:
    return ~np.logical_or.reduce([each.marks(batch) for each in found])


def dominant_note(
    report: ReportData, found: list[Dominant], evaluators: dict[str, Evaluator], rows: Slices, metric: Metric
) -> list[Note]:
    order = [row["model"] for row in report.tables["ranking"]]
    found = sorted(
        (each for each in found if each.metric is metric), key=lambda each: order.index(each.model)
    )
    figures = []
    for each in found[:3]:
        others = rows.where(partial(is_ordinary, [each]))
        without = evaluators[each.model].measure(others, None, metric)[metric]
        whose = f" for {each.model}" * (len(order) > 1)
        figures.append(
            f"{number(without.value[0])} and not {number(report.get(metric.id, each.model).value)}{whose}"
        )
    if not found:
        return []
    noun, name = found[0].noun, in_prose(metric)
    message = (
        f"One {noun} carries most of the {name}. Without it, that is {'; '.join(figures)}. Check that {noun}."
    )
    return [Note(DOMINANT_ROW, message)]
