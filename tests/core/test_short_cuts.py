"""Each quick path gives what the plain one does."""

import tracemalloc

import numpy as np
import pytest
from samples import evaluated
from sklearn.metrics import average_precision_score
from streams import SYNTHETIC

import streameval as se

LONG = 150_000 if se.COMPILED else 70_000  # A batch is counted in chunks of 65,536.


def looped(state, *columns):
    for row in zip(*(column.tolist() for column in columns), strict=True):
        state.update(*row)
    return state


def late_crowd(rng, n):
    labels, scores = SYNTHETIC["balanced probabilities"](rng, n)
    late = (np.arange(n) > 0.7 * n) & (rng.random(n) < 0.9)
    return labels, np.where(late, 0.37 + 1e-7 * scores, scores)


def edges(rng, n):
    """Scores around the threshold, the limits of a probability and the fold, and special ones."""
    centres = rng.choice([0.3, -0.001, 1.001, 0.5, 1, 0], n)
    scores = centres + rng.normal(size=n) * 10.0 ** rng.integers(-4, 0, n)
    special = rng.choice([0.3, 0.0, -0.0, 0.5, 1.0, np.inf, -np.inf], n)
    return rng.random(n) < 0.3, np.where(rng.random(n) < 0.05, special, scores)


def by_score(rng, n):
    labels, scores = SYNTHETIC["logits"](rng, n)
    return labels[scores.argsort()], np.sort(scores)


@pytest.mark.parametrize("max_bins", [100, 500])
@pytest.mark.parametrize("make", [late_crowd, edges, by_score, SYNTHETIC["a band that wanders"]])
def test_a_long_batch_equals_a_loop(make, max_bins):
    labels, scores = make(np.random.default_rng(0), LONG)
    settings = {"threshold": 0.3, "max_bins": max_bins}
    batch = evaluated(labels[:3000], scores[:3000], **settings)
    batch.update_many(labels[3000:], scores[3000:])
    assert batch == looped(se.BinaryEvaluator(**settings), labels, scores)
    counts = batch.confusion()
    recount = np.bincount(2 * labels + (scores >= 0.3), minlength=4).tolist()
    assert [counts.tn, counts.fp, counts.fn, counts.tp] == recount


@pytest.mark.parametrize(
    "name", ["balanced probabilities", "logits", "half rounded to one decimal"]
)
def test_the_running_auc_is_the_fresh_one_while_rounding_sets_in(name):
    labels, scores = SYNTHETIC[name](np.random.default_rng(1), 600)
    ev = se.BinaryEvaluator(max_bins=150)
    for row in range(600):
        ev.update(labels[row], scores[row], 1 + row % 2)
        if row == 400:
            ev.merge(evaluated(labels[:50], scores[:50] + 1e-9))
        np.testing.assert_equal(ev.roc_auc(), ev.copy().roc_auc())


def test_the_running_average_precision_is_scikit_learns():
    rng = np.random.default_rng(2)
    labels, scores = np.r_[True, rng.random(699) < 0.3], rng.normal(size=700).round(2)
    ev, window = se.BinaryEvaluator(), se.Window(se.BinaryEvaluator(), 300)
    for stop in range(1, 701):
        for state in ev, window:
            state.update(labels[stop - 1], scores[stop - 1])
        for state, start in (ev, 0), (window.current(), max(0, stop - 300)):
            assert state.average_precision() == state.copy().average_precision()
            if stop % 25 == 0:
                expected = average_precision_score(labels[start:stop], scores[start:stop])
                assert state.average_precision() == pytest.approx(expected, abs=1e-14)


def test_average_precision_read_often_follows_weights_and_rounding():
    labels, scores = SYNTHETIC["logits"](np.random.default_rng(3), 300)
    for weight, max_bins in (0.3, None), (1, 100):
        ev = se.BinaryEvaluator(max_bins=max_bins)
        for row in range(300):
            ev.update(labels[row], scores[row], weight if row > 150 else 1)
            np.testing.assert_equal(ev.average_precision(), ev.copy().average_precision())


@pytest.mark.parametrize("classes", [None, [2, 0, 1]])
@pytest.mark.parametrize("size", [7, 300])
def test_small_batches_of_class_scores_equal_a_loop(classes, size):
    rng = np.random.default_rng(4)
    labels, scores = rng.integers(3, size=900), rng.random((900, 3)).astype(np.float32)
    mc = se.MulticlassEvaluator(classes)
    for start in range(0, 900, size):
        mc.update_many(labels[start : start + size], scores[start : start + size])
    scores_with_nan = np.where(np.arange(900)[:, None] == 5, np.nan, scores)
    with pytest.raises(ValueError, match="row 5 of y_pred"):
        mc.update_many(labels[:size], scores_with_nan[:size])
    with pytest.raises(ValueError, match="row 1 of y_true"):
        mc.update_many(np.array([0, 3]), scores[:2])
    assert mc == looped(se.MulticlassEvaluator(classes), labels, scores)


@pytest.mark.parametrize("classes", [[0, 1, 2, 3], [0, 1, 3], [-1, 0, 1]])
def test_classes_that_are_small_numbers(classes):
    labels, predictions = np.random.default_rng(5).choice(classes, (2, 6000))
    cm = se.ConfusionMatrix()
    for rows in slice(5000), slice(5000, None):
        cm.update_many(labels[rows], predictions[rows])
    assert cm.classes == classes
    assert cm == looped(se.ConfusionMatrix(), labels, predictions)


