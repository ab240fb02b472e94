"""Metrics of many classes beyond the usual few, against scikit-learn."""

import math
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics as sk

import streameval as se

RNG = np.random.default_rng(3)
ROWS = RNG.dirichlet(np.ones(5), 600)
CLASSES = np.array([RNG.choice(5, p=row) for row in ROWS])
PREDICTED = ROWS.argmax(axis=1)

weighted = pytest.mark.parametrize("w", [None, RNG.random(600) * 3], ids=["plain", "weighted"])
close = pytest.approx


def multiclass(w=None):
    mc = se.MulticlassEvaluator()
    mc.update_many(CLASSES, ROWS, w)
    return mc


@weighted
@pytest.mark.parametrize("labels", [None, [3, 1], [4, 0, 2]])
@pytest.mark.parametrize("average", ["macro", "weighted", "micro", None])
def test_averages_over_chosen_classes(w, labels, average):
    mc, given = multiclass(w), {"average": average, "sample_weight": w}

    def ours(read, *arguments):
        value = read(*arguments, average, labels=labels)
        return value if average else list(value.values())

    pair = CLASSES, PREDICTED
    assert ours(mc.iou) == close(sk.jaccard_score(*pair, labels=labels, **given))
    assert ours(mc.precision) == close(sk.precision_score(*pair, labels=labels, **given))
    assert ours(mc.recall) == close(sk.recall_score(*pair, labels=labels, **given))
    assert ours(mc.f1) == close(sk.f1_score(*pair, labels=labels, **given))
    assert ours(mc.fbeta, 2) == close(sk.fbeta_score(*pair, beta=2, labels=labels, **given))
    columns = labels or list(range(5))
    pair = np.eye(5, dtype=int)[CLASSES][:, columns], ROWS[:, columns]
    assert ours(mc.roc_auc) == close(sk.roc_auc_score(*pair, **given))
    assert ours(mc.average_precision) == close(sk.average_precision_score(*pair, **given))


def test_a_chosen_class_that_has_not_come_does_not_count():
    mc = multiclass()
    for read in mc.f1, mc.roc_auc:
        assert read(labels=[1, 9]) == read(None)[1]
        assert math.isnan(read(None, labels=[9])[9])
        assert math.isnan(read("micro", labels=[9]))
    with pytest.raises(ValueError, match="twice"):
        mc.f1(labels=[1, 1])
    with pytest.raises(TypeError, match=r"\['cat'\]"):
        mc.f1(labels="cat")


@weighted
@pytest.mark.parametrize("weights", ["linear", "quadratic"])
@pytest.mark.parametrize("labels", [None, [4, 0, 7, 1, 3, 2]])
def test_weighted_kappa(w, weights, labels):
    given = {"weights": weights, "labels": labels}
    theirs = sk.cohen_kappa_score(CLASSES, PREDICTED, sample_weight=w, **given)
    assert multiclass(w).cohen_kappa(**given) == close(theirs, rel=1e-12)


def test_words_have_no_order_until_one_is_given():
    order = np.array(["none", "low", "medium", "high", "extreme"])
    cm, mc = se.ConfusionMatrix(), se.MulticlassEvaluator(order)
    cm.update_many(order[CLASSES], order[PREDICTED])
    mc.update_many(order[CLASSES], ROWS)
    expected = multiclass().summary()["quadratic_kappa"]
    assert cm.cohen_kappa("quadratic", labels=order) == mc.quadratic_kappa() == expected
    assert math.isnan(cm.cohen_kappa("quadratic"))
    assert "labels" in cm.summary()["undefined"]["quadratic_kappa"]
    with pytest.raises(ValueError, match="leaves out 'extreme'"):
        cm.cohen_kappa("linear", labels=order[:4])
    with pytest.raises(ValueError, match="'linear', 'quadratic'"):
        cm.cohen_kappa("cubic")


@weighted
def test_the_brier_score_of_many_classes_and_of_two(w):
    assert multiclass(w).brier_score() == close(sk.brier_score_loss(CLASSES, ROWS, sample_weight=w))
    two, labels, p = se.MulticlassEvaluator(), CLASSES == 0, ROWS[:, 0]
    two.update_many(labels, np.column_stack([1 - p, p]), w)
    assert two.brier_score() == close(sk.brier_score_loss(labels, p, sample_weight=w))


def top_class_ece(rows, w, n_bins=10):
    confidence, w = ROWS[rows].max(axis=1), np.ones(600) if w is None else w
    gaps = w[rows] * ((PREDICTED == CLASSES)[rows] - confidence)
    return abs(np.bincount((confidence * n_bins).astype(int), gaps)).sum() / w[rows].sum()


@weighted
@pytest.mark.parametrize("logits", [None, True])
def test_calibration_merges_reverts_slides_and_is_stored(w, logits):
    scores, weights = np.log(ROWS) + 50 if logits else ROWS, np.ones(600) if w is None else w
    first, last = se.MulticlassEvaluator(logits=logits), se.MulticlassEvaluator(logits=logits)
    window = se.Window(first, 200)
    first.update_many(CLASSES[:400], scores[:400], weights[:400])
    last.update_many(CLASSES[400:], scores[400:], weights[400:])
    whole = se.from_bytes((first + last).to_bytes())
    assert whole.ece(15) == close(top_class_ece(slice(None), w, 15), abs=2e-7)
    for row in range(600):
        window.update(CLASSES[row], scores[row], weights[row])
        window.current().ece()
        if row < 400:
            whole.revert(CLASSES[row], scores[row], weights[row])
    brier = sk.brier_score_loss(CLASSES[400:], ROWS[400:], sample_weight=weights[400:])
    for state in last, whole, window.current():
        assert state.ece() == close(top_class_ece(slice(400, None), w), abs=2e-7)
        assert state.brier_score() == close(brier)


def test_calibration_that_cannot_be_known_is_undefined_with_the_reason():
    old = se.load(Path(__file__).parents[1] / "golden" / "MulticlassEvaluator.v1.sev")
    assert "version 0.1" in se.from_bytes(old.to_bytes()).summary()["undefined"]["ece"]
    assert old.brier_score() == close((0.14 + 2 * 0.62 + 0.5 * 0.38 + 0.375) / 4.5)
    old.reset()
    old.update("cat", {"cat": 0.75, "dog": 0.25})
    assert old.ece() == 0.25
    old.update("dog", {"cat": 0.75, "dog": 0.2}, 1e12)
    old.revert("dog", {"cat": 0.75, "dog": 0.2}, 1e12)
    assert "outweighed" in old.summary()["undefined"]["ece"]
    old.update("dog", {"cat": 3, "dog": 5})
    for name in "ece", "brier_score":
        assert "logits=True" in old.summary()["undefined"][name]
    with pytest.raises(ValueError, match="divisor of 300"):
        old.ece(7)
