"""What a window needs to know about a binary evaluator.

A *lesson* is what samples teach a log about labels, here the negative one. Checks return it and
change nothing; the window has the log `learn` it once the samples are sure to be taken.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from streameval.accumulators.binary.evaluator import BinaryEvaluator, check_batch, check_sample
from streameval.accumulators.binary.labels import BinaryLabels
from streameval.accumulators.columns import check_lengths, number_column, weight_column
from streameval.accumulators.histogram.rows import Histogram
from streameval.accumulators.kernel.guard import Guard
from streameval.accumulators.kernel.log import ScoreLog
from streameval.accumulators.kernel.pairs import Pairs
from streameval.accumulators.kernel.ranks import RoundedRanks
from streameval.accumulators.values import Label
from streameval.accumulators.windows.logs import Batch, ReadOnly, exact_settings


class BinaryView(ReadOnly, BinaryEvaluator):
    __slots__ = ()

    def _new_pairs(self) -> Pairs:
        """Exact rows will be removed, so the count must follow that even if reads round them."""
        if self._bins.levels[0] == 0 and not self._bins.exact:
            pairs = RoundedRanks(self._bins, self._bins.settled().dropped)
            if not pairs.is_spent():
                return pairs
        return super()._new_pairs()


class BinaryLog(ScoreLog):
    """It knows the negative label for good, so a third label is refused whenever it comes."""

    def __init__(self, template: BinaryEvaluator, size: int | None = None) -> None:
        """The view holds up to `size` samples exactly, whatever the template's `max_bins`."""
        super().__init__(Guard(), BinaryView(**exact_settings(template, size)), template.copy())

    def most_rows(self, panes: int) -> int:
        """The rows beyond which samples belong in an evaluator for each of so many panes."""
        return int(min(1 << 19, 4096 + 2 * panes * self.judge._bins.max_bins))

    def _labels(self) -> BinaryLabels:
        return BinaryLabels(self.judge.pos_label, self.negative)

    def lesson(self) -> Label | None:
        """All that has been learned, in a JSON-safe form."""
        negative: Label | None = self.negative
        return negative

    def check_lesson(self, negative: Any) -> Label | None:
        labels = self._labels()
        if negative is not None and labels.side(negative):
            raise ValueError(f"the positive label {negative!r} cannot be the negative one too")
        return labels.negative

    def learn(self, negative: Label | None) -> None:
        if negative != self.negative:
            self.negative = negative
            self.judge._know(negative)

    def forget(self) -> None:
        self.learn(None)
        self.keep(slice(0), 0)

    def check_sample(self, y_true: Any, y_pred: Any, w: Any) -> tuple[Any, float, float, Any]:
        """The sample in a form that `append` takes once it knows the lesson, and that lesson."""
        labels = self._labels()
        side, score, weight = check_sample(labels, y_true, y_pred, w)
        return labels.positive if side else labels.negative, score, weight, labels.negative

    def check_batch(self, y_true: Any, y_pred: Any, w: Any) -> Batch:
        labels = self._labels()
        sides, _, weights = columns = check_batch(labels, y_true, y_pred, w)
        if labels.negative != self.negative and weights is not None and not weights[~sides].any():
            labels.negative = None
        return Batch(columns, labels.negative)

    def take(self, batch: Batch, rows: slice) -> None:
        """Append rows whose lesson is known, and for which there is room."""
        sides, scores, weights = batch.columns
        self.extend(sides[rows], scores[rows], None if weights is None else weights[rows])

    def refill_view(self, fill: Callable[[], None], roomy: bool) -> None:
        """Empty the view and call `fill`. A running count of pairs starts again at the next read.

        A roomy view has an exact row for each of the log's, and so can hide any of them.
        """
        running = self.view._pairs is not None
        histogram = Histogram(self.view._bins.max_bins)
        if roomy:
            histogram.limit = max(histogram.limit, self.capacity + 1)
            histogram.reserve(self.capacity + 1)
        self.view._clear(histogram)
        self.shows_negative = False
        self.heaviest = [0.0, 0.0, 0.0, 0.0]
        fill()
        if running:
            self.view._expect_reads()

    def count_into(self, evaluator: BinaryEvaluator, rows: np.ndarray) -> None:
        evaluator._add_many(*(column[rows] for column in self.columns))
        evaluator._learn(self.negative)

    def fits(self, pane: BinaryEvaluator) -> bool:
        """Whether a stored pane could have come from this log."""
        same_labels = pane._negative in (None, self.negative)
        return same_labels and pane._settings() == self.judge._settings()

    def pack(self, rows: slice) -> list[bytes]:
        """A byte for each side, then the scores and, unless all are 1, the weights, as f64."""
        sides, scores, weights = (column[rows] for column in self.columns)
        numbers = [scores + 0.0] if (weights == 1).all() else [scores + 0.0, weights]
        return [sides.tobytes(), *(column.astype("<f8").tobytes() for column in numbers)]

    def unpack(self, parts: list[memoryview]) -> None:
        sides = np.frombuffer(parts[0], np.uint8)
        scores, *others = (np.frombuffer(part, "<f8") for part in parts[1:])
        [weights] = others or [np.ones(len(sides))]
        check_lengths(sides=sides, scores=scores, weights=weight_column(weights))
        number_column(scores, "y_pred", self._labels().score)
        if sides.max() > 1 or not weights.all() or (self.negative is None and not sides.all()):
            raise ValueError("it holds a sample that cannot be")
        self.keep(slice(0), len(sides))
        self.extend(sides, scores, weights)
