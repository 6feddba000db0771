"""Measure the real coverage of nominal 95% intervals, and the false alarms of 5% tests.

python -m studies.coverage [--seed N] [--share 0.1] [--only PATTERN] [--cells]
"""

import argparse
import re
import sys
import zlib
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from studies import trials
from studies.populations import SHAPES, Amounts, Binary, Classes, Numbers

PROPORTIONS = ("accuracy", "precision", "recall", "specificity")
COUNTS = ("f1", "mcc", "kappa", "informedness")
LOSSES = ("log_loss", "brier")
OTHER_COUNTS = (
    "markedness",
    "f_beta",
    "positive_likelihood_ratio",
    "negative_likelihood_ratio",
    "diagnostic_odds_ratio",
)
CALIBRATION = ("ece", "calibration_slope", "calibration_intercept")
BINARY = (
    "auc",
    "average_precision",
    "ks",
    "partial_auc",
    *PROPORTIONS,
    *COUNTS,
    *OTHER_COUNTS,
    *LOSSES,
    *CALIBRATION,
)
CLASS_COUNTS = ("accuracy", "kappa", "mcc", "balanced_accuracy", "precision_macro", "f1_macro", "f1_weighted")
CLASS_AREAS = ("auc_hand_till", "auc_ovr_macro", "auc_ovr_weighted")
PAIRED = ("auc", "accuracy", "f1", "average_precision", "brier")


class Cell(NamedTuple):
    kind: str
    name: str
    # It takes the number of samples and a random generator.
    run: Callable
    samples: int
    # Whether it has 200 or more rows of each class, where width counts too.
    ample: bool = False


class Family(NamedTuple):
    name: str
    kinds: tuple[str, ...]
    metrics: tuple[str, ...]
    usual: str
    # The least coverage, or the most false alarms; None where there is no requirement.
    required: float | None = None

    @property
    def counts_alarms(self):
        return self.metrics[0].endswith("alarms")


PLAIN = ("plain",)
FAMILIES = (
    Family("AUC", PLAIN, ("auc",), "±z·se", 0.92),
    Family("Proportions", PLAIN, PROPORTIONS, "±z·se", 0.92),
    Family("F1, MCC, kappa, informedness", PLAIN, COUNTS, "±z·se", 0.92),
    Family("Average precision", PLAIN, ("average_precision",), "±z·se", 0.92),
    Family("Log loss, Brier, MAE", ("plain", "numbers"), (*LOSSES, "mae"), "±z·se", 0.90),
    Family(
        "AUC and accuracy with weights or groups", ("design",), ("auc", "accuracy"), "ignoring them", 0.91
    ),
    Family("F1 at a tuned threshold", ("tuned",), ("f1",), "on the same rows", 0.93),
    Family("Cross-validated accuracy", ("folds",), ("accuracy",), "t over folds", 0.93),
    Family(
        "False alarms of paired tests", ("paired",), tuple(f"{m} alarms" for m in PAIRED), "z test", 0.065
    ),
    Family(
        "False alarms between learners", ("folds",), ("accuracy alarms", "auc alarms"), "t over folds", 0.065
    ),
    Family(
        "False flags among segments", ("segments",), ("segment alarms",), "interval misses the whole", 0.05
    ),
    Family("Other count metrics", PLAIN, OTHER_COUNTS, "±z·se"),
    Family("KS", PLAIN, ("ks",), "±z·se"),
    Family("Partial AUC", PLAIN, ("partial_auc",), "±z·se"),
    Family("Calibration error, slope, intercept", PLAIN, CALIBRATION, "±z·se"),
    Family(
        "F1, MCC, average precision with weights or groups",
        ("design",),
        ("f1", "mcc", "average_precision"),
        "ignoring them",
    ),
    Family("Brier with weights or groups", ("design",), ("brier",), "ignoring them"),
    Family("Several classes: from the confusion matrix", ("classes",), CLASS_COUNTS, "±z·se"),
    Family("Several classes: AUC", ("classes",), CLASS_AREAS, "±z·se"),
    Family("Several classes: average precision", ("classes",), ("average_precision_macro",), "±z·se"),
    Family("RMSE, R², bias, MAPE", ("numbers",), ("rmse", "r2", "bias", "mape"), "±z·se"),
    Family("Median absolute error", ("numbers", "heavy", "amounts"), ("median_ae",), "±z·se"),
    Family("Skewed outcomes: R²", ("amounts",), ("r2",), "±z·se"),
    Family("Skewed outcomes: RMSE", ("amounts",), ("rmse",), "±z·se"),
    Family("Skewed outcomes: MAE, bias", ("amounts",), ("mae", "bias"), "±z·se"),
    Family("Cross-validated AUC", ("folds",), ("auc",), "t over folds"),
    Family("Differences between models", ("paired",), tuple(f"{m} difference" for m in PAIRED), "±z·se"),
    Family("RMSE and R² under very heavy tails", ("heavy",), ("rmse", "r2"), "±z·se"),
)


