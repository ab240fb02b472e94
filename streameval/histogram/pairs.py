"""A running count of the positive-negative pairs that are in the right order.

Each node stands for a key and the interval whose middle it is, so the tree's shape depends on the
keys alone and needs no balancing. A node's sums are recomputed from its children, never adjusted,
so they cannot drift. Node 0 means "none".

The rows may be finer than the table that a read gives. The tree finds that table's rounding, and
counts the pairs inside each of its bins as ties unless the bin is crowded.
"""

from __future__ import annotations

import math

import numpy as np

from streameval.histogram import layouts
from streameval.histogram.bins import Bins
from streameval.histogram.layouts import NODE_BYTES
from streameval.histogram.rounding import MAX_DROPPED, MIN_CROWD, is_crowd, joining_size

_MIN_CROWD, _MAX_DROPPED, _INF = MIN_CROWD, MAX_DROPPED, math.inf  # As C numbers.
_MAGNITUDE = 0x7FFFFFFFFFFFFFFF
_NEAR = 42  # Keys that differ only in so many low bits are looked for from the same node.


def _covers(middle: int, key: int) -> bool:
    reach = (middle & -middle) - 1 if middle else _MAGNITUDE
    return middle - reach <= key <= middle + reach


def _common(key: int, other: int) -> int:
    """The middle of the smallest interval that covers `key` and `other`, which does not."""
    if _covers(key, other):
        return key
    if (key < 0) != (other < 0):
        return 0
    differing = key ^ other
    for step in range(6):
        differing |= differing >> (1 << step)
    return max(key, other) & ~(differing >> 1)


class Tree:
    """A running count over the rows of a `Bins`."""

    def follow_move(self, bins: Bins) -> bool:
        """Carry on with rows that have been moved or compacted, or say that it cannot."""
        return False

    def follow(self, row: int, side: int, weight: float) -> bool:
        """Take in a change to one row, or say that it cannot. A negative weight was removed."""
        return False

    def is_current(self) -> bool:
        """Whether it still gives what a read of the table would."""
        return True

    def total(self, side: int) -> float:
        return 0.0

    def pairs_won(self) -> float:
        return 0.0

    def average_precision(self) -> float:
        """NaN if this kind of tree cannot tell."""
        return math.nan


