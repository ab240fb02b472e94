"""The multilabel evaluator: its settings, taking samples in and out, merging and storing."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from streameval.evaluators.binary.base import refuse_removal
from streameval.evaluators.binary.counts import BinaryCounts
from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.evaluators.binary.stored import (
    check_logits,
    check_max_bins,
    check_threshold,
    cut_of,
    new_counts,
    pack_as_binary,
    unpack_as_binary,
)
from streameval.evaluators.classes.multiclass_base import share_bins
from streameval.evaluators.multilabel.counts import LabelCounts
from streameval.evaluators.multilabel.reads import MultilabelReads
from streameval.evaluators.protocol import Evaluator, no_such_sample, remove_each
from streameval.inputs.batch import Batch, ClassScores
from streameval.inputs.binding import Bound, Names, each
from streameval.inputs.checker import Sample
from streameval.inputs.labels import declare
from streameval.inputs.multilabel import UNKNOWN, MultilabelChecker
from streameval.inputs.shapes import Given, tabled
from streameval.inputs.values import Label, as_label, listed, unwrapped
from streameval.storage.states import check_same


class MultilabelEvaluator(MultilabelReads, Evaluator):
    """Evaluates a model that may give a sample any number of labels.

    `y_true` is a row of 0s and 1s in the order of `labels`, ``{label: bool}`` or a set of labels.
    `y_pred` is scores or hard predictions in any of those forms. With no `labels` they are learned
    as they come. `threshold` is one for all labels, or a list or dict with one for each. Entries of
    `y_true` that are `ignore` are unknown, and left out. The rest is as in `BinaryEvaluator`.

    >>> ml = MultilabelEvaluator()
    >>> ml.update({"toxic", "insult"}, {"toxic": 0.9, "insult": 0.4})
    >>> ml.update({"insult"}, {"toxic": 0.2, "insult": 0.7})
    >>> ml.f1("micro"), ml.hamming_loss(), ml["insult"].recall()
    (0.8, 0.25, 0.5)
    """

    kind = "MultilabelEvaluator"
    headline = ("subset_accuracy", "precision", "recall", "f1", "roc_auc", "average_precision")

    def __init__(
        self,
        labels: Iterable[Any] | None = None,
        *,
        threshold: float | Iterable[float] | Mapping[Any, float] | None = None,
        max_bins: int | None = 16_384,
        logits: bool = False,
        ignore: Any = None,
    ) -> None:
        super().__init__(None, ignore)
        if self._ignoring.has(0) or self._ignoring.has(1):
            raise ValueError(f"ignore={ignore!r} marks unknown entries, so it cannot be 0 or 1")
        if labels is None and isinstance(threshold, Mapping):
            labels = list(threshold)
        self._declared = None if labels is None else declare(labels, "labels", 1)
        self._logits = bool(check_logits(logits))
        self._threshold = self._check_thresholds(unwrapped(threshold))
        self._max_bins, self._removable, self._is_exact = check_max_bins(max_bins), 0, False
        self.clear()

    def _check_thresholds(self, given: Any) -> float | dict[Label, float] | None:
        if isinstance(given, str) or not isinstance(given, Iterable):
            return None if given is None else check_threshold(given, self._logits)
        labels = list(self._declared or ())
        if not isinstance(given, Mapping):
            given = list(given)
            given = dict(zip(labels, given, strict=True)) if len(given) == len(labels) else {}
        by_label = {as_label(label): threshold for label, threshold in given.items()}
        if not labels or by_label.keys() != set(labels):
            raise ValueError(
                f"threshold does not have one for each of labels=[{listed(labels)}]: give one "
                "number, or one for each label"
            )
        return {label: check_threshold(by_label[label], self._logits) for label in labels}

    @property
    def threshold(self) -> float | dict[Label, float] | None:
        """The threshold as it was given, or a dict if there is one for each label."""
        return dict(self._threshold) if isinstance(self._threshold, dict) else self._threshold

    @property
    def max_bins(self) -> int | None:
        return self._max_bins

    def settings(self) -> dict[str, Any]:
        threshold = self._threshold
        return {
            "labels": self._declared and list(self._declared),
            "threshold": list(threshold.values()) if isinstance(threshold, dict) else threshold,
            "max_bins": self._max_bins,
            "logits": self._logits,
            **self._ignoring.settings(),
        }

    def for_window(self, samples: int, *, exact: bool) -> Self:
        twin: Self = self.empty()
        if exact and samples > (self._max_bins or math.inf):
            twin._max_bins = None
        twin._removable, twin._is_exact = samples, exact
        twin.clear()
        return twin

    def _threshold_of(self, label: Label) -> float | None:
        return self._threshold[label] if isinstance(self._threshold, dict) else self._threshold

    def clear(self) -> None:
        cuts = [cut_of(self._threshold_of(x), self._logits) for x in self._declared or [0]]
        # Labels that a dict or set leaves out, or a set has, must fall on their side of any cut.
        is_usual = not self._logits and all(0 < cut <= 1 for cut in cuts)
        absent, present = (0.0, 1.0) if is_usual else (-math.inf, math.inf)
        self.checker = self._labels = MultilabelChecker(self._declared, self._ignoring, present)
        cuts = [cuts[0], *cuts] if self._declared else cuts
        by_place = [new_counts(cut, self._max_bins, self._removable) for cut in cuts]
        self._counts = LabelCounts(by_place, absent)
        self._mentions: Counter[int] = Counter()  # Of each place that was not declared.
        self._share_bins()
        self.count_ignored(-self.ignored)

    def _share_bins(self) -> None:
        if not self._is_exact:
            share_bins(self._counts.by_place, self._max_bins, self._labels.count())

    def _fit_labels(self) -> None:
        if self._labels.size() > len(self._counts.by_place):
            self._counts.extend(self._labels.size())
            self._share_bins()

    def __getitem__(self, label: Any) -> BinaryEvaluator:
        """A copy of one label's evaluator, in which the samples that have it are positive."""
        with self.guard:
            place = self._place_of(label)
            twin = BinaryEvaluator.of_counts(
                self._counted().by_place[place].copy(),
                self.n,
                threshold=self._threshold_of(self._labels.label_at(place)),
                logits=self._logits,
                **self._ignoring.settings(),
            )
            return self.pass_on(twin)

    def bind_labels(self, y_true: Names) -> Bound:
        return self.bind(y_true)

    def bind(self, y_pred: Names) -> Bound:
        """One column holds a list for each sample; of several, each holds a label's numbers."""
        return each(y_pred, "label" if isinstance(y_pred, str) else "number")

    def flatten(self, y_true: Any, y_pred: Any, class_axis: int | None) -> Given:
        return tabled(y_true, y_pred, class_axis, len(self._declared or ()))

    def _ignored_among(self, given: Given) -> Any:
        return self._labels.ignored_among(given.y_true, given.y_pred)

    def check_sample(self, y_true: Any, y_pred: Any, w: Any) -> Sample:
        return self._labels.check_sample(y_true, y_pred, w)

    def add(self, batch: Batch) -> None:
        columns: tuple[ClassScores, ...] = batch.y_true.marks, batch.y_pred
        places = [self._labels.admit_column(column) for column in columns]
        self._fit_labels()
        step = self._counts.most_samples()
        for start in range(0, len(batch), step):
            rows = slice(start, start + step)
            weights = 1.0 if batch.w is None else batch.w[rows]
            blocks = self._counts.open(min(step, len(batch) - start), weights)
            for block, place_of, column in zip(blocks, places, columns, strict=True):
                self._fill(block, place_of, column[rows])

    def _fill(self, block: np.ndarray, places: np.ndarray, column: ClassScores) -> None:
        if column.codes is None:
            block[places] = column.values.T
            mentions = dict.fromkeys(places.tolist(), len(column))
        else:
            rows, at = (column.codes >= 0).nonzero()
            places = places[column.codes[rows, at]]
            block[places, rows] = column.values[rows, at]
            mentions = Counter(places.tolist())
        if self._declared is None:
            self._mentions.update(mentions)

    def _by_place(self, y_true: Any, y_pred: Any) -> tuple[dict[int, Any], ...]:
        place_of = self._labels.place_of
        marks = {place_of(label): x if x in (0, 1) else UNKNOWN for label, x in y_true.items()}
        return marks, dict(zip(map(place_of, y_pred), y_pred.values(), strict=True))

    def add_sample(self, y_true: Any, y_pred: Any, w: float) -> None:
        self._labels.learn_sample(y_true, y_pred)
        self._fit_labels()
        blocks = self._counts.open(1, w)
        for block, values in zip(blocks, self._by_place(y_true, y_pred), strict=True):
            block[list(values), 0] = list(values.values())
            if self._declared is None:
                self._mentions.update(values.keys())

    def _find(self, y_true: Any, y_pred: Any, w: float) -> list[tuple[BinaryCounts, int, float]]:
        marks, scores = self._by_place(y_true, y_pred)
        if 0 in marks or 0 in scores:
            raise no_such_sample(y_true, y_pred, w)
        entries = self._counted().entries(marks, scores)
        for counts, side, score in entries:
            if not counts.histogram.holds(side, score, w):
                raise refuse_removal(counts, y_true, y_pred, w)
        return entries

    def check_removal(self, y_true: Any, y_pred: Any, w: float) -> None:
        self._find(y_true, y_pred, w)

    def remove_sample(self, y_true: Any, y_pred: Any, w: float) -> None:
        for counts, side, score in self._find(y_true, y_pred, w):
            counts.remove(side, score, w)
        places = [] if self._declared else list(map(self._labels.place_of, (*y_true, *y_pred)))
        self._mentions.subtract(places)
        for place in places:
            self._mentions[place] = max(self._mentions[place], 0)
            if not self._mentions[place] and self._is_like_unnamed(place):
                self._labels.release(place)

    def _is_like_unnamed(self, place: int) -> bool:
        """A sample may be reverted in another form than it came in, which mentions other labels."""
        by_place = self._counts.by_place
        return list(by_place[place].samples) == list(by_place[0].samples)

    def remove(self, batch: Batch) -> None:
        remove_each(self, batch)

    def _take(self, labels: list[Label], theirs: list[BinaryCounts], mentions: list[int]) -> None:
        """Take in the outcomes, the unnamed label, and then each of `labels`."""
        labels = self._labels.check_labels(labels)
        with self.guard.change():
            places = self._labels.admit_all(labels).tolist()
            self._fit_labels()
            counts = self._counted()
            counts.outcomes.merge(theirs[0])
            by_place = dict(zip(places, theirs[2:], strict=True))
            for place, ours in enumerate(counts.by_place):
                ours.merge(by_place.get(place, theirs[1]))
            self._mentions.update(dict(zip(places, mentions, strict=True)))

    def _contents(self) -> tuple[list[Label], list[BinaryCounts], list[int]]:
        listing, counts = self._listing(), self._counted()
        parts = [counts.outcomes, *(counts.by_place[at] for at in [0, *listing.values()])]
        return list(listing), parts, [self._mentions[at] for at in listing.values()]

    def absorb(self, other: Self) -> None:
        """Labels are matched by name, and the smaller `max_bins` holds."""
        check_same("labels", sorted(self._declared or ()), sorted(other._declared or ()))
        check_same("thresholds", self._threshold, other._threshold)
        check_same("logits settings", self._logits, other._logits)
        ignoring = self._ignoring.merged(other._ignoring)
        self._take(*other._contents())
        self._max_bins = min(filter(None, [self._max_bins, other._max_bins]), default=None)
        self._ignoring = ignoring
        self._share_bins()

    def copy(self) -> Self:
        """An equal evaluator that shares nothing with this one."""
        with self.guard:
            twin = self.empty()
            twin.absorb(self)
            return self.pass_on(twin)

    def pack(self) -> tuple[dict[str, Any], list[bytes]]:
        labels, parts, mentions = self._contents()
        header = {"settings": self.settings(), "labels": labels, "mentions": mentions}
        return header | self._ignoring.header(), list(map(pack_as_binary, parts))

    @classmethod
    def unpack(cls, header: dict[str, Any], parts: list[memoryview]) -> Self:
        self = cls(**header["settings"])
        counts, mentions = list(map(unpack_as_binary, parts)), header["mentions"]
        sizes = [one.size(0) + one.size(1) for one in counts]
        if not (
            sizes[0] == counts[1].size(0) == max(sizes)
            and all(type(x) is int and x >= 0 for x in mentions)
        ):
            raise ValueError("its labels do not fit its samples")
        self._take(header["labels"], counts, mentions)
        self._ignoring = self._ignoring.loaded(header)
        if self.labels != header["labels"]:
            raise ValueError("its labels do not fit its settings")
        return self
