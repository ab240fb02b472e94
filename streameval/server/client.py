"""Logging to a `streameval serve` on another host. It needs no extra."""

import json
import logging
import time
from collections.abc import Sequence
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from streameval.accumulators.times import Duration, parse_duration
from streameval.monitor.buffer import Buffer
from streameval.monitor.events import Checker
from streameval.monitor.logger import EventLogger
from streameval.monitor.settings import check_setting
from streameval.server.protocol import DEFAULT_PORT, MAX_BODY_BYTES, check_token

log = logging.getLogger("streameval")

Row = dict[str, Any]

# Encoding a batch holds the GIL, and this many take about one of Python's turns between threads.
_BATCH_ROWS = 2000
_COLUMNS = ("id", "y_pred", "t", "model", "tags", "w", "y_true")
_CONNECTIONS: dict[str, type[HTTPConnection]] = {"http": HTTPConnection, "https": HTTPSConnection}


class Client(EventLogger):
    """`Monitor`'s logging methods, sent to a server in batches from a background thread.

    Logging never waits for the network, and no trouble there reaches the caller: up to
    `max_buffer` events are held and retried, and any more are dropped and counted in `dropped`,
    here and, once it can be reached, in the server's status. `flush`, `close` and a normal exit
    go on trying for `timeout`.

    `token` is by default STREAMEVAL_TOKEN's. Two of the server's settings are needed at times:
    `slice_by` if tags come as columns of their own, and `pos_label` if `y_pred` is a dict.
    """

    def __init__(
        self,
        url: str = f"http://127.0.0.1:{DEFAULT_PORT}",
        *,
        token: str | None = None,
        slice_by: Sequence[str] | None = None,
        pos_label: Any = None,
        timeout: Duration = 10.0,
        max_buffer: int = 250_000,
    ) -> None:
        parts = urlsplit(url)
        if parts.username is not None:
            raise ValueError("the url holds a user name: give the token as `token` instead")
        if parts.scheme not in _CONNECTIONS or not parts.hostname:
            raise ValueError(f"url {url!r}: expected one such as 'http://127.0.0.1:{DEFAULT_PORT}'")
        self._connection = _CONNECTIONS[parts.scheme]
        self._address = parts.hostname, parts.port or self._connection.default_port
        self._prefix = parts.path.rstrip("/")
        self._headers = {"Content-Type": "application/json"}
        if token := check_token(token):
            self._headers["Authorization"] = f"Bearer {token}"
        self._timeout = parse_duration(timeout, "timeout")
        self._rejected = 0
        self.url = url
        buffer: Buffer[Any] = Buffer(
            self._send, self._report, capacity=max_buffer, batch=_BATCH_ROWS
        )
        self._slice_by = None if slice_by is None else check_setting("slice_by", slice_by)
        super().__init__(Checker(self._slice_by, pos_label=pos_label), buffer)

    def log_predictions(self, frame: Any) -> None:
        """As `Monitor.log_predictions`. A tag in a column of its own needs `slice_by`."""
        names = getattr(frame, "column_names", getattr(frame, "columns", frame))
        if self._slice_by is None and not isinstance(frame, list | tuple):
            # Left out, a tag would go missing unnoticed. Sent, a column might be private.
            for name in (name for name in names if name not in _COLUMNS):
                raise ValueError(
                    f"cannot tell whether the column {name!r} is a tag: give the server's, as in "
                    "Client(url, slice_by=['country']), or slice_by=[] if it has none"
                )
        super().log_predictions(frame)

    @property
    def buffered(self) -> int:
        """How many events the server has yet to acknowledge."""
        return len(self._buffer)

    @property
    def dropped(self) -> int:
        """How many events are lost: the buffer was full, or the server refused them."""
        return self._buffer.dropped + self._rejected

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Client cannot be pickled: pass its url, and open it in each process")

    def _send(self, events: list[Any]) -> None:
        predictions = [
            {"id": id, "y_pred": y_pred, "t": t, "model": model, "tags": dict(tags), "w": w}
            for id, y_pred, t, model, tags, w in (event for event in events if len(event) == 6)
        ]
        labels = [
            {"id": id, "y_true": y_true, "t": t}
            for id, y_true, t in (event for event in events if len(event) == 3)
        ]
        reasons = self._deliver("/v1/predictions", predictions)
        reasons += self._deliver("/v1/labels", labels)
        if reasons:
            self._rejected += len(reasons)
            log.error("%s refused %d events: %s", self.url, len(reasons), reasons[0])

    def _report(self, sender: str, total: int) -> None:
        status, _ = self._request("PUT", f"/v1/dropped/{sender}?total={total}", b"")
        if status != 204:
            raise OSError(f"{self.url} answered {status}")

    def _deliver(self, path: str, rows: list[Row]) -> list[str]:
        """Get every acceptable row stored, and give a reason for each of the others.

        The server refuses a batch whole, but one bad event must not cost the rest.
        """
        if not rows or (refusal := self._post(path, rows)) is None:
            return []
        reasons = []
        if field := refusal.get("field"):
            bad = rows[refusal["row"]][field]
            kept = [row for row in rows if row[field] != bad]
            reasons, rows = [refusal["reason"]] * (len(rows) - len(kept)), kept
        elif len(rows) == 1:
            return [refusal["detail"]]
        half = len(rows) // 2
        return reasons + self._deliver(path, rows[:half]) + self._deliver(path, rows[half:])

    def _post(self, path: str, rows: list[Row]) -> dict[str, Any] | None:
        """None once the rows are stored, or the server's objection to them."""
        body = json.dumps(rows, separators=(",", ":")).encode()
        if len(body) > MAX_BODY_BYTES:
            return {"detail": f"it is over {MAX_BODY_BYTES:,} bytes"}
        status, text = self._request("POST", path, body)
        try:
            reply = dict(json.loads(text))
        except (TypeError, ValueError):
            reply = {}
        # Something else may answer at the address, such as a proxy's login page.
        if status == 200 and reply.get("received") == len(rows):
            return None
        if status == 413 or (status == 422 and "detail" in reply):
            return {"detail": "it is too large", **reply}
        raise OSError(f"{self.url} answered {status}: {reply.get('detail', text[:100])!r}")

    def _request(self, method: str, path: str, body: bytes) -> tuple[int, bytes]:
        """Sit out a restart. A new connection each time is never stale, nor shared with a fork."""
        deadline, pause = time.monotonic() + self._timeout, 0.05
        while True:
            try:
                with closing(self._connection(*self._address, timeout=self._timeout)) as server:
                    server.request(method, self._prefix + path, body, self._headers)
                    response = server.getresponse()
                    status, text = response.status, response.read(1 << 16)
                if status < 500 and not response.length:
                    return status, text
                trouble = f"it answered {status} {text[:200]!r}"
            except (OSError, HTTPException) as error:
                trouble = str(error)
            if time.monotonic() + pause > deadline:
                raise OSError(f"cannot send to {self.url}: {trouble}")
            time.sleep(pause)
            pause = min(2 * pause, 1.0)
