"""The statistical tests behind alert rules.

A test gives *evidence*: how far things have moved, over how far they may move by chance at the
error rate `alpha`, or over the least move worth an alert if that is more. 1 fires an alert.
"""

import math
from collections import defaultdict
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.inputs.times import format_duration, parse_duration
from streameval.metrics import drift
from streameval.metrics.intervals import Estimate
from streameval.monitor import catalog
from streameval.monitor.figures import flag_rate
from streameval.monitor.obstacles import has_enough, reference_source
from streameval.monitor.rules import Drift, Drop, Floor, Silence
from streameval.monitor.sql import scalar
from streameval.monitor.view import ModelView, Part, Span, Split, View
from streameval.monitor.windows import Windows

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

    @cache
    def measure(source: ModelView, span: Span) -> dict[int, Measured]:
        part = source.counted(span, split)

        def compute() -> dict[int, Measured]:
            enough = source.evaluators(part).items()
            found = {k: _measured(ev, rule, level) for k, ev in enough if has_enough(ev, rule)}
            return {key: one for key, one in found.items() if not math.isnan(one.low)}

        return source.cached((rule.metric, rule.min_positives, level), part, compute)

    baselines: dict[int, Measured]
    if isinstance(rule, Floor):
        baselines = defaultdict(lambda: Measured(rule.value, rule.value, rule.value, 0))
    elif isinstance(rule.reference, BinaryEvaluator):
        saved = _measured(rule.reference, rule, level)
        baselines = defaultdict(lambda: saved)
    else:
        source = reference_source(rule, model)
        baselines = measure(*source) if source else {}
    least = rule.by if isinstance(rule, Drop) else 0.0

    def evidence(base: Measured, *seen: Measured) -> float:
        # Newcombe's interval for a difference: the two sides' own margins, added in quadrature.
        margin = math.hypot(*(one.high - one.value for one in seen)) / len(seen)
        gap = base.value - sum(one.value for one in seen) / len(seen)
        return gap / max(math.hypot(margin, base.value - base.low), least, 1e-12)

    step, verdicts = model.view.settings.step, defaultdict(list)
    against = "the floor of" if isinstance(rule, Floor) else "the reference's"
    for span in windows.latest:
        note = " (provisional: a backfill's labels may still come)" * bool(model.provisional(span))
        for key, one in measure(model, span).items():
            if key not in baselines and not isinstance(baselines, defaultdict):
                continue
            base = baselines[key]
            strength = evidence(base, one)
            if strength >= CLEAR:
                earlier = (measure(model, other).get(key) for other in windows.before(span))
                if before := next(filter(None, earlier), None):
                    strength = max(strength, evidence(base, before, one))
            text = f"{rule.metric} is {one.value:.3f} on {one.n:,} samples, "
            text += f"against {against} {base.value:.3f}{note}"
            times = span.first * step, span.stop * step
            verdicts[key].append(Verdict(*times, strength, one.value, base.value, one.n, text))
    return verdicts


def _measured(ev: BinaryEvaluator, rule: Floor | Drop, level: float) -> Measured:
    return Measured(getattr(ev, rule.metric)(), *ev.interval(rule.metric, level), ev.n)


def _judge_drift(rule: Drift, windows: Windows, split: Split, alpha: float) -> Verdicts:
    model = windows.model
    saved = rule.reference if isinstance(rule.reference, BinaryEvaluator) else None
    source = None if saved else reference_source(rule, model)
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

    for span in windows.latest:
        part = model.scores(span, split)
        what = rule, alpha, past and past.version(), span
        found = model.cached(what, part, partial(compare, part, span))
        for key, verdict in found.items():
            verdicts[key].append(verdict)
    return verdicts


def _drift(
    rule: Drift, reference: BinaryEvaluator, current: BinaryEvaluator, alpha: float
) -> tuple[float, float, str]:
    sizes = reference.effective_n(), current.effective_n()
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
