"""The monitor: the cost to a request, sustained writes, memory, and reads over a month of panes.

python benchmarks/monitor.py [PENDING_ROWS]
"""

import multiprocessing
import sqlite3
import sys
import tempfile
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from harness import compare, duration, heading, limit, race, stream, versus
from prometheus_client import CollectorRegistry, generate_latest

from streameval.integrations.prometheus import MonitorCollector
from streameval.monitor import Drift, Drop, Monitor, Silence

DAY = 86_400
END = time.time() // DAY * DAY - 5 * 3600  # mid-day, so that reads have ragged edges
START = END - 30 * DAY
TAGS = [{"country": f"c{k}"} for k in range(50)]


def rate(work, count, seconds):
    limit(work, count / seconds, 50_000, lambda value: f"{value:,.0f}/s", at_least=True)


def latencies(log, count, work=0):
    """The time of each call, with `work` turns of a Python loop between them, as in a request."""
    spent, clock = np.empty(count), time.perf_counter
    for i, (id, score) in enumerate(zip(random_ids(count), stream(count)[1].tolist(), strict=True)):
        tags = TAGS[i % 50]
        for _ in range(work):
            pass
        start = clock()
        log(id, score, tags=tags)
        spent[i] = clock() - start
    return spent


def random_ids(count):
    return [str(uuid.uuid4()) for _ in range(count)]


def plain_table(path):
    db = sqlite3.connect(path)
    db.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
        "CREATE TABLE log (id TEXT PRIMARY KEY, score, t, country, label)"
    )
    return db


def request_cost(folder):
    db = plain_table(folder / "plain.db")

    def commit_row(id, score, tags):
        with db:
            row = id, score, time.time(), tags["country"]
            db.execute("INSERT INTO log VALUES (?, ?, ?, ?, NULL)", row)

    peer = {"SQLite, a commit a row": np.median(latencies(commit_row, 5000))}
    for name, work in [("in a tight loop", 0), ("between other work", 2000)]:
        with Monitor(folder / f"cost{work}.db", slice_by="country") as m:
            spent = latencies(m.log_prediction, 100_000, work)
        limit(f"`log_prediction` {name}, median", np.median(spent), 3e-6)
        limit(f"`log_prediction` {name}, 99.9th percentile", np.quantile(spent, 0.999), 1e-3)
    versus("`log_prediction`, median", np.median(spent), peer, 2)
    with Monitor(folder / "types.db", slice_by="country") as m:
        score, now = np.float32(0.3), datetime.now(UTC)
        spent = latencies(lambda id, _, tags: m.log_prediction(id, score, now, tags=tags), 50_000)
        limit("`log_prediction`, a NumPy score and a datetime, median", np.median(spent), 3e-6)
        spent = latencies(lambda id, _, tags: m.log_label(id, True), 50_000)
        limit("`log_label`, median", np.median(spent), 3e-6)


def delay_to_disk(folder):
    """While Python code keeps the GIL busy, which is the worst case for the writing thread."""
    with Monitor(folder / "delay.db", slice_by="country") as m:
        other, worst = Monitor(folder / "delay.db"), 0
        for turn in range(1, 4):
            start = time.perf_counter()
            for id in range(turn * 1000, (turn + 1) * 1000):
                m.log_prediction(id, 0.5, tags=TAGS[id % 50])
                m.log_label(id, id % 2)
            while other.status()["counted"] < turn * 1000:
                for _ in range(2_000_000):
                    pass
            worst = max(worst, time.perf_counter() - start)
    limit("from logging to disk, beside a busy thread", worst, 1)


