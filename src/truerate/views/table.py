"""A table as people read it. The terminal, the page, the notebook and Markdown all draw these."""

from dataclasses import dataclass, field
from typing import NamedTuple

from truerate.measures.metric import Metric
from truerate.results.estimates import Estimate
from truerate.results.wording import shown
from truerate.views.axis import Axis


class Span(NamedTuple):
    """A value and its interval, drawn on the table's axis against a reference level."""

    value: float
    low: float
    high: float
    reference: float


class Cell(NamedTuple):
    text: str = ""
    # A quieter second line.
    detail: str = ""
    formula: str = ""
    # "good", "bad" or "unsure" make a badge; "strong" and "quiet" change the weight.
    tone: str = ""
    # A model's colour: a swatch beside text, or the ink of a span.
    colour: int | None = None
    span: Span | None = None
    # From 0 to 1: how deeply the cell is shaded.
    heat: float | None = None


@dataclass
class Table:
    """The first cell of a row is its heading. A row of one cell heads the rows below it."""

    title: str
    headers: list[str]
    rows: list[list[Cell]]
    caption: str = ""
    footnotes: list[str] = field(default_factory=list)
    # The scale of the spans, whose column has the axis's title as its header.
    axis: Axis | None = None
    # On a phone a row becomes a block, where otherwise the table scrolls sideways.
    stacks: bool = False
    # Behind its title until the reader opens it.
    folded: bool = False
    # Whether it may stand beside others, as a confusion matrix can.
    is_matrix: bool = False
    # The model that it is about. One screen shows no titles, so among several models it names this in the header.
    model: str = ""

    @property
    def text_columns(self) -> list[int]:
        """The positions of all columns but that of the spans."""
        return [at for at, header in enumerate(self.headers) if not (self.axis and header == self.axis.title)]


def estimate_cell(metric: Metric, estimate: Estimate | None) -> Cell:
    """The value, over its interval or the reason that it is undefined."""
    if estimate is None:
        return Cell("–", tone="quiet")
    value, ends = shown(metric, estimate)
    detail = "; ".join(filter(None, (ends, estimate.reason)))
    return Cell(value, detail, tone="quiet" if value == "undefined" else "")
