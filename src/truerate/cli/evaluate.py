"""`truerate evaluate`."""

import sys

from truerate.cli.arguments import Parser
from truerate.cli.output import Output
from truerate.options import EvaluateOptions, ReadOptions

# With no other options than these, the command answers with the columns and the likely command.
_BEFORE_PREDICTIONS = {"files", "outcomes", "row", "actual", *ReadOptions.__dataclass_fields__}
_GUIDE = """\
Examples:
  truerate evaluate churn.csv          lists the columns and the likely command
  truerate evaluate churn.csv --actual churn --score old --score new -o out.html
  truerate evaluate churn.csv --actual churn --score new --require 'auc>=0.8'
  truerate evaluate houses.csv --actual price --predicted estimate --by region

Most used (* may repeat):
  --actual COLUMN          The true outcomes
  --score COLUMN *         A model's scores for two classes; higher is positive
  --predicted COLUMN *     A model's classes, or its numbers
  --probabilities A,B,C *  A model's probability of each class
  --positive CLASS         The class to find, unless it is 1, true or yes
  --cost-fn N --cost-fp N  The costs of a miss and a false alarm set the cut
  --by COLUMN *            Results by segment, and the gaps between segments
  --time COLUMN            Results by period, and whether they have changed
  --require 'auc>=0.8' *   A gate: exits with 1 if it fails, 3 if it is unclear
  -o FILE *                Also write .html, .json, .csv, .xlsx, .md or .tex

--help-all lists every option: joins, weights, folds, retrieval and more.
"""


def run(arguments: list[str], description: str) -> int:
    parser = Parser("evaluate", description, "FILE --actual COLUMN --score COLUMN [options]", _GUIDE)
    parser.add_files()
    parser.add_options(EvaluateOptions, leave_out=("model",))
    parser.add_output()
    given = parser.parse(arguments)
    output = Output.taken_from(given)
    if {
        name for name, value in given.items() if value is not False or name == "header"
    } <= _BEFORE_PREDICTIONS:
        from truerate.cli.first_run.advice import advice

        print(advice(arguments, given), file=sys.stderr)
        return 2
    from truerate.api.evaluate import evaluate

    return output.deliver(evaluate(given.pop("files"), **given))
