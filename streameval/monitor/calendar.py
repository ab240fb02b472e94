"""Where panes, days, weeks and months begin."""

import math
import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import partial
from typing import TypeAlias
from zoneinfo import ZoneInfo

import numpy as np

from streameval.inputs.times import (
    DAY,
    EARLIEST,
    LATEST,
    Duration,
    format_duration,
    format_time,
    parse_duration,
)
from streameval.metrics.scores import Floats, Ints

# Steps are a second or more, so every pane in the years 1 to 9999 lies within this of zero.
FAR = 1 << 38

# Gives the first pane of the period that a pane is in, and that of the next period.
Periods: TypeAlias = Callable[[int], tuple[int, int]]

_HOUR = 3600
_QUARTER = 900  # Clocks change only on a quarter of an hour.
_EPOCH = datetime(1970, 1, 1)
_MONDAY = 4  # The first one, in days from the epoch.


def zone_of(name: object) -> tzinfo:
    if name == "UTC":
        return UTC
    try:
        return ZoneInfo(str(name))
    except (LookupError, OSError, ValueError):
        raise ValueError(
            f"tz={name!r} is no time zone: expected a name such as 'Asia/Kolkata' or 'UTC'"
        ) from None


def stamp(seconds: float) -> str:
    return format_time(min(max(seconds, EARLIEST), LATEST))


class Calendar:
    """Pane 0 starts at the zone's midnight of the epoch, by its standard time.

    Panes of several hours follow the zone's clock instead, so a few are an hour shorter or longer.
    """

    def __init__(self, step: float, tz: str) -> None:
        self._step, self._zone = step, zone_of(tz)
        usual = datetime(2020, 1, 1, tzinfo=self._zone)
        standard = (usual.utcoffset() or timedelta()) - (usual.dst() or timedelta())
        self._standard = standard.total_seconds()
        self._follows_clock = self._zone is not UTC and step > _HOUR and step % _HOUR == 0

    def pane(self, seconds: float) -> int:
        """The pane that a time falls in."""
        offset = _offset(seconds, self._zone) if self._follows_clock else self._standard
        return int((seconds + offset) // self._step)

    def panes(self, seconds: Floats) -> Ints:
        if not self._follows_clock:
            return ((seconds + self._standard) // self._step).astype(np.int64)
        quarters, places = np.unique(seconds // _QUARTER * _QUARTER, return_inverse=True)
        return np.array(list(map(self.pane, quarters.tolist())), np.int64)[places]

    def edge(self, seconds: float) -> int:
        """The first pane that starts at this time or later."""
        pane = self.pane(seconds)
        return pane + (self.time(pane) < seconds)

    def time(self, pane: int) -> float:
        """When a pane starts."""
        wall = pane * self._step
        return _instant(wall, self._zone) if self._follows_clock else wall - self._standard

    def stamp(self, pane: int) -> str:
        return stamp(self.time(pane))

    def day(self, pane: int, zone: tzinfo | None = None) -> int:
        """The day in which a pane starts, counted from the epoch."""
        seconds = self.time(pane)
        return int((seconds + _offset(seconds, zone or self._zone)) // DAY)

    def days(self, panes: Ints) -> Ints:
        distinct, places = np.unique(panes, return_inverse=True)
        return np.array(list(map(self.day, distinct.tolist())), np.int64)[places]

    def first_pane(self, day: int, zone: tzinfo | None = None) -> int:
        return self.edge(_instant(day * DAY, zone or self._zone))

    def panes_in(self, length: Duration | None, name: str) -> int:
        """A length of time in panes. None is a day, or the fewest panes that make one."""
        if length is None:
            return math.ceil(DAY / self._step)
        panes, rest = divmod(parse_duration(length, name), self._step)
        if rest:
            raise ValueError(
                f"{name}={length!r} is not a multiple of step={format_duration(self._step)!r}"
            )
        return min(int(panes), FAR)

    def periods(self, every: Duration | None, tz: str | None = None) -> Periods:
        """Months, weeks from Monday, or days, in `tz` or the stored zone; or else runs of panes.

        A pane belongs to the period in which it starts.
        """
        zone = self._zone if tz is None else zone_of(tz)
        text = every.strip() if isinstance(every, str) else ""
        if months := re.fullmatch(r"([1-9]\d{0,3}) *mo", text):
            days_around = partial(_months_around, int(months[1]))
        else:
            panes = self.panes_in(every, "every")
            days, rest = divmod(panes * self._step, DAY)
            if rest or DAY % self._step:
                shift = 0 if tz is None else self.pane(_instant(0, zone))
                return partial(run_around, panes, shift)
            days_around = partial(run_around, int(days), _MONDAY * text.endswith("w"))

        def around(pane: int) -> tuple[int, int]:
            first, stop = days_around(self.day(pane, zone))
            return self.first_pane(first, zone), self.first_pane(stop, zone)

        return around


def run_around(length: int, origin: int, place: int) -> tuple[int, int]:
    first = place - (place - origin) % length
    return first, first + length


def _months_around(months: int, day: int) -> tuple[int, int]:
    today = _EPOCH + timedelta(day)
    first, stop = (
        (date(min(max(month // 12, 1), 9999), month % 12 + 1, 1) - _EPOCH.date()).days
        for month in run_around(months, 0, today.year * 12 + today.month - 1)
    )
    return first, stop


def _in_range(seconds: float) -> timedelta:
    return timedelta(seconds=min(max(seconds, EARLIEST + 2 * DAY), LATEST - 2 * DAY))


def _offset(seconds: float, zone: tzinfo) -> float:
    """How far the zone's clock is ahead of UTC at a time."""
    local = (_EPOCH + _in_range(seconds)).replace(tzinfo=UTC).astimezone(zone)
    return (local.utcoffset() or timedelta()).total_seconds()


def _instant(wall: float, zone: tzinfo) -> float:
    """When the zone's clock first reads so many seconds from the epoch."""
    return wall - (zone.utcoffset(_EPOCH + _in_range(wall)) or timedelta()).total_seconds()
