"""The filters that reads take, and the shapes that the OpenAPI schema describes."""

import math
import re
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from streameval.inputs.times import parse_time
from streameval.monitor.limits import MAX_ID_LENGTH, MAX_NAME_LENGTH, MAX_TAGS
from streameval.server.protocol import MAX_BATCH_ROWS, MAX_BODY_BYTES


def _as_time(text: str) -> float | str:
    """Kept as it was written, so that errors quote it."""
    # An unescaped + before a zone arrives as a space.
    value: float | str = re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", text)
    if not re.fullmatch(r"(19|20)\d{6}", text):  # a date such as 20260105
        with suppress(ValueError):
            value = float(text)
    parse_time(value)
    return value


Moment = Annotated[str, AfterValidator(_as_time)]


class Selection(BaseModel):
    # A misspelt filter must not quietly give the figures for everything.
    model_config = ConfigDict(extra="forbid")

    model: str | None = Field(None, description="The model's name.")
    where: list[str] = Field(
        [], description="A slice, as TAG:VALUE. Repeat it for more values or more tags."
    )

    def tags(self, slice_by: tuple[str, ...]) -> dict[str, list[str]]:
        """`where` as the monitor takes it. A colon may be part of a tag's name or its value."""
        found: dict[str, list[str]] = {}
        for text in self.where:
            tag = max((tag for tag in slice_by if text.startswith(f"{tag}:")), key=len, default="")
            if not tag:
                raise ValueError(f"where={text!r}: expected TAG:VALUE, with a tag in {[*slice_by]}")
            found.setdefault(tag, []).append(text[len(tag) + 1 :])
        return found


class Filters(Selection):
    start: Moment | None = Field(None, description="From this time: ISO 8601 or Unix seconds.")
    end: Moment | None = Field(None, description="Up to this time.")

    def period(self) -> tuple[float, float]:
        start = -math.inf if self.start is None else parse_time(self.start)
        end = math.inf if self.end is None else parse_time(self.end)
        if start > end:
            raise ValueError(f"start={self.start!r} is after end={self.end!r}")
        return start, end


class HistoryFilters(Filters):
    every: str | None = Field(
        None, description="The length of each row's period, a day by default."
    )


class AlertFilters(Filters):
    include_quiet: bool = Field(False, description="Also the checks that have not fired.")


class DashboardFilters(Selection):
    last: str | None = None


class Receipt(BaseModel):
    """The batch is on disk."""

    received: int = Field(description="Rows in the batch.")
    duplicate: int = Field(description="Of those, the ones that were already stored.")
    conflicting: int = Field(description="The ones left out, as repeats of an id that differ.")
    too_late: int = Field(description="The ones left out, as past `label_wait` or `retain`.")
    unmatched: int = Field(description="Labels that found no prediction, and wait for one.")
    held_back: int = Field(description="Backfilled predictions that count once their labels come.")


class Problem(BaseModel):
    """Nothing was stored."""

    detail: str
    row: int | None = Field(None, description="The first bad row of a batch, counting from 0.")
    field: str | None = Field(None, description="The bad field of that row, or the bad filter.")
    reason: str | None = Field(None, description="What is wrong with it.")


# Written out, not derived from models: the monitor checks the rows, several times faster.
_NAME = {"type": "string", "minLength": 1, "maxLength": MAX_NAME_LENGTH}
_ID = {"type": ["string", "integer"], "minLength": 1, "maxLength": MAX_ID_LENGTH}
_TIME = {
    "type": ["number", "string", "null"],
    "description": "Unix seconds or ISO 8601, in UTC unless it names a zone. By default, now.",
}
_TAG = {"type": ["string", "number", "boolean", "null"], "maxLength": MAX_NAME_LENGTH}
PREDICTION = {
    "id": _ID,
    "y_pred": {"type": "number", "description": "The positive label's score."},
    "t": _TIME,
    "model": {**_NAME, "default": "default"},
    "tags": {"type": "object", "maxProperties": MAX_TAGS, "additionalProperties": _TAG},
    "w": {"type": "number", "minimum": 0, "default": 1},
}
LABEL = {"id": _ID, "y_true": {"type": ["integer", "boolean", "string"]}, "t": _TIME}


def batch_of(fields: dict[str, Any]) -> dict[str, Any]:
    """The OpenAPI description of a body. The first two fields are required."""
    row = {"type": "object", "properties": fields, "required": list(fields)[:2]}
    batch = {"type": "array", "maxItems": MAX_BATCH_ROWS, "items": row}
    return {
        "requestBody": {
            "description": f"Up to {MAX_BODY_BYTES:,} bytes.",
            "required": True,
            "content": {"application/json": {"schema": batch}},
        }
    }
