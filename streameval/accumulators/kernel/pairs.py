"""A running count of the positive-negative pairs that are in the right order.

Each node stands for a key and the interval whose middle it is, so the tree's shape depends on the
keys alone and needs no balancing. A node's sums are recomputed from its children, never adjusted,
so they cannot drift. Nodes are named by their offset in `sums`, and twice that in `links`; node 0
means "none".

    sums    0 negative weight   1 positive weight   2 pairs won   3, 4 samples by class
    links   10 parent   11 left   12 right   13 row of the exact score   14 row of the bin
            15 dropped bits at which the interval is a bin

The rows may be finer than the table that a read gives. The tree finds that table's rounding, and
counts the pairs inside each of its bins as ties unless the bin is crowded.
"""

from typing import Any

import numpy as np

from streameval.accumulators.kernel.bins import ROW_CELLS, Bins

_WIDTH = ROW_CELLS
_MAGNITUDE = 0x7FFFFFFFFFFFFFFF
_INF = float("inf")


class PairTree:
    """Follows the rows of `bins` for as long as they stay where they are.

    Once a sample has been removed, the owner sets `emptied`. Rows that now hold nothing still have
    their nodes, so the tree no longer knows when to round, and is good only while scores are exact.
    """

    def __init__(self, bins: Bins) -> None:
        self.bins = bins
        capacity = bins.used + bins.room + 1
        nodes = np.zeros(16 * capacity, np.float64)
        self.sums: Any = nodes.data
        self.links: Any = nodes.view(np.int32).data
        self.keys: Any = np.zeros(2 * capacity, np.int64).data
        self.node_of: Any = np.zeros(capacity, np.int32).data
        self.listed: Any = np.zeros(2 * capacity, np.uint8).data
        self.crowded: Any = np.zeros(2 * capacity, np.int32).data
        self.crowds = 0
        self.recheck = [_INF, _INF]
        self.splits = [0] * 64  # By size: how many bins are saved by dropping that bit.
        self.bins_now = 1
        self.dropped = bins.levels[0]
        self.nodes = 0
        self.root = 0
        self.emptied = False
        self.links[15] = 64
        self._build()

    def _build(self) -> None:
        for index in range(1, self.bins.used + 1):
            row = index * _WIDTH
            if self.bins.floats[row + 2] + self.bins.floats[row + 3]:
                self._insert(row)
        while self._overfull():
            self._drop_bit()
        self._recompute_all(self.root)

    def follow(self, row: int) -> None:
        """Take in a change to one row."""
        node = self.node_of[row // _WIDTH]
        if node == 0:
            node = self._insert(row)
            # A new node may have come between an old one and its parent.
            self._recompute_children(self.links[2 * node + 10])
            self._recompute_children(node)
        self._climb(node)
        while self._overfull():
            self._drop_bit()
            for index in range(1, self.nodes + 1):
                if self.links[16 * index + 15] == self.dropped:
                    self._recompute_children(8 * index)
                    self._climb(8 * index)
        if self.bins.totals[0] >= self.recheck[0] or self.bins.totals[1] >= self.recheck[1]:
            self._review_crowds()

    def _overfull(self) -> bool:
        return self.bins_now > self.bins.max_bins and self.dropped < 51 and not self.emptied

    def _drop_bit(self) -> None:
        self.dropped += 1
        self.bins_now -= self.splits[self.dropped]

    def _reach(self, key: int) -> int:
        """How far the interval around `key` extends each way, its ends left out."""
        return (key & -key) - 1 if key else _MAGNITUDE

    def _covers(self, middle: int, key: int) -> bool:
        reach = self._reach(middle)
        return middle - reach <= key <= middle + reach

    def _new_node(self, key: int) -> int:
        self.nodes += 1
        self.keys[self.nodes] = key
        self.links[16 * self.nodes + 15] = self.bins.size_of(key)
        return 8 * self.nodes

    def _attach(self, child: int, parent: int) -> None:
        self.links[2 * child + 10] = parent
        if parent == 0:
            self.root = child
        else:
            self.links[2 * parent + 11 + (self.keys[child >> 3] > self.keys[parent >> 3])] = child

    def _common(self, one: int, other: int) -> int:
        """The middle of the smallest interval that covers two keys."""
        if self._covers(one, other):
            return one
        if self._covers(other, one):
            return other
        if (one < 0) != (other < 0):
            return 0
        differing = one ^ other
        while differing & (differing - 1):
            differing &= differing - 1
        return max(one, other) & -differing

    def _insert(self, row: int) -> int:
        key = self.bins.ints[row]
        is_bin = self.bins.ints[row + 1] != 0
        parent, node = 0, self.root
        while node and self.keys[node >> 3] != key and self._covers(self.keys[node >> 3], key):
            parent = node
            node = self.links[2 * node + 11 + (key > self.keys[node >> 3])]
        if node and self.keys[node >> 3] != key:
            fork = self._new_node(self._common(key, self.keys[node >> 3]))
            self._attach(fork, parent)
            self._attach(node, fork)
            parent = fork
            node = fork if self.keys[fork >> 3] == key else 0
        if node == 0:
            node = self._new_node(key)
            self._attach(node, parent)
            self._count_split(parent)
        else:
            self._count_split(node)
        self.links[2 * node + 13 + is_bin] = row
        self.node_of[row // _WIDTH] = node
        return node

    def _count_split(self, node: int) -> None:
        """`node` has gained a part, which is a bin of its own unless the node is inside one."""
        size = self.links[2 * node + 15]
        if node and size > self.dropped:
            self.splits[size] += 1
            self.bins_now += 1

    def _climb(self, node: int) -> None:
        while node:
            self._recompute(node)
            node = self.links[2 * node + 10]

    def _recompute_children(self, node: int) -> None:
        for link in range(11, 13):
            if self.links[2 * node + link]:
                self._recompute(self.links[2 * node + link])

    def _recompute_all(self, node: int) -> None:
        if node:
            self._recompute_all(self.links[2 * node + 11])
            self._recompute_all(self.links[2 * node + 12])
            self._recompute(node)

    def _recompute(self, node: int) -> None:
        left = self.links[2 * node + 11]
        right = self.links[2 * node + 12]
        exact = self.links[2 * node + 13]
        negative = self.bins.floats[exact + 4]
        positive = self.bins.floats[exact + 5]
        above = self.sums[right + 1]
        below = self.sums[left]
        won = below * (positive + above) + negative * (0.5 * positive + above)
        self.sums[node + 2] = self.sums[left + 2] + self.sums[right + 2] + won
        self.sums[node] = below + negative + self.sums[right]
        self.sums[node + 1] = self.sums[left + 1] + positive + above
        if self.dropped and self.links[2 * node + 15] <= self.dropped:
            self._recompute_bin(node, left, right, exact)

    def _recompute_bin(self, node: int, left: int, right: int, exact: int) -> None:
        coarse = self.links[2 * node + 14]
        known = self.sums[node] * self.sums[node + 1]
        for side in range(2):
            self.sums[node + side] += self.bins.floats[coarse + 4 + side]
            self.sums[node + 3 + side] = (
                self.sums[left + 3 + side]
                + self.sums[right + 3 + side]
                + self.bins.floats[exact + 2 + side]
                + self.bins.floats[coarse + 2 + side]
            )
        pairs = self.sums[node] * self.sums[node + 1]
        outermost = self.links[2 * self.links[2 * node + 10] + 15] > self.dropped
        if (outermost and not self._watch_crowd(node)) or known == 0:
            self.sums[node + 2] = 0.5 * pairs
        elif coarse:  # Spread like the finer entries, it wins the same share of pairs as they do.
            self.sums[node + 2] *= pairs / known

    def _watch_crowd(self, node: int) -> bool:
        """Whether a bin is crowded. If so, note the class total at which that may end."""
        for side in range(2):
            if self.bins.is_crowd(side, self.sums[node + 3 + side], self.sums[node + side]):
                ends = self.sums[node + side] / self.bins.crowd_share * 0.999999
                self.recheck[side] = min(self.recheck[side], ends)
                if not self.listed[node >> 3]:
                    self.listed[node >> 3] = 1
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
            self.listed[node >> 3] = 0
            inner = self.links[2 * self.links[2 * node + 10] + 15] <= self.dropped
            if not inner and not self._watch_crowd(node):
                self.sums[node + 2] = 0.5 * self.sums[node] * self.sums[node + 1]
                self._climb(self.links[2 * node + 10])
