"""Paired tests against published figures, slow oracles and simulation."""

import numpy as np
import pandas as pd
import pytest
from pairs import PAIRS, compared, delong, equal_models, first_verdicts, z_scores
from samples import compiled_only
from scipy import special, stats
from sklearn import metrics

import streameval as se

BINARY = {
    "roc_auc": metrics.roc_auc_score,
    "log_loss": metrics.log_loss,
    "brier_score": metrics.brier_score_loss,
}
COUNTED = {
    "accuracy": metrics.accuracy_score,
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "specificity": lambda y, p, **more: metrics.recall_score(y, p, pos_label=0, **more),
    "f1": metrics.f1_score,
}


def drawn(n, pair="retrained"):
    return PAIRS[pair](np.random.default_rng(0), n)


@pytest.mark.parametrize(
    ("other", "z", "p"),
    [
        ("s100b", 2.20898359144091, 0.0271757822291882),
        ("ndka", 2.79777591868904, 0.00514557970691098),
    ],
)
def test_it_gives_the_paired_tests_that_proc_publishes(data, other, z, p):
    log = pd.read_csv(data / "proc_asah.csv")
    cmp = se.Comparison({name: se.BinaryEvaluator(pos_label="Poor") for name in (other, "wfns")})
    cmp.update_many(log.outcome, log)
    test = cmp.test("roc_auc", anytime=False)
    assert test.difference / test.standard_error == pytest.approx(z, rel=1e-12)
    assert test.p_value == pytest.approx(p, rel=1e-11)
    assert (test.winner, cmp.test("roc_auc").winner) == ("wfns", None)


@pytest.mark.parametrize("pair", PAIRS)
@compiled_only
def test_a_thinned_table_gives_the_exact_standard_error_within_5_percent(pair):
    y, a, b = drawn(100_000, pair)
    difference, error = delong(y, a, b)
    order = a.argsort()
    sorted_ = compared(y[order], a[order], b[order])
    for cmp in compared(y, a, b), compared(y, a, b, shards=100), sorted_:
        test = cmp.test("roc_auc")
        assert test.standard_error == pytest.approx(error, rel=0.05)
        assert test.low < difference < test.high
        assert len(cmp.to_bytes()) < 1e6
        assert se.from_bytes(cmp.to_bytes()).to_bytes() == cmp.to_bytes()


@pytest.mark.parametrize("name", [*BINARY, *COUNTED])
def test_weighted_tests_agree_with_a_jackknife_of_scikit_learn(name):
    y, a, b = drawn(150, "unrelated models")
    w, scores = np.random.default_rng(1).uniform(0.5, 3, 150), {"a": a, "b": b}
    cmp = se.Comparison({"a": se.BinaryEvaluator(threshold=0.4), "b": se.BinaryEvaluator()})
    cmp.update_many(y, scores, w)
    score, (a, b) = (
        (BINARY[name], (a, b)) if name in BINARY else (COUNTED[name], (a >= 0.4, b >= 0.5))
    )

    def gap(w):
        return score(y, b, sample_weight=w) - score(y, a, sample_weight=w)

    base = gap(w)
    influences = [(gap(w * (1 + 1e-6 * step)) - base) * 1e6 for step in np.eye(150)]
    test = cmp.test(name, anytime=False)
    assert test.difference == pytest.approx(base)
    assert test.standard_error == pytest.approx(np.linalg.norm(influences), rel=0.02)
    scaled = cmp.empty()
    scaled.update_many(y, scores, w * 1e-90)
    assert scaled.test(name).high == pytest.approx(cmp.test(name).high, abs=1e-9)


@compiled_only
def test_weights_and_losses_survive_thinning():
    y, a, b = drawn(200_000)
    w = np.random.default_rng(1).lognormal(size=len(y)) * (1 + 5 * np.abs(a - b))
    exact, thinned = compared(y, a, b, w, max_bins=None), compared(y, a, b, w, shards=20)
    for name in *BINARY, *COUNTED:
        expected = pytest.approx(
            exact.test(name).standard_error, rel=0.03 if name in BINARY else 1e-9
        )
        assert thinned.test(name).standard_error == expected
    with pytest.raises(ValueError, match="cannot revert"):
        thinned.revert(y[0], {"a": a[0], "b": b[0]}, w[0])


def test_any_batching_gives_the_same_thinned_table():
    y, a, b = drawn(9000)
    singly = se.Comparison(dict.fromkeys("ab", se.BinaryEvaluator(max_bins=64)))
    for label, first, second in zip(y.tolist(), a.tolist(), b.tolist(), strict=True):
        singly.update(label, {"a": first, "b": second})
    assert singly == compared(y, a, b, max_bins=64)


