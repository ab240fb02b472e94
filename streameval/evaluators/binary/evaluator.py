"""The binary evaluator: its settings, merging and storing."""

import math
from typing import Any, Self

from streameval.evaluators.binary.base import BinaryBase
from streameval.evaluators.binary.reads import BinaryReads
from streameval.evaluators.binary.stored import new_counts, pack_counts, unpack_counts
from streameval.evaluators.binary.summary import binary_layout
from streameval.evaluators.printing import Layout, name_of
from streameval.inputs.values import Label, as_label, as_number
from streameval.storage.states import check_same


class BinaryEvaluator(BinaryReads, BinaryBase):
    """Evaluates a binary classifier one sample or one batch at a time, in bounded memory.

    A sample is predicted positive when its score is at least `threshold`. Left out, that is 0.5
    for as long as the scores look like probabilities. `pos_label` is needed unless the labels are
    0/1, False/True or -1/1. Up to `max_bins` distinct scores are held exactly, and beyond that they
    are rounded; None never rounds.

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
    ) -> None:
        cut = 0.5 if threshold is None else as_number(threshold, "threshold") + 0.0
        if math.isinf(cut):
            raise ValueError(f"threshold {threshold!r} is not finite")
        label = None if pos_label is None else as_label(pos_label)
        super().__init__(label, new_counts(cut, max_bins), threshold is not None)
        self._removable = 0

    @property
    def threshold(self) -> float | None:
        """The threshold as it was given."""
        return self._counts.cut if self._has_threshold else None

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
        return {"threshold": self.threshold, "pos_label": self.pos_label, "max_bins": self.max_bins}

    def for_window(self, samples: int, *, exact: bool) -> Self:
        max_bins = None if exact and samples > self._counts.histogram.max_bins else self.max_bins
        twin: Self = type(self)(**self.settings() | {"max_bins": max_bins})
        twin._removable = samples
        twin.clear()
        return twin

    def clear(self) -> None:
        self._counts = new_counts(self._counts.cut, self.max_bins, self._removable)
        self._labels.set_negative(None)

    def absorb(self, other: Self) -> None:
        """The smaller `max_bins` holds."""
        check_same("thresholds", self.threshold, other.threshold)
        check_same("positive labels", self.pos_label, other.pos_label)
        negative = self._labels.check_negative(other._labels.negative)
        self._counts.merge(other._counts)
        self._labels.set_negative(negative)

    def copy(self) -> Self:
        """An equal evaluator that shares nothing with this one."""
        with self.guard:
            twin: Self = self.empty()
            twin._counts = self._counts.copy()
            twin._labels.set_negative(self._labels.negative)
            return self.pass_on(twin)

    def pack(self) -> tuple[dict[str, Any], list[bytes]]:
        return pack_counts(self._counts, self.settings(), self._labels.negative)

    @classmethod
    def unpack(cls, header: dict[str, Any], parts: list[memoryview]) -> Self:
        self = cls(**header["settings"])
        unpack_counts(self._counts, header, parts)
        self._labels.learn_labels(header["negative"])
        return self

    def layout(self) -> Layout:
        return binary_layout(self.kind, self.summary())
