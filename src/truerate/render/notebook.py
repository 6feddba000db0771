"""The compact view of a report in a notebook."""

from truerate.render.sections import overview
from truerate.render.templating import render
from truerate.results.report import Report


def notebook_view(report: Report) -> str:
    return render(
        "notebook.html",
        facts=overview.facts(report),
        sentences=overview.sentences(report),
        small_print=overview.small_print(report),
        notes=overview.notes(report),
        # With several models, the ranking holds these.
        headlines=overview.headlines(report) if len(report.models) == 1 else [],
        grids=overview.conclusions(report),
    )
