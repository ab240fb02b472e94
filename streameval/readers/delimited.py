"""CSV and its relatives. No type is ever guessed: a cell is text unless a number is wanted."""

import csv
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
from numpy.typing import NDArray

from streameval.readers import quotes
from streameval.readers.blocks import (
    MAX_ROW_BYTES,
    THREAD_BYTES,
    Block,
    InputError,
    as_buffer,
    as_numpy,
    count_lines,
    fold,
    locate,
    quote,
)
from streameval.readers.numbers import NumberColumn

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 50


@dataclass
class _Header:
    titles: list[str]
    separator: str
    row: int  # As a spreadsheet counts: a quoted line break starts no new row.
    lines: int
    found: int  # How many of the wanted columns it has.


def read(
    pieces: Iterator[bytes],
    names: Sequence[str],
    numeric: Mapping[str, NumberColumn],
    textual: Collection[str],
) -> Iterator[Block]:
    """A column in `textual` keeps its spelling, even if it is in `numeric` too."""
    header, text, spaced = _find_header(pieces, names)
    positions = locate(names, header.titles)
    wanted = [str(at) for at in positions.values()]
    numbers = [positions[name] for name in numeric]
    separator = header.separator.encode()
    row, rest = header.row + 1, b""
    for piece in chain([text], pieces):
        text = rest + piece
        if spaced:  # Arrow takes a quote as one only straight after the separator.
            text = text.replace(separator + b' "', separator + b'"')
        end = quotes.end_of_last_row(text, separator)
        text, rest = text[:end], text[end:]
        if text:
            marks = {str(positions[x]): numeric[x].mark for x in numeric if x not in textual}
            try:
                table, rows, count = _parse(text, header, row, wanted, marks)
            except InputError:
                _refuse_stray_quote(text, header, row, numbers)
                raise
            if b'"' in text and count_lines(text) > count:  # Some field has several lines.
                _refuse_stray_quote(text, header, row, numbers)
            cells = {name: table[str(at)].combine_chunks() for name, at in positions.items()}
            yield Block(cells, rows, partial(_empty_rows, text, header))
            row += count
        if len(rest) > MAX_ROW_BYTES:
            raise InputError("the row is over 16 MB long: look for a quote that never closes", row)
    if rest:
        raise InputError("a quote opens here and never closes", row)


def _find_header(pieces: Iterator[bytes], names: Sequence[str]) -> tuple[_Header, bytes, bool]:
    """The first row that has every name, else the likeliest; the text below it; and whether
    spaces follow its separators."""
    text, best = b"", None
    for piece in pieces:
        text += piece
        *lines, _ = text.split(b"\n", MAX_TITLE_LINES + 1)
        best = max(
            _candidates(lines, names),
            key=lambda h: (h.found, h.found == len(names) or len(h.titles), -h.row, len(h.titles)),
            default=None,
        )
        if (best and best.found == len(names)) or len(lines) > MAX_TITLE_LINES:
            break
        if len(text) > MAX_ROW_BYTES:
            break
    if best is None:
        raise InputError(
            "no row of column names was found" if text.strip() else "the file is empty"
        )
    *above, below = text.split(b"\n", best.lines)
    head = b"\n".join([*above, b""])
    if best.found == len(names) and quotes.find_stray(head, best.separator.encode(), 0, ()):
        raise InputError(quotes.UNCLOSED, best.row)
    return best, below, f"{best.separator} ".encode() in above[-1]


def _candidates(lines: list[bytes], names: Sequence[str]) -> Iterator[_Header]:
    folded = list(map(fold, names))
    for separator in SEPARATORS:
        decoded = (line.decode() + "\n" for line in lines)
        reader = csv.reader(decoded, delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):  # A field too long to be a title.
            for row, titles in enumerate(reader, 1):
                found = sum(map(set(map(fold, titles)).__contains__, folded))
                if any(titles):
                    yield _Header(titles, separator, row, reader.line_num, found)
                if found == len(names):
                    break


def _refuse_stray_quote(
    text: bytes, header: _Header, first_row: int, numeric: Collection[int]
) -> None:
    """Arrow would read all the rows between two stray quotes as one cell."""
    separator = header.separator.encode()
    if stray := quotes.find_stray(text, separator, len(header.titles), numeric):
        at, reason = stray
        above = text[: quotes.end_of_last_row(text[:at], separator)]
        count = _parse(above, header, first_row, ["0"])[2] if above else 0
        raise InputError(reason, first_row + count)


def _parse(
    text: bytes,
    header: _Header,
    first_row: int,
    wanted: list[str],
    marks: Mapping[str, str | None] = {},
) -> tuple[pa.Table, NDArray[np.int64], int]:
    """The wanted columns, the row number of each of their rows, and how many rows were read.

    Columns whose decimal mark is known by now come as numbers, unless a cell needs a closer look.
    """
    mark = "," if "," in marks.values() else "."
    floats = {title: pa.float64() for title in marks if marks[title] == mark}
    odd: list[Any] = []

    def note(row: Any) -> str:
        odd.append(row)
        return "error" if row.text.strip(f' \t\x1a"{header.separator}') else "skip"

    def parse(*, quick: bool) -> pa.Table:
        titles = [str(position) for position in range(len(header.titles))]
        return arrow_csv.read_csv(
            as_buffer(text),
            arrow_csv.ReadOptions(
                column_names=titles,
                use_threads=quick,
                block_size=THREAD_BYTES if quick else len(text),
            ),
            arrow_csv.ParseOptions(
                delimiter=header.separator,
                newlines_in_values=b'"' in text,  # It takes a second pass.
                ignore_empty_lines=False,
                invalid_row_handler=None if quick else note,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(wanted or titles, pa.string())
                | (floats if quick else {}),
                decimal_point=mark,
                include_columns=wanted,
                check_utf8=False,
                null_values=[""],
                strings_can_be_null=bool(wanted),
            ),
        )

    try:
        table = parse(quick=True)
    except pa.ArrowInvalid:  # Only a single thread knows the number of a row that does not fit.
        try:
            table = parse(quick=False)
        except pa.ArrowInvalid:
            if not odd:
                raise
            row = odd[-1]
            raise InputError(
                f"the header has {row.expected_columns} fields, but this row has "
                f"{row.actual_columns}: {quote(row.text)}",
                first_row + row.number - 1,
            ) from None
    count = table.num_rows + len(odd)
    rows = np.arange(first_row, first_row + count)
    return table, np.delete(rows, [row.number - 1 for row in odd]) if odd else rows, count


def _empty_rows(text: bytes, header: _Header) -> NDArray[np.bool_]:
    table, _, _ = _parse(text, header, 0, [])
    empty = np.ones(table.num_rows, np.bool_)
    for column in table.columns:
        empty &= as_numpy(pc.binary_length(pc.utf8_trim_whitespace(column)).combine_chunks()) == 0
    return empty
