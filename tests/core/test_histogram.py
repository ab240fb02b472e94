"""Rounding, crowded bins and the running AUC, on streams long enough to need them."""

import accuracy
import numpy as np
import pytest
from samples import compiled_only, evaluated
from sklearn.metrics import auc as area
from sklearn.metrics import roc_auc_score
from streams import SYNTHETIC, fitted_models

import streameval as se

STREAMS = SYNTHETIC | fitted_models()


def sample(name, size):
    return STREAMS[name](np.random.default_rng(size), size)


@compiled_only
@pytest.mark.parametrize("name", STREAMS)
def test_errors_are_within_their_targets(name):
    labels, scores = sample(name, 100_000)
    exact, crowded = accuracy.exact_values(labels, scores), accuracy.has_crowded_bin(labels, scores)
    states = set()
    for arrangement, ev in accuracy.arrangements(labels, scores, [7]):
        for metric, error in accuracy.errors(ev, exact, arrangement).items():
            assert error <= accuracy.TARGETS[metric][crowded], (metric, arrangement)
        states.add(ev.to_bytes())
    assert crowded or len(states) == 1


@compiled_only
def test_a_threshold_on_a_frequent_score():
    labels, scores = sample("half rounded to one decimal", 1_000_000)
    recount = np.bincount(2 * labels + (scores >= 0.8))
    for _, ev in accuracy.arrangements(labels, scores, [30]):
        counts = ev.confusion(threshold=0.8)
        assert [counts.tn, counts.fp, counts.fn, counts.tp] == pytest.approx(recount, rel=1e-3)


def round_to_odd(score, dropped):
    if 0.5 < score < 1:
        return 1 - round_to_odd(1 - score, dropped)
    bits = int(np.float64(score).view(np.uint64))
    kept = bits >> dropped | (bits % 2**dropped != 0)
    return float(np.uint64(kept << dropped).view(np.float64))


@pytest.mark.parametrize("name", ["balanced probabilities", "logits", "over-confident float32"])
@pytest.mark.parametrize("max_bins", [1, 60, 500])
def test_scores_are_rounded_to_odd_by_the_fewest_bits_that_fit(name, max_bins):
    labels, scores = sample(name, 2000)
    for dropped in range(52):
        expected = sorted({round_to_odd(score, dropped) for score in scores.tolist()})
        if len(expected) <= max_bins:
            break
    assert evaluated(labels, scores, max_bins=max_bins).score_table().scores.tolist() == expected


def test_there_is_a_most_that_rounding_can_drop():
    scores = np.ldexp([[1], [1.3]], np.arange(-1022, 1024)).ravel()
    scores = np.r_[scores, -scores, 1 - scores[scores < 0.5], 0, 1e-320, -1e-320, np.inf, -np.inf]
    ev = evaluated(scores > 0, scores, max_bins=1)
    assert 8000 < len(ev.score_table().scores) <= 8291
    assert ev.roc_auc_bounds() == (1, 1)


@pytest.mark.parametrize("order", ["as made", "by score", "by label"])
@pytest.mark.parametrize(
    "name", ["logits", "tanh(6z)", "collapses halfway", "bands within bands", "a band that wanders"]
)
def test_the_laws_that_hold_with_crowded_bins(name, order):
    size, max_bins = (40_000, 2500) if se.COMPILED else (4000, 800)
    labels, scores = sample(name, size)
    rows = {"by score": scores.argsort(), "by label": labels.argsort()}.get(order, slice(None))
    labels, scores, weights = labels[rows], scores[rows], np.arange(size) % 3 + 1
    watched, unread = se.BinaryEvaluator(max_bins=max_bins), se.BinaryEvaluator(max_bins=max_bins)
    for part in np.array_split(np.arange(size), 16):
        for row in part:
            watched.update(labels[row], scores[row], weights[row])
            running = watched.roc_auc()
        unread.update_many(labels[part], scores[part], weights[part])
        restored = se.from_bytes(watched.to_bytes())
        assert restored == watched == unread
        for fresh in restored.roc_auc(), area(*restored.roc_curve()[:2]):
            assert running == pytest.approx(fresh, abs=1e-12, nan_ok=True)
    low, high = watched.roc_auc_bounds()
    assert low <= running <= high
    assert low <= roc_auc_score(labels, scores, sample_weight=weights) <= high


@compiled_only
def test_a_stray_fine_sample_does_not_pull_a_bin_after_it():
    rng = np.random.default_rng(0)
    band = 0.3701 + 1e-9 * rng.random(3000)
    positives = evaluated(np.ones(53_000), np.r_[rng.random(50_000), band[:100], rng.random(2900)])
    rest = evaluated(np.r_[np.zeros(3000), 1], np.r_[band, 0.3701 - 1e-9])
    table = (positives + rest).score_table()
    assert table.positives[table.scores == 0.3701 - 1e-9].sum() <= 1
    assert table.positives.sum() == pytest.approx(53_001)
