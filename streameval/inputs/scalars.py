"""Reading the usual types of number quickly. Anything else is left for `values` to check."""

from typing import Any

import numpy as np

from streameval.inputs.values import MAX_WEIGHT

FEW = 128  # Up to so many rows are quicker to check one by one than with NumPy.

_FEW, _MAX_WEIGHT = FEW, MAX_WEIGHT  # As C numbers.
_NAN = float("nan")
_ARRAY = np.ndarray
_NUMBERS = frozenset({int, bool, np.float64, np.float32, np.float16, np.int64, np.int32})


def is_lone_tensor(value: Any) -> bool:
    return hasattr(value, "numel") and value.numel() == 1


def number(value: Any) -> float:
    """`value` if it is of a common type of number, and otherwise NaN."""
    if type(value) is float:
        return value
    if type(value) in _NUMBERS:
        try:
            return float(value)
        except OverflowError:
            pass
    return number(value.item()) if is_lone_tensor(value) else _NAN


def usual_weight(value: Any) -> float:
    """`value` if it is a weight above 0 of a common type, and otherwise 0."""
    weight = value if type(value) is float else number(value)
    return weight if 0 < weight <= _MAX_WEIGHT else 0.0


def short_list(column: Any) -> list[Any] | None:
    """A short column as a list of its own, and any other as None."""
    if type(column) is list:
        return column[:] if len(column) <= _FEW else None
    if type(column) is _ARRAY:
        is_time = column.dtype.kind in "mM"  # These would pass as ints.
        is_short = column.ndim == 1 and len(column) <= _FEW and not is_time
    elif hasattr(column, "numel"):  # A tensor's shape is slow to get.
        items = column.tolist() if column.numel() <= _FEW else None
        return items if type(items) is list else None
    else:
        shape: tuple[int, ...] = getattr(column, "shape", ())
        is_short = len(shape) == 1 and shape[0] <= _FEW and hasattr(column, "tolist")
    return column.tolist() if is_short else None
