import json
import math
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics
from threads import in_threads

import streameval as se
from streameval.inputs.labels import MAX_CLASSES


def fed(y_true, y_pred, w=None):
    cm = se.ConfusionMatrix()
    cm.update_many(y_true, y_pred, w)
    return cm


def looped(*columns):
    cm = se.ConfusionMatrix()
    for row in zip(*columns, strict=True):
        cm.update(*row)
    return cm


def predicted(n, classes, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=n)
    return labels, np.where(rng.random(n) < 0.6, labels, rng.integers(classes + 2, size=n))


@pytest.mark.parametrize(("n", "classes"), [(12, 9), (500, 3), (5000, 40), (6000, 1000)])
@pytest.mark.parametrize("weighted", [False, True])
def test_every_metric_is_scikit_learns(n, classes, weighted):
    y, p = predicted(n, classes)
    w = np.random.default_rng(1).random(n) if weighted else None
    cm = fed(y, p, w)
    with warnings.catch_warnings(action="ignore"):
        assert np.allclose(cm.matrix(), metrics.confusion_matrix(y, p, sample_weight=w))
        for ours, theirs in (
            (cm.accuracy, metrics.accuracy_score),
            (cm.balanced_accuracy, metrics.balanced_accuracy_score),
            (cm.mcc, metrics.matthews_corrcoef),
            (cm.cohen_kappa, metrics.cohen_kappa_score),
        ):
            assert ours() == pytest.approx(theirs(y, p, sample_weight=w), abs=1e-12)
        for average in "macro", "weighted", "micro", None:
            options = {"average": average, "sample_weight": w}
            options["zero_division"] = 0 if average else np.nan
            expected = metrics.precision_recall_fscore_support(y, p, **options)[:3]
            expected += (metrics.fbeta_score(y, p, beta=2, **options),)
            found = cm.precision(average), cm.recall(average), cm.f1(average), cm.fbeta(2, average)
            found = found if average else [list(by_class.values()) for by_class in found]
            np.testing.assert_allclose(found, expected, atol=1e-12)
    label = cm.classes[1]
    one = cm[label]
    cells = metrics.confusion_matrix(y == label, p == label, sample_weight=w).ravel()
    assert [one.tn, one.fp, one.fn, one.tp] == pytest.approx(cells)


def test_the_hpc_predictions_give_the_listed_figures_whole_and_from_their_folds(data):
    log = pd.read_csv(data / "yardstick_hpc_cv.csv")
    whole = fed(log.obs, log.pred)
    folds = [fed(fold.obs, fold.pred) for _, fold in log.groupby("Resample")]
    assert len(folds) == 10
    assert se.merge(folds) == whole
    assert whole.precision() == pytest.approx(0.631422002464, abs=1e-12)
    assert whole.f1() == pytest.approx(0.570451209073, abs=1e-12)
    assert whole.accuracy() == pytest.approx(0.708681857514, abs=1e-12)
    assert whole.mcc() == pytest.approx(0.51530814, abs=1e-8)


def test_a_small_dtype_does_not_wrap_round():
    labels = np.arange(20, dtype=np.uint8)
    assert fed(labels, labels).matrix()[19, 19] == 1
    assert fed(np.int8([-1, 127]), np.uint8([255, 127])).classes == [-1, 127, 255]


def test_a_class_that_is_never_predicted_counts_as_0():
    cm = fed(["a", "b"], ["a", "a"])
    assert cm.precision("macro") == 0.25
    assert math.isnan(cm["b"].precision())


def test_a_merge_aligns_classes_by_name():
    total = fed(["cat", "dog"], ["cat", "cat"]) + fed(["fox", "dog"], ["dog", "dog"])
    assert total.classes == ["cat", "dog", "fox"]
    assert total.matrix().tolist() == [[1, 0, 0], [1, 1, 0], [0, 1, 0]]
    assert total.matrix(["fox", "yak", "dog"]).tolist() == [[0, 0, 1], [0, 0, 0], [0, 0, 1]]
    total.matrix()[:] = 9
    assert total.support() == {"cat": 1, "dog": 2, "fox": 1}


