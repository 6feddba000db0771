"""`truerate counts`."""

from truerate.api.counts import counts
from truerate.cli.arguments import Parser
from truerate.cli.output import Output
from truerate.options import CountsOptions


def run(arguments: list[str], description: str) -> int:
    parser = Parser("counts", description, "--tp N --fp N --fn N --tn N [options]")
    parser.add_options(CountsOptions, leave_out=("max_fpr", "top_k", "state_threshold", "clip"))
    parser.add_output()
    given = parser.parse(arguments)
    return Output.taken_from(given).deliver(counts(**given))
