"""Evaluate a classifier while it runs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streameval.evaluators.binary.evaluator import BinaryEvaluator as BinaryEvaluator
    from streameval.evaluators.binary.mixed import MixedThresholds as MixedThresholds
    from streameval.evaluators.classes.confusion import ConfusionMatrix as ConfusionMatrix
    from streameval.evaluators.classes.multiclass import MulticlassEvaluator as MulticlassEvaluator
    from streameval.evaluators.classes.one_vs_rest import OneVsRest as OneVsRest
    from streameval.evaluators.comparison.evaluator import Comparison as Comparison
    from streameval.evaluators.guard import COMPILED as COMPILED
    from streameval.evaluators.multilabel.evaluator import (
        MultilabelEvaluator as MultilabelEvaluator,
    )
    from streameval.evaluators.protocol import Evaluator as Evaluator
    from streameval.evaluators.state import merge as merge
    from streameval.inputs.batch import Batch as Batch
    from streameval.monitor import Monitor as Monitor
    from streameval.monitor.errors import EventsLost as EventsLost
    from streameval.monitor.labels import UNKNOWN as UNKNOWN
    from streameval.server.client import Client as Client
    from streameval.storage.states import from_bytes as from_bytes
    from streameval.storage.states import load as load
    from streameval.wrappers.by_count import Window as Window
    from streameval.wrappers.by_time import TimeWindow as TimeWindow
    from streameval.wrappers.grouped import Grouped as Grouped

__version__ = "0.2.0"

# Names load on first use, so that the command's --help need not wait for NumPy.
_HOMES = {
    "Batch": "inputs.batch",
    "BinaryEvaluator": "evaluators.binary.evaluator",
    "COMPILED": "evaluators.guard",
    "Client": "server.client",
    "Comparison": "evaluators.comparison.evaluator",
    "ConfusionMatrix": "evaluators.classes.confusion",
    "Evaluator": "evaluators.protocol",
    "EventsLost": "monitor.errors",
    "Grouped": "wrappers.grouped",
    "MixedThresholds": "evaluators.binary.mixed",
    "Monitor": "monitor",
    "MulticlassEvaluator": "evaluators.classes.multiclass",
    "MultilabelEvaluator": "evaluators.multilabel.evaluator",
    "OneVsRest": "evaluators.classes.one_vs_rest",
    "TimeWindow": "wrappers.by_time",
    "UNKNOWN": "monitor.labels",
    "Window": "wrappers.by_count",
    "from_bytes": "storage.states",
    "load": "storage.states",
    "merge": "evaluators.state",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'streameval' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"streameval.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
