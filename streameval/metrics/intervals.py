"""Sampling error, for independent samples.

Weights are taken as importance weights, not as repeats: with the sums of their squares they give
an effective number of samples, which scaling them does not change.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from streameval.metrics import ranking
from streameval.metrics.counts import FN, FP, TN, TP, ratio
from streameval.metrics.scores import Floats, ScoreTable, mean, shares

_TUNING = 120  # An anytime interval is at its tightest on about eight times as many samples.


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise ValueError(f"level is {level!r}: expected a share between 0 and 1, such as 0.95")


def multiplier(level: float, samples: float, anytime: bool) -> float:
    """How many standard errors an interval reaches to each side.

    If `anytime`, it is the normal-mixture confidence sequence, which holds at all sizes together.
    """
    from statistics import NormalDist  # Slow to import, and seldom needed.

    check_level(level)
    if not anytime:
        return -NormalDist().inv_cdf((1 - level) / 2)
    r = samples / _TUNING
    return math.sqrt(ratio(1 + r, r) * math.log((1 + r) / (1 - level) ** 2))


def p_value(z: float, samples: float, anytime: bool) -> float:
    """One less the level whose `multiplier` is `z`. It may exceed 1."""
    r = samples / _TUNING
    if anytime:
        return math.sqrt(1 + r) * math.exp(-z * z * r / (2 + 2 * r))
    return math.erfc(z / math.sqrt(2))


@dataclass(frozen=True)
class Estimate:
    """A share measured on `samples` effective samples. Its interval is Wilson's."""

    value: float
    samples: float

    def standard_error(self) -> float:
        return math.sqrt(ratio(self.value * (1 - self.value), self.samples))

    def interval(self, level: float, anytime: bool = False) -> tuple[float, float]:
        z = multiplier(level, self.samples, anytime)
        pull = ratio(z * z, self.samples)
        middle = (self.value + pull / 2) / (1 + pull)
        reach = math.sqrt(pull * self.value * (1 - self.value) + pull * pull / 4) / (1 + pull)
        return self._around(middle, reach)

    def _around(self, middle: float, reach: float) -> tuple[float, float]:
        if math.isnan(middle + reach):
            return math.nan, math.nan
        low, high = min(middle - reach, self.value), max(middle + reach, self.value)
        return max(low, 0.0), min(high, 1.0)


@dataclass(frozen=True)
class F1Estimate(Estimate):
    """F1 is 2J / (1 + J), where J = TP / (TP + FP + FN) is a plain share with a Wilson interval."""

    def standard_error(self) -> float:
        return super().standard_error() * 2 / (1 + self.value) ** 2

    def interval(self, level: float, anytime: bool = False) -> tuple[float, float]:
        low, high = super().interval(level, anytime)
        return 2 * low / (1 + low), 2 * high / (1 + high)


@dataclass(frozen=True)
class AucEstimate(Estimate):
    """An AUC with DeLong's variance. `samples` is the effective size of the smaller class."""

    variance: float
    variance_error: float  # The squared relative error of the variance itself.

    def standard_error(self) -> float:
        return math.sqrt(self.variance)

    def interval(self, level: float, anytime: bool = False) -> tuple[float, float]:
        if self.variance < 1e-30:  # Classes that do not overlap in a sample may yet overlap.
            return super().interval(level, anytime)
        z = multiplier(level, self.samples, anytime)
        reach = z * self.standard_error()
        # The usual symmetric interval covers too seldom near 0 and 1. From 0.85 to 0.95 it gives
        # way to one that is symmetric in log odds, and widened as Student's t is.
        skew = min(max(10 * abs(self.value - 0.5) - 3.5, 0.0), 1.0)
        if not (skew and reach and 0 < self.value < 1):
            return self._around(self.value, reach)
        odds = self.value / (1 - self.value)
        widened = reach * (1 + (z * z + 1) * self.variance_error / 8)
        factor = math.exp(min(widened / (self.value * (1 - self.value)), 100))
        low, high = odds / (odds + factor), odds / (odds + 1 / factor)
        middle = self.value + skew * ((low + high) / 2 - self.value)
        return self._around(middle, reach + skew * ((high - low) / 2 - reach))


def rate(
    weights: Sequence[float],
    squares: Sequence[float],
    *,
    counted: tuple[int, ...],
    against: tuple[int, ...],
) -> Estimate:
    """The share that some confusion cells have of those and some others."""
    hits, misses = (sum(weights[cell] for cell in cells) for cells in (counted, against))
    hit_squares, miss_squares = (sum(squares[at] for at in cells) for cells in (counted, against))
    total = hits + misses
    share = ratio(hits, total)
    # The number of unweighted samples that gives the same variance.
    if hits and misses:
        typical_weight = (1 - share) * hit_squares / hits + share * miss_squares / misses
    else:
        typical_weight = ratio(hit_squares + miss_squares, total)
    return Estimate(share, ratio(total, typical_weight))


def f1(weights: Sequence[float], squares: Sequence[float]) -> Estimate:
    jaccard = rate(weights, squares, counted=(TP,), against=(FP, FN))
    return F1Estimate(jaccard.value, jaccard.samples)


def delong(table: ScoreTable, squares: Sequence[float]) -> Estimate:
    """DeLong, DeLong and Clarke-Pearson (1988), from each class's placements among the other."""
    auc = ranking.roc_auc(table)
    negative, positive = float(table.negatives.sum()), float(table.positives.sum())
    negatives = ratio(negative * negative, squares[TN] + squares[FP])
    positives = ratio(positive * positive, squares[FN] + squares[TP])
    if not (negatives > 1 + 1e-9 and positives > 1 + 1e-9):
        return AucEstimate(auc, math.nan, math.nan, math.nan)
    beaten = _outranked(shares(table.negatives, negative))
    beaten_by = 1 - _outranked(shares(table.positives, positive))
    variance = its_variance = 0.0
    sides = (beaten, table.positives, positives), (beaten_by, table.negatives, negatives)
    for placements, weights, samples in sides:
        gaps = (placements - auc) ** 2
        spread = mean(gaps, weights)
        variance += spread / (samples - 1)
        its_variance += mean((gaps - spread) ** 2, weights) / samples**3
    return AucEstimate(auc, min(negatives, positives), variance, ratio(its_variance, variance**2))


def _outranked(weights: Floats) -> Floats:
    """For each row, the weight in the rows before it and half of its own."""
    upto: Floats = weights.cumsum()
    return upto - weights / 2
