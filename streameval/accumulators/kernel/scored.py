"""The part of a multiclass evaluator that runs for every sample."""

from typing import Any

import numpy as np

from streameval.accumulators.kernel import inputs
from streameval.accumulators.kernel.cells import Cells
from streameval.accumulators.kernel.classes import ClassTally
from streameval.accumulators.kernel.staging import Stage
from streameval.metrics.classes import LossSum

_ARRAY = np.ndarray
_NAN = float("nan")
_SMALL_BATCH_CELLS = 1 << 22


class ScoredTally(ClassTally):
    """Adds to the cells a binary tally for each class, and the ranks of the true classes.

    `_tallies` goes by place. Place 0 is a class that nobody has named: it gets every sample as a
    negative with a score of 0, so a new class starts as a copy of it.

    A sample is first *loaded* as places and scores. Its cells are counted at once, but its scores
    wait on a `Stage`, so whoever uses a tally must flush that first.
    """

    def _start_scores(self, blank: Any, declared: tuple[Any, ...] | None) -> None:
        self._tallies = [blank]
        self._declared = declared
        self._waiting = Stage(self._tallies)
        self._loss = LossSum()
        self._ranks = Cells()  # In its row 1, column 1 is "unranked" and column 2 is first.
        self._mentions: Any = np.zeros(1, np.int64).data  # The samples that scored each class.
        self._fit_scores()

    def _fit_scores(self) -> None:
        """Make room for the classes that have a tally."""
        size = len(self._tallies)
        self._ranks.fit(size)
        if size >= len(self._mentions):
            ints = np.zeros((3, 2 * size), np.int64)
            ints[0, : len(self._mentions)] = self._mentions
            self._mentions = ints[0].data
            self._named: Any = ints[1].data
            self._precedence: Any = ints[2].data
            self._scores: Any = np.zeros(2 * size).data
        self._waiting.reshape(1)

    def _load(self, true: int, y_pred: Any) -> bool:
        """Load a sample's scores, unless the sample needs checking."""
        allowed = len(self._places if self._declared is None else self._declared)
        self._loaded = 0
        if not 0 < true <= allowed:
            return False
        if type(y_pred) is dict:
            by_label = y_pred
            for label, score in by_label.items():
                if not self._load_one(self._place_of(label), inputs.number(score), allowed):
                    return False
            return self._loaded > 0
        if (type(y_pred) is _ARRAY and y_pred.dtype.kind == "f") or (
            type(y_pred) is not list and hasattr(y_pred, "numel")
        ):
            y_pred = y_pred.tolist()
        if type(y_pred) is not list:
            return False
        row = y_pred
        if len(row) < 2 or (self._declared is not None and len(row) != allowed):
            return False
        has_true = False
        for column in range(len(row)):
            place = self._place_of(column) if self._declared is None else column + 1
            has_true |= place == true
            if not self._load_one(place, inputs.number(row[column]), allowed):
                return False
        return has_true

    def _load_one(self, place: int, score: float, allowed: int) -> bool:
        if not (0 < place <= allowed and score == score and self._loaded < allowed):
            return False
        self._named[self._loaded] = place
        self._scores[self._loaded] = score
        self._loaded += 1
        return True

    def _judge(self, true: int) -> tuple[int, int]:
        """The loaded sample's predicted place, and its column in `_ranks`.

        In a tie, the earlier class wins. Sums stand in for branches, which would be mispredicted.
        """
        top, own = self._scores[0], -1
        for index in range(self._loaded):
            top = max(top, self._scores[index])
            own = max(own, (index + 1) * (self._named[index] == true) - 1)
        score, turn = self._scores[max(own, 0)], self._precedence[true]
        first = last = len(self._tallies)
        ahead = 0
        for index in range(self._loaded):
            other, its_turn = self._scores[index], self._precedence[self._named[index]]
            first = min(first, its_turn + (other != top) * last)
            ahead += (other > score) | ((other == score) & (its_turn < turn))
        return self._cells.counts.order[first], 1 if own < 0 else 2 + ahead

    def _stage(self, true: int, weight: float) -> None:
        at = self._waiting.open(true, weight)
        predicted, rank = self._judge(true)
        self._cells.add(true, predicted, 1.0, weight, weight * weight)
        self._ranks.add(1, rank, 1.0, weight, weight * weight)
        self._scatter(1, at)
        self._loss.count(self._waiting.block[true * self._waiting.stride + at], weight)

    def _scatter(self, mentions: int, at: int) -> None:
        for index in range(self._loaded):
            self._mentions[self._named[index]] += mentions
            self._waiting.block[self._named[index] * self._waiting.stride + at] = self._scores[
                index
            ]

    def _flushed(self) -> list[Any]:
        """The tallies, with every sample counted."""
        self._waiting.flush()
        return self._tallies

    def _try_update(self, y_true: Any, y_pred: Any, w: Any, guarded: bool) -> bool:
        if not guarded:  # Any histogram may have to grow, and that runs Python.
            return False
        self._counts()
        weight, true = self._weight_of(w), self._place_of(y_true)
        if not (weight and self._load(true, y_pred)):
            return False
        self._stage(true, weight)
        return True

    def _has_room(self) -> bool:
        return False

    def _try_small_batch(self, y_true: Any, y_pred: Any) -> bool:
        """It takes an array of floats that has a column for every class."""
        width = len(self._places)
        if type(y_pred) is not _ARRAY or y_pred.dtype.kind != "f" or y_pred.shape[1:] != (width,):
            return False
        if width < 2 or (self._declared is not None and len(self._declared) != width):
            return False
        size = len(y_pred)
        if size * width > _SMALL_BATCH_CELLS or not self._look_up(y_true, 0) or len(y_true) != size:
            return False
        scores: Any = inputs.as_floats(y_pred).data
        faults = 0
        for column in range(width):
            self._named[column] = self._place_of(column) if self._declared is None else column + 1
            faults += self._named[column] == 0
        for row in range(size):
            for column in range(width):
                faults += scores[row, column] != scores[row, column]
        if faults:
            return False
        self._counts()
        self._loaded = width
        for row in range(size):
            for column in range(width):
                self._scores[column] = scores[row, column]
            self._stage(self._found[row, 0], 1.0)
        return True

    def _add_scored(self, labels: Any, trues: Any, codes: Any, scores: Any, weights: Any) -> None:
        """Count checked samples: a column of codes into one list of labels, and a table of scores.

        `codes` says which label of the second list each score is for, and is -1 after the last.
        """
        true_places = self._placed(labels[0], trues, weights)
        places = self._placed(labels[1], codes, weights)
        self._counts()
        if len(trues) > self._waiting.stride:
            self._waiting.reshape(len(trues))
        for row in range(len(trues)):
            weight = 1.0 if weights is None else weights[row]
            if weight:
                column = 0
                while column < codes.shape[1] and codes[row, column] >= 0:
                    self._named[column] = places[codes[row, column]]
                    self._scores[column] = scores[row, column]
                    column += 1
                self._loaded = column
                self._stage(true_places[trues[row, 0]], weight)
        if self._waiting.stride > self._waiting.most_samples():
            self._waiting.reshape(1)

    def _is_exact(self) -> bool:
        """Whether every class has its scores as they came."""
        self._waiting.flush()
        for place in range(len(self._tallies)):
            one = self._tallies[place]
            if not one._bins.is_exact():
                one._unstash()
                if not one._bins.is_exact():
                    return False
        return True

    def _try_revert(self, y_true: Any, y_pred: Any, w: Any) -> bool:
        self._counts()
        weight, true = self._weight_of(w), self._place_of(y_true)
        if not (weight and self._load(true, y_pred) and self._is_exact()):
            return False
        predicted, rank = self._judge(true)
        if not (self._cells.holds(true, predicted, weight) and self._ranks.holds(1, rank, weight)):
            return False
        for index in range(self._loaded):
            if not self._mentions[self._named[index]]:
                return False
        self._scatter(0, 0)
        removed = self._remove_scores(true, weight)
        if removed:
            self._scatter(-1, 0)
            self._cells.remove(true, predicted, weight)
            self._ranks.remove(1, rank, weight)
            self._loss.count(self._waiting.block[true * self._waiting.stride], -weight)
            if 0 < self._weight() < 1e-6 * weight:  # Subtraction has eaten the sum's digits.
                self._recount_loss()
        for place in range(len(self._tallies)):
            self._waiting.block[place * self._waiting.stride] = 0.0
        return removed

    def _remove_scores(self, true: int, weight: float) -> bool:
        """Take the block's one sample out of every tally, or out of none."""
        for place in range(len(self._tallies)):
            one = self._tallies[place]
            if not one._holds(
                place == true, self._waiting.block[place * self._waiting.stride], weight
            ):
                return False
        for place in range(len(self._tallies)):
            one = self._tallies[place]
            one._remove(place == true, self._waiting.block[place * self._waiting.stride], weight)
            if one._worn:
                one._recount_cells()
        return True

    def _recount_loss(self) -> None:
        self._loss = LossSum()
        for one in self._tallies:
            table = one.score_table()
            for row in table.positives.nonzero()[0]:
                self._loss.count(table.scores.item(row), table.positives.item(row))

    def _weight(self) -> float:
        weight: float = self._cells.counts.sums[0] + self._cells.counts.sums[1]
        return weight

    def log_loss(self) -> float:
        """The mean negative logarithm of the probability given to the true class."""
        with self._guard:
            if not (self._samples() and self._are_probabilities()):
                return _NAN
            return (self._loss.whole + self._loss.fraction) / self._weight()

    def _are_probabilities(self) -> bool:
        self._waiting.flush()
        for place in range(len(self._tallies)):
            one = self._tallies[place]
            if one._outside:
                return False
        return True
