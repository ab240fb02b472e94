"""Tokens, masks and one-hot labels, and the padding that `ignore` leaves out."""

import math
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import strategies as st
from laws import Laws, MergeLaws, RevertLaws
from sklearn import metrics as sk

import streameval as se

KINDS = [se.BinaryEvaluator, se.ConfusionMatrix, se.MulticlassEvaluator]


def fed(state, *columns, **options):
    state.update_many(*columns, **options)
    return state


def padded(kind, shape=(4, 5, 6)):
    """Labels, a third of them padding, and predictions that are NaN there."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=shape)
    s = rng.dirichlet([1, 1], shape)
    s = {se.BinaryEvaluator: s[..., 0], se.ConfusionMatrix: s[..., 0].round()}.get(kind, s)
    is_padding = rng.random(shape) < 1 / 3
    y[is_padding], s[is_padding] = -100, math.nan
    return y, s, ~is_padding


def test_padding_is_left_out_counted_and_shown():
    y, predicted = [0, 1, -100, 2], [0, 1, 0, 2]
    for kind, s in (se.ConfusionMatrix, predicted), (se.MulticlassEvaluator, np.eye(3)[predicted]):
        ev = fed(kind(ignore=-100), y, s)
        assert (ev.n, ev.accuracy(), ev.ignored, ev.summary()["ignored"]) == (3, 1, 1, 1)
        assert "3 samples (and 1 ignored)" in repr(ev)
        with pytest.raises(ValueError, match=r"row 2 of y_true.*ignore=-100"):
            fed(kind(), y, s)
        with pytest.raises(ValueError, match="ignore=-100"):
            kind().update(-100, s[0])
    assert fed(se.ConfusionMatrix(ignore=[]), y, predicted).classes == [-100, 0, 1, 2]
    assert "no samples yet (and 1 ignored)" in repr(fed(se.BinaryEvaluator(ignore=9), [9], [0]))


@pytest.mark.parametrize(
    ("ev", "y", "s"),
    [
        (se.BinaryEvaluator(), [-100, 1], [0.1, 0.2]),
        (se.BinaryEvaluator(), [0, -100], [0.1, 0.2]),
        (se.BinaryEvaluator(pos_label=1), [-100, 0], [0.1, 0.2]),
        (se.MulticlassEvaluator([0, 1]), [0, -100], np.eye(2)),
    ],
)
def test_a_refusal_of_padding_names_the_setting(ev, y, s):
    with pytest.raises(ValueError, match="ignore=-100"):
        ev.update_many(y, s)


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pl.Series, pa.array])
def test_several_labels_of_any_type_in_any_column(form):
    scores = form([0.9, 0.5, 0.2, 0.5])
    for y, options in [
        ([1.0, 0.5, 0.0, math.nan], {"ignore": [0.5, None]}),
        (["a", "?", "b", None], {"ignore": ("?", math.nan), "pos_label": "a"}),
    ]:
        ev, loop = (
            fed(se.BinaryEvaluator(**options), form(y), scores, scores),
            se.BinaryEvaluator(**options),
        )
        for label, score in zip(y, [0.9, 0.5, 0.2, 0.5], strict=True):
            loop.update(label, score, score)
        assert (ev.n, ev.ignored, ev.roc_auc()) == (2, 2, 1)
        assert ev == loop == se.from_bytes(ev.to_bytes())


def test_a_class_may_be_predicted_though_its_samples_are_ignored():
    cm = se.ConfusionMatrix(ignore=0)
    cm.update(1, 0)
    cm.update(0, 1)
    cm.update_many([0, 1], [0, 1])
    assert (cm.matrix().tolist(), cm.ignored) == ([[0, 0], [1, 1]], 2)


def test_settings_that_cannot_work_are_refused():
    with pytest.raises(ValueError, match="every positive"):
        se.BinaryEvaluator(ignore=[1])
    with pytest.raises(TypeError, match="a label or a list"):
        se.ConfusionMatrix(ignore=[[1]])
    for kind in KINDS:
        with pytest.raises(ValueError, match=r"different ignored labels: \[255\] and None"):
            kind(ignore=255).merge(kind())


@pytest.mark.parametrize("kind", KINDS)
def test_any_shape_equals_its_samples_in_every_wrapper(kind):
    torch = pytest.importorskip("torch")
    y, s, kept = padded(kind)
    ev, by_row = kind(ignore=-100), np.array([1.0, 2, 0, 3])
    each = np.broadcast_to(by_row[:, None, None], y.shape)
    wrappers = [
        (ev.empty, None),
        (lambda: se.Window(ev, 50), None),
        (lambda: se.Grouped(ev, max_groups=2), "key"),
        (lambda: se.TimeWindow(ev, 60), "t"),
    ]
    for make, name in wrappers:
        loop = make()
        for at in np.ndindex(y.shape):
            loop.update(y[at], s[at], each[at], **({name: each[at]} if name else {}))
        assert loop.ignored == (~kept).sum()
        assert f"{loop.ignored} ignored" in repr(se.from_bytes(loop.to_bytes()))
        for values in by_row, each:
            assert fed(make(), y, s, values, **({name: values} if name else {})) == loop
    plain = fed(kind(), y[kept], s[kept]).summary()
    for form in np.asarray, torch.as_tensor, np.ndarray.tolist:
        assert fed(ev.empty(), form(y), form(s)).summary() == plain | {"ignored": (~kept).sum()}


@pytest.mark.parametrize("kind", KINDS)
def test_a_comparison_takes_padded_tokens(kind):
    y, s, kept = padded(kind)
    cmp = fed(se.Comparison(dict.fromkeys("ab", kind(ignore=-100))), y, {"a": s, "b": s})
    assert (cmp.n, cmp.copy().ignored, (cmp + cmp).ignored) == (
        kept.sum(),
        (~kept).sum(),
        2 * (~kept).sum(),
    )
    assert cmp["b"] == fed(kind(ignore=-100), y, s)


def test_tokens_agree_with_torchmetrics():
    torch = pytest.importorskip("torch")
    tm = pytest.importorskip("torchmetrics.functional.classification")
    torch.manual_seed(0)
    y = torch.randint(5, (8, 30))
    z = torch.randn(8, 30, 5) + 2 * torch.eye(5)[y]
    y[:, 20:] = -100
    mc = fed(se.MulticlassEvaluator(logits=True, ignore=-100), y, z)
    for ours, theirs in [
        (mc.f1(), tm.multiclass_f1_score),
        (mc.roc_auc(), tm.multiclass_auroc),
        (mc.average_precision(), tm.multiclass_average_precision),
    ]:
        assert ours == pytest.approx(theirs(z.transpose(1, 2), y, 5, ignore_index=-100).item())


def test_masks_agree_with_the_peers():
    torch = pytest.importorskip("torch")
    tm = pytest.importorskip("torchmetrics.functional.classification")
    torch.manual_seed(0)
    y = torch.randint(4, (2, 16, 16), dtype=torch.uint8)
    z = torch.randn(2, 4, 16, 16) + torch.eye(4)[y.long()].permute(0, 3, 1, 2)
    y[:, :2] = 255
    predicted, kept = z.argmax(1), y != 255
    expected = sk.jaccard_score(y[kept], predicted[kept], average="macro")
    assert expected == pytest.approx(tm.multiclass_jaccard_index(z, y.long(), 4, ignore_index=255))
    assert fed(se.ConfusionMatrix(ignore=255), y, predicted).iou() == pytest.approx(expected)
    for labels in y, y[:, None]:
        mc = fed(se.MulticlassEvaluator(logits=True, ignore=255), labels, z)
        assert mc.iou() == pytest.approx(expected)


@pytest.mark.parametrize("stray", [0, 255, -100, 256, -257])
def test_a_long_batch_of_small_labels_equals_its_rows(stray):
    torch = pytest.importorskip("torch")
    y, predicted = np.random.default_rng(0).integers(5, size=(2, 3, 11_001))
    y[2, -1] = stray
    for ignore in [], [stray], range(5):
        make = partial(se.ConfusionMatrix, ignore=ignore)
        whole = fed(make(), torch.as_tensor(y), predicted.astype(np.uint8))
        assert whole == fed(make(), y.ravel().tolist(), predicted.ravel().tolist())
    y[1, 7] = -100
    with pytest.raises(ValueError, match=r"row 1 of y_true: at \[7\].*ignore=-100"):
        fed(se.ConfusionMatrix(), y, predicted)


def test_a_doubt_about_the_class_axis_is_an_error():
    y, s = np.array([[0, 1, 2], [2, 2, 0]]), np.eye(3)[[[0, 1, 2], [2, 2, 0]]]
    with pytest.raises(ValueError, match=r"axis 1 or 2.*class_axis=1"):
        fed(se.MulticlassEvaluator(), y, s)
    assert fed(se.MulticlassEvaluator(), y, s, class_axis=-1).accuracy() == 1
    assert fed(se.MulticlassEvaluator(), y, s.transpose(0, 2, 1), class_axis=1).accuracy() == 1
    assert fed(se.MulticlassEvaluator(), y[1], s[1].T, class_axis=0).accuracy() == 1
    for axis in 0, 3:
        with pytest.raises(ValueError, match=f"cannot be along class_axis={axis}"):
            fed(se.MulticlassEvaluator(), y, s, class_axis=axis)
    with pytest.raises(TypeError, match="class_axis is for"):
        fed(se.BinaryEvaluator(), [0], [0.1], class_axis=1)


@pytest.mark.parametrize(
    ("kind", "columns", "message"),
    [
        (0, ([[0, -100], [1, 1]], [[0.1, 0], [0.2, math.nan]]), r"row 1 of y_pred: at \[1\].*NaN"),
        (0, (np.ones((2, 3)), np.ones((3, 2))), r"\(2, 3\) and y_pred \(3, 2\)"),
        (0, (np.ones((2, 3)), np.ones((2, 3)), np.ones(3)), r"w has shape \(3,\)"),
        (0, (np.eye(2), [[0.8, 0.2], [0.3, 0.7]]), "as if their columns were classes"),
        (0, ([0, -100], [0.1]), "lengths differ"),
        (1, ([[0, 1], [1]], [[0, 1], [1]]), "differ in length"),
        (1, (np.ones((2, 3)), np.ones((2, 4, 3))), "use MulticlassEvaluator"),
        (2, (np.ones((2, 3)), np.ones((2, 4, 5))), "one more axis"),
        (2, ([[0, 1], [1, 1]], np.eye(2)), r"row 1 of y_true.*not one-hot.*MultilabelEvaluator"),
    ],
)
def test_bad_shapes_name_their_cause(kind, columns, message):
    ev = KINDS[kind](ignore=-100)
    with pytest.raises(ValueError, match=message):
        ev.update_many(*columns)
    assert ev == ev.empty()


def test_one_hot_rows_are_the_classes_that_they_mark():
    s, names = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]]), ["fox", "cat", "dog"]
    hot, mc = np.eye(3)[[0, 1]], se.MulticlassEvaluator
    assert fed(mc(), hot, s) == fed(mc(), [0, 1], s)
    assert fed(mc(), hot[None], s[None], class_axis=2) == fed(mc(), [0, 1], s)
    named, loop = fed(mc(names), ["fox", "cat"], s), mc(names)
    for row, scores in zip(hot, s, strict=True):
        loop.update(row, scores)
    dummies = pd.DataFrame(hot, columns=names)[sorted(names)].astype(bool)
    assert fed(mc(names), hot, s) == fed(mc(names), dummies, s) == loop == named
    assert fed(mc(), hot, pd.DataFrame(s, columns=names)).support() == named.support()


class Ignoring:
    fields = (
        ("y_true", st.sampled_from([0, 1, -100])),
        ("y_pred", st.sampled_from([0, 1])),
        ("w", st.sampled_from([1, 2])),
    )
    more = ()

    @property
    def samples(self):
        return st.fixed_dictionaries(dict(self.fields + self.more))

    @property
    def bad_samples(self):
        return [{"y_true": 0, "y_pred": None, "w": 1} | dict.fromkeys(dict(self.more), 1)]


class TestConfusionLaws(Ignoring, MergeLaws, RevertLaws):
    def make(self):
        return se.ConfusionMatrix(ignore=-100)


class TestGroupedLaws(Ignoring, MergeLaws, RevertLaws):
    more = (("key", st.integers(0, 5)),)

    def make(self):
        return se.Grouped(se.BinaryEvaluator(ignore=-100))


class TestWindowLaws(Ignoring, Laws):
    def make(self):
        return se.Window(se.BinaryEvaluator(ignore=-100), 5)

    def read(self, state):
        return state.current().summary(), state.ignored


class TestTimeWindowLaws(TestWindowLaws, MergeLaws):
    more = (("t", st.floats(0, 50)),)

    def make(self):
        return se.TimeWindow(se.BinaryEvaluator(ignore=-100), 60)
