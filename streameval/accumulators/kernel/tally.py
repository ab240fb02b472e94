"""The part of a binary evaluator that runs for every sample."""

from typing import Any

import numpy as np

from streameval.accumulators.kernel import guard, inputs
from streameval.accumulators.kernel.bins import Bins
from streameval.accumulators.kernel.guard import Guard

PROBABILITY_SLACK = 0.001

_COMPILED = guard.COMPILED
_MAX_WEIGHT = inputs.MAX_WEIGHT
_LOWEST = -PROBABILITY_SLACK
_HIGHEST = 1 + PROBABILITY_SLACK
_NAN = float("nan")
_NUMPY_INT = np.int64
_NO_LABEL = object()
_LASTING = frozenset({bool, int, str, np.bool_})  # Such a label cannot change.


def _number(value: Any) -> float:
    return value if type(value) is float else inputs.number(value)


class Tally:
    """Confusion counts, a histogram, and a pair count while somebody reads it often.

    It handles the usual sample by itself, and hands any other to the subclass to check. Cells are
    in the order TN, FP, FN, TP. `_changes` rises with every change.
    """

    def __init__(self, threshold: float | None, positive: object) -> None:
        self._guard = Guard()
        self._cut = 0.5 if threshold is None else threshold
        self._cut_named = threshold is not None
        self._positive = positive
        self._changes = 0
        self._read_at = -1

    def _start(self, bins: Bins) -> None:
        """Become empty but for `bins`."""
        self._know(None)
        self._samples = [0, 0, 0, 0]
        self._weights = [0.0, 0.0, 0.0, 0.0]
        self._squares = [0.0, 0.0, 0.0, 0.0]
        self._outside = 0  # Scores that cannot be probabilities.
        self._slack = 0.0
        self._worn = False
        self._use(bins)

    def _use(self, bins: Bins) -> None:
        """Carry on with rows that have moved or changed."""
        self._bins: Any = bins
        self._pairs: Any = None
        self._changes += 1

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Count one sample: its label, its score or ``{label: probability}``, and its weight."""
        if not (_COMPILED and self._try_update(y_true, y_pred, w, False)):
            with self._guard:
                if not self._try_update(y_true, y_pred, w, True):
                    self._update_checked(y_true, y_pred, w)

    def _know(self, negative: object) -> None:
        """Take samples with the positive label, and with `negative` unless that is None."""
        self._sides: dict[object, int] = {self._positive: 1}
        if negative is not None:
            self._sides[negative] = 0
        self._last_positive, self._last_negative = self._positive, _NO_LABEL

    def _side_of(self, y_true: Any) -> int:
        """1 for the positive label, 0 for the negative one, -1 for anything not yet checked."""
        side = y_true is self._last_positive  # Most labels are one of two objects.
        return side if side | (y_true is self._last_negative) else self._side_of_other(y_true)

    def _side_of_other(self, y_true: Any) -> int:
        if type(y_true) is _NUMPY_INT:  # It compares slowly.
            return self._side_of(int(y_true))
        try:
            side = self._sides.get(y_true, -1)
        except TypeError:
            return -1
        if side < 0:
            return self._side_of(y_true.item()) if inputs.is_lone_tensor(y_true) else side
        if type(y_true) in _LASTING:
            if side:
                self._last_positive = y_true
            else:
                self._last_negative = y_true
        return side

    def _usual(self, y_true: Any, y_pred: Any, w: Any) -> tuple[int, float, float]:
        """A sample's side, score and weight. The side is -1 if the sample needs checking."""
        score = _number(y_pred.get(self._last_positive) if type(y_pred) is dict else y_pred)
        weight = _number(w)
        side = self._side_of(y_true)
        return side if score == score and 0 < weight <= _MAX_WEIGHT else -1, score, weight

    def _try_update(self, y_true: Any, y_pred: Any, w: Any, guarded: bool) -> bool:
        side, score, weight = self._usual(y_true, y_pred, w)
        # No Python runs below this line when compiled, so no other thread does.
        if side < 0 or self._bins.room == 0 or (self._guard.busy and not guarded):
            return False
        self._count(side, score, weight)
        return True

    def _count(self, side: int, score: float, weight: float) -> int:
        """Count a sample for which there is room, and return its row."""
        self._count_kind(self._kind(side, score), 1, weight)
        row: int = self._bins.add(side, score, weight)
        if self._pairs is not None:
            self._follow(row, side, weight)
        return row

    def _kind(self, side: int, score: float) -> int:
        """A sample's cell, plus 4 if its score is below any probability or 8 if above."""
        return 2 * side + (score >= self._cut) + 4 * (score < _LOWEST) + 8 * (score > _HIGHEST)

    def _count_kind(self, kind: int, samples: int, weight: float) -> None:
        """Add samples that each have that weight, or take them out if `samples` is negative."""
        self._samples[kind & 3] += samples
        self._weights[kind & 3] += samples * weight
        self._squares[kind & 3] += samples * weight * weight
        self._outside += samples * (kind > 3)
        self._changes += max(samples, -samples)

    def _follow(self, row: int, side: int, weight: float) -> None:
        if not (self._is_read_often() and self._pairs.follow(row, side, weight)):
            self._pairs = None

    def _is_read_often(self) -> bool:
        """Whether following each change since the last read costs less than a fresh count."""
        patience: int = 256 + self._bins.used // 4
        return self._read_at >= 0 and self._changes - self._read_at <= patience

    def _add(self, side: int, score: float, weight: float) -> None:
        """Count a checked sample. The caller holds the guard."""
        if weight:
            if self._bins.room == 0:
                self._make_room(1)
            self._count(side, score, weight)

    def _add_one(self, side: int, score: float, weight: float) -> None:
        """`_add`, for callers that are not compiled."""
        self._add(side, score, weight)

    def _count_rows(self, sides: Any, scores: Any, weights: Any) -> None:
        """`_add` for each row; `weights` may be None."""
        self._bins.warm(len(scores))
        done = 0
        while done < len(scores):
            start = done
            if self._bins.room == 0 and (weights is None or weights[done]):
                self._make_room(len(scores) - done)
            if self._pairs is not None or self._bins.room == 0:
                self._add(sides[done], scores[done], 1.0 if weights is None else weights[done])
                done += 1
                continue
            done = self._bins.add_many(sides, scores, weights, start)
            self._count_kinds(sides, scores, weights, start, done)

    def _count_kinds(self, sides: Any, scores: Any, weights: Any, start: int, stop: int) -> None:
        if weights is not None or not self._weighs_one_each():
            for row in range(start, stop):
                weight = 1.0 if weights is None else weights[row]
                self._count_kind(self._kind(sides[row], scores[row]), weight > 0, weight)
            return
        samples = [0] * 12
        for row in range(start, stop):
            samples[self._kind(sides[row], scores[row])] += 1
        for kind in range(12):
            self._count_kind(kind, samples[kind], 1.0)

    def _weighs_one_each(self) -> bool:
        """If so, every sum is whole, and adding n to it rounds as adding 1 n times does."""
        same = 0
        for cell in range(4):
            same += self._samples[cell] == self._weights[cell] == self._squares[cell]
        return same == 4

    def _find(self, side: int, score: float, weight: float) -> int:
        self._slack = max(self._slack, 1e-12 * self._bins.totals[side])
        row: int = self._bins.find(side, score, weight, self._slack + 1e-9 * weight)
        return row

    def _holds(self, side: int, score: float, weight: float) -> bool:
        """Whether `_remove` would succeed."""
        return self._find(side, score, weight) != 0

    def _remove(self, side: int, score: float, weight: float) -> bool:
        """Take out a checked sample, if it is there. The caller holds the guard.

        Sets `_worn` when so little weight is left that rounding may have eaten into it.
        """
        row = self._find(side, score, weight)
        if row == 0:
            return False
        self._bins.remove(row, side, weight)
        kind = self._kind(side, score)
        self._count_kind(kind, -1, weight)
        cell = kind & 3
        if self._samples[cell] == 0:
            self._weights[cell] = self._squares[cell] = 0.0
        elif self._squares[cell] < 1e-6 * weight * weight:
            self._worn = True
        if 0 < self._bins.floats[row + 4 + side] < 1e-6 * weight:
            self._worn = True
        if self._pairs is not None:
            self._follow(row, side, -weight)
        return True

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Undo an `update`. This is possible only while scores are held exactly."""
        self._revert(y_true, y_pred, w)

    def _revert(self, y_true: Any, y_pred: Any, w: Any) -> None:
        if not (_COMPILED and self._try_revert(y_true, y_pred, w)):
            self._revert_checked(y_true, y_pred, w)
        if self._worn:
            self._recount_cells()

    def _try_revert(self, y_true: Any, y_pred: Any, w: Any) -> bool:
        side, score, weight = self._usual(y_true, y_pred, w)
        if side < 0 or self._guard.busy or not self._bins.is_exact():
            return False
        # The last negative takes the negative label with it.
        return self._samples[0] + self._samples[1] > 1 and self._remove(side, score, weight)

    def _cells(self) -> tuple[float, float, float, float]:
        if _COMPILED and not self._guard.busy:
            return self._read_cells()
        with self._guard:
            return self._read_cells()

    def _read_cells(self) -> tuple[float, float, float, float]:
        if self._outside and not self._cut_named:
            return _NAN, _NAN, _NAN, _NAN
        return self._weights[0], self._weights[1], self._weights[2], self._weights[3]

    def _update_checked(self, y_true: Any, y_pred: Any, w: Any) -> None:
        raise NotImplementedError

    def _revert_checked(self, y_true: Any, y_pred: Any, w: Any) -> None:
        raise NotImplementedError

    def _recount_cells(self) -> None:
        raise NotImplementedError

    def _make_room(self, coming: int) -> None:
        raise NotImplementedError
