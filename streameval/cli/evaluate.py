"""`streameval evaluate`: read each file into a state of its own, and add those up."""

import os
import stat
from collections.abc import Sequence
from typing import Any

from streameval.cli.output import Output
from streameval.cli.progress import Progress, has_pipe
from streameval.cli.saved import repeat_notes
from streameval.cli.task import LateTextError, Task
from streameval.cli.terminal import plural
from streameval.readers.log import PredictionLog
from streameval.storage.shards import Result, fingerprint


def run(
    paths: Sequence[str], task: Task, encoding: str, shard_id: str | None, output: Output
) -> None:
    _check_arguments(paths, encoding, shard_id, output)
    try:
        result, repeats = _read(paths, task, encoding, shard_id, output)
    except LateTextError:
        if has_pipe(paths):
            raise
        result, repeats = _read(paths, task, encoding, shard_id, output)  # Now all as text.
    output.write(result, _source(paths), repeat_notes(repeats))


def _read(
    paths: Sequence[str], task: Task, encoding: str, shard_id: str | None, output: Output
) -> tuple[Result, list[str]]:
    """The result, and the files that were left out as repeats."""
    identify = bool(output.save) or len(paths) > 1
    total: Any = None
    inputs: set[str] = set()
    repeats, skipped = [], 0
    try:
        with Progress(paths) as progress:
            for path in paths:
                log, state = task.open(path, encoding, identify=identify), task.new_state()
                progress.follow(log, state, total)
                for batch in log:
                    task.update(state, batch, log.name)
                key = _identity(path, log, state)
                if key in inputs:
                    repeats.append(log.name)
                    continue
                inputs.add(key)
                skipped += log.skipped
                progress.finish_file()
                total = _add(total, state, log.name)
    except KeyboardInterrupt:
        # The usual end of `tail -f`. A part of a shard must not be saved as the whole.
        if (so_far := progress.so_far()) is not None:
            output.print(so_far, ["Interrupted: this is the result so far. Nothing was saved."])
        raise
    options, source = task.options(), _source(paths)
    return Result.of(total, options, shard_id, source, inputs, skipped, task.spellings), repeats


def _source(paths: Sequence[str]) -> str:
    first = "standard input" if paths[0] == "-" else os.path.basename(paths[0])
    return first if len(paths) == 1 else f"{first} and {plural(len(paths) - 1, 'more file')}"


def _check_arguments(
    paths: Sequence[str], encoding: str, shard_id: str | None, output: Output
) -> None:
    try:
        "a".encode(encoding)
    except (LookupError, UnicodeError):
        raise ValueError(
            f"--encoding {encoding!r} is not known: expected one such as utf-8, cp1252 or utf-16"
        ) from None
    if shard_id is not None and not shard_id.strip():
        raise ValueError("--shard-id is empty: give the shard a name, or leave the option out")
    if shard_id and not output.save:
        raise ValueError("--shard-id names a saved result: add --save FILE")
    if paths.count("-") > 1:
        raise ValueError("standard input can be read only once: give - once")
    for path in paths:
        if path != "-" and stat.S_ISDIR(os.stat(path).st_mode):
            example = os.path.join(path, "*.parquet")
            raise ValueError(f"{path} is a folder: name its files, as in {example}")


def _identity(path: str, log: PredictionLog, state: Any) -> str:
    """Equal contents mean a repeat, except that all files with no samples look alike."""
    digest = log.source.digest.digest() if log.source.digest else b""
    return fingerprint(digest, b"" if state.n else os.fsencode(os.path.realpath(path)))


def _add(total: Any, state: Any, name: str) -> Any:
    if total is None:
        return state
    try:
        total.merge(state)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name}: {error}") from error
    return total
