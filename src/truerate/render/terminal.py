"""The summary that a command prints: one screen, or everything. Users' text never passes through Rich's markup."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from rich import table as rich_table
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.text import Text

from truerate.errors import cut_short, printable
from truerate.render.sections import overview
from truerate.render.sections.outline import sections
from truerate.results.data import ReportData
from truerate.views.table import Cell, Table
from truerate.views.view import View

WIDTH = 80
_LONGEST_PARAGRAPH = 7 * WIDTH
_FIGURE = re.compile(r"[-+<≈\d.,e%×∞–]*|undefined")
_STYLES = {"good": "green", "bad": "red", "unsure": "yellow", "quiet": "dim"}


def show(report: ReportData, *, everything: bool = False, saved: Sequence[Path] = ()) -> None:
    closing = [] if everything else ["--all shows everything."]
    closing += [f"Saved {', '.join(map(str, saved))}."] if saved else []
    screen = console()
    print(rendered(screen, blocks(report, everything, " ".join(closing), screen.width)))


def summary(report: ReportData, *, everything: bool = False) -> str:
    plain = Console(
        width=WIDTH, color_system=None, force_jupyter=False, highlight=False, markup=False, emoji=False
    )
    return rendered(plain, blocks(report, everything, ""))


def blocks(
    report: ReportData, everything: bool, closing: str, width: int = WIDTH
) -> Iterator[RenderableType]:
    view = View(report, "everything" if everything else "screen")
    yield Group(text(overview.first_line(report), "bold"), _verdict(report))
    for section in sections(view):
        for table in section.tables:
            title = ": ".join(dict.fromkeys(filter(None, (section.title, table.title))))
            above = [text(title, "bold underline"), *[text(table.caption, "dim")] * bool(table.caption)]
            yield Group(
                *above * everything,
                _drawn(view, table, width),
                *(text(each, "dim") for each in table.footnotes),
            )
    notes = _marked(Text("!", "yellow"), overview.notes(view))
    if ending := [notes] * bool(report.notes) + [text(closing, "dim")] * bool(closing):
        yield Group(*ending)


def _verdict(report: ReportData) -> RenderableType:
    """A long one is easier to read as a list."""
    if len(report.verdict) <= _LONGEST_PARAGRAPH:
        return text(report.verdict)
    return _marked(Text("-", "dim"), [each["text"] for each in report.findings])


def _marked(mark: Text, paragraphs: list[str]) -> RenderableType:
    return _grid(["", ""], [[mark, text(each)] for each in paragraphs], [True, True])


def _drawn(view: View, table: Table, width: int) -> RenderableType:
    def fitting(words: str) -> str:
        """On one screen, a cell of over three lines, such as a language model's answer, is cut to one."""
        return cut_short(words, WIDTH) if view.is_brief and len(words) > 3 * WIDTH else words

    def cell(each: Cell, is_heading: bool) -> Text:
        detail = f" ({printable(each.detail)})" if each.detail and not is_heading else ""
        return Text.assemble(text(fitting(each.text), _STYLES.get(each.tone, "")), (detail, "dim"))

    kept, body = table.text_columns, [row for row in table.rows if len(row) > 1]
    rows = [
        [cell(row[at], not at) for at in kept] if len(row) > 1 else [text(row[0].text, "bold")]
        for row in table.rows
    ]
    # Words, and values with their intervals, read best flush left.
    is_left = [
        not at or any(row[at].detail or not _FIGURE.fullmatch(row[at].text) for row in body) for at in kept
    ]
    headers, above = [fitting(table.headers[at]) for at in kept], []
    if view.is_brief and table.model and len(view.report.models) > 1:
        named = [" of ".join(filter(None, (headers[0], table.model))), *headers[1:]]
        if sum(_widths(named, rows, str.splitlines)) <= _room(width, headers) and not (
            table.is_matrix and headers[0]
        ):
            headers = named
        else:
            above = [text(f"{table.model}:", "bold")]
    return Group(*above, _grid(headers, rows, is_left, _wrapped_widths(headers, rows, _room(width, headers))))


def _room(width: int, headers: list[str]) -> int:
    """Less the two spaces between columns."""
    return width - 2 * (len(headers) - 1)


def _widths(headers: list[str], rows: list[list[Text]], pieces: Callable[[str], list[str]]) -> list[int]:
    """Each column's widest line or word."""
    columns = zip_longest(headers, *([cell.plain for cell in row] for row in rows), fillvalue="")
    return [
        max((cell_len(piece) for cell in cells for piece in pieces(cell)), default=1) for cells in columns
    ]


def _wrapped_widths(headers: list[str], rows: list[list[Text]], room: int) -> list[int] | None:
    """Widths that break no word, where Rich's own would. None where the table fits, or not even its words do."""
    widths, words = _widths(headers, rows, str.splitlines), _widths(headers, rows, str.split)
    if not sum(words) <= room < sum(widths):
        return None
    widths = [min(each, room) for each in widths]
    while sum(widths) > room:
        widths[max(range(len(widths)), key=lambda at: (widths[at] > words[at], widths[at]))] -= 1
    return widths


def _grid(
    headers: list[str], rows: list[list[Text]], is_left: list[bool], widths: list[int] | None = None
) -> RenderableType:
    """Long cells wrap."""
    grid = rich_table.Table(
        box=None, pad_edge=False, padding=(0, 1), header_style="bold", show_header=any(headers)
    )
    for title, left, width in zip_longest(headers, is_left, widths or ()):
        grid.add_column(text(title), justify="left" if left else "right", overflow="fold", width=width)
    for row in rows:
        grid.add_row(*row)
    return grid


def text(content: str, style: str = "") -> Text:
    return Text(printable(content), style)


def console() -> Console:
    """At most a comfortable line's width on a terminal, and a fixed width in a file or pipe."""
    screen = Console(highlight=False, markup=False, emoji=False)
    screen.width = min(screen.width, 120) if screen.is_terminal else WIDTH
    return screen


def rendered(screen: Console, blocks: Iterable[object]) -> str:
    """The blocks with a blank line between them, and no trailing spaces."""
    with screen.capture() as captured:
        for block in blocks:
            screen.print(block)
            screen.line()
    return "\n".join(line.rstrip(" ") for line in captured.get().rstrip().split("\n"))
