"""The logging methods, shared by everything that sends events to a monitor."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

from streameval.accumulators.times import Time
from streameval.monitor.buffer import Buffer
from streameval.monitor.events import Checker, count_rows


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
        y_pred: float | Mapping[Any, float],
        t: Time = None,
        model: str = "default",
        tags: Mapping[str, Any] | None = None,
        w: float = 1.0,
    ) -> None:
        """Log a score. `t` is now if left out. A repeat of an id and model counts once."""
        try:
            event = self._checker.prediction(id, y_pred, t, model, tags, w)
        except (TypeError, ValueError):
            self._refused(1)
            raise
        if self._closed:
            self._check_open()
        self._buffer.add(event)

    def log_label(self, id: str | int, y_true: Any, t: Time = None) -> None:
        """Log the truth for an id, for every model. Of two labels, that with the later `t` wins."""
        try:
            event = self._checker.label(id, y_true, t)
        except (TypeError, ValueError):
            self._refused(1)
            raise
        if self._closed:
            self._check_open()
        self._buffer.add(event)

    def log_predictions(self, frame: Any) -> None:
        """Log a data frame, a dict of columns or a list of dicts, named as in `log_prediction`.

        A tag may also be a column of its own. If a row is bad, none is logged.
        """
        self._log_batch(self._checker.predictions, frame)

    def log_labels(self, frame: Any) -> None:
        """Like `log_predictions`, with the columns `id`, `y_true` and, if wanted, `t`."""
        self._log_batch(self._checker.labels, frame)

    def flush(self) -> None:
        """Return once all that was logged is stored, or raise `OSError` and go on holding it."""
        self._buffer.flush()

    def close(self) -> None:
        """Flush, and refuse further events. If this raises, what was still held is lost."""
        self._closed = True
        self._buffer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _log_batch(self, check: Callable[[Any], Sequence[Any]], frame: Any) -> None:
        self._check_open()
        with self._counting_refusal(frame):
            events = check(frame)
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

    def _refused(self, count: int) -> None:
        """Told how many events an invalid call held."""
