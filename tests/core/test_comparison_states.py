"""What a comparison takes and refuses, and how it is stored, windowed and grouped."""

import json
import math
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pairs import PAIRS, compared

import streameval as se


def drawn(n, pair="retrained"):
    return PAIRS[pair](np.random.default_rng(0), n)


def two(**settings):
    return se.Comparison({"a": se.BinaryEvaluator(), "b": se.BinaryEvaluator()}, **settings)


def test_every_form_of_columns_gives_the_same_state():
    y, a, b = drawn(200)
    columns = {"b": b, "other": a, "a": a}
    frames = pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns)
    for y_pred in *frames, frames[0].to_dict("records"), np.column_stack([a, b]):
        cmp = two()
        cmp.update_many(y, y_pred)
        assert cmp == compared(y, a, b)
    cmp = two()
    for label, (_, row) in zip(y, frames[0].iterrows(), strict=True):
        cmp.update(label, row)
    assert cmp == compared(y, a, b)


def test_a_sample_that_lacks_a_score_is_refused_and_nothing_changes():
    cmp = compared(*drawn(50))
    before = cmp.to_bytes()
    for y_pred in {"a": 0.5}, {"a": 0.5, "b": None}, {"a": 0.5, "b": math.nan}:
        with pytest.raises(ValueError, match="model 'b'"):
            cmp.update(1, y_pred)
    for y_pred in {"a": [0.5, 0.5]}, {"a": [0.5, 0.5], "b": [0.5]}, {"a": [0, 1], "b": [0, None]}:
        with pytest.raises(ValueError, match="model 'b'"):
            cmp.update_many([0, 1], y_pred)
    with pytest.raises(ValueError, match="a column for each of 'a', 'b'"):
        cmp.update_many([0], 0.5)
    assert cmp.to_bytes() == before


def test_scores_that_never_came_together_cannot_be_reverted():
    cmp = two()
    cmp.update_many([1, 1], {"a": [0.6, 0.7], "b": [0.8, 0.9]})
    before = cmp.to_bytes()
    with pytest.raises(ValueError, match="no such sample"):
        cmp.revert(1, {"a": 0.6, "b": 0.9})
    assert cmp.to_bytes() == before


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ({"a": se.BinaryEvaluator()}, "expected 2 to 8"),
        (dict.fromkeys("abcdefghi", se.BinaryEvaluator()), "expected 2 to 8"),
        ([se.BinaryEvaluator(), se.BinaryEvaluator()], "for each model's name"),
        ({1: se.BinaryEvaluator(), 2: se.BinaryEvaluator()}, "name as text"),
        ({"a": se.BinaryEvaluator(), "b": se.ConfusionMatrix()}, "of one kind"),
        ({"a": se.BinaryEvaluator(), "b": se.BinaryEvaluator(pos_label=0)}, "differ in pos_label"),
    ],
)
def test_models_that_cannot_be_compared_are_refused(models, message):
    with pytest.raises((TypeError, ValueError), match=message):
        se.Comparison(models)


def test_a_refused_merge_changes_no_model():
    cmp = compared(*drawn(50))
    before = cmp.to_bytes()
    other = se.Comparison({"a": se.BinaryEvaluator(), "b": se.BinaryEvaluator(threshold=0.3)})
    other.update(1, {"a": 0.5, "b": 0.5})
    turned = se.Comparison(dict.fromkeys("ba", se.BinaryEvaluator()))
    for theirs, message in (
        (other, "thresholds"),
        (turned, "models"),
        (two(anytime=False), "anytime"),
    ):
        with pytest.raises(ValueError, match=f"different .*{message}"):
            cmp.merge(theirs)
    assert cmp.to_bytes() == before


def test_a_window_or_a_revert_withdraws_the_verdict():
    y, a, b = drawn(26_000, "twin in 8 bits")
    b = np.where(y, b, b / 2)
    window, reverted = se.Window(two(), 25_000), compared(y[:500], a[:500], b[:500])
    for start in 0, 25_500:
        rows = slice(start, start + 25_500)
        window.update_many(y[rows], {"a": a[rows], "b": b[rows]})
        window.current()
    assert window.current() == compared(y[1000:], a[1000:], b[1000:], max_bins=None)
    assert "better" in str(reverted)
    reverted.revert(y[0], {"a": a[0], "b": b[0]})
    for cmp in window.current(), reverted, se.from_bytes(reverted.to_bytes()):
        with pytest.raises(ValueError, match="only grows"):
            cmp.test("roc_auc")
        with pytest.raises(ValueError, match="only grows"):
            cmp["b"].interval("roc_auc", anytime=True)
        assert cmp.test("roc_auc", anytime=False).winner == "b"
        assert "no verdict" in str(cmp)
        assert not any(word in str(cmp) for word in ("better", "worse", "not yet known"))


