from fractions import Fraction

import numpy as np
import pytest
from hypothesis import strategies as st
from laws import MergeLaws, RevertLaws, law

import streameval as se

SCORES = st.one_of(
    st.floats(allow_nan=False),
    st.floats(0, 1),
    st.floats(0, 1e-12).map(lambda gap: 1 - gap),
    st.integers(-8, 8).map(lambda eighths: eighths / 8),
    st.integers(-3, 3).map(lambda steps: 0.75 + steps * 2**-53),
)


def exact_auc(samples):
    negatives, positives = ([s for s in samples if s["y_true"] == side] for side in (0, 1))
    pairs = sum(n["w"] for n in negatives) * sum(p["w"] for p in positives)
    doubled = sum(
        n["w"] * p["w"] * ((p["y_pred"] > n["y_pred"]) + (p["y_pred"] >= n["y_pred"]))
        for n in negatives
        for p in positives
    )
    return float(Fraction(doubled, 2 * pairs)) if pairs else None


class BinaryLaws(MergeLaws):
    max_bins = 16_384
    samples = st.fixed_dictionaries(
        {"y_true": st.integers(0, 1), "y_pred": SCORES, "w": st.integers(0, 5)}
    )
    bad_samples = (
        {"y_true": 1, "y_pred": np.nan, "w": 1},
        {"y_true": 0, "y_pred": "0.5", "w": 1},
        {"y_true": 2, "y_pred": 0.5, "w": 1},
        {"y_true": "0", "y_pred": 0.5, "w": 1},
        {"y_true": None, "y_pred": 0.5, "w": 1},
        {"y_true": 0, "y_pred": 0.5, "w": -1},
        {"y_true": 0, "y_pred": 0.5, "w": np.inf},
    )

    def make(self):
        return se.BinaryEvaluator(threshold=0.5, max_bins=self.max_bins)

    @law
    def test_the_exact_auc_is_inside_the_bounds(self, samples, random):
        ev, auc = self.fed(samples), exact_auc(samples)
        low, high = ev.roc_auc_bounds()
        if auc is None:
            assert np.isnan([low, high, ev.roc_auc()]).all()
        else:
            assert low <= auc <= high
            assert low <= ev.roc_auc() <= high

    @law
    def test_the_running_auc_equals_a_fresh_one(self, samples, random):
        ev = self.make()
        for sample in samples:
            ev.update(**sample)
            np.testing.assert_equal(ev.roc_auc(), se.from_bytes(ev.to_bytes()).roc_auc())

    @law
    def test_each_curve_point_equals_a_recount(self, samples, random):
        ev = self.fed(samples)
        for threshold in [*ev.roc_curve()[2][1:], *(sample["y_pred"] for sample in samples)]:
            counts = ev.confusion(threshold=threshold)
            flagged = [sample for sample in samples if sample["y_pred"] >= counts.threshold]
            assert counts.tp == sum(sample["w"] for sample in flagged if sample["y_true"])
            assert counts.fp == sum(sample["w"] for sample in flagged if not sample["y_true"])

    @law
    def test_scaling_the_weights_changes_no_metric(self, samples, random):
        scale = random.choice([1e-120, 0.1, 7, 1e90])
        plain, scaled = self.fed(samples), self.fed(s | {"w": s["w"] * scale} for s in samples)
        for name, value in plain.summary().items():
            if name not in ("confusion", "undefined", "weighted"):
                assert scaled.summary()[name] == pytest.approx(value, abs=1e-12)
        for name in "roc_auc", "precision", "f1":
            assert scaled.interval(name) == pytest.approx(plain.interval(name), nan_ok=True)


class TestExact(BinaryLaws, RevertLaws):
    @law
    def test_the_auc_is_exact(self, samples, random):
        assert self.fed(samples).summary()["roc_auc"] == exact_auc(samples)


class TestRounded(BinaryLaws):
    max_bins = 8

    @law
    def test_a_merge_takes_the_smaller_size(self, samples, random):
        cut = random.randint(0, len(samples))
        small = self.fed(samples[:cut])
        large = self.fed(samples[cut:], se.BinaryEvaluator(threshold=0.5, max_bins=None))
        assert small + large == large + small == self.fed(samples)
