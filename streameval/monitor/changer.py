"""The methods that change a monitor on purpose."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from streameval.inputs.times import Duration, Time
from streameval.monitor.calendar import FAR
from streameval.monitor.limits import check_name, check_time
from streameval.monitor.settings import check_setting
from streameval.monitor.store import catalog, changes
from streameval.monitor.store.database import Database
from streameval.monitor.store.sql import Connection

STORED: Any = ...  # a setting left out: the file's own, or the default for a new file

T = TypeVar("T")


def given_of(named: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in named.items() if value is not STORED}


class Changer:
    _database: Database

    def _change(self, change: Callable[..., T], *arguments: Any) -> T:
        """`change(db, *arguments)` as one transaction, after what this process has logged."""
        raise NotImplementedError

    def set_threshold(
        self, threshold: float, *, model: str | None = None, since: Time = None
    ) -> str | None:
        """Count at `threshold` from the first pane that starts at `since`, or now, or later.

        With no `model`, it is for all that have no threshold of their own. The first threshold of a
        model whose scores are not probabilities is for all time. Returns when it takes effect, or
        None for that.
        """
        if (value := check_setting("threshold", threshold)) is None:
            raise ValueError("threshold=None: a threshold can be changed, but not taken away")
        name = None if model is None else check_name("model", model)
        seconds = check_time(since)

        def change(db: Connection) -> str | None:
            first = changes.set_threshold(db, value, name, seconds)
            return None if first == -FAR else catalog.read_settings(db).calendar.stamp(first)

        return self._change(change)

    def configure(
        self,
        *,
        slice_by: Sequence[str] = STORED,
        label_wait: Duration = STORED,
        retain: Duration | None = STORED,
        grace: Duration = STORED,
        classes: Sequence[Any] = STORED,
        neg_label: int = STORED,
    ) -> None:
        """Change stored settings, for every process. Tags and classes can only be added."""
        named = {"slice_by": slice_by, "label_wait": label_wait, "retain": retain, "grace": grace}
        given = given_of(named | {"classes": classes, "neg_label": neg_label})
        checked = {name: check_setting(name, value) for name, value in given.items()}
        self._change(changes.configure, checked, self._database.path is None, time.time())

    def delete(self, *, model: str | None = None, start: Time = None, end: Time = None) -> int:
        """Remove the predictions of a model, a period or both, with their labels and results, so
        that they can be loaded again. Returns how many there were."""
        if model is None and start is None and end is None:
            raise ValueError("say what to delete: a model, a start, an end or several of those")
        first, last = (None if t is None else check_time(t) for t in (start, end))
        if first is not None and last is not None and first > last:
            raise ValueError(f"start={start!r} is after end={end!r}")
        return self._change(changes.delete, model, first, last)
