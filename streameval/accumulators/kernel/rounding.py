"""Rounding scores into bins.

A *key* is a score's place among all floats: an integer that sorts as the score does, with 0 for
both zeros. An *entry* is a key and a *half*. A half of 0 means that exact score. Otherwise the
entry is a bin: the open interval from ``key - half`` to ``key + half``. The half is then the key's
lowest set bit, so two bins are either apart or one is inside the other.

Entries live in rows of six 8-byte cells, two integers and four floats, and a row is named by the
offset of its first cell. Row 0 means "none" and holds no samples.

    0 key   1 half (+1 while crowded)   2, 3 samples by class   4, 5 weight by class
"""

from typing import Any

from streameval.accumulators.kernel.word import new_word

ROW_CELLS = 6
MIN_CROWD = 64
MAX_DROPPED = 51  # One more and a bin would straddle a power of two.

_MIN_CROWD = MIN_CROWD
_MAX_DROPPED = MAX_DROPPED
_PLENTY = 1 << 30
_ONE = 0x3FF0000000000000
_BINADE = 0x0010000000000000


class Rounding:
    """The rules for rows that a subclass keeps in `ints` and `floats`."""

    def __init__(self, max_bins: int) -> None:
        self.max_bins = max_bins
        self.crowd_share = 0.004 * 16_384 / max_bins  # 0.4% of a class at the default size.
        self.totals = [0.0, 0.0]
        self.word = new_word()

    def attach(self, cells: Any) -> None:
        self.cells = cells
        self.ints: Any = cells.data
        self.floats: Any = cells.view("f8").data

    def _bit_length(self, value: int) -> int:
        word = self.word
        word.value = value
        bits: int = word.bits
        return (bits >> 52) - 1022

    def _fold(self, key: int) -> int:
        """How many more bits a score between 0.5 and 1 keeps, since ``1 - score`` is rounded."""
        gap = _ONE - key
        folded = (gap > 0) & (gap < _BINADE)  # No branch: half the scores would mispredict it.
        return (53 - self._bit_length(gap)) * folded

    def _round(self, key: int, half: int, dropped: int) -> tuple[int, int]:
        """Round an entry to odd. One that is coarser already stays as it is."""
        coarse = (_BINADE >> (52 - dropped) >> self._fold(key)) & -2
        half = max(half, coarse * ((key & (2 * coarse - 1)) != 0))
        return (key & -(half + (half == 0))) | half, half

    def rounded(self, key: int, dropped: int) -> tuple[int, int]:
        """The entry that holds a key once so many bits are dropped."""
        return self._round(key, 0, dropped)

    def _joining_size(self, low: int, high: int) -> int:
        differing = (low - 1) ^ high
        return min(self._bit_length(differing) - 1 + self._fold(high), 63) if differing > 0 else 63

    def joining_size(self, low: int, high: int) -> int:
        """The fewest dropped bits at which one bin holds both keys. Over 51 means never."""
        return self._joining_size(low, high)

    def score_of(self, key: int) -> float:
        word = self.word
        word.bits = max(key, -key)
        size: float = word.value
        return size if key >= 0 else -size

    def score_range(self, row: int) -> tuple[float, float]:
        """The lowest and the highest score that a row stands for."""
        reach = max((self.ints[row + 1] & -2) - 1, 0)
        return self.score_of(self.ints[row] - reach), self.score_of(self.ints[row] + reach)

    def _is_crowd(self, side: int, samples: float, weight: float) -> bool:
        return weight > self.crowd_share * self.totals[side] and samples >= _MIN_CROWD

    def is_crowd(self, side: int, samples: float, weight: float) -> bool:
        return self._is_crowd(side, samples, weight)

    def spare(self, row: int, side: int) -> int:
        """How many samples that weigh 1 a row can surely take, and not be crowded."""
        if self.ints[row + 1] == 0:
            return _PLENTY
        by_weight = self.crowd_share * self.totals[side] - self.floats[row + 4 + side]
        most = max(by_weight, _MIN_CROWD - 1 - self.floats[row + 2 + side], 0.0)
        return 0 if self.ints[row + 1] & 1 else int(min(most, _PLENTY))

    def fewest_dropped(self, rows: Any, budget: int, at_least: int) -> int:
        """The fewest bits to drop so that `rows`, in order of key, become `budget` bins."""
        joins = [0] * 64
        for index in range(1, len(rows)):
            joins[self._joining_size(self.ints[rows[index - 1]], self.ints[rows[index]])] += 1
        left = len(rows)
        for dropped in range(_MAX_DROPPED):
            if dropped >= at_least and left <= budget:
                return dropped
            left -= joins[dropped + 1]
        return _MAX_DROPPED

    def round_rows(self, rows: Any, dropped: int, split: bool, entries: Any, mass: Any) -> Any:
        """Sum `rows`, in order of key, into bins. Those in a crowded bin stay as they are.

        Keys and halves go to `entries`, and cells 2 to 5 to `mass`, which must be zeros. If
        `split`, the finer rows of a crowded bin move to the start of `rows` instead. It returns how
        many entries it wrote, how many rows it moved, and the crowded bins.
        """
        crowded = []
        index = first = moved = last_key = 0
        at = last_half = -1
        while index < len(rows):
            key, half = self._round(self.ints[rows[index]], self._half_of(rows[index]), dropped)
            is_new = (key != last_key) | (half != last_half)  # A branch would be mispredicted.
            at += is_new
            first = max(first, index * is_new)
            last_key, last_half = key, half
            self._write(rows[index], key, half, entries, mass, at)
            index += 1
            if self._has_crowd(mass, at) and half:  # Go back to the bin's first row.
                crowded.append((key, half))
                for cell in range(4):
                    mass[cell, at] = 0.0
                index, at = first, at - 1
                while index < len(rows) and self._rounds_to(rows[index], dropped, key, half):
                    row = rows[index]
                    index += 1
                    if split and self._half_of(row) != half:
                        rows[moved] = row
                        moved += 1
                    else:
                        at += 1
                        self._write(row, self.ints[row], self._half_of(row), entries, mass, at)
        return at + 1, moved, crowded

    def _half_of(self, row: int) -> int:
        half: int = self.ints[row + 1]
        return half & -2

    def _rounds_to(self, row: int, dropped: int, key: int, half: int) -> bool:
        its_key, its_half = self._round(self.ints[row], self._half_of(row), dropped)
        return its_key == key and its_half == half

    def _write(self, row: int, key: int, half: int, entries: Any, mass: Any, at: int) -> None:
        entries[0, at], entries[1, at] = key, half
        for cell in range(4):
            mass[cell, at] += self.floats[row + 2 + cell]

    def _has_crowd(self, mass: Any, at: int) -> bool:
        by_negatives = self._is_crowd(0, mass[0, at], mass[2, at])
        return by_negatives or self._is_crowd(1, mass[1, at], mass[3, at])
