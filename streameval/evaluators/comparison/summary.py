"""A comparison in print: the metrics side by side, with a verdict for each."""

import math
from typing import Any

from streameval.evaluators import printing
from streameval.evaluators.printing import Block, Layout, figure, name_of
from streameval.metrics.table import title

LEVEL = 0.95  # Of the tests in a summary.
TOO_FEW = "there are too few samples of a class"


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


def promise(summary: dict[str, Any]) -> str:
    if summary["has_shrunk"]:
        return (
            "There is no verdict, as the samples come from a window or have had a revert. "
            "Each interval holds for a single look."
        )
    if summary["anytime"]:
        return "These are anytime tests: the verdicts hold however often you look."
    return "These are classical tests: the verdicts hold for a single look."


def notes_on(summary: dict[str, Any]) -> list[str]:
    """What the verdicts of a summary promise, and why any is missing."""
    notes = [promise(summary)]
    tests = [test for tests in summary["tests"].values() for test in tests.values()]
    if any(test["low"] is None and test["difference"] is not None for test in tests):
        notes.append(f"An interval is undefined, as {TOO_FEW}.")
    if len(summary["tests"]) > 1:
        notes.append(f"For each metric, the {LEVEL:.0%} holds for all the challengers together.")
    return notes + printing.undefined_notes(summary["undefined"])


def comparison_layout(summary: dict[str, Any]) -> Layout:
    if not summary["n"]:
        return printing.empty_layout("Comparison", summary["ignored"])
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
    heading = f"Comparison: {printing.size_of(summary)}"
    if "positives" in summary:
        heading += f", {summary['positives']:,} positive"
    return heading, blocks, notes_on(summary)
