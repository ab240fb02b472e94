"""What keeps a monitor from seeing, in words. None of it needs a rule.

A message holds no running count, so that it can be a label in Prometheus.
"""

import heapq
from collections.abc import Iterator
from itertools import pairwise
from typing import Self

from streameval.inputs.times import EARLIEST
from streameval.monitor.calendar import stamp
from streameval.monitor.reads.model import ModelView
from streameval.monitor.reads.view import View
from streameval.monitor.store import catalog, strays
from streameval.monitor.store.layout import AWAITS_BACKFILL, Span
from streameval.monitor.store.sql import scalar

_DAY = 86_400.0
_PAUSES = 3  # a feed has stopped once it is quiet for this many of its usual pauses
_LEAST_QUIET = 900.0
_RECENT_PANES = 1000

# Each is a problem for a day after its counter last grew.
TROUBLES = {
    "dropped": "Events are being lost: a buffer was full, or could not be sent. Check the disk or "
    "the server, and the senders' logs.",
    "refused": "Events are being refused as invalid: the errors and replies say why.",
    "too_late": "Events are too late to count: their period is folded or older than `retain`, or "
    "a label never found its prediction. Check `label_wait`, the times and the ids.",
    "conflicting": "Predictions repeat an earlier id with another score, time, weight or tags, and "
    "are not counted: ids must be unique for each prediction of a model.",
    "expired_panes": "Predictions have expired unlabelled: they were held back for a further "
    "`label_wait`, and the labels of their period never came.",
}
KINDS = (
    *("predictions_stopped", "labels_stopped", "not_storing", "no_file", *TROUBLES),
    *("held_back", "strays", "needs_threshold", "cannot_judge"),
)


class Problem(str):
    """A sentence or two, with the `kind` of problem and the `model` that has it, if one does."""

    kind: str
    model: str | None

    @classmethod
    def of(cls, kind: str, text: str, model: str | None = None) -> Self:
        problem = cls(text)
        problem.kind, problem.model = kind, model
        return problem


def find(view: View, dropping: bool) -> Iterator[Problem]:
    """`dropping` says that this process has lost events that the file does not know of yet."""
    for name, text in TROUBLES.items():
        grew = catalog.read_counter(view.db, f"{name} at")
        if (grew and view.now - grew < _DAY) or (name == "dropped" and dropping):
            yield Problem.of(name, text)
    if view.clock.newest == EARLIEST:
        return
    if view.now - view.clock.newest > _usual_quiet(view):
        text = f"Predictions have stopped: the newest is from {stamp(view.clock.newest // 1)}."
        yield Problem.of("predictions_stopped", text)
    if evidence := labels_stopped(view):
        text = f"Labels have stopped: {evidence}. Check the label feed."
        if view.settings.default_label is not None:
            text += " Results are held back until they come."
        yield Problem.of("labels_stopped", text)
    for name in view.models:
        yield from _of_model(ModelView(view, name), name)


def _usual_quiet(view: View) -> float:
    """Predictions may come by the hour, or once a night, or never at weekends."""
    panes = view.db.execute(
        "SELECT start * ?, max(stored) FROM panes GROUP BY start ORDER BY start DESC LIMIT ?",
        (view.settings.step, _RECENT_PANES),
    ).fetchall()
    pause = view.settings.step if panes[0][0] - panes[-1][0] >= _DAY else _DAY / 2
    for times in zip(*panes, strict=True):
        # The second longest, so that one outage does not become the custom.
        longest = heapq.nlargest(2, (b - a for a, b in pairwise(sorted(times))))
        pause = max(pause, *longest[-1:], _LEAST_QUIET / _PAUSES)
    return float(_PAUSES * pause)


def labels_stopped(view: View) -> str | None:
    """The evidence that they have, if there is any."""
    db, settings = view.db, view.settings
    arrived = catalog.read_counter(db, "label_arrived")
    usual = max(_PAUSES * catalog.read_counter(db, "label_pause"), _DAY)
    if arrived and view.clock.newest - arrived > max(min(usual, settings.label_wait), _LEAST_QUIET):
        return f"none has arrived since {stamp(arrived // 1)}"
    # Labels may arrive, yet none for the periods that are due, as in a replay or with wrong ids.
    last = scalar(db, "SELECT start FROM panes WHERE labelled ORDER BY start DESC LIMIT 1")
    due, labelled, before = db.execute(
        "SELECT total((predictions - unknown) * (start > ?1)), total(labelled), "
        "total(predictions * (start <= ?1)) FROM panes WHERE start < ?2",
        (view.clock.horizon - 1 if last is None else last, view.calendar.pane(view.clock.cutoff)),
    ).fetchone()
    if last is None:
        return "no prediction has one, though some are over `label_wait` old" if due else None
    if due * labelled > 10 * before:  # ten were to be expected
        return f"no prediction since {view.calendar.stamp(last + 1)} has one"
    return None


def _of_model(model: ModelView, name: str) -> Iterator[Problem]:
    view = model.view
    first, last = view.db.execute(
        f"SELECT min(start), max(start) FROM panes WHERE hold > 0 AND hold = {AWAITS_BACKFILL} "
        "AND start >= ? AND start < ? AND model = ?",
        (view.clock.horizon, model.first_young, model.id),
    ).fetchone()
    if first is not None:
        text = (
            f"The predictions of model {name!r} backfilled from {view.calendar.stamp(first)} to "
            f"{view.calendar.stamp(last + 1)} are held back until their labels are sent. "
            "Send them, even if another model has had them."
        )
        yield Problem.of("held_back", text, name)
    this_week = Span(view.calendar.pane(view.clock.newest - 7 * _DAY), view.span(None, None).stop)
    if model.strays and model.total("strays", this_week, "strays > 0"):
        if model.overlooks_strays:
            text = (
                f"Model {name!r} has a few stray scores outside 0 to 1. They are counted at the "
                f"threshold of {strays.THRESHOLD}, and left out of the metrics of probabilities."
            )
            yield Problem.of("strays", text, name)
        else:
            yield Problem.of("needs_threshold", f"Model {name!r}: {strays.TOO_MANY}.", name)
