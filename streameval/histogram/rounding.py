"""Rounding scores into bins.

A *key* is a score's place among all floats: an integer that sorts as the score does, with 0 for
both zeros. An *entry* is a key and a *half*. A half of 0 means that exact score. Otherwise the
entry is a bin: the open interval from ``key - half`` to ``key + half``. The half is then the key's
lowest set bit, so two bins are either apart or one is inside the other.

A bin is *crowded* while it holds so much of one class that rounding it would blur the metrics.
"""

from __future__ import annotations

from streameval.histogram import layouts
from streameval.histogram.layouts import ROW_BYTES

MIN_CROWD = 64  # Samples of one class.
MAX_DROPPED = 51  # One more and a bin would straddle a power of two.

_MIN_CROWD, _MAX_DROPPED, _ROW_BYTES = MIN_CROWD, MAX_DROPPED, ROW_BYTES  # As C numbers.
_ONE = 0x3FF0000000000000
_BINADE = 0x0010000000000000
_NEVER = 63
_WORD_BYTES = bytearray(8)
_WORDS = layouts.words(_WORD_BYTES)


def _bit_length(value: int) -> int:
    word = _WORDS[0]
    word.value = value
    bits: int = word.bits
    return (bits >> 52) - 1022


def _fold(key: int) -> int:
    """How many more bits a score between 0.5 and 1 keeps, since ``1 - score`` is rounded."""
    gap = _ONE - key
    folded = (gap > 0) & (gap < _BINADE)  # No branch: half the scores would mispredict it.
    return (53 - _bit_length(gap)) * folded


def _round(key: int, half: int, dropped: int) -> tuple[int, int]:
    """Round an entry to odd. One that is coarser already stays as it is."""
    coarse = (_BINADE >> (52 - dropped) >> _fold(key)) & -2
    half = max(half, coarse * ((key & (2 * coarse - 1)) != 0))
    return (key & -(half + (half == 0))) | half, half


def rounded(key: int, dropped: int) -> tuple[int, int]:
    """The entry that holds a key once so many bits are dropped."""
    return _round(key, 0, dropped)


def joining_size(low: int, high: int) -> int:
    """The fewest dropped bits at which one bin holds both keys. Over 51 means never."""
    differing = (low - 1) ^ high
    return min(_bit_length(differing) - 1 + _fold(high), _NEVER) if differing > 0 else _NEVER


def is_crowd(samples: float, weight: float, limit: float) -> bool:
    """Whether one class's samples in a bin make it crowded, given the weight that it may hold."""
    return weight > limit and samples >= _MIN_CROWD


def fewest_dropped(entries: bytearray, budget: int, at_least: int) -> int:
    """The fewest bits to drop so that sorted `entries` become `budget` bins."""
    rows = layouts.rows(entries)
    left = len(entries) // _ROW_BYTES
    if left <= budget:
        return at_least
    joins = [0] * 64
    for index in range(1, left):
        joins[joining_size(rows[index - 1].key, rows[index].key)] += 1
    for dropped in range(_MAX_DROPPED):
        if dropped >= at_least and left <= budget:
            return dropped
        left -= joins[dropped + 1]
    return _MAX_DROPPED


class Rounded:
    """Sorted entries summed into bins of `dropped` bits, but for those in `crowded` bins.

    The finer entries of a crowded bin stay among the `entries`; or, if `split`, go to `inside`.
    `limits` are the weights of each class above which a bin may be crowded.
    """

    def __init__(
        self, source: bytearray, dropped: int, limits: tuple[float, float], split: bool
    ) -> None:
        self.dropped = dropped
        self.crowded: list[tuple[int, int]] = []  # The key and half of each.
        self.entries, self.inside = source, bytearray()
        if dropped:
            self.entries = bytearray(len(source))
            self.inside = bytearray(len(source) if split else 0)
            written, moved = self._round_all(source, limits, split)
            self.entries = self.entries[: written * _ROW_BYTES]
            self.inside = self.inside[: moved * _ROW_BYTES]

    def _round_all(
        self, source: bytearray, limits: tuple[float, float], split: bool
    ) -> tuple[int, int]:
        rows, count = layouts.rows(source), len(source) // _ROW_BYTES
        bins, inside = layouts.rows(self.entries), layouts.rows(self.inside)
        index = first = moved = last_key = 0
        at = last_half = -1
        while index < count:
            key, half = _round(rows[index].key, rows[index].half, self.dropped)
            is_new = (key != last_key) | (half != last_half)  # A branch would be mispredicted.
            at += is_new
            first = max(first, index * is_new)
            bins[at].key = last_key = key
            bins[at].half = last_half = half
            for side in range(2):
                bins[at].samples[side] += rows[index].samples[side]
                bins[at].weights[side] += rows[index].weights[side]
            index += 1
            if not (
                is_crowd(bins[at].samples[0], bins[at].weights[0], limits[0])
                or is_crowd(bins[at].samples[1], bins[at].weights[1], limits[1])
            ) or (half == 0):
                continue
            self.crowded.append((key, half))
            for side in range(2):
                bins[at].samples[side] = bins[at].weights[side] = 0.0
            index, at = first, at - 1  # Go back to the bin's first entry.
            while index < count:
                its_key, its_half = _round(rows[index].key, rows[index].half, self.dropped)
                if its_key != key or its_half != half:
                    break
                if split and rows[index].half != half:
                    inside[moved] = rows[index]
                    moved += 1
                else:
                    at += 1
                    bins[at] = rows[index]
                index += 1
        return at + 1, moved


def compact(
    entries: bytearray, budget: int, levels: list[int], limits: tuple[float, float]
) -> list[Rounded]:
    """Fit the entries; then fit those inside their crowded bins into a quarter as many, and so on.

    `levels` are the bits that were dropped before. Each level has few crowded bins beside its
    budget, so the next one drops fewer bits. Together the levels hold every sample.
    """
    level = Rounded(entries, fewest_dropped(entries, budget, levels[0]), limits, True)
    result = [level]
    budget //= 4
    while level.inside and len(result) < len(levels):
        before = levels[len(result)]
        # Entries rounded before would now fit with fewer bits dropped, but new ones would not.
        is_settled = before < level.dropped and len(level.inside) // _ROW_BYTES > budget // 4
        dropped = fewest_dropped(level.inside, budget, before if is_settled else 0)
        level = Rounded(level.inside, dropped, limits, True)
        result.append(level)
    return result
