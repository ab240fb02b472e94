"""The part of a binary evaluator that runs for every batch."""

from typing import Any

import numpy as np

from streameval.accumulators.kernel import guard, inputs
from streameval.accumulators.kernel.tally import Tally
from streameval.accumulators.kernel.tickets import Tickets

_COMPILED = guard.COMPILED
_ARRAY = np.ndarray
_CHUNK = 1 << 16  # Rows converted to float64 at a time: few enough to stay in the cache.
_FEW = 128


def _few(column: Any) -> list[Any] | None:
    """A short column as a list of its own, and any other as None."""
    if type(column) is list:
        return column[:] if len(column) <= _FEW else None
    if type(column) is _ARRAY:
        is_time = column.dtype.kind in "mM"  # These would pass as ints.
        is_few = column.ndim == 1 and len(column) <= _FEW and not is_time
    elif hasattr(column, "numel"):  # A tensor's shape is slow. Rows that are lists get checked.
        items = column.tolist() if column.numel() <= _FEW else None
        return items if type(items) is list else None
    else:
        shape: Any = getattr(column, "shape", ())
        is_few = len(shape) == 1 and shape[0] <= _FEW and hasattr(column, "tolist")
    return column.tolist() if is_few else None


class BatchTally(Tally):
    """It handles a few usual rows by itself, and hands any other batch to the subclass to check."""

    def update_many(self, y_true: Any, y_pred: Any, w: Any = None) -> None:
        """Count a batch given as lists, NumPy, pandas, Polars or Arrow arrays, or tensors.

        The result is that of calling `update` on each row. If a row is bad, none is counted.
        """
        if not (_COMPILED and self._try_small_batch(y_true, y_pred, w)):
            self._update_many_checked(y_true, y_pred, w)

    def _try_small_batch(self, y_true: Any, y_pred: Any, w: Any) -> bool:
        """Count a few usual rows without the fixed cost of checking them with NumPy."""
        labels = _few(y_true)
        if not labels:
            return False
        size = len(labels)
        predictions = _few(y_pred)
        given = labels if w is None else _few(w)
        if predictions is None or given is None or not len(predictions) == len(given) == size:
            return False
        sides = [0] * 128
        scores = [0.0] * 128
        weights = [0.0] * 128
        changes = self._changes
        for index in range(size):
            weight = 1.0 if w is None else given[index]
            sample = self._usual(labels[index], predictions[index], weight)
            sides[index], scores[index], weights[index] = sample[0], sample[1], sample[2]
            if sides[index] < 0:
                return False
        if self._bins.room < size or self._guard.busy or self._changes != changes:
            return False
        for index in range(size):
            self._count(sides[index], scores[index], weights[index])
        return True

    def _add_many(self, sides: Any, scores: Any, weights: Any) -> None:
        """Count checked samples; `weights` may be None. The caller holds the guard."""
        tickets = None
        try:
            for start in range(0, len(scores), _CHUNK):
                rows = slice(start, start + _CHUNK)
                chunk = [sides[rows], inputs.as_floats(scores[rows]), None]
                if weights is not None:
                    chunk[2] = inputs.as_floats(weights[rows])
                if not _COMPILED:
                    chunk = inputs.views(*chunk)
                if weights is None and self._tickets_pay(len(scores) - start, tickets is not None):
                    tickets = tickets or Tickets(self)
                    tickets.count(chunk[0], chunk[1])
                    continue
                if tickets:
                    tickets.settle_all()
                    tickets = None
                self._count_rows(chunk[0], chunk[1], chunk[2])
        finally:
            if tickets:
                tickets.settle_all()

    def _tickets_pay(self, coming: int, are_issued: bool) -> bool:
        """Each row's first ticket costs about as much as it saves on eight samples."""
        is_plain = self._pairs is None and self._bins.levels[0] and not self._bins.levels[1]
        pays = is_plain and (are_issued or coming > 8 * self._bins.used)
        return bool(pays and self._weighs_one_each())

    def _update_many_checked(self, y_true: Any, y_pred: Any, w: Any) -> None:
        raise NotImplementedError
