import datetime

from hypothesis import strategies as st
from laws import MergeLaws, RevertLaws

import streameval as se

WEIGHTS = st.sampled_from([0, 1, 1, 1, 2, 7])
SCORES = st.sampled_from([0.0, 0.5, 1.0]) | st.floats(0, 1)
NAMES = st.sampled_from(["cat", "dog", "fox"])
KEYS = st.sampled_from(["DE", "FR", 3, 2.5, None, ("DE", 1), datetime.date(2026, 3, 1)])


def keyed(labels, predictions, keys=KEYS):
    return st.fixed_dictionaries(
        {"y_true": labels, "y_pred": predictions, "w": WEIGHTS, "key": keys}
    )


def spoiled(good, *faults):
    good = good | {"w": 1, "key": "AA"}
    return tuple(good | fault for fault in (*faults, {"w": -1}, {"key": b"DE"}, {"y_true": None}))


class TestBinary(MergeLaws, RevertLaws):
    samples = keyed(st.integers(0, 1), SCORES)
    bad_samples = spoiled({"y_true": 1, "y_pred": 0.5}, {"y_true": 2}, {"y_pred": float("nan")})

    def make(self):
        return se.Grouped(se.BinaryEvaluator(threshold=0.3))


class TestConfusion(MergeLaws, RevertLaws):
    samples = keyed(NAMES, NAMES, st.tuples(NAMES, st.booleans()))
    bad_samples = spoiled({"y_true": "new", "y_pred": "cat"}, {"y_pred": 0.5})

    def make(self):
        return se.Grouped(se.ConfusionMatrix())


class TestMulticlass(MergeLaws, RevertLaws):
    samples = keyed(NAMES, st.dictionaries(NAMES, SCORES, min_size=1), st.integers(0, 1))
    bad_samples = spoiled({"y_true": "new", "y_pred": {"cat": 1.0}}, {"y_pred": {}})

    def make(self):
        return se.Grouped(se.MulticlassEvaluator())


class TestOverflow(MergeLaws):
    samples = keyed(st.integers(0, 1), SCORES, KEYS | st.integers(0, 9))
    bad_samples = spoiled({"y_true": 1, "y_pred": 0.5}, {"y_true": 2}, {"key": -1, "y_pred": None})

    def make(self):
        return se.Grouped(se.BinaryEvaluator(max_bins=12), max_groups=3)
