"""What one write adds to the nodes, as layout.py defines them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from streameval.metrics.scores import Ints
from streameval.monitor.store import catalog
from streameval.monitor.store.layout import LEVELS, TOP, Records, Series, groups, pack_records
from streameval.monitor.store.sql import Connection, execute_rows


class Tails:
    def __init__(self) -> None:
        self._added: defaultdict[int, list[Records]] = defaultdict(list)
        self._spoiled: set[int] = set()

    def add(self, kind: int, models: Ints, starts: Ints, records: Records) -> None:
        """Add records to every node that covers them."""
        for level, node, at in _covering(kind, models, starts):
            if level == TOP:
                self._spoiled.add(node)
            else:
                self._added[node].append(records.take(at))

    def spoil(self, kind: int, models: Ints, starts: Ints) -> None:
        """Have every node that covers these panes recounted."""
        self._spoiled.update(node for _, node, _ in _covering(kind, models, starts))

    def store(self, db: Connection) -> None:
        tick = catalog.next_tick(db)
        tails = {
            n: own[0] if len(own) == 1 else np.concatenate(own) for n, own in self._added.items()
        }
        chunks = [(node, tick, len(own), pack_records(own)) for node, own in tails.items()]
        execute_rows(db, "INSERT INTO tails {rows}", chunks)
        execute_rows(
            db,
            "INSERT INTO nodes (node, born, changed, spoiled, tail_rows, tail_chunks) {rows} "
            "ON CONFLICT (node) DO UPDATE SET changed = excluded.changed, "
            "tail_rows = tail_rows + excluded.tail_rows, tail_chunks = tail_chunks + 1",
            [(node, tick, tick, 0, len(own), 1) for node, own in tails.items()],
        )
        catalog.spoil(db, self._spoiled, tick)


def _covering(kind: int, models: Ints, starts: Ints) -> Iterator[tuple[int, int, Any]]:
    """The level and key of each node, with the positions of the rows that it covers."""
    for model, own in groups(models):
        for level, size in enumerate(LEVELS):
            series = Series(model, kind, level)
            for start, at in groups(starts[own] // size):
                yield level, series.node(start), own[at]
