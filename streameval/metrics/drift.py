"""How far one distribution of scores has moved from another. Labels play no part."""

import math

import numpy as np

from streameval.metrics.scores import Floats, ScoreTable

# The share that stands in for an empty bin, whose logarithm would be infinite.
PSI_FLOOR = 1e-4


def aligned(reference: ScoreTable, current: ScoreTable) -> tuple[Floats, Floats]:
    """Each table's shares over the same rising rows, or NaN if either is empty.

    The tables may be rounded differently. Rows that overlap become one, so that rounding alone
    never looks like drift.
    """
    if not (len(reference.scores) and len(current.scores)):
        return np.full(1, np.nan), np.full(1, np.nan)
    middle = np.concatenate([reference.scores, current.scores])
    low = np.concatenate([reference.thresholds, current.thresholds])
    high = middle + np.subtract(middle, low, out=np.zeros_like(low), where=middle != low)
    order = np.argsort(low, kind="stable")
    rows = np.zeros(len(low), np.intp)
    rows[order[1:]] = np.cumsum(low[order[1:]] > np.maximum.accumulate(high[order])[:-1])

    def shares(table: ScoreTable, at: np.ndarray) -> Floats:
        weights = np.bincount(at, table.negatives + table.positives, rows[order[-1]] + 1)
        return np.asarray(weights / weights.sum())

    split = len(reference.scores)
    return shares(reference, rows[:split]), shares(current, rows[split:])


def ks(reference: Floats, current: Floats) -> float:
    """The Kolmogorov-Smirnov distance: the widest gap between the cumulative shares."""
    return min(float(np.abs(np.cumsum(reference - current)).max()), 1.0)


def ks_critical(reference_n: float, current_n: float, alpha: float) -> float:
    """The distance that two samples of one distribution pass with a chance of about `alpha`."""
    return math.sqrt(-math.log(alpha / 2) / 2 * (1 / reference_n + 1 / current_n))


def psi(reference: Floats, current: Floats, bins: int = 10) -> float:
    """The population stability index, Σ (c - r) ln(c / r), over the quantiles of the reference.

    >>> round(psi(np.array([0.5, 0.5]), np.array([0.75, 0.25])), 4)
    0.2747
    """
    if np.isnan(reference[0]):
        return math.nan
    # By the middle of each row, so that a heavy tie has a bin apart from the scores beside it.
    quantile = np.cumsum(reference) - reference / 2
    at = np.minimum((quantile * bins + 1e-9).astype(np.intp), bins - 1)
    was, now = (np.maximum(np.bincount(at, s, bins), PSI_FLOOR) for s in (reference, current))
    return float(((now - was) * np.log(now / was)).sum())


def histograms(tables: list[ScoreTable], bins: int = 20) -> tuple[Floats, list[Floats]]:
    """Even edges over 0 to 1, or over the finite scores, and each table's share between them."""
    scores = np.concatenate([table.scores for table in tables])
    scores = scores[np.isfinite(scores)]
    low, high = (scores.min(), scores.max()) if len(scores) else (0.0, 1.0)
    if low >= -0.001 and high <= 1.001:
        low, high = 0.0, 1.0
    steps = np.arange(bins + 1) / bins
    edges = low * (1 - steps) + high * steps
    shares = []
    for table in tables:
        weights = table.negatives + table.positives
        at = np.searchsorted(edges[1:-1], table.scores, "right")
        shares.append(np.bincount(at, weights, bins) / (weights.sum() or 1))
    return edges, shares
