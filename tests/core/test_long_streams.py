"""Random histories that are long enough to reach rounding, crowded bins and long batches."""

import pickle

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from sklearn.metrics import roc_auc_score
from streams import SYNTHETIC

import streameval as se

MAX_BINS, WINDOW, KEYS = 600, 900, 3
NAMES = ["logits", "balanced probabilities", "30% one default score", "tanh(6z)"]
NAMES += ["all within 0.37 ± 0.00005", "bands within bands"]
SIZES = [40, 700, 2500, 30_000] if se.COMPILED else [40, 700, 2500]
PIECES = st.tuples(
    st.sampled_from(NAMES), st.sampled_from(SIZES), st.integers(0, 99), st.booleans()
)
REACHED = set()


def new():
    return se.BinaryEvaluator(threshold=0.37, max_bins=MAX_BINS)


def draw(name, size, seed, is_weighted):
    rng = np.random.default_rng(seed)
    labels, scores = SYNTHETIC[name](rng, size)
    weights = rng.integers(1, 4, size) if is_weighted else np.ones(size, int)
    return labels, scores, weights, rng.integers(KEYS, size=size)


def check(ev, labels, scores, weights):
    """Against a recount of the samples themselves."""
    counts = ev.confusion()
    recount = np.bincount(2 * labels + (scores >= 0.37), weights, 4).tolist()
    assert [ev.n, counts.tn, counts.fp, counts.fn, counts.tp] == [len(labels), *recount]
    table = ev.score_table()
    assert table.positives.sum() == pytest.approx(counts.tp + counts.fn)
    if labels.any() and not labels.all():
        exact = roc_auc_score(labels, scores, sample_weight=weights)
        low, high = ev.roc_auc_bounds()
        assert low - 1e-12 <= min(exact, ev.roc_auc()) <= max(exact, ev.roc_auc()) <= high + 1e-12
        is_exact = len(np.unique(scores)) <= (ev.max_bins or len(scores))
        assert high - low < 1e-12 or not is_exact
        REACHED.add(
            "exact" if is_exact else "crowded" if len(table.scores) > MAX_BINS else "rounded"
        )


class History(RuleBasedStateMachine):
    """An evaluator, groups and a window are given the same samples in any way at all."""

    @initialize(piece=PIECES)
    def start(self, piece):
        self.ev, self.groups, self.window = new(), se.Grouped(new()), se.Window(new(), WINDOW)
        self.columns = [column[:0] for column in draw(*piece)]
        self.batch(piece)

    def note(self, columns):
        self.columns = [np.r_[old, new] for old, new in zip(self.columns, columns, strict=True)]

    @rule(piece=PIECES)
    def batch(self, piece):
        labels, scores, weights, keys = columns = draw(*piece)
        given = weights if piece[3] else None
        self.ev.update_many(labels, scores, given)
        self.groups.update_many(labels, scores, given, key=keys)
        self.window.update_many(labels, scores, given)
        self.note(columns)

    @rule(piece=PIECES, reads=st.booleans())
    def loop(self, piece, reads):
        columns = [column[: 1200 if se.COMPILED else 150] for column in draw(*piece)]
        for label, score, weight, key in zip(*(x.tolist() for x in columns), strict=True):
            self.ev.update(label, score, weight)
            self.groups.update(label, score, weight, key=key)
            self.window.update(label, score, weight)
            if reads:
                running = self.ev.roc_auc(), self.window.current().roc_auc()
        if reads:
            fresh = self.ev.copy().roc_auc(), self.window.current().copy().roc_auc()
            assert running == pytest.approx(fresh, abs=1e-12, nan_ok=True)
        self.note(columns)

    @rule(piece=PIECES)
    def merge(self, piece):
        labels, scores, weights, keys = columns = draw(*piece)
        shard = se.Grouped(new())
        shard.update_many(labels, scores, weights, key=keys)
        self.ev.merge(shard.total())
        self.groups.merge(shard)
        self.window.update_many(labels, scores, weights)
        self.note(columns)

    @rule()
    def store_and_load(self):
        states = self.ev, self.groups, self.window
        self.ev, self.groups, self.window = loaded = pickle.loads(pickle.dumps(states))
        assert loaded == states

    @precondition(lambda self: len(np.unique(self.columns[1])) > MAX_BINS)
    @rule()
    def refuse_a_revert(self):
        before = self.ev.to_bytes()
        with pytest.raises(ValueError, match="rounded"):
            self.ev.revert(*(column[0] for column in self.columns[:3]))
        assert self.ev.to_bytes() == before

    @invariant()
    def agrees_with_a_recount(self):
        *columns, keys = self.columns
        check(self.ev, *columns)
        check(self.window.current(), *(column[-WINDOW:] for column in columns))
        check(self.groups[0], *(column[keys == 0] for column in columns))


def test_random_histories():
    History.TestCase.settings = settings(
        max_examples=20 if se.COMPILED else 6, stateful_step_count=10 if se.COMPILED else 6
    )
    History.TestCase().runTest()
    assert {"exact", "rounded", "crowded"} <= REACHED
