"""Turning the tails of nodes, and the rows of stale ones, into stored states."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from streameval.monitor.settings import Settings
from streameval.monitor.store import catalog, cells, results
from streameval.monitor.store.cells import EVERYTHING, Split
from streameval.monitor.store.database import Database
from streameval.monitor.store.layout import (
    PAIRS,
    TAGS,
    TOP,
    WHOLE,
    Records,
    Series,
    Span,
    pack_records,
    record_type,
    split_node,
    unpack_records,
)
from streameval.monitor.store.nodes import NODE, Node, Nodes
from streameval.monitor.store.results import Tally
from streameval.monitor.store.sql import AMONG, Connection, execute_rows, scalar, select

# Up to this many rows a slice, bare records take no more room than states, and far less time.
THIN_ROWS = 128


class Built(NamedTuple):
    states: list[tuple[Any, ...]]
    tail: Records | None
    depth: int
    width: int
    summary: bytes | None


def build(database: Database, keys: list[int]) -> None:
    """Evaluate the nodes in a snapshot, then store those that nobody has rewritten meanwhile."""
    with database.read() as db:
        tick = catalog.read_counter(db, "tick")
        seen = _versions(db, keys)
        built = dict(_evaluate(db, keys))
    if built:
        with database.write() as db:
            now = _versions(db, list(built))
            store(db, {key: own for key, own in built.items() if now.get(key) == seen[key]}, tick)


def store(db: Connection, built: dict[int, Built], tick: int) -> None:
    """Replace what the nodes held up to `tick`."""
    wanted = json.dumps(list(built))
    db.execute(f"DELETE FROM states WHERE node {AMONG}", (wanted,))
    db.execute(f"DELETE FROM tails WHERE node {AMONG} AND tick <= ?", (wanted, tick))
    states, tails, nodes = [], [], []
    for key, own in built.items():
        states += [(key, *row) for row in own.states]
        if kept := 0 if own.tail is None else len(own.tail):
            tails.append((key, tick, kept, pack_records(own.tail, compress=True)))  # type: ignore[arg-type]
        # So each build takes many rows for each state that it rewrites, or doubles a thin tail.
        allowance = THIN_ROWS * len(own.states) + 2 * kept
        nodes.append((key, tick, allowance, own.depth, own.width, own.summary))
    execute_rows(db, "INSERT INTO states {rows}", states)
    execute_rows(db, "INSERT INTO tails {rows}", tails)
    execute_rows(
        db,
        "UPDATE nodes SET (built, allowance, depth, width, summary) = "
        "(column2, column3, column4, column5, column6) FROM ({rows}) WHERE node = column1",
        nodes,
    )
    _note_rewrite(db, wanted)


def coalesce(database: Database, keys: list[int]) -> None:
    """Join the chunks that each node's tail has gained since it was built."""
    wanted, newer = json.dumps(keys), "tick > (SELECT built FROM nodes WHERE node = tails.node)"
    with database.write() as db:
        width, rows = len(catalog.read_settings(db).slice_by), []
        for node, tick, chunks in select(
            db,
            "node, tick, chunks",
            "(SELECT node, max(tick) AS tick, group_concat(hex(records)) AS chunks "
            f"FROM tails WHERE node {AMONG} AND {newer} GROUP BY node)",
            wanted,
        ):
            data = b"".join(unpack_records(bytes.fromhex(c), width) for c in chunks.split(","))
            records = np.frombuffer(data, record_type(width))
            rows.append((node, tick, len(records), pack_records(records)))
        db.execute(f"DELETE FROM tails WHERE node {AMONG} AND {newer}", (wanted,))
        execute_rows(db, "INSERT INTO tails {rows}", rows)
        _note_rewrite(db, wanted)


