"""`streameval merge` and `streameval show`."""

import json
import os
from collections.abc import Sequence
from typing import Any

from streameval.cli.output import Output, column_notes
from streameval.cli.terminal import plural, printable
from streameval.evaluators import printing
from streameval.storage.shards import Result, merge_files

_LISTED = 10
_SQLITE = b"SQLite format 3\0"


def merge(paths: Sequence[str], expected: int | None, output: Output) -> None:
    result, repeats = merge_files(paths)
    notes = repeat_notes(repeats)
    if expected not in (None, len(result.shards)):
        found = _some([str(shard) for shard in result.shards.values()])
        message = (
            f"expected {plural(expected, 'shard')}, but found {len(result.shards):,}: {found}."
        )
        raise ValueError(" ".join([message, *notes]))
    output.write(result, "Merged result", [*column_notes(result), *notes])


def is_database(path: str) -> bool:
    if not os.path.isfile(path):  # A pipe cannot be read twice.
        return False
    with open(path, "rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE


def read_result(path: str, selection: dict[str, Any]) -> Result:
    """A saved result, or the part of a monitor that `selection` names."""
    if is_database(path):
        from streameval.cli import monitor

        return monitor.read_result(path, selection)
    result, _ = merge_files([path])
    if any(selection.values()):
        raise ValueError(f"--start, --end, --model and --where need a monitor's file, not {path}")
    return result


def show(path: str, selection: dict[str, Any], output: Output, *, list_shards: bool) -> None:
    result = read_result(path, selection)
    if not list_shards:
        output.write(result, os.path.basename(path), column_notes(result))
    elif output.html:
        raise ValueError("--shards has no HTML form: leave out one of --shards and --html")
    elif output.json:
        print(json.dumps(result.provenance(), indent=2))
    else:
        rows = [
            [printable(shard.id), printable(shard.source), f"{shard.skipped:,}"]
            for shard in result.shards.values()
        ]
        table = [["id", "read from", "rows skipped"], *rows]
        print(printing.as_text(plural(len(rows), "shard"), [table]))


def repeat_notes(repeats: Sequence[str]) -> list[str]:
    if not repeats:
        return []
    return [f"Counted once, leaving out {plural(len(repeats), 'repeat')}: {_some(repeats)}."]


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more
