"""What can be read from the counts of many classes. The formulas are in `streameval.metrics`."""

import math
import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from streameval.evaluators.classes.cells import Cells
from streameval.evaluators.classes.layout import class_layout
from streameval.evaluators.classes.stored import Entries
from streameval.evaluators.classes.summary import summarize
from streameval.evaluators.guard import Guard
from streameval.evaluators.printing import Layout
from streameval.inputs.classes import ClassChecker
from streameval.inputs.values import Label, as_label, listed, unwrapped
from streameval.metrics.classes import ClassCounts
from streameval.metrics.counts import FP, TP, Confusion, plain, recall_share_of
from streameval.metrics.ordinal import weighted_kappa
from streameval.metrics.scores import Floats, Ints
from streameval.metrics.table import METRICS

Average = Literal["macro", "weighted", "micro"]
Labels = Iterable[Any] | None

_KAPPA_POWERS = {"linear": 1, "quadratic": 2}


def refuse_average(average: object) -> ValueError:
    return ValueError(
        f"average is {average!r}: expected 'macro', 'weighted', 'micro', or None for each class"
    )


class ClassReads:
    """For any state that has `Cells`. An undefined metric is NaN; `summary` says why."""

    __slots__ = ()
    __iter__ = None  # Or Python would iterate by asking for classes 0, 1, 2...
    kind: str
    guard: Guard
    _cells: Cells
    _classes: ClassChecker

    if TYPE_CHECKING:

        def check_growing(self) -> None: ...

        @property
        def ignored(self) -> int: ...
        def _has_class(self, place: int) -> bool: ...

    def _unmet(self) -> dict[str, str]:
        """The need, as `REASONS` names it, that keeps each source of metrics from being read."""
        return {}

    def _listing(self) -> dict[Label, int]:
        """The place of each of `classes`."""
        places = filter(self._has_class, self._classes.order().tolist())
        return {self._classes.label_at(place): place for place in places}

    def _place_of(self, label: Any) -> int:
        place = self._classes.place_of(unwrapped(label))
        if not (place and self._has_class(place)):
            raise KeyError(f"there is no class {label!r}: the classes are [{listed(self.classes)}]")
        return place

    def _chosen(self, labels: Labels) -> dict[Label, int]:
        """The place of each of `labels`, or of every class. One that is not known has place 0."""
        if labels is None:
            return self._listing()
        if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
            raise TypeError(f"expected a list of classes, such as [{labels!r}], not {labels!r}")
        names = list(map(as_label, labels))
        if len(set(names)) < len(names):
            raise ValueError(f"[{listed(names)}] names a class twice")
        places = zip(names, map(self._classes.place_of, names), strict=True)
        return {label: place if place and self._has_class(place) else 0 for label, place in places}

    def _counts(self, chosen: dict[Label, int] | None = None) -> ClassCounts:
        """Its averages are over the `chosen` classes, or else over all."""
        self._cells.reserve(self._classes.size() - 1, 0, False)
        if chosen is None:
            return self._cells.counts(self._classes.order())
        return self._cells.counts(np.fromiter(filter(None, chosen.values()), np.int64))

    @property
    def n(self) -> int:
        """The number of samples, not counting those of weight 0."""
        with self.guard:
            return self._cells.n()

    @property
    def classes(self) -> list[Label]:
        """The classes so far: any declared ones first, and the others sorted."""
        with self.guard:
            return list(self._listing())

    def __contains__(self, label: object) -> bool:
        return label in self.classes

    def support(self) -> dict[Label, float]:
        """The weight of the samples that have each class as their label."""
        with self.guard:
            counts = self._counts()
            return {label: plain(counts.support(at)) for label, at in self._listing().items()}

    def _numbers(self, places: Iterable[int]) -> Ints:
        """For each place, its index in `places`, or else -1."""
        chosen = np.fromiter(places, np.int64)
        numbers = np.full(self._classes.size(), -1)
        numbers[chosen] = np.arange(len(chosen))
        return numbers

    def _entries(self, places: Iterable[int]) -> Entries:
        """The cells with samples, their classes numbered from 0 as in `places`."""
        numbers = self._numbers(places)
        trues, predictions, mass = self._cells.entries()
        return numbers[trues], numbers[predictions], mass

    def matrix(self, classes: Iterable[Any] | None = None) -> np.ndarray:
        """Weights with a row for each true class and a column for each predicted one.

        They follow the order of `classes`, which may name just some. Whole weights give ints.
        """
        with self.guard:
            places = self._chosen(classes).values()
            matrix = self._cells.matrix(self._numbers(places), len(places))
        is_whole = matrix.dtype != float or ((matrix % 1 == 0).all() and matrix.sum() < 2**53)
        return matrix.astype(np.int64, copy=False) if is_whole else matrix

    def cells(self) -> tuple[list[Label], Ints, Ints, Floats]:
        """The matrix in sparse form: `classes`, and the row, column and weight of each cell."""
        with self.guard:
            listing = self._listing()
            rows, columns, mass = self._entries(listing.values())
        return list(listing), rows, columns, mass[:, 1]

    def most_confused(self, top: int = 10) -> list[tuple[Label, Label, float]]:
        """The heaviest mistakes, as ``(true, predicted, weight)``."""
        if operator.index(top) < 0:
            raise ValueError(f"top is {top!r}: expected 0 or more")
        labels, rows, columns, weights = self.cells()
        weights = weights * (rows != columns)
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
        with self.guard:
            place, counts = self._place_of(label), self._counts()
            tp, fn, fp = counts.outcomes(place)
            has_others = self._cells.samples_with(place) < self.n
            tn = max(self._cells.weight() - tp - fn - fp, 0.0) if has_others else 0.0
        return Confusion.of(tn, fp, fn, tp, math.nan)

    def _f_score(self, share: float, average: str | None, labels: Labels, cost: float = 1.0) -> Any:
        """`share` and `cost` are those of `ClassCounts.f_score`."""
        with self.guard:
            chosen = None if labels is None else self._chosen(labels)
            counts = self._counts(chosen)
            if average == "macro" or average == "weighted":
                return counts.average(share, average == "weighted", cost)
            if average == "micro":
                return counts.pooled(share, cost)
            if average is not None:
                raise refuse_average(average)
            places = (self._listing() if chosen is None else chosen).items()
            return {x: counts.f_score(at, share, cost) if at else math.nan for x, at in places}

    @overload
    def precision(self, average: Average = ..., *, labels: Labels = ...) -> float: ...
    @overload
    def precision(self, average: None, *, labels: Labels = ...) -> dict[Label, float]: ...
    def precision(self, average: Average | None = "macro", *, labels: Labels = None) -> Any:
        """The share of a class's predictions that are right.

        "macro" is the mean over the classes that occur as a label or a prediction, in which an
        undefined value counts as 0. "weighted" weighs classes by `support`, "micro" pools their
        counts, and None gives a dict by class. `labels` limits any of these to some classes.
        """
        return self._f_score(0.0, average, labels)

    @overload
    def recall(self, average: Average = ..., *, labels: Labels = ...) -> float: ...
    @overload
    def recall(self, average: None, *, labels: Labels = ...) -> dict[Label, float]: ...
    def recall(self, average: Average | None = "macro", *, labels: Labels = None) -> Any:
        """The share of a class's samples that are predicted rightly, averaged as `precision` is."""
        return self._f_score(1.0, average, labels)

    @overload
    def f1(self, average: Average = ..., *, labels: Labels = ...) -> float: ...
    @overload
    def f1(self, average: None, *, labels: Labels = ...) -> dict[Label, float]: ...
    def f1(self, average: Average | None = "macro", *, labels: Labels = None) -> Any:
        """The harmonic mean of a class's precision and recall, averaged as `precision` is."""
        return self._f_score(0.5, average, labels)

    @overload
    def fbeta(self, beta: float, average: Average = ..., *, labels: Labels = ...) -> float: ...
    @overload
    def fbeta(self, beta: float, average: None, *, labels: Labels = ...) -> dict[Label, float]: ...
    def fbeta(
        self, beta: float, average: Average | None = "macro", *, labels: Labels = None
    ) -> Any:
        """Like `f1`, with recall `beta` times as important as precision."""
        return self._f_score(recall_share_of(beta), average, labels)

    @overload
    def iou(self, average: Average = ..., *, labels: Labels = ...) -> float: ...
    @overload
    def iou(self, average: None, *, labels: Labels = ...) -> dict[Label, float]: ...
    def iou(self, average: Average | None = "macro", *, labels: Labels = None) -> Any:
        """A class's intersection over union, or Jaccard's index, averaged as `precision` is."""
        return self._f_score(0.5, average, labels, 2.0)

    def accuracy(self) -> float:
        """The share of samples that are predicted rightly."""
        with self.guard:
            return self._cells.accuracy()

    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that occur as a label."""
        with self.guard:
            return self._counts().balanced_accuracy()

    def mcc(self) -> float:
        """Matthews' correlation between labels and predictions, from -1 to 1."""
        with self.guard:
            return self._counts().mcc()

    def cohen_kappa(self, weights: str | None = None, *, labels: Labels = None) -> float:
        """Agreement between labels and predictions beyond what chance gives, up to 1.

        With "linear" or "quadratic" `weights`, a mistake counts by how far apart its two classes
        are in `labels`, which lists every class. Without that list the order is that of `classes`,
        and the result is NaN for words whose order nobody has declared.
        """
        with self.guard:
            if weights is None and labels is None:
                return self._counts().cohen_kappa()
            if weights not in _KAPPA_POWERS:
                raise ValueError(
                    f"weights is {weights!r}: expected 'linear', 'quadratic', or None and no labels"
                )
            chosen = self._chosen(labels)
            if labels is None and not self._has_order():
                return math.nan
            rows, columns, mass = self._entries(chosen.values())
            if min(rows.min(initial=0), columns.min(initial=0)) < 0:
                missing = listed(label for label in self.classes if label not in chosen)
                raise ValueError(f"labels leaves out {missing}: list every class, in order")
        return weighted_kappa(rows, columns, mass[:, 1], _KAPPA_POWERS[weights])

    def _has_order(self) -> bool:
        is_declared = getattr(self._classes, "declared", None) is not None
        return is_declared or not any(isinstance(label, str) for label in self._listing())

    def linear_kappa(self) -> float:
        """``cohen_kappa("linear")``, under the name that summaries and tables know."""
        return self.cohen_kappa("linear")

    def quadratic_kappa(self) -> float:
        """``cohen_kappa("quadratic")``, under the name that summaries and tables know."""
        return self.cohen_kappa("quadratic")

    def interval(
        self, metric: str, level: float = 0.95, *, anytime: bool = False
    ) -> tuple[float, float]:
        """A confidence interval for "accuracy", which assumes independent samples.

        If `anytime`, it is wider, and holds however often it is read.
        """
        method = METRICS["accuracy"].interval
        if metric != "accuracy" or method is None:
            raise ValueError(
                f"there is no interval for {metric!r} over many classes: only accuracy"
            )
        with self.guard:
            if anytime:
                self.check_growing()
            trues, predictions, mass = self._cells.entries()
        cells = np.where(trues == predictions, TP, FP)
        weights, squares = (np.bincount(cells, column, 4).tolist() for column in mass.T[1:])
        return method(weights, squares).interval(level, anytime)

    def summary(self) -> dict[str, Any]:
        """Every metric in a JSON-safe dict. One that is None has its reason under "undefined"."""
        with self.guard:
            mass = self._cells.entries()[2]
            sizes = {"ignored": self.ignored, "weighted": bool((mass != mass[:, :1]).any())}
            return {
                "n": self.n,
                **sizes,
                **summarize(self, self._unmet(), has_scores=hasattr(self, "roc_auc")),
            }

    def layout(self) -> Layout:
        return class_layout(self.kind, self.summary())
