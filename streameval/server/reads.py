"""The endpoints that read."""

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
        model, where, (start, end) = filters.model, filters.tags(slice_by), filters.period()
        if model:
            monitor.evaluate(0, 0, model)  # a misspelt model is an error, not an all-clear
        return [
            alert
            for alert in monitor.alerts(include_quiet=filters.include_quiet)
            if (not model or alert["model"] in (None, model))
            and (not where or any(v in where.get(k, ()) for k, v in (alert["slice"] or {}).items()))
            and (alert["since"] is None or parse_time(alert["since"]) < end)
            and (alert["resolved"] is None or parse_time(alert["resolved"]) > start)
        ]

    return router
