"""The metrics of a multilabel evaluator as plain data and in print."""

from typing import Any

from streameval.evaluators import printing
from streameval.evaluators.binary.counts import BinaryCounts
from streameval.evaluators.binary.summary import is_weighted
from streameval.evaluators.classes.layout import per_class_block
from streameval.evaluators.multilabel.counts import LabelCounts
from streameval.evaluators.printing import Layout, counted, figure, or_none
from streameval.inputs.values import Label
from streameval.metrics.counts import plain
from streameval.metrics.table import METRICS, MULTILABEL_METRICS, REASONS, SOURCE_NEEDS, title

AVERAGED = tuple(name for name, metric in METRICS.items() if metric.classes == "averaged")
_LACKING = {
    "precision": "no label is predicted",
    "roc_auc": "no label is both present and absent",
    "hamming_loss": "there are no labels",
    "log_loss": "there are no labels",
}


def summarize(
    ev: Any, counts: LabelCounts, by_label: dict[Label, BinaryCounts], met: dict[str, bool]
) -> dict[str, Any]:
    bounds = ev.roc_auc_bounds()  # First, since it leaves the tables that the rest are read from.
    n, (outcomes, weights) = ev.n, counts.by_outcome()
    rows = [{"label": label, "support": weight} for label, weight in ev.support().items()]
    averages: dict[str, Any] = {"macro": {}, "weighted": {}, "micro": {}, "samples": {}}
    for name in AVERAGED:
        read = getattr(ev, name)
        # Ranking all the labels' scores together is slow, so it waits to be asked for.
        for average in averages if METRICS[name].source == "counts" else ("macro", "weighted"):
            averages[average][name] = or_none(read(average))
        for row, value in zip(rows, read(None).values(), strict=True):
            row[name] = or_none(value)
    values = {name: or_none(getattr(ev, name)()) for name in MULTILABEL_METRICS} | averages["macro"]

    def reason(name: str) -> str:
        need = SOURCE_NEEDS[(METRICS | MULTILABEL_METRICS)[name].source] if n else "samples"
        if met.get(need, n):
            return _LACKING.get(name, "no sample has a label")
        return REASONS[need]

    return {
        "n": n,
        "ignored": ev.ignored,
        "unknown": sum(n - one.size(0) - one.size(1) for one in by_label.values()),
        "weighted": is_weighted(counts.outcomes.sums()),
        "empty": plain(float(weights[outcomes.tp + outcomes.fp + outcomes.fn == 0].sum())),
        "labels": list(by_label),
        **values,
        "roc_auc_bounds": [or_none(bound) for bound in bounds],
        "averages": averages,
        "per_label": rows,
        "undefined": {name: reason(name) for name, value in values.items() if value is None},
    }


def notes_on(summary: dict[str, Any]) -> list[str]:
    """What the figures leave out, or count in a way that may surprise."""
    notes = []
    if summary["unknown"]:
        notes.append(f"Unknown entries are left out: {summary['unknown']:,}.")
    if summary["empty"] and summary["averages"]["samples"]["f1"] is not None:
        notes.append(
            "Samples with no label and no prediction count as 0 in the samples average: "
            f"{printing.count(summary['empty'])}{' by weight' * summary['weighted']}."
        )
    return notes


def multilabel_layout(summary: dict[str, Any]) -> Layout:
    kind, labels = "MultilabelEvaluator", len(summary["labels"])
    if not summary["n"]:
        return printing.empty_layout(kind, summary["ignored"])
    heading = f"{kind}: {printing.size_of(summary)}, {counted(labels, 'label', 'labels')}"
    notes = printing.undefined_notes(summary["undefined"]) + notes_on(summary)
    notes += printing.binned_notes("macro ROC AUC", *summary["roc_auc_bounds"])
    if labels > printing.MAX_ROWS:
        notes.append(f"The {printing.MAX_ROWS} largest labels are listed: summary() has them all.")
    overall = [[title(x), figure(summary[x])] for x in MULTILABEL_METRICS if summary[x] is not None]
    by_label = per_class_block(summary, "label", list(summary["averages"]))
    return heading, [block for block in (by_label, overall) if block], notes
