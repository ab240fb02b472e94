"""The file over months, and its migration from version 1."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest

from streameval.monitor import Monitor
from streameval.monitor.store import database

GOLDEN = Path(__file__).parents[1] / "golden"
T0, DAY = 1_700_006_400, 86_400


def ask(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def test_the_wal_stays_bounded_under_overlapping_reads(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "WAL_BYTES", 1 << 20)
    path, done = tmp_path / "m.db", threading.Event()

    def read():
        with closing(sqlite3.connect(path)) as one, closing(sqlite3.connect(path)) as other:
            while not done.is_set():
                for db in one, other:  # so one of them always holds a snapshot
                    db.rollback()
                    db.execute("BEGIN")
                    db.execute("SELECT count(*) FROM panes").fetchall()
                    time.sleep(0.01)

    with Monitor(path, step="1h") as m:
        reader, sizes = threading.Thread(target=read), []
        reader.start()
        try:
            for k in range(100):
                m.write({"id": range(k * 200, (k + 1) * 200), "y_pred": 0.5})
                sizes.append(os.path.getsize(f"{path}-wal"))
        finally:
            done.set()
            reader.join()
    assert max(sizes) < 2 << 20


@pytest.mark.parametrize("auto_vacuum", ["INCREMENTAL", "NONE"])
def test_compact_gives_free_pages_back(auto_vacuum, tmp_path, clock):
    path = tmp_path / "m.db"
    with Monitor(path, label_wait="1d", grace=0) as m:
        m.write({"id": [f"{k:0100}" for k in range(20_000)], "y_pred": 0.5})
    with closing(sqlite3.connect(path)) as db:
        db.executescript(f"PRAGMA auto_vacuum = {auto_vacuum}; VACUUM")
    full = path.stat().st_size
    clock.now += 2 * DAY
    with Monitor(path) as m:
        m.log_prediction("new", 0.5)
        m.compact()
        assert sum(file.stat().st_size for file in tmp_path.iterdir()) < full / 4
        assert m.status()["predictions"] == 20_001
    assert ask(path, "PRAGMA freelist_count") == [(0,)]


def test_a_vacuumed_copy_is_reopened_in_wal_mode_and_syncs_fully(tmp_path):
    Monitor(tmp_path / "m.db", step="1h").close()
    ask(tmp_path / "m.db", f"VACUUM INTO '{tmp_path / 'copy.db'}'")
    assert ask(tmp_path / "copy.db", "PRAGMA journal_mode") == [("delete",)]
    with Monitor(tmp_path / "copy.db") as m, m._database.write() as db:
        assert db.execute("PRAGMA fullfsync").fetchall() == [(1,)]
    assert ask(tmp_path / "copy.db", "PRAGMA journal_mode") == [("wal",)]


def layout(path):
    names = ask(path, "SELECT type, name FROM sqlite_master")
    return {name: ask(path, f"PRAGMA {kind}_info('{name}')") for kind, name in names}


def test_a_version_1_file_gains_what_version_2_knows(tmp_path):
    """Written by version 0.1.0, with default_label=0, label_wait="2d" and the default grace.

    It has 200 rows a day for six days, all backfilled. The first two days have labels, and the
    first and the last each have a score of -1.
    """
    path = shutil.copy(GOLDEN / "monitor-backfill.v1.db", tmp_path)
    with Monitor(path, grace="1d") as m:
        status = m.status()
        assert m.settings.grace == 2 * DAY
        assert [status[name] for name in ("counted", "held_back", "strays")] == [400, 400, 2]
        assert m.evaluate().recall() == 1
    Monitor(tmp_path / "new.db", step="1h").close()
    assert layout(path) == layout(tmp_path / "new.db")
    with Monitor(shutil.copy(GOLDEN / "monitor.v1.db", tmp_path)) as m:
        assert m.settings.grace == 0, "it was asked for"


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_kill_during_the_migration_leaves_version_1(tmp_path):
    path = shutil.copy(GOLDEN / "monitor-backfill.v1.db", tmp_path)
    before = layout(path), ask(path, "SELECT * FROM settings")
    code = (
        "import os, sys; from streameval.monitor import Monitor, store\n"
        "store.cells.admit = lambda *_: os.kill(os.getpid(), 9)\nMonitor(sys.argv[1])"
    )
    assert subprocess.call([sys.executable, "-c", code, path]) == -signal.SIGKILL
    assert (layout(path), ask(path, "SELECT * FROM settings")) == before
    assert ask(path, "PRAGMA user_version") == [(1,)]
    with Monitor(path) as m:
        assert m.status()["counted"] == 400


def test_a_read_only_version_1_file_is_read_from_a_copy(tmp_path, monkeypatch):
    path = Path(shutil.copy(GOLDEN / "monitor.v1.db", tmp_path))
    before, allowed = path.read_bytes(), os.access
    monkeypatch.setattr(os, "access", lambda name, mode: name != path and allowed(name, mode))
    with Monitor(path) as m:
        assert m.evaluate(where={"country": "FR"}).n == 70
        with pytest.raises(PermissionError, match="read-only"):
            m.write([{"id": "new", "y_pred": 0.5}])
    assert path.read_bytes() == before


def test_a_version_1_file_with_two_tags_gives_what_that_version_read(tmp_path):
    """It has states, tails, a correction, (other) rows, and a model with a threshold of its own.

    Beside it are the figures that version 0.1.0 read from it.
    """
    expected = json.loads((GOLDEN / "monitor-tags.v1.json").read_text())
    with Monitor(shutil.copy(GOLDEN / "monitor-tags.v1.db", tmp_path)) as m:
        for _ in range(2):
            for query, figures in expected:
                found = m.figures(**query)
                assert {name: found[name] for name in figures} == pytest.approx(figures)
            m.compact()
        assert [row["partial"] for row in m.history(where={"a": 0})] == [False, False, True]
