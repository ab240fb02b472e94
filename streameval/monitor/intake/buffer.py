"""A bounded queue that a background thread hands on in batches, retrying when that fails."""

import atexit
import logging
import math
import os
import threading
import time
import uuid
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

from streameval.monitor import process
from streameval.monitor.errors import EventsLost, retrying
from streameval.monitor.intake import sigterm

log = logging.getLogger("streameval")
Event = TypeVar("Event")

STALL_SECONDS = 60.0  # how long a batch call waits for a receiver that takes nothing
_IDLE_SECONDS = 30.0
_RETRY_SECONDS = 1.0
_INLINE_RETRY_SECONDS = 30.0
_LOG_SECONDS = 10.0


class Buffer(Generic[Event]):
    """Holds events and calls `send(batch)` with them, oldest first, from a background thread.

    A batch stays for another try if `send` raises `OSError`, so `send` must tolerate repeats.
    `flush`, `close` and a normal exit sit out a `Busy` receiver for `timeout`. After a fork, what
    was held stays with the parent.

    Adding never raises: what finds no room is dropped, logged and counted. `extend` first waits
    while the receiver makes progress, and `add` waits up to `patience` unless sending has failed.
    `report(name, dropped)` tells the receiver of the total, under a name unique to this buffer
    and process, so that a repeated report counts once.

    >>> sent = []
    >>> buffer = Buffer(sent.extend, print)
    >>> buffer.add("a"); buffer.extend(["b", "c"]); buffer.flush(); sent
    ['a', 'b', 'c']
    """

    def __init__(
        self,
        send: Callable[[list[Event]], object],
        report: Callable[[str, int], object],
        *,
        capacity: int = 150_000,
        batch: int = 25_000,
        interval: float = 0.2,
        patience: float = 0.0,
        timeout: float = 0.0,
        handle_sigterm: bool = False,
    ) -> None:
        if not isinstance(capacity, int) or capacity < 1:
            raise ValueError(f"a buffer of {capacity!r} events: expected a whole number above 0")
        self._send = send
        self._report = report
        self._capacity = capacity
        self._batch = batch
        self._interval = interval
        self._patience = patience
        self._timeout = timeout
        self._handle_sigterm = handle_sigterm
        self.start_afresh()
        _buffers.add(self)
        if handle_sigterm:
            sigterm.protect(self)

    def start_afresh(self) -> None:
        self.failure: str | None = None  # why the last attempt to send failed
        self._name = uuid.uuid4().hex
        self._events: list[Event] = []
        self._taken = 0
        self._stalled_since = math.inf  # when the batch that has yet to get through was first sent
        self._failed_at = self._logged_at = -math.inf
        # Each count has one kind of writer, so the sender needs no lock that a caller may hold.
        self._overflowed = self._abandoned = self._rejected = self._reported = self._raised = 0
        self._last_loss = ""
        self._running = False
        self._sending = threading.Lock()
        self._callers = threading.RLock()  # a signal handler may log too
        self._hurry: SimpleQueue[None] = SimpleQueue()

    def __len__(self) -> int:
        return len(self._events)

    @property
    def lost(self) -> int:
        return self._overflowed + self._abandoned + self._rejected

    @property
    def unreported(self) -> int:
        """Lost events that the receiver has not heard of."""
        return self._overflowed + self._abandoned - self._reported

    def add(self, event: Event) -> None:
        # No lock: appending is atomic, and the sender only removes from the front.
        if len(self._events) >= self._capacity and not self._wait_for_room(single=True):
            self._overflow(1)
            return
        self._events.append(event)
        if not self._running:
            self._start()

    def extend(self, events: Sequence[Event]) -> None:
        done = 0
        while done < len(events):
            if not self._wait_for_room(single=False):
                self._overflow(len(events) - done)
                return
            part = events[done : done + max(1, self._capacity - len(self._events))]
            self._events.extend(part)
            done += len(part)
            if not self._running:
                self._start()

    def reject(self, count: int, reason: str) -> None:
        """For `send` to call: the receiver has counted these events, and will not store them."""
        self._rejected += count
        self._note_loss(count, reason)

    def push(self, timeout: float = 0.0) -> None:
        """Send everything added so far, or raise `OSError` and go on holding it."""
        if self._events or self.unreported:
            self._push(timeout)

    def flush(self) -> None:
        """As `push`, and then raise `EventsLost` for any loss that has not been raised yet."""
        self.push(self._timeout)
        self._raise_loss()

    def drain(self) -> None:
        """As `push`, for a process that is about to end and has nobody to raise to."""
        try:
            self.push(self._timeout)
        except OSError as error:
            self._abandon(error)

    def close(self) -> None:
        """As `flush`, but what cannot be sent is lost."""
        self.drain()
        self._raise_loss()

    def _raise_loss(self) -> None:
        with self._callers:
            count = self.lost - self._raised
            self._raised += count
        if count:
            error = EventsLost(f"{count:,} events were lost: {self._last_loss}")
            error.count = count
            raise error

    @process.off_main_thread
    def _push(self, timeout: float) -> None:
        goal = len(self._events) + self._taken  # in this order, a race can only raise it
        while self._events and self._taken < goal:
            retrying(partial(self._send_batch, goal), timeout)
        with self._sending:
            self._report_loss()

    def _send_batch(self, goal: int) -> None:
        with self._sending:
            if self._taken >= goal or not (batch := self._events[: self._batch]):
                return
            self._stalled_since = min(self._stalled_since, time.monotonic())
            try:
                self._send(batch)
            except (OSError, MemoryError) as error:
                if not self.failure:
                    log.warning("holding %d events to try again: %s", len(self._events), error)
                self.failure, self._failed_at = str(error) or repr(error), time.monotonic()
                if isinstance(error, MemoryError):
                    raise OSError("there is no memory to send events with") from error
                raise
            except Exception as error:  # a bug: trying again would block every later event
                log.exception("a batch could not be stored")
                self._abandoned += len(batch)
                self._note_loss(len(batch), repr(error))
            if self.failure:
                log.warning("sending works again; %d events were lost so far", self.lost)
            self.failure, self._stalled_since = None, math.inf
            self._remove(len(batch))
            self._report_loss()

    def _report_loss(self) -> None:
        if count := self.unreported:
            with suppress(Exception):  # the next batch tries again
                # With the pid, since uWSGI's workers inherit the name.
                self._report(f"{self._name}-{os.getpid()}", self._reported + count)
                self._reported += count

    def _remove(self, count: int) -> None:
        self._taken += count
        del self._events[:count]

    @process.off_main_thread
    def _abandon(self, error: OSError) -> None:
        with self._sending:
            if count := len(self._events):
                self._abandoned += count
                self._note_loss(count, f"they could not be sent in time: {error}")
                self._remove(count)

    def _overflow(self, count: int) -> None:
        with self._callers:
            self._overflowed += count
        if time.monotonic() - self._logged_at >= _LOG_SECONDS:
            self._logged_at = time.monotonic()
            self._note_loss(count, f"the buffer was full ({self.failure or 'sending was slower'})")

    def _note_loss(self, count: int, reason: str) -> None:
        self._last_loss = reason
        log.error("dropped %d events, %d so far: %s", count, self.lost, reason)

    def _wait_for_room(self, single: bool) -> bool:
        """A stall is timed from its start, so it makes callers wait once, not each time."""
        patience, began = self._patience if single else STALL_SECONDS, time.monotonic()
        taken = self._taken
        while len(self._events) >= self._capacity:
            if self._taken > taken:
                taken, began = self._taken, time.monotonic()
            waited = time.monotonic() - min(began, self._stalled_since)
            if waited >= patience or (single and self.failure):
                return False
            if not self._running:
                self._start()
            elif not self.failure and self._hurry.empty():
                self._hurry.put(None)
            time.sleep(0.002)
        return True

    def _start(self) -> None:
        if self._handle_sigterm:  # a fork, or a worker's own setup, resets the handler
            sigterm.protect(self)
        exiting = not threading.main_thread().is_alive()
        with self._callers:
            if self._running:
                return
            # Not a daemon, so that exit waits for it. `atexit` would miss the children of
            # multiprocessing, which never run it.
            self._running = not (exiting and process.on_main_thread())
            if self._running and process.start_thread(self._run, daemon=False):
                return
            self._running = False
        # With no thread to be had, the caller does the sending.
        if exiting:
            self.drain()
        elif not self.failure or time.monotonic() - self._failed_at > _INLINE_RETRY_SECONDS:
            with suppress(OSError):
                self.push()

    def _run(self) -> None:
        main, busy_at = threading.main_thread(), time.monotonic()
        while main.is_alive() and time.monotonic() - busy_at < _IDLE_SECONDS:
            if self.failure or len(self._events) < self._batch:
                with suppress(Empty):
                    self._hurry.get(timeout=_RETRY_SECONDS if self.failure else self._interval)
            if self._events:
                with suppress(OSError):  # already logged
                    self.push()
                busy_at = time.monotonic()
        # Cleared before the last look: an event added meanwhile is seen here or starts a thread.
        self._running = False
        if not main.is_alive():
            self.drain()
        elif self._events:
            self._start()


_buffers: weakref.WeakSet[Buffer[Any]] = weakref.WeakSet()


@atexit.register
def _drain_all() -> None:
    """For what is held where there is no thread to send it."""
    for buffer in list(_buffers):
        buffer.drain()


def _after_fork() -> None:
    for buffer in _buffers:
        buffer.start_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
