"""Settings, arguments and batches: what is taken, and how the rest is refused."""

import sqlite3
import uuid
from contextlib import closing
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streameval.inputs.columns import RowError
from streameval.monitor import EventsLost, Floor, Monitor
from streameval.monitor.intake.events import Checker
from streameval.monitor.store import catalog, cells

NOON = datetime(2026, 3, 1, 12)


def test_settings_are_stored_and_unlike_ones_refused(tmp_path):
    path = tmp_path / "odd ?#% name.db"
    with Monitor(path, threshold=0.8, step="5m", slice_by=("a", "b"), thresholds={"v1": 0.6}) as m:
        m.log_prediction(1, 0.9, tags={"a": "x"})
    assert [file.name for file in tmp_path.iterdir()] == [path.name]
    with Monitor(path, step=timedelta(minutes=5), slice_by=["b", "a"], thresholds={"v2": 0.7}) as m:
        m.log_label(1, 1)
        assert m.evaluate(where={"a": "x"}).threshold == 0.8
        assert m.evaluate(where={"a": "x"}).n == 1
        assert [m.evaluate(model=name).threshold for name in ("v1", "v2")] == [0.6, 0.7]
    for unlike, message in [
        ({"threshold": None}, "threshold=0.8, not None"),
        ({"step": "1h"}, "step='5m', not '1h'"),
        ({"default_label": 0}, "default_label=None, not 0"),
        ({"thresholds": {"default": 0.1}}, "threshold 0.8, not 0.1"),
    ]:
        with pytest.raises(ValueError, match=message):
            Monitor(path, **unlike)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"step": "0.5s"}, "whole number of seconds"),
        ({"retain": "7d"}, "shorter than label_wait"),
        ({"default_label": "ok"}, "default_label='ok'"),
        ({"pos_label": "fraud"}, "neg_label"),
        ({"threshold": {"v1": 0.5}}, "thresholds="),
        ({"slice_by": ["a", "a"]}, "different tags"),
        ({"alerts": Floor("recall", 0.5, window="10m")}, "not a multiple of step"),
    ],
)
def test_bad_settings_leave_no_file(settings, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        Monitor(tmp_path / "m.db", **settings)
    assert not list(tmp_path.iterdir())


def test_other_files_are_refused_and_left_alone(tmp_path):
    text, other, newer = (tmp_path / name for name in ("log.csv", "other.db", "newer.db"))
    text.write_text("label,score\n" * 100)
    Monitor(newer, step="1h").close()
    for path, sql in [(other, "CREATE TABLE t (x)"), (newer, "PRAGMA user_version = 99")]:
        with closing(sqlite3.connect(path)) as db:
            db.execute(sql)
    for path, message in [(text, "not a monitor's"), (other, "not a monitor's"), (newer, "99")]:
        before = path.read_bytes()
        with pytest.raises(ValueError, match=message):
            Monitor(path)
        assert path.read_bytes() == before
    with pytest.raises(FileNotFoundError, match="folder"):
        Monitor(tmp_path / "absent" / "m.db")


def test_named_labels():
    m = Monitor(pos_label="fraud", default_label="ok", label_wait="1h")
    m.log_prediction(1, {"fraud": 0.9, "ok": 0.1}, t=0)
    m.log_predictions({"id": [2, 3], "y_pred": 0.6, "t": [0, 7200]})
    m.log_label(1, "fraud")
    assert m.evaluate().precision() == 0.5
    with pytest.raises(ValueError, match=r"'Fraud' is not one of \['fraud', 'ok'\]"):
        m.log_label(2, "Fraud")
    with pytest.raises(ValueError, match="no probability for the positive label 'fraud'"):
        m.log_prediction(4, {"Fraud": 0.9})


def test_a_bad_label_has_all_of_a_write_counted_as_refused():
    m = Monitor()
    with pytest.raises(RowError):
        m.write({"id": [1, 2, 3], "y_pred": 0.5}, {"id": [1, 2], "y_true": [1, 7]})
    assert (m.status()["predictions"], m.status()["refused"]) == (0, 5)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *[("id", id) for id in (None, 1.5, True, b"a", "", "a\0b", "\ud800", "x" * 257, 10**300)],
        *[("y_pred", score) for score in (None, np.nan, "0.5", [0.1, 0.9])],
        *[("t", t) for t in (np.nan, "soon", 1.7e12, [0])],
        *[("model", model) for model in (1, "", ["a"])],
        *[("tags", tags) for tags in ("DE", {"k": ["a"]}, {"k": "x" * 129})],
        ("tags", dict.fromkeys(range(33))),
        *[("w", w) for w in (-1, np.inf, "1")],
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_a_bad_argument_raises_at_once_and_a_batch_names_it(field, value):
    m = Monitor(slice_by="k")
    bad = {"id": 1, "y_pred": 0.5, field: value}
    with pytest.raises((TypeError, ValueError)):
        m.log_prediction(**bad)
    with pytest.raises(RowError) as error:
        m.write([{"id": 0, "y_pred": 0.5}, bad])
    assert (error.value.row, error.value.argument) == (1, field)
    assert (m.status()["predictions"], m.status()["refused"]) == (0, 3)


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ([{"id": 1, "y_true": 1}, {"id": 2}], "row 1 of y_true: .*required"),
        ([{"id": 1, "y_true": 1, "time": 5}], "row 0 of time: no such field"),
        ([{"id": 1, "y_true": 1}, 5], "row 1 .*not a dict"),
        ({"id": [1, 2], "y_true": [1, 2]}, "row 1 of y_true: label 2"),
        ({"id": [1, 2], "y_true": [1, 0.3]}, "row 1 of y_true"),
        ({"id": [1, 2], "y_true": [1]}, "has 1 rows"),
        (pl.DataFrame({"id": [1], "label": [1]}), "no column 'y_true'"),
        (pl.DataFrame({"id": [1, 2], "y_true": 1, "t": [NOON, None]}), "row 1.*missing"),
        ("labels.csv", "expected a data frame"),
    ],
)
def test_a_bad_batch_is_refused_whole(batch, message):
    m = Monitor()
    for call in (m.log_labels, lambda batch: m.write([{"id": 1, "y_pred": 0.5}], batch)):
        with pytest.raises((TypeError, ValueError), match=message):
            call(batch)
    assert m.status()["labels_waiting"] == m.status()["predictions"] == 0


