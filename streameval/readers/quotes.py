"""Quotes in delimited text: where they let a row end, and which of them hide rows."""

import re
from collections.abc import Collection

_QUOTE = ord('"')
UNCLOSED = (
    "a quote opens here and takes in the lines below, but does not close at the end of a field: "
    'remove it, or put the whole field in quotes and write each quote inside as ""'
)
HIDES_ROWS = (
    "a quote opens here and takes in the lines below, each of which looks like a whole row: "
    'write a quote that is plain text as """" or, if this is one cell, remove its line breaks'
)


def end_of_last_row(text: bytes, separator: bytes) -> int:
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


def find_stray(
    text: bytes, separator: bytes, width: int, numeric: Collection[int]
) -> tuple[int, str] | None:
    """Where the first quote opens that would make one cell of several rows, and how that shows.

    Rows have `width` fields, with numbers at the positions in `numeric`.
    """
    between = re.escape(separator)
    literal, one_line = b'(?<=[^\\n%b])"' % between, b'"[^"\\n]*+(?:""[^"\\n]*+)*+"'
    whole_field = b'"[^"]*+(?:""[^"]*+)*+"(?=[\\n%b])' % between
    # Only a fraction counts as a number here, since free text has lines such as 1,000,000.
    fraction = b"[+-]?\\d*[.%b]\\d+(?:[eE][+-]?\\d+)?" % (b"" if separator == b"," else b",")
    cells = (fraction if at in numeric else b"[^\\n%b]*+" % between for at in range(width))
    rows = re.compile(b"(?:%b\\n)++" % between.join(cells))
    tall = b'(?:[^"]*+(?:%b|%b))*+[^"]*+(?:(%b)|(")|\\Z)' % (literal, one_line, whole_field)
    for found in re.finditer(tall, text):
        if found[2]:
            return found.start(2), UNCLOSED
        if found[1] and numeric:
            start, end = found.span(1)
            if rows.fullmatch(text, text.rfind(b"\n", 0, start) + 1, text.find(b"\n", end) + 1):
                return start, HIDES_ROWS
    return None
