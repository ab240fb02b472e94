"""All that is kept of multilabel samples: each label's counts, and each sample's errors."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval.evaluators.binary.counts import BinaryCounts
from streameval.evaluators.binary.stored import new_counts
from streameval.inputs.multilabel import UNKNOWN
from streameval.metrics.counts import Confusions
from streameval.metrics.scores import Floats, Sides

_MOST_CELLS = 1 << 21
_FIELD = 1 << 16  # More than there can be labels.


class LabelCounts:
    """`BinaryCounts` for each place, where place 0 is a label that nobody has named.

    A sample is a column of marks and one of scores, with a row for each place. Samples wait in a
    block and are then counted label by label, which keeps each histogram in the cache for its turn.

    `outcomes` counts each sample once, as positive if it has no error, and at a "score" that is its
    TP, FP and FN written as one number.
    """

    def __init__(self, by_place: list[BinaryCounts], absent: float) -> None:
        self.by_place = by_place
        self.outcomes = new_counts(0.0, None)
        self.waiting = 0
        self._absent = absent
        self._allocate(0)

    def _allocate(self, samples: int) -> None:
        self._marks = np.empty((len(self.by_place), samples), np.int8)
        self._scores, self._weights = np.empty(self._marks.shape), np.empty(samples)

    def extend(self, places: int) -> None:
        """Have counts for so many places. A new label has been absent from every sample so far."""
        if places > len(self.by_place):
            self.flush()
            self.by_place += [self.by_place[0].copy() for _ in range(places - len(self.by_place))]
            self._allocate(0)

    def most_samples(self) -> int:
        """How many can wait at once."""
        return _MOST_CELLS // len(self.by_place) | 1

    def open(self, samples: int, weights: Floats | float) -> tuple[np.ndarray, Floats]:
        """Take samples in which every label is absent, and return their columns to be filled."""
        start, stop = self.waiting, self.waiting + samples
        if stop > self.most_samples():
            self._count_waiting()
            start, stop = 0, samples
        if stop > len(self._weights):
            held: tuple[Any, ...] = self._marks, self._scores, self._weights
            self._allocate(min(4 * stop, self.most_samples()) if start else stop)
            self._marks[:, :start], self._scores[:, :start], self._weights[:start] = (
                old[..., :start] for old in held
            )
        marks, scores = self._marks[:, start:stop], self._scores[:, start:stop]
        marks[:], scores[:], self._weights[start:stop] = 0, self._absent, weights
        self.waiting = stop
        return marks, scores

    def flush(self) -> None:
        """Count the samples that wait, and give back their room."""
        self._count_waiting()
        self._allocate(0)

    def _count_waiting(self) -> None:
        size, self.waiting = self.waiting, 0
        if not size:
            return
        marks, scores = self._marks[:, :size], self._scores[:, :size]
        weights = None if (self._weights[:size] == 1).all() else self._weights[:size]
        is_free = self.outcomes.add_many(*self._outcomes_of(marks, scores), weights)
        has_unknown = (marks.min(axis=1) == UNKNOWN).tolist()
        for place, counts in enumerate(self.by_place):
            known: Any = marks[place] != UNKNOWN if has_unknown[place] else slice(None)
            is_free &= counts.add_many(
                marks[place][known].view(np.uint8),
                scores[place][known],
                None if weights is None else weights[known],
            )
        if not is_free:  # A histogram is still to read the block.
            self._allocate(0)

    def _outcomes_of(self, marks: np.ndarray, scores: Floats) -> tuple[Sides, Floats]:
        flagged = scores >= np.array([[counts.cut] for counts in self.by_place])
        has = marks == 1
        tp, fp, fn = (
            cells.sum(axis=0, dtype=np.uint16).astype(np.float64)
            for cells in (has & flagged, (marks == 0) & flagged, has & ~flagged)
        )
        return (fp + fn == 0).view(np.uint8), (tp * _FIELD + fp) * _FIELD + fn

    def by_outcome(self) -> tuple[Confusions, Floats]:
        """Each distinct TP, FP and FN that a sample has had, and the weight of those samples."""
        table = self.outcomes.histogram.table()
        rest, fn = np.divmod(table.scores, _FIELD)
        tp, fp = np.divmod(rest, _FIELD)
        return Confusions(np.zeros_like(tp), fp, fn, tp), table.negatives + table.positives

    def entries(
        self, marks: dict[int, int], scores: dict[int, float]
    ) -> list[tuple[BinaryCounts, int, float]]:
        """Where a sample, given by place, is counted: each of the counts, a side and a score."""
        entries = [
            (counts, marks.get(place, 0), scores.get(place, self._absent))
            for place, counts in enumerate(self.by_place)
        ]
        _, *columns = zip(*entries, strict=True)
        side, outcome = self._outcomes_of(*(np.array(column)[:, None] for column in columns))
        entries.append((self.outcomes, side.item(), outcome.item()))
        return [entry for entry in entries if entry[1] != UNKNOWN]
