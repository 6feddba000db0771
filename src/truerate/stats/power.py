"""How many rows would settle a question that these leave open, if the estimate is the truth."""

import math
from collections.abc import Callable
from typing import NamedTuple

POWER, POWER_Z = 0.8, 0.8416
# Beyond this many times the rows, the estimate is on the bound but for rounding.
_MOST_GROWTH = 1e9


class Margin(NamedTuple):
    """An estimate's distance from a bound, and how far its interval reaches on that side."""

    distance: float
    se: float
    # The part of the reach that shrinks with the root of the rows.
    reach: float
    # What a small sample adds to that, which shrinks with the rows themselves.
    excess: float = 0.0
    # The reach of an independent estimate that gets no more rows.
    fixed: float = 0.0

    def chance(self, growth: float) -> float:
        """The chance that the interval is clear of the bound, with so many times the rows."""
        root = math.sqrt(growth)
        room = self.distance - math.hypot(self.reach / root + self.excess / growth, self.fixed)
        return math.erfc(-room * root / self.se / math.sqrt(2)) / 2 if self.se > 0 else float(room > 0)


def margin(distance: float, se: float, reach: float, critical: float) -> Margin:
    """For an interval that reaches `critical` standard errors once the rows are many. `se` may be NaN."""
    se = se if se > 0 else 0.0 if se == 0 else reach / critical
    lasting = min(critical * se, reach)
    return Margin(distance, se, lasting, reach - lasting)


def share_margin(share: float, bound: float, end: float, se: float) -> Margin:
    """A score interval clears a bound by the spread that a share would have there, as its `end` does."""
    reach = abs(share - end) * math.sqrt(bound * (1 - bound) / (end * (1 - end)))
    return Margin(abs(share - bound), se if se > 0 else 0.0, reach)


def detectable(reach: float, se: float) -> float:
    """The smallest distance that the present rows would show four times in five."""
    return reach + POWER_Z * (se if se > 0 else 0.0)


def growth_needed(chance: Callable[[float], float]) -> float:
    """How many times the rows give a chance of four in five; infinite if none do."""
    if not chance(_MOST_GROWTH) >= POWER:
        return math.inf
    low, high = 1.0, _MOST_GROWTH
    while high > 1.002 * low:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if chance(middle) >= POWER else (middle, high)
    return high


def cases_needed(rows: float, growth: float) -> int | None:
    """To two digits, which is more than the estimate behind it has, and always more than there are."""
    if not growth < _MOST_GROWTH or not rows > 0:
        return None
    step = 10 ** max(math.floor(math.log10(rows * growth)) - 1, 0)
    return int(max(round(rows * growth / step), rows // step + 1) * step)
