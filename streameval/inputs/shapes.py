"""Laying out labels and predictions of any shape, such as tokens or masks, as columns.

The first axis always runs over the *rows* of a batch. A row may hold many samples.
"""

import math
import operator
from collections.abc import Callable, Mapping, Sized
from typing import Any, TypeVar

import numpy as np

from streameval.inputs.class_scores import named_columns
from streameval.inputs.columns import RowError, as_array, check_lengths
from streameval.inputs.values import Label, as_label
from streameval.metrics.scores import Ints

Shape = tuple[int, ...]
T = TypeVar("T")


class Given:
    """A batch's columns before they are checked. `shape` is that of samples that had one."""

    __slots__ = ("_kept", "ignored", "shape", "w", "y_pred", "y_true")

    def __init__(self, y_true: Any, y_pred: Any, shape: Shape = ()) -> None:
        self.y_true, self.y_pred, self.shape = y_true, y_pred, shape
        self.w: Any = None
        self.ignored = 0
        self._kept: Ints | None = None

    def spread(self, values: Any, argument: str) -> Any:
        """A column with a value for each sample, from one for each sample or for each row."""
        if not self.shape or isinstance(values, str) or not isinstance(values, Sized):
            return values
        column = _array(values, argument)
        size, lead = math.prod(self.shape), _squeezed(column.shape)
        if column.shape == (size,) or lead == _squeezed(self.shape):
            return column.reshape(-1)
        if lead != _squeezed(self.shape[:1]):
            raise ValueError(
                f"{argument} has shape {column.shape}: expected {self.shape}, with a value for "
                f"each sample, or {self.shape[:1]}, with one for each row"
            )
        return column.repeat(math.prod(self.shape[1:]))

    def leave_out(self, ignored: np.ndarray) -> None:
        """Drop the samples that a mask marks. Nothing else about them will be checked."""
        self.ignored = int(np.count_nonzero(ignored))
        if self.ignored:
            self._kept = (~ignored).reshape(-1).nonzero()[0]
            self.y_true, self.y_pred = map(self.kept, (self.y_true, self.y_pred), _NAMES)
            self.w = None if self.w is None else self.kept(self.w, "w")

    def kept(self, values: Any, argument: str) -> Any:
        """The part of a whole column that is for samples that are not ignored."""
        rows = self._kept
        if rows is None or isinstance(values, str) or not isinstance(values, Sized):
            return values
        if isinstance(values, Mapping):
            return {name: self.kept(column, argument) for name, column in values.items()}
        check_lengths(**{"y_true": range(len(rows) + self.ignored), argument: values})
        if isinstance(values, list | tuple):
            return [values[row] for row in rows.tolist()]
        if hasattr(values, "iloc") or hasattr(values, "to_pylist"):
            return values.take(rows)  # type: ignore[attr-defined]
        if hasattr(values, "to_arrow"):
            return values[rows]  # type: ignore[index]
        return as_array(values).take(rows, axis=0)

    def check(self, check: Callable[[Any, Any, Any], T]) -> T:
        """`check` of the columns, with a refusal naming the place that the value had."""
        try:
            return check(self.y_true, self.y_pred, self.w)
        except RowError as error:
            row = error.row if self._kept is None else self._kept.item(error.row)
            raise _placed(RowError(row, error.argument, error.reason), self.shape) from None


_NAMES = "y_true", "y_pred"


def _placed(error: RowError, shape: Shape) -> RowError:
    """From an error that numbers the samples, one that names the row and the place in it."""
    if not shape:
        return error
    row, *place = map(int, np.unravel_index(error.row, shape))
    return RowError(row, error.argument, f"at {place}, {error.reason}")


def axes_of(values: Any) -> int:
    """How many axes an array has, or nested lists going by their first items."""
    if isinstance(values, list | tuple):
        return 1 + (axes_of(values[0]) if values else 0)
    return 0 if type(values) is int else len(getattr(values, "shape", ()))


def _squeezed(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)


def _array(values: Any, argument: str) -> np.ndarray:
    try:
        if isinstance(values, list | tuple) and values and hasattr(values[0], "requires_grad"):
            values = list(map(as_array, values))
        return as_array(values)
    except ValueError:
        raise ValueError(
            f"the rows of {argument} differ in length: join them end to end, or pad them with a "
            "label that is ignored, as in ignore=-100"
        ) from None


def refuse_class_axis(class_axis: int | None) -> None:
    if class_axis is not None:
        raise TypeError(
            "class_axis is for a score for each class: use MulticlassEvaluator, or leave it out "
            "and give one prediction for each label"
        )


def paired(y_true: Any, y_pred: Any) -> Given:
    """For one prediction for each label. Axes of length 1 do not matter."""
    if axes_of(y_true) < 2:
        return Given(y_true, y_pred)
    trues, predictions = _array(y_true, "y_true"), _array(y_pred, "y_pred")
    if trues.shape[1:] == (1,):
        return Given(trues, y_pred)
    if _squeezed(trues.shape) != _squeezed(predictions.shape):
        raise ValueError(
            f"y_true has shape {trues.shape} and y_pred {predictions.shape}: expected one "
            "prediction for each label; for a score for each class, use MulticlassEvaluator"
        )
    predictions = predictions.reshape(trues.shape)
    if trues.ndim == 2 and trues.size and _sum_to_one(trues) and _sum_to_one(predictions):
        raise ValueError(
            "each row of y_true and of y_pred sums to 1, as if their columns were classes: use "
            "MulticlassEvaluator, or flatten both if each value is a sample"
        )
    return Given(trues.reshape(-1), predictions.reshape(-1), trues.shape)


