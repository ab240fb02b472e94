"""One class of a multiclass evaluator against the rest."""

import math
from typing import Any, Self

from streameval.evaluators.binary.counts import BinaryCounts
from streameval.evaluators.binary.reads import BinaryReads
from streameval.evaluators.binary.stored import new_counts, pack_counts, unpack_counts
from streameval.evaluators.binary.summary import binary_layout
from streameval.evaluators.printing import Layout, count, name_of
from streameval.evaluators.state import State
from streameval.inputs.values import Label, as_label, as_number
from streameval.metrics import ranking, thresholds
from streameval.metrics.counts import Confusion
from streameval.storage.states import check_same


class OneVsRest(BinaryReads, State):
    """What ``mc[label]`` returns: a copy that reads like a binary evaluator of that class's scores.

    A sample counts as predicted positive when the class had its top score. One score cannot tell
    that, so the copy has no `update`.
    """

    __slots__ = ("_counts", "label")
    kind = "OneVsRest"
    threshold = pos_label = None

    def __init__(self, label: Label, counts: BinaryCounts) -> None:
        super().__init__()
        self.label = as_label(label)
        self._counts = counts

    def label_names(self) -> tuple[str, str]:
        return name_of(self.label), "other"

    def _cells(self) -> tuple[float, float, float, float]:
        with self.guard:
            return self._counts.cells()

    def roc_auc(self, max_fpr: float | None = None) -> float:
        """The chance that this class's samples score above the others, with ties counting half."""
        table = self.score_table()
        return ranking.roc_auc(table) if max_fpr is None else ranking.partial_auc(table, max_fpr)

    def _confusion_at(self, threshold: float | None) -> Confusion:
        """The counts by top score; or, given a `threshold`, by this class's score alone."""
        if threshold is None:
            return Confusion.of(*self._cells(), math.nan)
        return thresholds.confusion_at(self.score_table(), as_number(threshold, "threshold"))

    def clear(self) -> None:
        self._counts = new_counts(math.nan, self.max_bins)

    def absorb(self, other: Self) -> None:
        check_same("classes", self.label, other.label)
        self._counts.merge(other._counts)

    def pack(self) -> tuple[dict[str, Any], list[bytes]]:
        return pack_counts(self._counts, {"label": self.label, "max_bins": self.max_bins}, 0)

    @classmethod
    def unpack(cls, header: dict[str, Any], parts: list[memoryview]) -> Self:
        counts = new_counts(math.nan, header["settings"]["max_bins"])
        unpack_counts(counts, header, parts)
        return cls(header["settings"]["label"], counts)

    def layout(self) -> Layout:
        name, cells = name_of(self.label), self.confusion()
        matrix = [
            ["by top score", f"predicted {name}", "predicted other"],
            [name, count(cells.tp), count(cells.fn)],
            ["other", count(cells.fp), count(cells.tn)],
        ]
        return binary_layout(f"{name} against the rest", self.summary(), matrix)
