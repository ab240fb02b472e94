"""A score histogram in bounded memory: the kernel's rows, and when to grow or compact them."""

from collections.abc import Sequence

import numpy as np

from streameval.accumulators.histogram.compaction import Level, compact, fit
from streameval.accumulators.histogram.table import Table
from streameval.accumulators.kernel.bins import Bins
from streameval.accumulators.kernel.rounding import ROW_CELLS
from streameval.metrics.scores import Ints

UNLIMITED = 1 << 62
MAX_ROWS = 300_000_000  # The kernel names a row by a 32-bit offset.


class Histogram(Bins):
    """Rows may be finer than `max_bins` allows, so that compaction is rare. `settled` rounds them.

    Whatever moves the rows returns the histogram to carry on with, and leaves this one whole if
    it fails.
    """

    __slots__ = ("limit",)

    def __init__(self, max_bins: int, rows: int = 0, levels: Sequence[int] = ()) -> None:
        """An empty histogram with room for `rows` entries and some more."""
        self.limit = max(rows, max_bins) + max(max_bins // 3, 1024)
        super().__init__(max_bins, self._capacity_for(rows) if rows else 0, list(levels))

    @classmethod
    def of(cls, table: Table, dropped: int, max_bins: int) -> "Histogram":
        """The histogram whose `settled` table is the given one."""
        self = cls(max_bins, len(table.keys), [dropped])
        self.add_table(table)
        return self

    def _capacity_for(self, rows: int) -> int:
        if rows >= MAX_ROWS:
            raise ValueError(f"cannot hold over {MAX_ROWS:,} distinct scores: set a lower max_bins")
        # A step that would end close to the limit goes all the way.
        return max(rows, min(self.limit if 3 * rows > self.limit else 2 * rows + 16, MAX_ROWS))

    def rows(self) -> Table:
        """A copy of the entries that hold samples, in no order."""
        cells = self.cells.reshape(-1, ROW_CELLS)[1 : self.used + 1]
        cells = cells.copy() if self.held == self.used else cells[cells[:, 2] | cells[:, 3] != 0]
        return Table(cells[:, 0], cells[:, 1] & -2, cells[:, 2:].view(np.float64).T)

    def _sorted_rows(self) -> Ints:
        """The rows that hold samples, in order of key and then half."""
        cells = self.cells
        rows: Ints = cells[ROW_CELLS : (self.used + 1) * ROW_CELLS : ROW_CELLS].argsort()
        rows += 1
        rows *= ROW_CELLS
        if self.held != self.used:
            rows = rows[cells[2:].take(rows) | cells[3:].take(rows) != 0]
        if self.levels[0]:  # A bin shares its key with the exact score in its middle.
            keys = cells.take(rows)
            tied = (keys[1:] == keys[:-1]).nonzero()[0]
            swap = tied[cells[rows[tied] + 1] != 0]
            rows[swap], rows[swap + 1] = rows[swap + 1], rows[swap]
        return rows

    def settled(self) -> Level:
        """The table that a read sees.

        Outside crowded bins it depends only on the samples, not on their order or past compactions.
        """
        return fit(self, self._sorted_rows(), self.max_bins, self.levels[0])

    def headroom(self) -> int:
        """Dropped bits at which the rows fit: with a third to spare, if they must be rounded."""
        if self.held <= self.max_bins:
            return int(self.levels[0])
        return self.fewest_dropped(self._sorted_rows().data, 2 * self.max_bins // 3, self.levels[0])

    def with_room(self, coming: int) -> "Histogram":
        """Room for a row at least, when up to `coming` samples are about to be added."""
        mostly_reverted = self.used > 2 * self.held + 1024
        if self.used >= self.limit or mostly_reverted:
            fresh = self._compacted()
            return fresh if fresh.room else fresh.with_room(coming)
        # Scores may repeat, so a long batch is not given a row for each of its samples at once.
        expected = min(max(self.used, (self.used + coming) // 2), max(16 * self.used, 512))
        self.reserve(self._capacity_for(min(expected, self.limit - 1)))
        return self

    def _compacted(self) -> "Histogram":
        levels = list(compact(self, self._sorted_rows()))
        rows = sum(len(level.table.keys) + len(level.crowded) for level in levels)
        fresh = Histogram(self.max_bins, rows, [level.dropped for level in levels])
        for level in levels:
            first = fresh.used
            fresh.add_table(level.table)
            fresh.guess_ahead(first, level.dropped)
            for key, half in level.crowded:
                fresh.mark_crowded(key, half)
        return fresh

    def add_table(self, table: Table) -> None:
        """Add entries as they are, however far past `limit` that goes."""
        if self.room < len(table.keys):
            self.reserve(self._capacity_for(self.used + len(table.keys)))
        self.add_entries(table.keys.data, table.halves.data, table.mass.data)

    def rows_for(self, dropped: int) -> tuple[Table, int]:
        """The rows, and their dropped bits, to merge into a histogram that has dropped `dropped`.

        Finer rows would overfill it at every merge. But an exact histogram may be too small to show
        its crowded bins, so that is left for the sum to round.
        """
        if not 0 < self.levels[0] < dropped:
            return self.rows(), self.levels[0]
        return fit(self, self._sorted_rows(), UNLIMITED, dropped).table, dropped

    def merged(self, table: Table, dropped: int, max_bins: int) -> "Histogram":
        """Take in the entries of a histogram with those settings."""
        merged = self
        if max_bins < self.max_bins or dropped > self.levels[0]:
            merged = Histogram(
                min(max_bins, self.max_bins), self.used, [max(dropped, self.levels[0])]
            )
            merged.add_table(self.rows())
            merged.limit = min(merged.limit, self.limit) if max_bins >= self.max_bins else 0
        merged.add_table(table)
        return merged._compacted() if merged.used > merged.limit else merged

    def copy(self) -> "Histogram":
        twin = Histogram(self.max_bins)
        twin.limit, twin.levels, twin.totals = self.limit, self.levels, self.totals.copy()
        twin.cells, twin.used, twin.held = self.cells, self.used, self.held
        if self.used:
            twin.reserve(self.used + self.room)
        return twin
