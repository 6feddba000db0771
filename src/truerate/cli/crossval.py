"""`truerate crossval`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path

from truerate.cli.arguments import Parser
from truerate.cli.output import Output
from truerate.crossval.options import CrossvalOptions
from truerate.errors import InputError, flag
from truerate.options import as_list

# From the mildest to the gravest.
_EXIT_CODES = (0, 3, 1, 4)
_GUIDE = """\
Examples:
  truerate crossval churn.csv --target churn -o report.html
  truerate crossval churn.csv --target churn --model logistic --model forest
  truerate crossval customers.csv --model gaussian-mixture:3

Most used (* may repeat):
  --target COLUMN     The column to predict; without one, the rows are clustered
  --model MODEL *     logistic, linear, tree, forest, boosting, naive-bayes,
                      knn, rules, gaussian-mixture:K, or package.module:object
  --positive CLASS *  The class to find, unless it is 1, true or yes
  --ignore COLUMN *   Leave this column out of the features
  --folds N           The number of folds, or loo to leave one out. Default: 4
  --group COLUMN      Keep rows that belong together in one fold
  --time COLUMN       Train on the past and test on what follows
  -o FILE *           Also write .html, .json, .csv, .xlsx, .md or .tex

--help-all lists every option: costs, gates, segments, weights and more.
"""


def run(arguments: list[str], description: str) -> int:
    parser = Parser("crossval", description, "FILE --target COLUMN --model MODEL [options]", _GUIDE)
    parser.add_files()
    parser.add_options(CrossvalOptions)
    parser.add_output()
    given = parser.parse(arguments)
    output = Output.taken_from(given)
    files = [name if name == "-" else Path(name) for name in given.pop("files")]
    options = CrossvalOptions.from_keywords(given)
    from truerate.api.cross_validate import paths_by_target, validate
    from truerate.io.sources import source_files
    from truerate.render.save import check_destination

    targets = as_list(options.target) or [None]
    by_output = [paths_by_target(path, targets) for path in output.paths]
    for path in (path for paths in by_output for path in paths):
        check_destination(path, source_files(files))
    if options.save_predictions and Path(options.save_predictions).resolve() in map(
        Path.resolve, output.paths
    ):
        raise InputError(f"{flag('save_predictions')} and --output name the same file. Give each its own.")

    reports, done = validate(options.model, files if len(files) > 1 else files[0], options), []
    for position in range(len(targets)):
        with _quiet_models():
            done.append(next(reports))
        own = replace(output, paths=[paths[position] for paths in by_output])
        if output.as_json and len(targets) > 1:
            for path in own.paths:
                done[-1].save(path)
        else:
            print(end="\n" if position else "")
            own.deliver(done[-1])
    if output.as_json and len(targets) > 1:
        print(f"[{', '.join(report.to_json() for report in done)}]")
    return max((report.exit_code for report in done), key=_EXIT_CODES.index)


@contextmanager
def _quiet_models() -> Iterator[None]:
    """What models print, from Python, compiled code or a worker, goes to standard error."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(original, 1)
        os.close(original)
