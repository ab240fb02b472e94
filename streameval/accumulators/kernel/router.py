"""The part of `Grouped` that runs for every sample."""

from typing import Any

from streameval.accumulators.kernel.guard import Guard


class Router:
    """Sends a sample to the total and to its group. The subclass deals with keys that have none."""

    def __init__(self) -> None:
        self._guard = Guard()
        self._groups: dict[Any, Any] = {}
        self._total: Any = None

    def _group_of(self, key: Any) -> Any:
        try:
            return self._groups.get(key)
        except TypeError:
            return None

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0, *, key: Any) -> None:
        """Count one sample under `key`, which is a value or a tuple of values."""
        with self._guard:
            group = self._group_of(key)
            if group is None:
                self._update_checked(y_true, y_pred, w, key)
            else:  # The total has seen all that a group has, so it refuses all that a group would.
                self._total.update(y_true, y_pred, w)
                group.update(y_true, y_pred, w)

    def _update_checked(self, y_true: Any, y_pred: Any, w: Any, key: Any) -> None:
        raise NotImplementedError
