"""The monitor itself: a thin front over the buffer, the join, and views of the file."""

import operator
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.inputs.times import Duration, Time, parse_duration, parse_time
from streameval.monitor import alerts as alerting
from streameval.monitor import catalog, figures, problems
from streameval.monitor import status as accounting
from streameval.monitor.buffer import STALL_SECONDS, Buffer
from streameval.monitor.database import Database
from streameval.monitor.errors import retrying
from streameval.monitor.events import Checker, Label, Prediction
from streameval.monitor.join import Join
from streameval.monitor.limits import MAX_MODELS, check_name
from streameval.monitor.logger import RECEIPT, Complaints, EventLogger
from streameval.monitor.opening import open_file
from streameval.monitor.process import off_main_thread
from streameval.monitor.reference import Period, Reference, check_reference
from streameval.monitor.rules import Rule, WindowRule, check_rules
from streameval.monitor.upkeep import Upkeep
from streameval.monitor.view import Cache, View, Where

_STORED: Any = ...  # a setting left out: the file's own, or the default for a new file
_PATIENCE_SECONDS = 30.0

T = TypeVar("T")


@off_main_thread
def _patiently(work: Callable[[], T], seconds: float = STALL_SECONDS) -> T:
    """A busy file is not a broken one."""
    return retrying(work, seconds)


