import json
import runpy
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.monitor import Drift, Drop, Floor, Monitor, Period, Silence

DAY = 86_400
PAST = (0, 5 * DAY)


def samples(seed, n=3000, apart=2.0, shift=0.0, positives=0.3):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < positives
    return y, 1 / (1 + np.exp(-rng.normal(size=n) - apart * (y - 0.5) - shift))


def log_day(m, day, country="DE", model="default", labelled=True, **stream):
    y, s = samples([day, *map(ord, country)], **stream)
    ids = [f"{day}-{country}-{i}" for i in range(len(y))]
    m.log_predictions({"id": ids, "y_pred": s, "t": day * DAY, "country": country, "model": model})
    if labelled:
        m.log_labels({"id": ids, "y_true": y})


def healthy(*rules, path=None, **settings):
    m = Monitor(path, slice_by="country", alerts=rules, **settings)
    for day in range(5):
        log_day(m, day)
        log_day(m, day, "FR", n=400, apart=1.2)  # weaker by nature
    return m


def states(m, **options):
    alerts = m.alerts(**options)
    assert json.loads(json.dumps(alerts, allow_nan=False)) == alerts
    return {(alert["slice"] or {}).get("country", "all"): alert["state"] for alert in alerts}


def test_a_drop_fires_keeps_its_start_across_restarts_and_resolves(tmp_path):
    rule = Drop("roc_auc", PAST, slices=False)
    m = healthy(rule, path=tmp_path / "m.db")
    log_day(m, 5)
    assert m.alerts() == []
    for day in range(6, 15):
        log_day(m, day, apart=1.0)
        m.close()
        m = Monitor(tmp_path / "m.db", alerts=[rule])
        [alert] = m.alerts()
        assert (alert["state"], alert["since"]) == ("firing", "1970-01-07T00:00:00Z")
        assert alert["value"] == m.evaluate(day * DAY, (day + 1) * DAY).roc_auc()
        assert alert["baseline"] == m.evaluate(*PAST).roc_auc()
    for day in range(15, 20):
        log_day(m, day)
        [alert] = m.alerts()
        assert (alert["state"], alert["resolved"]) == ("resolved", "1970-01-17T00:00:00Z")
    log_day(m, 20)
    assert m.alerts() == []


def test_a_slice_is_compared_with_its_own_past():
    m = healthy(Drop("roc_auc", PAST))
    log_day(m, 5, n=30_000)
    log_day(m, 5, "FR", n=400, apart=1.2)
    assert states(m) == {}
    log_day(m, 6, n=30_000)
    log_day(m, 6, "FR", n=400, apart=0)
    assert states(m) == {"FR": "firing"}


def test_a_saved_reference_from_toml(tmp_path):
    reference = BinaryEvaluator()
    reference.update_many(*samples(0, 20_000))
    reference.save(tmp_path / "test.se")
    text = f"[[alerts]]\nkind = 'drop'\nmetric = 'roc_auc'\nreference = '{tmp_path / 'test.se'}'\n"
    m = healthy(*tomllib.loads(text + "by = 0.05")["alerts"])
    assert states(m) == {}
    assert states(m, rules=[Drop("roc_auc", reference, slices=True, by=0.05)]) == {"FR": "firing"}
    log_day(m, 5, apart=1.0)
    assert states(m) == {"all": "firing"}


def test_a_new_model_against_the_old_one_and_a_retired_ones_alert_ends_visibly():
    m = healthy(Drop("roc_auc", Period(*PAST, model="default"), slices=False))
    log_day(m, 5, model="v2", apart=1.0)
    assert [alert["model"] for alert in m.alerts()] == ["v2"]
    for day in 12, 16:
        log_day(m, day, model="v3")
        [alert] = m.alerts()
        assert (alert["model"], alert["state"]) == ("v2", "ended")
        assert alert["resolved"] == "1970-01-13T00:00:00Z"
        assert "no predictions since 1970-01-06T00:00:00Z, and had not" in alert["message"]
    log_day(m, 17, model="v3")
    assert m.alerts() == []


