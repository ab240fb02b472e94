"""Metrics that read scores as probabilities."""

import math
import operator

import numpy as np

from streameval.metrics.counts import ratio
from streameval.metrics.scores import Floats, ScoreTable, mean, view
from streameval.metrics.sums import sum_between, total_loss

MAX_CALIBRATION_BINS = 1_000_000


def _weight(table: ScoreTable) -> float:
    return float(table.negatives.sum() + table.positives.sum())


def log_loss(table: ScoreTable) -> float:
    columns = (table.log_odds or table).scores, table.negatives, table.positives
    scores, negatives, positives = map(view, columns)
    loss = total_loss(scores, negatives, positives, table.log_odds is not None)
    return ratio(loss, _weight(table))


def brier_score(table: ScoreTable) -> float:
    p = table.scores.clip(0, 1)
    loss = (p**2 * table.negatives).sum() + ((1 - p) ** 2 * table.positives).sum()
    return ratio(float(loss), _weight(table))


def normalized_entropy(table: ScoreTable) -> float:
    """The log loss, over that of always predicting the share of positives."""
    rarer = ratio(float(min(table.negatives.sum(), table.positives.sum())), _weight(table))
    if not rarer > 0:
        return math.nan
    return log_loss(table) / -(rarer * math.log(rarer) + (1 - rarer) * math.log1p(-rarer))


def calibration_ratio(table: ScoreTable) -> float:
    """The positives that the probabilities predict, over those that there are."""
    predicted = (table.scores.clip(0, 1) * (table.negatives + table.positives)).sum()
    return ratio(float(predicted), float(table.positives.sum()))


def calibration(table: ScoreTable, n_bins: int) -> tuple[Floats, Floats, Floats]:
    """The share of positives, mean probability and weight of each even bin that has samples."""
    if not 1 <= operator.index(n_bins) <= MAX_CALIBRATION_BINS:
        raise ValueError(f"n_bins is {n_bins!r}: expected 1 to {MAX_CALIBRATION_BINS:,}")
    edges, sums = np.arange(1.0, n_bins) * (1 / n_bins), np.zeros((3, n_bins))
    weights = table.negatives + table.positives
    columns = edges, table.scores, table.thresholds, weights, table.positives, sums
    sum_between(*map(view, columns))
    totals, positive, predicted = sums.compress(sums[0] > 0, axis=1)
    return positive / totals, predicted / totals, totals


def ece(table: ScoreTable, n_bins: int = 10) -> float:
    observed, predicted, weights = calibration(table, n_bins)
    return mean(np.abs(observed - predicted), weights)
