"""The errors that bad input raises, and the phrases that their messages share."""

from collections.abc import Iterable


class InputError(ValueError):
    """Bad input or usage. The message gives the cause, the place and the remedy."""


class ColumnError(InputError):
    """A fault that a caller can get around, if it knows the column."""

    def __init__(self, message: str, column: str = "") -> None:
        super().__init__(message)
        self.column = column


class NoSuchColumn(ColumnError):
    """The table has no column of that name."""


class HoldsLists(ColumnError):
    """The column has several values in each row, where one was expected."""


def switch(option: str) -> str:
    """An option as the command line spells it. A header is the default, so there it can only be denied."""
    return "--no-header" if option == "header" else f"--{option.replace('_', '-')}"


def flag(option: str) -> str:
    """An option as the command line and Python spell it."""
    return f"{switch(option)} ({option}={'False' if option == 'header' else ''} in Python)"


def cut_short(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def quoted(value: object, width: int = 60) -> str:
    """A user's value for a message: short, and with control characters spelled out."""
    return repr(cut_short(str(value), width))


def listing(values: Iterable[object], most: int = 10) -> str:
    items = list(values)
    shown = ", ".join(map(quoted, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def suggestion(name: object, known: Iterable[str]) -> str:
    """' Did you mean …?' for the nearest known name, or nothing when none is near."""
    from difflib import get_close_matches

    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1)
    return f" Did you mean {quoted(by_folded[nearest[0]])}?" if nearest else ""


def unequal_entries(column: str) -> InputError:
    return InputError(
        f"The rows of {quoted(column)} do not all have the same entries. Give each one for every class."
    )


def unequal_lengths(place: str, column: str, own: int, other: int, noun: str = "numbers") -> InputError:
    return InputError(
        f"{place}: {quoted(column)} has {own} {noun}, but {other} in another row. "
        "Give every row one for each class or label."
    )


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that a name cannot steer a terminal."""
    if text.isprintable():
        return text
    from unicodedata import category

    # The last are the marks that reverse the direction of what follows.
    return "".join(
        repr(char)[1:-1]
        if category(char) in ("Cc", "Cs", "Zl", "Zp")
        or "\u202a" <= char <= "\u202e"
        or "\u2066" <= char <= "\u2069"
        else char
        for char in text
    )
