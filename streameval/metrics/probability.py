"""Metrics that read scores as probabilities."""

import operator
import sys

import numpy as np

from streameval.metrics.counts import ratio
from streameval.metrics.scores import Floats, ScoreTable, mean
from streameval.metrics.sums import sum_between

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
    edges, sums = np.arange(1, n_bins) * (1 / n_bins), np.zeros((3, n_bins))
    scores, lows = table.scores.data, table.thresholds.data
    weights = table.negatives + table.positives
    sum_between(edges.data, scores, lows, weights.data, table.positives.data, sums.data)
    totals, positive, predicted = sums.compress(sums[0] > 0, axis=1)
    return positive / totals, predicted / totals, totals


def ece(table: ScoreTable, n_bins: int) -> float:
    observed, predicted, weights = calibration(table, n_bins)
    return mean(np.abs(observed - predicted), weights)
