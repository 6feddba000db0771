"""Text with few different values as categories, so that its rows are hashed once and not at every step."""

import re
from collections.abc import Collection

import polars as pl

from truerate.engine.threads import thread_map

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
    # Polars would take a name such as ^a.*$ for a pattern.
    texts, frame = [columns[at].alias("text") for at in places], frame.clone()
    for at, coded in zip(places, thread_map(_as_enum, texts, frame.height * len(texts)), strict=True):
        frame.replace_column(at, coded.alias(columns[at].name))
    return frame


def _as_enum(text: pl.Series) -> pl.Series:
    values = text.gather_every(len(text) // _SAMPLED_ROWS).unique().drop_nulls()
    while 0 < len(values) <= FEW_VALUES and all(map(_PLAIN_WORDS.fullmatch, values.to_list())):
        coded = text.cast(pl.Enum(values), strict=False)
        if coded.null_count() == text.null_count():
            return coded
        # The sample missed some rare values.
        values = pl.concat([values, text.filter(coded.is_null()).unique().drop_nulls()])
    return text
