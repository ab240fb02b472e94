"""What happens to each event, from single cases up to random streams checked by a recount."""

import subprocess
import sys
import time

import numpy as np
import pytest
from sklearn.metrics import precision_score

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.monitor import Monitor
from streameval.monitor.store import building, folding, index, upkeep

HOUR, DAY = 3600, 86_400
T0 = 1_700_006_400  # a midnight
OUTCOMES = (
    *("counted", "pending", "expired", "retired", "labels_matched", "labels_waiting"),
    *("duplicate", "conflicting", "corrected", "too_late", "refused", "dropped"),
)


def outcomes(m):
    status = m.status()
    return {name: status[name] for name in OUTCOMES if status[name]}


def rows_on_disk(m):
    with m._database.read() as db:
        tables = ("predictions", "labels", "waiting")
        return sum(db.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in tables)


@pytest.mark.parametrize("apart", [False, True])
def test_duplicate_waiting_and_corrected_labels(apart):
    m = Monitor()
    m.log_prediction("a", 0.2)
    m.log_prediction("b", 0.9)
    for id, label in [("b", 1), ("b", 1), ("c", 0)]:
        if apart:
            m.flush()
        m.log_label(id, label)
    expected = {"counted": 1, "pending": 1, "labels_matched": 1, "duplicate": 1}
    assert outcomes(m) == {**expected, "labels_waiting": 1}
    assert (m.evaluate().confusion().tp, m.status()["coverage"]) == (1, 0.5)

    m.log_label("b", 0)
    assert outcomes(m) == {**expected, "labels_waiting": 1, "corrected": 1}
    assert (m.evaluate().n, m.evaluate().confusion().fp) == (1, 1)


def test_the_newest_label_wins_whatever_the_order_of_arrival():
    m = Monitor()
    m.log_prediction(7, 0.9, t=T0)
    for label, t in [(1, 1), (1, 3), (0, 2)]:
        m.log_label("7", label, t=T0 + t)
        m.flush()
    assert m.evaluate().positives == 1


def test_ids_with_one_hash_are_kept_apart():
    assert len(set(index.hashes(["plumless", "buckeroo"]))) == 1
    m = Monitor()
    m.write([{"id": "plumless", "y_pred": 0.9}], [{"id": "buckeroo", "y_true": 1}])
    assert outcomes(m) == {"pending": 1, "labels_waiting": 1}
    m.log_prediction("buckeroo", 0.1)
    assert (m.evaluate().n, m.evaluate().confusion().fn) == (1, 1)


def test_the_index_lets_go_of_folded_rows(monkeypatch):
    monkeypatch.setattr(index, "DEAD_IDS", 0)
    m = Monitor(label_wait="1h", grace=0)
    m.log_predictions({"id": range(1000), "y_pred": 0.5, "t": [T0] * 999 + [T0 + DAY]})
    m.compact()
    with m._database.read() as db:
        assert db.execute("SELECT count(*) FROM ids").fetchone() == (1,)


def test_a_shadow_model_shares_the_label_and_has_its_own_threshold():
    m = Monitor(threshold=0.8, thresholds={"shadow": 0.3})
    m.log_label("a", 1)
    m.flush()
    m.log_prediction("a", 0.5)
    m.flush()
    m.log_prediction("a", 0.5, model="shadow")
    assert (m.evaluate().recall(), m.evaluate(model="shadow").recall()) == (0, 1)
    assert outcomes(m) == {"counted": 2, "labels_matched": 1}
    m.log_label("a", 0)
    assert m.evaluate().positives == m.evaluate(model="shadow").positives == 0
    with pytest.raises(ValueError, match=r"no model is named 'shadwo'.*'shadow'"):
        m.evaluate(model="shadwo")


def test_folding_deletes_rows_and_later_events_are_too_late():
    m = Monitor(label_wait="1d", grace=0)
    m.write([{"id": id, "y_pred": 0.9, "t": T0} for id in "ab"], [{"id": "a", "y_true": 1}])
    m.write([{"id": "c", "y_pred": 0.1, "t": T0 + 2 * DAY}])
    before = m.evaluate()
    m.compact()
    assert rows_on_disk(m) == 1
    m.log_prediction("a", 0.9, t=T0)
    m.log_label("b", 1, t=T0)
    m.compact()
    assert m.evaluate() == before
    expected = {"counted": 1, "expired": 1, "pending": 1, "labels_matched": 1, "too_late": 2}
    assert outcomes(m) == expected


