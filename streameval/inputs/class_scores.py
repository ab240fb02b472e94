"""Checking the scores of many classes, and finding the class that each one is for."""

import reprlib
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from streameval.inputs.batch import ClassScores
from streameval.inputs.codes import number_dicts
from streameval.inputs.columns import (
    RowError,
    as_array,
    check_lengths,
    check_row,
    checked,
    number_column,
)
from streameval.inputs.labels import ClassLabels, check_count, padding_advice
from streameval.inputs.values import Label, as_label, as_number, listed

_as_score = partial(as_number, name="score")


def position_labels(labels: ClassLabels, width: int) -> list[Label]:
    """The classes that a row of so many scores is for."""
    if labels.declared is not None:
        if width != len(labels.declared):
            raise ValueError(
                f"y_pred has {width:,} scores for each sample, but {len(labels.declared):,} "
                f"classes are declared: {listed(labels.declared)}"
            )
        return list(labels.declared)
    if width < 2:
        raise ValueError(
            f"y_pred has {width} scores for each sample: expected one for each class; "
            "for a single score, use BinaryEvaluator"
        )
    if isinstance(labels.example, str):
        raise ValueError(
            f"y_pred does not say which score is for {labels.example!r}: name its columns, as in "
            "MulticlassEvaluator(classes=model.classes_), or give {label: score}"
        )
    check_count(width)
    return list(range(width))


def check_has_column(label: Label, width: int) -> Label:
    if label not in range(width):
        raise ValueError(
            f"label {label!r} has no score, as the columns stand for classes 0 to {width - 1}: "
            "name them, as in MulticlassEvaluator(classes=model.classes_)" + padding_advice(label)
        )
    return label


def check_column_names(names: list[Label], trues: list[Label]) -> None:
    if len(trues) > 1 and set(names).isdisjoint(trues):
        raise ValueError(
            f"no column of y_pred ({listed(names)}) is named after a label ({listed(trues)}): "
            "name each column after its class"
        )


def score_dict(labels: ClassLabels, true: Label, y_pred: Any) -> dict[Label, float]:
    """One sample's scores by class."""
    if hasattr(y_pred, "index") and hasattr(y_pred, "to_dict"):  # A row of a pandas frame.
        y_pred = y_pred.to_numpy() if _is_unnamed(list(y_pred.index)) else y_pred.to_dict()
    if isinstance(y_pred, Mapping):
        return _checked_dict(labels, y_pred)
    row = as_array(y_pred.as_py() if hasattr(y_pred, "as_py") else y_pred)
    if row.shape[:-1] not in ((), (1,)) or not row.ndim:
        raise TypeError(
            f"y_pred is {reprlib.repr(y_pred)}: expected {{label: score}} or a row of scores; "
            "for a predicted label, use ConfusionMatrix, and for a batch, update_many()"
        )
    names = position_labels(labels, row.size)
    if labels.declared is None:
        check_has_column(true, row.size)
    return dict(zip(names, map(_as_score, row.ravel().tolist()), strict=True))


def _checked_dict(labels: ClassLabels, scores: Any) -> dict[Label, float]:
    if not isinstance(scores, Mapping):
        raise TypeError(f"{reprlib.repr(scores)} is not {{label: score}}, as other rows are")
    if not scores:
        raise ValueError(
            "y_pred is empty, so no class is predicted: leave out samples that a model "
            "has not scored"
        )
    return {labels.check(label): _as_score(score) for label, score in scores.items()}


def score_table(labels: ClassLabels, y_pred: Any) -> ClassScores:
    """A batch's scores."""
    if (columns := named_columns(y_pred)) is not None:
        return _from_columns(labels, columns)
    if hasattr(y_pred, "null_count"):
        y_pred = from_arrow(y_pred.to_arrow() if hasattr(y_pred, "to_arrow") else y_pred)
        if isinstance(y_pred, dict):
            return _from_columns(labels, y_pred)
    if not isinstance(y_pred, list | tuple):
        y_pred = as_array(y_pred)
        if y_pred.dtype.kind == "O" and y_pred.ndim == 1:
            y_pred = y_pred.tolist()
    if isinstance(y_pred, list | tuple):
        if not y_pred or isinstance(y_pred[0], Mapping):
            return _from_dicts(labels, list(y_pred))
        y_pred = _stacked(y_pred)
    return _from_array(labels, y_pred)


