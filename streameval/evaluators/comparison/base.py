"""The steps of a comparison that run for every sample."""

from __future__ import annotations

from typing import Any

from streameval.evaluators.comparison.checker import ComparisonChecker
from streameval.evaluators.protocol import CompiledEvaluator, no_such_sample
from streameval.histogram.joint import JointTable
from streameval.inputs.batch import Batch


class ComparisonBase(CompiledEvaluator):
    """Keeps an evaluator for each model, and a joint table of the first with each of the others.

    A model tells its `outcome` for a sample that it holds: the confusion cell, and the score.
    """

    def __init__(self, models: dict[str, Any]) -> None:
        ignore = next(iter(models.values())).settings().get("ignore")
        super().__init__(ComparisonChecker(models), ignore)
        self._models = models
        self._joints: list[JointTable] = []

    def add_sample(self, y_true: Any, y_pred: Any, w: float) -> None:
        at, is_sound = -1, False
        cell, first = 0, 0.0
        self.guard.begin(True)  # Lack of memory between two models breaks the state.
        try:
            for name, model in self._models.items():
                model.add_sample(y_true, y_pred[name], w)
                other, second = model.outcome(y_true, y_pred[name])
                if at < 0:
                    cell, first = other, second
                else:
                    joint = self._joints[at]
                    joint.add(cell, other, first, second, w)
                at += 1
            is_sound = True
        finally:
            self.guard.end(is_sound)

    def add(self, batch: Batch) -> None:
        with self.guard.change(True):
            outcomes = []
            for name, model in self._models.items():
                model.add(batch.y_pred.batches[name])
                outcomes.append(model.outcomes(batch.y_pred.batches[name]))
            cells, firsts = outcomes.pop(0)
            for joint, (others, seconds) in zip(self._joints, outcomes, strict=True):
                joint.add_many(cells, others, firsts, seconds, batch.w)

    def _find(self, y_true: Any, y_pred: Any, w: float) -> list[int]:
        """The row of each joint table from which a sample can be removed."""
        outcomes, rows = [], []
        for name, model in self._models.items():
            model.check_removal(y_true, y_pred[name], w)
            outcomes.append(model.outcome(y_true, y_pred[name]))
        cell, first = outcomes.pop(0)
        for joint, (other, second) in zip(self._joints, outcomes, strict=True):
            if joint.is_thinned:
                raise ValueError(
                    f"cannot revert: there have been over {joint.budget:,} distinct pairs of "
                    "scores; use max_bins=None to keep them all, or a Window for recent samples"
                )
            rows.append(joint.find(cell, other, first, second, w))
        if 0 in rows:
            raise no_such_sample(y_true, y_pred, w)
        return rows

    def check_removal(self, y_true: Any, y_pred: Any, w: float) -> None:
        self._find(y_true, y_pred, w)

    def remove_sample(self, y_true: Any, y_pred: Any, w: float) -> None:
        for joint, row in zip(self._joints, self._find(y_true, y_pred, w), strict=True):
            joint.remove(row, w)
        for name, model in self._models.items():
            model.remove_sample(y_true, y_pred[name], w)
