"""The metrics of many classes as plain data, with the reason for each undefined one."""

from typing import Any

from streameval.evaluators.printing import or_none
from streameval.metrics.table import CLASS_METRICS, REASONS

OVERALL = tuple(name for name, metric in CLASS_METRICS.items() if metric.classes == "overall")
AVERAGED = tuple(name for name, metric in CLASS_METRICS.items() if metric.classes == "averaged")
MAX_MATRIX_CLASSES = 100
_UNORDERED = "the classes are words in no declared order: give it as cohen_kappa's labels"


def summarize(ev: Any, unmet: dict[str, str], *, has_scores: bool) -> dict[str, Any]:
    support = ev.support()
    summary = {
        "n": ev.n,
        "classes": list(support),
        "averages": {"macro": {}, "weighted": {}, "micro": {}},
        "per_class": [{"class": label, "support": weight} for label, weight in support.items()],
        "matrix": ev.matrix().tolist() if len(support) <= MAX_MATRIX_CLASSES else None,
        "most_confused": [
            {"true": true, "predicted": predicted, "weight": weight}
            for true, predicted, weight in ev.most_confused()
        ],
    }
    if has_scores:  # The bounds come first, since they leave the tables that the rest read.
        summary["roc_auc_bounds"] = [or_none(bound) for bound in ev.roc_auc_bounds()]
        summary["top_k_accuracy"] = {str(k): or_none(ev.top_k_accuracy(k)) for k in (2, 3, 5)}
    names = [
        name for name in OVERALL + AVERAGED if has_scores or CLASS_METRICS[name].source == "counts"
    ]
    for name in names:
        read = getattr(ev, name)
        summary[name] = or_none(read())
        if name in AVERAGED:
            # Ranking all the classes' scores together is slow, so it waits to be asked for.
            for average in [
                "macro",
                "weighted",
                *["micro"] * (CLASS_METRICS[name].source == "counts"),
            ]:
                summary["averages"][average][name] = or_none(read(average))
            for row, value in zip(summary["per_class"], read(None).values(), strict=True):
                row[name] = or_none(value)
    summary["undefined"] = {
        name: REASONS.get(
            unmet.get(CLASS_METRICS[name].source, "") if summary["n"] else "samples",
            CLASS_METRICS[name].classes_reason,
        )
        for name in names
        if summary[name] is None
    }
    if summary["cohen_kappa"] is not None and summary["linear_kappa"] is None:
        summary["undefined"] |= dict.fromkeys(["linear_kappa", "quadratic_kappa"], _UNORDERED)
    return summary
