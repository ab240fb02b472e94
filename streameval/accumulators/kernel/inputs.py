"""Numbers and columns in the forms that the kernel takes."""

from typing import Any

import numpy as np

MAX_WEIGHT = 1e100  # Squares and products of summed weights stay finite.

_NAN = float("nan")
_FLOAT64 = np.dtype(np.float64)
_NUMBERS = frozenset({int, bool, np.float64, np.float32, np.float16, np.int64, np.int32})


def is_lone_tensor(value: Any) -> bool:
    return hasattr(value, "numel") and value.numel() == 1


def number(value: Any) -> float:
    """`value` if it is of a common type of number, and otherwise NaN."""
    if isinstance(value, float):
        return float(value)
    if type(value) in _NUMBERS:
        try:
            return float(value)
        except OverflowError:
            pass
    return number(value.item()) if is_lone_tensor(value) else _NAN


def as_floats(column: Any) -> Any:
    """A checked array as float64. None stays None."""
    if column is None or (column.dtype is _FLOAT64 and column.flags.aligned):
        return column
    return column.astype(_FLOAT64)


def views(*columns: Any) -> list[Any]:
    """Arrays for a loop. Uncompiled, it must get Python's numbers from them, not NumPy's."""
    return [None if column is None else column.data for column in columns]
