"""Which times may move a window's clock. It never goes back, so a stray one does lasting harm."""

import math
import time

import numpy as np

from streameval.inputs.times import DAY, format_time
from streameval.metrics.scores import Floats

HOUR, YEAR = DAY / 24, 366 * DAY
_REMEDY = "check its unit and zone; if it is right, call advance(t, force=True) first"


def leeway(span: float) -> float:
    """How far past the clock a time may be and need no check."""
    return min(max(span / 4, 300), DAY)


def check_sample_time(seconds: float, clock: float, span: float) -> None:
    """Refuse a time that is past `clock` by more than the `leeway`, and looks like a slip.

    The present is never refused, so no gap can lock live traffic out. Unless the clock is keeping
    time with the present, a day of slack covers a stream of local times that lack their zone.
    """
    now, slack = time.time(), leeway(span)
    if now - max(span, HOUR) <= clock <= now + slack < seconds <= now + DAY:
        raise ValueError(
            f"time {format_time(seconds)} is {(seconds - now) / HOUR:.2g} hours in the future, "
            f"and would push live samples out of the window: {_REMEDY}"
        )
    if seconds > now + DAY >= clock:
        raise ValueError(f"time {format_time(seconds)} is over a day in the future: {_REMEDY}")
    if abs(seconds - now) > DAY and seconds > clock + span + YEAR > -math.inf:
        raise ValueError(
            f"time {format_time(seconds)} is over a year past the window's clock, "
            f"{format_time(clock)}: {_REMEDY}"
        )


def clocks_before(seconds: Floats, clock: float) -> Floats:
    """Where the clock stands as each of a batch's times comes, and then at the end."""
    return np.maximum.accumulate(np.concatenate([[clock], seconds]))


def check_advance(seconds: float, clock: float, span: float) -> None:
    """A time given on purpose is refused only if it is far in the future."""
    if seconds > max(time.time(), clock) + span + YEAR:
        raise ValueError(
            f"time {format_time(seconds)} is over a year in the future: "
            "check its unit; if it is right, pass force=True"
        )
