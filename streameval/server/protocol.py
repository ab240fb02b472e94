"""What the server and the client agree on. The limits of single events are the monitor's."""

import os

DEFAULT_PORT = 8350
MAX_BODY_BYTES = 4 << 20
MAX_BATCH_ROWS = 10_000

TOKEN_VARIABLE = "STREAMEVAL_TOKEN"
MIN_TOKEN_LENGTH = 16


def check_token(token: str | None = None) -> str | None:
    """`token` or else the environment's, if any. A secret read from a file may end in a newline."""
    token = (os.environ.get(TOKEN_VARIABLE, "") if token is None else token).strip()
    if token and not (len(token) >= MIN_TOKEN_LENGTH and token.isascii() and token.isprintable()):
        raise ValueError(
            f"the token ({TOKEN_VARIABLE}) must be {MIN_TOKEN_LENGTH} or more printable ASCII "
            "characters: make one with `openssl rand -hex 24`"
        )
    return token or None
