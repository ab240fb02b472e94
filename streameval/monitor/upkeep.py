"""Work between writes: building evaluators, folding old panes, and removing what has expired.

Results are the same before and after each step, and each step is one transaction, so it can be
killed at any moment or run by two processes at once. Evaluators are built outside the write lock.
"""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from streameval.monitor import building, catalog, folding, index, process
from streameval.monitor.database import Database
from streameval.monitor.layout import CLOSED, FAR, OPEN, RECORD, RELEASED, ROLLUP, split_node
from streameval.monitor.settings import Settings
from streameval.monitor.sql import Connection, scalar, select

log = logging.getLogger("streameval")

PAUSE_SECONDS = 1.0
TAIL_ROWS = 2048  # and more in a sliced node, so that each evaluator takes many rows at a time
_TAIL_ROWS_A_SLICE = 128
_TAIL_CHUNKS = 24
_NODES_AT_ONCE = 24
_LEASE_SECONDS = 15.0
_PASS_SECONDS = 5.0
_INLINE_PAUSE_SECONDS = 10.0

Step = Callable[[], bool | None]  # true asks to be called again


class Upkeep:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._quiet_since = 0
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
        for _ in range(2):  # folding leaves ids to sweep, and panes to retire
            for step in self._plan(eager=True):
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
            steps = self._plan(eager)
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

    def _plan(self, eager: bool) -> list[Step]:
        now = time.time()
        build = partial(building.build, self._database, self._settings)
        coalesce = partial(building.coalesce, self._database)
        fold = partial(folding.fold, self._database, self._settings)
        with self._database.read() as db:
            clock = catalog.read_clock(db, self._settings, now)
            long, ragged = self._long_tails(db)
            steps: list[Step] = [partial(build, part) for part in _parts(long)]
            steps += [partial(coalesce, part) for part in _parts(ragged, 10 * _NODES_AT_ONCE)]
            steps += [partial(build, p) for p in _parts(self._stale(db, clock, eager))]
            due = (self._settings.pane(clock.cutoff), now - self._settings.grace)
            panes = select(
                db,
                "start, model, id",
                f"panes WHERE stage = {CLOSED} OR "
                f"(stage = {OPEN} AND hold = {RELEASED} AND start < ? AND stored <= ?)",
                *due,
            )
            for part in _parts(sorted(panes)):
                steps.append(partial(fold, [pane for _, _, pane in part], due[1]))
            unclaimed = (round(clock.cutoff * 1e6) * 2, due[1])
            if scalar(db, "SELECT 1 FROM waiting WHERE mark < ? AND stored <= ?", *unclaimed):
                steps.append(partial(folding.expire_labels, self._database, *unclaimed))
            first = clock.horizon // ROLLUP * ROLLUP
            old = (
                "SELECT 1 FROM panes WHERE start < ? AND "
                f"(stage != {OPEN} OR (hold = {RELEASED} AND stored <= ?))"
            )
            if scalar(db, old, first, due[1]):
                steps.append(partial(folding.retire, self._database, first))
            if index.is_untidy(db):
                steps.insert(0, partial(index.tidy, self._database))
        return steps

    def _long_tails(self, db: Connection) -> tuple[list[int], list[int]]:
        """Nodes whose tail has too many rows, and those whose tail is in too many chunks."""
        most = TAIL_ROWS + min(
            _TAIL_ROWS_A_SLICE * scalar(db, "SELECT count(*) FROM slices"), 32_768
        )
        long, ragged = [], []
        for node, size, chunks, stale in select(
            db,
            "node, tail_bytes, tail_chunks, spoiled > built",
            "nodes WHERE tail_bytes > ? OR tail_chunks > ?",
            TAIL_ROWS * RECORD.itemsize,
            _TAIL_CHUNKS,
        ):
            if stale:
                continue
            if size > (most if split_node(node)[0].sliced else TAIL_ROWS) * RECORD.itemsize:
                long.append(node)
            elif chunks > _TAIL_CHUNKS:
                ragged.append(node)
        return long, ragged

    def _stale(self, db: Connection, clock: catalog.Clock, eager: bool) -> list[int]:
        """Nodes to recount, panes before rollups. One still being changed waits for a lull."""
        quiet, self._quiet_since = self._quiet_since, catalog.read_counter(db, "tick")
        held = {
            model.id: catalog.first_young_pane(db, self._settings, clock, model.id)
            if self._settings.default_label is not None
            else FAR
            for model in catalog.read_models(db).values()
        }
        due = []
        for node, spoiled in select(db, "node, spoiled", "nodes WHERE spoiled > built"):
            series, start = split_node(node)
            if (start + 1) * (ROLLUP if series.rolled else 1) <= held[series.model]:
                self._wanted = True
                if eager or spoiled <= quiet:
                    due.append((series.rolled, node))
        return [node for _, node in sorted(due)]


def _parts(items: list[Any], size: int = _NODES_AT_ONCE) -> list[list[Any]]:
    return [items[first : first + size] for first in range(0, len(items), size)]
