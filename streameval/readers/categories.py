"""Cells as categories: labels and segments."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streameval.readers.blocks import tidy, without_nulls

Category = bool | int | str

# 007 and 1E5 are codes, not numbers; 1.0 and 1.000e+00 are how pandas and NumPy write 1.
_WHOLE = re.compile(r"[+-]?(0|[1-9]\d{0,17})([.,]\d+)?([eE]\+\d\d?)?", re.ASCII)
_BOOLEANS = {"true": True, "false": False}


@lru_cache(1 << 16)
def category(text: str) -> Category:
    """The value that text stands for, so that CSV, JSON and Parquet agree.

    >>> [category(text) for text in ("1", "1.0", "TRUE", " Yes ", "007")]
    [1, 1, True, 'Yes', '007']
    """
    text = tidy(text)
    if _WHOLE.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        if number == int(number) and abs(number) < 2**63:
            return int(number)
    return _BOOLEANS.get(text.lower(), text)


@dataclass
class Categories:
    """A column as its distinct values and, for each row, an index into them. Blank is ""."""

    values: list[Category]
    codes: NDArray[np.integer[Any]]

    @classmethod
    def read(cls, cells: pa.Array) -> "Categories":
        if pa.types.is_floating(cells.type):
            cells = cells.cast(pa.float64())
        elif pa.types.is_integer(cells.type):
            with suppress(pa.ArrowInvalid):
                cells = cells.cast(pa.int8())  # Arrow codes bytes without hashing them.
        letters = _as_letters(cells)
        coded = (cells if letters is None else letters).dictionary_encode()
        distinct = coded.dictionary.to_pylist()
        values = [_as_category(value if letters is None else bytes([value])) for value in distinct]
        codes, blank = without_nulls(coded.indices)
        if blank is not None:
            codes = np.where(blank, np.int32(len(values)), codes)
            values.append("")
        return cls(values, codes)

    def where(self, test: Callable[[Category], bool]) -> NDArray[np.bool_] | None:
        """Which rows pass `test`, or None if no value does."""
        passes = np.array([test(value) for value in self.values], np.bool_)
        return passes.take(self.codes) if passes.any() else None

    def has_text(self) -> bool:
        is_text = self.where(lambda value: isinstance(value, str))
        return is_text is not None and bool(is_text.any())

    def column(self, convert: Callable[[Category], Any] = lambda value: value) -> Any:
        """Every row's value, in the form that evaluators take fastest."""
        values, codes = list(map(convert, self.values)), self.codes
        if len(set(map(type, values))) > 1:  # Perhaps only among values that no row has.
            used = np.bincount(codes, minlength=len(values)) > 0
            values, codes = list(compress(values, used)), (used.cumsum() - 1).take(codes)
        if not any(isinstance(value, str) for value in values):
            return np.array(values)[codes]  # `take` would first copy the codes to a wider type.
        texts = [value.encode() for value in values if isinstance(value, str)]
        if len(texts) < len(values):
            return np.array(values, object).take(codes)
        # From buffers, because `pa.array` would import pandas.
        ends = pa.py_buffer(np.cumsum([0, *map(len, texts)], dtype=np.int32))
        names = pa.StringArray.from_buffers(len(texts), ends, pa.py_buffer(b"".join(texts)))
        codes = codes.astype(np.min_scalar_type(len(texts)))  # Evaluators recode bytes fastest.
        kind = pa.dictionary(pa.from_numpy_dtype(codes.dtype), pa.string())
        return pa.DictionaryArray.from_buffers(kind, len(codes), [None, pa.py_buffer(codes)], names)


def _as_letters(cells: pa.Array) -> pa.Array | None:
    """Cells of one byte each, such as 0 and 1, as numbers: Arrow codes those many times faster."""
    if cells.type != pa.string() or cells.null_count:
        return None
    _, offsets, data = cells.buffers()
    starts = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    if (np.diff(starts) != 1).any():
        return None
    return pa.Array.from_buffers(pa.uint8(), len(cells), [None, data], offset=int(starts[0]))


def _as_category(value: object) -> Category:
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    return "" if value is None else category(str(value))
