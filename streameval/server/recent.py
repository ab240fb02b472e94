"""Results that are slow to work out, given a little out of date and renewed in the background."""

import time
from collections.abc import Callable, Hashable
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple

QUICK_SECONDS = 0.1  # anything quicker is always worked out afresh
OLDEST_SECONDS = 120.0
_REST = 4  # a result is kept this many times as long as it took, which bounds the load
_MOST_KEPT = 32


class Result(NamedTuple):
    value: Any
    made: float
    took: float


class Recent:
    def __init__(self, background: Executor, clock: Callable[[], float] = time.monotonic) -> None:
        self._background = background
        self._clock = clock
        self._kept: dict[Hashable, Result] = {}
        self._renewing: Future[Result] | None = None

    def get(self, key: Hashable, compute: Callable[[], Any]) -> tuple[Any, float]:
        """A result of `compute`, and its age in seconds."""
        kept = self._kept.get(key)
        age = self._clock() - kept.made if kept else 0.0
        if kept is None or kept.took < QUICK_SECONDS or age > OLDEST_SECONDS:
            return self._renew(key, compute).value, 0.0
        if age > _REST * kept.took and (self._renewing is None or self._renewing.done()):
            self._renewing = self._background.submit(self._renew, key, compute)
        return kept.value, age

    def _renew(self, key: Hashable, compute: Callable[[], Any]) -> Result:
        started = self._clock()
        result = Result(compute(), started, self._clock() - started)
        others = [item for item in self._kept.items() if item[0] != key]
        self._kept = dict([*others[1 - _MOST_KEPT :], (key, result)])
        return result
