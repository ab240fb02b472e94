import json
import math
import socket
import sqlite3
import time
import uuid
from contextlib import ExitStack, closing

import pytest

import streameval as se
from streameval.server.protocol import MAX_BATCH_ROWS, MAX_BODY_BYTES

UNREMARKABLE = {"conflicting": 0, "unmatched": 0, "held_back": 0}
GOOD = {"id": "good", "y_pred": 0.5}


@pytest.fixture(scope="module")
def shared(start_shared):
    return start_shared("serve", "m.db", "--retain", "400d", "--slice-by", "os")


@pytest.fixture
def untouched(shared):
    """A server at which the test must store nothing."""

    def stored():
        status = shared.json("/v1/status")
        return status["predictions"], status["labels_matched"], status["labels_waiting"]

    before = stored()
    yield shared
    assert stored() == before


def test_a_retry_counts_once(shared):
    rows = [{"id": f"r{i}", "y_pred": i / 4, "model": "retried", "w": 2} for i in range(4)]
    labels = [{"id": f"r{i}", "y_true": i > 0} for i in range(4)]
    for duplicate in 0, 4:
        receipt = {"received": 4, "duplicate": duplicate, "too_late": 0} | UNREMARKABLE
        assert shared.json("/v1/labels", labels) == receipt | {"unmatched": 4 - duplicate}
        assert shared.json("/v1/predictions", rows) == receipt
    counts = shared.json("/v1/summary?model=retried")["confusion"]
    assert counts == {"tn": 2, "fp": 0, "fn": 2, "tp": 4, "threshold": 0.5}


def test_the_reply_owns_up_to_rows_older_than_retain(shared):
    rows = [{"id": "new", "y_pred": 0.1}, {"id": "old", "y_pred": 0.1, "t": "1999-01-01"}]
    shared.json("/v1/predictions", rows[:1])
    assert (
        shared.json("/v1/predictions", rows)
        == {"received": 2, "duplicate": 1, "too_late": 1} | UNREMARKABLE
    )


def test_it_serves_what_local_workers_write(shared):
    with se.Monitor(shared.folder / "m.db") as worker:
        worker.log_prediction("local", 0.9, model="local")
        worker.flush()
        shared.json("/v1/labels", [{"id": "local", "y_true": 1}])
        assert worker.evaluate(model="local").n == 1
    assert shared.json("/v1/summary?model=local")["recall"] == 1


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("id", None),
        ("id", ""),
        ("id", "x" * 257),
        ("id", 1.5),
        ("id", "\ud800"),
        ("y_pred", "0.5"),
        ("y_pred", None),
        ("y_pred", math.nan),
        ("y_pred", 10**400),
        ("y_pred", [0.2, 0.8]),
        ("t", 1.8e12),
        ("t", "soon"),
        ("t", {}),
        ("model", "m" * 129),
        ("model", ["a"]),
        ("tags", {"os": "x" * 129}),
        ("tags", {"os": ["ios"]}),
        ("tags", {f"t{k}": k for k in range(33)}),
        ("tags", "ios"),
        ("w", -1),
        ("score", 0.5),
        ("\ud800", 0.5),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_a_bad_prediction_refuses_the_batch(untouched, field, value):
    reply = untouched.ask("/v1/predictions", [GOOD, {"id": "bad", "y_pred": 0.5, field: value}])
    assert (reply.status, reply.json["row"], reply.json["field"]) == (422, 1, field)
    assert reply.json["detail"] == f"row 1 of {field}: {reply.json['reason']}"


@pytest.mark.parametrize("value", [{"0": 0.2, "1": 0.8}, {}])
def test_an_object_as_a_score_is_told_to_be_a_number(untouched, value):
    reply = untouched.ask("/v1/predictions", [GOOD, {"id": "a", "y_pred": value}])
    assert (reply.status, reply.json["row"], reply.json["field"]) == (422, 1, "y_pred")
    assert reply.json["reason"].startswith("expected a number, not an object")


