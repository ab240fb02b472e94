import time
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streameval.inputs import times

NOON = 1_772_366_400.0  # 2026-03-01T12:00:00Z
ZONED = datetime(2026, 3, 1, 14, tzinfo=timezone(timedelta(hours=2)))


@pytest.mark.parametrize(
    "value",
    ["90m", "1.5h", "1h 30min", "5400", 5400, timedelta(hours=1.5), np.timedelta64(90, "m")],
)
def test_durations(value):
    assert times.parse_duration(value) == 5400


@pytest.mark.parametrize("value", ["", "1M", "1 month", "-1h", 0, -1, np.inf, np.nan, None, True])
def test_bad_durations_name_the_argument(value):
    with pytest.raises(ValueError, match="span="):
        times.parse_duration(value, "span")


@pytest.mark.parametrize("seconds", [0, 0.001, 1, 90, 3600, 86_400 * 400, 1e9 + 0.5])
def test_formatted_durations_read_back(seconds):
    assert times.parse_duration(times.format_duration(seconds), allow_zero=True) == seconds


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo"])
def test_times_do_not_depend_on_the_local_zone(zone, monkeypatch):
    given = [NOON, int(NOON), np.float64(NOON), ZONED, datetime(2026, 3, 1, 12), "2026-03-01 12:00"]
    given += [np.datetime64("2026-03-01T12"), pd.Timestamp(ZONED), ZONED.isoformat()]
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", zone)
            time.tzset()
            assert {times.parse_time(t) for t in given} == {NOON}
            assert set(times.parse_times(given, len(given))) == {NOON}
            assert times.parse_time(date(2026, 3, 1)) == NOON - 43_200
    finally:
        time.tzset()


@pytest.mark.parametrize("column", [list, pd.Series, pd.DatetimeIndex, pl.Series, pa.array])
@pytest.mark.parametrize("t", [ZONED, datetime(2026, 3, 1, 12, 0, 0, 123_457)])
def test_columns_agree_with_single_times(column, t):
    assert times.parse_times(column([t, t]), 2).tolist() == [times.parse_time(t)] * 2


def test_none_is_now():
    before = datetime.now(UTC).timestamp()
    now = [times.parse_time(None), *times.parse_times(None, 2), *times.parse_times([None], 1)]
    assert before <= min(now) <= max(now) <= time.time()


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([NOON, NOON * 1000], "row 1 of t: .*milliseconds"),
        ([NOON, 10**400], "row 1 of t: .*outside"),
        ([NOON, np.nan], "row 1 of t: .*missing"),
        (pd.Series([ZONED, None]), "row 1 of t: .*missing"),
        ([ZONED, pd.NaT], "row 1 of t: .*missing"),
        ([NOON, "soon"], "row 1 of t: .*ISO 8601"),
        ([NOON], "each of 2 rows"),
    ],
)
def test_bad_columns_name_the_row(column, message):
    with pytest.raises(ValueError, match=message):
        times.parse_times(column, 2)
