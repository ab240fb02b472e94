import numpy as np
import pytest
from scipy import stats

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.metrics import drift


def table(scores, max_bins=None):
    ev = BinaryEvaluator(max_bins=max_bins)
    ev.update_many(np.arange(len(scores)) % 2, scores)
    return ev.score_table()


@pytest.mark.parametrize(("max_bins", "tolerance"), [(None, 1e-12), (1024, 5e-3)])
def test_ks_and_psi_match_the_raw_scores(max_bins, tolerance):
    rng = np.random.default_rng(0)
    was, now = rng.beta(2, 5, 5000), rng.beta(2.4, 5, 3000)
    pair = drift.aligned(table(was, max_bins), table(now, max_bins))
    assert drift.ks(*pair) == pytest.approx(stats.ks_2samp(was, now).statistic, abs=tolerance)
    deciles = np.sort(was)[499:-1:500]
    shares = np.bincount(np.searchsorted(deciles, now)) / len(now)
    expected = ((shares - 0.1) * np.log(shares / 0.1)).sum()
    assert drift.psi(*pair) == pytest.approx(expected, abs=tolerance)


def test_rounding_alone_is_not_drift():
    scores = np.concatenate([np.random.default_rng(0).random(20_000), [0.37] * 900, [np.inf]])
    pair = drift.aligned(table(scores), table(scores, 256))
    assert drift.ks(*pair) == pytest.approx(drift.psi(*pair), abs=1e-12) == 0


@pytest.mark.parametrize("moved", [0.1, 0.9])
def test_a_move_from_a_constant_score_is_seen(moved):
    pair = drift.aligned(table([0.5] * 10), table([moved] * 10))
    assert drift.ks(*pair) == 1
    assert drift.psi(*pair) > 10


def test_the_critical_distance_is_kolmogorovs():
    expected = stats.kstwobign.isf(0.001) * (1 / 500 + 1 / 2000) ** 0.5
    assert drift.ks_critical(500, 2000, 0.001) == pytest.approx(expected)


def test_empty_tables_are_undefined():
    pair = drift.aligned(table([]), table([0.5]))
    assert np.isnan([drift.ks(*pair), drift.psi(*pair)]).all()


def test_histograms_span_scores_that_are_not_probabilities():
    edges, [shares] = drift.histograms([table([-np.inf, -2, 1, 2])], bins=2)
    assert (edges.tolist(), shares.tolist()) == ([-2, 0, 2], [0.5, 0.5])
