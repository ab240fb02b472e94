"""Why a rule has no verdict on the latest window, and what would give it one."""

import math
from typing import NamedTuple

from streameval.inputs.times import EARLIEST, format_duration, parse_time
from streameval.metrics.table import METRICS
from streameval.monitor.alerts.rules import Drift, Drop, Floor, WindowRule
from streameval.monitor.alerts.windows import WINDOWS, Windows, last_heard
from streameval.monitor.calendar import stamp
from streameval.monitor.reads.model import ModelView
from streameval.monitor.reads.problems import labels_stopped
from streameval.monitor.reads.view import View
from streameval.monitor.reference import Past, Period
from streameval.monitor.store import results, strays
from streameval.monitor.store.classes import ClassResult
from streameval.monitor.store.layout import AWAITS_FEED, COUNTED, SCORES, Span
from streameval.monitor.store.results import Result

_LABELLED = 0.9  # with this share of its labels in, waiting will not change a window much


class Obstacle(NamedTuple):
    """One that is not `lasting` passes with time, and needs nobody's attention."""

    text: str
    lasting: bool = True


def shortage(result: Result, rule: Floor | Drop) -> str | None:
    """What a result has under `min_positives` of, if it has too few to be judged."""
    if isinstance(result, ClassResult) and rule.label is None:
        # An average over classes is biased by how few samples each has, so that it would move with
        # the traffic.
        if METRICS[rule.metric].classes == "averaged":
            is_short = result.n < rule.min_positives * max(len(result.classes), 1)
            return "labels a class, on average" if is_short else None
        return "labels" if result.n < rule.min_positives else None
    positives = results.positives(result, rule.label)
    if positives < rule.min_positives:
        return "positive labels"
    is_short = METRICS[rule.metric].source == "scores" and result.n - positives < rule.min_positives
    return "negative labels" if is_short else None


def reference_source(
    rule: WindowRule, model: ModelView, before: int
) -> tuple[ModelView, Span] | None:
    """As `ModelView.reference`, if the rule's reference is a period of a known model."""
    past = getattr(rule, "reference", None)
    is_known = isinstance(past, Past) and past.model in (None, *model.view.models)
    return model.reference(past, before) if past and is_known else None


def no_model(rule: WindowRule, view: View) -> Obstacle:
    """For a rule that has no model in use to watch."""
    if view.clock.newest == EARLIEST:
        return Obstacle("there are no predictions yet", lasting=False)
    which = "any model" if rule.model is None else f"a model named {rule.model!r}"
    return Obstacle(f"no predictions have come lately from {which}: check the service, or the rule")


def of_whole(rule: WindowRule, windows: Windows, judged_until: float) -> Obstacle | None:
    """For all of a model's traffic, whose last verdict is of a window that ended then."""
    step, calendar = windows.model.view.settings.step, windows.model.view.calendar
    if judged_until == -math.inf and (obstacle := _of_reference(rule, windows)):
        return obstacle
    if not windows.ended:
        length = format_duration(windows.panes * step)
        return Obstacle(f"no window of {length} is due to be judged yet", lasting=False)
    later = {
        s
        for s in (*windows.latest, *windows.ended[-WINDOWS:])
        if calendar.time(s.stop) > judged_until
    }
    passing = None
    for span in sorted(later, reverse=True):
        obstacle = _of_window(rule, windows, span)
        text = f"in the window to {calendar.stamp(span.stop)}, {obstacle.text}"
        if obstacle.lasting:
            return Obstacle(text)
        passing = passing or Obstacle(text, lasting=False)
    return passing or silence(windows)


def silence(windows: Windows) -> Obstacle | None:
    """Whether a window has ended with nothing from the model."""
    newest, present = last_heard(windows.model)
    pane = windows.model.view.calendar.pane
    if pane(present) // windows.stride - pane(newest) // windows.stride < 2:
        return None
    return Obstacle(f"the model has sent no predictions since {stamp(newest // 1)}", lasting=False)


