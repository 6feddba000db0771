"""`truerate calculator`."""

import sys
import tempfile
import webbrowser
from pathlib import Path

from truerate.cli.arguments import Parser
from truerate.errors import printable
from truerate.render.calculator import calculator_bytes
from truerate.render.save import check_destination, write_whole

_GUIDE = """\
Examples:
  truerate calculator                     opens it in your browser
  truerate calculator -o calculator.html  saves it as a page that works offline
"""


def run(arguments: list[str], description: str) -> int:
    parser = Parser("calculator", description, "[-o calculator.html]", _GUIDE)
    parser.add_argument(
        "-o", "--output", action="append", metavar="FILE", help="Save the page in place of opening it."
    )
    named = [Path(path) for path in parser.parse(arguments).get("output", ())]
    # The browser reads the file after this command has ended, so the folder has to stay.
    paths = named or [Path(tempfile.mkdtemp(prefix="truerate-")) / "calculator.html"]
    for path in paths:
        check_destination(path, (), suffixes=(".html",))
    page = calculator_bytes()
    for path in paths:
        write_whole(path, lambda unfinished: unfinished.write_bytes(page))
        print(f"Saved {printable(str(path))}")
    if not named and not webbrowser.open(paths[0].as_uri()):
        print("No browser could be started. Open that file in one.", file=sys.stderr)
    return 0
