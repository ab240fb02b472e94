"""Living inside someone else's process: its threads, its forks and its signals."""

import os
import signal
import sys
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from queue import SimpleQueue
from typing import Any, ParamSpec, Protocol, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

SIGTERM_SECONDS = 5.0
THREAD_NAME = "streameval"


def will_fork_unannounced() -> bool:
    """Whether this is uWSGI's first process, whose forks skip Python's hooks."""
    uwsgi = _uwsgi()
    return bool(uwsgi) and uwsgi.worker_id() == uwsgi.mule_id() == 0


def has_threads() -> bool:
    """Whether a background thread is safe. Without `enable-threads`, uWSGI freezes one between
    requests, with any lock that it holds."""
    uwsgi = _uwsgi()
    return not uwsgi or (bool(uwsgi.has_threads) and not will_fork_unannounced())


def _uwsgi() -> Any:
    """The module that a running uWSGI gives its applications."""
    module = sys.modules.get("uwsgi")
    return module if hasattr(module, "worker_id") else None


def start_thread(target: Callable[[], object], daemon: bool = True) -> threading.Thread | None:
    """A running thread, or None if there can be none, as while the interpreter exits."""
    if has_threads():
        thread = threading.Thread(target=target, name=THREAD_NAME, daemon=daemon)
        with suppress(RuntimeError):
            thread.start()
            return thread
    return None


def on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def off_main_thread(work: Callable[P, T]) -> Callable[P, T]:
    """Have another thread do work that takes locks, while the main one waits.

    A signal handler interrupts the main thread, and would wait for ever for a lock held there.
    """

    @wraps(work)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        outcome: SimpleQueue[tuple[T] | BaseException] = SimpleQueue()

        def run() -> None:
            try:
                outcome.put((work(*args, **kwargs),))
            except BaseException as error:
                outcome.put(error)

        if not (on_main_thread() and start_thread(run)):
            return work(*args, **kwargs)
        result = outcome.get()
        if isinstance(result, BaseException):
            raise result
        return result[0]

    return wrapper


class Holder(Protocol):
    def drain(self) -> None: ...


_holders: weakref.WeakSet[Holder] = weakref.WeakSet()


def drain_at_sigterm(holder: Holder) -> None:
    """This takes over no other handler. uWSGI's is in C, where Python cannot see it."""
    _holders.add(holder)
    if on_main_thread() and not _uwsgi() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        with suppress(ValueError):  # only the main interpreter has signals
            signal.signal(signal.SIGTERM, _on_sigterm)


def _on_sigterm(number: int, _: object) -> None:
    # A later handler may call the one that it replaced, and then it decides what follows.
    in_charge = signal.getsignal(number) is _on_sigterm
    deadline = time.monotonic() + SIGTERM_SECONDS
    try:
        for thread in [start_thread(holder.drain) for holder in list(_holders)]:
            if thread:
                thread.join(max(deadline - time.monotonic(), 0))
    finally:
        if in_charge:
            signal.signal(number, signal.SIG_DFL)
            os.kill(os.getpid(), number)
