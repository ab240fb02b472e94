import threading
import time

import pytest

from streameval.monitor import EventsLost
from streameval.monitor.errors import Busy
from streameval.monitor.intake import buffer as module
from streameval.monitor.intake.buffer import Buffer


def test_a_failing_receiver_costs_only_what_does_not_fit(caplog, monkeypatch):
    monkeypatch.setattr(module, "STALL_SECONDS", 0.1)
    sent, works = [], threading.Event()

    def send(batch):
        if not works.is_set():
            raise OSError("down")
        sent.extend(batch)

    buffer = Buffer(send, print, capacity=10, batch=4, interval=0.01, patience=60)
    buffer.extend(range(12))
    buffer.add(12)
    with pytest.raises(OSError, match="down"):
        buffer.flush()
    assert (len(buffer), buffer.lost) == (10, 3)
    assert "dropped 2 events" in caplog.text
    works.set()
    while len(buffer):
        time.sleep(0.01)
    assert sent == list(range(10))


def test_producers_that_outrun_a_working_receiver_lose_nothing():
    sent = []
    buffer = Buffer(sent.extend, print, capacity=50, batch=20, patience=60)
    threads = [
        threading.Thread(target=lambda k=k: [buffer.add((k, i)) for i in range(2000)])
        for k in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    buffer.flush()
    for k in range(4):
        assert [i for owner, i in sent if owner == k] == list(range(2000))


@pytest.mark.parametrize("patience", [0, 0.05])
def test_a_hung_receiver_does_not_hold_callers(patience):
    release = threading.Event()
    buffer = Buffer(lambda batch: release.wait(), print, capacity=2, patience=patience)
    for event in range(10_000):
        buffer.add(event)
    assert buffer.lost == 9998
    release.set()
    with pytest.raises(EventsLost):
        buffer.close()


def test_a_loss_is_reported_with_the_next_batch_until_that_works():
    reports = []

    def report(name, total):
        reports.append((name, total))
        if len(reports) <= 2:
            raise OSError("down")

    buffer = Buffer(list, report, capacity=2, interval=60)
    buffer._running = True  # no thread, so that it fills
    for batch in "abcde", "f", "g", "hij":
        for event in batch:
            buffer.add(event)
        buffer.push()
    assert [total for _, total in reports] == [3, 3, 3, 4]
    assert len({name for name, _ in reports}) == 1


def test_a_batch_call_outlasts_failures_while_there_is_progress(monkeypatch):
    monkeypatch.setattr(module, "_RETRY_SECONDS", 0.001)
    sent, attempts = [], iter(range(10_000))

    def send(batch):
        if next(attempts) % 3:
            raise Busy("busy")
        sent.extend(batch)

    buffer = Buffer(send, print, capacity=5, batch=5, timeout=30)
    buffer.extend(range(200))
    buffer.close()
    assert sent == list(range(200))


def test_each_loss_is_raised_once_after_the_rest_is_stored():
    sent = []
    buffer = Buffer(sent.extend, lambda *report: None, capacity=2)
    buffer._running = True  # no thread, so that it fills
    for events, count in ("abcde", 3), ("fgh", 1):
        for event in events:
            buffer.add(event)
        with pytest.raises(EventsLost) as loss:
            buffer.flush()
        assert (loss.value.count, sent[-2:]) == (count, list(events[:2]))
        buffer.flush()
    buffer.close()
