"""A window over the latest stretch of event time."""

import math
import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from streameval.accumulators.base import check_same, from_bytes
from streameval.accumulators.columns import RowError, raise_earliest
from streameval.accumulators.kernel.recent import DAY, LastPanes
from streameval.accumulators.times import (
    Duration,
    Time,
    format_duration,
    format_time,
    parse_duration,
    parse_time,
    parse_times,
)
from streameval.accumulators.windows.base import LOGS, SPARE_ROWS, E, WindowBase, copy_template
from streameval.accumulators.windows.clock import check_advance, check_sample_time
from streameval.accumulators.windows.panes import Panes

DEFAULT_PANES = 60
MAX_PANES = 100_000


class TimeWindow(LastPanes, WindowBase[E]):
    """Evaluates the samples of the last `span` of event time, in whatever order they come.

    Time is cut into panes of length `step`, a sixtieth of `span` unless given. The window's clock
    is the latest time it has seen, and it holds ``span / step`` panes, ending with the clock's.
    `template` is an empty evaluator, whose kind and settings the window copies.

    >>> from streameval import BinaryEvaluator
    >>> window = TimeWindow(BinaryEvaluator(), span="60s")
    >>> for t in 100, 100, 90, 10:
    ...     window.update(1, 0.9, t=t)
    >>> window.current().n, window.late
    (3, 1)
    """

    # Samples wait in the log, which is quick to write and to subtract from. Only when it fills up
    # with samples that are still in the window are they folded into an evaluator for each pane.
    __slots__ = ("_folded", "_pane_column", "_template")
    _pane_column: np.ndarray
    kind = "TimeWindow"

    def __init__(self, template: E, span: Duration, step: Duration | None = None) -> None:
        seconds = parse_duration(span, "span")
        self._template = copy_template(template)
        super().__init__(LOGS[template.kind](self._template), seconds, _count_panes(seconds, step))
        self.reset()

    if TYPE_CHECKING:

        def current(self) -> E: ...

    @property
    def span(self) -> float:
        """The window's length in seconds."""
        return self._span

    @property
    def step(self) -> float:
        """A pane's length in seconds."""
        return self._span / self._count

    @property
    def late(self) -> int:
        """How many samples were left out because their pane had already left the window."""
        return self._late

    @property
    def clock(self) -> float | None:
        """The latest time seen, in Unix seconds, or None before the first."""
        return None if self._clock == -math.inf else self._clock

    def advance(self, t: Time = None, *, force: bool = False) -> None:
        """Move the clock on to `t`, or to now, so that old samples leave though no new ones come.

        An earlier time does nothing. One over a year in the future is refused, unless `force`.
        """
        seconds = parse_time(t)
        with self._guard:
            if not force and seconds > self._clock + DAY:
                check_advance(seconds, self._clock, self._span)
            self._advance(seconds)

    def _check_leap(self, seconds: float) -> None:
        check_sample_time(seconds, self._clock, self._span)

    def update_many(self, y_true: Any, y_pred: Any, w: Any = None, *, t: Any = None) -> None:
        """Take in a batch as `update` would, row by row. If a row is bad, none counts.

        `t` is a column of times, or one time for every row.
        """
        with self._guard:
            log = self._log
            try:
                batch = log.check_batch(y_true, y_pred, w)
            except RowError as error:
                raise_earliest(error, lambda: self._check_times(t, len(y_true), None))
            seconds = self._check_times(t, batch.size, batch.columns[-1])
            if (weighty := batch.weighty()) is not None:
                batch, seconds = batch.rows(weighty), seconds[weighty]
            log.learn(batch.lesson)
            done = 0
            while done < len(seconds):
                self._make_room(len(seconds) - done)
                part = slice(done, done + log.capacity - log.end)
                log.take(batch, part)
                self._place_last(seconds[part].data)
                done = part.stop

    def _check_times(self, t: Any, rows: int, weights: np.ndarray | None) -> np.ndarray:
        seconds = parse_times(t, rows)
        counted = None if weights is None else weights.astype(np.float64).data
        for row, clock in self._leaps(seconds.data, counted):
            try:
                check_sample_time(seconds.item(row), clock, self._span)
            except ValueError as error:
                raise RowError(row, "t", str(error)) from None
        return seconds

    def _live_rows(self) -> np.ndarray:
        return (self._pane_column[: self._log.end] >= self._oldest).nonzero()[0]

    def _rows_by_pane(self) -> Iterator[tuple[int, np.ndarray]]:
        rows = self._live_rows()
        rows = rows[self._pane_column[rows].argsort(kind="stable")]
        if len(rows):
            panes = self._pane_column[rows]
            for group in np.split(rows, (panes[1:] != panes[:-1]).nonzero()[0] + 1):
                yield self._pane_column.item(group[0]), group

    def _make_room(self, wanted: int) -> None:
        """If the log is full, make room for at least one of the `wanted` rows."""
        log = self._log
        if log.end < log.capacity:
            return
        self._stale = True
        self._folded.drop_before(self._oldest)
        rows, most = self._live_rows(), log.most_rows(self._count)
        spare = max(len(rows), min(3 * log.capacity + 60, SPARE_ROWS), min(wanted, most // 8))
        if 2 * len(rows) > most:
            for pane, group in self._rows_by_pane():
                log.count_into(self._folded.open(pane), group)
            rows = rows[:0]
        self._keep(rows, min(most, len(rows) + spare))

    def _keep(self, rows: np.ndarray, capacity: int) -> None:
        panes = np.empty(capacity, np.int64)
        panes[: len(rows)] = self._pane_column[rows]
        self._log.keep(rows, capacity)
        self._pane_column = panes
        self._attach(panes)

    def _rebuild(self) -> None:
        self._folded.drop_before(self._oldest)
        first = self._folded.first()

        def fill() -> None:
            for block in self._folded.blocks():
                type(block).merge(self._log.view, block)
            self._show_all()

        heads, links = np.zeros(self._mask + 1, np.int32), np.empty(self._log.capacity, np.int32)
        self._start_chains(heads, links, first)
        self._log.refill_view(fill, roomy=first is None)

    def _copy_panes(self) -> Panes:
        """Every sample in the window, in evaluators that share nothing with it."""
        panes = Panes(self._template, self._count)
        for pane, evaluator in self._folded.items():
            if pane >= self._oldest:
                panes.put(pane, evaluator.copy())
        for pane, group in self._rows_by_pane():
            self._log.count_into(panes.open(pane), group)
        return panes

    def merge(self, other: Self) -> None:
        """Take in the samples of `other`, which is left as it is. The later clock holds."""
        self._check_kind(other)
        check_same("spans", format_duration(self.span), format_duration(other.span))
        check_same("steps", format_duration(self.step), format_duration(other.step))
        self._template._check_kind(other._template)
        for setting, ours in self._template._settings().items():
            check_same(setting, ours, other._template._settings()[setting])
        with other._guard:
            panes, clock, late = other._copy_panes(), other._clock, other._late
            lesson = other._log.lesson()
        with self._guard:
            self._log.learn(self._log.check_lesson(lesson))
            self._stale = True
            self._advance(clock)
            self._late += late
            for pane, evaluator in panes.items():
                self._folded.put(pane, evaluator)
            self._folded.drop_before(self._oldest)

    def reset(self) -> None:
        """Forget every sample, the clock and the count of late samples, and keep the settings."""
        with self._guard:
            self._start()
            self._log.forget()
            self._folded = Panes(self._template, self._count)
            self._pane_column = np.empty(0, np.int64)
            self._attach(self._pane_column)

    def _heading(self) -> str:
        heading = (
            f"TimeWindow of {format_duration(self.span)} in steps of {format_duration(self.step)}"
        )
        if self.clock is not None:
            heading += f", up to {format_time(self.clock)}"
        return heading + f"; {self._late:,} came too late" * (self._late > 0)

    def _pack(self) -> tuple[dict[str, Any], list[bytes]]:
        with self._guard:
            panes = dict(self._copy_panes().items())
            header = {
                "span": self._span,
                "steps": self._count,
                "clock": None if self.clock is None else self._clock + 0.0,
                "late": self._late,
                "labels": self._log.lesson(),
                "panes": list(panes),
            }
        return header, [state.to_bytes() for state in (self._template, *panes.values())]

    @classmethod
    def _unpack(cls, header: dict[str, Any], parts: list[memoryview]) -> Self:
        self = cls(from_bytes(parts[0]), header["span"], header["span"] / header["steps"])
        if header["clock"] is not None:
            self._advance(parse_time(header["clock"]))
        self._late = operator.index(header["late"])
        self._log.learn(self._log.check_lesson(header["labels"]))
        numbers = [operator.index(number) for number in header["panes"]]
        edges = [self._oldest - 1, *numbers, self._oldest + self._count * (self.clock is not None)]
        if self._late < 0 or any(map(operator.ge, edges, edges[1:])):
            raise ValueError("its panes do not fit its clock")
        for number, part in zip(numbers, parts[1:], strict=True):
            pane = from_bytes(part)
            if type(pane) is not type(self._template) or not self._log.fits(pane):
                raise ValueError("a pane does not fit its settings")
            self._folded.put(number, pane)
        return self


def _count_panes(span: float, step: Duration | None) -> int:
    steps = DEFAULT_PANES if step is None else span / parse_duration(step, "step")
    if steps > MAX_PANES or span / steps < 1e-6:
        raise ValueError(
            f"step={step!r} is too short for a span of {format_duration(span)}: expected at most "
            f"{MAX_PANES:,} steps, each of a microsecond or more"
        )
    if not math.isclose(steps, round(steps)):
        raise ValueError(
            f"step={step!r} does not divide the span of {format_duration(span)}: "
            "make the span a whole number of steps"
        )
    return round(steps)
