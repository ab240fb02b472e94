"""Counts at any threshold, and choosing the best one."""

import math

import numpy as np

from streameval.metrics.counts import Confusion, Confusions
from streameval.metrics.scores import Floats, ScoreTable
from streameval.metrics.table import METRICS

GOALS = sorted(
    [metric.name for metric in METRICS.values() if metric.source == "counts" and metric.is_gain]
    + ["cost", "youden"]
)


def confusion_at(table: ScoreTable, threshold: float) -> Confusion:
    """The counts at `threshold`, moved to the nearer edge of a bin that it would cut."""
    first = int(table.thresholds.searchsorted(threshold))
    if first:
        low, middle = float(table.thresholds[first - 1]), float(table.scores[first - 1])
        high = float(table.tops(first - 1))
        if threshold <= middle:
            first, threshold = first - 1, low
        elif threshold <= high:
            threshold = math.nextafter(high, math.inf)
    tn, fp, fn, tp = (
        float(part.sum())
        for weights in (table.negatives, table.positives)
        for part in (weights[:first], weights[first:])
    )
    return Confusion.of(tn, fp, fn, tp, threshold)


def best_threshold(
    table: ScoreTable,
    metric: str,
    min_precision: float | None,
    min_recall: float | None,
    fp_cost: float | None,
    fn_cost: float | None,
) -> float:
    fp, tp, thresholds = table.flagged()
    counts = Confusions(fp[-1] - fp, fp, tp[-1] - tp, tp)
    with np.errstate(invalid="ignore", divide="ignore"):
        merit = _merit(counts, metric, fp_cost, fn_cost)
        for name, minimum in ("precision", min_precision), ("recall", min_recall):
            if minimum is not None:
                if not 0 <= minimum <= 1:
                    raise ValueError(f"min_{name} is {minimum!r}: expected 0 to 1")
                merit[~(getattr(counts, name)() >= minimum)] = np.nan
    if len(thresholds) == 1 or thresholds[1] == np.inf:
        merit[0] = np.nan  # No threshold flags nothing.
    return math.nan if np.isnan(merit).all() else float(thresholds[np.nanargmax(merit)])


def _merit(counts: Confusions, metric: str, fp_cost: float | None, fn_cost: float | None) -> Floats:
    if metric not in GOALS:
        raise ValueError(f"cannot choose a threshold by {metric!r}: expected {', '.join(GOALS)}")
    if metric != "cost":
        if fp_cost is not None or fn_cost is not None:
            raise ValueError(f"fp_cost and fn_cost go with 'cost', not with {metric!r}")
        # Youden's J is twice the balanced accuracy, less 1.
        merit: Floats = METRICS["balanced_accuracy" if metric == "youden" else metric].function(
            counts
        )
        return merit
    if fp_cost is None or fn_cost is None or not (0 <= fp_cost < math.inf > fn_cost >= 0):
        raise ValueError(
            f"fp_cost is {fp_cost!r} and fn_cost is {fn_cost!r}: 'cost' needs both, as finite "
            "numbers, 0 or more"
        )
    return -(fp_cost * counts.fp + fn_cost * counts.fn)
