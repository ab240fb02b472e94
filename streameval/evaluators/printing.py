"""Printed forms: the same blocks of rows as aligned text, or as HTML for notebooks."""

import html
import math
import textwrap
from collections.abc import Sequence
from typing import Any

from streameval.metrics.table import is_printed, title

Block = Sequence[Sequence[str]]
Layout = tuple[str, list[Block], list[str]]  # A heading, blocks and notes.

MAX_ROWS = 30


def or_none(value: float) -> float | None:
    """JSON has no NaN."""
    return None if math.isnan(value) else value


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
        f"<p><strong>{'<br>'.join(map(html.escape, heading.splitlines()))}</strong></p>"
        f'<div style="display:flex;flex-wrap:wrap;gap:2em;align-items:start">{tables}</div>'
        + "".join(f"<p><small>{html.escape(note)}</small></p>" for note in notes)
        + "</div>"
    )


def undefined_notes(undefined: dict[str, str], *, every: bool = False) -> list[str]:
    """A line for each reason, naming the printed metrics, or `every` one, that it leaves out."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in undefined.items():
        if every or is_printed(name):
            by_reason.setdefault(reason, []).append(title(name))
    return [f"Undefined, as {reason}: {', '.join(names)}." for reason, names in by_reason.items()]


def binned_notes(name: str, low: float | None, high: float | None) -> list[str]:
    """A line with the bounds of an AUC, if rounding has left any doubt about it."""
    if low is None or high is None or high - low <= 1e-6:
        return []
    return [f"Scores are binned: the exact {name} is from {low:.6f} to {high:.6f}."]


def _and_ignored(ignored: int) -> str:
    return f" (and {ignored:,} ignored)" if ignored else ""


def size_of(summary: dict[str, Any]) -> str:
    """How many samples a summary is of, whether they are weighted, and how many were ignored."""
    kind = "weighted sample" if summary.get("weighted") else "sample"
    return counted(summary["n"], kind, f"{kind}s") + _and_ignored(summary.get("ignored", 0))


def empty_layout(kind: str, ignored: int = 0) -> Layout:
    return f"{kind}: no samples yet{_and_ignored(ignored)}, so every metric is undefined", [], []


def plain_layout(kind: str, summary: dict[str, Any], names: Sequence[str]) -> Layout:
    """The named metrics of a summary, in one block."""
    if not summary["n"]:
        return empty_layout(kind)
    rows = [[title(name), figure(summary[name])] for name in names if summary[name] is not None]
    heading = f"{kind}: {size_of(summary)}"
    return heading, [rows] if rows else [], undefined_notes(summary["undefined"])
