"""A Prometheus collector for a monitor. It reads the file, so any worker gives every worker's."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import Any, TypeAlias

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streameval.inputs.times import Duration, parse_time
from streameval.metrics.table import title
from streameval.monitor.monitor import Monitor
from streameval.monitor.reads.problems import KINDS, Problem
from streameval.monitor.reads.status import OUTCOMES, STATES
from streameval.monitor.reference import Reference, check_reference
from streameval.monitor.store.results import BINARY_METRICS, CLASS_METRICS, OVERALL_METRICS

_SLICE = ["model", "tag", "value"]
_METRICS = dict.fromkeys((*BINARY_METRICS, *OVERALL_METRICS))
_CLASS = ["model", "class"]
_COUNTERS = {
    "events": ("Events by outcome", ["outcome"]),
    "predictions": ("Predictions stored", ["model"]),
}
_OF_MODELS = {
    "held_back": "Pending predictions that are due, but whose period's labels have not come",
    "provisional": "Counted predictions of a backfill whose labels may still be coming",
    "strays": "Scores outside 0 to 1, from a model with no threshold",
}
_GAUGES = {
    "labels_waiting": ("Labels whose prediction has not come", []),
    "rows": ("Predictions by what became of them", ["model", "state"]),
    **{name: (text, ["model"]) for name, text in _OF_MODELS.items()},
    "label_coverage": ("Share of all predictions with a label", ["model"]),
    "last_prediction_timestamp_seconds": ("The newest one's time", ["model"]),
    "window_predictions": ("Predictions in the window", _SLICE),
    "window_samples": ("Predictions in the window that count towards the metrics", _SLICE),
    "window_positives": ("Positive labels among the window's samples", _SLICE),
    "flag_rate": ("Share of the window's predictions at or over the threshold", _SLICE),
    "window_unknown": ("Predictions in the metrics' window whose outcome is unknown", _SLICE),
    "window_partial": ("1 if some of the slice's rows may be missing from the window", _SLICE),
    "window_approximate": ("1 if the window's counts come from rounded scores", _SLICE),
    **{name: (f"{title(name)} over the window's samples", _SLICE) for name in _METRICS},
    "class_share": ("A class's share of the window's predictions", _CLASS),
    "class_samples": ("The window's samples that have the class as their label", _CLASS),
    **{f"class_{x}": (f"{title(x)} of a class against the rest", _CLASS) for x in CLASS_METRICS},
    "class_psi": ("PSI of the window's predicted classes", ["model"]),
    "score_psi": ("PSI of the window's scores", ["model"]),
    "score_ks": ("KS of the window's scores", ["model"]),
    "alerts_firing": ("Alerts that are firing, for each rule", ["rule"]),
    "alert": ("1 if firing, 0 if it lately resolved or ended", ["rule", *_SLICE]),
    "problems": ("Problems that keep the monitor from seeing, by kind", ["kind"]),
    "problem": ("1 for each problem, with its cause in words", ["kind", "model", "message"]),
}

Sample: TypeAlias = tuple[str, list[str], float | None]  # a series' name, its labels and its value


class MonitorCollector(Collector):
    """Exports the figures of the latest `window`, and the totals of `Monitor.status`.

    The window ends with the newest prediction's pane. With a default label, the metrics' window
    ends `label_wait` earlier, where results begin. Series are bounded: the `max_models` most recent
    models, and for each the `max_slices` busiest slices and the `max_classes` commonest classes.
    With a `reference`, PSI and KS are added.
    """

    def __init__(
        self,
        monitor: Monitor,
        *,
        window: Duration | None = None,
        reference: Reference | None = None,
        max_models: int = 5,
        max_slices: int = 50,
        max_classes: int = 50,
    ) -> None:
        self._monitor = monitor
        self._calendar = monitor.settings.calendar
        self._panes = self._calendar.panes_in(window, "window")
        self._max_classes = max_classes
        self._reference = None if reference is None else check_reference(reference)
        self._max_models = max_models
        self._max_slices = max_slices

    def describe(self) -> list[Metric]:
        """Every series, with no samples, so that registering does not read the file."""
        return list(_families().values())

    def collect(self) -> Iterator[Metric]:
        status = self._monitor.status()
        used = {name: model for name, model in status["models"].items() if model["newest"]}
        recent = sorted(used, key=lambda name: -parse_time(used[name]["newest"]))
        models = {name: used[name] for name in recent[: self._max_models]}
        families = _families()
        for name, labels, value in chain(
            self._totals(status, models),
            self._figures(status, list(models)),
            self._alerts(),
            self._problems(status["problems"]),
        ):
            families[name].add_metric(labels, math.nan if value is None else value)
        yield from (family for family in families.values() if family.samples)

    def _totals(self, status: dict[str, Any], models: dict[str, Any]) -> Iterator[Sample]:
        yield from (("events", [outcome], status[outcome]) for outcome in OUTCOMES)
        yield "labels_waiting", [], status["labels_waiting"]
        for name, model in models.items():
            yield from ((count, [name], model[count]) for count in ("predictions", *_OF_MODELS))
            yield from (("rows", [name, state], model[state]) for state in STATES)
            yield "label_coverage", [name], model["coverage"]
            yield "last_prediction_timestamp_seconds", [name], parse_time(model["newest"])

    def _figures(self, status: dict[str, Any], models: list[str]) -> Iterator[Sample]:
        for model in models if status["newest"] else ():
            period = due = self._window(self._calendar.pane(parse_time(status["newest"])) + 1)
            counted_until = status["models"][model]["counted_until"]
            latest = counted = self._rows(model, period)
            if counted_until and parse_time(counted_until) < period[1]:
                due = self._window(self._calendar.pane(parse_time(counted_until)))
                counted = self._rows(model, due)
            busiest = sorted(latest, key=lambda key: -latest[key]["predictions"])
            has_classes = bool(self._monitor.settings.classes)
            for key in busiest[: 1 + self._max_slices]:
                now, then = latest[key], counted.get(key, {})
                values = {name: then.get(name) for name in _METRICS if name in now} | {
                    "window_predictions": now["predictions"],
                    "window_samples": then.get("n", 0),
                    "window_unknown": then.get("unknown", 0),
                }
                if not has_classes:
                    values["flag_rate"] = now["flag_rate"]
                    values["window_positives"] = then.get("positives", 0)
                values |= {
                    f"window_{x}": 1 for x in ("partial", "approximate") if now[x] or then.get(x)
                }
                yield from ((name, [model, *key], value) for name, value in values.items())
            if has_classes:
                yield from self._classes(model, period, due)
            if self._reference is not None:
                moved = self._monitor.drift(self._reference, *period, model)
                yield from ((f"score_{name}", [model], moved[name]) for name in ("psi", "ks"))
                if has_classes:
                    yield "class_psi", [model], moved["class_psi"]

    def _window(self, stop: int) -> tuple[float, float]:
        return self._calendar.time(stop - self._panes), self._calendar.time(stop)

    def _classes(
        self, model: str, period: tuple[float, float], due: tuple[float, float]
    ) -> Iterator[Sample]:
        latest = self._monitor.per_class(*period, model)
        counted = latest if due == period else self._monitor.per_class(*due, model)
        shares = {row["class"]: row["flag_rate"] for row in latest}
        rows = {row["class"]: row for row in counted}

        def commonness(label: Any) -> float:
            """As a label too, so that a class stays listed when the model stops predicting it."""
            row = rows.get(label)
            return float(shares.get(label, 0) + (row["positives"] / (row["n"] or 1) if row else 0))

        for label in sorted(shares | rows, key=commonness, reverse=True)[: self._max_classes]:
            row, labels = rows.get(label, {}), [model, str(label)]
            yield "class_share", labels, shares.get(label, 0.0)
            yield "class_samples", labels, row.get("positives", 0)
            yield from ((f"class_{name}", labels, row.get(name)) for name in CLASS_METRICS)

    def _rows(
        self, model: str, period: tuple[float, float]
    ) -> dict[tuple[str, str], dict[str, Any]]:
        """By tag and value, with the whole first, under empty ones."""
        rows = {("", ""): self._monitor.figures(*period, model)}
        if self._max_slices:
            rows |= {(r["tag"], r["value"]): r for r in self._monitor.slices(*period, model)}
        return rows

    def _alerts(self) -> Iterator[Sample]:
        alerts = [alert for alert in self._monitor.alerts() if alert["state"] != "unable"]
        for rule in self._monitor.rules:
            own = [alert for alert in alerts if alert["rule"] == rule.name]
            yield "alerts_firing", [rule.name], sum(alert["state"] == "firing" for alert in own)
            own.sort(key=lambda alert: (alert["state"] != "firing", alert["slice"] is not None))
            for alert in own[: self._max_models + self._max_slices]:
                [(tag, value)] = (alert["slice"] or {"": ""}).items()
                labels = [rule.name, alert["model"] or "", tag, value]
                yield "alert", labels, float(alert["state"] == "firing")

    def _problems(self, problems: list[Problem]) -> Iterator[Sample]:
        for kind in KINDS:
            own = [problem for problem in problems if problem.kind == kind]
            yield "problems", [kind], len(own)
            for problem in own[: self._max_models * max(len(self._monitor.rules), 1)]:
                yield "problem", [kind, problem.model or "", str(problem)], 1


def _families() -> dict[str, CounterMetricFamily | GaugeMetricFamily]:
    return {
        name: family(f"streameval_{name}", text, labels=labels)
        for family, series in ((CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES))
        for name, (text, labels) in series.items()
    }
