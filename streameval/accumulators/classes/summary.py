"""The metrics of many classes as plain data, with the reason for each undefined one."""

from typing import Any

from streameval.accumulators.binary.summary import or_none

OVERALL = ("accuracy", "balanced_accuracy", "mcc", "cohen_kappa")
BY_COUNTS = ("precision", "recall", "f1")
BY_SCORES = ("roc_auc", "average_precision")
MAX_MATRIX_CLASSES = 100

_REASONS = {
    "mcc": "all labels or all predictions are of one class",
    "cohen_kappa": "all labels and predictions are of one class",
    "roc_auc": "all labels are of one class",
    "log_loss": "the scores are not probabilities",
}


def summarize_classes(ev: Any) -> dict[str, Any]:
    support = ev.support()
    is_small = len(support) <= MAX_MATRIX_CLASSES
    summary = {
        "n": ev.n,
        "classes": list(support),
        **{name: or_none(getattr(ev, name)()) for name in OVERALL},
        "averages": {"macro": {}, "weighted": {}, "micro": {}},
        "per_class": [{"class": label, "support": weight} for label, weight in support.items()],
        "matrix": ev.matrix().tolist() if is_small else None,
        "most_confused": [
            {"true": true, "predicted": predicted, "weight": weight}
            for true, predicted, weight in ev.most_confused()
        ],
    }
    _add_averaged(summary, ev, BY_COUNTS, ("macro", "weighted", "micro"))
    return _with_reasons(summary)


def summarize_scores(ev: Any) -> dict[str, Any]:
    summary = summarize_classes(ev)
    _add_averaged(summary, ev, BY_SCORES, ("macro", "weighted"))
    summary["roc_auc_bounds"] = [or_none(bound) for bound in ev.roc_auc_bounds()]
    summary["log_loss"] = or_none(ev.log_loss())
    summary["top_k_accuracy"] = {str(k): or_none(ev.top_k_accuracy(k)) for k in (2, 3, 5)}
    return _with_reasons(summary)


def _add_averaged(
    summary: dict[str, Any], ev: Any, names: tuple[str, ...], averages: tuple[str, ...]
) -> None:
    for name in names:
        read = getattr(ev, name)
        for average in averages:
            summary["averages"][average][name] = or_none(read(average))
        summary[name] = summary["averages"]["macro"][name]
        for row, value in zip(summary["per_class"], read(None).values(), strict=True):
            row[name] = or_none(value)


def _with_reasons(summary: dict[str, Any]) -> dict[str, Any]:
    summary.pop("undefined", None)
    summary["undefined"] = {
        name: _REASONS.get(name, "the weights are too small")
        if summary["n"]
        else "there are no samples"
        for name, value in summary.items()
        if value is None and name != "matrix"
    }
    return summary
