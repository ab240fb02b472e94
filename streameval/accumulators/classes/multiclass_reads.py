"""What can be read from the scores of many classes."""

import math
import operator
from collections.abc import Callable
from typing import Any, overload

from streameval.accumulators.base import merge
from streameval.accumulators.binary.evaluator import BinaryEvaluator
from streameval.accumulators.classes.one_vs_rest import OneVsRest
from streameval.accumulators.classes.reads import Average, ClassReads, refuse_average
from streameval.accumulators.classes.summary import summarize_scores
from streameval.accumulators.kernel.scored import ScoredTally
from streameval.accumulators.values import Label
from streameval.metrics.counts import ratio

Bounds = tuple[float, float]


class MulticlassReads(ClassReads, ScoredTally):
    __slots__ = ()

    def __getitem__(self, label: Any) -> OneVsRest:
        """A copy of one class against the rest, with curves, intervals and counts by top score."""
        with self._guard:
            place = self._find(label)
            name = list(self._places)[place - 1]
            return OneVsRest.of(name, self._tally(place), self._against_rest(place))

    def _tally(self, place: int) -> BinaryEvaluator:
        """A class's own evaluator, fit to be copied or stored."""
        tally: BinaryEvaluator = self._flushed()[place]
        tally._learn(0)  # The kernel gives it sides, never labels.
        return tally

    def _averaged(self, read: Callable[[BinaryEvaluator], Any], average: str | None) -> Any:
        with self._guard:
            if average == "macro" or average == "weighted":
                return self._counts().mean(read, self._flushed(), average == "weighted")
            if average is None:
                return {label: read(self._flushed()[at]) for label, at in self._listing().items()}
            if average != "micro":
                raise refuse_average(average)
            return read(merge(map(self._tally, self._listing().values() or [0])))

    @overload
    def roc_auc(self, average: Average = ...) -> float: ...
    @overload
    def roc_auc(self, average: None) -> dict[Label, float]: ...
    def roc_auc(self, average: Average | None = "macro") -> Any:
        """The AUC of each class against the rest.

        "macro" is the mean over the classes that occur as a label, "weighted" weighs them by
        `support`, "micro" ranks all classes' scores together, and None gives a dict by class.
        """
        return self._averaged(BinaryEvaluator.roc_auc, average)

    @overload
    def roc_auc_bounds(self, average: Average = ...) -> Bounds: ...
    @overload
    def roc_auc_bounds(self, average: None) -> dict[Label, Bounds]: ...
    def roc_auc_bounds(self, average: Average | None = "macro") -> Any:
        """Limits that always contain the `roc_auc` of the unrounded scores."""
        if average not in ("macro", "weighted"):
            return self._averaged(BinaryEvaluator.roc_auc_bounds, average)
        with self._guard:
            low = self._averaged(lambda one: one.roc_auc_bounds()[0], average)
            return low, self._averaged(lambda one: one.roc_auc_bounds()[1], average)

    @overload
    def average_precision(self, average: Average = ...) -> float: ...
    @overload
    def average_precision(self, average: None) -> dict[Label, float]: ...
    def average_precision(self, average: Average | None = "macro") -> Any:
        """The average precision of each class against the rest, averaged as `roc_auc` is."""
        return self._averaged(BinaryEvaluator.average_precision, average)

    def top_k_accuracy(self, k: int) -> float:
        """The share of samples whose label is among their `k` top scores.

        Ties go to the class that is earlier in `classes`. A label with no score is a miss.
        """
        if operator.index(k) < 1:
            raise ValueError(f"k is {k!r}: expected 1 or more")
        with self._guard:
            _, columns, mass = self._ranks.entries()
        weights = mass[:, 1]
        within = math.fsum(weights[(columns > 1) & (columns <= min(k, len(self._tallies)) + 1)])
        return ratio(within, math.fsum(weights))

    def summary(self) -> dict[str, Any]:
        """Every metric in a JSON-safe dict. One that is None has its reason under "undefined"."""
        with self._guard:
            return summarize_scores(self)