def test_each_senders_losses_count_once(untouched):
    def report(sender, total):
        return untouched.ask(f"/v1/dropped/{sender}?total={total}", method="PUT").status

    for sender, total in ("a", 5), ("a", 5), ("b", 2), ("a", 7), ("a", 6):
        assert report(sender, total) == 204
    assert {report("a", -1), report("a", 10**30), report("a", "x"), report("a" * 129, 1)} == {422}
    assert untouched.json("/v1/status")["dropped"] == 9


@pytest.mark.parametrize("value", [2, 0.3, "yes", None, [1], math.inf])
def test_a_bad_label_refuses_the_batch(untouched, value):
    reply = untouched.ask("/v1/labels", [{"id": "a", "y_true": 1}, {"id": "b", "y_true": value}])
    assert (reply.status, reply.json["row"], reply.json["field"]) == (422, 1, "y_true")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not a JSON array"),
        (b'[{"id": 1, "y_pred": 0.5},', "line 1 column 27"),
        (b'[{"id": "\xe9", "y_pred": 0.5}]', "utf-8"),
        (GOOD, "in [ ]"),
        ([GOOD, 7], "row 1"),
        (b"[" * 100_000, "not a JSON array"),
    ],
    ids=range(6),
)
def test_a_malformed_body(untouched, body, cause):
    reply = untouched.ask("/v1/predictions", body)
    assert reply.status == 422
    assert cause in reply.json["detail"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_body_as_windows_saves_it(shared, encoding):
    text = json.dumps(
        [{"id": 1, "y_pred": 1, "model": f"é{encoding}"}], indent=1, ensure_ascii=False
    )
    shared.json("/v1/predictions", text.replace("\n", "\r\n").encode(encoding))
    assert f"é{encoding}" in shared.json("/v1/status")["models"]


def test_the_largest_batch_and_an_empty_one(shared):
    rows = [{"id": str(uuid.UUID(int=i)), "y_pred": 0.5} for i in range(MAX_BATCH_ROWS)]
    body = json.dumps(rows).encode().ljust(MAX_BODY_BYTES)
    assert shared.json("/v1/predictions", body)["received"] == MAX_BATCH_ROWS
    assert shared.json("/v1/labels", [])["received"] == 0


def test_past_the_limits(untouched):
    assert untouched.ask("/v1/predictions", [GOOD] * (MAX_BATCH_ROWS + 1)).status == 413
    # Refused on its word, with none of the body sent.
    assert untouched.ask("/v1/labels", b"", Content_Length=MAX_BODY_BYTES + 1).status == 413
    chunks = iter([b"[", b" " * MAX_BODY_BYTES, b"]"])
    assert untouched.ask("/v1/labels", chunks).status == 413


def test_a_locked_file_is_no_acknowledgement(untouched):
    with closing(sqlite3.connect(untouched.folder / "m.db", timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        reply = untouched.ask("/v1/predictions", [GOOD])
        assert (reply.status, "locked" in reply.json["detail"]) == (503, True)
        assert untouched.ask("/v1/summary?model=x").status != 503


def test_stalled_requests_are_ended_and_a_slow_one_is_not(start):
    server = start("serve", "m.db")
    head = b"POST /v1/labels HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    body = b'[{"id": 1, "y_true": 1}]'.ljust(24_000)
    whole_head = head + b"Content-Length: %d\r\n\r\n" % len(body)
    with ExitStack() as stack:
        slow, *stalled = (
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 30))
            for _ in range(4)
        )
        for connection, sent in zip(stalled, [b"", head, whole_head + b"["], strict=True):
            connection.sendall(sent)
        slow.sendall(whole_head)
        for first in range(0, len(body), 2000):
            time.sleep(0.9)
            slow.sendall(body[first : first + 2000])
        assert slow.recv(12) == b"HTTP/1.1 200"
        ends = [connection.makefile("rb").read()[:12] for connection in stalled]
    assert ends == [b"", b"", b"HTTP/1.1 408"]
