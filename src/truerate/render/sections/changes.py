"""The results period by period, and against the reference."""

import math

import numpy as np

from truerate.measures.metric import PSI, Metric
from truerate.measures.registry import METRICS
from truerate.results.data import ReportData
from truerate.results.estimates import Estimate, Key
from truerate.results.rows import FEWEST_ROWS, Record
from truerate.results.wording import counted, level, number
from truerate.tasks.registry import REPORT_KINDS
from truerate.views.axis import Axis, around
from truerate.views.chart import Chart, Mark, Series, guide
from truerate.views.table import Cell, Table, estimate_cell
from truerate.views.view import MOST_MODELS, Section, View, colour_of, column, ranked_models, titled

_MOST_PERIODS, _OPEN_PERIODS, _MOST_WHISKERS = 60, 14, 120
_AGAINST = "Against the reference"
_COLUMNS_EXPLAINED = {
    "expected": "Expected: going by the scores alone.",
    "psi": "PSI: how far the scores have moved.",
}
_FLAGS = {
    "worse": Cell("worse", tone="bad"),
    "better": Cell("better", tone="good"),
    "empty": Cell("no rows", tone="quiet"),
    "pending": Cell("estimate only", tone="unsure"),
}


def _models(view: View) -> list[str]:
    """Those shown in detail, and any that changed."""
    report = view.report
    changed = {row["model"] for row in report.rows_of("changes") if row["direction"]}
    changed |= {row["model"] for row in report.rows_of("periods") if row["flag"] == "worse"}
    ranked = ranked_models(report)
    changed_first = [model for model in ranked if model in changed][: view.most(1, MOST_MODELS)]
    if view.is_brief:
        return changed_first or view.models
    return [model for model in ranked if model in (*view.models, *changed_first)]


def against_reference(view: View) -> Section:
    report, tables = view.report, list[Table]()
    for model in _models(view):
        rows = report.rows_of("reference", model)
        if (
            not rows
            or min(report.measured_rows, report.rows.get("reference", FEWEST_ROWS)) < view.fewest_rows
        ):
            continue
        required = {row["metric"] for row in report.requirements} | {*REPORT_KINDS[report.task].about_cases}
        body = [
            _difference(row)
            for at, row in enumerate(rows)
            if at < view.most(3, 20) or row["metric"] in required
        ]
        drift = estimate_cell(PSI, report.estimates.find(Key(model, PSI.id)))
        body.append([Cell(PSI.title), Cell(), Cell(), drift, Cell()])
        caption = (
            f"The reference is {_described(report)}. The first row is the verdict's test, and its interval allows for "
            f"every test of change that was made; the others are at {level(report.settings['confidence'])}. "
            "PSI says how far the scores have moved: under 0.1 is commonly taken as little, and over 0.25 as much."
        )
        headers = ["Metric", "Reference", "Now", "Change", "Reading"]
        tables.append(
            Table(
                view.titled(model, _AGAINST),
                headers,
                body,
                caption * (not tables),
                stacks=True,
                folded=bool(tables),
                model=model,
            )
        )
    return Section("reference", _AGAINST, tables=tables, is_conclusion=True)


def _described(report: ReportData) -> str:
    name = report.settings["reference"]
    if "reference" not in report.rows:
        return name
    return f"the {counted(report.rows['reference'], 'row')} {'with' if '=' in name else 'before'} {name}"


def _difference(row: Record) -> list[Cell]:
    metric, reading = METRICS[row["metric"]], Cell("–", tone="quiet")
    if row["low"] > 0 or row["high"] < 0:
        gain = row["difference"] * metric.direction
        reading = _FLAGS["better" if gain > 0 else "worse"] if gain else Cell("differs", tone="unsure")
    change = Estimate(row["difference"], low=row["low"], high=row["high"], reason=row["reason"])
    values = (Cell(number(row[name])) for name in ("reference", "value"))
    return [Cell(metric.title), *values, estimate_cell(metric, change), reading]


