"""How results are filed: the keys and records that writing, reading and upkeep agree on.

A *node* holds the results of one model for one pane, or for a *rollup* of 24 panes; overall, or
slice by slice; and of one kind: every score, or the counted rows with their labels. Its value is
its stored evaluators plus a *tail* of raw records. A write only appends to tails, because late
labels touch thousands of evaluators at once. Upkeep moves a tail into the evaluators once it is
long, so the cost of reading a node has a bound.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

RECORD = np.dtype([("score", "<f8"), ("weight", "<f8"), ("slice", "<u2"), ("label", "u1")])
Records: TypeAlias = NDArray[Any]

ROLLUP = 24
ROW_BITS = 32
OPEN, CLOSED, FOLDED = range(3)
# How late a pane's predictions came: in time, over a day late, or already `label_wait` old.
LIVE, LATE, OLD = range(3)
# Whether a pane's rows may take the default label; see holding.py.
RELEASED, AWAITS_FEED, AWAITS_BACKFILL, EXPIRED = range(4)

# Steps are a second or more, so every start in the years 1 to 9999 lies within this of zero.
FAR = 1 << 38


class Series(NamedTuple):
    """Nodes that differ only in time. Their keys are consecutive."""

    model: int
    counted: bool
    sliced: bool
    rolled: bool = False

    def node(self, start: Any) -> Any:
        """The key at `start`, which counts panes or rollups. Arrays give arrays."""
        number = self.model * 8 + self.counted * 4 + self.sliced * 2 + self.rolled
        return (number << 40) + 2 * FAR + start


def split_node(node: int) -> tuple[Series, int]:
    number, start = divmod(node, 1 << 40)
    series = Series(number >> 3, bool(number & 4), bool(number & 2), bool(number & 1))
    return series, start - 2 * FAR


def pane_rows(pane: int) -> tuple[int, int]:
    """The first and last row number that belong to the pane with this id."""
    return pane << ROW_BITS, ((pane + 1) << ROW_BITS) - 1


def groups(keys: NDArray[Any]) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Each distinct key, ascending, with the positions that hold it."""
    if len(keys):
        order = np.argsort(keys, kind="stable")
        ordered = keys[order]
        edges = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist(), len(keys)]
        for index, key in enumerate(ordered[edges[:-1]].tolist()):
            yield key, order[edges[index] : edges[index + 1]]
