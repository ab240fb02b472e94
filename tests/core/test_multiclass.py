import json
import math
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics
from threads import in_threads

import streameval as se

NAMES = ["fox", "cat", "dog"]


def fed(y_true, y_pred, w=None, **settings):
    mc = se.MulticlassEvaluator(**settings)
    mc.update_many(y_true, y_pred, w)
    return mc


def scored(n, classes, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=n)
    odds = np.exp(rng.normal(size=(n, classes)) + 1.5 * np.eye(classes)[labels])
    return labels, odds / odds.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("weighted", [False, True])
def test_every_metric_is_scikit_learns(weighted):
    y, s = scored(2000, 6)
    w = np.random.default_rng(1).random(len(y)) if weighted else None
    mc, hot = fed(y, s, w), np.eye(6)[y]
    for average in "macro", "weighted", "micro", None:
        for ours, theirs in (
            (mc.roc_auc(average), metrics.roc_auc_score),
            (mc.average_precision(average), metrics.average_precision_score),
        ):
            expected = theirs(hot, s, average=average, sample_weight=w)
            assert (ours if average else list(ours.values())) == pytest.approx(expected, abs=1e-12)
    assert mc.log_loss() == pytest.approx(metrics.log_loss(y, s, sample_weight=w), abs=1e-12)
    for k in 1, 2, 5:
        expected = metrics.top_k_accuracy_score(y, s, k=k, sample_weight=w)
        assert mc.top_k_accuracy(k) == pytest.approx(expected, abs=1e-12)
    assert mc.top_k_accuracy(10**30) == 1
    assert np.allclose(mc.matrix(), metrics.confusion_matrix(y, s.argmax(1), sample_weight=w))


def test_the_bounds_hold_the_exact_auc_of_rounded_scores():
    y, s = scored(130_000, 9)  # More rows than one block takes.
    mc = fed(y, s, max_bins=500)
    for average in "macro", "weighted":
        low, high = mc.roc_auc_bounds(average)
        exact = metrics.roc_auc_score(y, s, multi_class="ovr", average=average)
        assert low < exact < high < low + 0.01
        assert mc.roc_auc(average) == pytest.approx(exact, abs=1e-4)
    assert mc.log_loss() == pytest.approx(metrics.log_loss(y, s), abs=1e-12)
    before = mc.to_bytes()
    with pytest.raises(ValueError, match="max_bins=None"):
        mc.revert(y[0], s[0])
    assert mc.to_bytes() == before


def test_the_hpc_scores_give_the_listed_figures_whole_and_from_their_folds(data):
    log = pd.read_csv(data / "yardstick_hpc_cv.csv")
    columns = ["VF", "F", "M", "L"]
    whole = fed(log.obs, log[columns])
    folds = [fed(fold.obs, fold[columns[::-1]]) for _, fold in log.groupby("Resample")]
    assert len(folds) == 10
    assert se.merge(folds) == whole
    for mc in whole, fed(log.obs, log[columns].to_numpy(), classes=columns):
        assert mc.roc_auc() == pytest.approx(0.869263627712, abs=1e-12)
        assert mc.roc_auc("weighted") == pytest.approx(0.868317867353, abs=1e-12)
        assert mc.precision() == pytest.approx(0.631422002464, abs=1e-12)
        assert mc.f1() == pytest.approx(0.570451209073, abs=1e-12)
        assert mc.accuracy() == pytest.approx(0.708681857514, abs=1e-12)
        assert mc.mcc() == pytest.approx(0.51530814, abs=1e-8)


def test_declared_classes_that_are_never_seen_do_not_count():
    mc = fed([0, 1, 1], np.eye(4)[[0, 1, 1]], classes=range(4))
    assert mc.classes == [0, 1, 2, 3]
    assert (mc.f1(), mc.roc_auc(), mc.average_precision()) == (1, 1, 1)


def named(y, s):
    return [NAMES[i] for i in y], {name: s[:, at] for at, name in reversed([*enumerate(NAMES)])}


@pytest.mark.parametrize(
    "door",
    [
        lambda s, columns: s.tolist(),
        lambda s, columns: list(s),
        lambda s, columns: np.asfortranarray(s),
        lambda s, columns: s.astype(np.float16),
        lambda s, columns: s.astype(object),
        lambda s, columns: pd.DataFrame(s),
        lambda s, columns: pd.Series(list(s)),
        lambda s, columns: pa.array(s.tolist()),
        lambda s, columns: pl.Series(s),
        lambda s, columns: pytest.importorskip("torch").tensor(s, requires_grad=True).bfloat16(),
        lambda s, columns: columns,
        lambda s, columns: pd.DataFrame(columns),
        lambda s, columns: pd.DataFrame(columns).to_dict("records"),
        lambda s, columns: pd.Series(pd.DataFrame(columns).to_dict("records")),
        lambda s, columns: pl.DataFrame(columns),
        lambda s, columns: pl.DataFrame(columns).to_struct(),
        lambda s, columns: pa.table(columns),
    ],
)
def test_every_form_of_scores_is_bound_to_the_right_class(door):
    y, s = scored(40, 3)
    s = np.round(s * 64) / 64  # Every dtype holds these, and some of them tie.
    labels, columns = named(y, s)
    expected = se.MulticlassEvaluator(NAMES)
    for label, row in zip(labels, s, strict=True):
        expected.update(label, dict(zip(NAMES, row, strict=True)))
    assert expected.accuracy() == (s.argmax(1) == y).mean() == expected.top_k_accuracy(1)
    assert fed(labels, door(s, columns), classes=NAMES) == expected


