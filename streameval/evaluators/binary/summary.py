"""The metrics of two classes as plain data and in print, with the reason for each undefined one."""

import math
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from streameval.evaluators import printing
from streameval.evaluators.printing import Block, Layout, count, figure, or_none
from streameval.metrics.counts import FN, ratio
from streameval.metrics.table import METRICS, REASONS, TOO_LIGHT, Metric, find

if TYPE_CHECKING:
    from streameval.evaluators.binary.reads import BinaryReads


def is_weighted(sums: dict[str, Any]) -> bool:
    """Whether any of the samples behind `BinaryCounts.sums` has a weight other than 1."""
    return not sums["samples"] == sums["weights"] == sums["squares"]


def summarize(
    ev: "BinaryReads", more: Iterable[str], are_probabilities: bool, sums: dict[str, Any]
) -> dict[str, Any]:
    bounds = ev.roc_auc_bounds()  # First, since it leaves the table that the rest are read from.
    n, positives, counts = ev.n, ev.positives, ev.confusion()
    metrics = [*METRICS.values(), *map(find, more)]
    values = {metric.name: or_none(ev.measure(metric.name)) for metric in metrics}
    met = {
        "samples": n,
        "threshold": not math.isnan(counts.tp),
        "probabilities": are_probabilities,
        "ranking": ev.logits is not None,
        "positives": positives,
        "negatives": n - positives,
        "flagged": counts.tp + counts.fp,
        "passed": counts.tn + counts.fn,
        "false_alarms": counts.fp,
        "true_negatives": counts.tn,
    }

    def reason(metric: Metric) -> str:
        other = TOO_LIGHT if metric.top is None else "the counts at that cut give 0/0"
        return next((REASONS[need] for need in metric.all_needs() if not met[need]), other)

    return {
        "n": n,
        "ignored": ev.ignored,
        "weighted": is_weighted(sums),
        "positives": positives,
        "positive_share": or_none(ratio(sum(sums["weights"][FN:]), sum(sums["weights"]))),
        "threshold": or_none(counts.threshold),
        "confusion": {name: or_none(value) for name, value in asdict(counts).items()},
        **values,
        "roc_auc_bounds": [or_none(bound) for bound in bounds],
        "undefined": {one.name: reason(one) for one in metrics if values[one.name] is None},
    }


def binary_layout(name: str, summary: dict[str, Any], matrix: Block | None = None) -> Layout:
    """`matrix` stands in for the counts at the threshold."""
    n, positives, cells = summary["n"], summary["positives"], summary["confusion"]
    if not n:
        return printing.empty_layout(name, summary["ignored"])
    if cells["threshold"] is not None or (matrix is None and cells["tp"] is not None):
        cut = "varies" if cells["threshold"] is None else f"{cells['threshold']:g}"
        matrix = [
            [f"threshold {cut}", "predicted positive", "predicted negative"],
            ["positive", count(cells["tp"]), count(cells["fn"])],
            ["negative", count(cells["fp"]), count(cells["tn"])],
        ]
    by_counts, by_scores = (
        [
            [metric.title.ljust(19), figure(summary[metric.name]).rjust(7)]
            for metric in METRICS.values()
            if metric.is_printed
            and (metric.source == "counts") == is_counted
            and summary[metric.name] is not None
        ]
        for is_counted in (True, False)
    )
    notes = printing.binned_notes("ROC AUC", *summary["roc_auc_bounds"])
    notes += printing.undefined_notes(summary["undefined"])
    share = f"{100 * summary['positive_share']:.3g}%" + " by weight" * summary["weighted"]
    heading = f"{name}: {printing.size_of(summary)}, {positives:,} positive ({share})"
    blocks = [block for block in (matrix, by_counts, by_scores) if block]
    return heading, blocks, notes
