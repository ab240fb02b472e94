"""Agreement with published figures and with scikit-learn."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from samples import evaluated
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

import streameval as se
from streameval.metrics.table import is_printed

# Fawcett, "An introduction to ROC analysis" (2006), figure 3.
FAWCETT_LABELS = "ppnpppnnpnpnpnnnpnpn"
FAWCETT_SCORES = np.array([900, 800, 700, 600, 550, 540, 530, 520, 510, 505]) / 1000
FAWCETT_SCORES = np.r_[FAWCETT_SCORES, np.array([40, 39, 38, 37, 36, 35, 34, 33, 30, 10]) / 100]


def tied_stream(n, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 2, n)
    labels[:2] = 0, 1
    scores = (rng.random(n) * 0.7 + labels * 0.3 * rng.random(n)).round(2)
    scores[:2] = 0.6, 0.2
    return labels, scores, rng.exponential(size=n)


def test_fawcett():
    ev = evaluated(list(FAWCETT_LABELS), FAWCETT_SCORES, pos_label="p")
    assert ev.roc_auc() == 0.68
    assert ev.roc_auc_bounds() == (0.68, 0.68)
    strict = ev.confusion(threshold=0.8)
    assert (strict.fpr(), strict.recall(), strict.threshold) == (0, 0.2, 0.8)
    fpr, tpr, thresholds = ev.roc_curve()
    assert list(fpr * 10) == [0, 0, 0, 1, 1, 1, 1, 2, 3, 3, 4, 4, 5, 5, 6, 7, 8, 8, 9, 9, 10]
    assert list(tpr * 10) == [0, 1, 2, 2, 3, 4, 5, 5, 5, 6, 6, 7, 7, 8, 8, 8, 8, 9, 9, 10, 10]
    assert list(thresholds) == [np.inf, *FAWCETT_SCORES]


@pytest.mark.parametrize("weighted", [False, True])
def test_every_prefix_agrees_with_scikit_learn(weighted):
    labels, scores, weights = tied_stream(70)
    ev = se.BinaryEvaluator()
    for stop in range(1, len(labels) + 1):
        y, s, w = labels[:stop], scores[:stop], weights[:stop] if weighted else np.ones(stop)
        ev.update(y[-1], s[-1], w[-1])
        if stop == 1:
            continue
        fpr, tpr, _ = roc = sk.roc_curve(y, s, sample_weight=w, drop_intermediate=False)
        counts, flags, by = ev.confusion(), s >= 0.5, {"sample_weight": w}
        pairs = [
            (
                [counts.tn, counts.fp, counts.fn, counts.tp],
                sk.confusion_matrix(y, flags, **by).flat,
            ),
            (ev.accuracy(), sk.accuracy_score(y, flags, **by)),
            (ev.precision(), sk.precision_score(y, flags, **by)),
            (ev.recall(), sk.recall_score(y, flags, **by)),
            (ev.specificity(), sk.recall_score(y, flags, pos_label=0, **by)),
            (ev.fpr(), 1 - sk.recall_score(y, flags, pos_label=0, **by)),
            (ev.f1(), sk.f1_score(y, flags, **by)),
            (ev.fbeta(2), sk.fbeta_score(y, flags, beta=2, **by)),
            (ev.balanced_accuracy(), sk.balanced_accuracy_score(y, flags, **by)),
            (ev.mcc(), sk.matthews_corrcoef(y, flags, **by)),
            (ev.cohen_kappa(), sk.cohen_kappa_score(y, flags, **by)),
            (ev.roc_auc(), sk.roc_auc_score(y, s, **by)),
            (ev.roc_auc(max_fpr=0.3), sk.roc_auc_score(y, s, max_fpr=0.3, **by)),
            (ev.roc_auc(max_fpr=1), sk.roc_auc_score(y, s, **by)),
            (ev.average_precision(), sk.average_precision_score(y, s, **by)),
            (ev.ks(), np.abs(tpr - fpr).max()),
            (ev.log_loss(), sk.log_loss(y, s, **by)),
            (ev.brier_score(), sk.brier_score_loss(y, s, **by)),
            *zip(ev.roc_curve(), roc, strict=True),
            *zip(ev.precision_recall_curve(), sk.precision_recall_curve(y, s, **by), strict=True),
        ]
        for ours, theirs in pairs:
            np.testing.assert_allclose(ours, theirs, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("n_bins", [1, 5, 10, 300])
def test_calibration(n_bins):
    labels, scores, _ = tied_stream(2000)
    ev = evaluated(labels, scores)
    theirs = calibration_curve(labels, scores, n_bins=n_bins, strategy="uniform")
    np.testing.assert_allclose(ev.calibration_curve(n_bins), theirs)
    bins = np.linspace(0, 1, n_bins + 1)[1:-1].searchsorted(scores)
    assert ev.ece(n_bins) == pytest.approx(np.abs(np.bincount(bins, labels - scores)).sum() / 2000)


def cost(y, flags):
    return -((flags & (y == 0)).sum() + 4 * (~flags & (y == 1)).sum())


@pytest.mark.parametrize(
    ("metric", "options", "merit"),
    [
        ("f1", {}, sk.f1_score),
        ("mcc", {}, sk.matthews_corrcoef),
        ("accuracy", {}, sk.accuracy_score),
        ("youden", {}, lambda y, flags: flags[y == 1].mean() - flags[y == 0].mean()),
        ("cost", {"fp_cost": 1, "fn_cost": 4}, cost),
        ("recall", {"min_precision": 0.9}, lambda y, f: f[y == 1].mean() * (y[f].mean() >= 0.9)),
        ("precision", {"min_recall": 0.8}, lambda y, f: y[f].mean() * (f[y == 1].mean() >= 0.8)),
    ],
)
def test_best_threshold_beats_every_other(metric, options, merit):
    labels, scores, _ = tied_stream(300)
    best = evaluated(labels, scores).best_threshold(metric, **options)
    assert type(best) is float
    highest = max(merit(labels, scores >= threshold) for threshold in np.unique(scores))
    assert merit(labels, scores >= best) == pytest.approx(highest)


def test_best_threshold_at_the_extremes():
    ev = evaluated([1, 0], [0.2, 0.9])
    assert np.isnan(ev.best_threshold("recall", min_precision=0.9))
    assert ev.best_threshold("cost", fp_cost=9, fn_cost=1) == np.inf
    for options in {"metric": "f2"}, {"metric": "cost"}, {"fp_cost": 1}, {"min_recall": 90}:
        with pytest.raises(ValueError, match=r"f2|cost|min_recall"):
            ev.best_threshold(**options)


@pytest.mark.parametrize("labels", [[], [0], [1], [0, 0], [1, 1], [0, 1]])
@pytest.mark.parametrize("score", [0.1, 0.9, 7.0, -np.inf])
def test_an_undefined_metric_is_nan_and_says_why(labels, score):
    ev = evaluated(labels, [score] * len(labels))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        summary = json.loads(json.dumps(ev.summary(), allow_nan=False))
        ev.roc_curve(), ev.precision_recall_curve(), ev.calibration_curve(), ev.best_threshold()
        ev.roc_auc(max_fpr=0.1), ev.interval("roc_auc"), ev.interval("f1"), ev.confusion(0.3)
    undefined = {name for name, value in summary.items() if value is None} - {
        "threshold",
        "positive_share",
    }
    assert undefined == set(summary["undefined"])
    for name, reason in summary["undefined"].items():
        assert np.isnan(getattr(ev, name)())
        assert "weights" not in reason
        assert not (labels and is_printed(name)) or reason in " ".join(str(ev).split())


def test_the_printed_forms():
    ev = evaluated(list(FAWCETT_LABELS), FAWCETT_SCORES, pos_label="p")
    lines = [" ".join(line.split()) for line in str(ev).splitlines()]
    assert lines[0] == "BinaryEvaluator: 20 samples, 10 positive (50%)"
    assert {"positive 6 4", "negative 4 6", "ROC AUC 0.6800"} <= set(lines)
    assert ">0.6800</td>" in ev._repr_html_().replace(" ", "")


@pytest.mark.parametrize(
    ("file", "label", "positive", "score", "weight", "auc", "ap"),
    [
        ("fawcett_fig3", "class", "p", "score", None, 0.68, None),
        ("proc_asah", "outcome", "Poor", "s100b", None, 0.731368563686, None),
        ("proc_asah", "outcome", "Poor", "ndka", None, 0.611957994580, None),
        ("proc_asah", "outcome", "Poor", "wfns", None, 0.823678861789, None),
        (
            "yardstick_two_class_example",
            "truth",
            "Class1",
            "Class1",
            None,
            0.93931385739,
            0.946557024,
        ),
        (
            "yardstick_two_class_example",
            "truth",
            "Class1",
            "Class1",
            "weight",
            0.932440522293,
            0.942203168241,
        ),
        ("modelimpact_churn", "Churn", "Yes", "Yes", None, 0.847336561743, 0.254895006062),
        ("cleanlab_imdb", "label", 1, "p1", None, 0.9580490752, 0.954901312477),
    ],
)
def test_real_logs(data, file, label, positive, score, weight, auc, ap):
    log = pd.read_csv(data / f"{file}.csv")
    columns = log[label], log[score], log.get(weight)
    exact = evaluated(*columns, pos_label=positive, max_bins=None)
    binned = evaluated(*columns, pos_label=positive)
    assert exact.roc_auc() == pytest.approx(auc, abs=1e-11)
    assert binned.roc_auc() == pytest.approx(auc, abs=2e-5)
    assert binned.roc_auc_bounds()[0] <= exact.roc_auc() <= binned.roc_auc_bounds()[1]
    if ap:
        assert exact.average_precision() == pytest.approx(ap, abs=1e-9)
        assert binned.average_precision() == pytest.approx(ap, abs=1e-3)
        assert binned.log_loss() > 0  # Some scores in the IMDB log are just over 1.


def test_real_counts_and_joined_logs(data):
    log = pd.read_csv(data / "yardstick_two_class_example.csv")
    counts = evaluated(log["truth"], log["Class1"], pos_label="Class1").confusion()
    assert (counts.tn, counts.fp, counts.fn, counts.tp) == (192, 50, 31, 227)
    parts = (pd.read_csv(data / f"nannyml_california_analysis{end}.csv") for end in ("", "_gt"))
    log = pd.merge(*parts, on="id")
    ev = evaluated(log["clf_target"], log["y_pred_proba"], threshold=0.8)
    assert ev.roc_auc() == pytest.approx(0.840245878337, abs=1e-11)
