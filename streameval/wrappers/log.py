"""Checked samples in the order they came, and the evaluator that shows some of them."""

from __future__ import annotations

from typing import Any

from streameval.evaluators.protocol import Evaluator
from streameval.metrics.cancellation import is_cancelled

_MANY = 256  # Samples that are worth the fixed cost of a batch.
_SPARE = 2048  # Samples that may have left before they are forgotten, or their rounding is undone.


class Log:
    """Samples as plain values, of which the first `_first` have left the window.

    A `Tally` has been given those from `_first_shown` up to `_shown`.
    """

    def __init__(self) -> None:
        self._values: list[Any] = []  # As `Batch.values` gives them.
        self._first = self._first_shown = self._shown = 0

    def size(self) -> int:
        """How many samples are in the window."""
        return len(self._values) // 3 - self._first

    def extend(self, values: Any) -> None:
        self._values.extend(values)

    def keep_last(self, samples: int) -> bool:
        """Let earlier samples leave. False means that some are forgotten while still shown."""
        self._first = max(self._first, len(self._values) // 3 - samples)
        if self._first < samples + _SPARE:
            return True
        is_read = 2 * self._first_shown > self._first
        gone = self._first_shown if is_read else self._first
        del self._values[: 3 * gone]
        self._first -= gone
        self._first_shown, self._shown = 0, self._shown - gone if is_read else 0
        return is_read

    def leave(self) -> bool:
        """Let every sample leave, and say whether any is still shown."""
        del self._values[3 * self._shown :]
        self._first = self._shown
        return self._shown > self._first_shown

    def columns(self) -> tuple[list[Any], list[Any], list[float]]:
        """The labels, predictions and weights of the samples in the window."""
        return self._columns(self._first, len(self._values) // 3)

    def _columns(self, start: int, stop: int) -> tuple[list[Any], list[Any], list[float]]:
        values = self._values[3 * start : 3 * stop]
        return values[0::3], values[1::3], values[2::3]

    def add_to(self, evaluator: Evaluator) -> None:
        """Count the samples that are in the window."""
        self._add(evaluator, self._first, len(self._values) // 3, False)

    def _add(self, evaluator: Evaluator, start: int, stop: int, is_atomic: bool) -> None:
        """A batch is checked by Python, so an atomic change goes sample by sample."""
        if is_atomic or stop - start < (_MANY if evaluator.is_atomic else 2):
            values = self._values
            for at in range(3 * start, 3 * stop, 3):
                evaluator.add_sample(values[at], values[at + 1], values[at + 2])
        else:
            evaluator.add(evaluator.check(*self._columns(start, stop)))

    def restart(self) -> None:
        """Note that the tally has been emptied."""
        self._first_shown = self._shown = self._first

    def hide_old(self, tally: Tally) -> bool:
        """Take out of the tally what has left the window. False means to start it afresh."""
        start, stop, values = self._first_shown, min(self._first, self._shown), self._values
        if stop - start > 512 and self._first > self._shown:
            return False  # That is quicker, as none of its samples stays.
        evaluator = tally.evaluator
        try:
            if evaluator.is_atomic or stop - start < 2:
                for at in range(3 * start, 3 * stop, 3):
                    evaluator.remove_sample(values[at], values[at + 1], values[at + 2])
            else:
                evaluator.remove(evaluator.check(*self._columns(start, stop)))
        except ValueError:
            return False
        for at in range(3 * start + 2, 3 * stop, 3):
            tally.note(-1, values[at])
        self._first_shown, self._shown = self._first, max(self._shown, self._first)
        return True

    def show_new(self, tally: Tally, is_atomic: bool) -> None:
        stop = len(self._values) // 3
        self._add(tally.evaluator, self._shown, stop, is_atomic)
        for at in range(3 * self._shown + 2, 3 * stop, 3):
            tally.note(1, self._values[at])
        self._shown = stop


class Tally:
    """An evaluator that samples pass through, and whether their rounding errors could show."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self.clear()

    def clear(self) -> None:
        self.evaluator.clear()
        self._held = self._removed = 0
        self._squares = self._heaviest = 0.0  # Of the weights that it holds, and of those removed.
        self._is_exact = self.evaluator.is_atomic  # Our own kinds count weights of 1 exactly.

    def note(self, samples: int, weight: float) -> None:
        """Note that a sample has been added, or removed if `samples` is -1."""
        self._held += samples
        self._squares += samples * weight * weight
        self._is_exact &= weight == 1
        if samples < 0:
            self._removed += 1
            self._heaviest = max(self._heaviest, weight)

    def is_precise(self) -> bool:
        """False once many samples have left, or one that dwarfs those that remain."""
        return self._is_exact or not (
            self._removed > max(self._held, _SPARE)
            or is_cancelled(self._squares, max(self._held, 1) * self._heaviest * self._heaviest)
        )
