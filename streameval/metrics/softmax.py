"""The log odds that a softmax gives each class, with no probability in between to round them."""

from __future__ import annotations

import math

_INFINITY = float("inf")
_STEPS = 2.0**47  # Whole steps add up alike in any order, and 25,000 times as many fit 63 bits.


def _gap(high: float, low: float) -> float:
    return 0.0 if high == low else high - low  # Both may be infinite.


def log_odds(logits: memoryview[float], count: int, result: memoryview[float]) -> None:
    """For each of the first `count` logits, itself less the log of the summed exp of the others."""
    if count == 1:
        result[0] = _INFINITY
        return
    top, second = logits[0], -_INFINITY
    for at in range(1, count):
        second = max(second, min(top, logits[at]))
        top = max(top, logits[at])
    # Sums are scaled to the second highest, or beside a far higher one they would vanish.
    total = 0
    for at in range(count):
        steps = int(math.exp(min(_gap(logits[at], second), 0.0)) * _STEPS)
        result[at] = steps
        total += steps
    total -= int(_STEPS)  # The top one's.
    scale = math.exp(_gap(second, top)) / _STEPS
    for at in range(count):
        steps = int(result[at])
        result[at] = _gap(logits[at], top) - math.log(1 + scale * (total - steps))
    best = _gap(top, second) - math.log(total / _STEPS)
    for at in range(count):
        result[at] = best if logits[at] == top else result[at]
