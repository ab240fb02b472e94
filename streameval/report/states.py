"""What there is to show of each kind of state."""

from typing import Any

from streameval.accumulators.base import Accumulator
from streameval.accumulators.binary.evaluator import BinaryEvaluator
from streameval.accumulators.classes.layout import name_of
from streameval.accumulators.classes.multiclass import MulticlassEvaluator
from streameval.accumulators.classes.one_vs_rest import OneVsRest
from streameval.accumulators.groups.grouped import Grouped

MAX_LINES = 10  # Matplotlib's colours repeat after as many.


def current(state: Any) -> Any:
    """The state itself, or what a window holds now."""
    if not isinstance(state, Accumulator):
        raise TypeError(f"cannot show a {type(state).__name__}: expected a streameval state")
    return state.current() if hasattr(state, "current") else state


def overall(state: Any) -> Any:
    """The one evaluator that holds all the samples."""
    state = current(state)
    return state.total() if isinstance(state, Grouped) else state


def lines(state: Any) -> tuple[list[tuple[str | None, BinaryEvaluator]], str | None]:
    """A named binary evaluator for each curve, and a note if that leaves some out."""
    state = current(state)
    if isinstance(state, Grouped) and not isinstance(state.template(), BinaryEvaluator):
        state = state.total()
    if isinstance(state, BinaryEvaluator):
        return [(None, state)], None
    if isinstance(state, Grouped):
        sizes, parts = {row["key"]: row["n"] for row in state.table("accuracy")}, "segments"
    elif isinstance(state, MulticlassEvaluator):
        sizes, parts = state.support(), "classes"
    else:
        raise TypeError(
            f"a {state.kind} holds no scores to plot: use plot_confusion, or evaluate with a "
            "BinaryEvaluator or a MulticlassEvaluator"
        )
    largest = set(sorted(sizes, key=sizes.__getitem__, reverse=True)[:MAX_LINES])
    note = f"largest {MAX_LINES} of {len(sizes):,} {parts}" if len(sizes) > MAX_LINES else None
    return [(name_of(key), state[key]) for key in sizes if key in largest], note


def label_names(ev: BinaryEvaluator) -> tuple[str, str]:
    """What to call the positive label and the negative one."""
    if isinstance(ev, OneVsRest):
        return name_of(ev.label), "other"
    if ev.pos_label is None:
        return "positive", "negative"
    positive, negative = name_of(ev.pos_label), ev._labels().negative
    return positive, f"not {positive}" if negative is None else name_of(negative)
