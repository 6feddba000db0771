"""`truerate counts`."""

from truerate.cli.arguments import Parser
from truerate.cli.output import Output
from truerate.options import CountsOptions

_GUIDE = """\
Examples:
  truerate counts --tp 40 --fp 10 --fn 20 --tn 30
  truerate counts --tp 40 --fp 10 --fn 20 --tn 30 --cost-fn 5 --cost-fp 1

Most used (* may repeat):
  --tp N                     Positives that were found
  --fp N                     False alarms: negatives predicted positive
  --fn N                     Positives that were missed
  --tn N                     Negatives predicted negative
  --cost-fn N --cost-fp N    The costs of a miss and of a false alarm
  --require 'recall>=0.6' *  A gate: exits with 1 if it fails, 3 if unclear
  --all                      Print every metric, specificity and NPV among them
  -o FILE *                  Also write .html, .json, .csv, .xlsx, .md or .tex

--help-all lists every option.
"""


def run(arguments: list[str], description: str) -> int:
    parser = Parser("counts", description, "--tp N --fp N --fn N --tn N [options]", _GUIDE)
    parser.add_options(CountsOptions, leave_out=("max_fpr", "top_k", "state_threshold", "clip"))
    parser.add_output()
    given = parser.parse(arguments)
    output = Output.taken_from(given)
    from truerate.api.counts import counts

    return output.deliver(counts(**given))
