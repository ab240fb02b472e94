"""The part of `Grouped` that runs for every sample."""

from typing import Any

import numpy as np

from streameval.accumulators.kernel import guard
from streameval.accumulators.kernel.classes import ClassTally
from streameval.accumulators.kernel.guard import Guard
from streameval.accumulators.kernel.tally import Tally

_COMPILED = guard.COMPILED
_SCALARS = frozenset({np.bool_, np.int32, np.int64, np.float32, np.float64, np.str_})


def _is_plain(value: Any) -> bool:
    """Whether hashing or converting the value runs no Python, and so no other thread."""
    kind = type(value)
    return kind is float or kind is int or kind is str or kind is bool or kind in _SCALARS


class Router:
    """Sends a sample to the total and to its group. The subclass deals with keys that have none.

    The total has seen all that a group has, so it takes whatever the group takes without a check.
    Whoever changes an evaluator respects its own guard too, so reading one needs no other.
    """

    def __init__(self) -> None:
        self._guard = Guard()
        self._groups: dict[Any, Any] = {}
        self._metrics: set[str] = set()  # The names that have been checked.
        self._total: Any = None

    def _group_of(self, key: Any) -> Any:
        if type(key) is str or type(key) is int:
            return self._groups.get(key)
        try:
            return self._groups.get(key)
        except TypeError:
            return None

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0, *, key: Any) -> None:
        """Count one sample under `key`, which is a value or a tuple of values."""
        if _COMPILED and self._try_update(self._group_of(key), y_true, y_pred, w):
            return
        with self._guard:
            group = self._group_of(key)
            if group is None:
                self._update_checked(y_true, y_pred, w, key)
            else:
                self._total.update(y_true, y_pred, w)
                group.update(y_true, y_pred, w)

    def _try_update(self, group: Any, y_true: Any, y_pred: Any, w: Any) -> bool:
        if group is None or self._guard.busy:
            return False
        if not (_is_plain(y_true) and _is_plain(y_pred) and _is_plain(w)):
            return False
        if isinstance(group, Tally):
            one, total = group, self._total
            if total._guard.busy or not total._bins.room:
                return False
            return one._try_update(y_true, y_pred, w, False) and bool(
                total._try_update(y_true, y_pred, w, False)
            )
        cells: ClassTally = group
        all_cells: ClassTally = self._total
        # After reverts, a group may still have a place for a class that the total has given up.
        if not (all_cells._place_of(y_true) and all_cells._place_of(y_pred)):
            return False
        return (
            all_cells._has_room()
            and cells._try_update(y_true, y_pred, w, False)
            and all_cells._try_update(y_true, y_pred, w, False)
        )

    def _deal_scores(self, groups: Any, codes: Any, sides: Any, scores: Any, weights: Any) -> None:
        """Count checked binary samples one by one, each in the group that its code names."""
        for row in range(len(codes)):
            weight = 1.0 if weights is None else weights[row]
            if weight:
                one = groups[codes[row]]
                if _COMPILED and one._bins.room and not one._guard.busy:
                    one._count(sides[row] != 0, scores[row], weight)
                else:
                    with one._guard:
                        one._add(sides[row] != 0, scores[row], weight)

    def read(self, metric: str, /, *, key: Any = ..., **options: Any) -> Any:
        """``g[key].metric(**options)``, without the cost of a copy. With no key, the total's."""
        if metric not in self._metrics:
            self._check_metric(metric)
            self._metrics.add(metric)
        group = self._total if key is ... else self._group_of(key)
        if group is None:
            with self._guard:
                group = self._find(key)
        return getattr(group, metric)(**options) if options else getattr(group, metric)()

    def _check_metric(self, metric: str) -> None:
        raise NotImplementedError

    def _find(self, key: Any) -> Any:
        raise NotImplementedError

    def _update_checked(self, y_true: Any, y_pred: Any, w: Any, key: Any) -> None:
        raise NotImplementedError
