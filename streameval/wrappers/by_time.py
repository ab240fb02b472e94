"""A window over the latest stretch of event time."""

import math
import operator
import time
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np

from streameval.evaluators.protocol import Evaluator
from streameval.evaluators.state import merge
from streameval.inputs.batch import Batch
from streameval.inputs.columns import RowError, check_all, encode, weight_column
from streameval.inputs.times import (
    DAY,
    Duration,
    Time,
    format_duration,
    format_time,
    parse_duration,
    parse_time,
    parse_times,
)
from streameval.metrics.scores import Floats
from streameval.storage.states import check_same, from_bytes
from streameval.wrappers.clock import check_advance, check_sample_time, clocks_before
from streameval.wrappers.panes import Panes
from streameval.wrappers.sliding import NEVER, LastPanes, check_window_template

E = TypeVar("E", bound=Evaluator)

DEFAULT_PANES = 60
MAX_PANES = 100_000
_LONG_BATCH = 256


class TimeWindow(LastPanes, Generic[E]):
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

    __slots__ = ("_folded",)
    kind = "TimeWindow"

    def __init__(self, template: E, span: Duration, step: Duration | None = None) -> None:
        seconds = parse_duration(span, "span")
        super().__init__(check_window_template(template), seconds, _count_panes(seconds, step))

    def clear(self) -> None:
        super().clear()
        self._folded = Panes(self._template, self._count)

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
        with self.guard:
            if not force and seconds > self._clock + DAY:
                check_advance(seconds, self._clock, self._span)
            with self.guard.change():
                self._advance(seconds)

    def update_many(
        self,
        y_true: Any,
        y_pred: Any,
        w: Any = None,
        *,
        t: Any = None,
        class_axis: int | None = None,
    ) -> None:
        """Take in a batch as `update` would, row by row. If a row is bad, none counts.

        `t` is a column of times, or one time for every row.
        """
        with self.guard:
            given = self._input.arrange(y_true, y_pred, w, class_axis)
            t = given.kept(given.spread(t, "t"), "t")
            batch, seconds = check_all(
                lambda: given.check(self._input.check),
                lambda: given.check(lambda y_true, _, w: self._check_times(t, len(y_true), w)),
            )
            rows = batch.counted_rows()
            self._add(batch[rows], seconds[rows], given.ignored)

    def _check_times(self, t: Any, rows: int, w: Any) -> Floats:
        seconds, weights = parse_times(t, rows), weight_column(w)
        is_counted = weights is None or len(weights) != rows or weights > 0
        clocks = clocks_before(np.where(is_counted, seconds, -np.inf), self._clock)[:-1]
        limits = np.minimum(clocks + DAY, np.maximum(clocks, time.time()) + self._leeway)
        for row in (seconds > limits).nonzero()[0].tolist():
            try:
                check_sample_time(seconds.item(row), clocks.item(row), self._span)
            except ValueError as error:
                raise RowError(row, "t", str(error)) from None
        return seconds

    def _add(self, batch: Batch, seconds: Floats, ignored: int) -> None:
        if not len(batch):
            self._apply(self._input.count_ignored, (ignored,), False)
            return
        panes = np.floor(seconds * self._count / self._span).astype(np.int64)
        oldest = np.maximum(np.maximum.accumulate(panes) - self._count + 1, self._oldest)
        kept = (panes >= oldest[-1]).nonzero()[0]
        codes, numbers = encode(panes[kept], "t")
        parts = (batch if len(kept) == len(batch) else batch[kept]).split(codes, len(numbers))
        with self.guard.change():
            self._input.checker.learn(batch)
            self._input.count_ignored(ignored)
            self._late += int(np.count_nonzero(panes < oldest))
            self._advance(float(seconds.max()))
            if not self._has_room(len(kept)):
                self._fold()
            # A busy window that the next read will count afresh gains nothing from a log.
            is_direct = len(kept) >= _LONG_BATCH and self._is_stale and len(self._folded) > 0
            is_logged = self._has_room(len(kept)) and not is_direct
            for pane, part in zip(numbers, parts, strict=True):
                if is_logged:
                    self._append(pane, part.values())
                else:
                    self._add_folded(pane, part)

    def _add_folded(self, pane: int, batch: Batch) -> None:
        if pane in self._logs:  # Its samples came first.
            self._fold()
        self._folded.drop_before(self._oldest)
        self._folded.open(pane).add(batch)

    def _fold(self) -> None:
        """Count the logs into an evaluator for each pane, which takes bounded memory."""
        with self.guard.change():
            self._folded.drop_before(self._oldest)
            for pane, log in self._logs.items():
                log.add_to(self._folded.open(pane))
            self._forget_logs()

    def _restart(self) -> None:
        super()._restart()
        self._folded.drop_before(self._oldest)
        first = self._folded.first()
        self._first_folded = NEVER if first is None else first
        for block in self._folded.blocks():
            self._tally.evaluator.absorb(block)

    def _copy_panes(self) -> Panes:
        """Every sample in the window, in evaluators that share nothing with it."""
        panes = Panes(self._template, self._count)
        for pane, evaluator in self._folded.items():
            if pane >= self._oldest:
                panes.put(pane, evaluator.copy())
        for pane, log in self._logs.items():
            log.add_to(panes.open(pane))
        return panes

    def absorb(self, other: Self) -> None:
        """The later clock holds."""
        check_same("spans", format_duration(self.span), format_duration(other.span))
        check_same("steps", format_duration(self.step), format_duration(other.step))
        self._template.check_kind(other._template)
        ours, theirs = self._template.settings(), other._template.settings()
        for setting in sorted((ours.keys() | theirs.keys()) - {"logits"}):
            check_same(setting, ours.get(setting), theirs.get(setting))
        template = self._template + other._template  # Its kind says which `logits` go together.
        panes = other._copy_panes()
        self._input.checker.learn_labels(other._input.checker.labels())
        with self.guard.change():
            self._is_stale = True
            self._advance(other._clock)
            self._late += other.late
            for pane, evaluator in panes.items():
                self._folded.put(pane, evaluator)
            self._folded.drop_before(self._oldest)
            self._input.count_ignored(other.ignored)
            if ours != theirs:
                for evaluator in self._template, self._input, self._tally.evaluator:
                    evaluator.absorb(template)
                for _, evaluator in self._folded.items():
                    evaluator.absorb(template)

    def _heading(self) -> str:
        heading = (
            f"TimeWindow of {format_duration(self.span)} in steps of {format_duration(self.step)}"
        )
        if self.clock is not None:
            heading += f", up to {format_time(self.clock)}"
        return heading + f"; {self._late:,} came too late" * (self._late > 0)

    def pack(self) -> tuple[dict[str, Any], list[bytes]]:
        panes = dict(self._copy_panes().items())
        header = {
            "span": self._span,
            "steps": self._count,
            "clock": None if self.clock is None else self._clock + 0.0,
            "late": self._late,
            "panes": list(panes),
            **self._header(),
        }
        parts = [state.to_bytes() for state in (self._template, *panes.values())]
        # Crowded bins depend on how samples were summed, so panes may not add up to what is shown.
        if _differ(self.current(), merge(map(from_bytes, parts))):
            header["shown"] = True
            parts.append(self.current().to_bytes())
        return header, parts

    @classmethod
    def unpack(cls, header: dict[str, Any], parts: list[memoryview]) -> Self:
        self = cls(from_bytes(parts[0]), header["span"], header["span"] / header["steps"])
        if header["clock"] is not None:
            self._advance(parse_time(header["clock"]))
        self._late = operator.index(header["late"])
        self._load_header(header)
        shown = from_bytes(parts.pop()) if header.get("shown") else None
        numbers = [operator.index(number) for number in header["panes"]]
        edges = [self._oldest - 1, *numbers, self._oldest + self._count * (self.clock is not None)]
        if self._late < 0 or any(map(operator.ge, edges, edges[1:])):
            raise ValueError("its panes do not fit its clock")
        for number, part in zip(numbers, parts[1:], strict=True):
            pane = from_bytes(part)
            if type(pane) is not type(self._template) or pane.settings() != self._input.settings():
                raise ValueError("a pane does not fit its settings")
            self._input.checker.learn_labels(pane.checker.labels())
            self._folded.put(number, pane)
        if shown is not None:
            if shown.n != sum(pane.n for _, pane in self._folded.items()):
                raise ValueError("its panes do not fit their sum")
            self._tally.evaluator.absorb(shown)
            self._first_folded, self._is_stale = numbers[0], False
        return self


def _differ(one: Evaluator, other: Evaluator) -> bool:
    """Whether they rank their scores differently, by more than the rounding of a sum."""
    names = [name for name in ("roc_auc", "average_precision") if hasattr(one, name)]
    return any(abs(getattr(one, name)() - getattr(other, name)()) > 1e-12 for name in names)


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
