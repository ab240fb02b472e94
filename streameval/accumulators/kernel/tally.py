"""The part of a binary evaluator that runs for every sample."""

from typing import Any

import numpy as np

from streameval.accumulators.kernel import guard
from streameval.accumulators.kernel.bins import Bins
from streameval.accumulators.kernel.guard import Guard
from streameval.accumulators.kernel.pairs import Pairs, PairTree
from streameval.accumulators.kernel.ranks import Ranks

MAX_WEIGHT = 1e100  # Squares and products of summed weights stay finite.
PROBABILITY_SLACK = 0.001

_COMPILED = guard.COMPILED
_MAX_WEIGHT = MAX_WEIGHT
_LOWEST = -PROBABILITY_SLACK
_HIGHEST = 1 + PROBABILITY_SLACK
_NAN = float("nan")
_FLOAT64 = np.dtype(np.float64)
_CHUNK = 1 << 16  # Rows converted to float64 at a time: few enough to stay in the cache.
_FEW = 128
_ARRAY = np.ndarray
_NUMPY_BOOL = np.bool_
_NUMPY_TRUE = np.True_
_INTS = (0, 1)
_NUMBERS = frozenset({int, bool, np.float64, np.float32, np.float16, np.int64, np.int32})


def _is_lone_tensor(value: Any) -> bool:
    return hasattr(value, "numel") and value.numel() == 1


def _number(value: Any) -> float:
    """`value` if it is of a common type of number, and otherwise NaN."""
    if type(value) is float:
        return value
    return _converted(value)


def _converted(value: Any) -> float:
    if type(value) in _NUMBERS:
        try:
            return float(value)
        except OverflowError:
            pass
    return _number(value.item()) if _is_lone_tensor(value) else _NAN


def _floats(column: Any) -> Any:
    if column is None:
        return None
    if column.dtype is not _FLOAT64 or not column.flags.aligned:
        column = column.astype(_FLOAT64)
    return column if _COMPILED else column.tolist()


def _few(column: Any) -> list[Any] | None:
    """A short column as a list of its own, and any other as None."""
    if type(column) is list:
        return column[:] if len(column) <= _FEW else None
    shape: Any = getattr(column, "shape", ())
    if len(shape) != 1 or not 0 < shape[0] <= _FEW or not hasattr(column, "tolist"):
        return None
    items: list[Any] = column.tolist()
    is_time = type(column) is _ARRAY and column.dtype.kind in "mM"  # These would pass as ints.
    return None if is_time else items


