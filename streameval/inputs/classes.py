"""The input of the evaluators of many classes: predicted labels, or a score for each class."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from streameval.inputs.batch import Batch, ClassScores, Labels
from streameval.inputs.checker import Checker, Sample
from streameval.inputs.class_scores import (
    check_column_names,
    check_has_column,
    score_dict,
    score_table,
)
from streameval.inputs.columns import Codes, RowError, as_array, check_all, checked, weight_column
from streameval.inputs.labels import MAX_CLASSES, PADDING, ClassLabels, check_count, label_column
from streameval.inputs.scalars import is_lone_tensor, number, usual_weight
from streameval.inputs.shapes import axes_of, is_column, marked
from streameval.inputs.values import Label, as_weight, unwrapped
from streameval.metrics.scores import Ints

_ARRAY = np.ndarray


class ClassChecker(Checker):
    """Gives each class a *place*: a number from 1, with any `declared` classes first, in order."""

    def __init__(self, declared: dict[Label, int] | None, doubts_padding: bool) -> None:
        self.declared = declared
        self._doubts_padding = doubts_padding
        self._places: dict[Label, int] = {}
        self._labels: list[Any] = [None]  # By place.
        self._free: list[int] = []
        self._small = [0] * 256  # The places of small ints, sooner than from the dict.
        self._order: Ints | None = None
        for label in declared or ():
            self.admit(label)

    def size(self) -> int:
        """One more than the highest place."""
        return len(self._labels)

    def count(self) -> int:
        return len(self._places)

    def place_of(self, label: Any) -> int:
        """A label's place, or 0 for one that needs checking."""
        if type(label) is int and (label | 255) == 255:
            small: int = label
            return self._small[small]
        try:
            place = self._places.get(label)
        except TypeError:
            return 0
        if place is None:
            return self.place_of(label.item()) if is_lone_tensor(label) else 0
        return place

    def label_at(self, place: int) -> Any:
        return self._labels[place]

    def admit(self, label: Label) -> int:
        """The place of a checked label, which is given one if it is new."""
        place = self._places.get(label)
        if place is None:
            if not self._free:
                self._free.append(len(self._labels))
                self._labels.append(None)
            place = self._places[label] = self._free.pop()
            self._labels[place] = label
            self._note(label, place)
        return place

    def _note(self, label: Label, place: int) -> None:
        self._order = None
        if type(label) is int and 0 <= label < 256:
            self._small[label] = place

    def admit_column(self, column: Labels | ClassScores) -> Codes:
        """The place of each of a column's names. One that does not occur gets none."""
        places = np.zeros(len(column.names), np.int32)
        for code in column.used():
            places[code] = self.admit(column.names[code])
        return places

    def release(self, place: int) -> None:
        """Forget a class that no sample has any more, unless it was declared."""
        if self._labels[place] is not None and place > len(self.declared or ()):
            del self._places[self._labels[place]]
            self._note(self._labels[place], 0)
            self._labels[place] = None
            self._free.append(place)

    def order(self) -> Ints:
        """The places of the declared classes, and then those of the others sorted by label."""
        if self._order is None:
            labels, declared = list(self._places), len(self.declared or ())
            labels[declared:] = sorted(labels[declared:])
            self._order = np.fromiter([self._places[label] for label in labels], np.int64)
        return self._order

    def rules(self) -> ClassLabels:
        return ClassLabels(self._places, self.declared)

    def _check_true(self, rules: ClassLabels, value: Any) -> Label:
        label = rules.check(value)
        if label == PADDING and self._doubts_padding and label not in self._places:
            raise ValueError(
                f"label {PADDING} usually marks padding: leave it out with ignore={PADDING}, or "
                "make it a class with ignore=[]"
            )
        return label

    def check_room(self, *labels: Collection[Label]) -> None:
        if len(self._places) + sum(map(len, labels)) > MAX_CLASSES:
            check_count(len(set(self._places).union(*labels)))

    def learn(self, batch: Batch) -> None:
        self.admit_column(batch.y_true)
        self.admit_column(batch.y_pred)

    def labels(self) -> list[Label]:
        return sorted(self._places)

    def check_labels(self, labels: Iterable[Any]) -> list[Label]:
        """Refuse another state's classes if they do not go with these. It need not declare them."""
        result = list(map(ClassLabels(self._places).check, labels))
        self.check_room(result)
        return result

    def admit_all(self, labels: Iterable[Label]) -> Ints:
        return np.array([self.admit(label) for label in labels], np.int64)

    def learn_labels(self, labels: Any) -> None:
        self.admit_all(self.check_labels(labels))

    def _pack_labels(self, labels: list[Label]) -> bytes:
        """Indices into `labels()`, as u32."""
        indices = {label: index for index, label in enumerate(self.labels())}
        return np.array([indices[label] for label in labels], "<u4").tobytes()

    def _unpack_labels(self, part: memoryview) -> list[Label]:
        return Labels(np.frombuffer(part, "<u4"), self.labels()).tolist()


def _check_prediction(rules: ClassLabels, value: Any) -> Label:
    if type(value) not in (int, str):
        value = unwrapped(value)
        if isinstance(value, Mapping) or (isinstance(value, float) and value % 1 > 0):
            raise ValueError(
                f"y_pred {value!r:.60} is not a predicted label: for scores, use "
                "BinaryEvaluator or MulticlassEvaluator"
            )
    return rules.check(value)


