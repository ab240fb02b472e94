import numpy as np
import pandas as pd
import pytest
from samples import compiled_only, evaluated
from scipy.special import expit
from scipy.stats import binomtest, norm


@pytest.mark.parametrize(
    ("score", "variance"),
    [("s100b", 0.00266868245717), ("ndka", 0.00319081054939), ("wfns", 0.00146991470882)],
)
def test_delong_matches_proc(data, score, variance):
    log = pd.read_csv(data / "proc_asah.csv")
    ev = evaluated(log["outcome"], log[score], pos_label="Poor")
    assert ev.standard_error("roc_auc") ** 2 == pytest.approx(variance, abs=1e-13)
    if score == "s100b":
        assert ev.interval("roc_auc") == pytest.approx((0.6301, 0.8326), abs=5e-5)


@pytest.mark.parametrize(("hits", "misses"), [(0, 7), (3, 4), (40, 1), (9, 0)])
@pytest.mark.parametrize("level", [0.8, 0.95])
def test_rates_have_wilson_intervals(hits, misses, level):
    ev = evaluated([1] * (hits + misses), [0.9] * hits + [0.1] * misses)
    wilson = binomtest(hits, hits + misses).proportion_ci(level, "wilson")
    assert ev.interval("recall", level) == pytest.approx(tuple(wilson))


@compiled_only
@pytest.mark.parametrize(
    ("gap", "share", "weighted"),
    [(0.5, 0.5, False), (1.5, 0.1, False), (2.5, 0.3, False), (3.3, 0.2, False), (1.5, 0.3, True)],
)
def test_intervals_cover_the_truth_95_times_in_100(gap, share, weighted):
    recall = specificity = norm.cdf(gap / 2)
    tp, fp = share * recall, (1 - share) * (1 - specificity)
    truth = {
        "roc_auc": norm.cdf(gap / 2**0.5),
        "accuracy": recall,
        "precision": tp / (tp + fp),
        "recall": recall,
        "specificity": specificity,
        "fpr": 1 - specificity,
        "f1": 2 * tp / (tp + fp + share),
    }
    rng, n, runs = np.random.default_rng(0), round(200 / share), 3000
    covered = dict.fromkeys(truth, 0)
    for _ in range(runs):
        labels = rng.random(n) < share
        scores = expit(rng.normal(size=n) + gap * (labels - 0.5))
        ev = evaluated(labels, scores, rng.exponential(size=n) if weighted else None)
        for name, value in truth.items():
            low, high = ev.interval(name)
            assert 0 <= low <= getattr(ev, name)() <= high <= 1
            covered[name] += low <= value <= high
    assert {name: hits / runs for name, hits in covered.items()} == pytest.approx(
        dict.fromkeys(truth, 0.95), abs=0.02
    )


def test_a_perfect_sample_does_not_prove_a_perfect_model():
    low, high = evaluated([0] * 5 + [1] * 5, range(10)).interval("roc_auc")
    assert 0.5 < low < 0.9
    assert high == 1


def test_bad_requests():
    ev = evaluated([0, 1], [0.1, 0.9])
    with pytest.raises(ValueError, match=r"'mcc'.*roc_auc"):
        ev.interval("mcc")
    with pytest.raises(ValueError, match="level is 95"):
        ev.interval("recall", level=95)
