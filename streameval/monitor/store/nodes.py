"""Reading the value of nodes, as layout.py defines them, within one snapshot."""

import json
import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from streameval.monitor.labels import UNKNOWN_CODE
from streameval.monitor.settings import Settings
from streameval.monitor.store import results
from streameval.monitor.store.cells import Cut, Key, Split, cells_of, number_of
from streameval.monitor.store.layout import (
    CODE_MASK,
    COMBINATIONS,
    COUNTED,
    LEVELS,
    ROW_BITS,
    SCORES,
    TOP,
    Records,
    Series,
    Span,
    record_sql,
    record_type,
    split_node,
    unpack_records,
)
from streameval.monitor.store.results import Recipe, Tally
from streameval.monitor.store.sql import AMONG, Connection, blobs, integers, select

_ROWS_AT_ONCE = 50_000
_STATES_AT_ONCE = 500

NODE = "node, changed, spoiled > built, depth, width, tail_rows"


class Node(NamedTuple):
    key: int
    changed: int
    stale: int
    depth: int
    width: int  # the tags that its states know
    tail_rows: int


class Nodes:
    """The nodes of one model."""

    def __init__(self, db: Connection, settings: Settings, model: str) -> None:
        self._db = db
        self._settings = settings
        self._width = len(settings.slice_by)
        self._changes, self._thresholds = zip(*settings.timeline(model), strict=True)

    def threshold(self, pane: int) -> float | None:
        """The one in force."""
        threshold: float | None = self._thresholds[max(bisect_right(self._changes, pane) - 1, 0)]
        return threshold

    def has_one_threshold(self, span: Span) -> bool:
        return not any(span.first < change < span.stop for change in self._changes)

    def recipe(self, node: int) -> Recipe:
        series, span = split_node(node)
        return Recipe(self._settings, series.kind, self.threshold(span.first))

    def cover(self, series: Series, span: Span, depth: int, level: int = TOP) -> list[Node]:
        """The fewest nodes, up to that level, that make up these panes and have that depth."""
        if span.first >= span.stop:
            return []
        size, own = LEVELS[level], series._replace(level=level)
        low, high = -(-span.first // size), span.stop // size
        if low >= high:
            return self.cover(series, span, depth, level - 1)
        rows = select(
            self._db, NODE, "nodes WHERE node >= ? AND node < ?", *map(own.node, (low, high))
        )
        if not level:
            return list(map(Node._make, rows))
        nodes, first = [], span.first
        for node in map(Node._make, sorted(rows)):
            panes = split_node(node.key)[1]
            if not node.stale and node.depth >= depth and self.has_one_threshold(panes):
                nodes += [*self.cover(series, Span(first, panes.first), depth, level - 1), node]
                first = panes.stop
        return nodes + self.cover(series, Span(first, span.stop), depth, level - 1)

    def by_threshold(self, nodes: Sequence[Node]) -> list[tuple[Recipe, Sequence[Node]]]:
        if len(self._changes) == 1:
            return [(self.recipe(nodes[0].key), nodes)] if nodes else []
        found: defaultdict[float | None, list[Node]] = defaultdict(list)
        for node in nodes:
            found[self.recipe(node.key).threshold].append(node)
        return [(self.recipe(own[0].key), own) for own in found.values()]

    def results(self, recipe: Recipe, nodes: Sequence[Node], split: Split) -> dict[Key, Any]:
        """The sum of nodes that have one threshold, for each key that they hold anything of."""
        found: dict[Key, Any] = {}
        wanted = list(self._states(nodes, split))
        for first in range(0, len(wanted), _STATES_AT_ONCE):
            keys, rows = zip(*wanted[first : first + _STATES_AT_ONCE], strict=True)
            for key, state in zip(keys, blobs(self._db, "states", "state", rows), strict=True):
                if (held := found.setdefault(key, result := recipe.load(state))) is not result:
                    held.merge(result)
        for key, records in self._grouped_records(nodes, split):
            if key not in found:
                found[key] = recipe.empty()
            recipe.add(found[key], records)
        return found

    def tallies(self, nodes: Sequence[Node], split: Split) -> dict[Key, Tally]:
        """The `Tally` of each of `results`, with no state decoded. `flagged` may be NaN instead."""
        sums: defaultdict[Key, np.ndarray] = defaultdict(lambda: np.zeros(3))
        rows = defaultdict(list)
        for key, row in self._states(nodes, split):
            rows[key].append(row)
        for place, n, weight, flagged, undefined in (
            self._db.execute(
                "SELECT own.key, sum(n), sum(weight), sum(flagged), count(*) - count(flagged) "
                "FROM json_each(?) AS own CROSS JOIN json_each(own.value) AS wanted "
                "CROSS JOIN states ON states.rowid = wanted.value GROUP BY own.key",
                (json.dumps(list(rows.values())),),
            )
            if (keys := list(rows))
            else ()
        ):
            sums[keys[place]] += n, weight, math.nan if undefined else flagged
        for recipe, own in self.by_threshold(nodes):
            for key, records in self._grouped_records(own, split):
                sums[key] += recipe.tally(records)
        return {key: Tally(*values.tolist()) for key, values in sums.items()}

    def summaries(self, series: Series, span: Span) -> dict[int, list[float] | None]:
        """For each pane that has a node, what `results.pack_summary` took, if that still holds."""
        signature = results.signature(self._settings, series.kind)
        current = "iif(changed <= built AND hex(substr(summary, 1, 8)) = ?, hex(summary), NULL)"
        source, keys = "nodes WHERE node >= ? AND node < ?", series.touching(span)
        rows = select(self._db, f"node, {current}", source, signature.hex().upper(), *keys)
        known = {node: bytes.fromhex(summary) for node, summary in rows if summary}
        values = dict(zip(known, results.unpack_summaries([*known.values()]).tolist(), strict=True))
        origin = series.node(0)
        return {node - origin: values.get(node) for node, _ in rows}

    def _states(self, nodes: Sequence[Node], split: Split) -> Iterator[tuple[Key, int]]:
        """The row of each stored state, with a key that it is part of."""
        alike = defaultdict(list)
        for node in nodes:
            if not node.stale:
                alike[node.width, node.depth == COMBINATIONS].append(node.key)
        for (width, combined), keys in alike.items():
            for cut in split.by:
                tags = split.tags(cut)
                held: Cut = tuple(tag for tag in tags if tag < width)
                if len(held) > 2 or (held and combined):
                    held = tuple(range(width))
                listed, data = self._db.execute(
                    "SELECT group_concat(rowid), group_concat(hex(cell), '') FROM states "
                    f"WHERE node {AMONG} AND cut = ?",
                    (json.dumps(keys), number_of(held)),
                ).fetchone()
                if listed is None:
                    continue
                rows = integers(listed)
                cells = np.zeros((len(rows), self._width), np.uint32)
                stored = np.frombuffer(bytes.fromhex(data or ""), "<u4")
                cells[:, held] = stored.reshape(len(rows), len(held))
                for key, at in split.group(cut, cells[:, tags]):
                    yield from ((key, row) for row in rows[at].tolist())

    def _grouped_records(
        self, nodes: Sequence[Node], split: Split
    ) -> Iterator[tuple[Key, Records]]:
        for records in self.records(nodes):
            for cut in split.by:
                for key, at in split.group(cut, cells_of(records, split.tags(cut))):
                    yield key, records if isinstance(at, slice) else records.take(at)

    def records(self, nodes: Sequence[Node]) -> Iterator[Records]:
        """What no state holds: tails, and every row of a stale pane. They come in large pieces."""
        held: list[bytes] = []
        size, record = 0, record_type(self._width)
        for chunk in self._chunks(nodes):
            held.append(chunk)
            size += len(chunk)
            if size >= 4 * _ROWS_AT_ONCE * record.itemsize:
                yield np.frombuffer(b"".join(held), record)
                held, size = [], 0
        if size:
            yield np.frombuffer(b"".join(held), record)

    def _chunks(self, nodes: Sequence[Node]) -> Iterator[bytes]:
        if sound := [node.key for node in nodes if node.tail_rows and not node.stale]:
            sql = f"SELECT records FROM tails WHERE node {AMONG}"
            for (chunk,) in self._db.execute(sql, (json.dumps(sound),)):
                yield unpack_records(chunk, self._width)
        for node in nodes:
            if node.stale:
                series, span = split_node(node.key)
                yield from self._rows(series, span.first)

    def _rows(self, series: Series, start: int) -> Iterator[bytes]:
        """A pane's rows of one kind, with the labels that they have now."""
        pane, count = self._db.execute(
            "SELECT id, predictions FROM panes WHERE start = ? AND model = ?", (start, series.model)
        ).fetchone()
        default = self._settings.labels.codes.get(self._settings.default_label, 0)
        source, code = "labels CROSS JOIN predictions", f"coalesce(mark & {CODE_MASK}, {default})"
        if series.kind == SCORES or (
            series.kind == COUNTED and self._settings.default_label is not None
        ):
            source = "predictions LEFT JOIN labels"
        wanted = {SCORES: "1", COUNTED: f"{code} != {UNKNOWN_CODE}"}
        for first in range(pane << ROW_BITS, (pane << ROW_BITS) + count, _ROWS_AT_ONCE):
            data, labels = self._db.execute(
                f"SELECT group_concat({record_sql(self._width)}, ''), group_concat({code}) "
                f"FROM {source} USING (row) WHERE row >= ? AND row < ? "
                f"AND {wanted.get(series.kind, f'{code} = {UNKNOWN_CODE}')}",
                (first, first + _ROWS_AT_ONCE),
            ).fetchone()
            if data:
                records = np.frombuffer(bytearray.fromhex(data), record_type(self._width))
                records["label"] = integers(labels) * (series.kind == COUNTED)
                yield records.tobytes()
