"""The table of metrics. Summaries, printing, reports, `check` and the monitor all read it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from streameval.metrics import intervals, probability, ranking
from streameval.metrics.counts import FN, FP, TN, TP, CountMetrics

# Why a metric is undefined, for each thing that it may need.
REASONS = {
    "samples": "there are no samples",
    "threshold": "the scores are not probabilities, so a threshold must be named",
    "probabilities": "the scores are not probabilities",
    "positives": "no sample has the positive label",
    "negatives": "no sample has the negative label",
    "flagged": "no sample is predicted positive",
    "passed": "no sample is predicted negative",
}
TOO_LIGHT = "the weights are too small"


@dataclass(frozen=True)
class Metric:
    """`function` takes the metric's `source`: four counts, or a `ScoreTable`.

    `interval` takes the source too, and then the sum of squared weights in each confusion cell.
    """

    name: str
    title: str
    source: Literal["counts", "scores", "probabilities"]
    function: Callable[[Any], Any]
    needs: tuple[str, ...] = ()  # Keys of `REASONS`, beyond what its source needs.
    is_gain: bool = True  # Whether higher is better.
    interval: Callable[[Any, Any], intervals.Estimate] | None = None
    # With many classes it is one figure, or an average over the classes, or does not exist.
    classes: Literal["overall", "averaged"] | None = None
    classes_reason: str = TOO_LIGHT  # Why it is undefined there, though there are samples.
    is_monitored: bool = False  # Whether a monitor reports it for every period and slice.

    def all_needs(self) -> tuple[str, ...]:
        """The first of these that is not met is the reason that the metric is undefined."""
        by_source = {"counts": ("threshold",), "scores": (), "probabilities": ("probabilities",)}
        return ("samples", *by_source[self.source], *self.needs)


_BOTH = ("positives", "negatives")
_ROWS = (
    Metric(
        "accuracy",
        "accuracy",
        "counts",
        CountMetrics.accuracy,
        interval=partial(intervals.rate, counted=(TN, TP), against=(FP, FN)),
        classes="overall",
        is_monitored=True,
    ),
    Metric(
        "precision",
        "precision",
        "counts",
        CountMetrics.precision,
        ("flagged",),
        interval=partial(intervals.rate, counted=(TP,), against=(FP,)),
        classes="averaged",
        is_monitored=True,
    ),
    Metric(
        "recall",
        "recall",
        "counts",
        CountMetrics.recall,
        ("positives",),
        interval=partial(intervals.rate, counted=(TP,), against=(FN,)),
        classes="averaged",
        is_monitored=True,
    ),
    Metric(
        "f1",
        "F1",
        "counts",
        CountMetrics.f1,
        ("positives",),
        interval=intervals.f1,
        classes="averaged",
        is_monitored=True,
    ),
    Metric(
        "specificity",
        "specificity",
        "counts",
        CountMetrics.specificity,
        ("negatives",),
        interval=partial(intervals.rate, counted=(TN,), against=(FP,)),
        is_monitored=True,
    ),
    Metric(
        "fpr",
        "false positive rate",
        "counts",
        CountMetrics.fpr,
        ("negatives",),
        is_gain=False,
        interval=partial(intervals.rate, counted=(FP,), against=(TN,)),
        is_monitored=True,
    ),
    Metric(
        "balanced_accuracy",
        "balanced accuracy",
        "counts",
        CountMetrics.balanced_accuracy,
        _BOTH,
        classes="overall",
    ),
    Metric(
        "mcc",
        "MCC",
        "counts",
        CountMetrics.mcc,
        (*_BOTH, "flagged", "passed"),
        classes="overall",
        classes_reason="all labels or all predictions are of one class",
    ),
    Metric(
        "cohen_kappa",
        "Cohen's kappa",
        "counts",
        CountMetrics.cohen_kappa,
        _BOTH,
        classes="overall",
        classes_reason="all labels and predictions are of one class",
    ),
    Metric(
        "roc_auc",
        "ROC AUC",
        "scores",
        ranking.roc_auc,
        _BOTH,
        interval=intervals.delong,
        classes="averaged",
        classes_reason="all labels are of one class",
        is_monitored=True,
    ),
    Metric(
        "average_precision",
        "average precision",
        "scores",
        ranking.average_precision,
        ("positives",),
        classes="averaged",
        is_monitored=True,
    ),
    Metric("ks", "KS", "scores", ranking.ks, _BOTH),
    Metric(
        "log_loss",
        "log loss",
        "probabilities",
        probability.log_loss,
        is_gain=False,
        classes="overall",
        classes_reason=REASONS["probabilities"],
        is_monitored=True,
    ),
    Metric(
        "brier_score",
        "Brier score",
        "probabilities",
        probability.brier_score,
        is_gain=False,
        is_monitored=True,
    ),
    Metric("ece", "calibration error", "probabilities", probability.ece, is_gain=False),
)
METRICS = {metric.name: metric for metric in _ROWS}
WITH_INTERVALS = tuple(metric.name for metric in _ROWS if metric.interval)


def title(name: str) -> str:
    """What to call a metric in print. One that is not in the table is called by its name."""
    return METRICS[name].title if name in METRICS else name.replace("_", " ")
