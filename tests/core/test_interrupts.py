"""Every change is whole or absent: under signals, forks, threads and lack of memory."""

import _thread
import ctypes
import operator
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from functools import cache
from itertools import starmap
from pathlib import Path

import numpy as np
import pytest
from kinds import KINDS, SCORES, Y, feed, make, read

import streameval as se

posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs timers and forks")
of_compiled_steps = pytest.mark.skipif(not se.COMPILED, reason="it is about the compiled steps")
LONG = 6000 if se.COMPILED else 600


def steps(kind):
    """Calls of every sort, each of which does the same to equal states."""
    other = feed(make(kind), kind, slice(2 * LONG, 3 * LONG))
    result = [
        lambda state: feed(state, kind, slice(0, LONG)),
        lambda state: feed(state, kind, LONG),
        lambda state: feed(state, kind, slice(LONG, LONG + 100)),
        read,
        lambda state: feed(state, kind, slice(LONG, 2 * LONG)),
    ]
    return result + [lambda state: state.merge(other)] * (kind != "window") + [read]


@cache
def stages(kind):
    """The bytes before the first step, and after each."""
    state = make(kind)
    result = [state.to_bytes()]
    for step in steps(kind):
        step(state)
        result.append(state.to_bytes())
    return result


@contextmanager
def alarm(handler, seconds, every=0):
    before = signal.signal(signal.SIGALRM, handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds, every)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@posix_only
@pytest.mark.parametrize("kind", KINDS)
def test_ctrl_c_leaves_a_call_whole_or_absent(kind):
    expected, calls, stopped = stages(kind), steps(kind), 0
    final = read(se.from_bytes(expected[-1]))
    armed, on_ctrl_c = [], signal.getsignal(signal.SIGINT)  # A background job ignores it.

    def interrupt(number, frame):
        if armed:
            armed.clear()
            raise KeyboardInterrupt

    for delay in np.geomspace(2e-6, 4e-3, 25 if se.COMPILED else 6):
        state = make(kind)
        for at, step in enumerate(calls):
            with alarm(interrupt, 0), suppress(KeyboardInterrupt):
                armed.append(True)
                signal.setitimer(signal.ITIMER_REAL, delay)
                step(state)
                armed.clear()
                stopped -= 1
            stopped += 1
            assert state.to_bytes() in expected[at : at + 2]
            if state.to_bytes() != expected[at + 1]:
                step(state)
        assert read(state) == final
    assert stopped >= 5
    assert signal.getsignal(signal.SIGINT) is on_ctrl_c


@posix_only
@pytest.mark.parametrize("kind", KINDS)
def test_a_signal_handler_saves_a_whole_state(kind):
    expected, calls, saved = stages(kind), steps(kind), []

    def save(number, frame):
        saved.append(state.to_bytes())

    for delay in np.geomspace(1e-5, 2e-3, 12 if se.COMPILED else 4):
        state = make(kind)
        for step in calls:
            with alarm(save, delay):
                step(state)
    assert len(saved) >= 5
    assert set(saved) <= set(expected)


@of_compiled_steps
@posix_only
@pytest.mark.parametrize("kind", ["binary", "confusion", "multiclass", "logits"])
def test_no_signal_handler_can_run_inside_a_compiled_step(kind):
    """That is why they need not hold signals back. A signal waits while C code calls them all."""
    state, (_, labels, predictions, _), done, seen = make(kind), KINDS[kind], [], []
    weighted = state.check(labels[:900], predictions[:900], np.geomspace(1e-2, 1e2, 900))
    values, exact = weighted.values(), state.for_window(900, exact=True)
    samples = [values[at : at + 3] for at in range(0, len(values), 3)]
    calls = [(state.add, state.check(labels, predictions, None)), (state.add, weighted)]
    calls += [(one.add_sample, *sample) for sample in samples for one in (state, exact)]
    calls += [(exact.remove_sample, *sample) for sample in reversed(samples)]
    calls = [(_thread.interrupt_main, signal.SIGALRM), *calls, (done.append, True)]
    with alarm(lambda number, frame: seen.append(len(done)), 0):
        list(starmap(operator.call, calls))
    assert (seen, state.n, exact.n) == ([1], len(labels) + 1800, 0)


@posix_only
def test_a_handler_that_c_code_installed_is_kept():
    libc = ctypes.CDLL(None)
    libc.signal.restype, libc.signal.argtypes = ctypes.c_void_p, [ctypes.c_int, ctypes.c_void_p]
    pythons = libc.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        se.BinaryEvaluator().merge(se.BinaryEvaluator())
    finally:
        assert libc.signal(signal.SIGINT, pythons) == signal.SIG_IGN


class Failing(se.Evaluator):
    kind = "Failing"
    n = 0

    def check(self, y_true, y_pred, w):
        return se.Batch(np.array(y_true), np.array(y_pred))

    def add(self, batch):
        self.n += 1
        raise MemoryError

    def clear(self):
        self.n = 0

    def pack(self):
        return {"n": self.n}, []


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_state_that_is_left_halfway_does_not_replace_a_good_file(wrapped, tmp_path):
    state, key = (se.Grouped(Failing()), {"key": 1}) if wrapped else (Failing(), {})
    state.save(tmp_path / "good")
    good = (tmp_path / "good").read_bytes()
    with pytest.raises(MemoryError):
        state.update_many([1], [1], **key)
    for verb in lambda: state.save(tmp_path / "good"), lambda: state.update(1, 1, **key):
        with pytest.raises(RuntimeError, match="halfway"):
            verb()
    state.reset()
    assert state.to_bytes() == good == (tmp_path / "good").read_bytes()


