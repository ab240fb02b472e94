"""What a window needs to know about the kind of evaluator that it wraps."""

from functools import cache
from typing import Any, NamedTuple, NoReturn

import numpy as np

from streameval.accumulators.base import Accumulator
from streameval.accumulators.binary import BinaryEvaluator, check_batch, check_sample
from streameval.accumulators.columns import check_lengths, number_column, weight_column
from streameval.accumulators.histogram import Histogram
from streameval.accumulators.kernel.guard import Guard
from streameval.accumulators.kernel.log import ScoreLog
from streameval.accumulators.labels import BinaryLabels


class Batch(NamedTuple):
    """Checked samples as a log's columns, and what the log learns if it takes them."""

    truths: np.ndarray
    predictions: np.ndarray
    weights: np.ndarray | None
    lesson: Any

    def rows(self, chosen: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        weights = None if self.weights is None else self.weights[chosen]
        return self.truths[chosen], self.predictions[chosen], weights

    def weighty(self) -> np.ndarray | None:
        """The indices of the rows whose weight is not 0, or None if that is all of them."""
        return None if self.weights is None or self.weights.all() else self.weights.nonzero()[0]


class ReadOnly:
    """An evaluator that belongs to a window."""

    __slots__ = ()

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            "what current() returns is read-only: change the window itself, or call .copy() first"
        )

    update = update_many = revert = merge = reset = _refuse
    copy = Accumulator.copy


@cache
def _read_only(kind: type) -> type:
    return type(kind.__name__, (ReadOnly, kind), {"__slots__": ()})


def as_view(evaluator: Any) -> Any:
    evaluator.__class__ = _read_only(type(evaluator))
    return evaluator


class BinaryLog(ScoreLog):
    """It knows the negative label for good, so a third label is refused whenever it comes."""

    def __init__(self, template: BinaryEvaluator, view: BinaryEvaluator) -> None:
        super().__init__(Guard(), as_view(view), template.copy())

    def most_rows(self, panes: int) -> int:
        """The number of samples beyond which evaluators hold them in less memory."""
        return int(min(1 << 19, 4096 + 2 * panes * self.judge._bins.max_bins))

    def _labels(self) -> BinaryLabels:
        return BinaryLabels(self.judge.pos_label, self.negative)

    def lesson(self) -> Any:
        return self.negative

    def check_lesson(self, negative: Any) -> Any:
        """What would be known after a merge with a log that knows `negative`."""
        labels = self._labels()
        if negative is not None and labels.side(negative):
            raise ValueError(f"the positive label {negative!r} cannot be the negative one too")
        return labels.negative

    def learn(self, negative: Any) -> None:
        if negative != self.negative:
            self.negative = negative
            self.judge._sides = {self.judge._positive: 1}
            if negative is not None:
                self.judge._sides[negative] = 0

    def forget(self) -> None:
        self.learn(None)
        self.keep(slice(0), 0)

    def check_sample(self, y_true: Any, y_pred: Any, w: Any) -> tuple[Any, Any, float, Any]:
        labels = self._labels()
        return *check_sample(labels, y_true, y_pred, w), labels.negative

    def check_batch(self, y_true: Any, y_pred: Any, w: Any) -> Batch:
        labels = self._labels()
        sides, scores, weights = check_batch(labels, y_true, y_pred, w)
        if labels.negative != self.negative and weights is not None and not weights[~sides].any():
            labels.negative = None
        return Batch(sides, scores, weights, labels.negative)

    def clear_view(self, roomy: bool) -> None:
        """A roomy view has an exact row for each of the log's, and so can hide any of them."""
        histogram = Histogram(self.view._bins.max_bins)
        if roomy:
            histogram.limit = max(histogram.limit, self.capacity + 1)
            histogram.reserve(self.capacity + 1)
        self.view._clear(histogram)
        self.shows_negative = False
        self.heaviest = [0.0, 0.0, 0.0, 0.0]

    def refill_view(self, fill: Any, roomy: bool) -> None:
        """Empty the view and call `fill`. A running count of pairs carries on."""
        running = self.view._pairs is not None
        self.clear_view(roomy)
        fill()
        if running:
            self.view._counted_share(True)

    def count_into(self, evaluator: BinaryEvaluator, rows: Any) -> None:
        evaluator._add_many(*(column[rows] for column in self.columns))
        evaluator._learn(self.negative)

    def fits(self, pane: BinaryEvaluator) -> bool:
        """Whether a stored pane could have come from this log."""
        return pane._settings() == self.judge._settings() and pane._negative in (
            None,
            self.negative,
        )

    def pack(self, rows: slice) -> list[bytes]:
        """A byte for each side, then the scores and, unless all are 1, the weights, as f64."""
        sides, scores, weights = (column[rows] for column in self.columns)
        numbers = [scores + 0.0] if (weights == 1).all() else [scores + 0.0, weights]
        columns = [sides, *(column.astype("<f8", copy=False) for column in numbers)]
        return [column.tobytes() for column in columns if len(column)]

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


def open_log(template: Any, view_settings: dict[str, Any]) -> Any:
    """An empty log for samples of the kind that `template` takes."""
    view = type(template)(**template._settings() | view_settings)
    return BinaryLog(template, view)
