"""`truerate metrics`."""

import json

from truerate.cli.arguments import Parser
from truerate.measures.registry import METRICS, find_metric
from truerate.render import reference

_GUIDE = """\
Examples:
  truerate metrics             lists them all
  truerate metrics auc recall  explains these two
  truerate metrics --json      prints the list as JSON
"""


def run(arguments: list[str], description: str) -> int:
    parser = Parser("metrics", description, "[METRIC ...]", _GUIDE)
    parser.add_argument("names", nargs="*", metavar="METRIC", help="Show only these.")
    parser.add_argument("--json", action="store_true", help="Print the list as JSON.")
    given = parser.parse(arguments)
    chosen = [find_metric(name) for name in given.get("names", ())] or list(METRICS.values())
    if given["json"]:
        print(json.dumps(reference.as_records(chosen)))
    else:
        reference.show(chosen)
    return 0
