"""Living inside someone else's process: when a thread may be started, and when one must."""

import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

THREAD_NAME = "streameval"


def will_fork_unannounced() -> bool:
    """Whether this is uWSGI's first process, whose forks skip Python's hooks."""
    server = uwsgi()
    return bool(server) and server.worker_id() == server.mule_id() == 0


def has_threads() -> bool:
    """Whether a background thread is safe. Without `enable-threads`, uWSGI freezes one between
    requests, with any lock that it holds."""
    server = uwsgi()
    if server and (not server.has_threads or will_fork_unannounced()):
        return False
    return not sys.is_finalizing()


def uwsgi() -> Any:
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
