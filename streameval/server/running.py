"""Listening on a socket until the process is told to stop."""

import signal
import socket
import sys

import uvicorn
from starlette.types import ASGIApp

from streameval.server.access import check_address


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """A listening socket. With no token, it can only be on loopback."""
    check_address(host, token)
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
        app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=10
    )
    uvicorn.Server(config).run([listener])


def _exit(stop: int, _: object) -> None:
    signal.signal(stop, signal.SIG_DFL)  # a second one does not wait for the clean-up
    sys.exit(0)