def _single(kind, population, rows, metrics, ample=False):
    run = partial(trials.single_sample, population, rows, metrics)
    return Cell(kind, f"{rows:,} rows, {population}", run, 2000 if rows <= 1000 else 1000, ample)


def cells():
    sizes = [
        (30, 0.5),
        (50, 0.1),
        (100, 0.5),
        (250, 0.02),
        (300, 0.1),
        (1000, 0.02),
        (1000, 0.5),
        (10_000, 0.02),
    ]
    for (rows, prevalence), auc in product(sizes, (0.7, 0.9, 0.98)):
        for shape, boldness in [*((shape, 1.0) for shape in SHAPES), ("normal", 2.0)]:
            yield _single(
                "plain", Binary(prevalence, auc, shape, boldness), rows, BINARY, rows * prevalence >= 200
            )
    designs = [{"weights": spread} for spread in (1.0, 1.5, "case-control")]
    designs += [
        {"group_size": size, "likeness": likeness} for size, likeness in ((5, 0.3), (10, 0.7), (10, 1.0))
    ]
    designs.append({"weights": 1.0, "group_size": 10, "likeness": 0.5})
    for design, (rows, prevalence), auc in product(
        designs, [(150, 0.5), (500, 0.1), (2000, 0.1)], (0.7, 0.95)
    ):
        metrics = ("auc", "accuracy", "f1", "mcc", "average_precision", "brier")
        yield _single("design", Binary(prevalence, auc, **design), rows, metrics)
    for population, rows in product(
        [Classes(3, 1.0), Classes(3, 3.0), Classes(5, 1.5, 5), Classes(10, 2.0, 3)], (100, 300, 3000)
    ):
        yield _single("classes", population, rows, (*CLASS_COUNTS, *CLASS_AREAS, "average_precision_macro"))
    for errors, rows in product(("normal", "Laplace", "skewed", "very heavy-tailed"), (30, 100, 1000)):
        metrics = ("mae", "rmse", "r2", "bias", "mape", "median_ae")
        yield _single("heavy" if "heavy" in errors else "numbers", Numbers(errors), rows, metrics)
    shapes = ("log-normal with even errors", "log-normal", "mostly zero", "Weibull", "negative binomial")
    for shape, rows in product(shapes, (30, 100, 1000)):
        yield _single("amounts", Amounts(shape), rows, ("mae", "rmse", "r2", "bias", "median_ae"))
    for (rows, prevalence), (auc, shape) in product(
        [(50, 0.3), (250, 0.04), (1000, 0.1)], [(0.7, "normal"), (0.9, "ten levels"), (0.98, "exponential")]
    ):
        population = Binary(prevalence, auc, shape)
        yield Cell(
            "tuned", f"{rows:,} rows, {population}", partial(trials.tuned_threshold, population, rows), 600
        )
    for (rows, features, gap), repeats in product([(60, 2, 2.0), (60, 20, 1.5), (600, 20, 1.0)], (1, 5)):
        name = f"{rows} rows, {features} features, {repeats} repeats"
        yield Cell("folds", name, partial(trials.cross_validated, rows, repeats, features, gap), 500)
    for rows, first, auc in [
        (30, Binary(0.5, 0.8), 0.8),
        (250, Binary(0.04, 0.9), 0.9),
        (1000, Binary(0.2, 0.75, "exponential"), 0.75),
        (300, Binary(0.3, 0.8, weights=1.0), 0.8),
        (300, Binary(0.3, 0.8, group_size=10, likeness=0.5), 0.8),
        (60, Binary(0.5, 0.9), 0.75),
        (500, Binary(0.1, 0.9), 0.8),
    ]:
        second = Binary(**vars(first) | {"auc": auc})
        yield Cell(
            "paired",
            f"{rows:,} rows, {first} against {auc}",
            partial(trials.paired, first, second, rows, PAIRED),
            800,
        )
    for population, metric in [
        (Binary(0.2, 0.85), "auc"),
        (Binary(0.5, 0.98), "accuracy"),
        (Numbers("Laplace"), "rmse"),
    ]:
        for rows, segments in ((300, 3), (3000, 40)):
            run = partial(trials.noise_segments, population, rows, segments, metric)
            yield Cell(
                "segments", f"{segments} segments of {rows:,} rows by {metric}, {population}", run, 400
            )


