"""Where each binary model's scores are cut when the user does not say."""

from collections.abc import Mapping, Sequence
from typing import Any

from truerate.crossval.answers import Fitted
from truerate.options import ReportOptions
from truerate.tasks.binary.criteria import cost_or_profit
from truerate.tasks.binary.model_thresholds import as_mapping


def with_own_thresholds(
    options: ReportOptions, fits: Mapping[str, Sequence[Fitted]], folds: Sequence[str], *, alone: bool = True
) -> tuple[Any, dict[str, float]]:
    """The option `threshold` that cuts each model where it cuts itself, and the cuts of the fits on all rows.

    A model has a fit for each fold, and last the one on all rows. `alone` says that there are no other models.
    """
    given: Any = dict(as_mapping(options.threshold))
    if options.threshold is not None and not given:
        return options.threshold, {}
    of_training = {}
    scored = {name: fitted for name, fitted in fits.items() if fitted[0].response != "predict"}
    for name, fitted in scored.items():
        if name in given:
            continue
        found = [each.threshold for each in fitted if each.threshold]
        if len(found) == len(fitted) and any(each.is_own for each in found):
            *values, of_training[name] = (each.value for each in found)
            given[name] = dict(zip(folds, values, strict=True)) if len(set(values)) > 1 else found[0].value
        elif fitted[0].response == "decision_function" and cost_or_profit(options) is None:
            given[name] = 0.0
    first = next(iter(given.values()), None)
    if alone and isinstance(first, float) and all(given.get(name) == first for name in scored):
        return first, of_training
    return given or None, of_training
