"""Metrics of many classes' counts.

These are loops rather than array expressions: compiled, a read costs less than one NumPy call.
"""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

CLASS_CELLS = 6

_WIDTH = CLASS_CELLS
_NAN = float("nan")
_EPSILON = sys.float_info.epsilon
_STEPS = 2.0**46  # A loss is under 64, so a whole number of these steps is exact.
_STEP = 1 / _STEPS


class ClassCounts:
    """A row for each class, and row 0 for the sum of them all.

        0 TP   1 FN   2 FP   3, 4, 5 the samples behind those weights

    Sums run over the rows in `order`, so that they do not depend on which class came first.
    """

    def __init__(self) -> None:
        self.array = np.zeros((0, _WIDTH))
        self.reserve(1)
        self.arrange(np.zeros(0, np.int64))

    def reserve(self, rows: int) -> None:
        array = np.zeros((rows, _WIDTH))
        array[: len(self.array)] = self.array
        self.array = array
        self.sums: Any = array.ravel().data

    def arrange(self, order: Any) -> None:
        self.order: Any = order.data

    def share(self, row: int, fp_cost: float, fn_cost: float) -> float:
        """``TP / (TP + fp_cost * FP + fn_cost * FN)``, which is precision, recall or an F score."""
        tp: float = self.sums[row * _WIDTH]
        errors: float = (
            fn_cost * self.sums[row * _WIDTH + 1] + fp_cost * self.sums[row * _WIDTH + 2]
        )
        return tp / (tp + errors) if tp + errors else _NAN

    def accuracy(self) -> float:
        return self.share(0, 0.0, 1.0)

    def _weight(self, row: int, errors: int) -> float:
        """A class's weight as the label (`errors` is 1) or as the prediction (2)."""
        weight: float = self.sums[row * _WIDTH] + self.sums[row * _WIDTH + errors]
        return weight

    def average(self, fp_cost: float, fn_cost: float, weighted: bool) -> float:
        """The mean `share` of the classes that occur, with an undefined one counting as 0."""
        total = weights = 0.0
        for index in range(len(self.order)):
            row = self.order[index]
            weight = self._weight(row, 1)
            if not weighted:
                weight = weight + self._weight(row, 2) > 0
            if self.sums[row * _WIDTH]:
                total += weight * self.share(row, fp_cost, fn_cost)
            weights += weight
        return total / weights if weights else _NAN

    def mean(self, read: Callable[[Any], float], items: list[Any], weighted: bool) -> float:
        """The mean of ``read(items[row])`` over the classes that occur as a label."""
        total = weights = 0.0
        for index in range(len(self.order)):
            row = self.order[index]
            if self._weight(row, 1):
                weight = self._weight(row, 1) if weighted else 1.0
                value = read(items[row])
                total += weight * value
                weights += weight
        return total / weights if weights else _NAN

    def balanced_accuracy(self) -> float:
        total = labels = 0.0
        for index in range(len(self.order)):
            row = self.order[index]
            if self._weight(row, 1):
                total += self.share(row, 0.0, 1.0)
                labels += 1
        return total / labels if labels else _NAN

    def _mismatch(self, one: int, other: int) -> float:
        """The chance that two independent draws differ, each of a label (1) or a prediction (2).

        Summed pair by pair, since 1 minus the chance of a match loses its digits near 0.
        """
        total = self._weight(0, 1)
        chance = ones = others = 0.0
        for index in range(len(self.order) if total else 0):
            first = self._weight(self.order[index], one) / total
            second = self._weight(self.order[index], other) / total
            chance += first * others + second * ones
            ones += first
            others += second
        return chance

    def _error_rate(self) -> float:
        wrong: float = self.sums[1]
        return wrong / self._weight(0, 1)

    def mcc(self) -> float:
        spread: float = (self._mismatch(1, 1) * self._mismatch(2, 2)) ** 0.5
        if not spread:
            return _NAN
        return max(-1.0, min((self._mismatch(1, 2) - self._error_rate()) / spread, 1.0))

    def cohen_kappa(self) -> float:
        by_chance = self._mismatch(1, 2)
        return 1 - self._error_rate() / by_chance if by_chance else _NAN


class LossSum:
    """The weighted sum of log losses, as a whole part and a fraction.

    Each loss is rounded to a fixed step, so with whole weights no sum depends on its order.
    """

    def __init__(self) -> None:
        self.whole = self.fraction = 0.0

    def count(self, probability: float, weight: float) -> None:
        """Add the loss of a true class's probability. A negative weight takes it out again."""
        loss = -math.log(max(_EPSILON, min(probability, 1 - _EPSILON)))
        steps = int(loss * _STEPS + 0.5)
        loss = abs(weight) * (steps * _STEP)
        whole = math.floor(loss)
        sign = 1.0 if weight > 0 else -1.0
        self.add(sign * whole, sign * (loss - whole))

    def add(self, whole: float, fraction: float) -> None:
        self.fraction += fraction
        carry = (self.fraction >= 1) - (self.fraction < 0)
        self.fraction -= carry
        self.whole += whole + carry
        if self.whole < 0:  # Fractional weights may leave a little less than nothing.
            self.whole = self.fraction = 0.0