class Monitor(EventLogger):
    """Joins predictions with late labels in a SQLite file that the processes of a host share.

    The settings are stored with the data. Those left out are the file's, and those that differ
    from the file's are refused. With no `path`, all is in memory.

    - `threshold`: as for `BinaryEvaluator`. `thresholds` gives models their own, by name.
    - `step` ("1h"): the length of a pane, the finest period that can be read.
    - `label_wait` ("60d"): how long a prediction waits for its label.
    - `default_label`: the label of a prediction that gets none. It holds results back until
      they are `label_wait` old, and labels have been seen to come for their period.
    - `retain` ("400d"): how long results are kept; None is for good.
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
        threshold: float | None = _STORED,
        thresholds: Mapping[str, float | None] | None = None,
        step: Duration = _STORED,
        label_wait: Duration = _STORED,
        default_label: Any = _STORED,
        retain: Duration | None = _STORED,
        slice_by: Sequence[str] = _STORED,
        pos_label: Any = _STORED,
        neg_label: Any = _STORED,
        grace: Duration = _STORED,
        max_bins: int = _STORED,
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
        given = {name: value for name, value in named.items() if value is not _STORED}
        windows = [rule.window for rule in self.rules if isinstance(rule, WindowRule)]
        opening = partial(open_file, self._database, given, thresholds or {}, windows)
        self.settings = settings = _patiently(opening)
        checker = Checker(
            settings.slice_by, settings.classes(), settings.pos_label, settings.neg_label
        )
        super().__init__(checker, buffer)
        self._upkeep = Upkeep(self._database, settings)
        self._cache = Cache()
        self._complaints = Complaints()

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
        with self._counting_refusal(predictions, labels):
            batches = self._checker.predictions(predictions), self._checker.labels(labels)
            work = partial(self._write, *batches)
            counts = _patiently(work, seconds) if any(batches) else Counter()
        return {name: counts[name] for name in RECEIPT}

    @off_main_thread
    def count_dropped(self, sender: str, total: int) -> None:
        """Have `status` count the `total` events that `sender` has lost so far, each once."""
        with self._database.write() as db:
            catalog.count_dropped(db, check_name("sender", sender), operator.index(total))

    def compact(self) -> None:
        """Store what is held, do now all the folding and tidying that the background would get
        to, and give free space back."""
        self._buffer.push(STALL_SECONDS)
        _patiently(self._upkeep.run)
        _patiently(self._database.shrink)

    def close(self) -> None:
        """Flush and let go of the file. What cannot be stored is lost, and `EventsLost` says so."""
        try:
            super().close()
        finally:
            self._let_go()

    @off_main_thread
    def evaluate(
        self, start: Time = None, end: Time = None, model: str = "default", where: Where = None
    ) -> BinaryEvaluator:
        """A new evaluator of the predictions made from `start` up to `end`, widened to whole panes.

        `where` selects by tags: `{"country": "DE"}` or `{"country": ["DE", "AT"]}`.
        """
        with self._view() as view:
            own = view.model(model)
            return own.evaluator(own.counted(view.span(start, end), view.matching(where)))

    @off_main_thread
    def history(
        self,
        every: Duration | None = None,
        start: Time = None,
        end: Time = None,
        model: str = "default",
        where: Where = None,
    ) -> list[dict[str, Any]]:
        """A flat row of figures for each period with predictions. `every` is a day by default."""
        panes = self.settings.panes_in(every, "every")
        with self._view() as view:
            span, split = view.span(start, end), view.matching(where)
            return figures.history(view.model(model), span, panes, split)

    @off_main_thread
    def figures(
        self, start: Time = None, end: Time = None, model: str = "default", where: Where = None
    ) -> dict[str, Any]:
        """One row like those of `history`, for the whole period."""
        with self._view() as view:
            return figures.period(view.model(model), view.span(start, end), view.matching(where))

    @off_main_thread
    def slices(
        self, start: Time = None, end: Time = None, model: str = "default", where: Where = None
    ) -> list[dict[str, Any]]:
        """A row like those of `history` for each `tag` and `value` that has predictions."""
        with self._view() as view:
            return figures.slices(view.model(model), view.span(start, end), where)

    @off_main_thread
    def drift(
        self,
        reference: Reference | None = None,
        start: Time = None,
        end: Time = None,
        model: str = "default",
        where: Where = None,
    ) -> dict[str, Any]:
        """The distribution of all scores, labelled or not, their flag rate, and PSI and KS.

        `reference` is an evaluator, the path of a saved one, or a period `(start, end)`.
        """
        base = None if reference is None else check_reference(reference)
        with self._view() as view:
            own, split = view.model(model), view.matching(where)
            current = own.evaluator(own.scores(view.span(start, end), split))
            if isinstance(base, Period):
                source = view.model(base.model or model)
                base = source.evaluator(source.scores(view.span(base.start, base.end), split))
        return figures.compare_scores(current, base)

    @off_main_thread
    def status(self) -> dict[str, Any]:
        """What became of every event, from all workers, and the `problems` that keep the monitor
        from seeing, in words. `buffered` is this process's alone."""
        with self._view() as view:
            status, unreported = accounting.status(view), self._buffer.unreported
            found = [*problems.find(view, unreported > 0), *alerting.problems(view, self.rules)]
        if failure := self._buffer.failure:
            text = f"Events cannot be stored, and are held in memory: {failure}."
            found.insert(0, problems.Problem.of("not_storing", text))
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
            found, changes = alerting.judge(view, checked)
        if changes:
            # Only the start of a long alert depends on this, so it is not worth a wait.
            with suppress(OSError), self._database.write(wait=0.25) as db:
                alerting.store(db, changes)
        return [a for a in found if include_quiet or a["state"] in alerting.LISTED]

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
        with self._database.read() as db:
            yield View(db, self.settings, self._cache, parse_time(now))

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
            if join.counts["refused"]:
                raise ValueError(f"the batch would take the monitor over {MAX_MODELS} models")
            join.add_labels(labels)
        return join.counts + join.remarks

    def _send(self, events: list[Any]) -> None:
        predictions: list[Prediction] = [event for event in events if len(event) == 6]
        labels: list[Label] = [event for event in events if len(event) == 3]
        with self._joining() as join:
            join.add_predictions(predictions)
            join.add_labels(labels)
            over_limit = join.counts["refused"]
            if len(predictions) + len(labels) < len(events):
                join.counts["refused"] += sum(event[0] for event in events if len(event) == 1)
        if over_limit:
            self._buffer.reject(over_limit, f"they are of a model past the limit of {MAX_MODELS}")

    @contextmanager
    def _joining(self) -> Iterator[Join]:
        with self._database.write() as db:
            join = Join(db, self.settings, time.time())
            yield join
            join.finish()
        self._complaints.note(join.counts, join.conflicting_id)
        self._upkeep.request()
