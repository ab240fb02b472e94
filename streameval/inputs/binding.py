"""Feeding an evaluator from named columns, as the command and the engines do."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

Names = str | Mapping[Any, str]  # One column, or one for each class, label or model.
Holds = Literal["label", "key", "number", "score"]


class Column(NamedTuple):
    """A column, and what it holds. A "score" may be in a pair, at the index `in_pair`."""

    name: str
    holds: Holds = "number"
    in_pair: int | None = None


Bound = Column | dict[Any, Column]
Source = Callable[[Column], Any]  # A column's values, once blanks have been skipped or refused.


def one(names: Names, kind: str, argument: str = "y_pred") -> str:
    """For a kind of evaluator that takes a single column."""
    if not isinstance(names, str):
        raise ValueError(
            f"{argument} is the list {list(names.values())!r}, but a {kind} takes one column's name"
        )
    return names


def each(names: Names, holds: Holds = "number") -> Bound:
    """For an argument that is one column, or has one for each part."""
    if isinstance(names, str):
        return Column(names, holds)
    return {part: Column(name, holds) for part, name in names.items()}


def _listed(bound: Bound) -> list[Column]:
    return list(bound.values()) if isinstance(bound, dict) else [bound]


class Binding:
    """The columns of each argument of `update_many`. `evaluator` says what they hold.

    Several columns of labels are paired with those of `y_pred` in order. With a list as `by`, keys
    are tuples; an empty one groups nothing.
    """

    def __init__(
        self, evaluator: Any, y_true: Names, y_pred: Names, w: str | None, by: str | Sequence[str]
    ) -> None:
        self._bound = {"y_true": evaluator.bind_labels(y_true)}
        if not isinstance(y_true, str) and not isinstance(y_pred, str):
            if len(y_pred) != len(y_true):
                raise ValueError(
                    f"y_pred is {list(y_pred)!r}: expected a column for each of {list(y_true)!r}"
                )
            y_pred = dict(zip(y_true, y_pred.values(), strict=True))
        self._bound["y_pred"] = evaluator.bind(y_pred)
        if w is not None:
            self._bound["w"] = Column(w)
        if by:
            self._bound["key"] = each(by if isinstance(by, str) else dict(enumerate(by)), "key")

    def columns(self, *arguments: str) -> list[Column]:
        """Those of some arguments, or else of all."""
        bounds = (self._bound.get(argument, {}) for argument in arguments or self._bound)
        return [x for bound in bounds for x in _listed(bound)]

    def names(self, *arguments: str) -> list[str]:
        return list(dict.fromkeys(column.name for column in self.columns(*arguments)))

    def feed(self, state: Any, source: Source) -> None:
        """Count some rows. A bad one raises a `RowError`, whose argument `names` takes."""
        given = {
            argument: {part: source(column) for part, column in bound.items()}
            if isinstance(bound, dict)
            else source(bound)
            for argument, bound in self._bound.items()
        }
        if isinstance(self._bound.get("key"), dict):
            given["key"] = tuple(given["key"].values())
        state.update_many(**given)
