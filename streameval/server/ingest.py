"""The endpoints that write."""

import json
from typing import Annotated, Any

from anyio import CapacityLimiter, current_time, move_on_after, to_thread
from fastapi import APIRouter, HTTPException, Query, Request

from streameval.inputs.columns import RowError
from streameval.monitor import UNKNOWN, Monitor
from streameval.monitor.text import label_from_text
from streameval.server.protocol import MAX_BATCH_ROWS, MAX_BODY_BYTES, STALLED_SECONDS, UNKNOWN_JSON
from streameval.server.schema import LABEL, PREDICTION, Problem, Receipt, batch_of

_SLOWEST_UPLOAD = 1000  # bytes a second
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    408: {"model": Problem, "description": "The upload stalled"},
    413: {"model": Problem, "description": "The body or the batch is too large"},
    415: {"model": Problem, "description": "The body is not sent as application/json"},
}


def routes(monitor: Monitor) -> APIRouter:
    router = APIRouter(responses=_PROBLEMS)
    # One batch is parsed while another is written. More would only hold memory, and slow reads.
    writers = CapacityLimiter(2)

    def store(kind: str, body: bytearray) -> Receipt:
        rows = _parse(body)
        objects = _read_objects(rows, "y_pred" if kind == "predictions" else "y_true", monitor)
        try:
            # A 503 soon is better than a reply after the sender has given up and sent again.
            return Receipt(received=len(rows), **monitor.write(**{kind: rows}, timeout=0))
        except RowError as error:
            if error.argument == "y_pred" and error.row in objects:
                reason = "expected a number, not an object: send the positive label's score alone"
                raise RowError(error.row, "y_pred", reason) from None
            raise

    @router.post("/v1/predictions", openapi_extra=batch_of(PREDICTION))
    async def log_predictions(request: Request) -> Receipt:
        """Store all of the batch or none. A repeat of an id and model counts once."""
        return await to_thread.run_sync(store, "predictions", await _read(request), limiter=writers)

    @router.post("/v1/labels", openapi_extra=batch_of(LABEL))
    async def log_labels(request: Request) -> Receipt:
        """Store all of the batch or none. Of two labels for an id, that with the later t wins."""
        return await to_thread.run_sync(store, "labels", await _read(request), limiter=writers)

    @router.get("/v1/classes")
    def classes() -> list[Any] | None:
        """The values that `y_true` may have, or null if the monitor learns them."""
        return monitor.settings.labels.allowed()

    @router.put("/v1/dropped/{sender}", status_code=204)
    def count_dropped(sender: str, total: Annotated[int, Query(ge=0, le=10**12)]) -> None:
        """Say how many events a sender has lost so far, for the status. A repeat counts once."""
        monitor.count_dropped(sender, total)

    return router


async def _read(request: Request) -> bytearray:
    # A page may post the other types to any origin without asking.
    if request.headers.get("content-type", "").split(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "send the batch with 'Content-Type: application/json'")
    too_large = f"the body is over {MAX_BODY_BYTES:,} bytes: send smaller batches"
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise HTTPException(413, too_large)
    body = bytearray()
    with move_on_after(STALLED_SECONDS) as upload:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise HTTPException(413, too_large)
            earned = upload.deadline + len(chunk) / _SLOWEST_UPLOAD
            upload.deadline = min(earned, current_time() + STALLED_SECONDS)
        return body
    raise HTTPException(408, "the upload stalled: send the batch again", {"Connection": "close"})


def _parse(body: bytearray) -> list[Any]:
    try:
        rows = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the body is not a JSON array of objects: {error}") from None
    if not isinstance(rows, list):
        raise ValueError("the body is not a JSON array: put even a single row in [ ]")
    if len(rows) > MAX_BATCH_ROWS:
        raise HTTPException(
            413, f"the batch has {len(rows):,} rows: the limit is {MAX_BATCH_ROWS:,}"
        )
    return rows


def _read_objects(rows: list[Any], field: str, monitor: Monitor) -> list[int]:
    """Give the field's objects their meaning. Returns the rows in which one can have none."""
    found = [k for k, row in enumerate(rows) if type(row) is dict and type(row.get(field)) is dict]
    if not found:
        return []
    settings = monitor.settings
    known = settings.labels.names
    for row in (rows[k] for k in found):
        if field == "y_true":
            row[field] = UNKNOWN if row[field] == UNKNOWN_JSON else row[field]
        elif not settings.classes:  # No key in JSON can be the label 1. A null is refused.
            row[field] = None
        elif not (known and isinstance(known[0], str)):  # Keys are text, even if classes are not.
            row[field] = {label_from_text(key, known): p for key, p in row[field].items()}
    return [] if settings.classes else found
