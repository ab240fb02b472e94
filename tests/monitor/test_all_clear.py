"""A monitor that cannot see says so, and a broken model is never "ok"."""

import json

import numpy as np
import pytest
from sklearn.metrics import log_loss, recall_score

from streameval.monitor import Drift, Drop, Floor, Monitor, Period

DAY = 86_400


def log_day(m, clock, recall=0.9, n=1000, labels=True, model="default", scores=None):
    """A day of live traffic, up to the midnight that the clock is then at."""
    rng = np.random.default_rng(int(clock.now))
    y = rng.random(n) < 0.3
    s = np.where(y & (rng.random(n) < recall), 0.5, 0) + rng.random(n) / 2
    s = s if scores is None else scores(s)
    ids = [f"{clock.now}-{k}" for k in range(n)]
    clock.now += DAY
    rows = {"id": ids, "y_pred": s, "t": clock.now - 60, "model": model, "k": np.arange(n) % 2}
    m.write(rows, {"id": ids, "y_true": y} if labels else ())
    return y, s


def whole(m):
    [alert] = (a for a in m.alerts(include_quiet=True) if not a["slice"] and a["model"] != "v0")
    return alert


def kinds(m):
    problems = m.status()["problems"]
    assert json.loads(json.dumps(problems)) == problems
    return [problem.kind for problem in problems]


def with_a_sentinel(s):
    return np.append(-1, s[1:])


@pytest.mark.parametrize("compacted", [False, True])
def test_a_stray_score_hides_no_drop(compacted, clock):
    m = Monitor(slice_by="k", alerts=[Floor("recall", 0.6)])
    log_day(m, clock)
    y, s = log_day(m, clock, recall=0.11, n=5000, scores=with_a_sentinel)
    if compacted:
        m.compact()
    assert [alert["state"] for alert in m.alerts()] == ["firing"] * 3
    row, today = m.history()[-1], m.evaluate(clock.now - DAY)
    assert row["recall"] == today.recall() == pytest.approx(recall_score(y, s >= 0.5))
    assert row["flag_rate"] == pytest.approx(np.mean(s >= 0.5))
    assert row["log_loss"] == pytest.approx(log_loss(y[1:], s[1:]), rel=0.01)
    assert (m.status()["strays"], kinds(m)) == (1, ["strays"])


def test_many_strays_need_a_threshold(clock):
    m = Monitor(thresholds={"v0": 0.0}, alerts=[Floor("recall", 0.6)])
    log_day(m, clock)
    assert whole(m)["state"] == "ok"
    for model in "v0", "default":
        log_day(m, clock, scores=lambda s: 10 * s - 5, model=model)
    assert (whole(m)["state"], m.history()[-1]["recall"]) == ("unable", None)
    assert "need a threshold" in whole(m)["reason"]
    assert kinds(m) == ["needs_threshold", "cannot_judge"]
    assert m.status()["models"]["v0"]["strays"] == 0


@pytest.mark.parametrize("rule", [lambda period: Drop("roc_auc", period), Drift])
@pytest.mark.parametrize(
    ("days", "model", "cause"),
    [
        ((-3, -1), None, "no predictions in the reference's period: use another"),
        ((-50, -40), None, "older than `retain`"),
        ((0, 1), "v9", "'v9', which is no model"),
    ],
)
def test_a_rule_with_no_reference_is_listed_with_the_cause(rule, days, model, cause, clock):
    period = Period(*(clock.now + day * DAY for day in days), model)
    m = Monitor(label_wait="1d", retain="20d", slice_by="k", alerts=[rule(period)])
    for _ in range(3):
        log_day(m, clock)
    [alert] = m.alerts()
    assert (alert["state"], kinds(m)) == ("unable", ["cannot_judge"])
    assert cause in alert["message"]
    assert cause in m.status()["problems"][0]


