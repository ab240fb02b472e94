import math

import numpy as np
import pytest
from hypothesis import strategies as st
from laws import MergeLaws, RevertLaws
from scipy.special import expit, softmax
from sklearn import metrics as sk

import streameval as se

LABELS, LOGITS = [0, 0, 1, 1], [[5, 3], [4, 2], [-1, 1], [0, 2.5]]
WEIGHTS = st.sampled_from([0, 1, 1, 2])
SCORES = st.sampled_from([0.0, 40.0, 45.0, -math.inf, math.inf]) | st.floats(-900, 900)


def fed(state, *columns, **options):
    state.update_many(*columns, **options)
    return state


def logits_of(n, classes, seed=0, lead=2.0):
    """Each row is shifted, which a softmax undoes and a ranking of the raw scores does not."""
    rng = np.random.default_rng(seed)
    labels, scores = rng.integers(classes, size=n), rng.normal(size=(n, classes))
    scores[np.arange(n), labels] += lead
    return labels, scores + 3 * rng.normal(size=(n, 1)), rng.random(n)


def test_class_scores_that_are_not_probabilities_wait_for_the_setting():
    unsaid = fed(se.MulticlassEvaluator(), LABELS, LOGITS)
    assert unsaid.accuracy() == 1
    for state in unsaid, unsaid[0], se.from_bytes(unsaid[0].to_bytes()):
        assert np.isnan([state.roc_auc(), state.average_precision(), *state.roc_auc_bounds()]).all()
        for name in "roc_auc", "average_precision", "log_loss":
            assert "logits=" in state.summary()["undefined"][name]
    assert math.isnan(unsaid.roc_auc("micro"))
    assert "logits=True" in repr(unsaid)
    said = fed(se.MulticlassEvaluator(logits=True), LABELS, LOGITS)
    assert (said.roc_auc(), round(said.log_loss(), 6)) == (1, 0.114918)
    assert fed(se.MulticlassEvaluator(logits=False), LABELS, LOGITS).roc_auc() == 0.625


def test_rows_that_sum_to_well_over_one_have_no_log_loss():
    mc = fed(se.MulticlassEvaluator(), [0, 1, 2], np.full((3, 3), 0.99))
    for state in mc, se.from_bytes(mc.to_bytes()), se.MulticlassEvaluator() + mc:
        assert math.isnan(state.log_loss())
        assert math.isnan(state.brier_score())
        assert "sum to well over 1" in state.summary()["undefined"]["log_loss"]
    mc.update(0, {0: 0.5, 1: 0.1})
    for label in range(3):
        mc.revert(label, [0.99] * 3)
    assert mc.log_loss() == pytest.approx(math.log(2))
    assert fed(se.MulticlassEvaluator(), [0], [[0.4, 0.4, 0.3]]).log_loss() > 0


def test_ranking_as_they_are_merges_with_unsaid_but_a_softmax_with_neither():
    def wrapped(logits):
        mc = se.MulticlassEvaluator(logits=logits)
        yield fed(mc.empty(), LABELS, LOGITS), lambda state: state
        yield fed(se.Grouped(mc), LABELS, LOGITS, key=str(logits)), lambda state: state["None"]
        yield (
            fed(se.TimeWindow(mc, 60), LABELS, LOGITS, t=9 * (logits is None)),
            se.TimeWindow.current,
        )

    for (unsaid, read), (raw, _), (soft, _) in zip(*map(wrapped, [None, False, True]), strict=True):
        assert unsaid + raw == raw + unsaid
        assert read(se.from_bytes((unsaid + raw).to_bytes())).roc_auc() == 0.625
        for other in unsaid, raw:
            with pytest.raises(ValueError, match="different logits"):
                other.merge(soft)
    with pytest.raises(ValueError, match="different logits"):
        se.BinaryEvaluator().merge(se.BinaryEvaluator(logits=True))


def test_many_classes_agree_with_the_peers():
    torch = pytest.importorskip("torch")
    tm = pytest.importorskip("torchmetrics.functional.classification")
    y, z, w = logits_of(2000, 6)
    p, mc = softmax(z, axis=1), fed(se.MulticlassEvaluator(logits=True), y, z, w)
    hot = np.eye(6)[y]
    for average in "macro", "weighted", "micro":
        options = {"average": average, "sample_weight": w}
        assert mc.roc_auc(average) == pytest.approx(sk.roc_auc_score(hot, p, **options))
        expected = sk.average_precision_score(hot, p, **options)
        assert mc.average_precision(average) == pytest.approx(expected)
    assert mc.log_loss() == pytest.approx(sk.log_loss(y, p, sample_weight=w))
    assert mc.brier_score() == pytest.approx(sk.brier_score_loss(y, p, sample_weight=w))
    plain = fed(se.MulticlassEvaluator(), y, p, w)
    assert mc[2].ece() == pytest.approx(plain[2].ece())
    assert mc[2].confusion(0.3) == plain[2].confusion(0.3)
    theirs = tm.multiclass_auroc(torch.as_tensor(z), torch.as_tensor(y), 6).item()
    assert fed(se.MulticlassEvaluator(logits=True), y, z).roc_auc() == pytest.approx(theirs)


