"""Reading the value of nodes, as layout.py defines them, within one snapshot."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.monitor.layout import (
    RECORD,
    ROLLUP,
    ROW_BITS,
    Records,
    Series,
    groups,
    split_node,
)
from streameval.monitor.settings import Settings
from streameval.monitor.sql import AMONG, Connection, select
from streameval.storage.states import from_bytes

_ROWS_AT_ONCE = 50_000

# For each slice wanted, the keys of the results that it is part of. None puts all under key 0.
Targets = Mapping[int, Sequence[int]] | None


class Node(NamedTuple):
    key: int
    changed: int
    stale: int
    built: int


class Merged(NamedTuple):
    """The states of some nodes, already added up for each target."""

    nodes: tuple[Node, ...]
    states: dict[int, bytes]


class Tally(NamedTuple):
    """A number of predictions, their weight, and the weight of those at or over the threshold."""

    n: float = 0
    weight: float = 0.0
    flagged: float = 0.0

    @classmethod
    def of(cls, ev: BinaryEvaluator) -> "Tally":
        counts, named = ev.confusion(), ev.confusion(0.5 if ev.threshold is None else ev.threshold)
        return cls(ev.n, named.tn + named.fp + named.fn + named.tp, counts.fp + counts.tp)


class Nodes:
    """The nodes of one model."""

    def __init__(self, db: Connection, settings: Settings, threshold: float | None) -> None:
        self._db = db
        self._settings = settings
        self._threshold = threshold

    def empty(self) -> BinaryEvaluator:
        return BinaryEvaluator(threshold=self._threshold, max_bins=self._settings.max_bins)

    def between(self, series: Series, first: int, stop: int) -> list[Node]:
        if first >= stop:
            return []
        rows = select(
            self._db,
            "node, changed, spoiled > built, built",
            "nodes WHERE node >= ? AND node < ?",
            series.node(first),
            series.node(stop),
        )
        return list(map(Node._make, rows))

    def cover(self, series: Series, first: int, stop: int) -> list[Node]:
        """The fewest nodes that make up these panes. None of them is a stale rollup."""
        low, high = -(-first // ROLLUP), stop // ROLLUP
        if low >= high:
            return self.between(series, first, stop)
        nodes = self.between(series, first, low * ROLLUP)
        for node in self.between(series._replace(rolled=True), low, high):
            start = split_node(node.key)[1] * ROLLUP
            nodes += self.between(series, start, start + ROLLUP) if node.stale else [node]
        return nodes + self.between(series, high * ROLLUP, stop)

    def merged_states(self, nodes: Sequence[Node], targets: Targets) -> dict[int, BinaryEvaluator]:
        """The sum of the nodes without their tails."""
        results: dict[int, BinaryEvaluator] = {}
        for slice, state in self._states("state", nodes, targets):
            ev = from_bytes(state)
            keys = targets[slice] if targets else (0,)
            for key in keys:
                if key in results:
                    results[key].merge(ev)
                else:
                    results[key] = ev if len(keys) == 1 else ev.copy()
        return results

    def evaluators(
        self, nodes: Sequence[Node], targets: Targets, known: Sequence[Merged] = ()
    ) -> dict[int, BinaryEvaluator]:
        """The sum of the nodes, for each target that they hold anything of."""
        covered = {node.key for merged in known for node in merged.nodes}
        rest = [node for node in nodes if node.key not in covered]
        results = defaultdict(self.empty, self.merged_states(rest, targets))
        for merged in known:
            for key, state in merged.states.items():
                results[key].merge(from_bytes(state))
        for key, records in self._records(nodes, targets):
            weights = records["weight"]
            results[key].update_many(
                records["label"], records["score"], None if (weights == 1).all() else weights
            )
        return dict(results)

    def tallies(self, nodes: Sequence[Node], targets: Targets) -> dict[int, Tally]:
        """The same as the `Tally` of each of `evaluators`, with no state decoded."""
        sums: defaultdict[int, np.ndarray] = defaultdict(lambda: np.zeros(3))
        columns = "sum(n), sum(weight), sum(flagged), count(*) - count(flagged)"
        for slice, n, weight, flagged, undefined in self._states(columns, nodes, targets, True):
            for key in targets[slice] if targets else (0,):
                sums[key] += n, weight, math.nan if undefined else flagged
        for key, records in self._records(nodes, targets):
            # Nothing is rounded here, yet the evaluator decides what is flagged.
            ev = BinaryEvaluator(threshold=self._threshold, max_bins=None)
            scores, weights = records["score"], records["weight"]
            if len(kept := scores[weights > 0]):
                ev.update_many([0, 0], [kept.min(), kept.max()])
                cut = ev.confusion().threshold
                flagged = math.nan if math.isnan(cut) else weights @ (scores >= cut)
                sums[key] += len(kept), weights.sum(), flagged
        return {key: Tally(*values.tolist()) for key, values in sums.items()}

    def _states(
        self, columns: str, nodes: Sequence[Node], targets: Targets, by_slice: bool = False
    ) -> Iterator[tuple[Any, ...]]:
        sql = f"SELECT slice, {columns} FROM states WHERE node {AMONG}"
        lists = [[node.key for node in nodes if not node.stale]]
        if targets is not None:
            sql += f" AND slice {AMONG}"
            lists.append(list(targets))
        return self._db.execute(sql + " GROUP BY slice" * by_slice, [*map(json.dumps, lists)])

    def _records(self, nodes: Sequence[Node], targets: Targets) -> Iterator[tuple[int, Records]]:
        """What no state holds yet, by target."""
        for records in self._loose_records(nodes):
            if targets is None:
                yield 0, records
            elif len(targets) == 1:
                [(slice, keys)] = targets.items()
                yield from ((key, records[records["slice"] == slice]) for key in keys)
            else:
                for slice, at in groups(records["slice"]):
                    yield from ((key, records.take(at)) for key in targets.get(slice, ()))

    def _loose_records(self, nodes: Sequence[Node]) -> Iterator[Records]:
        held: list[bytes] = []
        size = 0
        for chunk in self.chunks(nodes):
            held.append(chunk)
            size += len(chunk)
            if size >= 4 * _ROWS_AT_ONCE * RECORD.itemsize:
                yield np.frombuffer(b"".join(held), RECORD)
                held, size = [], 0
        if size:
            yield np.frombuffer(b"".join(held), RECORD)

    def chunks(self, nodes: Sequence[Node]) -> Iterator[bytes]:
        """The records that no state holds: tails, and every row of a stale pane."""
        sound = json.dumps([node.key for node in nodes if not node.stale])
        for (chunk,) in self._db.execute(f"SELECT records FROM tails WHERE node {AMONG}", (sound,)):
            yield chunk
        for node in nodes:
            if node.stale:
                yield from self._counted_rows(*split_node(node.key))

    def _counted_rows(self, series: Series, start: int) -> Iterator[bytes]:
        """A pane's rows with the labels that they have now."""
        pane, count = self._db.execute(
            "SELECT id, predictions FROM panes WHERE start = ? AND model = ?", (start, series.model)
        ).fetchone()
        default = self._settings.classes().get(self._settings.default_label)
        source = (
            "labels CROSS JOIN predictions" if default is None else "predictions LEFT JOIN labels"
        )
        for first in range(pane << ROW_BITS, (pane << ROW_BITS) + count, _ROWS_AT_ONCE):
            data, labels = self._db.execute(
                "SELECT group_concat(hex(record), ''), group_concat(coalesce(mark & 1, ?), '') "
                f"FROM {source} USING (row) WHERE row >= ? AND row < ?",
                (default, first, first + _ROWS_AT_ONCE),
            ).fetchone()
            if data:
                records = np.frombuffer(bytearray.fromhex(data), RECORD)
                records["label"] = np.frombuffer(labels.encode(), np.uint8) - ord("0")
                yield records.tobytes()
