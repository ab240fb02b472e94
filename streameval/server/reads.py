"""The endpoints that read."""

import math
from typing import Annotated, Any

from fastapi import APIRouter, Query

from streameval.accumulators.times import parse_time
from streameval.monitor import Monitor
from streameval.server.schema import AlertFilters, Filters, HistoryFilters


def routes(monitor: Monitor) -> APIRouter:
    router = APIRouter()
    slice_by = monitor.settings.slice_by

    def selected(filters: Filters) -> dict[str, Any]:
        model, where = filters.model or "default", filters.tags(slice_by)
        return {"start": filters.start, "end": filters.end, "model": model, "where": where}

    @router.get("/v1/summary")
    def summary(filters: Annotated[Filters, Query()]) -> dict[str, Any]:
        """Every metric of the selected predictions, as BinaryEvaluator.summary() gives them."""
        return monitor.evaluate(**selected(filters)).summary()

    @router.get("/v1/history")
    def history(filters: Annotated[HistoryFilters, Query()]) -> list[dict[str, Any]]:
        """A row of metrics and their 95% intervals for each period that has predictions."""
        return monitor.history(filters.every, **selected(filters))

    @router.get("/v1/status")
    def status(filters: Annotated[Filters, Query()]) -> dict[str, Any]:
        """What became of every event. Filters add "selected", the counts of what they select."""
        found = monitor.status()
        if any(value not in (None, []) for _, value in filters):
            row = monitor.figures(**selected(filters))
            counts = {"predictions": row["predictions"], "counted": row["n"]}
            found["selected"] = counts | {"coverage": row["coverage"]}
        return found

    @router.get("/v1/alerts")
    def alerts(filters: Annotated[AlertFilters, Query()]) -> list[dict[str, Any]]:
        """Alerts that are firing or lately resolved. A period selects those firing within it."""
        where = filters.tags(slice_by)
        found = monitor.alerts(include_quiet=filters.include_quiet)
        if filters.model and not any(alert["model"] == filters.model for alert in found):
            monitor.evaluate(0, 0, filters.model)  # a misspelt model is an error, not all clear
        return [alert for alert in found if _matches(alert, filters, where)]

    return router


def _matches(alert: dict[str, Any], filters: Filters, where: dict[str, list[str]]) -> bool:
    if filters.model and alert["model"] not in (None, filters.model):
        return False
    if where and not any(v in where.get(tag, ()) for tag, v in (alert["slice"] or {}).items()):
        return False
    since, resolved = _seconds(alert["since"], -math.inf), _seconds(alert["resolved"], math.inf)
    return since < _seconds(filters.end, math.inf) and resolved > _seconds(filters.start, -math.inf)


def _seconds(t: str | None, default: float) -> float:
    return default if t is None else parse_time(t)
