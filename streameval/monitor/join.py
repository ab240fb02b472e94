"""One write: predictions and labels are stored, matched with each other, and accounted for."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streameval.metrics.scores import Ints
from streameval.monitor import catalog, holding, index, strays
from streameval.monitor.events import Label, Prediction
from streameval.monitor.index import NO_LABEL
from streameval.monitor.layout import (
    AWAITS_BACKFILL,
    OPEN,
    RECORD,
    ROLLUP,
    ROW_BITS,
    Records,
    Series,
    groups,
)
from streameval.monitor.settings import Settings
from streameval.monitor.sql import AMONG, Connection, execute_rows, integers, json_object, select

# A repeat whose time is left out is stamped anew, so it may fall this long after the original.
_RETRY_SECONDS = 3600.0


class Join:
    """Lives for one transaction. Whole batches go to SQLite as JSON or blobs, in few statements."""

    def __init__(self, db: Connection, settings: Settings, now: float) -> None:
        self.counts: Counter[str] = Counter()
        # Not stored: these events are also in one of `counts`, or among the predictions.
        self.remarks: Counter[str] = Counter()
        self.conflicting_id: str | None = None
        self._db = db
        self._settings = settings
        self._now = now
        self._tick = catalog.read_counter(db, "tick") + 1
        self._labelled: Counter[int] = Counter()
        self._tails: defaultdict[int, list[bytes]] = defaultdict(list)
        self._spoiled: set[int] = set()
        self._added: Counter[int] = Counter()
        self._by_default = settings.default_label is not None

    def add_predictions(self, events: Sequence[Prediction]) -> None:
        if not events:
            return
        # zip(*events) would make an iterator for each event, and set off full garbage collections.
        columns: list[list[Any]] = [[event[i] for event in events] for i in range(6)]
        ids, scores, times, names, tags, weights = columns
        known = catalog.add_models(self._db, dict.fromkeys(names, self._settings.threshold))
        models = np.array([known.get(name, 0) for name in names])
        t = np.array(times)
        records = np.zeros(len(ids), RECORD)
        records["score"], records["weight"] = scores, weights
        if self._settings.slice_by:
            values = {pairs: tuple(value for _, value in pairs) for pairs in dict.fromkeys(tags)}
            numbers = catalog.add_slices(self._db, values.values())
            slices = {pairs: numbers[key] for pairs, key in values.items()}
            records["slice"] = list(map(slices.__getitem__, tags))

        hashed = index.hashes(ids)
        found = index.find(self._db, ids, hashed)
        marks = self._waiting(ids)
        waited = marks != NO_LABEL
        np.maximum.at(marks, found.places, found.marks)  # the label that another model's row has
        self.counts["refused"] += int(np.count_nonzero(models == 0))
        starts = (t // self._settings.step).astype(np.int64)
        fresh = self._sift(ids, models, starts, records, found)
        rows = self._place(fresh, ids, models, starts, t, records)
        kept = rows > 0
        index.add(self._db, hashed[kept], rows[kept])
        self.counts["too_late"] += int(np.count_nonzero(fresh & ~kept))
        self._count_traffic(models[kept], records["slice"][kept], t[kept])
        self._record(False, models[kept], starts[kept], records[kept])
        if self._by_default:
            self._record(True, models[kept], starts[kept], None)

        early = kept & (marks != NO_LABEL)
        if early.any():
            met = self._db.execute(
                f"DELETE FROM waiting WHERE id {AMONG}",
                (json.dumps(list(compress(ids, early.tolist()))),),
            ).rowcount
            self.counts.update(labels_matched=met, labels_waiting=-met)
            self._store_marks(rows[early], marks[early])
            self._count_labels(*(a[early] for a in (rows, marks, models, starts, records)))
            self._note_matches(rows[early & waited])
            self._note_matches(rows[early & ~waited], shared=True)

    def add_labels(self, events: Sequence[Label]) -> None:
        if not events:
            return
        ids = list(dict.fromkeys([event[0] for event in events]))
        keys, rows, _, old, records = index.find(self._db, ids, index.hashes(ids))
        models, starts, stages = self._describe_panes(rows >> ROW_BITS)
        live = stages == OPEN
        has_row, has_live_row = np.zeros((2, len(ids)), bool)
        has_row[keys], has_live_row[keys[live]] = True, True

        before = self._waiting(ids)
        before[keys[live]] = old[live]
        closed = set(compress(ids, (has_row & ~has_live_row).tolist()))
        after = self._newest_marks(events, dict(zip(ids, before.tolist(), strict=True)), closed)
        first = (before == NO_LABEL) & (after != NO_LABEL)
        self.counts["labels_matched"] += int(np.count_nonzero(first & has_row))
        self.counts["labels_waiting"] += int(np.count_nonzero(first & ~has_row))

        if not has_row.all():
            alone = set(compress(ids, (~has_row).tolist()))
            self.remarks["unmatched"] += sum(event[0] in alone for event in events)

        waits = ~has_row & (after != before)
        if waits.any():
            escaped = (json.dumps(id)[1:-1] for id in compress(ids, waits.tolist()))
            self._db.execute(
                "INSERT OR REPLACE INTO waiting SELECT key, value, ? FROM json_each(?)",
                (self._now, json_object(escaped, after[waits].tolist())),
            )
        marks = after[keys]
        changed = live & (marks != old)
        self._store_marks(rows[changed], marks[changed])
        new = changed & (old == NO_LABEL)
        self._count_labels(*(a[new] for a in (rows, marks, models, starts, records)))
        flipped = changed & ~new & ((marks ^ old) & 1 == 1)
        self._record(True, models[flipped], starts[flipped], None)
        self._note_matches(rows[live])
        catalog.note_label(self._db, self._now)

    def finish(self) -> None:
        tails = {node: b"".join(chunks) for node, chunks in self._tails.items()}
        tick = self._tick
        execute_rows(self._db, "INSERT INTO tails {rows}", [(n, tick, t) for n, t in tails.items()])
        execute_rows(
            self._db,
            "INSERT INTO nodes (node, changed, spoiled, tail_bytes, tail_chunks) {rows} "
            "ON CONFLICT (node) DO UPDATE SET changed = excluded.changed, "
            "spoiled = max(spoiled, excluded.spoiled), tail_bytes = tail_bytes + "
            "excluded.tail_bytes, tail_chunks = tail_chunks + excluded.tail_chunks",
            [
                (
                    node,
                    tick,
                    tick * (node in self._spoiled),
                    len(tails.get(node, b"")),
                    node in tails,
                )
                for node in tails.keys() | self._spoiled
            ],
        )
        execute_rows(
            self._db,
            "UPDATE panes SET labelled = labelled + column2 FROM ({rows}) WHERE id = column1",
            list(self._labelled.items()),
        )
        catalog.add_counters(self._db, {**self.counts, "tick": 1})
        if self._by_default:
            holding.release(self._db, self._settings)
            holding.expire(self._db, self._settings, self._now)
            source = f"panes WHERE id {AMONG} AND hold = {AWAITS_BACKFILL}"
            for (pane,) in select(self._db, "id", source, json.dumps(list(self._added))):
                self.remarks["held_back"] += self._added[pane]

    def _sift(
        self, ids: Sequence[str], models: Ints, starts: Ints, records: Records, found: index.Found
    ) -> NDArray[np.bool_]:
        """Which predictions are new. Each of the others is counted, by whether it is the same as
        the first with its id and model."""
        places = first = np.arange(len(ids))
        if len(set(ids)) < len(ids):
            keys = list(zip(ids, models.tolist(), strict=True))
            earliest = dict(zip(reversed(keys), range(len(keys) - 1, -1, -1), strict=True))
            first = np.array(list(map(earliest.__getitem__, keys)))
        same_model = found.models == models[found.places]
        stored = found.places[same_model]
        repeated = (first != places) & (models > 0)
        repeated[stored] = True
        if repeated.any():
            originals, their_starts = records[first], starts[first]
            originals[stored] = found.records[same_model]
            their_starts[stored] = self._describe_panes(found.rows[same_model] >> ROW_BITS)[1]
            moved = abs(starts - their_starts) > math.ceil(_RETRY_SECONDS / self._settings.step)
            differing = np.flatnonzero(repeated & (moved | (records != originals)))
            self.counts["conflicting"] += len(differing)
            self.counts["duplicate"] += int(np.count_nonzero(repeated)) - len(differing)
            self.conflicting_id = ids[differing[0]] if len(differing) else None
        fresh: NDArray[np.bool_] = ~repeated & (models > 0)
        return fresh

    def _waiting(self, ids: Sequence[str]) -> Ints:
        marks = np.full(len(ids), NO_LABEL)
        if catalog.read_counter(self._db, "labels_waiting") + self.counts["labels_waiting"]:
            keys, found = self._db.execute(
                "SELECT group_concat(wanted.key), group_concat(mark) FROM json_each(?) AS wanted "
                "CROSS JOIN waiting ON waiting.id = wanted.value",
                (json.dumps(ids),),
            ).fetchone()
            marks[integers(keys)] = integers(found)
        return marks

    def _newest_marks(
        self, events: Sequence[Label], marks: dict[str, int], closed: set[str]
    ) -> Ints:
        """Apply labels in order. The newest wins; of two with one time, the later to arrive."""
        for id, label, t in events:
            mark, held = round(t * 1e6) * 2 + label, marks[id]
            if id in closed:
                self.counts["too_late"] += 1
            elif held == NO_LABEL:
                marks[id] = mark
            elif mark >> 1 < held >> 1:
                self.counts["duplicate"] += 1
            else:
                self.counts["duplicate" if label == held & 1 else "corrected"] += 1
                marks[id] = mark
        return np.array(list(marks.values()), np.int64)

    def _place(
        self,
        fresh: NDArray[np.bool_],
        ids: Sequence[str],
        models: Ints,
        starts: Ints,
        t: NDArray[np.float64],
        records: Records,
    ) -> Ints:
        """Store the fresh predictions and give their row numbers; 0 for any that is left out."""
        rows = np.zeros(len(ids), np.int64)
        horizon = catalog.read_clock(self._db, self._settings, self._now).horizon
        chosen = np.flatnonzero(fresh & (starts >= horizon))
        members = {
            divmod(key, 1 << 16): chosen[where]
            for key, where in groups((starts[chosen] << 16) + models[chosen])
        }
        thresholds = dict(catalog.read_models(self._db).values())
        stray, arrivals = strays.are_strays(records), []
        for (start, model), own in members.items():
            outside = np.count_nonzero(stray[own]) if thresholds[model] is None else 0
            totals = len(own), float(t[own].max()), self._now, int(outside)
            state = holding.on_arrival(self._settings, self._now - t[own].min())
            arrivals.append((start, model, *totals, *state))
        execute_rows(
            self._db,
            "INSERT INTO panes (start, model, predictions, newest, stored, strays, lateness, hold) "
            "{rows} ON CONFLICT (start, model) DO UPDATE SET stored = excluded.stored, "
            "newest = max(newest, excluded.newest), "
            "predictions = predictions + excluded.predictions, "
            f"strays = strays + excluded.strays, {holding.ON_MORE_ROWS} WHERE stage = {OPEN}",
            arrivals,
        )
        panes = select(
            self._db,
            "start, model, id, predictions",
            f"panes WHERE stage = {OPEN} AND start {AMONG}",
            json.dumps([start for start, _ in members]),
        )
        runs, data, offset = [], [], 0
        for start, model, pane, total in panes:
            if (at := members.get((start, model))) is not None:
                first = (pane << ROW_BITS) + total - len(at)
                rows[at] = np.arange(first, first + len(at))
                runs.append((first, model, offset, json.dumps([ids[i] for i in at.tolist()])))
                data.append(records[at].tobytes())
                offset += len(at)
                self._added[pane] += len(at)
        execute_rows(
            self._db,
            "WITH runs (first, model, skip, ids) AS ({rows}) "
            "INSERT INTO predictions SELECT first + key, value, model, "
            f"substr(?, (skip + key) * {RECORD.itemsize} + 1, {RECORD.itemsize}) "
            "FROM runs CROSS JOIN json_each(ids)",
            runs,
            b"".join(data),
        )
        return rows

    def _describe_panes(self, panes: Ints) -> Ints:
        """The model, start and stage of each, as three arrays."""
        distinct, places = np.unique(panes, return_inverse=True)
        found = select(
            self._db,
            "id, model, start, stage",
            f"panes WHERE id {AMONG}",
            json.dumps(distinct.tolist()),
        )
        described: Ints = np.array(sorted(found), np.int64).reshape(-1, 4)[places, 1:].T
        return described

    def _store_marks(self, rows: Ints, marks: Ints) -> None:
        if len(rows):
            order = np.argsort(rows)
            self._db.execute(
                "INSERT OR REPLACE INTO labels "
                "SELECT CAST(key AS INTEGER), value FROM json_each(?)",
                (json_object(rows[order].tolist(), marks[order].tolist()),),
            )

    def _count_labels(
        self, rows: Ints, marks: Ints, models: Ints, starts: Ints, records: Records
    ) -> None:
        """Count rows that have just got their first label."""
        self._labelled.update((rows >> ROW_BITS).tolist())
        records["label"] = marks & 1
        # With a default label the row is already part of the result, so this is a change to it.
        self._record(True, models, starts, None if self._by_default else records)

    def _note_matches(self, rows: Ints, shared: bool = False) -> None:
        if self._by_default and len(rows):
            holding.note_matches(self._db, np.unique(rows >> ROW_BITS).tolist(), self._now, shared)

    def _count_traffic(self, models: Ints, slices: NDArray[Any], t: NDArray[Any]) -> None:
        execute_rows(
            self._db,
            "INSERT INTO traffic {rows} ON CONFLICT (model, slice) DO UPDATE SET "
            "predictions = predictions + excluded.predictions, "
            "newest = max(newest, excluded.newest)",
            [
                (*divmod(key, 1 << 16), len(at), min(float(t[at].max()), self._now))
                for key, at in groups((models << 16) + slices)
            ],
        )

    def _record(self, counted: bool, models: Ints, starts: Ints, records: Records | None) -> None:
        """Add records to every node that covers them; with None, have those nodes recounted."""
        for model, own in groups(models):
            for rolled in (False, True):
                for start, at in groups(starts[own] // ROLLUP if rolled else starts[own]):
                    data = None if records is None else records[own[at]].tobytes()
                    for sliced in (False, True) if self._settings.slice_by else (False,):
                        node = Series(model, counted, sliced, rolled).node(start)
                        if data is None:
                            self._spoiled.add(node)
                        else:
                            self._tails[node].append(data)
