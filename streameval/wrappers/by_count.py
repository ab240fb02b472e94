"""A window over the latest samples."""

import operator
from typing import TYPE_CHECKING, Any, Generic, NoReturn, Self, TypeVar

from streameval.evaluators.protocol import Evaluator
from streameval.storage.states import from_bytes
from streameval.wrappers.sliding import LastSamples, check_window_template

E = TypeVar("E", bound=Evaluator)

MAX_SIZE = 50_000_000


class Window(LastSamples, Generic[E]):
    """Evaluates the last `size` samples exactly, however they were batched.

    `template` is an empty evaluator, whose kind and settings the window copies.

    >>> from streameval import BinaryEvaluator
    >>> window = Window(BinaryEvaluator(), size=3)
    >>> window.update_many([1, 0, 1, 0, 1], [0.1, 0.9, 0.8, 0.2, 0.7])
    >>> window.current().n, window.current().accuracy()
    (3, 1.0)
    """

    __slots__ = ()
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
        super().__init__(check_window_template(template), size)

    if TYPE_CHECKING:

        def current(self) -> E: ...

    @property
    def size(self) -> int:
        return self._size

    def update_many(
        self, y_true: Any, y_pred: Any, w: Any = None, *, class_axis: int | None = None
    ) -> None:
        """Take in a batch, as the evaluator's `update_many` does. If a row is bad, none counts."""
        with self.guard:
            given = self._input.arrange(y_true, y_pred, w, class_axis)
            batch = given.check(self._input.check).counted()
            values = batch[-self._size :].values()
            with self.guard.change():
                self._input.checker.learn(batch)
                self._input.count_ignored(given.ignored)
                self._append(values)

    def merge(self, other: Self) -> NoReturn:
        """Refused, since samples from different workers have no common order."""
        raise TypeError(
            f"cannot merge Windows, as the last {self._size:,} samples has no meaning across "
            "workers: use TimeWindow, or merge what current() returns"
        )

    def _heading(self) -> str:
        return f"Window of the last {self._size:,} sample{'s' * (self._size != 1)}"

    def pack(self) -> tuple[dict[str, Any], list[bytes]]:
        checker = self._input.checker
        samples = checker.pack(*self._log.columns()) if self._log.size() else []
        return {"size": self._size, **self._header()}, [self._template.to_bytes(), *samples]

    @classmethod
    def unpack(cls, header: dict[str, Any], parts: list[memoryview]) -> Self:
        self = cls(from_bytes(parts[0]), header["size"])
        self._load_header(header)
        if len(parts) > 1:
            columns = self._input.checker.unpack(parts[1:])
            self.update_many(*columns)
            if self._log.size() != len(columns[0]):
                raise ValueError("it holds more samples than its size, or one of weight 0")
        return self
