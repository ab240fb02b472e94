"""The table that every curve and score metric is computed from."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Sides = NDArray[np.uint8]  # 1 for a positive sample, and 0 for a negative one.


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """The weight of each class by rising score. A row is one exact score or one bin."""

    scores: Floats  # The score, or the middle of the bin.
    thresholds: Floats  # The lowest score that the row stands for.
    negatives: Floats
    positives: Floats
    # With `logits=True`, the table that it was made from.
    log_odds: ScoreTable | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        for column in self.scores, self.thresholds, self.negatives, self.positives:
            column.flags.writeable = False

    def tops(self, rows: Ints | int) -> Floats:
        """The highest score that each of `rows` stands for."""
        scores, lows = self.scores[rows], self.thresholds[rows]
        return np.asarray(
            scores + np.subtract(scores, lows, np.zeros_like(lows), where=scores > lows)
        )

    def flagged(self) -> tuple[Floats, Floats, Floats]:
        """``(fp, tp, thresholds)`` as the threshold falls, starting with nothing flagged."""
        size = len(self.scores) + 1
        fp, tp, thresholds = np.zeros(size), np.zeros(size), np.empty(size)
        self.negatives[::-1].cumsum(out=fp[1:])
        self.positives[::-1].cumsum(out=tp[1:])
        thresholds[0], thresholds[1:] = np.inf, self.thresholds[::-1]
        return fp, tp, thresholds


EMPTY = ScoreTable(*np.empty((4, 0)))


def view(array: Floats) -> memoryview[float]:
    """An array for a loop. Uncompiled, that must get Python's numbers from it, not NumPy's."""
    return memoryview(array)


def rescaled(weights: Floats) -> Floats:
    """Weights times a power of two, which is exact, so that products of them cannot underflow."""
    total = float(weights.sum())
    return weights if total > 1e-100 else np.ldexp(weights, -math.frexp(total)[1])


def shares(weights: Floats, total: float) -> Floats:
    """Weights as shares of their total, or NaN if there is none."""
    return weights / total if total else np.full_like(weights, np.nan)


def mean(values: Floats, weights: Floats) -> float:
    total = weights.sum()
    return float((values * weights).sum() / total) if total else math.nan
