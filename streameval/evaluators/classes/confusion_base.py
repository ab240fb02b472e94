"""The steps of a confusion matrix that run for every sample."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval.evaluators.classes.cells import Cells
from streameval.evaluators.protocol import CompiledEvaluator, Evaluator, no_such_sample
from streameval.inputs.batch import Batch
from streameval.inputs.checker import Checker
from streameval.inputs.classes import LabelChecker
from streameval.inputs.scalars import usual_weight
from streameval.metrics.counts import FN
from streameval.metrics.scores import Floats, Sides


class ConfusionBase(CompiledEvaluator):
    """It knows a class for just as long as a sample has it."""

    def __init__(self, *, ignore: Any = None) -> None:
        super().__init__(Checker(), ignore)
        self._cells = Cells()
        self.clear()

    def clear(self) -> None:
        self._cells = Cells(self._cells.is_strict)
        self.checker = self._classes = LabelChecker(None, not self._may_ignore())
        self.count_ignored(-self.ignored)

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Count one sample: its label, its predicted label, and its weight."""
        self.guard.enter()
        try:
            true, predicted = self._classes.place_of(y_true), self._classes.place_of(y_pred)
            weight = usual_weight(w)
            if not (true and predicted and weight) or self._may_ignore():
                Evaluator.update(self, y_true, y_pred, w)
                return
            self.guard.begin(True)
            try:
                self._add(true, predicted, weight)
            finally:
                self.guard.end(True)
        finally:
            self.guard.exit()

    def _add(self, true: int, predicted: int, weight: float) -> None:
        self._cells.reserve(max(true, predicted), 1, weight != 1)
        self._cells.add(true, predicted, weight)

    def add_sample(self, y_true: Any, y_pred: Any, w: float) -> None:
        self._add(self._classes.admit(y_true), self._classes.admit(y_pred), w)

    def add(self, batch: Batch) -> None:
        rows = self._classes.admit_column(batch.y_true)
        columns = self._classes.admit_column(batch.y_pred)
        cells = min(len(batch), len(rows) * len(columns))
        self._cells.reserve(self._classes.size() - 1, cells, batch.w is not None)
        self._cells.add_many(rows, batch.y_true.codes, columns, batch.y_pred.codes, batch.w)
        self._cells.trim()

    def outcome(self, y_true: Any, y_pred: Any) -> tuple[int, float]:
        """TP if a sample that has been added is right, or else FN; and 0, as it has no score."""
        return FN + (y_true == y_pred), 0.0

    def outcomes(self, batch: Batch) -> tuple[Sides, Floats]:
        """`outcome`, for each row."""
        trues = self._classes.admit_column(batch.y_true).take(batch.y_true.codes)
        predictions = self._classes.admit_column(batch.y_pred).take(batch.y_pred.codes)
        return FN + (trues == predictions).view(np.uint8), np.zeros(len(batch))

    def _find(self, y_true: Any, y_pred: Any, w: float) -> tuple[int, int]:
        true, predicted = self._classes.place_of(y_true), self._classes.place_of(y_pred)
        if not self._cells.holds(true, predicted, w):
            raise no_such_sample(y_true, y_pred, w)
        return true, predicted

    def check_removal(self, y_true: Any, y_pred: Any, w: float) -> None:
        self._find(y_true, y_pred, w)

    def remove_sample(self, y_true: Any, y_pred: Any, w: float) -> None:
        true, predicted = self._find(y_true, y_pred, w)
        self._cells.remove(true, predicted, w)
        if not self._has_class(true):
            self._classes.release(true)
        if not self._has_class(predicted):
            self._classes.release(predicted)

    def _has_class(self, place: int) -> bool:
        return self._cells.samples_with(place) > 0
