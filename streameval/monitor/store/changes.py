"""Changing a monitor on purpose: its thresholds and settings, and deleting what it holds."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from streameval.inputs.values import listed
from streameval.monitor.calendar import FAR, stamp
from streameval.monitor.limits import MAX_MODELS
from streameval.monitor.settings import Settings, Timeline
from streameval.monitor.store import catalog, folding, holding, strays
from streameval.monitor.store.layout import (
    ALWAYS,
    AWAITS_FEED,
    KINDS,
    OPEN,
    RELEASED,
    SCORES,
    Series,
    Span,
)
from streameval.monitor.store.sql import Connection, scalar


def set_threshold(db: Connection, threshold: float, model: str | None, since: float) -> int:
    """For one model or, with None, for those with none of their own. Gives the first pane."""
    settings, models = catalog.read_settings(db), catalog.read_models(db)
    if settings.classes:
        raise ValueError("a monitor of many classes has no threshold")
    first = settings.calendar.edge(since)
    for (stop,) in db.execute(f"SELECT start + length FROM panes WHERE {_AROUND}", (first,)):
        first = max(first, stop)
    if model is None:
        names = [name for name in models if name not in settings.own_thresholds]
        settings = settings.remembering("threshold", settings.threshold)
    else:
        names, models = [model], catalog.add_models(db, [model])
        if model not in models:
            raise ValueError(f"model {model!r} would take the monitor over {MAX_MODELS} models")
        settings = replace(settings, own_thresholds=tuple({*settings.own_thresholds, model}))

    timelines, starts = {}, []
    for name in names:
        before = settings.timeline(name)
        is_first = before == [(-FAR, None)] and _needs_threshold(db, models[name])
        starts.append(-FAR if is_first else first)
        timelines[name] = _from(before, starts[-1], threshold)
        settings = settings.remembering(f"threshold of {name}", *(value for _, value in before))
        _recount(db, settings, models[name], before, timelines[name])
    first = max(starts, default=-FAR if settings.threshold is None else first)
    if model is None:
        timelines[""] = _from(settings.timeline(""), first, threshold)
        settings = replace(settings, threshold=threshold)
    catalog.write_settings(db, replace(settings, timelines=settings.timelines | timelines))
    return first


_AROUND = "start < ?1 AND start + length > ?1"  # a rolled-up day that has this pane inside it


def _needs_threshold(db: Connection, model: int) -> bool:
    """Whether 0.5 has never served: the model has no scores, or they are not probabilities."""
    sql = "SELECT total(strays) >= ? * total(predictions) FROM panes WHERE model = ?"
    return bool(scalar(db, sql, strays.MAX_SHARE, model))


def _from(timeline: Timeline, first: int, threshold: float) -> Timeline:
    kept = [(start, value) for start, value in timeline if start < first]
    return kept if kept and kept[-1][1] == threshold else [*kept, (first, threshold)]


def _recount(db: Connection, settings: Settings, model: int, old: Timeline, new: Timeline) -> None:
    """Have the panes whose threshold changes counted again: from their rows while they have them,
    and otherwise from their scores as they are read."""
    tick, (first, threshold) = catalog.next_tick(db), new[-1]
    stops = [start for start, _ in old[1:]] + [FAR]
    for (start, was), stop in zip(old, stops, strict=True):
        span = Span(max(start, first), stop)
        if was == threshold or span.first >= span.stop:
            continue
        own = f"model = {model} AND start >= {span.first} AND start < {span.stop}"
        rounded = (
            f"EXISTS (SELECT 1 FROM states WHERE node = {Series(model, SCORES).node(0)} + start "
            f"AND cut = 0 AND n > {settings.max_bins})"
        )
        moved = (strays.THRESHOLD if was is None else was) != threshold
        db.execute(
            f"UPDATE panes SET strays = 0, approximate = approximate OR "
            f"({moved} AND stage != {OPEN} AND {rounded}) WHERE {own}"
        )
        for kind in KINDS:
            series, within = Series(model, kind), "node >= ?1 AND node < ?2"
            is_open = (
                f"node - {series.node(0)} IN (SELECT start FROM panes WHERE {own} AND NOT stage)"
            )
            db.execute(
                f"UPDATE nodes SET changed = ?3, rewrites = rewrites + 1, "
                f"spoiled = iif({is_open}, ?3, spoiled) WHERE {within}",
                (*series.touching(span), tick),
            )
            db.execute(f"UPDATE states SET flagged = NULL WHERE {within}", series.touching(span))
    # This takes in the rollups around each former change, which were left empty.
    folding.spoil_rollups(db, model, Span(first if old[-1] != new[-1] else FAR, FAR), tick)


def configure(db: Connection, given: Mapping[str, Any], in_memory: bool, now: float) -> None:
    before = catalog.read_settings(db)
    settings = before.changed(given, in_memory)
    catalog.write_settings(db, settings)
    if settings.label_wait > before.label_wait:
        _keep_folded_old(db)
        if settings.default_label is not None:  # Their labels may yet come.
            db.execute(
                f"UPDATE panes SET hold = {AWAITS_FEED} "
                f"WHERE hold = {RELEASED} AND stage = {OPEN} AND newest > ?",
                (catalog.read_clock(db, settings, now).cutoff,),
            )
    holding.release(db, settings)


def _keep_folded_old(db: Connection) -> None:
    """A folded pane can wait for no label, so a longer `label_wait` does not make it young."""
    db.execute("DELETE FROM counters WHERE name = 'folded_until'")
    if (newest := scalar(db, f"SELECT max(newest) FROM panes WHERE stage != {OPEN}")) is not None:
        catalog.set_counter(db, "folded_until", newest)


def delete(db: Connection, model: str | None, start: float | None, end: float | None) -> int:
    """Remove a model's predictions, or all models', with their labels. Gives how many."""
    settings, models = catalog.read_settings(db), catalog.read_models(db)
    if model is not None and model not in models:
        raise ValueError(f"no model is named {model!r}: there is {listed(models, 10) or 'none'}")
    deleted, calendar = 0, settings.calendar
    for name, id in models.items():
        if model not in (None, name):
            continue
        for edge in {start, end} - {None}:
            _refuse_split(db, settings, id, edge)  # type: ignore[arg-type]
        span = Span(
            -FAR if start is None else calendar.edge(start),
            FAR if end is None else calendar.edge(end),
        )
        count = folding.remove(db, settings, id, span)
        deleted += count
        if span == ALWAYS:
            deleted += scalar(db, "SELECT predictions FROM models WHERE id = ?", id)
            db.execute("DELETE FROM models WHERE id = ?", (id,))
            db.execute("DELETE FROM alerts WHERE json_extract(json, '$.model') = ?", (name,))
        _forget_traffic(db, id, count)
    catalog.add_counters(db, {"deleted": deleted})
    if catalog.read_counter(db, "folded_until"):
        _keep_folded_old(db)
    return deleted


def _refuse_split(db: Connection, settings: Settings, model: int, seconds: float) -> None:
    calendar, pane = settings.calendar, settings.calendar.pane(seconds)
    sql = "SELECT start, length FROM panes WHERE start <= ? AND model = ? ORDER BY start DESC"
    start, length = db.execute(sql, (pane, model)).fetchone() or (pane, 0)
    if calendar.time(start) < seconds < calendar.time(start + length):
        raise ValueError(
            f"{stamp(seconds)} is inside the stored period from {calendar.stamp(start)} to "
            f"{calendar.stamp(start + length)}, which cannot be split: use one of those times"
        )


def _forget_traffic(db: Connection, model: int, deleted: int) -> None:
    """It only says how busy each slice usually is, so every slice gives up the same share."""
    sql = "SELECT total(predictions), max(newest) FROM panes WHERE model = ?"
    left, newest = db.execute(sql, (model,)).fetchone()
    if not left:
        db.execute("DELETE FROM traffic WHERE model = ?", (model,))
    elif deleted:
        db.execute(
            "UPDATE traffic SET predictions = max(round(predictions * ?), 1), "
            "newest = min(newest, ?) WHERE model = ?",
            (left / (left + deleted), newest, model),
        )
