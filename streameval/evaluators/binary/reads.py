"""Everything that can be read from a binary evaluator. The formulas are in `streameval.metrics`."""

import math
import numbers
from typing import TYPE_CHECKING, Any

import numpy as np

from streameval.evaluators.binary.counts import BinaryCounts
from streameval.evaluators.binary.stored import check_threshold, table_of
from streameval.evaluators.binary.summary import summarize
from streameval.evaluators.guard import Guard
from streameval.histogram.histogram import UNLIMITED
from streameval.histogram.table import Table
from streameval.inputs.values import as_number
from streameval.metrics import intervals, probability, ranking, thresholds
from streameval.metrics.counts import Confusion, CountMetrics
from streameval.metrics.scores import EMPTY, Floats, ScoreTable
from streameval.metrics.table import METRICS, WITH_INTERVALS, Metric, find


class BinaryReads(CountMetrics[float]):
    """For any state that has `BinaryCounts`. An undefined metric is NaN; `summary` says why."""

    __slots__ = ()
    guard: Guard
    _counts: BinaryCounts

    if TYPE_CHECKING:

        def check_growing(self) -> None: ...

        @property
        def logits(self) -> bool | None: ...
        @property
        def threshold(self) -> float | None: ...
        @property
        def ignored(self) -> int: ...
        def roc_auc(self, max_fpr: float | None = None) -> float: ...

    @property
    def n(self) -> int:
        """The number of samples, not counting those of weight 0."""
        with self.guard:
            return self._counts.size(0) + self._counts.size(1)

    @property
    def positives(self) -> int:
        """How many of the samples have the positive label."""
        with self.guard:
            return self._counts.size(1)

    @property
    def max_bins(self) -> int | None:
        max_bins = self._counts.histogram.max_bins
        return None if max_bins == UNLIMITED else max_bins

    def effective_n(self) -> float:
        """How many unweighted samples would tell as much: Kish's (Σw)² / Σw²."""
        with self.guard:
            squares = sum(self._counts.squares)
            return sum(self._counts.weights) ** 2 / squares if squares else float(self.n)

    def label_names(self) -> tuple[str, str]:
        """What to call the positive label and the negative one."""
        raise NotImplementedError

    def score_table(self) -> ScoreTable:
        """The weight of each class at each score, as read-only arrays in rising order of score.

        With `logits=True` the scores are probabilities, in the order of their `log_odds`.
        """
        with self.guard:
            return table_of(self._counts, self.logits)

    def _are_probabilities(self) -> bool:
        return self.logits or not self._counts.outside

    def _confusion_by_table(self, threshold: float) -> Confusion:
        if self.logits and threshold != math.inf:  # That is how `best_threshold` flags nothing.
            check_threshold(threshold, True)
        return thresholds.confusion_at(
            BinaryReads.score_table(self), as_number(threshold, "threshold")
        )

    def _probabilities(self) -> ScoreTable:
        with self.guard:
            return self.score_table() if self._are_probabilities() else EMPTY

    def _source(self, metric: Metric) -> Any:
        """What a metric is computed from."""
        if metric.source == "counts":
            return self if metric.top is None else self.confusion(top=metric.top)
        return self.score_table() if metric.source == "scores" else self._probabilities()

    def measure(self, name: str) -> float:
        """The metric that has this name in `summary`, or one at a cut, such as "lift@1%"."""
        metric = find(name)
        value: float = metric.function(self._source(metric))
        return value

    def confusion(self, threshold: float | None = None, *, top: float | None = None) -> Confusion:
        """The weighted confusion counts, which are exact at the evaluator's own threshold.

        Another `threshold` that falls inside a bin moves to the bin's nearer edge, and the result's
        `threshold` says where. Or `top` flags the highest scores: so many samples if it is an int,
        and that share of the weight if it is a float. A tie at the cut is split in proportion.
        """
        if top is None:
            return self._confusion_at(threshold)
        if threshold is not None:
            raise ValueError("both threshold and top are given: give one of them")
        with self.guard:
            return thresholds.confusion_of_top(self.score_table(), self._weight_of_top(top))

    def _weight_of_top(self, top: float) -> float:
        is_count = isinstance(top, numbers.Integral)
        if not 0 < as_number(top, "top") <= (math.inf if is_count else 1):
            raise ValueError(
                f"top is {top!r}: expected a number of samples as an int, such as 500, or a share "
                "above 0 and up to 1, such as 0.005"
            )
        if not is_count:
            return float(top) * sum(self._counts.weights)
        rows = Table.of(self._counts.histogram.rounded().entries)
        samples, weights = (np.append(0, x.sum(axis=0)[::-1].cumsum()) for x in rows[2:])
        return float(np.interp(float(top), samples, weights))

    def _confusion_at(self, threshold: float | None) -> Confusion:
        cut = 0.5 if self.threshold is None else self.threshold
        if threshold is not None and as_number(threshold, "threshold") != cut:
            return self._confusion_by_table(threshold)
        with self.guard:
            tn, fp, fn, tp = self._cells() if threshold is None else self._counts.cells()
        return Confusion.of(tn, fp, fn, tp, math.nan if math.isnan(tn) else cut)

    def roc_curve(self) -> tuple[Floats, Floats, Floats]:
        """``(fpr, tpr, thresholds)`` from (0, 0) to (1, 1), with a point for every score held."""
        return ranking.roc_curve(self.score_table())

    def roc_auc_bounds(self) -> tuple[float, float]:
        """Limits that always contain the AUC of the unrounded scores. See also `interval`."""
        with self.guard:
            return self._counts.histogram.auc_bounds()

    def gini(self) -> float:
        """Twice the ROC AUC, less 1: 0 for chance, and 1 for no error."""
        return ranking.gini(self.score_table())

    def recall_at_fpr(self, max_fpr: float) -> float:
        """The highest recall of any threshold whose false positive rate is at most `max_fpr`."""
        return ranking.recall_at_fpr(self.score_table(), max_fpr)

    def det_curve(self) -> tuple[Floats, Floats, Floats]:
        """``(fpr, fnr, thresholds)`` by rising threshold, where the two errors trade off."""
        return ranking.det_curve(self.score_table())

    def gains_curve(self) -> tuple[Floats, Floats, Floats]:
        """``(share flagged, recall, thresholds)`` from (0, 0) to (1, 1)."""
        return ranking.gains_curve(self.score_table())

    def precision_recall_curve(self) -> tuple[Floats, Floats, Floats]:
        """``(precision, recall, thresholds)`` by rising threshold, ending at a recall of 0."""
        return ranking.precision_recall_curve(self.score_table())

    def average_precision(self) -> float:
        """The mean precision at the thresholds of the positives, with no interpolation."""
        with self.guard:
            return self._counts.average_precision()

    def ks(self) -> float:
        """The Kolmogorov-Smirnov distance between the scores of the two classes."""
        return ranking.ks(self.score_table())

    def log_loss(self) -> float:
        """The mean negative logarithm of the probability given to the true label."""
        return probability.log_loss(self._probabilities())

    def brier_score(self) -> float:
        """The mean squared gap between the probability and the label."""
        return probability.brier_score(self._probabilities())

    def normalized_entropy(self) -> float:
        """The log loss, over that of always predicting the share of positives."""
        return probability.normalized_entropy(self._probabilities())

    def calibration_ratio(self) -> float:
        """The sum of the probabilities, over the number of positives. It should be near 1."""
        return probability.calibration_ratio(self._probabilities())

    def calibration_curve(self, n_bins: int = 10) -> tuple[Floats, Floats]:
        """``(share of positives, mean probability)`` in each of `n_bins` even bins with samples."""
        return probability.calibration(self._probabilities(), n_bins)[:2]

    def ece(self, n_bins: int = 10) -> float:
        """Expected calibration error: the mean gap between the two sides of `calibration_curve`."""
        return probability.ece(self._probabilities(), n_bins)

    def best_threshold(
        self,
        metric: str = "f1",
        *,
        min_precision: float | None = None,
        min_recall: float | None = None,
        max_fpr: float | None = None,
        fp_cost: float | None = None,
        fn_cost: float | None = None,
    ) -> float:
        """The highest threshold at which `metric` is best, or NaN if none meets the limits.

        `metric` is a count metric such as "f1" or "recall", "youden" for Youden's J, or "cost" for
        the lowest total of `fp_cost` for each false positive and `fn_cost` for each false negative.
        """
        return thresholds.best_threshold(
            self.score_table(), metric, min_precision, min_recall, max_fpr, fp_cost, fn_cost
        )

    def _estimate(self, metric: str) -> intervals.Estimate:
        method = METRICS[metric].interval if metric in METRICS else None
        if method is None:
            raise ValueError(
                f"there is no interval for {metric!r}: expected {', '.join(WITH_INTERVALS)}"
            )
        with self.guard:
            row = METRICS[metric]
            source = self._cells() if row.source == "counts" else self._source(row)
            return method(source, self._counts.squares)

    def interval(
        self, metric: str, level: float = 0.95, *, anytime: bool = False
    ) -> tuple[float, float]:
        """A confidence interval for sampling error, which assumes independent samples.

        `metric` is "roc_auc", "accuracy", "precision", "recall", "specificity", "fpr", "f1" or
        "iou". Error from rounded scores is apart from this: see `roc_auc_bounds`. If `anytime`, the
        interval is wider, and holds however often it is read.
        """
        with self.guard:
            if anytime:
                self.check_growing()
            return self._estimate(metric).interval(level, anytime)

    def standard_error(self, metric: str) -> float:
        """The standard error of a metric that `interval` takes."""
        return self._estimate(metric).standard_error()

    def summary(self, *more: str) -> dict[str, Any]:
        """Every metric in a JSON-safe dict. One that is None has its reason under "undefined".

        It also has any `more` that `measure` takes, such as "lift@1%".
        """
        with self.guard:
            return summarize(self, more, self._are_probabilities(), self._counts.sums())
