"""CSV and its relatives. Every cell is read as text, so no type is ever guessed."""

import csv
import re
from collections.abc import Iterator, Sequence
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

from streameval.readers.blocks import (
    MAX_ROW_BYTES,
    Block,
    InputError,
    as_numpy,
    locate,
    matches,
    quote,
)

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 50
_QUOTE = ord('"')
_STRAY_QUOTE = (
    "a quote opens here and takes in the lines below, but does not close at the end of a field: "
    'remove it, or put the whole field in quotes and write each quote inside as ""'
)


@dataclass
class _Header:
    titles: list[str]
    separator: str
    row: int  # As a spreadsheet counts: a quoted line break starts no new row.
    lines: int
    found: int  # How many of the wanted columns it has.


def read(pieces: Iterator[bytes], names: Sequence[str]) -> Iterator[Block]:
    header, text, spaced = _find_header(pieces, names)
    positions = {name: str(locate(name, header.titles)) for name in names}
    separator = header.separator.encode()
    row, rest = header.row + 1, b""
    for piece in chain([text], pieces):
        text = rest + piece
        if spaced:  # Arrow takes a quote as one only straight after the separator.
            text = text.replace(separator + b' "', separator + b'"')
        end = _end_of_last_row(text, separator)
        if end:
            data = pa.py_buffer(text).slice(0, end)
            try:
                table, rows, count = _parse(data, header, row, sorted(set(positions.values())))
            except InputError:
                _refuse_stray_quote(text[:end], header, row)
                raise
            if (
                b'"' in text
                and np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")) > count
            ):
                _refuse_stray_quote(text[:end], header, row)  # Some field has several lines.
            cells = {name: table[title].combine_chunks() for name, title in positions.items()}
            yield Block(cells, rows, partial(_empty_rows, data, header))
            row += count
        rest = text[end:]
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
    if best.found == len(names) and _stray_quote(b"\n".join([*above, b""]), best) is not None:
        raise InputError(_STRAY_QUOTE, best.row)
    return best, below, f"{best.separator} ".encode() in above[-1]


def _candidates(lines: list[bytes], names: Sequence[str]) -> Iterator[_Header]:
    for separator in SEPARATORS:
        decoded = (line.decode() + "\n" for line in lines)
        reader = csv.reader(decoded, delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):  # A field too long to be a title.
            for row, titles in enumerate(reader, 1):
                found = sum(bool(matches(name, titles)) for name in names)
                if any(titles):
                    yield _Header(titles, separator, row, reader.line_num, found)
                if found == len(names):
                    break


def _end_of_last_row(text: bytes, separator: bytes) -> int:
    """The offset just past the last line break that is not inside quotes."""
    end = text.rfind(b"\n") + 1
    # An odd run of quotes in the middle of a field leaves the parser outside quotes, wherever it
    # was; one at the start of a field flips it. So the last few runs usually settle the matter.
    at, inside = end, False
    while (last := text.rfind(b'"', 0, at)) >= 0:
        at = last
        while at and text[at - 1] == _QUOTE:
            at -= 1
        if (last - at) % 2 == 0:
            if at and text[at - 1] not in b"\n" + separator:
                break
            inside = not inside
    if not inside:
        return end
    other = b"[^\\n" + re.escape(separator) + b"]*+"
    field = b'(?:"(?:[^"]++|"")*+"|(?!"))' + other
    rows = re.match(b"(?:%b(?:%b%b)*+\\n)*+" % (field, re.escape(separator), field), text)
    return rows.end() if rows else 0


def _stray_quote(text: bytes, header: _Header) -> int | None:
    """Where a field of several lines opens, if its closing quote is not the end of it."""
    ends = b"\\n" + re.escape(header.separator.encode())
    literal, one_line = b'(?<=[^%b])"' % ends, b'"[^"\\n]*+(?:""[^"\\n]*+)*+"'
    whole_field = b'"[^"]*+(?:""[^"]*+)*+"(?=[%b])' % ends
    sound = re.match(b'(?:[^"]*+(?:%b|%b|%b))*+[^"]*+' % (literal, whole_field, one_line), text)
    return sound.end() if sound and sound.end() < len(text) else None


def _refuse_stray_quote(text: bytes, header: _Header, first_row: int) -> None:
    """Arrow would read all the rows between two stray quotes as one cell."""
    if (at := _stray_quote(text, header)) is not None:
        above = text[: _end_of_last_row(text[:at], header.separator.encode())]
        count = _parse(pa.py_buffer(above), header, first_row, ["0"])[2] if above else 0
        raise InputError(_STRAY_QUOTE, first_row + count)


def _parse(
    data: pa.Buffer, header: _Header, first_row: int, wanted: list[str]
) -> tuple[pa.Table, NDArray[np.int64], int]:
    """The wanted columns, the row number of each of their rows, and how many rows were read."""
    odd: list[Any] = []

    def note(row: Any) -> str:
        odd.append(row)
        return "error" if row.text.strip(f' \t\x1a"{header.separator}') else "skip"

    def parse(*, quick: bool) -> pa.Table:
        titles = [str(position) for position in range(len(header.titles))]
        return arrow_csv.read_csv(
            data,
            arrow_csv.ReadOptions(
                column_names=titles, use_threads=quick, block_size=1 << 20 if quick else data.size
            ),
            arrow_csv.ParseOptions(
                delimiter=header.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=None if quick else note,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(wanted or titles, pa.string()),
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


def _empty_rows(data: pa.Buffer, header: _Header) -> NDArray[np.bool_]:
    table, _, _ = _parse(data, header, 0, [])
    empty = np.ones(table.num_rows, np.bool_)
    for column in table.columns:
        empty &= as_numpy(pc.binary_length(pc.utf8_trim_whitespace(column)).combine_chunks()) == 0
    return empty
