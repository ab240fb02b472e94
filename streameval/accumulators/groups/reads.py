"""What can be read from groups."""

from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from streameval.accumulators import printing
from streameval.accumulators.binary.summary import or_none
from streameval.accumulators.classes.labels import listed
from streameval.accumulators.classes.layout import MAX_ROWS, Layout, counted, group_layout
from streameval.accumulators.groups.keys import Key, Special, as_key, key_to_json, sort_key
from streameval.accumulators.kernel.router import Router

E = TypeVar("E")

_COLUMNS = {
    "BinaryEvaluator": ("accuracy", "precision", "recall", "f1", "roc_auc", "average_precision"),
    "ConfusionMatrix": ("accuracy", "precision", "recall", "f1", "mcc"),
    "MulticlassEvaluator": ("accuracy", "precision", "recall", "f1", "roc_auc", "log_loss"),
}
_VERBS = frozenset({"update", "update_many", "revert", "merge", "reset"})


class GroupReads(Router, Generic[E]):
    """Evaluators are handed out as copies, so nothing can set a group apart from the total."""

    __slots__ = ()
    OVERFLOW = Special.OVERFLOW
    _template: Any
    _overflow: Any  # The pooled keys' evaluator, or None.
    _max_groups: int

    @property
    def n(self) -> int:
        """The number of samples in all groups."""
        with self._guard:
            return int(self._total.n)

    @property
    def max_groups(self) -> int:
        return self._max_groups

    def keys(self) -> list[Key]:
        """The keys in order, and then `Grouped.OVERFLOW` if any have been pooled."""
        with self._guard:
            return sorted(self._groups, key=sort_key) + [Special.OVERFLOW] * self._overflows()

    def _overflows(self) -> bool:
        return self._overflow is not None

    def __iter__(self) -> Iterator[Key]:
        return iter(self.keys())

    def __len__(self) -> int:
        with self._guard:
            return len(self._groups) + self._overflows()

    def __bool__(self) -> bool:
        return True  # Like any other evaluator, and unlike an empty dict.

    def __contains__(self, key: object) -> bool:
        with self._guard:
            return self._overflows() if key is Special.OVERFLOW else as_key(key) in self._groups

    def _find(self, key: Any) -> Any:
        if key is Special.TOTAL:
            return self._total
        group = self._overflow if key is Special.OVERFLOW else self._groups.get(as_key(key))
        if group is None:
            pooled = f", and others are pooled past max_groups={self._max_groups}"
            known = listed(sorted(self._groups, key=sort_key))
            raise KeyError(
                f"there is no group {key!r}: the keys are [{known}]{pooled * self._overflows()}"
            )
        return group

    def __getitem__(self, key: Any) -> E:
        """A copy of one group's evaluator."""
        with self._guard:
            twin: E = self._find(key).copy()
        return twin

    def items(self) -> list[tuple[Key, E]]:
        """Each of `keys`, with a copy of its evaluator."""
        with self._guard:
            return [(key, self[key]) for key in self]

    def total(self) -> E:
        """A copy of the evaluator of all samples, whatever their keys."""
        return self[Special.TOTAL]

    def template(self) -> E:
        """An empty evaluator with the groups' settings."""
        with self._guard:
            twin: E = self._template.copy()
        return twin

    def _check_metric(self, metric: str) -> None:
        if metric in _VERBS or metric[:1] == "_" or not callable(getattr(self._total, metric, 0)):
            raise ValueError(
                f"{metric!r} is not a metric of a {self._total.kind}: expected a name such as "
                f"{listed(_COLUMNS[self._total.kind])}"
            )

    def _rows(self, keys: list[Key], metrics: tuple[str, ...]) -> list[dict[str, Any]]:
        for metric in metrics:
            self._check_metric(metric)
        names = metrics or _COLUMNS[self._total.kind]
        return [
            {"key": key, "n": group.n, **{name: getattr(group, name)() for name in names}}
            for key, group in zip(keys, map(self._find, keys), strict=True)
        ]

    def table(self, *metrics: str) -> list[dict[str, Any]]:
        """A row for each of `keys`, with "key", "n", and the named metrics or the usual ones.

        ``pandas.DataFrame(g.table())`` makes a frame of it.
        """
        with self._guard:
            return self._rows(self.keys(), metrics)

    def summary(self) -> dict[str, Any]:
        """A JSON-safe dict with the summaries of the total, each group, and any overflow."""
        with self._guard:
            keys = sorted(self._groups, key=sort_key)
            return {
                "n": self.n,
                "max_groups": self._max_groups,
                "total": self._total.summary(),
                "groups": [{"key": key_to_json(k), **self._groups[k].summary()} for k in keys],
                "overflow": self._overflow.summary() if self._overflows() else None,
            }

    def _layout(self) -> Layout:
        with self._guard:
            heading = f"Grouped {self._total.kind}: "
            if not self.n:
                return f"{heading}no samples yet", [], []
            heading += f"{counted(self.n, 'sample', 'samples')}, "
            heading += counted(len(self._groups), "key", "keys")
            keys, notes = sorted(self._groups, key=sort_key), []
            if len(keys) > MAX_ROWS:
                keys = sorted(keys, key=lambda key: -self._groups[key].n)[:MAX_ROWS]
                notes.append(f"The {MAX_ROWS} largest groups are listed: table() has them all.")
            if self._overflows():
                keys.append(Special.OVERFLOW)
                notes.append(f"Keys past max_groups={self._max_groups} are pooled as (overflow).")
            rows = self._rows([*keys, Special.TOTAL], ())
        rows = [{k: v if k == "key" else or_none(v) for k, v in row.items()} for row in rows]
        if any(value is None for row in rows for value in list(row.values())[1:]):
            notes.append("To see why a metric is undefined, print its group, as in g[key].")
        return group_layout(heading, rows, notes)

    def __repr__(self) -> str:
        return printing.as_text(*self._layout())

    def _repr_html_(self) -> str:
        return printing.as_html(*self._layout())
