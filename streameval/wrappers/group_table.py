"""The metrics that can be read from groups, and their printed table."""

import math
from typing import Any

from streameval.evaluators.printing import Layout, count, figure, name_of, or_none
from streameval.evaluators.protocol import Evaluator
from streameval.inputs.values import listed
from streameval.metrics.table import title

# What every evaluator has is a verb, not a metric.
_VERBS = frozenset(dir(Evaluator)) - {"summary"}


def check_metric(evaluator: Evaluator, metric: str) -> None:
    if metric in _VERBS or metric[:1] == "_" or not callable(getattr(evaluator, metric, None)):
        raise ValueError(
            f"{metric!r} is not a metric of a {evaluator.kind}: expected a name such as "
            f"{listed(evaluator.headline)}"
        )


def group_layout(heading: str, rows: list[dict[str, Any]], notes: list[str]) -> Layout:
    """`rows` are those of `Grouped.table`."""
    metrics = list(rows[0])[2:]
    block = [["key", "samples", *map(title, metrics)]]
    for row in rows:
        values = [figure(or_none(row[metric])) for metric in metrics]
        block.append([name_of(row["key"]), count(row["n"]), *values])
    if any(math.isnan(row[metric]) for row in rows for metric in metrics):
        notes.append("To see why a metric is undefined, print its group, as in g[key].")
    return heading, [block], notes
