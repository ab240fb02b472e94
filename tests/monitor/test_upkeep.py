"""Upkeep runs by itself, and changes no result when other work cuts in."""

import time

import pytest

from streameval.monitor import Monitor
from streameval.monitor.store import building, upkeep
from streameval.monitor.store.layout import COUNTED, Series


def test_old_rows_are_folded_in_the_background(monkeypatch, tmp_path):
    monkeypatch.setattr(upkeep, "PAUSE_SECONDS", 0.01)
    with Monitor(tmp_path / "m.db", label_wait="1h", grace=0) as m:
        m.log_predictions({"id": [1, 2], "y_pred": 0.5, "t": [0, 86_400]})
        deadline, left = time.monotonic() + 30, None
        while left != [("2",)]:
            assert time.monotonic() < deadline
            time.sleep(0.01)
            with m._database.read() as db:
                left = db.execute("SELECT id FROM predictions").fetchall()
        assert m.status()["expired"] == 1


@pytest.mark.parametrize("rival", ["nothing", "build", "coalesce"])
@pytest.mark.parametrize("correction", [False, True])
def test_a_build_that_is_overtaken(rival, correction, monkeypatch, tmp_path):
    monkeypatch.setattr(upkeep, "PAUSE_SECONDS", 600)
    m, nodes = Monitor(tmp_path / "m.db"), [Series(1, COUNTED).node(0)]
    m.write({"id": [1, 2], "y_pred": 0.9, "t": 0}, {"id": [1], "y_true": 1})
    evaluate = building._evaluate

    def cut_in(*arguments):
        yield from evaluate(*arguments)
        monkeypatch.setattr(building, "_evaluate", evaluate)
        m.write(labels={"id": [1, 2] if correction else [2], "y_true": 0})
        if rival == "build":
            building.build(m._database, nodes)
        elif rival == "coalesce":
            building.coalesce(m._database, nodes)

    monkeypatch.setattr(building, "_evaluate", cut_in)
    building.build(m._database, nodes)
    ev = m.evaluate(0, 3600)
    assert (ev.n, ev.positives) == (2, 0 if correction else 1)
    m.close()
