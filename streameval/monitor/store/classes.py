"""The result of a slice with many classes, and its figures."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.evaluators.classes.confusion import ConfusionMatrix
from streameval.evaluators.classes.stored import (
    pack_cells,
    pack_matrix,
    unpack_cells,
    unpack_matrix,
)
from streameval.metrics import intervals
from streameval.metrics.counts import FN, FP, TN, TP, Confusion
from streameval.metrics.scores import Floats, Ints
from streameval.metrics.table import METRICS
from streameval.metrics.uncertainty import ece_interval, macro_average
from streameval.monitor.store.layout import CODE_BITS, CODE_MASK
from streameval.storage import envelope
from streameval.storage.states import from_bytes

SAMPLES, WEIGHT, SQUARES = range(3)  # what a cell's mass is made of


class ClassResult:
    """A sparse confusion matrix of codes, and whether the top class was right, by its confidence.

    `names` are the labels, by code. A read merges thousands of these, so cells are only listed as
    they come, and summed when they are read.
    """

    def __init__(self, names: Sequence[Any], max_bins: int) -> None:
        self.names = names
        self.confidence = BinaryEvaluator(max_bins=max_bins)
        self._parts: list[tuple[Ints, Floats]] = [(np.zeros(0, np.int64), np.zeros((0, 3)))]

    @classmethod
    def from_matrix(cls, matrix: ConfusionMatrix) -> Self:
        header, [cells] = matrix.pack()
        names, (trues, predictions, mass) = unpack_matrix(header["classes"], memoryview(cells))
        self = cls(names, 1)
        self._parts = [((trues << CODE_BITS) + predictions, mass)]
        return self

    @classmethod
    def from_bytes(cls, data: bytes, names: Sequence[Any], max_bins: int) -> Self:
        _, cells, confidence = envelope.unpack(data)
        self = cls(names, max_bins)
        self.confidence = from_bytes(confidence)
        self._parts = [unpack_cells(cells, 1 << 2 * CODE_BITS)]
        return self

    def to_bytes(self) -> bytes:
        parts = [pack_cells(*self._summed()), self.confidence.to_bytes()]
        return envelope.pack({"kind": "ClassResult"}, parts)

    def add(self, trues: Ints, predictions: Ints, confidence: Floats, weights: Floats) -> None:
        keys = (trues.astype(np.int64) << CODE_BITS) + predictions
        mass = np.column_stack([np.ones(len(keys)), weights, weights * weights])
        self._extend([(keys[weights > 0], mass[weights > 0])])
        given = ~np.isnan(confidence)
        own = None if (weights == 1).all() else weights[given]
        self.confidence.update_many((trues == predictions)[given], confidence[given], own)

    def merge(self, other: Self) -> None:
        self._extend(other._parts)
        self.confidence.merge(other.confidence)

    def _extend(self, parts: list[tuple[Ints, Floats]]) -> None:
        self._parts += parts
        if len(self._parts) > 64 or len(parts[0][0]) > 100_000:
            self._summed()

    def _summed(self) -> tuple[Ints, Floats]:
        if len(self._parts) > 1:
            keys, mass = map(np.concatenate, zip(*self._parts, strict=True))
            keys, places = np.unique(keys, return_inverse=True)
            sums = [np.bincount(places, column, len(keys)) for column in mass.T]
            self._parts = [(keys, np.array(sums, float).T)]
        return self._parts[0]

    @property
    def n(self) -> int:
        return int(self._summed()[1][:, SAMPLES].sum())

    def weight(self) -> float:
        return float(self._summed()[1][:, WEIGHT].sum())

    def effective_n(self) -> float:
        squares = float(self._summed()[1][:, SQUARES].sum())
        return self.weight() ** 2 / squares if squares else 0.0

    # What follows is for a result that is complete.

    @cached_property
    def _entries(self) -> tuple[dict[Any, int], Ints, Ints, Floats]:
        """The place of each class that occurs, in sorted order; and the cells, by those places."""
        keys, mass = self._summed()
        trues, predictions = keys >> CODE_BITS, keys & CODE_MASK
        codes = sorted(np.union1d(trues, predictions).tolist(), key=self.names.__getitem__)
        places = np.zeros(len(self.names), np.int64)
        places[codes] = np.arange(len(codes))
        classes = {self.names[code]: place for place, code in enumerate(codes)}
        return classes, places[trues], places[predictions], mass

    @property
    def classes(self) -> list[Any]:
        return list(self._entries[0])

    def matrix(self) -> ConfusionMatrix:
        classes, trues, predictions, mass = self._entries
        cells = pack_matrix(len(classes), (trues, predictions, mass))
        return ConfusionMatrix.unpack({"classes": list(classes)}, [memoryview(cells)])

    @cached_property
    def _against_rest(self) -> Floats:
        """By part of the mass, confusion cell and class. The last class is one that is absent."""
        classes, trues, predictions, mass = self._entries
        sums, right = np.zeros((3, 4, len(classes) + 1)), trues == predictions
        for own, part in zip(sums, mass.T, strict=True):
            own[TP] = np.bincount(trues, part * right, len(classes) + 1)
            own[FN] = np.bincount(trues, part * ~right, len(classes) + 1)
            own[FP] = np.bincount(predictions, part * ~right, len(classes) + 1)
            own[TN] = np.maximum(part.sum() - own.sum(axis=0), 0)
        sums[:, TN, sums[SAMPLES, TN] == 0] = 0  # whatever rounding has left
        return sums

    def _of_class(self, label: Any) -> Floats:
        return self._against_rest[:, :, self._entries[0].get(label, -1)]

    def positives(self, label: Any) -> int:
        """The samples that have this label."""
        return int(self._of_class(label)[SAMPLES, [FN, TP]].sum())

    def shares(self) -> dict[Any, float]:
        """Each class's share of the predictions."""
        predicted = self._against_rest[WEIGHT, [FP, TP], :-1].sum(axis=0) / (self.weight() or 1)
        return dict(zip(self.classes, predicted.tolist(), strict=True))

    def measure(self, name: str, label: Any, level: float) -> tuple[float, float, float]:
        """A metric and its interval: of one class against the rest or, with None, of them all."""
        metric = METRICS[name]
        if name == "ece":
            return ece_interval(
                self.confidence.ece(),
                self.confidence.score_table(),
                self.confidence.effective_n(),
                level,
            )
        _, trues, predictions, mass = self._entries
        if label is None and metric.classes == "averaged":
            counts = self._against_rest[WEIGHT, :, :-1]
            value, estimate = macro_average(metric, counts, trues, predictions, mass[:, SQUARES])
            return value, *estimate.interval(level)
        if label is None:
            cells = np.where(trues == predictions, TP, FP)
            weights, squares = (np.bincount(cells, part, 4).tolist() for part in mass.T[WEIGHT:])
        else:
            weights, squares = self._of_class(label)[WEIGHT:].tolist()
        unknown = intervals.Estimate(math.nan, math.nan)
        estimate = metric.interval(weights, squares) if metric.interval else unknown
        tn, fp, fn, tp = weights
        return metric.function(Confusion(tn, fp, fn, tp, math.nan)), *estimate.interval(level)
