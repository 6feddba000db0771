"""What the verdict says about a binary model's threshold and profit."""

import math
from itertools import groupby
from operator import itemgetter

from truerate.measures.registry import METRICS
from truerate.results.data import ReportData
from truerate.results.wording import counted, cut_of, in_prose, number, percent, subject_of
from truerate.tasks.binary.direction import turned
from truerate.tasks.classification.counts import COUNTS, NET_BENEFIT


def is_budget(rule: str) -> bool:
    return rule.startswith("top:")


def money(value: float) -> str:
    return number(value, 0 if abs(value) >= 100 else None)


def _budget_in_words(rule: str) -> str:
    size, *period = rule.removeprefix("top:").split()
    return " ".join(["the top", size if size.endswith("%") else f"{int(size.replace('_', '')):,}", *period])


def rule_in_words(rule: str) -> str:
    """A threshold's rule in words, such as "for the lowest cost per case" for "best:cost"."""
    if is_budget(rule):
        return f"to flag {_budget_in_words(rule)}"
    if not rule.startswith("best:"):
        return f"to meet {rule}"
    metric = METRICS[rule.removeprefix("best:")]
    if metric is COUNTS["informedness"]:
        return "to part the two classes best"
    return f"for the {'highest' if metric.direction > 0 else 'lowest'} {in_prose(metric)}"


def flagged_scores(report: ReportData) -> str:
    """The words before a threshold."""
    return "Scores up to" if report.lower_is_positive else "Scores from"


def operating_point(report: ReportData, best: str) -> str | None:
    row, subject = next(iter(report.rows_of("thresholds", best)), None), subject_of(report, best)
    if row and row["reason"]:
        return row["reason"][0].upper() + row["reason"][1:]
    recall, precision = (report.decisive(metric, best)[1].value for metric in ("recall", "precision"))
    if math.isnan(recall):
        return None
    is_tuned = row and row["rule"] != "fixed" and not is_budget(row["rule"])
    if row and is_tuned and turned(row["threshold"], report.lower_is_positive) == math.inf:
        return f"No threshold does better than flagging nothing at all, {rule_in_words(row['rule'])}"
    found = f"{subject} finds {percent(recall)} of the positives"
    found += (
        " and flags nothing"
        if math.isnan(precision)
        else f", and {percent(precision)} of its alarms are right"
    )
    if row is None:
        return found[0].upper() + found[1:] if subject == "it" else found
    if is_budget(row["rule"]):
        at_random = report.no_model("precision")
        chance = f" against {percent(at_random)} of a random pick" if at_random > 0 else ""
        return f"Flagging {_budget_in_words(row['rule'])}, {found}{chance}"
    at = cut_of(row) + " and below" * report.lower_is_positive
    if row["rule"] == "fixed":
        by_fold = any(
            note.code == "threshold_by_fold" and note.message.startswith(f"{best} is")
            for note in report.notes
        )
        return f"At each fold's own threshold {found}" if by_fold else f"At a threshold of {at} {found}"
    if row["metric"] != "cost":
        return f"Cut at {at}, chosen {rule_in_words(row['rule'])}: on new cases {found}"
    at_half = "" if math.isnan(row["at_half"]) else f" against {number(row['at_half'])} at a threshold of 0.5"
    cost = f"for a cost per case of {number(row['cross_fitted'])}{at_half}"
    return f"Cut at {at}, where on new cases {found}, {cost}"


def peak_profit(report: ReportData, best: str) -> str | None:
    row = next((row for row in report.rows_of("profit", best) if row["best"]), None)
    if row is None:
        return None
    if row["profit"] <= 0:
        return "No cut makes a profit"
    scores = f"{flagged_scores(report).lower()} {cut_of(row)}"
    where = f"the top {percent(row['top'])} ({counted(row['cases'], 'case')}, with {scores})"
    expected = row["on_new_cases"]
    if expected <= 0:
        return f"Acting on {where} pays best on these rows, but that is likely luck: on new cases expect no profit"
    return f"Profit peaks at about {money(expected)} on as many new cases, by acting on {where}"


def helpful_range(report: ReportData, best: str) -> str | None:
    """The longest run of thresholds at which the model clearly helps; unsaid if a threshold was tuned."""
    rows, is_asked = report.rows_of("decision", best), report.settings["metric"] == NET_BENEFIT.id
    if not rows or not (is_asked or report.rows_of("thresholds", best)[0]["rule"] == "fixed"):
        return None
    runs = [[row["threshold"] for row in run] for helps, run in groupby(rows, itemgetter("helps")) if helps]
    subject = subject_of(report, best)
    if not runs:
        return (
            f"At no threshold does {subject} clearly beat flagging all or none in net benefit"
            if is_asked
            else None
        )
    run = max(runs, key=len)
    where = f"thresholds from {run[0]:g} to {run[-1]:g}" if len(run) > 1 else f"a threshold of {run[0]:g}"
    return f"At {where} {subject} clearly beats flagging all or none in net benefit"