def test_what_is_undefined_is_nan_and_the_summary_says_why():
    cmp = two()
    assert math.isnan(cmp.test("accuracy").difference)
    cmp.update_many([0, 1, 0], {"a": [0.1, 0.9, 0.3], "b": [-3, 8, 1]})
    assert math.isnan(cmp.test("roc_auc").p_value)
    summary = json.loads(json.dumps(cmp.summary(), allow_nan=False))
    assert summary["tests"]["b"]["log_loss"]["difference"] is None
    assert "a threshold must be named" in str(cmp)


@pytest.mark.skipif(not se.COMPILED, reason="it is about the compiled steps")
def test_no_python_runs_while_a_sample_is_counted():
    """A signal handler could run there, and find one model ahead of the other."""
    y, a, b = drawn(9000)
    cmp, calls = se.Comparison(dict.fromkeys("ab", se.BinaryEvaluator(max_bins=64))), []
    batch = cmp.check(y, {"a": a, "b": b}, None)
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code))
    try:
        cmp.add(batch)
        cmp.update(1, {"a": 0.5, "b": 0.5})
    finally:
        sys.setprofile(None)
    assert calls == []


def golden():
    steps = np.arange(300)
    a, b = steps * 617 % 301 / 301, steps * 59 % 101 / 101
    return compared(steps * 7 % 10 < a * 10, a, (a + b) / 2, steps % 4 / 2 + 0.5)


def test_the_golden_file_opens():
    assert se.load(Path(__file__).parents[1] / "golden" / "Comparison.v1.sev") == golden()


def test_groups_have_a_verdict_each():
    y, a, b = drawn(4000, "unrelated models")
    keys = np.where(np.arange(4000) < 2000, "same", "blind")
    b = np.where(keys == "same", a, 0.5)
    grouped = se.Grouped(two())
    grouped.update_many(y, {"a": a, "b": b}, key=keys)
    assert grouped["blind"] == compared(y[2000:], a[2000:], b[2000:])
    assert [row["b/verdict"] for row in grouped.table()] == ["worse", "not yet known"]
    assert grouped.table()[0]["b/difference"] == grouped["blind"].test("roc_auc").difference
    assert "b ROC AUC" in str(grouped)
    grouped.revert(y[0], {"a": a[0], "b": b[0]}, key="same")
    assert "worse" not in f"{grouped} {grouped.summary()}"


def test_flat_metrics_have_each_model_and_each_test():
    cmp = compared(*drawn(500))
    flat = cmp.metrics("val/")
    assert flat["val/model_b/f1"] == cmp["b"].f1()
    assert flat["val/test_b_roc_auc/low"] == cmp.test("roc_auc").low
    assert not np.isnan(list(flat.values())).any()


def test_all_models_ignore_the_same_samples():
    y, a, b = drawn(400)
    labels = np.where(np.arange(400) % 4, y, -100)
    cmp = se.Comparison(dict.fromkeys("ab", se.BinaryEvaluator(ignore=-100)))
    for state in cmp, se.Window(cmp.empty(), 1000):
        state.update_many(labels, {"a": np.where(labels < 0, np.nan, a), "b": b})
        state.update(-100, {"a": 0.5, "b": 0.5})
    kept = compared(*(column[labels >= 0] for column in (y, a, b)))
    assert (cmp.n, cmp.ignored, (cmp + cmp.copy()).ignored) == (300, 101, 202)
    assert cmp.test("roc_auc") == kept.test("roc_auc")
    assert state.current().test("f1", anytime=False) == kept.test("f1", anytime=False)
    with pytest.raises(ValueError, match="differ in ignore"):
        se.Comparison({"a": se.BinaryEvaluator(ignore=-100), "b": se.BinaryEvaluator()})
