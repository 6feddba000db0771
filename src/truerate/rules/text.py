"""Text with few different values as categories, so that its rows are hashed once and not at every step."""

import re
from collections.abc import Collection

import polars as pl

from truerate.io.series import without_nulls

# The codes of so many values, and one more for the gaps, fit a byte.
FEW_VALUES = 254
_SAMPLED_ROWS, _FEW_ROWS = 2_000, 20_000
# Reading a table strips text, empties blank cells and finds dates, none of which can change such a value.
_PLAIN_WORDS = re.compile(r"[^\d\s](?:\D*[^\d\s])?")


def words_as_categories(frame: pl.DataFrame, names: Collection[str]) -> pl.DataFrame:
    """The frame with those of the named columns that hold only a few plain words as an Enum."""
    if frame.height < _FEW_ROWS:
        return frame
    columns = frame.get_columns()
    places = [at for at, each in enumerate(columns) if each.dtype == pl.String and each.name in names]
    # One query for all columns is quicker than one for each. By place, since a name may look like a pattern.
    samples = frame.select(pl.nth(places).gather_every(frame.height // _SAMPLED_ROWS).unique().implode())
    values = {at: without_nulls(sample[0]) for at, sample in zip(places, samples, strict=True)}
    original, frame = frame, frame.clone()
    while values := {at: each for at, each in values.items() if _are_few_words(each)}:
        casts = original.select(pl.nth(at).cast(pl.Enum(each), strict=False) for at, each in values.items())
        for at, coded in zip([*values], casts, strict=True):
            if coded.null_count() == columns[at].null_count():
                frame.replace_column(at, coded)
                del values[at]
            else:
                # The sample missed some rare values.
                missed = columns[at].alias("text").filter(coded.alias("text").is_null())
                values[at] = values[at].append(missed.unique().drop_nulls())
    return frame


def _are_few_words(values: pl.Series) -> bool:
    return 0 < len(values) <= FEW_VALUES and all(map(_PLAIN_WORDS.fullmatch, values.to_list()))
