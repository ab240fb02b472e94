"""The multiclass evaluator: its settings, the reads of its scores, merging and storing."""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self, overload

import numpy as np

from streameval.evaluators.binary.counts import BinaryCounts
from streameval.evaluators.binary.stored import (
    check_logits,
    check_max_bins,
    new_counts,
    pack_as_binary,
    pooled,
    table_of,
    unpack_as_binary,
)
from streameval.evaluators.classes.confidence import are_sound
from streameval.evaluators.classes.multiclass_base import FIRST, MulticlassBase
from streameval.evaluators.classes.one_vs_rest import OneVsRest
from streameval.evaluators.classes.reads import Average, ClassReads, Labels, refuse_average
from streameval.evaluators.classes.stored import (
    Entries,
    as_stored,
    pack_cells,
    pack_matrix,
    unpack_cells,
    unpack_matrix,
)
from streameval.histogram.histogram import UNLIMITED
from streameval.inputs.binding import Bound, Names, each
from streameval.inputs.classes import ScoreChecker
from streameval.inputs.labels import declare
from streameval.inputs.shapes import Given, scored
from streameval.inputs.values import Label
from streameval.metrics import probability
from streameval.metrics.counts import ratio
from streameval.metrics.scores import Floats, Ints
from streameval.storage.states import check_same

Bounds = tuple[float, float]


class _Contents(NamedTuple):
    """The samples of an evaluator, by class in the order of `classes`."""

    classes: list[Label]
    cells: Entries
    ranks: tuple[Ints, Floats]
    counts: list[BinaryCounts]  # First those of a class that nobody has named.
    mentions: Ints
    loss: tuple[float, float]
    gaps: dict[str, float] | None