@pytest.mark.parametrize("labels_first", [False, True])
@pytest.mark.parametrize("default_label", [None, 0])
def test_backfill_from_either_side(labels_first, default_label):
    m = Monitor(label_wait="1d", default_label=default_label)
    m.log_predictions({"id": [f"live{i}" for i in range(20)], "y_pred": 0.5})
    t = time.time() - 100 * DAY
    loads = [
        lambda: m.log_predictions({"id": [1, 2, 3], "y_pred": [0.1, 0.9, 0.7], "t": t}),
        lambda: m.log_labels({"id": [1, 2, 3], "y_true": [0, 1, 0], "t": t}),
    ]
    for load in loads[:: -1 if labels_first else 1]:
        load()
        m.compact()
    assert (m.evaluate().n, m.evaluate().precision()) == (3, 0.5)


def test_a_stray_time_ages_nothing():
    m = Monitor(label_wait="1h", retain="1d", grace=0, default_label=0)
    m.log_prediction("a", 0.9)
    for t in (time.time() * 1000, time.time() + 300 * 365 * DAY):
        with pytest.raises(ValueError, match=r"future|milliseconds"):
            m.log_prediction("stray", 0.9, t=t)
    m.log_prediction("wrong zone", 0.9, t=time.time() + 12 * HOUR)
    m.compact()
    assert outcomes(m) == {"pending": 2, "refused": 2}


def test_one_present_time_in_a_replay_ages_nothing():
    m = Monitor(grace=0)
    m.log_prediction("a", 0.9, t=T0 - 2000 * DAY)
    m.log_prediction("forgot t", 0.9)
    m.compact()
    m.log_label("a", 1)
    assert m.evaluate().n == 1


def test_retain_removes_results_and_keeps_totals():
    m = Monitor(label_wait="1d", retain="10d", grace=0, slice_by="k")
    for day in range(30):
        m.write([{"id": day, "y_pred": 0.9, "t": T0 + day * DAY}], [{"id": day, "y_true": 1}])
    assert m.evaluate().n == m.status()["counted"] == 11
    m.compact()
    assert (m.evaluate().n, len(m.history()), m.status()["retired"]) == (11, 11, 19)
    with m._database.read() as db:
        assert db.execute("SELECT count(*) FROM panes").fetchone() == (11,)
        assert db.execute("SELECT count(*) FROM nodes").fetchone() == (2 * (11 + 11 + 2),)
    replay = {"id": [0, 29], "y_pred": 0.9, "t": [T0, T0 + 29 * DAY]}
    receipt = m.write(replay)
    assert (receipt["duplicate"], receipt["too_late"]) == (1, 1)


def test_late_positive_only_labels_give_the_precision_of_a_recount():
    rng = np.random.default_rng(0)
    t = np.sort(rng.uniform(T0, T0 + 120 * DAY, 60_000))
    y = rng.random(len(t)) < 0.003
    s = 1 / (1 + np.exp(2 - 3.6 * y - 1.4 * rng.normal(size=len(t))))
    arrives = t + rng.uniform(0, 60 * DAY, len(t))
    right = Monitor(threshold=0.8, step="1d", label_wait="60d", default_label=0, grace=0)
    joined_only = Monitor(threshold=0.8, step="1d", label_wait="60d")
    for now in range(T0 + 10 * DAY, T0 + 121 * DAY, 10 * DAY):
        made, told = (np.flatnonzero((now - 10 * DAY <= x) & (x < now)) for x in (t, arrives))
        told = told[y[told]]
        for m in (right, joined_only):
            m.log_predictions({"id": made, "y_pred": s[made], "t": t[made]})
            m.log_labels({"id": told, "y_true": 1, "t": arrives[told]})
        right.compact()
        counted = right.evaluate().n
        assert counted <= np.count_nonzero(t <= now - 60 * DAY)
        assert counted >= np.count_nonzero(t <= now - 61 * DAY)
        if counted:
            recount = precision_score(y[:counted], s[:counted] >= 0.8)
            assert right.evaluate().precision() == recount
    assert 0.1 < recount < 0.25
    assert joined_only.evaluate().precision() == 1
    status = right.status()
    assert (status["counted"], status["pending"]) == (counted, len(t) - counted)
    assert status["defaulted"] == np.count_nonzero(~y[:counted])