@pytest.mark.parametrize(
    ("day", "state", "reason"),
    [
        ({"scores": np.zeros_like}, "unable", "no sample is predicted positive"),
        ({"n": 20}, "unable", "under 30 positive labels: use a longer `window`"),
        ({"labels": False}, "insufficient", "labels are still to come"),
    ],
)
def test_an_old_verdict_is_not_passed_off_as_current(day, state, reason, clock):
    m = Monitor(slice_by="k", alerts=[Floor("precision", 0.6)])
    for _ in range(2):
        log_day(m, clock)
    assert (whole(m)["state"], whole(m)["reason"]) == ("ok", None)
    log_day(m, clock, **day)
    assert whole(m)["state"] == state
    assert reason in whole(m)["message"]
    assert "ok" not in {alert["state"] for alert in m.alerts(include_quiet=True)}


def test_a_week_long_window_ends_at_each_midnight(clock):
    m, states = Monitor(alerts=[Floor("recall", 0.6, window="7d")]), []
    for _ in range(14):
        log_day(m, clock)
    for _ in range(4):
        log_day(m, clock, scores=np.zeros_like)
        alert = whole(m)
        assert alert["value"] == m.evaluate(clock.now - 7 * DAY).recall()
        states.append(alert["state"])
    assert states == ["ok", "ok", "firing", "firing"]


def test_sliding_windows_divide_the_false_alarm_allowance(clock):
    """The floor is placed between the interval of a lone window and that of one among seven."""
    m = Monitor()
    log_day(m, clock, recall=0.7)
    ev = m.evaluate()
    one, seven = (ev.interval("recall", 1 - 1 / 400 / looks)[1] for looks in (1, 7))
    rules = [Floor("recall", (one + seven) / 2, window=window) for window in ("1d", "7d")]
    assert [m.alerts([rule], include_quiet=True)[0]["state"] for rule in rules] == ["firing", "ok"]


def test_the_alert_of_the_only_model_ends_when_it_stops(clock):
    m = Monitor(alerts=[Floor("recall", 0.6)])
    log_day(m, clock, recall=0.1)
    assert (whole(m)["state"], whole(m)["reason"]) == ("firing", None)
    clock.now += 2 * DAY
    assert whole(m)["state"] == "firing"
    assert "no predictions since" in whole(m)["message"]
    clock.now += 4 * DAY
    assert [alert["state"] for alert in m.alerts()] == ["unable", "ended"]


def test_stopped_feeds_are_problems_with_no_rule(clock):
    m = Monitor()
    assert kinds(m) == []
    for _ in range(5):
        log_day(m, clock, n=10)
        assert kinds(m) == []
    for _ in range(4):
        log_day(m, clock, n=10, labels=False)
    assert kinds(m) == ["labels_stopped"]
    log_day(m, clock, n=10)
    clock.now += 1.5 * DAY
    assert kinds(m) == [], "predictions come once a day"
    clock.now += 2 * DAY
    assert kinds(m) == ["predictions_stopped"]


def test_lost_events_are_a_problem_for_a_day(clock):
    m = Monitor()
    m.count_dropped("a sender", 5)
    assert kinds(m) == ["dropped"]
    clock.now += DAY
    assert kinds(m) == []


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: m.log_labels({"id": [1], "y_true": [1], "model": ["v2"]}), "every model"),
        (lambda m: m.log_labels([{"id": 1, "y_true": 1, "model": "v2"}]), "every model"),
        (lambda m: m.log_prediction(1, 0.5, t=20260301), "'2026-03-01'"),
        (lambda m: m.log_label(1, 1, t=np.int64(20260301)), "looks like a date"),
        (lambda m: m.write({"id": [1], "y_pred": [0.5], "t": [20260301]}), "looks like a date"),
        (lambda m: m.evaluate(20260301), "looks like a date"),
        (lambda m: m.drift((20260301, 20260401)), "looks like a date"),
        (lambda m: m.log_label(1, 1, t="2073-01-01"), "future"),
        (lambda m: m.log_labels({"id": [1], "y_true": 1, "t": "2073-01-01"}), "future"),
        (lambda m: m.log_prediction(1, dict.fromkeys(range(12), 1 / 12)), "is binary"),
        (lambda m: m.log_prediction(1, {1: 0.5, 2: 0.5}), "is binary"),
    ],
)
def test_slips_are_refused_with_their_cause(call, cause, clock):
    with Monitor() as m, pytest.raises(ValueError, match=cause):
        call(m)
    assert m.status()["predictions"] == m.status()["labels_waiting"] == 0
