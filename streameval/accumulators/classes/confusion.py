"""The confusion matrix of predicted labels."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

from streameval.accumulators.classes.labels import ClassLabels, label_column
from streameval.accumulators.classes.state import Batch, ClassState, pack_contents, unpack_contents
from streameval.accumulators.columns import (
    RowError,
    check_lengths,
    raise_earliest,
    weight_column,
)
from streameval.accumulators.kernel.inputs import as_floats, views
from streameval.accumulators.values import Label, as_weight, unwrapped
from streameval.metrics.counts import Confusion


class ConfusionMatrix(ClassState):
    """Counts predicted labels against true ones, for classes that it learns as they come.

    Labels are bools, ints or strs. ``cm[label]`` is one class against the rest.

    >>> cm = ConfusionMatrix()
    >>> cm.update_many(["cat", "dog", "fox", "dog"], ["cat", "cat", "dog", "dog"])
    >>> cm.classes, cm.matrix().tolist()
    (['cat', 'dog', 'fox'], [[1, 0, 0], [1, 1, 0], [0, 1, 0]])
    >>> cm.accuracy(), cm.recall("macro"), cm["cat"].precision()
    (0.5, 0.5, 0.5)
    """

    __slots__ = ("_tidy_at",)
    kind = "ConfusionMatrix"
    __iter__ = None  # Or Python would iterate by asking for classes 0, 1, 2...

    def __init__(self) -> None:
        super().__init__()
        self._clear()

    def __getitem__(self, label: Any) -> Confusion:
        return self.confusion(label)

    def _check_sample(self, y_true: Any, y_pred: Any, w: Any) -> tuple[Label, Label, float]:
        labels = ClassLabels(self._places)
        return labels.check(y_true), _check_prediction(labels, y_pred), as_weight(w)

    def _update_checked(self, y_true: Any, y_pred: Any, w: Any) -> None:
        label, prediction, weight = self._check_sample(y_true, y_pred, w)
        if weight:
            self._check_room((label, prediction))
            self._tidy()
            self._admit_all((label, prediction))
            self._add_one(label, prediction, weight)

    def _check_batch(self, y_true: Any, y_pred: Any, w: Any) -> Batch:
        labels = ClassLabels(self._places)
        check_predictions = partial(
            label_column, y_pred, "y_pred", partial(_check_prediction, labels)
        )
        try:
            trues, true_labels = label_column(y_true, "y_true", labels.check)
            predictions, predicted_labels = check_predictions()
            weights = as_floats(weight_column(w))
        except RowError as error:
            raise_earliest(error, check_predictions, lambda: weight_column(w))
        if len(trues) != len(predictions) or weights is not None:
            check_lengths(y_true=trues, y_pred=predictions, w=weights)
        self._check_room(true_labels, predicted_labels)
        return (true_labels, predicted_labels), (trues, predictions, weights)

    def _add_batch(self, labels: Any, *columns: Any) -> None:
        self._tidy()
        self._add_pairs(labels, *views(*columns))

    def _pack(self) -> tuple[dict[str, Any], list[bytes]]:
        with self._guard:
            contents = self._contents()
        return {"classes": contents["classes"]}, [pack_contents(contents)]

    @classmethod
    def _unpack(cls, header: dict[str, Any], parts: list[memoryview]) -> Self:
        [cells] = parts
        self = cls()
        self._take(unpack_contents(header["classes"], cells))
        if self.classes != header["classes"]:
            raise ValueError("its classes do not fit its cells")
        return self


def _check_prediction(labels: ClassLabels, value: Any) -> Label:
    if type(value) not in (int, str):
        value = unwrapped(value)
        if isinstance(value, Mapping) or (isinstance(value, float) and value % 1 > 0):
            raise ValueError(
                f"y_pred {value!r:.60} is not a predicted label: for scores, use "
                "BinaryEvaluator or MulticlassEvaluator"
            )
    return labels.check(value)
