"""Measure how often each sentence of the verdict is false, and how often a true one is missed.

python -m studies.claims [--seed N] [--share 0.2] [--only PATTERN] [--shape normal]

Each trial draws one sample, evaluates it through the public interface, and returns what it saw by name.
"""

import argparse
import re
import sys
import warnings
import zlib
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import polars as pl
from joblib import Parallel, delayed
from scipy.signal import lfilter
from scipy.special import expit, logit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import truerate as tr
from studies import changes, gaps, settling
from studies.populations import SHAPES, Amounts, Binary


class Claim(NamedTuple):
    name: str
    setting: str
    trial: object
    samples: int
    # For each thing that the trial returns, the least and the most that its mean may be.
    required: dict[str, tuple[float, float]]


def at_most(share):
    return -np.inf, share


def at_least(share):
    return share, np.inf


REPORTED = -np.inf, np.inf


def says(report, code):
    return any(finding["code"] == code for finding in report.findings) or code in dict(report.notes)


@cache
def everyone(population):
    drawn = population.draw(np.random.default_rng(99), 2_000_000)
    return [np.sort(drawn["score"][drawn["actual"] == side]) for side in (True, False)]


def true_rates(population, threshold):
    return [1 - scores.searchsorted(threshold) / len(scores) for scores in everyone(population)]


def models_of(random, shape, rows, prevalence, areas, shared=0.5):
    """Models with these AUCs, which have that share of their noise in common."""
    actual, common = random.random(rows) < prevalence, random.normal(size=rows)
    scores = {}
    for at, area in enumerate(areas):
        noise = np.sqrt(shared) * common + np.sqrt(1 - shared) * random.normal(size=rows)
        scores[f"m{at}"] = (
            expit(noise) if area == 0.5 else Binary(prevalence, area, shape).scores(noise, actual)
        )
    return {"actual": actual, "score": scores}


@cache
def true_auc(shape, area):
    drawn = models_of(np.random.default_rng(99), shape, 2_000_000, 0.5, [area])
    return 0.5 if area == 0.5 else tr.metrics.auc(drawn["actual"], drawn["score"]["m0"])


def winner(areas, rows, prevalence, shared, random, shape):
    drawn = models_of(random, shape, rows, prevalence, areas, shared)
    report = tr.evaluate(**drawn)
    first = report.tables["ranking"][0]
    area, plain = areas[int(first["model"][1:])], report.get("auc", first["model"])
    is_leader = area == max(areas) > sorted(areas)[-2]
    return {
        "beats no model": says(report, "beats_no_model"),
        "reversed": says(report, "reversed_scores"),
        "covers": first["low"] <= true_auc(shape, area) <= first["high"],
        "width": (first["high"] - first["low"]) / (plain.high - plain.low),
        "found": says(report, "clear_lead") and is_leader,
        "false": says(report, "clear_lead") and not is_leader,
        "disagree": any(
            (row["p_adjusted"] <= 0.05) == (row["low"] <= 0 <= row["high"]) for row in report.comparisons
        ),
    }


def on_amounts(rows, noises, random, _):
    """Models of a skewed outcome, each of which is off by a random factor with this spread."""
    drawn = Amounts("Weibull").draw(random, rows)
    predicted = {
        f"m{at}": drawn["predicted"] * random.lognormal(0, noise, rows) for at, noise in enumerate(noises)
    }
    return {"lead": says(tr.evaluate(actual=drawn["actual"], predicted=predicted), "clear_lead")}


def unlike_tails(rows, random, _):
    """Equal RMSE, from errors that grow with a log-normal outcome and from errors that do not."""
    actual = random.lognormal(0, 0.7, rows)
    errors = random.normal(0, 0.3, (2, rows)) * [actual, np.full(rows, np.exp(0.49))]
    return {
        "lead": says(
            tr.evaluate(actual=actual, predicted=dict(zip("ab", actual + errors, strict=True))), "clear_lead"
        )
    }


