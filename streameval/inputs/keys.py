"""The keys of groups: checking them, ordering them and storing them."""

import datetime
import enum
import math
import numbers
import operator
import reprlib
from collections.abc import Hashable
from typing import Any

import numpy as np

from streameval.inputs.columns import (
    Codes,
    as_array,
    as_column,
    check_lengths,
    check_row,
    checked,
    encode,
)
from streameval.inputs.values import unwrapped

Key = Hashable


class Special(enum.Enum):
    """Names for what is not the group of one key."""

    OVERFLOW = "(overflow)"
    TOTAL = "(total)"

    def __repr__(self) -> str:
        return self.value

    __str__ = __repr__


def as_key(value: Any) -> Key:
    """A key in plain types. Whole floats become ints, and every kind of missing value is None."""
    return tuple(map(_as_part, value)) if isinstance(value, tuple) else _as_part(value)


def _as_part(value: Any) -> Key:
    if type(value) in (str, int, bool) or value is None:
        return value  # type: ignore[no-any-return]
    if isinstance(value, np.datetime64) and not isinstance(value.item(), datetime.date):
        value = value.astype("datetime64[us]")
    value = unwrapped(value)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool):
        return value
    if isinstance(value, numbers.Real) and abs(value) != math.inf:
        if value != value:
            return None
        return operator.index(math.floor(value)) if value % 1 == 0 else float(value)
    if isinstance(value, datetime.datetime):  # As elsewhere, a time with no zone is in UTC.
        value = value.astimezone(datetime.UTC) if value.tzinfo else value
        return datetime.datetime.combine(value.date(), value.time())
    if isinstance(value, datetime.date):
        return value
    raise TypeError(
        f"key {reprlib.repr(value)} is not a str, a finite number, a date, a time, None or a "
        "tuple of those: convert it with str()"
    )


_RANKS = {bool: 0, int: 0, float: 0, str: 1, datetime.date: 2, datetime.datetime: 3, type(None): 4}


def sort_key(key: Any) -> tuple[Any, ...]:
    """An order for keys of any mix of types: numbers, text, dates, times, None, then tuples."""
    if type(key) is tuple:
        return 5, tuple(map(sort_key, key))
    return _RANKS[type(key)], key


def key_to_json(key: Any, *, tagged: bool = False) -> Any:
    """A JSON-safe key. If `tagged`, dates stay apart from text, for `key_from_json`."""
    if type(key) is tuple:
        return [key_to_json(part, tagged=tagged) for part in key]
    if isinstance(key, datetime.date):
        return {type(key).__name__: key.isoformat()} if tagged else key.isoformat()
    return key


def key_from_json(stored: Any) -> Key:
    if type(stored) is list:
        return as_key(tuple(map(key_from_json, stored)))
    if type(stored) is dict:
        [(kind, text)] = stored.items()
        stored = {"date": datetime.date, "datetime": datetime.datetime}[kind].fromisoformat(text)
    return as_key(stored)


def _is_one_key(values: Any) -> bool:
    return isinstance(values, str) or not hasattr(values, "__len__")


def key_column(values: Any) -> tuple[Codes | None, list[Key]]:
    """A code for each row, and the key that each code stands for. One key for all has no codes."""
    if _is_one_key(values):
        return None, [as_key(values)]
    columns = _columns(values)
    if columns is None:
        return _single_column(values)
    parts = [_single_column(column) for column in columns]
    check_lengths(**{f"key[{at}]": codes for at, (codes, _) in enumerate(parts)})
    codes, keys = parts[0][0], [(key,) for key in parts[0][1]]
    for more, names in parts[1:]:
        codes, pairs = encode(codes.astype(np.int64) * len(names) + more, "key")
        keys = [(*keys[pair // len(names)], names[pair % len(names)]) for pair in pairs]
    return codes, list(map(as_key, keys))


def _columns(values: Any) -> list[Any] | None:
    """The columns of tuple keys, if they are given as columns."""
    if hasattr(values, "columns"):
        names = values.column_names if hasattr(values, "num_rows") else values.columns
        return [values[name] for name in names] or None
    if isinstance(values, tuple) and values:
        if any(map(_is_one_key, values)):
            raise TypeError(
                f"key {reprlib.repr(values)} could be one key or a column: give a list with a key "
                "for each row, or a tuple of columns"
            )
        return None if any(isinstance(part, tuple) for part in values) else list(values)
    if len(getattr(values, "shape", ())) == 2 and values.shape[1] > 1:
        return list(as_array(values).T)
    return None


def _may_repeat(key: Any) -> bool:
    """Whether it has a local time that comes twice as clocks go back. Python calls those equal."""
    if isinstance(key, tuple):
        return any(map(_may_repeat, key))
    if not isinstance(key, datetime.datetime) or key.tzinfo is None:
        return False
    return key.utcoffset() != key.replace(fold=1 - key.fold).utcoffset()


def _single_column(values: Any) -> tuple[Codes, list[Key]]:
    # As arrays, large ints beside nulls would be rounded to floats.
    if callable(getattr(values, "null_count", None)) and values.null_count():
        values = values.to_list()
    if hasattr(values, "factorize") and not isinstance(values.dtype, np.dtype):
        codes, found = values.factorize(use_na_sentinel=False)
        codes, distinct = codes.astype(np.int32), list(found)
    else:
        codes, distinct = encode(list(values) if isinstance(values, tuple) else values, "key")
    if set(map(type, distinct)) <= {str, int}:
        return codes, distinct
    if any(map(_may_repeat, distinct)):
        items = values if isinstance(values, list | tuple) else as_column(values, "key").tolist()
        return encode([check_row(as_key, x, row, "key") for row, x in enumerate(items)], "key")
    keys = checked(codes, distinct, "key", as_key)
    places = dict.fromkeys(keys, 0)
    if len(places) == len(keys):
        return codes, keys
    places = {key: place for place, key in enumerate(places)}  # Such as NaN beside None.
    return np.array([places[key] for key in keys], np.int32)[codes], list(places)
