"""The state of a binary evaluator: changing it, merging it and storing it."""

import math
import operator
from typing import Any, Self

import numpy as np

from streameval.accumulators.base import Accumulator, check_same
from streameval.accumulators.binary.labels import BinaryLabels
from streameval.accumulators.binary.reads import BinaryReads
from streameval.accumulators.columns import (
    RowError,
    check_lengths,
    number_column,
    raise_earliest,
    weight_column,
)
from streameval.accumulators.histogram.packing import pack_table, unpack_table
from streameval.accumulators.histogram.rows import UNLIMITED, Histogram
from streameval.accumulators.histogram.stash import stash_for
from streameval.accumulators.histogram.table import scores_of
from streameval.accumulators.kernel.inputs import as_floats
from streameval.accumulators.kernel.rounding import MAX_DROPPED
from streameval.accumulators.values import Label, as_label, as_number, as_weight


class BinaryEvaluator(BinaryReads, Accumulator):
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

    __slots__ = ("_negative", "_pos_label", "_threshold")
    kind = "BinaryEvaluator"

    def __init__(
        self,
        *,
        threshold: float | None = None,
        pos_label: bool | int | str | None = None,
        max_bins: int | None = 16_384,
    ) -> None:
        self._threshold = None if threshold is None else as_number(threshold, "threshold") + 0.0
        if self._threshold is not None and math.isinf(self._threshold):
            raise ValueError(f"threshold {threshold!r} is not finite")
        bins = UNLIMITED if max_bins is None else min(operator.index(max_bins), UNLIMITED)
        if bins < 1:
            raise ValueError(
                f"max_bins is {max_bins!r}: expected 1 or more, or None to never round"
            )
        self._pos_label = None if pos_label is None else as_label(pos_label)
        super().__init__(self._threshold, BinaryLabels(self._pos_label).positive)
        self._clear(Histogram(bins))

    def _clear(self, histogram: Histogram) -> None:
        self._start(histogram)
        self._negative: Label | None = None
        self._reading = None

    @property
    def threshold(self) -> float | None:
        """The threshold as it was given."""
        return self._threshold

    @property
    def pos_label(self) -> Label | None:
        """The positive label as it was given."""
        return self._pos_label

    @property
    def max_bins(self) -> int | None:
        return None if self._bins.max_bins == UNLIMITED else int(self._bins.max_bins)

    def _labels(self) -> BinaryLabels:
        return BinaryLabels(self._pos_label, self._negative)

    def _learn(self, negative: Label | None) -> None:
        """Know the negative label for just as long as a sample has it."""
        samples = self._samples
        self._negative = negative if samples[0] or samples[1] else None
        self._know(self._negative)

    def _update_checked(self, y_true: Any, y_pred: Any, w: Any) -> None:
        labels = self._labels()
        self._add_one(*check_sample(labels, y_true, y_pred, w))
        self._learn(labels.negative)

    def _make_room(self, coming: int) -> None:
        roomier = self._bins.with_room(coming)
        if roomier is not self._bins:
            self._use(roomier)
        elif self._pairs is not None:
            self._pairs.reserve()

    def _update_many_checked(self, y_true: Any, y_pred: Any, w: Any) -> None:
        with self._guard:
            negative, columns = self._check_batch(y_true, y_pred, w)
            self._add_batch(negative, *columns)

    def _check_batch(self, y_true: Any, y_pred: Any, w: Any) -> tuple[Any, tuple[Any, ...]]:
        """Refuse a batch, or return its negative label and its columns. Changes nothing."""
        labels = self._labels()
        columns = check_batch(labels, y_true, y_pred, w)
        return labels.negative, columns

    def _add_batch(self, negative: Label | None, sides: Any, scores: Any, weights: Any) -> None:
        """Count any rows of a checked batch. The caller holds the guard."""
        self._add_many(sides, scores, weights)
        if negative != self._negative:
            self._learn(negative)

    def _add_many(self, sides: Any, scores: Any, weights: Any) -> None:
        stash = stash_for(self._bins, scores) if weights is None else None
        if stash is None:
            super()._add_many(sides, scores, weights)
        else:
            stash.put(sides, scores)
            self._use(stash)
            self._count_kinds(sides.data, as_floats(scores).data, None, 0, len(scores))

    def _revert_checked(self, y_true: Any, y_pred: Any, w: Any) -> None:
        with self._guard:
            side, score, weight = check_sample(self._labels(), y_true, y_pred, w)
            if not weight:
                return
            self._check_revertible()
            if not self._remove(side, score, weight):
                raise ValueError(
                    f"cannot revert label {y_true!r}, score {score!r}, weight {weight!r}: "
                    "no such sample was added"
                )
            self._learn(self._negative)

    def _check_revertible(self) -> None:
        self._unstash()
        if not self._bins.exact:
            raise ValueError(
                f"cannot revert: scores have been rounded to fit max_bins={self.max_bins}; "
                "use max_bins=None to keep them exact, or a Window for recent samples"
            )

    def _recount_cells(self) -> None:
        """Rebuild the confusion weights from exact scores, after subtraction lost their digits."""
        with self._guard:
            rows = self._bins.settled().table
            flagged = scores_of(rows.keys) >= self._cut
            samples, weights = rows.mass[:2], rows.mass[2:]
            squares = weights * weights / np.maximum(samples, 1)
            self._weights, self._squares = (
                [float(row[chosen].sum()) for row in sums for chosen in (~flagged, flagged)]
                for sums in (weights, squares)
            )
            self._bins.totals = weights.sum(axis=1).tolist()
            self._worn = False

    def merge(self, other: Self) -> None:
        """Take in the samples of `other`, which is left as it is. The smaller `max_bins` holds."""
        self._check_kind(other)
        check_same("thresholds", self._threshold, other._threshold)
        check_same("positive labels", self._pos_label, other._pos_label)
        with self._guard:
            self._unstash()  # A stash does not know yet how many bits it will drop.
            dropped = self._bins.levels[0]
        with other._guard:
            other._unstash()
            negative, counts, theirs = other._negative, other._counts(), other._bins
            entries = *theirs.rows_for(dropped), theirs.max_bins
        with self._guard:
            labels = self._labels()
            if negative is not None:
                labels.side(negative)
            self._use(self._bins.merged(*entries))
            self._add_counts(counts)
            self._learn(labels.negative)

    def _counts(self) -> dict[str, Any]:
        return {
            "samples": list(self._samples),
            "weights": list(self._weights),
            "squares": list(self._squares),
            "outside": self._outside,
        }

    def _add_counts(self, counts: dict[str, Any]) -> None:
        self._samples = list(map(operator.add, self._samples, counts["samples"]))
        self._weights = list(map(operator.add, self._weights, counts["weights"]))
        self._squares = list(map(operator.add, self._squares, counts["squares"]))
        self._outside += counts["outside"]

    def reset(self) -> None:
        """Forget every sample, and keep the settings."""
        with self._guard:
            self._clear(Histogram(self._bins.max_bins))

    def _settings(self) -> dict[str, Any]:
        return {"threshold": self.threshold, "pos_label": self.pos_label, "max_bins": self.max_bins}

    def copy(self) -> Self:
        """An equal evaluator that shares nothing with this one."""
        with self._guard:
            twin = type(self)(**self._settings())
            twin._clear(self._bins.copy())
            twin._add_counts(self._counts())
            twin._learn(self._negative)
        return twin

    def _pack(self) -> tuple[dict[str, Any], list[bytes]]:
        with self._guard:
            dropped, table, *_ = self._bins.settled()
            header = {"settings": self._settings(), "negative": self._negative, "dropped": dropped}
            header |= self._counts()
        return header, [pack_table(table)]

    @classmethod
    def _unpack(cls, header: dict[str, Any], parts: list[memoryview]) -> Self:
        self = cls(**header["settings"])
        [table] = map(unpack_table, parts)
        dropped, samples = header["dropped"], header["samples"]
        negatives, positives = table.mass[:2].sum(axis=1).tolist()
        sums = [*samples, *header["weights"], *header["squares"], header["outside"]]
        if not (
            len(sums) == 13
            and all(0 <= value < math.inf for value in sums)
            and (negatives, positives) == (samples[0] + samples[1], samples[2] + samples[3])
            and (header["negative"] is None) == (negatives == 0)
            and dropped in range(MAX_DROPPED + 1)
            and table.halves.max(initial=0) <= 1 << dropped
        ):
            raise ValueError("its counts do not fit its table")
        labels = self._labels()
        if negatives and labels.side(header["negative"]):
            raise ValueError("its two labels are the same")
        self._clear(Histogram.of(table, dropped, self._bins.max_bins))
        self._add_counts(header)
        self._learn(labels.negative)
        return self


def check_sample(
    labels: BinaryLabels, y_true: Any, y_pred: Any, w: Any
) -> tuple[int, float, float]:
    return labels.side(y_true), labels.score(y_pred), as_weight(w)


def check_batch(
    labels: BinaryLabels, y_true: Any, y_pred: Any, w: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Whether each row is positive, its score and its weight, or an error for the first bad row."""
    try:
        sides = labels.sides(y_true)
        scores = number_column(y_pred, "y_pred", labels.score)
        weights = weight_column(w)
    except RowError as error:
        raise_earliest(
            error, lambda: number_column(y_pred, "y_pred", labels.score), lambda: weight_column(w)
        )
    if len(sides) != len(scores) or weights is not None:
        check_lengths(y_true=sides, y_pred=scores, w=weights)
    return sides, scores, weights
