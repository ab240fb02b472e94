"""Printed forms: the same blocks of rows as aligned text, or as HTML for notebooks."""

import html
import textwrap
from collections.abc import Sequence
from typing import Any

from streameval.accumulators.binary.summary import METRICS

Block = Sequence[Sequence[str]]

TITLES = {
    "f1": "F1",
    "fpr": "false positive rate",
    "mcc": "MCC",
    "cohen_kappa": "Cohen's kappa",
    "roc_auc": "ROC AUC",
    "ks": "KS",
    "brier_score": "Brier score",
    "ece": "calibration error",
}


def title(metric: str) -> str:
    return TITLES.get(metric, metric.replace("_", " "))


def figure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.4f}"


def count(value: float) -> str:
    return f"{int(value):,}" if value == int(value) and value < 1e15 else f"{value:,.6g}"


def as_text(heading: str, blocks: Sequence[Block], notes: Sequence[str] = ()) -> str:
    """Each block's first column is aligned left and the others right."""
    paragraphs = [heading]
    for block in blocks:
        first, *rest = (max(map(len, column)) for column in zip(*block, strict=True))
        lines = ([row[0].ljust(first), *map(str.rjust, row[1:], rest)] for row in block)
        paragraphs.append("\n".join(f"  {'   '.join(line)}".rstrip() for line in lines))
    if notes:
        paragraphs.append(
            "\n".join(
                textwrap.fill(note, 88, initial_indent="  ", subsequent_indent="    ")
                for note in notes
            )
        )
    return "\n\n".join(paragraphs)


def as_html(heading: str, blocks: Sequence[Block], notes: Sequence[str] = ()) -> str:
    def row(cells: Sequence[str]) -> str:
        name, *values = map(html.escape, cells)
        data = "".join(f'<td style="text-align:right">{value}</td>' for value in values)
        return f'<tr><th style="text-align:left">{name}</th>{data}</tr>'

    tables = "".join(f"<table>{''.join(map(row, block))}</table>" for block in blocks)
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'  # Or a notebook reads "$5-$10" as a formula.
        f"<p><strong>{html.escape(heading)}</strong></p>"
        f'<div style="display:flex;flex-wrap:wrap;gap:2em;align-items:start">{tables}</div>'
        + "".join(f"<p><small>{html.escape(note)}</small></p>" for note in notes)
        + "</div>"
    )


def undefined_notes(undefined: dict[str, str]) -> list[str]:
    """A line for each reason, naming the metrics that it leaves undefined."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in undefined.items():
        by_reason.setdefault(reason, []).append(title(name))
    return [f"Undefined, as {reason}: {', '.join(names)}." for reason, names in by_reason.items()]


def binary_layout(summary: dict[str, Any]) -> tuple[str, list[Block], list[str]]:
    n, positives, cells = summary["n"], summary["positives"], summary["confusion"]
    if not n:
        return "BinaryEvaluator: no samples yet, so every metric is undefined", [], []
    heading = f"BinaryEvaluator: {n:,} sample{'s' * (n != 1)}, {positives:,} positive"
    blocks: list[Block] = []
    if cells["threshold"] is not None:
        blocks.append(
            [
                [f"threshold {cells['threshold']:g}", "predicted positive", "predicted negative"],
                ["positive", count(cells["tp"]), count(cells["fn"])],
                ["negative", count(cells["fp"]), count(cells["tn"])],
            ]
        )
    ranking = METRICS.index("roc_auc")
    for names in METRICS[:ranking], METRICS[ranking:]:
        rows = [[title(name), figure(summary[name])] for name in names if summary[name] is not None]
        if rows:
            blocks.append([[name.ljust(19), value.rjust(7)] for name, value in rows])
    notes = undefined_notes(summary["undefined"])
    low, high = summary["roc_auc_bounds"]
    if low is not None and high - low > 1e-6:
        notes.insert(0, f"Scores are binned: the exact ROC AUC is from {low:.6f} to {high:.6f}.")
    return f"{heading} ({100 * positives / n:.3g}%)", blocks, notes
