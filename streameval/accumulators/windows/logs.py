"""What the logs for every kind of evaluator share."""

from typing import Any, NamedTuple, NoReturn

import numpy as np

from streameval.accumulators.base import Accumulator


class Batch(NamedTuple):
    """Checked samples, and the labels that a log learns if it takes them."""

    columns: tuple[Any, ...]  # The last has the weights, or is None.
    lesson: Any
    names: Any = None  # The labels that codes in the columns stand for.

    @property
    def size(self) -> int:
        return len(self.columns[0])

    def rows(self, chosen: slice | np.ndarray) -> "Batch":
        columns = tuple(None if column is None else column[chosen] for column in self.columns)
        return Batch(columns, self.lesson, self.names)

    def weighty(self) -> np.ndarray | None:
        """The indices of the rows whose weight is not 0, or None if that is all of them."""
        weights = self.columns[-1]
        return None if weights is None or weights.all() else weights.nonzero()[0]


class ReadOnly:
    """An evaluator that belongs to a window."""

    __slots__ = ()

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            "what current() returns is read-only: change the window itself, or call .copy() first"
        )

    update = update_many = revert = merge = reset = _refuse
    copy = Accumulator.copy


def exact_settings(template: Any, size: int | None) -> dict[str, Any]:
    """The template's settings, but with no `max_bins` that could round `size` samples."""
    settings: dict[str, Any] = template._settings()
    if size and settings["max_bins"] and size > settings["max_bins"]:
        settings["max_bins"] = None
    return settings
