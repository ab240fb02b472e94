"""Binary metrics beyond the usual few, against scikit-learn and slow recounts."""

import itertools
import math

import numpy as np
import pytest
from samples import evaluated
from sklearn import metrics as sk

import streameval as se

RNG = np.random.default_rng(3)
DISTINCT = RNG.random(600)
SCORES = DISTINCT.round(2).clip(0.01, 0.99)
LABELS = (RNG.random(600) < SCORES**2).astype(int)

weighted = pytest.mark.parametrize("w", [None, RNG.random(600) * 3], ids=["plain", "weighted"])
close = pytest.approx


@weighted
def test_they_agree_with_scikit_learn(w):
    ev, flagged, given = evaluated(LABELS, SCORES, w), SCORES >= 0.5, {"sample_weight": w}
    rate = np.average(LABELS, weights=w)
    by_rate = sk.log_loss(LABELS, np.full(600, rate), **given)
    ratios = sk.class_likelihood_ratios(LABELS, flagged, **given)
    expected = {
        "iou": sk.jaccard_score(LABELS, flagged, **given),
        "lift": sk.precision_score(LABELS, flagged, **given) / rate,
        "positive_likelihood_ratio": ratios[0],
        "negative_likelihood_ratio": ratios[1],
        "gini": 2 * sk.roc_auc_score(LABELS, SCORES, **given) - 1,
        "normalized_entropy": sk.log_loss(LABELS, SCORES, **given) / by_rate,
        "calibration_ratio": np.average(SCORES, weights=w) / rate,
    }
    for name, value in expected.items():
        assert getattr(ev, name)() == ev.summary()[name] == close(value, rel=1e-12), name
    assert ev.likelihood_ratios() == close(ratios)


@weighted
@pytest.mark.parametrize("scores", [SCORES, 1 - SCORES, LABELS + SCORES / 2, SCORES * 0])
def test_the_det_curve_is_scikit_learns(w, scores):
    theirs = sk.det_curve(LABELS, scores, sample_weight=w)
    np.testing.assert_allclose(evaluated(LABELS, scores, w).det_curve(), theirs, atol=1e-12)


@weighted
@pytest.mark.parametrize("limit", [0, 0.01, 0.2, 1])
def test_recall_at_a_false_positive_rate(w, limit):
    ev = evaluated(LABELS, SCORES, w)
    fpr, tpr, _ = sk.roc_curve(LABELS, SCORES, sample_weight=w, drop_intermediate=False)
    best = ev.confusion(ev.best_threshold("recall", max_fpr=limit))
    assert best.fpr() <= limit
    assert best.recall() == close(tpr[fpr <= limit].max())
    assert ev.recall_at_fpr(limit) == ev.measure(f"recall@fpr={limit}") == close(best.recall())


@weighted
@pytest.mark.parametrize("k", [1, 30, 600, 10**30])
def test_the_top_k_are_so_many_samples_whatever_they_weigh(w, k):
    ev, cut = evaluated(LABELS, DISTINCT, w), np.sort(DISTINCT)[-min(k, 600)]
    top, cells = ev.confusion(top=k), sk.confusion_matrix(LABELS, cut <= DISTINCT, sample_weight=w)
    assert [top.tn, top.fp, top.fn, top.tp, top.threshold] == close([*cells.ravel(), cut])
    assert ev.measure(f"precision@{k}") == top.precision()


def test_a_top_share_is_of_the_weight():
    ev = evaluated([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1], [1, 1, 2, 96])
    assert ev.confusion(top=0.04) == ev.confusion(0.7)
    assert ev.confusion(top=0.02).lift() == ev.measure("lift@2%") == close(0.5 / 0.03)
    plain = evaluated(LABELS, DISTINCT)
    assert plain.confusion(top=0.07) == plain.confusion(top=42)
    flagged, recall, _ = plain.gains_curve()
    assert (flagged[42], recall[42]) == close((0.07, plain.measure("recall@42")))


def test_a_tie_at_the_top_counts_as_the_mean_over_its_orders():
    hits = [1 + sum(order[:2]) for order in itertools.permutations([1, 0, 0])]
    top = evaluated([1, 1, 0, 0, 0], [9, 5, 5, 5, 1]).confusion(top=3)
    assert (top.tp, top.tp + top.fp, top.threshold) == close((np.mean(hits), 3, 5))


@pytest.mark.parametrize("top", [0, -1, 1.5, 500.0, math.nan])
def test_a_bad_top_is_refused(top):
    with pytest.raises(ValueError, match="top"):
        evaluated(LABELS, SCORES).confusion(top=top)


def test_each_undefined_metric_has_its_reason():
    assert math.isnan(se.BinaryEvaluator().confusion(top=5).lift())
    assert np.isnan(se.BinaryEvaluator().det_curve()[:2]).all()
    perfect = evaluated([0, 1], [0.1, 0.9]).summary()["undefined"]
    assert perfect == {"positive_likelihood_ratio": "there is no false positive"}
    summary = evaluated([0, 0], [-3, 5]).summary("lift@1", "precision@1", "recall@fpr=1%")
    assert summary["precision@1"] == 0
    for name in "lift@1", "recall@fpr=1%", "gini":
        assert summary["undefined"][name] == "no sample has the positive label"
    for name in "roc_auc@5", "f1@fpr=0.1", "lift@", "nothing":
        with pytest.raises(ValueError, match=r"no metric.*lift@1%"):
            se.BinaryEvaluator().measure(name)


def test_logits_give_what_their_probabilities_do():
    cuts, ev = ("lift@1%", "precision@50", "recall@fpr=0.01"), se.BinaryEvaluator(logits=True)
    ev.update_many(LABELS, np.log(SCORES / (1 - SCORES)))
    ours, expected = ev.summary(*cuts), evaluated(LABELS, SCORES).summary(*cuts)
    for name in *cuts, "gini", "normalized_entropy", "calibration_ratio":
        assert ours[name] == close(expected[name]), name
    assert evaluated([0, 0, 1, 1], [40, 45, 50, 55], logits=True).confusion(top=2).iou() == 1


def test_class_scores_that_may_not_be_ranked_have_no_top():
    mc = se.MulticlassEvaluator()
    mc.update_many([0, 1], [[5, 3], [0, 2.5]])
    assert math.isnan(mc[0].confusion(top=1).tp)
