"""Checking what callers log, one event or one batch at a time, into plain tuples."""

import math
import reprlib
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from streameval.inputs.columns import check_row, number_column
from streameval.inputs.labels import BinaryLabels
from streameval.inputs.times import Time, format_time
from streameval.inputs.values import as_number, as_weight
from streameval.monitor.intake.frames import as_lists
from streameval.monitor.labels import UNKNOWN, Labels, ManyLabels
from streameval.monitor.limits import (
    MAX_AHEAD,
    MAX_ID_LENGTH,
    MAX_MODELS,
    MAX_TAGS,
    check_id,
    check_name,
    check_tag,
    check_time,
)

Tags: TypeAlias = tuple[tuple[str, str], ...]
# id, y_pred, t, model, tags, w. With many classes, y_pred is a class and its confidence, or NaN.
Prediction: TypeAlias = tuple[str, Any, float, str, Tags, float]
Label: TypeAlias = tuple[str, Any, float]  # id, y_true, t
Event = TypeVar("Event", Prediction, Label)

# Each field with its default. The first two of each kind are required.
PREDICTION: dict[str, Any] = dict.fromkeys(
    ("id", "y_pred", "t", "model", "tags", "w", "confidence")
)
PREDICTION |= {"model": "default", "w": 1.0}
_LABEL = {"id": None, "y_true": None, "t": None}
_REMEMBERED_TAGS = 10_000
_NUMPY_FLOATS = frozenset({np.float64, np.float32})
_FLOATS = _NUMPY_FLOATS | {float}
_SCORES = (dict, list, tuple, Mapping)
_PLAIN = frozenset({int, str})
_WHOLE = frozenset({bool, np.int64, np.bool_})


