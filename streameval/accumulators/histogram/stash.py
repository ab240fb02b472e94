"""The first batches of a histogram, kept as they came.

Many states get a few batches, are read or saved, and are dropped. For those, one sort costs half of
what hashing and compaction would. Anything else that happens to a stash counts its samples first,
in the order they came, so it never changes an answer.
"""

from typing import Any

import numpy as np

from streameval.accumulators.histogram.compaction import Level, fit
from streameval.accumulators.histogram.rows import UNLIMITED, Histogram
from streameval.accumulators.histogram.table import Table
from streameval.accumulators.kernel.rounding import ROW_CELLS
from streameval.accumulators.kernel.sorting import SortedRows

SHORTEST_BATCH = 200
MOST_SAMPLES = 1 << 16  # Counting them later must not stall one update for long.
_SMALL = 4096  # So few samples take little memory even if their scores repeat.


class Stash(Histogram):
    """To the kernel it looks full and rounded, so the kernel asks for room before it does more."""

    __slots__ = ("batches", "is_open", "size")

    def __init__(self, max_bins: int) -> None:
        super().__init__(max_bins)
        self.held = UNLIMITED + 1
        self.batches: list[tuple[Any, Any]] = []
        self.size = 0
        self.is_open = True  # Until it is read or copied, which may then follow every batch.

    def put(self, sides: np.ndarray, scores: np.ndarray) -> None:
        self.batches.append((sides.astype(np.uint8), scores.astype(np.float64)))
        self.size += len(scores)

    def _columns(self) -> tuple[memoryview, memoryview]:
        if len(self.batches) > 1:
            sides, scores = map(np.concatenate, zip(*self.batches, strict=True))
            self.batches = [(sides, scores)]
        [(sides, scores)] = self.batches
        return sides.data, scores.data

    def counted(self) -> Histogram:
        """A histogram that has taken the samples one by one."""
        histogram = Histogram(self.max_bins)
        sides, scores = self._columns()
        done = 0
        while (done := histogram.add_many(sides, scores, None, done)) < self.size:
            histogram = histogram.with_room(self.size - done)
        return histogram

    def settled(self) -> Level:
        self.is_open = False
        rows = SortedRows(self, *self._columns())
        level = fit(rows, np.arange(1, rows.used + 1) * ROW_CELLS, self.max_bins, 0)
        # What a crowded bin keeps depends on the order of the samples.
        return self.counted().settled() if level.crowded else level

    def with_room(self, coming: int) -> Histogram:
        histogram = self.counted()
        return histogram if histogram.room else histogram.with_room(coming)

    def merged(self, table: Table, dropped: int, max_bins: int) -> Histogram:
        return self.counted().merged(table, dropped, max_bins)

    def copy(self) -> "Stash":
        self.is_open = False
        twin = Stash(self.max_bins)
        twin.batches, twin.size = self.batches.copy(), self.size
        return twin


def stash_for(histogram: Histogram, scores: np.ndarray) -> Stash | None:
    """The stash to put a batch in, or None if it should be counted."""
    if histogram.used or histogram.levels[0] or len(scores) < SHORTEST_BATCH:
        return None
    stash = histogram if isinstance(histogram, Stash) else Stash(histogram.max_bins)
    size = stash.size + len(scores)
    fits = stash.is_open and size <= min(MOST_SAMPLES, 4 * stash.max_bins)
    return stash if fits and (size <= _SMALL or _mostly_differ(scores)) else None


def _mostly_differ(scores: np.ndarray) -> bool:
    some = np.sort(scores[:1024])
    return 3 * int(np.count_nonzero(some[1:] != some[:-1])) > 2 * len(some)
