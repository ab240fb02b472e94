"""What a cell means: a number, a category (a label or a segment), or a blank."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streameval.readers.blocks import InputError, as_numpy, quote, tidy

Category = bool | int | str

# 007 and 1E5 are codes, not numbers; 1.0 and 1.000e+00 are how pandas and NumPy write 1.
_WHOLE = re.compile(r"[+-]?(0|[1-9]\d{0,17})([.,]\d+)?([eE]\+\d\d?)?", re.ASCII)
_BOOLEANS = {"true": True, "false": False}
_GROUPED = re.compile(r"[+-]?\d{1,3}([.,'’\s]\d{3})+([.,]\d+)?")
_MAYBE_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"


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
        letters = _as_letters(cells)
        coded = (cells if letters is None else letters).dictionary_encode()
        distinct = coded.dictionary.to_pylist()
        values = [_as_category(value if letters is None else bytes([value])) for value in distinct]
        codes, blank = _without_nulls(coded.indices)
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
            return np.array(values).take(codes)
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


class NumberColumn:
    """Reads one column of one file, and remembers whether it has decimal points or commas."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._mark: str | None = None

    def read(
        self, cells: pa.Array, rows: NDArray[np.int64]
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_] | None]:
        """The numbers, and which of them are blank, if any is."""
        kind = cells.type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
            return _without_nulls(cells.cast(pa.float64(), safe=False))
        text = cells.cast(pa.string())
        plain = _swap_marks(text) if self._mark == "," else text
        # Arrow is slow to refuse a whole column, so try a little of it first.
        if _parse(plain[:16]) is not None and (numbers := _parse(plain)) is not None:
            if self._mark is None and pc.any(pc.match_substring(text, ".")).as_py():
                self._mark = "."
            return _without_nulls(numbers)
        return self._read_untidy(text, rows)

    def _read_untidy(
        self, text: pa.Array, rows: NDArray[np.int64]
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_] | None]:
        text = pc.utf8_trim_whitespace(text)
        lengths, missing = _without_nulls(pc.binary_length(text))
        blank = lengths == 0 if missing is None else (lengths == 0) | missing
        text, rows = text.filter(pc.binary_length(text).cast(pa.bool_())), rows[~blank]
        commas = as_numpy(pc.match_substring(text, ","))
        pointed = pc.replace_substring(text, ",", ".") if commas.any() else text
        numbers = _parse(pointed)
        if numbers is None:
            at = _first_refused(pointed)
            advice = self._advice(tidy(text[at].as_py()))
            raise self._error(text, rows, at, f"is not a number: {advice}")
        self._settle_mark(text, rows, commas)
        values = np.zeros(len(blank))
        values[~blank] = as_numpy(numbers)
        return values, blank if blank.any() else None

    def _settle_mark(
        self, text: pa.Array, rows: NDArray[np.int64], commas: NDArray[np.bool_]
    ) -> None:
        points = as_numpy(pc.match_substring(text, "."))
        if self._mark is None and (points | commas).any():
            first = int((points | commas).argmax())
            self._mark = "." if points[first] else ","
            if commas[first] and commas.sum() == _count(text, _MAYBE_THOUSANDS):
                reason = "may have a decimal comma or a thousands separator"
                raise self._error(text, rows, first, f"{reason}: write it as 1.234 or 1234")
        strays = commas if self._mark == "." else points
        if strays.any():
            reason = f"follows numbers with {self._mark!r} as the decimal mark: use one mark, "
            raise self._error(
                text, rows, int(strays.argmax()), reason + "and no thousands separator"
            )

    def _advice(self, cell: str) -> str:
        if cell.casefold() == self._name.casefold():
            return "the header is repeated; give the files one by one instead of joined"
        if _GROUPED.fullmatch(cell):
            return "save the file without thousands separators"
        if cell.endswith("%"):
            return "save the column as plain numbers, not percentages"
        if not cell.isascii() and unicodedata.normalize("NFKC", cell).isascii():
            return "type it with plain digits, not full-width ones"
        return "correct it, or leave the cell blank"

    def _error(self, text: pa.Array, rows: NDArray[np.int64], at: int, reason: str) -> InputError:
        return InputError(f"{quote(text[at].as_py())} {reason}", int(rows[at]), self._name)


def _swap_marks(text: pa.Array) -> pa.Array:
    """Commas as points and points as commas, many times faster than replacing cell by cell."""
    *layout, data = text.buffers()
    letters = np.frombuffer(data or b"", np.uint8)
    swapped = pa.py_buffer(letters ^ ((letters | 2) == ord(".")) * np.uint8(2))  # One bit apart.
    return pa.Array.from_buffers(text.type, len(text), [*layout, swapped], offset=text.offset)


def _count(text: pa.Array, pattern: str) -> int:
    return int(as_numpy(pc.match_substring_regex(text, pattern)).sum())


def _parse(text: pa.Array) -> pa.Array | None:
    try:
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _first_refused(text: pa.Array) -> int:
    low, high = 0, len(text)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if _parse(text[low:middle]) is None else (middle, high)
    return low


def _without_nulls(array: pa.Array) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """The values, arbitrary where they are null; and where that is, if anywhere."""
    if not array.null_count:
        return as_numpy(array), None
    bare = pa.Array.from_buffers(
        array.type, len(array), [None, array.buffers()[1]], 0, array.offset
    )
    return as_numpy(bare), as_numpy(array.is_null())
