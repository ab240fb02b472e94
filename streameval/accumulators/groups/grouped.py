"""The state of groups: changing it, merging it and storing it."""

import operator
from bisect import bisect_left
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from streameval.accumulators.base import Accumulator, from_bytes
from streameval.accumulators.binary.evaluator import BinaryEvaluator
from streameval.accumulators.classes.confusion import ConfusionMatrix
from streameval.accumulators.classes.multiclass import MulticlassEvaluator
from streameval.accumulators.columns import RowError, check_lengths, raise_earliest
from streameval.accumulators.groups.keys import (
    Key,
    as_key,
    is_one_key,
    key_column,
    key_from_json,
    key_to_json,
    sort_key,
)
from streameval.accumulators.groups.reads import E, GroupReads
from streameval.accumulators.kernel.codes import sort_by_code
from streameval.accumulators.kernel.inputs import as_floats, views
from streameval.accumulators.values import as_weight

_FEW_EACH = 64  # With fewer rows for each key, a batch is not worth sorting.
_KINDS = (BinaryEvaluator.kind, ConfusionMatrix.kind, MulticlassEvaluator.kind)


class Grouped(GroupReads[E], Accumulator):
    """An evaluator for each key, and one for the total. All have the settings of `template`.

    Only the first `max_groups` keys in sorted order have groups, and later ones are pooled under
    `Grouped.OVERFLOW`. So the groups do not depend on the order of the samples or their sharding,
    and each holds all the samples of its key.

    >>> g = Grouped(BinaryEvaluator())
    >>> g.update_many([0, 1, 0, 1], [0.2, 0.9, 0.7, 0.6], key=["DE", "DE", "FR", "FR"])
    >>> g["DE"].roc_auc(), g["FR"].roc_auc(), g.total().roc_auc()
    (1.0, 0.0, 0.75)
    """

    __slots__ = ("_first_pooled", "_max_groups", "_order", "_overflow", "_template")
    kind = "Grouped"

    def __init__(self, template: E, *, max_groups: int = 10_000) -> None:
        given: Any = template
        if isinstance(given, type) or getattr(given, "kind", None) not in _KINDS:
            raise TypeError(
                f"cannot group a {type(given).__name__}: expected an evaluator, as in "
                "Grouped(BinaryEvaluator()), or a ConfusionMatrix or a MulticlassEvaluator"
            )
        if given.n:
            raise ValueError(f"the template has {given.n:,} samples: expected an empty evaluator")
        if operator.index(max_groups) < 1:
            raise ValueError(f"max_groups is {max_groups!r}: expected 1 or more")
        super().__init__()
        self._template = given.copy()
        self._max_groups = operator.index(max_groups)
        self.reset()

    def reset(self) -> None:
        """Forget every sample and key, and keep the settings."""
        with self._guard:
            self._total = self._new_group()
            self._groups.clear()
            self._order: list[tuple[Any, Key]] = []  # Each group's `sort_key` and key, sorted.
            self._overflow = None
            self._first_pooled: Key = None

    def _new_group(self) -> Any:
        return type(self._template)(**self._template._settings())

    def _is_pooled(self, key: Key) -> bool:
        return self._overflows() and sort_key(key) >= sort_key(self._first_pooled)

    def _admit(self, keys: Iterable[Key]) -> None:
        """Give each key a group, or else see that there is an overflow and `_is_pooled` holds."""
        new = sorted((sort_key(key), key) for key in keys if key not in self._groups)
        if self._overflows():
            del new[bisect_left(new, (sort_key(self._first_pooled),)) :]
        for entry in new:
            at = bisect_left(self._order, entry)
            if at == self._max_groups:
                self._pool_from(entry[1])
                break
            self._order.insert(at, entry)
            self._groups[entry[1]] = self._new_group()
            if len(self._order) > self._max_groups:
                self._pool_from(self._order[-1][1])

    def _pool_from(self, first: Key) -> None:
        """Pool this key and all later ones."""
        if not self._is_pooled(first):
            self._first_pooled = first
        if self._overflow is None:
            self._overflow = self._new_group()
        while self._order and self._order[-1][0] >= sort_key(first):
            self._overflow.merge(self._groups.pop(self._order.pop()[1]))

    def _update_checked(self, y_true: Any, y_pred: Any, w: Any, key: Any) -> None:
        key = as_key(key)
        self._total.update(y_true, y_pred, w)
        if as_weight(w):
            if not self._is_pooled(key):
                self._admit([key])
            self._groups.get(key, self._overflow).update(y_true, y_pred, w)

    def update_many(self, y_true: Any, y_pred: Any, w: Any = None, *, key: Any) -> None:
        """Count a batch, with the same result as `update` on each row. If one is bad, none counts.

        `key` is a column, or one value for every row. For tuple keys it is a list of tuples, a
        tuple of columns, or a frame.
        """
        with self._guard:
            try:
                context, columns = self._total._check_batch(y_true, y_pred, w)
            except RowError as error:
                raise_earliest(error, lambda: is_one_key(key) or key_column(key))
            if is_one_key(key):
                codes, keys = np.zeros(len(columns[0]), np.int64), [as_key(key)]
            else:
                codes, keys = key_column(key)
            if len(codes) != len(columns[0]):
                check_lengths(y_true=columns[0], key=codes)
            if len(codes):
                with self._total._guard:
                    self._total._add_batch(context, *columns)
                self._add_split(context, columns, codes, keys)

    def _add_split(self, context: Any, columns: Any, codes: Any, keys: list[Key]) -> None:
        weights = columns[-1]
        groups: list[Any] = list(map(self._groups.get, keys))
        if not all(map(self._groups.__contains__, keys)):
            has_weight = np.bincount(codes, None if weights is None else weights > 0, len(keys))
            self._admit(key for key, weight in zip(keys, has_weight, strict=True) if weight)
            groups = list(map(self._groups.get, keys))
            # Keys with no group are pooled, or weigh nothing. Either way they share one code.
            kept = np.array([group is not None for group in groups])
            if not kept.all():
                codes = (kept.cumsum() * kept)[codes]
                rest = self._overflow if self._overflows() else self._new_group()
                groups = [rest, *(group for group in groups if group is not None)]
        if isinstance(self._total, BinaryEvaluator) and len(codes) < _FEW_EACH * len(groups):
            self._deal_scores(groups, *views(codes, columns[0], *map(as_floats, columns[1:])))
            for group in groups:
                if group._negative != context:
                    with group._guard:
                        group._learn(context)
            return
        targets, ends = sort_by_code(codes.data, len(groups))
        columns = [_moved(column, targets) for column in columns]
        for group, start, end in zip(groups, [0, *ends], ends, strict=False):
            with group._guard:
                group._add_batch(context, *[None if x is None else x[start:end] for x in columns])

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0, *, key: Any) -> None:
        """Undo an `update`. This is possible only while the total holds its scores exactly.

        A group that has been pooled to make way for another is not brought back.
        """
        with self._guard:
            key = as_key(key)
            group = self._overflow if self._is_pooled(key) else self._groups.get(key)
            if not as_weight(w):
                self._total.revert(y_true, y_pred, w)
                return
            if group is None:
                raise ValueError(f"cannot revert: no sample was added under the key {key!r}")
            self._total._check_revertible()
            group.revert(y_true, y_pred, w)
            self._total.revert(y_true, y_pred, w)
            if group.n:
                return
            if group is self._overflow:
                self._overflow = self._first_pooled = None
            else:
                del self._groups[key]
                del self._order[bisect_left(self._order, (sort_key(key),))]

    def merge(self, other: Self) -> None:
        """Take in the samples of `other`, which is left as it is. The smaller limits hold."""
        self._check_kind(other)
        theirs = other.copy()
        with self._guard:
            self._total.merge(theirs._total)  # If anything is refused, this is.
            settings = self._template._settings()
            self._template.merge(theirs._template)
            self._template.reset()
            if self._template._settings() != settings:
                for key in self:
                    self._find(key).merge(self._new_group())
            self._max_groups = min(self._max_groups, theirs._max_groups)
            if len(self._order) > self._max_groups:
                self._pool_from(self._order[self._max_groups][1])
            if theirs._overflows():
                self._pool_from(theirs._first_pooled)
                self._overflow.merge(theirs._overflow)
            self._admit(theirs._groups)
            for key, group in theirs._groups.items():
                ours = self._groups.get(key, self._overflow)
                if key in self._groups and not ours.n and ours._settings() == group._settings():
                    self._groups[key] = group
                else:
                    ours.merge(group)

    def _fill(self, total: Any, groups: dict[Key, Any], overflow: Any, first_pooled: Key) -> Self:
        self._total = total
        self._groups.update(groups)
        self._order = sorted((sort_key(key), key) for key in groups)
        self._overflow, self._first_pooled = overflow, first_pooled
        return self

    def copy(self) -> Self:
        """Equal groups that share nothing with these."""
        with self._guard:
            twin = type(self)(self._template, max_groups=self._max_groups)
            groups = {key: group.copy() for key, group in self._groups.items()}
            overflow = self._overflow.copy() if self._overflows() else None
            return twin._fill(self._total.copy(), groups, overflow, self._first_pooled)

    def _pack(self) -> tuple[dict[str, Any], list[bytes]]:
        with self._guard:
            header = {
                "max_groups": self._max_groups,
                "keys": [key_to_json(key, tagged=True) for _, key in self._order],
                "first_pooled": key_to_json(self._first_pooled, tagged=True),
            }
            states = [self._template, self._total, *map(self._find, self)]
            return header, [state.to_bytes() for state in states]

    @classmethod
    def _unpack(cls, header: dict[str, Any], parts: list[memoryview]) -> Self:
        template, total, *states = map(from_bytes, parts)
        self = cls(template, max_groups=header["max_groups"])
        keys = list(map(key_from_json, header["keys"]))
        overflow = states[-1] if len(states) == len(keys) + 1 else None
        groups = dict(zip(keys, states[: len(states) - (overflow is not None)], strict=True))
        self._fill(total, groups, overflow, key_from_json(header["first_pooled"]))
        if not (
            all(type(state) is type(template) for state in (total, *states))
            and all(state._settings() == template._settings() for state in (total, *states))
            and all(state.n for state in states)
            and sum(state.n for state in states) == total.n
            and len(groups) == len(keys) <= self._max_groups
            and not any(map(self._is_pooled, keys))
        ):
            raise ValueError("its groups do not fit its total")
        return self


def _moved(column: np.ndarray | None, targets: np.ndarray) -> np.ndarray | None:
    """Each row at its target. Reading in order is several times quicker than writing in order."""
    if column is None or not column.strides[0]:  # One row, repeated.
        return column
    moved = np.empty(column.shape, column.dtype)
    moved[targets] = column
    return moved
