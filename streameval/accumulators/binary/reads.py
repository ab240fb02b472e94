"""Everything that can be read from a binary evaluator. The formulas are in `streameval.metrics`."""

import math
from typing import Any, NamedTuple

from streameval.accumulators import printing
from streameval.accumulators.binary.summary import summarize
from streameval.accumulators.histogram.overlap import NO_NESTS, auc_bounds, find_nests, spread
from streameval.accumulators.histogram.stash import Stash
from streameval.accumulators.kernel.pairs import Pairs, PairTree
from streameval.accumulators.kernel.ranks import Ranks
from streameval.accumulators.kernel.running import RunningTally
from streameval.accumulators.kernel.ties import TiedRanks
from streameval.accumulators.values import as_number
from streameval.metrics import intervals, probability, ranking, thresholds
from streameval.metrics.counts import Confusion, CountMetrics
from streameval.metrics.scores import EMPTY, Floats, ScoreTable


class Reading(NamedTuple):
    """What the histogram held at one moment."""

    changes: int
    table: ScoreTable
    bounds: tuple[float, float] | None
    has_nests: bool


class BinaryReads(RunningTally, CountMetrics[float]):
    """An undefined metric is NaN; `summary` says why."""

    __slots__ = ("_reading",)
    _reading: Reading | None

    def _read(self, with_bounds: bool = False) -> Reading:
        with self._guard:
            last = self._reading
            if last is None or last.changes != self._changes or (with_bounds and not last.bounds):
                _, table, crowded, _ = self._bins.settled()
                nests = find_nests(table) if crowded else NO_NESTS
                bounds = auc_bounds(table, nests) if with_bounds else None
                last = Reading(self._changes, spread(table, nests), bounds, len(nests.at) > 0)
                self._reading = last
            return last

    @property
    def n(self) -> int:
        """The number of samples, not counting those of weight 0."""
        with self._guard:
            return sum(self._samples)

    @property
    def positives(self) -> int:
        """How many of the samples have the positive label."""
        with self._guard:
            return sum(self._samples[2:])

    def score_table(self) -> ScoreTable:
        """The weight of each class at each score, as read-only arrays in rising order of score."""
        return self._read().table

    def confusion(self, threshold: float | None = None) -> Confusion:
        """The weighted confusion counts, which are exact at the evaluator's own threshold.

        Another `threshold` that falls inside a bin moves to the bin's nearer edge, and the result's
        `threshold` says where.
        """
        cut = self._cut if threshold is None else as_number(threshold, "threshold")
        if cut != self._cut:
            return thresholds.confusion_at(self.score_table(), cut)
        with self._guard:
            tn, fp, fn, tp = self._cells() if threshold is None else self._weights
        return Confusion.of(tn, fp, fn, tp, math.nan if math.isnan(tn) else cut)

    def roc_curve(self) -> tuple[Floats, Floats, Floats]:
        """``(fpr, tpr, thresholds)`` from (0, 0) to (1, 1), with a point for every score held."""
        return ranking.roc_curve(self.score_table())

    def _has_nests(self) -> bool:
        has_nests = self._read().has_nests
        if has_nests:
            self._unstash()
        return has_nests

    def _unstash(self) -> None:
        """See that every sample is in a row. The caller holds the guard."""
        if isinstance(self._bins, Stash):
            changes = self._changes
            self._use(self._bins.counted())
            self._changes = changes  # The last reading still holds.

    def _table_auc(self, max_fpr: float | None) -> float:
        table = self.score_table()
        return ranking.roc_auc(table) if max_fpr is None else ranking.partial_auc(table, max_fpr)

    def _new_pairs(self) -> Pairs:
        """The quickest running count that gives what a fresh read would."""
        self._unstash()
        if self._bins.exact:
            return Ranks(self._bins)
        if not self._bins.levels[1]:
            ranks = self._pairs if type(self._pairs) is Ranks else None
            tied = TiedRanks(self._bins, self._bins.headroom(), ranks)
            if not tied.is_spent():
                return tied
        return PairTree(self._bins)

    def roc_auc_bounds(self) -> tuple[float, float]:
        """Limits that always contain the AUC of the unrounded scores. See also `interval`."""
        bounds = self._read(with_bounds=True).bounds
        assert bounds
        return bounds

    def precision_recall_curve(self) -> tuple[Floats, Floats, Floats]:
        """``(precision, recall, thresholds)`` by rising threshold, ending at a recall of 0."""
        return ranking.precision_recall_curve(self.score_table())

    def _table_precision(self) -> float:
        return ranking.average_precision(self.score_table())

    def ks(self) -> float:
        """The Kolmogorov-Smirnov distance between the scores of the two classes."""
        return ranking.ks(self.score_table())

    def _probabilities(self) -> ScoreTable:
        with self._guard:
            return EMPTY if self._outside else self.score_table()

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
        with self._guard:
            if metric == "roc_auc":
                return intervals.delong(self.roc_auc(), self.score_table(), self._squares)
            return intervals.rate(metric, self._cells(), self._squares)

    def interval(self, metric: str, level: float = 0.95) -> tuple[float, float]:
        """A confidence interval for sampling error, which assumes independent samples.

        `metric` is "roc_auc", "accuracy", "precision", "recall", "specificity", "fpr" or "f1".
        Error from rounded scores is apart from this: see `roc_auc_bounds`.
        """
        return self._estimate(metric).interval(level)

    def standard_error(self, metric: str) -> float:
        """The standard error of a metric that `interval` takes."""
        return self._estimate(metric).standard_error()

    def summary(self) -> dict[str, Any]:
        """Every metric in a JSON-safe dict. One that is None has its reason under "undefined"."""
        with self._guard:
            return summarize(self, are_probabilities=not self._outside)

    def __repr__(self) -> str:
        return printing.as_text(*printing.binary_layout(self.summary()))

    def _repr_html_(self) -> str:
        return printing.as_html(*printing.binary_layout(self.summary()))
