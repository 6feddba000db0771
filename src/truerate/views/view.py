"""A report at one level of detail, and the sections that describe it."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from truerate.engine.batch import Array
from truerate.results.data import ReportData
from truerate.results.rows import FEWEST_ROWS, Record
from truerate.results.wording import counted
from truerate.views.chart import Chart
from truerate.views.table import Table

# As many models as colours can be told apart.
MOST_MODELS = 6


def ranked_models(report: ReportData) -> list[str]:
    return [row["model"] for row in report.tables.get("ranking", ())]


def leading_models(report: ReportData) -> list[str]:
    """The models that are shown in detail: the best few, and a named baseline wherever it ranks."""
    ranked, baseline = ranked_models(report), report.settings.get("baseline")
    return (
        [*ranked[: MOST_MODELS - 1], baseline] if baseline in ranked[MOST_MODELS:] else ranked[:MOST_MODELS]
    )


def colour_of(report: ReportData, model: str) -> int | None:
    leading = leading_models(report)
    return leading.index(model) if model in leading else None


def titled(report: ReportData, model: str, title: str = "") -> str:
    """The model is named only where there are several."""
    return ": ".join(filter(None, (title, model * (len(report.models) > 1))))


def column(rows: Sequence[Record], name: str) -> Array:
    return np.array([row[name] for row in rows], dtype=float)


def fold_names(report: ReportData) -> list[str]:
    return [name for name in dict.fromkeys(report.estimates.columns["fold"]) if name is not None]


@dataclass
class Section:
    id: str
    title: str
    # How to read it, for someone who has never seen one.
    lead: str = ""
    tables: Sequence[Table] = ()
    charts: Sequence[Chart] = ()
    # Whether it is among the conclusions, which are all that a notebook shows and which Markdown leaves unfolded.
    is_conclusion: bool = False
    # On the page, a template that draws the section with its controls, and what that needs.
    template: str = ""
    controls: Any = None


@dataclass
class View:
    report: ReportData
    # One screen of a terminal; as much as a reader can take in; or every row.
    detail: Literal["screen", "full", "everything"]
    # Whether there can be charts and controls.
    is_page: bool = False

    @property
    def is_brief(self) -> bool:
        return self.detail == "screen"

    @property
    def fewest_rows(self) -> int:
        """The fewest rows that a shown figure may rest on. Pages and Markdown are passed on; a terminal is not."""
        return FEWEST_ROWS if self.detail == "full" else 0

    def most(self, screen: int, full: int) -> int:
        """How many of something there is room for."""
        return {"screen": screen, "full": full, "everything": sys.maxsize}[self.detail]

    @property
    def models(self) -> list[str]:
        """Those that are shown in detail."""
        return (
            leading_models(self.report)
            if self.detail == "full"
            else ranked_models(self.report)[: self.most(1, 0)]
        )

    def titled(self, model: str, title: str = "") -> str:
        return titled(self.report, model, title)

    def charts(self, makers: Iterable[Callable[[ReportData, list[str]], list[Chart]]]) -> list[Chart]:
        return [chart for make in makers for chart in make(self.report, self.models)] if self.is_page else []

    def left_out(self, shown: int, total: int, which: str, noun: str, plural: str = "") -> list[str]:
        """The footnote of a table that was cut short; none if it is whole."""
        if shown >= total:
            return []
        where = "" if self.is_brief else " The Excel and JSON exports hold all."
        return [f"Shown: {shown:,} of {counted(total, noun, plural)}, {which}.{where}"]
