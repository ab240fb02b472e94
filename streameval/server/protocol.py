"""What the server and the client agree on. The limits of single events are the monitor's."""

import os
from ipaddress import ip_address

DEFAULT_PORT = 8350
MAX_BODY_BYTES = 4 << 20
MAX_BATCH_ROWS = 10_000
STALLED_SECONDS = 10.0  # a request that makes no headway for this long is ended

UNKNOWN_JSON = {"unknown": True}  # as `y_true`; a null is too easily sent by mistake

TOKEN_VARIABLE = "STREAMEVAL_TOKEN"
READ_VARIABLE = "STREAMEVAL_READ_TOKEN"
WRITE_VARIABLE = "STREAMEVAL_WRITE_TOKEN"
ADMIN_VARIABLE = "STREAMEVAL_ADMIN_TOKEN"
MIN_TOKEN_LENGTH = 16


def is_loopback(host: str) -> bool:
    """Judged by the text alone: what a name resolves to is up to whoever owns the name.

    >>> is_loopback("localhost"), is_loopback("::1"), is_loopback("127.0.0.1.example")
    (True, True, False)
    """
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_token(token: str | None = None, variable: str = TOKEN_VARIABLE) -> str | None:
    """`token` or else the environment's, if any. A secret read from a file may end in a newline."""
    token = (os.environ.get(variable, "") if token is None else token).strip()
    if token and not (len(token) >= MIN_TOKEN_LENGTH and token.isascii() and token.isprintable()):
        raise ValueError(
            f"the token ({variable}) must be {MIN_TOKEN_LENGTH} or more printable ASCII "
            "characters: make one with `openssl rand -hex 24`"
        )
    return token or None
