"""Storing what is held when SIGTERM would otherwise end the process at once."""

import ctypes
import faulthandler
import os
import signal
import socket
import threading
import time
import weakref
from contextlib import suppress
from functools import cache
from signal import SIG_DFL, SIGTERM
from typing import Protocol

from streameval.monitor import process

DRAIN_SECONDS = 5.0


class Holder(Protocol):
    def drain(self) -> None: ...


_holders: weakref.WeakSet[Holder] = weakref.WeakSet()
_forking = threading.local()


def protect(holder: Holder) -> None:
    """This takes over no other handler. uWSGI's is in C, where Python cannot see it."""
    _holders.add(holder)
    is_free = signal.getsignal(SIGTERM) == SIG_DFL and not process.uwsgi()
    if os.name == "posix" and is_free and process.on_main_thread():
        with suppress(ValueError):  # only the main interpreter has signals
            faulthandler.unregister(SIGTERM)
            signal.signal(SIGTERM, _handle)
            faulthandler.register(SIGTERM, _alarm().fileno(), all_threads=False, chain=True)


@cache
def _alarm() -> socket.socket:
    """A socket that a thread waits on, to end the process when anything is written to it.

    Python's handler cannot run while the main thread is in C, where a `Pool`'s worker may wait for
    ever. faulthandler writes from C, and unlike `set_wakeup_fd` only while the signal is ours.
    """
    reader, writer = socket.socketpair()
    writer.setblocking(False)

    def wait() -> None:
        if reader.recv(1):
            _drain_and_die()

    process.start_thread(wait)
    return writer


def _handle(*_: object) -> None:
    if _is_ours():
        _drain_and_die()
    else:  # a later handler has called the one that it replaced, and decides what follows
        _drain()


def _is_ours() -> bool:
    return signal.getsignal(SIGTERM) is _handle


def _drain() -> None:
    deadline = time.monotonic() + DRAIN_SECONDS
    for thread in [process.start_thread(holder.drain) for holder in list(_holders)]:
        if thread:
            thread.join(max(deadline - time.monotonic(), 0))


def _drain_and_die() -> None:
    try:
        _drain()
    finally:
        ctypes.pythonapi.PyOS_setsig(SIGTERM, None)  # `signal.signal` is for the main thread only
        os.kill(os.getpid(), SIGTERM)


def _before_fork() -> None:
    """A signal to the child must wait until it no longer has its parent's handler and alarm."""
    _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, [SIGTERM])


def _after_fork() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, _forking.mask)


def _after_fork_in_child() -> None:
    """The child holds nothing until it logs, which protects it anew."""
    if _is_ours():
        faulthandler.unregister(SIGTERM)
        signal.signal(SIGTERM, SIG_DFL)
    _alarm.cache_clear()
    _after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork_in_child
    )
