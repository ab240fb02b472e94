"""The endpoints that read."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from streameval.inputs.times import parse_time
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
        """Every metric of the selected predictions, as BinaryEvaluator.summary() gives them.

        "provisional" is added while labels of a backfill among them may still be coming.
        """
        found = monitor.evaluate(**selected(filters)).summary()
        by_default = monitor.settings.default_label is not None
        if by_default and monitor.figures(**selected(filters))["provisional"]:
            found["provisional"] = True
        return found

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
        """Monitor.alerts. A period selects those firing within it, and rules that cannot judge."""
        model, where, (start, end) = filters.model, filters.tags(slice_by), filters.period()
        if model:
            monitor.evaluate(0, 0, model)  # a misspelt model is an error, not an all-clear

        def is_selected(alert: dict[str, Any]) -> bool:
            tags = (alert["slice"] or {}).items()
            return (
                (not where or any(value in where.get(tag, ()) for tag, value in tags))
                and (alert["since"] is None or parse_time(alert["since"]) < end)
                and (alert["resolved"] is None or parse_time(alert["resolved"]) > start)
            )

        return [
            alert
            for alert in monitor.alerts(include_quiet=filters.include_quiet)
            if (not model or alert["model"] in (None, model))
            and (alert["state"] == "unable" or is_selected(alert))
        ]

    return router
