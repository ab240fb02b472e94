"""The hash table that counts samples into rows. `rounding` says what a row is."""

from typing import Any

import numpy as np

from streameval.accumulators.kernel.rounding import ROW_CELLS, Rounding

_WIDTH = ROW_CELLS
_NO_ROWS = np.array([0, 1, 0, 0, 0, 0], np.int64)  # As a crowded row does, row 0 sends samples on.
_MAGNITUDE = 0x7FFFFFFFFFFFFFFF
_GOLDEN = 0x9E3779B97F4A7C15
_WORD = 0xFFFFFFFFFFFFFFFF


class Bins(Rounding):
    """Entries in the order they came. The caller must keep `room` above 0.

    A sample is rounded by ``levels[0]`` bits. If that bin is crowded it is rounded by ``levels[1]``
    bits instead, and so on down to a level of 0, which keeps it exact. `recent` remembers rows by
    a guess that is quicker to make than a hash.
    """

    def __init__(self, max_bins: int, capacity: int, levels: list[int]) -> None:
        super().__init__(max_bins)
        self.levels = levels + [0] * (53 - len(levels))
        self.held = self.used = 0
        self.cells: Any = _NO_ROWS
        if capacity:
            self.reserve(capacity)
        else:
            self._borrow(_EMPTY)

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
        self.recent: Any = np.zeros(1 << (bits + 1 if self.levels[1] else bits - 1), np.int32).data
        self.attach(cells)
        self.shift = 64 - bits
        self.last_slot = (1 << bits) - 1
        self.last_guess = len(self.recent) - 1
        self.room = capacity - self.used
        for index in range(1, self.used + 1):
            row = index * _WIDTH
            self.slots[self._slot(self.ints[row], self.ints[row + 1] & -2)] = row

    def _borrow(self, empty: Any) -> None:
        """Have no room, and so share storage that is never written. Many states stay empty."""
        self.ints, self.floats = empty.ints, empty.floats
        self.slots, self.recent = empty.slots, empty.recent
        self.shift, self.last_slot, self.last_guess = empty.shift, empty.last_slot, empty.last_guess
        self.room = 0

    def _bits(self, value: float) -> int:
        word = self.word
        word.value = value
        bits: int = word.bits
        return bits

    def _key(self, score: float) -> int:
        bits = self._bits(score)
        sign = bits >> 63
        return ((bits & _MAGNITUDE) ^ sign) - sign

    def key_of(self, score: float) -> int:
        return self._key(score)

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

    def _row_for(self, key: int) -> tuple[int, int]:
        """The row of the outermost entry for `key` that is not crowded, and its level."""
        level = 0
        while True:
            middle, half = self.rounded(key, self.levels[level])
            row = self._row(middle, half)
            if not self.ints[row + 1] & 1:
                return row, level
            level += 1

    def _guess(self, score: float, dropped: int) -> int:
        """A place in `recent` that the scores of a bin share. Nothing relies on its being right.

        Neighbouring bins get neighbouring places, so the busy ones do not displace each other.
        """
        bits = self._bits(min(score, 1 - score))
        place = (bits >> dropped & -2) + (score > 0.5) + 20_011 * dropped  # Levels stay apart.
        return (place + (bits >> 63 & self.last_guess >> 1)) & self.last_guess

    def warm(self, coming: int) -> None:
        """Before many samples, read the rows in order: scattered misses fill the cache slowly."""
        if 16 * coming > self.used > 1024:
            sink = 0
            for index in range(self.used):
                sink |= self.ints[index * _WIDTH]
            for index in range(len(self.recent) // 16):
                sink |= self.recent[16 * index]
            self.ints[0] = sink  # Or the compiler would drop the reads. Row 0 needs no key.

    def add(self, side: int, score: float, weight: float) -> int:
        """Count a sample of class `side`, and return its row."""
        return self._add(side, score, weight)

    def add_many(self, sides: Any, scores: Any, weights: Any, start: int) -> int:
        """Count samples from `start` on until the room runs out, and return where that was."""
        for index in range(start, len(scores)):
            if self.room == 0:
                return index
            weight = 1.0 if weights is None else weights[index]
            if weight:
                self._add(sides[index], scores[index], weight)
        return len(scores)

    def _add(self, side: int, score: float, weight: float) -> int:
        key = self._key(score)
        row = self.recent[self._guess(score, self.levels[0])] if self.levels[0] else 0
        if not self._takes(row, key):
            row = self.look_up(score, key)
        half = self.ints[row + 1]
        samples = self.floats[row + 2 + side] + 1
        held = self.floats[row + 4 + side] + weight
        total = self.totals[side] + weight
        self.floats[row + 2 + side] = samples
        self.floats[row + 4 + side] = held
        self.totals[side] = total
        # The first test is only a quick part of the last.
        if held > self.crowd_share * total and half and self.is_crowd(side, samples, held):
            self.ints[row + 1] |= 1
        return row

    def _takes(self, row: int, key: int) -> bool:
        """Whether a row covers a key and is not crowded."""
        half: int = self.ints[row + 1]
        reach = half - (half != 0)
        return bool((half & 1 == 0) & ((key - self.ints[row] + reach) & _WORD <= 2 * reach))

    def look_up(self, score: float, key: int) -> int:
        """The row for a score that was not at its first guess."""
        if self.levels[0] == 0:
            return self._held_row(self._row(key, 0))
        level, row = 1, 0
        while self.levels[level]:  # Stopping at the right level would be mispredicted.
            guessed = self.recent[self._guess(score, self.levels[level])]
            row = max(row, guessed * self._takes(guessed, key))
            level += 1
        if row:
            return row
        row, level = self._row_for(key)
        self.recent[self._guess(score, self.levels[level] or self.levels[0])] = row
        return self._held_row(row)

    def _held_row(self, row: int) -> int:
        """Note that a row is about to hold samples."""
        self.held += self.floats[row + 2] + self.floats[row + 3] == 0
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
        self.held -= self.floats[row + 2] + self.floats[row + 3] == 0

    def add_entries(self, keys: Any, halves: Any, mass: Any) -> None:
        """Add entries as they are, with `mass` holding their cells 2 to 5 as four rows."""
        for index in range(len(keys)):
            row = self._held_row(self._row(keys[index], halves[index]))
            for cell in range(4):
                self.floats[row + 2 + cell] += mass[cell, index]
            self.totals[0] += mass[2, index]
            self.totals[1] += mass[3, index]

    def guess_ahead(self, first: int, dropped: int) -> None:
        """Note where to find the bins of one level, whose rows come after the `first` ones."""
        for index in range(first + 1, self.used + 1):
            row = index * _WIDTH
            _, half = self.rounded(self.ints[row], dropped)
            if 0 < half == self.ints[row + 1]:  # One coarser than its level takes no more samples.
                self.recent[self._guess(self.score_of(self.ints[row]), dropped)] = row

    def mark_crowded(self, key: int, half: int) -> None:
        """Send later samples in a bin on to the next level."""
        self.ints[self._row(key, half) + 1] |= 1


_EMPTY = Bins(1, 1, [])
