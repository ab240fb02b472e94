"""The evaluators that a monitor hands out, which say what to know about them when they are shown.

They are stored, copied and merged as the classes that they extend, which have no notes.
"""

from typing import Any

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.evaluators.binary.mixed import MixedThresholds
from streameval.evaluators.classes.confusion import ConfusionMatrix
from streameval.evaluators.printing import Layout
from streameval.metrics.scores import ScoreTable
from streameval.monitor.store import strays

NOTES = {
    "provisional": "Provisional: labels of a backfill may still be coming.",
    "partial": "Partial: rows that may belong to this slice were pooled as (other), or came before "
    "one of its tags was added.",
    "approximate": "Approximate: counts at a threshold that was set later are from rounded scores.",
    "mixed": "The threshold changed in this period: each sample is counted at the one in force.",
    "unknown": "Predictions whose outcome is unknown are left out.",
    "strays": "Stray scores outside 0 to 1 are left out of the metrics of probabilities.",
}


class _Noted:
    __slots__ = ()
    notes: tuple[str, ...] = ()  # keys of `NOTES`

    def summary(self, *more: str) -> dict[str, Any]:
        return super().summary(*more) | dict.fromkeys(self.notes, True)  # type: ignore[misc, no-any-return]

    def layout(self) -> Layout:
        heading, blocks, notes = super().layout()  # type: ignore[misc]
        return heading, blocks, [*map(NOTES.__getitem__, self.notes), *notes]


class _NotedScores(_Noted):
    __slots__ = ()

    def _probabilities(self) -> ScoreTable:
        if "strays" in self.notes:
            return strays.without_strays(self.score_table())  # type: ignore[attr-defined]
        return super()._probabilities()  # type: ignore[misc, no-any-return]


class NotedEvaluator(_NotedScores, BinaryEvaluator):
    pass


class NotedMixed(_NotedScores, MixedThresholds):
    pass


class NotedMatrix(_Noted, ConfusionMatrix):
    pass


def noted(ev: Any, notes: tuple[str, ...]) -> Any:
    """The same samples with notes, if there are any."""
    if isinstance(ev, MixedThresholds):
        notes += ("mixed",)
    if not notes:
        return ev
    kinds = {own.kind: own for own in (NotedEvaluator, NotedMixed, NotedMatrix)}
    twin: Any = kinds[ev.kind](**ev.settings())
    twin.merge(ev)
    twin.notes = notes
    return twin


def without_strays(ev: Any) -> Any:
    return noted(ev, ("strays",))
