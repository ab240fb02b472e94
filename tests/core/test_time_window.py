import time
import tracemalloc
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import compiled_only, evaluated

import streameval as se

DAY = 86_400
IN_2019 = datetime(2019, 6, 1, tzinfo=UTC).timestamp()


def binary(span=60, step=None, **settings):
    return se.TimeWindow(se.BinaryEvaluator(**settings), span, step)


def fed(*times, **settings):
    window = binary(**settings)
    for t in times:
        window.update(1, 0.9, t=t)
    return window


def jumbled(n, rate, seed=0):
    """Times that are out of order, some by more than a minute, with two long gaps."""
    rng = np.random.default_rng(seed)
    return np.arange(n) / rate - rng.exponential(15, n) + 200 * (np.arange(n) * 3 // n)


def inside(times, step=10, panes=6):
    return times // step > times.max() // step - panes


@pytest.mark.parametrize("step", [None, 1, 60])
def test_out_of_order_samples_count_and_late_ones_are_reported(step):
    window = fed(100, 100, 90, 10, step=step)
    assert (window.current().n, window.late, window.clock) == (3, 1, 100)
    assert repr(window).splitlines()[0].endswith("up to 1970-01-01T00:01:40Z; 1 came too late")


@pytest.mark.parametrize("kind", [se.BinaryEvaluator, se.ConfusionMatrix, se.MulticlassEvaluator])
def test_it_equals_a_recount_at_every_step(kind):
    rng = np.random.default_rng(1)
    y, t, w = rng.integers(2, size=400), jumbled(400, 1) - 100, rng.integers(1, 4, 400)
    s = {se.BinaryEvaluator: rng.random(400), se.ConfusionMatrix: rng.integers(5, size=400)}
    s = s.get(kind, rng.random((400, 3)))
    window, late = se.TimeWindow(kind(), 60, 10), 0
    for end in range(1, 401):
        window.update(y[end - 1], s[end - 1], w[end - 1], t=t[end - 1])
        if end % 150 == 0:
            window = window.copy()
        rows, fresh = inside(t[:end]).nonzero()[0], kind()
        late += rows[-1] != end - 1
        fresh.update_many(y[rows], s[rows], w[rows])
        assert (window.current(), window.late) == (fresh, late)
    assert late


@pytest.mark.parametrize(("rate", "max_bins"), [(3, 100), (20, 300), (250, 100)])
def test_it_equals_a_recount_when_scores_are_rounded(rate, max_bins):
    """At the highest rate, samples overflow into an evaluator for each pane."""
    n = 60_000 if rate > 100 else 8000
    rng = np.random.default_rng(2)
    y, s, t = rng.integers(2, size=n), rng.uniform(0.1, 0.9, n), jumbled(n, rate)
    window, rows = binary(60, 10, max_bins=max_bins), max(1, rate // 5)
    for end in range(rows, n + 1, rows):
        window.update_many(y[end - rows : end], s[end - rows : end], t=t[end - rows : end])
        auc = window.current().roc_auc()
        if end // rows % 23 == 0:
            kept = inside(t[:end]).nonzero()[0]
            fresh = evaluated(y[kept], s[kept], max_bins=max_bins)
            assert window.current() == fresh
            np.testing.assert_equal(auc, fresh.roc_auc())


@compiled_only
def test_a_crowded_bin_is_not_read_as_a_tie():
    rng = np.random.default_rng(3)
    y, s = rng.integers(2, size=60_000), rng.random(60_000)
    s[40_000:] = 0.37 + (y[40_000:] + s[40_000:]) * 1e-9
    window = binary(30_000)
    for start in range(0, 60_000, 250):
        rows = slice(start, start + 250)
        window.update_many(y[rows], s[rows], t=start)
        auc = window.current().roc_auc()
    exact = evaluated(y[30_000:], s[30_000:], max_bins=None)
    assert auc == pytest.approx(exact.roc_auc(), abs=1e-5)


@pytest.mark.parametrize("kind", [se.ConfusionMatrix, se.MulticlassEvaluator])
def test_busy_windows_of_many_classes(kind):
    rng = np.random.default_rng(4)
    y, t = rng.integers(9, size=40_000), np.arange(40_000) / 500
    s = rng.integers(9, size=40_000) if kind is se.ConfusionMatrix else rng.random((40_000, 9))
    window, fresh = se.TimeWindow(kind(), 60, 10), kind()
    window.update_many(y, s.round(2), t=t)
    fresh.update_many(y[inside(t)], s[inside(t)].round(2))
    assert window.current() == fresh


def test_a_view_that_is_held_changes_only_when_it_is_asked_for():
    window = binary(60, 60)
    window.update_many([1] * 5000, [0.5] * 5000, t=0)
    view = window.current()
    window.update_many([1] * 500, [0.5] * 500, t=0)
    assert (view.n, window.current().n) == (5000, 5500)


def test_memory_is_bounded_on_a_busy_stream():
    rng = np.random.default_rng(5)
    y, s = rng.integers(2, size=10_000), rng.random(10_000)
    window = binary(6, 1, max_bins=100)
    tracemalloc.start()
    for batch in range(40):
        window.update_many(y, s, t=batch / 4)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert window.current().n == 240_000
    assert held < 1.5e6


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo"])
def test_every_form_of_a_time_is_the_same_instant(zone, monkeypatch):
    noon = datetime(2024, 3, 1, 12)
    forms = [
        noon,
        noon.replace(tzinfo=UTC),
        noon.replace(hour=14, tzinfo=timezone(timedelta(hours=2))),
        "2024-03-01T14:00+02:00",
        np.datetime64(noon),
        pd.Timestamp(noon),
        pd.Timestamp(noon, tz="UTC").tz_convert("America/New_York"),
        1_709_294_400,
    ]
    columns = [forms, np.array([noon] * 8, "datetime64[ns]"), pd.Series([forms[6]] * 8)]
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", zone)
            time.tzset()
            expected = fed(*[1_709_294_400.0] * 8)
            assert fed(*forms) == expected
            for t in *columns, pl.Series([noon] * 8), noon:
                window = binary()
                window.update_many([1] * 8, [0.9] * 8, t=t)
                assert window == expected
    finally:
        time.tzset()


def test_a_missing_time_is_refused_and_one_left_out_is_now():
    before = time.time()
    window = fed(None)
    assert before <= window.clock <= time.time()
    for t in pd.NaT, np.datetime64("NaT", "s"), float("nan"):
        with pytest.raises(ValueError, match="missing"):
            window.update(1, 0.9, t=t)


def test_advance_lets_old_samples_go():
    window = fed(0, 30)
    window.advance(10)
    assert (window.clock, window.current().n) == (30, 2)
    window.advance(60)
    assert window.current().n == 1
    window.advance()
    assert (window.current().n, window.late) == (0, 0)


@pytest.mark.parametrize("ahead", [2 * DAY, 300 * 365 * DAY, 1.8e12])
@pytest.mark.parametrize("first", [False, True])
def test_a_stray_future_time_leaves_the_window_intact(ahead, first):
    now = time.time()
    window = fed(*[now] * (not first))
    with pytest.raises(ValueError, match=r"future|milliseconds"):
        window.update(1, 0.9, t=now + ahead)
    with pytest.raises(ValueError, match="row 1 of t"):
        window.update_many([1, 1, 1], [0.9] * 3, t=[now, now + ahead, now])
    window.update(1, 0.9, t=now)
    assert window == fed(*[now] * (2 - first))


def test_a_stray_time_in_a_replay_is_refused():
    window = fed(IN_2019)
    with pytest.raises(ValueError, match="over a year past the window's clock"):
        window.update(1, 0.9, t=IN_2019 + 1000 * DAY)
    assert window == fed(IN_2019)


def test_real_gaps_are_taken():
    now = time.time()
    window = fed(IN_2019, IN_2019 + 200 * DAY, now - DAY / 2, now + 14 * 3600)
    assert (window.current().n, window.late) == (1, 0)
    assert fed(0, now).clock == now


def test_a_simulation_of_the_future_starts_with_force():
    window, start = binary("7d"), datetime(2300, 1, 1)
    with pytest.raises(ValueError, match="force=True"):
        window.advance(start)
    assert window == binary("7d")
    window.advance(start, force=True)
    for day in range(0, 30, 3):
        window.update(1, 0.9, t=start + timedelta(days=day))
    assert window.current().n == 3


def test_a_batch_error_names_the_first_bad_row_of_any_column():
    with pytest.raises(ValueError, match="row 1 of t"):
        binary().update_many([1, 1, 7], [0.9] * 3, t=[0, float("nan"), 0])
    with pytest.raises(ValueError, match="row 1 of y_true"):
        binary().update_many([1, 7, 1], [0.9] * 3, t=[0, 0, float("nan")])
    with pytest.raises(ValueError, match="each of 3 rows"):
        binary().update_many([1, 1, 1], [0.9] * 3, t=[0, 0])


def test_a_merge_takes_the_later_clock():
    behind, ahead = fed(100, 130, 0), fed(170, 0, 0)
    for total in behind + ahead, ahead + behind:
        assert (total.clock, total.current().n, total.late) == (170, 2, 3)


def test_a_refused_merge_changes_nothing():
    window, other = binary(), binary()
    window.update(0, 0.1, t=0)
    other.update(-1, 0.1, t=1000)
    before = window.to_bytes()
    for bad, message in [
        (other, "third"),
        (binary(120), "'1m' and '2m'"),
        (binary(60, 10), "'1s' and '10s'"),
        (binary(threshold=0.3), "None and 0.3"),
        (se.TimeWindow(se.ConfusionMatrix(), 60), "ConfusionMatrix into a BinaryEvaluator"),
        (se.BinaryEvaluator(), "into a TimeWindow"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            window.merge(bad)
    assert window.to_bytes() == before


@pytest.mark.parametrize(
    ("span", "step", "message"),
    [(0, None, "positive"), (60, 7, "divide"), (60, 120, "divide"), ("365d", "1s", "too short")],
)
def test_bad_settings(span, step, message):
    with pytest.raises(ValueError, match=message):
        binary(span, step)


def test_the_golden_file_opens():
    window = se.load(Path(__file__).parents[1] / "golden" / "TimeWindow.v1.sev")
    assert (window.span, window.step, window.clock, window.late) == (60, 10, 135.5, 1)
    assert window.current() == evaluated([1, 0, 1], [0.8, 0.3, 0.2], [1, 2, 0.5])
    window.advance(150)
    assert window.current() == evaluated([1, 1], [0.8, 0.2], [1, 0.5])


def test_a_null_in_a_column_of_text_times_is_not_now():
    window = binary()
    with pytest.raises(ValueError, match=r"row 1 of t: .* is missing"):
        window.update_many([1, 0], [0.9, 0.1], t=pl.Series(["2019-06-01", None]))
    assert window == binary()
