import copy
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
import river
from river import (
    anomaly,
    bandit,
    datasets,
    dummy,
    evaluate,
    linear_model,
    metrics,
    model_selection,
    naive_bayes,
    preprocessing,
    tree,
    utils,
)
from sklearn import metrics as reference

import streameval as se
from streameval.integrations.river import (
    F1,
    ROCAUC,
    Accuracy,
    AveragePrecision,
    CrossEntropy,
    MacroF1,
    Precision,
    Recall,
)

ALL = [ROCAUC, AveragePrecision, F1, Precision, Recall]


def good_model():
    return preprocessing.StandardScaler() | linear_model.LogisticRegression()


class NeverPositive(dummy.NoChangeClassifier):
    def predict_one(self, x):
        return False


class ExactROCAUC(metrics.ROCAUC):
    """scikit-learn's, since older versions of river only estimate it."""

    def __init__(self):
        super().__init__()
        self.samples = []

    def update(self, y_true, y_pred, w=1.0):
        self.samples.append((y_true, y_pred.get(True, 0.0)))

    def get(self):
        return reference.roc_auc_score(*zip(*self.samples, strict=True))


def rolled(kind, size):
    takes_a_class = tuple(map(int, river.__version__.split(".")[:2])) >= (0, 26)
    return utils.Rolling(kind if takes_a_class else kind(), window_size=size)


def fed(metric, n=200):
    rng = np.random.default_rng(0)
    y, s = rng.random(n) < 0.4, rng.random(n)
    predictions = s >= 0.5 if metric.requires_labels else s
    for sample in zip(y.tolist(), predictions.tolist(), strict=True):
        metric.update(*sample)
    return y, predictions


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (ROCAUC, reference.roc_auc_score),
        (AveragePrecision, reference.average_precision_score),
        (F1, reference.f1_score),
        (Precision, reference.precision_score),
        (Recall, reference.recall_score),
    ],
)
def test_values_are_scikit_learns(ours, theirs):
    metric = ours()
    expected = theirs(*fed(metric))
    assert isinstance(metric, metrics.base.BinaryMetric)
    assert metric.get() == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("model", [good_model, tree.HoeffdingTreeClassifier])
def test_progressive_validation_gives_the_exact_values(model):
    both = ROCAUC() + ExactROCAUC() + F1() + metrics.F1()
    evaluate.progressive_val_score(datasets.Phishing(), model(), both)
    alone = evaluate.progressive_val_score(datasets.Phishing(), model(), F1())
    assert both.get()[::2] == pytest.approx(both.get()[1::2], abs=1e-12)
    assert alone.get() == both[2].get()
    assert repr(both[0]) == repr(both[1]).removeprefix("Exact")


@pytest.mark.parametrize(
    ("kind", "exact", "size", "n"),
    [(F1, reference.f1_score, 7, 300), (ROCAUC, reference.roc_auc_score, 20_000, 23_000)],
)
def test_rolling_holds_the_last_samples(kind, exact, size, n):
    ours = rolled(kind, size)
    y, predictions = fed(ours, n)
    assert ours.get() == pytest.approx(exact(y[-size:], predictions[-size:]), abs=1e-12)
    assert ours.evaluator.n == size


@pytest.mark.parametrize("useless_first", [True, False])
def test_model_selection_drops_a_model_whose_metric_is_undefined(useless_first):
    models = [NeverPositive(), good_model()][:: 1 if useless_first else -1]
    for selector in (
        model_selection.SuccessiveHalvingClassifier(models, Precision(), budget=400),
        model_selection.BanditClassifier(
            copy.deepcopy(models), Precision(), bandit.EpsilonGreedy(0.2, burn_in=50, seed=1)
        ),
    ):
        for x, y in datasets.Phishing().take(600):
            selector.learn_one(x, y)
        assert not isinstance(selector.best_model, NeverPositive)


@pytest.mark.parametrize("kind", ALL)
def test_undefined_is_the_worst_and_says_so(kind):
    empty, full = kind(), kind()
    fed(full)
    assert (empty.get(), repr(empty)) == (0, f"{kind.__name__}: undefined")
    assert full.is_better_than(empty)
    assert not empty.is_better_than(full)


