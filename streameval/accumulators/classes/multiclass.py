"""The state of a multiclass evaluator: changing it, merging it and storing it."""

import operator
from collections.abc import Iterable
from functools import partial
from typing import Any, Self

import numpy as np

from streameval.accumulators.base import from_bytes
from streameval.accumulators.binary.evaluator import BinaryEvaluator
from streameval.accumulators.classes.labels import ClassLabels, check_count, label_column, listed
from streameval.accumulators.classes.multiclass_reads import MulticlassReads
from streameval.accumulators.classes.scores import check_has_column, score_dict, score_table
from streameval.accumulators.classes.state import (
    Batch,
    ClassState,
    pack_cells,
    pack_contents,
    unpack_cells,
    unpack_contents,
)
from streameval.accumulators.columns import (
    RowError,
    check_lengths,
    checked,
    raise_earliest,
    weight_column,
)
from streameval.accumulators.kernel.inputs import as_floats, views
from streameval.accumulators.values import Label, as_weight

FULL_SIZE_CLASSES = 256  # Each doubling of the classes past this halves the bins of each.
_CHUNK_CELLS = 1 << 19  # Scores converted to float64 at a time.


class MulticlassEvaluator(MulticlassReads, ClassState):
    """Evaluates a model that gives each class a score. The top score is its prediction.

    `y_pred` is ``{label: score}``, in which a missing class scores 0, or a row of scores in the
    order of `classes`. With no `classes` they are learned as they come, and a row stands for
    classes 0, 1, 2 and so on. `max_bins` is `BinaryEvaluator`'s, for each class.

    >>> mc = MulticlassEvaluator()
    >>> mc.update("cat", {"cat": 0.7, "dog": 0.3})
    >>> mc.update("dog", {"cat": 0.6, "dog": 0.4})
    >>> mc.update("fox", {"cat": 0.1, "dog": 0.5, "fox": 0.4})
    >>> mc.roc_auc(None), mc.top_k_accuracy(2), mc["cat"].precision()
    ({'cat': 1.0, 'dog': 0.5, 'fox': 1.0}, 1.0, 0.5)
    """

    __slots__ = ("_columns", "_max_bins", "_tidy_at")
    kind = "MulticlassEvaluator"
    __iter__ = None  # Or Python would iterate by asking for classes 0, 1, 2...

    def __init__(
        self, classes: Iterable[Any] | None = None, *, max_bins: int | None = 16_384
    ) -> None:
        super().__init__()
        self._columns = None if classes is None else _declare(classes)
        self._max_bins = BinaryEvaluator(max_bins=max_bins).max_bins
        self._clear()

    @property
    def max_bins(self) -> int | None:
        return self._max_bins

    def _settings(self) -> dict[str, Any]:
        classes = None if self._columns is None else list(self._columns)
        return {"classes": classes, "max_bins": self._max_bins}

    def _clear(self) -> None:
        super()._clear()
        declared = None if self._columns is None else tuple(self._columns)
        self._start_scores(BinaryEvaluator(max_bins=self._max_bins), declared)
        self._admit_all(declared or ())

    def _admit(self, label: Label) -> int:
        self._flushed().append(self._tally(0).copy())
        self._fit_scores()
        place = super()._admit(label)
        self._share_bins()
        return place

    def _share_bins(self) -> None:
        """Give each class fewer bins if there are many classes, so that memory stays bounded."""
        if self._max_bins is None:
            return
        halvings = (max(len(self._places) - 1, 0) // FULL_SIZE_CLASSES).bit_length()
        max_bins = max(self._max_bins >> halvings, 1)
        if max_bins < self._tallies[0]._bins.max_bins:
            smaller = BinaryEvaluator(max_bins=max_bins)
            for place in range(len(self._tallies)):
                self._tally(place).merge(smaller)

    def _in_order(self) -> list[Label]:
        labels, declared = list(self._places), len(self._declared or ())
        return labels[:declared] + sorted(labels[declared:])

    def _arrange(self) -> None:
        order = self._admit_all(self._in_order())
        self._cells.counts.arrange(order)
        np.asarray(self._precedence)[order] = np.arange(len(order))
        self._arranged = True

    def _present(self) -> np.ndarray:
        present = super()._present()
        present |= np.asarray(self._mentions)[: len(present)] > 0
        present[: len(self._declared or ()) + 1] = True
        return present

    def _check_sample(
        self, y_true: Any, y_pred: Any, w: Any
    ) -> tuple[Label, dict[Label, float], float]:
        labels = ClassLabels(self._places, self._columns)
        label = labels.check(y_true)
        return label, score_dict(labels, label, y_pred), as_weight(w)

    def _update_checked(self, y_true: Any, y_pred: Any, w: Any) -> None:
        label, scores, weight = self._check_sample(y_true, y_pred, w)
        if weight:
            self._check_room([label], scores)
            self._tidy()
            self._admit_all([label, *scores])
            self._add_one(label, scores, weight)

    def _check_revertible(self) -> None:
        if not self._is_exact():
            raise ValueError(
                f"cannot revert: scores have been rounded to fit max_bins={self._max_bins}; "
                "use max_bins=None to keep them exact, or a Window for recent samples"
            )

    def _check_batch(self, y_true: Any, y_pred: Any, w: Any) -> Batch:
        labels = ClassLabels(self._places, self._columns)
        try:
            trues, true_labels = label_column(y_true, "y_true", labels.check)
            names, codes, scores, by_position = score_table(labels, true_labels, y_pred)
            if by_position and self._columns is None:
                checked(trues, true_labels, "y_true", partial(check_has_column, width=len(names)))
            weights = as_floats(weight_column(w))
        except RowError as error:
            raise_earliest(error, lambda: score_table(labels, [], y_pred), lambda: weight_column(w))
        check_lengths(y_true=trues, y_pred=scores, w=weights)
        self._check_room(true_labels, names)
        return (true_labels, names), (trues, codes, scores, weights)

    def _add_batch(self, labels: Any, *columns: Any) -> None:
        self._tidy()
        trues, codes, scores, weights = columns
        step = max(_CHUNK_CELLS // (scores.shape[1] + 1), 1000)
        for start in range(0, len(trues), step):
            rows = slice(start, start + step)
            chosen = None if weights is None else weights[rows]
            self._add_scored(
                labels, *views(trues[rows], codes[rows], as_floats(scores[rows]), chosen)
            )

    def _contents(self, *, shared: bool = False) -> dict[str, Any]:
        places = [0, *self._listing().values()]
        return super()._contents() | {
            "max_bins": self._max_bins,
            "tallies": [self._tally(at) if shared else self._tally(at).copy() for at in places],
            "mentions": np.asarray(self._mentions)[places[1:]],
            "loss": [self._loss.whole, self._loss.fraction],
            "ranks": self._ranks.entries()[1:],
        }

    def _take(self, contents: dict[str, Any]) -> None:
        """The tallies in `contents` may become this evaluator's own."""
        was_empty = not self.n
        self._max_bins = min(filter(None, [self._max_bins, contents["max_bins"]]), default=None)
        super()._take(contents)
        places = self._admit_all(contents["classes"])
        blank, *tallies = contents["tallies"]
        theirs = dict(zip(places.tolist(), tallies, strict=True))
        for place in range(len(self._tallies)):
            ours = self._tally(place)
            if was_empty and place in theirs and ours.max_bins == theirs[place].max_bins:
                self._tallies[place] = theirs[place]
            else:
                ours.merge(theirs.get(place, blank))
        self._share_bins()
        np.asarray(self._mentions)[places] += contents["mentions"]
        self._loss.add(*contents["loss"])
        columns, mass = contents["ranks"]
        self._ranks.fit(int(columns.max(initial=1)))
        self._ranks.add_entries(*views(np.ones_like(columns), columns, mass))

    def _pack(self) -> tuple[dict[str, Any], list[bytes]]:
        with self._guard:
            contents = self._contents(shared=True)
            header = {"settings": self._settings(), "classes": contents["classes"]}
            tallies = [tally.to_bytes() for tally in contents["tallies"]]
        columns, mass = contents["ranks"]
        header |= {"mentions": contents["mentions"].tolist(), "loss": contents["loss"]}
        return header, [pack_contents(contents), pack_cells(columns - 1, mass), *tallies]

    @classmethod
    def _unpack(cls, header: dict[str, Any], parts: list[memoryview]) -> Self:
        cells, ranks, *stored = parts
        self = cls(**header["settings"])
        contents = unpack_contents(header["classes"], cells)
        classes = len(contents["classes"])
        indices, mass = unpack_cells(ranks, classes + 1)
        tallies = [from_bytes(part) for part in stored]
        mentions = np.array(list(map(operator.index, header["mentions"])), np.int64)
        rows, _, counts = contents["cells"]
        positives = np.bincount(rows + 1, counts[:, 0], classes + 1).tolist()
        n = sum(positives)
        whole, fraction = header["loss"]
        if not (
            all(type(one) is BinaryEvaluator for one in tallies)
            and [(one.n, one.positives) for one in tallies] == [(n, count) for count in positives]
            and all((one.threshold, one.pos_label) == (None, None) for one in tallies)
            and mass[:, 0].sum() == n
            and 0 <= whole < 1e290
            and 0 <= fraction <= 1
            and len(mentions) == classes
            and 0 <= mentions.min(initial=0) <= mentions.max(initial=0) <= n
        ):
            raise ValueError("its scores do not fit its counts")
        contents |= {"max_bins": self._max_bins, "tallies": tallies, "mentions": mentions}
        self._take(contents | {"ranks": (indices + 1, mass), "loss": (whole, fraction)})
        if self.classes != header["classes"]:
            raise ValueError("its classes do not fit its counts")
        return self


def _declare(classes: Any) -> dict[Label, int]:
    if isinstance(classes, str | bytes | set | frozenset) or not isinstance(classes, Iterable):
        raise TypeError(
            f"classes is {classes!r:.60}: expected the labels in the order of their scores, as in "
            "classes=['cat', 'dog'] or classes=range(10)"
        )
    classes = list(classes)
    check_count(len(classes))
    columns = {label: at for at, label in enumerate(map(ClassLabels().check, classes))}
    if not 2 <= len(columns) == len(classes):
        raise ValueError(f"classes is [{listed(classes)}]: expected two or more, none repeated")
    return columns
