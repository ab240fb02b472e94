"""Metrics for river, each backed by an evaluator that can be merged, saved and plotted.

>>> metric = ROCAUC() + F1()
>>> for label, p in [(False, 0.1), (False, 0.4), (True, 0.35), (True, 0.8)]:
...     metric.update(label, {False: 1 - p, True: p})
>>> metric
ROCAUC: 75.00%
F1: 66.67%
>>> metric[0].evaluator.best_threshold("f1")
0.35
"""

import math
import reprlib
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

from river import metrics

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.evaluators.classes.confusion import ConfusionMatrix
from streameval.evaluators.classes.multiclass import MulticlassEvaluator
from streameval.inputs.values import as_label

__all__ = [
    "F1",
    "ROCAUC",
    "Accuracy",
    "AveragePrecision",
    "CrossEntropy",
    "MacroF1",
    "Precision",
    "Recall",
]

# `utils.Rolling` reverts samples, which needs exact scores, so this is far above the usual bound.
MAX_BINS = 1 << 20
_MAX_KNOWN_LABELS = 10_000


class _Backed(metrics.base.ClassificationMetric):
    """A metric that is one read of an evaluator."""

    _method: ClassVar[str]
    _worst = 0.0

    @property
    def evaluator(self) -> Any:
        """The evaluator that this metric updates. In a binary one, `pos_val` is the label 1."""
        return self._evaluator

    def get(self) -> float:
        """The metric's value. While that is undefined it is the worst: 0, or inf for a loss."""
        value = self._read()
        return value if value == value else self._worst

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self._get_params().values()), self.evaluator

    def __setstate__(self, evaluator: Any) -> None:
        self._evaluator = evaluator
        self._read: Callable[[], float] = getattr(evaluator, self._method)

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """An empty metric with the same settings; with `include_attributes`, the samples too."""
        twin: Self = super().clone(new_params)
        if include_attributes:
            twin.evaluator.merge(self.evaluator)
        return twin

    def __repr__(self) -> str:
        if math.isnan(self._read()):
            return f"{type(self).__name__}: undefined"
        return super().__repr__()


class _Metric(_Backed, metrics.base.BinaryMetric):
    """As in river, `pos_val` is the positive label and every other label is negative."""

    def __init__(self, pos_val: bool | int | str = True) -> None:
        self.pos_val = pos_val
        self.__setstate__(BinaryEvaluator())

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Count one sample."""
        self._evaluator.update(self._side(y_true), self._score(y_pred), w)

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Undo an `update`."""
        self._evaluator.revert(self._side(y_true), self._score(y_pred), w)

    def _side(self, label: Any) -> int:
        try:
            return self._sides[label]
        except (KeyError, TypeError):
            return self._check_label(label)

    def _score(self, y_pred: Any) -> Any:
        return 1.0 if y_pred is not None and self._side(y_pred) else 0.0

    def _check_label(self, label: Any) -> int:
        if self.requires_labels and (
            isinstance(label, Mapping) or (isinstance(label, float) and 0 < label < 1)
        ):
            raise ValueError(
                f"{type(self).__name__} takes labels, and {reprlib.repr(label)} is not one: pass "
                "what predict_one returns, or use a BinaryEvaluator for scores"
            )
        label = as_label(label)
        if isinstance(label, str) != isinstance(self._positive, str):
            raise ValueError(
                f"label {label!r} and pos_val={self.pos_val!r} mix text and numbers: "
                f"say which label is positive, as in pos_val={label!r}"
            )
        side = int(label == self._positive)
        if len(self._sides) < _MAX_KNOWN_LABELS:
            self._sides[label] = side
        return side

    def __setstate__(self, evaluator: BinaryEvaluator) -> None:
        super().__setstate__(evaluator)
        self._positive = as_label(self.pos_val)
        self._sides: dict[Any, int] = {self._positive: 1}


class _RankingMetric(_Metric):
    def __init__(self, pos_val: bool | int | str = True, max_bins: int | None = MAX_BINS) -> None:
        self.pos_val = pos_val
        self.max_bins = max_bins
        self.__setstate__(BinaryEvaluator(max_bins=max_bins))

    def _score(self, y_pred: Any) -> Any:
        if type(y_pred) is dict and self._positive in y_pred:
            return y_pred[self._positive]
        if type(y_pred) is float or not isinstance(y_pred, Mapping):
            return y_pred
        # A young model has not seen the positive label yet.
        return next((score for label, score in y_pred.items() if self._side(label)), 0.0)

    @property
    def requires_labels(self) -> bool:
        return False

    def works_with(self, model: Any) -> bool:
        """Whether `model` gives scores: a classifier or an anomaly detector."""
        return metrics.ROCAUC().works_with(model)


class ROCAUC(_RankingMetric):
    """The area under the ROC curve, exact for up to `max_bins` distinct scores."""

    _method = "roc_auc"


class AveragePrecision(_RankingMetric):
    """The mean precision at the scores of the positives, exact for up to `max_bins` scores."""

    _method = "average_precision"


class F1(_Metric):
    """The harmonic mean of precision and recall, from predicted labels."""

    _method = "f1"


class Precision(_Metric):
    """The share of predicted positives that are positive, from predicted labels."""

    _method = "precision"


class Recall(_Metric):
    """The share of positives that are predicted positive, from predicted labels."""

    _method = "recall"


class _ClassMetric(_Backed, metrics.base.MultiClassMetric):
    """As in river's own loops, a sample is left out if a young model gave None or {} for it."""

    def __init__(self) -> None:
        self.__setstate__(ConfusionMatrix())

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Count one sample."""
        if y_pred is not None and (type(y_pred) is not dict or y_pred):
            self._evaluator.update(y_true, y_pred, w)

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Undo an `update`."""
        if y_pred is not None and (type(y_pred) is not dict or y_pred):
            self._evaluator.revert(y_true, y_pred, w)


class Accuracy(_ClassMetric):
    """The share of predicted labels that are right, for any number of classes."""

    _method = "accuracy"


class MacroF1(_ClassMetric):
    """The mean F1 of the classes that occur, from predicted labels."""

    _method = "f1"


class CrossEntropy(_ClassMetric):
    """The mean log loss of ``{label: probability}``. A class that is left out has probability 0."""

    _method = "log_loss"
    _worst = math.inf
    _fmt = ",.6f"

    def __init__(self, max_bins: int | None = MAX_BINS) -> None:
        self.max_bins = max_bins
        self.__setstate__(MulticlassEvaluator(max_bins=max_bins))

    @property
    def bigger_is_better(self) -> bool:
        return False

    @property
    def requires_labels(self) -> bool:
        return False
