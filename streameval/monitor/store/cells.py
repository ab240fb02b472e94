"""Slices: the values of tags, and the limits on how many a model has in a day.

A *cut* is some tags, by their places in `slice_by`, and a *cell* is a value for each of them.
Results are kept for the whole, for each tag, for each pair, and for all the tags together. A cut
takes `MAX_SLICES` cells for a model in a day. A row that finds no room has `(other)` as its value
or, in a cut of several tags, that cut's bit set in `pooled`. So it is pooled in that cut alone.
"""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from streameval.metrics.scores import Ints
from streameval.monitor.limits import MAX_SLICE_TAGS, MAX_SLICES, OTHER
from streameval.monitor.store.layout import PAIRS, Records, groups
from streameval.monitor.store.sql import AMONG, Connection, execute_rows, scalar, select

log = logging.getLogger("streameval")

Cut: TypeAlias = tuple[int, ...]
Key: TypeAlias = tuple[tuple[int, int], ...]  # tags and the ids of their values; () is the whole
Cells: TypeAlias = NDArray[np.uint32]  # a row of ids for each

UNRECORDED = 0  # the value of a tag that was added after the row came
_SPREAD = np.uint64((1 << 32) + 15)
# As in `Grouped`, True is 1, and the form that came first is kept.
_ALIKE = {"True": "1", "1": "True", "False": "0", "0": "False"}


class Split(NamedTuple):
    """Which rows to take, as the ids that each of some tags may have; and cuts to group them by."""

    where: tuple[tuple[int, tuple[int, ...]], ...] = ()
    by: tuple[Cut, ...] = ((),)

    def tags(self, cut: Cut) -> Cut:
        """Those that must be known of a row, to take it and to group it by `cut`."""
        return tuple(sorted({*cut, *(tag for tag, _ in self.where)}))

    def depth(self) -> int:
        return min(max((len(self.tags(cut)) for cut in self.by), default=0), PAIRS)

    def group(self, cut: Cut, cells: Cells) -> Iterator[tuple[Key, Any]]:
        """The positions of each cell of `cut`, among `cells` that have a column for its `tags`."""
        tags = self.tags(cut)
        if not tags:
            yield (), slice(None)
            return
        chosen = np.arange(len(cells))
        for tag, ids in self.where:
            chosen = chosen[np.isin(cells[chosen, tags.index(tag)], ids)]
        own = (cells[chosen] if self.where else cells)[:, [tags.index(tag) for tag in cut]]
        for _, at in groups(keys_of(own)):
            yield tuple(zip(cut, own[at[0]].tolist(), strict=True)), chosen[at]


EVERYTHING = Split()


@cache
def cuts(width: int, depth: int = PAIRS) -> tuple[Cut, ...]:
    """Those that a node of that depth keeps, the whole first."""
    sizes = sorted({*range(depth + 1), *([width] if depth == PAIRS else [])})
    return tuple(cut for size in sizes for cut in combinations(range(width), size))


def number_of(cut: Cut) -> int:
    return sum(1 << tag for tag in cut)


def other(tag: int) -> int:
    return tag + 1


def keys_of(cells: Cells) -> NDArray[np.uint64]:
    """A number for each cell. Those of three tags or more are hashes, of 64 bits."""
    keys = np.zeros(len(cells), np.uint64)
    for column in cells.T:
        keys = keys * _SPREAD + column
    return keys


def cells_of(records: Records, tags: Cut) -> Cells:
    cells: Cells = records["tags"][:, tags]
    if len(tags) > 1:
        cells[records["pooled"] & _pooled_bit(tags) > 0] = [other(tag) for tag in tags]
    return cells


