"""Inputs that have caught other libraries, and bad input."""

import itertools
import sys
import threading
import tracemalloc
import weakref
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import evaluated

import streameval as se


def looped(labels, scores, weights=None, **settings):
    ev = se.BinaryEvaluator(**settings)
    for row in zip(labels, scores, [1] * len(labels) if weights is None else weights, strict=True):
        ev.update(*row)
    return ev


TINY = np.array([1e-6, 2e-6, 3e-5, 4e-5])


@pytest.mark.parametrize("feed", [looped, evaluated])
@pytest.mark.parametrize(
    ("labels", "scores", "weights", "expected"),
    [
        ([0, 0, 1, 1], TINY, None, {"roc_auc": 1}),
        ([1, 1, 0, 0], 1 - TINY, None, {"roc_auc": 1}),
        ([0, 1], [0.9, 1.5], None, {"roc_auc": 1}),
        ([0, 0, 1, 1], [40, 45, 50, 55], None, {"roc_auc": 1}),
        ([0, 1, 0, 1], [-7, -2, 3, 250], None, {"roc_auc": 0.75, "precision": None}),
        ([0, 1], [-np.inf, np.inf], None, {"roc_auc": 1, "log_loss": None}),
        ([0, 1], [0.0, -0.0], None, {"roc_auc": 0.5}),
        ([1, 0, 1, 0], [1, 1, 0.6, 0], None, {"roc_auc": 0.625}),
        ([1, 0], [0.5, 0.2], None, {"recall": 1}),
        ([1, 0], [1.00001, -0.0005], None, {"recall": 1, "brier_score": 0}),
        ([1] + [0] * 9, [0.3] * 10, None, {"average_precision": 0.1}),
        ([1, 1], [0.2, 0.7], None, {"roc_auc": None}),
        ([], [], None, {"roc_auc": None, "n": 0}),
        ([0, 0], [0.1, 0.2], None, {"accuracy": 1, "precision": None, "recall": None, "f1": None}),
        ([-1, 1], [0.1, 0.9], None, {"specificity": 1, "recall": 1}),
        ([1, 0], [{False: 1.0}, {True: 0.2, False: 0.8}], None, {"roc_auc": 0}),
        ([1, 1], [0.9, 0.9], [2**24, np.float32(1)], {"n": 2}),
        ([1, 0, 0, 1], [0.9, 0.1, 0.9, 0.1], [3e5, 3e5, 1e5, 1e5], {"mcc": 0.5}),
        ([1, 1, 0], [0.9, 0.2, 0.5], [3, 1, 2], {"roc_auc": 0.75}),
    ],
)
def test_known_answers(feed, labels, scores, weights, expected):
    summary = feed(labels, scores, weights).summary()
    assert {name: summary[name] for name in expected} == expected


def test_counts_do_not_stop_at_float32():
    assert looped([1, 1], [0.9, 0.9], [2**24, np.float32(1)]).confusion().tp == 16_777_217


def test_a_weight_of_zero_leaves_no_trace():
    assert looped([1, 0], [0.9, 77], [1, 0]) == evaluated([1, 0], [0.9, 77], [1, 0])
    assert looped([1, 0], [0.9, 77], [1, 0]) == looped([1], [0.9])


def test_margins_need_a_named_threshold():
    samples = [0, 1, 0, 1], [-7, -2, 3, 250]
    assert np.isnan(evaluated(*samples).confusion().tp)
    assert evaluated(*samples).confusion(threshold=0).precision() == 0.5
    assert evaluated(*samples).confusion(threshold=0.5).precision() == 0.5
    assert evaluated(*samples, threshold=-3).recall() == 1


