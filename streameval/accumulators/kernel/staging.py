"""Samples of many classes that wait to be counted.

Counting them class by class keeps each histogram in the cache for its whole turn.
"""

from typing import Any

import numpy as np

_FEW = 256  # Samples that are not worth the fixed cost of a batch.
_MOST_CELLS = 1 << 22
_MOST_SAMPLES = 4096


class Stage:
    """A `block` with a row of scores for each tally, then one of true places and one of weights.

    Rows are `stride` apart, and their first `staged` cells are in use. The others are 0.
    """

    def __init__(self, tallies: list[Any]) -> None:
        self.tallies = tallies
        self.staged = 0
        self.reshape(1)

    def reshape(self, samples: int) -> None:
        """Flush, and make room for so many samples of the tallies that there are now."""
        self.flush()
        self.stride = samples | 1  # Rows at an even stride would compete for places in the cache.
        self.block: Any = np.zeros((len(self.tallies) + 2) * self.stride).data

    def most_samples(self) -> int:
        """How many may be left waiting."""
        return min(_MOST_SAMPLES, _MOST_CELLS // len(self.tallies)) | 1

    def open(self, true: int, weight: float) -> int:
        """Take a sample whose scores are all 0 so far, and return its column."""
        if self.staged == self.stride:
            self._make_way()
        self.block[len(self.tallies) * self.stride + self.staged] = true
        self.block[(len(self.tallies) + 1) * self.stride + self.staged] = weight
        self.staged += 1
        return self.staged - 1

    def _rows(self) -> Any:
        return np.asarray(self.block).reshape(-1, self.stride)

    def _make_way(self) -> None:
        if self.stride >= self.most_samples():
            self.flush()
            return
        wider = np.zeros((len(self.tallies) + 2, min(4 * self.stride, self.most_samples()) | 1))
        wider[:, : self.stride] = self._rows()
        self.block, self.stride = wider.ravel().data, wider.shape[1]

    def flush(self) -> None:
        """Count the staged samples."""
        staged, self.staged = self.staged, 0
        if staged >= _FEW:
            self._count_batch(self._rows()[:, :staged], len(self.tallies))
        elif staged:
            self._count_few(staged, len(self.tallies))

    def _count_few(self, staged: int, places: int) -> None:
        trues, weights = places * self.stride, (places + 1) * self.stride
        for place in range(places):
            one = self.tallies[place]
            for at in range(staged):
                score = self.block[place * self.stride + at]
                one._add(self.block[trues + at] == place, score, self.block[weights + at])
                self.block[place * self.stride + at] = 0.0
        for at in range(staged):
            self.block[trues + at] = self.block[weights + at] = 0.0

    def _count_batch(self, rows: Any, places: int) -> None:
        trues = rows[places].astype(np.int32)
        weights = None if (rows[places + 1] == 1).all() else rows[places + 1]
        for place in range(places):
            self.tallies[place]._add_many(trues == place, rows[place], weights)
        rows[:] = 0.0
