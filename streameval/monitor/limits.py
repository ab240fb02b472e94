"""What a monitor accepts, and the checks of ids, names, times and tag values against it."""

import math
import reprlib
from datetime import date
from numbers import Real
from uuid import UUID

import numpy as np

from streameval.inputs.keys import as_key, key_to_json
from streameval.inputs.times import Time, parse_time

MAX_ID_LENGTH = 256
MAX_NAME_LENGTH = 128  # a model's name, a tag's name or a tag's value
MAX_TAGS = 32  # on one prediction
MAX_SLICE_TAGS = 8  # in `slice_by`
MAX_MODELS = 1000
MAX_SLICES = 1000  # of one tag, or one pair of tags, for a model in a day; the rest are pooled
MAX_AHEAD = 86_400.0  # seconds from now to an event's time: more than any time zone

OTHER = "(other)"
MISSING = "(missing)"


def check_id(id: object) -> str:
    """An id as text: 7 and "7" are the same id."""
    if isinstance(id, float) and id.is_integer() and abs(id) < 2**53:  # as pandas leaves them
        id = int(id)
    if isinstance(id, int | np.integer | UUID) and not isinstance(id, bool):
        id = str(id)
    if not isinstance(id, str):
        raise TypeError(f"id {reprlib.repr(id)} is not text, a whole number or a UUID")
    return _check_text("id", id, MAX_ID_LENGTH)


def check_name(what: str, name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"{what} {reprlib.repr(name)} is not text")
    return _check_text(what, name, MAX_NAME_LENGTH)


def check_time(t: Time) -> float:
    """Unix seconds. A number such as 20260301 is far likelier a date than a moment of 1970."""
    seconds = parse_time(t)
    if 19_000_000 < seconds < 21_000_000 and seconds % 1 == 0 and isinstance(t, Real):
        try:
            day = date.fromisoformat(str(int(seconds)))
        except ValueError:
            return seconds
        raise ValueError(
            f"time {int(seconds)} looks like a date, but a number is Unix seconds: "
            f"give it as text, as in '{day}'"
        )
    return seconds


def check_tag(name: str, value: object) -> str:
    """A tag's value: a key, as text. So 7, 7.0 and "7" are alike, as they must be in a URL."""
    try:
        key = str(value) if isinstance(value, float) and math.isinf(value) else as_key(value)
    except TypeError:
        key = ()
    if isinstance(key, tuple):
        raise TypeError(
            f"tag {name!r} is {reprlib.repr(value)}: expected text, a number, a bool or a date"
        )
    if key is None or key == "":
        return MISSING
    text = str(key_to_json(key))
    if len(text) > MAX_NAME_LENGTH:
        raise ValueError(f"tag {name!r} has {len(text)} characters: the limit is {MAX_NAME_LENGTH}")
    # Tags come from users' data, so odd characters are spelled out, not refused.
    if not text.isprintable():
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)[:MAX_NAME_LENGTH]
    return text


def _check_text(what: str, text: str, limit: int) -> str:
    if not (0 < len(text) <= limit and text.isprintable()):
        raise ValueError(f"{what} {reprlib.repr(text)}: expected 1 to {limit} printable characters")
    return str.__str__(text)  # the plain text of a subclass, such as an enum's member
