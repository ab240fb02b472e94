"""Checking the labels of many classes, one at a time or a column at once."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from streameval.accumulators.columns import RowError, as_column, factorize, is_encoded
from streameval.accumulators.kernel.codes import number_items, number_texts, number_words
from streameval.accumulators.values import Label, as_label
from streameval.metrics.scores import Floats, Ints

MAX_CLASSES = 25_000

T = TypeVar("T")


class ClassLabels:
    """What a new label must agree with. It learns as it checks, so each update has its own."""

    __slots__ = ("declared", "example")

    def __init__(
        self, known: Iterable[Label] = (), declared: Mapping[Label, int] | None = None
    ) -> None:
        self.example = next(iter(known), None)
        self.declared = declared

    def check(self, value: Any) -> Label:
        label: Label = value if type(value) in (int, str) else as_label(value)
        if self.declared is not None and label not in self.declared:
            raise ValueError(
                f"label {label!r} is not one of the declared classes, {listed(self.declared)}: "
                "add it to `classes`, or leave `classes` out and give scores by name"
            )
        if self.example is None:
            self.example = label
        elif type(label) is not type(self.example):
            raise ValueError(
                f"labels {self.example!r} and {label!r} mix text and numbers: "
                "give every class in the same form"
            )
        return label


def listed(labels: Iterable[Any], most: int = 8) -> str:
    names = [repr(label) for label, _ in zip(labels, range(most + 1), strict=False)]
    return ", ".join([*names[:most], "..."] if len(names) > most else names)


def check_count(classes: int) -> None:
    if classes > MAX_CLASSES:
        raise ValueError(
            f"that makes {classes:,} classes, over the limit of {MAX_CLASSES:,}: "
            "check that the labels are classes and not ids"
        )


def encode(values: Any, argument: str) -> tuple[Ints, list[Any]]:
    """`factorize`, by the quickest way for the column's type."""
    if type(values) is not list:
        if type(values) is not np.ndarray and is_encoded(values):
            if getattr(getattr(values, "dtype", None), "storage", None) == "pyarrow":
                values = getattr(values, "array", values).__arrow_array__()
            codes, distinct = factorize(values, argument)
            return codes.astype(np.int64, copy=False), distinct
        column = as_column(values, argument)
        if column.dtype.kind in "biufM" and column.itemsize <= 8:
            words = column.view(f"u{column.itemsize}").astype(np.uint64, copy=False)
            codes, firsts = number_words((words if words.flags.aligned else words.copy()).data)
            found = column[firsts]
            # `tolist` would turn times in nanoseconds into ints.
            return codes, list(found) if column.dtype.kind == "M" else found.tolist()
        if column.dtype.kind == "U" and column.size and column.itemsize:
            letters = np.require(column, requirements=["C", "A"]).view(np.uint32)
            if numbered := number_texts(letters.reshape(len(column), -1).data):
                return numbered[0], column[numbered[1]].tolist()
        values = column.tolist()
    try:
        return number_items(values)
    except TypeError:  # Rows that are lists of one value, or something that is no label.
        return factorize(values, argument)


def checked(codes: Ints, distinct: list[Any], argument: str, check: Callable[[Any], T]) -> list[T]:
    """Each distinct value as `check` returns it, or an error for the first row with a bad one."""
    passed: list[T] = []
    try:
        for value in distinct:
            passed.append(check(value))
    except (TypeError, ValueError) as error:
        row = np.argwhere(codes == len(passed))[0, 0]
        raise RowError(int(row), argument, str(error)) from None
    return passed


def label_column(
    values: Any, argument: str, check: Callable[[Any], Label]
) -> tuple[Ints, list[Label]]:
    """Codes in a table of one column, and the label that each stands for."""
    codes, distinct = encode(values, argument)
    return codes[:, None], checked(codes, distinct, argument, check)


def as_floats(column: np.ndarray | None) -> Floats | None:
    """A checked column as the kernel takes it."""
    return None if column is None else np.require(column, np.float64, "A")


def views(*columns: np.ndarray | None) -> list[memoryview | None]:
    """Arrays for the kernel. Uncompiled, it must get Python's numbers from them, not NumPy's."""
    return [None if column is None else column.data for column in columns]
