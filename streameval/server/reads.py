"""The endpoints that read."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from streameval.evaluators.printing import or_none
from streameval.inputs.times import parse_time
from streameval.monitor import Monitor
from streameval.monitor.text import label_from_text, where_from_text
from streameval.server.schema import AlertFilters, ClassFilters, Filters, HistoryFilters


def routes(monitor: Monitor) -> APIRouter:
    router = APIRouter()

    def selected(filters: Filters, response: Response) -> dict[str, Any]:
        settings = monitor.settings
        where = where_from_text(filters.where, settings.slice_by)
        if where and (hints := monitor.hints(where)):  # The answer is empty, which is no error.
            response.headers["Streameval-Hint"] = ascii("; ".join(hints))[1:-1][:2000]
        chosen: dict[str, Any] = {
            "start": filters.start,
            "end": filters.end,
            "model": filters.model or "default",
        }
        if (label := getattr(filters, "label", None)) is not None:
            chosen["label"] = label_from_text(label, settings.labels.names)
        return {**chosen, "where": where}

    @router.get("/v1/summary")
    def summary(filters: Annotated[Filters, Query()], response: Response) -> dict[str, Any]:
        """Every metric of the selected predictions, as the evaluator's summary() gives them.

        With many classes, "calibration" has those of the confidence.
        """
        chosen = selected(filters, response)
        found: dict[str, Any] = monitor.evaluate(**chosen).summary()
        if monitor.settings.classes:
            ev = monitor.calibration(**chosen)
            right, confidence = (column.tolist() for column in ev.calibration_curve())
            curve = {"confidence": confidence, "accuracy": right}
            found["calibration"] = {"n": ev.n, "ece": or_none(ev.ece()), **curve}
        return found

    @router.get("/v1/figures")
    def figures(filters: Annotated[ClassFilters, Query()], response: Response) -> dict[str, Any]:
        """One row like those of the history, with the edges that the period has snapped to."""
        return monitor.figures(**selected(filters, response))

    @router.get("/v1/per_class")
    def per_class(filters: Annotated[Filters, Query()], response: Response) -> list[dict[str, Any]]:
        """With many classes, a row of metrics and their 95% intervals for each."""
        return monitor.per_class(**selected(filters, response))

    @router.get("/v1/settings")
    def settings() -> dict[str, Any]:
        """The stored settings that are in force."""
        return monitor.settings.described()

    @router.get("/v1/history")
    def history(
        filters: Annotated[HistoryFilters, Query()], response: Response
    ) -> list[dict[str, Any]]:
        """A row of metrics and their 95% intervals for each period that has predictions."""
        return monitor.history(filters.every, tz=filters.tz, **selected(filters, response))

    @router.get("/v1/status")
    def status(filters: Annotated[Filters, Query()], response: Response) -> dict[str, Any]:
        """What became of every event. Filters add "selected", the counts of what they select."""
        found = monitor.status()
        if any(value not in (None, []) for _, value in filters):
            row = monitor.figures(**selected(filters, response))
            counts = {"predictions": row["predictions"], "counted": row["n"]}
            found["selected"] = counts | {
                name: row[name] for name in ("coverage", "unknown", "partial")
            }
        return found

    @router.get("/v1/alerts")
    def alerts(
        filters: Annotated[AlertFilters, Query()], response: Response
    ) -> list[dict[str, Any]]:
        """Monitor.alerts. A period selects those firing within it, and rules that cannot judge."""
        model, where, (start, end) = (
            filters.model,
            selected(filters, response)["where"],
            filters.period(),
        )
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
