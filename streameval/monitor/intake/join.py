"""One write: predictions and labels are stored, matched with each other, and accounted for."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray

from streameval.metrics.scores import Floats, Ints
from streameval.monitor.intake.events import Label, Prediction
from streameval.monitor.intake.naming import Names
from streameval.monitor.intake.tails import Tails
from streameval.monitor.labels import UNKNOWN_CODE
from streameval.monitor.limits import MAX_SLICE_TAGS
from streameval.monitor.store import catalog, cells, holding, index, strays
from streameval.monitor.store.layout import (
    AWAITS_BACKFILL,
    CODE_BITS,
    CODE_MASK,
    COUNTED,
    NO_LABEL,
    OPEN,
    ROW_BITS,
    SCORES,
    UNKNOWNS,
    Records,
    groups,
    mark_at,
)
from streameval.monitor.store.nodes import Nodes
from streameval.monitor.store.sql import (
    AMONG,
    Connection,
    execute_rows,
    integers,
    json_object,
    select,
)

# A repeat whose time is left out is stamped anew, so it may fall this long after the original.
_RETRY_SECONDS = 3600.0


class Join:
    """Lives for one transaction. Whole batches go to SQLite as JSON or blobs, in few statements."""

    def __init__(self, db: Connection, now: float) -> None:
        self.counts: Counter[str] = Counter()
        # Not stored: these events are also in one of `counts`, or among the predictions.
        self.remarks: Counter[str] = Counter()
        self.conflicting_id: str | None = None
        self._db = db
        self._settings = settings = catalog.read_settings(db)
        self._now = now
        self.names = Names(db, settings)
        self._tails = Tails()
        self._labelled: Counter[int] = Counter()
        self._unknown: Counter[int] = Counter()
        self._added: Counter[int] = Counter()
        self._by_default = settings.default_label is not None

    def add_predictions(self, events: Sequence[Prediction]) -> None:
        if not (events := self.names.accept_predictions(events)):
            return
        ids, models, t, records = self.names.encode(events)
        hashed = index.hashes(ids)
        found = index.find(self._db, ids, hashed, len(self._settings.slice_by))
        marks = self._waiting(ids)
        waited = marks != NO_LABEL
        np.maximum.at(marks, found.places, found.marks)  # the label that another model's row has
        starts = self._settings.calendar.panes(t)
        fresh = self._sift(ids, models, starts, records, found)
        at = np.flatnonzero(fresh)
        at = at[self._are_in_time(models[at], starts[at])]
        self.counts["too_late"] += int(np.count_nonzero(fresh)) - len(at)
        if not len(at):
            return
        if len(at) < len(ids):
            ids, records = [ids[i] for i in at.tolist()], records.take(at)
            models, t, starts = models[at], t[at], starts[at]
            hashed, marks, waited = hashed[at], marks[at], waited[at]
        self.names.admit(models, starts, records)
        rows = self._place(ids, models, starts, t, records)
        index.add(self._db, hashed, rows)
        self._count_traffic(models, records, t)
        self._tails.add(SCORES, models, starts, records)
        if self._by_default:
            self._tails.spoil(COUNTED, models, starts)

        early = marks != NO_LABEL
        if early.any():
            met = self._db.execute(
                f"DELETE FROM waiting WHERE id {AMONG}",
                (json.dumps(list(compress(ids, early.tolist()))),),
            ).rowcount
            self.counts.update(labels_matched=met, labels_waiting=-met)
            self._store_marks(rows[early], marks[early])
            self._count_labels(*(a[early] for a in (rows, marks, models, starts, records)))
            real = early & (marks & CODE_MASK != UNKNOWN_CODE)
            self._note_matches(rows[real & waited])
            self._note_matches(rows[real & ~waited], shared=True)

    def add_labels(self, events: Sequence[Label]) -> None:
        if not (events := self.names.accept_labels(events)):
            return
        ids, width = (
            list(dict.fromkeys([event[0] for event in events])),
            len(self._settings.slice_by),
        )
        keys, rows, _, old, records = index.find(self._db, ids, index.hashes(ids), width)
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
        flipped = changed & ~new & ((marks ^ old) & CODE_MASK != 0)
        self._tails.spoil(COUNTED, models[flipped], starts[flipped])
        was, now = (own & CODE_MASK == UNKNOWN_CODE for own in (old, marks))
        self._tails.spoil(UNKNOWNS, models[flipped & (was | now)], starts[flipped & (was | now)])
        self._count_outcomes(rows[flipped], was[flipped], -1)
        self._count_outcomes(rows[flipped], now[flipped], 1)
        # An unknown outcome is told by the service itself, so it shows nothing of the label feed.
        self._note_matches(rows[live & ~now])
        if any(self.names.codes[event[1]] != UNKNOWN_CODE for event in events):
            catalog.note_label(self._db, self._now)

    def finish(self) -> None:
        self.counts["refused"] += len(self.names.refusals)
        self._tails.store(self._db)
        execute_rows(
            self._db,
            "UPDATE panes SET labelled = labelled + column2, unknown = unknown + column3 "
            "FROM ({rows}) WHERE id = column1",
            [
                (id, self._labelled[id], self._unknown[id])
                for id in {*self._labelled, *self._unknown}
            ],
        )
        catalog.add_counters(self._db, self.counts)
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
        repeated = first != places
        repeated[stored] = True
        if repeated.any():
            originals, their_starts = records[first], starts[first]
            originals[stored] = found.records[same_model]
            their_starts[stored] = self._describe_panes(found.rows[same_model] >> ROW_BITS)[1]
            moved = abs(starts - their_starts) > math.ceil(_RETRY_SECONDS / self._settings.step)
            differing = np.flatnonzero(repeated & (moved | _differ(records, originals)))
            self.counts["conflicting"] += len(differing)
            self.counts["duplicate"] += int(np.count_nonzero(repeated)) - len(differing)
            self.conflicting_id = ids[differing[0]] if len(differing) else None
        fresh: NDArray[np.bool_] = ~repeated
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
        codes = self.names.codes
        for id, label, t in events:
            mark, held = mark_at(t) + codes[label], marks[id]
            if id in closed:
                self.counts["too_late"] += 1
            elif held == NO_LABEL:
                marks[id] = mark
            elif mark >> CODE_BITS < held >> CODE_BITS:
                self.counts["duplicate"] += 1
            else:
                self.counts["corrected" if (mark ^ held) & CODE_MASK else "duplicate"] += 1
                marks[id] = mark
        return np.array(list(marks.values()), np.int64)

    def _are_in_time(self, models: Ints, starts: Ints) -> NDArray[np.bool_]:
        """Whether each one's pane is retained, and has not been closed."""
        timely: NDArray[np.bool_] = (
            starts >= catalog.read_clock(self._db, self._settings, self._now).horizon
        )
        if len(starts):
            longest = 2 * self._settings.calendar.panes_in(None, "a day")
            source = f"panes WHERE start >= ? AND start <= ? AND stage != {OPEN}"
            reach = int(starts.min()) - longest, int(starts.max())
            closed = np.array(select(self._db, "model, start, length", source, *reach), np.int64)
            for model, at in groups(closed.reshape(-1, 3)[:, 0]):
                firsts, lengths = closed[at[np.argsort(closed[at, 1])], 1:].T
                latest = np.searchsorted(firsts, starts, "right") - 1
                timely &= (models != model) | (latest < 0) | (starts >= (firsts + lengths)[latest])
        return timely

    def _place(
        self, ids: Sequence[str], models: Ints, starts: Ints, t: Floats, records: Records
    ) -> Ints:
        """Store new predictions, and give their row numbers."""
        rows, settings = np.zeros(len(ids), np.int64), self._settings
        members = {divmod(key, 1 << 16): own for key, own in groups((starts << 16) + models)}
        names = {id: name for name, id in catalog.read_models(self._db).items()}
        stray, arrivals = strays.are_strays(records) & (not settings.classes), []
        known = np.count_nonzero(records["tags"] != cells.UNRECORDED, axis=1)
        for (start, model), own in members.items():
            outside = int(np.count_nonzero(stray[own]))
            if outside and Nodes(self._db, settings, names[model]).threshold(start) is not None:
                outside = 0
            totals = len(own), float(t[own].max()), self._now, outside, int(known[own].min())
            state = holding.on_arrival(settings, self._now - t[own].min())
            arrivals.append((start, model, *totals, *state))
        execute_rows(
            self._db,
            "INSERT INTO panes (start, model, predictions, newest, stored, strays, tags, lateness, "
            "hold) {rows} ON CONFLICT (start, model) DO UPDATE SET stored = excluded.stored, "
            "newest = max(newest, excluded.newest), tags = min(tags, excluded.tags), "
            "predictions = predictions + excluded.predictions, "
            f"strays = strays + excluded.strays, {holding.ON_MORE_ROWS}",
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
                data.append(records.take(at).tobytes())
                offset += len(at)
                self._added[pane] += len(at)
        execute_rows(
            self._db,
            "WITH runs (first, model, skip, ids) AS ({rows}) "
            "INSERT INTO predictions SELECT first + key, value, model, "
            f"substr(?, (skip + key) * {records.itemsize} + 1, {records.itemsize}) "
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
        records["label"] = marks & CODE_MASK
        unknown = records["label"] == UNKNOWN_CODE
        self._count_outcomes(rows, unknown, 1)
        self._tails.add(UNKNOWNS, models[unknown], starts[unknown], records.compress(unknown))
        if self._by_default:  # The row is already part of the result, so this is a change to it.
            self._tails.spoil(COUNTED, models, starts)
        else:
            self._tails.add(COUNTED, models[~unknown], starts[~unknown], records.compress(~unknown))

    def _count_outcomes(self, rows: Ints, unknown: NDArray[np.bool_], sign: int) -> None:
        for counter, own in (self._labelled, rows[~unknown]), (self._unknown, rows[unknown]):
            (counter.update if sign > 0 else counter.subtract)((own >> ROW_BITS).tolist())

    def _note_matches(self, rows: Ints, shared: bool = False) -> None:
        if self._by_default and len(rows):
            holding.note_matches(self._db, np.unique(rows >> ROW_BITS).tolist(), self._now, shared)

    def _count_traffic(self, models: Ints, records: Records, t: Floats) -> None:
        rows = []
        for model, own in groups(models):
            times, tags = np.minimum(t[own], self._now), records["tags"][own]
            rows.append((model, 0, len(own), float(times.max())))
            for value, at in chain.from_iterable(map(groups, tags.T)):
                if value != cells.UNRECORDED:
                    rows.append((model, value, len(at), float(times[at].max())))
        catalog.add_traffic(self._db, rows)


def _differ(records: Records, originals: Records) -> NDArray[np.bool_]:
    """A tag that was pooled, or was not known on one side, is no evidence either way."""
    ours, theirs = records["tags"], originals["tags"]
    comparable = np.minimum(ours, theirs) > cells.other(MAX_SLICE_TAGS - 1)
    differ: NDArray[np.bool_] = ((ours != theirs) & comparable).any(axis=1)
    for name in "score", "weight", "predicted":
        one, other = records[name], originals[name]
        differ |= (one != other) & ~(np.isnan(one) & np.isnan(other))
    return differ
