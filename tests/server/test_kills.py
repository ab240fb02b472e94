import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

import numpy as np

import streameval as se
from streameval.server.client import Client

ROWS = 200


def batch(sender, number):
    """Each batch has a score of its own, so the table of scores shows one lost or doubled."""
    ids = [f"{sender}-{number}-{k}" for k in range(ROWS)]
    predictions = [{"id": id, "y_pred": float(4 * number + sender)} for id in ids]
    return predictions, [{"id": id, "y_true": k % 2} for k, id in enumerate(ids)]


def test_twenty_kills_lose_and_double_nothing(start):
    server, done = start("serve", "m.db", "--max-bins", 100_000), threading.Event()
    acknowledged, failures = [[] for _ in range(4)], []

    def by_hand(sender):
        """Repeats a request only while it has no 200, so nothing makes up for a false one."""
        for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            for path, rows in zip(
                ("/v1/predictions", "/v1/labels"), batch(sender, number), strict=True
            ):
                while not answered(path, rows):
                    time.sleep(0.02)
            acknowledged[sender].append(4 * number + sender)

    def answered(path, rows):
        try:
            return server.json(path, rows)
        except (OSError, HTTPException) as error:
            failures.append(error)
            assert server.process.poll() is None or not done.is_set()

    def with_client(sender):
        with Client(server.url, timeout=120) as client:
            for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
                predictions, labels = batch(sender, number)
                client.log_labels(labels)
                client.log_predictions(predictions)
                client.flush()
                acknowledged[sender].append(4 * number + sender)
        assert client.dropped == 0

    pauses = random.Random(0)
    with ThreadPoolExecutor(4) as pool:
        senders = [pool.submit([by_hand, with_client][k % 2], k) for k in range(4)]
        try:
            for _ in range(20):
                before = sum(map(len, acknowledged))
                while sum(map(len, acknowledged)) < before + 4 and not any(
                    s.done() for s in senders
                ):
                    time.sleep(0.005)
                time.sleep(pauses.uniform(0, 0.1))
                server.kill()
                server.start()
        finally:
            done.set()
        for sender in senders:
            sender.result()
    server.kill()

    expected = np.sort(np.concatenate(acknowledged))
    with se.Monitor(server.folder / "m.db") as monitor:
        table, status = monitor.evaluate().score_table(), monitor.status()
    assert table.scores.tolist() == expected.tolist()
    assert set(table.negatives) == set(table.positives) == {ROWS / 2}
    assert status["predictions"] == status["labels_matched"] == ROWS * len(expected)
    assert all(acknowledged)
    # Requests were cut off while under way, not just refused between two lives.
    assert sum(not isinstance(error, ConnectionRefusedError) for error in failures) >= 10
