"""Who may ask: the token, and keeping other sites' pages out of a server that has none."""

import hmac
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streameval.server.protocol import TOKEN_VARIABLE, is_loopback

_HEADERS = [
    (b"cache-control", b"no-store"),
    (
        b"content-security-policy",
        b"default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


def check_address(host: str, token: str | None) -> None:
    if token is None and not is_loopback(host):
        raise ValueError(
            f"other machines could reach the address {host!r}: set {TOKEN_VARIABLE} to a secret "
            "that they must send, or listen on 127.0.0.1"
        )


class Access:
    """Middleware that refuses a request before its body is read. `public` paths hold no data."""

    def __init__(self, app: ASGIApp, token: str | None, public: frozenset[str]) -> None:
        self._app = app
        self._token = token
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
        if self._token is None and not is_loopback(_host_name(headers.get("host", ""))):
            detail = (
                "with no token, this server only answers to localhost and loopback addresses: "
                f"to reach it by another name, start it with {TOKEN_VARIABLE} set"
            )
            return JSONResponse({"detail": detail}, 403)
        if scope["path"] in self._public:
            return None
        if _is_from_another_origin(scope["method"], headers):
            return JSONResponse({"detail": "pages from other origins cannot use this server"}, 403)
        if self._token is not None and not _has_token(headers, self._token):
            detail = "the token is missing or wrong: send it as 'Authorization: Bearer TOKEN'"
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        return None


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
