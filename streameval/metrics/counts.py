# cython: binding=True
"""Metrics of the four confusion counts. Live loops read them, so they are compiled too."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, Self, TypeVar

import numpy as np

from streameval.metrics.scores import Floats

Count = TypeVar("Count", float, Floats)

TN, FP, FN, TP = range(4)  # The order of the cells: twice the label, plus the prediction.

_ARRAY = np.ndarray


def ratio(part: Count, whole: Count) -> Count:
    if type(whole) is not _ARRAY and not whole:  # Arrays give NaN by themselves.
        return part * math.nan
    return part / whole


def plain(weight: float) -> float:
    """A whole weight as an int."""
    return int(weight) if weight % 1 == 0 and weight < 2**53 else weight


def f_score(tp: Count, fp: Count, fn: Count, recall_share: float) -> Count:
    """The harmonic mean of precision and recall, with that share of its weight on recall.

    A share of 0 gives precision, 1 gives recall and 0.5 gives F1.
    """
    return ratio(tp, tp + (recall_share * fn + (1 - recall_share) * fp))


def recall_share_of(beta: float) -> float:
    if not 0 <= beta < 1e100:
        raise ValueError(f"beta is {beta!r}: expected a finite number, 0 or more")
    square = float(beta) * float(beta)
    return square / (1 + square)


class CountMetrics(Generic[Count]):
    """The formulas, for anything with four counts or four arrays of counts. 0/0 is NaN."""

    __slots__ = ()

    if TYPE_CHECKING:

        def _cells(self) -> tuple[Count, Count, Count, Count]:
            """TN, FP, FN and TP."""

    def accuracy(self) -> Count:
        """The share of samples that are predicted rightly."""
        tn, fp, fn, tp = self._cells()
        return ratio(tp + tn, tp + tn + fp + fn)

    def precision(self) -> Count:
        """The share of predicted positives that are positive."""
        _, fp, fn, tp = self._cells()
        return f_score(tp, fp, fn, 0.0)

    def recall(self) -> Count:
        """The share of positives that are predicted positive: the true positive rate."""
        _, fp, fn, tp = self._cells()
        return f_score(tp, fp, fn, 1.0)

    def specificity(self) -> Count:
        """The share of negatives that are predicted negative."""
        tn, fp, _, _ = self._cells()
        return ratio(tn, tn + fp)

    def fpr(self) -> Count:
        """The share of negatives that are predicted positive: the false positive rate."""
        tn, fp, _, _ = self._cells()
        return ratio(fp, tn + fp)

    def f1(self) -> Count:
        """The harmonic mean of precision and recall."""
        _, fp, fn, tp = self._cells()
        return f_score(tp, fp, fn, 0.5)

    def fbeta(self, beta: float) -> Count:
        """Like `f1`, with recall `beta` times as important as precision."""
        _, fp, fn, tp = self._cells()
        return f_score(tp, fp, fn, recall_share_of(beta))

    def iou(self) -> Count:
        """Intersection over union of the positives and the predicted ones: Jaccard's index."""
        _, fp, fn, tp = self._cells()
        return ratio(tp, tp + fp + fn)

    def lift(self) -> Count:
        """Precision as a multiple of the share of positives, which is what chance would give."""
        tn, fp, fn, tp = self._cells()
        return ratio(self.precision(), ratio(tp + fn, tp + tn + fp + fn))

    def positive_likelihood_ratio(self) -> Count:
        """What a positive prediction multiplies the odds of a positive by: TPR / FPR."""
        return ratio(self.recall(), self.fpr())

    def negative_likelihood_ratio(self) -> Count:
        """What a negative prediction multiplies the odds of a positive by: FNR / TNR."""
        _, _, fn, tp = self._cells()
        return ratio(ratio(fn, tp + fn), self.specificity())

    def likelihood_ratios(self) -> tuple[Count, Count]:
        """The positive likelihood ratio and the negative one."""
        return self.positive_likelihood_ratio(), self.negative_likelihood_ratio()

    def balanced_accuracy(self) -> Count:
        """The mean of recall and specificity."""
        tn, fp, fn, tp = self._cells()
        return (ratio(tp, tp + fn) + ratio(tn, tn + fp)) / 2

    def mcc(self) -> Count:
        """Matthews' correlation between labels and predictions, from -1 to 1."""
        tn, fp, fn, tp = self._cells()
        # As products of rates, which cannot overflow as a product of four counts can.
        right = ratio(tp, tp + fp) * ratio(tp, tp + fn) * ratio(tn, tn + fp) * ratio(tn, tn + fn)
        wrong = ratio(fp, tp + fp) * ratio(fn, tp + fn) * ratio(fp, tn + fp) * ratio(fn, tn + fn)
        correlation: Count = right**0.5 - wrong**0.5
        return correlation

    def cohen_kappa(self) -> Count:
        """Agreement between labels and predictions beyond what chance gives, up to 1."""
        tn, fp, fn, tp = self._cells()
        total = tn + fp + fn + tp
        wrong_by_chance = ratio(tp + fp, total) * (tn + fp) + ratio(tn + fn, total) * (tp + fn)
        return 1 - ratio(fp + fn, wrong_by_chance)


@dataclass(frozen=True)
class Confusion(CountMetrics[float]):
    """Weighted counts of samples predicted positive at ``score >= threshold``.

    >>> Confusion(tn=5, fp=1, fn=2, tp=3, threshold=0.5).precision()
    0.75
    """

    tn: float
    fp: float
    fn: float
    tp: float
    threshold: float

    @classmethod
    def of(cls, tn: float, fp: float, fn: float, tp: float, threshold: float) -> Self:
        """The same, with whole counts as ints."""
        return cls(plain(tn), plain(fp), plain(fn), plain(tp), threshold)

    def _cells(self) -> tuple[float, float, float, float]:
        return self.tn, self.fp, self.fn, self.tp


@dataclass(frozen=True, eq=False)
class Confusions(CountMetrics[Floats]):
    """Many confusions at once. Call its metrics under ``np.errstate(invalid="ignore")``."""

    tn: Floats
    fp: Floats
    fn: Floats
    tp: Floats

    def _cells(self) -> tuple[Floats, Floats, Floats, Floats]:
        return self.tn, self.fp, self.fn, self.tp
