"""Checking what callers log, one event or one batch at a time, into plain tuples."""

import re
import reprlib
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any, TypeAlias, TypeVar

import numpy as np

from streameval.inputs.columns import RowError, as_column, check_row
from streameval.inputs.labels import BinaryLabels
from streameval.inputs.times import Time, format_time, parse_times
from streameval.inputs.values import as_label, as_weight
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
Prediction: TypeAlias = tuple[str, float, float, str, Tags, float]  # id, y_pred, t, model, tags, w
Label: TypeAlias = tuple[str, Any, float]  # id, y_true, t
Event = TypeVar("Event", Prediction, Label)

# Each field with its default. The first two of each kind are required.
_PREDICTION = {"id": None, "y_pred": None, "t": None, "model": "default", "tags": None, "w": 1.0}
_LABEL = {"id": None, "y_true": None, "t": None}
_USUAL_NAMES = {
    "t": re.compile(r"(.*[_ ])?(ts|time|timestamp|date|datetime|at)", re.IGNORECASE),
    "w": re.compile(r"(sample[_ ])?weights?", re.IGNORECASE),
    "model": re.compile(r"model([_ ](id|name|version))?", re.IGNORECASE),
}
_LABELS_HAVE_NO_MODEL = (
    "a label applies to every model that scored its id. Leave the model out, and use ids of "
    "their own for models that predict different things"
)
_REMEMBERED_TAGS = 10_000
_NUMPY_FLOATS = frozenset({np.float64, np.float32})
_WHOLE = frozenset({int, bool, np.int64, np.bool_})


class Checker:
    """Checks events against what is known of the monitor they are for.

    With `slice_by`, only those tags are kept, in that order; with None, all are. With `classes`,
    a label must be one of its keys and becomes the value; with None, any label is passed on.
    """

    def __init__(
        self,
        slice_by: Sequence[str] | None = None,
        classes: Mapping[Any, int] | None = None,
        pos_label: Any = None,
        neg_label: Any = None,
    ) -> None:
        self._slice_by = None if slice_by is None else tuple(slice_by)
        self._classes = classes
        self._positive_score = BinaryLabels(pos_label, neg_label).score
        self._untagged = self._check_tags({})
        self._known_tags: dict[tuple[Any, ...], Tags] = {}
        self._known_models: set[str] = set()

    def prediction(
        self, id: Any, y_pred: Any, t: Time, model: Any, tags: Any, w: Any
    ) -> Prediction:
        # This runs in the caller's request, so the usual types skip the calls.
        if type(id) is int:
            id = str(id)
        if not (type(id) is str and 0 < len(id) <= MAX_ID_LENGTH and id.isprintable()):
            id = check_id(id)
        if type(y_pred) in _NUMPY_FLOATS:
            y_pred = float(y_pred)
        if type(y_pred) is not float or y_pred != y_pred:
            y_pred = self._score(y_pred)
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
        return id, self._class(y_true), time.time() if t is None else self._time(t)

    def predictions(self, frame: Any) -> list[Prediction]:
        """Every row of a batch, or a `RowError` for the first bad one."""
        columns = _columns(frame, _PREDICTION, self._slice_by or ())
        checks = (check_id, self._score, self._time, self._model, self._tags, as_weight)
        return _check_rows(self.prediction, columns, checks)

    def labels(self, frame: Any) -> list[Label]:
        """Every row of a batch, or a `RowError` for the first bad one."""
        columns = _columns(frame, _LABEL, ())
        return _check_rows(self.label, columns, (check_id, self._class, self._time))

    def _score(self, y_pred: Any) -> float:
        score = self._positive_score(y_pred)
        if isinstance(y_pred, Mapping) and (
            len(y_pred) > 2 or (self._classes and not y_pred.keys() <= self._classes.keys())
        ):
            raise ValueError(
                f"y_pred has scores for the classes {reprlib.repr(list(y_pred))}, but a monitor is "
                "binary: give the positive label's score, or a dict of its two labels"
            )
        return score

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

    def _class(self, y_true: Any) -> Any:
        label = int(y_true) if type(y_true) in _WHOLE else as_label(y_true)
        if self._classes is None:
            return label
        if label not in self._classes:
            raise ValueError(
                f"label {reprlib.repr(label)} is not one of {list(self._classes)}: other labels "
                "need a monitor created with pos_label and neg_label"
            )
        return self._classes[label]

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
        # The types are part of the key because True == 1, yet they name different slices.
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


