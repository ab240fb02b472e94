"""All that is kept of samples of two classes: exact counts at one threshold, and a histogram."""

from __future__ import annotations

from typing import Any

from streameval.histogram.histogram import ScoreHistogram
from streameval.metrics.cancellation import is_cancelled
from streameval.metrics.counts import FN, FP, TN, TP
from streameval.metrics.scores import Floats, Sides

PROBABILITY_SLACK = 0.001

_TN, _FP, _FN, _TP = TN, FP, FN, TP  # As C numbers.
_LOWEST, _HIGHEST = -PROBABILITY_SLACK, 1 + PROBABILITY_SLACK
_NAN = float("nan")


def _is_outside(score: float) -> bool:
    return (score < _LOWEST) | (score > _HIGHEST)


class BinaryCounts:
    """The samples, weight and squared weight in each confusion cell, with scores cut at `cut`.

    It takes what `ScoreHistogram` does. It has no labels and no lock, so that an evaluator of many
    classes can keep one for each.
    """

    def __init__(self, cut: float, histogram: ScoreHistogram) -> None:
        self.cut = cut
        self.histogram = histogram
        self.samples = [0, 0, 0, 0]
        self.weights = [0.0, 0.0, 0.0, 0.0]
        self.squares = [0.0, 0.0, 0.0, 0.0]
        self.outside = 0  # Scores that cannot be probabilities.

    def size(self, side: int) -> int:
        """The samples of one class."""
        return self.samples[2 * side] + self.samples[2 * side + 1]

    def cells(self) -> tuple[float, float, float, float]:
        return self.weights[_TN], self.weights[_FP], self.weights[_FN], self.weights[_TP]

    def roc_auc(self) -> float:
        return self.histogram.roc_auc() if self.size(0) and self.size(1) else _NAN

    def average_precision(self) -> float:
        return self.histogram.average_precision() if self.size(1) else _NAN

    def _count_cell(self, cell: int, samples: int, weight: float) -> None:
        """Add samples that each have that weight, or take them out if `samples` is negative."""
        self.samples[cell] += samples
        self.weights[cell] += samples * weight
        self.squares[cell] += samples * weight * weight

    def _count(self, side: int, score: float, samples: int, weight: float) -> None:
        self._count_cell(2 * side + (score >= self.cut), samples, weight)
        self.outside += samples * _is_outside(score)

    def add(self, side: int, score: float, weight: float) -> None:
        self.histogram.add(side, score, weight)
        self._count(side, score, 1, weight)

    def add_many(self, sides: Sides, scores: Floats, weights: Floats | None) -> bool:
        """As `ScoreHistogram.add_many` does."""
        side_at = memoryview(sides)
        score_at: memoryview[float] = memoryview(scores)
        weight_at: memoryview[float] | None = None if weights is None else memoryview(weights)
        is_done = self.histogram.add_many(sides, scores, weights)
        if weight_at is None and self._weighs_one_each():
            self._count_unweighted(side_at, score_at)
        else:
            for row in range(len(score_at)):
                weight = 1.0 if weight_at is None else weight_at[row]
                self._count(side_at[row], score_at[row], 1, weight)
        return is_done

    def _weighs_one_each(self) -> bool:
        """If so, every sum is whole, and adding n to it rounds as adding 1 n times does."""
        same = 0
        for cell in range(4):
            same += self.samples[cell] == self.weights[cell] == self.squares[cell]
        return same == 4

    def _count_unweighted(self, sides: memoryview[int], scores: memoryview[float]) -> None:
        positives = flagged = hits = 0
        cut, lowest, highest = self.cut, 0.0, 0.0
        for row in range(len(scores)):
            positives += sides[row]
            flagged += scores[row] >= cut
            hits += sides[row] & (scores[row] >= cut)
            lowest, highest = min(lowest, scores[row]), max(highest, scores[row])
        outside = 0
        for row in range(len(scores) if _is_outside(lowest) or _is_outside(highest) else 0):
            outside += _is_outside(scores[row])
        self._count_cell(_TP, hits, 1.0)
        self._count_cell(_FP, flagged - hits, 1.0)
        self._count_cell(_FN, positives - hits, 1.0)
        self._count_cell(_TN, len(scores) - positives - flagged + hits, 1.0)
        self.outside += outside

    def remove(self, side: int, score: float, weight: float) -> bool:
        """Take out a sample, and say whether it was there."""
        if not self.histogram.remove(side, score, weight):
            return False
        self._count(side, score, -1, weight)
        cell = 2 * side + (score >= self.cut)
        if self.samples[cell] == 0:
            self.weights[cell] = self.squares[cell] = 0.0
        elif is_cancelled(self.squares[cell], weight * weight):
            self._recount(side)
        return True

    def _recount(self, side: int) -> None:
        rows = self.histogram.exact_rows(side)
        for cell in range(2 * side, 2 * side + 2):
            self.weights[cell] = self.squares[cell] = 0.0
        for score, samples, weight in rows:
            cell = 2 * side + (score >= self.cut)
            self.weights[cell] += weight
            self.squares[cell] += weight * weight / samples

    def sums(self) -> dict[str, Any]:
        """Everything but the histogram, as it is stored."""
        return {
            "samples": list(self.samples),
            "weights": list(self.weights),
            "squares": list(self.squares),
            "outside": self.outside,
        }

    def add_sums(self, sums: dict[str, Any]) -> None:
        for cell in range(4):
            self.samples[cell] += sums["samples"][cell]
            self.weights[cell] += sums["weights"][cell]
            self.squares[cell] += sums["squares"][cell]
        self.outside += sums["outside"]

    def merge(self, other: BinaryCounts) -> None:
        sums = other.sums()
        self.histogram.merge(other.histogram)
        self.add_sums(sums)

    def copy(self) -> BinaryCounts:
        twin = BinaryCounts(self.cut, self.histogram.copy())
        twin.add_sums(self.sums())
        return twin
