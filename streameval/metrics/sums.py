"""Sums over a score table: the areas under its curves, and its calibration bins.

These are loops rather than array expressions: compiled, one pass costs less than a NumPy `cumsum`.
"""

from typing import Any

_NAN = float("nan")


def share_won(negatives: Any, positives: Any) -> float:
    """The share of pairs whose positive is in a later row, with those in one row counting half."""
    won = below = total = 0.0
    for row in range(len(negatives)):
        won += positives[row] * (below + 0.5 * negatives[row])
        below += negatives[row]
        total += positives[row]
    return min(won / (below * total), 1.0) if below and total else _NAN


def mean_precision(fp: Any, tp: Any, points: int) -> float:
    """From the first `points` weights flagged as the threshold falls, which start at 0."""
    total = 0.0
    for at in range(1, points):
        total += (tp[at] - tp[at - 1]) * (tp[at] / (tp[at] + fp[at]))
    positives: float = tp[points - 1]
    return min(total / positives, 1.0) if positives else _NAN


def sum_between(
    edges: Any, scores: Any, lows: Any, weights: Any, positives: Any, sums: Any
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
