"""Checking one label, score or weight."""

import math
import numbers
import operator
import reprlib
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

MAX_WEIGHT = 1e100  # Squares and products of summed weights stay finite.

Label = int | str


def unwrapped(value: Any) -> Any:
    """The Python value in a NumPy or Arrow scalar, or in an array or tensor of one element."""
    if hasattr(value, "as_py"):
        return value.as_py()
    if hasattr(value, "item") and math.prod(getattr(value, "shape", ())) == 1:
        if getattr(value, "mask", False):
            return None
        return value.item()
    return value


def as_label(value: Any) -> Label:
    """A label as an int or a str, so that 1, 1.0 and True are one label."""
    value = unwrapped(value)
    if isinstance(value, str):
        return str.__str__(value)
    if not isinstance(value, numbers.Real | Decimal):
        fault = TypeError if value is not None else ValueError
        raise fault(f"label {reprlib.repr(value)} is not a bool, an int or a str")
    if value != value:
        raise ValueError("the label is NaN: leave out samples that have no label")
    if abs(value) == math.inf or value != math.floor(value):
        raise ValueError(
            f"label {value!r} is not a whole number: if it is a score, swap the arguments, "
            "since y_true comes before y_pred"
        )
    return operator.index(math.floor(value))


def as_number(value: Any, name: str = "value") -> float:
    """Any float but NaN."""
    value = unwrapped(value)
    if not isinstance(value, numbers.Real | Decimal):
        fault = TypeError if value is not None else ValueError
        raise fault(f"{name} {reprlib.repr(value)} is not a number")
    try:
        number = float(value)
    except OverflowError:
        raise ValueError(f"the {name} is too large for a float") from None
    if number != number:
        raise ValueError(f"the {name} is NaN: expected a number")
    return number


def as_weight(value: Any) -> float:
    weight = as_number(value, "weight")
    if weight < 0:
        raise ValueError(f"weight {weight!r} is negative: expected 0 or more")
    if weight > MAX_WEIGHT:
        raise ValueError(
            f"weight {weight!r} is too large: expected a finite one, up to {MAX_WEIGHT}"
        )
    return weight


def listed(values: Iterable[Any], most: int = 8) -> str:
    """The first few values, for an error message."""
    names = [repr(value) for value, _ in zip(values, range(most + 1), strict=False)]
    return ", ".join([*names[:most], "..."] if len(names) > most else names)
