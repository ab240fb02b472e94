"""Watching a deployed model: late labels, many workers, history and alerts."""

from streameval.monitor.alerts.rules import Drift, Drop, Floor, Silence
from streameval.monitor.errors import EventsLost, NoSuchValue, PartialResult
from streameval.monitor.labels import UNKNOWN
from streameval.monitor.monitor import Monitor
from streameval.monitor.reference import Period, Trailing

__all__ = [
    "UNKNOWN",
    "Drift",
    "Drop",
    "EventsLost",
    "Floor",
    "Monitor",
    "NoSuchValue",
    "PartialResult",
    "Period",
    "Silence",
    "Trailing",
]
