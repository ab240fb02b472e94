"""What both kinds of window share."""

import html
from typing import Any, Generic, TypeVar

from streameval.accumulators.base import Accumulator, from_bytes
from streameval.accumulators.windows.binary_log import BinaryLog
from streameval.accumulators.windows.class_logs import MatrixLog, MulticlassLog

E = TypeVar("E", bound=Accumulator)

LOGS = {
    "BinaryEvaluator": BinaryLog,
    "ConfusionMatrix": MatrixLog,
    "MulticlassEvaluator": MulticlassLog,
}
# Spare rows in a log. Each time they run out the view is built afresh, so that must be rare.
SPARE_ROWS = 2048


def copy_template(template: Any) -> Any:
    """A copy of an empty evaluator that a window can wrap."""
    if isinstance(template, type) and issubclass(template, Accumulator):
        raise TypeError(f"expected an evaluator, not its class: write {template.__name__}()")
    if not isinstance(template, Accumulator) or template.kind not in LOGS:
        raise TypeError(
            f"a window cannot wrap a {type(template).__name__}: expected one of {', '.join(LOGS)}; "
            "for segments, keep a window for each"
        )
    twin = from_bytes(template.to_bytes())
    if twin.n:
        raise ValueError(
            f"the evaluator is only a template, but it holds samples (n is {twin.n:,}): "
            "give an empty one"
        )
    return twin


class WindowBase(Accumulator, Generic[E]):
    __slots__ = ()
    _guard: Any

    def _heading(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        with self._guard:
            return f"{self._heading()}\n{self.current()!r}"  # type: ignore[attr-defined]

    def _repr_html_(self) -> str:
        with self._guard:
            inner = self.current()._repr_html_()  # type: ignore[attr-defined]
            return f"<div><p>{html.escape(self._heading())}</p>{inner}</div>"
