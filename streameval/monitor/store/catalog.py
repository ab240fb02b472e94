"""The small tables of a monitor's file: settings, models, counters, and the clock."""

import itertools
import math
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from streameval.inputs.times import EARLIEST
from streameval.monitor.calendar import FAR
from streameval.monitor.limits import MAX_MODELS
from streameval.monitor.settings import Settings, parse_settings
from streameval.monitor.store.sql import Connection, execute_rows, scalar, select

# The counters whose last growth is dated.
TROUBLES = ("dropped", "refused", "too_late", "conflicting", "expired_panes")

_PAUSE_HALF_LIFE = 14 * 86_400.0
_CLOCK_SKEW = 300.0
_LEAP = 365 * 86_400.0
_WITNESSES = 10


class Clock(NamedTuple):
    """What counts as old. Ages are measured from `newest`, never from the wall clock."""

    newest: float
    cutoff: float  # a prediction from this time or before is `label_wait` old
    horizon: int  # the first pane that is retained


def read_clock(db: Connection, settings: Settings, now: float) -> Clock:
    """The newest prediction's time, passing over strays.

    A stray is ahead of the wall clock, or is one of a few that are over a year ahead of the rest,
    as when one call in a replay leaves out `t`.
    """
    latest = now + _CLOCK_SKEW
    panes = db.execute(
        "SELECT max(newest), sum(predictions) FROM panes WHERE start <= ? AND newest <= ? "
        "GROUP BY start ORDER BY start DESC",
        (settings.calendar.pane(latest), latest),
    )
    newest, previous, seen = None, math.inf, 0
    for t, count in panes:
        if newest is None or previous - t > max(_LEAP, 2 * settings.label_wait):
            newest = t
        previous = t
        seen += count
        if seen >= _WITNESSES:
            break
    panes.close()
    if newest is None:
        return Clock(EARLIEST, EARLIEST, -FAR)
    oldest = newest - (settings.retain or math.inf)
    cutoff = max(read_counter(db, "folded_until") or EARLIEST, newest - settings.label_wait)
    return Clock(newest, cutoff, settings.calendar.pane(oldest) if oldest > EARLIEST else -FAR)


def first_young_pane(db: Connection, settings: Settings, clock: Clock, model: int) -> int:
    """Every prediction of the model in an earlier pane is `label_wait` old."""
    pane = settings.calendar.pane(clock.cutoff)
    young = "SELECT 1 FROM panes WHERE start = ? AND model = ? AND newest > ?"
    return pane if scalar(db, young, pane, model, clock.cutoff) else pane + 1


def read_settings(db: Connection) -> Settings:
    """Each transaction reads them, since any process may have changed them."""
    return parse_settings(scalar(db, "SELECT json FROM settings"))


def write_settings(db: Connection, settings: Settings) -> None:
    db.execute("REPLACE INTO settings (rowid, json) VALUES (1, ?)", (settings.to_json(),))


def read_models(db: Connection) -> dict[str, int]:
    return dict(select(db, "name, id", "(SELECT * FROM models ORDER BY id)"))


def add_models(db: Connection, names: Iterable[str]) -> dict[str, int]:
    """The ids of models by name, adding those that are new while there is room."""
    ids = read_models(db)
    free = itertools.filterfalse(set(ids.values()).__contains__, itertools.count(1))
    for name in names:
        if name not in ids and len(ids) < MAX_MODELS:
            ids[name] = next(free)
            db.execute("INSERT INTO models (id, name) VALUES (?, ?)", (ids[name], name))
    return ids


def add_traffic(db: Connection, rows: Sequence[Sequence[Any]]) -> None:
    execute_rows(
        db,
        "INSERT INTO traffic {rows} ON CONFLICT (model, value) DO UPDATE SET "
        "predictions = predictions + excluded.predictions, newest = max(newest, excluded.newest)",
        rows,
    )


def next_tick(db: Connection) -> int:
    add_counters(db, {"tick": 1})
    return int(read_counter(db, "tick"))


def spoil(db: Connection, nodes: Iterable[int], tick: int) -> None:
    """Have these nodes recounted, making any that are new."""
    execute_rows(
        db,
        "INSERT INTO nodes (node, born, changed, spoiled) {rows} ON CONFLICT (node) "
        "DO UPDATE SET changed = excluded.changed, spoiled = excluded.spoiled",
        [(node, tick, tick, tick) for node in nodes],
    )


def read_counter(db: Connection, name: str) -> Any:
    return scalar(db, "SELECT value FROM counters WHERE name = ?", name) or 0


def set_counter(db: Connection, name: str, value: float) -> None:
    db.execute("INSERT OR REPLACE INTO counters VALUES (?, ?)", (name, value))


def count_dropped(db: Connection, sender: str, total: int) -> None:
    own = f"dropped by {sender}"
    more = max(total - read_counter(db, own), 0)
    add_counters(db, {own: more, "dropped": more})


def note_label(db: Connection, now: float) -> None:
    """Keep when the last label came, and the longest pause between labels, which fades."""
    pause = max(now - (read_counter(db, "label_arrived") or now), 0)
    faded = read_counter(db, "label_pause") * 0.5 ** (pause / _PAUSE_HALF_LIFE)
    set_counter(db, "label_pause", max(pause, faded))
    set_counter(db, "label_arrived", now)


def add_counters(db: Connection, counts: Mapping[str, int]) -> None:
    for name in TROUBLES:
        if counts.get(name):
            set_counter(db, f"{name} at", time.time())
    execute_rows(
        db,
        "INSERT INTO counters {rows} "
        "ON CONFLICT (name) DO UPDATE SET value = value + excluded.value",
        [(name, count) for name, count in counts.items() if count],
    )
