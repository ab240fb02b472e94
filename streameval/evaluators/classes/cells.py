"""The cells of a confusion matrix, and their sums by class."""

from __future__ import annotations

import numpy as np

from streameval.inputs.columns import Codes
from streameval.metrics.cancellation import can_remove, is_cancelled
from streameval.metrics.classes import FALSE_ALARMS, HITS, MISSES, ClassCounts
from streameval.metrics.counts import f_score
from streameval.metrics.scores import Floats, Ints

_HITS, _MISSES, _FALSE_ALARMS = HITS, MISSES, FALSE_ALARMS  # As C numbers.
_GOLDEN = 0x9E3779B97F4A7C15
_UNSIGNED = 0xFFFFFFFFFFFFFFFF
_KEY_BITS = 24
_KEY_MASK = (1 << 24) - 1


class Cells:
    """The samples, weight and squared weight of each pair of a true and a predicted class.

    Classes are numbered from 1. Most cells of a large matrix are empty, so they are hashed into
    *slots*, until that would take as much memory as a slot for every cell. While every sample
    weighs 1, the samples stand in for both sums. `reserve` must come before samples are added.
    """

    def __init__(self, is_strict: bool = False) -> None:
        self.is_strict = is_strict  # Whether to refuse a removal that leaves a weight inexact.
        self._side_bits, self._used, self._limit = 2, 0, 0
        self._is_weighted = self._is_dense = False
        self._peak = 0.0  # The most that all cells have weighed when a sample was removed.
        self._counts: ClassCounts | None = None
        self._order: Ints | None = None
        self._keys = memoryview(np.zeros(0, np.int64))
        self._samples: memoryview[float] = memoryview(np.zeros(0))
        self._weights = self._squares = self._samples
        # By class and outcome, as `ClassCounts` has them.
        self._class_samples: memoryview[float] = memoryview(np.zeros((5, 3)))
        self._class_weights = self._class_samples
        self._move(0, 2, False)

    def n(self) -> int:
        return int(self._class_samples[0, _HITS] + self._class_samples[0, _MISSES])

    def weight(self) -> float:
        return self._class_weights[0, _HITS] + self._class_weights[0, _MISSES]

    def accuracy(self) -> float:
        return f_score(self._class_weights[0, _HITS], 0.0, self._class_weights[0, _MISSES], 1.0)

    def samples_with(self, place: int) -> float:
        """How many samples have a class as their label or their prediction."""
        samples = 0.0
        for outcome in range(3 if place < len(self._class_samples) else 0):
            samples += self._class_samples[place, outcome]
        return samples

    def counts(self, order: Ints) -> ClassCounts:
        if self._counts is None or order is not self._order:
            self._counts, self._order = ClassCounts(self._class_weights, memoryview(order)), order
        return self._counts

    def reserve(self, classes: int, cells: int, is_weighted: bool) -> None:
        """Make room for so many classes in all, and for so many more cells."""
        side_bits = self._side_bits
        while classes > 1 << side_bits:
            side_bits += 1
        if (
            side_bits > self._side_bits
            or is_weighted > self._is_weighted
            or (self._used + cells > self._limit and not self._is_dense)
        ):
            held = self._held()
            self._move(held + max(held, cells), side_bits, is_weighted or self._is_weighted)

    def _held(self) -> int:
        held = 0
        for slot in range(len(self._samples)):
            held += self._samples[slot] != 0
        return held

    def _move(self, cells: int, side_bits: int, is_weighted: bool) -> None:
        """Move to a table with room for so many cells, leaving the emptied ones behind."""
        bits = 3
        while 1 << bits < 2 * cells:
            bits += 1
        is_dense = bits + 1 >= 2 * side_bits
        size = 1 << (2 * side_bits if is_dense else bits)
        sums = np.zeros((3 if is_weighted else 1, size))
        by_class = np.zeros((2 if is_weighted else 1, (1 << side_bits) + 1, 3))
        by_class[0, : len(self._class_samples)] = self._class_samples
        by_class[len(by_class) - 1, : len(self._class_weights)] = self._class_weights
        keys = np.zeros(0 if is_dense else size, np.int64)
        trues, predictions, mass = self.entries()
        # Nothing below allocates much, so the table has moved whole or not at all.
        self._keys, self._samples = memoryview(keys), memoryview(sums[0])
        self._weights = memoryview(sums[1]) if is_weighted else self._samples
        self._squares = memoryview(sums[2]) if is_weighted else self._samples
        self._class_samples = memoryview(by_class[0])
        self._class_weights = memoryview(by_class[len(by_class) - 1])
        self._side_bits, self._is_weighted, self._is_dense = side_bits, is_weighted, is_dense
        self._shift, self._limit, self._used, self._counts = 64 - bits, size // 2, 0, None
        self._add_entries(memoryview(trues), memoryview(predictions), memoryview(mass), False)

    def _slot(self, true: int, predicted: int) -> int:
        """The slot that holds a cell, or the free one where it belongs."""
        if self._is_dense:
            return ((true - 1) << self._side_bits) + predicted - 1
        key = true << _KEY_BITS | predicted
        slot = ((key * _GOLDEN) & _UNSIGNED) >> self._shift
        while (self._keys[slot] != 0) & (self._keys[slot] != key):
            slot = (slot + 1) & (len(self._keys) - 1)
        return slot

    def _put(self, true: int, predicted: int, samples: float, weight: float, square: float) -> None:
        slot = self._slot(true, predicted)
        if not self._is_dense:
            self._used += self._keys[slot] == 0
            self._keys[slot] = true << _KEY_BITS | predicted
        self._samples[slot] += samples
        if self._is_weighted:
            self._weights[slot] += weight
            self._squares[slot] += square

    def _count(self, true: int, predicted: int, samples: float, weight: float) -> None:
        is_wrong = true != predicted  # As an index it is `HITS` or `MISSES`.
        self._class_samples[true, is_wrong] += samples
        self._class_samples[0, _HITS] += samples * (1 - is_wrong)  # An index would stall the next.
        self._class_samples[0, _MISSES] += samples * is_wrong
        self._class_samples[predicted, _FALSE_ALARMS] += samples * is_wrong
        if self._is_weighted:
            self._class_weights[true, is_wrong] += weight
            self._class_weights[0, is_wrong] += weight
            self._class_weights[predicted, _FALSE_ALARMS] += weight * is_wrong

    def add(self, true: int, predicted: int, weight: float) -> None:
        self._put(true, predicted, 1.0, weight, weight * weight)
        self._count(true, predicted, 1.0, weight)

    def add_many(
        self, rows: Codes, trues: Codes, columns: Codes, predictions: Codes, weights: Floats | None
    ) -> None:
        """Add samples whose classes are ``rows[trues]`` and ``columns[predictions]``."""
        row_of, column_of = memoryview(rows), memoryview(columns)
        true_at, predicted_at = memoryview(trues), memoryview(predictions)
        weight_at = None if weights is None else memoryview(weights)
        for index in range(len(true_at)):
            true, predicted = row_of[true_at[index]], column_of[predicted_at[index]]
            self.add(true, predicted, 1.0 if weight_at is None else weight_at[index])

    def trim(self) -> None:
        """Give back room that was reserved for a long batch, if it had few distinct cells."""
        if not self._is_dense and self._limit > 8 * self._used + 4096:
            try:  # noqa: SIM105 (`suppress` would run Python in the middle of a change.)
                self._move(2 * self._used, self._side_bits, self._is_weighted)
            except MemoryError:
                pass

    def holds(self, true: int, predicted: int, weight: float) -> bool:
        """Whether a cell can have a sample of this weight in it."""
        if not 0 < min(true, predicted) <= max(true, predicted) <= 1 << self._side_bits:
            return False
        slot = self._slot(true, predicted)
        self._peak = max(self._peak, self.weight())
        samples = self._samples[slot] if self._is_weighted or weight == 1 else 0.0
        return can_remove(samples, self._weights[slot], weight, self._peak, self.is_strict)

    def remove(self, true: int, predicted: int, weight: float) -> None:
        """Take out a sample that the cell `holds`."""
        self._put(true, predicted, -1.0, -weight, -weight * weight)
        self._count(true, predicted, -1.0, -weight)
        if not self._is_weighted:
            return
        slot, is_wrong = self._slot(true, predicted), true != predicted
        samples = self._samples[slot]
        left = self._weights[slot] = self._weights[slot] if samples else 0.0
        self._squares[slot] = max(self._squares[slot], left * left / samples) if samples else 0.0
        needs_recount = self._settle(true, is_wrong, weight) | self._settle(0, is_wrong, weight)
        if needs_recount | (is_wrong and self._settle(predicted, _FALSE_ALARMS, weight)):
            self._recount()

    def _settle(self, place: int, outcome: int, removed: float) -> bool:
        """Make a sum of no samples 0, and say whether any other has lost its digits."""
        if self._class_samples[place, outcome] == 0:
            self._class_weights[place, outcome] = 0.0
            return False
        return is_cancelled(self._class_weights[place, outcome], removed)

    def _recount(self) -> None:
        for place in range(len(self._class_samples)):
            for outcome in range(3):
                self._class_samples[place, outcome] = self._class_weights[place, outcome] = 0.0
        for slot in range(len(self._samples)):
            if self._samples[slot]:
                true, predicted = self._classes_at(slot)
                self._count(true, predicted, self._samples[slot], self._weights[slot])

    def _classes_at(self, slot: int) -> tuple[int, int]:
        if self._is_dense:
            return (slot >> self._side_bits) + 1, (slot & ((1 << self._side_bits) - 1)) + 1
        return self._keys[slot] >> _KEY_BITS, self._keys[slot] & _KEY_MASK

    def entries(self) -> tuple[Ints, Ints, Floats]:
        """The cells with samples, in no order: true, predicted, and a row of their three sums."""
        held = self._held()
        classes, mass = np.empty((2, held + 1), np.int64), np.empty((held + 1, 3))
        class_at, at = memoryview(classes), 0
        mass_at: memoryview[float] = memoryview(mass)
        for slot in range(len(self._samples) if held else 0):
            class_at[0, at], class_at[1, at] = self._classes_at(slot)
            mass_at[at, 0] = self._samples[slot]
            mass_at[at, 1], mass_at[at, 2] = self._weights[slot], self._squares[slot]
            at += self._samples[slot] != 0  # A branch would be mispredicted.
        return classes[0, :held], classes[1, :held], mass[:held]

    def matrix(self, numbers: Ints, size: int) -> np.ndarray:
        """The weights, with each class at its number, or left out if that is -1.

        They are ints while every sample weighs 1.
        """
        # What is left out goes to one more cell at the end.
        result = np.zeros(size * size + 1, np.float64 if self._is_weighted else np.int64)
        number_of, bits = memoryview(numbers), memoryview(result.view(np.int64))
        weights: memoryview[float] = memoryview(result.view(np.float64))
        for slot in range(len(self._samples)):
            true, predicted = self._classes_at(slot)
            if max(true, predicted) < len(number_of):
                row, column = number_of[true], number_of[predicted]
                at = row * size + column if min(row, column) >= 0 else size * size
                if self._is_weighted:
                    weights[at] = self._weights[slot]
                else:
                    bits[at] = int(self._samples[slot])
        return result[: size * size].reshape(size, size)

    def add_entries(self, trues: Ints, predictions: Ints, mass: Floats) -> None:
        """Add what `entries` gave. It reserves its own room."""
        classes = max(trues.max(initial=0), predictions.max(initial=0))
        self.reserve(classes, len(trues), (mass != mass[:, :1]).any())
        self._add_entries(memoryview(trues), memoryview(predictions), memoryview(mass), True)

    def _add_entries(
        self,
        trues: memoryview[int],
        predictions: memoryview[int],
        mass: memoryview[float],
        are_new: bool,
    ) -> None:
        for at in range(len(trues)):
            self._put(trues[at], predictions[at], mass[at, 0], mass[at, 1], mass[at, 2])
            if are_new:
                self._count(trues[at], predictions[at], mass[at, 0], mass[at, 1])