class PairTree(Tree):
    """Follows additions, however crowded the bins are, for as long as the rows stay in place."""

    def __init__(self, bins: Bins) -> None:
        self._bins = bins
        rows = bins.used + bins.room + 1
        self._node_bytes = bytearray(2 * rows * NODE_BYTES)
        self._nodes = layouts.nodes(self._node_bytes)
        # By node: the dropped bits at which its interval is a bin.
        self._sizes = memoryview(np.zeros(2 * rows, np.uint8))
        self._node_of = memoryview(np.zeros(rows, np.int32))
        self._crowded = memoryview(np.zeros(2 * rows, np.int32))
        self._fingers = memoryview(np.zeros(1 << rows.bit_length(), np.int32))
        self._sizes[0] = 64
        self._count = self._root = self._crowds = 0
        self._recheck = [_INF, _INF]  # Crowd limits at which some bin may stop being crowded.
        self._splits = [0] * 64  # By size: how many bins are saved by dropping that bit.
        self._bins_now = 1
        self._dropped = self._bins.levels[0]
        self._build()

    def _build(self) -> None:
        for row in range(1, self._bins.used + 1):
            if not self._bins.is_empty(row):
                self._insert(row)
        while self._is_overfull():
            self._drop_bit()
        self._recompute_all(self._root)

    def total(self, side: int) -> float:
        return self._nodes[self._root].weights[side]

    def pairs_won(self) -> float:
        return self._nodes[self._root].won

    def follow(self, row: int, side: int, weight: float) -> bool:
        if weight < 0:  # An emptied row would keep its node, and so upset the rounding.
            return False
        node = self._node_of[row]
        if node == 0:
            node = self._insert(row)
            if self._dropped:  # A new node may have come between a bin's outermost and the root.
                self._recompute_children(self._nodes[node].parent)
                self._recompute_children(node)
        self._climb(node)
        while self._is_overfull():
            self._drop_bit()
            for node in range(1, self._count + 1):
                if self._sizes[node] == self._dropped:
                    self._recompute_children(node)
                    self._climb(node)
        if self._bins.crowd_limit(side) >= self._recheck[side]:
            self._review_crowds()
        return True

    def _is_overfull(self) -> bool:
        return self._bins_now > self._bins.max_bins and self._dropped < _MAX_DROPPED

    def _drop_bit(self) -> None:
        self._dropped += 1
        self._bins_now -= self._splits[self._dropped]

    def _new_node(self, key: int) -> int:
        self._count += 1
        self._nodes[self._count].key = key
        self._sizes[self._count] = joining_size(key, key)
        return self._count

    def _attach(self, child: int, parent: int) -> None:
        self._nodes[child].parent = parent
        if parent == 0:
            self._root = child
        else:
            self._nodes[parent].children[self._nodes[child].key > self._nodes[parent].key] = child

    def _insert(self, row: int) -> int:
        """Give a row a node."""
        nodes, key = self._nodes, self._bins.key(row)
        finger = (key >> _NEAR) & (len(self._fingers) - 1)
        node = self._fingers[finger]
        if node == 0 or (nodes[node].key ^ key) >> (_NEAR + 2):
            node = self._root
        parent = nodes[node].parent
        while parent and not _covers(nodes[node].key, key):
            node, parent = parent, nodes[parent].parent
        while node and nodes[node].key != key and _covers(nodes[node].key, key):
            node, parent = nodes[node].children[key > nodes[node].key], node
        if node and nodes[node].key != key:
            fork = self._new_node(_common(key, nodes[node].key))
            self._attach(fork, parent)
            self._attach(node, fork)
            parent = fork
            node = fork if nodes[fork].key == key else 0
        if node == 0:
            node = self._new_node(key)
            self._attach(node, parent)
            self._count_split(parent)
        else:
            self._count_split(node)
        if self._bins.half(row):
            nodes[node].coarse = row
        else:
            nodes[node].exact = row
        self._node_of[row] = node
        self._fingers[finger] = parent
        return node

    def _count_split(self, node: int) -> None:
        """`node` has gained a part, which is a bin of its own unless the node is inside one."""
        if node and self._sizes[node] > self._dropped:
            self._splits[self._sizes[node]] += 1
            self._bins_now += 1

    def _climb(self, node: int) -> None:
        while self._in_bin(node):
            self._recompute_bin(node)
            node = self._nodes[node].parent
        while node:
            self._combine(node)
            node = self._nodes[node].parent

    def _in_bin(self, node: int) -> bool:
        return self._dropped != 0 and self._sizes[node] <= self._dropped

    def _is_outermost(self, node: int) -> bool:
        return not self._in_bin(self._nodes[node].parent)

    def _recompute_children(self, node: int) -> None:
        for hand in range(2):
            if self._in_bin(self._nodes[node].children[hand]):
                self._recompute_bin(self._nodes[node].children[hand])

    def _recompute_all(self, node: int) -> None:
        if node:
            self._recompute_all(self._nodes[node].children[0])
            self._recompute_all(self._nodes[node].children[1])
            if self._in_bin(node):
                self._recompute_bin(node)
            else:
                self._combine(node)

    def _combine(self, node: int) -> None:
        nodes = self._nodes
        left, right, exact = nodes[node].children[0], nodes[node].children[1], nodes[node].exact
        below, above = nodes[left].weights[0], nodes[right].weights[1]
        won = below * above
        if exact:
            negative, positive = self._bins.weight(exact, 0), self._bins.weight(exact, 1)
            won += below * positive + negative * (0.5 * positive + above)
            below += negative
            above += positive
        won += nodes[left].won + nodes[right].won
        negative, positive = below + nodes[right].weights[0], above + nodes[left].weights[1]
        nodes[node].weights[0], nodes[node].weights[1], nodes[node].won = negative, positive, won

    def _recompute_bin(self, node: int) -> None:
        self._combine(node)
        nodes, coarse = self._nodes, self._nodes[node].coarse
        known = nodes[node].weights[0] * nodes[node].weights[1]
        is_thin = False  # As a `Reading` decides it.
        for side in range(2):
            finer = self._finer_samples(node, side)
            nodes[node].samples[side] = finer
            if coarse:
                weight = self._bins.weight(coarse, side)
                is_thin |= (finer < _MIN_CROWD) & (nodes[node].weights[side] <= weight)
                nodes[node].weights[side] += weight
                nodes[node].samples[side] += self._bins.samples(coarse, side)
        pairs = nodes[node].weights[0] * nodes[node].weights[1]
        if self._is_outermost(node) and not self._watch_crowd(node):
            nodes[node].won = 0.5 * pairs
        elif coarse:  # Spread like the finer entries, it wins the same share of pairs as they do.
            is_even = is_thin or known == 0
            nodes[node].won = 0.5 * pairs if is_even else nodes[node].won * (pairs / known)

    def _finer_samples(self, node: int, side: int) -> float:
        """The samples inside a node's bin, apart from the bin's own."""
        nodes, exact = self._nodes, self._nodes[node].exact
        left, right = nodes[node].children[0], nodes[node].children[1]
        under = nodes[left].samples[side] + nodes[right].samples[side]
        return under + self._bins.samples(exact, side) if exact else under

    def _watch_crowd(self, node: int) -> bool:
        """Whether a bin is crowded. If so, note the limit at which that may end."""
        for side in range(2):
            samples, weight = self._nodes[node].samples[side], self._nodes[node].weights[side]
            if samples >= _MIN_CROWD and is_crowd(samples, weight, self._bins.crowd_limit(side)):
                self._recheck[side] = min(self._recheck[side], weight)
                if not self._nodes[node].is_listed:
                    self._nodes[node].is_listed = True
                    self._crowded[self._crowds] = node
                    self._crowds += 1
                return True
        return False

    def _review_crowds(self) -> None:
        count = self._crowds
        self._crowds = 0
        self._recheck[0] = self._recheck[1] = _INF
        for index in range(count):
            node = self._crowded[index]
            self._nodes[node].is_listed = False
            if self._is_outermost(node) and not self._watch_crowd(node):
                self._climb(node)
