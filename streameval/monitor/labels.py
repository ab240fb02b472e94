"""A monitor's labels, and the codes that stand for them in its file."""

import enum
import reprlib
from collections.abc import Sequence
from typing import Any

from streameval.inputs.labels import ClassLabels, check_count
from streameval.inputs.values import Label, as_label, listed


class Unknown(enum.Enum):
    """The type of `UNKNOWN`, the label of a prediction whose outcome can never be known."""

    UNKNOWN = "unknown"

    def __repr__(self) -> str:
        return "UNKNOWN"


UNKNOWN = Unknown.UNKNOWN
UNKNOWN_CODE = 0xFFFF


class Labels:
    """A label's code is its place in `names`. This base takes any label, for a client."""

    def __init__(self, names: Sequence[Any] = ()) -> None:
        self.names = list(names)
        self.codes: dict[Any, int] = {x: code for code, x in enumerate(names) if x is not None}
        self.codes[UNKNOWN] = UNKNOWN_CODE

    def check(self, value: Any) -> Label:
        """A value as a label that has a code, or could be given one."""
        return as_label(value)

    def learn(self, label: Label) -> None:
        """Give a code to a label that has none, or refuse it."""
        check_count(len(self.names) + 1)
        self.codes[self.check(label)] = len(self.names)
        self.names.append(label)

    def allowed(self) -> list[Any] | None:
        """The labels that may be logged, or None if new ones are learned."""
        return None


class TwoLabels(Labels):
    """The negative label and the positive one. As in an evaluator, a negative label that is not
    named is 0 or -1, whichever comes first."""

    def check(self, value: Any) -> Label:
        label = as_label(value)
        if label not in self.allowed():
            raise ValueError(
                f"label {reprlib.repr(label)} is not one of {self.allowed()}: other labels need a "
                "monitor created with pos_label and neg_label, or with classes. For an outcome "
                "that can never be known, log se.UNKNOWN"
            )
        return label

    def learn(self, label: Label) -> None:
        self.codes[self.check(label)], self.names[0] = 0, label

    def allowed(self) -> list[Any]:
        negative, positive = self.names
        return [positive, *([0, -1] if negative is None else [negative])]


class ManyLabels(Labels):
    def __init__(self, names: Sequence[Any], is_declared: bool) -> None:
        super().__init__(names)
        self._is_declared = is_declared

    def check(self, value: Any) -> Label:
        label = as_label(value)
        if self._is_declared and label not in self.codes:
            raise ValueError(
                f"label {reprlib.repr(label)} is not one of [{listed(self.names)}]: correct it or, "
                "if it is a new class, add it with configure(classes=[...])"
            )
        return ClassLabels(self.names).check(label)

    def allowed(self) -> list[Any] | None:
        return self.names if self._is_declared else None
