"""One evaluator for each key: batches, merging, storing and reading."""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, Generic, Self, TypeVar

import numpy as np

from streameval.evaluators import printing
from streameval.evaluators.protocol import Evaluator, check_template
from streameval.evaluators.state import State
from streameval.inputs.batch import Batch
from streameval.inputs.codes import used_codes
from streameval.inputs.columns import Codes, check_all, check_lengths
from streameval.inputs.keys import (
    Key,
    Special,
    as_key,
    key_column,
    key_from_json,
    key_to_json,
    sort_key,
)
from streameval.inputs.values import listed
from streameval.storage.states import from_bytes
from streameval.wrappers.group_table import check_metric, group_layout, mean_of, read_metric
from streameval.wrappers.groups import GroupedBase, is_empty

E = TypeVar("E", bound=Evaluator)
F = TypeVar("F", bound=Evaluator)

_WEIGHTS = ("n", "positives")
_FEW_EACH = 32  # With fewer rows for each key, a batch is not worth sorting.


class Grouped(GroupedBase, Generic[E]):
    """An evaluator for each key, and one for the total. All have the settings of `template`.

    Only the first `max_groups` keys in sorted order have groups, and later ones are pooled under
    `Grouped.OVERFLOW`. So the groups do not depend on the order of the samples or their sharding,
    and each holds all the samples of its key.

    >>> from streameval import BinaryEvaluator
    >>> g = Grouped(BinaryEvaluator())
    >>> g.update_many([0, 1, 0, 1], [0.2, 0.9, 0.7, 0.6], key=["DE", "DE", "FR", "FR"])
    >>> g["DE"].roc_auc(), g["FR"].roc_auc(), g.total().roc_auc()
    (1.0, 0.0, 0.75)
    """

    __slots__ = ()
    kind = "Grouped"
    OVERFLOW = Special.OVERFLOW

    def __init__(self, template: E, *, max_groups: int = 10_000) -> None:
        if operator.index(max_groups) < 1:
            raise ValueError(f"max_groups is {max_groups!r}: expected 1 or more")
        super().__init__(check_template(template, "group"), operator.index(max_groups))

    def update_many(
        self, y_true: Any, y_pred: Any, w: Any = None, *, key: Any, class_axis: int | None = None
    ) -> None:
        """Count a batch, with the same result as `update` on each row. If one is bad, none counts.

        `key` is a column, or one value for every row. For tuple keys it is a list of tuples, a
        tuple of columns, or a frame. For labels of several axes, it has a key for each row, or is
        an array of their shape.
        """
        with self.guard:
            given = self._total.arrange(y_true, y_pred, w, class_axis)
            if given.shape and getattr(key, "shape", None) == given.shape:
                key = given.spread(key, "key")
            batch, (codes, keys) = check_all(
                lambda: given.check(self._total.check), lambda: key_column(key)
            )
            if codes is None:
                codes = np.zeros(len(batch) + given.ignored, np.int32)
            every = given.spread(codes, "key")
            codes, ignored = given.kept(every, "key"), {}
            check_lengths(y_true=batch, key=codes)
            if given.ignored:
                counts = np.bincount(every) - np.bincount(codes, minlength=every.max() + 1)
                ignored = {keys[code]: counts.item(code) for code in counts.nonzero()[0]}
            rows = batch.counted_rows()
            self._add_by_key(batch[rows], codes[rows], keys, ignored)

    def _add_by_key(
        self, batch: Batch, codes: Codes, keys: list[Key], ignored: dict[Key, int]
    ) -> None:
        # The batch is cut up before the change, since that takes most of the memory.
        new = [keys[code] for code in used_codes(codes.data, len(keys))]
        numbers = len(batch) * self._total.checker.width()
        is_short = numbers < _FEW_EACH * len(keys) and self._total.is_atomic
        parts = batch.values() if is_short else batch.split(codes, len(keys))
        with self.guard.change():
            self._count_ignored(ignored)
            if not len(batch):
                return
            self._total.add(batch)
            self._admit(new)
            groups: list[Any] = [self._groups.get(key, self._overflow) for key in keys]
            if is_short:
                self._deal(groups, codes.tolist(), parts)
                return
            for group, part in zip(groups, parts, strict=True):
                if len(part):
                    group.add(part)

    def absorb(self, other: Self) -> None:
        """The smaller limits hold."""
        self._total.check_kind(other._total)
        self._total.absorb(other._total)  # If anything is refused, this is.
        with self.guard.change():
            if self._total.settings() != self._template.settings():
                self._template = self._total.empty()
                for key in self:
                    self._find(key).absorb(self._template)
            self._max_groups = min(self._max_groups, other.max_groups)
            if len(self._order) > self._max_groups:
                self._pool_from(self._order[self._max_groups])
            if other._overflow is not None:
                self._pool_from(other._first_pooled)
                self._find(Special.OVERFLOW).absorb(other._overflow)
            self._admit(other._groups)
            for key, theirs in other._groups.items():
                ours = self._find(key if key in self._groups else Special.OVERFLOW)
                if key in self._groups and is_empty(ours) and ours.settings() == theirs.settings():
                    self._groups[key] = theirs.copy()
                else:
                    ours.absorb(theirs)

    def _fill(self, states: list[Any], keys: list[Key], first_pooled: Key) -> None:
        """Take the total, each key's group and any overflow as this state's own."""
        self._total, *groups = states
        self._overflow = groups.pop() if len(groups) == len(keys) + 1 else None
        self._groups = dict(zip(keys, groups, strict=True))
        self._order, self._first_pooled = sorted(keys, key=sort_key), first_pooled

    def map(self, convert: Callable[[E], F]) -> "Grouped[F]":
        """The same groups, with each evaluator replaced by a new one that `convert` makes of it."""
        with self.guard:
            twin = Grouped(convert(self.template()), max_groups=self._max_groups)
            states = [convert(self._find(key)) for key in [Special.TOTAL, *self]]
            twin._fill(states, self._order, self._first_pooled)
            return self.pass_on(twin)

    def copy(self) -> "Grouped[E]":
        """Equal groups that share nothing with these."""
        return self.map(lambda evaluator: evaluator.copy())

    def kinds(self) -> list[type[State]]:
        return [type(self), *self._template.kinds()]

    def pack(self) -> tuple[dict[str, Any], list[bytes]]:
        header = {
            "max_groups": self._max_groups,
            "keys": [key_to_json(key, tagged=True) for key in self._order],
            "first_pooled": key_to_json(self._first_pooled, tagged=True),
        }
        states = [self._template, self._total, *map(self._find, self)]
        return header, [state.to_bytes() for state in states]

    @classmethod
    def unpack(cls, header: dict[str, Any], parts: list[memoryview]) -> Self:
        template, *states = map(from_bytes, parts)
        self = cls(template, max_groups=header["max_groups"])
        keys = list(map(key_from_json, header["keys"]))
        if not all(
            type(x) is type(template) and x.settings() == template.settings() for x in states
        ):
            raise ValueError("its groups do not fit its template")
        self._fill(states, keys, key_from_json(header["first_pooled"]))
        if not (
            not any(map(is_empty, states[1:]))
            and sum(state.ignored for state in states[1:]) == self.ignored
            and sum(state.n for state in states[1:]) == self.n
            and len(self._groups) == len(keys) <= self._max_groups
            and not any(map(self._is_pooled, keys))
        ):
            raise ValueError("its groups do not fit its total")
        return self

    @property
    def n(self) -> int:
        """The number of samples in all groups."""
        with self.guard:
            return self._total.n

    @property
    def ignored(self) -> int:
        """How many samples the groups' `ignore` has left out."""
        return self._total.ignored

    @property
    def max_groups(self) -> int:
        return self._max_groups

    def keys(self) -> list[Key]:
        """The keys in order, and then `Grouped.OVERFLOW` if any have been pooled."""
        with self.guard:
            return self._order + [Special.OVERFLOW] * (self._overflow is not None)

    def __iter__(self) -> Iterator[Key]:
        return iter(self.keys())

    def __len__(self) -> int:
        with self.guard:
            return len(self._groups) + (self._overflow is not None)

    def __bool__(self) -> bool:
        return True  # Like any other evaluator, and unlike an empty dict.

    def __contains__(self, key: object) -> bool:
        with self.guard:
            if key is Special.OVERFLOW:
                return self._overflow is not None
            return as_key(key) in self._groups

    def _find(self, key: Any) -> Any:
        if key is Special.TOTAL:
            return self._total
        group = self._overflow if key is Special.OVERFLOW else self._groups.get(as_key(key))
        if group is None:
            pooled = f", and others are pooled past max_groups={self._max_groups}"
            pooled *= self._overflow is not None
            known = listed(self._order)
            raise KeyError(f"there is no group {key!r}: the keys are [{known}]{pooled}")
        return group

    def __getitem__(self, key: Any) -> E:
        """A copy of one group's evaluator."""
        with self.guard:
            twin: E = self.pass_on(self._find(key).copy())
        return twin

    def _shown(self, key: Any) -> Any:
        """A group for a read that depends on `has_shrunk`, which only a copy of it can carry."""
        return self[key] if self.has_shrunk else self._find(key)

    def items(self) -> list[tuple[Key, E]]:
        """Each of `keys`, with a copy of its evaluator."""
        with self.guard:
            return [(key, self[key]) for key in self]

    def total(self) -> E:
        """A copy of the evaluator of all samples, whatever their keys."""
        return self[Special.TOTAL]

    def template(self) -> E:
        """An empty evaluator with the groups' settings."""
        twin: E = self._template.empty()  # type: ignore[assignment]
        return twin

    def read(self, metric: str, /, *, key: Any = Special.TOTAL, **options: Any) -> Any:
        """``g[key].metric(**options)``, without the cost of a copy. With no key, the total's."""
        check_metric(self._total, metric)
        with self.guard:
            group = self._known(key)
            if group is None or self.has_shrunk:
                group = self._shown(key)
            return read_metric(group, metric, **options)

    def _rows(self, keys: list[Key], metrics: tuple[str, ...]) -> list[dict[str, Any]]:
        for metric in metrics:
            check_metric(self._total, metric)
        rows = []
        for key, group in zip(keys, map(self._shown, keys), strict=True):
            values = {name: read_metric(group, name) for name in metrics} or group.headlines()
            if key is Special.OVERFLOW:
                values = dict.fromkeys(values, math.nan)
            rows.append({"key": key, "n": group.n} | values)
        return rows

    def table(self, *metrics: str) -> list[dict[str, Any]]:
        """A row for each of `keys`, with "key", "n", and the named metrics or the usual ones.

        ``pandas.DataFrame(g.table())`` makes a frame of it. The metrics of the overflow are NaN,
        since it is not one group.
        """
        with self.guard:
            return self._rows(self.keys(), metrics)

    def mean(self, metric: str, weight: str | None = "n", **options: Any) -> float:
        """The mean of a metric over the groups in which it is defined. Of "roc_auc", that is GAUC.

        A group weighs its "n" or its "positives", or 1 if `weight` is None. Once keys are pooled
        past `max_groups`, the mean is NaN.
        """
        check_metric(self._total, metric)
        if weight is not None and not (weight in _WEIGHTS and hasattr(self._total, weight)):
            raise ValueError(f"weight is {weight!r}: expected 'n', None or, if binary, 'positives'")
        with self.guard:
            groups = self._groups.values() if self._overflow is None else ()
            return mean_of(
                (read_metric(group, metric, **options), getattr(group, weight) if weight else 1)
                for group in groups
            )

    def mean_reason(self) -> str:
        """Why a `mean` that is NaN is undefined."""
        if Special.OVERFLOW in self:
            return f"keys past max_groups={self._max_groups} are pooled: raise max_groups"
        return "no group defines it"

    def summary(self) -> dict[str, Any]:
        """A JSON-safe dict with the summaries of the total and each group, and their means."""
        with self.guard:
            groups = [{"key": key_to_json(k), **self._shown(k).summary()} for k in self._order]
            whole = groups if self._overflow is None else []
            means = {
                name: printing.or_none(mean_of((group.get(name), group["n"]) for group in whole))
                for name in self._total.headline
            }
            undefined = [f"mean_{name}" for name in means if means[name] is None]
            return {
                "n": self.n,
                "max_groups": self._max_groups,
                "total": self._shown(Special.TOTAL).summary(),
                "groups": groups,
                "overflow": None if self._overflow is None else {"n": self._overflow.n},
                "mean": means,
                "undefined": dict.fromkeys(undefined, self.mean_reason()),
            }

    def layout(self) -> printing.Layout:
        heading = f"Grouped {self._total.kind}: "
        if is_empty(self._total):
            return f"{heading}no samples yet", [], []
        heading += f"{printing.size_of(self._total.summary())}, "
        heading += printing.counted(len(self._groups), "key", "keys")
        keys, notes = list(self._order), []
        if len(keys) > printing.MAX_ROWS:
            keys = sorted(keys, key=lambda key: -self._groups[key].n)[: printing.MAX_ROWS]
            notes.append(f"The {len(keys)} largest groups are listed: table() has them all.")
        if self._overflow is not None:
            keys.append(Special.OVERFLOW)
            notes.append(
                f"Keys past max_groups={self._max_groups} are pooled as (overflow), which has no "
                "metrics and leaves mean() undefined. To keep them apart, raise max_groups."
            )
        return group_layout(heading, self._rows([*keys, Special.TOTAL], ()), notes)
