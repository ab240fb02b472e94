"""What there is to show of each kind of state."""

from collections.abc import Mapping
from typing import Any

from streameval.evaluators.binary.reads import BinaryReads
from streameval.evaluators.classes.multiclass import MulticlassEvaluator
from streameval.evaluators.comparison.evaluator import Comparison
from streameval.evaluators.multilabel.evaluator import MultilabelEvaluator
from streameval.evaluators.printing import name_of
from streameval.evaluators.state import is_state
from streameval.wrappers.grouped import Grouped

MAX_LINES = 10  # Matplotlib's colours repeat after as many.


def current(state: Any) -> Any:
    """The state itself, or what a window holds now."""
    if not is_state(state):
        raise TypeError(f"cannot show a {type(state).__name__}: expected a streameval state")
    return state.current() if hasattr(state, "current") else state


def overall(state: Any) -> Any:
    """The one evaluator that holds all the samples."""
    state = current(state)
    return state.total() if isinstance(state, Grouped) else state


def by_model(state: Any) -> Mapping[Any, Any] | None:
    """The models of a dict or of a comparison, and None for any other state."""
    if isinstance(state, Mapping):
        return state
    state = current(state)
    if not isinstance(state.template() if isinstance(state, Grouped) else state, Comparison):
        return None
    comparison = overall(state).copy()
    return {name: comparison[name] for name in comparison.models}


def lines(state: Any) -> tuple[list[tuple[str | None, BinaryReads]], str | None]:
    """A named binary evaluator for each curve, and a note if that leaves some out."""
    if (given := by_model(state)) is not None:
        models = {name_of(name): lines(overall(model)) for name, model in given.items()}
        named: list[tuple[str | None, BinaryReads]] = [
            (model if part is None else f"{model}, {part}", ev)
            for model, (parts, _) in models.items()
            for part, ev in parts
        ]
        return named, next((note for _, note in models.values() if note), None)
    state = current(state)
    if isinstance(state, Grouped) and not isinstance(state.template(), BinaryReads):
        state = state.total()
    if isinstance(state, BinaryReads):
        return [(None, state)], None
    if isinstance(state, Grouped):
        sizes, parts = {row["key"]: row["n"] for row in state.table("accuracy")}, "segments"
    elif isinstance(state, MulticlassEvaluator):
        sizes, parts = state.support(), "classes"
    elif isinstance(state, MultilabelEvaluator):
        sizes, parts = state.support(), "labels"
    else:
        raise TypeError(
            f"a {state.kind} holds no scores to plot: use plot_confusion, or evaluate with a "
            "BinaryEvaluator or a MulticlassEvaluator"
        )
    largest = set(sorted(sizes, key=sizes.__getitem__, reverse=True)[:MAX_LINES])
    note = f"largest {MAX_LINES} of {len(sizes):,} {parts}" if len(sizes) > MAX_LINES else None
    return [(name_of(key), state[key]) for key in sizes if key in largest], note
