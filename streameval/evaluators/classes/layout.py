"""The printed form of many classes."""

from typing import Any

from streameval.evaluators.classes.summary import AVERAGED, OVERALL
from streameval.evaluators.printing import (
    MAX_ROWS,
    Block,
    Layout,
    count,
    counted,
    empty_layout,
    figure,
    name_of,
    undefined_notes,
)
from streameval.metrics.table import is_printed, title

MAX_COLUMNS = 12


def class_layout(kind: str, summary: dict[str, Any]) -> Layout:
    n, classes = summary["n"], summary["classes"]
    if not n:
        return empty_layout(kind)
    heading = (
        f"{kind}: {counted(n, 'sample', 'samples')}, {counted(len(classes), 'class', 'classes')}"
    )
    notes = undefined_notes(summary["undefined"])
    low, high = summary.get("roc_auc_bounds", (None, None))
    if low is not None and high - low > 1e-6:
        notes.append(f"Scores are binned: the exact macro ROC AUC is from {low:.6f} to {high:.6f}.")
    if len(classes) > MAX_ROWS:
        notes.append(f"The {MAX_ROWS} largest classes are listed: summary() has them all.")
    if any(row["precision"] is None or row["recall"] is None for row in summary["per_class"]):
        notes.append(
            "A class has no precision until it is predicted, and no recall until it is a label."
        )
    blocks = [_matrix(summary), _per_class(summary), _overall(summary)]
    return heading, [block for block in blocks if len(block) > 1], notes


def _matrix(summary: dict[str, Any]) -> Block:
    if len(summary["classes"]) > MAX_COLUMNS:
        return [["most confused", "predicted", "count"]] + [
            [name_of(cell["true"]), name_of(cell["predicted"]), count(cell["weight"])]
            for cell in summary["most_confused"]
        ]
    names = list(map(name_of, summary["classes"]))
    rows = [[name, *map(count, row)] for name, row in zip(names, summary["matrix"], strict=True)]
    return [["true \\ predicted", *names], *rows]


def _per_class(summary: dict[str, Any]) -> Block:
    metrics = [name for name in AVERAGED if name in summary]
    shown = summary["per_class"]
    if len(shown) > MAX_ROWS:
        shown = sorted(shown, key=lambda row: -row["support"])[:MAX_ROWS]
    block = [["class", "support", *map(title, metrics)]]
    for row in shown:
        values = [figure(row[name]) for name in metrics]
        block.append([name_of(row["class"]), count(row["support"]), *values])
    for average in "macro", "weighted":
        values = [figure(summary["averages"][average][name]) for name in metrics]
        block.append([f"{average} average", "", *values])
    return block


def _overall(summary: dict[str, Any]) -> Block:
    rows = [(title(name), summary.get(name)) for name in OVERALL if is_printed(name)]
    for k, value in summary.get("top_k_accuracy", {}).items():
        if int(k) < len(summary["classes"]):
            rows.append((f"top-{k} accuracy", value))
    return [[name, figure(value)] for name, value in rows if value is not None]
