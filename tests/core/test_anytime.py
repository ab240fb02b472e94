"""Intervals that hold under any number of looks, and the states that cannot promise that."""

import math
import pickle

import numpy as np
import pytest

import streameval as se
from streameval.metrics.intervals import multiplier, p_value

KINDS = [
    (se.BinaryEvaluator, lambda y: 0.2 + 0.6 * y),
    (se.ConfusionMatrix, lambda y: y),
    (se.MulticlassEvaluator, lambda y: {y: 0.8, 1 - y: 0.2}),
]


def fed(state, predict, **more):
    for y in 0, 1, 1:
        state.update(y, predict(y), **more)
    return state


def assert_refused(state):
    twins = state.copy(), se.from_bytes(state.to_bytes()), pickle.loads(pickle.dumps(state))
    for twin in state, *twins, state.empty() + state, state + state.empty():
        assert twin == state
        assert twin.interval("accuracy")[1] == 1
        with pytest.raises(ValueError, match="only grows"):
            twin.interval("accuracy", anytime=True)


@pytest.mark.parametrize(("kind", "predict"), KINDS)
def test_a_revert_is_remembered_but_is_no_part_of_equality(kind, predict):
    state, grown = fed(kind(), predict), fed(kind(), predict)
    with pytest.raises(ValueError, match="revert"):
        state.revert(1, predict(0))
    assert state.interval("accuracy", anytime=True)[0] < state.interval("accuracy")[0]
    assert b"shrunk" not in state.to_bytes()
    state.update(1, predict(1))
    state.revert(1, predict(1))
    assert state == grown
    assert_refused(state)
    if kind is se.MulticlassEvaluator:
        with pytest.raises(ValueError, match="only grows"):
            state[1].interval("recall", anytime=True)
    state.reset()
    assert fed(state, predict).to_bytes() == grown.to_bytes()


@pytest.mark.parametrize(("kind", "predict"), KINDS)
def test_windows_and_reverted_groups_are_refused(kind, predict):
    assert_refused(fed(se.Window(kind(), 100), predict).current())
    assert_refused(fed(se.TimeWindow(kind(), "1h"), predict, t=0).current())
    grouped = fed(se.Grouped(kind()), predict, key="a")
    assert grouped.read("interval", key="a", metric="accuracy", anytime=True)[1] == 1
    grouped.revert(1, predict(1), key="a")
    for twin in grouped, grouped.copy(), se.from_bytes(grouped.to_bytes()), grouped + grouped:
        assert_refused(twin["a"])
        assert_refused(twin.total())
        with pytest.raises(ValueError, match="only grows"):
            twin.read("interval", key="a", metric="accuracy", anytime=True)


def test_an_anytime_interval_holds_at_every_look():
    rng = np.random.default_rng(0)
    truths = {"recall": (1 + math.erf(0.5 / 2**0.5)) / 2, "roc_auc": (1 + math.erf(0.5)) / 2}
    misses = {(name, anytime): set() for name in truths for anytime in (False, True)}
    for run in range(60):
        ev = se.BinaryEvaluator(threshold=0.5)
        for _ in range(30):
            y = rng.random(100) < 0.3
            ev.update_many(y, rng.normal(size=100) + y)
            for (name, anytime), runs in misses.items():
                low, high = ev.interval(name, anytime=anytime)
                if not low <= truths[name] <= high:
                    runs.add(run)
    for name in truths:
        assert len(misses[name, True]) <= 3
        assert len(misses[name, False]) > 10


@pytest.mark.parametrize("anytime", [False, True])
def test_a_p_value_is_where_the_interval_reaches(anytime):
    assert p_value(multiplier(0.9, 700, anytime), 700, anytime) == pytest.approx(0.1)