def _is_unnamed(names: list[Any]) -> bool:
    return names == list(range(len(names)))


def named_columns(y_pred: Any) -> dict[Any, Any] | None:
    """The columns of a dict, or of a frame that has names for them."""
    if isinstance(y_pred, Mapping):
        return dict(y_pred)
    names = getattr(y_pred, "column_names" if hasattr(y_pred, "num_rows") else "columns", None)
    if names is None or _is_unnamed(names := list(names)):
        return None
    if len(set(names)) < len(names):
        raise ValueError(f"y_pred has two columns of one name, among {listed(names)}")
    return {name: y_pred[name] for name in names}


def from_arrow(column: Any) -> Any:
    """Structs as named columns, lists of one length as a table, and anything else as rows."""
    column = column.combine_chunks() if hasattr(column, "combine_chunks") else column
    kind = str(column.type)
    if kind.startswith("struct"):
        return dict(zip([field.name for field in column.type], column.flatten(), strict=True))
    if kind.startswith("map"):
        return column.to_pylist(maps_as_pydicts="strict")
    if "list<" in kind and len(column) and not column.null_count:
        lengths = np.asarray(column.value_lengths())
        if lengths.min() == lengths.max():
            return np.asarray(column.flatten()).reshape(len(column), -1)
    return column.to_pylist()


def _stacked(rows: Any) -> np.ndarray:
    if hasattr(rows[0], "requires_grad"):
        rows = list(map(as_array, rows))
    try:
        return as_array(rows)
    except ValueError:
        shapes = [np.shape(np.array(row, object)) for row in rows]
        row = next((row for row, shape in enumerate(shapes) if shape != shapes[0]), 0)
        reason = f"{reprlib.repr(rows[row])} is not a row of scores as long as the first"
        raise RowError(row, "y_pred", reason) from None


def _from_array(labels: ClassLabels, table: np.ndarray) -> ClassScores:
    if table.shape == (0,):
        return _from_dicts(labels, [])
    if table.ndim != 2:
        raise ValueError(
            f"y_pred has shape {table.shape}: expected a row of scores for each sample; "
            "for predicted labels, use ConfusionMatrix"
        )
    names = position_labels(labels, table.shape[1])
    try:
        values = number_column(table.reshape(-1), "y_pred", _as_score).reshape(table.shape)
    except RowError as error:
        raise RowError(error.row // table.shape[1], "y_pred", error.reason) from None
    return ClassScores(names, values, None, by_position=True)


def _from_columns(labels: ClassLabels, columns: dict[Any, Any]) -> ClassScores:
    if not columns:
        raise ValueError("y_pred has no columns: expected one for each class")
    names = [labels.check(column_label(labels, name)) for name in columns]
    if len(set(names)) < len(names):
        raise ValueError(f"y_pred has two columns for one class, among {listed(columns)}")
    if labels.declared is not None and len(names) < len(labels.declared):
        raise ValueError(
            f"y_pred has no column for {listed(x for x in labels.declared if x not in names)}: "
            "expected one for each declared class"
        )
    errors, values = [], {}
    for name, column in zip(names, columns.values(), strict=True):
        try:
            values[f"y_pred[{name!r}]"] = number_column(column, "y_pred", _as_score)
        except RowError as error:
            errors.append(RowError(error.row, "y_pred", f"{error.reason} for class {name!r}"))
    if errors:
        raise min(errors, key=lambda error: error.row)
    check_lengths(**values)
    return ClassScores(names, np.column_stack(list(values.values())), None)


def column_label(labels: ClassLabels, name: Any) -> Label:
    """Polars and Arrow name columns in text, even where the classes are numbers."""
    label = as_label(name)
    if isinstance(label, str) and isinstance(labels.example, int):
        return int(label) if label.removeprefix("-").isdecimal() else label
    return label


def _from_dicts(labels: ClassLabels, rows: list[Any]) -> ClassScores:
    if set(map(type, rows)) <= {dict} and all(rows):
        codes, values, keys = number_dicts(rows, max(map(len, rows), default=0))
        if not (values.size and np.isnan(values.min())):
            names = checked(codes, keys, "y_pred", labels.check)
            if len(set(names)) == len(names):
                return ClassScores(names, values, codes)
    check = partial(_checked_dict, labels)
    return _from_dicts(labels, [check_row(check, x, row, "y_pred") for row, x in enumerate(rows)])
