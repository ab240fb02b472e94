"""Everything that the dashboard shows, as plain data. The page only draws it."""

import math
import threading
import time
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.evaluators.binary.mixed import MixedThresholds
from streameval.evaluators.classes.confusion import ConfusionMatrix
from streameval.evaluators.printing import or_none
from streameval.inputs.times import format_duration, parse_duration, parse_time
from streameval.metrics import table
from streameval.metrics.counts import Confusion
from streameval.monitor import Monitor
from streameval.monitor.reference import Reference
from streameval.monitor.settings import Settings
from streameval.monitor.store import results
from streameval.monitor.text import where_from_text
from streameval.server.recent import OLDEST_SECONDS, Recent
from streameval.server.schema import DashboardFilters

_PERIODS = ("5m", "15m", "1h", "6h", "1d", "7d", "30d", "90d", "365d")
_BUCKETS = ("2s", "5s", "10s", "30s", "1m", "5m", "15m", "30m", "1h", "3h", "6h", "1d", "7d", "30d")
_MOST_BUCKETS = 60
_DEFAULT_PANES = 720
_CURVE_POINTS = 200
_MOST_CLASSES = 8
_KEPT = {"start", "end", "tag", "value", "predictions", "n", "positives", "coverage", "flag_rate"}
_KEPT |= {"class", "unknown", "provisional", "approximate", "partial"}


def routes(monitor: Monitor, reference: Reference | None) -> APIRouter:
    background = ThreadPoolExecutor(1, "streameval-dashboard")
    recent, stop = Recent(background), threading.Event()

    def keep_ready() -> None:
        """So that the page opens at once, and alerts are judged while nobody looks."""
        while not stop.is_set():
            with suppress(OSError, ValueError):  # the page reports these
                _gather(monitor, reference, recent, DashboardFilters.model_validate({}))
            stop.wait(OLDEST_SECONDS / 4)

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        thread = threading.Thread(target=keep_ready, daemon=True)
        thread.start()
        yield
        stop.set()
        thread.join()
        background.shutdown()

    router = APIRouter(lifespan=lifespan, include_in_schema=False)

    @router.get("/dashboard.json")
    def data(filters: Annotated[DashboardFilters, Query()]) -> dict[str, Any]:
        return _gather(monitor, reference, recent, filters)

    return router


