"""How two models' scores go together, in bounded memory.

A row is a pair of scores and a *kind*, with the samples, weight and squared weight that it stands
for. The kind is four times the side, plus twice the first model's prediction, plus the second's.
Rows of different kinds never join, so the sums of each kind stay exact.

Past its budget the table is *thinned* to a stratified sample. Pairs that are close in rank on both
axes share a row, and it keeps one of them, drawn in proportion to squared weight. Rounding them
would lose the gap between two close scores, which is what a paired test measures.
"""

from __future__ import annotations

import numpy as np

from streameval.histogram import bins
from streameval.metrics.cancellation import can_remove, is_cancelled
from streameval.metrics.scores import Floats, Sides

_KIND, _FIRST, _SECOND, _SAMPLES, _WEIGHT, _SQUARES, _STRATUM, _FIELDS = range(8)
_CUTS = 1024  # On each axis: half at the quantiles of each class, and densest in their tails.
_QUANTILES = np.sin(np.linspace(0, np.pi / 2, _CUTS // 2)) ** 2
_THINNED = 8192  # The budget of a thinned table, at most. More would hardly sharpen a variance.
_ROWS_EACH = 4  # A class is spread over at least the budget divided by this, however close it lies.
_GOLDEN = 0x9E3779B97F4A7C15
_UNSIGNED = 0xFFFFFFFFFFFFFFFF


def _mix(value: int) -> int:
    value = ((value ^ (value >> 32)) * _GOLDEN) & _UNSIGNED
    return value ^ (value >> 29)


class JointTable:
    """Holds at least `budget` distinct pairs exactly, and never half as many rows again.

    It calls only those parts of NumPy that run no Python, so no signal handler can interrupt it.
    """

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.is_thinned = False
        self._totals = [0.0, 0.0]  # The squared weight of each side.
        self._peak = 0.0  # The most that a row has weighed when a sample was removed.
        self._draws = 0
        self._step = 0  # A stratum spans so many cuts. At 0 there are no strata.
        self._allocate(0)

    def _limit(self) -> int:
        return min(self.budget, _THINNED) if self.is_thinned else self.budget

    def _allocate(self, capacity: int) -> None:
        size = 2
        while size < 2 * capacity:
            size *= 2
        table, slots = np.zeros((capacity + 1, _FIELDS)), np.zeros(size, np.int32)
        rows: memoryview[float] = memoryview(table)
        self._slots = memoryview(slots)
        self._rows = rows  # Row 0 means "none".
        self._table, self._used, self._room = table, 0, capacity

    def _stratum(self, first: float, second: float) -> int:
        """A binary search on each axis. Equal scores are kept apart, as they show no difference."""
        across = down = 0
        step = _CUTS // 2
        while step >= self._step:
            across += step * (first >= self._cuts[0, across + step])
            down += step * (second >= self._cuts[1, down + step])
            step >>= 1
        return 2 * (across * _CUTS + down) + (first == second)

    def _slot(self, kind: int, first: float, second: float, stratum: int) -> int:
        """The slot that has the latest row for a pair, or the free slot where it belongs."""
        code = stratum
        if not self._step:
            code = _mix(bins.bits_of(first) & _UNSIGNED) ^ (bins.bits_of(second) & _UNSIGNED)
        last = len(self._slots) - 1
        slot = _mix(code ^ (kind << 24)) & last
        row = self._slots[slot]
        while row and not (
            self._rows[row, _KIND] == kind
            and self._rows[row, _STRATUM] == stratum
            and (
                self._step
                or (self._rows[row, _FIRST] == first and self._rows[row, _SECOND] == second)
            )
        ):
            slot = (slot + 1) & last
            row = self._slots[slot]
        return slot

    def _is_full(self, row: int, side: int) -> bool:
        if not self._step:
            return self.is_thinned
        return self._rows[row, _SQUARES] * self._limit() > _ROWS_EACH * self._totals[side]

    def _put(
        self, kind: int, first: float, second: float, samples: float, weight: float, squares: float
    ) -> None:
        stratum = self._stratum(first, second) if self._step else 0
        slot = self._slot(kind, first, second, stratum)
        row = self._slots[slot]
        is_new = row == 0 or self._is_full(row, kind >> 2)
        if is_new:
            self._used += 1
            self._room -= 1
            row = self._slots[slot] = self._used
            self._rows[row, _KIND], self._rows[row, _STRATUM] = kind, stratum
        self._rows[row, _SAMPLES] += samples
        self._rows[row, _WEIGHT] += weight
        self._rows[row, _SQUARES] += squares
        self._draws += 1
        chance = _mix(_mix(self._draws)) >> 11
        if is_new or chance * self._rows[row, _SQUARES] < squares * 2.0**53:
            self._rows[row, _FIRST], self._rows[row, _SECOND] = first, second

    def reserve(self) -> None:
        """Make room for one more row."""
        if self._room == 0:
            rows, limit = self.rows(), self._limit()
            if len(rows) > limit:
                self._thin(rows)
            else:
                self._refill(rows, min(2 * len(rows) + 4, limit + limit // 2), 0)

    def _refill(self, rows: Floats, capacity: int, step: int) -> bool:
        """Start again from `rows`, and say whether they all went in."""
        row_at: memoryview[float] = memoryview(rows)
        self._allocate(capacity)
        self._step = step
        self._totals = [0.0, 0.0]
        for row in range(len(row_at)):
            self._totals[row_at[row, _KIND] >= 4] += row_at[row, _SQUARES]
        for row in range(len(row_at)):
            if step and 4 * self._used > 3 * self._limit():
                return False
            self._put_row(row_at, row)
        return True

    def _put_row(self, rows: memoryview[float], row: int) -> None:
        self._put(
            int(rows[row, _KIND]),
            rows[row, _FIRST],
            rows[row, _SECOND],
            rows[row, _SAMPLES],
            rows[row, _WEIGHT],
            rows[row, _SQUARES],
        )

    def _thin(self, rows: Floats) -> None:
        """Draw the strata afresh, as fine as will leave room for more."""
        cuts = np.empty((2, _CUTS))
        for axis in range(2):
            ranked = rows.take(rows[:, _FIRST + axis].argsort(), 0)
            for side in range(2):
                upto = (ranked[:, _SQUARES] * (ranked[:, _KIND] // 4 == side)).cumsum()
                at = upto.searchsorted(_QUANTILES * upto[len(upto) - 1])
                cuts[axis, side::2] = ranked[:, _FIRST + axis].take(at)
        cuts.sort()
        self._cuts: memoryview[float] = memoryview(cuts)
        self.is_thinned, step = True, 1
        while not self._refill(rows, 3 * self._limit() // 2, step):
            step *= 2

    def add(self, cell: int, other: int, first: float, second: float, weight: float) -> None:
        """Count a sample, given each model's confusion cell and score."""
        if self._room == 0:
            self.reserve()
        self._totals[cell >> 1] += weight * weight
        self._put(_kind(cell, other), first + 0.0, second + 0.0, 1.0, weight, weight * weight)

    def add_many(
        self, cells: Sides, others: Sides, firsts: Floats, seconds: Floats, weights: Floats | None
    ) -> None:
        cell_at, other_at = memoryview(cells), memoryview(others)
        first_at: memoryview[float] = memoryview(firsts)
        second_at: memoryview[float] = memoryview(seconds)
        weight_at: memoryview[float] | None = None if weights is None else memoryview(weights)
        for row in range(len(cell_at)):
            weight = 1.0 if weight_at is None else weight_at[row]
            self.add(cell_at[row], other_at[row], first_at[row], second_at[row], weight)

    def find(self, cell: int, other: int, first: float, second: float, weight: float) -> int:
        """The row from which such a sample can be removed, or 0."""
        if self.is_thinned:
            return 0
        row = self._slots[self._slot(_kind(cell, other), first + 0.0, second + 0.0, 0)]
        held = self._rows[row, _WEIGHT]
        self._peak = max(self._peak, held)
        return row * can_remove(self._rows[row, _SAMPLES], held, weight, self._peak, False)

    def remove(self, row: int, weight: float) -> None:
        """Take a sample out of the row that `find` gave."""
        samples = self._rows[row, _SAMPLES] - 1
        held = self._rows[row, _WEIGHT] - weight if samples else 0.0
        squares = self._rows[row, _SQUARES] - weight * weight
        if samples <= 1 or is_cancelled(squares, weight * weight):
            squares = held * held / max(samples, 1.0)
        self._rows[row, _SAMPLES], self._rows[row, _WEIGHT] = samples, held
        self._rows[row, _SQUARES] = squares

    def merge(self, other: JointTable) -> None:
        row_at: memoryview[float] = memoryview(other.rows())
        if other.is_thinned and not self.is_thinned:
            self.is_thinned, self._room = True, 0  # Its limit is now lower.
        for row in range(len(row_at)):
            self.reserve()
            self._totals[row_at[row, _KIND] >= 4] += row_at[row, _SQUARES]
            self._put_row(row_at, row)

    def fill(self, rows: Floats, is_thinned: bool) -> None:
        """Hold just what another table's `rows` gave."""
        self.is_thinned = is_thinned
        self._refill(rows, len(rows), 0)

    def rows(self) -> Floats:
        """A copy of each row's kind, first and second score, samples, weight and squared weight."""
        rows: Floats = self._table[:, :_STRATUM].compress(self._table[:, _SAMPLES] > 0, 0)
        return rows


def _kind(cell: int, other: int) -> int:
    return 2 * cell + (other & 1)
