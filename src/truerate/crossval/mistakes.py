"""Notes about tables and splits that make a validation look better, or worse, than the model is."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.random import Generator
from scipy.sparse import issparse

from truerate.crossval.cases import Cases
from truerate.crossval.splits import Scheme
from truerate.crossval.table_encoder import as_quantity, is_quantity
from truerate.engine.batch import Array
from truerate.errors import flag, listing, quoted
from truerate.results.notes import Note
from truerate.results.wording import joined, percent

# A column leaks when it alone explains this share of the target's variation, on a sample of this size.
_LEAKY_SHARE, _LEAK_ROWS = 0.85, 4_000
# With fewer rows, or fewer outside the largest class, some column of noise could do that.
_FEWEST_ROWS, _FEWEST_OTHERS = 30, 8
# Duplicates are noted from this share of the tested rows, and this many times what chance gives.
_DUPLICATE_SHARE, _TIMES_CHANCE = 0.02, 3


def mistakes(cases: Cases, scheme: Scheme, seed: int) -> Iterator[Note]:
    random = np.random.default_rng(seed)
    if leaky := _leaky_columns(cases, random):
        verb, them = ("predicts", "it") if len(leaky) == 1 else ("each predict", "them")
        yield Note(
            "leaky_column",
            f"{listing(leaky, 5)} {verb} the target almost alone. If that is not known when the prediction "
            f"is made, leave {them} out with {flag('ignore')}.",
        )
    if share := _duplicated_share(cases, scheme, random):
        yield Note(
            "duplicate_rows",
            f"{percent(share)} of the tested rows have an exact duplicate among their training rows, which "
            f"flatters a model that memorises. Remove the duplicates, or keep them together with "
            f"{flag('group')}.",
        )
    yield from _untrained_classes(cases, scheme)


def _leaky_columns(cases: Cases, random: Generator) -> list[str]:
    """Sorted by a column that gives the target away, each row's target is like its neighbour's.

    That holds for numbers, categories and gaps alike, and an identifier gains nothing by it.
    """
    frame, strata, size = cases.features.frame, cases.strata, len(cases.batch)
    if frame is None or frame.width < 2 or cases.goal in ("clusters", "labels") or size < _FEWEST_ROWS:
        return []
    if strata is None:
        rows = random.choice(size, min(size, _LEAK_ROWS), replace=False)
        # Ranks, so that a few extreme values do not decide.
        target = pl.Series(cases.batch.actual[rows]).rank().to_numpy()
        by_chance = 2 * target.var()
    else:
        # The same number from each class, so that a rare one is not lost.
        counts = np.maximum(np.bincount(strata), 1)
        chance = np.maximum(_LEAK_ROWS / len(counts), 20) / counts
        rows = random.permutation(np.flatnonzero(random.random(size) < chance[strata]))
        target, counts = strata[rows], np.bincount(strata[rows])
        by_chance = (
            1 - np.square(counts / len(rows)).sum() if len(rows) - counts.max() >= _FEWEST_OTHERS else 0
        )
    leaky = []
    for column in frame[rows] if by_chance else ():
        values = as_quantity(column if is_quantity(column) else column.cast(pl.String).rank("dense"))
        steps = np.diff(target[np.argsort(values, kind="stable")])
        unexplained = np.mean(np.square(steps) if strata is None else steps != 0) / by_chance
        if unexplained <= 1 - _LEAKY_SHARE:
            leaky.append((unexplained, column.name))
    return [name for _, name in sorted(leaky)]


def _duplicated_share(cases: Cases, scheme: Scheme, random: Generator) -> float:
    """The share of tested rows with a duplicate on the other side; 0 if it is small, or the columns are coarse."""
    own, frame, size = cases.features.own, cases.features.frame, len(cases.batch)
    if issparse(own):
        frame = pl.DataFrame({"": own @ random.random(own.shape[1])})
    if frame is None or "count" in cases.roles.extras:
        return 0.0
    # One column with hardly any ties settles it, for the price of one sort.
    for column in [column for column in frame if column.dtype.is_float()][:1]:
        if _tied_share(column.to_numpy()) < _DUPLICATE_SHARE:
            return 0.0
    hashes = frame.hash_rows().to_numpy()
    tied = _tied_share(hashes)
    if tied < _DUPLICATE_SHARE:
        return 0.0
    if frame.width > 1:
        shuffled = pl.DataFrame([column.shuffle(int(random.integers(2**32))) for column in frame])
        if tied < _TIMES_CHANCE * _tied_share(shuffled.hash_rows().to_numpy()):
            return 0.0
    elif not issparse(own) and tied > 0.9 and len(np.unique(hashes)) < size / 4:
        return 0.0
    if cases.goal != "clusters":
        hashes = hashes ^ pl.Series(cases.batch.actual).hash().to_numpy()
    repeated = np.unique(hashes, return_inverse=True)[1]
    # One repeat is like the next.
    splits = [split for split in scheme.splits if split.repeat == 1][:100]
    found = sum(np.isin(repeated[split.test], repeated[split.training_rows(size)]).sum() for split in splits)
    share = found / sum(len(split.test) for split in splits)
    return share if share >= _DUPLICATE_SHARE else 0.0


def _tied_share(values: Array) -> float:
    """The share of the values that occur more than once."""
    ordered = np.sort(values)
    same = ~(ordered[1:] > ordered[:-1])
    return (2 * np.count_nonzero(same) - np.count_nonzero(same[1:] & same[:-1])) / len(values)


def _untrained_classes(cases: Cases, scheme: Scheme) -> Iterator[Note]:
    if (strata := cases.strata) is None:
        return
    classes = cases.layout.classes
    total, folds, lacking = np.bincount(strata, minlength=len(classes)), [], np.zeros(len(classes), bool)
    for split in scheme.splits:
        tested = np.bincount(strata[split.test], minlength=len(classes))
        trained = total - tested
        if split.train is not None:
            trained = np.bincount(strata[split.train], minlength=len(classes))
        if (absent := (trained == 0) & (tested > 0)).any():
            folds.append(scheme.name(split))
            lacking |= absent
    if folds:
        names = " or ".join(quoted(classes[code]) for code in np.flatnonzero(lacking)[:5])
        yield Note(
            "fold_lacks_class",
            f"The training rows of fold {joined(folds, 5)} lack class {names}, so no model can predict it "
            "there. Give more rows of it, or merge it with another class.",
        )