def sustained(folder, name, ids, lag):
    """Single calls over 30 days. Labels trail by up to `lag` rows, and old panes are folded."""
    count = len(ids)
    labels, scores = (column.tolist() for column in stream(count))
    times = np.linspace(START, END, count, endpoint=False).tolist()
    order = np.argsort(np.arange(count) + np.random.default_rng(0).uniform(0, lag, count)).tolist()
    start = time.perf_counter()
    with Monitor(folder / f"{name} {count}.db", slice_by="country", label_wait="10d", grace=0) as m:
        for i in range(count + lag):
            if i < count:
                m.log_prediction(ids[i], scores[i], times[i], tags=TAGS[i % 50])
            if i >= lag:
                m.log_label(ids[order[i - lag]], labels[order[i - lag]])
        m.compact()
        seconds = time.perf_counter() - start
        assert m.evaluate().n == count
    rate(f"{count:,} predictions with late labels, {name}, folding included", count, seconds)


def worker(path, number, count):
    labels, scores = (column.tolist() for column in stream(count, number))
    with Monitor(path) as m:
        for i in range(count):
            m.log_prediction(f"{number}-{i}", scores[i], tags=TAGS[i % 50])
            m.log_label(f"{(number + 1) % 8}-{i}", labels[i])


def workers(folder, count=50_000):
    path = folder / "workers.db"
    Monitor(path, slice_by="country").close()
    fork = multiprocessing.get_context("fork")
    processes = [fork.Process(target=worker, args=(path, k, count)) for k in range(8)]
    start = time.perf_counter()
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    seconds = time.perf_counter() - start
    assert Monitor(path).evaluate().n == 8 * count
    rate("predictions with labels from 8 processes", 8 * count, seconds)


def frame(first, stop, total):
    rows = np.arange(first, stop)
    labels, scores = stream(len(rows), first)
    t = START + rows * (30 * DAY / total)
    return {"id": rows, "y_pred": scores, "y_true": labels, "t": t, "k": rows % 50}


def fill(path, pending, results):
    """Frames of predictions, of which one in eleven gets its label."""
    total = pending * 11 // 10
    start = time.perf_counter()
    with Monitor(path, slice_by="k") as m:
        for first in range(0, total, 55_000):
            rows = frame(first, min(first + 55_000, total), total)
            m.log_predictions(rows)
            m.log_labels({name: column[::11] for name, column in rows.items()})
        m.flush()
        assert m.status()["pending"] == pending
    # The whole process, Python included. `ru_maxrss` would start from the parent's peak.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    results.put((total, time.perf_counter() - start, peak))


