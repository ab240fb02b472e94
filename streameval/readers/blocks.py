"""What the format readers share: the block of raw cells, column look-up and the input error."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

MAX_ROW_BYTES = 16 << 20
THREAD_BYTES = 1 << 18  # What each of Arrow's threads parses at a time.
_LISTED_COLUMNS = 60


class InputError(ValueError):
    """Input that cannot be evaluated, with the place where that shows."""

    def __init__(self, reason: str, row: int | None = None, column: str | None = None) -> None:
        super().__init__(reason)
        self.reason, self.row, self.column = reason, row, column
        self.file: str | None = None

    def __str__(self) -> str:
        row = None if self.row is None else f"row {self.row}"
        column = None if self.column is None else f"column {self.column!r}"
        place = ", ".join(part for part in (self.file, row, column) if part)
        return f"{place}: {self.reason}" if place else self.reason


@dataclass
class Block:
    """Consecutive rows of the wanted columns, not yet interpreted."""

    cells: dict[str, pa.Array]
    rows: NDArray[np.int64]
    # Marks rows with nothing in any column, wanted or not. Lazy, as it parses them all.
    find_empty_rows: Callable[[], NDArray[np.bool_]] | None = None


def tidy(text: str) -> str:
    """Text without the differences that nobody sees: padding, and how accents are stored."""
    return unicodedata.normalize("NFC", text.strip().strip("\0"))


def fold(title: str) -> str:
    """The loosest form in which a column's name is compared."""
    return tidy(title).casefold()


def locate(names: Sequence[str], header: Sequence[str]) -> dict[str, int]:
    """The position in `header` of each of `names`, which all differ."""
    found: dict[int, str] = {}
    for name in names:
        if (other := found.setdefault(at := _position(name, header), name)) != name:
            raise InputError(
                f"{other!r} and {name!r} both name the column {quote(header[at])}: "
                "give each option its own column"
            )
    return {name: at for at, name in found.items()}


def _position(name: str, header: Sequence[str]) -> int:
    """Padding, then case, are ignored only if they must be."""
    for form in str, tidy, fold:
        wanted = form(name)
        if found := [at for at, title in enumerate(header) if form(title) == wanted]:
            if len(found) > 1:
                raise InputError(f"{len(found)} columns are named {name!r}: rename all but one")
            return found[0]
    raise no_such_column(name, header)


def no_such_column(name: str, header: Sequence[str]) -> InputError:
    titles = [quote(title) for title in header if title]
    if len(titles) > _LISTED_COLUMNS:
        titles[_LISTED_COLUMNS:] = [f"and {len(titles) - _LISTED_COLUMNS} more"]
    return InputError(f"there is no column {name!r}; the columns are {', '.join(titles) or 'none'}")


def quote(text: str) -> str:
    """A cell as a message shows it: short, with control characters spelled out."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def count_lines(text: bytes) -> int:
    """Many times faster than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


def as_buffer(text: bytes) -> pa.Buffer:
    """A copy in Arrow's own memory, for its threads to parse.

    They may let go of it late. To let go of `bytes` while Python exits would abort the process.
    """
    buffer = pa.allocate_buffer(len(text))
    memoryview(buffer).cast("B")[:] = text
    return buffer


def as_numpy(array: pa.Array) -> NDArray[Any]:
    """Numbers or booleans without nulls. `to_numpy` would spend half a second importing pandas."""
    if pa.types.is_boolean(array.type):
        return np.from_dlpack(array.cast(pa.uint8())).view(np.bool_)
    return np.from_dlpack(array)


def without_nulls(array: pa.Array) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """The values, arbitrary where they are null; and where that is, if anywhere."""
    if not array.null_count:
        return as_numpy(array), None
    bare = pa.Array.from_buffers(
        array.type, len(array), [None, array.buffers()[1]], 0, array.offset
    )
    return as_numpy(bare), as_numpy(array.is_null())