@pytest.mark.parametrize("default_label", [None, 0])
@pytest.mark.parametrize("seed", range(3))
def test_random_streams_match_a_recount(seed, default_label, monkeypatch):
    """Replays, early labels, corrections and two models, with upkeep at random moments."""
    for name, value in [("TAIL_ROWS", 8), ("_TAIL_CHUNKS", 2)]:
        monkeypatch.setattr(upkeep, name, value)
    monkeypatch.setattr(building, "THIN_ROWS", seed)
    monkeypatch.setattr(index, "RECENT_IDS", 20)
    monkeypatch.setattr(index, "DEAD_IDS", 5)
    monkeypatch.setattr(folding, "DELETES_AT_ONCE", 7)
    rng = np.random.default_rng(seed)
    m = Monitor(label_wait="30h", slice_by=("a", "b"), grace=0, default_label=default_label)
    truth, labels, events = {}, {}, 0
    for hour in range(-50, 50):  # across the epoch
        for _ in range(rng.integers(25)):
            id = int(hour * 10 + rng.integers(-200, 10))
            events += 1
            if rng.random() < 0.5:
                id += 30
                label = int(rng.random() < 0.5), hour * HOUR + int(rng.integers(-3, 3)) * HOUR
                m.log_label(id, *label)
                labels[id] = max(label, labels.get(id, label), key=lambda held: held[1])
            else:
                tags = {"a": id % 3, "b": id % 2}
                row = rng.random(), id * 360, rng.choice(["x", "y"]), tags, rng.integers(3)
                m.log_prediction(id, *row)
                truth.setdefault((id, row[2]), row)
        if default_label is not None and truth:  # it shows that labels come for every period
            last = max((id for id, model in truth if model == "x"), default=None)
            if last is not None:
                label = labels.setdefault(last, (0, -100 * HOUR))
                m.log_label(last, *label)
                events += 1
        rng.choice([m.flush, m.compact, int])()
        if hour % 7 or hour < -45:
            continue
        status = m.status()
        assert sum(status[name] for name in OUTCOMES) == events
        assert status["predictions"] == len(truth)
        first, stop = sorted(rng.integers(-80, 60, 2) * HOUR)
        cutoff = max(row[1] for row in truth.values()) - 30 * HOUR
        held = {r[1] // HOUR for r in truth.values() if r[1] > cutoff and r[2] == "x"}
        for where in (None, {"a": 1}, {"a": [0, 2], "b": 1}):
            expected, made = BinaryEvaluator(max_bins=1024), 0
            for (id, model), (score, t, _, tags, w) in truth.items():
                chosen = all(tags[k] in np.atleast_1d(v) for k, v in (where or {}).items())
                if model == "x" and first <= t < stop and chosen:
                    made += w > 0
                    label = labels.get(id, [default_label])[0]
                    if label is not None and (default_label is None or t // HOUR not in held):
                        expected.update(label, score, w)
            assert m.evaluate(first, stop, "x", where) == expected
            assert m.figures(first, stop, "x", where)["predictions"] == made
    assert rows_on_disk(m) < len(truth)


def test_writing_sets_off_no_full_garbage_collection():
    """It would walk all of the caller's data, at every batch."""
    program = """
import gc
from streameval.monitor import Monitor
m, ids = Monitor(), [f"id {k}" for k in range(150_000)]
gc.collect()
before = gc.get_stats()[2]["collections"]
for first in range(0, len(ids), 25_000):
    labels = {"id": ids[first : first + 25_000], "y_true": 1}
    m.write(labels=labels)
    m.write(labels | {"y_pred": 0.5})
print(gc.get_stats()[2]["collections"] - before)
"""
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"0"
