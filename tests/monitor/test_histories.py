"""Random histories, with every operation and with kills, against a slow recount."""

import os
import signal
import warnings
from collections import Counter
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from streameval.monitor import UNKNOWN, Monitor, settings
from streameval.monitor.reads.status import OUTCOMES, STATES
from streameval.monitor.store import building, database, folding, upkeep

HOUR, DAY = 3600, 86_400
T0 = 1_698_800_400  # four days before New York's clocks go back
TZ = "America/New_York"
CLASSES = ["a", "b", "c"]


class Row(NamedTuple):
    t: float
    score: float
    top: str
    tags: dict
    w: float


class History:
    """Takes random steps on a monitor, and keeps every row and threshold."""

    def __init__(self, path, seed, classes, kills):
        self.path, self.rng, self.classes, self.kills = (
            path,
            np.random.default_rng(seed),
            classes,
            kills,
        )
        self.first = {"slice_by": ["x", "y"], "label_wait": "30h", "grace": 0, "tz": TZ}
        self.first |= {"classes": classes} if classes else {"threshold": 0.5}
        self.m = Monitor(path, **self.first)
        self.rows, self.labels, self.tags, self.events = {}, {}, ["x", "y"], 0
        self.now, self.thresholds = T0, {"p": [(0, 0.5)], "q": [(0, 0.5)]}

    def do(self, change):
        """It is first tried in a process that is killed just before one of its commits."""
        if self.kills and self.rng.random() < 0.5:
            self.m.close()
            commits = self.rng.integers(6) if change is Monitor.compact else 0
            if not (child := os.fork()):
                try:
                    m = Monitor(self.path, handle_sigterm=False)
                    m._upkeep.request = int
                    _kill_at_commit(commits)
                    change(m)
                finally:
                    os._exit(0)
            assert os.waitpid(child, 0)[1] in (0, signal.SIGKILL)
            self.m = Monitor(self.path, **self.first)
        return change(self.m)

    def log(self):
        rng, predictions, labels = self.rng, [], []
        self.now += int(rng.integers(20)) * HOUR
        for _ in range(rng.integers(60)):
            id, t = len(self.labels), self.now - rng.uniform(0, 5 * HOUR)
            self.labels[id] = None
            for model in ["p", "q"][: rng.integers(1, 3)]:
                tags = {tag: str(rng.integers(3)) for tag in "xyz"}
                row = Row(
                    t, round(rng.random(), 2), CLASSES[rng.integers(3)], tags, rng.integers(1, 3)
                )
                self.rows[id, model] = row._replace(tags={tag: tags[tag] for tag in self.tags})
                said = (
                    {"y_pred": row.top, "confidence": row.score}
                    if self.classes
                    else {"y_pred": row.score}
                )
                predictions.append(
                    {"id": id, "t": t, "model": model, "tags": tags, "w": row.w} | said
                )
        for id in {id for (id, _), row in self.rows.items() if row.t > self.now - 25 * HOUR}:
            if rng.random() < 0.5:
                choices = [*(CLASSES if self.classes else [0, 1]), UNKNOWN]
                self.labels[id] = choices[rng.integers(len(choices))]
                labels.append({"id": id, "y_true": self.labels[id], "t": self.now})
        self.events += len(predictions) + len(labels)
        assert self.do(lambda m: m.write(predictions, labels))["too_late"] == 0

    def compact(self):
        self.do(Monitor.compact)

    def set_threshold(self):
        if not self.classes:
            model, value = "pq"[self.rng.integers(2)], round(self.rng.random(), 1)
            since = self.now - self.rng.uniform(-DAY, 8 * DAY)
            start = seconds(self.do(lambda m: m.set_threshold(value, model=model, since=since)))
            assert 0 <= start - since < 26 * HOUR
            earlier = [change for change in self.thresholds[model] if change[0] < start]
            self.thresholds[model] = [*earlier, (start, value)]

    def configure(self):
        self.tags = ["x", "y", "z"] if self.now > T0 + 5 * DAY else self.tags
        wait = int(self.rng.integers(30, 60)) * HOUR
        self.do(lambda m: m.configure(slice_by=self.tags[::-1], label_wait=wait))

    def delete(self):
        start = midnight(self.now - self.rng.uniform(0, 9 * DAY))
        end, model = midnight(start + 30 * HOUR), [None, "p", "q"][self.rng.integers(3)]
        if model == "q" and self.rng.random() < 0.3:
            start = end = None
        gone = [
            key
            for key, row in self.rows.items()
            if model in (None, key[1]) and (start is None or start <= row.t < end)
        ]
        if model in (None, *self.m.status()["models"]):
            assert self.do(lambda m: m.delete(model=model, start=start, end=end)) == len(gone)
            self.rows = {key: row for key, row in self.rows.items() if key not in gone}

    def restore(self):
        self.m.backup(copy := self.path.with_name(f"{self.rng.integers(10**9)}.db"))
        self.m.close()
        self.path, self.m = copy, Monitor(copy, **self.first)

    def check(self):
        status = self.m.status()
        assert sum(status[name] for name in (*STATES, *OUTCOMES, "labels_waiting")) == self.events
        assert status["predictions"] == len(self.rows)
        for model in {model for _, model in self.rows}:
            start, end = sorted(self.rng.uniform(T0 - 20 * DAY, self.now + 20 * DAY, 2))
            wheres = [
                {},
                {"x": ["1"]},
                {"x": ["0", "2"], "y": ["1"]},
                dict.fromkeys(self.tags, ("0", "1")),
            ]
            for where in wheres:
                self.compare(self.m.figures(start, end, model, where), model, where)
            for row in self.m.history(["1h", "1d", "1w"][self.rng.integers(3)], model=model):
                self.compare(row, model, {})
            for row in self.m.slices(model=model, where=(where := wheres[self.rng.integers(2)])):
                self.compare(row, model, where | {row["tag"]: [row["value"]]})

    def compare(self, found, model, where):
        start, end = seconds(found.get("start") or -np.inf), seconds(found.get("end") or np.inf)
        period = [
            (k, r) for (k, own), r in self.rows.items() if own == model and start <= r.t < end
        ]
        rows = [(k, r) for k, r in period if all(r.tags.get(tag) in where[tag] for tag in where)]
        assert found["partial"] == any(tag not in r.tags for _, r in period for tag in where)
        assert found["predictions"] == len(rows)
        assert found["unknown"] == sum(self.labels[id] is UNKNOWN for id, _ in rows)
        cells, known = (
            Counter(),
            [(self.labels[k], r) for k, r in rows if self.labels[k] not in (None, UNKNOWN)],
        )
        for label, row in known:
            cells[label, self.predicted(model, row)] += row.w
        assert found["n"] == len(known)
        if known:
            right = sum(weight for (label, said), weight in cells.items() if label == said)
            assert found["accuracy"] == pytest.approx(right / cells.total())
        if rows and not self.classes:
            flagged = sum(row.w * self.predicted(model, row) for _, row in rows)
            assert found["flag_rate"] == pytest.approx(flagged / sum(row.w for _, row in rows))
        if len({label for label, _ in known}) == 2 and len(known) > 40 and not self.classes:
            y, s, w = zip(*((label, row.score, row.w) for label, row in known), strict=True)
            assert found["roc_auc"] == pytest.approx(roc_auc_score(y, s, sample_weight=w))

    def predicted(self, model, row):
        threshold = [value for start, value in self.thresholds[model] if start <= row.t][-1]
        return row.top if self.classes else int(row.score >= threshold)


