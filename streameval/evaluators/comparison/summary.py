"""A comparison in print: the metrics side by side, with a verdict for each."""

import math
from typing import Any

from streameval.evaluators import printing
from streameval.evaluators.printing import Block, Layout, figure, name_of
from streameval.metrics.table import title

LEVEL = 0.95  # Of the tests in a summary.


def shown_difference(test: dict[str, Any]) -> tuple[str, str]:
    """A summary's difference and its interval, with enough digits to show their signs."""
    if test["difference"] is None:
        return "undefined", ""
    if test["low"] is None:
        return f"{test['difference']:+.4f}", "undefined"
    low, high = test["low"], test["high"]
    scale = min(abs(low), abs(high)) if low * high > 0 else high - low
    digits = min(max(4, -math.floor(math.log10(scale))), 9)
    return f"{test['difference']:+.{digits}f}", f"{low:+.{digits}f} to {high:+.{digits}f}"


def notes_on(summary: dict[str, Any]) -> list[str]:
    """What the verdicts of a summary promise, and why any is missing."""
    if summary["has_shrunk"]:
        notes = [
            "There is no verdict, as the samples come from a window or have had a revert. "
            "Each interval holds for a single look."
        ]
    elif summary["anytime"]:
        notes = ["These are anytime tests: the verdicts hold however often you look."]
    else:
        notes = ["These are classical tests: the verdicts hold for a single look."]
    if len(summary["tests"]) > 1:
        notes.append(f"The {LEVEL:.0%} holds for all {len(summary['tests'])} challengers together.")
    return notes + printing.undefined_notes(summary["undefined"])


def comparison_layout(summary: dict[str, Any]) -> Layout:
    if not summary["n"]:
        return printing.empty_layout("Comparison")
    baseline, models = summary["baseline"], summary["models"]
    blocks: list[Block] = []
    for name, tests in summary["tests"].items():
        verdict = "" if summary["has_shrunk"] else f"{name_of(name)} is"
        block = [["", name_of(baseline), name_of(name), "difference", "95% interval", verdict]]
        for metric, test in tests.items():
            if test["difference"] is not None:
                values = figure(models[baseline][metric]), figure(models[name][metric])
                block.append(
                    [title(metric), *values, *shown_difference(test), test["verdict"] or ""]
                )
        blocks.append(block)
    heading = f"Comparison: {printing.counted(summary['n'], 'sample', 'samples')}"
    if "positives" in summary:
        heading += f", {summary['positives']:,} positive"
    return heading, blocks, notes_on(summary)
