"""When two spellings are one label."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from truerate.errors import listing
from truerate.results.notes import Note

# "None" and "-" are common names of classes, so they are not among these.
GAP_WORDS = frozenset({"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "?"})
# The outcomes whose positive class is plain, as (negative, positive). True and false are 1 and 0.
PAIRS = (("0", "1"), ("-1", "1"), ("no", "yes"))
_WHOLE = re.compile(r"\+?(-?(?:0|[1-9][0-9]*))(?:[.,]00?|\.0{4,})?")
_TRUTHS = {"true": "1", "false": "0"}


def spelling(value: Any) -> str:
    """A label as it is shown. It is empty for a gap."""
    if value is None or type(value) is int:
        return "" if value is None else str(value)
    if isinstance(value, Real) and not isinstance(value, bool | np.bool_) and value % 1 == 0:
        return str(int(value))  # type: ignore[call-overload]
    return unicodedata.normalize("NFC", str(value)).strip()


def _plain(value: Any) -> str:
    if type(value) is int:
        return str(value)
    text = spelling(value)
    whole = _WHOLE.fullmatch(text)
    return str(int(whole[1])) if whole and len(text) < 100 else _TRUTHS.get(text.lower(), text)


def natural_order(name: str) -> tuple[Any, ...]:
    """Numbers by size, and "fold 2" before "fold 10"."""
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", name):
        return 0, float(name), name
    return (
        1,
        [part.zfill(20) if part.isdigit() else part.casefold() for part in re.split(r"([0-9]+)", name)],
        name,
    )


class Labels:
    """The labels of some columns that must agree. The first column's spellings name them."""

    def __init__(
        self, columns: Sequence[Mapping[Any, int]], named: Iterable[Any] = (), *, is_outcome: bool = False
    ) -> None:
        """`columns` counts each raw value's rows. Spellings that are both `named` as classes stay apart."""
        first = {_plain(value) for value in columns[0]} - {""}
        apart = [{_plain(value) for value in named}, first if is_outcome and len(first) == 2 else set()]
        self._cased = {
            key for labels in apart for key, ways in Counter(map(str.casefold, labels)).items() if ways > 1
        }
        self._aliases: dict[str, str] = {}
        self._keys: dict[Any, str] = {}
        found = [{self.key(value) for value in column} - GAP_WORDS - {""} for column in columns]
        if is_outcome and all(keys <= {"0", "1"} or keys <= {"no", "yes"} for keys in found):
            self._aliases = {"no": "0", "yes": "1"}

        # For each column, the rows of each label.
        self.counts: list[Counter[str]] = [Counter() for _ in columns]
        spellings: dict[str, dict[str, list[int]]] = defaultdict(
            lambda: defaultdict(lambda: [0] * len(columns))
        )
        for position, column in enumerate(columns):
            for value, rows in column.items():
                if key := self.key(value):
                    self.counts[position][key] += rows
                    spellings[key][spelling(value)][position] -= rows
        self._names = {key: min(ways, key=lambda way: (ways[way], way)) for key, ways in spellings.items()}
        self._merged = [
            sorted(ways)
            for key, ways in spellings.items()
            if len(ways) > 1 and len({_plain(way) for way in ways if _plain(way).casefold() == key}) > 1
        ]
        for value in named:
            self._names.setdefault(self.key(value), spelling(value))

    def key(self, value: Any) -> str:
        """The same for all spellings of a label, and empty for a gap."""
        if (key := self._keys.get(value)) is None:
            plain = _plain(value)
            key = self._keys[value] = plain if plain.casefold() in self._cased else plain.casefold()
        return self._aliases.get(key, key)

    def name(self, key: str) -> str:
        if key not in self._names and self._aliases:
            # The class that has no row takes its style from the one that has.
            style = next(iter(self._names.values()), "0").casefold()
            pair = (
                ("no", "yes")
                if style in ("no", "yes")
                else ("False", "True")
                if style in _TRUTHS
                else ("0", "1")
            )
            return pair[key == "1"]
        return self._names.get(key, key)

    def in_order(self, keys: Iterable[str]) -> list[str]:
        return sorted(keys, key=lambda key: natural_order(self.name(key)))

    def listed(self, keys: Iterable[str]) -> str:
        return listing(map(self.name, self.in_order(keys)))

    def notes(self, column: str) -> list[Note]:
        if not self._merged:
            return []
        groups = "; ".join(listing(ways, 4) for ways in sorted(self._merged)[:5])
        more = f"; and {len(self._merged) - 5:,} more" if len(self._merged) > 5 else ""
        return [
            Note(
                "labels_merged",
                f"In {column}, spellings that differ only in case were merged: {groups}{more}.",
            )
        ]
