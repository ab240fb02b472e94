"""What became of every event."""

from typing import Any

from streameval.evaluators.printing import or_none
from streameval.inputs.times import EARLIEST
from streameval.metrics.counts import ratio
from streameval.monitor.calendar import FAR, stamp
from streameval.monitor.reads.model import ModelView
from streameval.monitor.reads.view import View
from streameval.monitor.store import catalog
from streameval.monitor.store.layout import EXPIRED, OPEN, RELEASED

# Events that are not stored predictions, and then those that are. Each is in just one.
OUTCOMES = (
    "labels_matched",
    "duplicate",
    "conflicting",
    "corrected",
    "too_late",
    "refused",
    "dropped",
    "deleted",
)
STATES = ("counted", "pending", "expired", "unknown", "retired")
_TOTALS = ("predictions", "labelled", *STATES, "defaulted", "held_back", "provisional", "strays")


def status(view: View) -> dict[str, Any]:
    models = {name: _model_status(ModelView(view, name)) for name in view.models}
    totals = {name: sum(model[name] for model in models.values()) for name in _TOTALS}
    return {
        **totals,
        "coverage": or_none(ratio(totals["labelled"], totals["predictions"])),
        **{name: catalog.read_counter(view.db, name) for name in (*OUTCOMES, "labels_waiting")},
        "newest": stamp(view.clock.newest) if view.clock.newest > EARLIEST else None,
        "models": models,
    }


def _model_status(model: ModelView) -> dict[str, Any]:
    view, settings = model.view, model.view.settings
    by_default = settings.default_label is not None
    if by_default:
        counted = f"known * (old AND hold = {RELEASED})"
        expired = f"known * (hold = {EXPIRED})"
    else:  # a backfill's rows are old at once, but wait for their labels all the same
        counted = "labelled"
        expired = f"(known - labelled) * (old AND (stage != {OPEN} OR stored <= :waited))"
    sums = {
        "counted": counted,
        "expired": expired,
        "unknown": "unknown",
        "retained": "predictions",
        "defaulted": f"(known - labelled) * (old AND hold = {RELEASED} AND {by_default})",
        "held_back": f"known * (old AND hold NOT IN ({RELEASED}, {EXPIRED}))",
    }
    predictions, labelled, oldest, newest, *found = view.db.execute(
        "SELECT total(predictions), total(labelled), min(start), max(newest), "
        + ", ".join(f"total({sql} * (start >= :horizon))" for sql in sums.values())
        + " FROM (SELECT *, start < :young AS old, predictions - unknown AS known "
        "FROM panes WHERE model = :model)",
        {
            "model": model.id,
            "young": model.first_young,
            "horizon": view.clock.horizon,
            "waited": view.now - settings.grace,
        },
    ).fetchone()
    counts = dict(zip(sums, map(int, found), strict=True))
    removed, removed_labelled = view.db.execute(
        "SELECT predictions, labelled FROM models WHERE id = ?", (model.id,)
    ).fetchone()
    predictions, labelled = int(predictions) + removed, int(labelled) + removed_labelled
    retained = counts.pop("retained")
    return {
        "threshold": model.nodes.threshold(FAR),
        "thresholds": [
            {"since": view.calendar.stamp(start) if start > -FAR else None, "threshold": value}
            for start, value in settings.timeline(model.name)
        ],
        "predictions": predictions,
        "labelled": labelled,
        **counts,
        "pending": retained - counts["counted"] - counts["expired"] - counts["unknown"],
        "retired": predictions - retained,
        "provisional": model.provisional(view.span(None, None)),
        "strays": model.strays,
        "coverage": or_none(ratio(labelled, predictions)),
        "oldest": None if oldest is None else view.calendar.stamp(oldest),
        "newest": None if newest is None else stamp(newest),
        "counted_until": view.calendar.stamp(model.first_held) if by_default else None,
    }