def test_the_first_bad_row_is_named_though_classes_are_checked_in_order():
    labels = np.r_[np.arange(5000) % 2, 3, 2]
    with pytest.raises(ValueError, match="row 5000 of y_true: label 3"):
        se.MulticlassEvaluator([0, 1]).update_many(labels, np.full((5002, 2), 0.5))


def _read_often(ev):
    for _ in range(3):
        ev.update(1, 0.25)
        ev.roc_auc()


FIRST_STEPS = {
    "nothing": lambda ev: None,
    "a summary": lambda ev: ev.summary(),
    "updates and reads": _read_often,
    "a weighted batch": lambda ev: ev.update_many([0] * 300, np.arange(300) / 300, [2] * 300),
    "a long batch": lambda ev: ev.update_many(np.arange(4000) % 2, np.arange(4000) / 4000),
    "a merge into it": lambda ev: ev.merge(evaluated([0, 1], [0.1, 0.2], max_bins=150)),
    "a merge from it": lambda ev: ev.merge(ev.copy()),
}


@pytest.mark.parametrize("step", FIRST_STEPS)
@pytest.mark.parametrize("max_bins", [700, None])
@pytest.mark.parametrize("make", [edges, SYNTHETIC["collapses halfway"]])
def test_first_batches_equal_a_loop_whatever_comes_next(make, max_bins, step):
    labels, scores = make(np.random.default_rng(6), 2700)
    batched, given = se.BinaryEvaluator(max_bins=max_bins), scores.copy()
    for rows in np.split(np.arange(2700), [300, 2000]):
        batched.update_many(labels[rows[0] : rows[-1] + 1], given[rows[0] : rows[-1] + 1])
    given[:] = 0
    plain = looped(se.BinaryEvaluator(max_bins=max_bins), labels, scores)
    for ev in batched, plain:
        FIRST_STEPS[step](ev)
    assert batched == plain
    assert batched.summary() == plain.summary()


def test_a_read_of_a_first_batch_does_not_change_a_later_merge():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        labels, scores = SYNTHETIC["bands within bands"](rng, 8000)
        narrow = 0.3 + rng.random(8000) * 1e-4 * (seed + 1)  # It drops fewer bits.
        other = evaluated(rng.random(8000) < 0.5, narrow, max_bins=2000)
        read, unread = (evaluated(labels, scores, max_bins=2000) for _ in range(2))
        read.roc_auc()
        for ev in read, unread:
            ev.merge(other)
        assert read == unread


def test_a_batch_after_fractional_weights_equals_a_loop():
    rng = np.random.default_rng(8)
    scores = rng.random(72_000)
    labels = rng.random(len(scores)) < scores
    batched, plain = se.BinaryEvaluator(max_bins=500), se.BinaryEvaluator(max_bins=500)
    weights = rng.random(2000) / 1000
    for ev in batched, plain:
        ev.update_many(labels[:2000], scores[:2000], weights)
    batched.update_many(labels[2000:], scores[2000:])
    assert batched == looped(plain, labels[2000:], scores[2000:])


def test_scores_that_repeat_are_not_kept_one_by_one():
    scores = np.random.default_rng(9).random(60_000).round(2)
    labels = scores > 0.3
    evaluated(labels, scores)  # Whatever is imported on first use is not the state's.
    tracemalloc.start()
    ev = se.BinaryEvaluator()
    for start in range(0, 60_000, 2000):
        ev.update_many(labels[start : start + 2000], scores[start : start + 2000])
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 2 * ev.n


def test_samples_of_a_first_batch_can_be_reverted():
    rng = np.random.default_rng(7)
    labels, table = rng.integers(2, size=500), rng.random((500, 2))
    for make, scores in (se.BinaryEvaluator, table[:, 0]), (se.MulticlassEvaluator, table):
        whole, rest = make(), make()
        whole.update_many(labels, scores)
        whole.revert(labels[0], scores[0])
        rest.update_many(labels[1:], scores[1:])
        assert whole == rest


def test_a_label_that_was_reverted_away_is_not_remembered():
    ev = se.BinaryEvaluator(pos_label="yes")
    for label in "no", "no", "yes":
        ev.update(label, 0.5)
    for _ in range(2):
        ev.revert("no", 0.5)
    ev.update("maybe", 0.5)
    with pytest.raises(ValueError, match="third"):
        ev.update("no", 0.5)


def test_a_long_batch_is_compacted_at_the_sample_that_a_loop_is():
    known = np.linspace(0.1, 0.2, 2000)
    batch = evaluated(known > 0.15, known, max_bins=100)
    plain, new = batch.copy(), np.ldexp(1.3, np.arange(1, 1000))
    room = 1024  # That of a small table that has just been compacted.
    for count in range(room - 200, room + 1, 50):
        scores = np.r_[known, np.r_[new, -new][:count], np.full(5000, 0.11)]
        twin = batch.copy()
        twin.update_many(scores > 0.15, scores)
        assert twin == looped(plain.copy(), scores > 0.15, scores)
