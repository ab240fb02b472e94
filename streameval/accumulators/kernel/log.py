"""Checked samples in the order they came, and the evaluator that shows some of them."""

from typing import Any

import numpy as np


class Log:
    """Three columns: the truth, the prediction and the weight, which is never 0.

    The first `end` rows are in use. A window decides which of them `view` shows.
    """

    def __init__(self, guard: Any, view: Any, dtypes: list[Any]) -> None:
        self.guard = guard
        self.view = view
        self.end = self.capacity = 0
        self.attach([np.empty(0, dtype) for dtype in dtypes])

    def attach(self, columns: list[Any]) -> None:
        self.columns = columns

    def keep(self, rows: Any, capacity: int) -> None:
        """Move `rows`, a slice or an array of indices, to the start of new storage."""
        kept = [column[rows] for column in self.columns]
        self.attach([np.empty(capacity, column.dtype) for column in kept])
        self.end, self.capacity = 0, capacity
        self.extend(*kept)

    def extend(self, truths: Any, predictions: Any, weights: Any) -> None:
        """Append checked samples, for which there must be room. `weights` may be None."""
        rows = slice(self.end, self.end + len(truths))
        self.columns[0][rows] = truths
        self.columns[1][rows] = predictions
        self.columns[2][rows] = 1.0 if weights is None else weights
        self.end = rows.stop

    def is_open(self, guarded: bool) -> bool:
        return self.end < self.capacity and (guarded or not self.guard.busy)

    def append(self, y_true: Any, y_pred: Any, w: Any, guarded: bool) -> bool:
        """Append a sample if it is a usual one and the log is open."""
        raise NotImplementedError

    def is_free(self, rows: int) -> bool:
        """Whether compiled code can show that many rows with no lock, as no Python would run."""
        return False

    def show(self, row: int) -> None:
        raise NotImplementedError

    def hide(self, row: int) -> bool:
        """Take a row out of the view. False means that the view must be built afresh."""
        raise NotImplementedError

    def finish(self) -> None:
        """Make the view ready to read, after `show` and `hide`."""


class ScoreLog(Log):
    """For a binary evaluator. The truth is 1 for the positive label, and 0 for `negative`."""

    def __init__(self, guard: Any, view: Any, judge: Any) -> None:
        """`judge` is an empty evaluator, which is told the labels and nothing else."""
        super().__init__(guard, view, [np.uint8, np.float64, np.float64])
        self.counts = view
        self.judge = judge
        self.negative: Any = None
        self.shows_negative = False
        self.heaviest = [0.0, 0.0, 0.0, 0.0]  # By cell, of the samples hidden so far.

    def attach(self, columns: list[Any]) -> None:
        self.columns = columns
        self.sides = columns[0].data
        self.scores = columns[1].data
        self.weights = columns[2].data

    def append(self, y_true: Any, y_pred: Any, w: Any, guarded: bool) -> bool:
        side, score, weight = self.judge._usual(y_true, y_pred, w)
        # No Python runs below this line when compiled, so no other thread does.
        if side < 0 or not self.is_open(guarded):
            return False
        self.sides[self.end] = side
        self.scores[self.end] = score
        self.weights[self.end] = weight
        self.end += 1
        return True

    def is_free(self, rows: int) -> bool:
        return not (self.guard.busy or self.counts._guard.busy) and rows <= self.counts._bins.room

    def show(self, row: int) -> None:
        self.counts._add(self.sides[row], self.scores[row], self.weights[row])

    def hide(self, row: int) -> bool:
        side, score, weight = self.sides[row], self.scores[row], self.weights[row]
        if not self.counts._remove(side, score, weight):
            return False
        return not (self.counts._worn or self._left_a_trace(side, score, weight))

    def _left_a_trace(self, side: int, score: float, weight: float) -> bool:
        """Whether what remains of a sum is so small that rounding may have eaten into it."""
        cell = 2 * side + (score >= self.counts._cut)
        self.heaviest[cell] = max(self.heaviest[cell], weight) if self.counts._samples[cell] else 0
        return bool(self.counts._weights[cell] < 1e-3 * self.heaviest[cell])

    def finish(self) -> None:
        shows_negative = self.counts._samples[0] + self.counts._samples[1] > 0
        if shows_negative != self.shows_negative:
            self.shows_negative = shows_negative
            self.view._negative = self.negative if shows_negative else None
