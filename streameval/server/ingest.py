"""The endpoints that write."""

import json
from typing import Annotated, Any

from anyio import CapacityLimiter, current_time, move_on_after, to_thread
from fastapi import APIRouter, HTTPException, Query, Request

from streameval.inputs.columns import RowError
from streameval.monitor import Monitor
from streameval.server.protocol import MAX_BATCH_ROWS, MAX_BODY_BYTES, STALLED_SECONDS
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
        # The monitor would read an object as {label: p}, but no key in JSON can be the label 1.
        objects = _blank_objects(rows) if kind == "predictions" else []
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
    def classes() -> list[Any]:
        """The values that `y_true` may have."""
        return list(monitor.settings.classes())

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


def _blank_objects(rows: list[Any]) -> list[int]:
    """Make null each `y_pred` that is an object, to be refused and counted, and give its row."""
    found = [
        k for k, row in enumerate(rows) if type(row) is dict and type(row.get("y_pred")) is dict
    ]
    for k in found:
        rows[k]["y_pred"] = None
    return found
