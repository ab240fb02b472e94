"""The statistical tests behind alert rules.

A test gives *evidence*: how far things have moved, over how far they may move by chance at the
error rate `alpha`, or over the least move worth an alert if that is more. 1 fires an alert.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from streameval.inputs.times import format_duration, parse_duration
from streameval.metrics import drift
from streameval.metrics.intervals import Estimate
from streameval.metrics.table import METRICS
from streameval.monitor.alerts.obstacles import reference_source, shortage
from streameval.monitor.alerts.rules import Drift, Drop, Floor, Silence
from streameval.monitor.alerts.windows import Windows
from streameval.monitor.reads.figures import flag_rate, mix_change, scores_of
from streameval.monitor.reads.model import ModelView, Part
from streameval.monitor.reads.view import View
from streameval.monitor.reference import Saved, as_result
from streameval.monitor.store import catalog, results
from streameval.monitor.store.cells import EVERYTHING, Key, Split
from streameval.monitor.store.classes import ClassResult
from streameval.monitor.store.layout import COUNTED, SCORES, Span
from streameval.monitor.store.results import Result
from streameval.monitor.store.sql import scalar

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
    """Higher is better: a loss and its limits are negated."""

    value: float
    low: float
    high: float
    n: int


Verdicts: TypeAlias = dict[Key, list[Verdict]]  # oldest first


def judge_windows(
    rule: Floor | Drop | Drift, windows: Windows, split: Split, alpha: float
) -> Verdicts:
    if isinstance(rule, Drift):
        return _judge_drift(rule, windows, split, alpha)
    return _judge_metric(rule, windows, split, alpha)


def _judge_metric(rule: Floor | Drop, windows: Windows, split: Split, alpha: float) -> Verdicts:
    """Each window alone, and with the one before, which catches a smaller drop a window later."""
    model = windows.model
    level = 1 - alpha  # two one-sided tests, each at alpha / 2

    sign = 1 if METRICS[rule.metric].is_gain else -1

    def measured(result: Result) -> Measured:
        value, low, high = results.measure(result, rule.metric, rule.label, level)
        return Measured(*((value, low, high) if sign > 0 else (-value, -high, -low)), result.n)

    @cache
    def measure(source: ModelView, span: Span) -> dict[Key, Measured]:
        part = source.part(COUNTED, span, split)

        def compute() -> dict[Key, Measured]:
            enough = source.results(part).items()
            found = {key: measured(own) for key, own in enough if not shortage(own, rule)}
            return {key: one for key, one in found.items() if not math.isnan(one.low)}

        return source.cached((rule.metric, rule.label, rule.min_positives, level), part, compute)

    fixed = None
    if isinstance(rule, Floor):
        fixed = Measured(rule.value, rule.value, rule.value, 0)
    elif isinstance(rule.reference, Saved):
        fixed = measured(as_result(rule.reference, model.view.settings))

    @cache
    def baselines(before: int) -> dict[Key, Measured]:
        source = reference_source(rule, model, before)
        return measure(*source) if source else {}

    least = rule.by if isinstance(rule, Drop) else 0.0

    def evidence(base: Measured, *seen: Measured) -> float:
        # Newcombe's interval for a difference: the two sides' own margins, added in quadrature.
        margin = math.hypot(*(one.high - one.value for one in seen)) / len(seen)
        gap = base.value - sum(one.value for one in seen) / len(seen)
        return gap / max(math.hypot(margin, base.value - base.low), least, 1e-12)

    verdicts = defaultdict(list)
    against = "the floor of" if isinstance(rule, Floor) else "the reference's"
    for span in windows.latest:
        remarks = _remarks(model, span, split, of_labels=True)
        for key, one in measure(model, span).items():
            if not (base := fixed or baselines(span.first).get(key)):
                continue
            strength = evidence(base, one)
            for other in windows.before(span) if strength >= CLEAR else ():
                if before := measure(model, other).get(key):
                    # A reference that trails must share no rows with either window.
                    if shared := fixed or baselines(other.first).get(key):
                        strength = max(strength, evidence(shared, before, one))
                    break
            value, baseline = sign * one.value, sign * base.value
            text = f"{rule.metric} is {value:.3f} on {one.n:,} samples, "
            text += f"against {against} {baseline:.3f}{remarks(key)}"
            start, end = map(model.view.calendar.time, span)
            verdicts[key].append(Verdict(start, end, strength, value, baseline, one.n, text))
    return verdicts


def _remarks(model: ModelView, span: Span, split: Split, of_labels: bool) -> Callable[[Key], str]:
    """What a verdict on a window must say of itself."""
    totals, is_partial = model.totals(span), model.partial(span, split)
    text = " (approximate: counted from rounded scores)" * bool(totals.approximate)
    if of_labels and model.provisional(span):
        text += " (provisional: a backfill's labels may still come)"
    return lambda key: text + " (partial: some of the slice may be missing)" * is_partial(key)


def _judge_drift(rule: Drift, windows: Windows, split: Split, alpha: float) -> Verdicts:
    model, verdicts = windows.model, defaultdict(list)
    saved = (
        as_result(rule.reference, model.view.settings)
        if isinstance(rule.reference, Saved)
        else None
    )

    @cache
    def references(source: ModelView, past: Part) -> dict[Key, Result]:
        return source.results(past)

    def compare(part: Part, span: Span, past: tuple[ModelView, Part] | None) -> dict[Key, Verdict]:
        found, (start, end) = {}, map(model.view.calendar.time, span)
        remarks = _remarks(model, span, split, of_labels=False)
        for key, current in model.results(part).items():
            reference = references(*past).get(key) if past else saved
            if reference and min(current.n, reference.n) >= rule.min_predictions:
                moved, psi, text = _drift(rule, reference, current, alpha)
                found[key] = Verdict(
                    start, end, moved, psi, rule.psi, current.n, text + remarks(key)
                )
        return found

    for span in windows.latest:
        part, source = model.part(SCORES, span, split), reference_source(rule, model, span.first)
        past = source and (source[0], source[0].part(SCORES, source[1], split))
        what = rule, alpha, past and past[1].version(), span
        for key, verdict in model.cached(what, part, partial(compare, part, span, past)).items():
            verdicts[key].append(verdict)
    return verdicts


def _drift(
    rule: Drift, reference: Result, current: Result, alpha: float
) -> tuple[float, float, str]:
    """The evidence, the PSI and a description. Each of two tests has half of `alpha`."""
    sizes, on = (reference.effective_n(), current.effective_n()), f"on {current.n:,} predictions"
    if not (isinstance(reference, ClassResult) and isinstance(current, ClassResult)):
        moved, psi, ks = _score_drift(rule, reference, current, alpha / 2)
        text = f"PSI is {psi:.3f} and KS {ks:.3f} {on}"
        # Deciles cannot see a rare class's flag rate treble, so it has a test of its own.
        was, now = (flag_rate(own, scores_of(current).threshold) for own in (reference, current))
        if was + now > 0 and was != now:
            moved = max(moved, _rate_drift(rule, (was, now), sizes, alpha / 2))
            text += f"; {now:.2%} are flagged, against the reference's {was:.2%}"
        return moved, psi, text
    if rule.label is not None:
        was, now = (own.shares().get(rule.label, 0.0) for own in (reference, current))
        psi = drift.psi(np.array([was, 1 - was]), np.array([now, 1 - now]))
        text = f"its share is {now:.2%} {on}, against the reference's {was:.2%}"
        return _rate_drift(rule, (was, now), sizes, alpha), psi, text
    psi, beyond_chance = mix_change(reference, current, alpha / 2)
    moved = min(beyond_chance, psi / max(rule.psi, 1e-12))
    text = f"PSI of the predicted classes is {psi:.3f} {on}"
    if min(reference.confidence.n, current.confidence.n) >= rule.min_predictions:
        also, its_psi, ks = _score_drift(rule, reference, current, alpha / 2)
        moved, psi = max((moved, psi), (also, its_psi))
        text += f"; of the confidence, PSI is {its_psi:.3f} and KS {ks:.3f}"
    return moved, psi, text


def _score_drift(
    rule: Drift, reference: Result, current: Result, alpha: float
) -> tuple[float, float, float]:
    before, after = scores_of(reference), scores_of(current)
    pair = drift.aligned(before.score_table(), after.score_table())
    psi, ks = drift.psi(*pair), drift.ks(*pair)
    by_chance = drift.ks_critical(before.effective_n(), after.effective_n(), alpha)
    return min(ks / by_chance, psi / max(rule.psi, 1e-12)), psi, ks


def _rate_drift(
    rule: Drift, rates: tuple[float, float], sizes: tuple[float, float], alpha: float
) -> float:
    lower, upper = sorted(map(Estimate, rates, sizes), key=lambda rate: rate.value)
    margin = math.hypot(
        lower.interval(1 - alpha)[1] - lower.value, upper.value - upper.interval(1 - alpha)[0]
    )
    least = lower.value * (rule.flag_ratio - 1) if rule.flag_ratio < math.inf else math.inf
    return (upper.value - lower.value) / max(margin, least, 1e-12)


def judge_silence(rule: Silence, view: View, split: Split, alpha: float) -> Verdicts:
    """A slice is silent only if, at its usual share of the traffic since, chance is no excuse."""
    after = parse_duration(rule.after)
    model = rule.model and view.models.get(rule.model, -1)
    of_model = "(?1 IS NULL OR model = ?1)"
    seen: dict[Key, tuple[float, float]] = {}
    total = scalar(
        view.db, f"SELECT total(predictions) FROM traffic WHERE {of_model} AND NOT value", model
    )
    if split != EVERYTHING:
        for tag, value, *traffic in view.db.execute(
            "SELECT tag, id, sum(predictions), max(newest) FROM traffic "
            f"JOIN tag_values ON id = traffic.value WHERE {of_model} GROUP BY id",
            (model,),
        ):
            seen[((tag, value),)] = traffic[0], traffic[1]
    else:
        latest = scalar(
            view.db, f"SELECT max(newest) FROM traffic WHERE {of_model} AND NOT value", model
        )
        if rule.of == "labels":
            total, latest = 0, catalog.read_counter(view.db, "label_arrived") or None
        seen[()] = total, catalog.read_counter(view.db, "created") if latest is None else latest

    verdicts = {}
    for key, (count, newest) in seen.items():
        quiet = max(view.now - newest, 0.0)
        strength = float(quiet >= after)
        if strength and key:
            sql = f"SELECT total(predictions) FROM panes WHERE {of_model} AND start > ?2"
            others = scalar(view.db, sql, model, view.calendar.pane(newest))
            strength = others * count / max(total - others, count) / -math.log(alpha)
        text = f"the last of the {rule.of} came {_roughly(quiet)} ago"
        verdicts[key] = [Verdict(newest, view.now, strength, quiet, after, int(count), text)]
    return verdicts


def _roughly(seconds: float) -> str:
    units = (1, 60, 3600, 86_400, math.inf)
    unit = next(unit for unit, larger in pairwise(units) if seconds < 2 * larger)
    return format_duration(seconds // unit * unit)
