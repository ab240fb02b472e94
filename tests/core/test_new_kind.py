"""A kind of evaluator that the package has never heard of, as docs/architecture.md shows it."""

import math
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st
from laws import MergeLaws

import streameval as se
from streameval.inputs.columns import number_column, weight_column
from streameval.report.page import render
from streameval.storage.states import register


class MeanError(se.Evaluator):
    kind = "MeanError"  # Naming a kind registers it, so that se.load can open it.
    headline = ("mean_error",)  # The metrics that are printed.

    def __init__(self):
        super().__init__()
        self.clear()

    def clear(self):
        self._sums = np.zeros(3)  # Samples, weight and weighted error.

    def check(self, y_true, y_pred, w):
        columns = number_column(y_true, "y_true"), number_column(y_pred, "y_pred")
        return se.Batch(*columns, weight_column(w))

    def _sum(self, batch):
        w = np.ones(len(batch)) if batch.w is None else batch.w
        return np.array([len(batch), w.sum(), w @ abs(batch.y_true - batch.y_pred)])

    def add(self, batch):
        self._sums += self._sum(batch)

    def remove(self, batch):
        if len(batch) > self.n:
            raise ValueError("cannot revert: no such sample was added")
        self._sums -= self._sum(batch)

    def absorb(self, other):
        self._sums += other._sums

    def pack(self):
        return {"sums": self._sums.tolist()}, []

    @classmethod
    def unpack(cls, header, parts):
        self = cls()
        self._sums += header["sums"]
        return self

    @property
    def n(self):
        return int(self._sums[0])

    def mean_error(self):
        with self.guard:
            return float(self._sums[2] / self._sums[1]) if self.n else math.nan


RNG = np.random.default_rng(0)
Y, P = RNG.integers(2, size=600), RNG.integers(65, size=600) / 64  # Their sums are exact.
KEYS, TIMES = RNG.integers(5, size=600), np.arange(600)


def setup_module():
    register(MeanError)  # The tests of the manual define a class of this kind too.


def expected(rows=slice(None)):
    return np.abs(Y - P)[rows].mean()


def test_the_manual_shows_this_class():
    source = Path(__file__).read_text()
    shown = source[source.index("class MeanError") : source.index("\n\nRNG")]
    assert shown in (Path(__file__).parents[2] / "docs" / "architecture.md").read_text()


class TestLaws(MergeLaws):
    samples = st.fixed_dictionaries(
        {"y_true": st.integers(0, 1), "y_pred": st.sampled_from(P.tolist()), "w": st.integers(0, 3)}
    )
    bad_samples = ({"y_true": 1, "y_pred": None, "w": 1}, {"y_true": 1, "y_pred": 0.5, "w": -1})

    def make(self):
        return MeanError()


def test_it_is_grouped():
    g = se.Grouped(MeanError(), max_groups=4)
    g.update_many(Y[1:], P[1:], key=KEYS[1:])
    g.update(Y[0], P[0], key=KEYS[0])
    g.update(1, 0.5, key=0)
    g.revert(1, 0.5, key=0)
    assert [g[key].mean_error() for key in g] == [expected(key == KEYS) for key in range(5)]
    assert g.table()[2]["mean_error"] == g.metrics()["key_2/mean_error"] == expected(KEYS == 2)
    assert (g + g).read("mean_error") == expected()
    assert "mean error" in repr(g)


def test_it_is_windowed_by_count_and_by_time():
    by_count, by_time = se.Window(MeanError(), 100), se.TimeWindow(MeanError(), 100, 10)
    for stop in range(20, 601, 20):
        batch = slice(stop - 20, stop - 1)
        by_count.update_many(Y[batch], P[batch])
        by_time.update_many(Y[batch], P[batch], t=TIMES[batch])
        by_count.update(Y[stop - 1], P[stop - 1])
        by_time.update(Y[stop - 1], P[stop - 1], t=stop - 1)
        for window in by_count, by_time, by_count.copy(), by_time + by_time:
            assert window.current().mean_error() == expected(slice(max(stop - 100, 0), stop))
    assert not hasattr(by_count.current(), "update")


def test_it_is_saved_printed_and_reported(tmp_path):
    ev = MeanError()
    assert ev.summary()["undefined"] == {"mean_error": "there are no samples"}
    ev.update_many(Y, P)
    ev.save(tmp_path / "toy.sev")
    assert se.load(tmp_path / "toy.sev") == pickle.loads(pickle.dumps(ev)) == ev
    assert repr(ev) == f"MeanError: 600 samples\n\n  mean error   {expected():.4f}"
    g = se.Grouped(MeanError())
    g.update_many(Y, P, key=KEYS)
    assert f"{expected():.4f}" in render(ev)
    assert f"{expected(KEYS == 3):.4f}" in render(g)


def test_it_runs_on_dask():
    dask = pytest.importorskip("dask")
    cloudpickle, frames = pytest.importorskip("cloudpickle"), pytest.importorskip("dask.dataframe")
    from streameval.integrations.dask import evaluate

    frame = frames.from_pandas(pd.DataFrame({"y": Y, "p": P, "k": KEYS}), npartitions=10)
    cloudpickle.register_pickle_by_value(sys.modules[__name__])  # As in a script or a notebook.
    with dask.config.set(scheduler="processes", num_workers=1):
        g = evaluate(frame, "y", "p", by="k", evaluator=MeanError())
    assert (g.read("mean_error"), g[2].mean_error()) == (expected(), expected(KEYS == 2))


def test_a_kind_cannot_take_the_name_of_one_of_ours():
    with pytest.raises(TypeError, match="choose another name"):
        type("Mine", (se.Evaluator,), {"kind": "Window", "__module__": __name__})
