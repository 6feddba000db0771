"""Which rows each fit trains on, and which it is tested on."""

import heapq
import warnings
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from sklearn.model_selection import PredefinedSplit, check_cv

from truerate.crossval.candidates import imported
from truerate.crossval.options import DEFAULT_FOLDS, LEAVE_ONE_OUT, CrossvalOptions
from truerate.engine.batch import Array
from truerate.errors import InputError, flag, quoted
from truerate.limits import MAX_FOLDS
from truerate.results.wording import counted, percent
from truerate.tasks.registry import task_named


class Split(NamedTuple):
    repeat: int
    fold: int
    test: Array
    # None stands for all other rows, which would take memory for every fold.
    train: Array | None = None

    def training_rows(self, rows: int) -> Array:
        if self.train is not None:
            return self.train
        others = np.ones(rows, bool)
        others[self.test] = False
        return np.flatnonzero(others)


@dataclass
class Scheme:
    splits: list[Split]
    description: str

    @property
    def repeated(self) -> bool:
        return self.splits[-1].repeat > 1

    def name(self, split: Split) -> str:
        """As the fold table has it."""
        return f"{split.repeat}/{split.fold}" if self.repeated else str(split.fold)


def at_random(rows: int, strata: Array | None, groups: Array | None, options: CrossvalOptions) -> Scheme:
    """K-fold, leave-one-out, or train and test; each of rows or of whole groups."""
    units, noun = rows, "row"
    if groups is not None:
        groups = np.unique(groups, return_inverse=True)[1]
        units, noun = int(groups.max()) + 1, "group"
        strata = None if strata is None else _rarest_class(strata, groups, units)
    folds = units if options.folds == LEAVE_ONE_OUT else int(options.folds or DEFAULT_FOLDS)
    folds = 1 if options.holdout else folds
    if units < max(folds, 2):
        need = f"{folds:,} folds need at least {folds:,}" if folds > 1 else "a split needs at least 2"
        raise InputError(
            f"There {'is' if units == 1 else 'are'} {counted(units, noun)}, but {need}. "
            f"Lower {flag('folds')}, or give more {noun}s."
        )
    if folds * options.repeats > MAX_FOLDS:
        raise InputError(
            f"That makes {folds * options.repeats:,} folds in all, and the limit is {MAX_FOLDS:,}. "
            f"Lower {flag('folds')} or {flag('repeats')}."
        )
    random, splits = np.random.default_rng(options.seed), []
    fold: Array
    for repeat in range(1, options.repeats + 1):
        if options.holdout:
            fold = np.ones(units, np.uint8)
            fold[sample(units, min(max(round(options.holdout * units), 1), units - 1), strata, random)] = 0
        elif options.folds == LEAVE_ONE_OUT:
            fold = np.arange(units)
        elif groups is None:
            fold = np.empty(units, np.min_scalar_type(folds))
            fold[_shuffled(units, strata, random)] = np.tile(np.arange(folds), -(-units // folds))[:units]
        else:
            fold = _balanced(np.bincount(groups), strata, folds, random)
        tests = _members(fold if groups is None else fold[groups], folds)
        splits += [Split(repeat, number, test) for number, test in enumerate(tests, 1)]
    if options.folds == LEAVE_ONE_OUT:
        return Scheme(splits, "leave-one-out" if groups is None else "leave-one-group-out")
    words = f"{percent(options.holdout)} held out" if options.holdout else f"{folds} folds"
    words += "" if groups is None else " by group"
    return Scheme(splits, words + (f", repeated {options.repeats} times" if options.repeats > 1 else ""))


def _shuffled(size: int, strata: Array | None, random: Generator) -> Array:
    """Class by class, so that dealing them out in turn gives every fold its share of each."""
    order = random.permutation(size)
    return order if strata is None else order[np.argsort(strata[order], kind="stable")]


def sample(size: int, chosen: int, strata: Array | None, random: Generator) -> Array:
    """So many sorted positions, with each class in proportion."""
    steps = (np.arange(chosen) * size + random.integers(size)) // chosen
    return np.sort(_shuffled(size, strata, random)[steps])


def _members(fold: Array, folds: int) -> list[Array]:
    order, sizes = np.argsort(fold, kind="stable"), np.bincount(fold, minlength=folds)
    return [order[start:stop] for start, stop in pairwise([0, *sizes[:folds].cumsum()])]


def _rarest_class(classes: Array, groups: Array, units: int) -> Array:
    """A group counts towards the rarest class that it holds, which is the one that a fold could lack."""
    rarity = np.bincount(classes).argsort(kind="stable").argsort()
    strata = np.full(units, len(rarity))
    np.minimum.at(strata, groups, rarity[classes])
    return strata


def _balanced(sizes: Array, strata: Array | None, folds: int, random: Generator) -> Array:
    """Each group's fold: class by class, and roughly from the largest, each goes to the emptiest."""
    strata = np.zeros(len(sizes), np.intp) if strata is None else strata
    # Without the jitter, groups that all differ in size would fall the same way in every repeat.
    order = np.argsort(-sizes * random.uniform(0.5, 1.5, len(sizes)))
    fold, loads = np.empty(len(sizes), np.min_scalar_type(folds)), [(0, 0, each) for each in range(folds)]
    for members in _members(strata[order], int(strata.max()) + 1):
        loads, given = sorted((0, total, each) for _, total, each in loads), []
        for size in sizes[order[members]].tolist():
            of_class, total, emptiest = loads[0]
            heapq.heapreplace(loads, (of_class + size, total + size, emptiest))
            given.append(emptiest)
        fold[order[members]] = given
    return fold


def in_time(time: Array, groups: Array | None, options: CrossvalOptions) -> Scheme:
    """Periods of about equal size, each tested after training on all before it. Equal times stay together."""
    order = np.argsort(time, kind="stable")
    borders = np.flatnonzero(np.diff(time[order])) + 1
    folds = 1 if options.holdout else int(options.folds or DEFAULT_FOLDS)
    if len(borders) < folds:
        raise InputError(
            f"{flag('time')} has {counted(len(borders) + 1, 'different value')}, but "
            f"{counted(folds, 'test period')} and one to train on need {folds + 1}. "
            f"Lower {flag('folds')}, or give finer times."
        )
    starts, least = [], 0
    for number in range(1, folds + 1):
        wanted = len(time) * (1 - options.holdout if options.holdout else number / (folds + 1))
        # Every later period must still get a time of its own.
        least += int(np.abs(borders[least : len(borders) - folds + number] - wanted).argmin()) + 1
        starts.append(int(borders[least - 1]))
    splits = []
    for number, (start, stop) in enumerate(pairwise([*starts, len(time)]), 1):
        train, test = order[:start], np.sort(order[start:stop])
        if groups is not None:
            test = test[~np.isin(groups[test], groups[train])]
            if not len(test):
                raise InputError(
                    f"Every group in test period {number} also has earlier rows, so none can be tested as "
                    f"new. Leave out {flag('group')} to predict known groups' future, or {flag('time')} to "
                    "predict new groups."
                )
        splits.append(Split(1, number, test, train))
    words = f"{folds} folds in time order"
    if options.holdout:
        words = f"the latest {percent(options.holdout)} held out"
    return Scheme(splits, words + ("" if groups is None else ", testing new groups only"))


def by_splitter(
    options: CrossvalOptions,
    features: Any,
    outcomes: Array | None,
    groups: Array | None,
    rows: Array,
    read: int,
) -> Scheme:
    """A new repeat begins where a row is tested again. `rows` are the cases' places among those read."""
    splitter = imported(options.cv, "split") if isinstance(options.cv, str) else options.cv
    splits, tested, repeat, fold = [], np.zeros(len(rows), bool), 1, 0
    pairs = islice(_pairs(splitter, options, (features, outcomes, groups), rows, read), MAX_FOLDS + 1)
    for number, (train, test) in enumerate(pairs, 1):
        times = np.bincount(test, minlength=len(rows))
        if not len(train) or not len(test) or times.max() > 1 or times[train].any():
            raise InputError(
                f"Split {number} of {flag('cv')} has an empty side, or tests a row twice or after training "
                "on it. Give separate training and test rows."
            )
        if groups is not None and np.isin(groups[test], groups[train]).any():
            raise InputError(
                f"Split {number} of {flag('cv')} has a group on both sides. Use a splitter for groups, "
                "such as GroupKFold, or leave cv out."
            )
        if tested[test].any():
            tested[:], repeat, fold = False, repeat + 1, 0
        tested[test], fold = True, fold + 1
        is_rest = np.array_equal(train, np.flatnonzero(times == 0))
        splits.append(Split(repeat, fold, test, None if is_rest else train))
    if not 0 < len(splits) <= MAX_FOLDS:
        raise InputError(f"{flag('cv')} must give from 1 to {MAX_FOLDS:,} splits. Change the splitter.")
    name = type(splitter).__name__ if hasattr(splitter, "split") else "cv"
    return Scheme(splits, f"{counted(len(splits), 'split')} by {name}")


def _pairs(
    splitter: Any, options: CrossvalOptions, data: tuple[Any, Any, Any], rows: Array, read: int
) -> Iterator[tuple[Array, ...]]:
    try:
        if isinstance(splitter, PredefinedSplit) or not (hasattr(splitter, "split") or np.isscalar(splitter)):
            # These name rows of the whole table, of which some may have been skipped.
            for pair in splitter.split() if hasattr(splitter, "split") else splitter:
                yield tuple(_cases_at(np.asarray(side), rows, read) for side in pair)
            return
        outcomes = data[1]
        is_classes = outcomes is not None and (
            options.task is None or task_named(options.task).goal == "classes"
        )
        splitter = copy(check_cv(splitter, outcomes, classifier=is_classes))
        if getattr(splitter, "random_state", 0) is None:
            splitter.random_state = options.seed
        with warnings.catch_warnings():
            # Whether groups were respected is checked on the splits themselves.
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            pairs = splitter.split(*data)
        yield from ((np.asarray(train), np.asarray(test)) for train, test in pairs)
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(
            f"{flag('cv')} cannot split these rows: {quoted(error, 300)}. Change the splitter."
        ) from error


def _cases_at(places: Array, rows: Array, read: int) -> Array:
    if len(rows) == read and rows[-1] == read - 1 and np.diff(rows).all():
        return np.arange(read)[places]
    chosen = np.zeros(read, bool)
    chosen[places] = True
    return np.flatnonzero(chosen[rows])
