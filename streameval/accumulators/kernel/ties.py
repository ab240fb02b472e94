"""A running count of pairs for rows that a read would round a little, with no bin crowded.

It is the count over the rows as they are, plus what each size of bin changes by making ties of the
pairs that it joins. So when a read comes to drop another bit, nothing has to be counted again.
"""

from typing import Any

import numpy as np

from streameval.accumulators.kernel.bins import Bins
from streameval.accumulators.kernel.pairs import Pairs
from streameval.accumulators.kernel.ranks import Ranks
from streameval.accumulators.kernel.rounding import ROW_CELLS

_WIDTH = ROW_CELLS
_LONGEST_CHAIN = 200
_GOLDEN = 0x9E3779B97F4A7C15
_WORD = 0xFFFFFFFFFFFFFFFF


class TiedRanks(Pairs):
    """Follows additions until a read would drop over `most` bits, or a bin might be crowded.

    The rows that share a bin at that size are in one chain, from `heads` through `links`.
    """

    def __init__(self, bins: Bins, most: int, ranks: Ranks | None) -> None:
        """`ranks` is a count over the same rows, if there is one."""
        self.bins = bins
        self.most = most
        self.ranks: Any = ranks
        self.mass = [0.0] * 4  # Cells 2 to 5 of the bin that was last joined.
        self.reserve()
        if not self.spent and (self.ranks is None or self.ranks._is_worn()):
            self.ranks = Ranks(bins)

    def reserve(self) -> None:
        rows = self.bins.used + self.bins.room + 1
        self.shift = 63 - rows.bit_length()
        self.heads: Any = np.zeros(2 << rows.bit_length(), np.int32).data
        self.links: Any = np.full(rows, -1, np.int32).data
        self.alone: Any = np.zeros(rows, np.int8).data  # Whether a row is its bin's only one.
        self.joins = [0] * 64  # By size: how many bins are saved by dropping that bit,
        self.changes = [0.0] * 64  # and how many more pairs count as won.
        self.dropped = self.bins.levels[0]
        self.bins_now = 0
        self.change = 0.0
        self.spent = False
        if self.ranks is not None:
            self.ranks.reserve()
        for index in range(1, self.bins.used + 1):
            row = index * _WIDTH
            if self.bins.floats[row + 2] + self.bins.floats[row + 3] and not self.spent:
                self._join(row, self.bins.floats[row + 4], self.bins.floats[row + 5])

    def follow(self, row: int, side: int, weight: float) -> bool:
        if weight < 0 or self.spent:
            return False
        if not self.alone[row // _WIDTH]:
            self._join(row, weight * (1 - side), weight * side)
        return bool(self.ranks.follow(row, side, weight))

    def is_spent(self) -> bool:
        return self.spent

    def total(self, side: int) -> float:
        total: float = self.ranks.total(side)
        return total

    def pairs_won(self) -> float:
        won: float = self.ranks.pairs_won() + self.change
        return max(won, 0.0)

    def _join(self, row: int, negative: float, positive: float) -> None:
        """Weigh what a row has gained against the other rows of its bin."""
        key = self.bins.ints[row]
        middle, _ = self.bins.rounded(key, self.most)
        head = (((middle ^ (middle >> 32)) * _GOLDEN) & _WORD) >> self.shift
        for cell in range(4):
            self.mass[cell] = self.bins.floats[row + 2 + cell]
        nearest, length = 63, 0
        other = self.heads[head]
        while other:
            its_key = self.bins.ints[other]
            size = self.bins.joining_size(min(key, its_key), max(key, its_key))
            if size <= self.most and other != row:
                nearest = min(nearest, size)
                self.alone[other // _WIDTH] = 0
                gain = (
                    negative * self.bins.floats[other + 5] - positive * self.bins.floats[other + 4]
                )
                change = 0.5 * gain * ((key > its_key) - (key < its_key))
                self.changes[size] += change
                self.change += change * (size <= self.dropped)
                for cell in range(4):
                    self.mass[cell] += self.bins.floats[other + 2 + cell]
            other = self.links[other // _WIDTH]
            length += 1
        self.spent = length > _LONGEST_CHAIN or (nearest <= self.most and self._may_be_crowded())
        if self.links[row // _WIDTH] < 0:
            self.alone[row // _WIDTH] = nearest > self.most
            self.links[row // _WIDTH] = self.heads[head]
            self.heads[head] = row
            self._count_row(nearest)

    def _may_be_crowded(self) -> bool:
        return self.bins.is_crowd(0, self.mass[0], self.mass[2]) or self.bins.is_crowd(
            1, self.mass[1], self.mass[3]
        )

    def _count_row(self, nearest: int) -> None:
        self.joins[nearest] += 1
        self.bins_now += nearest > self.dropped
        while self.bins_now > self.bins.max_bins and self.dropped < self.most:
            self.dropped += 1
            self.bins_now -= self.joins[self.dropped]
            self.change += self.changes[self.dropped]
        self.spent |= self.bins_now > self.bins.max_bins
