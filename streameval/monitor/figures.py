"""What a monitor reports, as plain JSON-safe data. An undefined figure is None."""

from typing import Any

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.evaluators.printing import or_none
from streameval.inputs.times import EARLIEST, LATEST, format_time
from streameval.metrics import drift, probability, table
from streameval.metrics.counts import ratio
from streameval.monitor import strays
from streameval.monitor.nodes import Tally
from streameval.monitor.sql import scalar
from streameval.monitor.view import ModelView, Part, Span, Split, Where

_OF_PROBABILITIES = {"log_loss": probability.log_loss, "brier_score": probability.brier_score}
METRICS = tuple(name for name, metric in table.METRICS.items() if metric.is_monitored)


def stamp(seconds: float) -> str:
    return format_time(min(max(seconds, EARLIEST), LATEST))


def history(model: ModelView, span: Span, panes: int, split: Split) -> list[dict[str, Any]]:
    step, rows = model.view.settings.step, []
    for first, _, _ in model.periods(span, panes):
        own = Span(max(first, span.first), min(first + panes, span.stop))
        times = {"start": stamp(own.first * step), "end": stamp(own.stop * step)}
        rows.append(times | period(model, own, split))
    return rows


def period(model: ModelView, span: Span, split: Split) -> dict[str, Any]:
    [row] = measure(model, span, split, [0])
    if split is None:
        share = "SELECT total(labelled) / total(predictions) FROM panes"
        source = "WHERE start >= ? AND start < ? AND model = ?"
        row["coverage"] = scalar(model.view.db, f"{share} {source}", *span, model.id)
    return row


def slices(model: ModelView, span: Span, where: Where) -> list[dict[str, Any]]:
    listed, split = model.view.by_tag(where)
    rows = measure(model, span, split, list(range(len(listed))))
    return [
        {"tag": tag, "value": value, **row}
        for (tag, value), row in zip(listed, rows, strict=True)
        if row["predictions"]
    ]


def measure(model: ModelView, span: Span, split: Split, keys: list[int]) -> list[dict[str, Any]]:
    """The figures of one period, for each of the split's keys."""
    tallies = model.tallies(model.scores(span, split))
    measured = _metrics(model, model.counted(span, split))
    nothing = model.cached("nothing", Part((), None), lambda: _metrics_of(model.empty()))
    provisional = model.provisional(span) > 0
    rows = []
    for key in keys:
        tally, metrics = tallies.get(key, Tally()), measured.get(key, nothing)
        real_labels = model.view.settings.default_label is None
        rows.append(
            {
                "predictions": int(tally.n),
                "coverage": or_none(ratio(metrics["n"], tally.n)) if real_labels else None,
                "flag_rate": or_none(ratio(tally.flagged, tally.weight)),
                **metrics,
                "provisional": provisional,
            }
        )
    return rows


def _metrics(model: ModelView, part: Part) -> dict[int, dict[str, Any]]:
    def compute() -> dict[int, dict[str, Any]]:
        rows = {}
        for key, ev in model.evaluators(part).items():
            rows[key] = _metrics_of(ev)
            if model.overlooks_strays:
                table = strays.without_strays(ev.score_table())
                rows[key] |= {name: or_none(of(table)) for name, of in _OF_PROBABILITIES.items()}
        return rows

    return model.cached("metrics", part, compute)


def _metrics_of(ev: BinaryEvaluator) -> dict[str, Any]:
    row: dict[str, Any] = {"n": ev.n, "positives": ev.positives}
    for name in METRICS:
        row[name] = or_none(getattr(ev, name)())
        if name in table.WITH_INTERVALS:
            row[f"{name}_low"], row[f"{name}_high"] = map(or_none, ev.interval(name))
    return row


def flag_rate(ev: BinaryEvaluator, threshold: float | None) -> float:
    counts = ev.confusion(threshold)
    return ratio(counts.tp + counts.fp, counts.tp + counts.fp + counts.tn + counts.fn)


def compare_scores(current: BinaryEvaluator, reference: BinaryEvaluator | None) -> dict[str, Any]:
    sides = [current] if reference is None else [current, reference]
    edges, shares = drift.histograms([ev.score_table() for ev in sides])
    described = [
        {"n": ev.n, "flag_rate": or_none(flag_rate(ev, current.threshold)), "shares": own.tolist()}
        for ev, own in zip(sides, shares, strict=True)
    ]
    result = {**described[0], "edges": edges.tolist(), "psi": None, "ks": None, "reference": None}
    if reference is not None:
        pair = drift.aligned(reference.score_table(), current.score_table())
        psi, ks = or_none(drift.psi(*pair)), or_none(drift.ks(*pair))
        result |= {"psi": psi, "ks": ks, "reference": described[1]}
    return result