@pytest.mark.parametrize("kind", ALL)
def test_copies_are_apart_and_evaluators_merge(kind):
    metric = kind()
    fed(metric)
    twins = [
        pickle.loads(pickle.dumps(metric)),
        copy.deepcopy(metric),
        metric.clone(include_attributes=True),
    ]
    for twin in twins:
        fed(twin)
        assert twin.evaluator == metric.evaluator + metric.evaluator
    assert metric.clone().evaluator.n == 0
    total = kind()
    total.evaluator.merge(se.merge(twin.evaluator for twin in twins))
    assert (total.evaluator.n, total.get()) == (1200, pytest.approx(metric.get()))


def test_pos_val_is_one_class_against_the_rest():
    auc, f1 = ROCAUC(pos_val="a", max_bins=None).clone(), F1(pos_val="a")
    for label, scores in ("a", {"a": 0.6, "b": 0.4}), ("b", {"b": 1.0}), ("c", {"a": 0.7}):
        auc.update(label, scores)
        f1.update(label, max(scores, key=scores.get))
    f1.update("b", None)  # What predict_one gives before a model has learned.
    assert (auc.get(), f1.get(), f1.evaluator.n) == (0.5, 2 / 3, 4)


def test_anomaly_detectors_have_scores_but_no_labels():
    assert ROCAUC().works_with(anomaly.HalfSpaceTrees())
    assert not F1().works_with(anomaly.HalfSpaceTrees())
    assert not ROCAUC().works_with(linear_model.LinearRegression())


@pytest.mark.parametrize(
    ("kind", "sample", "message"),
    [
        (ROCAUC, ("spam", 0.5), "pos_val='spam'"),
        (ROCAUC, (True, {"spam": 0.5}), "pos_val='spam'"),
        (ROCAUC, (None, 0.5), "None"),
        (ROCAUC, (True, float("nan")), "NaN"),
        (ROCAUC, (True, 0.5, -1), "negative"),
        (F1, (True, 0.7), "takes labels"),
        (F1, (True, {True: 0.7}), "takes labels"),
    ],
)
def test_bad_input_changes_nothing(kind, sample, message):
    metric = kind()
    with pytest.raises((TypeError, ValueError), match=message):
        metric.update(*sample)
    assert metric.evaluator == kind().evaluator


def test_the_drift_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "drifting_stream.py"))
    samples, total, recent = example["history"][example["CHANGE_AT"]]
    assert samples == example["CHANGE_AT"] + 300
    assert recent < 0.9 < 0.98 < total
    assert (tmp_path / "drift.png").read_bytes().startswith(b"\x89PNG")


def test_metrics_of_many_classes_agree_with_river_and_scikit_learn():
    ours, theirs = Accuracy() + MacroF1() + CrossEntropy(), metrics.Accuracy() + metrics.MacroF1()
    rows = list(datasets.ImageSegments().take(300))
    for metric in ours, theirs:
        evaluate.progressive_val_score(rows, naive_bayes.GaussianNB(), metric)
    assert ours.get()[:2] == pytest.approx(theirs.get())
    model, labels, scores = naive_bayes.GaussianNB(), [], []
    classes = sorted({y for _, y in rows})
    for x, y in rows:
        if given := model.predict_proba_one(x):
            labels.append(y)
            scores.append([given.get(name, 0.0) for name in classes])
        model.learn_one(x, y)
    assert ours[2].get() == pytest.approx(reference.log_loss(labels, scores))


@pytest.mark.parametrize("kind", [Accuracy, MacroF1, CrossEntropy])
def test_metrics_of_many_classes_roll_clone_and_pickle_as_rivers_do(kind):
    ours, theirs = kind(), getattr(metrics, kind.__name__)()
    assert (ours.get(), repr(ours)) == (
        0 if theirs.bigger_is_better else np.inf,
        f"{kind.__name__}: undefined",
    )
    assert ours.bigger_is_better == theirs.bigger_is_better
    rolling, rng = rolled(kind, 20), np.random.default_rng(0)
    rolling.update("a", None)
    rolling.update("a", {})
    for at in range(50):
        scores = dict(zip("abc", rng.dirichlet([1, 1, 1]).tolist(), strict=True))
        sample = "abc"[at % 3], max(scores, key=scores.get) if ours.requires_labels else scores
        for metric in [rolling] if at < 30 else [rolling, ours, theirs]:
            metric.update(*sample, w=1 + at % 2)
    twins = rolling, ours, pickle.loads(pickle.dumps(ours)), ours.clone(include_attributes=True)
    assert [twin.get() for twin in twins] == pytest.approx([theirs.get()] * 4)
    assert ours.clone().evaluator.n == 0
