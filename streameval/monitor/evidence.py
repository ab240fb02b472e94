"""The statistical tests behind alert rules.

A test gives *evidence*: how far things have moved, over how far they may move by chance at the
error rate `alpha`, or over the least move worth an alert if that is more. 1 fires an alert.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from streameval.accumulators.binary.evaluator import BinaryEvaluator
from streameval.accumulators.times import format_duration, parse_duration
from streameval.metrics import drift
from streameval.metrics.intervals import Estimate
from streameval.monitor import catalog
from streameval.monitor.figures import flag_rate
from streameval.monitor.reference import Period
from streameval.monitor.rules import Drift, Drop, Floor, Silence, WindowRule
from streameval.monitor.sql import scalar
from streameval.monitor.view import ModelView, Part, Span, Split, View

WINDOWS = 5  # how many of the latest windows are judged
CLEAR = 0.4  # evidence under this ends an alert; the gap up to 1 keeps it from flapping


class Verdict(NamedTuple):
    start: float
    end: float
    evidence: float
    value: float
    baseline: float
    n: int
    text: str


class Measured(NamedTuple):
    value: float
    low: float
    high: float
    n: int


Verdicts: TypeAlias = dict[int, list[Verdict]]  # by the split's key, oldest first


def judge_metric(rule: Floor | Drop, model: ModelView, split: Split, alpha: float) -> Verdicts:
    """Each window alone, and with the one before, which catches a smaller drop a window later."""
    level = 1 - alpha  # two one-sided tests, each at alpha / 2

    def measure(source: ModelView, span: Span) -> dict[int, Measured]:
        part = source.counted(span, split)

        def compute() -> dict[int, Measured]:
            enough = source.evaluators(part).items()
            found = {k: _measured(ev, rule, level) for k, ev in enough if _enough(ev, rule)}
            return {key: one for key, one in found.items() if not math.isnan(one.low)}

        return source.cached((rule.metric, rule.min_positives, level), part, compute)

    baselines: dict[int, Measured]
    if isinstance(rule, Floor):
        baselines = defaultdict(lambda: Measured(rule.value, rule.value, rule.value, 0))
    elif isinstance(rule.reference, BinaryEvaluator):
        saved = _measured(rule.reference, rule, level)
        baselines = defaultdict(lambda: saved)
    else:
        source = _reference_source(rule, model)
        baselines = measure(*source) if source else {}
    least = rule.by if isinstance(rule, Drop) else 0.0

    series: defaultdict[int, list[tuple[Span, Measured]]] = defaultdict(list)
    for span in _windows(rule, model, rule.min_positives):
        for key, one in measure(model, span).items():
            if key in baselines or isinstance(baselines, defaultdict):
                series[key].append((span, one))

    def evidence(base: Measured, *windows: Measured) -> float:
        # Newcombe's interval for a difference: the two sides' own margins, added in quadrature.
        margin = math.hypot(*(one.high - one.value for one in windows)) / len(windows)
        gap = base.value - sum(one.value for one in windows) / len(windows)
        return gap / max(math.hypot(margin, base.value - base.low), least, 1e-12)

    step, verdicts = model.view.settings.step, defaultdict(list)
    against = "the floor of" if isinstance(rule, Floor) else "the reference's"
    for key, windows in series.items():
        base = baselines[key]
        for before, (span, one) in zip([None, *windows], windows, strict=False):
            strength = evidence(base, one)
            if before and strength >= CLEAR:
                strength = max(strength, evidence(base, before[1], one))
            text = f"{rule.metric} is {one.value:.3f} on {one.n:,} samples, "
            text += f"against {against} {base.value:.3f}"
            times = span.first * step, span.stop * step
            verdicts[key].append(Verdict(*times, strength, one.value, base.value, one.n, text))
    return verdicts


def _enough(ev: BinaryEvaluator, rule: Floor | Drop) -> bool:
    negatives = ev.n - ev.positives
    return ev.positives >= rule.min_positives and (
        rule.metric != "roc_auc" or negatives >= rule.min_positives
    )


def _measured(ev: BinaryEvaluator, rule: Floor | Drop, level: float) -> Measured:
    return Measured(getattr(ev, rule.metric)(), *ev.interval(rule.metric, level), ev.n)


def judge_drift(rule: Drift, model: ModelView, split: Split, alpha: float) -> Verdicts:
    saved = rule.reference if isinstance(rule.reference, BinaryEvaluator) else None
    source = None if saved else _reference_source(rule, model)
    past = source[0].scores(source[1], split) if source else None
    step, verdicts = model.view.settings.step, defaultdict(list)

    @cache
    def references() -> dict[int, BinaryEvaluator]:
        return source[0].evaluators(past) if source and past else {}

    def compare(part: Part, span: Span) -> dict[int, Verdict]:
        found = {}
        for key, ev in model.evaluators(part).items():
            reference = saved or references().get(key)
            if reference and min(ev.n, reference.n) >= rule.min_predictions:
                moved, psi, text = _drift(rule, reference, ev, alpha)
                times = span.first * step, span.stop * step
                found[key] = Verdict(*times, moved, psi, rule.psi, ev.n, text)
        return found

    for span in _windows(rule, model, 0):
        part = model.scores(span, split)
        what = rule, alpha, past and past.version(), span
        found = model.cached(what, part, partial(compare, part, span))
        for key, verdict in found.items():
            verdicts[key].append(verdict)
    return verdicts


def _drift(
    rule: Drift, reference: BinaryEvaluator, current: BinaryEvaluator, alpha: float
) -> tuple[float, float, str]:
    sizes = _effective_size(reference), _effective_size(current)
    pair = drift.aligned(reference.score_table(), current.score_table())
    psi, ks = drift.psi(*pair), drift.ks(*pair)
    moved = min(ks / drift.ks_critical(*sizes, alpha / 2), psi / max(rule.psi, 1e-12))
    text = f"PSI is {psi:.3f} and KS {ks:.3f} on {current.n:,} predictions"

    # Deciles cannot see a rare class's flag rate treble, so it has a test of its own.
    was, now = (flag_rate(ev, current.threshold) for ev in (reference, current))
    if was + now > 0 and was != now:
        lower, upper = sorted(map(Estimate, (was, now), sizes), key=lambda rate: rate.value)
        margin = math.hypot(
            lower.interval(1 - alpha / 2)[1] - lower.value,
            upper.value - upper.interval(1 - alpha / 2)[0],
        )
        least = lower.value * (rule.flag_ratio - 1) if rule.flag_ratio < math.inf else math.inf
        moved = max(moved, (upper.value - lower.value) / max(margin, least, 1e-12))
        text += f"; {now:.2%} are flagged, against the reference's {was:.2%}"
    return moved, psi, text


def _effective_size(ev: BinaryEvaluator) -> float:
    """Kish's (Σw)² / Σw²."""
    counts = ev._counts()
    squares = sum(counts["squares"])
    return float(sum(counts["weights"]) ** 2 / squares if squares else ev.n)


