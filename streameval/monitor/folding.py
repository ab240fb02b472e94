"""Letting go of old data: the rows of old panes, unclaimed labels, and results past `retain`."""

import json

from streameval.monitor import catalog
from streameval.monitor.building import build
from streameval.monitor.database import Database
from streameval.monitor.layout import CLOSED, FAR, FOLDED, OPEN, RELEASED, ROLLUP, Series, pane_rows
from streameval.monitor.settings import Settings
from streameval.monitor.sql import AMONG, Connection, scalar, select

DELETES_AT_ONCE = 25_000


def fold(database: Database, settings: Settings, panes: list[int], stored_by: float) -> None:
    """Close the panes to events, finish their evaluators, then delete their rows."""
    wanted = json.dumps(panes)
    with database.write() as db:
        db.execute(
            f"UPDATE panes SET stage = {CLOSED} "
            f"WHERE id {AMONG} AND stage = {OPEN} AND hold = {RELEASED} AND stored <= ?",
            (wanted, stored_by),
        )
        source = f"panes WHERE id {AMONG} AND stage = {CLOSED}"
        closed = select(db, "id, model, start", source, wanted)
    nodes = {id: [s.node(start) for s in _series(model, False)] for id, model, start in closed}
    rollups = {s.node(start // ROLLUP) for _, model, start in closed for s in _series(model, True)}
    build(database, settings, [node for own in nodes.values() for node in own])
    build(database, settings, list(rollups))
    while nodes:
        with database.write() as db:
            _delete_rows(db, nodes)


def _delete_rows(db: Connection, nodes: dict[int, list[int]]) -> None:
    """Delete a share of the rows of closed panes, and take those that are done out of `nodes`."""
    budget = DELETES_AT_ONCE
    # If the build lost a race, a node is stale and still needs its rows. The next pass sees to it.
    ready = (
        f"SELECT 1 FROM panes WHERE id = ? AND stage = {CLOSED} AND NOT EXISTS "
        f"(SELECT 1 FROM nodes WHERE node {AMONG} AND spoiled > built)"
    )
    for pane in list(nodes):
        if scalar(db, ready, pane, json.dumps(nodes[pane])):
            first, last = pane_rows(pane)
            rows = "WHERE row BETWEEN ? AND ?"
            first = scalar(db, f"SELECT min(row) FROM predictions {rows}", first, last) or first
            share = (first, min(first + budget - 1, last))
            db.execute(f"DELETE FROM labels {rows}", share)
            budget -= db.execute(f"DELETE FROM predictions {rows}", share).rowcount
            if budget <= 0:
                return
            db.execute(f"UPDATE panes SET stage = {FOLDED} WHERE id = ?", (pane,))
        del nodes[pane]


def expire_labels(database: Database, mark: int, stored_by: float) -> None:
    count = DELETES_AT_ONCE
    while count == DELETES_AT_ONCE:
        with database.write() as db:
            count = db.execute(
                "DELETE FROM waiting WHERE id IN "
                "(SELECT id FROM waiting WHERE mark < ? AND stored <= ? LIMIT ?)",
                (mark, stored_by, DELETES_AT_ONCE),
            ).rowcount
            catalog.add_counters(db, {"labels_waiting": -count, "too_late": count})


def retire(database: Database, first: int) -> None:
    """Remove whole, folded rollups before the pane `first`, keeping their totals."""
    with database.write() as db:
        for model, _ in catalog.read_models(db).values():
            # The highest id stays, or SQLite would use it again while the index still names it.
            needed = f"stage != {FOLDED} OR id = (SELECT max(id) FROM panes)"
            busy = scalar(db, f"SELECT min(start) FROM panes WHERE model = ? AND ({needed})", model)
            stop = (first if busy is None else min(first, busy)) // ROLLUP
            source = "FROM panes WHERE model = ?1 AND start < ?2"
            db.execute(
                "UPDATE models SET (predictions, labelled) = (SELECT models.predictions + "
                f"total(predictions), models.labelled + total(labelled) {source}) WHERE id = ?1",
                (model, stop * ROLLUP),
            )
            db.execute(f"DELETE {source}", (model, stop * ROLLUP))
            for series in (*_series(model, False), *_series(model, True)):
                keys = series.node(-FAR), series.node(stop if series.rolled else stop * ROLLUP)
                for table in ("nodes", "states", "tails"):
                    db.execute(f"DELETE FROM {table} WHERE node >= ? AND node < ?", keys)


def _series(model: int, rolled: bool) -> list[Series]:
    both = (False, True)
    return [Series(model, counted, sliced, rolled) for counted in both for sliced in both]
