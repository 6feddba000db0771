"""Command-line options, made from the same declarations as the Python keywords."""

import argparse
from collections.abc import Sequence
from dataclasses import Field
from typing import Any, NoReturn

from truerate.errors import InputError, suggestion, switch
from truerate.options import Options

# --help-all lists these after a command's own options. Any other stands under the title of the class that declares it.
_JOBS = {
    "the task and its classes": "task positive one_vs_rest classes certainty logits lower_is_positive",
    "benchmarks, quantiles, retrieval and clusters": "value lower_is_better quantiles query likelihood",
    "several tables, and folds": "outcomes row model_column model_per_file fold repeat",
    "weighted or dependent rows": "weight count group",
    "ranking and gating": "metric baseline compare require",
    "threshold, costs and profit": "threshold cost_fn cost_fp revenue unit_cost fixed_cost population",
    "segments and weak spots": "by ranges weak_spots",
    "over time": "time every reference",
    "settings of single metrics": "g beta max_fpr top_k state_threshold clip",
    "intervals": "confidence interval resamples seed",
}


class Parser(argparse.ArgumentParser):
    """--help prints `guide`: examples and the few options that most people need. --help-all lists every option."""

    def __init__(self, command: str, description: str, usage: str, guide: str) -> None:
        super().__init__(
            f"truerate {command}",
            usage=f"truerate {command} {usage}",
            description=description,
            add_help=False,
            # A new option would otherwise break a script that shortens an old one.
            allow_abbrev=False,
        )
        self.guide = guide
        self.add_argument("-h", "--help", "--help-all", action=_Help, nargs=0, help=argparse.SUPPRESS)

    def error(self, message: str) -> NoReturn:
        raise InputError(
            f"{message[0].upper()}{message[1:].rstrip('.')}. Usage: {self.usage}. --help says more."
        )

    def parse(self, arguments: Sequence[str]) -> dict[str, Any]:
        """The options that were given, by their Python names."""
        parsed, unknown = self.parse_known_intermixed_args(arguments)
        if unknown:
            name = unknown[0].partition("=")[0]
            if nearest := suggestion(name, self._option_string_actions):
                raise InputError(f"There is no option {name}.{nearest}")
            self.error(f"unknown argument {name}")
        return {name: value for name, value in vars(parsed).items() if value is not None}

    def add_options(
        self, declared: type[Options], leave_out: Sequence[str] = (), *, by_job: bool = True
    ) -> None:
        for title, options in (_by_job(declared) if by_job else declared.groups()).items():
            group = self.add_argument_group(title)
            for each in options:
                if each.name not in leave_out:
                    group.add_argument(switch(each.name), dest=each.name, **_described(each))

    def add_files(self) -> None:
        self.add_argument(
            "files",
            nargs="+",
            metavar="FILE",
            help="CSV, TSV, Excel, Parquet, Arrow, ARFF or JSON Lines; - for standard input.",
        )

    def add_output(self) -> None:
        group = self.add_argument_group("output")
        group.add_argument(
            "-o",
            "--output",
            action="append",
            metavar="FILE",
            help="Also write .html, .json, .csv, .xlsx, .md, or .tex for a paper. May repeat.",
        )
        group.add_argument(
            "--paper",
            action="append",
            metavar="METRICS",
            help="A table of these metrics for a paper, such as auc,recall, with its methods: in each .tex or .md "
            "output, or else printed.",
        )
        group.add_argument("--json", action="store_true", help="Print the report as JSON, and nothing else.")
        group.add_argument("--all", action="store_true", help="Print every metric and table.")


def _by_job(declared: type[Options]) -> dict[str | None, list[Field[Any]]]:
    remaining = dict(declared.__dataclass_fields__)
    jobs = {
        title: [remaining.pop(name) for name in names.split() if name in remaining]
        for title, names in _JOBS.items()
    }
    own, *general = (
        (title, [each for each in options if each.name in remaining])
        for title, options in declared.groups().items()
    )
    return dict([own, *jobs.items(), *general])


def _described(declared: Field[Any]) -> dict[str, Any]:
    rules, default = declared.metadata, declared.default
    text = rules["help"].replace("%", "%%") + (" May repeat." if rules["many"] else "")
    if default is False:
        return {"action": "store_true", "help": text}
    if default is True:
        return {"action": "store_false", "default": None, "help": text}
    if default is not None:
        text += f" Default: {default:g}." if isinstance(default, float) else f" Default: {default}."
    return {
        "action": "append" if rules["many"] else _Once,
        "type": number_or_name if rules["or_column"] else number if rules["number"] else str,
        "metavar": "|".join(rules["choices"])
        or rules["metavar"]
        or ("NUMBER" if rules["number"] else declared.name.upper()),
        "help": text,
    }


def number(text: str) -> float:
    """A whole number keeps all its digits."""
    return int(text) if text.lstrip("+-").isdecimal() else float(text)


def number_or_name(text: str) -> float | str:
    try:
        return number(text)
    except ValueError:
        return text


class _Help(argparse.Action):
    """It prints by itself, since argparse would pass over a failed write."""

    def __call__(self, parser: Any, namespace: Any, value: Any, name: str | None = None) -> None:
        short = f"{parser.description}\n\n{parser.format_usage()}\n{parser.guide}"
        print(parser.format_help() if name == "--help-all" else short, end="", flush=True)
        parser.exit()


class _Once(argparse.Action):
    """Refuses a second value, which would silently replace the first."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        value: Any,
        name: str | None = None,
    ) -> None:
        if getattr(namespace, self.dest, None) not in (None, value):
            parser.error(f"{name} is given twice, and takes one value")
        setattr(namespace, self.dest, value)
