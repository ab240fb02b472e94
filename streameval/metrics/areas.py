"""The areas under the ROC and precision-recall curves.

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
