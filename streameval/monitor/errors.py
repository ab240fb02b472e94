"""What storing events can raise, and sitting out a receiver that is only busy."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class EventsLost(OSError):
    """`count` events that were logged will never be stored. All the others have been."""

    count = 0


class NoSuchValue(UserWarning):
    """A read selects by a value that the tag has never had."""


class PartialResult(UserWarning):
    """A result lacks rows that may belong in it, since their tags were pooled or not kept."""


class Busy(OSError):
    """The receiver is likely to work again soon, though not within `wait` seconds."""

    wait = 0.0


def retrying(attempt: Callable[[], T], seconds: float) -> T:
    """Call `attempt` until it is not `Busy`, for about `seconds`."""
    deadline, pause = time.monotonic() + seconds, 0.05
    while True:
        try:
            return attempt()
        except Busy as error:
            left = deadline - time.monotonic()
            if error.wait >= left:
                raise
            time.sleep(max(error.wait, min(pause, left)))
        pause = min(2 * pause, 1.0)
