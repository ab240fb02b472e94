import json
import math
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import strategies as st
from laws import Laws, MergeLaws, RevertLaws
from river import datasets
from scipy import sparse
from scipy.special import expit
from sklearn import metrics as sk
from sklearn.linear_model import Ridge

import streameval as se

GOLDEN = Path(__file__).parents[1] / "golden"
NAMES = ["toxic", "insult", "threat"]
COUNTED = {
    "precision": sk.precision_score,
    "recall": sk.recall_score,
    "f1": sk.f1_score,
    "iou": sk.jaccard_score,
}
RANKED = {"roc_auc": sk.roc_auc_score, "average_precision": sk.average_precision_score}


def fed(*columns, **settings):
    ml = se.MultilabelEvaluator(**settings)
    ml.update_many(*columns)
    return ml


def looped(*columns, **settings):
    ml = se.MultilabelEvaluator(**settings)
    for sample in zip(*columns, strict=True):
        ml.update(*sample)
    return ml


def tagged(n, labels=3, seed=0):
    """Indicator rows, logits and weights."""
    rng = np.random.default_rng(seed)
    y = (rng.random((n, labels)) < np.linspace(0.1, 0.5, labels)).astype(int)
    return y, rng.normal(size=y.shape) + 2 * y - 1.3, rng.random(n)


def assert_is_scikit_learns(ml, y, p, w=None, threshold=0.5):
    hard = p >= threshold
    for average in "macro", "weighted", "micro", "samples", None:
        options = {"average": average, "sample_weight": w}
        theirs = {x: score(y, hard, zero_division=0, **options) for x, score in COUNTED.items()}
        if average != "samples":
            theirs |= {name: score(y, p, **options) for name, score in RANKED.items()}
        for name, value in theirs.items():
            ours = getattr(ml, name)(average)
            assert (ours if average else np.nan_to_num([*ours.values()])) == pytest.approx(value)
    assert ml.subset_accuracy() == pytest.approx(sk.accuracy_score(y, hard, sample_weight=w))
    assert ml.hamming_loss() == pytest.approx(sk.hamming_loss(y, hard, sample_weight=w))


@pytest.mark.parametrize("threshold", [0.5, [0.2, 0.5, 0.7]])
@pytest.mark.parametrize("weighted", [False, True])
def test_every_metric_is_scikit_learns(weighted, threshold):
    y, z, w = tagged(400)
    w, p = w if weighted else None, expit(z)
    ml = fed(y, z, w, labels=NAMES, threshold=threshold, logits=True)
    assert_is_scikit_learns(ml, y, p, w, threshold)
    options = {"sample_weight": w, "zero_division": 0}
    theirs = sk.fbeta_score(y, p >= threshold, beta=2, average="samples", **options)
    assert ml.fbeta(2, "samples") == pytest.approx(theirs)
    theirs = sk.f1_score(y, p >= threshold, labels=[0, 2], average="micro", **options)
    assert ml.f1("micro", labels=["toxic", "threat"]) == pytest.approx(theirs)
    each = None if w is None else w.repeat(3)
    assert ml.log_loss() == pytest.approx(sk.log_loss(y.ravel(), p.ravel(), sample_weight=each))


def test_rivers_yeast_data():
    features, truths = zip(*islice(datasets.Yeast(), 1200), strict=True)
    x, y = pd.DataFrame(features), pd.DataFrame(truths)
    p = pd.DataFrame(Ridge().fit(x, y).predict(x).clip(0, 1), columns=y.columns)
    ml = looped(truths, p.to_dict("records"))
    assert_is_scikit_learns(ml, y[ml.labels].to_numpy(), p[ml.labels].to_numpy())
    assert ml == fed(y, p)


