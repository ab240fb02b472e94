"""One class of a multiclass evaluator against the rest."""

import math
from typing import Any, Self

from streameval.evaluators.binary.counts import BinaryCounts
from streameval.evaluators.binary.reads import BinaryReads
from streameval.evaluators.binary.stored import check_logits, new_counts, pack_counts, unpack_counts
from streameval.evaluators.binary.summary import binary_layout
from streameval.evaluators.classes.stored import as_stored
from streameval.evaluators.printing import Layout, count, name_of
from streameval.evaluators.state import State
from streameval.inputs.values import Label, as_label
from streameval.metrics import ranking
from streameval.metrics.counts import Confusion
from streameval.metrics.scores import EMPTY, ScoreTable
from streameval.storage.states import check_same


class OneVsRest(BinaryReads, State):
    """What ``mc[label]`` returns: a copy that reads like a binary evaluator of that class's scores.

    A sample counts as predicted positive when the class had its top score. One score cannot tell
    that, so the copy has no `update`. If `logits` is None, the scores may not be ranked.
    """

    __slots__ = ("_counts", "_logits", "label")
    kind = "OneVsRest"
    threshold = pos_label = None
    ignored = 0

    def __init__(self, label: Label, counts: BinaryCounts, logits: bool | None = False) -> None:
        super().__init__()
        self.label = as_label(label)
        self._counts = counts
        self._logits = check_logits(logits)

    @property
    def logits(self) -> bool | None:
        return self._logits

    def _are_probabilities(self) -> bool:
        return self._logits is not None and super()._are_probabilities()

    def score_table(self) -> ScoreTable:
        return EMPTY if self._logits is None else super().score_table()

    def roc_auc_bounds(self) -> tuple[float, float]:
        return (math.nan, math.nan) if self._logits is None else super().roc_auc_bounds()

    def average_precision(self) -> float:
        return math.nan if self._logits is None else super().average_precision()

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
        return self._confusion_by_table(threshold)

    def clear(self) -> None:
        self._counts = new_counts(math.nan, self.max_bins)

    def absorb(self, other: Self) -> None:
        check_same("classes", self.label, other.label)
        check_same("logits settings", bool(self._logits), bool(other.logits))
        self._counts.merge(other._counts)
        self._logits = None if other.logits is None else self._logits

    def pack(self) -> tuple[dict[str, Any], list[bytes]]:
        settings = {"label": self.label, "max_bins": self.max_bins, "logits": self._logits}
        return pack_counts(self._counts, as_stored(settings), 0)

    @classmethod
    def unpack(cls, header: dict[str, Any], parts: list[memoryview]) -> Self:
        counts = new_counts(math.nan, header["settings"]["max_bins"])
        unpack_counts(counts, header, parts)
        return cls(header["settings"]["label"], counts, header["settings"].get("logits", False))

    def layout(self) -> Layout:
        name, cells = name_of(self.label), self.confusion()
        matrix = [
            ["by top score", f"predicted {name}", "predicted other"],
            [name, count(cells.tp), count(cells.fn)],
            ["other", count(cells.fp), count(cells.tn)],
        ]
        return binary_layout(f"{name} against the rest", self.summary(), matrix)