def _reference_source(rule: Drop | Drift, model: ModelView) -> tuple[ModelView, Span] | None:
    period, view = rule.reference, model.view
    assert isinstance(period, Period)
    if period.model is not None and period.model not in view.models:
        return None
    source = model if period.model is None else view.model(period.model)
    return source, view.span(period.start, period.end)


def _windows(rule: WindowRule, model: ModelView, labels: int) -> Iterator[Span]:
    """The latest windows that have ended and have at least so many counted rows."""
    view = model.view
    panes = view.settings.panes_in(rule.window, "window")
    first, stop = view.clock.horizon, view.settings.pane(view.now)
    period = getattr(rule, "reference", None)
    if isinstance(period, Period) and view.models.get(period.model or "", model).id == model.id:
        first = max(first, view.span(period.start, period.end).stop)
    if labels:
        stop = min(stop, model.first_held)
    by_default = view.settings.default_label is not None
    starts = [
        start
        for start, predictions, labelled in model.periods(Span(first, stop), panes)
        if first <= start <= stop - panes and (predictions if by_default else labelled) >= labels
    ]
    return (Span(start, start + panes) for start in starts[-WINDOWS:])


def judge_silence(rule: Silence, view: View, split: Split, alpha: float) -> Verdicts:
    """A slice is silent only if, at its usual share of the traffic since, chance is no excuse."""
    after = parse_duration(rule.after)
    model = view.models[rule.model].id if rule.model in view.models else rule.model and -1
    of_model = "(?1 IS NULL OR model = ?1)"
    seen: defaultdict[int, tuple[float, float]] = defaultdict(lambda: (0, -math.inf))
    total = 0
    if rule.of == "labels":
        seen[0] = 0, catalog.read_counter(view.db, "label_arrived") or -math.inf
    else:
        keys = None if split is None else dict(split)
        sql = f"SELECT slice, predictions, newest FROM traffic WHERE {of_model}"
        for slice, count, newest in view.db.execute(sql, (model,)):
            total += count
            for key in (0,) if keys is None else keys[slice]:
                seen[key] = seen[key][0] + count, max(seen[key][1], newest)
    if split is None and seen[0][1] == -math.inf:  # nothing has ever come
        seen[0] = 0, catalog.read_counter(view.db, "created")

    verdicts = {}
    for key, (count, newest) in seen.items():
        quiet = max(view.now - newest, 0.0)
        strength = float(quiet >= after)
        if strength and split is not None:
            sql = f"SELECT total(predictions) FROM panes WHERE {of_model} AND start > ?2"
            others = scalar(view.db, sql, model, view.settings.pane(newest))
            strength = others * count / max(total - others, count) / -math.log(alpha)
        text = f"the last of the {rule.of} came {_roughly(quiet)} ago"
        verdicts[key] = [Verdict(newest, view.now, strength, quiet, after, int(count), text)]
    return verdicts


def _roughly(seconds: float) -> str:
    units = (1, 60, 3600, 86_400, math.inf)
    unit = next(unit for unit, larger in pairwise(units) if seconds < 2 * larger)
    return format_duration(seconds // unit * unit)
