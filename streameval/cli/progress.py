"""What `evaluate` shows while it reads: a bar on a terminal, and running results from a pipe."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

from streameval.cli.terminal import plural, printable, say
from streameval.evaluators import printing
from streameval.metrics.table import title
from streameval.readers.log import PredictionLog
from streameval.report.states import overall


def has_pipe(paths: Sequence[str]) -> bool:
    return any(path == "-" or not os.path.isfile(path) for path in paths)


class Progress:
    """A thread of its own does the showing, so the last rows appear while a pipe is idle."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._files = len(paths)
        self._piped = has_pipe(paths)
        self._started = 0
        self._log: PredictionLog | None = None
        self._states: list[Any] = []
        self._lock = threading.Lock()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stop.set()
        self._thread.join()

    def follow(self, log: PredictionLog, state: Any, earlier: Any) -> None:
        """Show `state` as `log` fills it, on top of the total of the earlier files."""
        with self._lock:
            self._started += 1
            self._log, self._states = log, [state] if earlier is None else [earlier, state]

    def finish_file(self) -> None:
        """Let go of the states, which are about to be merged."""
        with self._lock:
            self._states = []

    def so_far(self, view: Callable[[Any], Any] = lambda state: state) -> Any:
        with self._lock, suppress(TypeError, ValueError):  # The final merge reports any clash.
            states = [view(state) for state in self._states]
            return sum(states[1:], states[0]) if states else None
        return None

    def _show(self) -> None:
        if sys.stderr.isatty():
            if not self._stop.wait(0.3):  # A quick job needs no bar.
                with self._bar() as redraw:
                    redraw()
                    while not self._stop.wait(0.25):
                        redraw()
        elif self._piped:
            shown = ""
            while not self._stop.wait(1):
                if (line := self._line()) not in ("", shown):
                    say(shown := line)

    @contextmanager
    def _bar(self) -> Iterator[Callable[[], None]]:
        from rich import progress
        from rich.console import Console

        bar = progress.Progress(
            progress.BarColumn(20),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        task = bar.add_task("", total=None if self._piped else self._files)

        def redraw() -> None:
            done = self._started - 1 + self._log.source.done if self._log else 0
            bar.update(task, completed=done, description=printable(self._line()), refresh=True)

        with bar:
            yield redraw

    def _line(self) -> str:
        state = self.so_far(overall)
        if state is None or not state.n:
            return ""
        summary = state.summary()
        figures = [
            f"{title(name)} {printing.figure(summary[name])}"
            for name in ("roc_auc", "accuracy", "f1")
            if isinstance(summary.get(name), float)
        ]
        return ", ".join([f"{plural(summary['n'], 'sample')} so far", *figures])
