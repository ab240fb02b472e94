"""What a slice's rows add up to, for two classes or for many, and the figures read from that."""

import math
import zlib
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.metrics.scores import Floats
from streameval.metrics.table import METRICS, WITH_INTERVALS
from streameval.monitor.settings import Settings
from streameval.monitor.store import strays
from streameval.monitor.store.classes import ClassResult
from streameval.monitor.store.layout import COUNTED, Records
from streameval.storage.states import from_bytes

# A `BinaryEvaluator` is stored as it stores itself. Rows with no label are its negatives.
Result: TypeAlias = BinaryEvaluator | ClassResult

LEVEL = 0.95
BINARY_METRICS = tuple(name for name, metric in METRICS.items() if metric.is_monitored)
CLASS_METRICS = tuple(name for name in BINARY_METRICS if METRICS[name].source == "counts")
OVERALL_METRICS = (*(name for name in CLASS_METRICS if METRICS[name].classes), "ece")


class Tally(NamedTuple):
    """A number of predictions, their weight, and the weight of those at or over the threshold."""

    n: float = 0
    weight: float = 0.0
    flagged: float = 0.0

    @classmethod
    def of(cls, result: Result) -> "Tally":
        if isinstance(result, ClassResult):
            return cls(result.n, result.weight(), math.nan)
        counts = result.confusion()
        named = result.confusion(strays.THRESHOLD) if math.isnan(counts.tp) else counts
        return cls(result.n, named.tn + named.fp + named.fn + named.tp, counts.fp + counts.tp)


class Recipe(NamedTuple):
    """Makes the results of one kind of node, at one threshold."""

    settings: Settings
    kind: int
    threshold: float | None

    def empty(self) -> Any:
        if self.settings.classes:
            return ClassResult(self.settings.labels.names, self.settings.max_bins)
        return BinaryEvaluator(threshold=self.threshold, max_bins=self.settings.max_bins)

    def load(self, state: bytes) -> Any:
        if self.settings.classes:
            return ClassResult.from_bytes(state, self.settings.labels.names, self.settings.max_bins)
        ev = from_bytes(state)
        return ev if ev.threshold == self.threshold else ev.with_threshold(self.threshold)

    def add(self, result: Result, records: Records) -> None:
        scores, weights = records["score"], records["weight"]
        labels = records["label" if self.kind == COUNTED else "predicted"]
        if isinstance(result, ClassResult):
            result.add(labels, records["predicted"], scores, weights)
        else:
            result.update_many(labels, scores, None if (weights == 1).all() else weights)

    def tally(self, records: Records) -> Tally:
        """The `Tally` of a result of these records, with nothing rounded or sorted."""
        weights, cut = records["weight"], self.threshold
        scores = records["score"][weights > 0]
        if self.settings.classes:
            cut = math.nan
        elif cut is None:
            ev = self.empty()  # It decides whether they are probabilities.
            ev.update_many([0, 0], [scores.min(initial=0), scores.max(initial=0)])
            cut = ev.confusion().threshold
        flagged = math.nan if math.isnan(cut) else float(weights[records["score"] >= cut].sum())
        return Tally(len(scores), float(weights.sum()), flagged)


def metric_names(settings: Settings, label: Any = None) -> tuple[str, ...]:
    """What a monitor reports, of all its classes or of one."""
    if not settings.classes:
        return BINARY_METRICS
    return OVERALL_METRICS if label is None else CLASS_METRICS


def has_interval(settings: Settings, name: str) -> bool:
    return bool(settings.classes) or name in WITH_INTERVALS


def columns(settings: Settings, label: Any = None) -> list[str]:
    """The names of what `figures` gives."""
    names = ["n", "positives"]
    for name in metric_names(settings, label):
        names += [name, f"{name}_low", f"{name}_high"] if has_interval(settings, name) else [name]
    return names


def figures(settings: Settings, result: Result, label: Any = None) -> list[float]:
    values: list[float] = [result.n, positives(result, label)]
    for name in metric_names(settings, label):
        if has_interval(settings, name):
            values += measure(result, name, label, LEVEL)
        else:
            values.append(getattr(result, name)())
    return values


def positives(result: Result, label: Any) -> float:
    """NaN for many classes, unless one is named."""
    if isinstance(result, ClassResult):
        return math.nan if label is None else result.positives(label)
    return result.positives


def measure(result: Result, name: str, label: Any, level: float) -> tuple[float, float, float]:
    """A metric, and the limits of its interval."""
    if isinstance(result, ClassResult):
        return result.measure(name, label, level)
    return getattr(result, name)(), *result.interval(name, level)


def pack_summary(settings: Settings, kind: int, result: Result) -> bytes:
    """A pane's figures or its tally, after a checksum of what they are called."""
    values = figures(settings, result) if kind == COUNTED else Tally.of(result)
    return signature(settings, kind) + np.array(values, "<f8").tobytes()


def unpack_summaries(summaries: Sequence[bytes]) -> Floats:
    values = np.frombuffer(b"".join(summaries), "<f8")
    return values.reshape(len(summaries), -1)[:, 1:] if summaries else np.zeros((0, 0))


def signature(settings: Settings, kind: int) -> bytes:
    return _checksum(*(columns(settings) if kind == COUNTED else Tally._fields))


@cache
def _checksum(*names: str) -> bytes:
    return zlib.crc32(" ".join(names).encode()).to_bytes(8, "little")
