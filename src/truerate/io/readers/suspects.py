"""Whether a block of text may hold rows that are no cases. Few blocks do, so the cheapest tests come first."""

from collections.abc import Callable
from functools import cache

import numpy as np
import polars as pl

from truerate.io.readers.totals import NAMES, cell_pattern

# Every summary's name holds one of these. Searching for three spellings of each is far faster than ignoring case.
_STEMS = "tota sum somm gesa aver avg mean medi all mitt durc moye coun anza min max std vari ито 合 总"
_SPELLINGS = [form(stem).encode() for form in (str.lower, str.title, str.upper) for stem in _STEMS.split()]
# Nearly every stem has one of these, so asking for them first rules out the most stems with the fewest searches.
_TELLING = b"amutAMUT"
_LETTERS = {stem: sorted(stem, key=lambda byte: byte not in _TELLING) for stem in _SPELLINGS}
# Small enough to stay in the cache while it is searched several times.
_PIECE = 1 << 19


def needs_a_look(block: bytes, separator: str, *, has_names: bool) -> bool:
    """Whether a block has a comment, a field like a summary's name or, if rows have names, a row without one."""
    occurs = _byte_test(block)
    if occurs(ord("#")) and (block.startswith(b"# ") or b"\n# " in block):
        return True
    if has_names and _has_pair(block, b"\n" + separator.encode()):
        return True
    escaped, searches = rf"\x{ord(separator):02x}", []
    if has_names and b'"' in block:
        searches.append([rf'\n""{escaped}'])
    if stems := [stem for stem, letters in _LETTERS.items() if all(map(occurs, letters))]:
        border = rf'{escaped}\r\n"'
        name = cell_pattern("|".join(NAMES.values()), f"[^{border}]")
        searches.append([b"|".join(stems).decode(), f"(?i)(?:^|[{border}]){name}(?:[{border}]|$)"])
    if not searches:
        return False
    try:
        text = pl.Series([block]).cast(pl.String)
    except pl.exceptions.PolarsError:
        # It is not UTF-8, and the parser will say so.
        return False
    return any(all(text.str.contains(step)[0] for step in steps) for steps in searches)


def _byte_test(block: bytes) -> Callable[[int], bool]:
    """Whether a byte occurs. Searching for one byte is some twenty times faster than for words."""
    absent, highest, data = [*_TELLING, ord("#")], 0, np.frombuffer(block, np.uint8)
    for at in range(0, len(block), _PIECE):
        highest = max(highest, data[at : at + _PIECE].max())
        absent = [byte for byte in absent if byte > highest or block.find(byte, at, at + _PIECE) < 0]
    return cache(lambda byte: byte <= highest and byte not in absent and byte in block)


def _has_pair(block: bytes, pair: bytes) -> bool:
    """Like `pair in block`, but many times faster where the first byte is common."""
    wanted = int.from_bytes(pair, "little")
    for start in (0, 1):
        pairs = np.frombuffer(block, "<u2", (len(block) - start) // 2, start)
        if any((pairs[at : at + _PIECE] == wanted).any() for at in range(0, len(pairs), _PIECE)):
            return True
    return False
