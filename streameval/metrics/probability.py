"""Metrics that read scores as probabilities."""

import operator
import sys

import numpy as np

from streameval.metrics.counts import ratio
from streameval.metrics.scores import Floats, ScoreTable, mean

MAX_CALIBRATION_BINS = 1_000_000


def _mean_loss(table: ScoreTable, if_negative: Floats, if_positive: Floats) -> float:
    loss = (if_negative * table.negatives).sum() + (if_positive * table.positives).sum()
    return ratio(float(loss), float(table.negatives.sum() + table.positives.sum()))


def log_loss(table: ScoreTable) -> float:
    p = table.scores.clip(sys.float_info.epsilon, 1 - sys.float_info.epsilon)
    return _mean_loss(table, -np.log(1 - p), -np.log(p))


def brier_score(table: ScoreTable) -> float:
    p = table.scores.clip(0, 1)
    return _mean_loss(table, p**2, (1 - p) ** 2)


def calibration(table: ScoreTable, n_bins: int) -> tuple[Floats, Floats, Floats]:
    """The share of positives, mean probability and weight of each even bin that has samples."""
    if not 1 <= operator.index(n_bins) <= MAX_CALIBRATION_BINS:
        raise ValueError(f"n_bins is {n_bins!r}: expected 1 to {MAX_CALIBRATION_BINS:,}")
    if not len(table.scores):
        return np.empty(0), np.empty(0), np.empty(0)
    weights = table.negatives + table.positives
    sums = np.array([weights, table.positives, weights * table.scores.clip(0, 1)])
    # A probability on an edge is in the lower bin, as in scikit-learn.
    edges = np.linspace(0, 1, n_bins + 1)[1:-1]
    stops = table.thresholds.searchsorted(edges, "right")
    starts = np.append(0, stops)
    filled = starts < np.append(stops, len(weights))
    binned = np.zeros((3, n_bins))
    binned[:, filled] = np.add.reduceat(sums, starts[filled], axis=1)
    # A row that lies across an edge is shared out in proportion.
    cut = ((table.tops(stops - 1) > edges) & (stops > 0)).nonzero()[0]
    rows = stops[cut] - 1
    lows, tops = table.thresholds[rows], table.tops(rows)
    moved = sums[:, rows] * (tops - edges[cut]) / (tops - lows)
    binned[:, cut] -= moved
    binned[:, cut + 1] += moved
    totals, positive, predicted = binned[:, binned[0] > 0]
    return (positive / totals).clip(0, 1), predicted / totals, totals


def ece(table: ScoreTable, n_bins: int) -> float:
    observed, predicted, weights = calibration(table, n_bins)
    return mean(np.abs(observed - predicted), weights)
