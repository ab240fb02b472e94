"""How far the probability of the predicted class is from the share of right predictions."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

BINS = 300  # Its divisors include the usual numbers of bins: 10, 15, 20, 25, 50 and 100.

_BINS = BINS  # As a C number.
_NAN = float("nan")
_STEPS = 2.0**22  # With whole weights, sums of such steps are exact up to two billion samples.
_STEP = 1 / _STEPS
_MOST_CANCELLED = 1e9  # A sum keeps enough digits unless it has lost so many times what is left.


class ConfidenceGaps:
    """For each even bin of confidence, the weighted sum of "was right" less the confidence.

    Sums that are not known are marked by a NaN in the first, which any merge passes on.
    """

    def __init__(self, are_log_odds: bool) -> None:
        self._are_log_odds = are_log_odds
        self._gaps: memoryview[float] = memoryview(np.zeros(_BINS))
        self._heaviest = 0.0  # Of the samples that have been removed.

    def count(self, top: float, is_right: bool, weight: float) -> None:
        """Add a sample by its top score. One on an edge is in the lower bin, as for two classes."""
        confidence = 1 / (1 + math.exp(min(-top, 700.0))) if self._are_log_odds else top
        confidence = max(0.0, min(confidence, 1.0))
        steps, at = int(confidence * _STEPS + 0.5), int(confidence * _BINS - 1e-9)
        self._gaps[at] += weight * (is_right - steps * _STEP)

    def remove(self, top: float, is_right: bool, weight: float, left: float) -> None:
        """Take out a sample. `left` is the weight of all the others."""
        self.count(top, is_right, -weight)
        self._heaviest = max(self._heaviest, weight)
        if left == 0:
            self._heaviest = 0.0
            for at in range(_BINS):
                self._gaps[at] = 0.0
        elif self._heaviest > _MOST_CANCELLED * left:
            self._gaps[0] = _NAN

    def total(self, n_bins: int) -> float:
        """The sum of the sizes of the gaps, in `n_bins` even bins."""
        if operator.index(n_bins) < 1 or BINS % n_bins:
            raise ValueError(
                f"n_bins is {n_bins!r}: expected a divisor of {BINS}, such as 10, 15, 20 or 100"
            )
        return float(np.abs(np.asarray(self._gaps).reshape(n_bins, -1).sum(axis=1)).sum())

    def stored(self) -> dict[str, float] | None:
        """The sums that are not 0, by bin; or None if they are not known."""
        gaps = np.asarray(self._gaps)
        return None if np.isnan(gaps[0]) else {str(at): gaps.item(at) for at in gaps.nonzero()[0]}

    def add_stored(self, stored: dict[str, float] | None) -> None:
        if stored is None:
            self._gaps[0] = _NAN
            return
        gaps = np.asarray(self._gaps)
        for at, gap in stored.items():
            gaps[int(at)] += gap


def are_sound(stored: Any, weight: float) -> bool:
    """Whether `stored` can be the gaps of samples that have that weight."""
    return stored is None or (
        type(stored) is dict
        and all(int(at) in range(BINS) and abs(gap) <= 2 * weight for at, gap in stored.items())
    )
