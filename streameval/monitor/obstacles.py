"""Why a rule has no verdict on the latest window, and what would give it one."""

import math
from typing import NamedTuple

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.inputs.times import EARLIEST, format_duration, parse_time
from streameval.monitor import strays
from streameval.monitor.figures import stamp
from streameval.monitor.layout import AWAITS_FEED
from streameval.monitor.problems import labels_stopped
from streameval.monitor.reference import Period
from streameval.monitor.rules import Drift, Drop, Floor, WindowRule
from streameval.monitor.view import ModelView, Span, View
from streameval.monitor.windows import WINDOWS, Windows, last_heard

_LABELLED = 0.9  # with this share of its labels in, waiting will not change a window much


class Obstacle(NamedTuple):
    """One that is not `lasting` passes with time, and needs nobody's attention."""

    text: str
    lasting: bool = True


def has_enough(ev: BinaryEvaluator, rule: Floor | Drop) -> bool:
    negatives = ev.n - ev.positives
    return ev.positives >= rule.min_positives and (
        rule.metric != "roc_auc" or negatives >= rule.min_positives
    )


def reference_source(rule: WindowRule, model: ModelView) -> tuple[ModelView, Span] | None:
    """The model and the panes of the rule's reference, if that is a period of a known model."""
    period, view = getattr(rule, "reference", None), model.view
    if not isinstance(period, Period) or period.model not in (None, *view.models):
        return None
    source = model if period.model is None else view.model(period.model)
    return source, view.span(period.start, period.end)


def no_model(rule: WindowRule, view: View) -> Obstacle:
    """For a rule that has no model in use to watch."""
    if view.clock.newest == EARLIEST:
        return Obstacle("there are no predictions yet", lasting=False)
    which = "any model" if rule.model is None else f"a model named {rule.model!r}"
    return Obstacle(f"no predictions have come lately from {which}: check the service, or the rule")


def of_whole(rule: WindowRule, windows: Windows, judged_until: float) -> Obstacle | None:
    """For all of a model's traffic, whose last verdict is of a window that ended then."""
    step = windows.model.view.settings.step
    if judged_until == -math.inf and (obstacle := _of_reference(rule, windows.model)):
        return obstacle
    if not windows.ended:
        length = format_duration(windows.panes * step)
        return Obstacle(f"no window of {length} is due to be judged yet", lasting=False)
    later = {
        s for s in (*windows.latest, *windows.ended[-WINDOWS:]) if s.stop * step > judged_until
    }
    passing = None
    for span in sorted(later, reverse=True):
        obstacle = _of_window(rule, windows, span)
        text = f"in the window to {stamp(span.stop * step)}, {obstacle.text}"
        if obstacle.lasting:
            return Obstacle(text)
        passing = passing or Obstacle(text, lasting=False)
    return passing or silence(windows)


def silence(windows: Windows) -> Obstacle | None:
    """Whether a window has ended with nothing from the model."""
    newest, present = last_heard(windows.model)
    pane = windows.model.view.settings.pane
    if pane(present) // windows.stride - pane(newest) // windows.stride < 2:
        return None
    return Obstacle(f"the model has sent no predictions since {stamp(newest // 1)}", lasting=False)


def _of_reference(rule: WindowRule, model: ModelView) -> Obstacle | None:
    period, view = getattr(rule, "reference", None), model.view
    if not isinstance(period, Period):
        return None
    if not (found := reference_source(rule, model)):
        return Obstacle(
            f"the reference is of {period.model!r}, which is no model: correct the name"
        )
    source, span = found
    if parse_time(period.end) > view.now:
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
        counted = _counted(source, span).n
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
            if span not in windows.latest or not has_enough(_counted(model, span), rule):
                return Obstacle("labels are still to come", lasting=False)
        elif not coverage:
            return Obstacle("no labels came within `label_wait`: check the label feed")
    return Obstacle(_lack(rule, model, span, "use a longer `window`") or "there is too little data")


def _counted(model: ModelView, span: Span) -> BinaryEvaluator:
    return model.evaluator(model.counted(span, None))


def _lack(rule: WindowRule, model: ModelView, span: Span, cure: str) -> str | None:
    """What a period does not have that the rule needs."""
    if isinstance(rule, Drift):
        if model.evaluator(model.scores(span, None)).n >= rule.min_predictions:
            return None
        least = rule.min_predictions
        return f"there are under {least} predictions: {cure}, or lower `min_predictions`"
    assert isinstance(rule, Floor | Drop)
    ev = _counted(model, span)
    if not ev.n:
        return "no prediction is counted: send their labels"
    if not has_enough(ev, rule):
        which = "positive" if ev.positives < rule.min_positives else "negative"
        return (
            f"there are under {rule.min_positives} {which} labels: {cure}, or lower `min_positives`"
        )
    if not math.isnan(ev.interval(rule.metric)[0]):
        return None
    if rule.metric != "roc_auc" and math.isnan(ev.confusion().threshold):
        return strays.TOO_MANY
    why = ev.summary()["undefined"].get(rule.metric, "too few samples carry the weight")
    return (
        f"{rule.metric} is undefined, as {why}: check the model's scores and threshold, and watch "
        "recall or roc_auc as well"
    )
