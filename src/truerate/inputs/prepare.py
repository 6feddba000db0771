"""From what the user brings to a Dataset."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from truerate.errors import InputError, quoted
from truerate.inputs.dataset import Dataset
from truerate.inputs.pages import Pages
from truerate.inputs.recipe import Cooked, Recipe, write_recipe
from truerate.inputs.sifting import Census, Locate, Sifted, check_limits, sift
from truerate.inputs.wiring import Wiring, wire
from truerate.options import EvaluateOptions
from truerate.results.notes import Note
from truerate.results.wording import counted
from truerate.summaries.batch import Array, Batch
from truerate.summaries.local import LocalSlices
from truerate.summaries.store import Store


def prepare(data: Any, options: EvaluateOptions) -> Dataset:
    """`data` is files, a frame, or None where the options hold the arrays."""
    pages = Pages(data, wire(options, has_table=data is not None), options)
    census, waiting, store = Census(), deque[tuple[Callable[[], Sifted], Locate]](), Store()
    for page in pages:
        sifted, of_page = sift(page, pages.wiring, options)
        census += of_page
        check_limits(census)
        # What the caller holds in memory costs nothing to keep.
        waiting.append((store.keep(sifted, sifted.nbytes if waiting else 0), page.locate))
    del page, sifted, store
    recipe, spills = write_recipe(census, pages.wiring, options), len(waiting) > 1

    def cooked() -> Iterator[Cooked]:
        while waiting:
            fetch, locate = waiting.popleft()
            yield recipe.cook(fetch(), locate)

    dataset, kept = gather(recipe, census, cooked(), spills=spills)
    credit(dataset, pages.notes, pages.files)
    dataset.others = pages.others if pages.others is None or kept is None else pages.others[kept]
    return dataset


def gather(
    recipe: Recipe, census: Census, pages: Iterable[Cooked], *, spills: bool = False
) -> tuple[Dataset, Array | None]:
    """A Dataset on this machine, and which rows of the last page it kept."""
    without_outcome, without_prediction, last = census.without_outcome, 0, list[Cooked]()

    def batches() -> Iterator[tuple[int, Batch]]:
        nonlocal without_outcome, without_prediction
        for page in pages:
            last[:] = [page]
            without_outcome += page.without_outcome
            without_prediction += page.without_prediction
            yield 0, page.batch

    rows = LocalSlices(batches(), spills=spills)
    census = replace(census, without_outcome=without_outcome)
    dataset = assemble(recipe, census, without_prediction, rows, last[0].batch)
    dataset.layout = replace(dataset.layout, repetition=_repetition(last[0], recipe.wiring))
    return dataset, last[0].rows.kept


def credit(dataset: Dataset, notes: Iterable[Note], files: Sequence[Path]) -> None:
    """Record where the rows came from, and what reading them showed."""
    dataset.notes[:0] = notes
    dataset.files = tuple(files)
    if files:
        dataset.settings["source"] = [path.name for path in files[:20]]


def assemble(recipe: Recipe, census: Census, without_prediction: int, rows: Any, sample: Batch) -> Dataset:
    """`rows` are the cooked rows as one slice, and `sample` is any batch of them."""
    reasons = {
        "no outcome": census.without_outcome,
        "weight or count 0": census.without_weight,
        "no prediction": without_prediction,
    }
    used, notes = census.read - sum(reasons.values()), list(recipe.notes)
    skipped = ", ".join(
        f"{counted(count, 'row')} with {reason}" for reason, count in reasons.items() if count
    )
    if not used:
        raise InputError(f"No row is left to evaluate: there are {skipped}. Check the columns.")
    if skipped:
        notes.append(Note("rows_skipped", f"Skipped {skipped}."))
    named = {"actual": recipe.wiring.actual, **recipe.wiring.extras}
    settings = {"columns": {option: ref.name for option, ref in named.items() if ref is not None}}
    return Dataset(recipe.layout(sample), rows, census.read, used, notes, settings)


def _repetition(cooked: Cooked, wiring: Wiring) -> float:
    """Predictions per distinct row."""
    if "row" not in wiring.extras:
        return 1.0
    batch, ref = cooked.batch, wiring.extras["row"]
    row = cooked.rows.values["row", ref]
    assert batch.fold is not None
    pairs = np.sort(row * (int(batch.fold.max()) + 1) + batch.fold)
    if (pairs[1:] == pairs[:-1]).any():
        raise InputError(
            f"{quoted(ref.name)} has the same id twice in one fold. If the folds were repeated, add --repeat."
        )
    copies = np.zeros(row.max() + 1)
    copies[row] = 1.0 if batch.count is None else batch.count
    return batch.rows / float(copies.sum())
