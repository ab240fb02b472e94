"""The metrics that can be read from groups, and their printed table."""

import math
from collections.abc import Iterable
from typing import Any

from streameval.evaluators.printing import Layout, count, figure, name_of, or_none
from streameval.evaluators.protocol import Evaluator
from streameval.inputs.keys import Special
from streameval.inputs.values import listed
from streameval.metrics.counts import ratio
from streameval.metrics.table import find, title

# What every evaluator has is a verb, not a metric.
_VERBS = frozenset(dir(Evaluator)) - {"summary"}


def check_metric(evaluator: Evaluator, metric: str) -> None:
    if "@" in metric and hasattr(evaluator, "measure"):
        find(metric)
    elif metric in _VERBS or metric[:1] == "_" or not callable(getattr(evaluator, metric, None)):
        raise ValueError(
            f"{metric!r} is not a metric of a {evaluator.kind}: expected a name such as "
            f"{listed(evaluator.headline or ['summary'])}"
        )


def _heading(before: str, column: str) -> str:
    """A part is named only over the first of its columns."""
    part, _, name = column.rpartition("/")
    return title(name) if part == before.rpartition("/")[0] else f"{name_of(part)} {title(name)}"


def read_metric(evaluator: Any, metric: str, /, **options: Any) -> Any:
    """One that `check_metric` has passed."""
    if "@" in metric:
        return evaluator.measure(metric, **options)
    return getattr(evaluator, metric)(**options)


def mean_of(rows: Iterable[tuple[float | None, float]]) -> float:
    """The mean of those values that are defined, from pairs of a value and its weight."""
    known = [(value, weight) for value, weight in rows if value is not None and value == value]
    return ratio(math.fsum(x * w for x, w in known), math.fsum(w for _, w in known))


def group_layout(heading: str, rows: list[dict[str, Any]], notes: list[str]) -> Layout:
    """`rows` are those of `Grouped.table`."""
    metrics = list(rows[0])[2:]
    block = [["key", "samples", *map(_heading, ["", *metrics], metrics)]]
    for row in rows:
        values = [x if isinstance(x, str) else figure(or_none(x)) for x in [*row.values()][2:]]
        if row["key"] is Special.OVERFLOW:
            values = [""] * len(values)
        block.append([name_of(row["key"]), count(row["n"]), *values])
    if any("undefined" in cells[2:] for cells in block):
        notes.append("To see why a metric is undefined, print its group, as in g[key].")
    return heading, [block], notes
