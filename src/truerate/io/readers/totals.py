"""Telling rows of totals and other summaries from cases. A name makes a row suspect, and its figures decide."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from truerate.errors import InputError
from truerate.io.readers.read_state import Locate
from truerate.io.series import is_blank
from truerate.limits import MAX_INFERRED_CLASSES

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]
Verdict = Literal["summary", "case", "doubt"]

# The kinds of name, of which the first that fits counts.
NAMES = {
    "total": "(?:grand |sub[- ]?)?totals?|total général|totale|totaal|totalt|suma?|(?:zwischen)?summe|somme"
    "|overall|gesamt|gesamtergebnis|итого|合計|合计|总计",
    "mean": "average|avg|mean|median|mittelwert|durchschnitt|moyenne|promedio",
    "count": "count|anzahl",
    "other": r"all|min|minimum|max|maximum|std|stdev|std\.? dev|variance|(?:25|50|75)%",
    "group": "{text} (?:total|sum|average|mean|count)|(?:total|subtotal|sum|average|mean) {text}",
}
STATISTICS: dict[str, tuple[Callable[..., Any], ...]] = {
    "total": (np.sum, np.mean),
    "mean": (np.mean, np.median),
    "count": (len,),
    "other": (
        *(np.sum, np.mean, np.min, np.max, np.std, partial(np.std, ddof=1), partial(np.var, ddof=1)),
        *(partial(np.quantile, q=share) for share in (0.25, 0.5, 0.75)),
    ),
    "group": (np.sum, np.mean, len),
    "unnamed": (np.sum, np.mean),
}
# So many rows of one name are compared with the rows around them.
COMPARED_ROWS = 7
# A figure far above all cases may differ from their sum by this share, since they may have been rounded after it.
ROUGHLY = 0.02
# So many rows are enough to show what is usual in a column.
ENOUGH_ROWS = 10


def cell_pattern(names: str, text: str = ".") -> str:
    return rf"[ *=_]*(?:{names.replace('{text}', text + '+')}) ?(?:\({text}*\))?[ *=_:]*"


def doubt(place: str) -> InputError:
    return InputError(
        f"{place} may be a total or another summary of the other rows, and not a case. Delete the line if "
        "it is one. If it is a case, move it among the others under a name that is not a summary's."
    )


@dataclass
class Summaries:
    """Finds the summaries among some rows of text."""

    frame: pl.DataFrame
    # The columns that may hold a summary's name, and those of outcomes.
    named: Sequence[str]
    outcomes: Sequence[str]
    # The columns of numbers, and the way to read one.
    numeric: Sequence[str]
    figures: Callable[[pl.Series], pl.Series]
    # Whether these rows begin and end the table.
    first: bool
    last: bool

    def __post_init__(self) -> None:
        self._values = cache(lambda name: self.figures(self.frame[name]).to_numpy())
        self._blank = cache(lambda name: is_blank(self.frame[name]).to_numpy())

    def find(self, known: Mask, locate: Locate) -> Mask:
        """`known` marks the rows that are no cases for other reasons."""
        families = list(self._families(known))
        if not families:
            return np.zeros_like(known)
        suspects = known | self._mask([rows for _, rows in families])
        plain = np.flatnonzero(~suspects)
        if not len(plain):
            return np.zeros_like(known)
        at = np.arange(len(known))
        outer = (self.first & (at < plain[0])) | (self.last & (at > plain[-1]))
        # The second round compares with the rows that the first has cleared too.
        for _ in range(2):
            verdicts = [
                (kind, rows, self._judge(kind, rows, ~suspects & ~self._mask([rows]), outer[rows].all()))
                for kind, rows in families
            ]
            suspects = known | self._mask([rows for _, rows, verdict in verdicts if verdict != "case"])
        found = self._mask([rows for _, rows, verdict in verdicts if verdict == "summary"])
        # The few lines below a table's closing total are taken for summaries too.
        closing = [
            rows[0] for kind, rows, _ in verdicts if len(rows) == 1 and kind != "other" and found[rows[0]]
        ]
        if self.last and closing and max(closing) >= max(ENOUGH_ROWS, len(at) - COMPARED_ROWS - 1):
            below = at > max(closing)
            found |= below & outer & ~known
            suspects |= below & ~np.logical_and.reduce([self._blank(name) for name in self.outcomes])
        if (doubtful := suspects & ~found & ~known).any():
            raise doubt(locate(int(doubtful.argmax())))
        return found

    def _mask(self, groups: Sequence[Positions]) -> Mask:
        mask = np.zeros(len(self.frame), bool)
        for rows in groups:
            mask[rows] = True
        return mask

    def _families(self, known: Mask) -> Iterator[tuple[str, Positions]]:
        """The rows that share a summary's name in one column, with the kind of that name."""
        for column in self.frame.select(self.named):
            rows = column.str.contains(f"(?i)^{cell_pattern('|'.join(NAMES.values()))}$").arg_true()
            if column.name in self.numeric:
                rows = rows.filter(~column.gather(rows).str.contains("%"))
            words = column.gather(rows).str.strip_chars(" *=_:").str.to_lowercase()
            for kind, names in NAMES.items():
                if not len(rows):
                    break
                fits = words.str.contains(f"^{cell_pattern(names)}$")
                keys = words.filter(fits).str.extract(_key(kind)).fill_null("")
                for key in keys.unique(maintain_order=True):
                    family = rows.filter(fits).filter(keys == key).to_numpy().astype(np.intp)
                    # A name that half of the rows have is a category.
                    if len(family) == 1 or 2 * len(family) < len(known):
                        yield kind, family
                    elif self.last:
                        yield "unnamed", family[-1:]
                rows, words = rows.filter(~fits), words.filter(~fits)
        nameless = np.flatnonzero(self._blank(self.frame.columns[0]) & ~known)
        if self.frame.columns[0] not in self.outcomes and 0 < 3 * len(nameless) <= len(known):
            yield "unnamed", nameless

    def _judge(self, kind: str, rows: Positions, body: Mask, outer: bool) -> Verdict:
        """`outer` says that the rows stand above or below all the cases."""
        if self.outcomes and all(self._blank(name)[rows].all() for name in self.outcomes):
            return "summary" if kind != "unnamed" else "case"
        columns = [name for name in self.numeric if np.isfinite(self._values(name)[rows]).any()]
        columns = [name for name in columns if np.isfinite(self._values(name)[body]).any()]
        # Formulas that were never calculated are saved as zeros.
        zeros = [self._values(name) == 0 for name in columns]
        uncalculated = all(each[rows].all() for each in zeros) and not all(each[body].any() for each in zeros)
        if uncalculated and outer and kind in ("total", "mean", "count"):
            return "summary"
        far = sum(_is_far(self._values(name), rows, body) for name in columns)
        is_far = kind in ("total", "count", "group", "other") and 2 * far >= max(1, len(columns))
        if not is_far and any(self._is_class(name, rows, body) for name in self.outcomes):
            return "case"
        agreeing = sum(self._agrees(name, kind, rows, body, roughly=is_far) for name in columns)
        # A figure may agree by chance, so most must, unless the name or their size bears it out.
        enough = 2 * agreeing >= len(columns) and (
            agreeing > 1 or (len(columns) == 1 and kind in ("total", "mean"))
        )
        if agreeing and (enough or is_far or kind == "count"):
            return "summary"
        if kind in ("total", "count") and any(
            self._has_figures_among_words(n, rows, body) for n in self.named
        ):
            return "summary"
        complete = self.first and self.last
        if is_far and kind != "other":
            return "doubt" if complete else "summary"
        if len(rows) > 1 or kind in ("group", "unnamed"):
            return "case"
        if kind != "other" and self._is_odd(rows[0], body):
            return "summary" if outer else "doubt"
        # The figures cannot be checked against rows that are not at hand.
        if outer and not complete:
            return "summary" if kind in ("mean", "count") else "doubt"
        return "case"

    def _is_class(self, name: str, rows: Positions, body: Mask) -> bool:
        others = self.frame[name].filter(pl.Series(body)).drop_nulls()
        classes = others.unique()
        few = name not in self.numeric or len(classes) <= min(MAX_INFERRED_CLASSES, len(others) / 2)
        return few and self.frame[name].gather(rows).drop_nulls().is_in(classes.implode()).all()

    def _has_figures_among_words(self, name: str, rows: Positions, body: Mask) -> bool:
        cells = self.frame[name].gather(rows[:COMPARED_ROWS])
        if name in self.numeric or self.figures(cells).has_nulls():
            return False
        return not (self._blank(name) | np.isfinite(self._values(name)))[body].any()

    def _is_odd(self, row: int, body: Mask) -> bool:
        """Whether a row has a gap or a fraction in a column where no case has one."""
        if any(self._blank(name)[row] and not self._blank(name)[body].any() for name in self.named):
            return True
        fractions = (np.modf(self._values(name))[0] for name in self.numeric)
        return body.sum() >= ENOUGH_ROWS and any(
            abs(part[row]) > 0 and not (abs(part[body]) > 0).any() for part in fractions
        )

    def _agrees(self, name: str, kind: str, rows: Positions, body: Mask, *, roughly: bool) -> bool:
        """Whether the rows' figures in a column summarise all cases, or those next above or below them."""
        values = self._values(name)
        places = np.flatnonzero(body & np.isfinite(values))
        cases, rows = values[places], rows[np.isfinite(values[rows])]
        usual = np.unique(cases[:1000])
        # Among few different values, such as 0 and 1, figures agree by chance.
        if len(usual) <= min(MAX_INFERRED_CLASSES, len(cases) / 2) and np.isin(values[rows], usual).all():
            return False
        slack = _last_digit(cases) * np.sqrt(len(cases)) * (cases % 1 > 0).any()
        slack += ROUGHLY * roughly * np.abs(values[rows]).min()
        # Subtotals add up to the whole, however the rows are sorted.
        if np.sum in STATISTICS[kind] and len(rows) > 1 and _close(values[rows].sum(), cases.sum(), slack):
            return True
        cuts = [0, *np.searchsorted(places, rows[: COMPARED_ROWS + 1]), len(cases)]
        agreeing = []
        for number, figure in enumerate(values[rows[:COMPARED_ROWS]]):
            above, below = cases[cuts[number] : cuts[number + 1]], cases[cuts[number + 1] : cuts[number + 2]]
            rounding = (
                _last_digit(
                    np.array([figure, *cases[:99]] if kind != "mean" and figure % 1 == 0 else [figure])
                )
                / 2
            )
            agreeing.append(
                any(
                    _close(figure, statistic(part), rounding + slack * (statistic is np.sum))
                    for part in (cases, above, below)
                    for statistic in STATISTICS[kind]
                    if len(part) > 1 or (len(part) and len(rows) > 1 and statistic is np.sum)
                )
            )
        return 2 * sum(agreeing) > len(agreeing)


