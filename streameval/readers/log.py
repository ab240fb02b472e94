"""A log of predictions in any supported format, as checked batches."""

import re
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

import numpy as np
import pyarrow as pa
from isal import isal_zlib
from numpy.typing import NDArray

from streameval.readers import delimited, jsonlines
from streameval.readers.blocks import Block, InputError
from streameval.readers.categories import Categories
from streameval.readers.numbers import NumberColumn
from streameval.readers.source import Source

T = TypeVar("T")

# Also below a stray first line, which is then refused as what it is.
_JSON_LINE = re.compile(rb'\n\{"[^"\n\t]+":[^\n\t]*\}\n')
_UNREADABLE = {
    b"\x89SEV": "a saved result, not a log: use `streameval show` or `streameval merge`",
    b"PK\x03\x04": "a workbook or zip archive: save it as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "an Excel workbook: save it as CSV",
    b"\x28\xb5\x2f\xfd": "compressed with zstd: unpack it into a pipe, as in `zstdcat FILE |`",
    b"\xfd7zXZ": "compressed with xz: unpack it into a pipe, as in `xzcat FILE |`",
}


@dataclass
class Batch:
    """Rows that have every required value, by column name, and their numbers in the file."""

    categories: dict[str, Categories]
    numbers: dict[str, NDArray[np.float64]]
    rows: NDArray[np.int64]


class PredictionLog:
    """Reads the named columns of a file, or of standard input for "-", in constant memory.

    A row with a blank in a `required` column is left out and counted in `skipped`. In other
    columns a blank category is "", and a blank number is an error.
    """

    def __init__(
        self,
        path: str,
        *,
        categories: Sequence[str],
        numbers: Sequence[str],
        required: Sequence[str],
        encoding: str = "utf-8",
        identify: bool = False,
    ) -> None:
        self.name = "standard input" if path == "-" else path
        self.skipped = 0
        self._categories, self._required, self._encoding = categories, required, encoding
        self._numbers = {name: NumberColumn(name) for name in numbers}
        self.source = Source(path, identify=identify)

    def __iter__(self) -> Iterator[Batch]:
        try:
            yield from (batch for batch in self._batches() if len(batch.rows))
        except InputError as error:
            error.file = self.name
            raise
        except (OSError, EOFError, zlib.error, isal_zlib.error, pa.ArrowException) as error:  # type: ignore[misc]
            reason = str(error).strip().partition("\n")[0]
            raise InputError(f"{self.name} is damaged or cut short: {reason}") from error

    def _batches(self) -> Iterator[Batch]:
        """Parsing, interpreting and the caller's own work overlap. Each keeps to the order of the
        rows, so the fault that is reported is always the same."""
        with (
            closing(self.source),
            ThreadPoolExecutor(1) as parser,
            ThreadPoolExecutor(1) as interpreter,
        ):
            try:
                blocks = (block for block in _ahead(self._blocks(), parser) if len(block.rows))
                yield from _ahead(map(self._interpret, blocks), interpreter)
            finally:
                self.source.stop()  # Or those threads would wait for an idle pipe.

    def _blocks(self) -> Iterator[Block]:
        names = list(dict.fromkeys([*self._categories, *self._numbers]))
        magic = self.source.magic()
        for start, what in _UNREADABLE.items():
            if magic.startswith(start):
                raise InputError(f"this is {what}")
        if magic.startswith(b"PAR1") and not magic[4:5].isalnum():
            from streameval.readers import parquet  # Slow to import, and text does not need it.

            yield from parquet.read(self.source, names)
            return
        with closing(self.source.text(self._encoding)) as text:
            head = b""
            while not head.strip() and len(head) < 1 << 16 and (piece := next(text, None)):
                head += piece
            start = b"".join(head[: 1 << 16].split(maxsplit=2))
            if start.startswith(b"[{"):
                raise InputError("this is a JSON array: write one object a line (jq -c '.[]')")
            if start.startswith(b"{") or _JSON_LINE.search(head, 0, 4096):
                yield from jsonlines.read(chain([head], text), names, self._numbers)
            else:
                yield from delimited.read(
                    chain([head], text), names, self._numbers, self._categories
                )

    def _interpret(self, block: Block) -> Batch:
        batch = Batch({}, {}, block.rows)
        blanks = {}
        for name in self._categories:
            batch.categories[name] = Categories.read(block.cells[name])
            if name in self._required:
                blanks[name] = batch.categories[name].where(lambda value: value == "")
        for name, column in self._numbers.items():
            batch.numbers[name], blanks[name] = column.read(block.cells[name], block.rows)
        found = {name: blank for name, blank in blanks.items() if blank is not None}
        return self._without_blanks(batch, found, block) if found else batch

    def _without_blanks(
        self, batch: Batch, blanks: dict[str, NDArray[np.bool_]], block: Block
    ) -> Batch:
        keep = np.ones(len(batch.rows), np.bool_)
        for name in blanks.keys() & self._required:
            keep &= ~blanks[name]
        for name, blank in blanks.items():
            if (stray := blank & keep).any():
                row = int(batch.rows[stray.argmax()])
                raise InputError("the cell is blank, but a number is needed", row, name)
        self.skipped += int((~keep).sum())
        if block.find_empty_rows and blanks.keys() >= set(self._required):
            self.skipped -= int(block.find_empty_rows().sum())  # Those are spacing, not samples.
        return Batch(
            {name: Categories(c.values, c.codes[keep]) for name, c in batch.categories.items()},
            {name: values[keep] for name, values in batch.numbers.items()},
            batch.rows[keep],
        )


def _ahead(items: Iterator[T], thread: Executor) -> Iterator[T]:
    """The same items, made by `thread` a little before they are needed."""
    item = next(items, None)  # On this thread, where Ctrl-C can end the wait for a pipe to start.
    coming = deque(thread.submit(next, items, None) for _ in range(2))
    while item is not None:
        yield item
        item = coming.popleft().result()
        coming.append(thread.submit(next, items, None))