def test_unknown_entries_agree_with_torchmetrics():
    torch = pytest.importorskip("torch")
    tm = pytest.importorskip("torchmetrics.functional.classification")
    y, z, _ = tagged(300)
    y[np.random.default_rng(1).random(y.shape) < 0.3] = -1
    ml = fed(y, z, logits=True, ignore=-1)
    arguments = torch.as_tensor(z), torch.as_tensor(y), 3
    for average in "macro", "micro", "weighted":
        for ours, theirs in [
            (ml.f1, tm.multilabel_f1_score),
            (ml.iou, tm.multilabel_jaccard_index),
            (ml.roc_auc, tm.multilabel_auroc),
            (ml.average_precision, tm.multilabel_average_precision),
        ]:
            expected = theirs(*arguments, average=average, ignore_index=-1).item()
            assert ours(average) == pytest.approx(expected, abs=1e-6)
    known, blank = y != -1, (y == -1).all(axis=1)
    wrong = known & ((z >= 0) != y)
    assert ml.hamming_loss() == pytest.approx(wrong.sum() / known.sum())
    assert ml.subset_accuracy() == pytest.approx(1 - wrong.any(axis=1)[~blank].mean())
    assert (ml.n, ml.ignored) == ((~blank).sum(), blank.sum())
    assert ml.summary()["unknown"] == (~known[~blank]).sum()
    assert ml == looped(y, z, logits=True, ignore=-1)
    with_nan = fed(np.where(known, y, np.nan), z, logits=True, ignore=math.nan)
    assert with_nan.summary() == ml.summary()


def test_every_form_of_input_gives_one_state():
    y, z, _ = tagged(40)
    p, hard = expit(z), z >= 0

    def forms(table):
        torch = pytest.importorskip("torch")
        frame = pd.DataFrame(table, columns=NAMES)[sorted(NAMES)]
        yield from (table, table.tolist(), torch.as_tensor(table), list(torch.as_tensor(table)))
        yield from (frame, frame.to_dict("records"), frame.to_dict("list"), pl.from_pandas(frame))
        yield from (frame.convert_dtypes(), pa.array(table.tolist()), pa.Table.from_pandas(frame))
        if table.dtype != float:
            lists = [[name for name, has in zip(NAMES, row, strict=True) if has] for row in table]
            yield from (lists, list(map(set, lists)), pa.array(lists), pd.Series(lists))
            yield sparse.csr_matrix(table)

    for scores in p, hard:
        whole = fed(y, scores, labels=NAMES)
        assert all(fed(form, scores, labels=NAMES) == whole for form in forms(y))
        assert all(fed(y, form, labels=NAMES) == whole for form in forms(scores))
        assert looped(y, scores, labels=NAMES) == whole
    assert whole.f1("samples") == fed(y, p).f1("samples")


@pytest.mark.parametrize("settings", [{}, {"logits": True}, {"threshold": 0}, {"threshold": 7}])
def test_a_late_label_was_absent_from_earlier_samples(settings):
    truths, predictions = [{"a"}, set(), {"a", "b"}], [{"a"}, {"a"}, {"b", "c"}]
    ml = looped(truths, predictions, **settings)
    assert ml.labels == ["a", "b", "c"]
    assert ml.hamming_loss() == 3 / 9
    assert ml["b"].confusion().tn == 2
    assert ml.summary() == fed(truths, predictions, labels=["a", "b", "c"], **settings).summary()


def test_a_sample_is_ignored_only_if_nothing_is_known_of_it():
    truths, rows = [{0: -1, 1: -1}, {0: -1}], [[0.1, 0.9], [0.1, 0.9]]
    ml = fed(truths, rows, ignore=-1)
    assert (ml.n, ml.ignored, ml.hamming_loss()) == (1, 1, 1)
    assert ml == looped(truths, rows, ignore=-1)


def test_lists_of_names_that_happen_to_be_of_one_length():
    for rows in [["a"], ["b"]], [[], []]:
        assert fed(pa.array(rows, pa.list_(pa.string())), rows) == fed([*map(set, rows)], rows)