@pytest.mark.parametrize(
    "frame", [dict, pd.DataFrame, pl.DataFrame, pa.table, lambda c: pa.table(c).to_pylist()]
)
@pytest.mark.parametrize("flat", [False, True])
def test_frames_equal_single_calls(frame, flat):
    shops = [7, None, 8]
    columns = {"id": [1, 2, 3], "y_pred": [0.1, 0.6, 0.9], "t": [NOON] * 3, "w": [1, 2, 3]}
    columns |= {"shop": shops} if flat else {"tags": [{"shop": shop} for shop in shops]}
    single, batch = Monitor(slice_by="shop"), Monitor(slice_by="shop")
    for i in range(3):
        score = np.float64(columns["y_pred"][i])
        single.log_prediction(str(i + 1), score, NOON, tags={"shop": shops[i]}, w=i + 1)
        single.log_label(np.int64(i + 1), i % 2)
    batch.log_predictions(frame(columns))
    batch.log_labels(frame({"id": [1, 2, 3], "y_true": [False, True, False]}))
    assert batch.evaluate() == single.evaluate()
    assert (batch.history(), batch.slices()) == (single.history(), single.slices())
    assert [row["value"] for row in batch.slices()] == ["(missing)", "7", "8"]


def test_slips_in_settings_and_references_are_explained():
    with pytest.raises(TypeError, match="use threshold="):
        Monitor(thresholds=0.8)
    with pytest.raises(FileNotFoundError, match=r"'7d' is no file.*a period such as"):
        Monitor().drift("7d")


@pytest.mark.parametrize("values", [list, set, np.array, pd.Series, pl.Series])
def test_where_takes_any_collection_of_values(values):
    with Monitor(slice_by="k") as m:
        m.log_predictions({"id": [1, 2, 3], "y_pred": 0.5, "k": ["a", "b", "ab"]})
        assert m.figures(where={"k": values(["a", "b"])})["predictions"] == 2
        assert m.figures(where={"k": "ab"})["predictions"] == 1


def test_odd_ids_and_tags_stay_text():
    m = Monitor(slice_by="k")
    ids = ['"); DROP TABLE panes; --', "1e3", "1000", "007", "7", "😀\\u0041", "null", uuid.uuid4()]
    for id, tag in zip(ids, [*ids[:5], True, 1, "a\n\ud800"], strict=True):
        m.log_label(id, 1)
        m.flush()
        m.log_prediction(id, 0.5, tags={"k": tag})
    assert m.evaluate().n == len(ids)
    assert {row["value"] for row in m.slices()} == {*ids[:5], "True", "a\\n\\ud800"}


def test_limits_on_slices_and_models(monkeypatch):
    monkeypatch.setattr(cells, "MAX_SLICES", 3)
    monkeypatch.setattr(catalog, "MAX_MODELS", 2)
    m = Monitor(slice_by="user")
    m.log_predictions({"id": range(10), "y_pred": 0.5, "user": range(10)})
    counts = {row["value"]: row["predictions"] for row in m.slices()}
    assert counts == {"0": 1, "1": 1, "2": 1, "(other)": 7}
    three = {"id": 1, "y_pred": 0.5, "model": ["b", "c"]}
    with pytest.raises(ValueError, match="models"):
        m.write(three)
    assert list(m.status()["models"]) == ["default"]
    m.log_predictions(three)
    with pytest.raises(EventsLost, match="past the limit"):
        m.flush()
    assert (m.status()["predictions"], m.status()["refused"]) == (11, 3)


def test_bad_reads_and_use_after_close():
    m = Monitor(slice_by="country")
    for call, message in [
        (lambda: m.evaluate(where={"county": "DE"}), "slice_by is"),
        (lambda: m.evaluate(10, 5), "is after"),
        (lambda: m.history("90m"), "multiple of step='1h'"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    m.close()
    m.close()
    with pytest.raises(ValueError, match="closed"):
        m.log_label(1, 1)


def test_a_checker_with_no_settings_passes_tags_and_labels_on():
    checker = Checker()
    assert checker.prediction(1, 0.5, 0, "m", {"a": 1}, 1)[4] == (("a", "1"),)
    assert checker.prediction(1, 0.5, 0, "m", {"b": 1}, 1)[4] == (("b", "1"),)
    assert checker.label(1, "fraud", 0) == ("1", "fraud", 0)


@pytest.mark.parametrize(
    ("column", "field"), [("timestamp", "t"), ("created_at", "t"), ("weight", "w")]
)
def test_a_misnamed_column_is_not_quietly_replaced_by_a_default(column, field):
    with Monitor() as m:
        with pytest.raises(ValueError, match=f"'{column}' would be ignored: name it '{field}'"):
            m.log_predictions({"id": [1], "y_pred": [0.5], column: [2]})
        m.log_predictions({"id": [1.0], "y_pred": [0.5], column: [2], field: [2], "age": [30]})
        m.log_label(1, 1)
        assert m.evaluate().n == 1
