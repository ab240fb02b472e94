"""Days, weeks and months in a time zone, roll-ups, and references that trail."""

import numpy as np
import pandas as pd
import pytest

from streameval.monitor import Drift, Drop, Monitor, Trailing

HOUR, DAY = 3600, 86_400
T0 = 1_672_531_200  # the start of 2023


def test_the_california_log_by_month(data):
    log = pd.read_csv(data / "nannyml_california_analysis.csv")
    truth = pd.read_csv(data / "nannyml_california_analysis_gt.csv")
    with Monitor(threshold=0.8) as m:
        predictions = {"id": log.id, "y_pred": log.y_pred_proba, "t": log.timestamp}
        m.write(predictions, {"id": truth.id, "y_true": truth.clf_target})
        listed = [
            0.884,
            0.760,
            0.704,
            0.670,
            0.834,
            0.732,
            0.934,
            0.869,
            0.933,
            0.705,
            0.975,
            0.951,
        ]
        assert [round(row["roc_auc"], 3) for row in m.history("1mo")] == listed


@pytest.mark.parametrize("step", ["15m", "1h", "6h", "1d"])
@pytest.mark.parametrize("tz", ["Asia/Kolkata", "America/New_York"])
def test_periods_are_those_of_pandas(tz, step):
    t = (
        T0
        + np.random.default_rng(0).uniform(60 * DAY, 80 * DAY, 1500)
        + np.arange(1500) % 2 * 235 * DAY
    )
    local = pd.to_datetime(t, unit="s", utc=True).tz_convert(tz).tz_localize(None)
    m = Monitor(tz=tz, step=step)
    m.write({"id": range(len(t)), "y_pred": 0.5, "t": t})
    for every, frequency in [("1d", "D"), ("1w", "W-SUN"), ("1mo", "M"), ("3mo", "Q")]:
        counts = local.to_period(frequency).value_counts().sort_index()
        expected = {own.start_time.tz_localize(tz): n for own, n in counts.items()}
        assert {
            pd.Timestamp(row["start"]): row["predictions"] for row in m.history(every)
        } == expected


def test_a_period_snaps_to_stored_edges_and_reports_them():
    m = Monitor()
    m.write({"id": [1, 2], "y_pred": 0.5, "t": ["2023-01-31T18:45Z", "2023-01-31T19:15Z"]})
    ends = [(row["end"], row["predictions"]) for row in m.history("1mo", tz="Asia/Kolkata")]
    assert ends == [("2023-01-31T19:00:00Z", 1), ("2023-02-28T19:00:00Z", 1)]
    row = m.figures("2023-01-31T18:50Z")
    assert (row["start"], row["end"], row["predictions"]) == ("2023-01-31T18:00:00Z", None, 2)
    with pytest.raises(ValueError, match="no time zone"):
        m.history(tz="India")


def test_an_old_study_is_rolled_up_into_days_and_kept():
    rng, ids = np.random.default_rng(0), np.arange(720)
    m = Monitor(grace=0, slice_by="k", tz="Asia/Kolkata")
    rows = {"id": ids, "y_pred": rng.random(720), "t": T0 - 1000 * DAY + ids * 600, "k": ids % 3}
    m.write(rows, {"id": ids, "y_true": rng.integers(2, size=720)})
    before = m.evaluate(), m.slices(), m.history()
    m.write({"id": [f"live{k}" for k in range(10)], "y_pred": 0.5})
    m.compact()
    assert (m.evaluate(), m.slices(end=T0)[0]["roc_auc"], m.history(end=T0)) == (
        before[0],
        before[1][0]["roc_auc"],
        before[2],
    )
    assert m.history("1h", end=T0) == before[2]
    noon = T0 - 999 * DAY + 6 * HOUR
    assert m.figures(noon, noon + 1) == before[2][1]
    assert m.write([{"id": "x", "y_pred": 0.5, "t": noon}])["too_late"] == 1
    with pytest.raises(ValueError, match="cannot be split"):
        m.delete(start=noon + 1800)


def test_a_reference_that_trails_follows_slow_change_and_catches_a_sudden_one():
    rng = np.random.default_rng(0)
    rules = [
        Drop("roc_auc", Trailing("4d"), by=0.05),
        {"kind": "drift", "reference": {"last": "4d"}},
    ]
    m = Monitor(alerts=rules)
    for day in range(13):
        ids, y = np.arange(2000) + day * 2000, rng.random(2000) < 0.3
        score = rng.normal(size=2000) + (2 if day < 12 else 0.5) * y + day * 0.06
        m.write(
            {"id": ids, "y_pred": 1 / (1 + np.exp(-score)), "t": day * DAY},
            {"id": ids, "y_true": y},
        )
        assert day == 12 or m.alerts() == []
    assert [a["state"] for a in m.alerts([Drift((0, 4 * DAY))], now=12 * DAY)] == ["firing"]
    assert m.alerts()[0]["baseline"] == m.evaluate(8 * DAY, 12 * DAY).roc_auc()
    assert m.drift(Trailing("4d"), 12 * DAY) == m.drift((8 * DAY, 12 * DAY), 12 * DAY)


def test_a_period_with_no_bounds_reports_none():
    m = Monitor()
    m.log_prediction(1, 0.5)
    assert (m.figures()["start"], m.figures()["end"]) == (None, None)