@pytest.mark.parametrize(
    "door",
    [
        list,
        tuple,
        np.array,
        lambda row: np.array([row]),
        pd.Series,
        lambda row: pd.Series(row, NAMES)[::-1],
        lambda row: pytest.importorskip("torch").tensor(row),
    ],
)
def test_every_form_of_one_row_gives_the_same_state(door):
    mc = se.MulticlassEvaluator(NAMES)
    mc.update("cat", door([0.125, 0.25, 0.625]))
    assert mc == fed(["cat"], [[0.125, 0.25, 0.625]], classes=NAMES)


def test_columns_named_in_text_serve_classes_that_are_numbers():
    y, s = scored(30, 3)
    assert fed(y, pl.DataFrame({str(at): s[:, at] for at in (2, 0, 1)})) == fed(y, s)


def test_a_late_class_is_back_filled_in_updates_and_merges():
    y, s = scored(300, 4)
    y[:200] %= 3
    s[:200, 3] = 0
    rows = [{at: p for at, p in enumerate(row) if p} for row in s.tolist()]
    whole = se.MulticlassEvaluator()
    for label, row in zip(y, rows, strict=True):
        whole.update(label, row)
    early, late = fed(y[:200], rows[:200]), fed(y[200:], rows[200:])
    assert early + late == late + early == whole
    assert whole[3].n == 300
    assert whole.roc_auc(None)[3] == pytest.approx(metrics.roc_auc_score(y == 3, s[:, 3]))


def test_shards_that_declare_other_classes_merge_by_name():
    total = fed(["b"], [[0.9, 0.1]], classes=["b", "a"])
    total.merge(fed(["c"], [[0.1, 0.2, 0.7]], classes=["a", "b", "c"]))
    assert total.classes == ["b", "a", "c"]
    assert total["c"].score_table().scores.tolist() == [0, 0.7]
    assert se.from_bytes(total.to_bytes()) == total


def test_a_class_with_no_score_is_neither_predicted_nor_ranked():
    mc = fed(["a", "b"], [{"a": -3.0, "b": -5.0}, {"a": -1.0}])
    assert mc.matrix().tolist() == [[1, 0], [1, 0]]
    assert mc.top_k_accuracy(2) == 0.5
    assert math.isnan(mc.log_loss())
    assert mc.summary()["undefined"]["log_loss"].startswith("the scores are not probabilities")


def test_one_class_is_a_copy_whose_counts_come_from_the_top_score():
    y, s = scored(500, 5)
    mc = fed(y, np.log(s), logits=False)
    assert np.mean([mc[label].f1() for label in mc.classes]) == pytest.approx(mc.f1())
    assert np.mean([mc[label].roc_auc() for label in mc.classes]) == pytest.approx(mc.roc_auc())
    one, by_top = mc[2], se.BinaryEvaluator()
    by_top.update_many(y == 2, s.argmax(1) == 2)
    assert one.interval("precision") == by_top.interval("precision")
    assert one.confusion(0.5).tp == 0 < one.confusion().tp == by_top.confusion().tp
    assert "2 against the rest: 500 samples" in repr(one)
    assert pickle.loads(pickle.dumps(one)).summary() == one.summary()
    first, rest = (fed(y[at], np.log(s[at]), logits=False) for at in (np.s_[:99], np.s_[99:]))
    assert first[2] + rest[2] == one
    assert not hasattr(one, "update")
    with pytest.raises(ValueError, match="different classes: 2 and 3"):
        one.merge(mc[3])
    mc.update(2, s[0])
    assert one.n == 500
    one.reset()
    assert mc[2].n == 501


@pytest.mark.parametrize(
    ("settings", "y_true", "y_pred", "message"),
    [
        ({}, ["a", "b"], np.eye(2), r"classes=model\.classes_"),
        ({}, [1, 2], np.eye(2), "row 1 of y_true: label 2 has no score"),
        ({}, [0, 1], [0, 1], "use ConfusionMatrix"),
        ({}, [0, 1], [[0.1], [0.9]], "use BinaryEvaluator"),
        ({}, [0, 1], [[0.1, 0.9], [0.9]], "row 1 of y_pred"),
        ({}, [0, 1, None], [[0, 1], [np.nan, 1], [0, 1]], "row 1 of y_pred: the score is NaN"),
        ({}, ["a", "b"], {"p_a": [1, 0], "p_b": [0, 1]}, "name each column after its class"),
        ({}, ["a", "b"], {"a": [1, None], "b": [None, 1]}, "row 0 of y_pred.*class 'b'"),
        ({}, ["a", "b"], [{"a": 1.0}, {}], "row 1 of y_pred: y_pred is empty"),
        ({}, [0, 1, 1], np.eye(2), "y_true has 3, y_pred has 2"),
        ({"classes": NAMES}, ["cat", "yak"], np.ones((2, 3)), "row 1 of y_true: label 'yak'"),
        ({"classes": NAMES}, ["cat"], [[0.5, 0.5]], "2 scores for each sample, but 3 classes"),
        ({"classes": NAMES}, ["cat"], {"cat": [1], "dog": [0]}, "no column for 'fox'"),
    ],
)
def test_a_bad_batch_is_explained_and_changes_nothing(settings, y_true, y_pred, message):
    mc = se.MulticlassEvaluator(**settings)
    with pytest.raises(ValueError, match=message):
        mc.update_many(y_true, y_pred)
    assert mc == se.MulticlassEvaluator(**settings)


