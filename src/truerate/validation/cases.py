"""One target's usable rows, checked by the same code as the outcomes of `evaluate`."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import polars as pl

from truerate.errors import InputError, flag, listing, quoted
from truerate.inputs import columns
from truerate.inputs.classes import Classes, decide_classes
from truerate.inputs.frames import as_series
from truerate.inputs.identifiers import is_identifier
from truerate.inputs.pages import Pages
from truerate.inputs.prepare import assemble
from truerate.inputs.recipe import write_recipe
from truerate.inputs.sifting import Page, sift
from truerate.inputs.sources import read_table
from truerate.inputs.table import Request, locate_row
from truerate.inputs.wiring import Wiring, wire
from truerate.limits import MAX_INFERRED_CLASSES
from truerate.options import EvaluateOptions, ReportOptions
from truerate.results.notes import Note
from truerate.summaries.batch import Array, Batch, Layout
from truerate.validation import builtin, splits
from truerate.validation.builtin import Goal
from truerate.validation.candidates import Candidate, candidates
from truerate.validation.features import Features
from truerate.validation.options import CrossvalOptions

# Counted rows are written out, so that copies can fall into different folds and every estimator sees them.
MAX_COUNTED_ROWS = 20_000_000
_TASK_GOALS: dict[str, Goal] = {
    "binary": "classes",
    "multiclass": "classes",
    "regression": "numbers",
    "clustering": "clusters",
}


@dataclass
class Cases:
    goal: Goal
    models: list[Candidate]
    features: Features
    # Outcomes, weights, groups and segments. It has no predictions yet, and no counts any more.
    batch: Batch
    layout: Layout
    wiring: Wiring
    # Where each case stands in the table, from 0.
    rows: Array
    # Each class as the user's own models know it.
    labels: Array | None
    # The rank of each case's time, and its group as written.
    time: Array | None
    group: Any
    read: int
    notes: list[Note]

    @property
    def strata(self) -> Array | None:
        return _codes(self.batch) if self.goal == "classes" else None

    @property
    def own_outcomes(self) -> Array | None:
        if self.labels is not None:
            return self.labels[_codes(self.batch)]
        return self.batch.actual if self.goal == "numbers" else None


def _codes(batch: Batch) -> Array:
    return batch.actual.view(np.uint8) if batch.actual.dtype == bool else batch.actual


def wire_target(target: Any, options: CrossvalOptions, *, has_table: bool) -> Wiring:
    """Which columns or arrays hold the target, the time, and what `evaluate` also knows."""
    shared = {name: getattr(options, name) for name in ("weight", "count", "group", "by")}
    wiring = wire(EvaluateOptions(likelihood=np.empty(0), **shared), has_table=has_table)
    wiring.models.clear()
    # A segment column is a feature too.
    wiring.roles |= {ref.name: "auto" for ref in wiring.by if wiring.roles.get(ref.name) == "label"}
    if target is not None:
        own_name = getattr(target, "name", None)
        wiring.actual = wiring.ref(
            target, own_name if isinstance(own_name, str) and own_name else "target", "auto"
        )
    if options.time is not None:
        wiring.extras["time"] = ref = wiring.ref(options.time, "time", "date")
        wiring.roles |= {ref.name: "date"} if ref.array is None else {}
    return wiring


def read_cases(
    data: Any,
    features: Features,
    wiring: Wiring,
    models: list[Candidate],
    options: CrossvalOptions,
    *,
    alone: bool,
) -> Cases:
    """`alone` says that there is no other target, so every model must suit this one."""
    if has_target := wiring.actual is not None:
        assert wiring.actual is not None
    else:
        wiring.actual = wiring.ref(np.zeros(len(features)), "the features", "number")
    page = Pages(data, wiring, EvaluateOptions()).page(features.table)
    outcome, name = page.columns[wiring.actual], wiring.actual.name
    if len(outcome) != len(features):
        raise InputError(
            f"The features have {len(features):,} rows, but {quoted(name)} has {len(outcome):,}. "
            "Give one outcome for each row."
        )
    goal, models, notes = _goal(outcome if has_target else None, name, models, options, alone=alone)

    checks = EvaluateOptions(**{each.name: getattr(options, each.name) for each in fields(ReportOptions)})
    checks.task = options.task if goal == "classes" else "regression"
    if goal != "classes" and options.positive is not None:
        if alone:
            raise InputError(
                f"{flag('positive')} is for classes, but the models predict {goal}. Leave it out."
            )
        checks.positive = None
    sifted, census = sift(page, wiring, checks)
    if (
        goal == "classes"
        and options.task is None
        and census.read > census.without_outcome + census.without_weight
    ):
        # The models have settled that these are classes, however many there are.
        checks.task = decide_classes(census, wiring, checks).task
    recipe = write_recipe(census, wiring, checks)
    cooked = recipe.cook(sifted, page.locate)
    census.without_outcome += cooked.without_outcome
    checked = assemble(recipe, census, 0, None, cooked.batch)
    notes += checked.notes

    rows = np.arange(len(outcome)) if cooked.rows.kept is None else cooked.rows.kept
    batch, time = cooked.batch, _time_ranks(page, wiring, rows, options)
    labels = _own_labels(outcome, name, rows, batch, recipe.classes) if recipe.classes else None
    chosen = _chosen(batch, goal, options, notes)
    if chosen is not None:
        batch, rows = replace(batch[chosen], count=None), rows[chosen]
        time = None if time is None else time[chosen]
    if chosen is not None or cooked.rows.kept is not None:
        features = features.only(rows)
    group = page.columns[wiring.extras["group"]][rows] if "group" in wiring.extras else None
    layout = checked.layout if has_target else replace(checked.layout, task="clustering")
    return Cases(goal, models, features, batch, layout, wiring, rows, labels, time, group, census.read, notes)


def _goal(
    outcome: Any, name: str, models: list[Candidate], options: CrossvalOptions, *, alone: bool
) -> tuple[Goal, list[Candidate], list[Note]]:
    """What is predicted, and by which of the models."""
    possible = _possible_goals(outcome, models)
    if options.task is not None:
        if (options.task == "clustering") != (outcome is None):
            raise InputError(
                f"Clustering, and only clustering, goes without {flag('target')}. Change one of the two."
            )
        possible = [_TASK_GOALS[options.task]]
    goal = next((goal for goal in possible if all(goal in model.goals for model in models)), possible[0])
    suited = [model for model in models if goal in model.goals]
    if unsuited := [model for model in models if goal not in model.goals]:
        problem = f"{listing(model.name for model in unsuited)} cannot predict {goal}"
        if outcome is None:
            raise InputError(
                f"{quoted(unsuited[0].name)} needs something to predict. Name it with {flag('target')}."
            )
        if unsuited[0].goals == ("clusters",):
            raise InputError(f"{quoted(unsuited[0].name)} finds clusters, so leave {flag('target')} out.")
        if alone or not suited:
            raise InputError(
                f"{quoted(name)} holds {goal}, and {problem}. Choose models for {goal}, such as "
                f"{builtin.DEFAULTS[goal][0]} or forest, or set {flag('task')}."
            )
        return goal, suited, [Note("model_skipped", f"Skipped for {quoted(name)}: {problem}.")]
    return goal, models or candidates(builtin.DEFAULTS[goal]), []


def _possible_goals(outcome: Any, models: list[Candidate]) -> list[Goal]:
    """The likeliest first."""
    if outcome is None:
        return ["clusters"]
    if not columns.is_numeric(outcome):
        return ["classes"]
    if columns.has_fractions(
        outcome if isinstance(outcome, np.ndarray) else outcome.cast(pl.Float64).to_numpy()
    ):
        return ["numbers"]
    if columns.coded(outcome, MAX_INFERRED_CLASSES) is not None:
        return ["classes", "numbers"]
    return ["numbers", "classes"] if any(not model.is_builtin for model in models) else ["numbers"]


def _own_labels(outcome: Any, name: str, rows: Array, batch: Batch, classes: Classes) -> Array:
    example = np.full(len(classes.names), -1)
    example[_codes(batch)] = rows
    if (example >= 0).sum() < 2:
        raise InputError(
            f"Every row of {quoted(name)} is {quoted(classes.names[example.argmax()])}, so there is "
            "nothing to learn. Give rows of two or more classes."
        )
    if len(classes.names) > max(MAX_INFERRED_CLASSES, batch.rows / 2) and is_identifier(
        as_series(outcome, name)
    ):
        raise InputError(
            f"{quoted(name)} has {len(classes.names):,} different values in {batch.rows:,.0f} rows, so it "
            f"looks like an identifier. Name another column with {flag('target')}; for numbers "
            "written as text, add --task regression."
        )
    if len(classes.codes) > len(classes.names):
        # Several labels form one class, which then has no label of its own.
        return np.arange(len(classes.names))
    values = as_series(outcome, name)[example]
    is_plain = (values.dtype.is_numeric() or values.dtype == pl.Boolean) and not values.null_count()
    return values.to_numpy() if is_plain else np.array(classes.names)


def _time_ranks(page: Page, wiring: Wiring, rows: Array, options: CrossvalOptions) -> Array | None:
    if (ref := wiring.extras.get("time")) is None:
        return None
    times = as_series(page.columns[ref], ref.name)
    if ref.array is not None:
        times = read_table({ref.name: times}, Request({ref.name: "date"}), options).frame.to_series()
    times = times[rows]
    if times.null_count():
        row = int(rows[times.is_null().arg_max() or 0])
        place = page.locate(ref, row) if ref.array is None else locate_row(row)
        raise InputError(
            f"{place}: {quoted(ref.name)} is empty. Fill it in, so that past and future are known."
        )
    return times.rank("dense").to_numpy().astype(np.intp) - 1


def _chosen(batch: Batch, goal: Goal, options: CrossvalOptions, notes: list[Note]) -> Array | None:
    """Each case's position among the usable rows, after `count` and `max_rows`; None for all, once each."""
    total, random = int(batch.rows), np.random.default_rng([options.seed, 1])
    size = min(total, options.max_rows or total)
    if size < total:
        notes.append(Note("rows_sampled", f"Used a random {size:,} of {total:,} rows."))
    if batch.count is None:
        strata = _codes(batch) if goal == "classes" else None
        return splits.sample(total, size, strata, random) if size < total else None
    if size > MAX_COUNTED_ROWS:
        raise InputError(
            f"The counts add up to {total:,} rows, and the limit for cross-validation is "
            f"{MAX_COUNTED_ROWS:,}. Take a sample with {flag('max_rows')}."
        )
    copies = np.arange(total) if size == total else np.sort(random.choice(total, size, replace=False))
    return np.searchsorted(batch.count.cumsum(), copies, side="right")