class Builder:
    """Works out the new contents of one model's nodes."""

    def __init__(self, db: Connection, settings: Settings, model: str) -> None:
        self._db = db
        self._settings = settings
        self._width = len(settings.slice_by)
        self.nodes = Nodes(db, settings, model)

    def pane(self, series: Series, span: Span, parts: Sequence[Node]) -> Built:
        """One pane's node that is the sum of `parts`."""
        recipe, held = self.nodes.recipe(series.node(span.first)), self._in_states(parts)
        if not held and self._depth(series, span, self._loose(parts)) < PAIRS:
            data = b"".join(records.tobytes() for records in self.nodes.records(parts))
            tail, whole = np.frombuffer(data, record_type(self._width)), recipe.empty()
            recipe.add(whole, tail)
            states: list[tuple[Any, ...]] = []
        else:
            found = self.nodes.results(recipe, parts, Split(by=cells.cuts(self._width)))
            tail, whole, states = None, found.get((), recipe.empty()), _rows(found)
        summary = results.pack_summary(self._settings, series.kind, whole)
        return Built(states, tail, PAIRS, self._width, summary)

    def rollup(self, node: Node) -> Built:
        """It is kept by as many slices as its rows are worth."""
        series, span = split_node(node.key)
        if not self.nodes.has_one_threshold(span):  # no read uses it
            return Built([], None, WHOLE, self._width, None)
        parts = self.nodes.cover(series, span, WHOLE, series.level - 1) if node.stale else [node]
        depth = self._depth(series, span, self._in_states(parts) + self._loose(parts))
        depth = min(depth, TAGS) if series.level == TOP else depth
        if node.stale or depth > node.depth:
            parts = self.nodes.cover(series, span, depth, series.level - 1)
        split = Split(by=cells.cuts(self._width, depth)) if depth else EVERYTHING
        found = self.nodes.results(self.nodes.recipe(node.key), parts, split)
        return Built(_rows(found), None, depth, self._width, None)

    def _in_states(self, parts: Sequence[Node]) -> int:
        keys = json.dumps([node.key for node in parts if not node.stale])
        sql = f"SELECT total(n) FROM states WHERE node {AMONG} AND cut = 0"
        return int(scalar(self._db, sql, keys))

    def _loose(self, parts: Sequence[Node]) -> int:
        """The rows in tails. A stale pane is taken to have all of its predictions."""
        rows = sum(node.tail_rows for node in parts if not node.stale)
        for series, span in (split_node(node.key) for node in parts if node.stale):
            sql = "SELECT predictions FROM panes WHERE start = ? AND model = ?"
            rows += scalar(self._db, sql, span.first, series.model)
        return rows

    def _depth(self, series: Series, span: Span, rows: int) -> int:
        """The depth at which states have more than `THIN_ROWS` each."""
        calendar = self._settings.calendar
        days = calendar.day(span.first), calendar.day(span.stop - 1)
        seen = cells.seen(self._db, series.model, days, full=False)
        sizes = {cut: len(np.unique(np.concatenate(keys))) for cut, keys in seen.items()}
        singles = sum(size for cut, size in sizes.items() if cut.bit_count() == 1)
        if rows > THIN_ROWS * max(sum(sizes.values()), 1):
            return PAIRS
        return TAGS if rows > THIN_ROWS * singles else WHOLE


def _evaluate(db: Connection, keys: list[int]) -> Iterator[tuple[int, Built]]:
    """The new contents of each node that has changed since it was built."""
    settings = catalog.read_settings(db)
    names = {id: name for name, id in catalog.read_models(db).items()}
    source = f"nodes WHERE node {AMONG} AND changed > built"
    for node in map(Node._make, select(db, NODE, source, json.dumps(keys))):
        series, span = split_node(node.key)
        builder = Builder(db, settings, names[series.model])
        yield node.key, builder.rollup(node) if series.level else builder.pane(series, span, [node])


def _rows(found: dict[cells.Key, Any]) -> list[tuple[Any, ...]]:
    return [
        (
            cells.number_of(tuple(tag for tag, _ in key)),
            np.array([id for _, id in key], "<u4").tobytes(),
            *Tally.of(result),
            result.to_bytes(),
        )
        for key, result in found.items()
    ]


def _versions(db: Connection, keys: list[int]) -> dict[int, list[int]]:
    rows = select(db, "node, born, rewrites", f"nodes WHERE node {AMONG}", json.dumps(keys))
    return {node: version for node, *version in rows}


def _note_rewrite(db: Connection, keys: str) -> None:
    db.execute(
        "UPDATE nodes SET rewrites = rewrites + 1, (tail_rows, tail_chunks) = "
        "(SELECT total(n), count(*) FROM tails WHERE tails.node = nodes.node) "
        f"WHERE node {AMONG}",
        (keys,),
    )
