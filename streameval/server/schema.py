"""The filters that reads take, and the shapes that the OpenAPI schema describes."""

import math
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from streameval.inputs.times import parse_time
from streameval.monitor.limits import MAX_ID_LENGTH, MAX_NAME_LENGTH, MAX_TAGS
from streameval.monitor.text import time_from_text
from streameval.server.protocol import MAX_BATCH_ROWS, MAX_BODY_BYTES, UNKNOWN_JSON

Moment = Annotated[str, AfterValidator(time_from_text)]


class Selection(BaseModel):
    # A misspelt filter must not quietly give the figures for everything.
    model_config = ConfigDict(extra="forbid")

    model: str | None = Field(None, description="The model's name.")
    where: list[str] = Field(
        [], description="A slice, as TAG:VALUE. Repeat it for more values or more tags."
    )


class Filters(Selection):
    start: Moment | None = Field(None, description="From this time: ISO 8601 or Unix seconds.")
    end: Moment | None = Field(None, description="Up to this time.")

    def period(self) -> tuple[float, float]:
        start = -math.inf if self.start is None else parse_time(self.start)
        end = math.inf if self.end is None else parse_time(self.end)
        if start > end:
            raise ValueError(f"start={self.start!r} is after end={self.end!r}")
        return start, end


class ClassFilters(Filters):
    label: str | None = Field(None, description="With many classes, one against the rest.")


class HistoryFilters(ClassFilters):
    tz: str | None = Field(None, description="The zone of days, weeks and months.")
    every: str | None = Field(
        None,
        description="The length of each row's period, such as 6h, 1w or 1mo; a day by default.",
    )


class AlertFilters(Filters):
    include_quiet: bool = Field(False, description="Also the checks that have not fired.")


class DashboardFilters(Selection):
    last: str | None = None


class Deletion(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: str | None = None
    start: Moment | None = None
    end: Moment | None = None


class NewThreshold(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    threshold: float
    model: str | None = Field(None, description="By default, all with none of their own.")
    since: float | str | None = Field(None, description="By default, now.")


class Changes(BaseModel):
    """Those that are left out stay as they are."""

    model_config = ConfigDict(extra="forbid", strict=True)

    slice_by: list[str] = []
    classes: list[int | str] = []
    label_wait: float | str = ""
    grace: float | str = ""
    retain: float | str | None = Field(None, description="null keeps results for good.")
    neg_label: int = 0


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
    "y_pred": {
        "type": ["number", "string", "boolean", "object", "array"],
        "description": "The positive label's score. Of many classes: one, or a score for each.",
    },
    "t": _TIME,
    "model": {**_NAME, "default": "default"},
    "tags": {"type": "object", "maxProperties": MAX_TAGS, "additionalProperties": _TAG},
    "w": {"type": "number", "minimum": 0, "default": 1},
    "confidence": {"type": ["number", "null"], "minimum": 0, "maximum": 1},
}
LABEL = {
    "id": _ID,
    "y_true": {"anyOf": [{"type": ["integer", "boolean", "string"]}, {"const": UNKNOWN_JSON}]},
    "t": _TIME,
}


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
