"""`truerate rules`."""

from truerate.cli.arguments import Parser
from truerate.cli.output import Output
from truerate.rules.options import RulesOptions


def run(arguments: list[str], description: str) -> int:
    parser = Parser("rules", description, "FILE --target COLUMN [options]")
    parser.add_files()
    parser.add_options(RulesOptions)
    parser.add_output()
    given = parser.parse(arguments)
    output = Output.taken_from(given)
    from truerate.api.find_rules import find_rules

    return output.deliver(find_rules(given.pop("files"), **given))
