"""Durations and times as users give them, turned into seconds."""

import math
import re
import time
from datetime import UTC, date, datetime, timedelta
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from streameval.inputs.columns import check_row

Duration: TypeAlias = str | float | timedelta | np.timedelta64
Time: TypeAlias = float | str | date | np.datetime64 | None

DAY = 86_400.0
# The years 1 to 9999. A count of milliseconds since 1979 is outside, so that slip is caught.
EARLIEST = -62_135_596_800.0
LATEST = 253_402_300_799.0

_UNITS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "min": 60, "s": 1, "ms": 0.001}
_PART = r"(\d+(?:\.\d+)?) *(ms|min|[wdhms]) *"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = datetime(1970, 1, 1)


def parse_duration(value: Duration, name: str = "duration", *, allow_zero: bool = False) -> float:
    """A length of time in seconds. `name` is the argument's, for errors.

    >>> parse_duration("1h30m"), parse_duration(timedelta(days=1)), parse_duration(5)
    (5400.0, 86400.0, 5.0)
    """
    seconds = math.nan
    if isinstance(value, str):
        if re.fullmatch(f" *(?:{_PART})+", value):
            seconds = sum(float(count) * _UNITS[unit] for count, unit in re.findall(_PART, value))
        elif re.fullmatch(r"\d+(\.\d+)?", value):
            seconds = float(value)
    elif isinstance(value, timedelta):
        seconds = value.total_seconds()
    elif isinstance(value, np.timedelta64):
        seconds = float(value / np.timedelta64(1, "s"))
    elif isinstance(value, Real) and not isinstance(value, bool):
        seconds = float(value)
    if 0 < seconds < math.inf or (allow_zero and seconds == 0):
        return seconds
    raise ValueError(
        f"{name}={value!r} is not a positive length of time: give seconds, a timedelta, or "
        "text such as '30s', '5m', '1h', '60d' or '2w'"
    )


def format_duration(seconds: float) -> str:
    """Text that `parse_duration` reads back, in the largest unit that divides it.

    >>> format_duration(5400), format_duration(5_184_000), format_duration(0.25)
    ('90m', '60d', '0.25s')
    """
    for unit in "dhm":
        if seconds and seconds % _UNITS[unit] == 0:
            return f"{int(seconds // _UNITS[unit])}{unit}"
    return np.format_float_positional(float(seconds), trim="-") + "s"


def parse_time(t: Time) -> float:
    """Unix seconds from a number, datetime, date, `datetime64` or ISO 8601 text; None is now.

    A time with no zone is UTC.

    >>> parse_time("1970-01-01T14:00+02:00") == parse_time(datetime(1970, 1, 1, 12)) == 43_200
    True
    """
    if t is None:
        return time.time()
    seconds = t if type(t) is float else _seconds(t)
    if EARLIEST <= seconds <= LATEST:
        return seconds
    if seconds != seconds:
        raise ValueError(f"time {t!r} is missing: give Unix seconds or a datetime")
    raise ValueError(
        f"time {t!r} is outside the years 1 to 9999: give Unix seconds, not milliseconds"
    )


def parse_times(t: Any, rows: int) -> NDArray[np.float64]:
    """A new array of `rows` Unix seconds, from a column of times or one time for every row.

    >>> parse_times(np.array(["1970-01-02"], "datetime64[D]"), 1), parse_times(7, 2)
    (array([86400.]), array([7., 7.]))
    """
    if t is None or isinstance(t, str | date | Real | np.generic):
        return np.full(rows, parse_time(t))  # type: ignore[arg-type]
    # Left to itself, NumPy makes a zoned pandas column into objects, and a mixed list into text.
    dated = getattr(getattr(t, "dtype", None), "kind", None) == "M"
    column = np.asarray(t, dtype="datetime64[us]" if dated else None)
    if column.dtype.kind == "U":
        column = np.asarray(t, dtype=object)
    if column.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"t has shape {column.shape}: expected one time for each of {rows} rows")
    column = column.reshape(rows)

    if column.dtype.kind == "M":
        micros = column.astype("datetime64[us]", copy=False).view(np.int64)
        seconds = np.where(np.isnat(column), np.nan, micros / 1e6)
    elif column.dtype.kind in "fiu":
        seconds = column.astype(np.float64)
    else:
        items = column.tolist()
        if not isinstance(t, list | tuple):  # A null in a column is missing, and not now.
            items = [math.nan if item is None else item for item in items]
        return np.array([_parse_row(*entry) for entry in enumerate(items)], np.float64)
    if rows and not (seconds.min() >= EARLIEST and seconds.max() <= LATEST):
        row = int(np.argmin((seconds >= EARLIEST) & (seconds <= LATEST)))
        _parse_row(row, float(seconds[row]))
    return seconds


def format_time(seconds: float) -> str:
    """ISO 8601 text in UTC.

    >>> format_time(86_400)
    '1970-01-02T00:00:00Z'
    """
    return (_EPOCH + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def _parse_row(row: int, t: Time) -> float:
    return check_row(parse_time, t, row, "t")


def _seconds(t: object) -> float:
    if isinstance(t, int | float | np.integer | np.floating) and not isinstance(
        t, bool | np.timedelta64
    ):
        return math.inf if isinstance(t, int) and t.bit_length() > 64 else float(t)
    if isinstance(t, str):
        try:
            t = datetime.fromisoformat(t)
        except ValueError:
            raise ValueError(
                f"time {t!r} is not ISO 8601: give Unix seconds, or text such as "
                "'2026-03-01T12:00:00Z'"
            ) from None
    if isinstance(t, datetime):
        if t != t:  # pandas' NaT
            return math.nan
        return (t - (_NAIVE_EPOCH if t.utcoffset() is None else _EPOCH)).total_seconds()
    if isinstance(t, date):
        return (t - _EPOCH.date()).total_seconds()
    if isinstance(t, np.datetime64):
        return math.nan if np.isnat(t) else int(t.astype("datetime64[us]").view(np.int64)) / 1e6
    raise TypeError(f"time {t!r} is a {type(t).__name__}: give Unix seconds or a datetime")