def test_many_classes_get_paired_tests_of_accuracy_and_log_loss():
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=2000)
    a, b = (special.softmax(rng.normal(size=(2000, 4)) + k * np.eye(4)[y], 1) for k in (1, 1.5))
    cmp = se.Comparison(dict.fromkeys("ab", se.MulticlassEvaluator()))
    cmp.update_many(y, {"a": a, "b": b})
    losses = stats.ttest_rel(*(-np.log(p[np.arange(2000), y]) for p in (b, a)))
    test = cmp.test("log_loss")
    assert test.difference / test.standard_error == pytest.approx(losses.statistic)
    assert test.difference < 0
    assert test.winner == "b"
    matrices = se.Comparison(dict.fromkeys("ab", se.ConfusionMatrix()))
    matrices.update_many(y, {"a": a.argmax(1), "b": b.argmax(1)})
    gains = (b.argmax(1) == y) * 1.0 - (a.argmax(1) == y)
    for test in cmp.test("accuracy"), matrices.test("accuracy"):
        assert test.standard_error == pytest.approx(gains.std() / 2000**0.5)
        assert test.winner == "b"
    with pytest.raises(ValueError, match="expected accuracy, log_loss"):
        cmp.test("roc_auc")


@pytest.mark.parametrize("positives", [0.01, 0.3])
@compiled_only
def test_equal_models_seldom_get_a_winner_however_often_one_looks(positives):
    rng = np.random.default_rng(0)
    runs = [first_verdicts(*equal_models(rng, 4000, positives), every=200) for _ in range(20)]
    assert sum(len(found) for found in runs) <= 0.05 * 20 * 8


@pytest.mark.parametrize("n", [50, 60_000])
def test_identical_scores_give_a_difference_of_0_and_no_winner(n):
    y, a, _ = drawn(n)
    for test in compared(y, a, a).summary()["tests"]["b"].values():
        assert (test["difference"], test["standard_error"], test["p_value"]) == (0, 0, 1)
        assert test["low"] < 0 < test["high"]
        assert test["winner"] is None


def test_a_handful_of_positives_or_disagreements_gives_no_verdict():
    y, a, _ = drawn(5000)
    b, missed = a.copy(), np.flatnonzero(y & (a < 0.5))
    b[missed[:5]] = 0.99
    few = compared(np.arange(5000) < 4, a, np.where(np.arange(5000) < 4, 1.0, a))
    for cmp in compared(y, a, b), few:
        for name in *BINARY, *COUNTED:
            assert cmp.test(name, anytime=False).winner is cmp.test(name).winner is None
    b[missed[:40]] = 0.99
    assert compared(y, a, b).test("recall").winner == "b"


@pytest.mark.parametrize("name", BINARY)
@compiled_only
def test_rounding_never_decides_a_verdict(name):
    y, a, _ = drawn(100_000)
    cmp = se.Comparison({"a": se.BinaryEvaluator(), "b": se.BinaryEvaluator(max_bins=40)})
    cmp.update_many(y, {"a": a, "b": a})
    test = cmp.test(name, anytime=False)
    assert abs(test.difference) > 2 * test.standard_error
    assert (test.winner, test.p_value) == (None, 1)


def test_the_level_holds_for_all_challengers_together():
    y, a, b = drawn(3000)
    cmp = se.Comparison(dict.fromkeys("abcde", se.BinaryEvaluator()))
    cmp.update_many(y, {"a": a, "b": a, "c": b, "d": a, "e": a})
    for anytime in False, True:
        shared = cmp.test("log_loss", model="c", level=0.8, anytime=anytime)
        alone = compared(y, a, b).test("log_loss", level=0.95, anytime=anytime)
        assert (shared.low, shared.high) == pytest.approx((alone.low, alone.high))
        assert shared.p_value == pytest.approx(min(4 * alone.p_value, 1))
    for model in None, "a", "z":
        with pytest.raises(ValueError, match="out of 'b', 'c'"):
            cmp.test("log_loss", model=model)


@compiled_only
def test_the_benchmarks_screen_skips_no_verdict():
    pair = equal_models(np.random.default_rng(0), 3000, 0.3, lead=0.3)
    found = first_verdicts(*pair, 100)
    assert len(found) > 5
    assert first_verdicts(*pair, 100, screen=z_scores(*pair, 100)) == found


@pytest.mark.parametrize("n", [2000, 60_000])
@compiled_only
def test_a_model_of_logits_is_tested_as_its_probabilities_are(n):
    y, a, b = drawn(n)
    cmp = se.Comparison({"a": se.BinaryEvaluator(), "b": se.BinaryEvaluator(logits=True)})
    cmp.update_many(y, {"a": a, "b": special.logit(b)})
    exact = compared(y, a, b, max_bins=None)
    for name in *BINARY, *COUNTED:
        test, expected = cmp.test(name), exact.test(name)
        assert test.standard_error == pytest.approx(expected.standard_error, rel=0.01)
        assert (test.low, test.high) == pytest.approx((expected.low, expected.high), abs=3e-3)
        assert test.low < expected.difference < test.high


def test_class_logits_are_tested_as_their_probabilities_are():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=500)
    a, b = (rng.normal(size=(500, 3)) + k * np.eye(3)[y] for k in (1, 2))
    plain = se.Comparison(dict.fromkeys("ab", se.MulticlassEvaluator()))
    plain.update_many(y, {"a": special.softmax(a, 1), "b": special.softmax(b, 1)})
    mixed = se.Comparison({"a": se.MulticlassEvaluator(), "b": se.MulticlassEvaluator(logits=True)})
    mixed.update_many(y[1:], {"a": special.softmax(a[1:], 1), "b": b[1:]})
    mixed.update(y[0], {"a": special.softmax(a[0]), "b": b[0]})
    for name in "accuracy", "log_loss":
        assert mixed.test(name).low == pytest.approx(plain.test(name).low)
