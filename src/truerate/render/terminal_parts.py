"""The pieces that terminal output is built from. Users' text never passes through Rich's markup."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from truerate.errors import printable

WIDTH = 80


def text(content: object, style: str = "") -> Text:
    return content if isinstance(content, Text) else Text(printable(str(content)), style)


def heading(title: str) -> Text:
    return text(title, "bold")


def figure(value: str, ends: str) -> Text:
    """A value with its interval beside it."""
    return Text.assemble(value, (f" ({ends})" if ends else "", "dim"))


def table(header: Sequence[object], rows: Iterable[Sequence[object]], *, left: Sequence[int] = (0,)) -> Table:
    """Columns are flush right, but for those in `left`. Long cells wrap, and none is cut short."""
    grid = Table(box=None, pad_edge=False, padding=(0, 1), header_style="bold", show_header=any(header))
    for position, title in enumerate(header):
        grid.add_column(text(title), justify="left" if position in left else "right", overflow="fold")
    for row in rows:
        grid.add_row(*map(text, row))
    return grid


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