def _sum_to_one(table: np.ndarray) -> bool:
    if table.dtype.kind not in "biuf" or not 0 <= table[0].min() <= table[0].max() <= 1:
        return False
    return bool((abs(table.sum(axis=1, dtype=np.float64) - 1) < 0.02).all())


def _axis(shape: Shape, class_axis: int | None, fitting: list[int], y_true: Shape) -> int:
    """The axis of the classes, of those `fitting` the shape of the labels."""
    shapes = f"y_true has shape {y_true} and y_pred {shape}"
    if class_axis is not None:
        axis = operator.index(class_axis)
        if axis + len(shape) * (axis < 0) not in fitting:
            raise ValueError(f"{shapes}, so the classes cannot be along class_axis={axis}")
        return axis
    fitting = [axis for axis in fitting if axis]
    if not fitting:
        raise ValueError(
            f"{shapes}: expected y_pred to have one more axis, with a score for each class"
        )
    if len(fitting) > 1:
        raise ValueError(
            f"{shapes}, so the classes could be along axis {' or '.join(map(str, fitting))}: "
            f"say which, as in class_axis={fitting[0]}"
        )
    return fitting[0]


def _table(array: np.ndarray, axis: int) -> tuple[np.ndarray, Shape]:
    """A row for each sample, and the shape that the samples had."""
    array = np.moveaxis(array, axis, -1)
    shape = array.shape[:-1]
    return array.reshape(math.prod(shape), array.shape[-1]), shape if len(shape) > 1 else ()


def tabled(y_true: Any, y_pred: Any, class_axis: int | None, width: int) -> Given:
    """For labels and predictions that both have an axis of classes, `width` long unless 0."""
    if axes_of(y_true) < 3 and class_axis in (None, 1, -1):
        return Given(y_true, y_pred)
    trues, scores = _array(y_true, "y_true"), _array(y_pred, "y_pred")
    if trues.shape != scores.shape:
        raise ValueError(f"y_true has shape {trues.shape} and y_pred {scores.shape}: expected one")
    axes = list(range(scores.ndim))
    fitting = [axis for axis in axes if scores.shape[axis] == width] or axes
    axis = _axis(scores.shape, class_axis, fitting, trues.shape)
    return Given(_table(trues, axis)[0], *_table(scores, axis))


def scored(y_true: Any, y_pred: Any, class_axis: int | None, classes: list[Label]) -> Given:
    """For a score for each class. The labels may be one-hot."""
    if axes_of(y_true) < 2 and class_axis is None:
        return Given(y_true, y_pred)
    trues = _array(y_true, "y_true")
    is_named = axes_of(y_pred) < 2 or named_columns(y_pred) is not None
    if is_named and trues.shape[1:] in ((), (1,)):
        return Given(trues, y_pred)
    scores = y_pred if is_named else _array(y_pred, "y_pred")
    if (trues.ndim == 2 and is_named) or trues.shape == np.shape(scores):
        given = tabled(trues, scores, class_axis, len(classes))
        try:
            names = list(named_columns(y_true) or classes or named_columns(y_pred) or ())
            given.y_true = marked(given.y_true, names)
        except RowError as error:
            raise _placed(error, given.shape) from None
        return given
    shape, wanted = np.shape(scores), _squeezed(trues.shape)
    fitting = [at for at in range(len(shape)) if _squeezed(shape[:at] + shape[at + 1 :]) == wanted]
    fitting = [axis for axis in fitting if shape[axis] > 1]
    return Given(trues.reshape(-1), *_table(scores, _axis(shape, class_axis, fitting, trues.shape)))


def marked(table: np.ndarray, names: list[Any]) -> np.ndarray:
    """The class that each one-hot row marks. With no `names`, classes are 0, 1, 2 and so on."""
    if names and table.shape[1] != len(names):
        raise ValueError(
            f"y_true has rows of {table.shape[1]:,}, but there are {len(names):,} classes: "
            "expected a label for each sample, or one-hot rows"
        )
    marks = table == 1
    is_sound = (marks.sum(axis=1) == 1) & (marks | (table == 0)).all(axis=1)
    if not is_sound.all():
        row = int(is_sound.argmin())
        raise RowError(
            row,
            "y_true",
            f"{table[row].tolist()!r:.60} is not one-hot: for several labels a sample, use "
            "MultilabelEvaluator; for soft labels, take their argmax; and if y_pred holds "
            "predicted labels, use ConfusionMatrix",
        )
    columns: np.ndarray = marks.argmax(axis=1)
    return np.array(list(map(as_label, names)), object).take(columns) if names else columns


def is_column(value: Any) -> bool:
    """Whether what should be one label is several."""
    return axes_of(value) > 0 and len(value) > 1