def test_masks_with_a_channel_for_each_label():
    torch = pytest.importorskip("torch")
    y, z, _ = tagged(2 * 4 * 5)
    masks = [torch.as_tensor(x).reshape(2, 4, 5, 3).permute(0, 3, 1, 2) for x in (y, z)]
    assert fed(*masks, labels=NAMES, logits=True) == fed(y, z, labels=NAMES, logits=True)
    ml = se.MultilabelEvaluator()
    with pytest.raises(ValueError, match="class_axis=1"):
        ml.update_many(*masks)
    ml.update_many(*masks, class_axis=1)
    assert ml == fed(y, z)


def test_a_label_is_a_binary_evaluator():
    y, z, w = tagged(100)
    ml = fed(y, z, w, threshold=dict(zip(NAMES, [0.2, 0.5, 0.7], strict=True)), logits=True)
    ev = se.BinaryEvaluator(threshold=0.7, logits=True)
    ev.update_many(y[:, 2], z[:, 2], w)
    assert ml["threat"] == ev
    with pytest.raises(KeyError, match="the labels are"):
        ml["spam"]


def test_bounds_hold_the_auc_of_rounded_scores():
    y, z, _ = tagged(5000)
    ml = fed(y, expit(z), max_bins=64)
    for average in "macro", "weighted", "micro":
        low, high = ml.roc_auc_bounds(average)
        assert low < sk.roc_auc_score(y, z, average=average) < high
    assert "Scores are binned" in repr(ml)


def test_more_samples_than_can_wait_at_once():
    y, z, _ = tagged(6000, 400)
    ml = fed(y, z, logits=True)
    assert ml.hamming_loss() == pytest.approx(((z >= 0) != y).mean())
    assert ml[0].max_bins == 8192


def test_an_undefined_metric_says_why():
    for ml, name, reason in [
        (se.MultilabelEvaluator(), "f1", "no samples"),
        (fed([[0, 1], [1, 0]], [[-2, 3], [4, -1]]), "subset_accuracy", "threshold must be named"),
        (fed([[0, 1], [1, 0]], [[-2, 3], [4, -1]]), "log_loss", "logits=True"),
        (fed([[0, 1]], [[0.1, 0.2]]), "precision", "no label is predicted"),
        (fed([[0, 1]], [[0.1, 0.2]]), "roc_auc", "both present and absent"),
        (fed([set()], [set()]), "recall", "no sample has a label"),
    ]:
        assert math.isnan(getattr(ml, name)())
        assert reason in json.loads(json.dumps(ml.summary(), allow_nan=False))["undefined"][name]
        assert reason in " ".join(repr(ml).split())


def test_labels_never_seen_do_not_count_but_empty_samples_do():
    ml = fed([[1, 0], [0, 0]], [[1, 0], [0, 0]])
    assert (ml.f1(), ml.f1("samples")) == (1, 0.5)
    assert "count as 0 in the samples average: 1" in repr(ml)


@pytest.mark.parametrize(
    ("y_true", "y_pred", "message"),
    [
        ([[0, 1], [0.3, 1]], np.eye(2), "row 1 of y_true: for label 0, 0.3 .*swap"),
        ([[0, 1], [-1, 1]], np.eye(2), "row 1 of y_true.*ignore=-1"),
        ([[0], [0, 1]], [{0}, {1}], "row 1 of y_true.*as a set"),
        (np.eye(2), [[0, 1], [1, math.nan]], "row 1 of y_pred: for label 1.*NaN"),
        (np.eye(2), np.ones((2, 3)), "y_true has no column for 2"),
        ([{"a"}, {"b"}], np.eye(2), "labels="),
        ({"a": [1]}, {"p_a": [0.5]}, "same labels"),
        ([0, 1], [0.2, 0.9], "not a row, a dict or a set"),
        (np.eye(2), np.eye(2)[:1], "lengths differ"),
    ],
)
def test_bad_input_names_its_cause(y_true, y_pred, message):
    ml = se.MultilabelEvaluator()
    with pytest.raises((TypeError, ValueError), match=message):
        ml.update_many(y_true, y_pred)
    assert ml == se.MultilabelEvaluator()


