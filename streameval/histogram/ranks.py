"""A running count of pairs that is quicker than a `PairTree`, and follows removals too.

Each change is weighed against the other class's weight below its key, which a B-tree gives. A node
has 16 slots, at most 15 in use, and is named by the index of its first. Each slot has a key, which
in an inner node is the lowest under the slot's child, and each class's weight in the slots before
it. An unused slot has the highest key there is, so the last slot gives the node's totals.
"""

from __future__ import annotations

import math

import numpy as np

from streameval.histogram import layouts
from streameval.histogram.bins import Bins
from streameval.histogram.layouts import ROW_BYTES
from streameval.histogram.pairs import Tree
from streameval.histogram.rounding import MIN_CROWD, Rounded, rounded
from streameval.metrics.cancellation import is_cancelled
from streameval.metrics.sums import mean_precision

_MIN_CROWD = MIN_CROWD  # As a C number.
_SLOTS = 16  # As a literal it has loops unrolled, where they should be vectorised.
_LAST = _SLOTS - 1
_KEPT = _SLOTS // 2  # The slots that a node keeps when it splits.
_UNUSED = 0x7FFFFFFFFFFFFFFF


def _sums_at(node: int, side: int) -> int:
    """Where a node's weights of one class start in `_sums`."""
    return 2 * node + _SLOTS * side


