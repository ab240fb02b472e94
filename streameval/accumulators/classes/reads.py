"""What can be read from the counts of many classes. The formulas are in `streameval.metrics`."""

import math
import operator
from collections.abc import Iterable
from typing import Any, ClassVar, Literal, overload

import numpy as np

from streameval.accumulators import printing
from streameval.accumulators.classes.labels import listed
from streameval.accumulators.classes.layout import class_layout
from streameval.accumulators.classes.summary import summarize_classes
from streameval.accumulators.kernel.classes import ClassTally
from streameval.accumulators.values import Label, unwrapped
from streameval.metrics import intervals
from streameval.metrics.counts import Confusion
from streameval.metrics.scores import Floats, Ints

Average = Literal["macro", "weighted", "micro"]


def refuse_average(average: object) -> ValueError:
    return ValueError(
        f"average is {average!r}: expected 'macro', 'weighted', 'micro', or None for each class"
    )


class ClassReads(ClassTally):
    """An undefined metric is NaN; `summary` says why."""

    __slots__ = ()
    kind: ClassVar[str]

    def _present(self) -> np.ndarray:
        """Whether each place's class is one of `classes`. Reverts leave some that are not."""
        samples = self._cells.counts.array[: len(self._places) + 1, 3:]
        return np.asarray(samples.any(axis=1))

    def _in_order(self) -> list[Label]:
        """Every label that has a place."""
        return sorted(self._places)

    def _listing(self) -> dict[Label, int]:
        """The place of each of `classes`."""
        present, places = self._present().tolist(), self._places
        return {label: places[label] for label in self._in_order() if present[places[label]]}

    def _find(self, label: Any) -> int:
        place: int = self._places.get(unwrapped(label), 0)
        if not (place and self._present()[place]):
            raise KeyError(f"there is no class {label!r}: the classes are [{listed(self.classes)}]")
        return place

    @property
    def classes(self) -> list[Label]:
        """The classes so far: any declared ones first, and the others sorted."""
        with self._guard:
            return list(self._listing())

    def __contains__(self, label: object) -> bool:
        return label in self.classes

    def support(self) -> dict[Label, float]:
        """The weight of the samples that have each class as their label."""
        with self._guard:
            weights = self._cells.counts.array[:, :2].sum(axis=1).tolist()
            return {label: plain(weights[place]) for label, place in self._listing().items()}

    def _entries(self, places: Iterable[int]) -> tuple[Ints, Ints, Floats]:
        """The cells with samples, their classes numbered from 0 as in `places`, or else -1."""
        chosen = np.fromiter(places, np.int64)
        numbers = np.full(len(self._places) + 1, -1)
        numbers[chosen] = np.arange(len(chosen))
        trues, predictions, mass = self._cells.entries()
        return numbers[trues], numbers[predictions], mass

    def matrix(self, classes: Iterable[Any] | None = None) -> np.ndarray:
        """Weights with a row for each true class and a column for each predicted one.

        They follow the order of `classes`, which may name just some. Whole weights give ints.
        """
        with self._guard:
            if classes is None:
                places = list(self._listing().values())
            else:
                places = [self._places.get(unwrapped(label), 0) for label in classes]
            rows, columns, mass = self._entries(places)
        if len(set(places) - {0}) != np.count_nonzero(places):
            raise ValueError("`classes` names a class twice")
        chosen = (rows >= 0) & (columns >= 0)
        weights = mass[chosen, 1]
        is_whole = (weights == np.rint(weights)).all() and weights.sum() < 2**53
        matrix = np.zeros((len(places), len(places)), np.int64 if is_whole else np.float64)
        matrix[rows[chosen], columns[chosen]] = weights
        return matrix

    def most_confused(self, top: int = 10) -> list[tuple[Label, Label, float]]:
        """The heaviest mistakes, as ``(true, predicted, weight)``."""
        if operator.index(top) < 0:
            raise ValueError(f"top is {top!r}: expected 0 or more")
        with self._guard:
            listing = self._listing()
            rows, columns, mass = self._entries(listing.values())
        labels, weights = list(listing), mass[:, 1] * (rows != columns)
        least = np.partition(weights, -top)[-top] if 0 < top < len(weights) else 0
        at = ((weights >= least) & (weights > 0)).nonzero()[0]
        at = at[np.lexsort((columns[at], rows[at], -weights[at]))[:top]]
        return [(labels[rows[i]], labels[columns[i]], plain(weights.item(i))) for i in at]

    def _against_rest(self, place: int) -> Floats:
        """Samples, weights and squared weights (rows) of TN, FP, FN and TP (columns)."""
        trues, predictions, mass = self._cells.entries()
        cells = 2 * (trues == place) + (predictions == place)
        return np.array([np.bincount(cells, column, 4) for column in mass.T], np.float64)

    def confusion(self, label: Any) -> Confusion:
        """One class against the rest. Its `threshold` is NaN, since none is involved."""
        with self._guard:
            sums, place = self._cells.counts.array, self._find(label)
            tp, fn, fp, *samples = sums[place].tolist()
            tn = max(float(sums[0, :2].sum()) - tp - fn - fp, 0.0) if sum(samples) < self.n else 0.0
        return Confusion.of(tn, fp, fn, tp, math.nan)

    def _share(self, fp_cost: float, fn_cost: float, average: str | None) -> Any:
        with self._guard:
            counts = self._counts()
            if average == "macro" or average == "weighted":
                return counts.average(fp_cost, fn_cost, average == "weighted")
            if average == "micro":  # Each mistake is one false positive and one false negative.
                return counts.accuracy()
            if average is not None:
                raise refuse_average(average)
            places = self._listing()
            return {label: counts.share(places[label], fp_cost, fn_cost) for label in places}

    @overload
    def precision(self, average: Average = ...) -> float: ...
    @overload
    def precision(self, average: None) -> dict[Label, float]: ...
    def precision(self, average: Average | None = "macro") -> Any:
        """The share of a class's predictions that are right.

        "macro" is the mean over the classes that occur as a label or a prediction, in which an
        undefined value counts as 0. "weighted" weighs classes by `support`, "micro" pools their
        counts, and None gives a dict by class.
        """
        return self._share(1.0, 0.0, average)

    @overload
    def recall(self, average: Average = ...) -> float: ...
    @overload
    def recall(self, average: None) -> dict[Label, float]: ...
    def recall(self, average: Average | None = "macro") -> Any:
        """The share of a class's samples that are predicted rightly, averaged as `precision` is."""
        return self._share(0.0, 1.0, average)

    @overload
    def f1(self, average: Average = ...) -> float: ...
    @overload
    def f1(self, average: None) -> dict[Label, float]: ...
    def f1(self, average: Average | None = "macro") -> Any:
        """The harmonic mean of a class's precision and recall, averaged as `precision` is."""
        return self._share(0.5, 0.5, average)

    @overload
    def fbeta(self, beta: float, average: Average = ...) -> float: ...
    @overload
    def fbeta(self, beta: float, average: None) -> dict[Label, float]: ...
    def fbeta(self, beta: float, average: Average | None = "macro") -> Any:
        """Like `f1`, with recall `beta` times as important as precision."""
        if not 0 <= beta < 1e100:
            raise ValueError(f"beta is {beta!r}: expected a finite number, 0 or more")
        square = float(beta) * float(beta)
        return self._share(1 / (1 + square), square / (1 + square), average)

    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that occur as a label."""
        with self._guard:
            return self._counts().balanced_accuracy()

    def mcc(self) -> float:
        """Matthews' correlation between labels and predictions, from -1 to 1."""
        with self._guard:
            return self._counts().mcc()

    def cohen_kappa(self) -> float:
        """Agreement between labels and predictions beyond what chance gives, up to 1."""
        with self._guard:
            return self._counts().cohen_kappa()

    def interval(self, metric: str, level: float = 0.95) -> tuple[float, float]:
        """A confidence interval for "accuracy", which assumes independent samples."""
        if metric != "accuracy":
            raise ValueError(
                f"there is no interval for {metric!r} over many classes: only accuracy"
            )
        with self._guard:
            trues, predictions, mass = self._cells.entries()
        cells = 1 + 2 * (trues == predictions)  # As false and true positives.
        weights, squares = (np.bincount(cells, column, 4).tolist() for column in mass.T[1:])
        return intervals.rate(metric, weights, squares).interval(level)

    def summary(self) -> dict[str, Any]:
        """Every metric in a JSON-safe dict. One that is None has its reason under "undefined"."""
        with self._guard:
            return summarize_classes(self)

    def __repr__(self) -> str:
        return printing.as_text(*class_layout(self.kind, self.summary()))

    def _repr_html_(self) -> str:
        return printing.as_html(*class_layout(self.kind, self.summary()))


def plain(weight: float) -> float:
    """A whole weight as an int."""
    return int(weight) if weight % 1 == 0 and weight < 2**53 else weight
