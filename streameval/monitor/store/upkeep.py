"""Work between writes: building states, folding old panes, and removing what has expired.

Results are the same before and after each step, and each step is one transaction, so it can be
killed at any moment or run by two processes at once. States are built outside the write lock.
"""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from streameval.monitor import process
from streameval.monitor.calendar import FAR
from streameval.monitor.settings import Settings
from streameval.monitor.store import building, catalog, folding, index
from streameval.monitor.store.database import Database
from streameval.monitor.store.layout import (
    CLOSED,
    COUNTED,
    LEVELS,
    OPEN,
    RELEASED,
    TOP,
    mark_at,
    split_node,
)
from streameval.monitor.store.sql import Connection, scalar, select

log = logging.getLogger("streameval")

PAUSE_SECONDS = 1.0
TAIL_ROWS = 2048  # and as many more as the node allows
_TAIL_CHUNKS = 24
_NODES_AT_ONCE = 24
_SETTLE_SECONDS = 60.0
_LEASE_SECONDS = 15.0
_PASS_SECONDS = 5.0
_INLINE_PAUSE_SECONDS = 10.0

Step = Callable[[], bool | None]  # true asks to be called again


class Upkeep:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._quiet_since = 0
        self._settled = self._settling = 0  # ticks: two looks ago, and at the last one
        self._looked_at = time.monotonic()
        self._wanted = False
        self._stopped = False
        self._thread: threading.Thread | None = None
        self._pid = 0
        self._turn_at = time.monotonic()

    def request(self) -> None:
        """Have a background thread look for work soon."""
        self._wanted = True
        if not process.has_threads():
            if time.monotonic() - self._turn_at > _INLINE_PAUSE_SECONDS:
                self._take_turn(eager=False)
                self._turn_at = time.monotonic()
        elif self._pid != os.getpid() or not (self._thread and self._thread.is_alive()):
            self._pid, self._wake = os.getpid(), threading.Event()
            self._thread = process.start_thread(self._loop)

    def stop(self, last_turn: bool) -> None:
        """End the thread. A process that wrote takes a last turn, since it may be the only one."""
        self._stopped = True
        if self._pid == os.getpid():
            self._pid = 0
            self._wake.set()
            if self._thread:
                self._thread.join()
            if last_turn:
                self._take_turn(eager=True)

    def run(self) -> None:
        """Do all that is due."""
        for _ in range(3):  # folding leaves ids to sweep and panes to roll up, and those, rollups
            for step in self._plan(eager=True, settled=FAR):
                while step():
                    pass

    def _loop(self) -> None:
        while self._wanted and not self._wake.wait(PAUSE_SECONDS):
            self._wanted = False
            self._take_turn(eager=False)
        # Writing has paused. Should the file now be renamed or copied without its log, it is whole.
        if not self._stopped:
            with suppress(OSError):
                self._database.checkpoint()

    def _take_turn(self, eager: bool) -> None:
        """Work for a few seconds. The lease only spares other processes the same work."""
        try:
            steps = self._plan(eager, self._settled)
            self._wanted |= bool(steps)
            if not steps or not self._lease():
                return
            deadline = time.monotonic() + _PASS_SECONDS
            try:
                for step in steps:
                    while step() and time.monotonic() < deadline:
                        pass
                    if time.monotonic() > deadline or (self._stopped and not eager):
                        break
            finally:
                with self._database.write() as db:
                    catalog.set_counter(db, "leased", 0)
        except OSError as error:
            log.debug("upkeep is put off: %s", error)

    def _lease(self) -> bool:
        with self._database.write() as db:
            if free := abs(time.time() - catalog.read_counter(db, "leased")) > _LEASE_SECONDS:
                catalog.set_counter(db, "leased", time.time())
            return bool(free)

    def _plan(self, eager: bool, settled: int) -> list[Step]:
        """Nodes that have not changed since the tick `settled` are built however short they are."""
        now = time.time()
        build = partial(building.build, self._database)
        coalesce = partial(building.coalesce, self._database)
        fold = partial(folding.fold, self._database)
        with self._database.read() as db:
            settings = catalog.read_settings(db)
            clock = catalog.read_clock(db, settings, now)
            long, ragged = _long_tails(db)
            urgent, idle = self._changed(db, settings, clock, eager, settled)
            steps: list[Step] = [partial(build, part) for part in _parts(long)]
            steps += [partial(coalesce, part) for part in _parts(ragged, 10 * _NODES_AT_ONCE)]
            steps += [partial(build, part) for part in _parts(urgent)]
            due = (settings.calendar.pane(clock.cutoff), now - settings.grace)
            panes = select(
                db,
                "start, model, id",
                f"panes WHERE stage = {CLOSED} OR "
                f"(stage = {OPEN} AND hold = {RELEASED} AND start < ? AND stored <= ?)",
                *due,
            )
            for part in _parts(sorted(panes)):
                steps.append(partial(fold, [pane for _, _, pane in part], due[1]))
            unclaimed = (mark_at(clock.cutoff), due[1])
            if scalar(db, "SELECT 1 FROM waiting WHERE mark < ? AND stored <= ?", *unclaimed):
                steps.append(partial(folding.expire_labels, self._database, *unclaimed))
            first = clock.horizon // LEVELS[1] * LEVELS[1]
            old = (
                "SELECT 1 FROM panes WHERE start < ? AND "
                f"(stage != {OPEN} OR (hold = {RELEASED} AND stored <= ?))"
            )
            if scalar(db, old, first, due[1]):
                steps.append(partial(folding.retire, self._database, first))
            for model, day in folding.days_to_roll_up(db, settings, clock.newest):
                steps.append(partial(folding.roll_up, self._database, model, day))
            steps += [partial(build, part) for nodes in idle for part in _parts(nodes)]
            if index.is_untidy(db):
                steps.insert(0, partial(index.tidy, self._database))
        return steps

    def _changed(
        self, db: Connection, settings: Settings, clock: catalog.Clock, eager: bool, settled: int
    ) -> tuple[list[int], list[list[int]]]:
        """Stale nodes, which slow a read, panes before rollups; one still being changed waits for
        a lull. Then, by level, those that have settled."""
        quiet, self._quiet_since = self._quiet_since, catalog.read_counter(db, "tick")
        if time.monotonic() - self._looked_at > _SETTLE_SECONDS:
            self._settled, self._settling = self._settling, self._quiet_since
            self._looked_at = time.monotonic()
        held = {
            model: catalog.first_young_pane(db, settings, clock, model)
            for model in catalog.read_models(db).values()
            if settings.default_label is not None
        }
        old = settings.calendar.pane(clock.cutoff)
        urgent: list[tuple[int, int]] = []
        idle: list[list[int]] = [[] for _ in LEVELS]
        source = "nodes WHERE spoiled > built OR (changed > built AND changed <= ?)"
        for node, changed, spoiled, stale in select(
            db, "node, changed, spoiled, spoiled > built", source, settled
        ):
            series, span = split_node(node)
            if series.kind == COUNTED and span.stop > held.get(series.model, FAR):
                continue
            # A young rollup of the top level would be stale again with the next label.
            if stale and (series.level < TOP or span.stop <= old):
                self._wanted = True
                if eager or spoiled <= quiet:
                    urgent.append((series.level, node))
            elif changed <= settled:
                idle[series.level].append(node)
        return [node for _, node in sorted(urgent)], idle


def _long_tails(db: Connection) -> tuple[list[int], list[int]]:
    """Nodes whose tail has too many rows, and those whose tail is in too many chunks."""
    found = select(
        db,
        "node, tail_rows > allowance + ?1",
        "nodes WHERE spoiled <= built AND (tail_rows > allowance + ?1 OR tail_chunks > ?2)",
        TAIL_ROWS,
        _TAIL_CHUNKS,
    )
    return [node for node, long in found if long], [node for node, long in found if not long]


def _parts(items: list[Any], size: int = _NODES_AT_ONCE) -> list[list[Any]]:
    return [items[first : first + size] for first in range(0, len(items), size)]
