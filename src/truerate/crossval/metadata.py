"""Getting weights and groups to the estimators inside a model, whether metadata routing is on or off."""

from collections.abc import Collection
from typing import Any

from sklearn import clone, config_context, get_config
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from truerate.crossval.nested import nested, predicts
from truerate.engine.batch import Array
from truerate.rules.classifier import RuleClassifier

_WEIGHT = "sample_weight"


def fit(
    model: Any, features: Any, outcomes: Array | None, weight: Array | None, groups: Array | None
) -> None:
    """Fit a fresh copy, which this may change. Plain keywords go first, because not every estimator routes."""
    data = (features,) if outcomes is None else (features, outcomes)
    given = {name: values for name, values in ((_WEIGHT, weight), ("groups", groups)) if values is not None}
    if not given:
        model.fit(*data)
        return
    keywords: dict[str, Any] = {}
    uses_groups = isinstance(model, RuleClassifier) or _splits_groups(model)
    if groups is not None and uses_groups and has_fit_parameter(model, "groups"):
        keywords["groups"] = groups
    elif groups is not None:
        _fix_inner_splits(model, features, outcomes, groups)
    routed = {}
    if _needs_routing(model, given):
        with config_context(enable_metadata_routing=True):
            _request_weights(model)
            routed = {name: given[name] for name in get_routing_for_object(model).consumes("fit", given)}
    elif weight is not None and (keyword := _weight_keyword(model)):
        keywords[keyword] = weight
    with config_context(enable_metadata_routing=bool(routed)):
        model.fit(*data, **keywords | routed)


def takes_weights(estimator: Any) -> bool:
    """Whether weights reach every predictor that the model's answers come from."""
    if not _needs_routing(estimator, [_WEIGHT]):
        return bool(_weight_keyword(estimator))
    model = clone(estimator, safe=False)
    innermost = [each for each in nested(model, earlier_steps=False) if len(list(nested(each))) == 1]
    with config_context(enable_metadata_routing=True):
        _request_weights(model)
        return all(
            get_routing_for_object(each).consumes("fit", [_WEIGHT]) for each in filter(predicts, innermost)
        )


def _needs_routing(model: Any, names: Collection[str]) -> bool:
    """Where no plain keyword leads to the model, or something inside has said what it wants."""
    if (routing := _routing(model)) is None:
        return False
    asked = routing.consumes("fit", names)
    stated = (_own_requests(each, method) for each in nested(model) for method in ("fit", "score"))
    if get_config()["enable_metadata_routing"] and (
        asked or any(each.get(_WEIGHT) is not None for each in stated)
    ):
        return True
    return "groups" in asked or (_WEIGHT in names and not _weight_keyword(model))


def _splits_groups(estimator: Any) -> bool:
    splitter = getattr(estimator, "cv", None)
    return hasattr(splitter, "split") and (
        "Group" in type(splitter).__name__
        or bool(get_routing_for_object(splitter).consumes("split", ["groups"]))
    )


def _fix_inner_splits(model: Any, features: Any, outcomes: Array | None, groups: Array) -> None:
    """Split ahead for each step that sees all training rows. A stack of models can get groups no other way."""
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            _fix_inner_splits(step, features, outcomes, groups)
    elif not isinstance(model, FrozenEstimator) and _splits_groups(model):
        model.cv = list(model.cv.split(features, outcomes, groups))


def _weight_keyword(estimator: Any) -> str | None:
    """The keyword of `fit` by which weights reach the model itself without routing; None if there is none."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (inner := _weight_keyword(last)) and f"{name}__{inner}"
    if isinstance(estimator, CalibratedClassifierCV) and estimator.estimator is not None:
        return _WEIGHT if has_fit_parameter(estimator.estimator, _WEIGHT) else None
    if has_fit_parameter(estimator, _WEIGHT):
        return _WEIGHT
    # Searches and transformed targets hand their keywords on, but a search scores with the plain one only.
    if (
        hasattr(estimator, "refit")
        and hasattr(estimator, "estimator")
        and not hasattr(estimator, "thresholds")
    ):
        inner = _weight_keyword(estimator.estimator)
        return inner if inner == _WEIGHT or not _routing(estimator) else None
    if getattr(estimator, "regressor", None) is not None:
        return _weight_keyword(estimator.regressor)
    if getattr(estimator, "estimators", None):
        members = [*(each for _, each in estimator.estimators), getattr(estimator, "final_estimator", None)]
        if all(_weight_keyword(each) == _WEIGHT for each in members if each not in ("drop", None)):
            return _WEIGHT
    return None


def _routing(estimator: Any) -> MetadataRouter | None:
    """None for an estimator with nothing inside, and for one that cannot route, such as AdaBoost."""
    if not all(hasattr(each, "get_metadata_routing") for each in nested(estimator, earlier_steps=False)):
        return None
    try:
        with config_context(enable_metadata_routing=True):
            routing = get_routing_for_object(estimator)
    except NotImplementedError:
        return None
    return routing if isinstance(routing, MetadataRouter) else None


def _request_weights(model: Any) -> None:
    """Where the user said nothing, predictors and scorers take weights, and a pipeline's earlier steps do not."""
    final = {id(each) for each in nested(model, earlier_steps=False) if predicts(each)}
    for each in reversed(list(nested(model))):
        for method in ("fit", "score"):
            _request(each, method, id(each) in final)
        if (scoring := getattr(each, "scoring", None)) is not None and _routing(each):
            each.scoring = _weighted_scoring(scoring, id(each) in final)


def _own_requests(consumer: Any, method: str) -> dict[str, Any]:
    """What an estimator or scorer asks for in its own method, apart from whatever stands inside it."""
    if not hasattr(consumer, f"set_{method}_request"):
        return {}
    try:
        routing = get_routing_for_object(consumer)
    except NotImplementedError:
        return {}
    if isinstance(routing, MetadataRouter):
        routing = next((route.router for name, route in routing if name == "$self_request"), None)
    return {} if routing is None else getattr(routing, method).requests


def _request(consumer: Any, method: str, default: bool) -> None:
    if _WEIGHT in (requests := _own_requests(consumer, method)):
        wanted = default if requests[_WEIGHT] is None else bool(requests[_WEIGHT])
        getattr(consumer, f"set_{method}_request")(sample_weight=wanted)


def _weighted_scoring(scoring: Any, default: bool) -> Any:
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {name: _weighted_scoring(each, default) for name, each in scoring.items()}
    scorer = get_scorer(scoring)
    _request(scorer, "score", default)
    return scorer
