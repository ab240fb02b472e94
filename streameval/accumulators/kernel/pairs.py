"""A running count of the positive-negative pairs that are in the right order.

Each node stands for a key and the interval whose middle it is, so the tree's shape depends on the
keys alone and needs no balancing. A node's sums are recomputed from its children, never adjusted,
so they cannot drift. A node is 64 bytes, seen through four views. It is named by its offset in
`sums` and `keys`, which is half its offset in `samples` and `links`. Node 0 means "none".

    sums      0 negative weight   1 positive weight   2 pairs won
    keys      3 key
    samples   8, 9 samples by class
    links     10 parent   11 left   12 right   13 row of the exact score   14 row of the bin
              15 whether it is listed as crowded

The rows may be finer than the table that a read gives. The tree finds that table's rounding, and
counts the pairs inside each of its bins as ties unless the bin is crowded.
"""

from typing import Any

import numpy as np

from streameval.accumulators.kernel.bins import Bins
from streameval.accumulators.kernel.rounding import MIN_CROWD, ROW_CELLS

_WIDTH = ROW_CELLS
_MIN_CROWD = MIN_CROWD
_MAGNITUDE = 0x7FFFFFFFFFFFFFFF
_NAN = float("nan")
_INF = float("inf")


def _covers(middle: int, key: int) -> bool:
    reach = (middle & -middle) - 1 if middle else _MAGNITUDE
    return middle - reach <= key <= middle + reach


class Pairs:
    """A running count over the rows of a `Bins`."""

    def follow(self, row: int, side: int, weight: float) -> bool:
        """Take in a change to one row, or say that it cannot. A negative weight was removed."""
        return False

    def is_spent(self) -> bool:
        """Whether the count no longer gives what a fresh one would."""
        return False

    def total(self, side: int) -> float:
        return 0.0

    def pairs_won(self) -> float:
        return 0.0

    def average_precision(self) -> float:
        """NaN if this kind of count cannot tell."""
        return _NAN

    def reserve(self) -> None:
        """Make room for as many rows as the `Bins` has room for."""


