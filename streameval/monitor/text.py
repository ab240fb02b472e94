"""Times, slices and labels as they come in a URL or on a command line, where all is text."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from streameval.inputs.times import parse_time


def time_from_text(text: str) -> float | str:
    """Seconds, or else the text as it was written, so that errors quote it."""
    # An unescaped + before a zone arrives as a space.
    value: float | str = re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", text)
    if not re.fullmatch(r"(19|20)\d{6}", text):  # a date such as 20260105
        with suppress(ValueError):
            value = float(text)
    parse_time(value)
    return value


def where_from_text(texts: Sequence[str], slice_by: Sequence[str]) -> dict[str, list[str]]:
    """From TAG:VALUE pairs. A colon may be part of a tag's name or its value."""
    found: dict[str, list[str]] = {}
    for text in texts:
        tag = max((tag for tag in slice_by if text.startswith(f"{tag}:")), key=len, default="")
        if not tag:
            raise ValueError(f"where={text!r}: expected TAG:VALUE, with a tag in {[*slice_by]}")
        found.setdefault(tag, []).append(text[len(tag) + 1 :])
    return found


def label_from_text(text: str, known: Sequence[Any]) -> Any:
    """A whole number if it reads as one, unless the `known` labels are text."""
    is_number = re.fullmatch(r"-?(0|[1-9]\d{0,17})", text)
    return int(text) if is_number and not (known and isinstance(known[0], str)) else text
