"""Turning the tails of nodes, and the rows of stale ones, into stored evaluators."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from streameval.monitor import catalog
from streameval.monitor.database import Database
from streameval.monitor.layout import ROLLUP, split_node
from streameval.monitor.nodes import Node, Nodes, Tally
from streameval.monitor.settings import Settings
from streameval.monitor.sql import AMONG, Connection, execute_rows, scalar, select

# Up to this many rows a slice, bare records take no more room than evaluators, and far less time.
THIN_ROWS = 48


class Built(NamedTuple):
    states: list[tuple[Any, ...]]
    tail: bytes


def build(database: Database, settings: Settings, keys: list[int]) -> None:
    """Evaluate the nodes in a snapshot, then store those that nobody has rewritten meanwhile."""
    with database.read() as db:
        tick = catalog.read_counter(db, "tick")
        seen = _rewrites(db, keys)
        built = dict(_evaluate(db, settings, keys))
    if not built:
        return
    with database.write() as db:
        kept = [key for key, count in _rewrites(db, list(built)).items() if count == seen[key]]
        wanted = json.dumps(kept)
        db.execute(f"DELETE FROM states WHERE node {AMONG}", (wanted,))
        execute_rows(
            db, "INSERT INTO states {rows}", [r for key in kept for r in built[key].states]
        )
        db.execute(f"DELETE FROM tails WHERE node {AMONG} AND tick <= ?", (wanted, tick))
        tails = [(key, tick, built[key].tail) for key in kept if built[key].tail]
        execute_rows(db, "INSERT INTO tails {rows}", tails)
        db.execute(f"UPDATE nodes SET built = ? WHERE node {AMONG}", (tick, wanted))
        _note_rewrite(db, wanted)


def coalesce(database: Database, keys: list[int]) -> None:
    """Join each node's tail into one chunk."""
    wanted = json.dumps(keys)
    with database.write() as db:
        tails = select(
            db,
            "node, tick, data",
            "(SELECT node, max(tick) AS tick, group_concat(hex(records), '') AS data "
            f"FROM tails WHERE node {AMONG} GROUP BY node)",
            wanted,
        )
        db.execute(f"DELETE FROM tails WHERE node {AMONG}", (wanted,))
        rows = [(node, tick, bytes.fromhex(data)) for node, tick, data in tails]
        execute_rows(db, "INSERT INTO tails {rows}", rows)
        _note_rewrite(db, wanted)


def _evaluate(db: Connection, settings: Settings, keys: list[int]) -> Iterator[tuple[int, Built]]:
    """The new contents of each node that has changed since it was built."""
    thresholds = dict(catalog.read_models(db).values())
    each_slice = {slice: (slice,) for slice in catalog.read_slices(db).values()}
    for key, changed, stale, has_states in select(
        db,
        "node, changed, spoiled > built, EXISTS (SELECT 1 FROM states WHERE node = nodes.node)",
        f"nodes WHERE node {AMONG} AND changed > built",
        json.dumps(keys),
    ):
        series, start = split_node(key)
        nodes, parts = Nodes(db, settings, thresholds[series.model]), [Node(key, changed, stale, 0)]
        if series.rolled and stale:
            panes = series._replace(rolled=False)
            parts = nodes.between(panes, start * ROLLUP, (start + 1) * ROLLUP)
        elif series.sliced and not series.rolled and (stale or not has_states):
            size = "SELECT predictions FROM panes WHERE start = ? AND model = ?"
            if scalar(db, size, start, series.model) <= THIN_ROWS * len(each_slice):
                yield key, Built([], b"".join(nodes.chunks(parts)))
                continue
        states = nodes.evaluators(parts, each_slice if series.sliced else None).items()
        yield key, Built([(key, slice, *Tally.of(ev), ev.to_bytes()) for slice, ev in states], b"")


def _rewrites(db: Connection, keys: list[int]) -> dict[int, int]:
    return dict(select(db, "node, rewrites", f"nodes WHERE node {AMONG}", json.dumps(keys)))


def _note_rewrite(db: Connection, keys: str) -> None:
    db.execute(
        "UPDATE nodes SET rewrites = rewrites + 1, (tail_bytes, tail_chunks) = "
        "(SELECT total(length(records)), count(*) FROM tails WHERE tails.node = nodes.node) "
        f"WHERE node {AMONG}",
        (keys,),
    )
