"""Rounding a table until it fits, while keeping what is inside crowded bins."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from streameval.accumulators.histogram.table import Table, concatenate
from streameval.accumulators.kernel.bins import MIN_CROWD, Bins

MAX_DROPPED = 51  # One more and a bin would straddle a power of two.


class Level(NamedTuple):
    """One round of compaction."""

    dropped: int
    settled: Table  # Bins that are not crowded, and entries that rounding leaves alone.
    crowded: Table  # The crowded bins themselves.
    inside: Table  # The entries in crowded bins, as they were.


def fit(table: Table, bins: Bins, budget: int, at_least: int) -> Level:
    """Round by the fewest bits that leave `budget` entries, apart from those in crowded bins."""

    def fits(dropped: int) -> bool:
        return bins.count_rounded(table.keys.data, table.halves.data, dropped) <= budget

    dropped = at_least
    if len(table.keys) > budget:
        # A table that has been rounded before seldom needs more than one bit more.
        near = range(at_least, min(at_least + 2, MAX_DROPPED) if at_least else 0)
        dropped = next((bits for bits in near if fits(bits)), 0) or bisect_left(
            range(MAX_DROPPED), True, lo=at_least, key=fits
        )
    keys, halves = table.keys.copy(), table.halves.copy()
    bins.round_entries(keys.data, halves.data, dropped)
    first = np.ones(len(keys), bool)
    first[1:] = (keys[1:] != keys[:-1]) | (halves[1:] != halves[:-1])
    starts = first.nonzero()[0]
    group = first.astype(np.intp).cumsum() - 1
    mass = np.empty((4, len(starts)))
    for sums, row in zip(mass, table.mass, strict=True):
        sums[:] = np.bincount(group, row)
    merged = Table(keys[starts], halves[starts], mass)

    limit = bins.crowd_share * np.array(bins.totals)[:, None]
    heavy = (mass[:2] >= MIN_CROWD) & (mass[2:] > limit)
    crowded = (heavy[0] | heavy[1]) & (merged.halves != 0)
    if not crowded.any():
        nothing = merged.take(starts[:0])
        return Level(dropped, merged, nothing, nothing)
    return Level(
        dropped, merged.where(~crowded), merged.where(crowded), table.where(crowded[group])
    )


def settle(table: Table, bins: Bins) -> tuple[int, Table]:
    """The dropped bits and the table that a read sees.

    Outside crowded bins it depends only on the samples, not on their order or on past compactions.
    """
    level = fit(table, bins, bins.max_bins, bins.levels[0])
    if not len(level.inside.keys):
        return level.dropped, level.settled
    return level.dropped, concatenate([level.settled, level.inside]).sorted()


def compact(table: Table, bins: Bins) -> list[Level]:
    """Fit the table; then fit what is inside its crowded bins into a quarter as much, and so on.

    Each level has few crowded bins beside its budget, so the next one drops fewer bits. The last
    level's `inside` is empty, and the `settled` tables together hold every sample.
    """
    levels = [fit(table, bins, bins.max_bins, bins.levels[0])]
    budget = bins.max_bins // 4
    while len(levels[-1].inside.keys):
        level = levels[-1]
        # What a bin held before it became crowded cannot be told apart any more.
        coarse = np.isin(level.inside.keys, level.crowded.keys) & (level.inside.halves != 0)
        levels[-1] = level._replace(
            settled=concatenate([level.settled, level.inside.where(coarse)])
        )
        inner = level.inside.where(~coarse)
        # Entries rounded before would now fit with fewer bits dropped, but new ones would not.
        before = bins.levels[len(levels)]
        settled = before < level.dropped and len(inner.keys) > budget // 4
        levels.append(fit(inner, bins, budget, before if settled else 0))
    return levels
