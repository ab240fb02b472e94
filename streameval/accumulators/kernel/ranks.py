"""A running count of pairs that follows removals too, and stays quick on many exact scores.

Each change is weighed against the other class's weight below its key, which a B-tree gives. A node
has 16 slots, at most 15 in use, and is named by its offset in `keys` and `sums`:

    0..15    keys, rising; in an inner node, the lowest key under each child
    16..31   negative weight in the slots before each     32..47   the same for positive weight

An unused slot has the highest key there is, so the last slot gives the node's totals.
"""

from typing import Any

import numpy as np

from streameval.accumulators.kernel.bins import Bins
from streameval.accumulators.kernel.pairs import Pairs
from streameval.accumulators.kernel.rounding import ROW_CELLS
from streameval.metrics.sums import mean_precision

_WIDTH = ROW_CELLS
_NAN = float("nan")
_SLOTS = 16  # As a literal it has loops unrolled, where they should be vectorised.
_UNUSED = 0x7FFFFFFFFFFFFFFF


class Ranks(Pairs):
    """Follows the rows of `bins`, unrounded, for as long as they stay where they are."""

    def __init__(self, bins: Bins) -> None:
        self.bins = bins
        self.nodes = self.height = 0
        self.reserve()
        self.steps = [0.0] * 16 + [1.0] * 16
        self.peaks = [0.0, 0.0]
        self.weighted = False
        self.root = self._new_node()
        self.won = 0.0
        self._build()

    def _build(self) -> None:
        for index in range(1, self.bins.used + 1):
            for side in range(2):
                samples = self.bins.floats[index * _WIDTH + 2 + side]
                weight = self.bins.floats[index * _WIDTH + 4 + side]
                if samples:
                    self._take(self.bins.ints[index * _WIDTH], side, samples, weight)

    def reserve(self) -> None:
        nodes = (self.bins.used + self.bins.room) // 6 + 16  # A node that has split keeps 7 slots.
        cells, children = np.empty(48 * nodes, np.int64), np.empty(16 * nodes, np.int32)
        if self.nodes:
            cells[: 48 * self.nodes] = self.keys[: 48 * self.nodes]
            children[: 16 * self.nodes] = self.children[: 16 * self.nodes]
        self.keys: Any = cells.data
        self.sums: Any = cells.view(np.float64).data
        self.children: Any = children.data  # From a third of the node's offset; in units of nodes.
        self.fp: Any = np.empty(self.bins.used + self.bins.room + 2).data
        self.tp: Any = np.empty(len(self.fp)).data

    def follow(self, row: int, side: int, weight: float) -> bool:
        return self._take(self.bins.ints[row], side, 1 if weight > 0 else -1, weight)

    def is_spent(self) -> bool:
        return not self.bins.is_exact() or self._is_worn()

    def _is_worn(self) -> bool:
        """Whether so much weight has left that its rounding errors could show in the rest."""
        return self.weighted and (
            64 * self.total(0) < self.peaks[0] or 64 * self.total(1) < self.peaks[1]
        )

    def total(self, side: int) -> float:
        total: float = self.sums[self.root + 31 + 16 * side]
        return total

    def pairs_won(self) -> float:
        return max(self.won, 0.0)

    def average_precision(self) -> float:
        if self.weighted:  # Taking sums from the totals would lose the digits of light samples.
            return _NAN
        self.fp[0] = self.tp[0] = 0.0
        points = self._flag(self.root, self.height, self.total(0), self.total(1), 1)
        return mean_precision(self.fp, self.tp, points)

    def _flag(self, node: int, height: int, fp: float, tp: float, points: int) -> int:
        """Put a point in `fp` and `tp` for each key with positives under a node, highest first.

        The arguments are the weights from the node's lowest key up. It returns the points so far.
        """
        if height:
            for slot in range(self._slot(node, _UNUSED - 1), -1, -1):
                its_fp, its_tp = fp - self.sums[node + 16 + slot], tp - self.sums[node + 32 + slot]
                points = self._flag(self._child(node, slot), height - 1, its_fp, its_tp, points)
            return points
        after = self.sums[node + 47]
        for slot in range(14, -1, -1):
            before = self.sums[node + 32 + slot]
            self.fp[points], self.tp[points] = fp - self.sums[node + 16 + slot], tp - before
            points += before < after  # A branch would be mispredicted.
            after = before
        return points

    def _take(self, key: int, side: int, samples: float, weight: float) -> bool:
        """Add `samples` samples, or take them out if that and `weight` are negative."""
        self.weighted |= weight != samples
        below = self._add(key, side, weight)
        self.won += weight * (below if side else self.total(1) - below)
        self.peaks[side] = max(self.peaks[side], self.total(side))
        return True

    def _add(self, key: int, side: int, weight: float) -> float:
        """Add weight at a key, and return the other class's below it, with half of that at it."""
        if self._is_full(self.root):
            self._grow()
        own, other = 16 + 16 * side, 32 - 16 * side
        node = self.root
        below = 0.0
        for _ in range(self.height):
            slot = self._slot(node, key)
            if self._is_full(self._child(node, slot)):
                self._split(node, slot)
                slot = self._slot(node, key)
            below += self.sums[node + other + slot]
            self._raise_after(node + own, slot, weight)
            node = self._child(node, slot)
        slot = self._slot(node, key)
        if self.keys[node + slot] != key:
            slot += 1
            self._open(node, slot, key)
        self._raise_after(node + own, slot, weight)
        around: float = self.sums[node + other + slot] + self.sums[node + other + slot + 1]
        return below + 0.5 * around

    def _slot(self, node: int, key: int) -> int:
        """The last slot whose key is at most `key`. It has no branch to mispredict."""
        slot = 0
        for step in range(1, 4):
            slot += 4 * (self.keys[node + 4 * step] <= key)
        first = node + slot
        for step in range(1, 4):
            slot += self.keys[first + step] <= key
        return slot

    def _child(self, node: int, slot: int) -> int:
        child: int = self.children[node // 3 + slot]
        return 48 * child

    def _is_full(self, node: int) -> bool:
        return bool(self.keys[node + 14] != _UNUSED)

    def _raise_after(self, sums: int, slot: int, weight: float) -> None:
        for index in range(_SLOTS):
            self.sums[sums + index] += weight * self.steps[15 - slot + index]

    def _open(self, node: int, slot: int, key: int) -> None:
        """Put in a slot that holds no weight."""
        for index in range(15, slot, -1):
            self.keys[node + index] = self.keys[node + index - 1]
            self.sums[node + 16 + index] = self.sums[node + 15 + index]
            self.sums[node + 32 + index] = self.sums[node + 31 + index]
        self.keys[node + slot] = key

    def _new_node(self) -> int:
        """A node whose one slot has the lowest key there is, and no weight."""
        node = 48 * self.nodes
        self.nodes += 1
        for index in range(16):
            self.keys[node + index] = _UNUSED if index else -_UNUSED
            self.sums[node + 16 + index] = self.sums[node + 32 + index] = 0.0
        return node

    def _grow(self) -> None:
        root = self._new_node()
        self.children[root // 3] = self.root // 48
        for side in range(2):
            self._raise_after(root + 16 + 16 * side, 0, self.total(side))
        self.root = root
        self.height += 1

    def _split(self, parent: int, slot: int) -> None:
        """Move the upper seven slots of a full child into a new one."""
        left, right = self._child(parent, slot), self._new_node()
        self._open(parent, slot + 1, self.keys[left + 8])
        for index in range(15, slot + 1, -1):
            self.children[parent // 3 + index] = self.children[parent // 3 + index - 1]
        self.children[parent // 3 + slot + 1] = right // 48
        for index in range(8):
            self.children[right // 3 + index] = self.children[left // 3 + 8 + index]
            self.keys[right + index] = self.keys[left + 8 + index]
            self.keys[left + 8 + index] = _UNUSED
        for sums in range(16, 48, 16):
            kept = self.sums[left + sums + 8]
            self.sums[parent + sums + slot + 1] = self.sums[parent + sums + slot] + kept
            for index in range(16):
                self.sums[right + sums + index] = self.sums[left + sums + min(8 + index, 15)] - kept
            for index in range(8, 16):
                self.sums[left + sums + index] = kept


class RoundedRanks(Ranks):
    """For exact rows that are too many for `max_bins`, so that a read drops `dropped` bits.

    It counts the bins at that size and the next finer one, and is spent as soon as a read would
    round otherwise, or find a bin crowded.
    """

    def __init__(self, bins: Bins, dropped: int) -> None:
        self.coarse = _counter(dropped, 2 * bins.max_bins)
        self.fine = _counter(dropped - 1, 4 * bins.max_bins)
        self.fullest = [0.0, 0.0]
        super().__init__(bins)

    def is_spent(self) -> bool:
        return (
            not self.coarse.held <= self.bins.max_bins < self.fine.held
            or not (self.coarse.room and self.fine.room)
            or self.bins.is_crowd(0, _UNUSED, self.fullest[0])
            or self.bins.is_crowd(1, _UNUSED, self.fullest[1])
            or self._is_worn()
        )

    def _take(self, key: int, side: int, samples: float, weight: float) -> bool:
        if not (self.coarse.room and self.fine.room):
            return False
        _count(self.fine, key, side, samples, weight)
        row = _count(self.coarse, key, side, samples, weight)
        held = self.coarse.floats[row + 4 + side]
        if self.coarse.ints[row + 1] and self.coarse.is_crowd(
            side, self.coarse.floats[row + 2 + side], held
        ):
            self.fullest[side] = max(self.fullest[side], held)
        return Ranks._take(self, self.coarse.ints[row], side, samples, weight)


def _counter(dropped: int, capacity: int) -> Bins:
    """Its totals stay 0, so to it a bin is a crowd as soon as it has enough samples."""
    return Bins(capacity, capacity, [dropped])


def _count(counter: Bins, key: int, side: int, samples: float, weight: float) -> int:
    row, _ = counter._row_for(key)
    counter.held -= counter.floats[row + 2] + counter.floats[row + 3] > 0
    counter.floats[row + 2 + side] += samples
    counter.floats[row + 4 + side] += weight
    counter.held += counter.floats[row + 2] + counter.floats[row + 3] > 0
    return row
