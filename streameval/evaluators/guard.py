"""The lock of a state, which also sees to it that each change is whole or absent.

A `threading.RLock` would double the cost of an update. This lock is a few plain assignments
instead. They are atomic because compiled code keeps the GIL until it calls Python, and the
interpreter switches threads only at calls and loops.
"""

from __future__ import annotations

import os
import sys
import time

from streameval.evaluators import signals, threads

COMPILED = not __file__.endswith(".py")

if not getattr(sys, "_is_gil_enabled", lambda: True)():
    raise ImportError("streameval needs the GIL, or it would lose counts: set PYTHON_GIL=1")

_COMPILED = COMPILED
_PAUSE = 0.0001  # Seconds between two tries of a thread that waits.
_PAUSES_FOR_FORK = 5000  # A change waits no longer, since the fork may be waiting for its locks.
_PAUSES_FOR_CHANGES = 500_000


class _Process:
    """What a fork must wait for."""

    def __init__(self) -> None:
        self.changes = 0  # Those that are under way.
        self.in_python: list[int] = []  # The thread of each that runs Python, and so may nest.
        self.forker = self.survivor = 0  # The thread that is about to fork, and the last that did.
        self.forks = 0


_process = _Process()


class Guard:
    """A reentrant lock: read inside ``with guard:``, and change inside ``with guard.change():``.

    While a change is under way, signals and forks wait. If an exception ends it halfway, the state
    is *broken*, and refuses everything but a reset.
    """

    def __init__(self) -> None:
        self._owner = self._depth = self._forks = self._changes = 0
        self._is_wanted = self._holds_signals = self._in_python = self._is_broken = False

    def enter(self) -> None:
        if not _COMPILED:  # Then even this method could be interrupted.
            signals.hold()
        me = threads.get_ident()
        while self._depth and not self._can_enter(me):
            self._is_wanted = True
            time.sleep(_PAUSE)
        self._owner = me
        self._depth += 1
        self._forks = _process.forks
        if self._is_broken:
            self.exit()
            raise RuntimeError(
                "this state was left halfway through a change by an error, such as a lack of "
                "memory: load the last saved one, or reset() it"
            )

    def _can_enter(self, me: int) -> bool:
        if self._forks != _process.forks and self._owner != _process.survivor:
            self._is_broken |= self._changes > 0  # Its owner was left behind in the parent.
            self._owner, self._depth, self._changes, self._forks = me, 0, 0, _process.forks
            self._holds_signals = self._in_python = False
        return self._owner == me

    def exit(self) -> None:
        self._depth -= 1
        if self._depth == 0 and (self._is_wanted or self._holds_signals):
            self._hand_over()
        if not _COMPILED:
            signals.release()

    def _hand_over(self) -> None:
        is_wanted, holds_signals = self._is_wanted, self._holds_signals
        self._is_wanted = self._holds_signals = False
        if holds_signals:
            signals.release()
        if is_wanted:  # Or a busy thread would be back inside before the waiting one woke.
            time.sleep(2 * _PAUSE)

    def __enter__(self) -> None:
        self.enter()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.exit()

    def hold_signals(self) -> None:
        """Keep signal handlers from running until this thread leaves the guard."""
        if not self._holds_signals:
            self._holds_signals = True  # First, since a handler may yet run, and come here too.
            try:
                signals.hold()
            except BaseException:
                self._holds_signals = False
                raise

    def begin(self, is_atomic: bool) -> None:
        """Start a change, inside the guard. An atomic one runs no Python, and so no handler."""
        if not is_atomic:
            self.hold_signals()
        if self._changes == 0:
            if _process.forker:
                self._wait_for_fork()
            _process.changes += 1
            if not is_atomic:
                self._in_python = True
                _process.in_python.append(threads.get_ident())
        self._changes += 1

    def _wait_for_fork(self) -> None:
        me = threads.get_ident()  # A part of a group or a window changes with no owner of its own.
        for _ in range(0 if me in _process.in_python else _PAUSES_FOR_FORK):
            if _process.forker in (0, me):
                return
            time.sleep(_PAUSE)

    def end(self, is_sound: bool) -> None:
        """Finish a change. The state is sound if the change is whole or absent."""
        self._is_broken |= not is_sound
        self._changes -= 1
        if self._changes == 0:
            _process.changes -= 1
            if self._in_python:
                self._in_python = False
                _process.in_python.remove(threads.get_ident())

    def is_changing(self) -> bool:
        return self._changes > 0

    def change(self, is_atomic: bool = False) -> Change:
        """A context that enters the guard and makes a change. Any exception breaks the state."""
        return Change(self, is_atomic)

    def mend(self) -> None:
        """Let a broken state be reset."""
        self._is_broken = False


class Change:
    def __init__(self, guard: Guard, is_atomic: bool) -> None:
        self._guard = guard
        self._is_atomic = is_atomic

    def __enter__(self) -> None:
        self._guard.enter()
        try:
            self._guard.begin(self._is_atomic)
        except BaseException:
            self._guard.exit()
            raise

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self._guard.end(kind is None)
        self._guard.exit()


def _before_fork() -> None:
    me = threads.get_ident()
    for _ in range(_PAUSES_FOR_CHANGES):
        _process.forker = _process.forker or me
        if _process.forker == me and _process.changes <= _process.in_python.count(me):
            return
        time.sleep(_PAUSE)


def _after_fork_in_parent() -> None:
    _process.forker = 0


def _after_fork_in_child() -> None:
    me = threads.get_ident()
    _process.in_python = [me] * _process.in_python.count(me)
    _process.changes, _process.forker, _process.survivor = len(_process.in_python), 0, me
    _process.forks += 1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=_after_fork_in_parent,
        after_in_child=_after_fork_in_child,
    )
