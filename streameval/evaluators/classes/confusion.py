"""The confusion matrix of predicted labels."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from streameval.evaluators.classes.confusion_base import ConfusionBase
from streameval.evaluators.classes.reads import ClassReads
from streameval.evaluators.classes.stored import Entries, pack_matrix, unpack_matrix
from streameval.inputs.binding import Bound, Column, Names, one
from streameval.inputs.classes import LabelChecker
from streameval.inputs.pairs import distinct_pairs
from streameval.inputs.shapes import Given, paired, refuse_class_axis
from streameval.inputs.values import Label
from streameval.metrics.counts import Confusion


class ConfusionMatrix(ClassReads, ConfusionBase):
    """Counts predicted labels against true ones, for classes that it learns as they come.

    Labels are bools, ints or strs. ``cm[label]`` is one class against the rest. Samples whose true
    label is `ignore`, or among a list of those, are left out.

    >>> cm = ConfusionMatrix()
    >>> cm.update_many(["cat", "dog", "fox", "dog"], ["cat", "cat", "dog", "dog"])
    >>> cm.classes, cm.matrix().tolist()
    (['cat', 'dog', 'fox'], [[1, 0, 0], [1, 1, 0], [0, 1, 0]])
    >>> cm.accuracy(), cm.recall("macro"), cm["cat"].precision()
    (0.5, 0.5, 0.5)
    """

    __slots__ = ()
    _classes: LabelChecker
    kind = "ConfusionMatrix"
    headline = ("accuracy", "precision", "recall", "f1", "mcc")

    def for_window(self, samples: int, *, exact: bool) -> Self:
        twin: Self = self.empty()
        twin._cells.is_strict = True
        return twin

    def __getitem__(self, label: Any) -> Confusion:
        return self.confusion(label)

    def bind(self, y_pred: Names) -> Bound:
        return Column(one(y_pred, self.kind), "label")

    def flatten(self, y_true: Any, y_pred: Any, class_axis: int | None) -> Given:
        refuse_class_axis(class_axis)
        return paired(y_true, y_pred)

    def _add_repeats(self, y_true: Any, y_pred: Any) -> bool:
        try:
            flat = paired(y_true, y_pred) if hasattr(y_true, "ndim") and y_true.ndim else None
            pairs = flat and distinct_pairs(flat.y_true, flat.y_pred)
            if not pairs:
                return False
            given = self.arrange(pairs[0], pairs[1], None, None)
            batch = self.check(given.y_true, given.y_pred, None)
        except (TypeError, ValueError):  # The check of every row will say which is at fault.
            return False
        samples = given.kept(pairs[2], "w")
        with self.guard.change():
            rows, columns = (
                self._classes.admit_column(labels).take(labels.codes).astype(np.int64)
                for labels in (batch.y_true, batch.y_pred)
            )
            self._cells.add_entries(rows, columns, np.outer(samples, np.ones(3)))
            self.count_ignored(int(pairs[2].sum() - samples.sum()))
        return True

    def _take(self, classes: list[Label], entries: Entries) -> None:
        places = self._classes.admit_all(self._classes.check_labels(classes))
        rows, columns, mass = entries
        self._cells.add_entries(places[rows], places[columns], mass)

    def absorb(self, other: Self) -> None:
        """Classes are matched by name."""
        ignoring, listing = self._ignoring.merged(other._ignoring), other._listing()
        self._take(list(listing), other._entries(listing.values()))
        self._ignoring = ignoring

    def renamed(self, names: Mapping[Label, Label]) -> Self:
        """A copy in which classes have other `names`. Those that get one name are joined."""
        twin: Self = self.empty()
        with self.guard:
            listing, twin._ignoring = self._listing(), self._ignoring
            twin._take([names.get(x, x) for x in listing], self._entries(listing.values()))
            return self.pass_on(twin)

    def copy(self) -> Self:
        """An equal matrix that shares nothing with this one."""
        return self.renamed({})

    def pack(self) -> tuple[dict[str, Any], list[bytes]]:
        listing = self._listing()
        cells = pack_matrix(len(listing), self._entries(listing.values()))
        return {"classes": list(listing)} | self.settings() | self._ignoring.header(), [cells]

    @classmethod
    def unpack(cls, header: dict[str, Any], parts: list[memoryview]) -> Self:
        [cells] = parts
        self = cls(ignore=header.get("ignore"))
        self._ignoring = self._ignoring.loaded(header)
        self._take(*unpack_matrix(header["classes"], cells))
        if self.classes != header["classes"]:
            raise ValueError("its classes do not fit its cells")
        return self
