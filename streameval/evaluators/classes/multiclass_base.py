"""The steps of a multiclass evaluator that run for every sample."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval.evaluators.binary.base import refuse_removal
from streameval.evaluators.binary.counts import BinaryCounts
from streameval.evaluators.classes.cells import Cells
from streameval.evaluators.classes.confidence import ConfidenceGaps
from streameval.evaluators.classes.staging import Stage
from streameval.evaluators.protocol import CompiledEvaluator, no_such_sample
from streameval.histogram.histogram import UNLIMITED, ScoreHistogram
from streameval.inputs.batch import Batch
from streameval.inputs.classes import ScoreChecker
from streameval.inputs.values import Label
from streameval.metrics.cancellation import is_cancelled
from streameval.metrics.counts import FN
from streameval.metrics.scores import Floats, Ints, Sides
from streameval.metrics.softmax import log_odds
from streameval.metrics.sums import loss_of_score

FULL_SIZE_CLASSES = 256  # Each doubling of the classes past this halves the bins of each.
UNRANKED, FIRST = 1, 2  # Columns of `_ranks`: a label with no score, and one with the top score.

_UNRANKED, _FIRST, _FN = UNRANKED, FIRST, FN  # As C numbers.
_INFINITY = float("inf")
_MOST_SUM = 1.101  # Of probabilities, which may each have been rounded to one decimal.
_STEPS = 2.0**46  # Any loss, as a whole number of these steps, fits 63 bits.
_STEP = 1 / _STEPS


class LossSum:
    """The weighted sum of log losses, as a whole part and a fraction.

    Each loss is rounded to a fixed step, so with whole weights no sum depends on its order.
    """

    def __init__(self) -> None:
        self.whole = self.fraction = 0.0

    def count(self, score: float, is_logit: bool, weight: float) -> None:
        """Add the loss of a true class's score. A negative weight takes it out again."""
        steps = int(loss_of_score(score, is_logit) * _STEPS + 0.5)
        loss = abs(weight) * (steps * _STEP)
        units = int(min(loss, 2.0**53))
        whole = units if loss < 2.0**53 else loss
        sign = 1.0 if weight > 0 else -1.0
        self.add(sign * whole, sign * (loss - whole))

    def add(self, whole: float, fraction: float) -> None:
        self.fraction += fraction
        carry = (self.fraction >= 1) - (self.fraction < 0)
        self.fraction -= carry
        self.whole += whole + carry
        if self.whole < 0:  # Fractional weights may leave a little less than nothing.
            self.whole = self.fraction = 0.0


