"""The web application: the routes put together, and errors turned into replies."""

import json
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from prometheus_client import CollectorRegistry, exposition
from starlette.requests import ClientDisconnect

from streameval.inputs.columns import RowError
from streameval.inputs.times import Duration
from streameval.integrations.prometheus import MonitorCollector
from streameval.monitor import Monitor
from streameval.monitor.reference import Reference, Saved, as_result, check_reference
from streameval.server import admin, dashboard, ingest, reads
from streameval.server.access import Access, Tokens
from streameval.server.schema import Problem

# Named here, since what `mimetypes` says of .js depends on the machine.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_STATIC = Path(__file__).with_name("static")
_FILES = {f"/static/{path.name}": path for path in _STATIC.iterdir() if path.suffix in _TYPES}
_FILES["/"] = _FILES.pop("/static/index.html")
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    401: {"model": Problem, "description": "The token is missing or wrong"},
    403: {"model": Problem, "description": "The token does not allow this"},
    422: {"model": Problem, "description": "A row or a filter is bad"},
    503: {"model": Problem, "description": "The file cannot be used just now: try again"},
}


def create_app(
    monitor: Monitor,
    *,
    tokens: Tokens | None = None,
    reference: Reference | None = None,
    window: Duration | None = None,
) -> FastAPI:
    """An ASGI application over `monitor`. `reference` and `window` are `MonitorCollector`'s."""
    reference = None if reference is None else check_reference(reference)
    if isinstance(reference, Saved):
        as_result(reference, monitor.settings)
    # FastAPI's own documentation pages would load scripts from the network.
    app = FastAPI(title="streameval", version="1", docs_url=None, redoc_url=None)
    app.add_middleware(Access, tokens=tokens or {}, public=frozenset({*_FILES, "/healthz"}))
    for kind in (ValueError, OSError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _explain)

    # `Access` checks the token. This only puts it in the schema.
    bearer = [Depends(HTTPBearer(auto_error=False))] if tokens else []
    for router in (
        ingest.routes(monitor),
        reads.routes(monitor),
        admin.routes(monitor),
        dashboard.routes(monitor, reference),
        _scraping(monitor, reference, window),
    ):
        app.include_router(router, dependencies=bearer, responses=_PROBLEMS)

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """Whether the server is up. It needs no token."""
        return {"status": "ok"}

    for url in _FILES:
        app.add_route(url, _file, ["GET"], include_in_schema=False)
    return app


async def _file(request: Request) -> Response:
    path = _FILES[request.scope["path"]]
    return FileResponse(path, media_type=_TYPES[path.suffix])


def _scraping(monitor: Monitor, reference: Reference | None, window: Duration | None) -> APIRouter:
    router, registry = APIRouter(), CollectorRegistry()
    registry.register(MonitorCollector(monitor, window=window, reference=reference))

    @router.get("/metrics", response_class=Response)
    def metrics(request: Request) -> Response:
        """The latest window's figures, the totals and the alerts, for Prometheus."""
        encode, media_type = exposition.choose_encoder(request.headers.get("accept", ""))
        return Response(encode(registry), media_type=media_type)

    return router


async def _explain(request: Request, error: Exception) -> Response:
    problem: dict[str, Any] = {"detail": str(error)}
    if isinstance(error, RowError):
        problem |= {"row": error.row, "field": error.argument, "reason": error.reason}
    elif isinstance(error, RequestValidationError):
        first = error.errors()[0]
        field, reason = first["loc"][:2][-1], first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden" and first["loc"][0] == "query":
            reason = "no such filter; a slice is selected with where=TAG:VALUE"
        problem = {"detail": f"{field}: {reason}", "field": field, "reason": reason}
    # As ASCII, because the message may quote text that is not valid Unicode.
    status = 503 if isinstance(error, OSError) else 422
    return Response(json.dumps(problem), status, media_type="application/json")
