"""Rows made by sorting samples, which is quicker than hashing them if no more are to come."""

from typing import Any

import numpy as np

from streameval.accumulators.kernel.bins import Bins
from streameval.accumulators.kernel.rounding import ROW_CELLS, Rounding

_WIDTH = ROW_CELLS
_LAST = 0x7FFFFFFFFFFFFFFF


class SortedRows(Rounding):
    """`used` exact rows in order of key, from samples that weigh 1, with the settings of `bins`."""

    def __init__(self, bins: Bins, sides: Any, scores: Any) -> None:
        super().__init__(bins.max_bins)
        keys = np.empty(len(scores) + 2, np.int64)
        split = self._split(bins, sides, scores, keys.data)
        keys[:split].sort()
        keys[split:].sort()
        self.totals = [split - 1.0, len(scores) + 1.0 - split]
        self.attach(np.zeros((len(scores) + 1) * _WIDTH, np.int64))
        self.used = self._merge(keys.data, split) // _WIDTH

    def _split(self, bins: Bins, sides: Any, scores: Any, keys: Any) -> int:
        """Put the negatives' keys before the place it returns, and the positives' from there on.

        Each class also gets one key that is higher than any other, to end its turn in the merge.
        """
        low, high = 0, len(keys) - 1
        for index in range(
            len(scores)
        ):  # No branch here or in the merge: it would be mispredicted.
            keys[low] = keys[high] = bins.key_of(scores[index])
            low += 1 - sides[index]
            high -= sides[index]
        keys[low] = keys[high] = _LAST
        return high

    def _merge(self, keys: Any, split: int) -> int:
        """Fill the rows, and return the last."""
        negative, positive, row, last = 0, split, 0, _LAST
        for _ in range(len(keys) - 2):
            side = keys[positive] < keys[negative]
            key = min(keys[negative], keys[positive])
            negative += 1 - side
            positive += side
            row += _WIDTH * (key != last)
            self.ints[row] = last = key
            self.floats[row + 2 + side] += 1
            self.floats[row + 4 + side] += 1
        return row
