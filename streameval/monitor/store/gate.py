"""Forking a process that has SQLite files open."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from streameval.monitor import process


class Gate:
    """Keeps forks and transactions apart.

    SQLite remembers which file locks a process holds, and a child inherits the memory but not
    the locks. So a fork waits for transactions to end, and every connection is closed first.
    """

    def __init__(self, close_connections: Callable[[], None]) -> None:
        self._close_connections = close_connections
        self.reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self.shut, after_in_parent=self.reopen, after_in_child=self.reset
            )

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._inside = 0
        self._forks = 0

    @contextmanager
    def entered(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._forks)
            self._inside += 1
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                if not self._inside and process.will_fork_unannounced():
                    self._close_connections()
                self._changed.notify_all()

    def shut(self) -> None:
        with self._changed:
            self._forks += 1
            self._changed.wait_for(lambda: not self._inside)
            self._close_connections()

    def reopen(self) -> None:
        with self._changed:
            self._forks -= 1
            self._changed.notify_all()
