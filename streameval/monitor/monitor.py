"""The monitor itself: a thin front over the buffer, the join, and views of the file."""

import logging
import operator
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from streameval.inputs.times import Duration, Time, parse_duration, parse_time
from streameval.monitor.alerts import states
from streameval.monitor.alerts.rules import Rule, check_rules
from streameval.monitor.changer import STORED, Changer, given_of
from streameval.monitor.errors import retrying
from streameval.monitor.intake.buffer import STALL_SECONDS, Buffer
from streameval.monitor.intake.events import Checker, Label, Prediction
from streameval.monitor.intake.join import Join
from streameval.monitor.intake.logger import RECEIPT, Complaints, EventLogger
from streameval.monitor.limits import check_name
from streameval.monitor.process import off_main_thread
from streameval.monitor.reader import Reader
from streameval.monitor.reads import problems
from streameval.monitor.reads import status as accounting
from streameval.monitor.reads.view import Cache, View
from streameval.monitor.settings import Settings
from streameval.monitor.store import catalog
from streameval.monitor.store.database import Database
from streameval.monitor.store.opening import open_file
from streameval.monitor.store.sql import Connection
from streameval.monitor.store.upkeep import Upkeep

log = logging.getLogger("streameval")

_NO_FILE = "check the path, or log to create it"
_PATIENCE_SECONDS = 30.0
_FRESH_SECONDS = 0.25  # Over the buffer's pause, so a busy logger never reads the settings itself.

T = TypeVar("T")


@off_main_thread
def _patiently(work: Callable[[], T], seconds: float = STALL_SECONDS) -> T:
    """A busy file is not a broken one."""
    return retrying(work, seconds)