def over_time(view: View) -> Section:
    report, models = view.report, _models(view)
    if not report.rows_of("periods"):
        return Section("time", "Over time")
    lead = (
        "The verdict tests all periods together, so one interval that misses the others is no alarm. "
        "Expected is what the scores alone point to. It needs no outcomes, and so cannot see a change in how "
        "outcomes depend on the inputs. PSI says how far the scores have moved."
    )
    tables = [
        _periods(view, model, is_first=not at)
        for at, model in enumerate(models)
        if report.rows_of("periods", model)
    ]
    charts = time_chart(report, view.models) + drift_chart(report, view.models) if view.is_page else []
    return Section("time", "Over time", lead, tables, charts)


def _periods(view: View, model: str, *, is_first: bool) -> Table:
    report, every = view.report, view.report.rows_of("periods", model)
    metric, unit, most = (
        METRICS[every[0]["metric"]],
        report.settings["every"],
        view.most(_MOST_PERIODS, 2 * _MOST_PERIODS),
    )
    since = {row["since"] for row in report.rows_of("changes", model) if row["direction"]}
    rows = [
        row
        for at, row in enumerate(every, -len(every))
        if at >= -(most if len(every) <= most else most // 2)
        or row["flag"] in ("worse", "better")
        or row["period"] in since
    ]
    about = [
        METRICS[name]
        for name in REPORT_KINDS[report.task].about_cases
        if not view.is_brief and report.estimates.find(Key(model, name))
    ]
    optional = [name for name in ("expected", "psi") if np.isfinite(column(every, name)).any()]
    body = []
    for row in rows:
        has_enough = row["n"] + row["pending"] >= view.fewest_rows
        found = [
            report.estimates.find(Key(model, each.id, period=row["period"])) for each in (metric, *about)
        ]
        if row["n"] < view.fewest_rows:
            found = [None] * len(found)
        body.append(
            [
                Cell(row["period"]),
                Cell(
                    f"{row['n']:,}",
                    f"{row['pending']:,} to come" * bool(row["pending"] and not view.is_brief),
                ),
                estimate_cell(metric, found[0]),
                *(Cell("–" if each is None else number(each.value)) for each in found[1:]),
                *(_figure(row[name], name == "psi", has_enough) for name in optional),
                _reading(row, unit, row["period"] in since),
            ]
        )
    # One screen shows no lead, which explains these columns elsewhere.
    key = [" ".join(_COLUMNS_EXPLAINED[name] for name in optional)] * bool(optional and view.is_brief)
    titles = [{"expected": "Expected", "psi": PSI.title}[name] for name in optional]
    return Table(
        view.titled(model, f"Each {unit}"),
        [unit.capitalize(), "Rows", metric.title, *(each.title for each in about), *titles, "Reading"],
        body,
        footnotes=view.left_out(len(rows), len(every), "the newest and the flagged", unit) + key,
        folded=not is_first or len(rows) > _OPEN_PERIODS,
        model=model,
    )


def _figure(value: float, is_drift: bool, has_enough: bool) -> Cell:
    if math.isnan(value) or not has_enough:
        return Cell("–", tone="quiet")
    return Cell(number(value, 2 if is_drift else None))


def _reading(row: Record, unit: str, is_start: bool) -> Cell:
    if is_start:
        return Cell("change began", tone="unsure")
    if row["flag"] == "part":
        return Cell(f"part {unit}", tone="quiet")
    return _FLAGS.get(row["flag"], Cell("reference" * (row["part"] == "reference"), tone="quiet"))


def _across(report: ReportData, rows: list[Record]) -> Axis:
    unit = report.settings["every"]
    length = {"month": 7, "quarter": 7, "year": 4}.get(unit)
    names = [
        row["period"][5:] if unit == "hour" and ":" in row["period"] else row["period"][:length]
        for row in rows
    ]
    stride = math.ceil(len(names) / (4 if len(names[-1]) > 7 else 6))
    return Axis(
        unit.capitalize(),
        -0.5,
        len(names) - 0.5,
        names=tuple(n * (not at % stride) for at, n in enumerate(names)),
    )


def _shown(rows: list[Record], name: str) -> np.ndarray:
    size = column(rows, "n") + column(rows, "pending") * (name in ("expected", "psi"))
    return np.where(size >= FEWEST_ROWS, column(rows, name), np.nan)


def time_chart(report: ReportData, models: list[str]) -> list[Chart]:
    """The first model in full, and the others as plain lines."""
    if not (models := [model for model in models if report.rows_of("periods", model)]):
        return []
    rows, first = report.rows_of("periods", models[0]), models[0]
    metric, places, colour = METRICS[rows[0]["metric"]], np.arange(len(rows)), colour_of(report, first) or 0
    value, is_few = _shown(rows, "value"), len(rows) <= _MOST_WHISKERS
    ends = (_shown(rows, "low"), _shown(rows, "high")) if is_few else None
    series = [
        Series(
            first if report.models[1:] else "measured",
            places,
            value,
            colour,
            "joined" if is_few else "line",
            ends,
        )
    ]
    for model in models[1:]:
        series.append(
            Series(
                model,
                places,
                _shown(report.rows_of("periods", model), "value"),
                colour_of(report, model) or 0,
            )
        )
    if np.isfinite(expected := _shown(rows, "expected")).any():
        series.append(Series("expected from the scores (an estimate)", places, expected, None, "dotted"))
    series += _guides(report, first, metric, rows)
    up = around(metric.title, np.concatenate([*(each.y for each in series), *(ends or ())]), metric.bounds)
    odd = [Mark(1, at, value[at]) for at, row in enumerate(rows) if row["flag"] in ("worse", "better")]
    return [
        Chart(
            "time",
            f"{metric.title} over time",
            _caption(report, is_few, bool(odd)),
            _across(report, rows),
            up,
            series,
            odd,
        )
    ]


def _caption(report: ReportData, has_ends: bool, has_odd: bool) -> str:
    ends = f", with its {level(report.settings['confidence'])} interval" * has_ends
    return f"Each {report.settings['every']}{ends}." + " A large dot stands clearly apart." * has_odd


def _guides(report: ReportData, model: str, metric: Metric, rows: list[Record]) -> list[Series]:
    """The change that was found, or else the reference's level."""
    last = len(rows) - 1
    for change in report.rows_of("changes", model):
        if change["direction"]:
            filled = np.flatnonzero(np.isfinite(column(rows, "value")))
            start, is_step = [row["period"] for row in rows].index(change["since"]), change["kind"] == "step"
            bend = max(start - (0.5 if is_step else 1), filled[0])
            levels = [
                change["before"],
                change["before"],
                change["after" if is_step else "before"],
                change["after"],
            ]
            return [guide(f"the {change['kind']} found", [filled[0], bend, bend, filled[-1]], levels)]
    found = report.estimates.find(Key(model, metric.id, "reference"))
    return (
        [guide("reference", [-0.5, last + 0.5], [found.value] * 2)] if found and math.isfinite(found) else []
    )


def drift_chart(report: ReportData, models: list[str]) -> list[Chart]:
    by_model = {
        model: rows
        for model in models
        if np.isfinite(_shown(rows := report.rows_of("periods", model), "psi")).any()
    }
    series = [
        Series(
            titled(report, model),
            np.arange(len(rows)),
            _shown(rows, "psi"),
            colour_of(report, model) or 0,
        )
        for model, rows in by_model.items()
    ]
    if not series:
        return []
    against = "the reference's" if "reference" in report.settings else "those of all rows"
    caption = f"How far the scores lie from {against}. A small period gives a high index by chance alone."
    up = around(PSI.title, [0.0, 0.1, *np.concatenate([each.y for each in series])], PSI.bounds)
    return [
        Chart(
            "psi", "Drift of the scores", caption, _across(report, next(iter(by_model.values()))), up, series
        )
    ]
