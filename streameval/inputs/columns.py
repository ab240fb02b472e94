"""Turning a batch's columns, from any array library, into checked NumPy arrays.

A checked column is a copy, made before the check. Another thread may refill the caller's array at
any moment, and compiled loops trust what they are given.
"""

from collections.abc import Callable, Sized
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from streameval.inputs.codes import number_items, number_texts, number_words
from streameval.inputs.values import MAX_WEIGHT, as_number, as_weight
from streameval.metrics.scores import Floats

Codes = NDArray[np.int32]
T = TypeVar("T")


class RowError(ValueError):
    """A bad value in a batch. Rows count from 0."""

    def __init__(self, row: int, argument: str, reason: str) -> None:
        super().__init__(row, argument, reason)
        self.row, self.argument, self.reason = row, argument, reason

    def __str__(self) -> str:
        return f"row {self.row} of {self.argument}: {self.reason}"


def check_row(check: Callable[[Any], T], value: Any, row: Any, argument: str) -> T:
    """``check(value)``, with any refusal turned into one that names the row."""
    try:
        return check(value)
    except (TypeError, ValueError) as error:
        raise RowError(int(row), argument, str(error)) from None


def check_all(*checks: Callable[[], Any]) -> list[Any]:
    """What the check of each column returns; or the error of the first row that is bad in any."""
    results, errors = [], []
    for check in checks:
        try:
            results.append(check())
        except RowError as error:
            errors.append(error)
    if errors:
        raise min(errors, key=lambda error: error.row) from None
    return results


def as_array(values: Any) -> np.ndarray:
    """An array of any shape, with no copy where that is possible."""
    if type(values) is np.ndarray:
        return values
    if hasattr(values, "requires_grad"):
        try:
            values = values.numpy(
                force=values.requires_grad or not values.is_cpu or values.is_neg()
            )
        except TypeError:  # NumPy has no bfloat16.
            values = values.float().numpy(force=True)
    elif isinstance(values, list | tuple):
        if values and isinstance(values[0], str):
            return np.array(values, object)
        array = np.asarray(values)
        return np.array(values, object) if array.dtype.kind in "US" else array  # 0 must not be "0".
    elif hasattr(values, "to_pylist") and values.null_count:  # Arrow can drop nulls in converting.
        return np.array(values.to_pylist(), object)
    elif hasattr(values, "filled") and values.mask.any():
        return np.where(values.mask, np.array(None), values.data)
    return np.asarray(values)


def as_column(values: Any, argument: str) -> np.ndarray:
    array = as_array(values)
    if array.ndim == 1:
        return array
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim == 0:
        raise TypeError(
            f"{argument} is a {type(values).__name__}: expected a list or an array with a value "
            "for each sample; for one sample, use update()"
        )
    raise ValueError(
        f"{argument} has shape {array.shape}: expected one value for each sample; "
        "of a column for each class, pass the positive one, as in probabilities[:, 1]"
    )


def check_lengths(**columns: Sized | None) -> None:
    lengths = {name: len(column) for name, column in columns.items() if column is not None}
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise ValueError(f"the lengths differ: {listed}")


def number_column(values: Any, argument: str, check: Callable[[Any], float] = as_number) -> Floats:
    """Floats, none of them NaN. `check` converts an odd value, or refuses it."""
    column = as_column(values, argument)
    if column.dtype.kind not in "fiub":
        items = column.tolist() if column.dtype.kind == "O" else column.astype(str).tolist()
        return np.array(
            [
                item
                if type(item) is float and item == item
                else check_row(check, item, row, argument)
                for row, item in enumerate(items)
            ],
            np.float64,
        )
    numbers = np.array(column, np.float64)
    if len(numbers):
        row = numbers.argmin()  # The first NaN, if there is one.
        lowest = numbers.item(row)
        if lowest != lowest:
            check_row(check, lowest, row, argument)
    return numbers


def weight_column(values: Any) -> Floats | None:
    if values is None:
        return None
    column = as_column(values, "w")
    if column.dtype.kind not in "fiub":
        column = np.array([check_row(as_weight, x, row, "w") for row, x in enumerate(column)])
    weights = np.array(column, np.float64)
    if len(weights) and not 0 <= weights.min() <= weights.max() <= MAX_WEIGHT:
        row = ((weights >= 0) & (weights <= MAX_WEIGHT)).argmin()
        check_row(as_weight, weights[row], row, "w")
    return weights


def is_encoded(values: Any) -> bool:
    """Whether a pandas, Polars or Arrow column holds text or categories in a form of its own."""
    dtype = getattr(values, "type", None) if hasattr(values, "null_count") else None
    dtype = dtype or getattr(values, "dtype", None)
    if dtype is None or isinstance(dtype, np.dtype) or hasattr(values, "requires_grad"):
        return False
    return str(dtype).lower().startswith(("str", "large_str", "dict", "categor", "enum"))


def encode(values: Any, argument: str) -> tuple[Codes, list[Any]]:
    """Each row's index in a list of the distinct values."""
    if type(values) is list:
        with suppress(TypeError):  # Rows may be lists of one value.
            return number_items(values[:])
    elif type(values) is not np.ndarray and is_encoded(values):
        codes, distinct = _recode(values)
        return codes.astype(np.int32), distinct
    column = as_column(values, argument)
    if column.dtype.kind in "biufM" and column.itemsize <= 8:
        words = column.view(f"u{column.itemsize}").astype(np.uint64, copy=False)
        words = words if words.flags.aligned else words.copy()
        codes, firsts = number_words(words.data)
        found = column[firsts]
        # `tolist` would turn times in nanoseconds into ints.
        return codes, list(found) if column.dtype.kind == "M" else found.tolist()
    if column.dtype.kind == "U" and column.size and column.itemsize:
        letters = np.require(column, requirements=["C", "A"]).view(np.uint32)
        if numbered := number_texts(letters.reshape(len(column), -1).data):
            return numbered[0], column[numbered[1]].tolist()
    items = column.tolist()
    try:
        return number_items(items)
    except TypeError:
        for row, item in enumerate(items):
            check_row(hash, item, row, argument)
        raise


def _recode(values: Any) -> tuple[np.ndarray, list[Any]]:
    """`encode`, by the column's own library."""
    if getattr(getattr(values, "dtype", None), "storage", None) == "pyarrow":
        values = getattr(values, "array", values).__arrow_array__()
    if hasattr(values, "factorize"):
        codes, distinct = values.factorize(use_na_sentinel=False)
        return codes, list(distinct)
    array = values.to_arrow() if hasattr(values, "to_arrow") else values
    array = array.combine_chunks() if hasattr(array, "combine_chunks") else array
    names = getattr(array, "dictionary", None)  # It may list values that no row has.
    encoded = (array if names is None else array.indices).dictionary_encode("encode")
    distinct = encoded.dictionary.to_pylist()
    if names is not None:
        distinct = [None if index is None else names[index].as_py() for index in distinct]
    return np.from_dlpack(encoded.indices), distinct  # to_numpy() would import pandas.


def checked(codes: Codes, distinct: list[Any], argument: str, check: Callable[[Any], T]) -> list[T]:
    """Each distinct value as `check` returns it, or an error for the first row with a bad one."""
    try:
        return list(map(check, distinct))
    except (TypeError, ValueError):
        found, firsts = np.unique(codes, return_index=True)
        for first, code in sorted(zip(firsts.tolist(), found.tolist(), strict=True)):
            if code >= 0:
                check_row(check, distinct[code], np.unravel_index(first, codes.shape)[0], argument)
        raise
