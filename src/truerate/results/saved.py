"""Numbers as strict JSON holds them: undefined is null, and infinity is text."""

import math
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints, is_typeddict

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


def decode(value: Any, kind: Any) -> Any:
    """Only its declared type tells whether a null is NaN, and whether "inf" is a number or a class's name."""
    if kind is float:
        return math.nan if value is None else _INFINITIES.get(value, value)
    if isinstance(value, list) and (of_items := _item_kind(kind)):
        return [decode(item, of_items) for item in value]
    if isinstance(value, dict) and (declared := _fields(kind)):
        return {
            key: item if type(item) is float else decode(item, declared.get(key))
            for key, item in value.items()
        }
    return value


@cache
def _item_kind(kind: Any) -> Any:
    return get_args(kind)[0] if get_origin(kind) is list else None


@cache
def _fields(kind: Any) -> dict[str, Any]:
    """Of a TypedDict, or of one that may be None."""
    return next((get_type_hints(each) for each in (kind, *get_args(kind)) if is_typeddict(each)), {})
