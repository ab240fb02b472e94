"""The scores of many classes, each against the rest.

Samples wait in a block and are then counted class by class, which keeps each histogram in the cache
for its whole turn.
"""

from __future__ import annotations

import numpy as np

from streameval.evaluators.binary.counts import BinaryCounts

_FEW = 64  # Samples that are not worth the fixed cost of a batch.
_MOST_CELLS = 1 << 22
_MOST_SAMPLES = 1 << 15  # Of those that wait between calls.


class Stage:
    """`BinaryCounts` for each place. A sample that gives a class no score gives it 0.

    Place 0 is a class that nobody has named, so a new class starts as a copy of it.
    """

    def __init__(self, by_place: list[BinaryCounts]) -> None:
        self._by_place = by_place
        self._waiting = 0
        self._allocate(1, len(by_place))

    def _allocate(self, samples: int, places: int) -> None:
        """Start a new block. It has a row for each place, whose unused cells are 0."""
        samples |= 1  # Rows of an even length would compete for places in the cache.
        block, trues = np.zeros((places, samples)), np.empty(samples, np.int32)
        weights = np.empty(samples)
        self._arrays = block, trues, weights
        self._block: memoryview[float] = memoryview(block)
        self._trues = memoryview(trues)
        self._weights: memoryview[float] = memoryview(weights)
        self._is_weighted = False

    def places(self) -> int:
        return len(self._by_place)

    def is_waiting(self) -> bool:
        return self._waiting > 0

    def counted(self) -> list[BinaryCounts]:
        """The counts by place, with no sample waiting."""
        self.flush()
        return self._by_place

    def extend(self, places: int) -> None:
        """Have counts for so many places."""
        self.flush()
        new = [self._by_place[0].copy() for _ in range(places - len(self._by_place))]
        self._allocate(1, places)
        self._by_place += new

    def reserve(self, samples: int) -> None:
        """Have a block that suits so many more samples."""
        places, size = len(self._by_place), len(self._trues)
        if self._waiting + samples > size:
            wanted = min(max(min(4 * size, _MOST_SAMPLES), samples), max(_MOST_CELLS // places, 1))
            self.flush()
            if wanted > size:
                self._allocate(wanted, places)

    def trim(self) -> None:
        """Give back a block that was reserved for a long batch."""
        if len(self._trues) > _MOST_SAMPLES + 1:
            self.flush()
            self._allocate(1, len(self._by_place))

    def open(self, true: int, weight: float) -> None:
        """Take a sample whose scores are all 0 so far."""
        if self._waiting == len(self._trues):
            self.flush()
        self._trues[self._waiting], self._weights[self._waiting] = true, weight
        self._is_weighted |= weight != 1
        self._waiting += 1

    def put(self, places: memoryview[int], scores: memoryview[float], count: int) -> None:
        """Give the last sample its first `count` scores."""
        for index in range(count):
            self._block[places[index], self._waiting - 1] = scores[index]

    def flush(self) -> None:
        waiting, self._waiting = self._waiting, 0
        if waiting >= _FEW:
            self._count_by_batch(waiting)
            return
        for place in range(len(self._by_place) if waiting else 0):
            counts = self._by_place[place]
            for at in range(waiting):
                counts.add(self._trues[at] == place, self._block[place, at], self._weights[at])
                self._block[place, at] = 0.0

    def _count_by_batch(self, waiting: int) -> None:
        block, trues, weights = self._arrays
        trues, is_free = trues[:waiting], True
        given = weights[:waiting] if self._is_weighted else None
        for place in range(len(self._by_place)):
            counts = self._by_place[place]
            sides = (trues == place).view(np.uint8)
            is_free &= counts.add_many(sides, block[place, :waiting], given)
        if is_free:
            block[:, :waiting], self._is_weighted = 0.0, False
        else:
            self._allocate(1, len(self._by_place))
