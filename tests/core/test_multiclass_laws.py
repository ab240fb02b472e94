from hypothesis import strategies as st
from laws import MergeLaws, RevertLaws

import streameval as se

WEIGHTS = st.sampled_from([0, 1, 1, 1, 2, 7])
SCORES = st.sampled_from([0.0, 0.25, 0.5, 1.0]) | st.floats(0, 1)
NAMES = st.sampled_from(["cat", "dog", "fox", "gnu", "hen", "jay"])


def scored(labels, predictions):
    return st.fixed_dictionaries({"y_true": labels, "y_pred": predictions, "w": WEIGHTS})


def spoiled(good, *faults):
    return tuple(good | fault for fault in faults)


class TestLearnedClasses(MergeLaws, RevertLaws):
    samples = scored(NAMES, st.dictionaries(NAMES, SCORES, min_size=1))
    bad_samples = spoiled(
        {"y_true": "new", "y_pred": {"newer": 0.5}, "w": 1},
        {"y_true": None},
        {"y_pred": {}},
        {"y_pred": {"newer": 0.5, "cat": float("nan")}},
        {"y_pred": {"newer": "0.5"}},
        {"y_pred": {"newer": 0.5, 3: 0.5}},
        {"w": -1},
    )

    def make(self):
        return se.MulticlassEvaluator()


class TestDeclaredClasses(MergeLaws, RevertLaws):
    samples = scored(
        st.sampled_from([7, 3, 5]),
        st.lists(SCORES | st.floats(allow_nan=False), min_size=3, max_size=3),
    )
    bad_samples = spoiled(
        {"y_true": 3, "y_pred": [0.2, 0.3, 0.5], "w": 1},
        {"y_true": 4},
        {"y_pred": [0.2, None, 0.5]},
        {"y_pred": [0.2, 0.3, float("nan")]},
        {"w": None},
    )

    def make(self):
        return se.MulticlassEvaluator([7, 3, 5])


class TestRounded(MergeLaws):
    samples = scored(st.integers(0, 2), st.lists(st.floats(0, 1), min_size=3, max_size=3))
    bad_samples = spoiled({"y_true": 1, "y_pred": [0.2, 0.3, 0.5], "w": 1}, {"y_true": 3})

    def make(self):
        return se.MulticlassEvaluator(max_bins=12)
