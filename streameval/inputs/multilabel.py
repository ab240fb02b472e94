"""The input of a multilabel evaluator: for each label, whether a sample has it, and a score.

A *mark* is 1 for a label that a sample has, 0 for one that it lacks, and `UNKNOWN`.
"""

from __future__ import annotations

import json
import math
import reprlib
from collections.abc import Callable, Collection, Mapping, Set
from functools import partial
from itertools import filterfalse
from typing import Any

import numpy as np

from streameval.inputs.batch import Batch, ClassScores, Rows
from streameval.inputs.checker import Sample
from streameval.inputs.class_scores import column_label, from_arrow, named_columns
from streameval.inputs.classes import ClassChecker
from streameval.inputs.codes import number_dicts
from streameval.inputs.columns import (
    RowError,
    as_array,
    check_all,
    check_lengths,
    check_row,
    weight_column,
)
from streameval.inputs.ignoring import IGNORED, Ignoring
from streameval.inputs.labels import ClassLabels, check_count
from streameval.inputs.values import Label, as_number, as_weight, listed, unwrapped

UNKNOWN = -1

Table = tuple[list[Any] | None, np.ndarray]  # The names of the columns if they have any, and rows.


class Marks:
    """A column of marks by label. Its `tolist` has an ignored value for those that are unknown."""

    def __init__(self, marks: ClassScores, unknown: Any) -> None:
        self.marks = marks
        self._unknown = unknown

    def __len__(self) -> int:
        return len(self.marks)

    def __getitem__(self, rows: Rows) -> Marks:
        return Marks(self.marks[rows], self._unknown)

    def tolist(self) -> list[dict[Label, Any]]:
        return [_spelled(row, self._unknown) for row in self.marks.tolist()]


def _spelled(marks: dict[Label, Any], unknown: Any) -> dict[Label, Any]:
    if UNKNOWN not in marks.values():
        return marks
    return {label: unknown if mark == UNKNOWN else mark for label, mark in marks.items()}


def table_or_rows(values: Any, argument: str) -> Table | list[Any]:
    """A table, if the rows are of numbers and all have one length, or if it came as columns."""
    if hasattr(values, "null_count") and named_columns(values) is None:
        values = from_arrow(values.to_arrow() if hasattr(values, "to_arrow") else values)
    if (columns := named_columns(values)) is not None:
        arrays = {f"{argument}[{name!r}]": as_array(column) for name, column in columns.items()}
        if not arrays or any(array.ndim != 1 for array in arrays.values()):
            raise TypeError(
                f"{argument} is {reprlib.repr(values)}: expected a column for each label; for one "
                "sample, use update()"
            )
        check_lengths(**arrays)
        is_plain = all(array.dtype.kind in "biuf" for array in arrays.values())
        return list(columns), np.stack(list(arrays.values()), 1, dtype=None if is_plain else object)
    if isinstance(values, list | tuple):
        try:
            is_named = not values or isinstance(values[0], Mapping | Set | str)
            table = np.empty(0) if is_named else np.asarray(values)
        except (ValueError, TypeError, RuntimeError):  # Ragged rows, or tensors that NumPy refuses.
            return list(values)
        is_table = table.ndim == 2 and table.size and table.dtype.kind in "biuf"
        return (None, table) if is_table else list(values)
    table = as_array(values.toarray() if hasattr(values, "toarray") else values)
    if table.ndim == 1 and table.dtype.kind == "O":
        return table_or_rows(table.tolist(), argument)
    if table.ndim != 2:
        raise ValueError(
            f"{argument} has shape {table.shape}: expected a row, a dict or a set of labels for "
            "each sample; for one sample, use update()"
        )
    has_names = table.dtype.kind in "UO" and any(isinstance(x, str) for x in table[:1].flat)
    return table.tolist() if has_names or not table.size else (None, table)


