import threading
import time

import pytest

from streameval.monitor.buffer import Buffer


def test_a_failing_receiver_costs_only_what_does_not_fit(caplog):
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
    assert (len(buffer), buffer.dropped) == (10, 3)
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
    assert buffer.dropped == 9998
    release.set()
    buffer.close()


def test_a_loss_is_reported_with_the_next_batch_until_that_works():
    reports = []

    def report(name, total):
        reports.append((name, total))
        if len(reports) == 1:
            raise OSError("down")

    buffer = Buffer(list, report, capacity=2, interval=60)
    buffer._running = True  # no thread, so that it fills
    for batch in "abcde", "f", "g", "hij":
        buffer.extend(batch)
        buffer.flush()
    assert [total for _, total in reports] == [3, 3, 4]
    assert len({name for name, _ in reports}) == 1
