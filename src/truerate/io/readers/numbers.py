"""Numbers as people write them: decimal commas, thousands marks, percentages and gaps."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import and_

import polars as pl

from truerate.errors import InputError, flag, quoted
from truerate.io.readers.read_state import Locate
from truerate.io.series import is_blank, is_text
from truerate.limits import MAX_COUNT
from truerate.options import ReadOptions, as_list

USUAL_GAPS = (
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "<na>",
    "nan",
    "nat",
    "null",
    "none",
    "?",
    "-",
    "–",
    "—",
    ".",
    "\\n",
)
MARK_NAMES = {".": "decimal point", ",": "decimal comma"}
OTHER_MARK = {".": ",", ",": "."}
CURRENCY = "[$€£¥₹]"
# 1,278 and 1.278 are each a fraction in one country and a thousand times that in another.
EITHER_WAY = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}%?$"
MONTH = r"^\s*(?:[01]?[0-9]\.(?:19|20)[0-9]{2}|(?:19|20)[0-9]{2}\.[01][0-9])\s*$"


def _pattern(mark: str) -> str:
    """A number with this decimal mark."""
    whole = f"[0-9]+|[1-9][0-9]{{0,2}}(?:[{OTHER_MARK[mark]} '’][0-9]{{3}})+"
    if mark == ".":
        whole += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # lakhs and crores
    return f"^[+-]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+|%)?$"


def _undressed(text: pl.Series) -> pl.Series:
    """Without currency signs and odd spaces, and with a plain minus in front of what is negative."""
    if not text.str.contains(r"[^0-9.,eE%+-]|-$").any():
        return text
    # A sign such as ½ or ² must not turn into digits.
    plain = text.str.replace_all(r"\p{No}", "x").str.normalize("NFKC").str.strip_chars()
    if plain.str.extract(f"({CURRENCY})").drop_nulls().n_unique() == 1:
        plain = plain.str.replace(rf"^([-−+(]?){CURRENCY} ?([-−0-9.,])", "$1$2")
        plain = plain.str.replace(rf"([0-9]) ?{CURRENCY}$", "$1")
    plain = plain.str.replace(r"^(?:[−–](.+)|\((.+)\)|([0-9].*)-)$", "-$1$2$3")
    return plain.str.replace(r" %$", "%").str.replace("−", "-", literal=True)


def _evidence(text: pl.Series) -> dict[str, int]:
    """How many cells can only be read with each decimal mark."""
    plain = _undressed(text.drop_nulls())
    point, comma = (plain.str.contains(_pattern(mark)) for mark in ".,")
    return {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}


def looks_numeric(text: pl.Series) -> pl.Series:
    """Which cells are a number with one decimal mark or the other."""
    return _undressed(text).str.contains(f"{_pattern('.')}|{_pattern(',')}").fill_null(False)


def is_gap(text: pl.Series, options: ReadOptions) -> pl.Series:
    given = options.missing_values
    spellings = USUAL_GAPS if given is None else [str(each).strip().lower() for each in as_list(given)]
    return text.str.strip_chars().str.to_lowercase().is_in(["", *spellings]).fill_null(True)


def is_numeric(text: pl.Series, options: ReadOptions) -> bool:
    """Whether most of a column's cells, gaps aside, are numbers."""
    filled = text.filter(~is_gap(text, options))
    # The usual columns are settled without the long pattern, which takes milliseconds to compile.
    if 2 * filled.cast(pl.Float64, strict=False).count() > len(filled):
        return True
    if 2 * filled.str.contains("[A-DF-Za-df-z]").sum() >= len(filled):
        return False
    return 2 * looks_numeric(filled).sum() > len(filled)


def marks_in(columns: Iterable[pl.Series]) -> frozenset[str]:
    """The decimal marks that some columns of numbers show beyond doubt. 03.2024 may be a month."""
    telling = (text for text in columns if text.str.contains("[.,]").any())
    evidence = (_evidence(text.filter(~text.str.contains(MONTH))) for text in telling)
    return frozenset(mark for counts in evidence for mark, cells in counts.items() if cells)


