"""Which windows a rule judges."""

import math
from functools import cached_property, partial
from itertools import islice

from streameval.monitor.alerts.rules import Drop, Floor, WindowRule
from streameval.monitor.calendar import run_around
from streameval.monitor.reads.model import ModelView
from streameval.monitor.reference import Period
from streameval.monitor.store.layout import LIVE, RELEASED, Span

WINDOWS = 5  # how many of the latest windows are judged


def last_heard(model: ModelView) -> tuple[float, float]:
    """The time of the model's newest prediction, and the present to measure its silence by.

    That is the wall clock for a live model, and the newest prediction of any for a replay.
    """
    view = model.view
    newest, lateness = view.db.execute(
        "SELECT newest, lateness FROM panes WHERE model = ? ORDER BY start DESC", (model.id,)
    ).fetchone() or (-math.inf, None)
    return newest, view.now if lateness == LIVE else min(view.now, view.clock.newest)


class Windows:
    """One window ends a `stride` after another: its own length, but at most a day.

    `ended` has those that are due, and have predictions in their last stride, oldest first.
    """

    def __init__(self, rule: WindowRule, model: ModelView) -> None:
        view, self.model = model.view, model
        self.panes = view.calendar.panes_in(rule.window, "window")
        self.stride = min(self.panes, view.calendar.panes_in(None, "window"))
        self.positions = math.ceil(self.panes / self.stride)  # how many windows hold any one row
        self._least_labels = rule.min_positives if isinstance(rule, Floor | Drop) else 0
        first, stop = view.clock.horizon, view.calendar.pane(view.now)
        period = getattr(rule, "reference", None)
        if isinstance(period, Period) and period.model in (None, model.name):
            first = max(first, view.span(period.start, period.end).stop)
        if self._least_labels:
            stop = min(stop, model.first_held)
        strides = model.periods(Span(first, stop), partial(run_around, self.stride, 0))
        self._last_strides = {
            Span(own.stop - self.panes, own.stop): totals
            for own, totals in strides
            if first + self.panes <= own.stop <= stop and own.stop - own.first == self.stride
        }
        self.ended = list(self._last_strides)

    @cached_property
    def latest(self) -> list[Span]:
        """Those to judge: the latest that have labels, if the rule needs them."""
        return list(islice(filter(self._has_labels, reversed(self.ended)), WINDOWS))[::-1]

    def before(self, span: Span) -> list[Span]:
        """The latest windows that share no pane with this one, nearest first."""
        return [other for other in self.ended if other.stop <= span.first][: -WINDOWS - 1 : -1]

    def coverage(self, span: Span) -> float:
        """The share of the window's last stride that waits for no label."""
        totals = self._last_strides[span]
        settled = totals.labelled + totals.unknown
        if self.model.view.settings.default_label is not None:
            last = Span(span.stop - self.stride, span.stop)
            settled = self.model.total("predictions", last, f"hold = {RELEASED}")
        return settled / totals.predictions

    def _has_labels(self, span: Span) -> bool:
        if not self._least_labels:
            return True
        if self.model.view.settings.default_label is not None:
            return self.coverage(span) >= 0.5
        return self.coverage(span) > 0 and self.model.total("labelled", span) >= self._least_labels
