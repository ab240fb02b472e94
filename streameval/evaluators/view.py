"""An evaluator that belongs to someone else, and can only be read."""

from typing import Any

from streameval.evaluators.protocol import Evaluator

# What changes an evaluator, or hands out a part that could.
CHANGING = frozenset(
    {"update", "update_many", "revert", "merge", "reset", "guard", "checker"}
    | {"add", "add_sample", "remove", "remove_sample", "absorb", "clear", "count_ignored"}
)


class View:
    """It has the evaluator's reads and passes for one of its class, but has no `update`."""

    __iter__ = __hash__ = None  # type: ignore[assignment]

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator: Any = evaluator

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._evaluator)

    def __getattr__(self, name: str) -> Any:
        if name in CHANGING:
            raise AttributeError(
                f"what current() returns is read-only, and has no {name}: change the window "
                "itself, or call .copy() first"
            )
        if name.startswith("_") and name != "_repr_html_":
            raise AttributeError(name)
        value = getattr(self._evaluator, name)
        if callable(value):  # The next look-up then finds it at once.
            setattr(self, name, value)
        return value

    def __dir__(self) -> list[str]:
        return [name for name in dir(self._evaluator) if name not in CHANGING]

    def __getitem__(self, label: Any) -> Any:
        return self._evaluator[label]

    def __contains__(self, label: object) -> bool:
        return label in self._evaluator

    def __eq__(self, other: object) -> Any:
        return self._evaluator == other

    def __add__(self, other: Any) -> Any:
        return self._evaluator + other

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._evaluator.__reduce__()

    def __repr__(self) -> str:
        return repr(self._evaluator)
