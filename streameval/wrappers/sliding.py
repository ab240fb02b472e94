"""The steps of a window that run for every sample and every read.

An update only appends to a log. A read brings one evaluator up to date, by removing the samples
that have left the window and adding the new ones, or else by counting them all afresh.
"""

from __future__ import annotations

import math
import operator
from datetime import UTC, datetime
from typing import Any

from streameval.evaluators.printing import Layout
from streameval.evaluators.protocol import Evaluator, check_template
from streameval.evaluators.state import State
from streameval.evaluators.view import View
from streameval.inputs.checker import Sample
from streameval.inputs.ignoring import IGNORED
from streameval.inputs.times import EARLIEST, LATEST, parse_time
from streameval.wrappers.clock import check_sample_time, leeway
from streameval.wrappers.log import Log, Tally

NEVER = 1 << 62  # A pane that no clock reaches.

_EARLIEST, _LATEST = EARLIEST, LATEST  # As C numbers.
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PLAIN_EPOCH = datetime(1970, 1, 1)
_NEVER = NEVER


def check_window_template(template: Any) -> Evaluator:
    return check_template(template, "window", "; for segments, keep a window for each")


class WindowBase(State):
    """`_input` is an empty evaluator that learns every label, so any run of samples is valid."""

    def __init__(self, template: Evaluator, shown: Evaluator) -> None:
        super().__init__(shown.guard)
        self._template = template
        self._tally = Tally(shown)
        self._view = View(shown)
        shown.has_shrunk = True
        self.clear()

    def clear(self) -> None:
        self._input = self._template.empty()
        self._is_stale = True

    def kinds(self) -> list[type[State]]:
        return [type(self), *self._template.kinds()]

    @property
    def ignored(self) -> int:
        """How many samples `ignore` has left out since the start. They take no place in it."""
        return self._input.ignored

    def _note_ignored(self, sample: Sample) -> None:
        if sample is IGNORED:
            self._apply(self._input.count_ignored, (1,), False)

    def _header(self) -> dict[str, Any]:
        """What both kinds of window store."""
        labels = {"labels": self._input.checker.labels()}
        return labels | ({"ignored": self.ignored} if self.ignored else {})

    def _load_header(self, header: dict[str, Any]) -> None:
        self._input.checker.learn_labels(header["labels"])
        self._input.count_ignored(operator.index(header.get("ignored", 0)))

    def current(self) -> Any:
        """The samples now in the window, as a read-only evaluator.

        Every call refreshes and returns the same object: `copy` it to keep it or to change it.
        """
        self.guard.enter()
        try:
            if not self._is_stale:
                self._refresh(False)
            if self._is_stale:
                self._refresh(True)
        finally:
            self.guard.exit()
        return self._view

    def _refresh(self, afresh: bool) -> None:
        is_atomic = self._template.is_atomic and not afresh
        self.guard.begin(is_atomic)
        try:
            self._is_stale = True  # It stays so if anything stops the work halfway.
            if afresh:
                self._tally.clear()
                self._restart()
            if self._catch_up(is_atomic):
                self._is_stale = not (afresh or self._tally.is_precise())
        finally:
            self.guard.end(True)

    def _restart(self) -> None:
        """Prepare to show every sample in a tally that has been emptied."""
        raise NotImplementedError

    def _catch_up(self, is_atomic: bool) -> bool:
        raise NotImplementedError

    def _heading(self) -> str:
        raise NotImplementedError

    def layout(self) -> Layout:
        heading, blocks, notes = self.current().layout()
        ignored = f"; {self.ignored:,} ignored since the start" * (self.ignored > 0)
        return f"{self._heading()}{ignored}\n{heading}", blocks, notes


class LastSamples(WindowBase):
    def __init__(self, template: Evaluator, size: int) -> None:
        self._size = size
        super().__init__(template, template.for_window(size, exact=True))

    def clear(self) -> None:
        super().clear()
        self._log = Log()

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Take in one sample, as the evaluator's `update` does. One of weight 0 is left out."""
        self.guard.enter()
        try:
            sample = self._input.check_sample(y_true, y_pred, w)
            if sample[2]:
                self.guard.begin(self._template.is_atomic)
                try:
                    self._input.checker.learn_sample(sample[0], sample[1])
                    self._append(sample)
                finally:
                    self.guard.end(True)
            else:
                self._note_ignored(sample)
        finally:
            self.guard.exit()

    def _append(self, values: Any) -> None:
        self._log.extend(values)
        self._is_stale |= not self._log.keep_last(self._size)

    def _restart(self) -> None:
        self._log.restart()

    def _catch_up(self, is_atomic: bool) -> bool:
        if not self._log.hide_old(self._tally):
            return False
        self._log.show_new(self._tally, is_atomic)
        return True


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