def _of_reference(rule: WindowRule, windows: Windows) -> Obstacle | None:
    period, model, view = getattr(rule, "reference", None), windows.model, windows.model.view
    if not (isinstance(period, Period) or (isinstance(period, Past) and windows.latest)):
        return None
    if not (
        found := reference_source(rule, model, windows.latest[-1].first if windows.latest else 0)
    ):
        return Obstacle(
            f"the reference is of {period.model!r}, which is no model: correct the name"
        )
    source, span = found
    if not isinstance(period, Period):
        if not source.total("predictions", Span(view.clock.horizon, span.first + 1)) and (
            _lack(rule, source, span, "")
        ):
            return Obstacle("there is too little history for the reference yet", lasting=False)
    elif parse_time(period.end) > view.now:
        return Obstacle("the reference's period has not ended", lasting=False)
    if span.first >= span.stop:
        return Obstacle(
            "the reference is older than `retain`, so it is gone: use a later period, or a saved "
            "evaluator"
        )
    if not (predictions := source.total("predictions", span)):
        return Obstacle(
            "the model has no predictions in the reference's period: use another period, or "
            "another model's, as in Period(start, end, model='v1')"
        )
    if not (lack := _lack(rule, source, span, "use a longer period")):
        return None
    if isinstance(rule, Drop) and span.stop > source.first_young:
        counted = source.result(COUNTED, span).n + source.totals(span).unknown
        if counted < _LABELLED * predictions and not labels_stopped(view):
            return Obstacle("the reference's labels are still to come", lasting=False)
    return Obstacle(f"in the reference, {lack}")


def _of_window(rule: WindowRule, windows: Windows, span: Span) -> Obstacle:
    model, coverage = windows.model, windows.coverage(span)
    if isinstance(rule, Floor | Drop) and coverage < _LABELLED:
        if model.view.settings.default_label is not None:
            # A live feed may come in batches, and its next one releases the window.
            stuck = model.total("predictions", span, f"hold > {AWAITS_FEED}")
            if not (stuck or labels_stopped(model.view)):
                return Obstacle("results are held back until the next label comes", lasting=False)
            return Obstacle("results are held back, as their labels have not come: send them")
        if span.stop > model.first_young:
            if labels_stopped(model.view):
                return Obstacle("labels have stopped: check the label feed")
            if span not in windows.latest or shortage(model.result(COUNTED, span), rule):
                return Obstacle("labels are still to come", lasting=False)
        elif not coverage:
            return Obstacle("no labels came within `label_wait`: check the label feed")
    return Obstacle(_lack(rule, model, span, "use a longer `window`") or "there is too little data")


def _lack(rule: WindowRule, model: ModelView, span: Span, cure: str) -> str | None:
    """What a period does not have that the rule needs."""
    if isinstance(rule, Drift):
        if model.result(SCORES, span).n >= rule.min_predictions:
            return None
        least = rule.min_predictions
        return f"there are under {least} predictions: {cure}, or lower `min_predictions`"
    assert isinstance(rule, Floor | Drop)
    ev = model.result(COUNTED, span)
    if not ev.n:
        return "no prediction is counted: send their labels"
    if what := shortage(ev, rule):
        return f"there are under {rule.min_positives} {what}: {cure}, or lower `min_positives`"
    if not math.isnan(results.measure(ev, rule.metric, rule.label, results.LEVEL)[1]):
        return None
    if isinstance(ev, ClassResult):
        why = "the class is never predicted"
        if rule.metric == "ece":
            why = "no confidence is logged, or it is not a probability"
        return f"{rule.metric} is undefined, as {why}: check the model, and watch recall as well"
    if METRICS[rule.metric].source == "counts" and math.isnan(ev.confusion().tp):
        return strays.TOO_MANY
    why = ev.summary()["undefined"].get(rule.metric, "too few samples carry the weight")
    return (
        f"{rule.metric} is undefined, as {why}: check the model's scores and threshold, and watch "
        "recall or roc_auc as well"
    )
