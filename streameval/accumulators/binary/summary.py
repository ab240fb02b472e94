"""A binary evaluator's metrics as plain data, with the reason for each undefined one."""

import math
from dataclasses import asdict
from typing import Any

# For each metric, what it needs; the first need that is not met is the reason it is undefined.
_NEEDS = {
    "accuracy": ("threshold",),
    "precision": ("threshold", "flagged"),
    "recall": ("threshold", "positives"),
    "f1": ("threshold", "positives"),
    "specificity": ("threshold", "negatives"),
    "fpr": ("threshold", "negatives"),
    "balanced_accuracy": ("threshold", "positives", "negatives"),
    "mcc": ("threshold", "positives", "negatives", "flagged", "passed"),
    "cohen_kappa": ("threshold", "positives", "negatives"),
    "roc_auc": ("positives", "negatives"),
    "average_precision": ("positives",),
    "ks": ("positives", "negatives"),
    "log_loss": ("probabilities",),
    "brier_score": ("probabilities",),
    "ece": ("probabilities",),
}
METRICS = tuple(_NEEDS)

_REASONS = {
    "samples": "there are no samples",
    "threshold": "the scores are not probabilities, so a threshold must be named",
    "probabilities": "the scores are not probabilities",
    "positives": "no sample has the positive label",
    "negatives": "no sample has the negative label",
    "flagged": "no sample is predicted positive",
    "passed": "no sample is predicted negative",
}


def or_none(value: float) -> float | None:
    """JSON has no NaN."""
    return None if math.isnan(value) else value


def summarize(ev: Any, *, are_probabilities: bool) -> dict[str, Any]:
    bounds = ev.roc_auc_bounds()  # First, since it leaves the table that the rest are read from.
    n, positives, counts = ev.n, ev.positives, ev.confusion()
    values = {name: or_none(getattr(ev, name)()) for name in METRICS}
    met = {
        "samples": n,
        "threshold": not math.isnan(counts.tp),
        "probabilities": are_probabilities,
        "positives": positives,
        "negatives": n - positives,
        "flagged": counts.tp + counts.fp,
        "passed": counts.tn + counts.fn,
    }

    def reason(name: str) -> str:
        unmet = (_REASONS[need] for need in ("samples", *_NEEDS[name]) if not met[need])
        return next(unmet, "the weights are too small")

    return {
        "n": n,
        "positives": positives,
        "threshold": or_none(counts.threshold),
        "confusion": {name: or_none(value) for name, value in asdict(counts).items()},
        **values,
        "roc_auc_bounds": [or_none(bound) for bound in bounds],
        "undefined": {name: reason(name) for name, value in values.items() if value is None},
    }
