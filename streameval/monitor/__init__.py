"""Watching a deployed model: late labels, many workers, history and alerts."""

from streameval.monitor.errors import EventsLost
from streameval.monitor.monitor import Monitor
from streameval.monitor.reference import Period
from streameval.monitor.rules import Drift, Drop, Floor, Silence

__all__ = ["Drift", "Drop", "EventsLost", "Floor", "Monitor", "Period", "Silence"]
