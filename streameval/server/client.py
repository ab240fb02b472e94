"""Logging to a `streameval serve` on another host. It needs no extra."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import httpx

from streameval.inputs.times import Duration, parse_duration
from streameval.monitor.errors import retrying
from streameval.monitor.intake.buffer import STALL_SECONDS, Buffer
from streameval.monitor.intake.events import PREDICTION, Checker, Label, Prediction
from streameval.monitor.intake.frames import count_rows
from streameval.monitor.intake.logger import RECEIPT, Complaints, EventLogger
from streameval.monitor.labels import UNKNOWN, ManyLabels
from streameval.monitor.settings import Settings, check_setting
from streameval.server.connection import Connection
from streameval.server.protocol import (
    DEFAULT_PORT,
    MAX_BODY_BYTES,
    UNKNOWN_JSON,
    WRITE_VARIABLE,
    check_token,
)

Row = dict[str, Any]

# Encoding a batch holds the GIL, and this many take about one of Python's turns between threads.
_BATCH_ROWS = 2000
_COLUMNS = (*PREDICTION, "y_true")


class Client(EventLogger):
    """`Monitor`'s logging methods, sent to a server in batches from a background thread.

    A single call never waits for the network, and no trouble there reaches it: up to `max_buffer`
    events are held and retried, and any more are dropped and counted in `dropped`, here and, once
    it can be reached, in the server's status. A batch call waits for room while the server makes
    progress. `flush`, `close` and a normal exit go on trying for `timeout`.

    `token` is by default STREAMEVAL_WRITE_TOKEN's, or STREAMEVAL_TOKEN's. Some of the server's
    settings are needed at times: `classes` if it has many, where True will do unless scores come
    as a list; `slice_by` if tags come as columns of their own; `pos_label` if `y_pred` is a dict.
    """

    def __init__(
        self,
        url: str = f"http://127.0.0.1:{DEFAULT_PORT}",
        *,
        token: str | None = None,
        slice_by: Sequence[str] | None = None,
        pos_label: Any = None,
        classes: Sequence[Any] | bool = False,
        timeout: Duration = 10.0,
        max_buffer: int = 250_000,
        handle_sigterm: bool = True,
    ) -> None:
        self.url = url
        self._timeout = parse_duration(timeout, "timeout")
        token = token if token is not None else check_token(None, WRITE_VARIABLE)
        self._connection = Connection(url, check_token(token), self._timeout)
        self._slice_by = None if slice_by is None else check_setting("slice_by", slice_by)
        self._complaints = Complaints()
        self._half_sent: tuple[object, int] = (None, 0)
        buffer: Buffer[Any] = Buffer(
            self._send,
            self._report,
            capacity=max_buffer,
            batch=_BATCH_ROWS,
            timeout=self._timeout,
            handle_sigterm=handle_sigterm,
        )
        named = check_setting("classes", classes)
        labels = Settings(classes=named).labels if named else None
        super().__init__(Checker(self._slice_by, labels, pos_label), buffer)

    def log_predictions(self, frame: Any) -> None:
        """As `Monitor.log_predictions`. A tag in a column of its own needs `slice_by`."""
        self._check_columns(frame)
        super().log_predictions(frame)

    def write(
        self, predictions: Any = (), labels: Any = (), *, timeout: Duration = STALL_SECONDS
    ) -> dict[str, int]:
        """As `Monitor.write`: on the server's disk when it returns, and a bad row stores nothing.

        It takes many requests, so after an `OSError` some rows may be stored: write them again.
        """
        self._check_open()
        seconds = parse_duration(timeout, "timeout", allow_zero=True)
        self._check_columns(predictions)
        checked = self._checker.predictions(predictions)
        batches: list[tuple[str, Any, list[Any]]] = [("/v1/predictions", _prediction_rows, checked)]
        if count_rows(labels):
            classes = retrying(self._classes, seconds)
            checker = Checker(labels=ManyLabels(classes or (), is_declared=bool(classes)))
            batches.append(("/v1/labels", _label_rows, checker.labels(labels)))
        counts: Counter[str] = Counter()
        for path, as_rows, events in batches:
            for first in range(0, len(events), _BATCH_ROWS):
                rows = as_rows(events[first : first + _BATCH_ROWS])
                if reasons := retrying(partial(self._deliver, path, rows, counts), seconds):
                    raise ValueError(f"{self.url} refused {len(reasons)} events: {reasons[0]}")
        return {name: counts[name] for name in RECEIPT}

    def close(self) -> None:
        """Flush, and refuse further events. What cannot be sent is lost: see `flush`."""
        try:
            super().close()
        finally:
            self._connection.disconnect()

    @property
    def buffered(self) -> int:
        """How many events the server has yet to acknowledge."""
        return len(self._buffer)

    @property
    def dropped(self) -> int:
        """How many events are lost: the buffer was full, or the server refused them."""
        return self._buffer.lost

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Client cannot be pickled: pass its url, and open it in each process")

    def _check_columns(self, frame: Any) -> None:
        names = getattr(frame, "column_names", getattr(frame, "columns", frame))
        if self._slice_by is None and not isinstance(frame, list | tuple):
            # Left out, a tag would go missing unnoticed. Sent, a column might be private.
            for name in (name for name in names if name not in _COLUMNS):
                raise ValueError(
                    f"cannot tell whether the column {name!r} is a tag: give the server's, as in "
                    "Client(url, slice_by=['country']), or slice_by=[] if it has none"
                )

    def _send(self, events: list[Any]) -> None:
        predictions = [event for event in events if len(event) == 6]
        # If the labels of this batch failed last time, its predictions are not sent twice.
        first, sent = self._half_sent
        self._store("/v1/predictions", _prediction_rows(predictions[sent * (first is events[0]) :]))
        self._half_sent = events[0], len(predictions)
        self._store("/v1/labels", _label_rows([event for event in events if len(event) == 3]))

    def _store(self, path: str, rows: list[Row]) -> None:
        if reasons := self._deliver(path, rows, Counter()):
            self._buffer.reject(len(reasons), f"{self.url} refused them: {reasons[0]}")

    def _report(self, sender: str, total: int) -> None:
        reply = self._connection.request("PUT", f"/v1/dropped/{sender}?total={total}")
        if reply.status_code != 204:
            raise _unexpected(reply)

    def _classes(self) -> list[Any] | None:
        reply = self._connection.request("GET", "/v1/classes")
        if reply.status_code == 200 and (
            isinstance(classes := _json(reply), list) or reply.text == "null"
        ):
            return classes  # type: ignore[no-any-return]
        raise _unexpected(reply)

    def _deliver(self, path: str, rows: list[Row], counts: Counter[str]) -> list[str]:
        """Get every acceptable row stored, and give a reason for each of the others.

        The server refuses a batch whole, but one bad event must not cost the rest.
        """
        if not rows or (refusal := self._post(path, rows, counts)) is None:
            return []
        reasons = []
        if field := refusal.get("field"):
            bad = rows[refusal["row"]][field]
            kept = [row for row in rows if row[field] != bad]
            reasons, rows = [refusal["reason"]] * (len(rows) - len(kept)), kept
        elif len(rows) == 1:
            return [refusal["detail"]]
        for half in rows[: len(rows) // 2], rows[len(rows) // 2 :]:
            reasons += self._deliver(path, half, counts)
        return reasons

    def _post(self, path: str, rows: list[Row], counts: Counter[str]) -> dict[str, Any] | None:
        """None once the rows are stored and the receipt is in `counts`, or else the objection."""
        body = json.dumps(rows, separators=(",", ":")).encode()
        if len(body) > MAX_BODY_BYTES:
            return {"detail": f"it is over {MAX_BODY_BYTES:,} bytes"}
        reply = self._connection.request("POST", path, body)
        status, answer = reply.status_code, _json(reply)
        answer = answer if isinstance(answer, dict) else {}
        # Something else may answer at the address, such as a proxy's login page.
        if status == 200 and answer.get("received") == len(rows):
            receipt = {name: answer.get(name, 0) for name in RECEIPT}
            counts.update(receipt)
            self._complaints.note(receipt)
            return None
        if status == 413 or (status == 422 and "detail" in answer):
            return {"detail": "it is too large", **answer}
        raise _unexpected(reply)


def _prediction_rows(events: Sequence[Prediction]) -> list[Row]:
    rows = [
        {"id": id, "y_pred": y_pred, "t": t, "model": model, "tags": dict(tags), "w": w}
        for id, y_pred, t, model, tags, w in events
    ]
    for row in rows if rows and isinstance(rows[0]["y_pred"], tuple) else ():
        top, score = row["y_pred"]
        if 0 <= score <= 1 or score != score:
            row |= {"y_pred": top, "confidence": score if score == score else None}
        else:  # a logit, say, which is no `confidence`
            row["y_pred"] = {top: score}
    return rows


def _label_rows(events: Sequence[Label]) -> list[Row]:
    return [
        {"id": id, "y_true": UNKNOWN_JSON if y_true is UNKNOWN else y_true, "t": t}
        for id, y_true, t in events
    ]


def _json(reply: httpx.Response) -> Any:
    try:
        return reply.json()
    except ValueError:
        return None


def _unexpected(reply: httpx.Response) -> OSError:
    where = f"{reply.url}, where the request was redirected," if reply.history else reply.url
    return OSError(f"{where} answered {reply.status_code}: {reply.text[:200]!r}")