class LastPanes(WindowBase):
    """The window is the `_count` panes from `_oldest` on. The last is the one `_clock` is in.

    Each pane has a log. When the logs are full, the subclass folds them into evaluators.
    """

    def __init__(self, template: Evaluator, span: float, count: int) -> None:
        self._span, self._count, self._leeway = span, count, leeway(span)
        self._capacity = min(1 << 18, 4096 * count)  # Of the logs, in numbers predicted.
        super().__init__(template, template.for_window(self._capacity, exact=False))

    def clear(self) -> None:
        super().clear()
        self._clock, self._oldest, self._late = -math.inf, -_NEVER, 0
        self._first_folded = _NEVER  # The first pane that the tally has, but cannot remove.
        self._forget_logs()

    def _forget_logs(self) -> None:
        self._logs: dict[int, Log] = {}
        self._grown: dict[int, Log] = {}  # Those with samples that the tally lacks.
        self._expired: list[Log] = []  # Those that the tally still has.
        self._logged, self._last_pane, self._is_stale = 0, _NEVER, True

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0, *, t: Any = None) -> None:
        """Take in one sample from time `t`: Unix seconds, a datetime, or None for now."""
        seconds = _seconds(t)
        self.guard.enter()
        try:
            if seconds > self._clock + self._leeway:
                check_sample_time(seconds, self._clock, self._span)
            sample = self._input.check_sample(y_true, y_pred, w)
            if sample[2]:
                if not self._has_room(1):
                    self._fold()
                self._take(sample, seconds)
            else:
                self._note_ignored(sample)
        finally:
            self.guard.exit()

    def _take(self, sample: Sample, seconds: float) -> None:
        self.guard.begin(self._template.is_atomic)
        try:
            self._input.checker.learn_sample(sample[0], sample[1])
            pane = self._pane_at(seconds)
            if pane >= self._oldest:
                self._append(pane, sample)
            self._late += pane < self._oldest
            self._advance(seconds)
        finally:
            self.guard.end(True)

    def _has_room(self, samples: int) -> bool:
        return (self._logged + samples) * self._input.checker.width() <= self._capacity

    def _fold(self) -> None:
        raise NotImplementedError

    def _append(self, pane: int, values: Any) -> None:
        if pane != self._last_pane:
            if pane not in self._logs:
                self._logs[pane] = Log()
            self._last_log = self._grown[pane] = self._logs[pane]
            self._last_pane = pane
        self._last_log.extend(values)
        self._logged += len(values) // 3

    def _pane_at(self, seconds: float) -> int:
        # Not seconds / step, which misses the edges of panes when the step is not a round number.
        place = seconds * self._count / self._span
        pane = int(place)
        return pane - (pane > place)

    def _advance(self, seconds: float) -> None:
        if seconds <= self._clock:
            return
        self._clock = seconds
        before, self._oldest = self._oldest, self._pane_at(seconds) - self._count + 1
        if self._oldest == before:
            return
        self._is_stale |= self._oldest > self._first_folded
        is_near = self._oldest - before <= len(self._logs)
        for pane in range(before, self._oldest) if is_near else list(self._logs):
            if pane < self._oldest and pane in self._logs:
                self._expire(self._logs.pop(pane))
                self._grown.pop(pane, None)

    def _expire(self, log: Log) -> None:
        self._logged -= log.size()
        if log.leave() and not self._is_stale:
            self._expired.append(log)

    def _restart(self) -> None:
        self._expired, self._grown = [], dict(self._logs)
        for log in self._logs.values():
            log.restart()

    def _catch_up(self, is_atomic: bool) -> bool:
        while self._expired:
            log = self._expired.pop()
            if not log.hide_old(self._tally):
                return False
        if self._grown:
            for log in self._grown.values():
                log.show_new(self._tally, is_atomic)
            self._grown.clear()
            self._last_pane = _NEVER
        return True
