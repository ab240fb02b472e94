"""The layout of the printed forms of many classes, and of groups."""

from typing import Any

from streameval.accumulators.classes.summary import BY_COUNTS, BY_SCORES, OVERALL
from streameval.accumulators.printing import (
    Block,
    binary_layout,
    count,
    figure,
    title,
    undefined_notes,
)

Layout = tuple[str, list[Block], list[str]]

MAX_COLUMNS = 12
MAX_ROWS = 30


def name_of(label: Any) -> str:
    """A label or a key as text that cannot steer a terminal or break a table."""
    if isinstance(label, tuple):
        return ", ".join(map(name_of, label))
    text = "(missing)" if label is None else str(label)
    is_lookalike = isinstance(label, str) and text in ("(missing)", "(overflow)", "(total)")
    if is_lookalike or not (text and text.isprintable() and text == text.strip()):
        text = repr(text)
    return text if len(text) <= 60 else f"{text[:38]}…{text[-21:]}"


def counted(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def class_layout(kind: str, summary: dict[str, Any]) -> Layout:
    n, classes = summary["n"], summary["classes"]
    if not n:
        return f"{kind}: no samples yet, so every metric is undefined", [], []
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
    metrics = [name for name in BY_COUNTS + BY_SCORES if name in summary]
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
    rows = [(title(name), summary.get(name)) for name in (*OVERALL, "log_loss")]
    for k, value in summary.get("top_k_accuracy", {}).items():
        if int(k) < len(summary["classes"]):
            rows.append((f"top-{k} accuracy", value))
    return [[name, figure(value)] for name, value in rows if value is not None]


def one_vs_rest_layout(label: Any, summary: dict[str, Any]) -> Layout:
    heading, blocks, notes = binary_layout(summary)
    name, cells = name_of(label), summary["confusion"]
    if summary["n"]:
        matrix = [
            ["by top score", f"predicted {name}", "predicted other"],
            [name, count(cells["tp"]), count(cells["fn"])],
            ["other", count(cells["fp"]), count(cells["tn"])],
        ]
        blocks = [matrix, *blocks]
    return f"{name} against the rest:{heading.partition(':')[2]}", blocks, notes


def group_layout(heading: str, rows: list[dict[str, Any]], notes: list[str]) -> Layout:
    """`rows` are those of `Grouped.table`."""
    metrics = list(rows[0])[2:]
    block = [["key", "samples", *map(title, metrics)]]
    for row in rows:
        block.append([name_of(row["key"]), count(row["n"]), *(figure(row[x]) for x in metrics)])
    return heading, [block], notes