def test_large_counts_lose_nothing():
    cm = fed([1, 0, 0, 1], [1, 0, 1, 0], [300_000, 300_000, 100_000, 100_000])
    assert cm.mcc() == 0.5
    cm = fed([1], [1], [16_777_216])
    cm.update(1, 1, np.float32(1))
    assert cm.matrix().tolist() == [[16_777_217]]


@pytest.mark.parametrize("scale", [1e-200, 1e-3, 1e99])
def test_scaling_the_weights_changes_no_metric(scale):
    y, p = predicted(300, 4)
    plain, scaled = fed(y, p), fed(y, p, np.full(300, scale))
    for name in "accuracy", "f1", "mcc", "cohen_kappa", "balanced_accuracy":
        assert getattr(scaled, name)() == pytest.approx(getattr(plain, name)())
    assert se.from_bytes(scaled.to_bytes()) == scaled


def test_the_interval_of_accuracy_is_that_of_a_binary_evaluator():
    y, p = predicted(400, 5)
    w = np.random.default_rng(0).random(400)
    binary = se.BinaryEvaluator()
    binary.update_many(np.ones(400, int), y == p, w)
    assert fed(y, p, w).interval("accuracy") == pytest.approx(binary.interval("accuracy"))


def test_reverting_fractional_weights_leaves_nothing_behind():
    cm = fed(["a", "a", "b"], ["a", "a", "c"], [0.3, 0.6, 0.1])
    cm.revert("a", "a", 0.3)
    cm.revert("a", "a", 0.6)
    assert cm == fed(["b"], ["c"], [0.1])
    assert cm.accuracy() == 0


def test_reverting_a_huge_weight_leaves_the_small_ones_whole():
    cm = fed([0, 0, 1, 1], [1, 2, 1, 2], [1e20, 1, 3, 1])
    cm.revert(0, 1, 1e20)
    assert cm.summary() == fed([0, 1, 1], [2, 1, 2], [1, 3, 1]).summary()


@pytest.mark.parametrize("sample", [("a", "a"), ("a", "z"), ("a", "b", 2)])
def test_revert_refuses_what_was_never_added(sample):
    cm = fed(["a"], ["b"])
    with pytest.raises(ValueError, match="no such sample"):
        cm.revert(*sample)
    assert cm == fed(["a"], ["b"])


def test_reverted_classes_give_up_their_memory():
    cm = fed([-1], [-1])
    for label in range(3000):
        cm.update(label, label)
        cm.revert(label, label)
    assert cm == fed([-1], [-1])
    assert cm.checker.size() < 5


TEXT_DOORS = [
    tuple,
    np.array,
    lambda x: np.array(x)[::-1].copy()[::-1],
    lambda x: np.array(x, object)[:, None],
    lambda x: np.array(x, getattr(np.dtypes, "StringDType", object)),
    pd.Series,
    pd.Index,
    lambda x: pd.Series(x, dtype=pd.CategoricalDtype(["unused", *sorted(set(x))])),
    pl.Series,
    lambda x: pl.Series(x, dtype=pl.Categorical),
    lambda x: pa.chunked_array([x[:7], x[7:]]),
]
NUMBER_DOORS = [
    np.array,
    np.float32,
    lambda x: np.array(x, ">i8"),
    lambda x: np.array(x, np.int16)[:, None],
    lambda x: pd.Series(x, dtype="Int64"),
    lambda x: pd.Series(x, dtype="category"),
    pl.Series,
    pa.array,
    lambda x: pytest.importorskip("torch").tensor(x),
]


@pytest.mark.parametrize(
    ("door", "classes"),
    [(door, ["é", "cat", "", "a b"]) for door in TEXT_DOORS]
    + [(door, [5, -3, 0, 9000]) for door in NUMBER_DOORS],
)
def test_every_kind_of_column_gives_the_same_state(door, classes):
    y, p = ([classes[i % 4] for i in column] for column in predicted(50, 4))
    cm = fed(door(y), door(p))
    assert cm == looped(y, p)
    cm.update_many(door(y), door(p))  # Now that it knows the classes, it goes another way.
    assert cm == looped(y * 2, p * 2)


def test_bools_ints_and_whole_floats_are_one_class():
    assert fed([True, False], [1.0, 0]) == looped([np.int8(1), np.False_], [True, 0.0])


