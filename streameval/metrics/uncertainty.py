"""Sampling error of figures that are sums over many classes or bins, and tests of a class mix."""

import math
from statistics import NormalDist

import numpy as np

from streameval.metrics import probability
from streameval.metrics.counts import FN, FP, TP, Confusions
from streameval.metrics.drift import PSI_FLOOR
from streameval.metrics.intervals import Estimate
from streameval.metrics.scores import Floats, Ints, ScoreTable
from streameval.metrics.table import Metric

_NUDGE = 1e-6
_LEAST_EXPECTED = 10  # samples of a class on the smaller side, for a chi-squared test to hold


def macro_average(
    metric: Metric, counts: Floats, trues: Ints, predictions: Ints, squares: Floats
) -> tuple[float, Estimate]:
    """A metric's mean over classes, where an undefined one is 0, and its error by the delta method.

    `counts` has a row for each confusion cell and a column for each class. The rest describe the
    matrix's cells: their two classes, and their sums of squared weights.
    """
    classes = counts.shape[1]
    if not classes:
        return math.nan, Estimate(math.nan, math.nan)

    def each(cells: Floats) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.asarray(np.nan_to_num(metric.function(Confusions(*cells))))

    # Half a sample is added to each count, or a rare class that had no mistake would seem certain.
    typical = squares.sum() / counts[[FN, TP]].sum()
    padded = counts + typical / 2
    base, slopes = each(padded), np.zeros_like(counts)
    for cell in FP, FN, TP:
        nudged = padded.copy()
        nudged[cell] *= 1 + _NUDGE
        slopes[cell] = (each(nudged) - base) / (padded[cell] * _NUDGE * classes)
    by_cell = np.where(
        trues == predictions, slopes[TP, trues], slopes[FN, trues] + slopes[FP, predictions]
    )
    variance = float(squares @ by_cell**2 + (slopes**2).sum() * typical**2 / 2)
    value = float(each(counts).mean())
    share = value if 0 < value < 1 else float(base.mean())
    return value, Estimate(value, share * (1 - share) / variance if variance else math.nan)


def ece_interval(
    ece: float, table: ScoreTable, samples: float, level: float
) -> tuple[float, float, float]:
    """The calibration error and its limits. The lower one allows for noise, which raises it."""
    if math.isnan(ece):
        return ece, ece, ece
    observed, _, weights = probability.calibration(table, 10)
    shares = weights / weights.sum()
    padded = (observed * shares * samples + 0.5) / (shares * samples + 1)
    variances = shares * padded * (1 - padded) / samples
    reach = NormalDist().inv_cdf((1 + level) / 2) * math.sqrt(variances.sum())
    bias = math.sqrt(2 / math.pi) * float(np.sqrt(variances).sum())
    return ece, max(ece - reach - bias, 0.0), min(ece + reach, 1.0)


def mix_change(
    reference: Floats, current: Floats, sizes: tuple[float, float], alpha: float
) -> tuple[float, float]:
    """The PSI between two sets of class shares, and their chi-squared statistic as a multiple of
    what chance passes at the rate `alpha`. Rare classes are taken together."""
    if not min(sizes):
        return math.nan, math.nan
    both = (reference * sizes[0] + current * sizes[1]) / sum(sizes)
    common = both * min(sizes) >= _LEAST_EXPECTED
    was, now, both = (np.append(s[common], s[~common].sum()) for s in (reference, current, both))
    floored = np.maximum([was, now], PSI_FLOOR)
    psi = float((floored[1] - floored[0]) @ np.log(floored[1] / floored[0]))
    tested = both * min(sizes) >= _LEAST_EXPECTED
    statistic = ((now - was)[tested] ** 2 / both[tested]).sum() / (1 / sizes[0] + 1 / sizes[1])
    freedom = max(int(tested.sum()) - 1, 1)
    spread = 2 / (9 * freedom)  # Wilson and Hilferty's approximation
    critical = freedom * (1 - spread - NormalDist().inv_cdf(alpha) * math.sqrt(spread)) ** 3
    return psi, math.sqrt(statistic / critical)
