"""Inputs that would give a misleading figure, or misleading advice, if taken at face value."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import streameval as se
from streameval.report.page import render

HOUR = 3600


def fed(state, *columns, **options):
    state.update_many(*columns, **options)
    return state


def test_weighted_figures_say_so():
    ev = fed(se.BinaryEvaluator(), [1, 0], [0.9, 0.1], [1, 99])
    assert "2 weighted samples, 1 positive (1% by weight)" in repr(ev)
    assert (ev.summary()["weighted"], ev.summary()["positive_share"]) == (True, 0.01)
    page = render(ev)
    assert "2 weighted samples" in page
    assert "(1% by weight)" in page
    for w, words in (None, "2 samples"), ([1, 1], "2 samples"), ([0.5, 1.5], "2 weighted samples"):
        assert words in repr(fed(se.ConfusionMatrix(), [1, 1], [1, 1], w))
        assert words in repr(fed(se.Grouped(se.BinaryEvaluator()), [1, 1], [1, 1], w, key="a"))


@pytest.mark.parametrize("form", [list, np.array, pd.Series])
@pytest.mark.parametrize("kind", [se.BinaryEvaluator, se.ConfusionMatrix, se.MulticlassEvaluator])
def test_update_given_two_arrays_names_update_many(kind, form):
    for state in kind(), se.Window(kind(), 3):
        with pytest.raises((TypeError, ValueError), match="update_many"):
            state.update(form([0, 1, 1]), form([0.2, 0.9, 0.7]))


@pytest.mark.parametrize("form", [list, np.array, lambda keys: [(x, "US") for x in keys]])
def test_the_two_times_that_share_a_clock_reading_are_two_keys(form):
    zone = ZoneInfo("America/New_York")
    keys = form([datetime(2026, 11, 1, 1, 30, tzinfo=zone, fold=fold) for fold in (0, 1)])
    loop = se.Grouped(se.BinaryEvaluator())
    for key in keys:
        loop.update(1, 0.5, key=key)
    assert len(loop) == 2
    assert fed(se.Grouped(se.BinaryEvaluator()), [1, 1], [0.5, 0.5], key=keys) == loop


def test_a_read_of_groups_is_only_of_a_metric(tmp_path):
    with pytest.raises(ValueError, match="'save' is not a metric"):
        se.Grouped(se.BinaryEvaluator()).read("save", path=tmp_path / "state.sev")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("light", [1, 3, 0.001])
@pytest.mark.parametrize(
    ("kind", "y_pred"),
    [(se.BinaryEvaluator, 0.5), (se.ConfusionMatrix, 1), (se.MulticlassEvaluator, [0.5, 0.5])],
)
def test_a_weight_that_has_swallowed_others_is_not_reverted(kind, y_pred, light):
    for state, keys in (kind(), [{}, {}]), (se.Grouped(kind()), [{"key": "a"}, {"key": "b"}]):
        state.update(1, y_pred, 1e16, **keys[0])
        state.update(1, y_pred, light, **keys[1])
        before = state.to_bytes()
        with pytest.raises(ValueError, match="lost in rounding"):
            state.revert(1, y_pred, 1e16, **keys[0])
        assert se.from_bytes(state.to_bytes()).to_bytes() == before


@pytest.mark.parametrize("ahead", [0.5, 1, 9, 23])
def test_a_row_from_the_future_leaves_a_live_window_intact(ahead):
    now, window = time.time(), se.TimeWindow(se.BinaryEvaluator(), "1h")
    window.update(1, 0.9, t=now - 60)
    with pytest.raises(ValueError, match="hours in the future"):
        window.update(0, 0.9, t=now + ahead * HOUR)
    with pytest.raises(ValueError, match=r"row 1 of t.*hours in the future"):
        window.update_many([0, 0], [0, 0], t=[now, now + ahead * HOUR])
    window.update(0, 0.1, t=now + 120)  # Clocks differ a little.
    window.update(0, 0.1)
    assert (window.current().n, window.late) == (3, 0)


def test_a_stream_of_local_times_without_their_zone_is_taken():
    times = time.time() + 9 * HOUR + np.array([0, 1200, 2400])
    assert (
        fed(se.TimeWindow(se.BinaryEvaluator(), "1h"), [1] * 3, [1] * 3, t=times).current().n == 3
    )


@pytest.mark.parametrize("size", [100, 3000])
def test_a_window_with_crowded_bins_answers_the_same_once_loaded(size):
    rng, n = np.random.default_rng(0), 3000
    y, t = rng.random(n) < 0.3, np.linspace(0, 3500, n)
    s = np.where(rng.random(n) < 0.5, rng.random(n), 0.7 + 1e-6 * (rng.normal(size=n) + y))
    window = se.TimeWindow(se.BinaryEvaluator(max_bins=256), "1h", "10m")
    for at in range(0, n, size):
        window.update_many(y[at : at + size], s[at : at + size], t=t[at : at + size])
        before = window.current().summary()
    loaded = se.from_bytes(window.to_bytes())
    assert loaded.current().summary() == before == window.current().summary()
    assert loaded == window
    for state in window, loaded:
        state.advance(4300)
    assert loaded.current().confusion() == window.current().confusion()
    assert loaded.current().n == (t >= 1200).sum()
