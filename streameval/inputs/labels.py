"""Which labels go together: the two of a binary problem, or the classes of any other."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from streameval.inputs.batch import Labels
from streameval.inputs.columns import as_column, check_row, checked, encode, is_encoded
from streameval.inputs.values import Label, as_label, as_number, listed

MAX_CLASSES = 25_000
PADDING = -100  # What PyTorch and Hugging Face mark it with.


def padding_advice(*labels: Label | None) -> str:
    """The end of a refusal, if one of the labels is a usual mark of padding."""
    found = [label for label in (PADDING, 255, -1) if label in labels]
    return f"; to leave out padding, give an evaluator ignore={found[0]}" if found else ""


class BinaryLabels:
    """The labels known so far. It learns as it checks, so each update works on one of its own."""

    __slots__ = ("negative", "pos_label", "positive")

    def __init__(self, pos_label: Label | None, negative: Label | None = None) -> None:
        self.pos_label = pos_label
        self.positive = 1 if pos_label is None else pos_label
        self.negative = negative

    def side(self, value: Any) -> int:
        """1 for the positive label and 0 for the negative one."""
        label = as_label(value)
        if label == self.positive:
            return 1
        if self.negative is None:
            self._check_negative(label)
            self.negative = label
        elif label != self.negative:
            raise ValueError(
                f"label {label!r} is a third one, after {self.positive!r} (positive) and "
                f"{self.negative!r}: for more than two, use MulticlassEvaluator"
                + padding_advice(label, self.negative)
            )
        return 0

    def _check_negative(self, label: Label) -> None:
        if self.pos_label is None and label not in (0, -1):
            raise ValueError(
                f"label {label!r} is not 0/1, False/True or -1/1: say which label is positive, "
                f"as in pos_label={label!r}{padding_advice(label)}"
            )
        if isinstance(label, str) != isinstance(self.positive, str):
            raise ValueError(
                f"label {label!r} and pos_label={self.positive!r} mix text and numbers: "
                "give both in the same form"
            )

    def score(self, y_pred: Any) -> float:
        """A score, or the positive label's in ``{label: probability}``."""
        if not isinstance(y_pred, Mapping):
            return as_number(y_pred, "score")
        if self.positive in y_pred:
            return as_number(y_pred[self.positive], "score")
        # A young model may know only the negative label, or none. Other keys are a mistake.
        known = BinaryLabels(self.pos_label, self.negative)
        try:
            for label, probability in y_pred.items():
                known.side(label)
                as_number(probability, "score")
        except ValueError as error:
            raise ValueError(
                f"y_pred has no probability for the positive label {self.positive!r}, and {error}"
            ) from None
        return 0.0

    def sides(self, values: Any) -> np.ndarray:
        """Whether each label of a batch is the positive one."""
        if type(values) is not np.ndarray and is_encoded(values):
            return self._sides_by_value(values)
        if type(values) is list:
            with suppress(TypeError, ValueError):  # Small ints convert four times faster so.
                values = np.frombuffer(bytearray(values), np.uint8)
        column = as_column(values, "y_true")
        if column.dtype.kind not in ("U" if isinstance(self.positive, str) else "biuf"):
            return self._sides_by_value(column)
        positive: np.ndarray = column == self.positive
        negatives = len(column) - np.count_nonzero(positive)
        if negatives:
            if self.negative is None:
                row = positive.argmin()
                check_row(self.side, column[row], row, "y_true")
            negative = column == self.negative
            if np.count_nonzero(negative) != negatives:
                row = (positive | negative).argmin()
                check_row(self.side, column[row], row, "y_true")
        return positive

    def _sides_by_value(self, values: Any) -> np.ndarray:
        codes, distinct = encode(values, "y_true")
        return np.array(checked(codes, distinct, "y_true", self.side), bool).take(codes)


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
                + padding_advice(label)
            )
        if self.example is None:
            self.example = label
        elif type(label) is not type(self.example):
            raise ValueError(
                f"labels {self.example!r} and {label!r} mix text and numbers: "
                "give every class in the same form"
            )
        return label


def check_count(classes: int) -> None:
    if classes > MAX_CLASSES:
        raise ValueError(
            f"that makes {classes:,} classes, over the limit of {MAX_CLASSES:,}: "
            "check that the labels are classes and not ids"
        )


def declare(labels: Any, argument: str, fewest: int) -> dict[Label, int]:
    """The column of each label that a setting lists."""
    if isinstance(labels, str | bytes | set | frozenset) or not isinstance(labels, Iterable):
        raise TypeError(
            f"{argument} is {labels!r:.60}: expected the labels in the order of their scores, as "
            f"in {argument}=['cat', 'dog'] or {argument}=range(10)"
        )
    labels = list(labels)
    check_count(len(labels))
    columns = {label: at for at, label in enumerate(map(ClassLabels().check, labels))}
    if not fewest <= len(columns) == len(labels):
        least = "two" if fewest == 2 else "one"
        raise ValueError(
            f"{argument} is [{listed(labels)}]: expected {least} or more, none repeated"
        )
    return columns


def label_column(values: Any, argument: str, check: Callable[[Any], Label]) -> Labels:
    codes, distinct = encode(values, argument)
    return Labels(codes, checked(codes, distinct, argument, check))
