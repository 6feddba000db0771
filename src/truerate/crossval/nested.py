"""What stands inside a pipeline, a search or an ensemble."""

from collections.abc import Iterator
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags


def nested(value: Any, *, earlier_steps: bool = True, frozen: bool = False) -> Iterator[Any]:
    """An estimator and all that are refitted with it, the candidates of a search's grid among them.

    A frozen one stays the user's own object in every clone, so nothing may change it.
    """
    parts: Any = value if isinstance(value, list | tuple) else ()
    if isinstance(value, FrozenEstimator):
        yield from [value] if frozen else []
    elif isinstance(value, dict):
        parts = value.values()
    elif hasattr(value, "fit") and not isinstance(value, type):
        yield value
        if isinstance(value, Pipeline) and not earlier_steps:
            parts = value.steps[-1:]
        elif hasattr(value, "get_params"):
            parts = value.get_params(deep=False).values()
    for part in parts:
        yield from nested(part, earlier_steps=earlier_steps, frozen=frozen)


def fitted_parts(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """A fitted estimator and the fitted ones inside it, each with the prefix of its parameters' names."""
    yield path, value
    if isinstance(value, Pipeline):
        parts = list(value.steps)
    elif hasattr(value, "named_estimators_"):
        parts = [
            *value.named_estimators_.items(),
            ("final_estimator", getattr(value, "final_estimator_", None)),
        ]
    elif hasattr(value, "transformers_") or hasattr(value, "transformer_list"):
        parts = [each[:2] for each in getattr(value, "transformers_", None) or value.transformer_list]
    else:
        own = getattr(value, "__dict__", {})
        parts = [(name, own.get(f"{name}_")) for name in ("estimator", "regressor")]
        parts += [("", own.get("best_estimator_"))]
        calibrated = enumerate(own.get("calibrated_classifiers_", ()), 1)
        parts += [(f"estimator {number}", each.estimator) for number, each in calibrated]
    for name, part in parts:
        if hasattr(part, "fit"):
            yield from fitted_parts(part, f"{path}{name}__" if name else path)


def predicts(estimator: Any) -> bool:
    return any(hasattr(estimator, method) for method in ("predict", "predict_proba", "decision_function"))


def library_of(estimator: Any) -> str:
    """The package of its class, or the boosting library whose class it extends."""
    packages = [kind.__module__.partition(".")[0] for kind in type(estimator).__mro__]
    return next((name for name in packages if name in ("xgboost", "lightgbm")), packages[0])


def first_to_see_features(estimator: Any) -> list[Any]:
    """The estimator, and those inside it that get the features just as it does."""
    if isinstance(estimator, Pipeline):
        inner = [step for _, step in estimator.steps if step not in (None, "passthrough")][:1]
    else:
        inner = [getattr(estimator, name, None) for name in ("estimator", "regressor")]
        members = getattr(estimator, "estimators", None)
        inner += [pair[1] for pair in members if isinstance(pair, tuple)] if isinstance(members, list) else []
    deeper = (each for part in inner if hasattr(part, "fit") for each in first_to_see_features(part))
    return [estimator, *deeper]


def is_pairwise(estimator: Any) -> bool:
    """Whether it takes kernel values or distances between rows. Not every wrapper hands that tag on."""
    return any(
        "precomputed" in (str(getattr(each, "kernel", "")), str(getattr(each, "metric", "")))
        or (isinstance(each, BaseEstimator) and get_tags(each).input_tags.pairwise)
        for each in first_to_see_features(estimator)
    )


def was_fitted(estimator: Any) -> bool:
    """Whether it holds a fitted predictor, whose fit cross-validation does not use."""
    return any(
        each.__sklearn_is_fitted__()
        if hasattr(each, "__sklearn_is_fitted__")
        else any(name.endswith("_") and name[0] != "_" for name in getattr(each, "__dict__", ()))
        for each in nested(estimator)
        if predicts(each) and not isinstance(each, Pipeline)
    )


def is_frozen(estimator: Any) -> bool:
    return any(isinstance(each, FrozenEstimator) for each in nested(estimator, frozen=True))
