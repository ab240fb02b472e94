"""One consistent look at a monitor: periods and slices turned into evaluators."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeVar

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.inputs.times import Time
from streameval.monitor import catalog, holding, strays
from streameval.monitor.layout import FAR, OLD, OPEN, RELEASED, Series
from streameval.monitor.limits import check_name, check_tag, check_time
from streameval.monitor.nodes import Merged, Node, Nodes, Tally, Targets
from streameval.monitor.settings import Settings
from streameval.monitor.sql import Connection, scalar, select

T = TypeVar("T")
Where: TypeAlias = Mapping[str, Any] | None
# For each stored slice, the keys of the results it is part of, as pairs. None is everything.
Split: TypeAlias = tuple[tuple[int, tuple[int, ...]], ...] | None

_CACHE_SIZE = 200_000  # in units of roughly 150 bytes
_BUSY_NODES = 3
_BLOCK_NODES = 8


class Span(NamedTuple):
    """The panes from `first` up to, and not including, `stop`."""

    first: int
    stop: int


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
            self._size += size
        return result


class View:
    def __init__(self, db: Connection, settings: Settings, cache: Cache, now: float) -> None:
        self.db = db
        self.settings = settings
        self.cache = cache
        self.now = now
        self.clock = catalog.read_clock(db, settings, now)
        self.models = catalog.read_models(db)

    @cached_property
    def slices(self) -> dict[tuple[str, ...], int]:
        return catalog.read_slices(self.db)

    def model(self, name: str) -> "ModelView":
        if check_name("model", name) not in self.models and self.models:
            known = ", ".join(map(repr, itertools.islice(self.models, 10)))
            raise ValueError(f"no model is named {name!r}: there is {known}")
        return ModelView(self, self.models.get(name, catalog.Model(0, self.settings.threshold)))

    def span(self, start: Time, end: Time) -> Span:
        """The retained panes that overlap a period."""
        since = -math.inf if start is None else check_time(start)
        until = math.inf if end is None else check_time(end)
        if since > until:
            raise ValueError(f"start={start!r} is after end={end!r}")
        first = -FAR if start is None else self.settings.pane(since)
        stop = FAR if end is None else -self.settings.pane(-until)
        return Span(max(first, self.clock.horizon), stop)

    def matching(self, where: Where) -> Split:
        """Everything that `where` selects, as one result with the key 0."""
        return tuple((id, (0,)) for id in self._selected(where).values()) if where else None

    def by_tag(self, where: Where = None) -> tuple[list[tuple[str, str]], Split]:
        """Each tag and value within `where`, and a split whose keys are places in that list."""
        names = self.settings.slice_by
        pairs = {id: list(zip(names, v, strict=True)) for v, id in self._selected(where).items()}
        listed = sorted({pair for own in pairs.values() for pair in own})
        places = {pair: place for place, pair in enumerate(listed)}
        return listed, tuple((id, tuple(places[p] for p in own)) for id, own in pairs.items())

    def _selected(self, where: Where) -> dict[tuple[str, ...], int]:
        names, selected = self.settings.slice_by, self.slices
        if not isinstance(where, Mapping | None):
            raise TypeError(f"where={where!r}: expected a dict, as in {{'country': 'DE'}}")
        for name, wanted in (where or {}).items():
            if name not in names:
                raise ValueError(f"cannot select by {name!r}: slice_by is {names!r}")
            many = isinstance(wanted, Iterable) and not isinstance(wanted, str | bytes | Mapping)
            values = {check_tag(name, value) for value in (wanted if many else [wanted])}
            selected = {v: id for v, id in selected.items() if v[names.index(name)] in values}
        return selected


class Part(NamedTuple):
    """What to add up."""

    nodes: tuple[Node, ...]
    split: Split

    def version(self) -> Hashable:
        """Equal for parts with equal results, whatever upkeep has done in between."""
        return tuple((node.key, node.changed) for node in self.nodes), self.split

    def targets(self) -> Targets:
        return None if self.split is None else dict(self.split)

    def settled_blocks(self) -> list[tuple[Node, ...]]:
        """Runs of nodes whose sum is worth keeping, for a page that polls many slices.

        They are aligned, so other periods share them, and leave out the nodes built last.
        """
        if len(self.split or ()) < 4:
            return []
        built = [node for node in self.nodes if node.built and not node.stale]
        settled = sorted(sorted(built, key=lambda node: node.built)[:-_BUSY_NODES])
        runs = itertools.groupby(settled, lambda node: node.key // _BLOCK_NODES)
        return [block for _, run in runs if len(block := tuple(run)) >= _BLOCK_NODES // 2]


class ModelView:
    def __init__(self, view: View, model: catalog.Model) -> None:
        self.view = view
        self.id, self.threshold = model
        self._nodes = Nodes(view.db, view.settings, model.threshold)
        self.first_young = catalog.first_young_pane(view.db, view.settings, view.clock, model.id)
        # A positive label tends to come early, and the default only at the end. So both wait.
        self.first_held = FAR if view.settings.default_label is None else self.first_young

    def counted(self, span: Span, split: Split) -> Part:
        """The rows that count towards metrics."""
        series = Series(self.id, True, split is not None)
        first, stop = span.first, min(span.stop, self.first_held)
        nodes = []
        for gap in self._unreleased:
            nodes += self._nodes.cover(series, first, min(gap.first, stop))
            first = max(first, gap.stop)
        return Part(tuple(nodes + self._nodes.cover(series, first, stop)), split)

    @cached_property
    def _unreleased(self) -> list[Span]:
        """The runs of panes that are old enough to count, but whose labels have not come."""
        db, runs = self.view.db, []
        source = "panes WHERE model = ? AND start < ? AND"
        first = scalar(db, f"SELECT min(start) FROM {source} hold > 0", self.id, self.first_held)
        if first is None:
            return []
        panes = select(db, "start, hold", f"{source} start >= ?", self.id, self.first_held, first)
        for released, run in itertools.groupby(sorted(panes), lambda pane: pane[1] == RELEASED):
            if not released:
                starts = [start for start, _ in run]
                runs.append(Span(starts[0], starts[-1] + 1))
        return runs

    def total(self, what: str, span: Span, condition: str = "1") -> int:
        """A sum over the panes of a period."""
        source = f"panes WHERE start >= ? AND start < ? AND model = ? AND {condition}"
        return int(scalar(self.view.db, f"SELECT total({what}) FROM {source}", *span, self.id))

    def provisional(self, span: Span) -> int:
        """How many counted rows are of a backfill whose labels may still be coming."""
        sql = "SELECT backfill_matched FROM models WHERE id = ?"
        if self.view.now - (scalar(self.view.db, sql, self.id) or 0) >= holding.PROVISIONAL_SECONDS:
            return 0
        counted = Span(span.first, min(span.stop, self.first_held))
        backfilled = f"lateness = {OLD} AND hold = {RELEASED} AND stage = {OPEN}"
        return self.total("predictions", counted, backfilled)

    @cached_property
    def strays(self) -> int:
        return self.total("strays", self.view.span(None, None), "strays > 0")

    @cached_property
    def overlooks_strays(self) -> bool:
        """Whether there are strays, and few enough that the model is counted at 0.5 anyway."""
        if not self.strays:
            return False
        return self.strays < strays.MAX_SHARE * self.total(
            "predictions", self.view.span(None, None)
        )

    def scores(self, span: Span, split: Split) -> Part:
        """Every prediction, as a negative."""
        series = Series(self.id, False, split is not None)
        return Part(tuple(self._nodes.cover(series, *span)), split)

    def evaluators(self, part: Part) -> dict[int, BinaryEvaluator]:
        if part.split == ():
            return {}
        blocks = [self._merged(block, part) for block in part.settled_blocks()]
        found = self._nodes.evaluators(part.nodes, part.targets(), blocks)
        if self.overlooks_strays:
            return {key: strays.with_threshold(ev) for key, ev in found.items()}
        return found

    def _merged(self, block: tuple[Node, ...], part: Part) -> Merged:
        def compute() -> Merged:
            states = self._nodes.merged_states(block, part.targets())
            return Merged(block, {key: ev.to_bytes() for key, ev in states.items()})

        version = tuple((node.key, node.built) for node in block), part.split
        return self.view.cache.get(version, 20 * len(part.split or ()), compute)

    def evaluator(self, part: Part) -> BinaryEvaluator:
        return self.evaluators(part).get(0) or self.empty()

    def empty(self) -> BinaryEvaluator:
        ev = self._nodes.empty()
        return strays.with_threshold(ev) if self.overlooks_strays else ev

    def tallies(self, part: Part) -> dict[int, Tally]:
        if part.split == ():
            return {}

        def compute() -> dict[int, Tally]:
            found = self._nodes.tallies(part.nodes, part.targets())
            if self.overlooks_strays and any(math.isnan(one.flagged) for one in found.values()):
                return {key: Tally.of(ev) for key, ev in self.evaluators(part).items()}
            return found

        return self.cached("tallies", part, compute)

    def cached(self, what: Hashable, part: Part, compute: Callable[[], T]) -> T:
        size = 10 + len(part.nodes) + 10 * len(part.split or ())
        key = what, self.id, self.overlooks_strays, part.version()
        return self.view.cache.get(key, size, compute)

    def periods(self, span: Span, panes: int) -> list[tuple[int, int, int]]:
        """For each run of `panes` panes with predictions: its first pane, their number, and how
        many have a label. Runs are aligned to the epoch."""
        rows = select(
            self.view.db,
            "first, predictions, labelled",
            "(SELECT start - (start % ?1 + ?1) % ?1 AS first, sum(predictions) AS predictions, "
            "sum(labelled) AS labelled FROM panes WHERE model = ?2 AND start >= ?3 AND start < ?4 "
            "GROUP BY first)",
            panes,
            self.id,
            *span,
        )
        return sorted(map(tuple, rows))
