"""Turning the tails of nodes, and the rows of stale ones, into stored evaluators."""

import json
from collections.abc import Iterator
from typing import Any

from streameval.monitor import catalog
from streameval.monitor.database import AMONG, Connection, Database, execute_rows
from streameval.monitor.layout import ROLLUP, split_node
from streameval.monitor.nodes import Node, Nodes, Tally
from streameval.monitor.settings import Settings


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
        execute_rows(db, "INSERT INTO states {rows}", [row for key in kept for row in built[key]])
        db.execute(f"DELETE FROM tails WHERE node {AMONG} AND tick <= ?", (wanted, tick))
        db.execute(f"UPDATE nodes SET built = ? WHERE node {AMONG}", (tick, wanted))
        _note_rewrite(db, wanted)


def coalesce(database: Database, keys: list[int]) -> None:
    """Join each node's tail into one chunk."""
    wanted = json.dumps(keys)
    with database.write() as db:
        tails = catalog.select(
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


def _evaluate(
    db: Connection, settings: Settings, keys: list[int]
) -> Iterator[tuple[int, list[tuple[Any, ...]]]]:
    """The rows of `states` for each node that has changed since it was built."""
    thresholds = dict(catalog.read_models(db).values())
    each_slice = {slice: (slice,) for slice in catalog.read_slices(db).values()}
    source = f"nodes WHERE node {AMONG} AND changed > built"
    for row in catalog.select(db, "node, changed, spoiled > built", source, json.dumps(keys)):
        node = Node(*row)
        series, start = split_node(node.key)
        nodes, parts = Nodes(db, settings, thresholds[series.model]), [node]
        if series.rolled and node.stale:
            parts = nodes.between(
                series._replace(rolled=False), start * ROLLUP, (start + 1) * ROLLUP
            )
        states = nodes.evaluators(parts, each_slice if series.sliced else None).items()
        yield node.key, [(node.key, slice, *Tally.of(ev), ev.to_bytes()) for slice, ev in states]


def _rewrites(db: Connection, keys: list[int]) -> dict[int, int]:
    return dict(catalog.select(db, "node, rewrites", f"nodes WHERE node {AMONG}", json.dumps(keys)))


def _note_rewrite(db: Connection, keys: str) -> None:
    db.execute(
        "UPDATE nodes SET rewrites = rewrites + 1, (tail_bytes, tail_chunks) = "
        "(SELECT total(length(records)), count(*) FROM tails WHERE tails.node = nodes.node) "
        f"WHERE node {AMONG}",
        (keys,),
    )
