"""The weight of each class by score, in bounded memory."""

from __future__ import annotations

import numpy as np

from streameval.histogram.bins import Bins, score_of
from streameval.histogram.layouts import ROW_BYTES
from streameval.histogram.reading import Reading
from streameval.histogram.rounding import Rounded, compact
from streameval.histogram.running_auc import RunningAuc
from streameval.histogram.tickets import Tickets
from streameval.metrics import ranking
from streameval.metrics.cancellation import can_remove, is_cancelled
from streameval.metrics.scores import Floats, ScoreTable, Sides

UNLIMITED = 1 << 62
MAX_ROWS = 300_000_000  # Tables and trees number their rows with 32 bits.

_ROW_BYTES = ROW_BYTES
_FEW_ROWS = 1024
_TINY = 64  # A reading of so few rows would take more memory than they do, so it is not kept.
_TICKET_COST = 8  # A row's first ticket costs about as much as it saves on so many samples.


class ScoreHistogram:
    """Holds up to `max_bins` distinct scores exactly, and beyond that rounds them.

    A sample is a *side*, which is 1 for a positive and 0 for a negative, a score that is not NaN,
    and a weight above 0. Up to `removable` distinct scores can be removed again, even if reads
    round them; and a removal that would leave a row's weight inexact is then refused.

    Rows may be finer than `max_bins` allows, so that compaction is rare, and a read rounds a copy.
    Samples that memory has no room for wait until it has, so adding never fails halfway.
    """

    def __init__(self, max_bins: int, removable: int = 0) -> None:
        self.max_bins = max_bins
        self._removable = max(removable, max_bins)
        self._is_strict = removable > 0
        self._peak = 0.0  # The most that a class has weighed when a sample was removed.
        self._running: RunningAuc | None = None
        self._reading: Reading | None = None
        self._changes = self._read_at = 0
        self._backlog: list[tuple[Sides, Floats, Floats | None]] | None = None
        self._use(self._new_bins(max_bins, 0, [0]), 0)

    def _limit_for(self, rows: int, max_bins: int, dropped: int) -> int:
        """The rows at which a table that starts with so many is compacted."""
        budget = max_bins if dropped else max(max_bins, self._removable)
        return max(rows, budget) + max(budget // 3, _FEW_ROWS)

    def _new_bins(self, max_bins: int, rows: int, levels: list[int]) -> Bins:
        limit = self._limit_for(rows, max_bins, levels[0])
        return Bins(max_bins, _capacity(rows, limit) if rows else 0, levels)

    def _use(self, bins: Bins, rows: int) -> None:
        self._bins = bins
        self._limit = self._limit_for(rows, bins.max_bins, bins.levels[0])
        self._moved()

    def _moved(self) -> None:
        self._changes += 1
        if self._running is not None:
            self._running.follow_move(self._bins)

    def _changed(self, samples: int) -> None:
        self._changes += 1
        if self._running is not None:
            self._running.drop(samples)

    def add(self, side: int, score: float, weight: float) -> None:
        if self._bins.room == 0:
            numbers = np.fromiter((score, weight), np.float64)  # `np.array` lets signals in.
            self.add_many(np.fromiter((side,), np.uint8), numbers[:1], numbers[1:])
        else:
            row = self._bins.add(side, score, weight)
            self._changes += 1
            if self._running is not None:
                self._running.follow(self._bins, row, side, weight)

    def add_many(self, sides: Sides, scores: Floats, weights: Floats | None) -> bool:
        """`add` for each row. False means that some wait, so the arrays must stay as they are."""
        self._backlog = [*(self._backlog or ()), (sides, scores, weights)]
        try:
            self._catch_up()
        except MemoryError:
            return False
        return True

    def _catch_up(self) -> None:
        """Count the samples that wait. While any do, the rows have no room."""
        while self._backlog:
            sides, scores, weights = self._backlog[0]
            done = self._count(
                memoryview(sides),
                memoryview(scores),
                None if weights is None else memoryview(weights),
            )
            if done == len(scores):
                del self._backlog[0]
            else:
                rest = None if weights is None else weights[done:]
                self._backlog[0] = sides[done:], scores[done:], rest
                self._make_room(len(scores) - done)
        self._backlog = None

    def _count(
        self, sides: memoryview[int], scores: memoryview[float], weights: memoryview[float] | None
    ) -> int:
        """Count samples until the room runs out, and return how many."""
        bins, start = self._bins, 0
        while start < len(scores) and bins.room and self._is_followed():
            self.add(sides[start], scores[start], 1.0 if weights is None else weights[start])
            start += 1
        if start == len(scores) or bins.room == 0:
            return start
        # A table that soon fills up is compacted, and its tickets would have been wasted.
        done = bins.add_many(sides, scores[: start + 4 * bins.used + _FEW_ROWS], weights, start)
        if done < len(scores) and bins.room:
            tickets = self._tickets_for(len(scores) - done) if weights is None else None
            if tickets is None:
                done = bins.add_many(sides, scores, weights, done)
            else:
                done = tickets.add_many(sides, scores, done)
        self._changed(done - start)
        return done

    def _is_followed(self) -> bool:
        return self._running is not None and self._running.is_following()

    def _tickets_for(self, coming: int) -> Tickets | None:
        bins = self._bins
        if bins.is_weighted or bins.levels[1] or not bins.levels[0]:
            return None
        try:
            return Tickets(bins) if coming > _TICKET_COST * bins.used else None
        except MemoryError:
            return None

    def _make_room(self, coming: int) -> None:
        used = self._bins.used
        if used >= self._limit or used > 2 * self._bins.held + _FEW_ROWS:  # Or mostly removed.
            self._compact()
        else:
            # Scores may repeat, so a long batch is not given a row for each of its samples at once.
            expected = min(max(used, (used + coming) // 2, 1), max(16 * used, _FEW_ROWS // 2))
            self._bins.reserve(_capacity(min(expected, self._limit - 1), self._limit))
            self._moved()

    def _compact(self) -> None:
        bins = self._bins
        budget = self._removable if self._can_remove() else self.max_bins
        levels = compact(bins.entries(True), budget, bins.level_list(), self._crowd_limits())
        rows = 0
        for level in levels:
            rows += len(level.entries) // _ROW_BYTES + len(level.crowded)
        fresh = self._new_bins(self.max_bins, rows, [level.dropped for level in levels])
        for level in levels:
            fresh.add_entries(level.entries, level.dropped)
            for key, half in level.crowded:
                fresh.mark_crowded(key, half)
        self._use(fresh, rows)

    def _crowd_limits(self) -> tuple[float, float]:
        return self._bins.crowd_limit(0), self._bins.crowd_limit(1)

    def _can_remove(self) -> bool:
        return self._bins.levels[0] == 0 and self._bins.held <= self._removable

    def can_remove(self) -> bool:
        """Whether the scores are held as they came."""
        if self._backlog is not None:
            self._catch_up()
        return self._can_remove()

    def _find(self, side: int, score: float, weight: float) -> int:
        self._peak = max(self._peak, self._bins.totals[side])
        row = self._bins.find(score) if self.can_remove() else 0
        samples, held = self._bins.samples(row, side), self._bins.weight(row, side)
        return row if can_remove(samples, held, weight, self._peak, self._is_strict) else 0

    def samples_at(self, score: float) -> int:
        """How many samples have exactly this score, while `can_remove` holds."""
        row = self._bins.find(score)
        return int(self._bins.samples(row, 0) + self._bins.samples(row, 1))

    def holds(self, side: int, score: float, weight: float) -> bool:
        """Whether `remove` would succeed."""
        return self._find(side, score, weight) != 0

    def remove(self, side: int, score: float, weight: float) -> bool:
        """Take out a sample, and say whether it was there."""
        row = self._find(side, score, weight)
        if row == 0:
            return False
        self._bins.shift(row, side, -1.0, -weight)
        if self._bins.is_weighted and is_cancelled(self._bins.totals[side], weight):
            self._bins.recount_totals()
        self._changes += 1
        if self._running is not None:
            self._running.follow(self._bins, row, side, -weight)
        return True

    def merge(self, other: ScoreHistogram) -> None:
        """Take in the samples of `other`. The smaller `max_bins` holds."""
        other._catch_up()
        if self._removable > self.max_bins:  # Theirs could not be removed, so that is given up.
            self._removable = self.max_bins
            self._limit = self._limit_for(0, self.max_bins, self._bins.levels[0])
        theirs, dropped = other._bins, self._bins.levels[0]
        # Finer rows would overfill this one at every merge. But an exact histogram may be too small
        # to show its crowded bins, so that is left for the sum to round.
        if 0 < theirs.levels[0] < dropped:
            entries = Rounded(theirs.entries(True), dropped, other._crowd_limits(), False).entries
        else:
            entries = theirs.entries(False)
        self.add_entries(entries, theirs.levels[0], other.max_bins)

    def add_entries(self, entries: bytearray, dropped: int, max_bins: int) -> None:
        """Take in the rows of a histogram that has those settings."""
        self._catch_up()
        bins, count, limit = self._bins, len(entries) // _ROW_BYTES, self._limit
        if max_bins < self.max_bins or dropped > bins.levels[0]:
            levels = [max(dropped, bins.levels[0])]
            bins = self._new_bins(min(max_bins, self.max_bins), bins.used + count, levels)
            bins.add_entries(self._bins.entries(False), 0)
            limit = self._limit_for(count, max_bins, dropped) if self._bins.used == 0 else limit
        elif bins.room < count:
            bins.reserve(_capacity(bins.used + count, limit))
        bins.add_entries(entries, 0)
        if max_bins < self.max_bins:
            self.max_bins = self._removable = max_bins
            limit = 0
        self._bins, self._limit = bins, limit
        self._changed(count)
        try:
            if bins.used > limit:
                self._compact()
        except MemoryError:  # The rows are right as they are, and a later change compacts them.
            pass

    def copy(self) -> ScoreHistogram:
        self._catch_up()
        twin = ScoreHistogram(self.max_bins)
        twin._use(self._bins.copy(), self._bins.used)
        twin._limit = min(twin._limit, self._limit)
        return twin

    def rounded(self) -> Rounded:
        """The entries that a read sees."""
        self._catch_up()
        return self._bins.rounded()

    def exact_rows(self, side: int) -> list[tuple[float, float, float]]:
        """The score, samples and weight of each row of one class, while `can_remove` holds."""
        bins, rows = self._bins, []
        for row in range(1, bins.used + 1):
            if bins.samples(row, side):
                score = score_of(bins.key(row))
                rows.append((score, bins.samples(row, side), bins.weight(row, side)))
        return rows

    def _read(self, with_bounds: bool) -> Reading:
        self._catch_up()
        reading = self._reading
        if reading is None or self._read_at != self._changes or (with_bounds > reading.has_bounds):
            changes, level = self._changes, self.rounded()
            reading = Reading(level.entries, len(level.crowded) > 0, with_bounds)
            if self._bins.used > _TINY:
                self._reading, self._read_at = reading, changes
        return reading

    def table(self) -> ScoreTable:
        return self._read(False).table

    def auc_bounds(self) -> tuple[float, float]:
        """Limits that contain the AUC of the unrounded scores."""
        return self._read(True).bounds

    def _runner(self) -> RunningAuc:
        if self._backlog is not None:
            self._catch_up()
        if self._running is None:
            self._running = RunningAuc()
        return self._running

    def roc_auc(self) -> float:
        auc = self._runner().roc_auc(self._bins)
        return auc if auc == auc else ranking.roc_auc(self.table())

    def average_precision(self) -> float:
        precision = self._runner().average_precision(self._bins)
        return precision if precision == precision else ranking.average_precision(self.table())


def _capacity(rows: int, limit: int) -> int:
    """Room for so many rows and as many again. A step that ends near the limit goes all the way."""
    if rows >= MAX_ROWS:
        raise MemoryError(f"cannot hold over {MAX_ROWS:,} distinct scores: set a lower max_bins")
    return max(rows, min(limit if 3 * rows > limit else 2 * rows + 2, MAX_ROWS))
