"""The logging methods, shared by everything that sends events to a monitor."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

from streameval.inputs.times import Time
from streameval.monitor.intake.buffer import Buffer
from streameval.monitor.intake.events import Checker
from streameval.monitor.intake.frames import count_rows
from streameval.monitor.reads.problems import TROUBLES

log = logging.getLogger("streameval")


# What `write` counts, besides the events that it simply stored.
RECEIPT = ("duplicate", "conflicting", "too_late", "unmatched", "held_back")


class Complaints:
    """Logs the events that a write did not count, at most once a minute for each cause."""

    def __init__(self) -> None:
        self._logged_at: dict[str, float] = {}

    def note(self, counts: Mapping[str, int], conflicting_id: str | None = None) -> None:
        example = "" if conflicting_id is None else f" One has the id {conflicting_id!r}."
        for name, level, more in (
            ("too_late", logging.WARNING, ""),
            ("conflicting", logging.ERROR, example),
        ):
            if counts[name] and time.monotonic() - self._logged_at.get(name, -math.inf) > 60:
                self._logged_at[name] = time.monotonic()
                log.log(level, "%s (%d in one batch.)%s", TROUBLES[name], counts[name], more)


class EventLogger:
    """Checks events at once and leaves them in a buffer.

    The buffer's `send` gets a list that mixes `events.Prediction` tuples, of six fields, and
    `events.Label` tuples, of three.
    """

    def __init__(self, checker: Checker, buffer: Buffer[Any]) -> None:
        self._checker = checker
        self._buffer = buffer
        self._closed = False

    def log_prediction(
        self,
        id: str | int,
        y_pred: Any,
        t: Time = None,
        model: str = "default",
        tags: Mapping[str, Any] | None = None,
        w: float = 1.0,
        *,
        confidence: float | None = None,
    ) -> None:
        """Log a score or, with many classes, scores by class or a class and any `confidence`.

        `t` is now if left out. A repeat of an id and model counts once.
        """
        try:
            event = self._checker.prediction(id, y_pred, t, model, tags, w, confidence)
        except (TypeError, ValueError):
            if self._catch_up():
                self.log_prediction(id, y_pred, t, model, tags, w, confidence=confidence)
                return
            self._refused(1)
            raise
        if self._closed:
            self._check_open()
        self._buffer.add(event)

    def log_label(self, id: str | int, y_true: Any, t: Time = None) -> None:
        """Log the truth for an id, or `UNKNOWN`, for every model. The later `t` wins."""
        try:
            event = self._checker.label(id, y_true, t)
        except (TypeError, ValueError):
            if self._catch_up():
                self.log_label(id, y_true, t)
                return
            self._refused(1)
            raise
        if self._closed:
            self._check_open()
        self._buffer.add(event)

    def log_predictions(self, frame: Any) -> None:
        """Log a data frame, a dict of columns or a list of dicts, named as in `log_prediction`.

        A tag may also be a column of its own. If a row is bad, none is logged. When the buffer is
        full this waits, until the receiver has taken nothing for a minute.
        """
        self._log_batch(Checker.predictions, frame)

    def log_labels(self, frame: Any) -> None:
        """Like `log_predictions`, with the columns `id`, `y_true` and, if wanted, `t`."""
        self._log_batch(Checker.labels, frame)

    def flush(self) -> None:
        """Return once all that was logged is stored, or raise `OSError` and go on holding it.

        If events were lost since the last flush, it stores the rest and raises `EventsLost`.
        """
        self._buffer.flush()

    def close(self) -> None:
        """Flush, and refuse further events. What cannot be stored is lost: see `flush`."""
        self._closed = True
        self._buffer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            self.close()
        except OSError as loss:
            if error is None:
                raise
            error.add_note(f"While closing {self!r}: {loss}")

    def _log_batch(self, check: Callable[[Checker, Any], Sequence[Any]], frame: Any) -> None:
        self._check_open()
        self._catch_up()
        with self._counting_refusal(frame):
            events = check(self._checker, frame)
        self._buffer.extend(events)

    @contextmanager
    def _counting_refusal(self, *frames: Any) -> Iterator[None]:
        try:
            yield
        except (TypeError, ValueError):
            self._refused(sum(map(count_rows, frames)))
            raise

    def _check_open(self) -> None:
        if self._closed:
            raise ValueError(f"this {type(self).__name__} is closed: open a new one")

    def _catch_up(self) -> bool:
        """Take up any change of settings that another process has made. Tell whether it did."""
        return False

    def _refused(self, count: int) -> None:
        """Told how many events an invalid call held."""