class PairTree(Pairs):
    """Follows additions to the rows of `bins` for as long as they stay where they are."""

    def __init__(self, bins: Bins) -> None:
        self.bins = bins
        self.storage: list[Any] = []
        self.reserve()
        self.sizes[0] = 64
        self.nodes = self.root = self.crowds = 0
        self.recheck = [_INF, _INF]  # Class totals at which some bin may stop being crowded.
        self.splits = [0] * 64  # By size: how many bins are saved by dropping that bit.
        self.bins_now = 1
        self.dropped = bins.levels[0]
        self._build()

    def reserve(self) -> None:
        rows = self.bins.used + self.bins.room + 1
        spare = np.zeros(16 * rows + 8, np.int64)
        start = -spare.ctypes.data // 8 % 8  # A node then fills exactly one cache line.
        nodes = spare[start : start + 16 * rows]
        sizes = np.zeros(2 * rows, np.uint8)
        node_of, crowded = np.zeros(rows, np.int32), np.zeros(2 * rows, np.int32)
        storage: list[Any] = [nodes, sizes, node_of, crowded]
        for new, old in zip(storage, self.storage, strict=False):
            new[: len(old)] = old
        self.storage = storage
        self.keys: Any = nodes.data
        self.sums: Any = nodes.view(np.float64).data
        self.samples: Any = nodes.view(np.float32).data
        self.links: Any = nodes.view(np.int32).data
        self.sizes: Any = sizes.data  # The dropped bits at which a node's interval is a bin.
        self.node_of: Any = node_of.data
        self.crowded: Any = crowded.data
        self.fingers: Any = np.zeros(1 << rows.bit_length(), np.int32).data

    def _build(self) -> None:
        for index in range(1, self.bins.used + 1):
            if self.bins.floats[index * _WIDTH + 2] + self.bins.floats[index * _WIDTH + 3]:
                self._insert(index)
        while self._overfull():
            self._drop_bit()
        self._recompute_all(self.root)

    def total(self, side: int) -> float:
        total: float = self.sums[self.root + side]
        return total

    def pairs_won(self) -> float:
        won: float = self.sums[self.root + 2]
        return won

    def follow(self, row: int, side: int, weight: float) -> bool:
        if weight < 0:  # An emptied row would keep its node, and so upset the rounding.
            return False
        node = self.node_of[row // _WIDTH]
        if node == 0:
            node = self._insert(row // _WIDTH)
            if self.dropped:  # A new node may have come between a bin's outermost one and the root.
                self._recompute_children(self.links[2 * node + 10])
                self._recompute_children(node)
        self._climb(node)
        while self._overfull():
            self._drop_bit()
            for index in range(1, self.nodes + 1):
                if self.sizes[index] == self.dropped:
                    self._recompute_children(8 * index)
                    self._climb(8 * index)
        if self.bins.totals[0] >= self.recheck[0] or self.bins.totals[1] >= self.recheck[1]:
            self._review_crowds()
        return True

    def _overfull(self) -> bool:
        return self.bins_now > self.bins.max_bins and self.dropped < 51

    def _drop_bit(self) -> None:
        self.dropped += 1
        self.bins_now -= self.splits[self.dropped]

    def _new_node(self, key: int) -> int:
        self.nodes += 1
        self.keys[8 * self.nodes + 3] = key
        self.sizes[self.nodes] = self.bins.joining_size(key, key)
        return 8 * self.nodes

    def _attach(self, child: int, parent: int) -> None:
        self.links[2 * child + 10] = parent
        if parent == 0:
            self.root = child
        else:
            self.links[2 * parent + 11 + (self.keys[child + 3] > self.keys[parent + 3])] = child

    def _common(self, key: int, other: int) -> int:
        """The middle of the smallest interval that covers `key` and `other`, which does not."""
        if _covers(key, other):
            return key
        if (key < 0) != (other < 0):
            return 0
        differing = key ^ other
        for step in range(6):
            differing |= differing >> (1 << step)
        return max(key, other) & ~(differing >> 1)

    def _insert(self, index: int) -> int:
        """Give the row with that index a node."""
        row = index * _WIDTH
        key = self.bins.ints[row]
        finger = (key >> 42) & (len(self.fingers) - 1)  # Where a key near this one was put.
        node: int = self.fingers[finger]
        if node == 0 or (self.keys[node + 3] ^ key) >> 44:
            node = self.root
        parent = self.links[2 * node + 10]
        while parent and not _covers(self.keys[node + 3], key):
            node, parent = parent, self.links[2 * parent + 10]
        while node and self.keys[node + 3] != key and _covers(self.keys[node + 3], key):
            node, parent = self.links[2 * node + 11 + (key > self.keys[node + 3])], node
        if node and self.keys[node + 3] != key:
            fork = self._new_node(self._common(key, self.keys[node + 3]))
            self._attach(fork, parent)
            self._attach(node, fork)
            parent = fork
            node = fork if self.keys[fork + 3] == key else 0
        if node == 0:
            node = self._new_node(key)
            self._attach(node, parent)
            self._count_split(parent)
        else:
            self._count_split(node)
        self.links[2 * node + 13 + (self.bins.ints[row + 1] != 0)] = row
        self.node_of[index] = node
        self.fingers[finger] = parent
        return node

    def _count_split(self, node: int) -> None:
        """`node` has gained a part, which is a bin of its own unless the node is inside one."""
        if node and self.sizes[node >> 3] > self.dropped:
            self.splits[self.sizes[node >> 3]] += 1
            self.bins_now += 1

    def _climb(self, node: int) -> None:
        while self._in_bin(node):
            self._recompute_bin(node)
            node = self.links[2 * node + 10]
        while node:
            self._combine(node)
            node = self.links[2 * node + 10]

    def _in_bin(self, node: int) -> bool:
        return bool(self.dropped and self.sizes[node >> 3] <= self.dropped)

    def _recompute_children(self, node: int) -> None:
        for link in range(11, 13):
            if self._in_bin(self.links[2 * node + link]):
                self._recompute_bin(self.links[2 * node + link])

    def _recompute_all(self, node: int) -> None:
        if node:
            self._recompute_all(self.links[2 * node + 11])
            self._recompute_all(self.links[2 * node + 12])
            if self._in_bin(node):
                self._recompute_bin(node)
            else:
                self._combine(node)

    def _combine(self, node: int) -> None:
        left = self.links[2 * node + 11]
        right = self.links[2 * node + 12]
        exact = self.links[2 * node + 13]
        below, above = self.sums[left], self.sums[right + 1]
        won = below * above
        if exact:
            negative, positive = self.bins.floats[exact + 4], self.bins.floats[exact + 5]
            won += below * positive + negative * (0.5 * positive + above)
            below += negative
            above += positive
        won += self.sums[left + 2] + self.sums[right + 2]
        negative, positive = below + self.sums[right], above + self.sums[left + 1]
        self.sums[node] = negative
        self.sums[node + 1] = positive
        self.sums[node + 2] = won

    def _recompute_bin(self, node: int) -> None:
        self._combine(node)
        left, right = self.links[2 * node + 11], self.links[2 * node + 12]
        exact, coarse = self.links[2 * node + 13], self.links[2 * node + 14]
        if not (coarse or self._is_outermost(node)):
            for side in range(2):
                self.samples[2 * node + 8 + side] = self._finer(left, right, exact, side)
            return
        known = self.sums[node] * self.sums[node + 1]
        thin = False  # As `overlap.spread` judges it.
        for side in range(2):
            finer = self._finer(left, right, exact, side)
            weight = self.bins.floats[coarse + 4 + side]
            thin |= (finer < _MIN_CROWD) & (self.sums[node + side] <= weight)
            self.sums[node + side] += weight
            self.samples[2 * node + 8 + side] = finer + self.bins.floats[coarse + 2 + side]
        pairs = self.sums[node] * self.sums[node + 1]
        if (self._is_outermost(node) and not self._watch_crowd(node)) or thin or known == 0:
            self.sums[node + 2] = 0.5 * pairs
        elif coarse:  # Spread like the finer entries, it wins the same share of pairs as they do.
            self.sums[node + 2] *= pairs / known

    def _finer(self, left: int, right: int, exact: int, side: int) -> float:
        """The samples inside a node's bin, apart from the bin's own."""
        under: float = self.samples[2 * left + 8 + side] + self.samples[2 * right + 8 + side]
        own: float = self.bins.floats[exact + 2 + side]
        return under + own

    def _is_outermost(self, node: int) -> bool:
        return not self._in_bin(self.links[2 * node + 10])

    def _watch_crowd(self, node: int) -> bool:
        """Whether a bin is crowded. If so, note the class total at which that may end."""
        for side in range(2):
            if self.bins.is_crowd(side, self.samples[2 * node + 8 + side], self.sums[node + side]):
                ends = self.sums[node + side] / self.bins.crowd_share * 0.999999
                self.recheck[side] = min(self.recheck[side], ends)
                if not self.links[2 * node + 15]:
                    self.links[2 * node + 15] = 1
                    self.crowded[self.crowds] = node
                    self.crowds += 1
                return True
        return False

    def _review_crowds(self) -> None:
        count = self.crowds
        self.crowds = 0
        self.recheck[0] = self.recheck[1] = _INF
        for index in range(count):
            node = self.crowded[index]
            self.links[2 * node + 15] = 0
            if self._is_outermost(node) and not self._watch_crowd(node):
                self._climb(node)
