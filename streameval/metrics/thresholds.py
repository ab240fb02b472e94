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


def confusion_of_top(table: ScoreTable, weight: float) -> Confusion:
    """The counts when the highest scores are flagged, up to that `weight`.

    A row that is cut counts in proportion, which is the mean over all ways to break its tie.
    """
    if not len(table.scores):
        return Confusion(*[math.nan] * 5)
    fp, tp, thresholds = table.flagged()
    flagged = fp + tp
    last = min(int(flagged.searchsorted(weight * (1 - 1e-12))), len(flagged) - 1)
    if flagged[last] <= weight * (1 + 1e-12):
        weight = flagged[last]  # It was the end of a row, but for rounding.
    false, true = (float(np.interp(weight, flagged, side)) for side in (fp, tp))
    threshold = float(thresholds[last])
    return Confusion.of(float(fp[-1]) - false, false, float(tp[-1]) - true, true, threshold)


def best_threshold(
    table: ScoreTable,
    metric: str,
    min_precision: float | None,
    min_recall: float | None,
    max_fpr: float | None,
    fp_cost: float | None,
    fn_cost: float | None,
) -> float:
    fp, tp, thresholds = table.flagged()
    counts = Confusions(fp[-1] - fp, fp, tp[-1] - tp, tp)
    with np.errstate(invalid="ignore", divide="ignore"):
        merit = _merit(counts, metric, fp_cost, fn_cost)
        for name, limit, read, meets in (
            ("min_precision", min_precision, counts.precision, np.greater_equal),
            ("min_recall", min_recall, counts.recall, np.greater_equal),
            ("max_fpr", max_fpr, counts.fpr, np.less_equal),
        ):
            if limit is not None:
                if not 0 <= limit <= 1:
                    raise ValueError(f"{name} is {limit!r}: expected 0 to 1")
                merit[~meets(read(), limit)] = np.nan
    # No threshold flags a row but not the next, if both have the same one.
    merit[np.append(thresholds[:-1] == thresholds[1:], len(thresholds) == 1)] = np.nan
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