def share_bins(by_place: list[BinaryCounts], max_bins: int | None, classes: int) -> None:
    """Give each class fewer bins if there are many classes, so that memory stays bounded."""
    if max_bins is not None:
        halvings = (max(classes - 1, 0) // FULL_SIZE_CLASSES).bit_length()
        smaller = ScoreHistogram(max(max_bins >> halvings, 1))
        for counts in by_place:
            if smaller.max_bins < counts.histogram.max_bins:
                counts.histogram.merge(smaller)


class MulticlassBase(CompiledEvaluator):
    """Keeps the cells by top score, the ranks of the true classes, and each class's scores.

    It works on one sample at a time, which is first *loaded* into `_places` and `_scores`. What
    is `_kept` of its scores is the same array, or for logits each class's log odds.
    """

    def __init__(
        self,
        declared: dict[Label, int] | None,
        max_bins: int | None,
        logits: bool | None,
        ignore: Any,
    ) -> None:
        self._classes = ScoreChecker(declared, False)
        super().__init__(self._classes, ignore)
        self._logits, self._is_said = logits is True, logits is not None
        self._max_bins = max_bins
        self._removable, self._is_exact = 0, False
        self.clear()

    def clear(self) -> None:
        self.checker = self._classes = ScoreChecker(self._classes.declared, not self._may_ignore())
        self._overfull = 0  # Samples whose scores sum to too much for probabilities.
        self.count_ignored(-self.ignored)
        self._cells, self._ranks = Cells(self._removable > 0), Cells(self._removable > 0)
        self._loss = LossSum()
        self._gaps = ConfidenceGaps(self._logits)
        histogram = ScoreHistogram(self._max_bins or UNLIMITED, self._removable)
        self._stage = Stage([BinaryCounts(0.5, histogram)])
        self._mentions = memoryview(np.zeros(1, np.int64))  # The samples that scored each class.
        self._order: Ints | None = None
        self._fit_classes()

    def _fit_classes(self) -> None:
        """Make room for the classes that have a place. This changes no answer."""
        order, size = self._classes.order(), self._classes.size()
        if order is self._order:
            return
        if size > self._stage.places():
            self._flush()
            self._stage.extend(size)
            self._share_bins()
        mentions, turns = np.zeros(size, np.int64), np.zeros(size, np.int64)
        mentions[: len(self._mentions)] = self._mentions
        turns[order] = np.arange(len(order))
        self._mentions = memoryview(mentions)
        self._turns = memoryview(turns)  # By place: where the class is in the order.
        self._by_turn = memoryview(order)
        self._places = memoryview(np.zeros(size, np.int64))
        self._scores: memoryview[float] = memoryview(np.zeros(size))
        self._kept = self._scores
        if self._logits:
            self._kept = memoryview(np.zeros(size))
            self._all_places = memoryview(np.arange(size, dtype=np.int64))
            self._unscored: memoryview[float] = memoryview(np.zeros(size) - np.inf)
        self._order = order

    def _share_bins(self) -> None:
        if self._is_exact and self._classes.count() > FULL_SIZE_CLASSES:
            self._max_bins = None
        share_bins(self._counted(), self._max_bins, self._classes.count())

    def _flush(self) -> None:
        """Count the scores that wait. The caller is inside the guard."""
        if self._stage.is_waiting():
            self._change_stage(-1)

    def _change_stage(self, coming: int) -> None:
        """Flush the stage, or reserve room on it. Lack of memory halfway breaks the state."""
        is_sound = False
        self.guard.begin(True)
        try:
            if coming < 0:
                self._stage.flush()
            else:
                self._stage.reserve(coming)
            is_sound = True
        finally:
            self.guard.end(is_sound)

    def _counted(self) -> list[BinaryCounts]:
        """Each place's counts, with every sample in them."""
        self._flush()
        return self._stage.counted()

    def _reserve(self, samples: int, is_weighted: bool) -> None:
        self._fit_classes()
        classes = self._classes.size() - 1
        self._cells.reserve(classes, min(samples, classes * classes), is_weighted)
        self._ranks.reserve(classes + 1, min(samples, classes + 1), is_weighted)
        self._change_stage(samples)

    def _load(self, scores: dict[Label, float]) -> bool:
        """Load a sample, unless one of its classes has no place."""
        self._loaded = 0
        for label, score in scores.items():
            place = self._classes.place_of(label)
            if not place:
                return False
            self._places[self._loaded], self._scores[self._loaded] = place, score
            self._loaded += 1
        return True

    def _convert(self) -> None:
        if self._logits:
            log_odds(self._scores, self._loaded, self._kept)

    def _is_overfull(self) -> bool:
        total = 0.0
        for index in range(0 if self._logits else self._loaded):
            total += self._scores[index]
        return total > _MOST_SUM

    def _rank(self, true: int) -> tuple[int, int, float]:
        """The loaded sample's predicted place, its column in `_ranks`, and its label's kept score.

        In a tie, the earlier class wins. Sums stand in for branches, which would be mispredicted.
        """
        top, own = self._scores[0], -1
        for index in range(self._loaded):
            top = max(top, self._scores[index])
            own = max(own, (index + 1) * (self._places[index] == true) - 1)
        self._top_kept = self._kept[0] if self._logits else top
        for index in range(self._loaded if self._logits else 0):
            self._top_kept = max(self._top_kept, self._kept[index])
        score, turn = self._scores[max(own, 0)], self._turns[true]
        first = last = len(self._turns)
        ahead = 0
        for index in range(self._loaded):
            other, its_turn = self._scores[index], self._turns[self._places[index]]
            first = min(first, its_turn + (other != top) * last)
            ahead += (other > score) | ((other == score) & (its_turn < turn))
        if own < 0:
            return self._by_turn[first], _UNRANKED, -_INFINITY if self._logits else 0.0
        return self._by_turn[first], _FIRST + ahead, self._kept[own]

    def _add_loaded(self, true: int, weight: float) -> None:
        self._convert()
        predicted, rank, score = self._rank(true)
        self._stage.open(true, weight)
        if self._logits:  # Place 0 never has a score, and it is often the only such place.
            size = len(self._places)
            self._stage.put(
                self._all_places, self._unscored, 1 if self._loaded == size - 1 else size
            )
        self._stage.put(self._places, self._kept, self._loaded)
        self._overfull += self._is_overfull()
        self._cells.add(true, predicted, weight)
        self._ranks.add(1, rank, weight)
        self._loss.count(score, self._logits, weight)
        self._gaps.count(self._top_kept, predicted == true, weight)
        for index in range(self._loaded):
            self._mentions[self._places[index]] += 1

    def add_sample(self, y_true: Any, y_pred: Any, w: float) -> None:
        true = self._classes.admit(y_true)
        self._fit_classes()
        if not self._load(y_pred):
            self._classes.learn_sample(y_true, y_pred)
            self._fit_classes()
            self._load(y_pred)
        self._reserve(1, w != 1)
        self._add_loaded(true, w)

    def add(self, batch: Batch) -> None:
        self._classes.learn(batch)
        self._reserve(len(batch), batch.w is not None)
        with self.guard.change(True):
            self._load_rows(batch, None)
            self._stage.trim()
        self._cells.trim()

    def outcome(self, y_true: Any, y_pred: Any) -> tuple[int, float]:
        """TP if a sample that has been added is right, or else FN; and its label's score."""
        self._load(y_pred)
        return self._outcome(self._classes.place_of(y_true))

    def _outcome(self, true: int) -> tuple[int, float]:
        self._convert()
        predicted, _, score = self._rank(true)
        return _FN + (predicted == true), score

    def outcomes(self, batch: Batch) -> tuple[Sides, Floats]:
        """`outcome`, for each row."""
        found = np.empty((2, len(batch)))
        self._load_rows(batch, memoryview(found))
        return found[0].astype(np.uint8), found[1]

    def _load_rows(self, batch: Batch, found: memoryview[float] | None) -> None:
        """Load each row in turn, and add it; or else write its outcome in `found`."""
        trues = memoryview(self._classes.admit_column(batch.y_true).take(batch.y_true.codes))
        places = memoryview(self._classes.admit_column(batch.y_pred))
        codes = None if batch.y_pred.codes is None else memoryview(batch.y_pred.codes)
        scores: memoryview[float] = memoryview(batch.y_pred.values)
        weights: memoryview[float] | None = None if batch.w is None else memoryview(batch.w)
        width = scores.shape[1]  # type: ignore[index]
        for row in range(len(trues)):
            column = 0
            while column < width and (codes is None or codes[row, column] >= 0):
                self._places[column] = places[column if codes is None else codes[row, column]]
                self._scores[column] = scores[row, column]
                column += 1
            self._loaded = column
            if found is None:
                self._add_loaded(trues[row], 1.0 if weights is None else weights[row])
            else:
                found[0, row], found[1, row] = self._outcome(trues[row])

    def _find(self, y_true: Any, y_pred: Any, w: float) -> list[float]:
        """Load a sample that can be removed, and return its score for every place."""
        self._fit_classes()
        by_place = self._counted()
        for counts in by_place:
            if not counts.histogram.can_remove():
                raise refuse_removal(counts, y_true, y_pred, w)
        true = self._classes.place_of(y_true)
        scores = [-_INFINITY if self._logits else 0.0] * len(by_place)
        is_held = true > 0 and self._load(y_pred)
        if is_held:
            self._convert()
            predicted, rank, _ = self._rank(true)
            is_held = self._cells.holds(true, predicted, w) and self._ranks.holds(1, rank, w)
        for index in range(self._loaded if is_held else 0):
            scores[self._places[index]] = self._kept[index]
            is_held &= self._mentions[self._places[index]] > 0
        for place in range(len(by_place) if is_held else 0):
            counts = by_place[place]
            is_held &= counts.histogram.holds(place == true, scores[place], w)
        if not is_held:
            raise no_such_sample(y_true, y_pred, w)
        return scores

    def check_removal(self, y_true: Any, y_pred: Any, w: float) -> None:
        self._find(y_true, y_pred, w)

    def remove_sample(self, y_true: Any, y_pred: Any, w: float) -> None:
        scores, true = self._find(y_true, y_pred, w), self._classes.place_of(y_true)
        predicted, rank, score = self._rank(true)
        by_place = self._counted()
        for place in range(len(by_place)):
            counts = by_place[place]
            counts.remove(place == true, scores[place], w)
        self._cells.remove(true, predicted, w)
        self._ranks.remove(1, rank, w)
        self._loss.count(score, self._logits, -w)
        self._gaps.remove(self._top_kept, predicted == true, w, self._cells.weight())
        self._overfull -= self._overfull > 0 and self._is_overfull()
        if is_cancelled(self._cells.weight(), w):
            self._recount_loss()
        for index in range(self._loaded):
            self._mentions[self._places[index]] -= 1
        # The sample may have been added with a blank score that is now left out, or the reverse.
        n, blank = self._cells.n(), -_INFINITY if self._logits else 0.0
        for place in range(1, len(by_place)):
            counts = by_place[place]
            scored = n - counts.histogram.samples_at(blank)
            self._mentions[place] = min(max(self._mentions[place], scored), n)
            if not self._has_class(place):
                self._classes.release(place)

    def _recount_loss(self) -> None:
        self._loss = LossSum()
        for counts in self._counted():
            for score, _, weight in counts.histogram.exact_rows(1):
                self._loss.count(score, self._logits, weight)

    def _has_class(self, place: int) -> bool:
        if place <= len(self._classes.declared or ()):
            return True
        return self._cells.samples_with(place) > 0 or (
            place < len(self._mentions) and self._mentions[place] > 0
        )
