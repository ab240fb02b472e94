"""The steps of a binary evaluator that run for every sample."""

from __future__ import annotations

from typing import Any

from streameval.evaluators.binary.counts import BinaryCounts
from streameval.evaluators.protocol import CompiledEvaluator, Evaluator, no_such_sample
from streameval.inputs.batch import Batch
from streameval.inputs.binary import BinaryChecker, LogitChecker
from streameval.metrics import ranking
from streameval.metrics.scores import Floats, Sides

_NAN = float("nan")


class BinaryBase(CompiledEvaluator):
    """It knows the negative label for just as long as a sample has it."""

    def __init__(
        self, labels: BinaryChecker, counts: BinaryCounts, threshold: float | None, ignore: Any
    ) -> None:
        super().__init__(labels, ignore)
        self._labels = labels
        self._counts = counts
        self._threshold = threshold

    @property
    def logits(self) -> bool | None:
        """Whether the scores are log odds."""
        return type(self._labels) is LogitChecker

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Count one sample: its label, its score or ``{label: probability}``, and its weight."""
        self.guard.enter()
        try:
            side, score, weight = self._labels.known(y_true, y_pred, w)
            if side < 0:
                Evaluator.update(self, y_true, y_pred, w)
                return
            self.guard.begin(True)
            try:
                self._counts.add(side, score, weight)
            finally:
                self.guard.end(True)
        finally:
            self.guard.exit()

    def add_sample(self, y_true: Any, y_pred: Any, w: float) -> None:
        self._counts.add(self._labels.side_of_checked(y_true), y_pred, w)
        self._labels.learn_sample(y_true, y_pred)

    def add(self, batch: Batch) -> None:
        self._counts.add_many(batch.y_true.codes, batch.y_pred, batch.w)
        if self._labels.negative is None and self._counts.size(0):
            self._labels.set_negative(batch.y_true.names[0])

    def outcome(self, y_true: Any, y_pred: Any) -> tuple[int, float]:
        """The confusion cell and the score of a sample that has been added."""
        score: float = y_pred
        return 2 * self._labels.side_of_checked(y_true) + (score >= self._counts.cut), score

    def outcomes(self, batch: Batch) -> tuple[Sides, Floats]:
        """`outcome`, for each row."""
        return 2 * batch.y_true.codes + (batch.y_pred >= self._counts.cut), batch.y_pred

    def check_removal(self, y_true: Any, y_pred: Any, w: float) -> None:
        if not self._counts.histogram.holds(self._labels.side_of_checked(y_true), y_pred, w):
            raise refuse_removal(self._counts, y_true, y_pred, w)

    def remove_sample(self, y_true: Any, y_pred: Any, w: float) -> None:
        if not self._counts.remove(self._labels.side_of_checked(y_true), y_pred, w):
            raise refuse_removal(self._counts, y_true, y_pred, w)
        if self._counts.size(0) == 0:
            self._labels.set_negative(None)

    def _cells(self) -> tuple[float, float, float, float]:
        self.guard.enter()
        try:
            is_defined = not self._counts.outside or self._threshold is not None or self.logits
            return self._counts.cells() if is_defined else (_NAN, _NAN, _NAN, _NAN)
        finally:
            self.guard.exit()

    def roc_auc(self, max_fpr: float | None = None) -> float:
        """The chance that a positive scores above a negative, with ties counting half.

        With `max_fpr`, the area up to that false positive rate, scaled so that chance gives 0.5.
        """
        self.guard.enter()
        try:
            if max_fpr is None:
                return self._counts.roc_auc()
            return ranking.partial_auc(self._counts.histogram.table(), max_fpr)
        finally:
            self.guard.exit()


def refuse_removal(counts: BinaryCounts, y_true: Any, y_pred: Any, w: float) -> ValueError:
    """Why a sample cannot be taken out of `counts`."""
    if not counts.histogram.can_remove():
        return ValueError(
            f"cannot revert: scores have been rounded to fit max_bins={counts.histogram.max_bins}; "
            "use max_bins=None to keep them exact, or a Window for recent samples"
        )
    return no_such_sample(y_true, y_pred, w)
