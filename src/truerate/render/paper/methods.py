"""The methods behind a paper's table, and behind the rest of its report, as one paragraph."""

from collections.abc import Iterator
from importlib.metadata import version

from truerate.measures.interval_kinds import BOOTSTRAP
from truerate.measures.metric import CountMetric, Metric
from truerate.measures.registry import METRICS
from truerate.render.paper.references import REFERENCES
from truerate.render.paper.table import Results
from truerate.results.data import ReportData
from truerate.results.wording import counted, cut, cut_of, in_prose, joined, level
from truerate.tasks.binary.findings import is_budget

_ALL = 1000
_INTERVALS = {
    "Wilson": "Wilson's score interval (Wilson 1927), with a Poisson bound near 0 and 1 (Brown et al. 2001)",
    "Newcombe-DeLong": "Newcombe's score interval (Newcombe 2006), widened where DeLong's variance is larger "
    "(DeLong et al. 1988)",
    "logit t": "a t interval on the logit scale, after Boyd et al. 2013",
    "log t": "the delta method on the log scale",
    "smoothed delta": "the delta method on the logit or log scale, joined with that for counts smoothed by half a case",
    "Hall's t": "a t interval corrected for skewness (Hall 1992)",
    "order statistics": "order statistics (Woodruff 1952)",
    "Wilson for a maximum": "Wilson's interval (Wilson 1927), reaching 0 below the critical value of Smirnov 1948",
    "sandwich t": "a t interval on the larger of the sandwich and model variances of a logistic recalibration "
    "(Cox 1958)",
    "debiased normal": "a normal interval around the binned estimate (Naeini et al. 2015), corrected for its bias",
    "non-central chi-squared": "a non-central chi-squared approximation (Yurdakul and Naranjo 2020)",
    "score, for a sum": "a score interval for a sum of gains and losses",
    "score, for uneven amounts": "a score interval for a sum of the cases' own amounts",
    "delta over pairs": "a score interval (Wilson 1927) on the linearised variance of the counts of pairs",
    "bias-corrected delta": "the delta method, allowing for the bias of information in a sample",
    "Wald": "Wald's interval, from the linearised variance (Binder 1983)",
    BOOTSTRAP: "the percentile bootstrap (Efron and Tibshirani 1993) with {resamples} Poisson resamples "
    "(Hanley and MacGibbon 2006)",
}
_AT_A_QUANTILE = ", at a quantile"
_INDIRECT = "Wilson's interval (Wilson 1927) taken through the Jaccard index (Lam et al. 2023)"
_TESTS = {
    "DeLong, t test": "DeLong's test (DeLong et al. 1988) against a t distribution",
    "DeLong, z test": "DeLong's test (DeLong et al. 1988)",
    "McNemar, mid-p": "McNemar's test with the mid-p (Fagerland et al. 2013)",
    "permutation test": "a paired permutation test, after Venkatraman and Begg 1996, that counts the observed order "
    "(Phipson and Smyth 2010)",
    "paired t test": "a paired t test on the linearised variance (Binder 1983)",
    "paired z test": "a paired z test on the linearised variance (Binder 1983)",
    BOOTSTRAP: "a z test on the spread of paired bootstrap resamples",
}


def methods_of(report: ReportData, results: Results) -> tuple[str, list[str]]:
    """The paragraph, and the works that it cites."""
    sentences = [
        f"Performance was measured with truerate {version('truerate')} on {counted(report.measured_cases, 'case')}",
        *_sampling(report, results),
        *_thresholds(report, results),
        *_intervals(report, results),
        *_comparisons(report, results),
        *_breakdowns(report),
    ]
    text = " ".join(f"{sentence}." for sentence in sentences)
    cited = [name for name in REFERENCES if name in text]
    for name in cited:
        authors, _, year = name.rpartition(" ")
        text = text.replace(f"after {name}", f"after {authors} ({year})").replace(
            f"of {name}", f"of {authors} ({year})"
        )
    return text, [REFERENCES[name] for name in cited]


def _has_intervals(results: Results) -> bool:
    return any(estimate.method for _, estimate in results.estimates.values())


def _of_part(results: Results, part: str) -> str:
    """The metrics whose values are of that part."""
    names = (in_prose(metric) for (_, metric), (own, _) in results.estimates.items() if own == part)
    return joined([*dict.fromkeys(names)], _ALL)