def test_two_classes_agree_with_the_peers():
    torch = pytest.importorskip("torch")
    tm = pytest.importorskip("torchmetrics.functional.classification")
    y, z, w = logits_of(2000, 2)
    z = z[:, 1] - z[:, 0]
    for threshold in None, 0.8:
        ev = fed(se.BinaryEvaluator(logits=True, threshold=threshold), y, z, w)
        plain = fed(se.BinaryEvaluator(threshold=threshold), y, expit(z), w)
        assert ev.metrics() == pytest.approx(plain.metrics())
    assert ev.log_loss() == pytest.approx(sk.log_loss(y, expit(z), sample_weight=w))
    assert ev.roc_curve()[2] == pytest.approx(plain.roc_curve()[2])
    assert ev.confusion(0.25) == plain.confusion(0.25)
    theirs = tm.binary_f1_score(torch.as_tensor(z), torch.as_tensor(y), threshold=0.8).item()
    assert fed(ev.empty(), y, z).f1() == pytest.approx(theirs)


@pytest.mark.parametrize("seed", range(20))
def test_the_best_threshold_flags_the_sample_that_it_came_from(seed):
    y, z, _ = logits_of(30, 2, seed)
    ev = fed(se.BinaryEvaluator(logits=True), y, z[:, 1])
    best = max(sk.f1_score(y, z[:, 1] >= cut) for cut in z[:, 1])
    tuned = fed(se.BinaryEvaluator(logits=True, threshold=ev.best_threshold()), y, z[:, 1])
    assert tuned.f1() == ev.confusion(ev.best_threshold()).f1() == pytest.approx(best)


@pytest.mark.parametrize("scale", [1, 1000])
def test_large_logits_are_not_ties(scale):
    z = np.array([40.0, 45, 50, 55]) * scale
    ev = fed(se.BinaryEvaluator(logits=True), LABELS, z)
    mc = fed(se.MulticlassEvaluator(logits=True), LABELS, np.c_[0 * z, z])
    assert (ev.roc_auc(), mc.roc_auc(), ev.precision()) == (1, 1, 0.5)
    assert ev.log_loss() == mc.log_loss() == pytest.approx(85 * scale / 4)


def test_log_loss_is_right_for_bfloat16():
    torch = pytest.importorskip("torch")
    y, z, _ = logits_of(500, 4)
    y, z = torch.as_tensor(y), (8 * torch.as_tensor(z)).bfloat16()
    theirs = torch.nn.functional.cross_entropy(z.double(), y).item()
    assert fed(se.MulticlassEvaluator(logits=True), y, z).log_loss() == pytest.approx(theirs)
    y, z = y == 1, z[:, 1]
    theirs = torch.nn.functional.binary_cross_entropy_with_logits(z.double(), y.double()).item()
    assert fed(se.BinaryEvaluator(logits=True), y, z).log_loss() == pytest.approx(theirs)


def test_a_class_that_is_left_out_has_no_probability():
    rows = [{"a": -1.0, "b": -3.0}, {"b": -2.0, "c": -1.0}, {"a": 4.0}]
    mc = fed(se.MulticlassEvaluator(logits=True), ["a", "c", "a"], rows)
    assert mc.roc_auc() == 1
    assert mc.log_loss() == pytest.approx(-math.log(expit(2) * expit(1)) / 3)


def test_what_cannot_be_meant_is_refused():
    with pytest.raises(ValueError, match="a probability even with logits=True"):
        se.BinaryEvaluator(logits=True, threshold=2)
    with pytest.raises(TypeError, match="True or False"):
        se.MulticlassEvaluator(logits="yes")
    ev = fed(se.BinaryEvaluator(logits=True), [0, 1], [-1, 1])
    with pytest.raises(ValueError, match="a probability even with"):
        ev.confusion(-1)
    with pytest.raises(TypeError, match="log odds"):
        ev.update(1, {0: 2.0, 1: 3.0})


@pytest.mark.parametrize("kind", [se.BinaryEvaluator, se.MulticlassEvaluator])
def test_a_comparison_reads_each_model_its_own_way(kind):
    y, a, _ = logits_of(600, 2)
    b = a + np.random.default_rng(1).normal(size=a.shape)
    p, q = softmax(a, axis=1), softmax(b, axis=1)
    if kind is se.BinaryEvaluator:
        p, q, b = p[:, 1], q[:, 1], b[:, 1] - b[:, 0]
    mixed = fed(se.Comparison({"a": kind(), "b": kind(logits=True)}), y, {"a": p, "b": b})
    plain = fed(se.Comparison({"a": kind(), "b": kind()}), y, {"a": p, "b": q})
    for metric, test in plain.summary()["tests"]["b"].items():
        assert mixed.summary()["tests"]["b"][metric] == pytest.approx(test)


class TestBinaryLaws(MergeLaws, RevertLaws):
    samples = st.fixed_dictionaries({"y_true": st.booleans(), "y_pred": SCORES, "w": WEIGHTS})
    bad_samples = ({"y_true": 1, "y_pred": {1: 0.5}, "w": 1},)

    def make(self):
        return se.BinaryEvaluator(logits=True, threshold=0.3)


class TestMulticlassLaws(MergeLaws, RevertLaws):
    names = st.sampled_from("abcd")
    samples = st.fixed_dictionaries(
        {"y_true": names, "y_pred": st.dictionaries(names, SCORES, min_size=1), "w": WEIGHTS}
    )
    bad_samples = ({"y_true": "a", "y_pred": {"e": math.nan}, "w": 1},)

    def make(self):
        return se.MulticlassEvaluator(logits=True)
