"""When two ids, in tables of whatever types, are those of one case."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, cast

import numpy as np
import polars as pl

from truerate.encoding.labels import spelling
from truerate.engine.batch import Array
from truerate.engine.threads import map_chunks
from truerate.errors import InputError, flag, quoted
from truerate.io.readers.dates import read_dates
from truerate.io.table import locate_row

# Spark's joins use these too, so they must mean the same in Java.
WHOLE_WITH_POINT = r"^(-?(?:0|[1-9][0-9]*))\.0+$"
ISO_DATE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:|$)"
# A join is a mistake if it matches less than this share of the smaller side.
FEW_MATCHES = 0.1
FILL_IN = "Fill it in, so that it is known which rows belong together."
_GLANCE = 200
# Multiplying by an odd number spreads integers over 64 bits, and merges none.
_ODD = 0x9E3779B97F4A7C15


def plain_ids(ids: pl.Series) -> pl.Series:
    """Integers, time stamps or text without needless differences, with null for a gap."""
    if ids.dtype.is_integer() or ids.dtype.is_temporal():
        return ids
    if ids.dtype.is_float():
        ids = ids.fill_nan(None)
        if (whole := ids.cast(pl.Int64, strict=False)).cast(ids.dtype).equals(ids):
            return whole
    text = ids.bin.encode("hex") if ids.dtype == pl.Binary else ids.cast(pl.String)
    if (whole_text := as_integers(text)) is not None:
        return whole_text
    # Most ids need no cleaning: they have only visible ASCII, and no point.
    if text.str.contains(r"^[!-\-/-~]+$").all():
        return text
    text = text.str.strip_chars().str.normalize("NFC").replace("", None).str.replace(WHOLE_WITH_POINT, "$1")
    return text if (whole_text := as_integers(text)) is None else whole_text


def as_integers(text: pl.Series) -> pl.Series | None:
    """None unless every id is an integer, written in the one plain way."""
    for part in (text.head(_GLANCE), text):
        if (whole := part.cast(pl.Int64, strict=False)).null_count() > part.null_count():
            return None
    # 07 and +7 are other ids than 7. Such text sorts before "1", so only that needs comparing.
    doubtful = text < "1"
    return whole if whole.filter(doubtful).cast(pl.String).equals(text.filter(doubtful)) else None


def refuse_rounded(ids: pl.Series, place: str) -> None:
    if ids.dtype.is_float() and len(rounded := ids.filter(ids.fill_nan(0).abs() >= _exact_below(ids))):
        raise rounded_ids(place, ids.name, rounded[0])


def _exact_below(ids: pl.Series) -> float:
    return 2.0 ** (53 if ids.dtype == pl.Float64 else 24)


def rounded_ids(place: str, name: str, value: float) -> InputError:
    return InputError(
        f"In {place}, {quoted(name)} holds floats as large as {value:g}, which have lost their last digits and "
        "may match another case. Store the ids as integers or text."
    )


def in_one_type(sides: Sequence[pl.Series], *, of_one_table: bool = False) -> pl.Series:
    """The plain ids of several tables or batches, end to end."""
    types = {side.dtype for side in sides}
    if len(types) > 1 and all(each.is_integer() for each in types):
        sides = [side.cast(pl.Int128 if types & {pl.UInt64, pl.Int128} else pl.Int64) for side in sides]
    elif len(types if of_one_table else sides) > 1 and (stamps := _as_stamps(sides)):
        sides = stamps
    elif len(types) > 1:
        sides = [side.cast(pl.String) for side in sides]
    return pl.concat(sides, rechunk=False)


def _as_stamps(sides: Sequence[pl.Series]) -> list[pl.Series]:
    """In UTC, with a date as its midnight. Empty unless every side holds dates."""
    if not any(
        side.dtype in (pl.Date, pl.Datetime)
        or (side.dtype == pl.String and side.head(_GLANCE).str.contains(ISO_DATE).all())
        for side in sides
    ):
        return []
    stamps = []
    for side in sides:
        dates = side
        if side.dtype == pl.String:
            with suppress(InputError):
                read = read_dates(side, locate_row, required=False)
                dates = side if read is None else read
        if dates.dtype not in (pl.Date, pl.Datetime):
            return []
        stamps.append(dates.cast(pl.Datetime("us")))
    return stamps


def numbered(ids: pl.Series) -> tuple[Array, int]:
    """A number for each distinct id, and a bound on the numbers that is at most a few times the rows."""
    ids = ids.to_physical()
    kind = np.int32 if len(ids) < 2**28 else np.int64
    if not len(ids):
        return np.empty(0, kind), 0
    if ids.dtype.is_integer() and len(ids) > ids.null_count():
        low, high = cast(int, ids.min()), cast(int, ids.max())
        if high - low < 4 * len(ids) and -(2**62) < low < 2**62:
            codes, start = np.empty(len(ids), kind), 0
            for part in ids.get_chunks():
                values = part.cast(pl.Int64).fill_null(high + 1).to_numpy()
                np.subtract(values, low, out=codes[start : (start := start + len(part))], casting="unsafe")
            return codes, high - low + 2
    return _first_rows(ids, kind), len(ids)


def _first_rows(ids: pl.Series, kind: Any) -> Array:
    """The first row with each row's id. Sorting hashes with the row packed in is faster than a hash table."""
    rows, bits = len(ids), len(ids).bit_length()
    is_exact = ids.dtype in (pl.Int32, pl.Int64) and not ids.has_nulls() and bits <= 32
    low = cast(int, ids.min()) if is_exact else 0
    fits = is_exact and (cast(int, ids.max()) - low).bit_length() + bits <= 64
    # What tells apart ids with the same shortened hash: the rest of an integer, or else 64 bits of another hash.
    packed, rest = (
        np.empty(rows, np.uint64),
        np.empty(rows * (not fits), np.uint32 if is_exact else np.uint64),
    )

    def pack(part: slice) -> None:
        if not is_exact:
            short, rest[part] = ids[part].hash(0).to_numpy() >> bits, ids[part].hash(1).to_numpy()
        elif fits:
            short = (ids[part].cast(pl.Int64).to_numpy() - low).view(np.uint64)
        else:
            mixed = ids[part].cast(pl.Int64).to_numpy().view(np.uint64) * np.uint64(_ODD)
            short, rest[part] = mixed >> bits, mixed
        packed[part] = short << bits | np.arange(*part.indices(rows), dtype=np.uint64)

    map_chunks(pack, rows)
    packed.sort()
    first = np.empty(rows, kind)

    def spread(part: slice) -> None:
        hashes, own = packed[part] >> bits, (packed[part] & ((1 << bits) - 1)).view(np.int64)
        opens = np.flatnonzero(hashes[1:] != hashes[:-1]) + 1
        opener = int(packed[packed.searchsorted(hashes[0] << bits)]) & ((1 << bits) - 1)
        first[own] = np.repeat(np.append(opener, own[opens]), np.diff(opens, prepend=0, append=len(own)))

    map_chunks(spread, rows)
    if fits:
        return first
    clashes = map_chunks(lambda part: np.flatnonzero(rest.take(first[part]) != rest[part]) + part.start, rows)
    if len(wrong := np.concatenate(clashes)):
        again = pl.DataFrame({"rest": rest[wrong], "opener": first[wrong], "row": wrong})
        first[wrong] = again.select(pl.col("row").first().over("rest", "opener")).to_series().to_numpy()
    return first


