"""Deciding the task, the classes and the positive class from the labels that occur."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from truerate.encoding.column_roles import ColumnRoles, NamedColumns
from truerate.encoding.labels import GAP_WORDS, PAIRS, Labels, is_number, is_pair
from truerate.encoding.scan import Scan, too_many
from truerate.errors import InputError, flag, listing, quoted
from truerate.limits import MAX_CLASSES, MAX_INFERRED_CLASSES
from truerate.options import EvaluateOptions, as_list

# Codes for a label that stands for a gap, and for one that must not occur.
GAP, INTRUDER = -1, -2
_SENTENCE_WORDS = 6


def swapped(outcome: str, otherwise: str) -> InputError:
    return InputError(
        f"{outcome} holds fractions, as predictions do. If outcomes and predictions are swapped, give the "
        f"outcomes first; {otherwise}."
    )


@dataclass
class Classes:
    is_binary: bool
    labels: Labels
    names: tuple[str, ...]
    # The code of each label's key; for a binary task 1 is positive.
    codes: dict[str, int]
    target: tuple[int, ...] = ()
    averaged: tuple[int, ...] = ()
    # What to say about a label whose code is INTRUDER.
    refusal: str = ""
    # For each model with probabilities, the key of each column's class.
    columns: dict[str, list[str]] = field(default_factory=dict)

    def code(self, value: Any) -> int:
        return self.codes.get(self.labels.key(value), GAP)


def decide_classes(scan: Scan, roles: ColumnRoles, options: EvaluateOptions) -> Classes:
    assert roles.outcome is not None
    outcome = quoted(roles.outcome.name)
    predicted = [model for model in roles.models if model.option == "predicted"]
    slots = [*roles.outcome_slots, *(model.slots[0] for model in predicted)]
    positive, listed = as_list(options.positive), as_list(options.classes)
    of_models = [label for model in roles.models for label in model.keys or ()]
    given = [*positive, *listed, *of_models]
    labels = Labels(
        [scan.labels[slot] for slot in slots], given, is_outcome=True, spellings=options.spellings
    )
    named = {*map(labels.key, given)}
    actual, guessed = Counter(labels.counts[0]), set[str]().union(*labels.counts[1:])
    # Whether the predictions or the options leave room for no further class.
    is_closed = not options.one_vs_rest and (
        options.task == "binary" or roles.uses("score", "probabilities") or bool(listed)
    )
    if options.missing_values is None:
        for word in _gap_words(actual.keys() - named, guessed, labels, outcome, is_closed=is_closed):
            del actual[word]
        guessed -= {key for key in guessed if key.casefold() in GAP_WORDS} - actual.keys() - named
    is_numbers = all(key.lstrip("-").isdecimal() for key in actual)
    if options.spellings is None and not is_numbers and not is_pair(actual):
        _check_spellings(actual.keys() - {*map(labels.key, listed)}, labels, outcome)
    if not named & actual.keys() and _are_fractions(actual) and not _are_fractions(guessed):
        raise swapped(
            outcome,
            f"if these are classes, name them with {flag('classes')}, or test one with --positive and --one-vs-rest",
        )
    if not actual:
        raise InputError(f"No row has an outcome in {outcome}. Check that it is the right column.")
    for slot, counts in zip(slots, labels.counts, strict=True):
        if len(counts) > MAX_CLASSES:
            raise too_many(slot)
    for model, counts in zip(predicted, labels.counts[1:], strict=True):
        own = Counter({key: rows for key, rows in counts.items() if key in guessed})
        _check_shared(model, own, {*actual, *map(labels.key, listed)}, labels, outcome, options)

    columns = {
        model.name: _column_keys(model, actual, labels, scan)
        for model in roles.models
        if model.option == "probabilities"
    }
    declared = [*map(labels.key, listed), *(key for keys in columns.values() for key in keys)]
    if listed and any({*keys} != {*declared[: len(listed)]} for keys in columns.values()):
        raise InputError(
            f"{flag('classes')} names other classes than the probabilities are for. Name them all, or leave it out."
        )
    found = list(dict.fromkeys([*declared, *labels.in_order(actual.keys() | guessed)]))
    chosen = list(dict.fromkeys(map(labels.key, positive)))
    # Where only one class occurs, the other half of a plain pair may still be named.
    implied = next((pair for pair in PAIRS if {*found, *chosen} <= {*pair}), ())
    for key in chosen:
        if key not in found and key not in implied:
            several = ", or repeat the option for several" * ("," in key)
            raise InputError(
                f"{flag('positive')} is {quoted(labels.name(key))}, but no row has that label. "
                f"{outcome} holds {labels.listed(found)}. Name one of those{several}."
            )

    must_be_binary = options.task == "binary" or roles.uses("score") or options.one_vs_rest
    is_binary = len({*found} - {*chosen}) <= 1 if chosen else bool(implied)
    if must_be_binary or (is_binary and options.task is None):
        classes = _two_classes(found, chosen, actual, labels, outcome, options)
    else:
        if len(found) > MAX_CLASSES:
            raise too_many(slots[0])
        codes = {key: code for code, key in enumerate(found)}
        target = tuple(codes[key] for key in chosen if key in codes)
        classes = Classes(False, labels, tuple(map(labels.name, found)), codes, target)
        averaged = tuple({codes[labels.key(label)]: None for label in listed})
        classes.averaged = averaged if len(averaged) < len(found) else ()
    classes.columns = columns
    return classes


def _gap_words(
    keys: set[str], guessed: set[str], labels: Labels, outcome: str, *, is_closed: bool
) -> list[str]:
    """The outcome's labels, such as NA, that can only mean a gap. One that may be a class never loses its rows."""
    words = [key for key in labels.in_order(keys) if key.casefold() in GAP_WORDS]
    others = labels.counts[0].keys() - words
    is_plain = all(map(is_number, others)) or is_pair(others)
    gaps = []
    for word in words:
        name = labels.name(word)
        looks_like_others = name.isalpha() and all(
            (len(other), other.isupper()) == (len(name), name.isupper()) for other in map(labels.name, others)
        )
        if len(others) == 1 == len(words) and not guessed - others - {word}:
            # One of only two labels is a class: as a gap it would leave nothing to tell apart.
            continue
        if is_plain or (is_closed and not looks_like_others):
            gaps.append(word)
        elif word not in guessed:
            raise InputError(
                f"{outcome} holds {quoted(name)} beside {labels.listed(others)}, and that may be a class or a "
                f"missing outcome. If it is missing, list it in {flag('missing_values')}; if it is a class, "
                "give --missing-values '' (missing_values=[])."
            )
    return gaps


