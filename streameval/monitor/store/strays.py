"""Scores outside 0 to 1, from a model with no named threshold.

One such score leaves an evaluator with no threshold. A deployed model sends the odd sentinel, so
while they are rare the monitor goes on counting at 0.5, and reports them.
"""

import numpy as np
from numpy.typing import NDArray

from streameval.metrics.scores import ScoreTable
from streameval.monitor.store.layout import Records

THRESHOLD = 0.5
MAX_SHARE = 0.01  # of a model's scores; from here on they are not probabilities
TOO_MANY = (
    "1% or more of the scores are outside 0 to 1, so they are not probabilities and need a "
    "threshold. Name one with set_threshold, which also fills in the past"
)


def are_strays(records: Records) -> NDArray[np.bool_]:
    scores = records["score"]
    outside: NDArray[np.bool_] = ((scores < 0) | (scores > 1)) & (records["weight"] > 0)
    return outside


def without_strays(table: ScoreTable) -> ScoreTable:
    kept = (table.thresholds >= 0) & (table.thresholds <= 1)
    columns = table.scores, table.thresholds, table.negatives, table.positives
    return ScoreTable(*(column[kept] for column in columns))
