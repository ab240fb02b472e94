"""Cells as numbers: scores and weights."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streameval.readers.blocks import InputError, as_numpy, quote, tidy, without_nulls

_GROUPED = re.compile(r"[+-]?\d{1,3}([.,'’\s]\d{3})+([.,]\d+)?")
_MAYBE_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"


class NumberColumn:
    """Reads one column of one file, and remembers whether it has decimal points or commas."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.mark: str | None = None

    def read(
        self, cells: pa.Array, rows: NDArray[np.int64]
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_] | None]:
        """The numbers, and which of them are blank, if any is."""
        kind = cells.type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
            return without_nulls(cells.cast(pa.float64(), safe=False))
        text = cells.cast(pa.string())
        # Arrow is slow to refuse a whole column, so try a little of it first.
        looks_plain = self.mark != "," and _parse(text[:16]) is not None
        if looks_plain and (numbers := _parse(text)) is not None:
            if self.mark is None and pc.any(pc.match_substring(text, ".")).as_py():
                self.mark = "."
            return without_nulls(numbers)
        return self._read_untidy(text, rows)

    def _read_untidy(
        self, text: pa.Array, rows: NDArray[np.int64]
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_] | None]:
        text = pc.utf8_trim_whitespace(text)
        lengths, missing = without_nulls(pc.binary_length(text))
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
        if self.mark is None and (points | commas).any():
            first = int((points | commas).argmax())
            self.mark = "." if points[first] else ","
            if commas[first] and commas.sum() == _count(text, _MAYBE_THOUSANDS):
                reason = "may have a decimal comma or a thousands separator"
                raise self._error(text, rows, first, f"{reason}: write it as 1.234 or 1234")
        strays = commas if self.mark == "." else points
        if strays.any():
            reason = f"follows numbers with {self.mark!r} as the decimal mark: use one mark, "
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
