"""The part of a confusion matrix that runs for every sample, and for every quick read."""

from typing import Any

import numpy as np

from streameval.accumulators.kernel import guard, inputs
from streameval.accumulators.kernel.cells import Cells
from streameval.accumulators.kernel.guard import Guard
from streameval.metrics.classes import ClassCounts

_COMPILED = guard.COMPILED
_MAX_WEIGHT = inputs.MAX_WEIGHT
_ARRAY = np.ndarray
_INT64 = np.dtype(np.int64)
_FEW = 4096
_NO_NUMBERS = np.zeros(0, np.int32)
_NO_TEXTS = np.zeros(1, np.int32).data
_NOTHING_FOUND = np.zeros((0, 2), np.int64)


def _is_small(column: Any) -> bool:
    if type(column) is _ARRAY:
        if column.dtype is not _INT64 or column.ndim != 1 or not column.flags.aligned:
            return False
    elif type(column) is not list:
        return False
    return 0 < len(column) <= _FEW


def _count_pairs(rows: Any, columns: Any, height: int, width: int) -> Any:
    """How often each pair of codes occurs. That is quicker to count than cells are."""
    counts: Any = np.zeros((height, width), np.int32).data
    for index in range(len(rows)):
        counts[rows[index, 0], columns[index, 0]] += 1
    return counts


