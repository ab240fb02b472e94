"""The metrics that can be read from groups, and their printed table."""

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
            f"{listed(evaluator.headline or ['summary'])}"
        )


def _heading(column: str) -> str:
    part, _, name = column.rpartition("/")
    return f"{name_of(part)} {title(name)}" if part else title(name)


def group_layout(heading: str, rows: list[dict[str, Any]], notes: list[str]) -> Layout:
    """`rows` are those of `Grouped.table`."""
    metrics = list(rows[0])[2:]
    block = [["key", "samples", *map(_heading, metrics)]]
    for row in rows:
        values = [x if isinstance(x, str) else figure(or_none(x)) for x in [*row.values()][2:]]
        block.append([name_of(row["key"]), count(row["n"]), *values])
    if any("undefined" in cells[2:] for cells in block):
        notes.append("To see why a metric is undefined, print its group, as in g[key].")
    return heading, [block], notes
