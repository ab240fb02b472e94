"""What reads give, checked by a recount."""

import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from streameval.monitor import Monitor
from streameval.monitor.store import building, results, upkeep
from streameval.storage.states import from_bytes

HOUR, DAY = 3600, 86_400
T0 = 1_700_006_400  # a midnight


def test_history_slices_and_drift_match_a_recount():
    rng = np.random.default_rng(1)
    n = 6000
    t, y, s = T0 + rng.uniform(0, 3 * DAY, n), rng.integers(0, 2, n), rng.random(n).round(2)
    country, os = rng.choice(["DE", "FR", "US"], n), rng.choice(["ios", "web"], n)
    known = rng.random(n) < 0.8
    m = Monitor(threshold=0.7, slice_by=("country", "os"))
    m.log_predictions({"id": np.arange(n), "y_pred": s, "t": t, "country": country, "os": os})
    m.log_labels({"id": np.flatnonzero(known), "y_true": y[known]})

    def check(row, chosen):
        assert (row["predictions"], row["n"]) == (chosen.sum(), (chosen & known).sum())
        assert row["coverage"] == pytest.approx(known[chosen].mean())
        assert row["flag_rate"] == pytest.approx((s[chosen] >= 0.7).mean())
        assert row["roc_auc"] == pytest.approx(roc_auc_score(y[chosen & known], s[chosen & known]))
        assert row["roc_auc_low"] < row["roc_auc"] < row["roc_auc_high"]

    history = m.history(every="1d")
    assert [row["start"] for row in history] == [f"2023-11-{d}T00:00:00Z" for d in (15, 16, 17)]
    for day, (row, german) in enumerate(
        zip(history, m.history("1d", where={"country": "DE"}), strict=True)
    ):
        check(row, (t - T0) // DAY == day)
        check(german, ((t - T0) // DAY == day) & (country == "DE"))
    assert [row["value"] for row in m.slices()] == ["DE", "FR", "US", "ios", "web"]
    for row in m.slices():
        check(row, {"country": country, "os": os}[row["tag"]] == row["value"])

    drift = m.drift((T0, T0 + DAY), start=T0 + DAY)
    assert (drift["n"], drift["reference"]["n"]) == ((t >= T0 + DAY).sum(), (t < T0 + DAY).sum())
    assert drift["flag_rate"] == pytest.approx((s[t >= T0 + DAY] >= 0.7).mean())
    assert sum(drift["shares"]) == pytest.approx(1)
    everything = [history, m.slices(), drift, m.status()]
    assert json.loads(json.dumps(everything, allow_nan=False)) == everything


def test_polling_slices_follows_late_labels_and_corrections(monkeypatch):
    monkeypatch.setattr(upkeep, "TAIL_ROWS", 8)
    monkeypatch.setattr(building, "THIN_ROWS", 1)
    rng, ids = np.random.default_rng(0), np.arange(3000)
    y, s, known = rng.integers(0, 2, 3000), rng.random(3000), ids % 2 == 0
    m = Monitor(slice_by="k")
    m.log_predictions({"id": ids, "y_pred": s, "t": T0 + ids // 125 * DAY, "k": ids % 5})
    m.log_labels({"id": ids[known], "y_true": y[known]})
    for turn in range(8):
        if turn % 2 == 0:
            m.compact()
        for day in 0, 1 + turn:
            for k, row in enumerate(m.slices(T0 + day * DAY)):
                chosen = known & (ids % 5 == k) & (ids // 125 >= day)
                assert row["roc_auc"] == pytest.approx(roc_auc_score(y[chosen], s[chosen]))
        late = ids[turn * 250 + 1 : (turn + 1) * 250 : 2 if turn < 4 else 1]
        y[late], known[late] = rng.integers(0, 2, len(late)), True
        m.log_labels({"id": late, "y_true": y[late]})


def test_a_long_period_is_read_from_rollups(monkeypatch):
    monkeypatch.setattr(upkeep, "TAIL_ROWS", 0)
    monkeypatch.setattr(building, "THIN_ROWS", 0)
    ids, decoded = np.arange(1600), []
    rows = {"id": ids, "y_pred": 0.5, "y_true": ids % 2, "t": T0 + ids // 40 * DAY, "k": ids % 5}
    with Monitor(slice_by="k") as m:
        m.write(rows, {"id": ids, "y_true": rows["y_true"]})
        m.compact()
        monkeypatch.setattr(results, "from_bytes", lambda b: decoded.append(b) or from_bytes(b))
        assert [row["n"] for row in m.slices(T0)] == [320] * 5
    assert 0 < len(decoded) < 40 * 5 / 2


def test_an_empty_monitor_reads_as_undefined():
    m = Monitor(slice_by="country")
    assert (m.evaluate().n, m.history(), m.slices(), m.alerts()) == (0, [], [], [])
    assert m.status()["coverage"] is m.drift()["flag_rate"] is m.figures()["roc_auc"] is None


def test_scores_that_are_not_probabilities_have_no_flag_rate_without_a_threshold():
    m = Monitor(label_wait="1h", grace=0)
    m.log_predictions({"id": [1, 2], "y_pred": [0.7, np.inf], "t": [T0, T0 + DAY]})
    for _ in range(2):
        assert [row["flag_rate"] for row in m.history()] == [1, None]
        assert m.figures()["flag_rate"] is m.drift()["flag_rate"] is None
        m.compact()


def test_reading_does_not_hand_out_shared_state():
    m = Monitor()
    m.write([{"id": 1, "y_pred": 0.9}], [{"id": 1, "y_true": 1}])
    m.evaluate().update(0, 0.1)
    m.history()[0]["n"] = 99
    assert m.evaluate().n == m.history()[0]["n"] == 1
