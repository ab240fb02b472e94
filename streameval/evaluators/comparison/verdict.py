"""The paired test of one metric between two models."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from streameval.evaluators.binary.reads import BinaryReads
from streameval.metrics import intervals, paired
from streameval.metrics.paired import Difference, Noise, Pairs
from streameval.metrics.table import METRICS, Metric

# The metrics that have a test, for each kind of model. The first is the one to look at first.
TESTED = {
    "BinaryEvaluator": (
        *("roc_auc", "accuracy", "precision", "recall", "specificity", "f1"),
        *("log_loss", "brier_score"),
    ),
    "MulticlassEvaluator": ("accuracy", "log_loss"),
    "ConfusionMatrix": ("accuracy",),
}
BETTER, WORSE, UNKNOWN = "better", "worse", "not yet known"


@dataclass(frozen=True)
class Verdict:
    """How far `model` is above `baseline` in a metric. `winner` is a name, or None if not known.

    The interval and the p-value allow for rounded scores, and for every challenger that there is.
    """

    metric: str
    model: str
    baseline: str
    anytime: bool
    difference: float = math.nan
    low: float = math.nan
    high: float = math.nan
    standard_error: float = math.nan
    p_value: float = math.nan
    winner: str | None = None


def paired_test(
    metric: Metric,
    models: dict[str, Any],
    pairs: Pairs,
    *,
    level: float,
    anytime: bool,
    challengers: int,
) -> Verdict:
    """`models` are the baseline and one challenger. Bonferroni's rule shares out the level."""
    intervals.check_level(level)
    (baseline, first), (model, second) = models.items()
    values = getattr(first, metric.name)(), getattr(second, metric.name)()
    if math.isnan(difference := values[1] - values[0]):
        return Verdict(metric.name, model, baseline, anytime)
    ours, theirs = _bounds(metric, first, values[0]), _bounds(metric, second, values[1])
    with np.errstate(all="ignore"):
        noise = _noise(metric, pairs, first, second)
        samples = paired.samples_for(pairs, metric, isinstance(first, BinaryReads))
        found = Difference.of((theirs[0] - ours[1], theirs[1] - ours[0]), pairs, noise, samples)
    low, high = found.interval(1 - (1 - level) / challengers, anytime)
    if metric is not METRICS["log_loss"]:  # The others are shares.
        low, high = max(low, -1.0), min(high, 1.0)
    p_value = math.nan if math.isnan(low) else min(found.p_value(anytime) * challengers, 1.0)
    winner = None
    if low > 0 or high < 0:
        winner = model if (low > 0) == metric.is_gain else baseline
    error = math.sqrt(noise.variance)
    return Verdict(
        metric.name, model, baseline, anytime, difference, low, high, error, p_value, winner
    )


def _noise(metric: Metric, pairs: Pairs, first: Any, second: Any) -> Noise:
    if metric.source == "counts":
        return paired.of_counts(pairs, metric)
    if metric is METRICS["roc_auc"]:
        return paired.of_auc(pairs, first.score_table(), second.score_table())
    return paired.of_losses(pairs, metric, [bool(first.logits), bool(second.logits)])


def _bounds(metric: Metric, model: Any, value: float) -> tuple[float, float]:
    """Limits for what the metric would be if no score had been rounded."""
    if metric.source == "counts" or not isinstance(model, BinaryReads):
        return value, value
    if metric is METRICS["roc_auc"]:
        return model.roc_auc_bounds()
    # A loss is convex, so it changes less towards the better end of a bin.
    error = abs(paired.worst_loss(model.score_table(), metric) - value)
    return value - error, value + error
