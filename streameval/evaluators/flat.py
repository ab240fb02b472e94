"""Any kind's summary as flat figures, under names that experiment trackers accept."""

import math
import re
import zlib
from collections.abc import Iterator
from typing import Any

# Lists of parts in a summary, and the entry that names each part.
_PARTS = {"groups": "key", "per_class": "class", "per_label": "label"}
_NOT_FIGURES = {"threshold", "level", "max_groups", "overflow", "matrix", "winner", "verdict"}
_NOT_FIGURES |= set(_PARTS.values())
_UNSAFE = re.compile(r"[^\w .-]|[ .]$")
_LONGEST = 60  # MLflow allows 250 characters in all.


def figures(summary: dict[str, Any]) -> dict[str, float | None]:
    """The single numbers of a summary, with its averages as in "weighted_f1"."""
    found = {
        name: value
        for name, value in summary.items()
        if isinstance(value, int | float | None) and not isinstance(value, bool)
    }
    for average, values in summary.get("averages", {}).items():
        if average != "macro":  # That one has the plain name.
            found |= {f"{average}_{name}": value for name, value in values.items()}
    for k, value in summary.get("top_k_accuracy", {}).items():
        found[f"top_{k}_accuracy"] = value
    return found | {f"mean_{name}": value for name, value in summary.get("mean", {}).items()}


def flatten(summary: dict[str, Any], prefix: str, per_class: bool) -> dict[str, float]:
    """`figures`, and those of each part under a prefix of its own. What is undefined is NaN."""
    flat = flatten(summary["total"], prefix, per_class) if "total" in summary else {}
    for name, value in figures(summary).items():
        if name not in _NOT_FIGURES:
            flat[prefix + name] = math.nan if value is None else float(value)
    for name, part in _parts(summary, per_class):
        flat |= flatten(part, f"{prefix}{name}/", per_class)
    return flat


def _parts(summary: dict[str, Any], per_class: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    named = [("model", name, part) for name, part in summary.get("models", {}).items()]
    for model, tests in summary.get("tests", {}).items():
        named += [("test", [model, metric], test) for metric, test in tests.items()]
    for entry, word in _PARTS.items():
        if per_class or entry == "groups":
            named += [(word, part[word], part) for part in summary.get(entry, ())]
    taken: set[str] = set()
    for word, name, part in named:
        text = "_".join(map(str, name)) if isinstance(name, list) else str(name)
        safe = _UNSAFE.sub("_", text[:_LONGEST])
        if safe != text or safe in taken:  # A checksum keeps apart what would look alike.
            safe += f"_{zlib.crc32(ascii(name).encode()):08x}"
        taken.add(safe)
        yield f"{word}_{safe}", part