def run_cell(cell, seed, share):
    random = np.random.default_rng([seed, zlib.crc32(cell.name.encode())])
    return cell.run(max(int(cell.samples * share), 20), random)


def misses(family, result):
    """A cell misses only by more than two simulation standard errors."""
    if family.required is None:
        return False
    slack = 2 * np.sqrt(family.required * (1 - family.required) / result.samples)
    return (
        result.rate > family.required + slack
        if family.counts_alarms
        else result.rate < family.required - slack
    )


def members(family, measured):
    """A metric that is undefined in most of a cell's samples has no coverage to speak of there."""
    return [
        (cell, result)
        for cell, results in measured
        for result in results
        if cell.kind in family.kinds
        and result.metric in family.metrics
        and result.samples >= results[0].samples / 2
    ]


def table_row(family, found):
    worst = max if family.counts_alarms else min
    cell, result = worst(found, key=lambda each: each[1].rate)
    widths = [each.width for of_cell, each in found if of_cell.ample and each.width > 0]
    missed = sum(misses(family, each) for _, each in found)
    required = (
        ""
        if family.required is None
        else f"{'≤' if family.counts_alarms else '≥'} {100 * family.required:g}%"
    )
    columns = (
        family.name,
        f"{family.usual}: {worst(each.usual for _, each in found):.0%}",
        f"{result.rate:.1%}",
        f"{np.median([each.rate for _, each in found]):.1%}",
        required + (f", **{missed} of {len(found)} miss**" if missed else ""),
        f"{np.median(widths):.2f}" if widths else "",
        f"{result.metric}; {cell.name}",
    )
    return f"| {' | '.join(columns)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--share", type=float, default=1.0, help="The share of each cell's samples to draw.")
    parser.add_argument(
        "--only", default="", help="Run only the cells whose kind and name match this pattern."
    )
    parser.add_argument("--cells", action="store_true", help="Also list each family's five worst cells.")
    arguments = parser.parse_args()
    chosen = [cell for cell in cells() if re.search(arguments.only, f"{cell.kind} {cell.name}")]
    results = Parallel(-1)(delayed(run_cell)(cell, arguments.seed, arguments.share) for cell in chosen)
    measured = list(zip(chosen, results, strict=True))
    print(
        "| Estimate | Usual method, worst | Default, worst | Default, median | Required | Width | Worst cell |"
    )
    print("|---|---|---|---|---|---|---|")
    families = [(family, found) for family in FAMILIES if (found := members(family, measured))]
    for family, found in families:
        print(table_row(family, found))
    for family, found in families if arguments.cells else ():
        print(f"\n{family.name}")
        for cell, result in sorted(found, key=lambda each: each[1].rate, reverse=family.counts_alarms)[:5]:
            print(
                f"  {result.rate:.1%} {result.metric}: {cell.name}{' MISS' if misses(family, result) else ''}"
            )
    return int(any(misses(family, result) for family, found in families for _, result in found))


if __name__ == "__main__":
    sys.exit(main())
