"""The input of a binary evaluator: two labels, and one score."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from streameval.inputs.batch import Batch, Labels
from streameval.inputs.checker import Checker, Sample
from streameval.inputs.columns import check_all, number_column, weight_column
from streameval.inputs.labels import BinaryLabels
from streameval.inputs.scalars import is_lone_tensor, number, usual_weight
from streameval.inputs.values import Label, as_number, as_weight

_NO_LABEL = object()
_LASTING = frozenset({bool, int, str, np.bool_})  # Such a label cannot change.
_NUMBERS = frozenset({float, np.int64, np.int32, np.int8, np.uint8, np.float64, np.float32})
_TEXT = np.str_


class BinaryChecker(Checker):
    """Knows the positive label, and the `negative` one once it has been learned.

    A batch's labels are `Labels` whose codes are sides: 1 for positive and 0 for negative.
    """

    def __init__(self, pos_label: Label | None) -> None:
        self.pos_label = pos_label
        self.positive = self._last_positive = BinaryLabels(pos_label).positive
        self.set_negative(None)

    def set_negative(self, negative: Label | None) -> None:
        self.negative = negative
        self._last_negative: object = _NO_LABEL if negative is None else negative

    def side_of(self, label: Any) -> int:
        """1 for the positive label, 0 for the negative one, and -1 for one that needs checking."""
        side = label is self._last_positive  # Most labels are one of two objects.
        return side if side | (label is self._last_negative) else self._side_of_other(label)

    def _side_of_other(self, label: Any) -> int:
        lasts = type(label) in _LASTING
        if not lasts:
            if type(label) in _NUMBERS:
                label = float(label)  # NumPy's numbers compare slowly.
                if not -1e15 < label < 1e15:
                    return -1
            elif type(label) is not _TEXT:
                return self.side_of(label.item()) if is_lone_tensor(label) else -1
        if label == self.positive:
            self._last_positive = label if lasts else self._last_positive
            return 1
        if label == self.negative:
            self._last_negative = label if lasts else self._last_negative
            return 0
        return -1

    def known(self, y_true: Any, y_pred: Any, w: Any) -> tuple[int, float, float]:
        """A sample's side, score and weight. The side is -1 if the sample needs checking."""
        if type(y_pred) is dict:
            y_pred = y_pred.get(self._last_positive)
        score = y_pred if type(y_pred) is float else number(y_pred)
        weight = usual_weight(w)
        return self.side_of(y_true) if score == score and weight else -1, score, weight

    def known_sample(self, y_true: Any, y_pred: Any, w: Any) -> Sample | None:
        side, score, weight = self.known(y_true, y_pred, w)
        if side < 0:
            return None
        label = self.positive if side else self.negative
        return label, y_pred if type(y_pred) is float else score, w if type(w) is float else weight

    def _labels(self) -> BinaryLabels:
        return BinaryLabels(self.pos_label, self.negative)

    def check_sample(self, y_true: Any, y_pred: Any, w: Any) -> Sample:
        labels = self._labels()
        label = labels.positive if labels.side(y_true) else labels.negative
        return label, self._score(labels, y_pred), as_weight(w)

    def _score(self, labels: BinaryLabels, y_pred: Any) -> float:
        return labels.score(y_pred)

    def check(self, y_true: Any, y_pred: Any, w: Any) -> Batch:
        labels = self._labels()
        sides, scores, weights = check_all(
            lambda: labels.sides(y_true),
            lambda: number_column(y_pred, "y_pred", partial(self._score, labels)),
            lambda: weight_column(w),
        )
        names = [labels.negative, labels.positive]
        return Batch(Labels(sides.view(np.uint8), names), scores, weights)

    def side_of_checked(self, label: Label) -> int:
        """A checked label that is not the positive one is negative, whether or not it is known."""
        side = label is self.positive
        return side if side | (label is self.negative) else label == self.positive

    def learn(self, batch: Batch) -> None:
        if self.negative is None and not batch.y_true.codes.all():
            self.set_negative(batch.y_true.names[0])

    def learn_sample(self, y_true: Any, y_pred: Any) -> None:
        if self.negative is None and y_true != self.positive:
            self.set_negative(y_true)

    def labels(self) -> Label | None:
        return self.negative

    def check_negative(self, negative: Any) -> Label | None:
        """What the negative label would be after `learn_labels`."""
        labels = self._labels()
        if negative is not None and labels.side(negative):
            raise ValueError(f"the positive label {negative!r} cannot be the negative one too")
        return labels.negative

    def learn_labels(self, labels: Any) -> None:
        self.set_negative(self.check_negative(labels))

    def pack(self, y_true: list[Any], y_pred: list[Any], w: list[float]) -> list[bytes]:
        """A byte for each side, then the scores and, unless all are 1, the weights, as f64."""
        scores, weights = (np.array(y_pred) + 0.0).astype("<f8"), np.array(w, "<f8")
        parts = [self._labels().sides(y_true).tobytes(), scores.tobytes(), weights.tobytes()]
        return parts[:2] if (weights == 1).all() else parts

    def unpack(self, parts: list[memoryview]) -> tuple[Any, Any, Any]:
        labels = Labels(np.frombuffer(parts[0], np.uint8), [self.negative, self.positive])
        scores, *rest = [np.frombuffer(part, "<f8") for part in parts[1:]]
        [weights] = rest or [np.ones(len(scores))]
        return labels.tolist(), scores, weights


class LogitChecker(BinaryChecker):
    """Takes no dict: it would hold probabilities, or logits of which one alone says nothing."""

    def known(self, y_true: Any, y_pred: Any, w: Any) -> tuple[int, float, float]:
        return BinaryChecker.known(self, y_true, None if type(y_pred) is dict else y_pred, w)

    def _score(self, labels: BinaryLabels, y_pred: Any) -> float:
        if isinstance(y_pred, Mapping):
            raise TypeError(
                "y_pred is a dict, but with logits=True it is one number: the log odds, which is "
                "the positive label's logit less the negative one's"
            )
        return as_number(y_pred, "score")
