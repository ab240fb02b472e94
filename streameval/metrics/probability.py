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
    p = table.scores.clip(0, 1)
    # A probability on an edge is in the lower bin, as in scikit-learn.
    edges = p.searchsorted(np.linspace(0, 1, n_bins + 1)[1:-1], "right")
    starts = np.unique(np.append(0, edges))
    starts = starts[starts < len(p)]
    weights = table.negatives + table.positives
    totals = np.add.reduceat(weights, starts)
    observed = np.add.reduceat(table.positives, starts) / totals
    return observed, np.add.reduceat(p * weights, starts) / totals, totals


def ece(table: ScoreTable, n_bins: int) -> float:
    observed, predicted, weights = calibration(table, n_bins)
    return mean(np.abs(observed - predicted), weights)
