"""The printed form of many classes."""

from typing import Any

from streameval.evaluators.classes.summary import AVERAGED, OVERALL
from streameval.evaluators.printing import (
    MAX_ROWS,
    Block,
    Layout,
    binned_notes,
    count,
    counted,
    empty_layout,
    figure,
    name_of,
    size_of,
    undefined_notes,
)
from streameval.metrics.table import is_printed, title

MAX_COLUMNS = 12


def class_layout(kind: str, summary: dict[str, Any]) -> Layout:
    n, classes = summary["n"], summary["classes"]
    if not n:
        return empty_layout(kind, summary["ignored"])
    heading = f"{kind}: {size_of(summary)}, {counted(len(classes), 'class', 'classes')}"
    notes = undefined_notes(summary["undefined"])
    notes += binned_notes("macro ROC AUC", *summary.get("roc_auc_bounds", (None, None)))
    if len(classes) > MAX_ROWS:
        notes.append(f"The {MAX_ROWS} largest classes are listed: summary() has them all.")
    if any(row["precision"] is None or row["recall"] is None for row in summary["per_class"]):
        notes.append(
            "A class has no precision until it is predicted, and no recall until it is a label."
        )
    blocks = [
        _matrix(summary),
        per_class_block(summary, "class", ["macro", "weighted"]),
        _overall(summary),
    ]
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


def per_class_block(summary: dict[str, Any], word: str, averages: list[str]) -> Block:
    """A row for each "class" or "label", and for each average."""
    metrics = [name for name in AVERAGED if name in summary]
    shown = summary[f"per_{word}"]
    if len(shown) > MAX_ROWS:
        shown = sorted(shown, key=lambda row: -row["support"])[:MAX_ROWS]
    block = [[word, "support", *map(title, metrics)]]
    for row in shown:
        values = [figure(row[name]) for name in metrics]
        block.append([name_of(row[word]), count(row["support"]), *values])
    for average in averages:
        known = summary["averages"][average]
        values = [figure(known[name]) if name in known else "" for name in metrics]
        block.append([f"{average} average", "", *values])
    return block


def _overall(summary: dict[str, Any]) -> Block:
    rows = [(title(name), summary.get(name)) for name in OVERALL if is_printed(name)]
    for k, value in summary.get("top_k_accuracy", {}).items():
        if int(k) < len(summary["classes"]):
            rows.append((f"top-{k} accuracy", value))
    return [[name, figure(value)] for name, value in rows if value is not None]
