"""A batch of events, as a data frame, a dict of columns or a list of dicts, turned into lists."""

import re
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any

from streameval.inputs.columns import RowError, as_array, as_column
from streameval.inputs.times import parse_times

_USUAL_NAMES = {
    "t": re.compile(r"(.*[_ ])?(ts|time|timestamp|date|datetime|at)", re.IGNORECASE),
    "w": re.compile(r"(sample[_ ])?weights?", re.IGNORECASE),
    "model": re.compile(r"model([_ ](id|name|version))?", re.IGNORECASE),
}
_LABELS_HAVE_NO_MODEL = (
    "a label applies to every model that scored its id. Leave the model out, and use ids of "
    "their own for models that predict different things"
)


def count_rows(frame: Any) -> int:
    """How many events a batch stands for, even a malformed one."""
    if isinstance(frame, Mapping):
        return max((len(c) for c in frame.values() if not _is_single(c)), default=1)
    return len(frame) if hasattr(frame, "__len__") else 1


def as_lists(
    frame: Any, fields: Mapping[str, Any], tag_names: Sequence[str], unused: Sequence[str] = ()
) -> dict[str, list[Any]]:
    """A list for each of `fields`, which have their defaults. Those that are `unused` keep them."""
    used = {name: default for name, default in fields.items() if name not in unused}
    tag_names = [name for name in tag_names if name not in used]
    if isinstance(frame, list | tuple):
        rows, given = len(frame), _from_records(frame, used, tag_names)
    else:
        rows, given = count_rows(frame), _from_frame(frame, [*used, *tag_names])
    columns = {
        name: (name in used and given.get(name)) or [default] * rows
        for name, default in fields.items()
    }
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
        elif name == "y_pred" and tuple(getattr(column, "shape", ()))[1:] > (1,):
            values = list(as_array(column))  # a row of scores for each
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
