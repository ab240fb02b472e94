"""The hash table that counts samples into rows. Nothing else changes a row."""

from __future__ import annotations

import numpy as np

from streameval.histogram import layouts
from streameval.histogram.layouts import ROW_BYTES
from streameval.histogram.rounding import MIN_CROWD, Rounded, fewest_dropped, is_crowd, rounded

LEVELS = 53

_MIN_CROWD, _ROW_BYTES = MIN_CROWD, ROW_BYTES  # As C numbers.
_CROWD = 0.004 * 16_384  # A bin may hold 0.4% of a class at the default size.
_PLENTY = 1 << 30
_HALF, _ONE = 0x3FE0000000000000, 0x3FF0000000000000  # Their bits.
_MAGNITUDE = 0x7FFFFFFFFFFFFFFF
_GOLDEN = 0x9E3779B97F4A7C15
_UNSIGNED = 0xFFFFFFFFFFFFFFFF
_NOTHING = bytearray(ROW_BYTES)  # Storage with no room, which empty tables share.
_NO_LEVELS = bytearray(4 * LEVELS)
_FEW_ROWS = 24  # So few are searched one by one, to save the memory of slots.
_WORD_BYTES = bytearray(8)
_WORDS = layouts.words(_WORD_BYTES)


def bits_of(value: float) -> int:
    word = _WORDS[0]
    word.value = value
    bits: int = word.bits
    return bits


def key_of(score: float) -> int:
    bits = bits_of(score)
    sign = bits >> 63
    return ((bits & _MAGNITUDE) ^ sign) - sign


def score_of(key: int) -> float:
    word = _WORDS[0]
    word.bits = max(key, -key)
    size: float = word.value
    return size if key >= 0 else -size


def place_of(score: float, dropped: int, last: int) -> int:
    """A number up to `last` that the scores of a bin usually share, and is quicker than a hash.

    Bins from 0 to 1 get consecutive places, so the busy ones do not displace each other. Negative
    scores, those over 1 and each level start elsewhere. There is no branch to mispredict.
    """
    bits = bits_of(score)
    size, complement = bits & _MAGNITUDE, bits_of(1 - score) & _MAGNITUDE
    # Masks of all ones. A comparison would make each turn of a loop wait for the one before.
    negative, small = bits >> 63, (size - _ONE) >> 63
    folded = (_HALF - size) >> 63 & small & ~negative
    place = (size & ~folded | (2 * _HALF - complement) & folded) >> (dropped + 1)
    return (place + (last >> 1 & negative) + (last >> 2 & ~small) + 20_011 * dropped) & last


def _copied(data: bytearray) -> bytearray:
    return data if data is _NOTHING else data[:]