def tuned(rows, prevalence, levels, rule, random, shape):
    population = Binary(prevalence, 0.8, levels or shape)
    drawn = population.draw(random, rows) | {"threshold": None} | rule
    report = tr.evaluate(**drawn)
    recall, fpr = true_rates(population, report.get("threshold").value)
    truths = {
        "recall": recall,
        "precision": prevalence * recall / max(prevalence * recall + (1 - prevalence) * fpr, 1e-12),
    }
    found = {name: report.decisive(name, "model")[1] for name in truths}
    plain = tr.estimate("recall", drawn["actual"], drawn["score"], threshold=report.get("threshold").value)
    return {
        **{
            f"{name} covers": each.low <= truths[name] <= each.high
            for name, each in found.items()
            if each.value >= 0
        },
        "width": (found["recall"].high - found["recall"].low) / (plain.high - plain.low),
    }


def in_time(random, shape):
    """Two equal models, each of which lacks a slowly moving input that the other has."""
    slow = lfilter([np.sqrt(1 - 0.81)], [1, -0.9], random.normal(size=(3, 1100)))[:, 100:]
    plain = random.normal(size=1000)
    table = pl.DataFrame(
        {"t": range(1000), "x": plain, "a": slow[0], "b": slow[1], "y": plain + slow.sum(axis=0)}
    )
    models = {
        name: make_pipeline(make_column_transformer(("passthrough", ["x", name])), LinearRegression())
        for name in "ab"
    }
    report = tr.cross_validate(models, table, target="y", time="t", features=["x", "a", "b"], jobs=1)
    # What the fits would score on further rows: the noise, and their own errors.
    errors = []
    for end in range(200, 1000, 200):
        design = np.c_[np.ones(end), plain[:end], slow[0, :end]]
        errors.append(2 + np.square(np.linalg.lstsq(design, table["y"][:end])[0] - [0, 1, 1]).sum())
    error = report.get("rmse", "a")
    return {
        "covers": error.low <= np.sqrt(np.mean(errors)) <= error.high,
        "false": says(report, "clear_lead"),
    }


def profit(random, shape):
    population = Binary(0.05, 0.8, shape)
    report = tr.evaluate(**population.draw(random, 1000), revenue=10, unit_cost=1)
    row = next(row for row in report.tables["profit"] if row["best"])
    recall, fpr = true_rates(population, row["threshold"])
    return {
        "claimed": row["on_new_cases"],
        "on these rows": row["profit"],
        "true": 1000 * (0.05 * 9 * recall - 0.95 * fpr),
    }


def risks(rows, prevalence, spread, random):
    chance = expit(
        logit(prevalence) - spread**2 / 2 * (1 - 2 * prevalence) + spread * random.normal(size=rows)
    )
    return random.random(rows) < chance, chance


@cache
def _shift():
    """What keeps the mean risk right when the logits are stretched."""
    chance = risks(2_000_000, 0.15, 1.0, np.random.default_rng(99))[1]
    shifts = np.linspace(0, 1, 201)
    return np.interp(
        chance.mean(), [expit(logit(chance[:400_000]) / 0.7 + shift).mean() for shift in shifts], shifts
    )


def intercept(random, shape):
    actual, chance = risks(2000, 0.15, 1.0, random)
    found = tr.estimate("calibration_intercept", actual, expit(logit(chance) / 0.7 + _shift()))
    return {"excludes 0": not found.low <= 0 <= found.high}


def off_by(factor, random, shape):
    actual, chance = risks(5000, 0.02, 0.8, random)
    report = tr.evaluate(actual=actual, score=np.minimum(chance * factor, 0.99))
    ratio, curve = report.get("oe_ratio"), report.tables["calibration"]
    return {
        "noted": says(report, "miscalibrated"),
        "covers": ratio.low <= 1 / factor <= ratio.high,
        "band covers": np.mean([row["low"] <= row["score"] / factor <= row["high"] for row in curve]),
    }