@pytest.mark.parametrize(
    ("y_true", "y_pred", "message"),
    [
        ([1, 2, None], [1, 0.5, 2], "row 1 of y_pred: y_pred 0.5 is not a predicted label"),
        (np.array([1, np.nan]), [1, 1], "row 1 of y_true: the label is NaN"),
        (pd.Series([1, None], dtype="Int64"), [1, 1], "row 1 of y_true"),
        ([7, 8], ["7", "8"], "row 0 of y_pred: labels 1 and '7' mix text and numbers"),
        ([7, 8, 9], [7, 8], "y_true has 3, y_pred has 2"),
        ([1, 1], np.eye(2), "shape"),
    ],
)
def test_a_bad_batch_is_explained_and_teaches_no_class(y_true, y_pred, message):
    cm = fed([1], [1])
    with pytest.raises(ValueError, match=message):
        cm.update_many(y_true, y_pred)
    assert cm.classes == [1]
    assert cm == fed([1], [1])


def test_a_merge_of_text_and_numbers_is_refused():
    cm = fed([1], [1])
    with pytest.raises(ValueError, match="1 and '1' mix"):
        cm.merge(fed(["1"], ["1"]))
    assert cm == fed([1], [1])


def test_ids_are_refused_at_the_cap_however_they_come():
    ids = np.arange(MAX_CLASSES)
    cm = fed(ids, ids)
    before = cm.to_bytes()
    for attempt in (
        lambda: cm.update(0, -1),
        lambda: cm.update_many([-1], [0]),
        lambda: cm.merge(fed([-1], [-1])),
        lambda: fed(np.arange(200_000), np.zeros(200_000)),
    ):
        with pytest.raises(ValueError, match=r"limit of 25,000.*not ids"):
            attempt()
    assert cm.to_bytes() == before
    assert se.from_bytes(before).f1() == 1


def test_undefined_metrics_are_nan_and_the_summary_says_why():
    empty, same = se.ConfusionMatrix(), fed(["a", "a"], ["a", "a"], [0.1, 0.2])
    assert all(map(math.isnan, [empty.accuracy(), empty.f1(), same.mcc(), same.cohen_kappa()]))
    assert empty.summary()["undefined"]["f1"] == "there are no samples"
    kappas = {"cohen_kappa", "linear_kappa", "quadratic_kappa"}
    assert set(same.summary()["undefined"]) == {"mcc", *kappas}
    for cm in empty, same, fed(*predicted(900, 300)):
        assert json.loads(json.dumps(cm.summary(), allow_nan=False)) == cm.summary()


def test_a_wrong_class_or_average_names_what_there_is():
    cm = fed(["a"], ["b"])
    with pytest.raises(KeyError, match="'a', 'b'"):
        cm["c"]
    with pytest.raises(ValueError, match="'macro', 'weighted'"):
        cm.f1("binary")


def test_the_printed_form_shows_the_matrix_or_its_worst_cells():
    lines = [line.split() for line in repr(fed(["a", "a", "b"], ["a", "b", "b"])).splitlines()]
    assert ["a", "1", "1"] in lines
    assert ["b", "1", "0.5000", "1.0000", "0.6667", "0.5000"] in lines
    cm = fed([*range(500), 7, 7, 9], [*range(500), 8, 8, 3])
    assert cm.most_confused() == [(7, 8, 2), (9, 3, 1)]
    assert cm.most_confused(1) == [(7, 8, 2)]
    assert ["7", "8", "2"] in [line.split() for line in repr(cm).splitlines()]
    assert len(repr(cm).splitlines()) < 60


def test_labels_stay_text():
    cm = fed(["<script>", "\x1b[2J\n"], ["<script>", "<script>"])
    assert "\x1b" not in repr(cm)
    assert "<script>" not in cm._repr_html_()
    assert "&lt;script&gt;" in cm._repr_html_()


def test_threads_lose_nothing():
    y, p = (column.tolist() for column in predicted(8000, 300))
    cm = se.ConfusionMatrix()

    def work(start):
        for at in range(start, len(y), 80):
            for row in zip(y[at : at + 10], p[at : at + 10], strict=True):
                cm.update(*row)
            cm.update_many(y[at + 10 : at + 20], p[at + 10 : at + 20])
            cm.update(-5, -6)
            cm.f1()
            cm.revert(-5, -6)

    in_threads(work, range(0, 80, 20))
    assert cm == fed(y, p)
