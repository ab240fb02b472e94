"""Reading log odds as probabilities. Scores are ranked as log odds, in which 40 and 45 differ."""

import math
from functools import lru_cache

import numpy as np

from streameval.metrics.scores import Floats, ScoreTable


def sigmoid(log_odds: Floats) -> Floats:
    with np.errstate(over="ignore"):
        probabilities: Floats = 1 / (1 + np.exp(-log_odds))
    return probabilities


def as_probabilities(table: ScoreTable) -> ScoreTable:
    """The same rows, of which neighbours may now have the same score."""
    scores, thresholds = sigmoid(table.scores), sigmoid(table.thresholds)
    return ScoreTable(scores, thresholds, table.negatives, table.positives, log_odds=table)


@lru_cache(maxsize=4096)
def cut_for(threshold: float) -> float:
    """The lowest log odds whose `sigmoid` reaches a threshold.

    A formula could miss by the last digit, and so not flag the sample that a threshold came from.
    """
    low, high = -800.0, 800.0
    while low < (middle := (low + high) / 2) < high:
        low, high = (low, middle) if sigmoid(np.array([middle])) >= threshold else (middle, high)
    return high if threshold else -math.inf
