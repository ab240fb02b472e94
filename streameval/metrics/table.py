"""The table of metrics. Summaries, printing, reports, `check` and the monitor all read it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from streameval.metrics import intervals, probability, ranking
from streameval.metrics.counts import FN, FP, TN, TP, CountMetrics, ratio

# Why a metric is undefined, for each thing that it may need.
REASONS = {
    "samples": "there are no samples",
    "threshold": "the scores are not probabilities, so a threshold must be named",
    "probabilities": "the scores are not probabilities (for logits, set logits=True)",
    "ranking": "the class scores are not probabilities (set logits=True for a softmax, or "
    "logits=False to rank them as they are)",
    "distribution": "the scores of a sample's classes sum to well over 1",
    "positives": "no sample has the positive label",
    "negatives": "no sample has the negative label",
    "flagged": "no sample is predicted positive",
    "passed": "no sample is predicted negative",
    "false_alarms": "there is no false positive",
    "true_negatives": "there is no true negative",
}
SOURCE_NEEDS = {"counts": "threshold", "scores": "ranking", "probabilities": "probabilities"}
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
    is_gain: bool | None = True  # Whether higher is better, or None if neither way is.
    interval: Callable[[Any, Any], intervals.Estimate] | None = None
    # With many classes it is one figure, or an average over the classes, or does not exist.
    classes: Literal["overall", "averaged"] | None = None
    classes_reason: str = TOO_LIGHT  # Why it is undefined there, though there are samples.
    is_monitored: bool = False  # Whether a monitor reports it for every period and slice.
    is_printed: bool = True  # If not, it is still in summaries and reports.
    top: float | None = None  # If given, its counts are ``confusion(top=top)``.

    def all_needs(self) -> tuple[str, ...]:
        """The first of these that is not met is the reason that the metric is undefined."""
        if self.top is not None:
            return ("samples", "ranking", *(need for need in self.needs if need in _BOTH))
        return ("samples", SOURCE_NEEDS[self.source], *self.needs)


def _error_rate(counts: Any) -> Any:
    wrong = counts.fp + counts.fn
    return ratio(wrong, wrong + counts.tp + counts.tn)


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
        "iou",
        "IoU",
        "counts",
        CountMetrics.iou,
        ("positives",),
        interval=partial(intervals.rate, counted=(TP,), against=(FP, FN)),
        classes="averaged",
        is_printed=False,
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
    Metric("lift", "lift", "counts", CountMetrics.lift, ("positives", "flagged"), is_printed=False),
    Metric(
        "positive_likelihood_ratio",
        "positive likelihood ratio",
        "counts",
        CountMetrics.positive_likelihood_ratio,
        (*_BOTH, "false_alarms"),
        is_printed=False,
    ),
    Metric(
        "negative_likelihood_ratio",
        "negative likelihood ratio",
        "counts",
        CountMetrics.negative_likelihood_ratio,
        (*_BOTH, "true_negatives"),
        is_gain=False,
        is_printed=False,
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
    Metric("gini", "Gini", "scores", ranking.gini, _BOTH, is_printed=False),
    Metric(
        "log_loss",
        "log loss",
        "probabilities",
        probability.log_loss,
        is_gain=False,
        classes="overall",
        is_monitored=True,
    ),
    Metric(
        "brier_score",
        "Brier score",
        "probabilities",
        probability.brier_score,
        is_gain=False,
        classes="overall",
        is_monitored=True,
    ),
    Metric(
        "ece",
        "calibration error",
        "probabilities",
        probability.ece,
        is_gain=False,
        classes="overall",
        classes_reason="version 0.1 stored some samples without their top score, or a reverted "
        "sample outweighed the rest a billion times",
    ),
    Metric(
        "normalized_entropy",
        "normalised entropy",
        "probabilities",
        probability.normalized_entropy,
        _BOTH,
        is_gain=False,
        is_printed=False,
    ),
    Metric(
        "calibration_ratio",
        "calibration ratio",
        "probabilities",
        probability.calibration_ratio,
        ("positives",),
        is_gain=None,
        is_printed=False,
    ),
)
METRICS = {metric.name: metric for metric in _ROWS}
WITH_INTERVALS = tuple(metric.name for metric in _ROWS if metric.interval)
# With two classes, a weighted kappa is the plain one.
CLASS_METRICS = {metric.name: metric for metric in _ROWS if metric.classes} | {
    name: replace(METRICS["cohen_kappa"], name=name, title=name.replace("_", " "), is_printed=False)
    for name in ("linear_kappa", "quadratic_kappa")
}
# What a multilabel evaluator has besides the metrics that it averages over its labels.
MULTILABEL_METRICS = {
    "subset_accuracy": replace(
        METRICS["accuracy"], name="subset_accuracy", title="subset accuracy"
    ),
    "hamming_loss": Metric("hamming_loss", "Hamming loss", "counts", _error_rate, is_gain=False),
    "log_loss": METRICS["log_loss"],
}

_AT = re.compile(r"(\w+)@(fpr=)?(\d*\.?\d+(?:[eE]-\d+)?)(%?)")


def find(name: str) -> Metric:
    """A binary metric, or one at a cut: "precision@500", "lift@1%" or "recall@fpr=0.001"."""
    if name in METRICS:
        return METRICS[name]
    match = _AT.fullmatch(name)
    base, is_fpr, digits, percent = match.groups() if match else ("",) * 4
    if base not in METRICS or METRICS[base].source != "counts" or (is_fpr and base != "recall"):
        raise ValueError(
            f"there is no metric {name!r}: expected {', '.join(METRICS)}; a metric of the counts "
            "among the top scores, as in precision@500 or lift@1%; or recall@fpr=0.001"
        )
    cut = float(digits) / 100 if percent else int(digits) if digits.isdigit() else float(digits)
    if is_fpr:
        function = partial(ranking.recall_at_fpr, max_fpr=cut)
        return Metric(name, f"recall at {100 * cut:g}% FPR", "scores", function, _BOTH)
    among = f"{cut:,}" if isinstance(cut, int) else f"{100 * cut:g}%"
    metric = METRICS[base]
    return replace(metric, name=name, title=f"{metric.title} in the top {among}", top=cut)


def title(name: str) -> str:
    """What to call a metric in print. One that is not in the table is called by its name."""
    metric = find(name) if "@" in name else METRICS.get(name) or MULTILABEL_METRICS.get(name)
    return metric.title if metric else name.replace("_", " ")


def is_printed(name: str) -> bool:
    metric = METRICS.get(name) or CLASS_METRICS.get(name)
    return metric is None or metric.is_printed
