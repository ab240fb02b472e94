"""Evaluators for consecutive steps of time."""

import math
from collections.abc import Iterator
from itertools import groupby

from sortedcontainers import SortedDict

from streameval.evaluators.protocol import Evaluator
from streameval.evaluators.state import merge


class Panes:
    """An evaluator for each step that has samples, by its number since the epoch.

    Blocks of neighbouring panes are kept merged, so that adding up a window of n panes after it
    has moved takes about 2√n merges.
    """

    def __init__(self, template: Evaluator, count: int) -> None:
        self._template = template
        self._width = math.isqrt(count)
        self._panes: SortedDict[int, Evaluator] = SortedDict()
        self._blocks: dict[int, Evaluator] = {}

    def __len__(self) -> int:
        return len(self._panes)

    def first(self) -> int | None:
        return self._panes.peekitem(0)[0] if self._panes else None

    def items(self) -> Iterator[tuple[int, Evaluator]]:
        yield from self._panes.items()

    def open(self, number: int) -> Evaluator:
        """A pane's evaluator, for the caller to change at once."""
        self._blocks.pop(number // self._width, None)
        if number not in self._panes:
            self._panes[number] = self._template.empty()
        pane: Evaluator = self._panes[number]
        return pane

    def put(self, number: int, evaluator: Evaluator) -> None:
        """Take in an evaluator that nobody else holds."""
        self._blocks.pop(number // self._width, None)
        if self._panes.setdefault(number, evaluator) is not evaluator:
            self._panes[number].absorb(evaluator)

    def drop_before(self, oldest: int) -> None:
        while self._panes and self._panes.peekitem(0)[0] < oldest:
            self._blocks.pop(self._panes.popitem(0)[0] // self._width, None)

    def blocks(self) -> Iterator[Evaluator]:
        """Evaluators that together hold every pane's samples. They must not be changed."""
        for block, numbers in groupby(self._panes, lambda number: number // self._width):
            if block not in self._blocks:
                self._blocks[block] = merge(self._panes[number] for number in numbers)
            yield self._blocks[block]
