"""Listening on a socket until the process is told to stop."""

import asyncio
import signal
import socket
import sys

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.auto import AutoHTTPProtocol

from streameval.server.access import Tokens, check_address
from streameval.server.protocol import STALLED_SECONDS


class _Connection(AutoHTTPProtocol):  # type: ignore[misc, valid-type]
    """uvicorn waits for ever for the rest of a request's headers, or of a body that was refused."""

    def connection_made(self, transport: asyncio.Transport) -> None:
        super().connection_made(transport)
        self._watch = self.loop.call_later(STALLED_SECONDS, self._end_if_stalled, None)

    def connection_lost(self, error: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(error)

    def _end_if_stalled(self, answered: object) -> None:
        """`answered` is the last request that had its reply at the previous look."""
        if self.cycle is answered:
            self.transport.close()
            return
        if self.cycle.response_complete:
            answered = self.cycle
        self._watch = self.loop.call_later(STALLED_SECONDS, self._end_if_stalled, answered)


def listen(host: str, port: int, tokens: Tokens) -> socket.socket:
    """A listening socket. With no token, it can only be on loopback."""
    check_address(host, tokens)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (while")[0]
        raise OSError(
            f"cannot listen on {host} port {port}: {reason}; see --host and --port"
        ) from None
    # Connections inherit this. Without it, the body of each reply waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(app: ASGIApp, listener: socket.socket) -> None:
    """Answer requests until SIGINT or SIGTERM, finish those under way, and raise `SystemExit`."""
    # uvicorn passes the signal on once it has stopped, and by default that would skip clean-up.
    for stop in signal.SIGINT, signal.SIGTERM:
        signal.signal(stop, _exit)
    config = uvicorn.Config(
        app,
        http=_Connection,
        log_level="warning",
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=10,
    )
    uvicorn.Server(config).run([listener])


def _exit(stop: int, _: object) -> None:
    signal.signal(stop, signal.SIG_DFL)  # a second one does not wait for the clean-up
    sys.exit(0)
