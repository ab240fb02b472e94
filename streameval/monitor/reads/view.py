"""One consistent look at a monitor: its clock, its models and its slices."""

import difflib
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

from streameval.inputs.times import Time
from streameval.inputs.values import listed
from streameval.monitor.calendar import FAR
from streameval.monitor.limits import MISSING, check_tag, check_time
from streameval.monitor.store import catalog, cells
from streameval.monitor.store.cells import Split
from streameval.monitor.store.layout import Span
from streameval.monitor.store.sql import Connection, select

T = TypeVar("T")
Where: TypeAlias = Mapping[str, Any] | None

NEVER_SEEN = 0x7FFFFFFF  # the id of a value that no row has

_CACHE_SIZE = 200_000  # in units of roughly 150 bytes
_HINTED_VALUES = 2000


class Cache:
    """Small results by the versions of the nodes they came from, so none is ever out of date."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}
        self._size = 0

    def get(self, key: Hashable, size: int, compute: Callable[[], T]) -> T:
        result: T | None = self._results.get(key)
        if result is None:
            if self._size > _CACHE_SIZE:
                self._results, self._size = {}, 0
            result = self._results[key] = compute()
            self._size += size + 10 * (len(result) if isinstance(result, dict) else 0)
        return result


class View:
    """`hints` gathers what a reader should be told of the slices that it asked for."""

    def __init__(self, db: Connection, cache: Cache, now: float) -> None:
        self.db = db
        self.cache = cache
        self.now = now
        self.settings = catalog.read_settings(db)
        self.calendar = self.settings.calendar
        self.clock = catalog.read_clock(db, self.settings, now)
        self.models = catalog.read_models(db)
        self.hints: list[str] = []

    def span(self, start: Time, end: Time) -> Span:
        """The retained panes that overlap a period."""
        if start is not None and end is not None and check_time(start) > check_time(end):
            raise ValueError(f"start={start!r} is after end={end!r}")
        first = -FAR if start is None else self.calendar.pane(check_time(start))
        stop = FAR if end is None else self.calendar.edge(check_time(end))
        return Span(max(first, self.clock.horizon), stop)

    def matching(self, where: Where) -> Split:
        """Everything that `where` selects, as one result."""
        names, selected = self.settings.slice_by, []
        if not isinstance(where, Mapping | None):
            raise TypeError(f"where={where!r}: expected a dict, as in {{'country': 'DE'}}")
        for name, wanted in (where or {}).items():
            if name not in names:
                raise ValueError(f"cannot select by {name!r}: slice_by is {names!r}")
            many = isinstance(wanted, Iterable) and not isinstance(wanted, str | bytes | Mapping)
            values = [check_tag(name, value) for value in (wanted if many else [wanted])]
            ids = cells.find_values(self.db, tag := names.index(name), values)
            self.hints += [self._hint(tag, own) for own in values if own not in (*ids, MISSING)][:3]
            selected.append((tag, tuple(sorted({ids.get(own, NEVER_SEEN) for own in values}))))
        return Split(tuple(sorted(selected)))

    def by_tag(self, within: Split = cells.EVERYTHING) -> Split:
        """A result for each value of each tag."""
        return within._replace(by=tuple((tag,) for tag in range(len(self.settings.slice_by))))

    def _hint(self, tag: int, value: str) -> str:
        source = "(SELECT value FROM tag_values WHERE tag = ? AND id > ? ORDER BY id DESC LIMIT ?)"
        rows = select(self.db, "value", source, tag, cells.other(tag), _HINTED_VALUES)
        known = {own.casefold(): own for (own,) in reversed(rows)}
        close = [known[own] for own in difflib.get_close_matches(value.casefold(), known)]
        hint = (
            f"did you mean {listed(close)}?" if close else f"it has had [{listed(known.values())}]"
        )
        return f"the tag {self.settings.slice_by[tag]!r} has never been {value!r}: {hint}"