def _pooled_bit(cut: Cut) -> int:
    return 1 if len(cut) > 2 else 2 << (cut[1] * (cut[1] - 1) // 2 + cut[0])


def reserve_ids(db: Connection) -> None:
    pools = [(other(tag), tag, OTHER) for tag in range(MAX_SLICE_TAGS)]
    execute_rows(db, "INSERT INTO tag_values {rows}", pools)


def find_values(db: Connection, tag: int, values: Sequence[str]) -> dict[str, int]:
    """The ids of those values that the tag has had."""
    wanted = json.dumps([*values, *_ALIKE])
    ids = dict(select(db, "value, id", f"tag_values WHERE tag = ? AND value {AMONG}", tag, wanted))
    return {value: id for value in values if (id := ids.get(value) or ids.get(_ALIKE.get(value)))}


def name_values(db: Connection, ids: Iterable[int]) -> dict[int, str]:
    return dict(select(db, "id, value", f"tag_values WHERE id {AMONG}", json.dumps(list(ids))))


class Values:
    """Ids for the values in one write. A new value is stored only if some row keeps it."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._next = scalar(db, "SELECT max(id) FROM tag_values") + 1
        self._new: dict[int, tuple[int, str]] = {}

    def ids(self, tag: int, values: Sequence[str | None], join_alike: bool = True) -> list[int]:
        """None is for a row that came with no such tag, from a worker that did not know of it."""
        distinct = [value for value in dict.fromkeys(values) if value is not None]
        ids: dict[Any, int] = find_values(self._db, tag, distinct)
        for value in (value for value in distinct if value not in ids):
            ids[value] = ids.get(_ALIKE.get(value), self._next) if join_alike else self._next
            self._new.setdefault(ids[value], (tag, value))
            self._next += 1
        return [ids.get(value, UNRECORDED) for value in values]

    def store(self, used: Cells) -> None:
        if self._new:
            new = np.intersect1d(used, list(self._new)).tolist()
            rows = [(id, *self._new[id]) for id in new]
            execute_rows(self._db, "INSERT INTO tag_values {rows}", rows)


def admit(db: Connection, models: Ints, days: Ints, records: Records) -> None:
    """Give the records' cells room in their days, in order, and pool those that find none."""
    changed = []
    for place, own in groups((days << 16) + models):
        day, model = divmod(place, 1 << 16)
        source = "cells WHERE model = ? AND day = ?"
        stored = dict(select(db, "cut, hex(keys)", source, model, day))
        tags, pooled = records["tags"][own], records["pooled"][own]
        for cut in cuts(tags.shape[1])[1:]:
            held, keys = _keys(stored.get(number_of(cut), "")), keys_of(tags[:, cut])
            absent = np.flatnonzero(~np.isin(keys, held))
            if not len(absent):
                continue
            new = keys[absent[np.sort(np.unique(keys[absent], return_index=True)[1])]]
            room = max(MAX_SLICES - len(held), 0)
            left_out = absent[np.isin(keys[absent], new[room:])]
            if len(cut) == 1:
                tags[left_out, cut[0]] = other(cut[0])
            else:
                pooled[left_out] |= _pooled_bit(cut)
            if room and len(left_out) and len(cut) == 1:
                log.warning("over %d values of a tag in a day: the rest are %r", MAX_SLICES, OTHER)
            kept = np.union1d(held, new[:room]).astype("<u8").tobytes()
            changed.append((model, day, number_of(cut), len(left_out), kept))
        records["tags"][own], records["pooled"][own] = tags, pooled
    execute_rows(
        db,
        "INSERT INTO cells {rows} ON CONFLICT (model, day, cut) "
        "DO UPDATE SET pooled = pooled + excluded.pooled, keys = excluded.keys",
        changed,
    )


def seen(db: Connection, model: int, days: tuple[int, int], full: bool) -> dict[int, list[Any]]:
    """By cut, the keys of each day in a closed range; with `full`, only of those that pooled."""
    found = defaultdict(list)
    source = "cells WHERE model = ? AND day BETWEEN ? AND ? AND pooled >= ?"
    for cut, keys in select(db, "cut, hex(keys)", source, model, *days, full):
        found[cut].append(_keys(keys))
    return dict(found)


def _keys(text: str) -> NDArray[np.uint64]:
    return np.frombuffer(bytes.fromhex(text), "<u8")
