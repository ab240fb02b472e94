"""Letting go of old data: rows, unclaimed labels, the hours of old days, and whole periods."""

import json

from streameval.monitor.calendar import FAR
from streameval.monitor.settings import Settings
from streameval.monitor.store import building, catalog
from streameval.monitor.store.database import Database
from streameval.monitor.store.layout import (
    CLOSED,
    FOLDED,
    KINDS,
    LEVELS,
    OPEN,
    PAIRS,
    RELEASED,
    Series,
    Span,
    all_series,
    pane_rows,
)
from streameval.monitor.store.sql import AMONG, Connection, scalar, select

DELETES_AT_ONCE = 25_000


def fold(database: Database, panes: list[int], stored_by: float) -> None:
    """Close the panes to events, finish their nodes, then delete their rows."""
    wanted = json.dumps(panes)
    with database.write() as db:
        db.execute(
            f"UPDATE panes SET stage = {CLOSED} "
            f"WHERE id {AMONG} AND stage = {OPEN} AND hold = {RELEASED} AND stored <= ?",
            (wanted, stored_by),
        )
        source = f"panes WHERE id {AMONG} AND stage = {CLOSED}"
        closed = select(db, "id, model, start", source, wanted)
    nodes = {id: [Series(model, kind).node(start) for kind in KINDS] for id, model, start in closed}
    rollups = {
        Series(model, kind, 1).node(start // LEVELS[1])
        for _, model, start in closed
        for kind in KINDS
    }
    building.build(database, [node for own in nodes.values() for node in own])
    building.build(database, list(rollups))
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


def days_to_roll_up(db: Connection, settings: Settings, newest: float) -> list[tuple[str, Span]]:
    """Each model's days that are old enough, and still have several panes."""
    if settings.roll_up_after is None:
        return []
    calendar = settings.calendar
    days: dict[tuple[str, int], None] = {}
    stop = calendar.first_pane(calendar.day(calendar.pane(newest - settings.roll_up_after)))
    source = (
        "panes JOIN models ON models.id = model "
        f"WHERE start < ? AND length = 1 AND stage = {FOLDED} AND hold = {RELEASED}"
    )
    if calendar.panes_in(None, "a day") > 1:
        for model, start in select(db, "name, start", source, stop):
            days[model, calendar.day(start)] = None
    spans = [(model, Span(*map(calendar.first_pane, (day, day + 1)))) for model, day in days]
    return [(model, span) for model, span in spans if _can_roll_up(db, settings, model, span)]


def _can_roll_up(db: Connection, settings: Settings, model: str, day: Span) -> bool:
    """Not if the threshold changed in it, or it has panes that are open or never counted."""
    if day.stop - day.first < 2 or any(
        day.first < at < day.stop for at, _ in settings.timeline(model)
    ):
        return False
    sql = (
        f"SELECT min(stage = {FOLDED} AND hold = {RELEASED} AND length = 1) FROM panes "
        "WHERE start >= ? AND start < ? AND model = (SELECT id FROM models WHERE name = ?)"
    )
    return bool(scalar(db, sql, *day, model))


def roll_up(database: Database, model: str, day: Span) -> None:
    """Replace the panes of a day with one long pane."""
    with database.write() as db:
        settings = catalog.read_settings(db)
        if not _can_roll_up(db, settings, model, day):
            return
        id, builder = catalog.read_models(db)[model], building.Builder(db, settings, model)
        built = {}
        for series in (Series(id, kind) for kind in KINDS):
            if parts := builder.nodes.cover(series, day, PAIRS):
                built[series.node(day.first)] = builder.pane(series, day, parts)
        sums = ("predictions", "labelled", "unknown", "strays")
        latest = ("newest", "stored", "lateness", "approximate")
        totals = db.execute(
            f"SELECT {', '.join([*map('sum({})'.format, sums), *map('max({})'.format, latest)])}, "
            "min(tags) FROM panes WHERE start >= ? AND start < ? AND model = ?",
            (*day, id),
        ).fetchone()
        tick = _drop_panes(db, id, day)
        db.execute(
            f"INSERT INTO panes (start, model, length, stage, {', '.join(sums + latest)}, tags) "
            f"VALUES (?, ?, ?, {FOLDED}{', ?' * len(totals)})",
            (day.first, id, day.stop - day.first, *totals),
        )
        for kind in (kind for kind in KINDS if Series(id, kind).node(day.first) in built):
            own = [Series(id, kind, at).node(day.first // size) for at, size in enumerate(LEVELS)]
            catalog.spoil(db, own, tick)
        building.store(db, built, tick)


def retire(database: Database, first: int) -> None:
    """Remove the folded panes before `first`, keeping their totals."""
    with database.write() as db:
        settings = catalog.read_settings(db)
        if settings.retain is None:  # as it has just become
            return
        for model in catalog.read_models(db).values():
            sql = f"SELECT min(start) FROM panes WHERE model = ? AND stage != {FOLDED}"
            stop = first if (busy := scalar(db, sql, model)) is None else min(first, busy)
            db.execute(
                "UPDATE models SET (predictions, labelled) = (SELECT models.predictions + "
                "total(predictions), models.labelled + total(labelled) FROM panes "
                "WHERE model = ?1 AND start < ?2) WHERE id = ?1",
                (model, stop),
            )
            remove(db, settings, model, Span(-FAR, stop))


def remove(db: Connection, settings: Settings, model: int, span: Span) -> int:
    """Delete all that is held of a model's panes, and give the number of their predictions."""
    source = "panes WHERE start >= ? AND start < ? AND model = ?"
    panes = select(db, "id, predictions", source, *span, model)
    if not panes:
        return 0
    for table in "labels", "predictions":
        rows = [pane_rows(pane) for pane, _ in panes]
        db.executemany(f"DELETE FROM {table} WHERE row BETWEEN ? AND ?", rows)
    _drop_panes(db, model, span)
    # A day's limits on slices start afresh once none of its panes is left.
    before, after = db.execute(
        "SELECT max(iif(start < ?1, start, NULL)), min(iif(start >= ?1, start, NULL)) FROM panes "
        "WHERE model = ?2",
        (span.first, model),
    ).fetchone()
    day = settings.calendar.day
    days = -FAR if before is None else day(before), FAR if after is None else day(after)
    db.execute("DELETE FROM cells WHERE model = ? AND day > ? AND day < ?", (model, *days))
    return sum(count for _, count in panes)


def _drop_panes(db: Connection, model: int, span: Span) -> int:
    """Delete panes and their nodes, and spoil the rollups that they were in. Gives the tick."""
    db.execute("DELETE FROM panes WHERE start >= ? AND start < ? AND model = ?", (*span, model))
    for series in all_series(model):
        size = LEVELS[series.level]
        first = -FAR if span.first == -FAR else -(-span.first // size)
        stop = FAR if span.stop == FAR else span.stop // size
        for table in "nodes", "states", "tails":
            keys = series.node(first), series.node(stop)
            db.execute(f"DELETE FROM {table} WHERE node >= ? AND node < ?", keys)
    tick = catalog.next_tick(db)
    spoil_rollups(db, model, span, tick)
    return tick


def spoil_rollups(db: Connection, model: int, span: Span, tick: int) -> None:
    for series in all_series(model):
        if series.level:
            sql = "UPDATE nodes SET changed = ?3, spoiled = ?3 WHERE node >= ?1 AND node < ?2"
            db.execute(sql, (*series.touching(span), tick))
