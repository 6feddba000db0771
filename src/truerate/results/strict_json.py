"""Numbers as strict JSON holds them: undefined is null, and infinity is text."""

import math
from typing import Any

# The keys under which users' own text stands, where "inf" is a word and not a number.
_TEXT_KEYS = frozenset(
    {
        *(
            "actual",
            "baseline",
            "classes",
            "column",
            "features",
            "fold",
            "label",
            "left_out",
            "model",
            "models",
        ),
        *("negative", "positive", "predicted", "segment", "source", "target", "text", "columns", "by"),
    }
)
_PLAIN = frozenset({str, int, bool, type(None)})
_INFINITIES = {"inf": math.inf, "-inf": -math.inf}


def encode(value: Any) -> Any:
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, dict):
        encoded = value.copy()
        for key, item in value.items():
            # Tables have many cells, and nearly all need nothing done. Only a finite float less itself is 0.
            if (kind := type(item)) not in _PLAIN and (kind is not float or item - item):
                encoded[key] = encode(item)
        return encoded
    if isinstance(value, list | tuple):
        return list(map(encode, value))
    return value


def decode(value: Any) -> Any:
    if isinstance(value, str):
        return _INFINITIES.get(value, value)
    if isinstance(value, dict):
        # A rule's `=` and `!=` conditions hold a category under "value".
        if value.get("op") in ("=", "!="):
            return value
        return {key: item if key in _TEXT_KEYS else decode(item) for key, item in value.items()}
    if isinstance(value, list):
        return [decode(item) for item in value]
    return value
