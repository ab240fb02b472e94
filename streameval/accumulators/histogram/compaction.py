"""Rounding a histogram's rows until they fit, while keeping what is inside crowded bins."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streameval.accumulators.histogram.table import Table
from streameval.accumulators.kernel.bins import Bins
from streameval.accumulators.kernel.rounding import Rounding
from streameval.metrics.scores import Ints


class Level(NamedTuple):
    """One round of compaction."""

    dropped: int
    table: Table
    crowded: list[tuple[int, int]]  # The key and half of each crowded bin.
    inside: Ints  # The rows split off from those bins, in order.


def fit(bins: Rounding, rows: Ints, budget: int, at_least: int, *, split: bool = False) -> Level:
    """Round sorted `rows` by the fewest bits that leave `budget` bins.

    Rows inside crowded bins are in the table as they were; or, if `split`, they overwrite `rows`.
    """
    dropped = at_least
    if len(rows) > budget:
        dropped = bins.fewest_dropped(rows.data, budget, at_least)
    entries, mass = np.empty((2, len(rows)), np.int64), np.zeros((4, len(rows)))
    count, moved, crowded = bins.round_rows(rows.data, dropped, split, entries.data, mass.data)
    table = Table(entries[0, :count], entries[1, :count], mass[:, :count])
    return Level(dropped, table, crowded, rows[:moved])


def compact(bins: Bins, rows: Ints) -> Iterator[Level]:
    """Fit the rows; then fit what is inside their crowded bins into a quarter as much, and so on.

    Each level has few crowded bins beside its budget, so the next one drops fewer bits. The tables
    together hold every sample.
    """
    level = fit(bins, rows, bins.max_bins, bins.levels[0], split=True)
    budget = bins.max_bins // 4
    for before in bins.levels[1:]:
        yield level
        if not len(level.inside):
            return
        # Entries rounded before would now fit with fewer bits dropped, but new ones would not.
        settled = before < level.dropped and len(level.inside) > budget // 4
        level = fit(bins, level.inside, budget, before if settled else 0, split=True)