class MulticlassEvaluator(ClassReads, MulticlassBase):
    """Evaluates a model that gives each class a score. The top score is its prediction.

    `y_pred` is ``{label: score}``, in which a missing class scores 0, or a row of scores in the
    order of `classes`. With no `classes` they are learned as they come, and a row stands for
    classes 0, 1, 2 and so on. `max_bins` is `BinaryEvaluator`'s, for each class.

    Scores that are not probabilities have no AUC until `logits` is said: True reads them through a
    softmax, and False ranks them as they are. Samples whose label is `ignore` are left out.

    >>> mc = MulticlassEvaluator()
    >>> mc.update("cat", {"cat": 0.7, "dog": 0.3})
    >>> mc.update("dog", {"cat": 0.6, "dog": 0.4})
    >>> mc.update("fox", {"cat": 0.1, "dog": 0.5, "fox": 0.4})
    >>> mc.roc_auc(None), mc.top_k_accuracy(2), mc["cat"].precision()
    ({'cat': 1.0, 'dog': 0.5, 'fox': 1.0}, 1.0, 0.5)
    """

    __slots__ = ()
    _classes: ScoreChecker
    kind = "MulticlassEvaluator"
    headline = ("accuracy", "precision", "recall", "f1", "roc_auc", "log_loss")

    def __init__(
        self,
        classes: Iterable[Any] | None = None,
        *,
        max_bins: int | None = 16_384,
        logits: bool | None = None,
        ignore: Any = None,
    ) -> None:
        declared = None if classes is None else declare(classes, "classes", 2)
        super().__init__(declared, check_max_bins(max_bins), check_logits(logits), ignore)

    @property
    def logits(self) -> bool | None:
        """Whether the scores are logits, or None if nobody has said."""
        return self._logits if self._is_said else None

    @property
    def max_bins(self) -> int | None:
        return self._max_bins

    def settings(self) -> dict[str, Any]:
        declared = self._classes.declared
        usual = {"classes": declared and list(declared), "max_bins": self._max_bins}
        return usual | {"logits": self.logits} | self._ignoring.settings()

    def bind(self, y_pred: Names) -> Bound:
        return each(y_pred)

    def flatten(self, y_true: Any, y_pred: Any, class_axis: int | None) -> Given:
        return scored(y_true, y_pred, class_axis, list(self._classes.declared or ()))

    def _has_outside(self) -> bool:
        return not self._logits and any(one.outside for one in self._counted())

    def _is_ranked(self) -> bool:
        return self._is_said or not self._has_outside()

    def _unmet(self) -> dict[str, str]:
        unmet = {} if self._is_ranked() else {"scores": "ranking"}
        if self._has_outside() or self._overfull:
            unmet["probabilities"] = "probabilities" if self._has_outside() else "distribution"
        return unmet

    def for_window(self, samples: int, *, exact: bool) -> Self:
        twin: Self = self.empty()
        if exact and samples > (self._max_bins or UNLIMITED):
            twin._max_bins = None
        twin._removable, twin._is_exact = samples, exact
        twin.clear()
        return twin

    def __getitem__(self, label: Any) -> OneVsRest:
        """A copy of one class against the rest, with curves, intervals and counts by top score."""
        with self.guard:
            place = self._place_of(label)
            scores, cells = self._counted()[place], self._against_rest(place)
            counts = BinaryCounts(math.nan, scores.histogram.copy())
            samples, weights, squares = cells.tolist()
            sums = {"samples": list(map(int, samples)), "weights": weights, "squares": squares}
            counts.add_sums(scores.sums() | sums)
            logits = self._logits if self._is_ranked() else None
            return self.pass_on(OneVsRest(self._classes.label_at(place), counts, logits))

    def _averaged(
        self, read: Callable[[BinaryCounts], Any], average: str | None, labels: Labels = None
    ) -> Any:
        with self.guard:
            by_place = self._counted()
            chosen = None if labels is None else self._chosen(labels)
            if not self._is_ranked():  # Every read of empty counts is undefined.
                by_place = [new_counts(0.5, None)] * len(by_place)
            if average == "macro" or average == "weighted":
                values = [read(one) if one.size(1) else math.nan for one in by_place]
                return self._counts(chosen).mean(values, average == "weighted")
            places = self._listing() if chosen is None else chosen
            if average is None:
                return {label: read(by_place[at]) for label, at in places.items()}
            if average != "micro":
                raise refuse_average(average)
            return read(pooled([by_place[at] for at in places.values() if at] or by_place[:1]))

    @overload
    def roc_auc(self, average: Average = ..., *, labels: Labels = ...) -> float: ...
    @overload
    def roc_auc(self, average: None, *, labels: Labels = ...) -> dict[Label, float]: ...
    def roc_auc(self, average: Average | None = "macro", *, labels: Labels = None) -> Any:
        """The AUC of each class against the rest.

        "macro" is the mean over the classes that occur as a label, "weighted" weighs them by
        `support`, "micro" ranks all classes' scores together, and None gives a dict by class.
        `labels` limits any of these to some classes.
        """
        return self._averaged(BinaryCounts.roc_auc, average, labels)

    @overload
    def roc_auc_bounds(self, average: Average = ...) -> Bounds: ...
    @overload
    def roc_auc_bounds(self, average: None) -> dict[Label, Bounds]: ...
    def roc_auc_bounds(self, average: Average | None = "macro") -> Any:
        """Limits that always contain the `roc_auc` of the unrounded scores."""
        if average not in ("macro", "weighted"):
            return self._averaged(_bounds, average)
        with self.guard:
            low = self._averaged(lambda one: _bounds(one)[0], average)
            return low, self._averaged(lambda one: _bounds(one)[1], average)

    @overload
    def average_precision(self, average: Average = ..., *, labels: Labels = ...) -> float: ...
    @overload
    def average_precision(self, average: None, *, labels: Labels = ...) -> dict[Label, float]: ...
    def average_precision(self, average: Average | None = "macro", *, labels: Labels = None) -> Any:
        """The average precision of each class against the rest, averaged as `roc_auc` is."""
        return self._averaged(BinaryCounts.average_precision, average, labels)

    def top_k_accuracy(self, k: int) -> float:
        """The share of samples whose label is among their `k` top scores.

        Ties go to the class that is earlier in `classes`. A label with no score is a miss.
        """
        if operator.index(k) < 1:
            raise ValueError(f"k is {k!r}: expected 1 or more")
        with self.guard:
            _, columns, mass = self._ranks.entries()
        weights = mass[:, 1]
        within = math.fsum(weights[(columns >= FIRST) & (columns < FIRST + min(k, UNLIMITED))])
        return ratio(within, math.fsum(weights))

    def log_loss(self) -> float:
        """The mean negative logarithm of the probability given to the true class."""
        with self.guard:
            if self._overfull or self._has_outside():
                return math.nan
            return ratio(self._loss.whole + self._loss.fraction, self._cells.weight())

    def brier_score(self) -> float:
        """The mean squared distance from the probabilities to the true class's one-hot row.

        As in scikit-learn, that is halved for two classes, so that it equals the binary score.
        """
        with self.guard:
            if math.isnan(self.log_loss()):
                return math.nan
            parts = self._averaged(
                lambda one: probability.brier_score(table_of(one, self._logits)), None
            )
        return math.fsum(parts.values()) / (2 if len(parts) == 2 else 1)

    def ece(self, n_bins: int = 10) -> float:
        """Top-class calibration error: the mean gap between confidence and accuracy in even bins.

        Confidence is the probability of the predicted class. `n_bins` must divide 300.
        """
        with self.guard:
            error = ratio(self._gaps.total(n_bins), self._cells.weight())
            return math.nan if math.isnan(self.log_loss()) else error

    def _contents(self) -> _Contents:
        listing, by_place = self._listing(), self._counted()
        places = list(listing.values())
        return _Contents(
            list(listing),
            self._entries(places),
            self._ranks.entries()[1:],
            [by_place[at] for at in [0, *places]],
            np.asarray(self._mentions)[places],
            (self._loss.whole, self._loss.fraction),
            self._gaps.stored(),
        )

    def _take(self, contents: _Contents, max_bins: int | None) -> None:
        classes = self._classes.check_labels(contents.classes)
        with self.guard.change():
            was_empty = not self.n
            places = self._classes.admit_all(classes)
            self._max_bins = min(filter(None, [self._max_bins, max_bins]), default=None)
            self._fit_classes()
            rows, columns, mass = contents.cells
            self._cells.add_entries(places[rows], places[columns], mass)
            columns, mass = contents.ranks
            self._ranks.add_entries(np.ones_like(columns), columns, mass)
            theirs = dict(zip([0, *places.tolist()], contents.counts, strict=True))
            by_place = self._counted()
            for place, ours in enumerate(by_place):
                other = theirs.get(place, theirs[0])
                is_alike = ours.histogram.max_bins == other.histogram.max_bins
                if was_empty and is_alike and not self._removable:
                    by_place[place] = other.copy()
                else:
                    ours.merge(other)
            self._share_bins()
            np.asarray(self._mentions)[places] += contents.mentions
            self._loss.add(*contents.loss)
            self._gaps.add_stored(contents.gaps)

    def absorb(self, other: Self) -> None:
        """Classes are matched by name, the smaller `max_bins` holds, and so does `logits=False`."""
        if self._logits or other._logits:
            check_same("logits settings", self.logits, other.logits)
        ignoring = self._ignoring.merged(other._ignoring)
        self._take(other._contents(), other.max_bins)
        self._ignoring, self._is_said = ignoring, self._is_said or other._is_said
        self._overfull += other._overfull

    def copy(self) -> Self:
        """An equal evaluator that shares nothing with this one."""
        with self.guard:
            twin = self.empty()
            twin.absorb(self)
            return self.pass_on(twin)

    def pack(self) -> tuple[dict[str, Any], list[bytes]]:
        classes, cells, (columns, mass), counts, mentions, loss, gaps = self._contents()
        header: dict[str, Any] = {"settings": as_stored(self.settings()), "classes": classes}
        header |= self._ignoring.header() | ({"overfull": self._overfull} if self._overfull else {})
        parts = [pack_matrix(len(classes), cells), pack_cells(columns - 1, mass)]
        parts += map(pack_as_binary, counts)
        return header | {"mentions": mentions.tolist(), "loss": loss, "gaps": gaps}, parts

    @classmethod
    def unpack(cls, header: dict[str, Any], parts: list[memoryview]) -> Self:
        self = cls(**{"logits": False} | header["settings"])
        self._ignoring, self._overfull = self._ignoring.loaded(header), header.get("overfull", 0)
        classes, cells = unpack_matrix(header["classes"], parts[0])
        indices, mass = unpack_cells(parts[1], len(classes) + 1)
        counts = list(map(unpack_as_binary, parts[2:]))
        mentions = np.array(list(map(operator.index, header["mentions"])), np.int64)
        positives = np.bincount(cells[0] + 1, cells[2][:, 0], len(classes) + 1).tolist()
        n = sum(positives)
        whole, fraction = header["loss"]
        gaps = header.get("gaps") if n else {}
        if not (
            [(one.size(0), one.size(1)) for one in counts] == [(n - x, x) for x in positives]
            and mass[:, 0].sum() == n
            and 0 <= self._overfull <= n
            and 0 <= whole < 1e290
            and 0 <= fraction <= 1
            and are_sound(gaps, cells[2][:, 1].sum())
            and len(mentions) == len(classes)
            and 0 <= mentions.min(initial=0) <= mentions.max(initial=0) <= n
        ):
            raise ValueError("its scores do not fit its counts")
        ranks = indices + 1, mass
        self._take(
            _Contents(classes, cells, ranks, counts, mentions, (whole, fraction), gaps), None
        )
        if self.classes != header["classes"]:
            raise ValueError("its classes do not fit its counts")
        return self


def _bounds(counts: BinaryCounts) -> Bounds:
    return counts.histogram.auc_bounds()