def seconds(stamp):
    return datetime.fromisoformat(stamp).timestamp() if isinstance(stamp, str) else stamp


def midnight(t):
    local = datetime.fromtimestamp(t, ZoneInfo(TZ))
    return local.replace(hour=0, minute=0, second=0, microsecond=0, fold=0).timestamp()


def _kill_at_commit(commits):
    write, left = database.Database.write, iter(range(commits))

    @database.contextmanager
    def dying(self, *arguments):
        with write(self, *arguments) as db:
            yield db
            if next(left, None) is None:
                os.kill(os.getpid(), signal.SIGKILL)

    database.Database.write = dying


@pytest.mark.parametrize(
    ("seed", "thin_rows", "classes"), [(0, 0, False), (1, 1, False), (2, 128, False), (1, 1, True)]
)
def test_a_history_equals_a_recount(seed, thin_rows, classes, tmp_path, monkeypatch):
    for name, value in [("TAIL_ROWS", 8), ("_TAIL_CHUNKS", 2), ("PAUSE_SECONDS", 600)]:
        monkeypatch.setattr(upkeep, name, value)
    monkeypatch.setattr(building, "THIN_ROWS", thin_rows)
    monkeypatch.setattr(folding, "DELETES_AT_ONCE", 50)
    monkeypatch.setattr(settings, "ROLL_UP_AFTER", 4 * DAY)
    history = History(tmp_path / "m.db", seed, classes, kills=hasattr(os, "fork"))
    steps = [history.compact, history.set_threshold, history.configure, history.delete] * 2
    with warnings.catch_warnings(action="ignore"):
        for turn in range(28):
            history.log()
            history.rng.choice([*steps, history.compact, history.restore])()
            if turn % 8 == 7:
                history.check()
        history.m.compact()
        history.check()
    with history.m._database.read() as db:
        assert db.execute("SELECT max(length) FROM panes").fetchone()[0] >= 24
    history.m.close()
