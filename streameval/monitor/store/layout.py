"""How results are filed: the keys and records that writing, reading and upkeep agree on.

A *node* holds one model's results of one *kind*, for a pane or for a *rollup* of panes. Its value
is its stored states plus a *tail* of raw records. A write only appends to tails, because late
labels touch thousands of states at once. Upkeep moves a tail into the states once it is long, so
the cost of reading a node has a bound. A pane with few rows for its slices stays all tail.

A rollup only repeats what its panes hold, so it may be stale, or hold too few slices for a read.
That read then goes to the level below.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from streameval.monitor.calendar import FAR

Records: TypeAlias = NDArray[Any]

# The kinds of node: every prediction, those that count towards metrics, and unknown outcomes.
KINDS = SCORES, COUNTED, UNKNOWNS = range(3)
# The panes in a node of each level. The top level has no tails: a write makes it stale.
LEVELS = (1, 24, 384)
TOP = len(LEVELS) - 1
# Which slices a node's states are kept by. A version 1 file has combinations of all tags alone.
WHOLE, TAGS, PAIRS, COMBINATIONS = range(4)

ROW_BITS = 32
OPEN, CLOSED, FOLDED = range(3)
# How late a pane's predictions came: in time, over a day late, or already `label_wait` old.
LIVE, LATE, OLD = range(3)
# Whether a pane's rows may take the default label; see holding.py.
RELEASED, AWAITS_FEED, AWAITS_BACKFILL, EXPIRED = range(4)

# A *mark* is a label's time in milliseconds, above the bits of its code.
CODE_BITS = 16
CODE_MASK = (1 << CODE_BITS) - 1
NO_LABEL = -(1 << 62)  # older than any real one


def mark_at(seconds: float) -> int:
    return round(seconds * 1000) << CODE_BITS


@cache
def record_type(width: int) -> np.dtype[Any]:
    """A prediction with `width` tags. With many classes, `score` is the confidence in `predicted`,
    or NaN. cells.py explains `pooled` and `tags`. Zeros at the end make a wider record."""
    fields = [("score", "<f8"), ("weight", "<f8"), ("label", "<u2"), ("predicted", "<u2")]
    return np.dtype([*fields, ("pooled", "<u4"), ("tags", "<u4", (width,))])


def record_sql(width: int) -> str:
    """SQL for a stored prediction's record in hexadecimal, with tags that came later as zeros."""
    return f"substr(hex(record) || '{'00' * 4 * width}', 1, {2 * record_type(width).itemsize})"


def pack_records(records: Records, compress: bool = False) -> bytes:
    """A byte for the width, one for whether zlib was applied, and the records."""
    data = records.tobytes()
    head = bytes([records.dtype["tags"].shape[0], compress])
    return head + (isal_zlib.compress(data) if compress else data)


def unpack_records(chunk: bytes, width: int) -> bytes:
    """The bytes of records that are `width` wide."""
    data = isal_zlib.decompress(chunk[2:]) if chunk[1] else chunk[2:]
    if chunk[0] == width:
        return data
    rows = np.frombuffer(data, np.uint8).reshape(-1, record_type(chunk[0]).itemsize)
    return np.pad(rows, [(0, 0), (0, 4 * (width - chunk[0]))]).tobytes()


class Span(NamedTuple):
    """The panes from `first` up to, and not including, `stop`."""

    first: int
    stop: int


ALWAYS = Span(-FAR, FAR)


class Series(NamedTuple):
    """Nodes that differ only in time. Their keys are consecutive."""

    model: int
    kind: int
    level: int = 0

    def node(self, start: int) -> int:
        """The key at `start`, which counts nodes of this level."""
        return (self.model * 16 + self.kind * 4 + self.level << 40) + 2 * FAR + start

    def touching(self, span: Span) -> tuple[int, int]:
        """The first key that covers any of the panes, and the one after the last."""
        size = LEVELS[self.level]
        return self.node(span.first // size), self.node(-(-span.stop // size))


def all_series(model: int) -> list[Series]:
    return [Series(model, kind, level) for level in range(len(LEVELS)) for kind in KINDS]


def split_node(node: int) -> tuple[Series, Span]:
    number, start = divmod(node, 1 << 40)
    series = Series(number >> 4, number >> 2 & 3, number & 3)
    first = (start - 2 * FAR) * LEVELS[series.level]
    return series, Span(first, first + LEVELS[series.level])


def pane_rows(pane: int) -> tuple[int, int]:
    """The first and last row number that belong to the pane with this id."""
    return pane << ROW_BITS, ((pane + 1) << ROW_BITS) - 1


def groups(keys: NDArray[Any]) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Each distinct key, ascending, with the positions that hold it."""
    if len(keys):
        gaps = keys - keys.min()  # NumPy sorts 16 bits several times faster.
        order = np.argsort(gaps.astype(np.uint16) if gaps.max() < 1 << 16 else keys, kind="stable")
        ordered = keys[order]
        edges = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist(), len(keys)]
        for index, key in enumerate(ordered[edges[:-1]].tolist()):
            yield key, order[edges[index] : edges[index + 1]]
