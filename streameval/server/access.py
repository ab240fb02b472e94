"""Who may ask: the tokens, and keeping other sites' pages out of a server that has none."""

import hmac
from collections.abc import Mapping
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streameval.server.protocol import (
    ADMIN_VARIABLE,
    READ_VARIABLE,
    TOKEN_VARIABLE,
    WRITE_VARIABLE,
    check_token,
    is_loopback,
)

_HEADERS = [
    (b"cache-control", b"no-store"),
    (
        b"content-security-policy",
        b"default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


READ, WRITE, ADMIN = "read", "write", "delete, configure or back up"
_RIGHTS = {
    TOKEN_VARIABLE: {READ, WRITE},
    READ_VARIABLE: {READ},
    WRITE_VARIABLE: {WRITE},
    ADMIN_VARIABLE: {READ, WRITE, ADMIN},
}

Tokens = Mapping[str, str]  # by the name of the variable


def read_tokens() -> Tokens:
    tokens = {name: token for name in _RIGHTS if (token := check_token(None, name))}
    if len(set(tokens.values())) < len(tokens):
        raise ValueError(f"two of {', '.join(tokens)} are equal: give each its own secret")
    return tokens


def is_open(tokens: Tokens) -> bool:
    """Whether reads and writes need no token."""
    return not tokens.keys() - {ADMIN_VARIABLE}


def check_address(host: str, tokens: Tokens) -> None:
    if is_open(tokens) and not is_loopback(host):
        raise ValueError(
            f"other machines could reach the address {host!r}: set {TOKEN_VARIABLE} to a secret "
            "that they must send, or listen on 127.0.0.1"
        )


class Access:
    """Middleware that refuses a request before its body is read. `public` paths hold no data."""

    def __init__(self, app: ASGIApp, tokens: Tokens, public: frozenset[str]) -> None:
        self._app = app
        self._tokens = tokens
        self._public = public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        # A site can point its own name at 127.0.0.1, and a browser then sees a single origin.
        if is_open(self._tokens) and not is_loopback(_host_name(headers.get("host", ""))):
            detail = (
                "with no token, this server only answers to localhost and loopback addresses: "
                f"to reach it by another name, start it with {TOKEN_VARIABLE} set"
            )
            return JSONResponse({"detail": detail}, 403)
        if scope["path"] in self._public:
            return None
        if _is_from_another_origin(scope["method"], headers):
            return JSONResponse({"detail": "pages from other origins cannot use this server"}, 403)
        needed = _rights_for(scope["method"], scope["path"])
        if ADMIN in needed and ADMIN_VARIABLE not in self._tokens:
            detail = f"this server cannot {ADMIN}: start it with {ADMIN_VARIABLE} set"
            return JSONResponse({"detail": detail}, 403)
        if ADMIN not in needed and is_open(self._tokens):
            return None
        given = [name for name, token in self._tokens.items() if _has_token(headers, token)]
        if not given:
            detail = "the token is missing or wrong: send it as 'Authorization: Bearer TOKEN'"
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        if not needed & _RIGHTS[given[0]]:
            return JSONResponse({"detail": f"this token cannot {min(needed)}"}, 403)
        return None


def _rights_for(method: str, path: str) -> set[str]:
    """Any one of these will do."""
    if "/v1/admin/" in path:  # anywhere, since a mounted application has a prefix
        return {ADMIN}
    if method not in ("GET", "HEAD"):
        return {WRITE}
    return {READ, WRITE} if path == "/v1/classes" else {READ}


def _host_name(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""


def _is_from_another_origin(method: str, headers: Headers) -> bool:
    if method == "GET" and headers.get("sec-fetch-dest") == "document":
        return False  # someone followed a link, and the page that held it sees nothing
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _has_token(headers: Headers, token: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), token.encode())
