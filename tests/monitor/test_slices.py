"""The limits on slices, and what a tag's value or a label means."""

from datetime import date

import numpy as np
import pytest

import streameval as se
from streameval.monitor import Monitor, NoSuchValue, PartialResult
from streameval.monitor.store import building, cells

DAY = 86_400


def test_a_weekly_version_does_not_crowd_out_a_country():
    ids = np.arange(40 * 60)
    with Monitor(slice_by=["country", "version"], label_wait="7d", grace=0) as m:
        m.write(
            {
                "id": ids,
                "y_pred": 0.5,
                "t": ids // 40 * 7 * DAY,
                "country": ids % 40,
                "version": ids // 40,
            }
        )
        m.compact()
        rows = m.history("1w", where={"country": 39})
    assert [(row["predictions"], row["partial"]) for row in rows] == [(1, False)] * 60


@pytest.mark.parametrize("thin_rows", [0, 128])
def test_a_full_pair_pools_only_itself(thin_rows, monkeypatch):
    monkeypatch.setattr(building, "THIN_ROWS", thin_rows)
    rng, ids = np.random.default_rng(0), np.arange(8000)
    tags = {name: rng.integers(n, size=len(ids)) for name, n in [("c", 60), ("d", 3), ("m", 20)]}
    m = Monitor(slice_by=list(tags))
    m.write({"id": ids, "y_pred": 0.5, "t": 0, **tags})
    pairs = list(dict.fromkeys(zip(tags["c"].tolist(), tags["m"].tolist(), strict=True)))
    first, last = (dict(zip("cm", pairs[at], strict=True)) for at in (999, 1000))
    for _ in range(2):
        for where in {"c": 59}, {"c": last["c"], "d": 1}, {"m": [1, 2], "d": 0}, first:
            row, chosen = m.figures(where=where), [np.isin(tags[x], where[x]) for x in where]
            assert (row["predictions"], row["partial"]) == (np.all(chosen, axis=0).sum(), False)
        assert not any(row["partial"] for row in m.slices())
        assert (m.figures(where=last)["predictions"], m.figures(where=last)["partial"]) == (0, True)
        assert m.figures(where=first | {"d": 0})["partial"]
        m.compact()
    with pytest.warns(PartialResult):
        assert m.evaluate(where=last).summary()["partial"]


def test_a_full_tag_pools_only_itself_for_one_model_and_day(monkeypatch):
    monkeypatch.setattr(cells, "MAX_SLICES", 3)
    m = Monitor(slice_by=["user", "os"])
    for id, user, day, model in [(0, range(10), 0, "a"), (0, [9], 0, "b"), (10, [9], 1, "a")]:
        ids = range(id, id + len(user))
        m.write(
            {"id": ids, "y_pred": 0.5, "user": user, "os": "ios", "t": day * DAY, "model": model}
        )
    rows = {
        row["value"]: (row["predictions"], row["partial"]) for row in m.slices(end=DAY, model="a")
    }
    assert rows == {"ios": (10, False), "(other)": (7, True)} | dict.fromkeys("012", (1, False))
    rows = m.history(model="a", where={"user": 9}) + m.history(model="b", where={"user": 9})
    assert [(row["predictions"], row["partial"]) for row in rows] == [
        (0, True),
        (1, False),
        (1, False),
    ]


def test_a_mistyped_value_gets_a_hint():
    m = Monitor(slice_by="country")
    m.write({"id": [1, 2], "y_pred": 0.5, "country": ["DE", "Austria"]})
    for typo, meant in ("de", "DE"), ("Austira", "Austria"):
        with pytest.warns(NoSuchValue, match=f"did you mean '{meant}'") as caught:
            assert m.evaluate(where={"country": typo}).n == 0
        assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "forms", [[7, "7", 7.0], [True, 1, "1", np.True_], [0, False], [date(2026, 3, 1), "2026-03-01"]]
)
@pytest.mark.parametrize("apart", [False, True])
def test_the_forms_of_one_key_are_one_slice(forms, apart):
    m, rows = (
        Monitor(slice_by="k"),
        [{"id": id, "y_pred": 0.5, "k": k} for id, k in enumerate(forms)],
    )
    for batch in [[row] for row in rows] if apart else [rows]:
        m.write(batch)
    assert [row["value"] for row in m.slices()] == [str(forms[0])]
    assert {m.figures(where={"k": form})["predictions"] for form in forms} == {len(forms)}


def test_zero_and_minus_one_do_not_go_together_as_in_an_evaluator():
    m = Monitor()
    with pytest.raises(ValueError, match="third one"):
        se.BinaryEvaluator().update_many([0, 1, -1], [0.5] * 3)
    with pytest.raises(
        ValueError, match=r"row 2 of y_true: label -1 is not one of \[1, 0\].*UNKNOWN"
    ):
        m.write(labels={"id": range(3), "y_true": [0, 1, -1]})
    m.write(labels={"id": range(2), "y_true": [-1, True]})
    with pytest.raises(ValueError, match="label 0"):
        m.log_label(2, False)
    m.configure(neg_label=0)
    m.log_label(2, False)
    assert m.status()["labels_waiting"] == 3
