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


def batch_contest(n):
    """Our job and SciPy's. Each answers with the difference in AUC and its standard error."""
    pair = PAIRS["retrained"](np.random.default_rng(0), n)

    def ours():
        test = compared(*pair).test("roc_auc")
        return test.difference, test.standard_error

    return ours, {"DeLong on SciPy's `rankdata`": lambda: delong(*pair)}


def equal_models(rng, n, positives, lead=0.0):
    """Two models that share a signal and have their own noise. `lead` makes the second better."""
    labels = rng.random(n) < positives
    shared = 0.8 * rng.normal(size=n) + 2 * labels - 1.5
    a, b = (shared + 0.6 * rng.normal(size=n) + k * (labels - 0.5) for k in (0, lead))
    return labels, expit(a), expit(b)


# The numerator and denominator of each count metric, as weights on TN, FP, FN and TP.
_RATIOS = {
    "accuracy": ((1, 0, 0, 1), (1, 1, 1, 1)),
    "precision": ((0, 0, 0, 1), (0, 1, 0, 1)),
    "recall": ((0, 0, 0, 1), (0, 0, 1, 1)),
    "specificity": ((1, 0, 0, 0), (1, 1, 0, 0)),
    "f1": ((0, 0, 0, 2), (0, 1, 1, 2)),
}


@np.errstate(all="ignore")
def z_scores(labels, first, second, every):
    """Each metric's paired z at every look, from running sums.

    They are exact, but for the AUC's, which places each score among all those of the stream.
    """

    def running(values):
        return values.reshape(-1, every).sum(axis=1).cumsum()

    def mean_and_variance(values, rows):
        n = running(rows)
        mean = running(values * rows) / n
        return mean, (running(values**2 * rows) / n - mean**2) / n

    def placements(scores):
        order, result = scores.argsort(), np.empty(len(scores))
        ranked = labels[order]
        below = np.where(ranked, (~ranked).cumsum() / (~ranked).sum(), 0)
        result[order] = np.where(ranked, below, 1 - ranked.cumsum() / ranked.sum())
        return result

    found, everyone = {}, np.ones(len(labels), bool)
    gaps = placements(second) - placements(first)
    (gain, one), (loss, other) = (mean_and_variance(gaps, rows) for rows in (labels, ~labels))
    found["roc_auc"] = (gain + loss - gaps[labels].mean()) / np.sqrt(one + other)
    given = [np.where(labels, scores, 1 - scores) for scores in (first, second)]
    for name, losses in ("log_loss", -np.log(given)), ("brier_score", np.subtract(1, given) ** 2):
        mean, variance = mean_and_variance(losses[1] - losses[0], everyone)
        found[name] = mean / np.sqrt(variance)
    kinds = 4 * labels + 2 * (first >= 0.5) + (second >= 0.5)
    counts = np.column_stack([running(kinds == kind) for kind in range(8)])
    for name, (parts, wholes) in _RATIOS.items():
        values, influences = [], []
        for cells in [0, 0, 1, 1, 2, 2, 3, 3], [0, 1, 0, 1, 2, 3, 2, 3]:
            part, whole = np.take(parts, cells), np.take(wholes, cells)
            total = (counts * whole).sum(axis=1)
            values.append((counts * part).sum(axis=1) / total)
            influences.append((part - np.outer(values[-1], whole)) / total[:, None])
        variance = (counts * (influences[1] - influences[0]) ** 2).sum(axis=1)
        found[name] = (values[1] - values[0]) / np.sqrt(variance)
    return found


def first_verdicts(labels, first, second, every, screen=None):
    """For each metric that gets a winner at some look, the samples that there were by then.

    With a `screen` of `z_scores`, looks are skipped while a z is far too small for any verdict.
    """
    cmp = se.Comparison(dict.fromkeys("ab", se.BinaryEvaluator()))
    names, found = list(screen or cmp.summary()["tests"]["b"]), {}
    looks = np.ones((len(labels) // every, len(names)), bool)
    if screen:
        # No anytime interval is narrower than 3.03 standard errors.
        looks = np.column_stack([abs(screen[x]) > (2.6 if x == "roc_auc" else 3) for x in names])
    for look, column in np.argwhere(looks):
        if names[column] not in found:
            rows = slice(cmp.n, (look + 1) * every)
            cmp.update_many(labels[rows], {"a": first[rows], "b": second[rows]})
            if cmp.test(names[column]).winner:
                found[names[column]] = cmp.n
    return found