def together(first: tuple[Array, int], second: tuple[Array, int]) -> tuple[Array, int]:
    """A number for each distinct pair, from what `numbered` gives for two columns."""
    return numbered(pl.Series(first[0].astype(np.int64) * second[1] + second[0]))


def repeated(codes: Array, size: int) -> tuple[int, int] | None:
    """The first two rows with the same number, if there are any."""
    seen = np.zeros(size, bool)
    seen[codes] = True
    if np.count_nonzero(seen) == len(codes):
        return None
    second = int((~pl.Series(codes).is_first_distinct()).arg_true()[0])
    return int(np.argmax(codes == codes[second])), second


def named_id(values: dict[str, Any]) -> str:
    return " and ".join(
        f"{name} {quoted(spelling(value).removesuffix(' 00:00:00'))}" for name, value in values.items()
    )


def predicted_twice(case: str, whose: str, places: str, extras: Any) -> InputError:
    """`extras` are the options that were given."""
    remedy = (
        "Give each case once in a fold."
        if "repeat" in extras
        else f"If the folds were repeated, add {flag('repeat')}."
        if "fold" in extras
        else f"Give each case once, or add a column to {flag('row')}. For repeated folds, add --fold and --repeat."
        if whose
        else f"Give each case once, or add a column to {flag('row')}. If the rows are of several models, add "
        f"{flag('model_column')} or {flag('model_per_file')}; if of repeated folds, --fold and --repeat."
    )
    return InputError(
        f"The case with {case} is predicted twice{' in one fold' * ('fold' in extras)}{whose}{places}. {remedy}"
    )


def two_outcomes(case: str, places: str) -> InputError:
    return InputError(
        f"The case with {case} has two outcomes{places}. Keep one, or add a column to {flag('row')}."
    )


def few_matches(matched: int, sides: Sequence[tuple[str, int, str]], *, of_models: bool) -> InputError:
    """Each side is its name, its number of ids, and one of them that the other lacks."""
    (ours, own_ids, own), (theirs, their_ids, their) = sides
    hint = "If these are one model, write its name alike in every row. " if of_models else ""
    return InputError(
        f"{f'Only {matched:,}' if matched else 'None'} of the {own_ids:,} ids in {ours} "
        f"{'are' if matched > 1 else 'is'} among the {their_ids:,} in {theirs}. The first has {own}, and the "
        f"second {their}. {hint}Write the ids alike, and check {flag('row')}; if so few cases really are "
        "in both, keep just those in one of them."
    )
