"""`truerate.scorer`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from truerate import metrics
from truerate.errors import InputError
from truerate.inputs.labels import PAIRS, Labels
from truerate.measures.table import METRICS, find_metric
from truerate.options import EvaluateOptions, as_list
from truerate.validation.candidates import response_of
from truerate.validation.clusters import cluster_scores

_CLUSTER_COLUMNS = {"log_likelihood": 1, "silhouette": 2}
# With two classes, these are the same whichever is called positive.
_SYMMETRIC = {"auc", "gini", "ks", "brier", "ece"}


def scorer(metric: str, **options: Any) -> "Scorer":
    """A metric as a `scoring=` argument for scikit-learn's GridSearchCV, cross_validate and the like.

        GridSearchCV(model, grid, scoring=scorer("mcc"))
        scorer("cost", cost_fn=5, cost_fp=1, threshold=0.2, positive="churn")

    The options are those of the functions in `truerate.metrics`. Higher is always better, so a loss comes
    back negated, as from scikit-learn's neg_ scorers. An undefined value is NaN.
    """
    found, checked = find_metric(metric), EvaluateOptions.from_keywords(options)
    if not found.direction:
        raise InputError(f"{found.id} cannot rank models, because neither more nor less of it is better.")
    if found.id == "cost" and checked.cost_fn is None:
        raise InputError("cost needs cost_fn= and cost_fp=. Give both.")
    if found.id == "case_likelihood":
        raise InputError(
            "case_likelihood needs the training rows, which a scorer never sees. Use log_likelihood."
        )
    return Scorer(found.id, options)


@dataclass(frozen=True, eq=False)
class Scorer:
    metric: str
    options: dict[str, Any]

    def __call__(self, estimator: Any, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        metric = METRICS[self.metric]
        if metric.family == "clusters":
            scores = cluster_scores(estimator, X, None, X, 0)[:, _CLUSTER_COLUMNS[metric.id]]
            known = ~np.isnan(scores)
            weight = None if sample_weight is None else np.asarray(sample_weight)[known]
            return float(np.average(scores[known], weights=weight)) if known.any() else np.nan
        by_label = metric.family in ("counts", "classes") and self.options.get("threshold") is None
        if metric.family == "numbers" or by_label:
            prediction, options = estimator.predict(X), self.options
        else:
            prediction, options = self._scores(estimator, X, y)
        return metric.direction * getattr(metrics, metric.id)(y, prediction, sample_weight, **options)

    def _scores(self, estimator: Any, X: Any, y: Any) -> tuple[Any, dict[str, Any]]:
        """A classifier's probabilities or margins, and the options that say which class is which."""
        family, classes = METRICS[self.metric].family, np.asarray(estimator.classes_).tolist()
        response = response_of(estimator, binary=len(classes) == 2 and family in ("ranking", "counts"))
        if response == "predict":
            raise InputError(f"{self.metric} needs predict_proba, which a {type(estimator).__name__} lacks.")
        scores, options = getattr(estimator, response)(X), dict(self.options)
        labels = Labels([dict.fromkeys(classes, 1)], is_outcome=True)
        keys = [labels.key(label) for label in classes]
        positive = [labels.key(label) for label in as_list(options.get("positive"))]
        if len(classes) == 2 and not positive:
            positive = [pair[1] for pair in PAIRS if set(pair) == set(keys)]
            if not positive and self.metric in _SYMMETRIC:
                options["positive"], positive = classes[1], keys[1:]
        if response == "decision_function":
            return scores * (-1 if positive == keys[:1] else 1), options
        if len(classes) > 2 and positive and family in ("ranking", "counts"):
            return scores[:, np.isin(keys, positive)].sum(axis=1), options | {"one_vs_rest": True}
        # A class that the training rows lacked has probability 0.
        unseen = [label for label in np.unique(y).tolist() if labels.key(label) not in keys]
        return np.pad(scores, ((0, 0), (0, len(unseen)))), options | {"classes": classes + unseen}
