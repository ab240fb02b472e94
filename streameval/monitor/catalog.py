"""The small tables of a monitor's file: models, slices, counters, and the clock."""

import json
import logging
import math
import time
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from streameval.inputs.times import EARLIEST
from streameval.monitor.layout import FAR
from streameval.monitor.limits import MAX_MODELS, MAX_SLICES, OTHER
from streameval.monitor.settings import Settings
from streameval.monitor.sql import Connection, execute_rows, scalar, select

log = logging.getLogger("streameval")

# The counters whose last growth is dated.
TROUBLES = ("dropped", "refused", "too_late", "conflicting", "expired_panes")

_PAUSE_HALF_LIFE = 14 * 86_400.0
_CLOCK_SKEW = 300.0
_LEAP = 365 * 86_400.0
_WITNESSES = 10


class Model(NamedTuple):
    id: int
    threshold: float | None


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
        (settings.pane(latest), latest),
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
    oldest = EARLIEST if settings.retain is None else max(EARLIEST, newest - settings.retain)
    return Clock(newest, max(EARLIEST, newest - settings.label_wait), settings.pane(oldest))


def first_young_pane(db: Connection, settings: Settings, clock: Clock, model: int) -> int:
    """Every prediction of the model in an earlier pane is `label_wait` old."""
    pane = settings.pane(clock.cutoff)
    young = "SELECT 1 FROM panes WHERE start = ? AND model = ? AND newest > ?"
    return pane if scalar(db, young, pane, model, clock.cutoff) else pane + 1


def read_models(db: Connection) -> dict[str, Model]:
    rows = db.execute("SELECT name, id, threshold FROM models ORDER BY id")
    return {name: Model(id, threshold) for name, id, threshold in rows}


def add_models(db: Connection, thresholds: Mapping[str, float | None]) -> dict[str, int]:
    """The ids of models by name, adding those that are new while there is room."""
    ids: dict[str, int] = dict(select(db, "name, id", "models"))
    for name, threshold in thresholds.items():
        if name not in ids and len(ids) < MAX_MODELS:
            ids[name] = len(ids) + 1
            db.execute(
                "INSERT INTO models (id, name, threshold) VALUES (?, ?, ?)",
                (ids[name], name, threshold),
            )
    return ids


def read_slices(db: Connection) -> dict[tuple[str, ...], int]:
    return {tuple(tags): id for tags, id in select(db, "json(tags), id", "slices")}


def add_slices(db: Connection, wanted: Iterable[tuple[str, ...]]) -> dict[tuple[str, ...], int]:
    """The ids of combinations of tag values. Past the limit, new ones share one id."""
    ids = read_slices(db)
    found, new = {}, []
    for tags in wanted:
        kept = tags if tags in ids or len(ids) < MAX_SLICES else (OTHER,) * len(tags)
        if kept not in ids:
            if kept != tags:
                log.warning("over %d slices: new ones are counted as %r", MAX_SLICES, OTHER)
            ids[kept] = len(ids) + 1
            new.append((ids[kept], json.dumps(kept)))
        found[tags] = ids[kept]
    execute_rows(db, "INSERT INTO slices {rows}", new)
    return found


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