def test_ties_in_any_order():
    for order in itertools.permutations(zip([1, 0, 1, 0], [0.9, 0.7, 0.7, 0.1], strict=True)):
        ev = looped(*zip(*order, strict=True))
        assert ev.roc_auc() == 0.875
        assert ev.roc_auc(max_fpr=0.25) == pytest.approx(0.785714, abs=1e-6)
    fpr, tpr, _ = looped([1, 0, 1, 0], [1, 1, 0.6, 0]).roc_curve()
    assert (fpr[0], tpr[0], fpr[-1], tpr[-1]) == (0, 0, 1, 1)


@pytest.mark.parametrize("dtype", ["float16", "float32", ">f8", "longdouble"])
@pytest.mark.parametrize("rows", [2, 400])
def test_narrow_floats_are_compared_as_float64(dtype, rows):
    labels, scores = np.arange(rows) % 2, np.full(rows, 0.7, dtype)
    ev = evaluated(labels, scores, threshold=0.7)
    assert ev == looped(labels, scores, threshold=0.7)
    assert ev.recall() == (float(scores[0]) >= 0.7)


def chunked(values):
    return pa.chunked_array([values[:1], values[1:]])


FORMS = {
    "tuple": tuple,
    "column": lambda values: np.array(values)[:, None],
    "strided": lambda values: np.repeat(values, 2)[::2],
    "masked": np.ma.array,
    "object": lambda values: pd.Series(values, dtype=object),
    "nullable": lambda values: pd.Series(values, index=range(len(values), 0, -1)).convert_dtypes(),
    "arrow-backed": lambda values: pd.Series(values).convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda values: pd.Series(values, dtype="category"),
    "polars": pl.Series,
    "arrow": pa.array,
    "chunked": chunked,
    "dictionary": lambda values: chunked(values).dictionary_encode(),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("names", [(0, 1), (False, True), (-1.0, 1.0), ("ok", "fraud")])
@pytest.mark.parametrize("repeats", [1, 100])
def test_every_form_of_column_gives_the_same_state(form, names, repeats):
    labels = [names[side] for side in [0, 1, 1] * repeats]
    scores, weights = [0.2, 0.7, 0.1] * repeats, [1, 2, 3] * repeats
    settings = {"pos_label": "fraud"} if "fraud" in names else {}
    ev = looped(labels[:1], scores[:1], **settings)
    ev.update_many(form(labels), form(scores), form(weights))
    assert ev == looped(labels[:1] + labels, scores[:1] + scores, [1, *weights], **settings)


@pytest.mark.parametrize("form", ["object", "nullable", "categorical", "polars", "dictionary"])
@pytest.mark.parametrize("names", [(0, 1), ("ok", "fraud")])
def test_a_missing_value_names_its_row(form, names):
    ev = se.BinaryEvaluator(pos_label=names[1])
    with pytest.raises(ValueError, match="row 1 of y_true"):
        ev.update_many(FORMS[form]([names[0], None, names[1]]), [0.1, 0.2, 0.3])
    with pytest.raises(ValueError, match="row 2 of y_pred"):
        ev.update_many([names[0]] * 3, FORMS[form]([0.1, 0.2, None]))
    assert ev.n == 0


def test_tensors():
    torch = pytest.importorskip("torch")
    for rows, dtype in itertools.product([2, 200], [torch.bfloat16, torch.float32]):
        labels = torch.arange(rows) % 2
        scores = torch.linspace(0, 1, rows, dtype=dtype, requires_grad=True)
        expected = evaluated(labels.tolist(), scores.tolist())
        ev = evaluated(labels, scores)
        assert looped(labels, scores) == expected
        scores.detach().zero_()
        held = weakref.ref(scores)
        del scores
        assert held() is None
        assert ev == expected


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ((0.3, 1), "swap the arguments"),
        ((2, 0.5), r"label 2 is a third one, after 1 \(positive\) and 0"),
        ((-1, 0.5), "third"),
        (("0", 0.5), "label '0'"),
        ((None, 0.5), "label None"),
        ((np.nan, 0.5), "label is NaN"),
        ((pd.NA, 0.5), "label <NA>"),
        (([1, 0], 0.5), "not a bool, an int or a str"),
        ((1, np.nan), "score is NaN"),
        ((1, None), "score None"),
        ((1, "0.5"), "not a number"),
        ((1, 1j), "not a number"),
        ((1, 10**400), "too large"),
        ((1, {"fraud": 0.9, "ok": 0.1}), "no probability for the positive label 1"),
        ((1, 0.5, -1), "negative"),
        ((1, 0.5, np.nan), "weight is NaN"),
        ((1, 0.5, np.inf), "finite"),
    ],
)
def test_a_bad_sample_is_named_and_changes_nothing(sample, message):
    ev = looped([0, 1], [0.1, 0.9])
    for verb in ev.update, ev.revert:
        with pytest.raises((TypeError, ValueError), match=message):
            verb(*sample)
    assert ev == looped([0, 1], [0.1, 0.9])


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ((["fraud", "ok"], [0.1, 0.2]), "pos_label='fraud'"),
        (([0, 1, 1], [0.2, np.nan, 0.7]), "row 1 of y_pred"),
        (([0, 1, 5], [0.2, 0.1, np.nan], [1, -1, 1]), "row 1 of w"),
        ((np.array([0.2, 0.7]), np.array([0, 1])), "swap the arguments"),
        (([0, -1, 1], [0.1, 0.2, 0.3]), "third"),
        (([0, 1, 1], [0.2, 0.7]), "y_true has 3, y_pred has 2"),
        (([0, 1], [0.2, 0.7], [1]), "w has 1"),
        (([0, 1], np.eye(2)), r"probabilities\[:, 1\]"),
        (([0, 1], np.ma.array([0.1, 0.2], mask=[0, 1])), "row 1 of y_pred"),
        (([1, 1], np.array([1, 2], "datetime64[ns]")), "row 0 of y_pred"),
        ((1, 0.5), r"use update\(\)"),
    ],
)
def test_a_bad_batch_is_named_and_changes_nothing(batch, message):
    ev = se.BinaryEvaluator()
    with pytest.raises((TypeError, ValueError), match=message):
        ev.update_many(*batch)
    assert ev == se.BinaryEvaluator()