class MultilabelChecker(ClassChecker):
    """A checked sample has a dict of marks and one of scores. A set's members score `present`."""

    def __init__(
        self, declared: dict[Label, int] | None, ignoring: Ignoring, present: float
    ) -> None:
        super().__init__(declared, False)
        self._ignoring = ignoring
        self._unknown = next(iter(ignoring.labels or ()), None)
        self._present = present

    def _mark(self, value: Any) -> int:
        value = value if type(value) is int else unwrapped(value)
        if isinstance(value, int | float) and value in (0, 1):
            return int(value)
        if self._ignoring.has(value):
            return UNKNOWN
        is_missing = value is None or (isinstance(value, float) and value != value)
        raise ValueError(
            f"{reprlib.repr(value)} is not 0 or 1: for unknown entries, set "
            f"ignore={[None] if is_missing else reprlib.repr(value)}; give label ids as a set; "
            "and if it is a score, swap the arguments, since y_true comes before y_pred"
        )

    def _name(self, rules: ClassLabels, name: Any) -> Label:
        if self.declared is not None and name not in self.declared:
            name = column_label(rules, name)
            if name not in self.declared:
                raise ValueError(
                    f"label {name!r} is not one of the declared labels, {listed(self.declared)}: "
                    "add it to `labels`"
                )
        return rules.check(name)

    def _positions(self, rules: ClassLabels, width: int) -> list[Label]:
        """The labels that a row of so many values is for."""
        if self.declared is not None and width != len(self.declared):
            raise ValueError(
                f"a row has {width:,} values, but {len(self.declared):,} labels are declared: "
                f"{listed(self.declared)}; give label ids as a set"
            )
        if self.declared is None and isinstance(rules.example, str):
            raise ValueError(
                f"a row does not say which value is for {rules.example!r}: name its columns, as "
                "in MultilabelEvaluator(labels=[...]), or give {label: value}"
            )
        check_count(width)
        rules.check(next(iter(self.declared or [0])))
        return list(self.declared or range(width))

    def _row(
        self, rules: ClassLabels, row: Any, *, is_truth: bool
    ) -> tuple[dict[Label, Any], bool]:
        """One sample's marks or scores by label, and whether they were given by position."""
        if type(row) is dict and (known := self._known_row(row, is_truth)) is not None:
            return known, False
        read: Callable[[Any], Any] = self._mark if is_truth else _score
        if hasattr(row, "to_dict"):  # A row of a pandas frame.
            row = row.to_numpy() if list(row.index) == list(range(len(row))) else row.to_dict()
        if isinstance(row, Mapping):
            return {self._name(rules, name): read(value) for name, value in row.items()}, False
        items = row.as_py() if hasattr(row, "as_py") else row
        if not isinstance(items, list | tuple | Set):
            items = as_array(items).tolist()
        if isinstance(items, Set) or (isinstance(items, list | tuple) and self._are_names(items)):
            value = 1 if is_truth else self._present
            return {self._name(rules, name): value for name in items}, False
        if not isinstance(items, list | tuple) or isinstance(
            items[0], list | tuple | Set | Mapping
        ):
            raise TypeError(
                f"{reprlib.repr(row)} is not a row, a dict or a set of labels: for a batch, use "
                "update_many(), and for one label a sample, MulticlassEvaluator"
            )
        return dict(zip(self._positions(rules, len(items)), map(read, items), strict=True)), True

    def _known_row(self, row: dict[Any, Any], is_truth: bool) -> dict[Label, Any] | None:
        """A dict of known labels and plainly sound values, which needs no check of each."""
        values = list(row.values())
        if not ({str, int} >= set(map(type, row)) and all(map(self.place_of, row))):
            return None
        types = set(map(type, values))
        if types <= {bool, int} and set(values) <= {0, 1}:
            return dict(zip(row, map(int if is_truth else float, values), strict=True))
        is_sound = types == {float} and not (is_truth or any(map(math.isnan, values)))
        return dict(row) if is_sound else None

    def _are_names(self, items: Collection[Any]) -> bool:
        return all(isinstance(item, str) and not self._ignoring.has(item) for item in items)

    def check_sample(self, y_true: Any, y_pred: Any, w: Any) -> Sample:
        """One of whose labels nothing is known is `IGNORED`."""
        rules = self.rules()
        marks, has_every_mark = self._row(rules, y_true, is_truth=True)
        is_blank = set(marks.values()) == {UNKNOWN}
        if is_blank and has_every_mark:
            return IGNORED
        scores, has_every_score = self._row(rules, y_pred, is_truth=False)
        if is_blank and marks.keys() >= scores.keys():  # Any other label is known to be absent.
            return IGNORED
        _check_columns(marks, has_every_mark, scores, has_every_score)
        self.check_room(marks, scores)
        return _spelled(marks, self._unknown), scores, as_weight(w)

    def ignored_among(self, y_true: Any, y_pred: Any) -> np.ndarray:
        """Which samples of a batch `check_sample` would ignore."""
        truth = table_or_rows(y_true, "y_true")
        if isinstance(truth, tuple):
            return np.asarray(self._ignoring.mask(truth[1]).all(axis=1))
        scores = table_or_rows(y_pred, "y_pred")
        if isinstance(scores, tuple):
            scores = [set(scores[0] or self.declared or range(scores[1].shape[1]))] * len(scores[1])
        check_lengths(y_true=truth, y_pred=scores)
        return np.array(list(map(self._is_ignored, truth, scores)), bool)

    def _is_ignored(self, y_true: Any, y_pred: Any) -> bool:
        try:
            return self.check_sample(y_true, y_pred, 1.0) is IGNORED
        except (TypeError, ValueError):  # `check` will name the row.
            return False

    def _column(self, rules: ClassLabels, values: Any, argument: str) -> ClassScores:
        """`by_position` says whether every row has a value for every label."""
        is_truth, given = argument == "y_true", table_or_rows(values, argument)
        if isinstance(given, list):
            read = partial(self._row, rules, is_truth=is_truth)
            rows = [check_row(read, row, at, argument) for at, row in enumerate(given)]
            for at, (row, by_position) in enumerate(rows):
                if by_position and rows[0][1] and len(row) != len(rows[0][0]):
                    reason = "its length differs from the first's: give label ids as a set"
                    raise RowError(at, argument, reason)
            dicts = [row for row, _ in rows]
            codes, table, names = number_dicts(dicts, max(map(len, dicts), default=0))
            table = table.astype(np.int8) if is_truth else table
            return ClassScores(names, table, codes, bool(rows) and all(row[1] for row in rows))
        columns, table = given
        if columns is None:
            names = self._positions(rules, table.shape[1])
        else:
            names = [self._name(rules, name) for name in columns]
            if len(set(names)) != len(self.declared or names):
                raise ValueError(
                    f"{argument} has the columns {listed(columns)}: expected one for each of "
                    f"{listed(self.declared or dict.fromkeys(names))}"
                )
        return ClassScores(names, self._values(table, names, argument), None, True)

    def _values(self, table: np.ndarray, names: list[Label], argument: str) -> np.ndarray:
        """A checked copy of a table. Values that are not plainly sound are read one by one."""
        is_truth, is_plain = argument == "y_true", table.dtype.kind in "biuf"
        if not is_plain:
            values, is_odd = np.empty(table.shape), np.ones(table.shape, bool)
        elif is_truth:
            values = (table == 1).view(np.int8)
            if self._ignoring.labels:
                values = values - self._ignoring.mask(table)
            is_odd = (values == 0) & (table != 0)
        else:
            values = np.array(table, np.float32 if table.dtype == np.float32 else np.float64)
            is_odd = values != values
        for row, column in zip(*is_odd.nonzero(), strict=True) if is_odd.any() else ():
            try:
                values[row, column] = (self._mark if is_truth else _score)(table[row, column])
            except (TypeError, ValueError) as error:
                reason = f"for label {names[column]!r}, {error}"
                raise RowError(int(row), argument, reason) from None
        return values.astype(np.int8, copy=False) if is_truth else values

    def check(self, y_true: Any, y_pred: Any, w: Any) -> Batch:
        rules = self.rules()
        marks, scores, weights = check_all(
            lambda: self._column(rules, y_true, "y_true"),
            lambda: self._column(rules, y_pred, "y_pred"),
            lambda: weight_column(w),
        )
        _check_columns(marks.names, marks.by_position, scores.names, scores.by_position)
        self.check_room(marks.names, scores.names)
        return Batch(Marks(marks, self._unknown), scores, weights)

    def learn(self, batch: Batch) -> None:
        self.admit_column(batch.y_true.marks)
        self.admit_column(batch.y_pred)

    def learn_sample(self, y_true: Any, y_pred: Any) -> None:
        for label in filterfalse(self.place_of, (*y_true, *y_pred)):
            self.admit(label)

    def width(self) -> int:
        return 2 * self.size()

    def pack(self, y_true: list[Any], y_pred: list[Any], w: list[float]) -> list[bytes]:
        """JSON, in which each dict is a sorted list of pairs, since its keys may be numbers."""
        marks = [sorted(row.items()) for row in y_true]
        scores = [sorted((label, x + 0.0) for label, x in row.items()) for row in y_pred]
        return [json.dumps([marks, scores, w]).encode()]

    def unpack(self, parts: list[memoryview]) -> tuple[Any, Any, Any]:
        marks, scores, w = super().unpack(parts)
        return list(map(dict, marks)), list(map(dict, scores)), w


def _score(value: Any) -> float:
    return value if type(value) is float and value == value else as_number(value, "score")


def _check_columns(
    marked: Collection[Label],
    has_every_mark: bool,
    scored: Collection[Label],
    has_every_score: bool,
) -> None:
    """A row or a table has every label, so the other argument can have no other."""
    for argument, ours, theirs in [("y_true", marked, scored)] * has_every_mark + [
        ("y_pred", scored, marked)
    ] * has_every_score:
        if missing := set(theirs).difference(ours):
            raise ValueError(
                f"{argument} has no column for {listed(sorted(missing))}, only for {listed(ours)}: "
                "give y_true and y_pred the same labels"
            )
