"""Rounding scores into bins, and the hash table that counts them.

A *key* is a score's place among all floats: an integer that sorts as the score does, with 0 for
both zeros. An *entry* is a key and a *half*. A half of 0 means that exact score. Otherwise the
entry is a bin: the open interval from ``key - half`` to ``key + half``. The half is then the key's
lowest set bit, so two bins are either apart or one is inside the other.

Entries live in rows of six 8-byte cells, seen as integers or floats, and a row is named by the
offset of its first cell. Row 0 means "none" and holds no samples.

    0 key   1 half (+1 while crowded)   2, 3 samples by class   4, 5 weight by class
"""

from typing import Any

import numpy as np

ROW_CELLS = 6
MIN_CROWD = 64

_WIDTH = ROW_CELLS
_MIN_CROWD = MIN_CROWD
_ONE = 0x3FF0000000000000
_BINADE = 0x0010000000000000
_MAGNITUDE = 0x7FFFFFFFFFFFFFFF
_GOLDEN = 0x9E3779B97F4A7C15
_WORD = 0xFFFFFFFFFFFFFFFF


class Bins:
    """Entries in the order they came. The caller must keep `room` above 0.

    A sample is rounded by ``levels[0]`` bits. If that bin is crowded it is rounded by ``levels[1]``
    bits instead, and so on down to a level of 0, which keeps it exact.
    """

    def __init__(self, max_bins: int, capacity: int) -> None:
        self.max_bins = max_bins
        self.crowd_share = 0.004 * 16_384 / max_bins  # 0.4% of a class at the default size.
        self.levels = [0] * 53
        self.totals = [0.0, 0.0]
        self.held = 0
        self.used = 0
        self.cells = np.zeros(_WIDTH, np.int64)
        self.reserve(capacity)

    def is_exact(self) -> bool:
        return self.levels[0] == 0 and self.held <= self.max_bins

    @property
    def exact(self) -> bool:
        """Whether a read sees every score as it came."""
        return self.is_exact()

    def reserve(self, capacity: int) -> None:
        """Move the rows into storage for `capacity` of them."""
        cells = np.zeros((capacity + 1) * _WIDTH, np.int64)
        cells[: (self.used + 1) * _WIDTH] = self.cells[: (self.used + 1) * _WIDTH]
        bits = min((4 * capacity - 1).bit_length(), max(16, (2 * capacity - 1).bit_length()))
        self.slots: Any = np.zeros(1 << bits, np.int32).data
        self.recent: Any = np.zeros(1 << (bits - 1), np.int32).data
        self.cells = cells
        self.ints: Any = cells.data
        self.floats: Any = cells.view(np.float64).data
        self.shift = 64 - bits
        self.last_slot = (1 << bits) - 1
        self.room = capacity - self.used
        for index in range(1, self.used + 1):
            row = index * _WIDTH
            self.slots[self._slot(self.ints[row], self.ints[row + 1] & -2)] = row

    def _bits(self, value: float) -> int:
        self.floats[0] = value  # Row 0's key is free for this.
        bits: int = self.ints[0]
        return bits

    def _key(self, score: float) -> int:
        bits = self._bits(score)
        sign = bits >> 63
        return ((bits & _MAGNITUDE) ^ sign) - sign

    def _bit_length(self, value: int) -> int:
        return (self._bits(value) >> 52) - 1022

    def _fold(self, key: int) -> int:
        """How many more bits a score between 0.5 and 1 keeps, since ``1 - score`` is rounded."""
        gap = _ONE - key
        folded = (gap > 0) & (gap < _BINADE)  # No branch: half the scores would mispredict it.
        return (53 - self._bit_length(gap)) * folded

    def _half(self, key: int, dropped: int) -> int:
        """The half of the bin that holds `key`, or 0 if dropping bits leaves it exact."""
        half = (_BINADE >> (52 - dropped) >> self._fold(key)) & -2
        return half * ((key & (2 * half - 1)) != 0)

    def _middle(self, key: int, half: int) -> int:
        """Round to odd: clear the bits below `half`, and set that one."""
        return (key & -(half + (half == 0))) | half

    def size_of(self, key: int) -> int:
        """The number of dropped bits at which `key` is the middle of a bin."""
        return self._bit_length(key & -key) - 1 + self._fold(key) if key else 63

    def round_entries(self, keys: Any, halves: Any, dropped: int) -> None:
        """Round entries in place. One that is already coarser stays as it is."""
        for index in range(len(keys)):
            half = max(self._half(keys[index], dropped), halves[index])
            keys[index] = self._middle(keys[index], half)
            halves[index] = half

    def count_rounded(self, keys: Any, halves: Any, dropped: int) -> int:
        """How many distinct entries `round_entries` would leave of these, which are in order."""
        count, last_key, last_half = 0, 0, -1
        for index in range(len(keys)):
            half = max(self._half(keys[index], dropped), halves[index])
            key = self._middle(keys[index], half)
            count += (key != last_key) | (half != last_half)
            last_key, last_half = key, half
        return count

    def _slot(self, key: int, half: int) -> int:
        """The slot that holds an entry's row, or the free slot where it belongs."""
        mixed = key ^ (key >> 32)
        slot = ((mixed * _GOLDEN) & _WORD) >> self.shift
        row = self.slots[slot]
        while row and (self.ints[row] != key or self.ints[row + 1] & -2 != half):
            slot = (slot + 1) & self.last_slot
            row = self.slots[slot]
        return slot

    def _row(self, key: int, half: int) -> int:
        slot = self._slot(key, half)
        row: int = self.slots[slot]
        if row == 0:
            self.used += 1
            self.room -= 1
            row = self.used * _WIDTH
            self.slots[slot] = row
            self.ints[row] = key
            self.ints[row + 1] = half
        return row

    def _row_for(self, key: int) -> int:
        """The row of the outermost entry for `key` that is not crowded."""
        level = 0
        while True:
            half = self._half(key, self.levels[level])
            row = self._row(self._middle(key, half), half)
            if not self.ints[row + 1] & 1:
                return row
            level += 1

    def _guess(self, score: float) -> int:
        """A place in `recent` that the scores of a bin share. Nothing relies on its being right.

        Neighbouring bins get neighbouring places, so the busy ones do not displace each other.
        """
        bits = self._bits(score)
        folded = -((bits - 1) >> 52 == 1022)
        place = (bits ^ (folded & (bits ^ ~self._bits(1 - score)))) >> (self.levels[0] + 1)
        return (place + (bits >> 63 & self.last_slot >> 2)) & self.last_slot >> 1

    def warm(self, coming: int) -> None:
        """Before many samples, read the rows in order: scattered misses fill the cache slowly."""
        if 16 * coming > self.used > 1024:
            sink = 0
            for index in range(self.used * _WIDTH // 8):
                sink |= self.ints[8 * index]
            for index in range(len(self.recent) // 16):
                sink |= self.recent[16 * index]
            self.ints[0] = sink  # Or the compiler would drop the reads.

    def is_crowd(self, side: int, samples: float, weight: float) -> bool:
        return self._is_crowd(side, samples, weight)

    def _is_crowd(self, side: int, samples: float, weight: float) -> bool:
        return weight > self.crowd_share * self.totals[side] and samples >= _MIN_CROWD

    def add(self, side: int, score: float, weight: float) -> int:
        """Count a sample of class `side`, and return its row."""
        key = self._key(score)
        if self.levels[0] == 0:
            row = self._row(key, 0)
        else:
            guess = self._guess(score)
            row = self.recent[guess]
            half = self.ints[row + 1]
            reach = half - (half != 0)
            if row == 0 or half & 1 or not self.ints[row] - reach <= key <= self.ints[row] + reach:
                row = self.recent[guess] = self._row_for(key)
        self.held += (self.ints[row + 2] | self.ints[row + 3]) == 0
        samples = self.floats[row + 2 + side] + 1
        held = self.floats[row + 4 + side] + weight
        self.floats[row + 2 + side] = samples
        self.floats[row + 4 + side] = held
        self.totals[side] += weight
        if self.ints[row + 1] and self._is_crowd(side, samples, held):
            self.ints[row + 1] |= 1
        return row

    def find(self, side: int, score: float, weight: float, slack: float) -> int:
        """The row that holds an exact sample, or 0 if there is no such sample.

        `slack` is how far rounding may have moved the weight that is held.
        """
        row: int = self.slots[self._slot(self._key(score), 0)]
        samples = self.floats[row + 2 + side]
        left = self.floats[row + 4 + side] - weight
        return row if (samples > 1 and left > 0) or (samples == 1 and abs(left) <= slack) else 0

    def remove(self, row: int, side: int, weight: float) -> None:
        """Take out a sample that `find` found."""
        self.floats[row + 2 + side] -= 1
        self.floats[row + 4 + side] -= weight
        if self.floats[row + 2 + side] == 0:
            self.floats[row + 4 + side] = 0.0
        self.totals[side] -= weight
        self.held -= (self.ints[row + 2] | self.ints[row + 3]) == 0

    def add_entries(self, keys: Any, halves: Any, mass: Any) -> None:
        """Add entries as they are, with `mass` holding their cells 2 to 5 as four rows."""
        for index in range(len(keys)):
            row = self._row(keys[index], halves[index])
            self.held += (self.ints[row + 2] | self.ints[row + 3]) == 0
            for cell in range(4):
                self.floats[row + 2 + cell] += mass[cell, index]
            self.totals[0] += mass[2, index]
            self.totals[1] += mass[3, index]

    def mark_crowded(self, keys: Any, halves: Any) -> None:
        """Send later samples in these bins on to the next level."""
        for index in range(len(keys)):
            self.ints[self._row(keys[index], halves[index]) + 1] |= 1
