"""A short cut through a long batch of samples that weigh 1.

Nearly every such sample only adds 1 to a row that exists. So a row that has just been counted into
gets a *ticket*: the range of its scores, and how many more samples of each class it can take before
it could be crowded. Those samples cost two comparisons and a subtraction, and reach the row all at
once when the ticket is settled. The result is the same as counting them one by one.
"""

from typing import Any

import numpy as np

from streameval.accumulators.kernel.tally import Tally
from streameval.accumulators.kernel.word import new_word


class Tickets:
    """A ticket for each place. The tally lacks some samples until `settle_all`."""

    def __init__(self, tally: Tally) -> None:
        self.tally: Any = tally
        places = len(self.tally._bins.recent)
        self.last_place = places - 1
        self.ranges: Any = np.zeros(2 * places).data
        self.left: Any = np.zeros(2 * places, np.int32).data
        self.issued: Any = np.zeros(2 * places, np.int32).data
        self.rows: Any = np.zeros(places, np.int32).data
        self.word = new_word()

    def _place(self, score: float, dropped: int) -> int:
        """A number that the scores of one bin usually share, close to that of the next bin."""
        word = self.word
        word.value = min(score, 1 - score)
        bits: int = word.bits
        return (bits >> dropped & -2) + (score > 0.5) + (bits >> 63 & self.last_place >> 1)

    def count(self, sides: Any, scores: Any) -> None:
        dropped = self.tally._bins.levels[0]
        start = positives = 0
        for index in range(len(scores)):
            side, score = sides[index], scores[index]
            at = 2 * (self._place(score, dropped) & self.last_place)
            if self.ranges[at] <= score <= self.ranges[at + 1] and self.left[at + side]:
                self.left[at + side] -= 1
                positives += side
            else:
                self._add_totals(index - start, positives)
                start, positives = index + 1, 0
                self._count_one(side, score, at >> 1, len(scores) - index)
                dropped = self.tally._bins.levels[0]
        self._add_totals(len(scores) - start, positives)

    def _add_totals(self, samples: int, positives: int) -> None:
        """These cannot wait, since they decide whether the next bin is crowded."""
        self.tally._bins.totals[0] += samples - positives
        self.tally._bins.totals[1] += positives

    def _count_one(self, side: int, score: float, place: int, coming: int) -> None:
        self._settle(place)
        if self.tally._bins.room == 0:
            self.tally._make_room(coming)
        row = self.tally._count(side, score, 1.0)
        if self.tally._bins.room:
            self._issue(place, row)
        else:  # The very next sample has the rows compacted, as it would in a loop.
            self.settle_all()

    def _issue(self, place: int, row: int) -> None:
        """Give a row a ticket, if all its scores have this place and one confusion cell."""
        low, high = self.tally._bins.score_range(row)
        dropped = self.tally._bins.levels[0]
        own = self._place(low, dropped)
        if (
            own == self._place(high, dropped)
            and own & self.last_place == place
            and self.tally._kind(0, low) == self.tally._kind(0, high)
        ):
            self.rows[place] = row
            self.ranges[2 * place], self.ranges[2 * place + 1] = low, high
            for side in range(2):
                spare = self.tally._bins.spare(row, side)
                self.left[2 * place + side] = self.issued[2 * place + side] = spare

    def _settle(self, place: int) -> None:
        row = self.rows[place]
        if row:
            self.rows[place] = 0
            for side in range(2):
                samples = self.issued[2 * place + side] - self.left[2 * place + side]
                self.left[2 * place + side] = 0
                self.tally._bins.floats[row + 2 + side] += samples
                self.tally._bins.floats[row + 4 + side] += samples
                self.tally._count_kind(self.tally._kind(side, self.ranges[2 * place]), samples, 1.0)

    def settle_all(self) -> None:
        for place in range(len(self.rows)):
            self._settle(place)
