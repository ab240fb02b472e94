"""Metrics of classes that have an order."""

import math

import numpy as np

from streameval.metrics.counts import ratio
from streameval.metrics.scores import Floats, Ints


def weighted_kappa(rows: Ints, columns: Ints, weights: Floats, power: int) -> float:
    """Kappa from a matrix's cells, where a mistake costs its distance to the `power` 1 or 2."""
    if not len(weights):
        return math.nan
    order = np.lexsort((columns, rows))  # So that the sums do not depend on which cell came first.
    rows, columns, weights = rows[order], columns[order], weights[order]
    weights, size = weights / weights.sum(), 1 + max(rows.max(), columns.max())
    labels, predictions = (np.bincount(x, weights, size).astype(float) for x in (rows, columns))
    costs = _distances(predictions, power) + _distances(predictions[::-1], power)[::-1]
    observed = (weights * np.abs(rows - columns) ** power).sum()
    return 1 - ratio(float(observed), float((labels * costs).sum()))


def _distances(chances: Floats, power: int) -> Floats:
    """For each class, the sum over the earlier ones of their chance times distance to `power`."""
    linear: Floats = np.append(0.0, chances.cumsum()[:-1]).cumsum()
    return linear if power == 1 else 2 * linear.cumsum() - linear