def test_text_labels_do_not_pass_for_numbers():
    with pytest.raises(ValueError, match="mix text and numbers"):
        se.BinaryEvaluator(pos_label=1).update("1", 0.5)
    assert looped([np.True_, Decimal(0)], [Decimal("0.9"), 0]) == looped([1, 0], [0.9, 0.0])


@pytest.mark.parametrize("settings", [{"threshold": np.nan}, {"max_bins": 0}, {"pos_label": 0.5}])
def test_bad_settings(settings):
    with pytest.raises(ValueError, match=r"threshold|max_bins|label"):
        se.BinaryEvaluator(**settings)


def test_revert():
    ev = looped([1, 1], [0.9, 0.9], [0.3, 0.6])
    for sample in (1, 0.8, 0.3), (0, 0.9, 0.3), (1, 0.9, 5):
        with pytest.raises(ValueError, match="no such sample"):
            ev.revert(*sample)
    ev.revert(1, 0.9, 0.3)
    ev.revert(1, 0.9, 0.6)
    assert ev == se.BinaryEvaluator()

    ev = looped([1, 1, 0], [0.9, 0.8, 0.7], [0.1, 1e18, 0.1])
    ev.revert(1, 0.8, 1e18)
    assert ev.precision() == 0.5

    ev = evaluated([0, 1, 1], [0.1, 0.2, 0.3], max_bins=2)
    with pytest.raises(ValueError, match=r"max_bins=None.*Window"):
        ev.revert(1, 0.3)


