"""The rows of the page's tables."""

import math
from typing import Any, NamedTuple

from streameval.evaluators.binary.reads import BinaryReads
from streameval.evaluators.printing import or_none
from streameval.metrics.table import (
    CLASS_METRICS,
    METRICS,
    MULTILABEL_METRICS,
    WITH_INTERVALS,
    title,
)
from streameval.report.confusion import labelled_matrix, row_shares
from streameval.wrappers.grouped import Grouped

AT_CUTS = ("precision@1%", "lift@1%", "lift@10%", "recall@fpr=1%")
_SEGMENT_COLUMNS = 5


class Measure(NamedTuple):
    """A metric and its 95% interval. What is undefined is None."""

    name: str
    value: float | None
    low: float | None = None
    high: float | None = None


def heading(metric: str) -> str:
    text = title(metric)
    return text[0].upper() + text[1:]


def _measure(ev: Any, metric: str, value: float | None) -> Measure:
    has_interval = WITH_INTERVALS if isinstance(ev, BinaryReads) else ("accuracy",)
    if value is None or metric not in has_interval:
        return Measure(metric, value)
    return Measure(metric, value, *map(or_none, ev.interval(metric)))


def metrics(ev: Any, summary: dict[str, Any]) -> dict[str, Measure]:
    """Every metric of the summary, those of the scores' order first."""
    usual = [
        "roc_auc",
        "average_precision",
        *METRICS,
        *CLASS_METRICS,
        *MULTILABEL_METRICS,
        *AT_CUTS,
    ]
    names = dict.fromkeys([*usual, *getattr(ev, "headline", ())])
    found = {name: _measure(ev, name, summary[name]) for name in names if name in summary}
    for k, value in summary.get("top_k_accuracy", {}).items():
        if int(k) < len(summary["classes"]):
            found[f"top-{k} accuracy"] = Measure(f"top-{k} accuracy", value)
    return found


def matrix(ev: Any) -> list[tuple[Any, list[tuple[float, float]]]]:
    """Each true class, with the count and the share of each of its cells."""
    classes, counts = labelled_matrix(ev)
    rows = zip(classes, counts.tolist(), row_shares(counts).tolist(), strict=True)
    return [(label, list(zip(cells, shares, strict=True))) for label, cells, shares in rows]


def segments(grouped: Grouped[Any]) -> dict[str, Any]:
    """A row for each segment. Its first metric is also drawn, on a scale from `floor` to 1."""
    template = grouped.template()
    names = sorted(template.headline, key=lambda name: name != "roc_auc")[:_SEGMENT_COLUMNS]
    rows, leads = [], []
    for row in grouped.table(*names):
        key, ev = row["key"], grouped[row["key"]]
        first, *rest = (or_none(row[name]) for name in names)
        leads.append(_measure(ev, names[0], first))
        rows.append((key, ev.n, getattr(ev, "positives", None), leads[-1], rest))
    ends = [end for lead in leads for end in (lead.value, lead.low) if end is not None]
    return {
        "names": names,
        "rows": rows,
        "means": [or_none(grouped.mean(name)) for name in names],
        "mean_reason": grouped.mean_reason(),
        "floor": math.floor(10 * min([*ends, 0.9])) / 10 if names[0] in METRICS else None,
        "has_intervals": any(lead.low is not None for lead in leads),
    }
