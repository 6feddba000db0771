"""When two spellings are one label."""

import re
import unicodedata
from collections import Counter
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
_WHOLE = re.compile(r"\+?(-?(?:0|[1-9][0-9]*))(?:[.,]00?|\.0{4,}|\.0+[eE]\+00)?")
_NUMBER = re.compile(r"[-+]?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?")
# East Asian keyboards type these in place of ASCII letters and digits.
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_TRUTHS = {"true": "1", "false": "0"}


def spelling(value: Any) -> str:
    """A label as it is shown. It is empty for a gap."""
    if type(value) is str:
        return unicodedata.normalize("NFC", value).strip()
    if value is None or type(value) is int:
        return "" if value is None else str(value)
    if isinstance(value, Real) and not isinstance(value, bool | np.bool_) and value % 1 == 0:
        return str(int(value))  # type: ignore[call-overload]
    return unicodedata.normalize("NFC", str(value)).strip()


def _plain(value: Any) -> str:
    if type(value) is int:
        return str(value)
    text = spelling(value)
    text = text if text.isascii() else text.translate(_FULL_WIDTH)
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


def missing_among(values: Iterable[Any], missing_values: Iterable[Any]) -> list[bool]:
    """Which values the user has declared to be gaps."""
    declared = set(map(folded_label, missing_values))
    return [folded_label(value) in declared for value in values]


def is_number(label: str) -> bool:
    return _NUMBER.fullmatch(label) is not None


def folded_label(value: Any) -> str:
    return _plain(value).casefold()


def bit_key(value: Any) -> str:
    """The key of a cell that should be 0 or 1, which NumPy saves as 1.000000000000000000e+00."""
    return folded_label(float(value) if isinstance(value, str) and is_number(value.strip()) else value)


def is_pair(keys: Iterable[str]) -> bool:
    found = set(keys)
    return any(found <= {*pair} for pair in PAIRS)


class Labels:
    """The labels of some columns that must agree. The first column's spellings name them."""

    def __init__(
        self,
        columns: Sequence[Mapping[Any, int]],
        named: Iterable[Any] = (),
        *,
        is_outcome: bool = False,
        spellings: str | None = None,
    ) -> None:
        """`columns` counts each raw value's rows. Spellings that are both `named` as classes stay apart."""
        first = {_plain(value) for value in columns[0]} - {""}
        only_two = is_outcome and len(first) == 2 and not is_pair(map(str.casefold, first))
        apart = [{_plain(value) for value in named}, first if only_two and spellings is None else set()]
        self._cased = {
            key for labels in apart for key, ways in Counter(map(str.casefold, labels)).items() if ways > 1
        }
        self._as_written = spellings == "keep"
        self._aliases: dict[str, str] = {}
        self._keys: dict[Any, str] = {}
        found = [{self.key(value) for value in column} - GAP_WORDS - {""} for column in columns]
        if is_outcome and all(keys <= {"0", "1"} or keys <= {"no", "yes"} for keys in found):
            self._aliases = {"no": "0", "yes": "1"}

        # For each column, the rows of each label.
        self.counts: list[Counter[str]] = [Counter() for _ in columns]
        # For each label and each of its spellings, the rows in each column.
        self._written: dict[str, dict[str, list[int]]] = {}
        for position, column in enumerate(columns):
            for value, rows in column.items():
                if key := self.key(value):
                    self.counts[position][key] += rows
                    ways = self._written.setdefault(key, {})
                    ways.setdefault(spelling(value), [0] * len(columns))[position] += rows
        self._names = {
            key: min(ways, key=lambda way: ([-rows for rows in ways[way]], way))
            for key, ways in self._written.items()
        }
        self._merged = [
            sorted(ways)
            for key, ways in self._written.items()
            if len(ways) > 1 and len({_plain(way) for way in ways if _plain(way).casefold() == key}) > 1
        ]
        for value in named:
            self._names.setdefault(self.key(value), spelling(value))

    def key(self, value: Any) -> str:
        """The same for all spellings of a label, and empty for a gap."""
        if (key := self._keys.get(value)) is None:
            plain = spelling(value) if self._as_written and isinstance(value, str) else _plain(value)
            stays = self._as_written or plain.casefold() in self._cased
            key = self._keys[value] = plain if stays else plain.casefold()
        return self._aliases.get(key, key)

    def doubtful_spellings(self, keys: Iterable[str]) -> list[str]:
        """The spellings of an outcome label that may well be several classes."""
        for key in self.in_order(keys):
            ways = self._written[key]
            in_outcome = sorted(way for way, rows in ways.items() if rows[0])
            per_model = [sum(map(bool, rows)) for rows in zip(*ways.values(), strict=True)][1:]
            # In a short code, as in Mb and MB, case often carries the meaning.
            is_code = len(key) <= 2 and key.isalpha() and len(self.counts[0].keys() - GAP_WORDS) > 2
            if len(in_outcome) > 1 and (is_code or max(per_model, default=0) > 1):
                return in_outcome
        return []

    def name(self, key: str) -> str:
        if key not in self._names and self._aliases:
            # A class without rows is named like the other: "no" beside "yes", and "False" beside "True".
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
        return merged_notes(self._merged, column)


def merged_notes(merged: list[list[str]], column: str) -> list[Note]:
    """`merged` has the spellings of each label that had several."""
    if not merged:
        return []
    groups = "; ".join(listing(ways, 4) for ways in sorted(merged)[:5])
    more = f"; and {len(merged) - 5:,} more" if len(merged) > 5 else ""
    return [
        Note("labels_merged", f"In {column}, spellings that differ only in case were merged: {groups}{more}.")
    ]