def _check_spellings(keys: set[str], labels: Labels, outcome: str) -> None:
    if ways := labels.doubtful_spellings(keys):
        raise InputError(
            f"{outcome} holds {listing(ways)}, which differ only in letter case or form, and may be one class "
            f"or several. Set {flag('spellings')} to merge or keep."
        )


def _are_fractions(keys: Iterable[str]) -> bool:
    found = list(keys)
    return all(map(is_number, found)) and not all(key.lstrip("+-").isdecimal() for key in found)


def _check_shared(
    model: NamedColumns,
    guessed: Counter[str],
    actual: set[str],
    labels: Labels,
    outcome: str,
    options: EvaluateOptions,
) -> None:
    """Refuse predictions that are written in other labels than the outcomes, or are no labels at all."""
    foreign = guessed.keys() - actual
    if not foreign or is_pair(actual | foreign) or _are_free_answers(guessed):
        return
    remedy = "Write the classes the same way in both"
    if len(actual) <= 2 < len(foreign) and all(map(is_number, foreign)):
        remedy = f"If these are scores, give them as {flag('score')}, or to a metric function with threshold="
    elif all(key[0] in "[{" for key in guessed):
        remedy = f"If these are lists with a number for each class, give them as {flag('probabilities')}"
    elif len(foreign) < len(guessed):
        mixed = {frozenset(actual), frozenset(guessed)} == {frozenset(pair) for pair in PAIRS[:2]}
        if options.one_vs_rest or not (mixed or _is_shifted(guessed, actual)):
            return
    raise InputError(
        f"{outcome} holds {labels.listed(actual)}, but {quoted(model.refs[0].name)} holds "
        f"{labels.listed(guessed)}. {remedy}. If all are classes, name them with {flag('classes')}."
    )