def leakage(random, shape):
    drawn = Binary(0.3, 0.91, shape).draw(random, random.choice([30, 50, 80]))
    return {"noted": says(tr.evaluate(**drawn), "possible_leakage")}


def brier(is_real, random, shape):
    """Otherwise the model is just as good as the positives' share, since half of its spread is noise."""
    if is_real:
        drawn = Binary(0.05, 0.75).draw(random, 1000)
    else:
        side = random.choice([-1, 1], 1000)
        drawn = {"actual": random.random(1000) < 0.05 + 0.015 * side, "score": 0.05 + 0.03 * side}
    return {"beats no model": says(tr.evaluate(**drawn, metric="brier"), "beats_no_model")}


def precision(areas, random, shape):
    report = tr.evaluate(**models_of(random, shape, 300, 0.05, areas), metric="average_precision")
    (row,) = report.comparisons
    return {
        "differs": says(report, "clear_lead"),
        "disagree": (row["p_adjusted"] <= 0.05) == (row["low"] <= 0 <= row["high"]),
    }


LEARNERS = {
    "logistic": LogisticRegression(),
    "tree": DecisionTreeClassifier(min_samples_leaf=5),
    "forest": RandomForestClassifier(15, min_samples_leaf=3),
    "boosting": HistGradientBoostingClassifier(max_iter=10, learning_rate=0.3, max_depth=3),
}


def learners(learner, rows, repeats, lead, random, shape):
    """One learner on two sets of features, which share two of their four. `lead` makes the first set better."""
    actual = random.random(rows) < 0.4
    shifts = np.array([0.5 + lead * np.sqrt(200 / rows)] * 2 + [0.5] * 4)
    features = random.normal(size=(rows, 6)) + actual[:, None] * shifts
    models = {
        name: make_pipeline(
            make_column_transformer(("passthrough", slice(start, start + 4))), LEARNERS[learner]
        )
        for name, start in (("a", 0), ("b", 2))
    }
    report = tr.cross_validate(
        models, features, target=actual, repeats=repeats, jobs=1, seed=int(random.integers(9999))
    )
    return {"differs": says(report, "clear_lead")}


def weak_spot(is_real, random, shape):
    actual, chance = risks(1000, 0.3, 1.5, random)
    table = pl.DataFrame(random.normal(size=(1000, 5))).with_columns(kind=random.choice(list("abcde"), 1000))
    inside = (table["kind"] == "c").to_numpy() & is_real
    score = np.where(inside, random.permutation(chance), chance)
    score = np.where(random.random(1000) < 0.5, score, chance)
    return {"found": bool(tr.evaluate(table, actual=actual, score=score, weak_spots=True).weak_spots)}


def segments(change, metric, random, shape):
    """Five segments of 1,000 rows, of which the first is changed."""
    segment = np.arange(5000) % 5
    first, spread = segment == 0, {"alike": 0.5, "easy": 4.0}.get(change, 1.5)
    chance = expit(
        np.where(first, spread, 1.5) * random.normal(size=5000) - 2 + 2 * (first & (change == "prevalence"))
    )
    score = np.where(
        first & (change == "fault") & (random.random(5000) < 0.4), random.permutation(chance), chance
    )
    report = tr.evaluate(actual=random.random(5000) < chance, score=score, by=segment, metric=metric)
    own, *others = report.tables["segments"]
    return {
        "blamed": own["cause"] == "fault",
        "called harder": own["cause"] == "harder",
        "others accused": any(row["flag"] == "worse" for row in others),
        "false": says(report, "segment_gap"),
    }


