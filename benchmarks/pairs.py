"""Pairs of models on the same samples, and the exact paired test to hold a `Comparison` to."""

import numpy as np
from scipy.special import expit
from scipy.stats import rankdata

import streameval as se


def _pair(shape, positives=0.3):
    """`shape` makes two models' scores from the margins of a first and of a retrained model."""

    def draw(rng, n):
        labels = rng.random(n) < positives
        margins = rng.normal(size=n) + 1.5 * (labels - 0.5)
        return labels, *shape(margins, margins + 0.2 * rng.normal(size=n), labels, rng)

    return draw


def _unrelated(z, _, labels, rng):
    return expit(z), expit(rng.normal(size=len(z)) + 1.4 * (labels - 0.5))


def _few_changed(z, _, labels, rng):
    return expit(z), np.where(rng.random(len(z)) < 0.0005, rng.random(len(z)), expit(z))


PAIRS = {
    "unrelated models": _pair(_unrelated),
    "retrained": _pair(lambda a, b, *_: (expit(a), expit(b))),
    "twin in 8 bits": _pair(lambda a, *_: (expit(a), (255 * expit(a)).round() / 255)),
    "twin in float16": _pair(lambda a, *_: (expit(a), expit(a).astype(np.float16).astype(float))),
    "0.05% of rows changed": _pair(_few_changed),
    "different scales": _pair(lambda a, b, *_: (expit(a), 1000 * b)),
    "0.2% positive": _pair(lambda a, b, *_: (expit(a - 6), expit(b - 6)), positives=0.002),
    "ties": _pair(lambda a, b, *_: (expit(a).round(1), expit(b).round(3))),
    "saturated at 0 and 1": _pair(lambda a, b, *_: (expit(50 * a), expit(50 * b))),
    "saturated at 0.05 and 0.95": _pair(
        lambda a, b, *_: (0.05 + 0.9 * expit(12 * a), 0.05 + 0.9 * expit(12 * b))
    ),
    "a narrow band on one side": _pair(lambda a, b, *_: (expit(a), 0.37 + 5e-5 * np.tanh(b / 2))),
}


def delong(labels, first, second):
    """The difference in AUC and its standard error, from midranks (Sun and Xu, 2014)."""
    positive, gaps = labels == 1, [0, 0]
    for sign, scores in (-1, first), (1, second):
        ranks = rankdata(scores)
        for side, rows in enumerate([~positive, positive]):
            others = len(labels) - np.count_nonzero(rows)
            gaps[side] = gaps[side] + sign * (ranks[rows] - rankdata(scores[rows])) / others
    return gaps[1].mean(), sum(gap.var(ddof=1) / len(gap) for gap in gaps) ** 0.5


def compared(labels, first, second, w=None, shards=1, **settings):
    """A comparison of "a" and "b". Shards are stored and opened again before they are merged."""

    def shard(rows):
        cmp = se.Comparison({name: se.BinaryEvaluator(**settings) for name in "ab"})
        scores = {"a": first[rows], "b": second[rows]}
        cmp.update_many(labels[rows], scores, None if w is None else w[rows])
        return cmp if shards == 1 else se.from_bytes(cmp.to_bytes())

    edges = np.linspace(0, len(labels), shards + 1).astype(int)
    parts = map(shard, map(slice, edges, edges[1:]))
    return next(parts) if shards == 1 else se.merge(parts)


def equal_models(rng, n, positives, lead=0.0):
    """Two models that share a signal and have their own noise. `lead` makes the second better."""
    labels = rng.random(n) < positives
    shared = 0.8 * rng.normal(size=n) + 2 * labels - 1.5
    a, b = (shared + 0.6 * rng.normal(size=n) + k * (labels - 0.5) for k in (0, lead))
    return labels, expit(a), expit(b)


def first_verdicts(labels, first, second, every, anytime=True):
    """For each metric that gets a winner at some look, the samples that there were by then."""
    cmp = se.Comparison(dict.fromkeys("ab", se.BinaryEvaluator()), anytime=anytime)
    found = {}
    for start in range(0, len(labels), every):
        rows = slice(start, start + every)
        cmp.update_many(labels[rows], {"a": first[rows], "b": second[rows]})
        for name, test in cmp.summary()["tests"]["b"].items():
            if test["winner"]:
                found.setdefault(name, cmp.n)
    return found