class Bins:
    """Entries in the order they came, numbered from 1. The caller must keep `room` above 0.

    A sample is rounded by ``levels[0]`` bits. If that bin is crowded it is rounded by ``levels[1]``
    bits instead, and so on down to a level of 0, which keeps it exact. A row's half is negated
    while it is crowded, so that it covers no key. Row 0 means "none", and covers none either.
    """

    def __init__(self, max_bins: int, capacity: int, levels: list[int]) -> None:
        self.max_bins = max_bins
        self._level_bytes = bytearray(4 * LEVELS) if levels[0] else _NO_LEVELS
        self.levels = layouts.int32s(self._level_bytes)
        for level in range(len(levels) if levels[0] else 0):
            self.levels[level] = levels[level]
        self.used = self.room = 0
        self.held = 0  # The rows that have samples.
        self.totals = [0.0, 0.0]
        self.is_weighted = False
        self._crowd_share = _CROWD / max_bins
        self._attach(_NOTHING, _NOTHING, _NOTHING)
        if capacity:
            self.reserve(capacity)

    def _attach(self, rows: bytearray, slots: bytearray, recent: bytearray) -> None:
        self._row_bytes, self._slot_bytes, self._recent_bytes = rows, slots, recent
        self._rows = layouts.rows(rows)
        self._slots = layouts.int32s(slots)  # Rows by hash.
        self._recent = layouts.int32s(recent)  # Rows by `place_of`, which may be out of date.
        bits = (len(slots) // 4).bit_length() - 1
        self._shift = 64 - bits
        self._last_slot = 0 if slots is _NOTHING else (1 << bits) - 1
        self.last_place = len(recent) // 4 - 1

    def reserve(self, capacity: int) -> None:
        """Move the rows into storage for `capacity` of them. They keep their numbers."""
        rows = bytearray((capacity + 1) * _ROW_BYTES)
        size = 32
        while size < 2 * capacity or (size < 4 * capacity and size < 1 << 16):
            size *= 2
        places = 2 * size if self.levels[1] else size // 2
        recent = bytearray(4 * places) if self.levels[0] else _NOTHING
        old, old_bytes = self._rows, self._row_bytes
        self._attach(rows, bytearray(4 * size) if capacity > _FEW_ROWS else _NOTHING, recent)
        self._rows[0].half = -1
        self.room = capacity - self.used
        for row in range(1, self.used + 1):
            self._rows[row] = old[row]
            self._index(row)
        del old_bytes

    def copy(self) -> Bins:
        twin = Bins(self.max_bins, 0, self.level_list())
        twin.used, twin.held, twin.is_weighted = self.used, self.held, self.is_weighted
        twin.totals = [self.totals[0], self.totals[1]]
        if self.used:
            twin.room = self.room
            twin._attach(self._row_bytes[:], _copied(self._slot_bytes), _copied(self._recent_bytes))
        return twin

    def level_list(self) -> list[int]:
        return [self.levels[level] for level in range(LEVELS)]

    def key(self, row: int) -> int:
        return self._rows[row].key

    def half(self, row: int) -> int:
        return max(self._rows[row].half, -self._rows[row].half)

    def samples(self, row: int, side: int) -> float:
        return self._rows[row].samples[side]

    def weight(self, row: int, side: int) -> float:
        return self._rows[row].weights[side]

    def is_empty(self, row: int) -> bool:
        return self._rows[row].samples[0] + self._rows[row].samples[1] == 0

    def crowd_limit(self, side: int) -> float:
        """The weight of a class above which a bin may be crowded."""
        return self._crowd_share * self.totals[side]

    def _slot(self, key: int, half: int) -> int:
        """The slot that holds an entry's row, or the free slot where it belongs."""
        mixed = key ^ (key >> 32)
        slot = ((mixed * _GOLDEN) & _UNSIGNED) >> self._shift
        row = self._slots[slot]
        while row and (self._rows[row].key != key or self.half(row) != half):
            slot = (slot + 1) & self._last_slot
            row = self._slots[slot]
        return slot

    def _index(self, row: int) -> None:
        if self._last_slot:
            self._slots[self._slot(self._rows[row].key, self.half(row))] = row

    def _find(self, key: int, half: int) -> int:
        """An entry's row, or 0."""
        if self._last_slot:
            return self._slots[self._slot(key, half)]
        row = self.used
        while row and (self._rows[row].key != key or self.half(row) != half):
            row -= 1
        return row

    def _row(self, key: int, half: int) -> int:
        row = self._find(key, half)
        if row == 0:
            self.used += 1
            row = self.used
            self.room -= 1
            self._rows[row].key, self._rows[row].half = key, half
            self._index(row)
        return row

    def _covers(self, row: int, key: int) -> bool:
        reach = self._rows[row].half - (self._rows[row].half != 0)
        return (self._rows[row].key - reach <= key) & (key <= self._rows[row].key + reach)

    def _look_up(self, score: float) -> int:
        """The row of a score's outermost entry that is not crowded. It is about to be used."""
        key, row, level = key_of(score), 0, -1
        while self._rows[row].half < 0:
            level += 1
            middle, half = key, 0
            if self.levels[level]:
                middle, half = rounded(key, self.levels[level])
            row = self._row(middle, half)
        if self.levels[0]:
            dropped = self.levels[level] or self.levels[0]
            self._recent[place_of(score, dropped, self.last_place)] = row
        self.held += self.is_empty(row)
        return row

    def _add(self, row: int, side: int, score: float, weight: float) -> int:
        """Count a sample in the row that was guessed for it, or else look its row up."""
        if self._rows[row].half < 0:
            row = self._look_up(score)
        samples = self._rows[row].samples[side] + 1
        held = self._rows[row].weights[side] + weight
        self._rows[row].samples[side] = samples
        self._rows[row].weights[side] = held
        self.totals[side] += weight
        self.is_weighted |= weight != 1
        limit = self.crowd_limit(side)
        if held > limit and self._rows[row].half and is_crowd(samples, held, limit):
            self._rows[row].half *= -1
        return row

    def add(self, side: int, score: float, weight: float) -> int:
        """Count a sample of class `side`, and return its row."""
        row = level = 0
        while self.levels[level] and not row:
            row = self._recent[place_of(score, self.levels[level], self.last_place)]
            row = row if self._covers(row, key_of(score)) else 0
            level += 1
        return self._add(row, side, score, weight)

    def add_many(
        self,
        sides: memoryview[int],
        scores: memoryview[float],
        weights: memoryview[float] | None,
        start: int,
    ) -> int:
        """Count samples from `start` on until the room runs out, and return where that was."""
        if self.levels[0] and 16 * (len(scores) - start) > self.used:
            self._prefetch()
        rows, places, unplaced = [0] * 256, [0] * 256, [0] * 256
        for first in range(start, len(scores), 256):
            # A block's guesses come first, in short loops with no branch, so cache misses overlap.
            size = left = min(256, len(scores) - first)
            for at in range(size):
                rows[at], unplaced[at] = 0, at
            level = 0
            while self.levels[level]:
                for index in range(left):
                    score = scores[first + unplaced[index]]
                    places[index] = place_of(score, self.levels[level], self.last_place)
                for index in range(left):
                    rows[unplaced[index]] = self._recent[places[index]]
                for index in range(left):
                    at = unplaced[index]
                    rows[at] *= self._covers(rows[at], key_of(scores[first + at]))
                level += 1
                left = 0
                for at in range(size if self.levels[level] else 0):
                    unplaced[left] = at
                    left += rows[at] == 0
            for at in range(size):
                if self.room == 0:
                    return first + at
                weight = 1.0 if weights is None else weights[first + at]
                self._add(rows[at], sides[first + at], scores[first + at], weight)
        return len(scores)

    def place_all(self, scores: memoryview[float], first: int, size: int, out: list[int]) -> None:
        """The first level's places of so many scores."""
        dropped, last = self.levels[0], self.last_place
        for at in range(size):
            out[at] = place_of(scores[first + at], dropped, last)

    def _prefetch(self) -> None:
        """Read the rows in order, which fills the cache several times sooner than guesses do."""
        sink = 0
        for row in range(self.used):
            sink |= self._rows[row].key
        for place in range(0, self.last_place, 16):
            sink |= self._recent[place]
        self._rows[0].key = sink & 0xFF  # Or the compiler would drop the reads. Row 0 has no key.

    def spare(self, row: int, side: int) -> int:
        """How many samples that weigh 1 a row can surely take, and not be crowded."""
        if self._rows[row].half <= 0:
            return _PLENTY * (self._rows[row].half == 0)
        by_weight = self.crowd_limit(side) - self.weight(row, side)
        most = max(by_weight, _MIN_CROWD - 1 - self.samples(row, side), 0.0)
        return int(min(most, _PLENTY))

    def promise(self, negatives: int, positives: int) -> None:
        """Count samples that weigh 1 in the totals. They must then be put in rows by `deliver`."""
        self.totals[0] += negatives
        self.totals[1] += positives

    def deliver(self, row: int, side: int, samples: int) -> None:
        self._rows[row].samples[side] += samples
        self._rows[row].weights[side] += samples

    def find(self, score: float) -> int:
        """The row of an exact score, or 0."""
        return self._find(key_of(score), 0)

    def shift(self, row: int, side: int, samples: float, weight: float) -> None:
        """Add samples to a row, or take them out, with no thought of crowding."""
        self.held += self.is_empty(row)
        self._rows[row].samples[side] += samples
        self._rows[row].weights[side] += weight
        if self._rows[row].samples[side] == 0:
            self._rows[row].weights[side] = 0.0
        self.totals[side] += weight
        self.is_weighted |= weight != samples
        self.held -= self.is_empty(row)

    def outer_row(self, key: int) -> int:
        """The row of the entry that holds a key at the first level, crowded or not."""
        middle, half = rounded(key, self.levels[0])
        return self._row(middle, half)

    def recount_totals(self) -> None:
        for side in range(2):
            self.totals[side] = 0.0
            for row in range(1, self.used + 1):
                self.totals[side] += self.weight(row, side)

    def add_entries(self, entries: bytearray, dropped: int) -> None:
        """Add entries as they are. Samples will be rounded to those that have `dropped` bits."""
        rows = layouts.rows(entries)
        for index in range(len(entries) // _ROW_BYTES):
            key, half = rows[index].key, rows[index].half
            row = self._row(key, half)
            for side in range(2):
                self.shift(row, side, rows[index].samples[side], rows[index].weights[side])
            if dropped and half and rounded(key, dropped)[1] == half:
                self._recent[place_of(score_of(key), dropped, self.last_place)] = row

    def mark_crowded(self, key: int, half: int) -> None:
        """Send later samples in a bin on to the next level."""
        row = self._row(key, half)
        self._rows[row].half = -half

    def rounded(self) -> Rounded:
        """The entries that a read sees.

        Outside crowded bins they depend only on the samples, not on their order or on compactions.
        """
        entries = self.entries(True)
        dropped = fewest_dropped(entries, self.max_bins, self.levels[0])
        return Rounded(entries, dropped, (self.crowd_limit(0), self.crowd_limit(1)), False)

    def entries(self, in_order: bool) -> bytearray:
        """A copy of the rows that have samples. Their order is by key and then half."""
        result, found = bytearray(self.held * _ROW_BYTES), np.empty((2, self.held + 1), np.int64)
        numbers, keys = memoryview(found[0]), memoryview(found[1])
        count = 0
        for row in range(1, self.used + 1):
            numbers[count], keys[count] = row, self._rows[row].key
            count += not self.is_empty(row)
        if in_order:
            numbers = memoryview(found[0].take(found[1, :count].argsort()))
        rows = layouts.rows(result)
        for index in range(count):
            row = numbers[index]
            # A bin shares its key with the exact score in its middle, which goes first.
            is_tied = index > 0 and rows[index - 1].key == self._rows[row].key
            at = index - (is_tied and self._rows[row].half == 0)
            rows[index] = rows[at]
            rows[at] = self._rows[row]
            rows[at].half = self.half(row)
        return result
