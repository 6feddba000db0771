"""`truerate.scorer`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np
from scipy.sparse import issparse
from scipy.stats import rankdata
from sklearn.metrics import make_scorer

from truerate.analyses.plan import check_can_rank
from truerate.api.estimate import checked_options, measure_one
from truerate.api.metric_functions import function_for
from truerate.api.scorer_names import SCORER_NAMES
from truerate.crossval.candidates import response_of
from truerate.crossval.clusters import cluster_scores
from truerate.crossval.labels import label_probabilities
from truerate.encoding.labels import PAIRS, Labels
from truerate.errors import InputError, quoted, suggestion
from truerate.keywords import OneMetricKeywords
from truerate.measures.metric import CountMetric, Metric
from truerate.measures.registry import METRICS, NAMES, find_metric
from truerate.options import as_list
from truerate.tasks.classification.case_amounts import amounts_by_case
from truerate.tasks.classification.counts import COUNTS
from truerate.tasks.classification.ranking import AUC, AVERAGE_PRECISION
from truerate.tasks.clustering.task import ClusterMetric
from truerate.tasks.multiclass.class_ranking import OF_ONE_CLASS, ClassAverage
from truerate.tasks.multiclass.evaluator import TOP_K
from truerate.tasks.multiclass.matrix import class_average
from truerate.tasks.registry import task_of

# An average of precisions leaves out the classes or cases that get no prediction, so a search would choose the model
# that predicts least. Here such a one counts as 0 if there was anything to find.
_PRECISION_OR_ZERO = replace(COUNTS["precision"], formula="tp/(tp+fp+1e-100*fn)")


def scorer(
    metric: str, *, positive: Any = None, **options: Unpack[OneMetricKeywords]
) -> Callable[..., float]:
    """A metric as a `scoring=` argument for scikit-learn's GridSearchCV, cross_validate and the like.

        GridSearchCV(model, grid, scoring=scorer("mcc"))
        scorer("cost", cost_fn=5, cost_fp=1, threshold=0.2, positive="churn")

    Each name of `sklearn.metrics.get_scorer_names()` works too, such as "neg_mean_absolute_error".
    The options are those of the functions in `truerate.metrics`. Higher is always better, so a loss comes
    back negated, as from scikit-learn's neg_ scorers. An undefined value is NaN, except that in an average of
    precisions, a class, label or case that is never predicted counts as 0.
    """
    found, given = _named(metric), {"positive": positive, **options}
    for name in ("logits", "lower_is_positive"):
        if given.get(name):
            raise InputError(
                f"{name}= is for given scores, and a scorer asks the model itself. Leave it out."
            )
    checked = checked_options(found, given, with_interval=False)
    for name in ("weight", "count"):
        if given.get(name) is not None:
            raise InputError(
                f"{name}= cannot follow a scorer's rows into folds. Pass sample_weight to fit()."
            )
    for name in amounts_by_case(checked):
        raise InputError(
            f"Each case's own {name}= cannot follow a scorer's rows into folds. Give one number."
        )
    check_can_rank(found)
    if isinstance(found, CountMetric) and (
        lacking := [f"{name}=" for name in found.reads if getattr(checked, name) is None]
    ):
        raise InputError(f"{found.id} needs {' and '.join(lacking)}. Give both.")
    if found.needs == "training rows":
        raise InputError(
            f"{found.id} needs the training rows, which a scorer never sees. Use log_likelihood."
        )
    positive = as_list(positive)
    # scikit-learn tunes a threshold on the scores of pos_label, and by default of the greater label.
    is_default = len(positive) != 1 or Labels([{}]).key(positive[0]) in ("1", "yes")
    made = make_scorer(
        _measure,
        greater_is_better=found.direction > 0,
        metric=found.id,
        options=given,
        **({} if is_default else {"pos_label": positive[0]}),
    )
    by_predict = (
        found.needs == "predictions" and checked.threshold is None and not isinstance(found, ClusterMetric)
    )
    return made if by_predict else _ModelScorer(made, found.id, given)


def _named(name: str) -> Metric:
    if (theirs := SCORER_NAMES.get(plain := str(name).strip().lower())) is not None:
        return METRICS[theirs]
    if plain not in NAMES and (plain.startswith("neg_") or plain.endswith("_score")):
        raise InputError(f"There is no scorer {quoted(name)}.{suggestion(name, [*SCORER_NAMES, *NAMES])}")
    return find_metric(name)


def _dense(labels: Any) -> Any:
    return labels.toarray() if issparse(labels) else labels


def _has_columns(values: Any) -> bool:
    return np.ndim(values) == 2 and np.shape(values)[1] > 1


def _measure(
    y_true: Any, y_pred: Any, sample_weight: Any = None, *, metric: str, options: dict[str, Any], **_: Any
) -> float:
    # scikit-learn pairs by position, and has cut the weights without their pandas index.
    weight = None if sample_weight is None else np.asarray(sample_weight)
    found, y_true, y_pred = METRICS[metric], _dense(y_true), _dense(y_pred)
    if _has_columns(y_true) and task_of(found).goal == "numbers":
        return _mean_of_columns(found, y_true, y_pred, weight, options)
    if getattr(found, "of", None) is COUNTS["precision"]:
        given = {"weight": weight, **options}
        measured, _rows = measure_one(
            found, y_true, y_pred, given, with_interval=False, of=_PRECISION_OR_ZERO
        )
        return float(measured.value[0])
    return function_for(found)(y_true, y_pred, weight, **options)


def _mean_of_columns(
    metric: Metric,
    actual: Any,
    prediction: Any,
    weight: Any,
    options: dict[str, Any],
    *,
    by_size: bool = False,
) -> float:
    """What scikit-learn makes of several outputs or labels. `by_size` weighs each label by its positives."""
    actual, weight = np.asarray(actual), None if weight is None else np.asarray(weight)
    function = partial(function_for(metric), weight=weight, **options)
    values = np.array([*map(function, actual.T, np.asarray(prediction).T)])
    if task_of(metric).goal == "numbers":
        # Leaving out an undefined output would reward the model that made it so, by a negative count for example.
        return float(values.mean())
    with np.errstate(invalid="ignore"):
        return float(
            class_average(values, np.average(actual, axis=0, weights=weight) if by_size else None)[0]
        )


class _ModelScorer:
    """A scikit-learn scorer that also sees the model, whose classes a fold's outcomes need not all show."""

    def __init__(self, made: Any, metric: str, options: dict[str, Any]) -> None:
        self.made, self.metric, self.options = made, metric, options

    def __getattr__(self, name: str) -> Any:
        if name == "made" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.made, name)

    def __repr__(self) -> str:
        return repr(self.made)

    def set_score_request(self, **requests: Any) -> "_ModelScorer":
        self.made.set_score_request(**requests)
        return self

    def __call__(self, estimator: Any, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        metric = METRICS[self.metric]
        if isinstance(metric, ClusterMetric):
            scores = cluster_scores(estimator, X, None, X, 0)[:, metric.column]
            known = ~np.isnan(scores)
            weight = None if sample_weight is None else np.asarray(sample_weight)[known]
            return float(np.average(scores[known], weights=weight)) if known.any() else np.nan
        score = self._of_labels if _has_columns(y := _dense(y)) else self._of_classes
        return metric.direction * score(estimator, X, y, sample_weight)

    def _response(self, estimator: Any, *, takes_margins: bool) -> str:
        """Like scikit-learn, a ranking goes by the margins where there are any. Probabilities can round to a tie."""
        is_ranking = METRICS[self.metric].needs == "scores" or METRICS[self.metric] is TOP_K
        if takes_margins and is_ranking and hasattr(estimator, "decision_function"):
            return "decision_function"
        binary = takes_margins and METRICS[self.metric].needs != "probabilities"
        if (response := response_of(estimator, binary=binary)) == "predict":
            raise InputError(f"{self.metric} needs predict_proba, which a {type(estimator).__name__} lacks.")
        return response

    def _of_labels(self, estimator: Any, X: Any, y: Any, weight: Any) -> float:
        metric, response = METRICS[self.metric], self._response(estimator, takes_margins=True)
        scores = label_probabilities(getattr(estimator, response)(X), getattr(estimator, "classes_", None))
        if isinstance(metric, ClassAverage):
            of_label = OF_ONE_CLASS[metric.base]
            return _mean_of_columns(of_label, y, scores, weight, self.options, by_size=metric.by_size)
        if metric.needs == "scores":
            return _mean_of_columns(metric, y, scores, weight, self.options)
        return _measure(y, scores, weight, metric=metric.id, options=self.options | {"task": "multilabel"})

    def _of_classes(self, estimator: Any, X: Any, y: Any, weight: Any) -> float:
        metric, classes = METRICS[self.metric], np.asarray(estimator.classes_)
        is_plain = self.options["positive"] is None
        if is_plain and metric is AVERAGE_PRECISION and len(classes) > 2:
            scores = getattr(estimator, self._response(estimator, takes_margins=True))(X)
            return _mean_of_columns(metric, np.reshape(y, (-1, 1)) == classes, scores, weight, self.options)
        if is_plain and isinstance(metric, ClassAverage) and metric.base == AUC.base and len(classes) == 2:
            # Each class has the same AUC, but the first column of probabilities rounds differently.
            scores = getattr(estimator, self._response(estimator, takes_margins=False))(X)[:, 1]
            return _measure(np.ravel(y) == classes[1], scores, weight, metric=AUC.id, options={})
        prediction, options = self._scores(estimator, X, y)
        return _measure(y, prediction, weight, metric=metric.id, options=options)

    def _scores(self, estimator: Any, X: Any, y: Any) -> tuple[Any, dict[str, Any]]:
        """A classifier's probabilities or margins, and the options that say which class is which."""
        metric, classes = METRICS[self.metric], np.asarray(estimator.classes_).tolist()
        response = self._response(estimator, takes_margins=len(classes) == 2 or metric is TOP_K)
        scores, options = getattr(estimator, response)(X), dict(self.options)
        if metric is TOP_K and response == "decision_function":
            # Only the order within a row counts, so its ranks stand in for probabilities.
            ranks = rankdata(scores if scores.ndim == 2 else np.column_stack([-scores, scores]), axis=1)
            scores, response = ranks / ranks.sum(axis=1, keepdims=True), "predict_proba"
        labels = Labels([dict.fromkeys(classes, 1)], is_outcome=True)
        keys = [labels.key(label) for label in classes]
        positive = [labels.key(label) for label in as_list(options.get("positive"))]
        if len(classes) == 2 and not positive:
            positive = [pair[1] for pair in PAIRS if set(pair) == set(keys)]
            if not positive and metric.symmetric:
                options["positive"], positive = classes[1], keys[1:]
        if response == "decision_function":
            return scores * (-1 if positive == keys[:1] else 1), options
        if len(classes) > 2 and positive and metric.needs != "probabilities":
            return scores[:, np.isin(keys, positive)].sum(axis=1), options | {"one_vs_rest": True}
        # A class that the training rows lacked has probability 0.
        unseen = [label for label in np.unique(y).tolist() if labels.key(label) not in keys]
        return np.pad(scores, ((0, 0), (0, len(unseen)))), options | {"classes": classes + unseen}
