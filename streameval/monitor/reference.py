"""What current results are compared with: a saved evaluator, or a period of the monitor's own."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.evaluators.classes.confusion import ConfusionMatrix
from streameval.inputs.times import Duration, Time, parse_duration
from streameval.monitor.limits import check_name, check_time
from streameval.monitor.settings import Settings
from streameval.monitor.store.classes import ClassResult
from streameval.monitor.store.results import Result
from streameval.storage.states import load

_EXPECTED = (
    "expected a BinaryEvaluator or a ConfusionMatrix, the path of a saved one, a period such as "
    "('2026-01-01', '2026-02-01'), or Trailing('28d')"
)


class Period(NamedTuple):
    """From `start` up to `end`, of `model` or, with None, of the model being compared."""

    start: Time
    end: Time
    model: str | None = None


class Trailing(NamedTuple):
    """The `last` so long before whatever is being compared, of `model` or of the same one."""

    last: Duration
    model: str | None = None


Saved: TypeAlias = BinaryEvaluator | ConfusionMatrix
Past: TypeAlias = Period | Trailing
Reference: TypeAlias = Saved | Past | str | os.PathLike[str] | tuple[Time, Time] | Mapping[str, Any]


def as_result(saved: Saved, settings: Settings) -> Result:
    """A saved evaluator in the form of a monitor's own results."""
    if isinstance(saved, ConfusionMatrix) != bool(settings.classes):
        expected = "ConfusionMatrix" if settings.classes else "BinaryEvaluator"
        raise ValueError(f"the reference is a {saved.kind}, but this monitor needs a {expected}")
    return ClassResult.from_matrix(saved) if isinstance(saved, ConfusionMatrix) else saved


def check_reference(reference: Any) -> Saved | Past:
    if isinstance(reference, str | os.PathLike):
        if not os.path.exists(reference):
            raise FileNotFoundError(f"the reference {str(reference)!r} is no file: {_EXPECTED}")
        reference = load(reference)
    if isinstance(reference, Saved):
        if not reference.n:
            raise ValueError("the reference evaluator has no samples")
        return reference.copy()
    if isinstance(reference, Mapping) and reference.keys() - {"model"} == {"start", "end"}:
        reference = Period(**reference)
    if isinstance(reference, Mapping) and reference.keys() - {"model"} == {"last"}:
        reference = Trailing(**reference)
    if isinstance(reference, Trailing):
        last, model = reference
        return Trailing(parse_duration(last, "last"), model and check_name("model", model))
    if not (isinstance(reference, list | tuple) and len(reference) in (2, 3)):
        raise TypeError(f"the reference is a {type(reference).__name__}: {_EXPECTED}")
    start, end, model = Period(*reference)
    if start is None or end is None or check_time(start) >= check_time(end):
        raise ValueError(
            f"the reference is from {start!r} to {end!r}: give a start and a later end"
        )
    return Period(check_time(start), check_time(end), model and check_name("model", model))
