import pytest
from hypothesis import strategies as st
from laws import MergeLaws, RevertLaws

import streameval as se

WEIGHTS = st.sampled_from([0, 1, 1, 1, 2, 7])


def pairs(labels):
    return st.fixed_dictionaries({"y_true": labels, "y_pred": labels, "w": WEIGHTS})


def spoiled(good, *faults):
    return tuple(good | fault for fault in faults)


class TestNames(MergeLaws, RevertLaws):
    samples = pairs(st.sampled_from(["cat", "dog", "fox", "émeu", ""]))
    bad_samples = spoiled(
        {"y_true": "new", "y_pred": "newer", "w": 1},
        {"y_true": None},
        {"y_pred": None},
        {"y_pred": 0.7},
        {"y_pred": 3},
        {"y_pred": {"cat": 1.0}},
        {"w": -1},
        {"w": float("nan")},
    )

    def make(self):
        return se.ConfusionMatrix()


class TestManyNumbers(MergeLaws, RevertLaws):
    samples = pairs(st.integers(-40, 200) | st.booleans() | st.just(10**30))
    bad_samples = spoiled(
        {"y_true": 777, "y_pred": 778, "w": 1},
        {"y_true": 0.3},
        {"y_pred": float("nan")},
        {"y_pred": "778"},
        {"w": float("inf")},
    )

    def make(self):
        return se.ConfusionMatrix()


def test_a_merge_of_another_kind_names_both():
    with pytest.raises(TypeError, match="MulticlassEvaluator into a ConfusionMatrix"):
        se.ConfusionMatrix().merge(se.MulticlassEvaluator())
