"""A Prometheus collector for a monitor. It reads the file, so any worker gives every worker's."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streameval.accumulators.times import Duration, parse_time
from streameval.monitor.figures import METRICS
from streameval.monitor.monitor import Monitor
from streameval.monitor.reference import Reference, check_reference

_SLICE = ["model", "tag", "value"]
_EVENTS = ("labels_matched", "duplicate", "corrected", "too_late", "refused", "dropped")
_STATES = ("counted", "pending", "expired")
_HELP = {
    "window_predictions": "Predictions in the window",
    "window_samples": "Predictions in the window that count towards the metrics",
    "window_positives": "Positive labels among the window's samples",
    "flag_rate": "Share of the window's predictions at or over the threshold",
    **{name: f"{name} over the window's samples" for name in METRICS},
}


class MonitorCollector(Collector):
    """Exports the figures of the latest `window`, and the totals of `Monitor.status`.

    The window ends with the newest prediction's pane. With a default label, the metrics' window
    ends `label_wait` earlier, where results begin. Series are bounded: the `max_models` most recent
    models, and for each the `max_slices` busiest slices. With a `reference`, PSI and KS are added.
    """

    def __init__(
        self,
        monitor: Monitor,
        *,
        window: Duration | None = None,
        reference: Reference | None = None,
        max_models: int = 5,
        max_slices: int = 50,
    ) -> None:
        self._monitor = monitor
        self._window = monitor.settings.panes_in(window, "window") * monitor.settings.step
        self._reference = None if reference is None else check_reference(reference)
        self._max_models = max_models
        self._max_slices = max_slices

    def describe(self) -> list[Metric]:
        """Nothing, so that registering does not read the file."""
        return []

    def collect(self) -> Iterator[Metric]:
        status = self._monitor.status()
        used = {name: model for name, model in status["models"].items() if model["newest"]}
        recent = sorted(used, key=lambda name: -parse_time(used[name]["newest"]))
        models = {name: used[name] for name in recent[: self._max_models]}
        yield from self._totals(status, models)
        yield from self._figures(status, list(models))
        yield from self._alerts()

    def _totals(self, status: dict[str, Any], models: dict[str, Any]) -> Iterator[Metric]:
        events = CounterMetricFamily("streameval_events", "Events by outcome", labels=["outcome"])
        for outcome in _EVENTS:
            events.add_metric([outcome], status[outcome])
        waiting = _gauge("labels_waiting", "Labels whose prediction has not come", [])
        waiting.add_metric([], status["labels_waiting"])
        total = CounterMetricFamily(
            "streameval_predictions", "Predictions stored", labels=["model"]
        )
        states = _gauge("rows", "Predictions by what became of them", ["model", "state"])
        coverage = _gauge("label_coverage", "Share of all predictions with a label", ["model"])
        newest = _gauge("last_prediction_timestamp_seconds", "The newest one's time", ["model"])
        for name, model in models.items():
            total.add_metric([name], model["predictions"])
            coverage.add_metric([name], model["coverage"])
            newest.add_metric([name], parse_time(model["newest"]))
            for state in _STATES:
                states.add_metric([name, state], model[state])
        yield from (events, waiting, total, states, coverage, newest)

    def _figures(self, status: dict[str, Any], models: list[str]) -> Iterator[Metric]:
        gauges = {name: _gauge(name, text, _SLICE) for name, text in _HELP.items()}
        drift = {
            name: _gauge(f"score_{name}", f"{name.upper()} of the window's scores", ["model"])
            for name in ("psi", "ks")
        }
        for model in models if status["newest"] else ():
            end = self._pane_end(parse_time(status["newest"]))
            counted_until = status["models"][model]["counted_until"]
            latest = counted = self._rows(model, end)
            if counted_until and parse_time(counted_until) < end:
                counted = self._rows(model, parse_time(counted_until))
            busiest = sorted(latest, key=lambda key: -latest[key]["predictions"])
            for key in busiest[: 1 + self._max_slices]:
                now, then = latest[key], counted.get(key, {})
                values = {name: then.get(name) for name in METRICS} | {
                    "window_predictions": now["predictions"],
                    "flag_rate": now["flag_rate"],
                    "window_samples": then.get("n", 0),
                    "window_positives": then.get("positives", 0),
                }
                for name, value in values.items():
                    gauges[name].add_metric([model, *key], _or_nan(value))
            if self._reference is not None:
                moved = self._monitor.drift(self._reference, end - self._window, end, model)
                for name, gauge in drift.items():
                    gauge.add_metric([model], _or_nan(moved[name]))
        yield from (gauge for gauge in (*gauges.values(), *drift.values()) if gauge.samples)

    def _pane_end(self, seconds: float) -> float:
        settings = self._monitor.settings
        return (settings.pane(seconds) + 1) * settings.step

    def _rows(self, model: str, end: float) -> dict[tuple[str, str], dict[str, Any]]:
        """By tag and value, with the whole first, under empty ones."""
        period = end - self._window, end
        rows = {("", ""): self._monitor.figures(*period, model)}
        if self._max_slices:
            rows |= {(r["tag"], r["value"]): r for r in self._monitor.slices(*period, model)}
        return rows

    def _alerts(self) -> Iterator[Metric]:
        alerts = self._monitor.alerts()
        firing = [alert for alert in alerts if alert["state"] == "firing"]
        counts = Counter(alert["rule"] for alert in firing)
        total = _gauge("alerts_firing", "Alerts that are firing, for each rule", ["rule"])
        each = _gauge("alert", "1 if firing, 0 if lately resolved", ["rule", *_SLICE])
        for rule in self._monitor.rules:
            total.add_metric([rule.name], counts[rule.name])
            own = [alert for alert in alerts if alert["rule"] == rule.name]
            own.sort(key=lambda alert: (alert["state"] != "firing", alert["slice"] is not None))
            for alert in own[: self._max_models + self._max_slices]:
                [(tag, value)] = (alert["slice"] or {"": ""}).items()
                labels = [rule.name, alert["model"] or "", tag, value]
                each.add_metric(labels, float(alert["state"] == "firing"))
        yield from (total, each)


def _gauge(name: str, text: str, labels: list[str]) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"streameval_{name}", text, labels=labels)


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else value
