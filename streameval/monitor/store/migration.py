"""Bringing a file of version 1 up to date. The caller makes it one transaction.

Version 1 had a table of combinations of tag values, records that named one, marks in microseconds,
and nodes for the whole apart from those for slices. Its tables are renamed to `old_*` first.
"""

import json
from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from streameval.evaluators.state import merge
from streameval.monitor.calendar import FAR
from streameval.monitor.limits import OTHER
from streameval.monitor.settings import Settings, default_grace, parse_settings
from streameval.monitor.store import catalog, cells, holding, strays
from streameval.monitor.store.layout import (
    CODE_BITS,
    COMBINATIONS,
    COUNTED,
    LEVELS,
    PAIRS,
    SCORES,
    TOP,
    Records,
    Series,
    pack_records,
    record_type,
)
from streameval.monitor.store.results import Tally
from streameval.monitor.store.sql import Connection, execute_rows, scalar
from streameval.storage.states import from_bytes

TABLES = (
    *("settings", "counters", "models", "slices", "traffic", "panes", "predictions", "labels"),
    *("waiting", "nodes", "states", "tails", "alerts"),
)
_RECORD = np.dtype([("score", "<f8"), ("weight", "<f8"), ("slice", "<u2"), ("label", "u1")])
_SLICED = 2 << 40  # the bit of a node's key
_MARK = f"(CAST(round((mark >> 1) / 1000.0) AS INTEGER) << {CODE_BITS}) + (mark & 1)"


def set_aside(db: Connection) -> None:
    db.execute("DROP INDEX waiting_by_age")
    for table in TABLES:
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")


def carry_over(db: Connection) -> None:
    """Fill the new tables from the old ones, and drop those."""
    settings = _settings(db)
    catalog.write_settings(db, settings)
    for sql in (
        "counters SELECT * FROM old_counters",
        "alerts SELECT * FROM old_alerts",
        "models SELECT id, name, predictions, labelled, 0 FROM old_models",
        "panes (id, start, model, predictions, labelled, newest, stored, stage, tags) SELECT id, "
        f"start, model, predictions, labelled, newest, stored, stage, {len(settings.slice_by)} "
        "FROM old_panes",
        f"labels SELECT row, {_MARK} FROM old_labels",
        f"waiting SELECT id, {_MARK}, stored FROM old_waiting",
    ):
        db.execute(f"INSERT INTO {sql}")
    holding.infer(db, settings)
    converter = _Converter(db, settings)
    converter.predictions()
    converter.traffic()
    converter.nodes()
    for table in TABLES:
        db.execute(f"DROP TABLE old_{table}")


def _settings(db: Connection) -> Settings:
    old = parse_settings(scalar(db, "SELECT json FROM old_settings"))
    own = {
        name: [(-FAR, threshold)]
        for name, threshold in db.execute("SELECT name, threshold FROM old_models")
        if threshold != old.threshold
    }
    settings = replace(old, timelines=own, own_thresholds=tuple(own))
    if old.pos_label is None and old.default_label in (0, -1):
        settings = replace(settings, learned=(int(old.default_label),))
    if old.grace == default_grace(old.label_wait, short=True):  # taken to mean that none was given
        settings = replace(settings, grace=default_grace(old.label_wait))
    return settings.remembering("grace", old.grace)


