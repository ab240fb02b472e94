"""Real processes on one file: workers, forks, exits, kills, and a disk that will not take more."""

import multiprocessing
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.monitor import EventsLost, Monitor, monitor
from streameval.monitor.store import building, database, folding, index, upkeep

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning"),
]
T0 = 1_700_006_400


def start(target, *arguments):
    process = multiprocessing.get_context("fork").Process(target=target, args=arguments)
    process.start()
    return process


def finish(processes):
    for process in processes:
        process.join()
        assert process.exitcode == 0


def run_python(code, *arguments):
    code = f"import sys, os, time\nfrom streameval.monitor import Monitor\n{code}"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


def test_california_from_several_processes(data, tmp_path):
    rows = pd.read_csv(data / "nannyml_california_analysis.csv", parse_dates=["timestamp"])
    rows = rows.merge(pd.read_csv(data / "nannyml_california_analysis_gt.csv"), on="id")
    rng = np.random.default_rng(0)
    labels = pd.concat([rows, rows.sample(frac=0.2, random_state=0)])
    labels["t"] = labels.timestamp + pd.to_timedelta(rng.uniform(0, 50, len(labels)), "D")
    labels = labels.sample(frac=1, random_state=1)

    def work(k):
        m = Monitor(tmp_path / "m.db", threshold=0.8, slice_by="HouseAge")  # all race to create it
        for row, label in zip(rows[k::4].itertuples(), labels[k::4].itertuples(), strict=False):
            tags = {"HouseAge": row.HouseAge // 20}
            m.log_prediction(row.id, row.y_pred_proba, row.timestamp, tags=tags)
            m.log_label(label.id, label.clf_target, label.t)
            if row.id % 211 == 0:
                m.flush()
        m.log_labels(labels[k::4][len(rows[k::4]) :].rename(columns={"clf_target": "y_true"}))

    finish([start(work, k) for k in range(4)])
    m = Monitor(tmp_path / "m.db")
    status = m.status()
    assert (status["counted"], status["duplicate"]) == (len(rows), len(labels) - len(rows))
    assert m.evaluate().roc_auc() == pytest.approx(0.840245878337, abs=1e-12)
    months = pd.date_range("2021-06-01", periods=13, freq="MS")
    by_month = [round(m.evaluate(*months[i : i + 2]).roc_auc(), 3) for i in range(12)]
    listed = ".884 .760 .704 .670 .834 .732 .934 .869 .933 .705 .975 .951"
    assert by_month == [float(value) for value in listed.split()]
    old = rows[rows.HouseAge >= 40]
    recount = roc_auc_score(old.clf_target, old.y_pred_proba)
    assert m.evaluate(where={"HouseAge": 2}).roc_auc() == pytest.approx(recount, abs=1e-12)


def test_one_monitor_shared_across_forks(tmp_path):
    m = Monitor(tmp_path / "m.db")

    def work(k):
        for i in range(500):
            m.log_prediction(f"{k}-{i}", 0.5)
            m.log_label(f"{(k + 1) % 6}-{i}", i % 2)

    workers = []
    for k in range(6):
        held_at_the_fork = {"id": range(k * 2000, (k + 1) * 2000), "y_pred": 0.5}
        m.log_predictions(held_at_the_fork)
        workers.append(start(work, k))
        m.status()
    m.close()
    finish(workers)
    status = Monitor(tmp_path / "m.db").status()
    assert (status["counted"], status["pending"], status["duplicate"]) == (3000, 12_000, 0)


@pytest.mark.parametrize(
    "ending",
    [
        "",
        "raise SystemExit(3)",
        "m.flush(); os.kill(os.getpid(), 9)",
        "while not Monitor(sys.argv[1]).status()['pending']: time.sleep(0.05)\nos._exit(0)",
    ],
)
def test_what_was_logged_outlives_the_process(ending, tmp_path):
    result = run_python(
        f"m = Monitor(sys.argv[1], step=60); m.log_prediction(1, 0.5)\n{ending}", tmp_path / "m"
    )
    assert result.stderr == ""
    assert Monitor(tmp_path / "m").status()["pending"] == 1


def test_logging_while_the_interpreter_exits(tmp_path):
    code = "import atexit; atexit.register(Monitor(sys.argv[1]).log_prediction, 1, 0.5)"
    assert run_python(code, tmp_path / "m").stderr == ""
    assert Monitor(tmp_path / "m").status()["pending"] == 1


BATCH = 40


def batch(number):
    """One pane's predictions, all labelled rightly in the end, though some wrongly at first."""
    rng = np.random.default_rng(number)
    ids = np.arange(number * BATCH, (number + 1) * BATCH)
    y, s = rng.integers(0, 2, BATCH), rng.random(BATCH).round(2)
    return ids, y, s, T0 + number * 3600


def log_batch(m, number):
    ids, y, s, t = batch(number)
    m.write({"id": ids, "y_pred": s, "t": t, "k": ids % 3}, {"id": ids[:5], "y_true": 1, "t": t})
    m.log_labels({"id": ids, "y_true": y, "t": t + 1})
    m.flush()


def test_fifty_kills_lose_nothing_and_count_nothing_twice(tmp_path, monkeypatch):
    monkeypatch.setattr(building, "THIN_ROWS", 4)
    monkeypatch.setattr(index, "RECENT_IDS", 50)
    monkeypatch.setattr(index, "DEAD_IDS", 50)
    monkeypatch.setattr(folding, "DELETES_AT_ONCE", 9)
    monkeypatch.setattr(upkeep, "TAIL_ROWS", 16)
    path, rng = tmp_path / "m.db", np.random.default_rng(0)
    Monitor(path, label_wait="3h", grace=0, slice_by="k").close()
    flushed = multiprocessing.get_context("fork").RawValue("q", 0)

    def write():
        m = Monitor(path)
        for number in range(max(flushed.value - 2, 0), 10**6):  # with a replay, as after a crash
            log_batch(m, number)
            flushed.value = max(flushed.value, number + 1)
            time.sleep(0.005)

    def fold():
        m = Monitor(path)
        while True:
            m.compact()

    kills = kills_while_folding = 0
    while kills < 50 or kills_while_folding < 5:
        before, workers = flushed.value, [start(write), start(fold), start(fold)]
        while flushed.value == before:
            assert all(worker.is_alive() for worker in workers)
            time.sleep(0.002)
        time.sleep(rng.uniform(0, 0.05))
        for worker in workers:
            worker.kill()
        for worker in workers:
            worker.join()
            assert worker.exitcode == -signal.SIGKILL
        kills += 1
        assert kills < 300
        with Monitor(path) as m, m._database.read() as db:
            kills_while_folding += bool(
                db.execute("SELECT 1 FROM panes WHERE stage = 1").fetchall()
            )
        with Monitor(path) as m:
            assert m.evaluate(end=T0 + flushed.value * 3600).n == flushed.value * BATCH

    with Monitor(path) as m:
        log_batch(m, flushed.value)
        m.compact()
        ids, y, s = np.concatenate([batch(n)[:3] for n in range(flushed.value + 1)], axis=1)
        for where, chosen in [(None, ids >= 0), ({"k": 1}, ids % 3 == 1)]:
            recount = BinaryEvaluator(max_bins=1024)
            recount.update_many(y[chosen], s[chosen])
            assert m.evaluate(where=where) == recount
        assert m.status()["counted"] == m.drift()["n"] == len(ids)
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("SELECT count(*) FROM predictions").fetchone() == (4 * BATCH,)


def test_a_locked_file_fails_no_request(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(database, "LOCK_SECONDS", 0.1)
    monkeypatch.setattr(monitor, "STALL_SECONDS", 0.2)
    m = Monitor(tmp_path / "m.db", step="1h", max_buffer=100)
    with closing(sqlite3.connect(tmp_path / "m.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        for id in range(150):
            m.log_prediction(id, 0.5)
        for durable in (m.flush, lambda: m.write([{"id": "x", "y_pred": 0.5}], timeout=0)):
            with pytest.raises(OSError, match="locked"):
                durable()
        assert [m.status()[name] for name in ("pending", "buffered", "dropped")] == [0, 100, 50]
        assert "dropped" in caplog.text
        assert [problem.kind for problem in m.status()["problems"]] == ["not_storing", "dropped"]
    with pytest.raises(EventsLost, match="50 events"):
        m.close()
    status = Monitor(tmp_path / "m.db").status()
    assert (status["pending"], status["dropped"]) == (100, 50)


FULL_DISK = """
import resource
m = Monitor(sys.argv[1], step="1h")
limits = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
for id in range(20_000):
    m.log_prediction(id, 0.5)
try:
    m.flush()
except OSError:
    print("held", m.status()["buffered"])
"""


def test_a_full_disk_is_retried_and_loss_at_exit_is_logged(tmp_path):
    freed = run_python(
        FULL_DISK + "resource.setrlimit(resource.RLIMIT_FSIZE, limits)", tmp_path / "a"
    )
    assert (freed.stdout, "dropped 20000" in freed.stderr) == ("held 20000\n", False)
    assert Monitor(tmp_path / "a").status()["pending"] == 20_000
    never = run_python(FULL_DISK, tmp_path / "b")
    assert (never.returncode, "dropped 20000" in never.stderr) == (0, True)
    assert Monitor(tmp_path / "b").status()["pending"] == 0