class Monitor(EventLogger, Reader, Changer):
    """Joins predictions with late labels in a SQLite file that the processes of a host share.

    The settings are stored with the data. Those left out are the file's, and one that the file
    has never had is refused. With no `path`, all is in memory.

    - `classes`: the classes of a model that has many, or True to learn them.
    - `threshold`: as for `BinaryEvaluator`. `thresholds` gives models their own, by name.
    - `step` ("1h"): the length of a pane, the finest period that can be read.
    - `label_wait` ("60d"): how long a prediction waits for its label.
    - `default_label`: the label of a prediction that gets none. It holds results back until
      they are `label_wait` old, and labels have been seen to come for their period.
    - `retain`: how long results are kept; by default, for good.
    - `tz` ("UTC"): the time zone whose days the panes are aligned to.
    - `slice_by`: the tags that results are kept by.
    - `pos_label`, `neg_label`: needed unless labels are 0/1, False/True or -1/1.
    - `grace`: how long, by the wall clock, backfilled rows wait for their other side. By default
      it is `label_wait`, but at least 10 minutes and, in memory, at most a day.
    - `max_bins` (1024): the size of each stored evaluator.

    Not stored: `alerts`; `max_buffer`, the most events held in memory; and `handle_sigterm`,
    whether a SIGTERM that nothing else handles first stores what is held.

    >>> with Monitor(threshold=0.8) as m:
    ...     m.log_prediction("a", 0.9); m.log_prediction("b", 0.3); m.log_label("a", 1)
    ...     m.evaluate().precision(), m.status()["pending"]
    (1.0, 1)
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        threshold: float | None = STORED,
        thresholds: Mapping[str, float | None] | None = None,
        step: Duration = STORED,
        label_wait: Duration = STORED,
        default_label: Any = STORED,
        retain: Duration | None = STORED,
        slice_by: Sequence[str] = STORED,
        pos_label: Any = STORED,
        neg_label: Any = STORED,
        grace: Duration = STORED,
        max_bins: int = STORED,
        classes: Sequence[Any] | bool = STORED,
        tz: str = STORED,
        alerts: Iterable[Rule | Mapping[str, Any]] = (),
        max_buffer: int = 150_000,
        handle_sigterm: bool = True,
    ) -> None:
        named = {
            "threshold": threshold,
            "step": step,
            "label_wait": label_wait,
            "default_label": default_label,
            "retain": retain,
            "slice_by": slice_by,
            "pos_label": pos_label,
            "neg_label": neg_label,
            "grace": grace,
            "max_bins": max_bins,
            "classes": classes,
            "tz": tz,
        }
        self.rules = check_rules(alerts)
        self._database = Database(path)
        buffer: Buffer[Any] = Buffer(
            self._send,
            self.count_dropped,
            capacity=max_buffer,
            patience=_PATIENCE_SECONDS,
            timeout=STALL_SECONDS,
            handle_sigterm=handle_sigterm and self._database.path is not None,
        )
        self._upkeep = Upkeep(self._database)
        self._cache = Cache()
        self._complaints = Complaints()
        self._settings: Settings | None = None  # the latest seen, once the file is open
        self._seen_at = 0.0
        self._open_file = partial(
            open_file, given=given_of(named), thresholds=thresholds or {}, check=self._check_rules
        )
        super().__init__(Checker((), Settings().labels), buffer)
        # With no settings to store, a new path may well be a mistyped one that is only read.
        file = self._database.path
        if (
            given_of(named)
            or thresholds
            or not file
            or file.exists()
            or not os.access(file.parent, os.W_OK)
        ):
            _patiently(self._open)
        else:
            self._check_rules(Settings())

    @property
    def settings(self) -> Settings:
        """Those that are in force, whichever process changed them last."""
        if self._closed and self._settings:
            return self._settings
        return self._read_settings()

    def write(
        self, predictions: Any = (), labels: Any = (), *, timeout: Duration = STALL_SECONDS
    ) -> dict[str, int]:
        """Store batches, given as for `log_predictions` and `log_labels`, with no buffering.

        When this returns they are on disk. It stores all or nothing: a bad row raises `RowError`,
        with `row`, `argument` and `reason`, and trouble with the disk raises `OSError`, as does a
        file that stays locked for `timeout`, or 5 s if that is more.

        Returns how many events were a `duplicate`, `conflicting` or `too_late`, how many labels
        were `unmatched`, and how many backfilled predictions are `held_back` for their labels.
        """
        self._check_open()
        seconds = parse_duration(timeout, "timeout", allow_zero=True)
        if self._settings is None:
            _patiently(self._open, seconds)
        self._catch_up(fresh=0)
        with self._counting_refusal(predictions, labels):
            batches = self._checker.predictions(predictions), self._checker.labels(labels)
            work = partial(self._write, *batches)
            counts = _patiently(work, seconds) if any(batches) else Counter()
        return {name: counts[name] for name in RECEIPT}

    @off_main_thread
    def count_dropped(self, sender: str, total: int) -> None:
        """Have `status` count the `total` events that `sender` has lost so far, each once."""
        self._open()
        with self._database.write() as db:
            catalog.count_dropped(db, check_name("sender", sender), operator.index(total))

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Copy all that is stored to a new file, as of one moment, while others go on writing."""
        self._require_file()
        _patiently(partial(self._database.back_up, path))

    def compact(self) -> None:
        """Store what is held, do now all the folding and tidying that the background would get
        to, and give free space back."""
        self._buffer.push(STALL_SECONDS)
        if not self._is_absent():
            _patiently(self._upkeep.run)
            _patiently(self._database.shrink)

    def close(self) -> None:
        """Flush and let go of the file. What cannot be stored is lost, and `EventsLost` says so."""
        try:
            super().close()
        finally:
            self._let_go()

    @off_main_thread
    def status(self) -> dict[str, Any]:
        """What became of every event, from all workers, and the `problems` that keep the monitor
        from seeing, in words. `buffered` is this process's alone."""
        with self._view() as view:
            status, unreported = accounting.status(view), self._buffer.unreported
            found = [*problems.find(view, unreported > 0), *states.problems(view, self.rules)]
        if failure := self._buffer.failure:
            text = f"Events cannot be stored, and are held in memory: {failure}."
            found.insert(0, problems.Problem.of("not_storing", text))
        if self._settings is None:
            found.insert(0, problems.Problem.of("no_file", self._absence()))
        status["dropped"] += unreported
        return {**status, "buffered": len(self._buffer), "problems": found}

    @off_main_thread
    def alerts(
        self,
        rules: Iterable[Rule | Mapping[str, Any]] | None = None,
        *,
        now: Time = None,
        include_quiet: bool = False,
    ) -> list[dict[str, Any]]:
        """The checks whose `state` is "firing", "unable" or, lately, "ended" or "resolved".

        `rules` replaces the monitor's own. `include_quiet` adds the checks that are "ok" or have
        "insufficient" data. `now` decides which windows have ended, and how long a silence is.
        """
        checked = self.rules if rules is None else check_rules(rules)
        with self._view(now) as view:
            for rule in () if rules is None else checked:
                rule.check(view.settings)
            found, changed = states.judge(view, checked)
        if self._settings is None:
            found = states.unable(found, f"there is no file {self._database.path}: {_NO_FILE}")
        elif changed:
            # Only the start of a long alert depends on this, so it is not worth a wait.
            with suppress(OSError), self._database.write(wait=0.25) as db:
                states.store(db, changed)
        return [a for a in found if include_quiet or a["state"] in states.LISTED]

    def __repr__(self) -> str:
        path = self._database.path
        return f"Monitor({str(path)!r})" if path else "Monitor()"

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Monitor cannot be pickled: pass its path, and open it in each process")

    @contextmanager
    def _view(self, now: Time = None) -> Iterator[View]:
        """A snapshot that includes what this process has logged, if the disk takes it."""
        if not self._buffer.failure:
            with suppress(OSError):
                self._buffer.push()
        with self._snapshot() as db:
            if self._settings is None:
                log.warning("%s", self._absence())
            yield View(db, self._cache, parse_time(now))

    @contextmanager
    def _snapshot(self) -> Iterator[Connection]:
        """Of the file or, until there is one, of an empty monitor."""
        if self._is_absent():
            self._open_file(database := Database(None))
            with database.read() as db:
                yield db
            return
        with self._database.read() as db:
            self._follow(catalog.read_settings(db))
            yield db

    @off_main_thread
    def _read_settings(self) -> Settings:
        with self._snapshot() as db:
            return catalog.read_settings(db)

    def _is_absent(self) -> bool:
        """Whether the file has yet to be created. One that has appeared is opened."""
        if self._settings is None and self._database.path and self._database.path.exists():
            _patiently(self._open)
        return self._settings is None

    def _absence(self) -> str:
        return f"There is no file {self._database.path}: {_NO_FILE}."

    def _open(self) -> None:
        if self._settings is None:
            self._follow(self._open_file(self._database))

    def _follow(self, settings: Settings) -> None:
        """Check further events against these."""
        self._seen_at = time.monotonic()
        if settings is not self._settings:
            labels = settings.labels, settings.pos_label, settings.neg_label
            self._checker, self._settings = Checker(settings.slice_by, *labels), settings

    def _catch_up(self, fresh: float = _FRESH_SECONDS) -> bool:
        before = self._settings
        if before and self._database.path and time.monotonic() - self._seen_at >= fresh:
            self._seen_at = time.monotonic()
            with suppress(OSError):
                self._read_settings()
        return self._settings is not before

    def _check_rules(self, settings: Settings) -> None:
        for rule in self.rules:
            rule.check(settings)

    def _change(self, change: Callable[..., T], *arguments: Any) -> T:
        def work() -> T:
            with self._database.write() as db:
                outcome = change(db, *arguments)
                settings = catalog.read_settings(db)
            self._follow(settings)
            self._upkeep.request()
            return outcome

        self._check_open()
        self._require_file()
        return _patiently(work)

    def _require_file(self) -> None:
        self._buffer.push(STALL_SECONDS)
        if self._is_absent():
            raise FileNotFoundError(self._absence())

    @off_main_thread
    def _let_go(self) -> None:
        self._upkeep.stop(last_turn=not self._buffer.failure)
        self._database.disconnect()

    def _refused(self, count: int) -> None:
        if not self._closed:
            self._buffer.add((count,))

    def _write(self, predictions: list[Prediction], labels: list[Label]) -> Counter[str]:
        with self._joining() as join:
            join.add_predictions(predictions)
            join.add_labels(labels)
            if join.names.refusals:
                raise join.names.refusals[0]
        return join.counts + join.remarks

    def _send(self, events: list[Any]) -> None:
        predictions: list[Prediction] = [event for event in events if len(event) == 6]
        labels: list[Label] = [event for event in events if len(event) == 3]
        with self._joining() as join:
            join.add_predictions(predictions)
            join.add_labels(labels)
            if len(predictions) + len(labels) < len(events):
                join.counts["refused"] += sum(event[0] for event in events if len(event) == 1)
        if refusals := join.names.refusals:
            self._buffer.reject(len(refusals), refusals[0].reason)

    @contextmanager
    def _joining(self) -> Iterator[Join]:
        self._open()
        with self._database.write() as db:
            join = Join(db, time.time())
            yield join
            join.finish()
        self._follow(join.names.settings)
        self._complaints.note(join.counts, join.conflicting_id)
        self._upkeep.request()
