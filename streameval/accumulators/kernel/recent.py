"""The part of a window that runs for every sample and every read.

An update only appends to a log. A read brings the log's view up to date, by hiding the rows that
have left the window and showing the new ones. The view is built afresh whenever the log's rows
move, so rounding errors cannot pile up.
"""

from datetime import UTC, datetime
from typing import Any

from streameval.accumulators import times
from streameval.accumulators.kernel import guard
from streameval.accumulators.times import parse_time

DAY = 86_400.0

_COMPILED = guard.COMPILED
_DAY = DAY
_WORTH_REBUILDING = 512  # When this many rows leave and none stays.
_EARLIEST = times.EARLIEST
_LATEST = times.LATEST
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PLAIN_EPOCH = datetime(1970, 1, 1)


class Recent:
    """The view has been offered the log's first `_seen` rows, unless it is `_stale`."""

    def __init__(self, log: Any) -> None:
        self._log = log
        self._guard = log.guard
        self._seen = 0
        self._stale = True

    def current(self) -> Any:
        """The samples now in the window, as a read-only evaluator.

        Every call refreshes and returns the same object: `copy` it to keep it or to change it.
        """
        if not (_COMPILED and self._log.is_free(self._log.end - self._seen) and self._catch_up()):
            with self._guard, self._log.view._guard:
                if not self._catch_up():
                    self._rebuild()
        return self._log.view

    def _catch_up(self) -> bool:
        if self._stale:
            return False
        self._stale = True  # It stays so if an interrupt stops the work halfway.
        if not self._hide_old():
            return False
        self._show_new()
        self._log.finish()
        self._seen = self._log.end
        self._stale = False
        return True

    def _show_all(self) -> None:
        """Bring up to date a view that shows no row of the log."""
        self._seen = 0
        self._stale = False
        self._catch_up()

    def _prepare(self, y_true: Any, y_pred: Any, w: Any) -> tuple[Any, Any, float]:
        """Refuse a sample, or see to it that the log takes the one returned, if it has weight."""
        y_true, y_pred, weight, lesson = self._log.check_sample(y_true, y_pred, w)
        if weight:
            self._make_room(1)
            self._log.learn(lesson)
        return y_true, y_pred, weight

    def _make_room(self, rows: int) -> None:
        raise NotImplementedError

    def _rebuild(self) -> None:
        raise NotImplementedError

    def _hide_old(self) -> bool:
        raise NotImplementedError

    def _show_new(self) -> None:
        raise NotImplementedError


class LastSamples(Recent):
    """The window is the log's last `_size` rows."""

    def __init__(self, log: Any, size: int) -> None:
        super().__init__(log)
        self._size = size

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Take in one sample, as the evaluator's `update` does. One of weight 0 is left out."""
        if not (_COMPILED and self._log.append(y_true, y_pred, w, False)):
            with self._guard:
                if not self._log.append(y_true, y_pred, w, True):
                    y_true, y_pred, w = self._prepare(y_true, y_pred, w)
                    self._log.append(y_true, y_pred, w, True)

    def _hide_old(self) -> bool:
        if self._seen and self._log.end - self._seen >= self._size >= _WORTH_REBUILDING:
            return False
        stop = min(self._seen, self._log.end - self._size)
        for row in range(max(0, self._seen - self._size), stop):  # noqa: SIM110
            if not self._log.hide(row):
                return False
        return True

    def _show_new(self) -> None:
        for row in range(max(self._seen, self._log.end - self._size), self._log.end):
            self._log.show(row)


def _seconds(t: Any) -> float:
    """`parse_time`, with a short cut for the usual types."""
    if type(t) is float or (type(t) is int and 0 <= t <= 1 << 40):
        seconds: float = t
    elif type(t) is datetime:
        seconds = (t - (_PLAIN_EPOCH if t.tzinfo is None else _EPOCH)).total_seconds()
    elif isinstance(t, datetime) and hasattr(t, "value") and 1678 <= t.year <= 2261:
        seconds = t.value // 1000 / 1e6  # pandas keeps nanoseconds, and subtracts slowly.
    else:
        return parse_time(t)
    return seconds if _EARLIEST <= seconds <= _LATEST else parse_time(t)


