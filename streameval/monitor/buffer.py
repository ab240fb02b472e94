"""A bounded queue that a background thread hands on in batches, retrying when that fails."""

import logging
import os
import threading
import time
import uuid
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

log = logging.getLogger("streameval")
Event = TypeVar("Event")

_THREAD = "streameval-buffer"
_IDLE_SECONDS = 30.0
_LOG_SECONDS = 10.0


class Buffer(Generic[Event]):
    """Holds events and calls `send(batch)` with them, oldest first, from a background thread.

    A batch leaves the buffer only when `send` returns, so `send` must tolerate repeats. Adding
    never raises. When the buffer is full and sending works, the producer is simply faster than
    the receiver, and waits up to `patience` seconds for room. Otherwise the new events are
    dropped, logged, and counted in `dropped`. A normal exit sends what is held. After a fork,
    what was held stays with the parent.

    Once a batch gets through after a loss, `report(name, dropped)` tells the receiver. The total
    goes with a name unique to this buffer and process, so that a repeated report counts once.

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
    ) -> None:
        if not isinstance(capacity, int) or capacity < 1:
            raise ValueError(f"a buffer of {capacity!r} events: expected a whole number above 0")
        self._send = send
        self._report = report
        self._capacity = capacity
        self._batch = batch
        self._interval = interval
        self._patience = patience
        self._start_afresh()
        _buffers.add(self)

    def _start_afresh(self) -> None:
        self.dropped = 0
        self.reported = 0
        self.failing = False
        self._name = uuid.uuid4().hex
        self._events: list[Event] = []
        self._taken = 0
        self._running = False
        self._logged = -_LOG_SECONDS
        self._sending = threading.Lock()
        self._changed = threading.Condition()
        self._hurry = threading.Event()

    def __len__(self) -> int:
        return len(self._events)

    def add(self, event: Event) -> None:
        # No lock: appending is atomic, and the sender only removes from the front.
        if len(self._events) >= self._capacity and not self._wait_for_room():
            self._drop(1, "the buffer is full")
            return
        self._events.append(event)
        if not self._running:
            self._start()

    def extend(self, events: Sequence[Event]) -> None:
        done = 0
        while done < len(events):
            if len(self._events) >= self._capacity and not self._wait_for_room():
                self._drop(len(events) - done, "the buffer is full")
                return
            part = events[done : done + max(1, self._capacity - len(self._events))]
            self._events.extend(part)
            done += len(part)
            if not self._running:
                self._start()

    def flush(self) -> None:
        """Send everything added so far. If `send` raises, so does this, and the events stay."""
        with self._changed:
            goal = self._taken + len(self._events)
        while True:
            with self._sending:  # even with nothing to send, since a report may be under way
                if self._taken < goal:
                    self._send_batch()
                if self._taken >= goal:
                    return

    def close(self) -> None:
        """Flush. If that raises, what is left is dropped."""
        try:
            self.flush()
        except Exception as error:
            self._abandon(error)
            raise

    def _send_batch(self) -> None:
        batch = self._events[: self._batch]
        try:
            self._send(batch)
        except Exception as error:
            if not self.failing:
                log.warning("holding %d events to try again: %s", len(self._events), error)
            with self._changed:
                self.failing = True
                self._changed.notify_all()
            raise
        if self.failing:
            log.warning("sending works again; %d events were dropped so far", self.dropped)
        self.failing = False
        self._remove(len(batch))
        if (dropped := self.dropped) > self.reported:
            with suppress(OSError):  # the next batch tries again
                self._report(self._name, dropped)
                self.reported = dropped

    def _remove(self, count: int) -> None:
        with self._changed:
            del self._events[:count]
            self._taken += count
            self._changed.notify_all()

    def _abandon(self, error: Exception) -> None:
        with self._sending:
            if count := len(self._events):
                self._remove(count)
                self._drop(count, f"they could not be sent in time: {error}", always_log=True)

    def _wait_for_room(self) -> bool:
        if self.failing:
            return False
        self._hurry.set()
        with self._changed:
            self._changed.wait_for(
                lambda: self.failing or len(self._events) < self._capacity, self._patience
            )
            room = len(self._events) < self._capacity
            if self._patience and not room:
                self.failing = True  # a send that hangs makes callers wait once, not each time
            return room

    def _drop(self, count: int, reason: str, always_log: bool = False) -> None:
        with self._changed:
            self.dropped += count
        if always_log or time.monotonic() - self._logged >= _LOG_SECONDS:
            self._logged = time.monotonic()
            log.error("dropped %d events, %d so far: %s", count, self.dropped, reason)

    def _start(self) -> None:
        main = threading.main_thread()
        exiting = not main.is_alive()
        if not (exiting and threading.current_thread() is main):
            with self._changed:
                if self._running:
                    return
                # Not a daemon, so that exit waits for it. `atexit` would miss the children of
                # multiprocessing, which never run it.
                thread = threading.Thread(
                    target=self._run, name=_THREAD, daemon=None if exiting else False
                )
                try:
                    thread.start()
                except RuntimeError:  # no more threads: the caller has to do the sending
                    pass
                else:
                    self._running = True
                    return
        self._finish()

    def _run(self) -> None:
        idle_since = time.monotonic()
        while threading.main_thread().is_alive() and time.monotonic() - idle_since < _IDLE_SECONDS:
            if self.failing or len(self._events) < self._batch:
                self._hurry.wait(self._interval)
                self._hurry.clear()
            if self._events:
                self._try_flush()
                idle_since = time.monotonic()
        # Cleared before the last flush: an event added meanwhile is sent here or starts a thread.
        with self._changed:
            self._running = False
        self._finish()

    def _finish(self) -> None:
        error = self._try_flush()
        if error is None:
            return
        if not threading.main_thread().is_alive():
            self._abandon(error)
        elif threading.current_thread().name == _THREAD:
            self._start()

    def _try_flush(self) -> Exception | None:
        try:
            self.flush()
        except Exception as error:  # already logged
            return error
        return None


_buffers: weakref.WeakSet[Buffer[Any]] = weakref.WeakSet()


def _after_fork() -> None:
    for buffer in _buffers:
        buffer._start_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