def run(script, *arguments):
    folder = str(Path(__file__).parents[1])
    script = f"import sys; sys.path.append({folder!r})\n{script}"
    command = [sys.executable, "-P", "-c", script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=200)


STARVED = """
import resource
import numpy as np
import streameval as se

rng = np.random.default_rng(0)
y, s = rng.integers(2, size=200_000), rng.random((200_000, 2))
keys = {"key": np.arange(len(y)) % 3} if sys.argv[1] == "grouped" else {}
make, p = {
    "binary": (lambda: se.BinaryEvaluator(max_bins=None), s[:, 0]),
    "confusion": (se.ConfusionMatrix, rng.integers(3000, size=len(y))),
    "multiclass": (lambda: se.MulticlassEvaluator(max_bins=None), s),
    "grouped": (lambda: se.Grouped(se.BinaryEvaluator(max_bins=None)), s[:, 0]),
}[sys.argv[1]]
outcomes = []
for megabytes in 0, 1, 2, 4, 6, 9, 13, 20, 30, 400:
    state = make()
    size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (size + megabytes * 2**20, -1))
    try:
        state.update_many(y, p, **keys)
        is_refused = False
    except MemoryError:
        is_refused = True
    resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
    expected = make()
    if not is_refused:
        expected.update_many(y, p, **keys)
    try:
        outcomes.append(("absent" if is_refused else "whole") if state == expected else "torn")
    except RuntimeError:
        outcomes.append("broken")
print(*outcomes)
"""


@of_compiled_steps
@pytest.mark.skipif(sys.platform != "linux", reason="it limits the address space")
@pytest.mark.parametrize("kind", ["binary", "confusion", "multiclass", "grouped"])
def test_lack_of_memory_leaves_a_batch_whole_or_absent(kind, monkeypatch):
    monkeypatch.setenv("MALLOC_MMAP_THRESHOLD_", "65536")  # Freed arrays leave the address space.
    result = run(STARVED, kind)
    assert result.returncode == 0, result.stderr
    allowed = {"absent", "whole"} | ({"broken"} if kind == "multiclass" else set())
    assert {"absent", "whole"} <= set(result.stdout.split()) <= allowed


@pytest.mark.parametrize("kind", KINDS)
def test_an_array_that_another_thread_refills_cannot_spoil_the_state(kind):
    _, *originals, more = KINDS[kind]
    originals = [column[:LONG] for column in (*originals, *more.values())]
    columns, done = [column.copy() for column in originals], threading.Event()

    def refill():
        while not done.is_set():
            for column, original in zip(columns, originals, strict=True):
                column[-50:] = np.nan if column.dtype == float else -(10**12)
                np.copyto(column, original)

    interval, thread = sys.getswitchinterval(), threading.Thread(target=refill)
    sys.setswitchinterval(1e-6)
    thread.start()
    try:
        for _ in range(30 if se.COMPILED else 4):
            state = make(kind)
            with suppress(ValueError):
                state.update_many(*columns[:2], **dict(zip(more, columns[2:], strict=True)))
            assert read(se.from_bytes(state.to_bytes())) == read(state)
    finally:
        done.set()
        thread.join()
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("kind", ["binary", "confusion", "multiclass"])
def test_a_checked_batch_shares_no_memory_with_the_callers(kind):
    state, given = make(kind), [column[:2000].copy() for column in KINDS[kind][1:3]]
    weights = np.ones(2000)
    batch = state.check(*given, weights)
    for column in *given, weights:
        column[:] = 7
    state.add(batch)
    assert state == feed(make(kind), kind, slice(2000))


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("kind", ["binary", "multiclass", "grouped classes", "time window"])
def test_a_child_forked_during_updates_saves_a_whole_state(kind):
    state, done = make(kind), threading.Event()

    def work(call):
        while not done.is_set():
            call()

    calls = lambda: feed(state, kind, slice(300)), lambda: read(state)
    threads = [threading.Thread(target=work, args=[call]) for call in calls]
    for thread in threads:
        thread.start()
    try:
        for _ in range(8 if se.COMPILED else 3):
            if (child := os.fork()) == 0:
                status = 1
                try:
                    signal.signal(signal.SIGALRM, signal.SIG_DFL)
                    signal.alarm(30)
                    status = read(se.from_bytes(state.to_bytes()))["n"] % 300 != 0
                finally:
                    os._exit(status)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        done.set()
        for thread in threads:
            thread.join()


def test_two_threads_may_merge_two_states_into_each_other():
    one, other = se.BinaryEvaluator(), se.BinaryEvaluator()
    one.update_many(Y[:300], SCORES[:300])

    def work(into, source):
        for _ in range(15):
            into.merge(source)

    threads = [threading.Thread(target=work, args=pair) for pair in ((one, other), (other, one))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert one.n % 300 == other.n % 300 == 0 < other.n


def test_python_without_its_gil_is_refused():
    result = run("sys._is_gil_enabled = lambda: False\nimport streameval\nstreameval.Window")
    assert "ImportError: streameval needs the GIL" in result.stderr
