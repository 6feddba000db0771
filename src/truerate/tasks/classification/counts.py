"""The metrics of a confusion matrix's four counts, and how each count moves them."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from truerate.engine.batch import Array
from truerate.measures import formula
from truerate.measures.formula import CELLS, Tree
from truerate.measures.metric import (
    ANY,
    CASES,
    FROM_ZERO,
    LOWER,
    NEITHER,
    SIGNED,
    CountMetric,
    Metric,
    Parameters,
)
from truerate.options import MetricOptions
from truerate.tasks.classification.case_amounts import amounts_by_case

_rate = partial(CountMetric, counting="rate")
_ratio = CountMetric
_count = partial(CountMetric, bounds=FROM_ZERO, has_interval=False, shown_as="amount")
_N = CASES.formula

# fmt: off
COUNT_METRICS = (
    _count("tp", "True positives", "Positives that were predicted positive.", "tp", about_misses=True),
    _count("fp", "False positives", "Negatives that were predicted positive: false alarms.", "fp", direction=LOWER),
    _count("fn", "False negatives", "Positives that were predicted negative: misses.", "fn", direction=LOWER,
           about_misses=True),
    _count("tn", "True negatives", "Negatives that were predicted negative.", "tn"),
    CASES,
    _rate("prevalence", "Prevalence", "The share of cases that are positive.", f"(tp+fn)/{_N}", direction=NEITHER,
           needs_threshold=False),
    _rate("selection_rate", "Selection rate", "The share of cases that are predicted positive.", f"(tp+fp)/{_N}",
           direction=NEITHER),
    _rate("accuracy", "Accuracy", "The share of cases predicted correctly.", f"(tp+tn)/{_N}", counting="right"),
    _rate("error_rate", "Error rate", "The share of cases predicted wrongly.", f"(fp+fn)/{_N}", direction=LOWER,
           counting="right"),
    _rate("precision", "Precision", "Of those predicted positive, the share that are.", "tp/(tp+fp)",
           aliases=("ppv",)),
    _rate("recall", "Recall", "Of the positives, the share that were found.", "tp/(tp+fn)",
           aliases=("tpr", "sensitivity"), about_misses=True),
    _rate("specificity", "Specificity", "Of the negatives, the share that were left alone.", "tn/(tn+fp)",
           aliases=("tnr",)),
    _rate("npv", "Negative predictive value", "Of those predicted negative, the share that are.", "tn/(tn+fn)",
           about_misses=True),
    _rate("fpr", "False positive rate", "Of the negatives, the share that raised an alarm.", "fp/(fp+tn)",
           direction=LOWER),
    _rate("fnr", "False negative rate", "Of the positives, the share that were missed.", "fn/(fn+tp)",
           direction=LOWER, about_misses=True),
    _rate("false_discovery_rate", "False discovery rate", "Of the alarms, the share that were false.",
           "fp/(tp+fp)", direction=LOWER, aliases=("fdr",)),
    _rate("false_omission_rate", "False omission rate", "Of those predicted negative, the share that are positive.",
           "fn/(tn+fn)", direction=LOWER, aliases=("for",), about_misses=True),
    _rate("f1", "F1", "Precision and recall in one number: their harmonic mean.", "2*tp/(2*tp+fp+fn)",
           interval_through=("jaccard", "2*end/(1+end)")),
    _rate("f_beta", "F-beta", "F1 with recall counting beta times as much as precision.",
           "(1+beta*beta)*tp/((1+beta*beta)*tp+beta*beta*fn+fp)", aliases=("fbeta",)),
    _rate("jaccard", "Jaccard index", "The overlap of actual and predicted positives.", "tp/(tp+fp+fn)",
           prose="Jaccard index"),
    _rate("balanced_accuracy", "Balanced accuracy", "The mean of the classes' recalls.",
           "(tp/(tp+fn)+tn/(tn+fp))/2"),
    _rate("informedness", "Informedness", "Recall plus specificity, less 1; guessing gives 0.",
           "tp/(tp+fn)+tn/(tn+fp)-1", SIGNED, aliases=("youden_j",)),
    _rate("markedness", "Markedness", "Precision plus negative predictive value, less 1.",
           "tp/(tp+fp)+tn/(tn+fn)-1", SIGNED, no_model=0.0),
    _rate("mcc", "MCC", "Matthews' correlation between prediction and outcome.",
           "(tp*tn-fp*fn)/sqrt((tp+fp)*(tp+fn)*(tn+fp)*(tn+fn))", SIGNED, no_model=0.0),
    _rate("kappa", "Kappa", "Cohen's agreement beyond what chance gives.",
           "2*(tp*tn-fp*fn)/((tp+fp)*(fp+tn)+(tp+fn)*(fn+tn))", SIGNED),
    _ratio("positive_likelihood_ratio", "Positive likelihood ratio",
           "How many times an alarm raises the odds of a positive.",
           "(tp/(tp+fn))/(fp/(fp+tn))", FROM_ZERO, aliases=("lr_plus", "plr")),
    _ratio("negative_likelihood_ratio", "Negative likelihood ratio",
           "What no alarm multiplies the odds of a positive by.",
           "(fn/(tp+fn))/(tn/(fp+tn))", FROM_ZERO, LOWER, aliases=("lr_minus", "nlr"), about_misses=True),
    _ratio("diagnostic_odds_ratio", "Diagnostic odds ratio", "The odds of an alarm for positives over negatives.",
           "tp*tn/(fp*fn)", FROM_ZERO, aliases=("dor",)),
    _ratio("covering_quality", "Covering quality", "Positives covered per negative covered, softened by g.",
           "tp/(fp+g)", FROM_ZERO, has_interval=False),
    _ratio("cost", "Cost per case", "The mean cost of misses and false alarms.", f"(cost_fp*fp+cost_fn*fn)/{_N}",
           FROM_ZERO, LOWER, is_sum=True),
)
# These two take more than a matrix's counts, so only binary models have them.
PROFIT = CountMetric(
    "profit", "Profit", "What acting on the flagged cases earns in the whole population, after its costs.",
    f"population*(revenue*tp-unit_cost*(tp+fp))/{_N}-fixed_cost", ANY, is_sum=True, settled=("population",))
NET_BENEFIT = CountMetric(
    "net_benefit", "Net benefit", "Positives found per case, less false alarms weighted by the threshold's odds.",
    f"(tp-fp*threshold/(1-threshold))/{_N}", (-math.inf, 1.0), needs="probabilities", is_sum=True,
    settled=("threshold",))
# fmt: on
COUNTS = {metric.id: metric for metric in (*COUNT_METRICS, PROFIT, NET_BENEFIT)}


def parameters_of(options: MetricOptions) -> dict[str, float]:
    """The names, other than the cells, that count formulas may use. An amount given case by case is NaN."""
    named = {"g": options.g, "beta": options.beta, "cost_fn": options.cost_fn, "cost_fp": options.cost_fp}
    if getattr(options, "revenue", None) is not None:
        named |= {name: getattr(options, name) for name in PROFIT.reads}
        # Which threshold is best does not depend on the population, so that can be settled later.
        named["population"] = getattr(options, "population", None) or 1.0
    named |= dict.fromkeys(amounts_by_case(options), math.nan)
    return {name: value for name, value in named.items() if value is not None}


def count_metrics(parameters: Parameters) -> list[CountMetric]:
    """The count metrics whose parameters are known."""
    return [metric for metric in COUNT_METRICS if not metric.reads or parameters.keys() >= {*metric.reads}]


def with_known_parameters(metrics: list[Metric], options: MetricOptions) -> list[Metric]:
    """The metrics, less the count metrics whose parameters were not given, such as the cost."""
    known = parameters_of(options).keys()
    return [metric for metric in metrics if not isinstance(metric, CountMetric) or known >= {*metric.reads}]


def named_cells(cells: Any, parameters: Parameters) -> dict[str, Any]:
    """The names for a formula, from the four cells along the first axis."""
    return {**parameters, **dict(zip(CELLS, cells, strict=True))}


def gradients(trees: Sequence[Tree], variables: Mapping[str, Array], parameters: Parameters) -> Array:
    """Each tree's slope in each variable: trees by variables by the variables' shape.

    A tiny imaginary step gives the exact derivative from the same walker that gives the value.
    """
    stacked = np.array(list(variables.values()), dtype=float)
    step = 1e-30 * np.where(stacked != 0, np.abs(stacked), 1e-6 * np.abs(stacked).sum(axis=0) + 1e-200)
    directions = np.eye(len(stacked)).reshape(len(stacked), len(stacked), *[1] * (stacked.ndim - 1))
    names = {**parameters, **dict(zip(variables, stacked[:, None] + 1j * step * directions, strict=True))}
    stepped = np.array([formula.evaluate(tree, names) for tree in trees])
    return np.where(np.isnan(stepped), np.nan, stepped.imag / step)


@cache
def denominator_cells(metric: CountMetric) -> tuple[bool, ...] | None:
    """For a share of some cells among others, which cells are in the denominator."""

    def plain_sum(tree: Tree) -> bool:
        return tree in CELLS or (isinstance(tree, tuple) and tree[0] == "+" and all(map(plain_sum, tree[1:])))

    tree = metric.tree
    if isinstance(tree, tuple) and tree[0] == "/" and plain_sum(tree[1]) and plain_sum(tree[2]):
        return tuple(cell in formula.names_in(tree[2]) for cell in CELLS)
    return None
