"""When the rows of a pane may take the default label.

No label means the default only if a label would have come. So a pane is held until there is
evidence of that, as well as until it is `label_wait` old:

    AWAITS_BACKFILL   until a label matches a backfilled row of the model, in this pane or later
    AWAITS_FEED       until any label arrives after the pane turned `label_wait` old
    RELEASED          or, if it is held for another `label_wait`, EXPIRED and never counted

Without a default label every pane is RELEASED.
"""

import json

from streameval.monitor.settings import Settings
from streameval.monitor.store import catalog
from streameval.monitor.store.layout import (
    AWAITS_BACKFILL,
    AWAITS_FEED,
    CLOSED,
    EXPIRED,
    LATE,
    LIVE,
    OLD,
    OPEN,
    RELEASED,
)
from streameval.monitor.store.sql import AMONG, Connection

LATE_SECONDS = 86_400.0
PROVISIONAL_SECONDS = 86_400.0  # a backfill's labels are all in once they pause this long

# More rows for a pane. A straggler does not make a live pane a backfill, but old rows do.
ON_MORE_ROWS = (
    f"lateness = iif(excluded.lateness = {OLD}, {OLD}, lateness), "
    f"hold = max(hold, min(excluded.hold, iif(excluded.lateness = {OLD}, {AWAITS_BACKFILL}, "
    f"{AWAITS_FEED})))"
)
# "hold > 0" lets SQLite use the partial index.
HELD = f"hold > 0 AND hold IN ({AWAITS_FEED}, {AWAITS_BACKFILL})"


def on_arrival(settings: Settings, age: float) -> tuple[int, int]:
    """The lateness and the hold of a new pane, whose predictions are `age` seconds old."""
    lateness = OLD if age >= settings.label_wait else LATE if age > LATE_SECONDS else LIVE
    if settings.default_label is None:
        return lateness, RELEASED
    return lateness, AWAITS_FEED if lateness == LIVE else AWAITS_BACKFILL


def note_matches(db: Connection, panes: list[int], now: float, shared: bool = False) -> None:
    """Labels have matched rows of these panes.

    Live labels match LATE rows too, so that says nothing of OLD ones unless their own labels have
    begun. `shared` labels were taken from another model's rows, so they vouch only for the
    periods in which such rows, with their labels, are still held.
    """
    latest = db.execute(
        f"SELECT model, lateness, max(start) FROM panes WHERE id {AMONG} "
        f"AND lateness != {LIVE} GROUP BY model, lateness ORDER BY lateness DESC",
        (json.dumps(panes),),
    ).fetchall()
    vouched = (
        "AND EXISTS (SELECT 1 FROM panes AS other WHERE other.start = panes.start AND "
        f"other.model != ?1 AND other.stage = {OPEN} AND other.hold != {AWAITS_BACKFILL})"
    )
    for model, lateness, start in latest:
        if lateness == OLD and not shared:
            db.execute("UPDATE models SET backfill_matched = ? WHERE id = ?", (now, model))
        db.execute(
            f"UPDATE panes SET hold = {AWAITS_FEED} WHERE hold > 0 AND hold = {AWAITS_BACKFILL} "
            "AND model = ?1 AND start <= ?3 AND (lateness <= ?2 OR stored <= "
            f"(SELECT backfill_matched FROM models WHERE id = ?1)) {vouched * shared}",
            (model, lateness, start),
        )


def release(db: Connection, settings: Settings) -> None:
    if arrived := catalog.read_counter(db, "label_arrived"):
        old = arrived - settings.label_wait
        db.execute(
            f"UPDATE panes SET hold = {RELEASED} "
            f"WHERE hold > 0 AND hold = {AWAITS_FEED} AND start <= ? AND newest <= ?",
            (settings.calendar.pane(old), old),
        )


def expire(db: Connection, settings: Settings, now: float) -> None:
    """Close the panes that have been held too long, both by the data's clock and the wall's."""
    overdue = catalog.read_clock(db, settings, now).cutoff - settings.label_wait
    count = db.execute(
        f"UPDATE panes SET hold = {EXPIRED}, stage = {CLOSED} "
        f"WHERE {HELD} AND start <= ? AND newest <= ? AND stored <= ?",
        (settings.calendar.pane(overdue), overdue, now - max(settings.label_wait, settings.grace)),
    ).rowcount
    catalog.add_counters(db, {"expired_panes": count})


def infer(db: Connection, settings: Settings) -> None:
    """Work out the state of each pane of a version 1 file. A folded pane stays as it was."""
    panes = db.execute("SELECT id, stored - newest, stage, labelled FROM panes").fetchall()
    for id, age, stage, _ in panes:
        lateness, hold = on_arrival(settings, age)
        db.execute(
            "UPDATE panes SET lateness = ?, hold = ? WHERE id = ?",
            (lateness, hold if stage == OPEN else RELEASED, id),
        )
    if settings.default_label is not None:
        labelled = [id for id, _, _, labels in panes if labels]
        note_matches(db, labelled, catalog.read_counter(db, "label_arrived"))
        release(db, settings)
