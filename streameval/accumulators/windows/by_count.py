"""A window over the latest samples."""

import operator
from typing import TYPE_CHECKING, Any, NoReturn, Self

from streameval.accumulators.base import from_bytes
from streameval.accumulators.kernel.recent import LastSamples
from streameval.accumulators.windows.base import LOGS, SPARE_ROWS, E, WindowBase, copy_template

MAX_SIZE = 50_000_000


class Window(LastSamples, WindowBase[E]):
    """Evaluates the last `size` samples exactly, however they were batched.

    `template` is an empty evaluator, whose kind and settings the window copies.

    >>> from streameval import BinaryEvaluator
    >>> window = Window(BinaryEvaluator(), size=3)
    >>> window.update_many([1, 0, 1, 0, 1], [0.1, 0.9, 0.8, 0.2, 0.7])
    >>> window.current().n, window.current().accuracy()
    (3, 1.0)
    """

    __slots__ = ("_template",)
    kind = "Window"

    def __init__(self, template: E, size: int) -> None:
        if isinstance(size, bool) or not hasattr(size, "__index__"):
            raise TypeError(
                f"size is {size!r}: expected a whole number of samples; "
                "for a length of time, use TimeWindow"
            )
        size = operator.index(size)
        if not 1 <= size <= MAX_SIZE:
            raise ValueError(f"size is {size:,}: expected 1 to {MAX_SIZE:,} samples")
        self._template = copy_template(template)
        super().__init__(LOGS[template.kind](self._template, size), size)

    if TYPE_CHECKING:

        def current(self) -> E: ...

    @property
    def size(self) -> int:
        return self._size

    def _last(self, rows: int) -> slice:
        return slice(max(0, self._log.end - rows), self._log.end)

    def _make_room(self, rows: int) -> None:
        """Make room for up to `size` more rows, dropping those that they push out."""
        log = self._log
        if log.end + rows > log.capacity:
            most = self._size + max(self._size, SPARE_ROWS)
            self._stale = True
            log.keep(self._last(self._size - rows), min(most, 4 * (log.end + rows) + 60))

    def update_many(self, y_true: Any, y_pred: Any, w: Any = None) -> None:
        """Take in a batch, as the evaluator's `update_many` does. If a row is bad, none counts."""
        with self._guard:
            batch = self._log.check_batch(y_true, y_pred, w)
            if (weighty := batch.weighty()) is not None:
                batch = batch.rows(weighty[-self._size :])
            self._make_room(min(batch.size, self._size))
            self._log.learn(batch.lesson)
            self._log.take(batch, slice(-self._size, None))

    def _rebuild(self) -> None:
        self._log.refill_view(self._show_all, roomy=True)

    def merge(self, other: Self) -> NoReturn:
        """Refused, since samples from different workers have no common order."""
        raise TypeError(
            f"cannot merge Windows, as the last {self._size:,} samples has no meaning across "
            "workers: use TimeWindow, or merge what current() returns"
        )

    def reset(self) -> None:
        """Forget every sample, and keep the settings."""
        with self._guard:
            self._stale = True
            self._log.forget()

    def _heading(self) -> str:
        return f"Window of the last {self._size:,} sample{'s' * (self._size != 1)}"

    def _pack(self) -> tuple[dict[str, Any], list[bytes]]:
        with self._guard:
            header = {"size": self._size, "labels": self._log.lesson()}
            samples = self._log.pack(self._last(self._size)) if self._log.end else []
        return header, [self._template.to_bytes(), *samples]

    @classmethod
    def _unpack(cls, header: dict[str, Any], parts: list[memoryview]) -> Self:
        self = cls(from_bytes(parts[0]), header["size"])
        self._log.learn(self._log.check_lesson(header["labels"]))
        if len(parts) > 1:
            self._log.unpack(parts[1:])
        if self._log.end > self._size:
            raise ValueError("it holds more samples than its size")
        return self
