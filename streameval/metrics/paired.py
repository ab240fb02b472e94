"""The sampling error of a difference between two models on the same samples.

Each sample has an *influence* on a model's metric: how far a little more of it would move that.
The variance of a difference is the sum of the squared differences in influence.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from streameval.metrics import intervals
from streameval.metrics.counts import Confusions, ratio
from streameval.metrics.logits import as_probabilities, sigmoid
from streameval.metrics.scores import Floats, Ints, ScoreTable
from streameval.metrics.sums import loss_of_score
from streameval.metrics.table import Metric

# With fewer samples than this to go by, the variance allows for those that are yet to be seen.
ENOUGH = 20
_FLOAT_ERROR = 1e-14
_STEP = 1e-40


class Pairs(NamedTuple):
    """The rows of a joint table. `cells` and `scores` have a row for each of the two models."""

    cells: Ints
    scores: Floats
    samples: Floats
    weights: Floats  # As shares of the total.
    squares: Floats

    @classmethod
    def of(cls, rows: Floats) -> "Pairs":
        columns = np.ascontiguousarray(rows.T)
        kinds, total = columns[0].astype(np.int64), columns[4].sum()
        cells = np.array([kinds >> 1, (kinds >> 1 & 2) | (kinds & 1)])
        return cls(cells, columns[1:3], columns[3], columns[4] / total, columns[5] / total / total)

    @property
    def sides(self) -> Ints:
        sides: Ints = self.cells[0] >> 1
        return sides

    def size(self, chosen: np.ndarray) -> float:
        """The effective number of samples in some rows."""
        squares = float((self.squares * chosen).sum())
        return float((self.weights * chosen).sum()) ** 2 / squares if squares else 0.0

    def by_side(self, values: Floats) -> Floats:
        return np.bincount(self.sides, values, 2).astype(np.float64)

    def spread(self, values: Floats, chosen: np.ndarray) -> float:
        """The variance of the weighted mean of `values` in some rows."""
        size, weights = self.size(chosen), self.weights * chosen
        if size <= 1 + 1e-9:
            return math.nan
        gaps = (values - (values * weights).sum() / weights.sum()) / weights.sum()
        return float((gaps**2 * self.squares * chosen).sum()) * size / (size - 1)


class Noise(NamedTuple):
    """A difference's `variance`, and what is needed to tell how well that is known."""

    variance: float
    differs: np.ndarray  # The rows on which the models disagree in a way that counts.
    effects: Floats  # By side: how far a whole disagreement moves the metric, for its weight.


def of_counts(pairs: Pairs, metric: Metric) -> Noise:
    """The delta method. A step along the imaginary axis gives a formula's exact derivatives."""
    slopes = []
    for cells in pairs.cells:
        stepped = np.bincount(cells, pairs.weights, 4)[:, None] + 1j * _STEP * np.eye(4)
        slopes.append(metric.function(Confusions(*stepped)).imag / _STEP)
    gaps = slopes[1][pairs.cells[1]] - slopes[0][pairs.cells[0]]
    effects = np.abs(np.diff(np.reshape(slopes, (2, 2, 2)))).max(axis=(0, 2))
    differs = (pairs.cells[0] != pairs.cells[1]) & (effects > 0)[pairs.sides]
    return Noise(float((gaps**2 * pairs.squares).sum()), differs, effects)


def of_losses(pairs: Pairs, metric: Metric, logits: list[bool]) -> Noise:
    """The paired t-test's, from each model's loss in each row."""
    first, second = map(partial(_losses, metric, pairs.sides), pairs.scores, logits)
    return Noise(pairs.spread(second - first, pairs.samples > 0), first != second, np.ones(2))


def _losses(metric: Metric, sides: Ints, scores: Floats, are_logits: bool) -> Floats:
    given: Floats = np.where(sides, scores, (not are_logits) - scores)  # To the true label.
    if metric.name == "brier_score":
        return (1 - (sigmoid(given) if are_logits else given.clip(0, 1))) ** 2
    return np.array([loss_of_score(score, are_logits) for score in given.tolist()])


def worst_loss(table: ScoreTable, metric: Metric) -> float:
    """The mean loss if every sample were at the worse end of its bin."""
    held = table.log_odds or table
    none = np.zeros(len(held.scores))
    ends = np.append(held.tops(np.arange(len(none))), held.thresholds)
    worst = ScoreTable(ends, ends, np.append(held.negatives, none), np.append(none, held.positives))
    return float(metric.function(worst if held is table else as_probabilities(worst)))


def of_auc(pairs: Pairs, first: ScoreTable, second: ScoreTable) -> Noise:
    """DeLong, DeLong and Clarke-Pearson (1988), with placements from each model's own table."""
    sides = pairs.sides
    gaps = _placements(second, pairs.scores[1], sides) - _placements(first, pairs.scores[0], sides)
    variance = pairs.spread(gaps, sides == 0) + pairs.spread(gaps, sides == 1)
    return Noise(variance, pairs.scores[0] != pairs.scores[1], 1 / pairs.by_side(pairs.weights))


def _placements(table: ScoreTable, scores: Floats, sides: Ints) -> Floats:
    """The share of the other class that is below each score. A bin's weight is spread evenly."""
    table = table.log_odds or table
    rows = np.maximum(table.thresholds.searchsorted(scores, "right") - 1, 0)
    lows, tops = table.thresholds[rows], table.tops(rows)
    within = np.where(tops > lows, ((scores - lows) / (tops - lows)).clip(0, 1), 0.5)
    others = np.array([table.positives, table.negatives])
    others /= others.sum(axis=1, keepdims=True)
    placements: Floats = others.cumsum(axis=1)[sides, rows] - (1 - within) * others[sides, rows]
    return placements


def samples_for(pairs: Pairs, metric: Metric, is_binary: bool) -> float:
    """The effective size of the scarcest thing that a metric rests on."""
    sides = {"negatives": pairs.sides == 0, "positives": pairs.sides == 1}
    if not is_binary:  # Then every sample is on the positive side.
        return pairs.size(sides["positives"])
    scarce = [sides[need] for need in metric.needs if need in sides] or list(sides.values())
    if "flagged" in metric.needs:
        scarce += list(pairs.cells & 1)
    return min(map(pairs.size, scarce))


@dataclass(frozen=True)
class Difference:
    """A difference that is from `least` to `most` before the scores are rounded."""

    least: float
    most: float
    error: float  # The standard error, widened if there is little to go by.
    samples: float

    @classmethod
    def of(
        cls, bounds: tuple[float, float], pairs: Pairs, noise: Noise, samples: float
    ) -> "Difference":
        unseen = max(ENOUGH - min(samples, pairs.size(noise.differs)), 0)
        typical = ratio(pairs.by_side(pairs.squares), pairs.by_side(pairs.weights))
        effect = np.nan_to_num(noise.effects * typical).max()
        error = math.sqrt(noise.variance + unseen * effect**2) if effect else math.nan
        return cls(bounds[0] - _FLOAT_ERROR, bounds[1] + _FLOAT_ERROR, error, samples)

    def interval(self, level: float, anytime: bool) -> tuple[float, float]:
        reach = intervals.multiplier(level, self.samples, anytime) * self.error
        return self.least - reach, self.most + reach

    def p_value(self, anytime: bool) -> float:
        gap = max(self.least, -self.most, 0.0)
        return intervals.p_value(gap / max(self.error, _STEP), self.samples, anytime)
