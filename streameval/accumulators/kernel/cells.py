"""The cells of a confusion matrix, in a hash table: most cells of a large matrix are empty.

Classes are numbered from 1. A slot is four floats, and is named by the offset of its first.

    0 key, or 0 if the slot is free   1 samples   2 weight   3 sum of squared weights
"""

from typing import Any

import numpy as np

from streameval.metrics.classes import CLASS_CELLS, ClassCounts

_WIDTH = 4
_CLASS_CELLS = CLASS_CELLS
_KEY_BITS = 24
_KEY_MASK = (1 << 24) - 1
_GOLDEN = 0x9E3779B97F4A7C15
_WORD = 0xFFFFFFFFFFFFFFFF


class Cells:
    """The cells, and each class's `counts`. The caller must `fit` the classes that it names.

    Once the table is as large as the whole matrix, each cell has a slot of its own.
    """

    def __init__(self) -> None:
        self.counts = ClassCounts()
        self.side_bits = 0
        self.slack = 0.0
        self.slots: Any = np.zeros(_WIDTH).data
        self.used = 0
        self.fit(1)

    def fit(self, classes: int) -> None:
        if classes > 1 << self.side_bits or not self.side_bits:
            while classes > 1 << self.side_bits or self.side_bits < 2:
                self.side_bits += 1
            self.counts.reserve((1 << self.side_bits) + 1)
            self._move(2 * self.used)

    def _held(self) -> int:
        held = 0
        for index in range(len(self.slots) // _WIDTH):
            held += self.slots[index * _WIDTH + 1] != 0
        return held

    def _move(self, cells: int) -> None:
        """Move to a table with room for so many cells, leaving the emptied ones behind."""
        bits = 4
        while 1 << bits < 2 * cells and bits < 2 * self.side_bits:
            bits += 1
        old = self.slots
        self.slots = np.zeros(_WIDTH << bits).data
        self.shift = 64 - bits
        self.last_slot = (_WIDTH << bits) - 1
        self.is_whole = bits == 2 * self.side_bits
        self.limit = 2 << bits if self.is_whole else 1 << (bits - 1)
        self.used = 0
        for index in range(len(old) // _WIDTH):
            if old[index * _WIDTH + 1]:
                key = int(old[index * _WIDTH])
                slot = self._slot(key >> _KEY_BITS, key & _KEY_MASK)
                for cell in range(_WIDTH):
                    self.slots[slot + cell] = old[index * _WIDTH + cell]
                self.used += 1

    def _slot(self, true: int, predicted: int) -> int:
        """The slot that holds a cell, or the free one where it belongs."""
        if self.is_whole:
            return (((true - 1) << self.side_bits) + predicted - 1) * _WIDTH
        key = true << _KEY_BITS | predicted
        slot = (((key * _GOLDEN) & _WORD) >> self.shift) * _WIDTH
        while self.slots[slot] * (self.slots[slot] - key):  # One branch for "free or the same".
            slot = (slot + _WIDTH) & self.last_slot
        return slot

    def make_room(self, coming: int) -> None:
        """Grow, and further at once if many more samples are about to come."""
        held = self._held()
        self._move(max(2 * held, min(held + coming, 8 * held)))

    def has_room(self) -> bool:
        return self.used < self.limit

    def add(self, true: int, predicted: int, samples: float, weight: float, square: float) -> None:
        if not self.has_room():
            self.make_room(1)
        self.put(true, predicted, samples, weight, square)

    def put(self, true: int, predicted: int, samples: float, weight: float, square: float) -> None:
        """`add`, for a caller that knows there is room."""
        slot = self._slot(true, predicted)
        self.used += self.slots[slot] == 0
        self.slots[slot] = true << _KEY_BITS | predicted
        self.slots[slot + 1] += samples
        self.slots[slot + 2] += weight
        self.slots[slot + 3] += square
        self._count(true, predicted, samples, weight)

    def _count(self, true: int, predicted: int, samples: float, weight: float) -> None:
        wrong = true != predicted
        self._tally(true * _CLASS_CELLS + wrong, samples, weight)
        self._tally(wrong, samples, weight)
        self._tally(predicted * _CLASS_CELLS + 2, samples * wrong, weight * wrong)

    def _tally(self, at: int, samples: float, weight: float) -> None:
        self.counts.sums[at] += weight
        self.counts.sums[at + 3] += samples

    def holds(self, true: int, predicted: int, weight: float) -> bool:
        """Whether a cell can have a sample of this weight in it."""
        slot = self._slot(true, predicted)
        left: float = self.slots[slot + 2] - weight
        # Rounding in a cell is small beside the most that it can ever have held.
        self.slack = max(self.slack, 1e-12 * (self.counts.sums[0] + self.counts.sums[1]))
        if self.slots[slot + 1] == 1:
            return abs(left) <= self.slack + 1e-9 * weight
        return left > 0

    def remove(self, true: int, predicted: int, weight: float) -> None:
        """Take out a sample that the cell `holds`."""
        slot = self._slot(true, predicted)
        samples = self.slots[slot + 1] - 1
        left = self.slots[slot + 2] - weight if samples else 0.0
        square = self.slots[slot + 3] - weight * weight
        self.slots[slot + 1] = samples
        self.slots[slot + 2] = left
        self.slots[slot + 3] = max(square, left * left / samples) if samples else 0.0
        self._count(true, predicted, -1.0, -weight)
        wrong = true != predicted
        worn = self._is_worn(true * _CLASS_CELLS + wrong, weight) | self._is_worn(wrong, weight)
        if worn | (wrong and self._is_worn(predicted * _CLASS_CELLS + 2, weight)):
            self._recount()

    def _is_worn(self, at: int, removed: float) -> bool:
        """Make a sum of no samples 0, and say whether subtraction has eaten any other's digits."""
        if self.counts.sums[at + 3] == 0:
            self.counts.sums[at] = 0.0
            return False
        left: float = self.counts.sums[at]
        return left < 1e-6 * removed

    def _recount(self) -> None:
        for index in range(len(self.counts.sums)):
            self.counts.sums[index] = 0.0
        for index in range(len(self.slots) // _WIDTH):
            slot = index * _WIDTH
            if self.slots[slot + 1]:
                key = int(self.slots[slot])
                self._count(
                    key >> _KEY_BITS, key & _KEY_MASK, self.slots[slot + 1], self.slots[slot + 2]
                )

    def entries(self) -> tuple[Any, Any, Any]:
        """Copies of the cells with samples, in no order: true, predicted, and cells 1 to 3."""
        slots = np.asarray(self.slots).reshape(-1, _WIDTH)
        slots = slots.take((slots[:, 1] != 0).nonzero()[0], axis=0)
        keys = slots[:, 0].astype(np.int64)
        return keys >> _KEY_BITS, keys & _KEY_MASK, slots[:, 1:]

    def _reserve(self, cells: int) -> None:
        if self.used + cells > self.limit and not self.is_whole:
            self._move(self.used + max(self.used, cells))

    def add_entries(self, trues: Any, predictions: Any, mass: Any) -> None:
        # All at once: entries in the order of their hash would pile up in a smaller table.
        self._reserve(len(trues))
        for index in range(len(trues)):
            self.put(
                trues[index], predictions[index], mass[index, 0], mass[index, 1], mass[index, 2]
            )

    def add_matrix(self, trues: Any, predictions: Any, counts: Any) -> None:
        """Add counts of samples that weigh 1, with the class of each row and of each column."""
        filled = 0
        for row in range(len(trues)):
            for column in range(len(predictions)):
                filled += counts[row, column] != 0
        self._reserve(filled)
        for row in range(len(trues)):
            for column in range(len(predictions)):
                count = counts[row, column]
                if count:
                    self.put(trues[row], predictions[column], count, count, count)