def many_pending(folder, pending):
    path, spawn = folder / "pending.db", multiprocessing.get_context("spawn")
    results = spawn.SimpleQueue()
    process = spawn.Process(target=fill, args=(path, pending, results))
    process.start()
    process.join()
    assert process.exitcode == 0
    total, seconds, peak = results.get()
    rate("predictions in batches of columns", total, seconds)
    limit(f"peak memory, {pending:,} pending", peak, 300e6, lambda size: f"{size / 1e6:.0f} MB")

    reference = (START, START + 7 * DAY)
    rules = [Drop("roc_auc", reference), Drift(reference), Silence("1h")]

    def scrape(m):
        registry = CollectorRegistry()
        registry.register(MonitorCollector(m, reference=reference))
        return generate_latest(registry)

    reads = [
        ("`evaluate`, 30 days of hourly panes", lambda m: m.evaluate(START, END).roc_auc(), 0.2),
        ("`evaluate`, one slice", lambda m: m.evaluate(START, END, where={"k": 7}).roc_auc(), 0.2),
        ("`history`, daily", lambda m: m.history("1d"), 0.2),
        ("`history`, hourly", lambda m: m.history("1h"), 0.5),
        ("`slices`, 50 over 30 days", lambda m: m.slices(START, END), 0.5),
        ("`status`", lambda m: m.status(), 0.2),
        ("a scrape, 50 slices and 3 alert rules", scrape, 1),
    ]
    for work, read, target in reads:  # a new Monitor each time, so nothing is cached
        [seconds] = race(lambda read=read: read(Monitor(path, alerts=rules)))
        limit(work, seconds, target, duration)
    with Monitor(path) as m:
        ids = np.linspace(0, total // 11 - 1, 20).astype(int) * 11
        m.write(labels={"id": np.tile(ids, 2), "y_true": np.repeat([0, 1], 20)})
        [seconds] = race(lambda: m.evaluate(START, END).roc_auc(), repeat=1)
    limit("`evaluate` straight after corrections in up to 20 panes", seconds, 0.2)


def many_classes(folder, count=200_000, classes=1000):
    """The same ids, times and slices, with a score or with a class and its confidence."""
    rng, rows = np.random.default_rng(0), frame(0, count, count)
    y = rng.integers(classes, size=count)
    said = np.where(rng.random(count) < 0.8, y, rng.integers(classes, size=count))
    many = rows | {"y_pred": said, "y_true": y, "confidence": rows["y_pred"]}
    files = (folder / f"classes{k}.db" for k in range(99))

    def load(columns, **settings):
        with Monitor(next(files), slice_by="k", **settings) as m:
            for first in range(0, count, 50_000):
                part = {name: column[first : first + 50_000] for name, column in columns.items()}
                m.write(part, part)
            m.compact()
            assert m.evaluate().n == count

    ours, binary = race(lambda: load(many, classes=True), lambda: load(rows), repeat=2)
    work = f"{classes:,} classes with labels, upkeep included, as a share of the binary rate"
    limit(work, binary / ours, 0.5, lambda share: f"{share:.2f}", at_least=True)
    with Monitor(next(files), slice_by="country", classes=True) as m:
        m.write(labels=[{"id": "first", "y_true": "refund"}])

        def log(id, score, tags):
            m.log_prediction(id, "refund", tags=tags, confidence=score)

        limit("`log_prediction`, a class, median", np.median(latencies(log, 50_000, 2000)), 3e-6)


def against_a_table(folder, count=200_000):
    """What a monitor replaces: a table of rows, filled in batches and evaluated by scikit-learn."""
    # Imported here, to keep them out of the process whose memory is measured.
    import pandas as pd
    from sklearn.metrics import roc_auc_score

    rows = pd.DataFrame({**frame(0, count, count), "id": random_ids(count)})
    files = (folder / f"race{k}.db" for k in range(99))
    made = {}

    def ours():
        made["ours"] = m = Monitor(next(files), slice_by="k")
        for first in range(0, count, 50_000):
            m.write(rows[first : first + 50_000], rows[first : first + 50_000])

    def table():
        made["table"] = db = plain_table(next(files))
        for first in range(0, count, 50_000):
            part = rows[first : first + 50_000]
            with db:
                values = part[["id", "y_pred", "t", "k"]].itertuples(index=False)
                db.executemany("INSERT OR IGNORE INTO log VALUES (?, ?, ?, ?, NULL)", values)
                values = part[["y_true", "id"]].itertuples(index=False)
                db.executemany("UPDATE log SET label = ? WHERE id = ?", values)

    def recount():
        found = made["table"].execute("SELECT label, score FROM log WHERE label NOT NULL")
        return roc_auc_score(*zip(*found, strict=True))

    rate("`write`, predictions with labels, random ids", count, race(ours, repeat=1)[0])
    table()
    made["ours"].compact()
    peers = {"SQLite and scikit-learn": recount}
    compare(f"AUC of {count:,} rows", lambda: made["ours"].evaluate().roc_auc(), peers, 2)
    made["ours"].close()


def main(pending=10_000_000):
    heading("Monitor")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        many_pending(folder, pending)
        request_cost(folder)
        delay_to_disk(folder)
        count = max(pending // 20, 300_000)
        sustained(folder, "serial ids", range(count), lag=count // 10)
        sustained(folder, "random ids", random_ids(count), lag=count // 10)
        sustained(folder, "random ids", random_ids(10 * count), lag=count // 5)
        workers(folder)
        many_classes(folder)
        against_a_table(folder)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