def _are_free_answers(guessed: Counter[str]) -> bool:
    """Whether these are a language model's own words, which may well match no outcome."""
    sentences = sum(len(key.split()) >= _SENTENCE_WORDS and key[0] not in "[{" for key in guessed)
    return sentences > guessed.total() / 2


def _is_shifted(guessed: Counter[str], actual: set[str]) -> bool:
    """Whether one column counts its classes from 0 and the other from 1."""
    # In a handful of rows, a class can be absent by chance.
    foreign_rows = sum(rows for key, rows in guessed.items() if key not in actual)
    if foreign_rows < min(5, guessed.total() / 4) or not all(key.isdecimal() for key in (*actual, *guessed)):
        return False
    ours, theirs = ({*map(int, keys)} for keys in (actual, guessed))
    return not ours <= theirs and any({each + step for each in theirs} <= ours for step in (-1, 1))


def _column_keys(model: NamedColumns, actual: Counter[str], labels: Labels, scan: Scan) -> list[str]:
    if model.keys is None:
        keys = [str(code) for code in scan.entries_by_slot()[model.slots[0]]]
        # With a class absent, outcomes 1 and 2 could as well belong to columns 0 and 1.
        if not actual.keys() <= set(keys) or not {keys[0], keys[-1]} <= actual.keys() | (
            {"0", "1"} if len(keys) == 2 else set()
        ):
            raise InputError(
                f"It is not known which class each column of {quoted(model.name)} is for. "
                f"Give {flag('classes')} in the columns' order; the outcomes are {labels.listed(actual)}."
            )
        return keys
    keys = [labels.key(label) for label in model.keys]
    for key, times in Counter(keys).items():
        if times > 1:
            raise InputError(
                f"{quoted(model.name)} has two columns for class {quoted(labels.name(key))}. Give each class once."
            )
    return keys


def _two_classes(
    found: list[str],
    chosen: list[str],
    actual: Counter[str],
    labels: Labels,
    outcome: str,
    options: EvaluateOptions,
) -> Classes:
    commonest = sorted(found, key=lambda key: -actual[key])
    pair = next((pair for pair in PAIRS if {*commonest[:2]} <= {*pair}), None)
    if not chosen and pair is not None:
        chosen = [pair[1]]
    if not chosen and len(found) > MAX_INFERRED_CLASSES:
        raise InputError(
            f"{outcome} holds {labels.listed(found)}, but a score is for two classes. For numbers to predict, use "
            f"--predicted; to test some of these against the rest, {flag('positive')} and --one-vs-rest."
        )
    if not chosen and options.predicted is not None and options.score is not None:
        raise InputError(
            f"{outcome} holds {labels.listed(found)}. Say which is the positive class with {flag('positive')}, or, "
            f"if the score is the probability of the predicted class, give it as {flag('certainty')}."
        )
    if not chosen:
        several = (
            f" To count all others as negative, add {flag('one_vs_rest')}."
            if len(found) > 2 and not options.one_vs_rest
            else ""
        )
        raise InputError(
            f"{outcome} holds {labels.listed(found)}. Say which is the positive class with {flag('positive')}.{several}"
        )
    others = [key for key in commonest if key not in chosen]
    positive = " or ".join(map(labels.name, chosen))
    negative = labels.name(others[0]) if others else f"not {positive}"
    if not others and pair is not None and len(chosen) == 1:
        negative = labels.name(pair[chosen[0] == pair[0]])
    codes = (
        dict.fromkeys(others, 0 if options.one_vs_rest else INTRUDER)
        | dict.fromkeys(others[:1], 0)
        | dict.fromkeys(chosen, 1)
    )
    refusal = (
        f"a third label beside {quoted(positive)} and {quoted(negative)}. "
        f"Mend it; or name the positive labels with {flag('positive')}, and use {flag('one_vs_rest')} to count all "
        "others as negative."
    )
    names = (f"not {positive}" if len(others) > 1 and options.one_vs_rest else negative, positive)
    return Classes(True, labels, names, codes, refusal=refusal)
