"""Which windows a rule judges."""

import math
from functools import cached_property
from itertools import islice

from streameval.monitor.layout import LIVE, RELEASED
from streameval.monitor.reference import Period
from streameval.monitor.rules import Drop, Floor, WindowRule
from streameval.monitor.view import ModelView, Span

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
        self.panes = view.settings.panes_in(rule.window, "window")
        self.stride = min(self.panes, view.settings.panes_in(None, "window"))
        self.positions = math.ceil(self.panes / self.stride)  # how many windows hold any one row
        self._least_labels = rule.min_positives if isinstance(rule, Floor | Drop) else 0
        first, stop = view.clock.horizon, view.settings.pane(view.now)
        period = getattr(rule, "reference", None)
        if isinstance(period, Period) and view.models.get(period.model or "", model).id == model.id:
            first = max(first, view.span(period.start, period.end).stop)
        if self._least_labels:
            stop = min(stop, model.first_held)
        self._last_strides = {
            Span(end - self.panes, end): (predictions, labelled)
            for start, predictions, labelled in model.periods(Span(first, stop), self.stride)
            if first + self.panes <= (end := start + self.stride) <= stop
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
        """The share of the window's last stride that has a label, or may take the default."""
        predictions, labelled = self._last_strides[span]
        if self.model.view.settings.default_label is not None:
            last = Span(span.stop - self.stride, span.stop)
            labelled = self.model.total("predictions", last, f"hold = {RELEASED}")
        return labelled / predictions

    def _has_labels(self, span: Span) -> bool:
        if not self._least_labels:
            return True
        if self.model.view.settings.default_label is not None:
            return self.coverage(span) >= 0.5
        return self.coverage(span) > 0 and self.model.total("labelled", span) >= self._least_labels
