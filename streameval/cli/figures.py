"""The figure that a rule of `check` names, such as "roc_auc", "lift@1%" or "recall[cat]"."""

import re
from typing import Any, NamedTuple

from streameval.evaluators.binary.reads import BinaryReads
from streameval.evaluators.flat import figures
from streameval.inputs.values import Label, listed
from streameval.metrics.counts import Confusion
from streameval.metrics.table import CLASS_METRICS, METRICS

_TOP_K = re.compile(r"top_(\d+)_accuracy")
_AVERAGED = re.compile(r"(?:(macro|weighted|micro|samples)_)?(\w+)")


class Figure(NamedTuple):
    value: float | None  # None or NaN if it is undefined.
    reason: str | None = None
    bounds: tuple[float, float] | None = None  # If binned scores leave it between two limits.


def classes_named(text: str, ev: Any) -> list[Label]:
    """The class that has that name, or else those between its commas."""
    known = getattr(ev, "classes", None) or getattr(ev, "labels", None)
    if not known:
        raise ValueError(f"[{text}] names a class, but this {ev.kind} has no list of classes")

    def match(name: str) -> Label | None:
        from streameval.readers.categories import category  # It loads Arrow, which is slow.

        return next((x for x in known if x in (name, name.strip(), category(name))), None)

    labels = []
    for name in text.split(",") if match(text) is None else [text]:
        if (label := match(name)) is None:
            raise ValueError(f"there is no class {name!r}; there are {listed(known)}")
        labels.append(label)
    return labels


def of_all(ev: Any, summary: dict[str, Any], name: str) -> Figure:
    if "@" in name:
        if not isinstance(ev, BinaryReads):
            raise ValueError(f"{name} needs a binary result, or a class with scores: {name}[CLASS]")
        summary = ev.summary(name)
    if (top := _TOP_K.fullmatch(name)) and hasattr(ev, "top_k_accuracy"):
        return Figure(ev.top_k_accuracy(int(top[1])))
    known, name = figures(summary), name.removeprefix("macro_") if "averages" in summary else name
    if name not in known:
        raise ValueError(f"there is no metric {name!r}; there are {', '.join(known)}")
    bounds = summary.get(f"{name}_bounds")
    if name == "gini" and known[name] is not None:
        bounds = [2 * bound - 1 for bound in summary["roc_auc_bounds"]]
    return Figure(known[name], summary.get("undefined", {}).get(name), bounds)


def model_named(name: str | None, known: list[str], metric: str) -> str:
    """One of the models of a comparison. A lone one need not be named."""
    name = known[0] if name is None and len(known) == 1 else name
    if name not in known:
        raise ValueError(f"name one of the models {listed(known)}, as in {metric}[{known[-1]}]")
    return name


def of_classes(ev: Any, labels: list[Label], name: str) -> Figure:
    """One class against the rest, or an average over several."""
    if absent := [label for label in labels if label not in ev]:
        return Figure(None, f"no sample has the class {absent[0]!r}")
    if len(labels) == 1:
        part = ev[labels[0]]
        if not isinstance(part, Confusion):
            return of_all(part, part.summary(), name)
        counted = {x.name: x.function(part) for x in METRICS.values() if x.source == "counts"}
        return of_all(part, counted, name)._replace(reason="the class's counts give 0/0")
    known = [x.name for x in CLASS_METRICS.values() if x.classes == "averaged"]
    known = [metric for metric in known if hasattr(ev, metric)]
    match = _AVERAGED.fullmatch(name)
    if not match or match[2] not in known:
        raise ValueError(f"{name!r} has no average over classes; these have: {', '.join(known)}")
    return Figure(getattr(ev, match[2])(match[1] or "macro", labels=labels))