def claims():
    covers, rarely = at_least(0.93), at_most(0.065)
    noise = {"beats no model": at_most(0.05), "reversed": at_most(0.05), "covers": covers, "width": REPORTED}
    yield Claim(
        "The winner", "20 noise models, 300 rows", partial(winner, [0.5] * 20, 300, 0.2, 0), 500, noise
    )
    equal = {"covers": covers, "width": REPORTED, "false": rarely}
    yield Claim(
        "The winner", "ten equal models, 1,000 rows", partial(winner, [0.8] * 10, 1000, 0.3, 0.5), 500, equal
    )
    leader, setting = (
        partial(winner, [0.85] + [0.8] * 9, 1000, 0.3, 0.5),
        "ten models, 0.05 ahead, 1,000 rows",
    )
    # How hard 0.05 is to see depends on the scores' shape, and the requirement is for normal ones.
    lead = {"found": at_least(0.5), "false": rarely}
    yield Claim(
        "A real leader", f"{setting}, normal scores", lambda random, _: leader(random, "normal"), 400, lead
    )
    yield Claim("A real leader", setting, leader, 400, lead | {"found": REPORTED})
    tie = partial(winner, [0.82, 0.82, 0.78], 1000, 0.3, 0.5)
    yield Claim(
        "A lead, its test and its interval",
        "two equal models and a third",
        tie,
        600,
        {"false": rarely, "disagree": at_most(0)},
    )
    for rows in (30, 100, 1000):
        setting = f"equal models, {rows:,} rows"
        yield Claim(
            "A lead on amounts", setting, partial(on_amounts, rows, (0.4, 0.4)), 800, {"lead": rarely}
        )
        setting = f"equal, but only one has heavy tails, {rows:,} rows"
        yield Claim("A lead on amounts", setting, partial(unlike_tails, rows), 800, {"lead": REPORTED})
    setting = "off by 10% against 40%, 300 rows"
    yield Claim("A lead on amounts", setting, partial(on_amounts, 300, (0.1, 0.4)), 400, {"lead": REPORTED})
    rates = {"recall covers": covers, "precision covers": covers, "width": REPORTED}
    for rows, levels, name, rule in (
        (3000, None, "costs", {"cost_fn": 5, "cost_fp": 1}),
        (3000, "ten levels", "F1, ten levels", {"threshold": "best:f1"}),
        (150, None, "F1", {"threshold": "best:f1"}),
        (30_000, None, "informedness", {"threshold": "best:informedness"}),
        (600, None, "recall of 90%", {"threshold": "recall>=0.9"}),
    ):
        yield Claim(
            "Rates on new cases",
            f"{rows:,} rows, {name}",
            partial(tuned, rows, 0.2, levels, rule),
            800,
            rates,
        )
    yield Claim(
        "Time order",
        "1,000 rows, AR(1) errors of 0.9",
        in_time,
        500,
        {"covers": at_least(0.9), "false": at_most(0.08)},
    )
    yield Claim(
        "Peak profit",
        "1,000 rows, 5% positive",
        profit,
        1500,
        {"claimed over true": (0.92, 1.08), "on these rows over true": REPORTED},
    )
    yield Claim(
        "The calibration intercept",
        "mean risk right, slope 0.7",
        intercept,
        1500,
        {"excludes 0": at_most(0.07)},
    )
    for factor, noted in ((1.9, at_least(0.95)), (1.0, at_most(0.05))):
        setting = f"{factor} times the truth, 5,000 rows, 2% positive"
        yield Claim(
            "Risks are off",
            setting,
            partial(off_by, factor),
            500,
            {"noted": noted, "covers": covers, "band covers": REPORTED},
        )
    yield Claim("The leakage note", "30 to 80 rows, AUC 0.91", leakage, 600, {"noted": at_most(0.02)})
    yield Claim(
        "Brier beats no model",
        "AUC 0.75, 1,000 rows, 5% positive",
        partial(brier, True),
        600,
        {"beats no model": at_least(0.6)},
    )
    yield Claim(
        "Brier beats no model",
        "as good as none",
        partial(brier, False),
        600,
        {"beats no model": at_most(0.05)},
    )
    for areas, differs in (((0.9, 0.75), at_least(0.55)), ((0.85, 0.85), rarely)):
        setting = f"15 positives, AUC {areas[0]} against {areas[1]}"
        yield Claim(
            "Average precision differs",
            setting,
            partial(precision, areas),
            600,
            {"differs": differs, "disagree": at_most(0)},
        )
    for rows in (200, 5000):
        yield Claim(
            "One learner is better",
            f"logistic, {rows:,} rows",
            partial(learners, "logistic", rows, 1, 0.45),
            200,
            {"differs": at_least(0.6)},
        )
    for learner, rows, repeats in (
        ("logistic", 200, 1),
        ("logistic", 200, 3),
        ("tree", 1000, 1),
        ("tree", 200, 3),
        ("forest", 200, 1),
        ("forest", 200, 3),
        ("boosting", 200, 1),
    ):
        setting = f"equal: {learner}, {rows:,} rows" + f", {repeats} repeats" * (repeats > 1)
        yield Claim(
            "One learner is better",
            setting,
            partial(learners, learner, rows, repeats, 0),
            300,
            {"differs": rarely},
        )
    yield Claim(
        "A weak spot", "one condition, 1,000 rows", partial(weak_spot, True), 300, {"found": at_least(0.75)}
    )
    yield Claim("A weak spot", "none", partial(weak_spot, False), 400, {"found": rarely})
    harder = {"blamed": rarely, "called harder": REPORTED, "others accused": rarely}
    for change, metric, setting, required in (
        ("none", "auc", "all alike", {"false": at_most(0.05)}),
        ("easy", "auc", "one far easier", {"others accused": rarely}),
        ("prevalence", "accuracy", "one with more positives, by accuracy", harder),
        ("alike", "auc", "one whose cases are more alike", harder),
        (
            "fault",
            "auc",
            "one where 40% of scores are mixed up",
            {"blamed": at_least(0.8), "called harder": rarely},
        ),
    ):
        yield Claim("Segments", setting, partial(segments, change, metric), 400, required)
    for setting, options in gaps.ALIKE.items():
        required = {"worst metric reaches 0": at_least(0.94), "false": at_most(0.05)}
        yield Claim("Gaps where there are none", setting, partial(gaps.alike, **options), 400, required)
    for setting, options in gaps.APART.items():
        required = {"recall covers": covers, "fpr covers": covers, "auc covers": covers, "named": REPORTED}
        yield Claim(
            "A real gap", setting, partial(gaps.apart, **options), 400, required | {"false": at_most(0.05)}
        )
    yield Claim(
        "A real gap",
        "recall of 20% against 58%, 600 rows",
        gaps.between_sexes,
        400,
        {"named": at_least(0.95)},
    )
    for count in (2, 40):
        required = dict.fromkeys(("each fails", "each passes", "gap fails", "gap passes"), at_most(0.05))
        yield Claim(
            "A gate on its bound", f"{count} segments", partial(gaps.on_the_bound, count), 400, required
        )
    for setting, options in settling.SETTINGS.items():
        trial = partial(settling.settled, **options)
        yield Claim("The rows needed", setting, trial, 400, {"settled": (0.75, 0.9)})
    yield from change_claims()


