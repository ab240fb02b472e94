"""Evaluate a classifier while it runs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streameval.accumulators.base import from_bytes as from_bytes
    from streameval.accumulators.base import load as load
    from streameval.accumulators.base import merge as merge
    from streameval.accumulators.binary.evaluator import BinaryEvaluator as BinaryEvaluator
    from streameval.accumulators.classes.confusion import ConfusionMatrix as ConfusionMatrix
    from streameval.accumulators.classes.multiclass import (
        MulticlassEvaluator as MulticlassEvaluator,
    )
    from streameval.accumulators.groups.grouped import Grouped as Grouped
    from streameval.accumulators.kernel.guard import COMPILED as COMPILED
    from streameval.accumulators.windows.by_count import Window as Window
    from streameval.accumulators.windows.by_time import TimeWindow as TimeWindow
    from streameval.monitor import Monitor as Monitor
    from streameval.monitor.errors import EventsLost as EventsLost
    from streameval.server.client import Client as Client

# Names load on first use, so that the command's --help need not wait for NumPy.
_HOMES = {
    "BinaryEvaluator": "accumulators.binary.evaluator",
    "COMPILED": "accumulators.kernel.guard",
    "Client": "server.client",
    "ConfusionMatrix": "accumulators.classes.confusion",
    "EventsLost": "monitor.errors",
    "Grouped": "accumulators.groups.grouped",
    "Monitor": "monitor",
    "MulticlassEvaluator": "accumulators.classes.multiclass",
    "TimeWindow": "accumulators.windows.by_time",
    "Window": "accumulators.windows.by_count",
    "from_bytes": "accumulators.base",
    "load": "accumulators.base",
    "merge": "accumulators.base",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'streameval' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"streameval.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