class ClassTally:
    """Cells for classes that have a *place*: a number from 1, in the order they came.

    It handles the usual sample by itself, and hands any other to the subclass to check.
    """

    def __init__(self) -> None:
        self._guard = Guard()
        self._found: Any = _NOTHING_FOUND

    def _start(self) -> None:
        self._places: dict[Any, int] = {}
        self._by_number: Any = _NO_NUMBERS  # The places of small ints, sooner than from the dict.
        self._texts: list[str] = [""]  # By hash. A dict's collisions would be mispredicted.
        self._by_text: Any = _NO_TEXTS
        self._cells = Cells()
        self._arranged = False  # Whether the counts know the order of the classes.

    def _admit(self, label: Any) -> int:
        place = self._places[label] = len(self._places) + 1
        self._cells.fit(place)
        self._arranged = False
        if type(label) is int and 0 <= label < max(_FEW, 4 * place):
            if label >= len(self._by_number):
                self._by_number = np.append(self._by_number, np.zeros(label + 16, np.int32)).data
            np.asarray(self._by_number)[label] = place
        elif type(label) is str:
            self._index_text(label)
        return place

    def _index_text(self, label: str) -> None:
        """Note where to find a new label, in a table that is sparse enough to have few clashes."""
        labels, size = [label], len(self._texts)
        if 16 * len(self._places) > size < _FEW:
            labels, size = list(self._places), max(4 * size, 256)
            self._texts, self._by_text = [""] * size, np.zeros(size, np.int32).data
        for text in labels:
            at = hash(text) & (size - 1)
            self._texts[at], self._by_text[at] = text, self._places[text]

    def _place_of_number(self, number: int) -> int:
        if 0 <= number < len(self._by_number) and self._by_number[number]:
            place: int = self._by_number[number]
            return place
        return self._places.get(number, 0)

    def _place_of(self, label: Any) -> int:
        """A label's place, or 0 for anything not yet checked."""
        if type(label) is str:
            at = hash(label) & (len(self._by_text) - 1)
            text, likely = label, self._texts[at]
            return self._by_text[at] if likely == text else self._places.get(label, 0)
        if type(label) is int and 0 <= label < 1_000_000:
            return self._place_of_number(label)
        return self._place_of_other(label)

    def _place_of_other(self, label: Any) -> int:
        try:
            place = self._places.get(label, 0)
        except TypeError:
            return 0
        return self._place_of(label.item()) if not place and inputs.is_lone_tensor(label) else place

    def _weight_of(self, w: Any) -> float:
        """The weight, or 0 for anything not yet checked."""
        weight: float = w if type(w) is float else inputs.number(w)
        return weight if 0 < weight <= _MAX_WEIGHT else 0.0

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Count one sample: its label, what the model gave for it, and its weight."""
        if not (_COMPILED and self._try_update(y_true, y_pred, w, False)):
            with self._guard:
                if not self._try_update(y_true, y_pred, w, True):
                    self._update_checked(y_true, y_pred, w)

    def _try_update(self, y_true: Any, y_pred: Any, w: Any, guarded: bool) -> bool:
        if self._guard.busy and not guarded:
            return False
        cells = self._cells
        weight = self._weight_of(w)
        true, predicted = self._place_of(y_true), self._place_of(y_pred)
        if not (weight and true and predicted):
            return False
        if guarded:
            cells.add(true, predicted, 1.0, weight, weight * weight)
            return True
        # A label's hash may have run Python, and so another thread. None runs below this line.
        if self._guard.busy or cells is not self._cells or not cells.has_room():
            return False
        cells.put(true, predicted, 1.0, weight, weight * weight)
        return True

    def _add_one(self, y_true: Any, y_pred: Any, w: float) -> None:
        """Count a checked sample whose classes have places. The caller holds the guard."""
        self._try_update(y_true, y_pred, w, True)

    def _has_room(self) -> bool:
        """Whether `_try_update` needs no guard for a usual sample."""
        return not self._guard.busy and self._cells.has_room()

    def _try_small_batch(self, y_true: Any, y_pred: Any) -> bool:
        """Count a few rows of known classes, without the fixed cost of checking them with NumPy.

        The caller holds the guard.
        """
        if not (self._look_up(y_true, 0) and self._look_up(y_pred, 1)):
            return False
        size, side = len(y_true), len(self._places) + 1
        if size != len(y_pred):
            return False
        if 4 * side * side < size:
            counts: Any = np.zeros((side, side), np.int32).data
            for row in range(size):
                counts[self._found[row, 0], self._found[row, 1]] += 1
            places: Any = np.arange(side).data
            self._cells.add_matrix(places, places, counts)
            return True
        for row in range(size):
            self._cells.add(self._found[row, 0], self._found[row, 1], 1.0, 1.0, 1.0)
        return True

    def _look_up(self, labels: Any, column: int) -> bool:
        """Put the places of a few labels in a column of `_found`, or say that one has none."""
        if not _is_small(labels):
            return False
        size = len(labels)
        if size > len(self._found):
            self._found = np.empty((size, 2), np.int64).data
        if type(labels) is list:
            for row in range(size):
                self._found[row, column] = self._place_of(labels[row])
                if not self._found[row, column]:
                    return False
            return True
        numbers: Any = labels.data
        for row in range(size):
            self._found[row, column] = self._place_of_number(numbers[row])
            if not self._found[row, column]:
                return False
        return True

    def _try_revert(self, y_true: Any, y_pred: Any, w: Any) -> bool:
        """Take out a sample, if it is a usual one and is there. The caller holds the guard."""
        weight = self._weight_of(w)
        true, predicted = self._place_of(y_true), self._place_of(y_pred)
        if not (weight and true and predicted and self._cells.holds(true, predicted, weight)):
            return False
        self._cells.remove(true, predicted, weight)
        return True

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Undo an `update`."""
        with self._guard:
            if not self._try_revert(y_true, y_pred, w):
                self._revert_checked(y_true, y_pred, w)
            if not self._samples():
                self._clear()

    def _revert_one(self, y_true: Any, y_pred: Any, w: float) -> bool:
        """`_try_revert`, for callers that are not compiled."""
        return self._try_revert(y_true, y_pred, w)

    def _placed(self, labels: list[Any], codes: Any, weights: Any) -> Any:
        """Give a place to each label whose code is in a row with weight, and return the places."""
        places: Any = np.zeros(len(labels), np.int64).data
        left = len(labels)
        for row in range(len(codes)):
            if weights is None or weights[row]:
                for column in range(codes.shape[1]):
                    code = codes[row, column]
                    if code >= 0 and not places[code]:
                        places[code] = self._place_of(labels[code]) or self._admit(labels[code])
                        left -= 1
                if not left:
                    break
        return places

    def _add_pairs(self, labels: Any, trues: Any, predictions: Any, weights: Any) -> None:
        """Count checked samples, given as columns of codes into a pair of lists of labels."""
        rows = self._placed(labels[0], trues, weights)
        columns = self._placed(labels[1], predictions, weights)
        cells = self._cells
        if weights is None and len(rows) * len(columns) <= 2 * len(trues) < 1 << 31:
            cells.add_matrix(
                rows, columns, _count_pairs(trues, predictions, len(rows), len(columns))
            )
            return
        for index in range(len(trues)):
            weight = 1.0 if weights is None else weights[index]
            if weight:
                if not cells.has_room():
                    cells.make_room(len(trues) - index)
                true, predicted = rows[trues[index, 0]], columns[predictions[index, 0]]
                cells.put(true, predicted, 1.0, weight, weight * weight)

    def _samples(self) -> int:
        return int(self._cells.counts.sums[3] + self._cells.counts.sums[4])

    @property
    def n(self) -> int:
        """The number of samples, not counting those of weight 0."""
        with self._guard:
            return self._samples()

    def _counts(self) -> ClassCounts:
        """The counts, ready to read. The caller holds the guard."""
        if not self._arranged:
            self._arrange()
        return self._cells.counts

    def accuracy(self) -> float:
        """The share of samples that are predicted rightly."""
        if _COMPILED and not self._guard.busy:
            return self._cells.counts.accuracy()
        with self._guard:
            return self._cells.counts.accuracy()

    def _arrange(self) -> None:
        raise NotImplementedError

    def _clear(self) -> None:
        raise NotImplementedError

    def _update_checked(self, y_true: Any, y_pred: Any, w: Any) -> None:
        raise NotImplementedError

    def _revert_checked(self, y_true: Any, y_pred: Any, w: Any) -> None:
        raise NotImplementedError