def _sampling(report: ReportData, results: Results) -> Iterator[str]:
    settings, columns = report.settings, report.settings.get("columns", {})
    if skipped := report.rows["skipped"]:
        yield f"Another {counted(skipped, 'row')} could not be used, and {'was' if skipped == 1 else 'were'} left out"
    if "scheme" in settings or "folds" in settings:
        scheme = settings.get("scheme") or counted(settings["folds"], "fold")
        yield f"Predictions were made out of sample ({scheme})"
    if settings.get("folds", 1) > 1 and _has_intervals(results):
        inflated = ", inflated because folds share training cases" * (settings["interval"] != "wald")
        yield f"Variances come from the cases' out-of-fold results (Bayle et al. 2020){inflated}"
    if names := _of_part(results, "fold_mean"):
        yield f"The values of {names} are means over the folds (Forman and Scholz 2010)"
    if "weight" in columns:
        yield "Cases were weighted" + ", with effective sample sizes (Kish 1965; Korn and Graubard 1998)" * (
            _has_intervals(results) and settings["interval"] not in ("wald", "bootstrap")
        )
    if "time_blocks" in settings:
        yield f"The independent units were {settings['time_blocks']} blocks of time (Bester et al. 2011)"
    elif "group" in columns:
        yield "Groups of cases were the independent units (Binder 1983)"


def _thresholds(report: ReportData, results: Results) -> Iterator[str]:
    rows = report.rows_of("thresholds")
    if not rows or not any(
        isinstance(each, CountMetric) and each.needs_threshold for each in results.metrics
    ):
        return
    if budgets := [*dict.fromkeys(row["rule"] for row in rows if is_budget(row["rule"]))]:
        yield f"The cases that ranked highest counted as positive, within the budget {joined(budgets)}"
        return
    cuts = {row["model"]: cut(row["threshold"]) if row["rule"] == "fixed" else cut_of(row) for row in rows}
    values = (
        [*{*cuts.values()}]
        if len({*cuts.values()}) == 1
        else [f"{at} for {name}" for name, at in cuts.items()]
    )
    side = "at or below" if report.lower_is_positive else "at or above"
    text = f"Scores {side} {joined(values, _ALL)} counted as positive"
    if rules := [*dict.fromkeys(row["rule"] for row in rows if row["rule"] != "fixed")]:
        text += f", a cut that was chosen on these cases by the rule {joined(rules)}"
    yield text
    if names := _of_part(results, "cross_fitted"):
        yield (
            f"The values of {names} are corrected for the optimism of that choice by a modified bootstrap "
            "(Efron 1983; Harrell et al. 1996), and their intervals are widened"
        )


def _interval(report: ReportData, metric: Metric, method: str) -> str:
    if method.endswith(_AT_A_QUANTILE):
        plain = _interval(report, metric, method.removesuffix(_AT_A_QUANTILE))
        return f"{plain}, allowing for the cut being a quantile of the scores"
    if method == "Wilson" and isinstance(metric, CountMetric) and metric.interval_through:
        return _INDIRECT
    if method == "Wilson" and not isinstance(metric, CountMetric):
        return "Wilson's score interval (Wilson 1927) at the sample size that the variance implies"
    return _INTERVALS.get(method, method).replace("{resamples}", f"{report.settings.get('resamples', 0):,}")


def _by_method(uses: list[tuple[str, Metric]], link: str) -> str:
    names = {
        method: dict.fromkeys(in_prose(metric) for own, metric in uses if own == method) for method, _ in uses
    }
    return "; ".join(f"{link} {joined([*own], _ALL)}, {method}" for method, own in names.items())


def _intervals(report: ReportData, results: Results) -> Iterator[str]:
    uses = [
        (_interval(report, metric, estimate.method), metric)
        for (_, metric), (_, estimate) in results.estimates.items()
        if estimate.method
    ]
    if uses:
        yield f"The {level(report.settings['confidence'])} confidence intervals are, {_by_method(uses, 'for')}"
        if report.settings["interval"] != "wald":
            yield "The software's manual lists its small-sample changes to these methods"


def _comparisons(report: ReportData, results: Results) -> Iterator[str]:
    uses = [
        (_TESTS.get(str(row["method"]), str(row["method"])), METRICS[row["metric"]])
        for row in results.comparisons
    ]
    if not uses:
        return
    yield f"Models were compared on the same cases by two-sided tests: {_by_method(uses, 'for')}"
    if len(report.models) > 2 and report.settings["baseline"] is not None:
        yield "P-values were adjusted for the number of models (Holm 1979)"
    elif len(report.models) > 2:
        yield (
            "As the best model was chosen on these cases, p-values were adjusted for all pairs (Holm 1979), "
            "but no further than to the largest of them where that model leads (Hung and Fithian 2019)"
        )


def _breakdowns(report: ReportData) -> Iterator[str]:
    if "segments" in report.tables:
        yield (
            f"Each subgroup of {joined(report.settings['by'], _ALL)} was compared with the rest, at a false discovery "
            f"rate of {level(round(1 - report.settings['confidence'], 12))} (Benjamini and Hochberg 1995)"
        )
    if "gaps" in report.tables:
        yield (
            "The interval of a gap between subgroups combines their own intervals (Zou and Donner 2008) and allows for "
            "all pairs, and its p-value was adjusted over all metrics, subgroupings and models (Holm 1979)"
        )
    if "changes" in report.tables:
        yield "A change over time was tested by the largest step or trend, wherever it starts (Worsley 1982)"
    if "reference" in report.tables:
        yield "The interval of a difference from the reference combines the two samples' own (Zou and Donner 2008)"
