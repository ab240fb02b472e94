"""JSON Lines: one object on each line. A missing key or null is a blank."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json as arrow_json
from numpy.typing import NDArray

from streameval.readers.blocks import (
    MAX_ROW_BYTES,
    THREAD_BYTES,
    Block,
    InputError,
    as_buffer,
    fold,
    locate,
    no_such_column,
    quote,
)

KEY_SEARCH_LINES = 100_000  # A key that none of these has is taken for a wrong name.
_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}


def read(
    pieces: Iterator[bytes], names: Sequence[str], numeric: Collection[str]
) -> Iterator[Block]:
    reader = _Reader(names, numeric)
    row, rest = 1, b""
    for piece in pieces:
        text = rest + piece
        end = text.rfind(b"\n") + 1
        text, rest = text[:end], text[end:]
        if text:
            ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
            yield reader.quickly(text, row, ends) or reader.by_line(text, row)
            row += len(ends)
        if row > KEY_SEARCH_LINES:
            reader.check_keys()
        if len(rest) > MAX_ROW_BYTES:
            raise InputError("the line is over 16 MB long: write one JSON object on each", row)
    reader.check_keys()


class _Reader:
    """Arrow is quick, but needs one type for each key and cannot say which line broke it.
    So lines are read one by one until keys and types are known, and whenever Arrow refuses."""

    def __init__(self, names: Sequence[str], numeric: Collection[str]) -> None:
        self.names, self.numeric = names, numeric
        self.seen: dict[str, None] = {}
        self.keys: dict[str, str] = {}
        self.types: dict[str, pa.DataType] = {}

    def check_keys(self) -> None:
        for name in self.names:
            if name not in self.keys:
                raise no_such_column(name, list(self.seen))

    def quickly(self, text: bytes, row: int, ends: NDArray[np.intp]) -> Block | None:
        if not self.types:
            self._learn(_record(text[: ends[0]], row) or {})
        if len(self.keys) < len(self.names) or not _all_braced(text, ends):
            return None
        types = {key: self.types.get(name, pa.string()) for name, key in self.keys.items()}
        options = arrow_json.ParseOptions(pa.schema(types), unexpected_field_behavior="ignore")
        with suppress(pa.ArrowInvalid):
            table = arrow_json.read_json(
                as_buffer(text), arrow_json.ReadOptions(block_size=THREAD_BYTES), options
            )
            if table.num_rows == len(ends):
                cells = {name: table[key].combine_chunks() for name, key in self.keys.items()}
                return Block(cells, np.arange(row, row + len(ends)))
        return None

    def by_line(self, text: bytes, first_row: int) -> Block:
        rows = []
        cells: dict[str, list[str | None]] = {name: [] for name in self.names}
        for row, line in enumerate(text.split(b"\n"), first_row):
            if (record := _record(line, row)) is None:
                continue
            self._learn(record)
            rows.append(row)
            for name, column in cells.items():
                value = record.get(self.keys.get(name, name))
                if isinstance(value, list | dict):
                    raise InputError(f"{quote(json.dumps(value))} is not a single value", row, name)
                if isinstance(value, bool) and name in self.numeric:
                    value = int(value)
                column.append(None if value is None else str(value))
        arrays = {name: pa.array(column, pa.string()) for name, column in cells.items()}
        return Block(arrays, np.array(rows, np.int64))

    def _learn(self, record: dict[str, Any]) -> None:
        if len(self.keys) < len(self.names):
            if len(self.seen) < 1000:
                self.seen.update(dict.fromkeys(record))
            folded = set(map(fold, record))
            if new := [x for x in self.names if x not in self.keys and fold(x) in folded]:
                keys = list(dict.fromkeys([*self.keys.values(), *record]))
                found = locate([*self.keys, *new], keys)
                self.keys = {name: keys[at] for name, at in found.items()}
        for name, key in self.keys.items():
            kind = type(record.get(key))
            if kind in _TYPES:
                self.types[name] = _TYPES[float if kind is int and name in self.numeric else kind]


def _all_braced(text: bytes, ends: NDArray[np.intp]) -> bool:
    """Whether every line starts with { and ends with }. If so, no value spans two lines.

    Arrow reads values, not lines: a blank line would hide a line of two objects from the count
    of rows. Before version 27 it also takes a bare null for a row, or crashes on it.
    """
    letters, starts = np.frombuffer(text, np.uint8), np.append(0, ends[:-1] + 1)
    unusual = (letters[starts] != ord("{")) | (letters[ends - 1] != ord("}"))
    lines = zip(starts[unusual].tolist(), ends[unusual].tolist(), strict=True)
    stripped = (text[start:end].strip() for start, end in lines)
    return all(line.startswith(b"{") and line.endswith(b"}") for line in stripped)


def _record(line: bytes, row: int) -> dict[str, Any] | None:
    if not line.strip():
        return None
    try:
        record = json.loads(line.decode())
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise InputError(f"{quote(line.decode())} is not one whole JSON object", row)
    return record