def change_claims():
    for setting, options, most in (
        ("52 weeks of 500 rows, 10% positive", {}, 0.05),
        ("the same, each week shifted by N(0, 0.015²)", {"shift": 0.015}, 0.08),
        ("the same, with the first 13 weeks as reference", {"reference": "2024-04-01"}, 0.05),
        ("52 weeks of 60 rows", {"rows": 60}, 0.05),
        ("6 weeks of 500 rows", {"weeks": 6}, 0.05),
    ):
        yield Claim("No change", setting, partial(changes.steady, **options), 600, {"false": at_most(most)})
    yield Claim(
        "No change", "RMSE, heavy tails, uneven weeks", changes.steady_errors, 600, {"false": at_most(0.05)}
    )
    why = {"size covers": at_least(0.9), "cause right": REPORTED, "cause wrong": at_most(0.065)}
    when = {"within 2 weeks": REPORTED, "within 5": REPORTED, "range covers": at_least(0.9)}
    for setting, trial, required in (
        (
            "AUC falls evenly from 0.85 to 0.78",
            partial(changes.falling, kind="trend"),
            {"found": at_least(0.85)},
        ),
        ("AUC steps down by 0.05", partial(changes.falling, kind="step"), {"found": at_least(0.9)} | when),
        (
            "the same step, from harder cases",
            partial(changes.falling, kind="step", calibrated=True),
            {"found": REPORTED},
        ),
    ):
        yield Claim("A change", setting, trial, 300, required | why)
    single = {"found": at_least(0.8), "called lasting": at_most(0.05)}
    yield Claim("A change", "one week at 0.65", changes.bad_week, 300, single)
    for fall, required in (
        (0, {"false": at_most(0.05), "PSI reaches 0": at_least(0.93)}),
        (0.05, {"found": at_least(0.8)}),
    ):
        trial, setting = partial(changes.against_reference, fall=fall), f"4,000 rows each, AUC {fall:g} lower"
        yield Claim("A reference", setting, trial, 600, required | {"covers": at_least(0.93)})
    required = {
        "covers": at_least(0.9),
        "false lead": at_most(0.08),
        "lasting": at_most(0.08),
        "false": REPORTED,
    }
    yield Claim(
        "Time as a column", "1,000 rows, AR(1) errors of 0.9", changes.dependent_errors, 500, required
    )


