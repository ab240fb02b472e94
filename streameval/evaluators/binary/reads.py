"""Everything that can be read from a binary evaluator. The formulas are in `streameval.metrics`."""

import math
from typing import TYPE_CHECKING, Any

from streameval.evaluators.binary.counts import BinaryCounts
from streameval.evaluators.binary.summary import summarize
from streameval.evaluators.guard import Guard
from streameval.histogram.histogram import UNLIMITED
from streameval.inputs.values import as_number
from streameval.metrics import intervals, probability, ranking, thresholds
from streameval.metrics.counts import Confusion, CountMetrics
from streameval.metrics.scores import EMPTY, Floats, ScoreTable
from streameval.metrics.table import METRICS, WITH_INTERVALS


class BinaryReads(CountMetrics[float]):
    """For any state that has `BinaryCounts`. An undefined metric is NaN; `summary` says why."""

    __slots__ = ()
    guard: Guard
    _counts: BinaryCounts

    if TYPE_CHECKING:

        def check_growing(self) -> None: ...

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
        """The weight of each class at each score, as read-only arrays in rising order of score."""
        with self.guard:
            return self._counts.histogram.table()

    def _probabilities(self) -> ScoreTable:
        with self.guard:
            return EMPTY if self._counts.outside else self.score_table()

    def _source(self, name: str) -> Any:
        """What a metric is computed from."""
        source = METRICS[name].source
        if source == "counts":
            return self
        return self.score_table() if source == "scores" else self._probabilities()

    def measure(self, name: str) -> float:
        """The metric that has this name in `summary`."""
        if name not in METRICS:
            raise ValueError(f"there is no metric {name!r}: expected {', '.join(METRICS)}")
        value: float = METRICS[name].function(self._source(name))
        return value

    def confusion(self, threshold: float | None = None) -> Confusion:
        """The weighted confusion counts, which are exact at the evaluator's own threshold.

        Another `threshold` that falls inside a bin moves to the bin's nearer edge, and the result's
        `threshold` says where.
        """
        cut = self._counts.cut if threshold is None else as_number(threshold, "threshold")
        if cut != self._counts.cut:
            return thresholds.confusion_at(self.score_table(), cut)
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
        fp_cost: float | None = None,
        fn_cost: float | None = None,
    ) -> float:
        """The highest threshold at which `metric` is best, or NaN if none meets the minimums.

        `metric` is a count metric such as "f1" or "recall", "youden" for Youden's J, or "cost" for
        the lowest total of `fp_cost` for each false positive and `fn_cost` for each false negative.
        """
        return thresholds.best_threshold(
            self.score_table(), metric, min_precision, min_recall, fp_cost, fn_cost
        )

    def _estimate(self, metric: str) -> intervals.Estimate:
        method = METRICS[metric].interval if metric in METRICS else None
        if method is None:
            raise ValueError(
                f"there is no interval for {metric!r}: expected {', '.join(WITH_INTERVALS)}"
            )
        with self.guard:
            source = self._cells() if METRICS[metric].source == "counts" else self._source(metric)
            return method(source, self._counts.squares)

    def interval(
        self, metric: str, level: float = 0.95, *, anytime: bool = False
    ) -> tuple[float, float]:
        """A confidence interval for sampling error, which assumes independent samples.

        `metric` is "roc_auc", "accuracy", "precision", "recall", "specificity", "fpr" or "f1".
        Error from rounded scores is apart from this: see `roc_auc_bounds`. If `anytime`, the
        interval is wider, and holds however often it is read.
        """
        with self.guard:
            if anytime:
                self.check_growing()
            return self._estimate(metric).interval(level, anytime)

    def standard_error(self, metric: str) -> float:
        """The standard error of a metric that `interval` takes."""
        return self._estimate(metric).standard_error()

    def summary(self) -> dict[str, Any]:
        """Every metric in a JSON-safe dict. One that is None has its reason under "undefined"."""
        with self.guard:
            return summarize(self, are_probabilities=not self._counts.outside)