@pytest.mark.parametrize("classes", [3, "abc", {"a", "b"}, ["a"], ["a", "a"], ["a", 1], [0.5, 1]])
def test_classes_must_be_distinct_labels_in_an_order(classes):
    with pytest.raises((TypeError, ValueError), match=r"class|label"):
        se.MulticlassEvaluator(classes)


def test_a_revert_that_fails_on_the_last_class_changes_nothing():
    mc = fed([0, 0], [[0.5, 0.3, 0.2]] * 2, [0.1, 0.7])
    before = mc.to_bytes()
    with pytest.raises(ValueError, match="no such sample"):
        mc.revert(0, [0.5, 0.3, 0.1], 0.7)
    assert mc.to_bytes() == before


def test_a_revert_may_spell_out_or_leave_out_a_score_of_0():
    mc = fed(["a"], [{"a": 1.0, "b": 0.0}])
    mc.revert("a", {"a": 1.0})
    assert se.from_bytes(mc.to_bytes()) == se.MulticlassEvaluator()
    rows = [{"a": 1.0}, {"a": 0.6, "b": 0.4}, {"a": 0.7, "c": 0.3}]
    mc = fed(["a", "a"], rows[:2])
    mc.revert("a", {"a": 1.0, "b": 0.0})
    mc.update("c", rows[2])
    assert mc == fed(["a", "c"], rows[1:])


def test_reverting_a_huge_weight_leaves_the_log_loss_whole():
    mc = fed([0, 1], [[0.4, 0.6], [0.3, 0.7]])
    mc.update(2, [0.2, 0.8, 1e-15], 1e15)
    mc.revert(2, [0.2, 0.8, 1e-15], 1e15)
    assert mc.log_loss() == pytest.approx(-math.log(0.4 * 0.7) / 2)


def test_reverted_classes_give_up_their_histograms():
    first = [0], [{0: 0.6, 1: 0.4}]
    mc = fed(*first)
    for label in range(2, 300):
        mc.update(label, {label: 0.9, 0: 0.1})
        mc.revert(label, {label: 0.9, 0: 0.1})
    assert mc == fed(*first)
    assert len(mc._counted()) < 5


def test_many_classes_share_their_bins_whatever_the_sharding():
    y, s = scored(40, 300)
    rows = [dict(enumerate(row[: 200 if at < 20 else 300])) for at, row in enumerate(s.tolist())]
    y %= 200
    whole = fed(y, rows, max_bins=32)
    early, late = fed(y[:20], rows[:20], max_bins=32), fed(y[20:], rows[20:], max_bins=32)
    assert (early[0].max_bins, whole[0].max_bins, whole.max_bins) == (32, 16, 32)
    assert early + late == late + early == whole == se.from_bytes(whole.to_bytes())


def test_the_summary_is_json_and_the_printed_form_has_every_class():
    for mc in se.MulticlassEvaluator(), se.MulticlassEvaluator(NAMES), fed([0], [[0.4, 0.6]]):
        summary = mc.summary()
        assert json.loads(json.dumps(summary, allow_nan=False)) == summary
        assert summary["roc_auc"] is None
        assert "roc_auc" in summary["undefined"]
        assert "undefined" in repr(mc).lower()
    mc = fed(*named(*scored(50, 3)))
    for name, auc in mc.roc_auc(None).items():
        assert any(name in line and f"{auc:.4f}" in line for line in repr(mc).splitlines())
    assert f"{mc.top_k_accuracy(2):.4f}" in mc._repr_html_()


def test_threads_lose_nothing():
    y, s = scored(4000, 4)
    mc = se.MulticlassEvaluator(max_bins=None)

    def work(start):
        for at in range(start, len(y), 80):
            for row in zip(y[at : at + 10], s[at : at + 10], strict=True):
                mc.update(*row)
            mc.update_many(y[at + 10 : at + 20], s[at + 10 : at + 20])
            mc.roc_auc()

    in_threads(work, range(0, 80, 20))
    assert mc == fed(y, s, max_bins=None)


def test_the_example_prints_and_draws_a_report(tmp_path):
    script = Path(__file__).parents[2] / "examples" / "multiclass_report.py"
    run = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, check=True)
    assert b"macro average" in run.stdout
    assert b"(total)" in run.stdout
    assert (tmp_path / "multiclass_report.png").read_bytes().startswith(b"\x89PNG")
