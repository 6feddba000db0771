"""The report as one page, drawn from the Report alone."""

from truerate.render.charts import charts_of
from truerate.render.lookup import leading_models, left_out
from truerate.render.sections import appendix, breakdowns, cuts, overview, rules
from truerate.render.templating import render
from truerate.results.report import Report

_CURVES = (
    "roc",
    "precision_recall",
    "gain",
    "lift",
    "cost",
    "profit",
    "distribution",
    "calibration",
    "residuals",
    "predicted_actual",
)


def page_bytes(report: Report) -> bytes:
    curves, leading = charts_of(report, *_CURVES), leading_models(report)
    return render(
        "page.html",
        report=report,
        models_left_out=left_out(len(leading), len(report.models), "the best", "model") if leading else [],
        title=overview.title(report),
        facts=overview.facts(report),
        sentences=overview.sentences(report),
        notes=overview.notes(report),
        headlines=overview.headlines(report),
        small_print=overview.small_print(report),
        requirements=overview.requirements(report),
        ranking=overview.ranking(report),
        comparisons=overview.comparisons(report),
        slider=cuts.slider(report, curves),
        thresholds=cuts.thresholds(report),
        curves=curves,
        gains=cuts.gains(report),
        rules=rules,
        confusions=breakdowns.confusions(report),
        classes=breakdowns.classes(report),
        folds=breakdowns.folds(report),
        fold_charts=charts_of(report, "folds"),
        segments=breakdowns.segments(report),
        all_metrics=appendix.all_metrics(report),
        methods=appendix.methods(report),
        settings=appendix.settings(report),
    ).encode()
