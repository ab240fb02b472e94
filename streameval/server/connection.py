"""The client's requests: one attempt each, over a connection that is kept."""

import logging
import os
import ssl
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

import httpx

from streameval.monitor import process
from streameval.monitor.errors import Busy
from streameval.server.protocol import DEFAULT_PORT, is_loopback

_TRY_AGAIN = (408, 425, 429)  # and every 5xx
_LONGEST_WAIT = 300.0
_KEPT_SECONDS = 4.0  # just under the server's own limit

# httpx logs each request, which would be five lines a second in the service's own log.
logging.getLogger("httpx").addFilter(lambda record: record.threadName != process.THREAD_NAME)


class Connection:
    def __init__(self, url: str, token: str | None, timeout: float) -> None:
        parts = urlsplit(url)
        if parts.username is not None:
            raise ValueError("the url holds a user name: give the token as `token` instead")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError(f"url {url!r}: expected one such as 'http://127.0.0.1:{DEFAULT_PORT}'")
        self._url = url
        self._headers = {"Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self._timeout = timeout
        self._proxied = not is_loopback(parts.hostname)  # a proxy's loopback is not ours
        self._certificates = ssl.create_default_context()  # the system's, loaded once
        self._not_before = 0.0
        self._pid, self._http = os.getpid(), self._open()

    def _open(self) -> httpx.Client:
        return httpx.Client(
            base_url=self._url,
            headers=self._headers,
            timeout=self._timeout,
            verify=self._certificates,
            trust_env=self._proxied,
            follow_redirects=True,
            limits=httpx.Limits(keepalive_expiry=_KEPT_SECONDS),
        )

    @process.off_main_thread
    def request(self, method: str, path: str, body: bytes | None = None) -> httpx.Response:
        """The reply, or `Busy` if there is none or it says to try again."""
        if time.monotonic() < self._not_before:
            raise self._busy("it asked for a pause")
        if self._pid != os.getpid():  # a fork must not talk over its parent's sockets
            self._pid, self._http = os.getpid(), self._open()
        try:
            reply = self._http.request(method, path, content=body)
        except httpx.RequestError as error:
            raise self._busy(str(error) or type(error).__name__) from None
        if reply.is_server_error or reply.status_code in _TRY_AGAIN:
            self._not_before = time.monotonic() + min(_retry_after(reply), _LONGEST_WAIT)
            raise self._busy(f"it answered {reply.status_code} {reply.text[:200]!r}")
        return reply

    @process.off_main_thread
    def disconnect(self) -> None:
        """The next request connects anew."""
        if self._pid == os.getpid():
            http, self._http = self._http, self._open()
            http.close()

    def _busy(self, trouble: str) -> Busy:
        error = Busy(f"cannot send to {self._url}: {trouble}")
        error.wait = max(self._not_before - time.monotonic(), 0)
        return error


def _retry_after(reply: httpx.Response) -> float:
    """The header holds seconds or a date."""
    value = reply.headers.get("Retry-After", "")
    with suppress(ValueError):
        return (
            int(value)
            if value.isdigit()
            else parsedate_to_datetime(value).timestamp() - time.time()
        )
    return 0.0