class _Converter:
    def __init__(self, db: Connection, settings: Settings) -> None:
        self._db, self._settings, self._width = db, settings, len(settings.slice_by)
        slices = {
            id: json.loads(tags) for id, tags in db.execute("SELECT id, tags FROM old_slices")
        }
        values = cells.Values(db)
        self._cells = np.zeros((max(slices, default=0) + 1, self._width), "<u4")  # by old slice
        for tag in range(self._width):
            own = [tags[tag] for tags in slices.values()]
            self._cells[list(slices), tag] = values.ids(tag, own, join_alike=False)
        values.store(self._cells)
        self._pools = {id for id, tags in slices.items() if set(tags) == {OTHER}}

    def _records(self, data: bytes) -> Records:
        old = np.frombuffer(data, _RECORD)
        records = np.zeros(len(old), record_type(self._width))
        for name in "score", "weight", "label":
            records[name] = old[name]
        records["tags"] = self._cells[old["slice"]]
        return records

    def predictions(self) -> None:
        stored = self._db.execute("SELECT row, id, model, record FROM old_predictions")
        while rows := stored.fetchmany(10_000):
            records = self._records(b"".join(row[3] for row in rows))
            new = records.view(f"V{records.itemsize}").tolist()
            values = ((*row[:3], record) for row, record in zip(rows, new, strict=True))
            self._db.executemany("INSERT INTO predictions VALUES (?, ?, ?, ?)", values)

    def traffic(self) -> None:
        rows = self._db.execute("SELECT model, slice, predictions, newest FROM old_traffic")
        catalog.add_traffic(
            self._db,
            [
                (model, value, *totals)
                for model, slice, *totals in rows
                for value in (0, *self._cells[slice].tolist())
            ],
        )

    def nodes(self) -> None:
        """Each is marked as changed, so that upkeep sorts its states by tag in time."""
        db, tick = self._db, catalog.next_tick(self._db)
        slices: defaultdict[tuple[int, int], set[int]] = defaultdict(set)  # by model and day
        outside: Counter[tuple[int, int]] = Counter()  # by pane and model
        source = f"old_nodes WHERE (node & {_SLICED} > 0) = {self._width > 0}"
        for old, stale in db.execute(f"SELECT node, spoiled > built FROM {source}").fetchall():
            number, start = old >> 40, (old & (1 << 40) - 1) - 2 * FAR
            series = Series(number >> 3, COUNTED if number & 4 else SCORES, number & 1)
            states, tail = self._contents(old)
            self._store(series.node(start), tick, stale, old, states, tail)
            top = series._replace(level=TOP).node(start * LEVELS[series.level] // LEVELS[TOP])
            catalog.spoil(db, [top], tick)
            if series == Series(series.model, SCORES):
                raw = np.frombuffer(tail, _RECORD)
                present = {row[0] for row in states} | set(raw["slice"].tolist())
                slices[series.model, self._settings.calendar.day(start)] |= present
                if present & self._pools:  # which tags those rows had is not known
                    sql = "UPDATE panes SET tags = 0 WHERE start = ? AND model = ?"
                    db.execute(sql, (start, series.model))
                undefined = (from_bytes(row[4]) for row in states if row[3] is None)
                outside[start, series.model] += sum(ev.pack()[0]["outside"] for ev in undefined)
                outside[start, series.model] += int(strays.are_strays(raw).sum())
        models = catalog.read_models(db)
        unnamed = {id for name, id in models.items() if self._settings.timeline(name)[0][1] is None}
        db.executemany(
            "UPDATE panes SET strays = ? WHERE start = ? AND model = ?",
            [(count, *pane) for pane, count in (+outside).items() if pane[1] in unnamed],
        )
        for (model, day), present in slices.items():
            records = np.zeros(len(kept := list(present - self._pools)), record_type(self._width))
            records["tags"] = self._cells[kept]
            cells.admit(db, np.full(len(kept), model), np.full(len(kept), day), records)

    def _contents(self, old: int) -> tuple[list[Any], bytes]:
        sql = "SELECT slice, n, weight, flagged, state FROM old_states WHERE node = ?"
        chunks = self._db.execute("SELECT records FROM old_tails WHERE node = ?", (old,))
        return self._db.execute(sql, (old,)).fetchall(), b"".join(data for (data,) in chunks)

    def _store(
        self, key: int, tick: int, stale: int, old: int, states: list[Any], tail: bytes
    ) -> None:
        every_tag, records = (1 << self._width) - 1, self._records(tail)
        rows = [(key, every_tag, self._cells[slice].tobytes(), *rest) for slice, *rest in states]
        if states and self._width:
            whole, its_tail = self._contents(old - _SLICED)
            sql = "SELECT spoiled > built FROM old_nodes WHERE node = ?"
            if tail or its_tail or not whole or scalar(self._db, sql, old - _SLICED):
                ev = merge(from_bytes(row[4]) for row in states)  # so that they share the tail
                whole = [(0, *Tally.of(ev), ev.to_bytes())]
            rows.append((key, 0, b"", *whole[0][1:]))
        execute_rows(self._db, "INSERT INTO states {rows}", rows)
        if tail:
            chunk = key, tick, len(records), pack_records(records, compress=True)
            self._db.execute("INSERT INTO tails VALUES (?, ?, ?, ?)", chunk)
        depth = COMBINATIONS if self._width > 1 else PAIRS
        self._db.execute(
            "INSERT INTO nodes (node, born, changed, spoiled, tail_rows, tail_chunks, depth, "
            "width) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (key, tick, tick, tick * stale, len(records), bool(tail), depth, self._width),
        )
