"""One class of a multiclass evaluator against the rest."""

import math
from typing import Any, NoReturn, Self

from streameval.accumulators import printing
from streameval.accumulators.base import check_same
from streameval.accumulators.binary.evaluator import BinaryEvaluator
from streameval.accumulators.classes.layout import one_vs_rest_layout
from streameval.accumulators.values import Label, as_label, as_number
from streameval.metrics import thresholds
from streameval.metrics.counts import Confusion
from streameval.metrics.scores import Floats


class OneVsRest(BinaryEvaluator):
    """What ``mc[label]`` returns: a copy that reads like a binary evaluator of that class's scores.

    A sample counts as predicted positive when the class had its top score. One score cannot tell
    that, so the copy takes no more samples.
    """

    __slots__ = ("label",)
    kind = "OneVsRest"

    def __init__(self, label: Label, max_bins: int | None) -> None:
        super().__init__(max_bins=max_bins)
        self.label = as_label(label)
        self._learn(None)

    @classmethod
    def of(cls, label: Label, scores: BinaryEvaluator, cells: Floats) -> Self:
        """`cells` has the samples, weights and squared weights of TN, FP, FN and TP."""
        self = cls(label, scores.max_bins)
        self._clear(scores._bins.copy())
        samples, weights, squares = cells.tolist()
        counts = {"samples": list(map(int, samples)), "weights": weights, "squares": squares}
        self._add_counts(scores._counts() | counts)
        self._learn(0)
        return self

    def _settings(self) -> dict[str, Any]:
        return {"label": self.label, "max_bins": self.max_bins}

    def _refuse(self, *sample: Any, **named: Any) -> NoReturn:
        raise TypeError(
            f"this is a copy of class {self.label!r}: change the MulticlassEvaluator instead"
        )

    update = update_many = revert = _refuse

    def merge(self, other: Self) -> None:
        self._check_kind(other)
        check_same("classes", self.label, other.label)
        super().merge(other)

    def _cells(self) -> tuple[float, float, float, float]:
        with self._guard:
            tn, fp, fn, tp = self._weights
        return tn, fp, fn, tp

    def confusion(self, threshold: float | None = None) -> Confusion:
        """The counts by top score; or, given a `threshold`, by this class's score alone."""
        if threshold is None:
            return Confusion.of(*self._cells(), math.nan)
        return thresholds.confusion_at(self.score_table(), as_number(threshold, "threshold"))

    def __repr__(self) -> str:
        return printing.as_text(*one_vs_rest_layout(self.label, self.summary()))

    def _repr_html_(self) -> str:
        return printing.as_html(*one_vs_rest_layout(self.label, self.summary()))