class Checker:
    """Checks events against what is known of the monitor they are for.

    With `slice_by`, only those tags are kept, in that order; with None, all are. A label that
    `labels` has yet to learn is passed on, and learned when it is stored.
    """

    def __init__(
        self,
        slice_by: Sequence[str] | None = None,
        labels: Labels | None = None,
        pos_label: Any = None,
        neg_label: Any = None,
    ) -> None:
        self._slice_by = None if slice_by is None else tuple(slice_by)
        self._labels = labels or Labels()
        self._codes = self._labels.codes
        self._has_classes = isinstance(labels, ManyLabels)
        self._positive_score = BinaryLabels(pos_label, neg_label).score
        self._untagged = self._check_tags({})
        self._known_tags: dict[tuple[Any, ...], Tags] = {}
        self._known_models: set[str] = set()

    def prediction(
        self, id: Any, y_pred: Any, t: Time, model: Any, tags: Any, w: Any, confidence: Any = None
    ) -> Prediction:
        # This runs in the caller's request, so the usual types skip the calls.
        if type(id) is int:
            id = str(id)
        if not (type(id) is str and 0 < len(id) <= MAX_ID_LENGTH and id.isprintable()):
            id = check_id(id)
        if self._has_classes:
            y_pred = self._top_class(y_pred, confidence)
        else:
            if type(y_pred) in _NUMPY_FLOATS:
                y_pred = float(y_pred)
            if type(y_pred) is not float or y_pred != y_pred:
                y_pred = self._score(y_pred)
            if confidence is not None:
                self._confidence(confidence)
        if type(model) is not str or model not in self._known_models:
            model = self._model(model)
        if type(w) is not float or w != 1.0:
            w = as_weight(w)
        seconds = time.time() if t is None else self._time(t)
        return id, y_pred, seconds, model, self._untagged if tags is None else self._tags(tags), w

    def label(self, id: Any, y_true: Any, t: Time) -> Label:
        if type(id) is int:
            id = str(id)
        if not (type(id) is str and 0 < len(id) <= MAX_ID_LENGTH and id.isprintable()):
            id = check_id(id)
        return id, self._label(y_true), time.time() if t is None else self._time(t)

    def predictions(self, frame: Any) -> list[Prediction]:
        """Every row of a batch, or a `RowError` for the first bad one."""
        ignored = () if self._has_classes else ("confidence",)
        columns = as_lists(frame, PREDICTION, self._slice_by or (), ignored)
        y_pred = self._top_class if self._has_classes else self._score
        checks = (
            check_id,
            y_pred,
            self._time,
            self._model,
            self._tags,
            as_weight,
            self._confidence,
        )
        return _check_rows(self.prediction, columns, checks)

    def labels(self, frame: Any) -> list[Label]:
        """Every row of a batch, or a `RowError` for the first bad one."""
        columns = as_lists(frame, _LABEL, ())
        return _check_rows(self.label, columns, (check_id, self._label, self._time))

    def _score(self, y_pred: Any) -> float:
        score = self._positive_score(y_pred)
        allowed = self._labels.allowed()
        if isinstance(y_pred, Mapping) and (len(y_pred) > 2 or y_pred.keys() - (allowed or y_pred)):
            raise ValueError(
                f"y_pred has scores for the classes {reprlib.repr(list(y_pred))}, but this monitor "
                "is binary: give the positive label's score, or a dict of its two labels. For many "
                "classes, create the monitor, and any client, with `classes`"
            )
        return score

    def _top_class(self, y_pred: Any, confidence: Any = None) -> tuple[Any, float]:
        """From a class, or from scores. A tie goes to the earlier of the declared classes or, if
        there are none, to the one that sorts first."""
        if type(y_pred) in _PLAIN or not (
            isinstance(y_pred, _SCORES) or getattr(y_pred, "ndim", False)
        ):
            if type(y_pred) in _FLOATS and y_pred % 1 > 0:
                raise ValueError(
                    f"y_pred {y_pred} is one score, but this monitor has many classes: give the "
                    "predicted class, with the score as `confidence`, or a score for each class"
                )
            if type(confidence) is not float or not 0 <= confidence <= 1:
                confidence = self._confidence(confidence)
            return self._class(y_pred), confidence
        declared = self._labels.allowed()
        if isinstance(y_pred, Mapping) and y_pred:
            known = y_pred.keys() <= self._codes.keys()
            names, scores = [*y_pred] if known else [*map(self._class, y_pred)], [*y_pred.values()]
            if set(map(type, scores)) != {float} or math.isnan(sum(scores)):
                scores = [as_number(score, "score") for score in scores]
            best = max(scores)
            top = names[scores.index(best)]
            if scores.count(best) > 1:
                tied = [name for name, score in zip(names, scores, strict=True) if score == best]
                top = min(tied, key=self._codes.__getitem__) if declared else min(tied)
            return self._class(top), best
        if not declared or len(y_pred) != len(declared):
            raise ValueError(
                f"y_pred has {len(y_pred)} scores: expected a class, a dict of scores by class, or "
                "a score for each of the declared `classes`"
            )
        row = number_column(y_pred, "y_pred")
        return declared[place := int(row.argmax())], row.item(place)

    def _confidence(self, confidence: Any) -> float:
        if confidence is None or (self._has_classes and confidence != confidence):
            return math.nan
        if not self._has_classes:
            raise ValueError("confidence goes with a class: it needs a monitor with `classes`")
        if not 0 <= (number := as_number(confidence, "confidence")) <= 1:
            raise ValueError(f"confidence {confidence!r} is not a probability: expected 0 to 1")
        return number

    def _time(self, t: Time) -> float:
        seconds = check_time(t)
        if seconds > time.time() + MAX_AHEAD:
            raise ValueError(
                f"time {t!r} is {format_time(seconds)}, over a day from now: an event cannot "
                "come from the future. Check the clock and the unit"
            )
        return seconds

    def _model(self, model: Any) -> str:
        name = check_name("model", model)
        if len(self._known_models) < MAX_MODELS:
            self._known_models.add(name)
        return name

    def _class(self, value: Any) -> Any:
        if type(value) in _WHOLE:
            value = int(value)
        is_known = type(value) in _PLAIN and value in self._codes
        return value if is_known else self._labels.check(value)

    def _label(self, y_true: Any) -> Any:
        return y_true if y_true is UNKNOWN else self._class(y_true)

    def _tags(self, tags: Any) -> Tags:
        if type(tags) is not dict:
            if tags is None:
                return self._untagged
            if not isinstance(tags, Mapping):
                raise TypeError(
                    f"tags {reprlib.repr(tags)}: expected a dict, as in {{'os': 'ios'}}"
                )
        if len(tags) > MAX_TAGS:
            raise ValueError(f"there are {len(tags)} tags: the limit is {MAX_TAGS}")
        names = self._slice_by
        values = tuple(tags.values() if names is None else map(tags.get, names))
        # The types are part of the key because True == 1, yet each is kept in its own form.
        key = (values, *map(type, values), *(tags if names is None else ()))
        try:
            return self._known_tags[key]
        except (KeyError, TypeError):
            checked = self._check_tags(tags)
        if len(self._known_tags) >= _REMEMBERED_TAGS:
            self._known_tags.clear()
        self._known_tags[key] = checked
        return checked

    def _check_tags(self, tags: Mapping[str, Any]) -> Tags:
        names = [check_name("tag", n) for n in tags] if self._slice_by is None else self._slice_by
        return tuple((name, check_tag(name, tags.get(name))) for name in names)


def _check_rows(
    check: Callable[..., Event],
    columns: dict[str, list[Any]],
    field_checks: Sequence[Callable[[Any], object]],
) -> list[Event]:
    events: list[Event] = []
    try:
        events.extend(map(check, *columns.values()))
    except (TypeError, ValueError):
        row = len(events)
        for (field, column), field_check in zip(columns.items(), field_checks, strict=True):
            check_row(field_check, column[row], row, field)
        raise
    return events