def test_a_floor_needs_evidence_and_positives():
    m = Monitor(alerts=[Floor("recall", 0.86)])
    log_day(m, 0, n=60, apart=-2)
    assert states(m, include_quiet=True) == {"all": "unable"}
    log_day(m, 1, n=600)
    assert m.evaluate(DAY).recall() < 0.86
    assert states(m, include_quiet=True) == {"all": "ok"}
    log_day(m, 2, n=50_000)
    assert states(m, now=2.5 * DAY) == {}, "the window has not ended"
    assert states(m) == {"all": "firing"}


def test_held_back_results_raise_no_alert():
    m = Monitor(default_label=0, label_wait="3d", alerts=[Floor("precision", 0.5)])
    for day in range(6):
        log_day(m, day, labelled=day < 3)
    assert states(m, include_quiet=True) == {"all": "ok"}


def test_drift_needs_no_labels():
    m = healthy(Drift({"start": PAST[0], "end": PAST[1]}))
    log_day(m, 5, labelled=False, n=40_000, shift=0.1)  # certain, but too small to matter
    assert states(m) == {}
    log_day(m, 6, labelled=False, shift=1)
    assert states(m) == {"all": "firing", "DE": "firing"}
    log_day(m, 7, labelled=False)
    assert states(m) == {"all": "resolved", "DE": "resolved"}


def test_drift_sees_a_rare_flag_rate_change():
    m = Monitor(threshold=0.8, alerts=[Drift((0, DAY))])
    for day, positives in enumerate([0.003, 0.012]):
        log_day(m, day, labelled=False, n=20_000, apart=7, positives=positives)
    [alert] = m.alerts()
    assert alert["value"] < 0.01
    assert "flagged" in alert["message"]


def test_silence_overall_and_in_a_slice_that_is_usually_busy():
    m = healthy(Silence("1d"))
    log_day(m, 0, "rare", n=1)
    log_day(m, 0, "")  # no country
    assert states(m, now=4.5 * DAY) == {}
    assert states(m, now=5.5 * DAY) == {"all": "firing"}
    log_day(m, 6, model="v2")
    assert states(m, now=6.5 * DAY) == {"FR": "firing", "all": "resolved"}
    assert states(m, rules=[Silence("1d", model="default")], now=6.5 * DAY) == {"all": "firing"}


@pytest.mark.parametrize("of", ["predictions", "labels"])
def test_silence_from_the_very_start(of):
    m = Monitor(alerts=[Silence("1h", of=of)])
    assert (states(m), states(m, now=time.time() + 7200)) == ({}, {"all": "firing"})


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([{"kind": "ceiling"}], "rule 1: .*floor, drop"),
        ([{"kind": "floor", "metric": "recall"}], "needs 'value'"),
        ([{"kind": "floor", "metric": "auc", "value": 0.5}], "roc_auc"),
        ([{"kind": "floor", "metric": "recall", "value": 80}], "from 0 to 1"),
        ([{"kind": "silence", "after": "1h", "windw": "1d"}], "no 'windw'"),
        ([{"kind": "drift", "reference": {"start": 5}}], "a period such as"),
        ([{"kind": "drift", "reference": [5, 1]}], "later end"),
        ([Floor("recall", 0.5, window="90m")], "multiple of step"),
        ([Silence("1h"), Silence("60m")], "two alert rules"),
    ],
)
def test_bad_rules(rules, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        Monitor(tmp_path / "m.db", alerts=rules)


def test_few_false_alarms_and_drops_are_caught():
    script = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "monitor_alerts.py"))
    false_alarms, caught = script["simulate"](seed=0, quiet_windows=200, drops=20, peers=False)
    assert false_alarms[script["OURS"]] <= 1
    assert caught[script["OURS"]] >= 19


def test_a_rule_does_not_take_over_the_alert_of_another_with_its_name():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 2, 4000)
    days = np.repeat(["2026-03-01", "2026-03-02"], 2000)
    scores = rng.random(4000) / 2 + labels * (days == "2026-03-01") / 3
    rule = {"kind": "drop", "metric": "roc_auc"}
    with Monitor() as m:
        m.log_predictions({"id": range(4000), "y_pred": scores, "t": days})
        m.log_labels({"id": range(4000), "y_true": labels})
        for year, state in (2026, "firing"), (2025, "unable"):
            rule["reference"] = f"{year}-03-01", f"{year}-03-02"
            [alert] = m.alerts([rule], now="2026-03-03", include_quiet=True)
            assert alert["state"] == state