class Ranks(Tree):
    """Its keys are the entries of a read, until a read would round otherwise or find a crowd."""

    def __init__(self, bins: Bins, read: Rounded, has_removals: bool) -> None:
        self._bins = bins
        self._dropped = read.dropped
        entries = len(read.entries) // ROW_BYTES
        # Removed keys stay in the tree, and so count towards this.
        self._most_keys = bins.max_bins if read.dropped else 3 * entries + 2048
        slots = _SLOTS * (max(self._most_keys, entries) // (_KEPT - 2) + 16)
        self._keys = memoryview(np.empty(slots, np.int64))
        self._sums: memoryview[float] = memoryview(np.empty(2 * slots))
        self._children = memoryview(np.empty(slots, np.int32))
        self._steps = [0.0] * 16 + [1.0] * 16
        self._peaks = [0.0, 0.0]  # The most that each class has weighed.
        self._fullest = [0.0, 0.0]  # The most that a bin with enough samples for a crowd has held.
        self._used = self._height = self._key_count = 0
        self._root = self._new_node()
        self._won = 0.0
        self._build(read.entries, entries)
        # Removals may let a read drop fewer bits, so the bins of the next finer size are counted.
        self._finer: Bins | None = None
        if has_removals and read.dropped:
            self._finer = Bins(bins.max_bins, 4 * bins.max_bins, [read.dropped - 1])
            for row in range(1, self._bins.used + 1):
                samples = self._bins.samples(row, 0) + self._bins.samples(row, 1)
                self._count_finer(self._bins.key(row), samples)

    def _build(self, entries: bytearray, count: int) -> None:
        rows = layouts.rows(entries)
        for index in range(count):
            for side in range(2):
                if rows[index].samples[side]:
                    self._take(rows[index].key, rows[index].half, side, rows[index].weights[side])

    def _count_finer(self, key: int, samples: float) -> bool:
        if self._finer is None:
            return samples > 0
        if self._finer.room:
            self._finer.shift(self._finer.outer_row(key), 0, samples, samples)
        return self._finer.room > 0

    def follow_move(self, bins: Bins) -> bool:
        was_weighted, self._bins = self._bins.is_weighted, bins  # If so, its sums may be inexact.
        return bins.levels[0] <= self._dropped and was_weighted == bins.is_weighted

    def follow(self, row: int, side: int, weight: float) -> bool:
        key, half = self._bins.key(row), 0
        if self._dropped:
            if not self._count_finer(key, 1 if weight > 0 else -1):
                return False
            key, half = rounded(key, self._dropped)
        self._take(key, half, side, weight)
        return self._key_count <= self._most_keys

    def is_current(self) -> bool:
        if not self._dropped:
            return self._bins.held <= self._bins.max_bins and self._is_precise()
        return (
            (self._finer is None or self._finer.held > self._bins.max_bins)
            and self._fullest[0] <= self._bins.crowd_limit(0)
            and self._fullest[1] <= self._bins.crowd_limit(1)
            and self._is_precise()
        )

    def _is_precise(self) -> bool:
        if not self._bins.is_weighted:
            return True
        pairs = self.total(0) * self.total(1)
        return not is_cancelled(pairs, self._peaks[0] * self._peaks[1])

    def total(self, side: int) -> float:
        return self._sums[_sums_at(self._root, side) + _LAST]

    def pairs_won(self) -> float:
        return max(self._won, 0.0)

    def average_precision(self) -> float:
        if self._bins.is_weighted:  # Taking sums from the totals would lose light samples' digits.
            return math.nan
        self._fp: memoryview[float] = memoryview(np.empty(self._key_count + 2))
        self._tp: memoryview[float] = memoryview(np.empty(self._key_count + 2))
        self._fp[0] = self._tp[0] = 0.0
        points = self._flag(self._root, self._height, self.total(0), self.total(1), 1)
        return mean_precision(self._fp, self._tp, points)

    def _flag(self, node: int, height: int, fp: float, tp: float, points: int) -> int:
        """Put a point in `_fp` and `_tp` for each key with positives under a node, highest first.

        The arguments are the weights from the node's lowest key up. It returns the points so far.
        """
        negatives, positives = _sums_at(node, 0), _sums_at(node, 1)
        for slot in range(self._slot(node, _UNUSED - 1), -1, -1):
            its_fp, its_tp = fp - self._sums[negatives + slot], tp - self._sums[positives + slot]
            if height:
                points = self._flag(self._children[node + slot], height - 1, its_fp, its_tp, points)
            else:  # A branch on the weight would be mispredicted.
                self._fp[points], self._tp[points] = its_fp, its_tp
                points += self._sums[positives + slot] < self._sums[positives + slot + 1]
        return points

    def _take(self, key: int, half: int, side: int, weight: float) -> None:
        """Add weight to an entry, or take it out if it is negative."""
        below, held = self._add(key, side, weight)
        self._won += weight * (below if side else self.total(1) - below)
        self._peaks[side] = max(self._peaks[side], self.total(side))
        # With weights, the samples are not known, so they are taken to be enough.
        if half and held > self._fullest[side] and (self._bins.is_weighted or held >= _MIN_CROWD):
            self._fullest[side] = held

    def _add(self, key: int, side: int, weight: float) -> tuple[float, float]:
        """Add weight at a key. It returns the other class's weight below the key, with half of that
        at it, and this class's weight at it."""
        if self._is_full(self._root):
            self._grow()
        node = self._root
        below = 0.0
        for _ in range(self._height):
            slot = self._slot(node, key)
            if self._is_full(self._children[node + slot]):
                self._split(node, slot)
                slot = self._slot(node, key)
            below += self._sums[_sums_at(node, 1 - side) + slot]
            self._raise_after(_sums_at(node, side), slot, weight)
            node = self._children[node + slot]
        slot = self._slot(node, key)
        if self._keys[node + slot] != key:
            slot += 1
            self._open(node, slot, key)
            self._key_count += 1
        self._raise_after(_sums_at(node, side), slot, weight)
        own, other = _sums_at(node, side) + slot, _sums_at(node, 1 - side) + slot
        below += 0.5 * (self._sums[other] + self._sums[other + 1])
        return below, self._sums[own + 1] - self._sums[own]

    def _slot(self, node: int, key: int) -> int:
        """The last slot whose key is at most `key`. It has no branch to mispredict."""
        slot = 0
        for step in range(1, 4):
            slot += 4 * (self._keys[node + 4 * step] <= key)
        first = node + slot
        for step in range(1, 4):
            slot += self._keys[first + step] <= key
        return slot

    def _is_full(self, node: int) -> bool:
        return self._keys[node + _LAST - 1] != _UNUSED

    def _raise_after(self, sums: int, slot: int, weight: float) -> None:
        for index in range(_SLOTS):
            self._sums[sums + index] += weight * self._steps[_LAST - slot + index]

    def _open(self, node: int, slot: int, key: int) -> None:
        """Put in a slot that holds no weight."""
        negatives, positives = _sums_at(node, 0), _sums_at(node, 1)
        for index in range(_LAST, slot, -1):
            self._keys[node + index] = self._keys[node + index - 1]
            self._sums[negatives + index] = self._sums[negatives + index - 1]
            self._sums[positives + index] = self._sums[positives + index - 1]
        self._keys[node + slot] = key

    def _new_node(self) -> int:
        """A node whose one slot has the lowest key there is, and no weight."""
        node = self._used
        self._used += _SLOTS
        for index in range(_SLOTS):
            self._keys[node + index] = _UNUSED if index else -_UNUSED
            self._sums[_sums_at(node, 0) + index] = self._sums[_sums_at(node, 1) + index] = 0.0
        return node

    def _grow(self) -> None:
        root = self._new_node()
        self._children[root] = self._root
        for side in range(2):
            self._raise_after(_sums_at(root, side), 0, self.total(side))
        self._root = root
        self._height += 1

    def _split(self, parent: int, slot: int) -> None:
        """Move the upper slots of a full child into a new one."""
        left, right = self._children[parent + slot], self._new_node()
        self._open(parent, slot + 1, self._keys[left + _KEPT])
        for index in range(_LAST, slot + 1, -1):
            self._children[parent + index] = self._children[parent + index - 1]
        self._children[parent + slot + 1] = right
        for index in range(_KEPT):
            self._children[right + index] = self._children[left + _KEPT + index]
            self._keys[right + index] = self._keys[left + _KEPT + index]
            self._keys[left + _KEPT + index] = _UNUSED
        for side in range(2):
            above, old, new = _sums_at(parent, side), _sums_at(left, side), _sums_at(right, side)
            kept = self._sums[old + _KEPT]
            self._sums[above + slot + 1] = self._sums[above + slot] + kept
            for index in range(_SLOTS):
                self._sums[new + index] = self._sums[old + min(_KEPT + index, _LAST)] - kept
            for index in range(_KEPT, _SLOTS):
                self._sums[old + index] = kept
