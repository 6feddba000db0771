"""The `truerate` command: finds the subcommand, and turns every ending into an exit code."""

import gc
import os
import sys
from importlib import import_module

from truerate.errors import InputError, printable, quoted, suggestion

COMMANDS = {
    "evaluate": "Measure predictions against the true outcomes.",
    "crossval": "Cross-validate models on a table.",
    "rules": "Find rules and rank them by covering quality, TP/(FP+g).",
    "counts": "Measure a model from its four counts.",
    "calculator": "Open the confusion-matrix calculator, or save it as one page.",
    "metrics": "List every metric with its aliases, formula, range and direction.",
}
_USAGE = """truerate tells you how good a model really is.

usage: truerate COMMAND [options]

Examples:
  truerate evaluate churn.csv          lists the columns and the likely command
  truerate evaluate churn.csv --actual churn --score risk -o report.html
  truerate crossval customers.csv --target churn
  truerate counts --tp 40 --fp 10 --fn 20 --tn 30

Commands:
{commands}

`truerate COMMAND --help` shows the most used options, and --help-all every one.
Exit codes: 0 done, 1 a requirement fails, 2 bad input or failed output,
3 a requirement is inconclusive, 4 a model or truerate itself failed."""
_HELP = ("-h", "--help", "--help-all", "help")
_OUTPUT_REMEDY = "Check the disk, the paths and whatever reads the output."


def _dispatch(arguments: list[str]) -> int:
    command = arguments[0] if arguments else "--help"
    if command in _HELP and arguments[1:2] and arguments[1] in COMMANDS:
        return _dispatch([arguments[1], command if command.startswith("-") else "--help"])
    if command in _HELP:
        print(_USAGE.format(commands="\n".join(f"  {name:<12}{text}" for name, text in COMMANDS.items())))
        return 0
    if command == "--version":
        print(f"truerate {import_module('truerate').__version__}")
        return 0
    if command not in COMMANDS:
        remedy = suggestion(command, COMMANDS) or f" The commands are {', '.join(COMMANDS)}."
        if os.path.isfile(command):
            remedy = " To measure the predictions in that file, put `evaluate` before it."
        raise InputError(f"There is no command {quoted(command)}.{remedy}")
    return import_module(f"truerate.cli.{command}").run(arguments[1:], COMMANDS[command])


def main(arguments: list[str]) -> int:
    try:
        code = _dispatch(arguments)
        sys.stdout.flush()
    except InputError as error:
        return _fail(2, str(error))
    except SystemExit as ending:
        # Rich exits with 1 on a broken pipe, which would read as a failed requirement.
        if not isinstance(ending.__context__, BrokenPipeError):
            raise
        return _fail(2, f"{ending.__context__}. {_OUTPUT_REMEDY}")
    except KeyboardInterrupt:
        return _fail(130, "Interrupted.")
    except OSError as error:
        return _fail(2, f"{error}. {_OUTPUT_REMEDY}")
    except MemoryError:
        return _fail(4, "There is not enough memory. Evaluate fewer models or columns at a time.")
    except Exception as error:
        if os.environ.get("TRUERATE_TRACEBACK"):
            raise
        return _fail(4, f"This is a fault in truerate: {error!r}. Set TRUERATE_TRACEBACK=1 to see where.")
    return code


def _fail(code: int, message: str) -> int:
    try:
        print(f"truerate: {printable(message)}", file=sys.stderr)
    except OSError:
        return 2
    return code


def run() -> None:
    # Imports make many objects and no garbage, and searching them for cycles takes a tenth of a short command.
    gc.set_threshold(100_000)
    if sys.stderr is None:
        # Otherwise messages would go to standard output, or into the next file that is opened.
        _discard(2)
        sys.stderr = open(2, "w", closefd=False)  # noqa: SIM115
    if sys.stdout is None:
        sys.exit(_fail(2, "Standard output is closed. To discard it, send it to /dev/null."))
    # Always buffered, since an unbuffered stream loses the rest of a short write in silence.
    # A name that the terminal cannot show must not cost the whole report.
    sys.stdout = open(1, "w", encoding=sys.stdout.encoding, errors="backslashreplace", closefd=False)  # noqa: SIM115
    code = main(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            # Python would try the same write again as it exits, and print a traceback.
            _discard(stream.fileno())
            code = 2
    # Python would search every module's objects for cycles as it exits, only to end the process.
    gc.freeze()
    sys.exit(code)


def _discard(descriptor: int) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    os.set_inheritable(descriptor, True)
