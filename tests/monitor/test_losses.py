"""Nothing is lost to a signal, a busy or renamed file, or uWSGI; and what is lost is raised."""

import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from http.client import HTTPConnection

import pytest

from streameval.monitor import EventsLost, Monitor
from streameval.monitor.intake import join
from streameval.monitor.store import catalog, database, upkeep

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and fork")


def run_python(code, path):
    header = "import os, signal, sys, time\nfrom streameval import Monitor\npath = sys.argv[1]\n"
    command = [sys.executable, "-c", header + code, str(path)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


def stored(path):
    with Monitor(path) as m:
        return m.status()["predictions"]


@posix
def test_the_workers_of_a_pool_are_terminated_without_loss(tmp_path):
    code = """
import multiprocessing
m = Monitor(path)
def log(id):
    m.log_prediction(id, 0.5)
with multiprocessing.get_context("fork").Pool(3) as pool:
    pool.map(log, range(5000))
"""
    assert run_python(code, tmp_path / "m").stderr == ""
    assert stored(tmp_path / "m") == 5000


@posix
@pytest.mark.parametrize(
    ("opening", "status", "count"),
    [
        ("m = Monitor(path)", -signal.SIGTERM, 1),
        ("m = Monitor(path, handle_sigterm=False)", -signal.SIGTERM, 0),
        ("signal.signal(15, lambda *_: os._exit(7)); m = Monitor(path)", 7, 0),
        ("m = Monitor(path); f = signal.signal(15, lambda *a: (f(*a), os._exit(7)))", 7, 1),
    ],
)
def test_sigterm_stores_what_is_held_and_takes_over_no_handler(opening, status, count, tmp_path):
    code = (
        f"{opening}\nm._buffer._interval = 600\nm.log_prediction(1, 0.5)\nos.kill(os.getpid(), 15)"
    )
    assert run_python(code + "\ntime.sleep(30)", tmp_path / "m").returncode == status
    assert stored(tmp_path / "m") == count


@posix
def test_sigterm_needs_nothing_of_a_main_thread_that_is_stuck_in_c(tmp_path):
    code = """
import sqlite3, threading
m = Monitor(path)
m._buffer._interval = 600
m.log_prediction(1, 0.5)
threading.Timer(0.2, os.kill, (os.getpid(), 15)).start()
for_ever = "WITH RECURSIVE t (n) AS (SELECT 1 UNION ALL SELECT n FROM t) SELECT max(n) FROM t"
sqlite3.connect(":memory:").execute(for_ever)
"""
    assert run_python(code, tmp_path / "m").returncode == -signal.SIGTERM
    assert stored(tmp_path / "m") == 1


@posix
def test_a_child_that_is_terminated_at_birth_dies_alone(tmp_path):
    code = """
m = Monitor(path)
for _ in range(30):
    if not (child := os.fork()):
        time.sleep(600)
    os.kill(child, 15)
    assert os.waitpid(child, 0)[1] == 15
"""
    assert run_python(code, tmp_path / "m").returncode == 0


@posix
def test_sigterm_still_kills_when_the_file_is_locked(tmp_path):
    code = """
import sqlite3
from streameval.monitor.intake import sigterm
sigterm.DRAIN_SECONDS = 0.1
m, other = Monitor(path), sqlite3.connect(path)
other.execute("BEGIN IMMEDIATE")
m.log_prediction(1, 0.5)
os.kill(os.getpid(), 15)
"""
    assert run_python(code, tmp_path / "m").returncode == -signal.SIGTERM


@posix
@pytest.mark.parametrize(
    ("call", "count"),
    [
        ("m.write([{'id': 2, 'y_pred': 0.5}])", 2),
        *[(f"m.{name}()", 1) for name in ("flush", "status", "evaluate", "compact", "close")],
    ],
)
def test_close_in_a_handler_that_interrupts_a_transaction(call, count, tmp_path):
    code = f"""
from streameval.monitor.intake.join import Join
m, finish = Monitor(path), Join.finish
def interrupted(join):
    Join.finish = finish
    os.kill(os.getpid(), 15)
    time.sleep(0.1)
    finish(join)
signal.signal(15, lambda *_: (m.close(), os._exit(7)))
Join.finish, m._buffer._interval = interrupted, 600
m.log_prediction(1, 0.5)
{call}
"""
    result = run_python(code, tmp_path / "m")
    assert (result.returncode, result.stderr, stored(tmp_path / "m")) == (7, "", count)


@posix
def test_close_in_a_handler_that_interrupts_a_logging_call(tmp_path):
    code = """
from streameval.monitor import process
m, start_thread = Monitor(path), process.start_thread
def interrupted(*arguments, **options):
    process.start_thread = start_thread
    signal.raise_signal(15)
signal.signal(15, lambda *_: (m.close(), os._exit(7)))
process.start_thread = interrupted
m.log_prediction(1, 0.5)
"""
    assert (run_python(code, tmp_path / "m").returncode, stored(tmp_path / "m")) == (7, 1)


APP = """
import streameval as se
m = se.Monitor("m.db")
m.log_prediction("at import", 0.5)
__import__("time").sleep(0.3)

def application(request, respond):
    m.log_prediction(request["PATH_INFO"], 0.5)
    respond("200 OK", [("Content-Length", "0")])
    return []
"""


@pytest.mark.parametrize("options", ["", "--master", "--master --enable-threads"])
def test_uwsgi_forks_after_a_prediction_was_logged(options, tmp_path):
    uwsgi = shutil.which("uwsgi_python{}{}".format(*sys.version_info))
    if not uwsgi:
        pytest.skip("needs uWSGI for this Python: apt install uwsgi-core uwsgi-plugin-python3")
    (tmp_path / "app.py").write_text(APP)
    packages = os.path.dirname(os.path.dirname(sys.modules["streameval"].__file__))
    paths = [packages, *(path for path in sys.path if path.endswith("site-packages"))]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [uwsgi, "--http-socket", f"fd://{listener.fileno()}", "--wsgi-file", "app.py"]
        command += ["--processes", "4", "--need-app", "--disable-logging", *options.split()]
        service = subprocess.Popen(
            command,
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
        try:
            for id in range(100):
                with closing(HTTPConnection(*listener.getsockname(), timeout=30)) as connection:
                    connection.request("GET", f"/{id}")
                    assert connection.getresponse().status == 200
            deadline = time.monotonic() + 30
            while stored(tmp_path / "m.db") < 101:
                assert time.monotonic() < deadline
                time.sleep(0.05)
        finally:
            os.killpg(service.pid, signal.SIGKILL)
            service.wait()
    with Monitor(tmp_path / "m.db") as m:
        assert (m.status()["predictions"], m.status()["duplicate"]) == (101, 0)


@pytest.mark.parametrize("call", ["log_predictions", "write"])
def test_a_backfill_waits_out_another_processs_long_write(call, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "LOCK_SECONDS", 0.02)
    m = Monitor(tmp_path / "m.db", max_buffer=1000)
    with closing(sqlite3.connect(tmp_path / "m.db", check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        threading.Timer(0.5, other.rollback).start()
        getattr(m, call)({"id": range(4000), "y_pred": 0.5})
        m.close()
    assert stored(tmp_path / "m.db") == 4000


def test_a_programming_error_is_not_retried_and_blocks_nothing(tmp_path, monkeypatch):
    m = Monitor(tmp_path / "m.db")
    with monkeypatch.context() as patch:
        patch.setattr(join.Join, "finish", lambda self: self._db.execute("UPDATE nonsense"))
        with pytest.raises(sqlite3.OperationalError, match="incomplete"):
            m.write([{"id": 0, "y_pred": 0.5}])
        m.log_prediction(1, 0.5)
        with pytest.raises(EventsLost, match=r"1 events.*OperationalError"):
            m.flush()
    m.log_prediction(2, 0.5)
    m.close()
    assert (m.status()["predictions"], m.status()["dropped"]) == (1, 1)


def test_an_old_sqlite_is_refused_at_open(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 32, 3))
    with pytest.raises(OSError, match=r"needs SQLite 3\.33"):
        Monitor(tmp_path / "m.db")
    assert not list(tmp_path.iterdir())


def test_with_raises_a_loss_but_never_hides_the_bodys_exception(monkeypatch):
    monkeypatch.setattr(catalog, "MAX_MODELS", 1)
    over_the_limit = {"id": 1, "y_pred": 0.5, "model": ["a", "b"]}
    with pytest.raises(EventsLost, match="1 events"), Monitor() as m:
        m.log_predictions(over_the_limit)
    with pytest.raises(ValueError, match="closed"):
        m.log_label(1, 1)
    m.close()

    def fail():
        with Monitor() as m:
            m.log_predictions(over_the_limit)
            raise KeyError("mine")

    with pytest.raises(KeyError) as error:
        fail()
    assert "1 events were lost" in error.value.__notes__[0]


@posix
@pytest.mark.parametrize("then", ["write", "close", "move back"])
def test_renaming_the_open_file_loses_no_acknowledged_row(then, tmp_path, monkeypatch):
    monkeypatch.setattr(upkeep, "PAUSE_SECONDS", 600)
    old, new = tmp_path / "m.db", tmp_path / "renamed.db"
    m = Monitor(old)
    m.write({"id": range(100), "y_pred": 0.5})
    old.rename(new)
    assert "-wal beside it" in run_python("Monitor(path)", old).stderr
    if then != "close":
        for call in (lambda: m.write({"id": range(100, 300), "y_pred": 0.5}), m.status):
            with pytest.raises(OSError, match="renamed"):
                call()
        assert stored(shutil.copy(new, tmp_path / "copy.db")) == 100
    if then == "move back":
        m.log_prediction("held", 0.5)
        new = new.rename(old)
    m.close()
    assert stored(new) == 100 + (then == "move back")


@posix
def test_a_new_file_under_the_old_name_and_the_renamed_one_stay_apart(tmp_path, monkeypatch):
    monkeypatch.setattr(upkeep, "PAUSE_SECONDS", 600)
    path = tmp_path / "m.db"
    code = """
m = Monitor(path)
m.write({"id": range(200, 300), "y_pred": 0.5})
os.rename(path, path + ".1")
Monitor(path).write({"id": range(7), "y_pred": 0.5})
os._exit(0)
"""
    with Monitor(path) as idle:
        idle.write({"id": range(100), "y_pred": 0.5})
        assert run_python(code, path).stderr == ""
        with pytest.raises(OSError, match="replaced"):
            idle.write([{"id": "late", "y_pred": 0.5}])
    assert (stored(tmp_path / "m.db.1"), stored(path)) == (200, 7)


@posix
def test_renaming_the_file_just_before_the_exit(tmp_path):
    code = "m = Monitor(path); m.write([{'id': 1, 'y_pred': 0.5}]); os.rename(path, path + '2')"
    assert run_python(code, tmp_path / "m").stderr == ""
    assert stored(tmp_path / "m2") == 1
