"""Samples that were not all counted at one threshold."""

import math
from typing import Any, NoReturn, Self

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.evaluators.binary.stored import new_counts
from streameval.metrics.counts import Confusion


class MixedThresholds(BinaryEvaluator):
    """The sum of binary evaluators, each with its counts at its own threshold.

    A monitor gives one for a period in which a threshold changed. It takes no further samples.

    >>> strict, lax = BinaryEvaluator(threshold=0.9), BinaryEvaluator(threshold=0.1)
    >>> strict.update(1, 0.5); lax.update(1, 0.5)
    >>> both = MixedThresholds()
    >>> both.merge(strict); both.merge(lax)
    >>> both.recall(), both.threshold, both.with_threshold(0.3).recall()
    (0.5, None, 1.0)
    """

    __slots__ = ()
    kind = "MixedThresholds"

    def __init__(self, **settings: Any) -> None:
        settings["threshold"] = 0.5  # So that the counts are defined.
        super().__init__(**settings)
        self._counts = new_counts(math.nan, self.max_bins)

    @property
    def threshold(self) -> None:
        return None

    def check_kind(self, other: object) -> None:
        if not isinstance(other, BinaryEvaluator):
            super().check_kind(other)

    def absorb(self, other: BinaryEvaluator) -> None:
        if math.isnan(other.confusion().tp):
            raise ValueError("cannot merge scores that are not probabilities and have no threshold")
        header, parts = other.pack()  # Opened as this kind, it has no threshold to differ in.
        super().absorb(self.unpack(header, [memoryview(part) for part in parts]))

    def _confusion_at(self, threshold: float | None) -> Confusion:
        if threshold is None:
            return Confusion.of(*self._cells(), math.nan)
        return self._confusion_by_table(threshold)

    def check_sample(self, *_: Any, **__: Any) -> NoReturn:
        raise ValueError(
            "these samples were counted at several thresholds: to add or revert any, first choose "
            "one, as in ev.with_threshold(0.5)"
        )

    update = update_many = check = check_sample

    def for_window(self, samples: int, *, exact: bool) -> Self:
        self.check_sample()
