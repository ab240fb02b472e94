"""`metrics()`, and the mean over groups."""

import datetime
import math
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import streameval as se

RNG = np.random.default_rng(0)
SCORES, KEYS = RNG.random(400), RNG.integers(60, size=400)
LABELS = RNG.random(400) < SCORES
ROWS = np.column_stack([1 - SCORES, SCORES])


def fed(state, y_pred=SCORES, **more):
    state.update_many(LABELS, y_pred, **more)
    return state


@pytest.mark.parametrize(
    "state",
    [
        fed(se.BinaryEvaluator()),
        fed(se.ConfusionMatrix(), SCORES >= 0.5),
        fed(se.MulticlassEvaluator(), ROWS),
        fed(se.MulticlassEvaluator(), ROWS)[1],
        fed(se.Grouped(se.BinaryEvaluator(), max_groups=5), key=KEYS),
        fed(se.Window(se.BinaryEvaluator(), 400)),
        fed(se.TimeWindow(se.MulticlassEvaluator(), "1h"), ROWS, t=0),
    ],
    ids=lambda state: state.kind,
)
def test_every_state_gives_floats_under_the_prefix(state):
    flat = state.metrics(prefix="val/", per_class=True)
    assert {type(value) for value in flat.values()} == {float}
    assert all(name.startswith("val/") for name in flat)
    assert flat["val/accuracy"] == np.mean((SCORES >= 0.5) == LABELS)
    assert pd.DataFrame([flat, flat])["val/n"].tolist() == [400, 400]
    assert not {"val/threshold", "val/max_groups", "val/overflow"} & set(flat)


@pytest.mark.parametrize(("kind", "y_pred"), [("Binary", SCORES), ("Multiclass", ROWS)])
def test_the_names_do_not_depend_on_what_is_defined(kind, y_pred):
    state = getattr(se, f"{kind}Evaluator")()
    empty = state.metrics()
    assert math.isnan(empty["roc_auc"])
    assert list(empty) == list(fed(state, y_pred).metrics())


def test_averages_classes_and_groups_have_names_of_their_own():
    g = fed(se.Grouped(se.MulticlassEvaluator()), ROWS, key=KEYS % 2)
    mc, flat = g.total(), g.metrics(per_class=True)
    assert flat["weighted_f1"] == mc.f1("weighted")
    assert flat["top_2_accuracy"] == 1
    assert flat["class_1/iou"] == mc[1].iou()
    assert flat["key_0/class_1/recall"] == g[0][1].recall()
    assert flat["mean_roc_auc"] == g.mean("roc_auc")
    assert "class_1/iou" not in g.metrics()


def test_any_key_gives_a_distinct_name_that_mlflow_allows():
    keys = ["a/b", "a_b", "a?b", "..", "", " ", "<=50K", ">50K", "x" * 300, "x" * 301, "née", "a\n"]
    keys += [None, "None", 1.5, -1, ("a", "b"), datetime.datetime(2026, 3, 1, 12)]
    g = se.Grouped(se.BinaryEvaluator())
    for key in keys:
        g.update(1, 0.5, key=key)
    names = [name for name in g.metrics() if name.endswith("/n")]
    assert len(names) == len(keys)
    assert all(re.fullmatch(r"key_[\w .-]{0,200}(?<![ .])/n", name) for name in names)
    assert {"key_née/n", "key_1.5/n", "key_a_b/n"} < set(names)


@pytest.mark.parametrize("weight", ["n", "positives", None])
def test_the_mean_is_over_the_groups_that_define_it(weight):
    g = fed(se.Grouped(se.BinaryEvaluator()), key=KEYS)
    rows = [key == KEYS for key in range(60) if len(set(LABELS[key == KEYS])) == 2]
    assert 10 < len(rows) < len(g)
    weights = [{"n": x.sum(), "positives": LABELS[x].sum(), None: 1}[weight] for x in rows]
    expected = np.average([roc_auc_score(LABELS[x], SCORES[x]) for x in rows], weights=weights)
    assert g.mean("roc_auc", weight=weight) == pytest.approx(expected)
    assert g.mean("fbeta", weight, beta=1) == g.mean("f1", weight)


def test_pooled_keys_are_no_group():
    g = fed(se.Grouped(se.BinaryEvaluator(), max_groups=20), key=KEYS)
    pooled, summary = g.table("roc_auc")[-1], g.summary()
    assert pooled["n"] == summary["overflow"]["n"] == (KEYS >= 20).sum()
    assert math.isnan(pooled["roc_auc"])
    assert math.isnan(g.mean("roc_auc"))
    assert summary["mean"]["roc_auc"] is None
    assert "max_groups=20" in summary["undefined"]["mean_roc_auc"]
    assert re.search(r"\(overflow\) +\d+\n", repr(g))
    with pytest.raises(ValueError, match="'save' is not a metric"):
        g.mean("save")
    with pytest.raises(ValueError, match="weight is 'size'"):
        g.mean("roc_auc", "size")
