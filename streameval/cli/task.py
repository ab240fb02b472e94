"""What the options of `evaluate` ask for: which evaluator, fed from which columns."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import streameval as se
from streameval.inputs.binding import Binding, Column, Names
from streameval.inputs.columns import RowError
from streameval.readers.blocks import InputError, quote
from streameval.readers.categories import Categories, Category, category
from streameval.readers.log import Batch, PredictionLog

_PROBABILITY = re.compile(r"0[.,]\d+")
_FRACTION = re.compile(r"[+-]?\d*([.,]\d+|([.,]\d+)?[eE]-\d+)")
_MISSING = {"na", "n/a", "#n/a", "<na>", "null", "none", "\\n", "?", "-"}
_TO_COMPARE = ". If each --score is a model's, use `streameval compare`"


class LateTextError(InputError):
    """A class in words, after earlier ones were counted as numbers."""


@dataclass
class Task:
    label: str
    scores: Sequence[str]
    pred: str | None
    weight: str | None
    by: Sequence[str]
    pos_label: str | None
    threshold: float | None

    def __post_init__(self) -> None:
        if bool(self.scores) == (self.pred is not None):
            raise ValueError("give either --score COLUMN or, for predicted labels, --pred COLUMN")
        self._positive = None if self.pos_label is None else category(self.pos_label)
        # An evaluator's classes are all numbers or all text, so 1, 2 and "3+" are all text.
        self.as_text = self._has_counted = False
        self.spellings: set[str] = set()
        self._classes: dict[Category, str] = {}
        self._read_scores()
        if self.label in (self.pred, *self.scores):
            option = "--score" if self.scores else "--pred"
            raise ValueError(
                f"--label and {option} both name the column {self.label!r}: "
                f"give {option} the column that the model wrote"
            )
        by = self.by[0] if len(self.by) == 1 else self.by
        self._binding = Binding(self._new_evaluator(), self.label, self._y_pred(), self.weight, by)

    def _y_pred(self) -> Names:
        return self._classes or (self.scores[0] if self.pred is None else self.pred)

    def _read_scores(self) -> None:
        if len(self.scores) != 1 and (self.pos_label, self.threshold) != (None, None):
            raise ValueError(
                "--pos-label and --threshold go with a single --score; with --pred or several "
                f"scores, each class is shown against the rest{_TO_COMPARE * bool(self.scores)}"
            )
        if len(self.scores) > 1:
            self._bind_classes()

    def _bind_classes(self) -> None:
        pairs = [score.partition("=") for score in self.scores]
        self.as_text = any(isinstance(category(name), str) for name, _, _ in pairs)
        for name, _, column in pairs:
            label = str(category(name)) if self.as_text else category(name)
            if label in self._classes:
                raise ValueError(f"--score names the class {name!r} twice: give each class once")
            self._classes[label] = column or name
        # Sorted, so that the order of the options decides no tie and stops no merge.
        self._classes = dict(sorted(self._classes.items()))
        self.scores = list(self._classes.values())

    def options(self) -> dict[str, Any]:
        """What must agree between shards, named as a refusal to merge them will put it."""
        return {
            "--label columns": self.label,
            "--score columns": list(self.scores),
            "--pred columns": self.pred,
            "--weight columns": self.weight,
            "--by columns": list(self.by),
            "positive labels": self._positive,
            "thresholds": self.threshold,
        }

    def new_state(self) -> Any:
        return se.Grouped(self._new_evaluator()) if self.by else self._new_evaluator()

    def _new_evaluator(self) -> Any:
        if self.pred is not None:
            return se.ConfusionMatrix()
        if self._classes:
            return se.MulticlassEvaluator(classes=list(self._classes))
        return se.BinaryEvaluator(threshold=self.threshold, pos_label=self._positive)

    def open(self, path: str, encoding: str, *, identify: bool) -> PredictionLog:
        columns = self._binding.columns()
        return PredictionLog(
            path,
            categories=[x.name for x in columns if x.holds in ("label", "key")],
            numbers=[x.name for x in columns if x.holds in ("number", "score")],
            required=self._binding.names("y_true", "y_pred"),
            encoding=encoding,
            identify=identify,
        )

    def update(self, state: Any, batch: Batch, file: str) -> None:
        try:
            self._update(state, batch)
        except RowError as error:
            column = self._column_of(error, batch)
            refusal = InputError(self._reason(error, batch), int(batch.rows[error.row]), column)
        except InputError as error:
            refusal = error
        except ValueError as error:
            refusal = InputError(str(error))
        else:
            return
        refusal.file = file
        raise refusal

    def _update(self, state: Any, batch: Batch) -> None:
        labels = batch.categories[self.label]
        _refuse(labels, "y_true", "NaN is not a label: leave the cell blank", _is_nan)
        if self.pred is not None:
            self._check_predictions(batch.categories[self.pred], labels)
        self._binding.feed(state, partial(self._read, batch))
        self._has_counted = True

    def _check_predictions(self, predictions: Categories, labels: Categories) -> None:
        _refuse(predictions, "y_pred", "NaN is not a label: leave the cell blank", _is_nan)
        if not any(map(_is_probability, labels.values)):
            reason = "this looks like a score, not a predicted label: use --score"
            _refuse(predictions, "y_pred", reason, _is_probability)
        self.spellings |= {str(x) for x in (*labels.values, *predictions.values) if x in (0, 1)}
        if not self.as_text and (labels.has_text() or predictions.has_text()):
            self.as_text = True
            if self._has_counted:
                raise LateTextError(
                    "classes in words follow classes that are numbers, and a pipe cannot be read "
                    "again to take them all as text: save it to a file first"
                )

    def _read(self, batch: Batch, column: Column) -> Any:
        if column.holds in ("number", "score"):
            return batch.numbers[column.name]
        values = batch.categories[column.name]
        if column.holds == "key":
            return values.column(_as_key)
        return values.column(str) if self.as_text else values.column()

    def _reason(self, error: RowError, batch: Batch) -> str:
        """An evaluator takes every label it refuses for a class; a file has likelier causes."""
        labels = batch.categories[self.label]
        label = labels.values[labels.codes[error.row]]
        named = set(map(str, self._classes))
        if error.argument == "y_true" and named and named.isdisjoint(map(str, labels.values)):
            return error.reason + _TO_COMPARE * (len(set(labels.values) - {""}) <= 2)
        if error.argument != "y_true" or not self.scores or not isinstance(label, str):
            return error.reason
        if (
            _FRACTION.fullmatch(label)
            and len(self.scores) == 1
            and np.isin(batch.numbers[self.scores[0]], (-1, 0, 1)).all()
        ):
            return f"{quote(label)} looks like a score, not a label: swap --label and --score"
        # Among other words, with no class named yet, "None" may well be a class.
        all_words = all(isinstance(value, str) for value in labels.values)
        if label.lower() in _MISSING and (self._classes or self.pos_label or not all_words):
            return f"{label!r} looks like a missing value: leave the cell blank to skip the row"
        return error.reason

    def _column_of(self, error: RowError, batch: Batch) -> str | None:
        names = self._binding.names(error.argument)
        if error.argument == "y_pred" and self.pred is None:
            return names[int(np.isnan([batch.numbers[x][error.row] for x in names]).argmax())]
        return ", ".join(names)


def _as_key(value: Category) -> Category | None:
    return None if value in ("", "nan") else value


def _is_nan(value: Category) -> bool:
    return isinstance(value, str) and value.lower() == "nan"


def _is_probability(value: Category) -> bool:
    return isinstance(value, str) and bool(_PROBABILITY.fullmatch(value))


def _refuse(
    column: Categories, argument: str, reason: str, is_bad: Callable[[Category], bool]
) -> None:
    if (bad := column.where(is_bad)) is not None and bad.any():
        raise RowError(int(bad.argmax()), argument, reason)