class LabelChecker(ClassChecker):
    """For predicted labels. Both columns of a batch are `Labels`."""

    def known_sample(self, y_true: Any, y_pred: Any, w: Any) -> Sample | None:
        true, predicted, weight = self.place_of(y_true), self.place_of(y_pred), usual_weight(w)
        if not (true and predicted and weight):
            return None
        return self._labels[true], self._labels[predicted], w if type(w) is float else weight

    def check_sample(self, y_true: Any, y_pred: Any, w: Any) -> Sample:
        rules = self.rules()
        sample = self._check_true(rules, y_true), _check_prediction(rules, y_pred), as_weight(w)
        self.check_room(sample[:2])
        return sample

    def check(self, y_true: Any, y_pred: Any, w: Any) -> Batch:
        rules = self.rules()
        trues, predictions, weights = check_all(
            lambda: label_column(y_true, "y_true", partial(self._check_true, rules)),
            lambda: label_column(y_pred, "y_pred", partial(_check_prediction, rules)),
            lambda: weight_column(w),
        )
        self.check_room(trues.names, predictions.names)
        return Batch(trues, predictions, weights)

    def learn_sample(self, y_true: Any, y_pred: Any) -> None:
        self.admit(y_true)
        self.admit(y_pred)

    def pack(self, y_true: list[Any], y_pred: list[Any], w: list[float]) -> list[bytes]:
        """The labels, the predictions, and the weights as f64."""
        return [self._pack_labels(y_true), self._pack_labels(y_pred), np.array(w, "<f8").tobytes()]

    def unpack(self, parts: list[memoryview]) -> tuple[Any, Any, Any]:
        trues, predictions, w = parts
        return self._unpack_labels(trues), self._unpack_labels(predictions), np.frombuffer(w, "<f8")


class ScoreChecker(ClassChecker):
    """For a score for each class. A checked prediction is a dict, and a batch's `ClassScores`."""

    def known_sample(self, y_true: Any, y_pred: Any, w: Any) -> Sample | None:
        last = len(self._labels) - 1 if self.declared is None else len(self.declared)
        true, weight = self.place_of(y_true), usual_weight(w)
        if not (0 < true <= last and weight):
            return None
        is_named = type(y_pred) is dict
        labels, scores = (list(y_pred), list(y_pred.values())) if is_named else self._row(y_pred)
        result = {}
        for column in range(len(scores)):
            place, score = self.place_of(labels[column]), number(scores[column])
            if not (0 < place <= last and score == score):
                return None
            result[self._labels[place]] = score
        label = self._labels[true]
        return (label, result, weight) if (len(result) if is_named else label in result) else None

    def _row(self, y_pred: Any) -> tuple[list[Any], list[Any]]:
        """The labels and scores of a row that has the right length, or none."""
        if (type(y_pred) is _ARRAY and y_pred.dtype.kind == "f") or hasattr(y_pred, "numel"):
            y_pred = y_pred.tolist()
        scores = y_pred[:] if type(y_pred) is list and len(y_pred) > 1 else []
        labels = list(range(len(scores)) if self.declared is None else self.declared)
        return labels, scores if len(scores) == len(labels) else []

    def check_sample(self, y_true: Any, y_pred: Any, w: Any) -> Sample:
        rules = self.rules()
        if is_column(y_true) and axes_of(y_true) == 1 == axes_of(y_pred):
            try:
                [y_true] = marked(as_array(y_true)[None], list(self.declared or ()))
            except RowError as error:
                raise ValueError(f"y_true {error.reason}") from None
        label = self._check_true(rules, y_true)
        sample = label, score_dict(rules, label, y_pred), as_weight(w)
        self.check_room([label], sample[1])
        return sample

    def check(self, y_true: Any, y_pred: Any, w: Any) -> Batch:
        rules = self.rules()
        trues, scores, weights = check_all(
            lambda: label_column(y_true, "y_true", partial(self._check_true, rules)),
            lambda: score_table(rules, y_pred),
            lambda: weight_column(w),
        )
        if self.declared is None and scores.codes is None and not scores.by_position:
            check_column_names(scores.names, trues.names)
        if scores.by_position and self.declared is None:
            has_column = partial(check_has_column, width=len(scores.names))
            checked(trues.codes, trues.names, "y_true", has_column)
        self.check_room(trues.names, scores.names)
        return Batch(trues, scores, weights)

    def learn_sample(self, y_true: Any, y_pred: Any) -> None:
        self.admit(y_true)
        for label in y_pred:
            self.admit(label)

    def width(self) -> int:
        return len(self._labels)

    def pack(self, y_true: list[Any], y_pred: list[Any], w: list[float]) -> list[bytes]:
        """The labels, each sample's number of scores as u32, the classes of all the scores, and
        the scores and the weights as f64."""
        items = [item for scores in y_pred for item in sorted(scores.items())]
        return [
            self._pack_labels(y_true),
            np.array(list(map(len, y_pred)), "<u4").tobytes(),
            self._pack_labels([label for label, _ in items]),
            np.array([score + 0.0 for _, score in items], "<f8").tobytes(),
            np.array(w, "<f8").tobytes(),
        ]

    def unpack(self, parts: list[memoryview]) -> tuple[Any, Any, Any]:
        trues, lengths, labels, scores, w = parts
        values = np.frombuffer(scores, "<f8").tolist()
        items = list(zip(self._unpack_labels(labels), values, strict=True))
        edges = [0, *np.frombuffer(lengths, "<u4").cumsum().tolist()]
        if max(edges) != len(items):
            raise ValueError("its scores do not fit its samples")
        rows = [dict(items[start:stop]) for start, stop in pairwise(edges)]
        return self._unpack_labels(trues), rows, np.frombuffer(w, "<f8")