@dataclass
class NumberReader:
    """Reads the numbers of one file. Each column keeps one decimal mark from its first batch to its last."""

    options: ReadOptions
    found: Callable[[str], None] = lambda finding: None
    separator: str | None = None
    # The marks that the first rows show, in the columns that are read as numbers.
    seen: frozenset[str] = frozenset()
    marks: dict[str, str] = field(default_factory=dict)
    large: dict[str, pl.Series] = field(default_factory=dict)

    def file_mark(self) -> str | None:
        """The mark of a column whose own cells leave it open, if the other columns settle it."""
        if self.options.decimal:
            return self.options.decimal
        if "," in self.seen:
            return "," if len(self.seen) == 1 and self.separator not in (",", None) else None
        return "." if self.seen or self.separator not in (";", "\t") else None

    def shared_mark(self, columns: Iterable[str]) -> str | None:
        """The one mark of all these columns, if there is one."""
        marks = {self.marks.get(column) or self.file_mark() for column in columns}
        return marks.pop() if len(marks) == 1 else None

    def settle(self, column: str, mark: str) -> None:
        self.marks[column] = mark
        if mark == "," and not self.options.decimal:
            self.found("decimal commas")

    def read(self, series: pl.Series, locate: Locate, outcomes: Sequence[pl.Series] = ()) -> pl.Series:
        """The "number" role: floats with null for a gap. Any other cell is an error."""
        if is_text(series):
            series = series.cast(pl.String)
            values, strays = self.parse(series, locate, outcomes)
            if len(strays):
                raise self.refusal(series, strays[0], locate)
        elif series.dtype.is_numeric() or series.dtype in (pl.Boolean, pl.Null):
            values = self.without_gaps(series if series.dtype == pl.Float32 else series.cast(pl.Float64))
        else:
            raise InputError(
                f"Column {quoted(series.name)} holds values of type {series.dtype}, and must hold numbers. "
                "Name another column, or convert this one."
            )
        if not series.dtype.is_float() and has_large(values):
            self._keep_apart(series, values, locate)
        return values

    def without_gaps(self, values: pl.Series) -> pl.Series:
        """Null for NaN, and for a number such as -999 that the user says is a gap."""
        if values.dtype.is_float() and math.isnan(values.sum()):
            values = values.fill_nan(None)
        if self.options.missing_values is not None:
            spellings = pl.Series(
                [str(each) for each in as_list(self.options.missing_values)], dtype=pl.String
            )
            codes = spellings.cast(values.dtype, strict=False).drop_nulls()
            if len(codes):
                values = values.set(values.is_in(codes.implode()).fill_null(False), None)
        return values

    def parse(
        self, text: pl.Series, locate: Locate, outcomes: Sequence[pl.Series] = ()
    ) -> tuple[pl.Series, pl.Series]:
        """The numbers in some text, and the rows that have an outcome but neither a number nor a gap."""
        mark = self.options.decimal or self.marks.get(text.name) or self._choose_mark(text, locate)
        values = _plain_numbers(text, mark)
        rest = (values.is_null() & text.is_not_null()).arg_true()
        if len(rest):
            rest = rest.filter(~is_gap(text.gather(rest), self.options))
        if len(rest):
            dressed = self._dressed_numbers(text.gather(rest), mark)
            values = values.scatter(rest, dressed)
            rest = rest.filter(dressed.is_null())
        if len(rest) and outcomes:
            rest = rest.filter(~reduce(and_, (is_blank(outcome.gather(rest)) for outcome in outcomes)))
        return self.without_gaps(values), rest

    def refusal(self, text: pl.Series, row: int, locate: Locate) -> InputError:
        cause = f"{locate(row)}, column {quoted(text.name)}: {quoted(text[row])} is not a number"
        mark = self.options.decimal or self.marks.get(text.name)
        if mark and looks_numeric(text.slice(row, 1))[0]:
            return InputError(
                f"{cause} with a {MARK_NAMES[mark]}, as the column is read. "
                f"Use one decimal mark throughout, and name it with {flag('decimal')}."
            )
        return InputError(f"{cause}. Correct it or, if it means a gap, list it in {flag('missing_values')}.")

    def _choose_mark(self, text: pl.Series, locate: Locate) -> str:
        marked = text.filter(text.str.contains(r"[0-9][.,]|[.,][0-9]"))
        if not len(marked):
            return "."
        evidence = _evidence(marked.head(1000))
        if not any(evidence.values()):
            evidence = _evidence(marked.unique())
        if any(evidence.values()):
            self.settle(text.name, max(evidence, key=evidence.__getitem__))
            return self.marks[text.name]
        doubtful = _undressed(marked).str.contains(EITHER_WAY)
        if not doubtful.any():
            return "."
        mark = self.file_mark()
        # That a file shows no decimal comma is enough to trust a point, but not to drop a comma.
        with_comma = marked.filter(doubtful).str.contains(",", literal=True).any()
        # With tabs, three decimals in every cell are a fixed format; beside 839, though, 1.278 is in doubt.
        if self.separator == "\t" and not self.seen and len(marked) == looks_numeric(text).sum():
            mark = "."
        if mark is None or (with_comma and not self.seen):
            cell = marked.filter(doubtful)[0]
            raise InputError(
                f"{locate(text.index_of(cell) or 0)}, column {quoted(text.name)}: {quoted(cell)} may have a "
                f"decimal mark or a thousands mark. Say which the decimal mark is with {flag('decimal')}."
            )
        self.settle(text.name, mark)
        return mark

    def _dressed_numbers(self, text: pl.Series, mark: str) -> pl.Series:
        bare = _plain_numbers(text.str.strip_chars().str.replace(r"([0-9])%$", "${1}e-2"), mark)
        rest = bare.is_null().arg_true()
        if len(rest):
            plain = _undressed(text.gather(rest))
            plain = plain.set(~plain.str.contains(_pattern(mark)), None)
            digits = plain.str.replace_all(f"[{OTHER_MARK[mark]} '’]", "")
            if (digits != plain).any():
                self.found(f"thousands marks in {quoted(text.name)}")
            # An exponent gives the very float that 0.127 would; dividing 12.7 by 100 may not.
            bare = bare.scatter(rest, _plain_numbers(digits.str.replace("%", "e-2", literal=True), mark))
        if (text.str.contains("%", literal=True) & bare.is_not_null()).any():
            self.found(f"percentages in {quoted(text.name)}")
        return bare

    def _keep_apart(self, series: pl.Series, values: pl.Series, locate: Locate) -> None:
        """Refuse whole numbers that differ but round to one float."""
        rows = (values.abs() >= MAX_COUNT).arg_true()
        exact = series.gather(rows).cast(pl.String).str.strip_chars().cast(pl.Int128, strict=False)
        known = pl.concat([self.large.get(series.name, exact.clear()), exact]).drop_nulls().unique()
        self.large[series.name] = known
        merged = known.filter(known.cast(pl.Float64).is_duplicated())
        if len(merged):
            row = rows.filter(exact.is_in(merged.implode()))[0]
            raise InputError(
                f"{locate(row)}, column {quoted(series.name)}: {quoted(series[row])} is too large for a "
                "float to tell it from its neighbour in the column. Subtract a constant, or use ranks."
            )


def has_large(values: pl.Series) -> bool:
    """Whether a float column reaches the size from which whole numbers are rounded."""
    return any(isinstance(end, float) and abs(end) >= MAX_COUNT for end in (values.min(), values.max()))


def _plain_numbers(text: pl.Series, mark: str) -> pl.Series:
    if mark == ".":
        return text.cast(pl.Float64, strict=False)
    cell = pl.first()
    swapped = cell.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    without_point = pl.when(~cell.str.contains(".", literal=True)).then(swapped)
    return text.to_frame().lazy().select(without_point).collect().to_series()
