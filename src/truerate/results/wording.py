"""Numbers and names as people read them. The verdict, the terminal and the page all use these."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from decimal import ROUND_FLOOR, Context, Decimal
from typing import Any, cast

import numpy as np

from truerate.measures.metric import CountMetric, Metric
from truerate.results.data import ReportData
from truerate.results.estimates import Estimate
from truerate.results.rows import Finding

# What a column of predictions is called where nobody has named the model.
_NO_NAME = re.compile(
    r"model|(y_|predicted_)?(scores?|prob(a|ability)?|pred(ict(ed|ions?)?)?)(_label)?", re.IGNORECASE
)


def number(value: float, decimals: int | None = None) -> str:
    """Three decimals, or more for a small number and fewer for a large one."""
    if math.isnan(value):
        return "undefined"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if abs(value) >= 1e15 or 0 < abs(value) < 1e-6:
        return f"{value:.2e}"
    text = f"{value:,.{_decimals(value) if decimals is None else decimals}f}"
    return text.lstrip("-") if not text.strip("-0.") else text


def _decimals(value: float) -> int:
    size = math.floor(math.log10(abs(value))) if value and math.isfinite(value) else 0
    return max(3 - max(size, 0), 0) if size >= -2 else min(1 - size, 8)


def or_dash(value: float, written: Callable[[float], str] = number) -> str:
    """For a table's cell, where no value is nothing to remark on."""
    return "–" if math.isnan(value) else written(value)


def roughly(value: float) -> str:
    """Two digits."""
    return f"{float(f'{value:.2g}'):g}"


def amount(value: float) -> str:
    """A count, which weights may make fractional."""
    whole = math.isfinite(value) and value == round(value)
    return number(value, 0 if whole else 1 if abs(value) >= 1 else None)


def cut(value: float, below: float = math.nan) -> str:
    """A threshold. With the next score `below` it, the shortest number that flags the same cases."""
    if not math.isfinite(value):
        return number(value)
    if below > value:
        # Where lower is positive, the next score lies above.
        return cut(0 - float(cut(-value, -below)))
    exact = Decimal(repr(float(value)))
    # Scores in single precision are compared in it, so the number must stay above `below` there too.
    is_single = all(
        abs(each) in (math.inf, 0) or (abs(each) < 1e38 and float(np.float32(each)) == each)
        for each in (value, below)
    )
    # With no lower score, two digits keep the number near the scores.
    for digits in range(2 if below == -math.inf else 1, 18) if below < value else ():
        shorter = float(Context(prec=digits, rounding=ROUND_FLOOR).create_decimal(exact))
        if (float(np.float32(shorter)) if is_single else shorter) > below and shorter > below:
            value = shorter
            break
    return repr(float(value)).removesuffix(".0")


def cut_of(row: Mapping[str, Any]) -> str:
    """The threshold in a table's row. One that the user gave stays as it is."""
    return cut(row["threshold"], math.nan if row.get("rule") == "fixed" else row.get("below", math.nan))


def percent(share: float) -> str:
    """A whole percentage, with two digits where it is small, and never a rounded 100%."""
    if 0 < share < 0.0995:
        return f"{np.format_float_positional(100 * share, 2, fractional=False, trim='-')}%"
    for decimals in range(5):
        text = f"{100 * share:.{decimals}f}"
        if share == 1 or float(text) != 100:
            break
    return f"{text}%"


def level(confidence: float) -> str:
    return f"{100 * confidence:g}%"


def p_value(value: float) -> str:
    if math.isnan(value):
        return "undefined"
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def with_ends(value: float, low: float, high: float) -> tuple[str, str]:
    """A value and its interval, such as "0.871" and "0.85 to 0.89", with digits enough to tell them apart."""
    if math.isnan(low + high):
        return number(value), ""
    decimals = _decimals(max((abs(x) for x in (value, low, high) if math.isfinite(x)), default=0.0))
    if 0 < high - low < math.inf:
        decimals = max(decimals, min(-math.floor(math.log10((high - low) / 4)), decimals + 3))
        # One far end must not round the value away.
        decimals = max(decimals, _decimals(max(abs(value), min(high - value, value - low))) - 1)
    return number(value, decimals), f"{number(low, decimals)} to {number(high, decimals)}"


def shown(metric: Metric, estimate: Estimate) -> tuple[str, str]:
    """An estimate's value and interval as text. The interval is empty where there is none."""
    if metric.shown_as != "number":
        return (cut if metric.shown_as == "score" else amount)(estimate.value), ""
    return with_ends(estimate.value, estimate.low, estimate.high)


def as_written(report: ReportData, model: str, metric: Metric, estimate: Estimate) -> Estimate:
    """A tuned threshold is one row's score, so tables show the shorter number that stands for it."""
    for row in report.rows_of("thresholds", model) if metric.shown_as == "score" else ():
        if math.isfinite(row["threshold"]) and math.isclose(row["threshold"], estimate.value, rel_tol=1e-12):
            return estimate._replace(value=float(cut_of(row)))
    return estimate


def in_prose(metric: Metric) -> str:
    """A metric's title in the middle of a sentence."""
    title = metric.title
    return metric.prose or (title[0].lower() + title[1:] if title[1:2].islower() else title)


def joined(names: Sequence[str], most: int = 3) -> str:
    """ "a, b and c", or "a, b and 5 more"."""
    items = list(names) if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join([", ".join(items[:-1]), items[-1]]) if len(items) > 1 else "".join(items)


def counted(count: float, noun: str, plural: str = "") -> str:
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def finding(code: str, sentence: str, **about: str | None) -> Finding:
    return cast(Finding, {"code": code, **about, "text": f"{sentence}."})


def is_telling(metric: Metric, no_model: float) -> bool:
    """Whether a level of using no model is worth comparing with. Flagging all or none has a recall of 1 or 0."""
    return (
        math.isfinite(no_model)
        and metric.direction != 0
        and not (isinstance(metric, CountMetric) and no_model in metric.bounds)
    )


def name_of(report: ReportData, model: str) -> str:
    """A model in a sentence. "score has AUC 0.8" would read as if a word were missing."""
    return "the model" if len(report.models) == 1 and _NO_NAME.fullmatch(model) else model


def subject_of(report: ReportData, model: str) -> str:
    return "it" if len(report.models) == 1 else model


def opening_subject(report: ReportData, model: str) -> str:
    """At the start of a sentence, where a model's name keeps its case."""
    return "It" if len(report.models) == 1 else model


def opening_owner(report: ReportData, model: str) -> str:
    return "Its" if len(report.models) == 1 else f"{model}'s"
