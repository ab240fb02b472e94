"""Sums over a score table: the areas under its curves, its log loss and its calibration bins.

These are loops rather than array expressions: compiled, one pass costs less than a NumPy `cumsum`.
"""

from __future__ import annotations

import math
import sys

_NAN, _INFINITY = float("nan"), float("inf")
_MOST_LOSS = 1e5  # Of one sample, so that sums of losses can be exact.
_EPSILON = sys.float_info.epsilon


def share_won(negatives: memoryview[float], positives: memoryview[float]) -> float:
    """The share of pairs whose positive is in a later row, with those in one row counting half."""
    won = below = total = 0.0
    for row in range(len(negatives)):
        won += positives[row] * (below + 0.5 * negatives[row])
        below += negatives[row]
        total += positives[row]
    return min(won / (below * total), 1.0) if below and total else _NAN


def mean_precision(fp: memoryview[float], tp: memoryview[float], points: int) -> float:
    """From the first `points` weights flagged as the threshold falls, which start at 0."""
    total = 0.0
    for at in range(1, points):
        total += (tp[at] - tp[at - 1]) * (tp[at] / (tp[at] + fp[at]))
    positives = tp[points - 1]
    return min(total / positives, 1.0) if positives else _NAN


def loss_of(probability: float) -> float:
    """The log loss of a sample whose true class was given that probability."""
    return -math.log(max(_EPSILON, min(probability, 1 - _EPSILON)))


def loss_of_score(score: float, is_logit: bool) -> float:
    """`loss_of` a probability, or of log odds. Those keep their digits, so they are not clipped."""
    if not is_logit or score == -_INFINITY:
        return loss_of(score)
    return min(max(-score, 0.0) + math.log1p(math.exp(min(score, -score))), _MOST_LOSS)


def total_loss(
    scores: memoryview[float],
    negatives: memoryview[float],
    positives: memoryview[float],
    are_logits: bool,
) -> float:
    total = 0.0
    for row in range(len(scores)):
        as_negative = loss_of_score(-scores[row] if are_logits else 1 - scores[row], are_logits)
        as_positive = loss_of_score(scores[row], are_logits)
        total += negatives[row] * as_negative + positives[row] * as_positive
    return total


def sum_between(
    edges: memoryview[float],
    scores: memoryview[float],
    lows: memoryview[float],
    weights: memoryview[float],
    positives: memoryview[float],
    sums: memoryview[float],
) -> None:
    """Add each row's weight, positives and weighted score to the `sums` between two `edges`.

    A score on an edge is below it, as in scikit-learn. A row across one is shared in proportion.
    """
    first = 0
    for row in range(len(scores)):
        while first < len(edges) and edges[first] < lows[row]:
            first += 1
        top = scores[row] + (scores[row] - lows[row])
        probability = max(0.0, min(scores[row], 1.0))
        at, left = first, 1.0
        while left:
            is_cut = at < len(edges) and top > edges[at]
            above = (top - edges[at]) / (top - lows[row]) if is_cut else 0.0
            sums[0, at] += (left - above) * weights[row]
            sums[1, at] += (left - above) * positives[row]
            sums[2, at] += (left - above) * weights[row] * probability
            at, left = at + 1, above