def _is_usual(side: int, score: float, weight: float) -> bool:
    return side >= 0 and score == score and 0 < weight <= _MAX_WEIGHT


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
        self._sides: dict[object, int] = {self._positive: 1}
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

    def _side_of(self, y_true: Any) -> int:
        """1 for the positive label, 0 for the negative one, -1 for anything not yet checked."""
        # These are found much sooner as ints.
        if type(y_true) is bool:
            y_true = _INTS[y_true is True]
        elif type(y_true) is _NUMPY_BOOL:
            y_true = _INTS[y_true is _NUMPY_TRUE]
        elif type(y_true) is not int and type(y_true) is not str:
            return self._side_of_other(y_true)
        return self._sides.get(y_true, -1)

    def _side_of_other(self, y_true: Any) -> int:
        try:
            side: int = self._sides.get(y_true, -1)
        except TypeError:
            return -1
        return self._side_of(y_true.item()) if side < 0 and _is_lone_tensor(y_true) else side

    def _score_of(self, y_pred: Any) -> float:
        """The score, or NaN for anything not yet checked."""
        return _number(y_pred.get(self._positive) if type(y_pred) is dict else y_pred)

    def _try_update(self, y_true: Any, y_pred: Any, w: Any, guarded: bool) -> bool:
        score = self._score_of(y_pred)
        weight = _number(w)
        side = self._side_of(y_true)
        # No Python runs below this line when compiled, so no other thread does.
        if not _is_usual(side, score, weight):
            return False
        if self._bins.room == 0 or (self._guard.busy and not guarded):
            return False
        self._count(side, score, weight)
        return True

    def _count(self, side: int, score: float, weight: float) -> None:
        self._count_cell(side, score, weight, 1)
        row = self._bins.add(side, score, weight)
        if self._pairs is not None:
            self._follow(row, side, weight)

    def _count_cell(self, side: int, score: float, weight: float, sign: int) -> int:
        cell = 2 * side + (score >= self._cut)
        self._samples[cell] += sign
        self._weights[cell] += sign * weight
        self._squares[cell] += sign * weight * weight
        self._outside += sign * ((score < _LOWEST) | (score > _HIGHEST))
        self._changes += 1
        return cell

    def _follow(self, row: int, side: int, weight: float) -> None:
        if not (self._is_read_often() and self._pairs.follow(row, side, weight)):
            self._pairs = None

    def _is_read_often(self) -> bool:
        """Whether following each change since the last read costs less than a fresh count."""
        patience: int = 256 + self._bins.used // 4
        return self._read_at >= 0 and self._changes - self._read_at <= patience

    def _note_read(self) -> bool:
        """Note a fresh count of pairs, and say whether a running one would pay."""
        often = self._pairs is not None or (
            self._read_at != self._changes and self._is_read_often()
        )
        self._read_at = self._changes
        return often

    def _add(self, side: int, score: float, weight: float) -> None:
        """Count a checked sample. The caller holds the guard."""
        if weight:
            if self._bins.room == 0:
                self._make_room(1)
            self._count(side, score, weight)

    def _add_one(self, side: int, score: float, weight: float) -> None:
        """`_add`, for callers that are not compiled."""
        self._add(side, score, weight)

    def update_many(self, y_true: Any, y_pred: Any, w: Any = None) -> None:
        """Count a batch given as lists, NumPy, pandas, Polars or Arrow arrays, or tensors.

        The result is that of calling `update` on each row. If a row is bad, none is counted.
        """
        if not (_COMPILED and self._try_small_batch(y_true, y_pred, w)):
            self._update_many_checked(y_true, y_pred, w)

    def _try_small_batch(self, y_true: Any, y_pred: Any, w: Any) -> bool:
        """Count a few usual rows without the fixed cost of checking them with NumPy."""
        labels = _few(y_true)
        if labels is None:
            return False
        size = len(labels)
        predictions = _few(y_pred)
        given = labels if w is None else _few(w)
        if predictions is None or given is None or not len(predictions) == len(given) == size:
            return False
        sides = [0] * 128
        scores = [0.0] * 128
        weights = [0.0] * 128
        changes = self._changes
        for index in range(size):
            sides[index] = self._side_of(labels[index])
            scores[index] = self._score_of(predictions[index])
            weights[index] = 1.0 if w is None else _number(given[index])
            if not _is_usual(sides[index], scores[index], weights[index]):
                return False
        if self._bins.room < size or self._guard.busy or self._changes != changes:
            return False
        for index in range(size):
            self._count(sides[index], scores[index], weights[index])
        return True

    def _add_many(self, sides: Any, scores: Any, weights: Any) -> None:
        """Count checked samples; `weights` may be None. The caller holds the guard."""
        if len(scores) <= _CHUNK:
            self._add_rows(
                sides if _COMPILED else sides.tolist(), _floats(scores), _floats(weights)
            )
            return
        for start in range(0, len(scores), _CHUNK):
            rows = slice(start, start + _CHUNK)
            self._add_many(sides[rows], scores[rows], None if weights is None else weights[rows])

    def _add_rows(self, sides: Any, scores: Any, weights: Any) -> None:
        self._bins.warm(len(scores))
        for index in range(len(scores)):
            weight = 1.0 if weights is None else weights[index]
            if weight:
                if self._bins.room == 0:
                    self._make_room(len(scores) - index)
                self._count(sides[index] != 0, scores[index], weight)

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
        cell = self._count_cell(side, score, weight, -1)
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
        if not (_COMPILED and self._try_revert(y_true, y_pred, w)):
            self._revert_checked(y_true, y_pred, w)
        if self._worn:
            self._recount_cells()

    def _try_revert(self, y_true: Any, y_pred: Any, w: Any) -> bool:
        score = self._score_of(y_pred)
        weight = _number(w)
        side = self._side_of(y_true)
        if self._guard.busy or not _is_usual(side, score, weight) or not self._bins.is_exact():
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

    def roc_auc(self, max_fpr: float | None = None) -> float:
        """The chance that a positive scores above a negative, with ties counting half.

        With `max_fpr`, the area up to that false positive rate, scaled so that chance gives 0.5.
        """
        if _COMPILED and max_fpr is None and not self._guard.busy:
            share = self._running_share()
            if share == share:
                return share
        return self._guarded_auc(max_fpr)

    def _running_share(self) -> float:
        """The share of pairs won, or NaN if there is no running count or it cannot tell."""
        if self._pairs is None or self._pairs.is_spent():
            return _NAN
        self._read_at = self._changes
        pairs: float = self._pairs.total(0) * self._pairs.total(1)
        won: float = self._pairs.pairs_won()
        return min(won / pairs, 1.0) if pairs > 1e-250 else _NAN

    def _counted_share(self, keep: bool) -> float:
        """`_running_share`, starting a count if there is none. The caller holds the guard."""
        if self._pairs is None or self._pairs.is_spent():
            self._pairs = self._new_pairs()
        share = self._running_share()
        if not keep:
            self._pairs = None
        return share

    def _new_pairs(self) -> Pairs:
        return Ranks(self._bins) if self._bins.is_exact() else PairTree(self._bins)

    def _guarded_auc(self, max_fpr: float | None) -> float:
        raise NotImplementedError

    def _update_checked(self, y_true: Any, y_pred: Any, w: Any) -> None:
        raise NotImplementedError

    def _update_many_checked(self, y_true: Any, y_pred: Any, w: Any) -> None:
        raise NotImplementedError

    def _revert_checked(self, y_true: Any, y_pred: Any, w: Any) -> None:
        raise NotImplementedError

    def _recount_cells(self) -> None:
        raise NotImplementedError

    def _make_room(self, coming: int) -> None:
        raise NotImplementedError
