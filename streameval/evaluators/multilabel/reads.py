"""What can be read from a multilabel evaluator. The formulas are in `streameval.metrics`."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from streameval.evaluators.binary.counts import BinaryCounts
from streameval.evaluators.binary.stored import pooled, table_of
from streameval.evaluators.guard import Guard
from streameval.evaluators.multilabel.counts import LabelCounts
from streameval.evaluators.multilabel.summary import multilabel_layout, summarize
from streameval.evaluators.printing import Layout
from streameval.inputs.multilabel import MultilabelChecker
from streameval.inputs.values import Label, listed, unwrapped
from streameval.metrics import probability
from streameval.metrics.counts import Confusions, plain, ratio
from streameval.metrics.scores import Floats, mean
from streameval.metrics.table import MULTILABEL_METRICS

Chosen = Iterable[Any] | None


class MultilabelReads:
    """An undefined metric is NaN; `summary` says why. An `average` of None gives a dict."""

    __iter__ = None  # Or Python would iterate by asking for labels 0, 1, 2...
    guard: Guard
    _labels: MultilabelChecker
    _counts: LabelCounts
    _logits: bool
    _threshold: float | dict[Label, float] | None

    def _counted(self) -> LabelCounts:
        """The counts, with every sample in them. The caller is inside the guard."""
        if self._counts.waiting:
            with self.guard.change():
                self._counts.flush()
        return self._counts

    def _listing(self) -> dict[Label, int]:
        """The place of each of `labels`."""
        return {self._labels.label_at(place): place for place in self._labels.order().tolist()}

    def _place_of(self, label: Any) -> int:
        place = self._labels.place_of(unwrapped(label))
        if not place:
            raise KeyError(f"there is no label {label!r}: the labels are [{listed(self.labels)}]")
        return place

    def _by_label(self, labels: Chosen = None) -> dict[Label, BinaryCounts]:
        places = self._listing().values() if labels is None else map(self._place_of, labels)
        by_place = self._counted().by_place
        return {self._labels.label_at(place): by_place[place] for place in places}

    @property
    def n(self) -> int:
        """The number of samples, not counting those of weight 0."""
        with self.guard:
            outcomes = self._counts.outcomes
            return outcomes.size(0) + outcomes.size(1) + self._counts.waiting

    @property
    def labels(self) -> list[Label]:
        """The declared labels in their order, or else those seen so far, sorted."""
        with self.guard:
            return list(self._listing())

    def __contains__(self, label: object) -> bool:
        return label in self.labels

    def support(self) -> dict[Label, float]:
        """The weight of the samples that have each label."""
        with self.guard:
            return {label: plain(_support(one)) for label, one in self._by_label().items()}

    def _are_probabilities(self) -> bool:
        return self._logits or not any(one.outside for one in self._by_label().values())

    def _has_predictions(self) -> bool:
        return self._threshold is not None or self._are_probabilities()

    def _of_counts(
        self, formula: Callable[[Confusions], Floats], average: str | None, labels: Chosen
    ) -> Any:
        with self.guard, np.errstate(invalid="ignore"):
            by_label, scale = self._by_label(labels), 1.0 if self._has_predictions() else math.nan
            cells = np.array([one.cells() for one in by_label.values()]).reshape(-1, 4).T * scale
            counts = Confusions(*cells)
            if average is None:
                return dict(zip(by_label, formula(counts).tolist(), strict=True))
            if average == "micro":
                return float(formula(Confusions(*cells.sum(axis=1, keepdims=True)))[0])
            if average == "samples" and labels is None:
                counts, weights = self._counts.by_outcome()
            elif average == "macro":
                weights = np.sign(counts.tp + counts.fp + counts.fn)
            elif average == "weighted":
                weights = counts.tp + counts.fn
            else:
                raise _refuse_average(average, "'samples' (of all the labels), ")
            values = formula(counts)
        # An undefined term counts as 0, unless every one is.
        return math.nan if np.isnan(values).all() else mean(np.nan_to_num(values), weights) * scale

    def precision(self, average: str | None = "macro", *, labels: Chosen = None) -> Any:
        """The share of predicted labels that are right.

        "macro" is the mean over the labels that occur or are predicted, "weighted" weighs them by
        `support`, "micro" pools their counts, and "samples" is the mean of each sample's own value.
        An undefined term of a mean counts as 0. `labels` chooses some of the labels.
        """
        return self._of_counts(Confusions.precision, average, labels)

    def recall(self, average: str | None = "macro", *, labels: Chosen = None) -> Any:
        """The share of true labels that are predicted, averaged as `precision` is."""
        return self._of_counts(Confusions.recall, average, labels)

    def f1(self, average: str | None = "macro", *, labels: Chosen = None) -> Any:
        """The harmonic mean of precision and recall, averaged as `precision` is."""
        return self._of_counts(Confusions.f1, average, labels)

    def fbeta(self, beta: float, average: str | None = "macro", *, labels: Chosen = None) -> Any:
        """Like `f1`, with recall `beta` times as important as precision."""
        return self._of_counts(partial(Confusions.fbeta, beta=beta), average, labels)

    def iou(self, average: str | None = "macro", *, labels: Chosen = None) -> Any:
        """The Jaccard index of true and predicted labels, averaged as `precision` is."""
        return self._of_counts(Confusions.iou, average, labels)

    def hamming_loss(self) -> float:
        """The share of known entries, one for each sample and label, that are predicted wrongly."""
        return float(self._of_counts(MULTILABEL_METRICS["hamming_loss"].function, "micro", None))

    def subset_accuracy(self) -> float:
        """The share of samples in which every known entry is predicted rightly."""
        with self.guard:
            _, wrong, _, right = self._counted().outcomes.cells()
            return ratio(right, right + wrong) if self._has_predictions() else math.nan

    accuracy = subset_accuracy  # As scikit-learn calls it.

    def _of_scores(
        self, read: Callable[[BinaryCounts], Any], average: str | None, labels: Chosen
    ) -> Any:
        with self.guard:
            by_label = self._by_label(labels)
            if average is None:
                return {label: read(one) for label, one in by_label.items()}
            parts = list(by_label.values()) or self._counts.by_place[:1]
            if average == "micro":
                return read(pooled(parts))
            if average not in ("macro", "weighted"):
                raise _refuse_average(average)
            values = np.array(list(map(read, parts))).reshape(len(parts), -1).T
            weights = np.array([_support(one) if average == "weighted" else 1.0 for one in parts])
        known = ~np.isnan(values[0])
        means = tuple(mean(column[known], weights[known]) for column in values)
        return means if len(means) > 1 else means[0]

    def roc_auc(self, average: str | None = "macro", *, labels: Chosen = None) -> Any:
        """The AUC of each label.

        "macro" is the mean over the labels for which it is defined, "weighted" weighs them by
        `support`, and "micro" ranks all labels' scores together.
        """
        return self._of_scores(BinaryCounts.roc_auc, average, labels)

    def roc_auc_bounds(self, average: str | None = "macro", *, labels: Chosen = None) -> Any:
        """Limits that always contain the `roc_auc` of the unrounded scores."""
        return self._of_scores(lambda one: one.histogram.auc_bounds(), average, labels)

    def average_precision(self, average: str | None = "macro", *, labels: Chosen = None) -> Any:
        """The average precision of each label, averaged as `roc_auc` is."""
        return self._of_scores(BinaryCounts.average_precision, average, labels)

    def log_loss(self) -> float:
        """The binary cross entropy: the mean log loss of the known entries."""
        with self.guard:
            parts = list(self._by_label().values()) if self._are_probabilities() else []
            losses = np.array([probability.log_loss(table_of(one, self._logits)) for one in parts])
            return mean(np.nan_to_num(losses), np.array([sum(one.weights) for one in parts]))

    def summary(self) -> dict[str, Any]:
        """Every metric in a JSON-safe dict. One that is None has its reason under "undefined"."""
        with self.guard:
            met = {"threshold": self._has_predictions(), "probabilities": self._are_probabilities()}
            return summarize(self, self._counted(), self._by_label(), met)

    def layout(self) -> Layout:
        return multilabel_layout(self.summary())


def _support(counts: BinaryCounts) -> float:
    _, _, fn, tp = counts.cells()
    return fn + tp


def _refuse_average(average: object, more: str = "") -> ValueError:
    return ValueError(
        f"average is {average!r}: expected 'macro', 'weighted', 'micro', {more}or None for a dict"
    )
