"""The server, as a real process on loopback: ingest, memory, the dashboard, and the client.

    python benchmarks/server.py [EVENTS]

EVENTS is the length of the ingest run. The default of 10 million takes some minutes.
"""

import itertools
import json
import multiprocessing
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import psutil
from harness import heading, limit, race, stream, versus

from streameval.monitor import Monitor
from streameval.server.client import Client

DAY = 86_400
BATCH = 1000
TARGET_RATE = 30_000
SPAWN = multiprocessing.get_context("spawn")


@contextmanager
def serving(*arguments):
    command = [sys.executable, "-m", "streameval", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield int(re.search(r"127.0.0.1:(\d+)", process.stderr.readline())[1]), process.pid
        finally:
            process.terminate()


def ask(port, path, body=None):
    with closing(HTTPConnection("127.0.0.1", port)) as server:
        server.request("POST" if body else "GET", path, body, {"Content-Type": "application/json"})
        response = server.getresponse()
        text = response.read()
    assert response.status == 200, text
    return text


def bodies(name, random_ids=False, size=BATCH):
    """Batches of predictions in 50 slices, each followed by its labels, with little work here."""
    pool = []
    for seed in range(50):
        labels, scores = (column.tolist() for column in stream(size, seed))
        ids = [f"{k * 2654435761 % 2**32:08x}@" if random_ids else f"@{k:04}" for k in range(size)]
        tags = itertools.cycle({"country": f"c{k}"} for k in range(50))
        rows = [
            {"id": i, "y_pred": s, "tags": next(tags)} for i, s in zip(ids, scores, strict=True)
        ]
        truths = [{"id": i, "y_true": y} for i, y in zip(ids, labels, strict=True)]
        pool.append((json.dumps(rows), json.dumps(truths)))
    for number, pair in enumerate(itertools.cycle(pool)):
        mark = f"{name}{number:07}"
        for path, text in zip(("/v1/predictions", "/v1/labels"), pair, strict=True):
            yield path, text.replace("@", mark).encode()


def rate(work, value):
    limit(work, value, TARGET_RATE, lambda value: f"{value:,.0f}/s", at_least=True)


def ingest(folder, events, random_ids=False):
    """Give the server's memory after each batch."""
    file = folder / f"ingest{random_ids}.db"
    with serving("serve", file, "--slice-by", "country") as (port, pid):
        server, memory = psutil.Process(pid), []
        ask(port, "/healthz")
        start = time.perf_counter()
        for path, body in itertools.islice(bodies("e", random_ids), events // BATCH):
            ask(port, path, body)
            memory.append(server.memory_info().rss)
        seconds = time.perf_counter() - start
        status = json.loads(ask(port, "/v1/status"))
        assert status["predictions"] + status["labelled"] == events
    ids = "scattered" if random_ids else "serial"
    rate(f"{events:,} durable events in batches of 1,000, {ids} ids", events / seconds)
    return memory


def flat(memory):
    """SQLite's page cache, of 40 MB, fills during the first half."""
    half = len(memory) // 2
    early, late = max(memory[:half]), max(memory[half:])
    work = f"peak memory, second half ({late / 1e6:.0f} MB) over first ({early / 1e6:.0f} MB)"
    limit(work, late / early, 1.1, lambda ratio: f"{ratio:.2f}×")


def fill_month(path, count):
    labels, scores = stream(count)
    t = np.linspace(time.time() - 30 * DAY, time.time(), count)
    countries = np.array([f"c{k}" for k in range(50)])[np.arange(count) % 50]
    columns = {
        "id": np.arange(count),
        "y_pred": scores,
        "y_true": labels,
        "t": t,
        "country": countries,
    }
    with Monitor(path, slice_by="country") as m:
        for first in range(0, count, 50_000):
            rows = {name: column[first : first + 50_000] for name, column in columns.items()}
            m.write(rows, {name: rows[name][rows["id"] % 10 > 0] for name in ("id", "y_true")})
        m.compact()
    return t[0]


def live_and_late(count):
    """One batch in 31 is labels from all over the month, so that no day's figures stand still."""
    live, late = bodies("f"), np.random.default_rng(0).permutation(np.arange(0, count, 10))
    for ids in late.reshape(-1, BATCH).tolist():
        yield from itertools.islice(live, 30)
        yield "/v1/labels", json.dumps([{"id": id, "y_true": 0} for id in ids]).encode()


def feed(port, count, seconds):
    """Send at the target rate, or as near as the server allows, and give the rate."""
    source = live_and_late(count)
    ask(port, *next(source))
    start = time.perf_counter()
    for sent, (path, body) in enumerate(source, 1):
        ask(port, path, body)
        time.sleep(max(start + sent * BATCH / (1.05 * TARGET_RATE) - time.perf_counter(), 0))
        if time.perf_counter() - start > seconds:
            return sent * BATCH / (time.perf_counter() - start)


def dashboard(folder, count):
    first = fill_month(folder / "month.db", count)
    rules = ["drop metric=roc_auc", "drift", "silence after=1h"]
    options = [f"--reference={first}..{first + 7 * DAY}", *(f"--alert={rule}" for rule in rules)]
    with (
        serving("serve", folder / "month.db", *options) as (port, _),
        ProcessPoolExecutor(1, SPAWN) as other,
    ):

        def timed(path):
            return race(lambda: ask(port, path), repeat=1)[0]

        page = json.loads(ask(port, "/dashboard.json"))
        assert (len(page["history"]), len(page["slices"]), len(page["rules"])) == (30, 50, 3)
        other.submit(int).result()
        feeding, spent = other.submit(feed, port, count, 29), []
        for _ in range(10):
            time.sleep(2)  # as the page does
            spent.append(timed("/dashboard.json"))
        work = f"the dashboard's data while ingesting: 30 days, 50 slices, {count:,} rows"
        limit(f"{work}, median", np.median(spent), 0.5)
        limit(f"{work}, slowest", max(spent), 0.5)
        limit("the same for one slice", timed("/dashboard.json?where=country:c7"), 0.5)
        limit("the same for a period not asked for before", timed("/dashboard.json?last=31d"), 0.5)
        shorter = max(timed(f"/dashboard.json?last={days}") for days in ("20d", "7d", "1d"))
        limit("the same for three shorter ones, slowest", shorter, 0.5)
        limit("`/v1/summary` while ingesting", timed("/v1/summary"), 0.5)
        limit("`/metrics` while ingesting", timed("/metrics"), 1)
        rate("events taken meanwhile, of 31,500 a second offered", feeding.result())


def client(folder, count=100_000):
    labels, scores = (column.tolist() for column in stream(count))
    tags = [{"country": f"c{k}"} for k in range(50)]
    with serving("serve", folder / "client.db", "--slice-by", "country") as (port, _):
        singles = []
        for path, body in itertools.islice(bodies("s", size=1), 200):
            start = time.perf_counter()
            ask(port, path, body)
            singles.append(time.perf_counter() - start)
        spent, start = np.empty(count), time.perf_counter()
        with Client(f"http://127.0.0.1:{port}") as logger:
            for i in range(count):
                before = time.perf_counter()
                logger.log_prediction(i, scores[i], tags=tags[i % 50])
                spent[i] = time.perf_counter() - before
                logger.log_label(i, labels[i])
        seconds = time.perf_counter() - start
        assert json.loads(ask(port, "/v1/summary"))["n"] == count + 100
    rate("events through `Client`, until all are on disk", 2 * count / seconds)
    peer = {"a POST for each event": np.median(singles)}
    versus("`Client.log_prediction`, median", np.median(spent), peer, 2)
    limit("`Client.log_prediction`, 99.9th percentile", np.quantile(spent, 0.999), 1e-3)


def demo():
    start = time.perf_counter()
    with serving("demo", "--serve") as (port, _):
        while not json.loads(ask(port, "/v1/alerts")) and time.perf_counter() - start < 120:
            time.sleep(0.5)
        limit("`demo --serve`, until an alert fires", time.perf_counter() - start, 60)


def main(events=10_000_000):
    heading("Server")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        flat(ingest(folder, events))
        ingest(folder, min(events, 1_000_000), random_ids=True)
        dashboard(folder, 1_500_000)
        client(folder)
        demo()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
