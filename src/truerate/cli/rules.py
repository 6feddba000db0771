"""`truerate rules`."""

from truerate.cli.arguments import Parser
from truerate.cli.output import Output
from truerate.rules.options import RulesOptions

_GUIDE = """\
Examples:
  truerate rules patients.csv --target disease -o rules.html
  truerate rules patients.csv --target stage --positive 3 --positive 4 --g 10

Most used (* may repeat):
  --target COLUMN         The outcomes
  --positive CLASS *      The class to describe, unless it is 1, true or yes
  --g N *                 Small for pure rules, large for broad ones. Default: 1
  --ignore COLUMN *       A column that rules may not use
  --categorical COLUMN *  A column of numbers that stand for categories
  --max-conditions N      The most conditions in a rule. Default: 3
  -o FILE *               Also write .html, .json, .csv, .xlsx or .md

--help-all lists every option.
"""


def run(arguments: list[str], description: str) -> int:
    parser = Parser("rules", description, "FILE --target COLUMN [options]", _GUIDE)
    parser.add_files()
    parser.add_options(RulesOptions, by_job=False)
    parser.add_output()
    given = parser.parse(arguments)
    output = Output.taken_from(given)
    from truerate.api.find_rules import find_rules

    return output.deliver(find_rules(given.pop("files"), **given))