def test_a_long_run_of_reverts_stays_small_and_right():
    rng = np.random.default_rng(0)
    samples = list(
        zip(rng.integers(0, 2, 12_000).tolist(), rng.random(12_000).tolist(), strict=True)
    )
    tracemalloc.start()
    ev = se.BinaryEvaluator(max_bins=None)
    for index, sample in enumerate(samples):
        ev.update(*sample)
        if index >= 50:
            ev.revert(*samples[index - 50])
        auc = ev.roc_auc()
        if index % 500 == 499:
            assert auc == looped(*zip(*samples[index - 49 : index + 1], strict=True)).roc_auc()
    held = tracemalloc.get_traced_memory()[0]
    del ev
    held -= tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 0 < held < 48 * 12_000


def test_the_running_auc_forgets_huge_weights_that_were_reverted():
    rng = np.random.default_rng(0)
    ev = evaluated([0, 1] * 20, rng.random(40))
    expected = ev.roc_auc()
    for _ in range(1500):
        for label, weight in [(0, 1e16), *[(1, 1)] * rng.integers(5)]:
            ev.update(label, score := rng.random(), weight)
            ev.revert(label, score, weight)
        assert ev.roc_auc() == expected


def test_merging():
    parts = looped([0, 0], [0.1, 0.8]), looped([1, 1], [0.2, 0.9]), se.BinaryEvaluator()
    assert se.merge(parts).roc_auc() == 0.75
    assert (looped([0, 1], [0.2, 0.4]) + looped([0, 1], [0.6, 0.9])).roc_auc() == 0.75
    assert (looped([1], [0.9]) + looped([1] + [0] * 8, [0.9] * 9)).precision() == 0.2


def test_returned_arrays_are_the_callers_own():
    ev = se.BinaryEvaluator() + looped([0, 1], [0.2, 0.4])
    for read in ev.roc_curve, ev.precision_recall_curve, ev.calibration_curve:
        before = [array.copy() for array in read()]
        for array in read():
            array[:] = -1
        np.testing.assert_equal(list(read()), before)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (looped([1], [0.1], threshold=0.8), "thresholds: 0.5 and 0.8"),
        (looped([1], [0.1], threshold=0.5, pos_label=2), "positive labels: None and 2"),
        (looped([-1], [0.1], threshold=0.5), r"-1 is a third one, after 1 \(positive\) and 0"),
        ({"tp": 1}, "dict into a BinaryEvaluator"),
    ],
    ids=range(4),
)
def test_an_unlike_merge_names_both_and_changes_nothing(other, message):
    ev = looped([0], [0.1], threshold=0.5)
    with pytest.raises((TypeError, ValueError), match=message):
        ev.merge(other)
    assert ev == looped([0], [0.1], threshold=0.5)


def test_eight_threads_lose_no_sample_while_another_reads():
    rng = np.random.default_rng(0)
    rows = 40_000 if se.COMPILED else 3000
    labels, scores = rng.integers(0, 2, (8, rows)), rng.random((8, rows))
    ev, done, seen = se.BinaryEvaluator(max_bins=2000), threading.Event(), []

    def write(worker):
        for start in range(0, rows, 500):
            y, s = labels[worker, start : start + 500], scores[worker, start : start + 500]
            ev.update_many(y[:10], s[:10])
            ev.update_many(y[10:200], s[10:200])
            ev.merge(evaluated(y[200:220], s[200:220]))
            for sample in zip(y[220:].tolist(), s[220:].tolist(), strict=True):
                ev.update(*sample)

    def read():
        while not done.is_set():
            ev.roc_auc(), ev.f1(), ev.roc_auc()
            copy = se.from_bytes(ev.to_bytes())
            seen.append(copy.n - copy.score_table().negatives.sum() - copy.positives)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        reader = threading.Thread(target=read)
        writers = [threading.Thread(target=write, args=[worker]) for worker in range(8)]
        for thread in reader, *writers:
            thread.start()
        for thread in writers:
            thread.join()
        done.set()
        reader.join()
    finally:
        sys.setswitchinterval(interval)
    assert set(seen) == {0}
    whole = evaluated(labels.ravel(), scores.ravel(), max_bins=2000)
    assert ev == whole
    assert ev.roc_auc() == whole.roc_auc()