def _gather(
    monitor: Monitor, reference: Reference | None, recent: Recent, asked: DashboardFilters
) -> dict[str, Any]:
    settings, status = monitor.settings, monitor.status()
    used = {name: own for name, own in status.pop("models").items() if own["newest"]}
    model = asked.model or _main_model(used)
    alerts, _ = recent.get("alerts", lambda: monitor.alerts(include_quiet=True))
    page = {
        "models": sorted(used),
        "status": status,
        "metrics": (charted := _titles(_charted(settings), macro=bool(settings.classes))),
        "has_classes": bool(settings.classes),
        "labels": settings.labels.names[:2]
        if settings.classes
        else [settings.neg_label, settings.pos_label],
        "rules": [rule.name for rule in monitor.rules],
        "judged": sorted({alert["rule"] for alert in alerts if alert["reason"] is None}),
        "waiting": [a for a in alerts if a["state"] == "insufficient" and not a["slice"]],
        "alerts": [a for a in alerts if a["state"] in ("firing", "ended", "resolved")],
    }
    if not used:
        return page
    if model not in used:
        raise ValueError(f"no model named {model!r} has predictions: there is {sorted(used)[:10]}")

    periods = [name for name in _PERIODS if parse_duration(name) >= 4 * settings.step]
    short = [name for name in periods if parse_duration(name) <= _DEFAULT_PANES * settings.step]
    last = asked.last or (short[-1] if short else format_duration(settings.step * _MOST_BUCKETS))
    newest = min(parse_time(used[model]["newest"]), time.time())
    start, every = _frame(used[model], newest, parse_duration(last, "last"), settings)
    # Scores are the latest only: over the whole period, a recent shift would be lost in the rest.
    periods_of = settings.calendar.periods(every)
    lately = settings.calendar.time(
        periods_of(periods_of(settings.calendar.pane(newest))[0] - 1)[0]
    )

    where = where_from_text(asked.where, settings.slice_by)
    slices, age = recent.get((model, last), lambda: monitor.slices(start, None, model))
    chosen: dict[str, Any] = {"start": start, "model": model, "where": where}
    kept = _KEPT | {name + part for name in charted for part in ("", "_low", "_high")}

    def trimmed(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [{name: row[name] for name in kept if name in row} for row in rows]

    if settings.classes:
        classes = [row for row in monitor.per_class(**chosen) if row["f1_high"] is not None]
        worst = sorted(classes, key=lambda row: row["f1_high"])[:_MOST_CLASSES]
        titles = _titles([name for name in charted if table.METRICS[name].classes == "averaged"])
        page["classes"] = {"n": len(classes), "worst": trimmed(worst), "metrics": titles}
    else:
        page |= _operating_points(monitor.evaluate(**chosen))
    return page | {
        "hints": monitor.hints(where) if where else [],
        "model": {"name": model, **used[model]},
        "periods": sorted({*periods, last}, key=parse_duration),
        "last": last,
        "every": format_duration(every),
        "slice_by": settings.slice_by,
        "total": trimmed([monitor.figures(**chosen)])[0],
        "history": trimmed(monitor.history(every, **chosen)),
        "slices": trimmed(slices),
        "slices_age": age,
        "scores": {"since": lately, **monitor.drift(reference, lately, None, model, where)},
    }


def _charted(settings: Settings) -> list[str]:
    """The first of the headline metrics that the monitor has intervals for. A rare positive class
    leaves accuracy with little to say, so the AUC takes its place."""
    headline = (
        ConfusionMatrix.headline if settings.classes else ("roc_auc", *BinaryEvaluator.headline[1:])
    )
    monitored = results.metric_names(settings)
    return [
        x for x in dict.fromkeys(headline) if x in monitored and results.has_interval(settings, x)
    ][:4]


def _titles(names: Sequence[str], macro: bool = False) -> dict[str, str]:
    titles = {}
    for name in names:
        is_average = macro and table.METRICS[name].classes == "averaged"
        title = "macro " * is_average + table.title(name)
        titles[name] = title[0].upper() + title[1:]
    return titles


def _main_model(used: dict[str, Any]) -> str:
    """The busiest of those heard from lately, so that two live models do not take turns."""
    newest = {name: parse_time(own["newest"]) for name, own in used.items()}
    lately = [name for name in used if newest[name] >= max(newest.values()) - 86_400]
    return max(lately, key=lambda name: used[name]["predictions"], default="")


def _frame(
    model: dict[str, Any], newest: float, length: float, settings: Settings
) -> tuple[float, float]:
    """The period's start, and the length of each point of its charts.

    It runs back from the newest result, so an old file or a long wait for labels still shows some.
    """
    step, calendar = settings.step, settings.calendar
    start = min(newest, parse_time(model["counted_until"] or newest)) - length
    span = newest - max(start, parse_time(model["oldest"]))
    sizes = [size for size in (step, *map(parse_duration, _BUCKETS)) if size % step == 0]
    fewest = span / _MOST_BUCKETS
    every = next((size for size in sizes if size >= fewest), math.ceil(fewest / step) * step)
    return max(calendar.time(calendar.periods(every)(calendar.pane(start))[1]), 0.0), every


def _operating_points(ev: BinaryEvaluator) -> dict[str, Any]:
    """Counts at thresholds evenly along the ROC curve, rising, and which one is the model's."""
    fp, tp, thresholds = ev.score_table().flagged()
    along = fp / (fp[-1] or 1) + tp / (tp[-1] or 1)
    rows = np.unique(along.searchsorted(np.linspace(0, along[-1], _CURVE_POINTS)))
    points = {
        float(thresholds[i]): Confusion.of(
            fp[-1] - fp[i], fp[i], tp[-1] - tp[i], tp[i], thresholds[i]
        )
        for i in rows
        if np.isfinite(thresholds[i])
    }
    own = ev.confusion()
    if points and np.isfinite(own.threshold):
        points[own.threshold] = own
    return {
        "threshold": or_none(own.threshold),
        "mixed": isinstance(ev, MixedThresholds),
        "rates": _titles(results.CLASS_METRICS),
        "points": [_described(points[threshold]) for threshold in sorted(points)],
    }


def _described(counts: Confusion) -> dict[str, float | None]:
    cells = {name: float(getattr(counts, name)) for name in ("threshold", "tn", "fp", "fn", "tp")}
    return {**cells, **{name: or_none(getattr(counts, name)()) for name in results.CLASS_METRICS}}