def test_other_refusals():
    with pytest.raises(TypeError, match="update_many"):
        se.MultilabelEvaluator().update(np.eye(2), np.eye(2))
    with pytest.raises(ValueError, match="one for each label"):
        se.MultilabelEvaluator(NAMES, threshold=[0.5, 0.5])
    with pytest.raises(ValueError, match="cannot be 0 or 1"):
        se.MultilabelEvaluator(ignore=0)
    with pytest.raises(ValueError, match="average is 'samples'"):
        se.MultilabelEvaluator().roc_auc("samples")
    for settings in {"labels": NAMES}, {"threshold": 0.3}, {"logits": True}, {"ignore": -1}:
        with pytest.raises(ValueError, match="cannot merge"):
            se.MultilabelEvaluator().merge(se.MultilabelEvaluator(**settings))


def test_a_window_holds_just_its_samples():
    y, z, _ = tagged(60)
    window = se.Window(se.MultilabelEvaluator(logits=True), 10)
    for stop in range(4, 61, 4):
        window.update_many(y[stop - 4 : stop], z[stop - 4 : stop])
        assert window.current() == fed(y[:stop][-10:], z[:stop][-10:], logits=True)


def golden():
    y = [[1, 0, -1], [0, 1, 1], [-1, -1, -1], [1, 1, 0]]
    z = [[2, -1, 0.5], [0.25, 3, -2], [0, 0, 0], [-0.5, 1, -3]]
    settings = {"labels": NAMES, "threshold": [0.3, 0.5, 0.7], "logits": True, "ignore": -1}
    return fed(y, z, [1, 2, 1, 0.5], **settings)


def test_the_golden_file_opens():
    ml = se.load(GOLDEN / "MultilabelEvaluator.v1.sev")
    assert (ml.n, ml.ignored, ml.hamming_loss()) == (3, 1, 4 / 9.5)
    assert ml == golden()


LABELS = st.sampled_from(NAMES)
SCORES = st.sampled_from([0.0, -0.0, 0.5, 1.0]) | st.floats(0, 1)


class Learned:
    fields = (
        ("y_true", st.sets(LABELS) | st.dictionaries(LABELS, st.sampled_from([0, 1, True, -1]))),
        ("y_pred", st.sets(LABELS) | st.dictionaries(LABELS, SCORES)),
        ("w", st.sampled_from([0, 1, 1, 2])),
    )
    faults = ({"y_true": {"new": 2}}, {"y_pred": {"new": math.nan}}, {"y_true": None}, {"w": -1})
    more = ()

    @property
    def samples(self):
        return st.fixed_dictionaries(dict(self.fields + self.more))

    @property
    def bad_samples(self):
        good = {"y_true": {"toxic"}, "y_pred": {"toxic"}, "w": 1} | dict.fromkeys(
            dict(self.more), 1
        )
        return [good | fault for fault in self.faults]

    def make(self):
        return se.MultilabelEvaluator(ignore=-1)


class TestLearnedLaws(Learned, MergeLaws, RevertLaws): ...


class TestDeclaredLaws(Learned, MergeLaws):
    fields = (
        ("y_true", st.lists(st.integers(-1, 1), min_size=3, max_size=3)),
        ("y_pred", st.lists(st.floats(-9, 9), min_size=3, max_size=3)),
        ("w", st.sampled_from([0, 1, 1, 2])),
    )

    def make(self):
        thresholds = [0.2, 0.5, 0.9]
        return se.MultilabelEvaluator(
            NAMES, threshold=thresholds, logits=True, ignore=-1, max_bins=12
        )


class TestGroupedLaws(Learned, MergeLaws):
    more = (("key", st.integers(0, 3)),)

    def make(self):
        return se.Grouped(super().make(), max_groups=2)


class TestWindowLaws(Learned, Laws):
    def make(self):
        return se.Window(Learned.make(self), 5)

    def read(self, state):
        return state.current().summary()


class TestTimeWindowLaws(TestWindowLaws, MergeLaws):
    more = (("t", st.floats(0, 50)),)

    def make(self):
        return se.TimeWindow(Learned.make(self), 60, 20)
