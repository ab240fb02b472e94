"""A short cut through a long batch of samples that weigh 1, with the same result.

Nearly every such sample only adds 1 to a row that exists. So a row that has just been counted
into gets a *ticket* at its `place_of`: the range of its scores, and how many more samples of
each class it can take before it could be crowded. Those samples cost two comparisons and a
subtraction, and reach the row all at once when the ticket is settled.
"""

from __future__ import annotations

from streameval.histogram import layouts
from streameval.histogram.bins import Bins, place_of, score_of
from streameval.histogram.layouts import TICKET_BYTES


class Tickets:
    """A ticket for each place that `place_of` gives."""

    def __init__(self, bins: Bins) -> None:
        self._bins = bins
        self._ticket_bytes = bytearray((self._bins.last_place + 1) * TICKET_BYTES)
        self._row_bytes = bytearray((self._bins.last_place + 1) * 4)
        self._issued_bytes = bytearray((self._bins.last_place + 1) * 8)
        self._tickets = layouts.tickets(self._ticket_bytes)
        self._rows = layouts.int32s(self._row_bytes)
        self._issued = layouts.int32s(self._issued_bytes)  # By place, then side.

    def add_many(self, sides: memoryview[int], scores: memoryview[float], start: int) -> int:
        """As `Bins.add_many` does."""
        tickets, places = self._tickets, [0] * 256
        stop, positives = len(scores), 0
        for first in range(start, stop, 256):
            self._bins.place_all(scores, first, min(256, stop - first), places)
            for index in range(first, min(first + 256, stop)):
                side, score, place = sides[index], scores[index], places[index - first]
                if tickets[place].low <= score <= tickets[place].high and tickets[place].left[side]:
                    tickets[place].left[side] -= 1
                    positives += side
                    continue
                # The totals cannot wait, since they decide whether this sample's bin is crowded.
                self._bins.promise(index - start - positives, positives)
                start, positives = index + 1, 0
                self._settle(place)
                self._issue(place, self._bins.add(side, score, 1.0))
                if self._bins.room == 0:
                    return self._finish(start)
        self._bins.promise(stop - start - positives, positives)
        return self._finish(stop)

    def _finish(self, done: int) -> int:
        for place in range(self._bins.last_place + 1):
            self._settle(place)
        return done

    def _issue(self, place: int, row: int) -> None:
        """Give a row a ticket, if all its scores have this place, and so no other ticket."""
        key, reach = self._bins.key(row), max(self._bins.half(row) - 1, 0)
        low, high = score_of(key - reach), score_of(key + reach)
        dropped, last = self._bins.levels[0], self._bins.last_place
        if place_of(low, dropped, last) == place == place_of(high, dropped, last):
            self._rows[place] = row
            self._tickets[place].low, self._tickets[place].high = low, high
            for side in range(2):
                spare = self._bins.spare(row, side)
                self._tickets[place].left[side] = self._issued[2 * place + side] = spare

    def _settle(self, place: int) -> None:
        if self._rows[place]:
            for side in range(2):
                taken = self._issued[2 * place + side] - self._tickets[place].left[side]
                self._bins.deliver(self._rows[place], side, taken)
                self._tickets[place].left[side] = 0
            self._rows[place] = 0
