"""Holding signals back, so that Ctrl-C or a handler that saves never meets half a change.

Python runs its signal handlers in the main thread, whichever thread the system chose, so a signal
mask cannot stop them. They are replaced for the time being by one that only takes a note.
"""

import _signal  # `signal` wraps its results in enums, which takes far longer.
import ctypes
import os
import threading
from itertools import compress
from types import FrameType
from typing import Any

_NUMBERS = sorted(_signal.valid_signals(), reverse=True)  # Ctrl-C is let in last.
_Action = ctypes.c_char * 256  # Room for a `struct sigaction`.
# Python cannot put back what a server or another library has installed over its own C handler.
_sigaction = ctypes.PyDLL(None).sigaction if os.name == "posix" else lambda *arguments: 0


class _Held:
    """What the main thread holds back."""

    def __init__(self) -> None:
        self.thread = threading.main_thread().ident
        self.depth = 0
        self.replaced: dict[int, tuple[Any, Any]] = {}  # A handler and an action, by signal.
        self.noted: dict[int, tuple[Any, FrameType | None]] = {}  # Repeats count once, as in C.


_held = _Held()


def hold() -> None:
    """Hold signals back until the matching `release`. It does nothing in other threads."""
    if threading.get_ident() == _held.thread:
        _held.depth += 1
        try:
            if _held.depth == 1:
                _replace_handlers()
        except BaseException:
            release()
            raise


def release() -> None:
    """After the last release, run the handlers of the signals that came."""
    if threading.get_ident() == _held.thread:
        _held.depth -= 1
        if _held.depth == 0:
            try:
                _restore_handlers()
            finally:
                _run_noted()


def _replace_handlers() -> None:
    for number in compress(_NUMBERS, map(callable, map(_signal.getsignal, _NUMBERS))):
        if (handler := _signal.getsignal(number)) is not _note:
            action = _Action()
            _sigaction(number, None, action)
            _held.replaced[number] = handler, action
            try:
                _signal.signal(number, _note)
            except ValueError:  # Handlers run only in the main interpreter's first thread.
                return


def _restore_handlers() -> None:
    for number, (handler, action) in list(_held.replaced.items()):
        if _signal.getsignal(number) is _note:
            _signal.signal(number, handler)
            _sigaction(number, action, None)


def _note(number: int, frame: FrameType | None) -> None:
    _held.noted[number] = _held.replaced[number][0], frame
    if _held.depth == 0:  # An interrupt stopped the handlers from being restored.
        _restore_handlers()
        _run_noted()


def _run_noted() -> None:
    if _held.noted:
        number, (handler, frame) = _held.noted.popitem()
        try:
            handler(number, frame)
        finally:
            _run_noted()


def _after_fork() -> None:
    _held.noted.clear()  # They were the parent's.
    if _held.thread != threading.get_ident():
        _held.thread, _held.depth = threading.get_ident(), 0
        _restore_handlers()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
