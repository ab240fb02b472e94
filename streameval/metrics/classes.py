"""Metrics of many classes' counts.

These are loops rather than array expressions: compiled, a read costs less than one NumPy call.
"""

from __future__ import annotations

from streameval.metrics.counts import f_score

HITS, MISSES, FALSE_ALARMS = range(3)  # A class's TP, FN and FP.

_HITS, _MISSES, _FALSE_ALARMS = HITS, MISSES, FALSE_ALARMS  # As C numbers.
_NAN = float("nan")


class ClassCounts:
    """The formulas, for a table of weights with a row for each class and row 0 for their sum.

    Sums run over the rows in `order`, so that they do not depend on which class came first.
    """

    def __init__(self, weights: memoryview[float], order: memoryview[int]) -> None:
        self._weights = weights
        self._order = order

    def outcomes(self, row: int) -> tuple[float, float, float]:
        """A class's TP, FN and FP."""
        weights = self._weights
        return weights[row, _HITS], weights[row, _MISSES], weights[row, _FALSE_ALARMS]

    def support(self, row: int) -> float:
        return self._weight(row, _MISSES)

    def f_score(self, row: int, recall_share: float, cost: float = 1.0) -> float:
        """Each mistake counts `cost` times. F1 with a `cost` of 2 is the IoU."""
        fp, fn = self._weights[row, _FALSE_ALARMS], self._weights[row, _MISSES]
        return f_score(self._weights[row, _HITS], cost * fp, cost * fn, recall_share)

    def pooled(self, recall_share: float, cost: float) -> float:
        """The `f_score` of the summed counts of the classes."""
        tp = fp = fn = 0.0
        for index in range(len(self._order)):
            row = self._order[index]
            tp += self._weights[row, _HITS]
            fp += self._weights[row, _FALSE_ALARMS]
            fn += self._weights[row, _MISSES]
        return f_score(tp, cost * fp, cost * fn, recall_share)

    def _weight(self, row: int, errors: int) -> float:
        """A class's weight as the label, with its misses, or as the prediction."""
        return self._weights[row, _HITS] + self._weights[row, errors]

    def average(self, recall_share: float, weighted: bool, cost: float = 1.0) -> float:
        """The mean `f_score` of the classes that occur, with an undefined one counting as 0."""
        total = weights = 0.0
        for index in range(len(self._order)):
            row = self._order[index]
            weight = self._weight(row, _MISSES)
            if not weighted:
                weight = weight + self._weight(row, _FALSE_ALARMS) > 0
            if self._weights[row, _HITS]:
                total += weight * self.f_score(row, recall_share, cost)
            weights += weight
        return total / weights if weights else _NAN

    def mean(self, values: list[float], weighted: bool) -> float:
        """The mean of a value for each row, over the classes that occur as a label."""
        total = weights = 0.0
        for index in range(len(self._order)):
            row = self._order[index]
            if self._weight(row, _MISSES):
                weight = self._weight(row, _MISSES) if weighted else 1.0
                total += weight * values[row]
                weights += weight
        return total / weights if weights else _NAN

    def balanced_accuracy(self) -> float:
        return self.mean([self.f_score(row, 1.0) for row in range(len(self._weights))], False)

    def _mismatch(self, one: int, other: int) -> float:
        """The chance that two independent draws differ, each of a label or of a prediction.

        Summed pair by pair, since 1 minus the chance of a match loses its digits near 0.
        """
        total = self._weight(0, _MISSES)
        chance = ones = others = 0.0
        for index in range(len(self._order) if total else 0):
            first = self._weight(self._order[index], one) / total
            second = self._weight(self._order[index], other) / total
            chance += first * others + second * ones
            ones += first
            others += second
        return chance

    def _error_rate(self) -> float:
        return self._weights[0, _MISSES] / self._weight(0, _MISSES)

    def mcc(self) -> float:
        labels = self._mismatch(_MISSES, _MISSES)
        spread: float = (labels * self._mismatch(_FALSE_ALARMS, _FALSE_ALARMS)) ** 0.5
        if not spread:
            return _NAN
        beyond_chance = self._mismatch(_MISSES, _FALSE_ALARMS) - self._error_rate()
        return max(-1.0, min(beyond_chance / spread, 1.0))

    def cohen_kappa(self) -> float:
        by_chance = self._mismatch(_MISSES, _FALSE_ALARMS)
        return 1 - self._error_rate() / by_chance if by_chance else _NAN
