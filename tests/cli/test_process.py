"""What only a real process shows: pipes, terminals, signals and imports."""

import gzip
import io
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from subprocess import PIPE

import pandas as pd
import pytest
from command import COLUMNS, COMMAND, write_csv

import streameval as se

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")
ROWS = b"label,score\n0,0.1\n1,0.9\n"


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextmanager
def piped(*options, stderr=PIPE):
    with subprocess.Popen(
        [*COMMAND, "evaluate", "-", *COLUMNS, *options],
        stdin=PIPE,
        stdout=PIPE,
        stderr=stderr,
        bufsize=0,
        env={**os.environ, "TERM": "xterm", "COLUMNS": "120"},
        # A test run in the background would pass on that SIGINT is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        watchdog = threading.Timer(60, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def test_results_appear_while_the_pipe_is_open():
    with piped("--json") as process:
        process.stdin.write(ROWS + b"0,0.")
        assert process.stderr.readline().startswith(b"2 samples so far, ROC AUC 1.0000")
        process.stdin.write(b"95\n")
        assert process.stderr.readline().startswith(b"3 samples so far, ROC AUC 0.5000")
        assert json.loads(process.communicate()[0])["n"] == 3


def test_results_appear_while_a_pipe_of_gzip_is_open():
    with piped() as process:
        process.stdin.write(gzip.compress(ROWS + b"0,0.1\n" * 50_000, compresslevel=0))
        assert b"samples so far" in process.stderr.readline()


def test_damaged_gzip_in_a_pipe_is_refused():
    with piped() as process:
        assert b"is damaged" in process.communicate(gzip.compress(ROWS)[:10] + b"\xff" * 20)[1]
        assert process.returncode == 2


def test_a_terminal_gets_a_bar():
    ours, theirs = os.openpty()
    with piped(stderr=theirs) as process, open(ours, "rb", buffering=0) as screen:
        os.close(theirs)
        process.stdin.write(ROWS)
        shown = b""
        while b"2 samples so far" not in shown:
            shown += screen.read(4096)
        assert "━".encode() in shown
        assert b"\x1b" not in process.communicate()[0]


def test_an_interrupt_prints_the_result_so_far_and_saves_nothing():
    with piped("--json", "--save", "s") as process:
        process.stdin.write(ROWS)
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
        assert json.loads(process.stdout.read())["n"] == 2
    assert os.listdir() == []


@pytest.mark.parametrize("row", [b"1,x\n", b"2,0.5\n", b"1,2,3\n"])
def test_a_bad_row_stops_it_while_the_pipe_is_open(row):
    with piped() as process:
        process.stdin.write(ROWS)
        process.stderr.readline()
        process.stdin.write(row)
        assert process.wait() == 2
        [line] = process.stderr.read().splitlines()
        assert b"standard input, row 4" in line


@pytest.mark.parametrize(
    "pack", [gzip.compress, lambda rows: pd.read_csv(io.BytesIO(rows)).to_parquet()]
)
def test_binary_formats_through_a_pipe(pack):
    with piped("--json") as process:
        assert json.loads(process.communicate(pack(ROWS))[0])["roc_auc"] == 1


# Runs the command, and kills it just before its nth call into the operating system while saving.
KILLED = """
import os, signal, sys
from streameval.storage import envelope
from streameval.cli import main
import streameval.cli.saved

def count(frame, event, function):
    global calls
    if event == "c_call" and function.__name__ in {"open", "write", "flush", "fsync", "replace",
                                                   "chmod", "unlink"}:
        calls -= 1
        if calls < 0:
            os.kill(os.getpid(), signal.SIGKILL)

def write_file(*arguments, write=envelope.write_file):
    sys.setprofile(count)
    write(*arguments)
    sys.setprofile(None)

calls, envelope.write_file = int(sys.argv.pop(1)), write_file
main()
"""


def test_a_kill_at_any_step_of_saving_leaves_the_old_file_or_the_new():
    old, new = se.BinaryEvaluator(), se.BinaryEvaluator()
    new.update_many([0, 1], [0.1, 0.9])
    new.save("new")
    left = []
    for step in range(30):
        old.save("out")
        line = [sys.executable, "-c", KILLED, str(step), "merge", "new", "--save", "out"]
        if subprocess.run(line, capture_output=True).returncode != -signal.SIGKILL:
            break
        left.append(se.load("out").n)
    assert set(left) == {old.n, new.n}
    assert se.load("out") == new


def imported(*arguments):
    line = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    run = subprocess.run(line, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}


def test_slow_imports_wait_until_they_are_needed():
    assert imported("--help") & {"click", "numpy", "rich"} == {"click"}
    write_csv("log.csv", label=["No", "Yes", ""], score=[0.1, 0.9, ""], shop="abc")
    loaded = imported("evaluate", "log.csv", *COLUMNS, "--pos-label=Yes", "--by=shop", "--save=s")
    assert loaded & {"pyarrow", "pandas", "river", "matplotlib", "rich"} == {"pyarrow"}
    assert "pyarrow" not in imported("check", "s", "--require", "n>0")


def test_the_demo_merges_to_the_single_pass():
    run = subprocess.run([*COMMAND, "demo"], capture_output=True, text=True, check=True)
    merged = [line.split() for line in run.stdout.splitlines() if line.rstrip().endswith("yes")]
    assert len(merged) == 3
    assert all(row[-2] == row[-3] and float(row[-2]) > 0.85 for row in merged)
    assert "1,250 samples" in run.stdout
    assert run.stdout.count("worse since") == 2