def count_rows(frame: Any) -> int:
    """How many events a batch stands for, even a malformed one."""
    if isinstance(frame, Mapping):
        return max((len(c) for c in frame.values() if not _is_single(c)), default=1)
    return len(frame) if hasattr(frame, "__len__") else 1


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


def _columns(
    frame: Any, fields: Mapping[str, Any], tag_names: Sequence[str]
) -> dict[str, list[Any]]:
    """A list for each field, from a data frame, a dict of columns or a list of dicts."""
    tag_names = [name for name in tag_names if name not in fields]
    if isinstance(frame, list | tuple):
        rows, given = len(frame), _from_records(frame, fields, tag_names)
    else:
        rows, given = count_rows(frame), _from_frame(frame, [*fields, *tag_names])
    columns = {name: given.get(name) or [default] * rows for name, default in fields.items()}
    if present := [name for name in tag_names if name in given]:
        values = zip(*(given[name] for name in present), strict=True)
        flat = (dict(zip(present, row, strict=True)) for row in values)
        columns["tags"] = [
            own if tags is None else {**own, **tags} if isinstance(tags, Mapping) else tags
            for own, tags in zip(flat, columns["tags"], strict=True)
        ]
    return columns


def _from_records(
    records: Sequence[Any], fields: Mapping[str, Any], tag_names: Sequence[str]
) -> dict[str, list[Any]]:
    allowed, required = {*fields, *tag_names}, set(list(fields)[:2])
    used: set[str] = set()
    shape: Iterable[str] | None = None
    for row, record in enumerate(records):
        if type(record) is not dict and not isinstance(record, Mapping):
            raise RowError(row, "the batch", f"{reprlib.repr(record)} is not a dict of fields")
        if record.keys() != shape:
            shape = record.keys()
            if "model" in shape - allowed:
                raise RowError(row, "model", _LABELS_HAVE_NO_MODEL)
            for field in shape - allowed:
                raise RowError(row, str(field)[:50], f"no such field: expected {', '.join(fields)}")
            for field in sorted(required - shape):
                raise RowError(row, field, "the field is required")
            used.update(shape)
    return {
        name: [default if (value := record.get(name)) is None else value for record in records]
        for name, default in ((name, fields.get(name)) for name in used)
    }


def _from_frame(frame: Any, wanted: Sequence[str]) -> dict[str, list[Any]]:
    names = frame
    if not isinstance(frame, Mapping):
        names = getattr(frame, "column_names", getattr(frame, "columns", None))
    if names is None:
        raise TypeError(
            f"the batch is a {type(frame).__name__}: expected a data frame, a dict of columns or "
            "a list of dicts"
        )
    for name in wanted[:2]:
        if name not in names:
            raise ValueError(f"there is no column {name!r} among {reprlib.repr(list(names))}")
    if "model" in names and "model" not in wanted:
        raise ValueError(f"column 'model' would be ignored: {_LABELS_HAVE_NO_MODEL}")
    # Other columns are ignored, so these would quietly take a default that no replay can correct.
    for field, usual in _USUAL_NAMES.items():
        if field in wanted and field not in names:
            for name in names:
                if name not in wanted and usual.fullmatch(str(name)):
                    raise ValueError(
                        f"column {name!r} would be ignored: name it {field!r} or drop it"
                    )
    rows = count_rows(frame)
    columns = {}
    for name in (name for name in wanted if name in names):
        column = frame[name]
        if name == "t":
            values = parse_times(column, rows).tolist()
        elif _is_single(column):
            values = list(repeat(column, rows))
        elif isinstance(column, list | tuple | range):
            values = list(column)
        elif to_list := getattr(column, "to_pylist", getattr(column, "to_list", None)):
            values = to_list()
        else:
            values = as_column(column, name).tolist()
        if len(values) != rows:
            raise ValueError(f"column {name!r} has {len(values):,} rows, and another has {rows:,}")
        columns[name] = values
    return columns


def _is_single(column: Any) -> bool:
    """Whether a dict of columns gives one value for every row, as in {"model": "v2"}."""
    return isinstance(column, str | Mapping) or not hasattr(column, "__len__")
