"""The text of the answer."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from truerate.cli.first_run.columns import Column
from truerate.cli.first_run.guess import Choice, Guess
from truerate.cli.first_run.known_names import HARNESS
from truerate.cli.first_run.other_tasks import graded_by_harness, other_task
from truerate.errors import InputError, cut_short, printable, switch
from truerate.io.preview import preview
from truerate.io.readers.header import HeaderMissing
from truerate.io.sources import source_files
from truerate.options import ReadOptions
from truerate.results.wording import counted

MOST_LISTED = 40
NAME_WIDTH, VALUES_WIDTH = 32, 44
_LONG_DECIMALS = re.compile(r"(\.\d{4})\d{3,}")


def advice(arguments: Sequence[str], given: Mapping[str, Any]) -> str:
    """`given` is the parsed form of the command's `arguments`."""
    options = ReadOptions.from_keywords({name: given.get(name) for name in ReadOptions.__dataclass_fields__})
    choices: list[Choice] = []

    def columns_of(files: list[str]) -> list[Column]:
        try:
            return _columns(files, options)
        except HeaderMissing:
            # Standard input cannot be read again.
            if "-" in files:
                raise
            choices[:] = [Choice("header", None, "the first row is like the others")]
            return _columns(files, replace(options, header=False))

    columns = columns_of(given["files"])
    outcomes = columns_of([given["outcomes"]]) if "outcomes" in given else []
    guess = Guess(columns, outcomes, given.get("actual"))
    if guess.tool.name == HARNESS:
        other = graded_by_harness(columns)
    else:
        other = [] if guess.tool.name else other_task(columns, outcomes)
    if "actual" in given and not any(each.option == "actual" for each in other):
        other = []
    choices += other or guess.choices
    has_models = bool(other or guess.models)
    if guess.outcome is None and not other:
        choices.append(Choice("actual", "COLUMN", "fill this in: no column looks like the true outcomes"))
        if guess.models and not outcomes:
            choices.append(Choice("outcomes", "FILE", "fill this in, if they are in another file"))
    if not has_models:
        choices = [each for each in choices if each.option in ("header", "actual")]
        choices.append(Choice("score", "COLUMN", "fill this in, or give --predicted or --probabilities"))
    elif _holds_same_cases(given["files"][1:], guess, options):
        choices.append(Choice("model_per_file", None, "the files have the same outcomes, row for row"))
    choices = [each for each in choices if given.get(each.option, False) is False]
    words = ["truerate evaluate", *map(_for_shell, arguments), *map(_spelt, choices)]
    width = min(NAME_WIDTH, max((len(_spelt(each)) for each in choices), default=0))
    return "\n".join(
        [
            f"truerate: No predictions are named. The table has {counted(len(columns), 'column')}:",
            *_listed(columns, {each.value for each in choices}),
            *(["The outcomes have:", *_listed(outcomes, set())] if outcomes else []),
            "",
            "The likely command:",
            "",
            f"  {' '.join(words)}",
            "",
            *(f"  {_cut(_spelt(each), NAME_WIDTH):{width}}  {printable(each.reason)}" for each in choices),
            "",
            "Check it before you run it. --help-all lists every option."
            if has_models
            else "If these are features, `truerate crossval FILE --target COLUMN` fits models to them.",
        ]
    )


def _columns(files: list[str], options: ReadOptions) -> list[Column]:
    """Those of the first file. One without a name of its own cannot be asked for."""
    paths = source_files(files)
    names, rows = preview(
        next((path for path in paths if path.stat().st_size), paths[0]) if paths else None, options
    )
    cells, times = zip(*rows, strict=True) if rows else [()] * len(names), Counter(names)
    return [Column(name, own) for name, own in zip(names, cells, strict=True) if name and times[name] == 1]


def _holds_same_cases(others: list[str], guess: Guess, options: ReadOptions) -> bool:
    """Whether the next file starts with the first one's outcomes, as another model's predictions would."""
    if guess.outcome is None or guess.is_apart or not others or "-" in others:
        return False
    try:
        theirs = next(
            (each.labels for each in _columns(others, options) if each.name == guess.outcome.name), []
        )
    except InputError:
        return False
    # Each file's first megabyte holds a different number of rows.
    shared = min(len(theirs), len(guess.outcome.labels))
    return len({*theirs[:shared]}) > 1 and theirs[:shared] == guess.outcome.labels[:shared]


def _listed(columns: Sequence[Column], chosen: set[str | None]) -> Iterator[str]:
    half = MOST_LISTED // 2
    shown = [
        each for at, each in enumerate(columns) if not half <= at < len(columns) - half or each.name in chosen
    ]
    width = max((len(_cut(each.name, NAME_WIDTH)) for each in shown), default=0)
    for each in shown:
        values = ", ".join(
            _LONG_DECIMALS.sub(r"\1…", cell[: 2 * VALUES_WIDTH])
            for cell in list(dict.fromkeys(each.filled))[:4]
        )
        yield f"  {_cut(each.name, NAME_WIDTH):{width}}  {_cut(values, VALUES_WIDTH)}".rstrip()
    if len(shown) < len(columns):
        yield f"  and {len(columns) - len(shown):,} more"


def _cut(text: str, width: int) -> str:
    return cut_short(printable(text), width)


def _spelt(choice: Choice) -> str:
    if choice.value is None:
        return switch(choice.option)
    # Apart from its option, a value that starts with a dash would be taken for another.
    return f"{switch(choice.option)}{'=' if choice.value.startswith('-') else ' '}{_for_shell(choice.value)}"


def _for_shell(word: str) -> str:
    """Control characters are written as bytes that bash and zsh turn back, so that none reaches the terminal."""
    if printable(word) == word:
        return shlex.quote(word)
    plain = (
        chr(byte) if 32 <= byte < 127 and byte not in b"'\\!" else f"\\x{byte:02x}"
        for byte in word.encode(errors="surrogateescape")
    )
    return f"$'{''.join(plain)}'"
