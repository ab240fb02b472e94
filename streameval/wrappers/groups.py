"""Which evaluator each key's samples go to, and the steps of `Grouped` for one sample."""

from __future__ import annotations

import operator
from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

from streameval.evaluators.protocol import Evaluator
from streameval.evaluators.state import State
from streameval.inputs.checker import Sample
from streameval.inputs.ignoring import IGNORED
from streameval.inputs.keys import Key, as_key, sort_key


def is_empty(group: Evaluator) -> bool:
    return not (group.n or group.ignored)


class GroupedBase(State):
    """The total has seen all that a group has, so it checks the samples for all of them.

    Only the first `_max_groups` keys in sorted order have groups. The others, from `_first_pooled`
    on, share the `_overflow`.
    """

    def __init__(self, template: Evaluator, max_groups: int) -> None:
        super().__init__()
        self._template = template
        self._max_groups = max_groups
        self.clear()

    def clear(self) -> None:
        self._total = self._template.empty()
        self._groups: dict[Key, Evaluator] = {}
        self._order: list[Key] = []  # The groups' keys, sorted.
        self._overflow: Evaluator | None = None
        self._first_pooled: Key = None

    def _known(self, key: Any) -> Evaluator | None:
        """The group of a key that needs no checking, if it has one."""
        try:
            return self._groups.get(key)
        except TypeError:
            return None

    def _is_pooled(self, key: Key) -> bool:
        return self._overflow is not None and sort_key(key) >= sort_key(self._first_pooled)

    def _home_of(self, key: Key) -> Evaluator | None:
        """The evaluator that has a checked key's samples, if there is one yet."""
        return self._overflow if self._is_pooled(key) else self._groups.get(key)

    def _admit(self, keys: Iterable[Key]) -> None:
        """See that each key has a home."""
        for key in sorted({key for key in keys if key not in self._groups}, key=sort_key):
            at = bisect_left(self._order, sort_key(key), key=sort_key)
            if self._is_pooled(key) or at == self._max_groups:
                self._pool_from(key)
                return
            self._order.insert(at, key)
            self._groups[key] = self._template.empty()
            if len(self._order) > self._max_groups:
                self._pool_from(self._order[len(self._order) - 1])

    def _pool_from(self, first: Key) -> None:
        """Pool this key and all later ones."""
        if not self._is_pooled(first):
            self._first_pooled = first
        if self._overflow is None:
            self._overflow = self._template.empty()
        while self._order and self._is_pooled(self._order[len(self._order) - 1]):
            self._overflow.absorb(self._groups.pop(self._order.pop()))

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0, *, key: Any) -> None:
        """Count one sample under `key`, which is a value or a tuple of values."""
        self.guard.enter()
        try:
            group = self._known(key)
            if group is None:
                key = as_key(key)
                group = self._home_of(key)
            y_true, y_pred, weight = sample = self._total.check_sample(y_true, y_pred, w)
            if weight:
                self._add_sample(group, key, y_true, y_pred, weight)
            elif sample is IGNORED:
                with self.guard.change():
                    self._count_ignored({as_key(key): 1})
        finally:
            self.guard.exit()

    def _count_ignored(self, by_key: dict[Key, int]) -> None:
        self._admit(by_key)
        for key, samples in by_key.items():
            group = self._home_of(key)
            assert group is not None
            group.count_ignored(samples)
            self._total.count_ignored(samples)

    def _add_sample(
        self, group: Evaluator | None, key: Key, y_true: Any, y_pred: Any, weight: float
    ) -> None:
        is_sound = False
        self.guard.begin(group is not None and self._total.is_atomic)
        try:
            if group is None:
                self._admit([key])
                group = self._home_of(key)
                assert group is not None
            self._total.add_sample(y_true, y_pred, weight)
            group.add_sample(y_true, y_pred, weight)
            is_sound = True
        finally:
            self.guard.end(is_sound)

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0, *, key: Any) -> None:
        """Undo an `update`. This is possible only while the total holds its scores exactly.

        A group that has been pooled to make way for another is not brought back.
        """
        with self.guard:
            key, sample = as_key(key), self._total.check_sample(y_true, y_pred, w)
            if sample[2] or sample is IGNORED:
                self._apply(self._remove, (key, sample), False)

    def _remove(self, key: Key, sample: Sample) -> None:
        group = self._home_of(key)
        if group is None:
            raise ValueError(f"cannot revert: no sample was added under the key {key!r}")
        if sample is IGNORED:
            remove = operator.methodcaller("count_ignored", -1)
        else:
            remove = operator.methodcaller("remove_sample", *sample)
            self._total.check_revert(*sample)
            group.check_revert(*sample)
        remove(group)
        with self.guard.change():
            remove(self._total)
            self.has_shrunk |= sample is not IGNORED
            if is_empty(group) and group is self._overflow:
                self._overflow = self._first_pooled = None
            elif is_empty(group):
                del self._groups[key]
                del self._order[bisect_left(self._order, sort_key(key), key=sort_key)]

    def _deal(self, groups: list[Evaluator], codes: list[int], values: list[Any]) -> None:
        """Add samples one by one, each to the group that its code names."""
        for row in range(len(codes)):
            group = groups[codes[row]]
            group.add_sample(values[3 * row], values[3 * row + 1], values[3 * row + 2])
