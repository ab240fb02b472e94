"""Unknown outcomes, changes of threshold and settings, and repair."""

import threading
import time

import numpy as np
import pytest
from samples import evaluated

import streameval as se
from streameval.monitor import Floor, Monitor, Silence

HOUR, DAY = 3600, 86_400


def load(m, days, n=100, scale=1, model="default"):
    """Gives the labels and scores, with a row for each day."""
    rng, ids = np.random.default_rng(0), np.arange(days * n)
    y, s = rng.integers(2, size=len(ids)), rng.random(len(ids)) * scale
    m.write(
        {"id": ids, "y_pred": s, "t": ids // n * DAY, "model": model, "k": ids % 2},
        {"id": ids, "y_true": y},
    )
    return y.reshape(days, n), s.reshape(days, n)


def test_a_blocked_payment_is_no_false_positive():
    m = Monitor(default_label=0, label_wait="1d", slice_by="k")
    m.write({"id": range(11), "y_pred": [0.9] * 10 + [0.1], "t": [0] * 10 + [9 * DAY], "k": "x"})
    m.write(labels={"id": range(6), "y_true": se.UNKNOWN})
    assert m.evaluate().n == 0, "an unknown outcome does not show that labels come"
    m.log_label(6, 1)
    for row in m.figures(end=DAY), m.slices(end=DAY)[0]:
        assert [row[x] for x in ("precision", "n", "unknown", "flag_rate")] == [0.25, 4, 6, 1]
    assert m.drift(end=DAY)["n"] == 10
    assert "outcome is unknown" in str(m.evaluate())
    m.log_label(0, 1)
    assert m.evaluate().precision() == 0.4
    assert [m.status()[x] for x in ("unknown", "counted", "defaulted", "corrected")] == [5, 5, 3, 1]


def test_a_threshold_holds_from_its_date_and_across_it_counts_are_summed(tmp_path):
    m = Monitor(threshold=0.8, slice_by="k")
    y, s = load(m, 4)
    assert m.set_threshold(0.3, since=2 * DAY - 5) == "1970-01-03T00:00:00Z"
    flagged = s >= np.array([[0.8], [0.8], [0.3], [0.3]])
    assert [row["flag_rate"] for row in m.history()] == flagged.mean(axis=1).tolist()
    assert (m.evaluate(end=DAY).threshold, m.evaluate(2 * DAY).threshold) == (0.8, 0.3)
    m.evaluate().save(tmp_path / "all.se")
    for ev in m.evaluate(), se.load(tmp_path / "all.se"), m.evaluate().copy():
        assert (ev.threshold, ev.summary()["threshold"], ev.confusion().tp) == (
            None,
            None,
            y[flagged].sum(),
        )
        assert ev.with_threshold(0.6) == evaluated(
            y.ravel(), s.ravel(), threshold=0.6, max_bins=1024
        )
        for add in lambda ev=ev: ev.update(1, 0.5), lambda ev=ev: ev.update_many([1], [0.5]):
            with pytest.raises(ValueError, match="several thresholds"):
                add()
    assert "threshold changed" in str(m.evaluate())
    assert f"{y[flagged].sum()}" in str(m.evaluate())


def test_a_first_threshold_fills_in_the_past_and_marks_what_was_rounded():
    m = Monitor(label_wait="1d", grace=0, slice_by="k", alerts=[Floor("recall", 0.1)])
    y, s = load(m, 4, n=5000, scale=850)
    m.compact()
    assert m.figures()["recall"] is None
    assert m.set_threshold(600.3) is None
    for _ in range(2):
        rows = m.history()
        assert [row["approximate"] for row in rows] == [True, True, False, False]
        for row, labels, flagged in zip(rows, y, s >= 600.3, strict=True):
            slack = 0.003 if row["approximate"] else 1e-12
            assert row["recall"] == pytest.approx(flagged[labels == 1].mean(), abs=slack)
            assert row["flag_rate"] == pytest.approx(flagged.mean(), abs=slack)
        m.compact()
    assert m.evaluate().summary()["approximate"]
    assert not {"needs_threshold", "cannot_judge"} & {p.kind for p in m.status()["problems"]}


def test_probabilities_keep_their_past_at_one_half_and_strays_stay_out_of_log_loss():
    m = Monitor()
    y, s = load(m, 2, n=500)
    m.write([{"id": "x", "y_pred": -1, "t": 0}], [{"id": "x", "y_true": 1}])
    m.set_threshold(0.9, since=DAY)
    assert [row["flag_rate"] for row in m.history()] == [
        (s[0] >= 0.5).sum() / 501,
        (s[1] >= 0.9).mean(),
    ]
    assert m.evaluate(end=DAY).log_loss() == pytest.approx(evaluated(y[0], s[0]).log_loss())
    assert m.evaluate().brier_score() == m.figures()["brier_score"] is not None


def test_open_monitors_follow_and_old_settings_still_start(tmp_path):
    path = tmp_path / "m.db"
    first = {
        "threshold": 0.8,
        "thresholds": {"v2": 0.6},
        "slice_by": "a",
        "label_wait": "5d",
        "retain": "9d",
    }
    with Monitor(path, **first) as worker, Monitor(path) as admin:
        admin.configure(slice_by=["b", "a"], label_wait="30d", retain=None)
        admin.set_threshold(0.7, since=0)
        admin.set_threshold(0.1, model="v2", since=0)
        for id in range(2):
            worker.log_prediction(id, 0.75, t=id * DAY, tags={"b": "x"})
            worker.flush()
        assert [(r["predictions"], r["partial"]) for r in worker.history(where={"b": "x"})] == [
            (0, True),
            (1, False),
        ]
        assert worker.figures()["flag_rate"] == 1
    with Monitor(path, **first) as again:
        assert (again.settings.slice_by, again.settings.retain) == (("a", "b"), None)
        assert [own["threshold"] for own in again.status()["models"].values()] == [0.1, 0.7]
        with pytest.raises(ValueError, match="must keep 'a'"):
            again.configure(slice_by=["b"])
    with pytest.raises(ValueError, match=r"not '6d'.*configure"):
        Monitor(path, label_wait="6d")


def test_an_idle_worker_takes_a_new_class_and_tag_at_its_first_call(tmp_path):
    path, row = tmp_path / "m.db", {"y_pred": "c", "os": "ios"}
    admin = Monitor(path, classes=["a", "b"])
    workers = [Monitor(path) for _ in range(4)]
    admin.configure(classes=["a", "b", "c"], slice_by=["os"])
    workers[0].write([{"id": 0, **row}], {"id": [0, 1], "y_true": "c"})
    time.sleep(0.3)
    workers[1].log_predictions([{"id": 1, **row}])
    workers[2].log_prediction(2, "c", tags={"os": "ios"})
    workers[3].log_label(2, "c")
    for worker in workers:
        worker.close()
    with admin:
        found = admin.figures(where={"os": "ios"})
        assert (found["n"], found["partial"], admin.status()["refused"]) == (3, False, 0)


def test_a_longer_wait_keeps_folded_results_and_holds_back_the_rest():
    m = Monitor(default_label=0, label_wait="2d", grace=0)
    load(m, 10)
    m.compact()
    counted = m.evaluate().n
    m.configure(label_wait="30d")
    m.write([{"id": "new", "y_pred": 0.5, "t": 20 * DAY}], [{"id": "new", "y_true": 1}])
    assert m.evaluate().n == m.status()["counted"] == 700 <= counted


def test_a_bad_backfill_is_deleted_and_loaded_again():
    m, clean = (Monitor(slice_by="k", label_wait="1d", grace=0) for _ in range(2))
    load(m, 30, scale=0.01)
    m.compact()
    with pytest.raises(ValueError, match=r"inside the stored period from 1970-01-02T00:00:00Z to"):
        m.delete(start=DAY + 5)
    for arguments, message in [({}, "say what"), ({"model": "typo"}, "no model is named")]:
        with pytest.raises(ValueError, match=message):
            m.delete(**arguments)
    assert m.delete(start=29 * DAY) + m.delete(model="default") == m.status()["deleted"] == 3000
    assert m.status()["models"] == {}
    load(m, 30), load(clean, 30)
    assert (m.evaluate(), m.slices(), m.history()) == (
        clean.evaluate(),
        clean.slices(),
        clean.history(),
    )


def test_a_backup_is_consistent_while_another_writes(tmp_path):
    done = threading.Event()

    def write():
        with Monitor(tmp_path / "m.db") as other:
            while not done.is_set():
                ids = np.arange(50) + other.status()["predictions"]
                other.write({"id": ids, "y_pred": 0.5}, {"id": ids, "y_true": 1})

    with Monitor(tmp_path / "m.db", threshold=0.5) as m:
        writer = threading.Thread(target=write)
        writer.start()
        try:
            for k in range(5):
                while m.status()["counted"] <= 50 * k:
                    pass
                m.backup(tmp_path / f"{k}.db")
        finally:
            done.set()
            writer.join()
        with pytest.raises(FileExistsError):
            m.backup(tmp_path / "m.db")
    for k in range(5):
        with Monitor(tmp_path / f"{k}.db") as copy:
            assert copy.evaluate().n == copy.status()["predictions"] > 50 * k
    load(m := Monitor(), 1)
    m.backup(tmp_path / "memory.db")
    with Monitor(tmp_path / "memory.db") as copy:
        assert copy.evaluate() == m.evaluate()


def test_reading_a_mistyped_path_creates_no_file(tmp_path, caplog):
    with Monitor(tmp_path / "typo.db") as m:
        assert (m.evaluate().n, m.history()) == (0, [])
        found = m.alerts([Floor("recall", 0.5), Silence("1m")])
        assert [(a["state"], "no file" in a["reason"]) for a in found] == [("unable", True)] * 2
        m.compact()
        assert [problem.kind for problem in m.status()["problems"]] == ["no_file"]
        with pytest.raises(FileNotFoundError):
            m.delete(model="v2")
        assert not list(tmp_path.iterdir())
        assert "There is no file" in caplog.text
        with Monitor(tmp_path / "typo.db", classes=True):
            m.log_prediction(1, 0.5)
            with pytest.raises(se.EventsLost, match="many classes"):
                m.flush()
            m.log_prediction(1, "a class")
        assert m.status()["pending"] == 1
