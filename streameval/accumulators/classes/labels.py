"""Checking the labels of many classes, one at a time or a column at once."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from streameval.accumulators.columns import checked, encode
from streameval.accumulators.values import Label, as_label
from streameval.metrics.scores import Ints

MAX_CLASSES = 25_000


class ClassLabels:
    """What a new label must agree with. It learns as it checks, so each update has its own."""

    __slots__ = ("declared", "example")

    def __init__(
        self, known: Iterable[Label] = (), declared: Mapping[Label, int] | None = None
    ) -> None:
        self.example = next(iter(known), None)
        self.declared = declared

    def check(self, value: Any) -> Label:
        label: Label = value if type(value) in (int, str) else as_label(value)
        if self.declared is not None and label not in self.declared:
            raise ValueError(
                f"label {label!r} is not one of the declared classes, {listed(self.declared)}: "
                "add it to `classes`, or leave `classes` out and give scores by name"
            )
        if self.example is None:
            self.example = label
        elif type(label) is not type(self.example):
            raise ValueError(
                f"labels {self.example!r} and {label!r} mix text and numbers: "
                "give every class in the same form"
            )
        return label


def listed(labels: Iterable[Any], most: int = 8) -> str:
    names = [repr(label) for label, _ in zip(labels, range(most + 1), strict=False)]
    return ", ".join([*names[:most], "..."] if len(names) > most else names)


def check_count(classes: int) -> None:
    if classes > MAX_CLASSES:
        raise ValueError(
            f"that makes {classes:,} classes, over the limit of {MAX_CLASSES:,}: "
            "check that the labels are classes and not ids"
        )


def label_column(
    values: Any, argument: str, check: Callable[[Any], Label]
) -> tuple[Ints, list[Label]]:
    """Codes in a table of one column, and the label that each stands for."""
    codes, distinct = encode(values, argument)
    return codes[:, None], checked(codes, distinct, argument, check)