def measure(claim, seed, share, shape):
    warnings.simplefilter("ignore")
    random = np.random.default_rng([seed, zlib.crc32(f"{claim.name} {claim.setting}".encode())])
    samples = max(int(claim.samples * share), 20)
    seen = pl.DataFrame(
        [{name: float(value) for name, value in claim.trial(random, shape).items()} for _ in range(samples)]
    )
    means, figures, missed = seen.mean().row(0, named=True), [], False
    for name, (least, most) in claim.required.items():
        if name.startswith("worst metric"):
            means[name] = min(
                value for key, value in means.items() if key.endswith(name.removeprefix("worst metric"))
            )
        above, _, below = name.partition(" over ")
        value, is_share = means[above] / means.get(below, 1), not below and name != "width"
        # A share misses only by more than two simulation standard errors.
        bound = min(max(least if least > 0 else most, 0), 1)
        slack = 2 * np.sqrt(bound * (1 - bound) / samples) * is_share
        is_miss = not least - slack <= value <= most + slack
        limits = [f"{sign} {end:.1%}" for sign, end in (("≥", least), ("≤", most)) if np.isfinite(end)]
        figure = f"{name} {value:.1%}" if is_share else f"{name} {value:.2f}"
        figures.append(
            figure + f" ({', '.join(limits).replace('.0%', '%')})" * bool(limits) + " **missed**" * is_miss
        )
        missed |= is_miss
    return f"| {claim.name} | {claim.setting} | {'; '.join(figures)} |", missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--share", type=float, default=1.0, help="The share of each claim's samples to draw.")
    parser.add_argument(
        "--only", default="", help="Run only the claims whose name and setting match this pattern."
    )
    parser.add_argument(
        "--shape", default="unequal spread", choices=SHAPES, help="How the scores are distributed."
    )
    given = parser.parse_args()
    chosen = [claim for claim in claims() if re.search(given.only, f"{claim.name} {claim.setting}")]
    print("| Claim | Setting | Measured (required) |\n|---|---|---|")
    any_missed = False
    for row, missed in Parallel(-1, return_as="generator")(
        delayed(measure)(claim, given.seed, given.share, given.shape) for claim in chosen
    ):
        print(row, flush=True)
        any_missed |= missed
    return int(any_missed)


if __name__ == "__main__":
    # The workers find the trials by this module's own name.
    from studies.claims import main as imported

    sys.exit(imported())
