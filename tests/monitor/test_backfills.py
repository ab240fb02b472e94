"""Backfills, repeated ids and default labels, as the wall clock moves on."""

import numpy as np
import pytest

from streameval.monitor import Floor, Monitor

DAY = 86_400


def predict(m, name, t, n=100, model="default"):
    """Half are flagged. Gives the reply."""
    ids = [f"{name}-{k}" for k in range(n)]
    return m.write({"id": ids, "y_pred": np.tile([0.9, 0.1], n // 2), "t": t, "model": model})


def dispute(m, name, n=100):
    """Four in five of the flagged are positive."""
    return m.write(labels={"id": [f"{name}-{k}" for k in range(n * 4 // 5)[::2]], "y_true": 1})


def live(m, clock, days, labels=True):
    for _ in range(days):
        clock.now += DAY
        predict(m, clock.now, clock.now - 60)
        if labels:
            dispute(m, clock.now)
        m.compact()


def kinds(m):
    return [problem.kind for problem in m.status()["problems"]]


def test_predictions_backfilled_on_friday_meet_their_labels_on_monday(clock, tmp_path):
    m = Monitor(tmp_path / "m.db")
    predict(m, "old", clock.now - np.linspace(20, 300, 1000) * DAY, 1000)
    live(m, clock, 3)
    assert m.status()["expired"] == 0
    ids = [*(f"old-{k}" for k in range(1000)), "unknown"]
    reply = m.write(labels={"id": ids, "y_true": 1})
    assert (reply["too_late"], reply["unmatched"]) == (0, 1)
    assert m.evaluate(end=clock.now - 10 * DAY).n == 1000


@pytest.mark.parametrize(("settings", "too_late"), [({}, 0), ({"grace": "1d"}, 100)])
def test_a_second_source_backfills_the_same_period(settings, too_late, clock, tmp_path):
    m, then = Monitor(tmp_path / "m.db", **settings), clock.now - 100 * DAY
    predict(m, "one", then)
    live(m, clock, 2)
    assert predict(m, "two", then)["too_late"] == too_late
    assert ("too_late" in kinds(m)) == bool(too_late)
    assert Monitor().settings.grace == DAY


@pytest.mark.parametrize("label_wait", ["2d", "7d"])
def test_a_backfill_takes_no_default_before_its_own_labels(label_wait, clock, tmp_path):
    m, end = Monitor(tmp_path / "m.db", default_label=0, label_wait=label_wait), clock.now
    for day in range(1, 11):
        assert predict(m, day, end - day * DAY - 60)["held_back"] == 100
    live(m, clock, 1)
    assert m.evaluate().n == 0
    assert "held_back" in kinds(m)

    for day in range(1, 11):
        dispute(m, day)
    assert (m.figures()["precision"], m.figures()["provisional"], kinds(m)) == (0.8, True, [])
    assert m.status()["provisional"] > 0
    live(m, clock, 1)
    assert (m.figures()["precision"], m.figures()["provisional"]) == (0.8, False)


def test_more_old_rows_hold_a_released_period_again(clock, tmp_path):
    m, then = Monitor(tmp_path / "m.db", default_label=0), clock.now - 100 * DAY
    live(m, clock, 1)
    for source in "one", "two":
        predict(m, source, then)
        assert m.evaluate().n == 0
        dispute(m, source)
        assert m.evaluate().precision() == 0.8


def test_periods_are_held_back_while_the_label_feed_is_down(clock, tmp_path):
    rules = [Floor("precision", 0.5)]
    m = Monitor(tmp_path / "m.db", default_label=0, label_wait="5d", alerts=rules)
    live(m, clock, 10)
    counted, outage = m.evaluate().n, clock.now
    assert (counted, kinds(m), m.alerts()) == (500, [], [])

    live(m, clock, 4, labels=False)
    assert (m.evaluate().n, m.status()["held_back"]) == (counted, 400)
    assert kinds(m) == ["labels_stopped", "cannot_judge"]
    assert "held back" in m.alerts()[0]["message"]

    live(m, clock, 3, labels=False)
    assert (m.status()["expired"], m.status()["held_back"]) == (200, 500)
    assert "expired_panes" in kinds(m)

    for day in range(1, 8):
        dispute(m, outage + day * DAY)
    assert (m.evaluate().n, m.evaluate().precision()) == (1000, 0.8)
    assert [row["n"] for row in m.history()][:12] == [100] * 5 + [0] * 2 + [100] * 5
    assert m.status()["counted"] == 1000


def test_labels_that_come_in_batches_are_no_problem(clock, tmp_path):
    rules = [Floor("precision", 0.5)]
    m = Monitor(tmp_path / "m.db", default_label=0, label_wait="5d", alerts=rules)
    for batch in range(6):
        for _ in range(2):
            live(m, clock, 1, labels=False)
            assert batch < 2 or (kinds(m), m.alerts()) == ([], [])
        dispute(m, clock.now - DAY), dispute(m, clock.now)
    assert (m.evaluate().n, m.evaluate().precision()) == (700, 0.8)


def test_a_replay_whose_labels_stop_is_held_back(clock):
    m, first = Monitor(default_label=0, label_wait="1d"), clock.now - 100 * DAY
    for day in range(12):
        predict(m, day, first + day * DAY)
        if day < 5:
            dispute(m, day)
    assert (m.evaluate().n, m.evaluate().precision()) == (500, 0.8)
    assert {"labels_stopped", "held_back"} <= set(kinds(m))


def test_a_new_model_over_folded_history_waits_for_the_labels_again(clock, tmp_path):
    m, first = Monitor(tmp_path / "m.db", default_label=0, label_wait="3d"), clock.now
    live(m, clock, 10)
    days = [first + day * DAY for day in range(1, 11)]
    assert sum(predict(m, t, t - 60, model="v2")["held_back"] for t in days) >= 600
    live(m, clock, 1)
    dispute(m, days[-2])  # a live label, for a row that both models hold
    assert m.evaluate(end=days[5], model="v2").n == 0
    assert [p.model for p in m.status()["problems"] if p.kind == "held_back"] == ["v2"]
    for t in days:
        dispute(m, t)
    assert (m.evaluate(model="v2").n, m.evaluate(model="v2").precision()) == (800, 0.8)


def test_a_second_model_shares_the_labels_of_a_backfill_that_is_still_open(clock):
    m = Monitor(default_label=0, label_wait="1d")
    for model in "default", "v2":
        for day in 9, 8, 7, 0:
            predict(m, day, clock.now - day * DAY, model=model)
        if model == "default":
            dispute(m, 7)
    assert m.evaluate(model="v2") == m.evaluate()
    assert m.evaluate().n == 300


def test_ids_that_come_again_with_new_scores_are_no_duplicates(clock, caplog):
    m, rng = Monitor(slice_by="k"), np.random.default_rng(0)
    for day in range(30):
        rows = {"id": range(100), "y_pred": rng.random(100), "t": clock.now - day * DAY}
        assert m.write(rows)["conflicting"] == (100 if day else 0)
    assert (m.status()["conflicting"], m.status()["duplicate"]) == (2900, 0)
    assert [r.levelname for r in caplog.records if "ids must be unique" in r.message] == ["ERROR"]
    assert "conflicting" in kinds(m)

    row = {"id": "a", "y_pred": 0.5, "t": clock.now - 1}
    changes = [{"y_pred": 0.6}, {"w": 2}, {"k": "x"}, {"t": clock.now - DAY}]
    batch = [row, row | {"t": None}, *(row | change for change in changes)]
    replies = [m.write(batch), m.write(batch)]
    assert [(r["duplicate"], r["conflicting"]) for r in replies] == [(1, 4), (2, 4)]
