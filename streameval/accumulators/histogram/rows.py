"""A score histogram in bounded memory: the kernel's rows, and when to grow or compact them."""

import numpy as np

from streameval.accumulators.histogram.compaction import compact, fit, settle
from streameval.accumulators.histogram.table import Table, concatenate
from streameval.accumulators.kernel.bins import ROW_CELLS, Bins

UNLIMITED = 1 << 62
MAX_ROWS = 300_000_000  # The kernel names a row by a 32-bit offset.


class Histogram(Bins):
    """Rows may be finer than `max_bins` allows, so that compaction is rare. `table` rounds them.

    Whatever moves the rows returns the histogram to carry on with, and leaves this one whole if
    it fails.
    """

    __slots__ = ("limit",)

    def __init__(self, max_bins: int, rows: int = 0, dropped: int = 0) -> None:
        """An empty histogram with room for `rows` entries and some more."""
        self.limit = max(rows, max_bins) + max(max_bins // 3, 1024)
        super().__init__(max_bins, self._capacity_for(rows))
        if dropped:
            self._set_levels([dropped])

    @classmethod
    def of(cls, table: Table, dropped: int, max_bins: int) -> "Histogram":
        """The histogram whose `table` is the given one."""
        self = cls(max_bins, len(table.keys), dropped)
        self.add_table(table)
        return self

    def _capacity_for(self, rows: int) -> int:
        if rows >= MAX_ROWS:
            raise ValueError(f"cannot hold over {MAX_ROWS:,} distinct scores: set a lower max_bins")
        return max(rows, min(2 * rows + 16, self.limit, MAX_ROWS))

    def _set_levels(self, levels: list[int]) -> None:
        self.levels = levels + [0] * (len(self.levels) - len(levels))

    def rows(self) -> Table:
        """A copy of the entries that hold samples, in no order."""
        cells = self.cells.reshape(-1, ROW_CELLS)[1 : self.used + 1]
        rows = Table(cells[:, 0].copy(), cells[:, 1] & -2, cells[:, 2:].view(np.float64).T.copy())
        return rows if self.held == self.used else rows.where(rows.mass[0] + rows.mass[1] > 0)

    def table(self) -> tuple[int, Table]:
        """The bits dropped from scores, and the table."""
        rows = self.rows().sorted()
        return (0, rows) if self.exact else settle(rows, self)

    def with_room(self, coming: int) -> "Histogram":
        """Room for a row at least, when up to `coming` samples are about to be added."""
        mostly_reverted = self.used > 2 * self.held + 1024
        if self.used >= self.limit or mostly_reverted:
            return self._compacted()
        expected = min(max(self.used, (self.used + coming) // 2), 16 * self.used, self.limit - 1)
        self.reserve(self._capacity_for(expected))
        return self

    def _compacted(self) -> "Histogram":
        levels = compact(self.rows().sorted(), self)
        rows = sum(len(level.settled.keys) + len(level.crowded.keys) for level in levels)
        fresh = Histogram(self.max_bins, rows)
        fresh._set_levels([level.dropped for level in levels])
        for level in levels:
            fresh.add_table(level.settled)
            fresh.mark_crowded(level.crowded.keys.data, level.crowded.halves.data)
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
        level = fit(self.rows().sorted(), self, UNLIMITED, dropped)
        return concatenate([level.settled, level.inside]), dropped

    def merged(self, table: Table, dropped: int, max_bins: int) -> "Histogram":
        """Take in the entries of a histogram with those settings."""
        merged = self
        if max_bins < self.max_bins or dropped > self.levels[0]:
            merged = Histogram(
                min(max_bins, self.max_bins), self.used, max(dropped, self.levels[0])
            )
            merged.add_table(self.rows())
            merged.limit = min(merged.limit, self.limit) if max_bins >= self.max_bins else 0
        merged.add_table(table)
        return merged._compacted() if merged.used > merged.limit else merged

    def copy(self) -> "Histogram":
        twin = Histogram(self.max_bins)
        twin.limit, twin.levels, twin.totals = self.limit, self.levels, self.totals.copy()
        twin.cells, twin.used, twin.held = self.cells, self.used, self.held
        twin.reserve(self.used + self.room)
        return twin