class LastPanes(Recent):
    """The window is the `_count` panes from `_oldest` on. The last is the one `_clock` is in.

    `_panes` gives each row's pane. The rows shown of a pane are a chain, which starts at the pane's
    place in `_heads` and goes on through `_links`; both hold a row plus 1, and 0 for none.
    """

    def __init__(self, log: Any, span: float, count: int) -> None:
        super().__init__(log)
        self._span = span
        self._count = count
        self._mask = (1 << (count - 1).bit_length()) - 1

    def _start(self) -> None:
        self._clock = -float("inf")
        self._oldest = self._oldest_shown = -(1 << 62)
        self._late = 0

    def _attach(self, panes: Any) -> None:
        self._panes = panes.data
        self._stale = True

    def _start_chains(self, heads: Any, links: Any, first_folded: int | None) -> None:
        """Prepare for a view that has been emptied, and then given the folded panes if any."""
        self._heads = heads.data
        self._links = links.data
        self._oldest_shown = self._oldest
        self._can_hide = first_folded is None
        self._first_folded = 1 << 62 if first_folded is None else first_folded

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0, *, t: Any = None) -> None:
        """Take in one sample from time `t`: Unix seconds, a datetime, or None for now."""
        seconds = _seconds(t)
        near = seconds <= self._clock + _DAY
        if not (_COMPILED and near and self._try_update(y_true, y_pred, w, seconds, False)):
            with self._guard:
                if seconds > self._clock + _DAY:
                    self._check_leap(seconds)
                if not self._try_update(y_true, y_pred, w, seconds, True):
                    y_true, y_pred, w = self._prepare(y_true, y_pred, w)
                    self._try_update(y_true, y_pred, w, seconds, True)

    def _try_update(self, y_true: Any, y_pred: Any, w: Any, seconds: float, guarded: bool) -> bool:
        if not self._log.append(y_true, y_pred, w, guarded):
            return False
        self._place(self._log.end - 1, seconds)
        return True

    def _check_leap(self, seconds: float) -> None:
        raise NotImplementedError

    def _pane_at(self, seconds: float) -> int:
        # Not seconds / step, which misses the edges of panes when the step is not a round number.
        place = seconds * self._count / self._span
        pane = int(place)
        return pane - (pane > place)

    def _advance(self, seconds: float) -> None:
        if seconds > self._clock:
            self._clock = seconds
            self._oldest = self._pane_at(seconds) - self._count + 1

    def _place(self, row: int, seconds: float) -> None:
        pane = self._pane_at(seconds)
        self._panes[row] = pane
        self._late += pane < self._oldest
        if seconds > self._clock:
            self._clock = seconds
            self._oldest = pane - self._count + 1

    def _place_last(self, seconds: Any) -> None:
        """Give times to the rows that were just appended."""
        first = self._log.end - len(seconds)
        for index in range(len(seconds)):
            self._place(first + index, seconds[index])

    def _leaps(self, seconds: Any, weights: Any) -> list[tuple[int, float]]:
        """The rows of a batch that are over a day past the clock, each with the clock by then."""
        leaps = []
        clock = self._clock
        for index in range(len(seconds)):
            if seconds[index] > clock + _DAY:
                leaps.append((index, clock))
            if weights is None or weights[index]:
                clock = max(clock, seconds[index])
        return leaps

    def _hide_old(self) -> bool:
        if self._oldest > self._first_folded:
            return False
        for pane in range(self._oldest_shown, min(self._oldest, self._oldest_shown + self._count)):
            link = self._heads[pane & self._mask]
            self._heads[pane & self._mask] = 0
            while link:
                if not (self._can_hide and self._log.hide(link - 1)):
                    return False
                link = self._links[link - 1]
        self._oldest_shown = self._oldest
        return True

    def _show_new(self) -> None:
        for row in range(self._seen, self._log.end):
            if self._panes[row] >= self._oldest:
                self._log.show(row)
                self._links[row] = self._heads[self._panes[row] & self._mask]
                self._heads[self._panes[row] & self._mask] = row + 1
