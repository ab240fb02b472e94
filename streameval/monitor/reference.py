"""What current results are compared with: a saved evaluator, or a period of the monitor's own."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.inputs.times import Time
from streameval.monitor.limits import check_name, check_time
from streameval.storage.states import load

_EXPECTED = (
    "expected a BinaryEvaluator, the path of a saved one, or a period such as "
    "('2026-01-01', '2026-02-01')"
)


class Period(NamedTuple):
    """From `start` up to `end`, of `model` or, with None, of the model being compared."""

    start: Time
    end: Time
    model: str | None = None


Reference: TypeAlias = (
    BinaryEvaluator | str | os.PathLike[str] | Period | tuple[Time, Time] | Mapping[str, Any]
)


def check_reference(reference: Any) -> BinaryEvaluator | Period:
    if isinstance(reference, str | os.PathLike):
        if not os.path.exists(reference):
            raise FileNotFoundError(f"the reference {str(reference)!r} is no file: {_EXPECTED}")
        reference = load(reference)
    if isinstance(reference, BinaryEvaluator):
        if not reference.n:
            raise ValueError("the reference evaluator has no samples")
        return reference.copy()
    if isinstance(reference, Mapping) and reference.keys() - {"model"} == {"start", "end"}:
        reference = Period(**reference)
    if not (isinstance(reference, list | tuple) and len(reference) in (2, 3)):
        raise TypeError(f"the reference is a {type(reference).__name__}: {_EXPECTED}")
    start, end, model = Period(*reference)
    if start is None or end is None or check_time(start) >= check_time(end):
        raise ValueError(
            f"the reference is from {start!r} to {end!r}: give a start and a later end"
        )
    return Period(check_time(start), check_time(end), model and check_name("model", model))
