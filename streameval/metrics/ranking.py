"""Curves and metrics that depend only on the order of the scores."""

import math

import numpy as np

from streameval.metrics.scores import Floats, ScoreTable, rescaled, shares, view
from streameval.metrics.sums import mean_precision, share_won


def roc_curve(table: ScoreTable) -> tuple[Floats, Floats, Floats]:
    fp, tp, thresholds = table.flagged()
    return shares(fp, fp[-1]), shares(tp, tp[-1]), thresholds


def roc_auc(table: ScoreTable) -> float:
    return share_won(view(rescaled(table.negatives)), view(rescaled(table.positives)))


def gini(table: ScoreTable) -> float:
    return 2 * roc_auc(table) - 1


def recall_at_fpr(table: ScoreTable, max_fpr: float) -> float:
    """The highest recall of any threshold whose false positive rate is at most `max_fpr`."""
    if not 0 <= max_fpr <= 1:
        raise ValueError(f"max_fpr is {max_fpr!r}: expected 0 to 1")
    fpr, tpr, _ = roc_curve(table)
    return math.nan if math.isnan(fpr[-1]) else float(tpr[fpr.searchsorted(max_fpr, "right") - 1])


def det_curve(table: ScoreTable) -> tuple[Floats, Floats, Floats]:
    """From the highest threshold that misses no positive to the lowest that flags no negative."""
    fp, tp, thresholds = table.flagged()
    ends = fp.searchsorted(0, "right") - 1, tp.searchsorted(tp[-1])
    at = np.arange(ends[1], min(ends) - 1, -1)
    return shares(fp[at], fp[-1]), shares(tp[-1] - tp[at], tp[-1]), thresholds[at]


def gains_curve(table: ScoreTable) -> tuple[Floats, Floats, Floats]:
    fp, tp, thresholds = table.flagged()
    return shares(fp + tp, fp[-1] + tp[-1]), shares(tp, tp[-1]), thresholds


def partial_auc(table: ScoreTable, max_fpr: float) -> float:
    """The area up to `max_fpr`, with McClish's scaling: 0.5 for chance, 1 for no error."""
    if not 0 < max_fpr <= 1:
        raise ValueError(f"max_fpr is {max_fpr!r}: expected more than 0 and at most 1")
    fpr, tpr, _ = roc_curve(table)
    if math.isnan(fpr[-1] + tpr[-1]):
        return math.nan
    stop = fpr.searchsorted(max_fpr)
    last = np.interp(max_fpr, fpr[stop - 1 : stop + 1], tpr[stop - 1 : stop + 1])
    heights, edges = np.append(tpr[:stop], last), np.append(fpr[:stop], max_fpr)
    area = (np.diff(edges) * (heights[1:] + heights[:-1]) / 2).sum()
    by_chance = max_fpr**2 / 2
    return float(1 + (area - by_chance) / (max_fpr - by_chance)) / 2


def precision_recall_curve(table: ScoreTable) -> tuple[Floats, Floats, Floats]:
    fp, tp, thresholds = table.flagged()
    precision = np.append((tp[1:] / (tp[1:] + fp[1:]))[::-1], 1.0)
    return precision, shares(tp, tp[-1])[::-1], thresholds[:0:-1]


def average_precision(table: ScoreTable) -> float:
    fp, tp, _ = table.flagged()
    return mean_precision(view(fp), view(tp), len(tp))


def ks(table: ScoreTable) -> float:
    fpr, tpr, _ = roc_curve(table)
    return float(np.abs(tpr - fpr).max())
