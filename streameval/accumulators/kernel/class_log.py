"""The logs of windows over many classes."""

from typing import Any

import numpy as np

from streameval.accumulators.kernel.log import Log

_INF = float("inf")


class ClassLog(Log):
    """The truth is a class's place in `judge`, an empty evaluator that is told every class.

    `labels` gives the label at each place.
    """

    def __init__(self, guard: Any, view: Any, judge: Any, prediction: Any) -> None:
        super().__init__(guard, view, [np.int32, prediction, np.float64])
        self.counts = view
        self.judge = judge
        self.labels = [None, *judge._places]
        self.heaviest = 0.0  # Of the samples hidden so far.
        self.lightest = _INF  # Of those shown.

    def attach(self, columns: list[Any]) -> None:
        self.columns = columns
        self.truths = columns[0].data
        self.weights = columns[2].data

    def prediction(self, row: int) -> Any:
        raise NotImplementedError

    def show(self, row: int) -> None:
        label, weight = self.labels[self.truths[row]], self.weights[row]
        self.lightest = min(self.lightest, weight)
        if not self.counts._try_update(label, self.prediction(row), weight, True):
            self.view._update_checked(label, self.prediction(row), weight)

    def hide(self, row: int) -> bool:
        label, weight = self.labels[self.truths[row]], self.weights[row]
        if not self.counts._try_revert(label, self.prediction(row), weight):
            return False
        self.heaviest = max(self.heaviest, weight)
        return self.heaviest <= self.lightest or not self._left_a_trace()

    def _left_a_trace(self) -> bool:
        """Whether a hidden weight dwarfs those that remain, so its rounding errors could show."""
        total = self.counts._cells.counts.sums[0] + self.counts._cells.counts.sums[1]
        dwarfs_the_mean: bool = self.heaviest * self.counts._samples() >= 1e4 * total
        return dwarfs_the_mean or self.heaviest > 1e9 * self.lightest


class LabelLog(ClassLog):
    """For a confusion matrix. The prediction is a place too."""

    def __init__(self, guard: Any, view: Any, judge: Any) -> None:
        super().__init__(guard, view, judge, np.int32)

    def attach(self, columns: list[Any]) -> None:
        ClassLog.attach(self, columns)
        self.predictions = columns[1].data

    def prediction(self, row: int) -> Any:
        return self.labels[self.predictions[row]]

    def is_free(self, rows: int) -> bool:
        if self.guard.busy or self.counts._guard.busy:
            return False
        has_room: bool = self.counts._cells.used + rows <= self.counts._cells.limit
        return has_room and len(self.counts._places) == len(self.judge._places)

    def append(self, y_true: Any, y_pred: Any, w: Any, guarded: bool) -> bool:
        labels = self.labels
        weight = self.judge._weight_of(w)
        true, predicted = self.judge._place_of(y_true), self.judge._place_of(y_pred)
        # A label's hash may have run Python, and so a reset. None runs below this line.
        if not (weight and true and predicted and labels is self.labels and self.is_open(guarded)):
            return False
        self.truths[self.end] = true
        self.predictions[self.end] = predicted
        self.weights[self.end] = weight
        self.end += 1
        return True


class DictLog(ClassLog):
    """For a multiclass evaluator. The prediction is ``{label: score}``."""

    def __init__(self, guard: Any, view: Any, judge: Any) -> None:
        super().__init__(guard, view, judge, object)
        self.loader = judge

    def prediction(self, row: int) -> Any:
        return self.columns[1][row]

    def append(self, y_true: Any, y_pred: Any, w: Any, guarded: bool) -> bool:
        if not (guarded and self.is_open(guarded)):  # The judge loads one sample at a time.
            return False
        weight, true = self.judge._weight_of(w), self.judge._place_of(y_true)
        if not (weight and self.loader._load(true, y_pred)):
            return False
        scores = {}
        for index in range(self.loader._loaded):
            scores[self.labels[self.loader._named[index]]] = self.loader._scores[index]
        self.truths[self.end] = true
        self.columns[1][self.end] = scores
        self.weights[self.end] = weight
        self.end += 1
        return True
