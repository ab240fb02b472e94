"""The part of a river metric that runs for every sample."""

from collections.abc import Callable
from typing import Any

from streameval.accumulators.kernel import guard
from streameval.accumulators.kernel.tally import Tally

_COMPILED = guard.COMPILED
_INTS = (0, 1)


class Relay:
    """Passes samples on to an evaluator of 0/1 labels, as one class against all the rest.

    It handles labels that are in `_sides` and predictions of the usual form by itself, and hands
    any other to the subclass to check.
    """

    def _connect(
        self, tally: Tally, read: Callable[[], float], positive: object, takes_labels: bool
    ) -> None:
        self._tally: Any = tally
        self._read = read
        self._positive = positive
        self._key = True if positive == 1 else positive  # As river's models name it.
        self._takes_labels = takes_labels
        self._sides: dict[object, int] = {positive: 1}

    def _side(self, label: Any) -> Any:
        if type(label) is bool:  # It is found much sooner as an int.
            label = _INTS[label is True]
        try:
            side = self._sides.get(label)
        except TypeError:
            side = None
        return self._check_label(label) if side is None else side

    def _score(self, y_pred: Any) -> Any:
        if self._takes_labels:
            return 1.0 if y_pred is not None and self._side(y_pred) else 0.0
        if type(y_pred) is float:
            return y_pred
        score = y_pred.get(self._key) if type(y_pred) is dict else None
        return self._check_score(y_pred) if score is None else score

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Count one sample."""
        side, score = self._side(y_true), self._score(y_pred)
        if not (_COMPILED and self._tally._try_update(side, score, w, False)):
            self._tally.update(side, score, w)

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Undo an `update`."""
        self._tally._revert(self._side(y_true), self._score(y_pred), w)

    def get(self) -> float:
        """The metric's value. While that is undefined it is 0, the worst."""
        value = self._read()
        return value if value == value else 0.0

    def _check_label(self, label: Any) -> int:
        raise NotImplementedError

    def _check_score(self, y_pred: Any) -> Any:
        raise NotImplementedError
