"""The binary evaluator: its settings, merging and storing."""

from typing import Any, Self

from streameval.evaluators.binary.base import BinaryBase
from streameval.evaluators.binary.counts import BinaryCounts
from streameval.evaluators.binary.reads import BinaryReads
from streameval.evaluators.binary.recut import recut
from streameval.evaluators.binary.stored import (
    check_logits,
    check_threshold,
    cut_of,
    new_counts,
    pack_counts,
    unpack_counts,
)
from streameval.evaluators.binary.summary import binary_layout
from streameval.evaluators.printing import Layout, name_of
from streameval.inputs.binary import BinaryChecker, LogitChecker
from streameval.inputs.binding import Bound, Column, Names, one
from streameval.inputs.shapes import Given, paired, refuse_class_axis
from streameval.inputs.values import Label, as_label
from streameval.storage.states import check_same


class BinaryEvaluator(BinaryReads, BinaryBase):
    """Evaluates a binary classifier one sample or one batch at a time, in bounded memory.

    A sample is predicted positive when its score is at least `threshold`. Left out, that is 0.5
    for as long as the scores look like probabilities. `pos_label` is needed unless the labels are
    0/1, False/True or -1/1. Up to `max_bins` distinct scores are held exactly, and beyond that they
    are rounded; None never rounds. With `logits=True` scores are log odds, and thresholds are
    still probabilities. Samples whose label is `ignore`, or among a list of those, are left out.

    >>> ev = BinaryEvaluator()
    >>> for label, score in [(0, 0.1), (0, 0.4), (1, 0.35), (1, 0.8)]:
    ...     ev.update(label, score)
    >>> ev.roc_auc(), ev.precision(), ev.recall()
    (0.75, 1.0, 0.5)
    """

    __slots__ = ("_removable",)
    kind = "BinaryEvaluator"
    headline = ("accuracy", "precision", "recall", "f1", "roc_auc", "average_precision")

    def __init__(
        self,
        *,
        threshold: float | None = None,
        pos_label: bool | int | str | None = None,
        max_bins: int | None = 16_384,
        logits: bool = False,
        ignore: Any = None,
    ) -> None:
        threshold = None if threshold is None else check_threshold(threshold, logits)
        label = None if pos_label is None else as_label(pos_label)
        labels = LogitChecker(label) if check_logits(logits) else BinaryChecker(label)
        super().__init__(labels, new_counts(cut_of(threshold, logits), max_bins), threshold, ignore)
        if ignore is not None and self._ignoring.has(labels.positive):
            raise ValueError(f"ignore={ignore!r} would leave out every positive sample")
        self._removable = 0

    @classmethod
    def of_counts(cls, counts: BinaryCounts, n: int, **settings: Any) -> Self:
        """An evaluator of labels 0 and 1 that takes `counts` as its own, out of `n` samples."""
        self = cls(**settings)
        self._counts = counts
        self.count_ignored(n - self.n)
        self._labels.set_negative(0 if counts.size(0) else None)
        return self

    @property
    def threshold(self) -> float | None:
        """The threshold as it was given."""
        return self._threshold

    @property
    def pos_label(self) -> Label | None:
        """The positive label as it was given."""
        return self._labels.pos_label

    def label_names(self) -> tuple[str, str]:
        if self.pos_label is None:
            return "positive", "negative"
        positive, negative = name_of(self.pos_label), self._labels.negative
        return positive, f"not {positive}" if negative is None else name_of(negative)

    def settings(self) -> dict[str, Any]:
        usual = {
            "threshold": self._threshold,
            "pos_label": self.pos_label,
            "max_bins": self.max_bins,
        }
        return usual | ({"logits": True} if self.logits else {}) | self._ignoring.settings()

    def flatten(self, y_true: Any, y_pred: Any, class_axis: int | None) -> Given:
        refuse_class_axis(class_axis)
        return paired(y_true, y_pred)

    def bind(self, y_pred: Names) -> Bound:
        may_pair = not self.logits and self.pos_label in (None, 0, 1)
        in_pair = int(self.pos_label != 0) if may_pair else None
        return Column(one(y_pred, self.kind), "score", in_pair)

    def for_window(self, samples: int, *, exact: bool) -> Self:
        max_bins = None if exact and samples > self._counts.histogram.max_bins else self.max_bins
        settings: dict[str, Any] = self.settings() | {"max_bins": max_bins}
        twin: Self = type(self)(**settings)
        twin._removable = samples
        twin.clear()
        return twin

    def clear(self) -> None:
        self._counts = new_counts(self._counts.cut, self.max_bins, self._removable)
        self._labels.set_negative(None)
        self.count_ignored(-self.ignored)

    def absorb(self, other: Self) -> None:
        """The smaller `max_bins` holds."""
        check_same("thresholds", self.threshold, other.threshold)
        check_same("positive labels", self.pos_label, other.pos_label)
        check_same("logits settings", self.logits, other.logits)
        ignoring = self._ignoring.merged(other._ignoring)
        negative = self._labels.check_negative(other._labels.negative)
        self._counts.merge(other._counts)
        self._labels.set_negative(negative)
        self._ignoring = ignoring

    def copy(self) -> Self:
        """An equal evaluator that shares nothing with this one."""
        with self.guard:
            twin: Self = self.empty()
            twin._counts, twin._ignoring = self._counts.copy(), self._ignoring
            twin._labels.set_negative(self._labels.negative)
            return self.pass_on(twin)

    def with_threshold(self, threshold: float | None) -> "BinaryEvaluator":
        """A copy that counts at another threshold.

        Its counts are exact if no score has been rounded, or if that is where they were counted.

        >>> ev = BinaryEvaluator()
        >>> ev.update_many([0, 1, 1], [410, 580, 720])
        >>> ev.recall(), ev.with_threshold(600).recall()
        (nan, 0.5)
        """
        settings: dict[str, Any] = self.settings() | {"threshold": threshold}
        twin = BinaryEvaluator(**settings)
        with self.guard:
            twin._counts, twin._ignoring = recut(self._counts, twin._counts.cut), self._ignoring
            twin._labels.set_negative(self._labels.negative)
            return self.pass_on(twin)

    def pack(self) -> tuple[dict[str, Any], list[bytes]]:
        header, parts = pack_counts(self._counts, self.settings(), self._labels.negative)
        return header | self._ignoring.header(), parts

    @classmethod
    def unpack(cls, header: dict[str, Any], parts: list[memoryview]) -> Self:
        self = cls(**header["settings"])
        unpack_counts(self._counts, header, parts)
        self._labels.learn_labels(header["negative"])
        self._ignoring = self._ignoring.loaded(header)
        return self

    def layout(self) -> Layout:
        return binary_layout(self.kind, self.summary())