def _key(kind: str) -> str:
    """What rows must share to be judged together: "North Total" goes with "South Total"."""
    return r"\b(total|subtotal|sum|average|mean|count)\b" if kind == "group" else r"^([^ (]+)"


def _is_far(values: Floats, rows: Positions, body: Mask) -> bool:
    return bool(2 * (np.abs(values[rows]) > 2 * np.nanmax(np.abs(values[body]))).sum() > len(rows))


def _last_digit(values: Floats) -> float:
    """The unit to which the values seem rounded."""
    return next((10.0**-n for n in range(9) if (values[:200].round(n) == values[:200]).all()), 1e-9)


def _close(figure: float, exact: float, slack: float) -> bool:
    return bool(abs(figure - exact) <= slack + 1e-9 * abs(exact))


class _Suspect(NamedTuple):
    place: str
    row: int
    figures: Floats
    sums_above: Floats


@dataclass
class RunningSums:
    """Finds a total by its figures alone, under any name or none: the outcome and another column add up."""

    sums: Floats | float = 0.0
    rows: int = 0
    # The first row, the last, the one with the largest outcome, and the first that is far above all before it.
    suspects: dict[str, _Suspect] = field(default_factory=dict)

    def find(self, columns: Sequence[Floats], locate: Locate, *, last: bool) -> int | None:
        """Takes the next rows, outcomes first. Gives the total's row among them once they are the last."""
        outcome, start = columns[0], self.rows
        filled = np.flatnonzero(~np.isnan(outcome)) if np.isnan(outcome).any() else range(len(outcome))
        columns = [c if np.isfinite(c).all() else np.where(np.isfinite(c), c, 0) for c in columns]
        if len(filled):
            sizes = np.abs(columns[0])
            new = {"first": filled[0], "last": filled[-1], "largest": int(sizes.argmax())}
            jumps = np.flatnonzero(
                sizes[3:10_000] > 2 * np.maximum.accumulate(sizes[:9_999])[2:][: len(sizes[3:])]
            )
            new |= {"jump": int(jumps[0]) + 3} if len(jumps) and not start else {}
            for key, row in new.items():
                old = self.suspects.get(key)
                if not old or key == "last" or (key == "largest" and abs(outcome[row]) > abs(old.figures[0])):
                    figures = np.array([column[row] for column in columns])
                    above = self.sums + np.array([column[:row].sum() for column in columns])
                    self.suspects[key] = _Suspect(locate(int(row)), start + int(row), figures, above)
        self.sums, self.rows = self.sums + np.array([each.sum() for each in columns]), start + len(outcome)
        if not last or self.rows < 4:
            return None

        def adds_up(suspect: _Suspect, sums: Floats) -> bool:
            agrees = np.isclose(sums, suspect.figures, rtol=1e-4, atol=0) & (suspect.figures != 0)
            return bool(agrees[0] and agrees[1:].any()) and not _by_chance(columns[0], suspect.figures[0])

        for suspect in self.suspects.values():
            if adds_up(suspect, self.sums - suspect.figures):
                if suspect.row < start:
                    raise doubt(suspect.place)
                return suspect.row - start
        # A subtotal of unknown name may be one of many, which cannot all be found.
        for suspect in self.suspects.values():
            if suspect.row > 2 and adds_up(suspect, suspect.sums_above):
                raise doubt(suspect.place)
        return None


def _by_chance(outcomes: Floats, figure: float) -> bool:
    """Among few different values, such as 0 and 1, a small sum can come about by chance."""
    usual = np.unique(np.abs(outcomes[:1000]))
    return len(usual) <= MAX_INFERRED_CLASSES and abs(figure) <= 2 * usual[usual != abs(figure)].max(
        initial=1
    )
