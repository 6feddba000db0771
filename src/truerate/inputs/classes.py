"""Deciding the task, the classes and the positive class from the labels that occur."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from truerate.errors import InputError, flag, quoted
from truerate.inputs.labels import GAP_WORDS, PAIRS, Labels, spelling
from truerate.inputs.sifting import Census, Slot, too_many
from truerate.inputs.wiring import Wired, Wiring, names_classes
from truerate.limits import MAX_CLASSES, MAX_INFERRED_CLASSES
from truerate.options import EvaluateOptions, as_list
from truerate.summaries.batch import Task

# Codes for a label that stands for a gap, and for one that must not occur.
GAP, INTRUDER = -1, -2


def is_regression(census: Census, wiring: Wiring, options: EvaluateOptions) -> bool:
    if options.task is not None or names_classes(options):
        if options.task == "regression" and wiring.uses("score", "probabilities"):
            raise InputError(f"Regression takes its predictions from {flag('predicted')}. Use that option.")
        return options.task == "regression"
    assert wiring.actual is not None
    outcome = "actual", wiring.actual

    def having(fact: str) -> list[Slot]:
        return sorted(
            (slot for slot, found in census.facts if found == fact), key=lambda slot: (slot[0], slot[1].name)
        )

    if fractional := having("fractions"):
        others = (outcome, "other") in census.facts or not {
            *map(spelling, census.labels.get(outcome, ()))
        } <= {"0", "1"}
        if (outcome, "text") in census.facts or not (others or outcome in fractional):
            raise InputError(
                f"{quoted(fractional[0][1].name)} holds fractions, but {quoted(wiring.actual.name)} holds classes. "
                f"Give a model's scores or probabilities with {flag('score')}; for regression, add --task regression."
            )
        return True
    if having("text"):
        for slot in having("many"):
            raise too_many(slot)
        return False
    distinct = {
        spelling(value).casefold()
        for slot, counts in census.labels.items()
        if slot[0] in ("actual", "model")
        for value in counts
    }
    if having("many") or len(distinct - GAP_WORDS - {""}) > MAX_INFERRED_CLASSES:
        raise InputError(
            f"{quoted(wiring.actual.name)} and the predictions hold more than {MAX_INFERRED_CLASSES} different whole "
            f"numbers, which may be classes or quantities. Set {flag('task')} to multiclass or regression."
        )
    return False


@dataclass
class Classes:
    task: Task
    labels: Labels
    names: tuple[str, ...]
    # The code of each label's key; for a binary task 1 is positive.
    codes: dict[str, int]
    target: tuple[int, ...] = ()
    # What to say about a label whose code is INTRUDER.
    refusal: str = ""
    # For each model with probabilities, the key of each column's class.
    columns: dict[str, list[str]] = field(default_factory=dict)

    def code(self, value: Any) -> int:
        return self.codes.get(self.labels.key(value), GAP)


def decide_classes(census: Census, wiring: Wiring, options: EvaluateOptions) -> Classes:
    assert wiring.actual is not None
    outcome = quoted(wiring.actual.name)
    predicted = [model for model in wiring.models if model.option == "predicted"]
    slots = [("actual", wiring.actual), *(("model", model.refs[0]) for model in predicted)]
    positive, listed = _plain_list(options.positive), _plain_list(options.classes)
    of_models = [label for model in wiring.models for label in model.classes or ()]
    labels = Labels(
        [census.labels[slot] for slot in slots], [*positive, *listed, *of_models], is_outcome=True
    )
    named = {labels.key(label) for label in (*positive, *listed, *of_models)}

    actual, guessed = Counter(labels.counts[0]), set[str]().union(*labels.counts[1:])
    if options.missing_values is None and not (len(actual) == 2 and len(actual.keys() - GAP_WORDS) == 1):
        for word in actual.keys() & (GAP_WORDS - guessed - named):
            del actual[word]
    if options.missing_values is None:
        guessed -= GAP_WORDS - actual.keys() - named
    if not actual:
        raise InputError(f"No row has an outcome in {outcome}. Check that it is the right column.")
    for slot, counts in zip(slots, labels.counts, strict=True):
        if len(counts) > MAX_CLASSES:
            raise too_many(slot)
    for model, counts in zip(predicted, labels.counts[1:], strict=True):
        _check_shared(model, counts.keys() & guessed, set(actual), labels, outcome, options)

    columns = {
        model.name: _column_keys(model, actual, labels, wiring)
        for model in wiring.models
        if model.option == "probabilities"
    }
    declared = [*(key for keys in columns.values() for key in keys), *map(labels.key, listed)]
    found = list(dict.fromkeys([*declared, *labels.in_order(actual.keys() | guessed)]))
    chosen = list(dict.fromkeys(map(labels.key, positive)))
    # Where only one class occurs, the other half of a plain pair may still be named.
    implied = next((pair for pair in PAIRS if {*found, *chosen} <= {*pair}), ())
    for key in chosen:
        if key not in found and key not in implied:
            raise InputError(
                f"{flag('positive')} is {quoted(labels.name(key))}, but no row has that label. "
                f"{outcome} holds {labels.listed(found)}. Name one of those."
            )

    must_be_binary = options.task == "binary" or wiring.uses("score") or options.one_vs_rest
    if options.task == "multiclass" and must_be_binary:
        raise InputError(
            f"--score and --one-vs-rest are for two classes. For several, give {flag('probabilities')}."
        )
    is_pair = len({*found} - {*chosen}) <= 1 if chosen else bool(implied)
    if must_be_binary or (is_pair and options.task is None):
        classes = _two_classes(found, chosen, actual, labels, outcome, options)
    else:
        if len(found) > MAX_CLASSES:
            raise too_many(slots[0])
        codes = {key: code for code, key in enumerate(found)}
        target = tuple(codes[key] for key in chosen if key in codes)
        classes = Classes("multiclass", labels, tuple(map(labels.name, found)), codes, target)
    classes.columns = columns
    return classes


def _plain_list(given: Any) -> list[Any]:
    return as_list(given.tolist() if hasattr(given, "tolist") else given)


def _check_shared(
    model: Wired, guessed: set[str], actual: set[str], labels: Labels, outcome: str, options: EvaluateOptions
) -> None:
    both = actual | guessed
    mixed = {frozenset(actual), frozenset(guessed)} == {frozenset(pair) for pair in PAIRS[:2]}
    if (guessed and not actual & guessed and not any(both <= {*pair} for pair in PAIRS)) or (
        mixed and options.task is None and not options.one_vs_rest
    ):
        raise InputError(
            f"{outcome} holds {labels.listed(actual)}, but {quoted(model.refs[0].name)} holds "
            f"{labels.listed(guessed)}. Write the classes the same way in both."
        )


def _column_keys(model: Wired, actual: Counter[str], labels: Labels, wiring: Wiring) -> list[str]:
    if model.classes is None:
        assert model.refs[0].array is not None
        keys = [str(code) for code in range(wiring.arrays[model.refs[0].array].shape[1])]
        # With a class absent, outcomes 1 and 2 could as well belong to columns 0 and 1.
        if not actual.keys() <= set(keys) or not {keys[0], keys[-1]} <= actual.keys() | (
            {"0", "1"} if len(keys) == 2 else set()
        ):
            raise InputError(
                f"It is not known which class each column of {quoted(model.name)} is for. "
                f"Give classes= in the columns' order; the outcomes are {labels.listed(actual)}."
            )
        return keys
    keys = [labels.key(label) for label in model.classes]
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
        f"Mend it, or use {flag('one_vs_rest')} to count every other label as negative."
    )
    names = (f"not {positive}" if len(others) > 1 and options.one_vs_rest else negative, positive)
    return Classes("binary", labels, names, codes, refusal=refusal)
