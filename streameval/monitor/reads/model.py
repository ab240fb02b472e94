"""One model in a view: periods and slices turned into results, and what to know about them."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from streameval.evaluators.binary.mixed import MixedThresholds
from streameval.inputs.times import Time
from streameval.inputs.values import listed
from streameval.monitor.calendar import FAR, Periods
from streameval.monitor.limits import check_name
from streameval.monitor.reads.view import View
from streameval.monitor.reference import Past, Period
from streameval.monitor.store import catalog, cells, holding, strays
from streameval.monitor.store.cells import Key, Split
from streameval.monitor.store.layout import COUNTED, EXPIRED, OLD, OPEN, RELEASED, Series, Span
from streameval.monitor.store.nodes import Node, Nodes
from streameval.monitor.store.results import Recipe, Tally
from streameval.monitor.store.sql import scalar, select

T = TypeVar("T")

_OWN = "panes WHERE start >= ? AND start < ? AND model = ?"


class Part(NamedTuple):
    """What to add up."""

    nodes: tuple[Node, ...]
    split: Split

    def version(self) -> Hashable:
        """Equal for parts with equal results, whatever upkeep has done in between."""
        return tuple((node.key, node.changed) for node in self.nodes), self.split


class Totals(NamedTuple):
    """Sums over some panes."""

    predictions: int = 0
    labelled: int = 0
    unknown: int = 0
    strays: int = 0
    approximate: int = 0
    backfilled: int = 0  # counted predictions that were `label_wait` old on arrival


class ModelView:
    def __init__(self, view: View, name: str) -> None:
        if check_name("model", name) not in view.models and view.models:
            raise ValueError(f"no model is named {name!r}: there is {listed(view.models, 10)}")
        self.view, self.name, self.id = view, name, view.models.get(name, 0)
        self.nodes = Nodes(view.db, view.settings, name)
        self.first_young = catalog.first_young_pane(view.db, view.settings, view.clock, self.id)
        # A positive label tends to come early, and the default only at the end. So both wait.
        self.first_held = FAR if view.settings.default_label is None else self.first_young

    def span(self, start: Time, end: Time) -> Span:
        """The stored panes that overlap a period."""
        return self.snapped(self.view.span(start, end))

    def snapped(self, span: Span) -> Span:
        """Widened to take in any rolled-up day that an edge falls in."""
        if span.first >= span.stop:
            return span
        sql = (
            "SELECT start, length FROM panes "
            "WHERE start < ?1 AND start > ?1 - ?2 AND model = ?3 AND start + length > ?1"
        )
        longest = 2 * self.view.calendar.panes_in(None, "a day")
        (first, _), (start, length) = (
            self.view.db.execute(sql, (edge, longest, self.id)).fetchone() or (edge, 0)
            for edge in span
        )
        return Span(first if first >= self.view.clock.horizon else span.first, start + length)

    def reference(self, past: Past, before: int) -> tuple["ModelView", Span]:
        """The model and the panes of a reference, for a period that starts at the pane `before`."""
        view = self.view
        source = self if past.model in (None, self.name) else ModelView(view, str(past.model))
        if isinstance(past, Period):
            return source, source.span(past.start, past.end)
        first = before - view.calendar.panes_in(past.last, "last")
        return source, source.snapped(Span(max(first, view.clock.horizon), before))

    def part(self, kind: int, span: Span, split: Split) -> Part:
        """The rows of one kind. Those that are held back do not count towards metrics."""
        spans = self.released(span) if kind == COUNTED else [span]
        covers = (self.nodes.cover(Series(self.id, kind), own, split.depth()) for own in spans)
        return Part(tuple(itertools.chain.from_iterable(covers)), split)

    def released(self, span: Span) -> Iterator[Span]:
        first, stop = span.first, min(span.stop, self.first_held)
        for gap in (*self._unreleased, Span(FAR, FAR)):
            if first < min(gap.first, stop):
                yield Span(first, min(gap.first, stop))
            first = max(first, gap.stop)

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
        sql = f"SELECT total({what}) FROM {_OWN} AND {condition}"
        return int(scalar(self.view.db, sql, *span, self.id))

    def totals(self, span: Span) -> Totals:
        sums = ", ".join(f"total({column})" for column in self._summed())
        return Totals(
            *map(
                int, self.view.db.execute(f"SELECT {sums} FROM {_OWN}", (*span, self.id)).fetchone()
            )
        )

    def periods(self, span: Span, periods: Periods) -> list[tuple[Span, Totals]]:
        """Each period that has predictions, with its totals.

        A period gives way to a rolled-up day that crosses its edge.
        """
        columns = ", ".join(("start", "length", *self._summed()))
        panes = np.array(sorted(select(self.view.db, columns, _OWN, *span, self.id)), np.int64)
        spans: list[Span] = []
        firsts = []
        for place, (start, length) in enumerate(panes[:, :2].tolist() if len(panes) else ()):
            if not spans or start >= spans[-1].stop:
                first, stop = periods(start)
                spans.append(Span(max(first, spans[-1].stop if spans else first), stop))
                firsts.append(place)
            if start + length > spans[-1].stop:
                spans[-1] = Span(spans[-1].first, start + length)
        sums = np.add.reduceat(panes[:, 2:], firsts).tolist() if spans else []
        return list(zip(spans, map(Totals._make, sums), strict=True))

    def _summed(self) -> tuple[str, ...]:
        backfilled = f"lateness = {OLD} AND hold = {RELEASED} AND stage = {OPEN}"
        return *Totals._fields[:-1], f"predictions * ({backfilled} AND start < {self.first_held})"

    @cached_property
    def is_backfilling(self) -> bool:
        """Whether the labels of a backfill may still be coming, so that it is provisional."""
        matched = scalar(self.view.db, "SELECT backfill_matched FROM models WHERE id = ?", self.id)
        return bool(self.view.now - (matched or 0) < holding.PROVISIONAL_SECONDS)

    def provisional(self, span: Span) -> int:
        """How many counted rows are of a backfill whose labels may still be coming."""
        return self.totals(span).backfilled if self.is_backfilling else 0

    def partial(self, span: Span, split: Split) -> Callable[[Key], bool]:
        """Tells whether rows may be missing from the result for a key: they came before one of its
        tags was added, or were pooled on a day that had no room for it."""
        if split.depth() == 0:
            return lambda _: False
        db, width, day = self.view.db, len(self.view.settings.slice_by), self.view.calendar.day
        sql = f"SELECT min(tags), min(start), max(start) FROM {_OWN} AND hold != {EXPIRED}"
        known, first, last = db.execute(sql, (*span, self.id)).fetchone()
        if known is None:
            return lambda _: False
        full = cells.seen(db, self.id, (day(first), day(last)), full=True)
        always = {cut: set(reduce(np.intersect1d, keys).tolist()) for cut, keys in full.items()}

        def is_partial(key: Key) -> bool:
            wanted = dict(split.where) | {tag: (id,) for tag, id in key}
            tags = tuple(sorted(wanted))
            if tags[-1] >= known:
                return True
            if len(tags) > 2 and cells.number_of(tuple(range(width))) in always:
                return True
            for cut in {*((tag,) for tag in tags), tags[:2] if len(tags) == 2 else ()}:
                if (kept := always.get(cells.number_of(cut))) is not None:
                    asked = np.array(list(itertools.product(*map(wanted.get, cut))), np.uint32)  # type: ignore[arg-type]
                    if not kept.issuperset(cells.keys_of(asked).tolist()):
                        return True
            return False

        return is_partial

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

    def results(self, part: Part) -> dict[Key, Any]:
        """A result for each key that has rows. Across a change of threshold, counts are summed."""
        found = defaultdict(list)
        for recipe, nodes in self.nodes.by_threshold(part.nodes):
            for key, result in self.nodes.results(recipe, nodes, part.split).items():
                found[key].append(self._named(result))
        return {key: own[0] if len(own) == 1 else _across(own) for key, own in found.items()}

    def result(self, kind: int, span: Span, split: Split = cells.EVERYTHING) -> Any:
        found = self.results(self.part(kind, span, split))
        return found[()] if found else self.empty(span.stop - 1)

    def empty(self, pane: int = FAR) -> Any:
        return self._named(Recipe(self.view.settings, COUNTED, self.nodes.threshold(pane)).empty())

    def _named(self, result: Any) -> Any:
        is_unnamed = self.overlooks_strays and result.threshold is None
        return result.with_threshold(strays.THRESHOLD) if is_unnamed else result

    def tallies(self, part: Part) -> dict[Key, Tally]:
        def compute() -> dict[Key, Tally]:
            found = self.nodes.tallies(part.nodes, part.split)
            can_flag = not self.view.settings.classes and (self.overlooks_strays or not self.strays)
            if can_flag and any(math.isnan(one.flagged) for one in found.values()):
                return {key: Tally.of(result) for key, result in self.results(part).items()}
            return found

        return self.cached("tallies", part, compute) if part.nodes else {}

    def cached(self, what: Hashable, part: Part, compute: Callable[[], T]) -> T:
        key = what, self.id, self.overlooks_strays, part.version()
        return self.view.cache.get(key, 10 + len(part.nodes), compute)


def _across(evaluators: list[Any]) -> Any:
    """The sum of evaluators at different thresholds, with no counts if one of them has none."""
    undefined = [ev for ev in evaluators if math.isnan(ev.confusion().tp)]
    total = undefined[0].empty() if undefined else MixedThresholds(max_bins=evaluators[0].max_bins)
    for ev in evaluators:
        total.merge(ev.with_threshold(None) if undefined else ev)
    return total
