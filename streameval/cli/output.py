"""Where a result goes: the terminal, JSON, an HTML page, a saved file."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from streameval.cli.terminal import for_shell, plural, printable, say
from streameval.report.states import current
from streameval.storage import envelope
from streameval.storage.shards import Result


@dataclass
class Output:
    json: bool = False
    html: str | None = None
    save: str | None = None

    def __post_init__(self) -> None:
        """Refuse a bad destination now, not after an hour of reading."""
        _check_destination("--save", self.save, envelope.MAGIC, "a saved result")
        _check_destination("--html", self.html, b"<", "a web page")
        if self.save and self.html and os.path.realpath(self.save) == os.path.realpath(self.html):
            raise ValueError(f"--save and --html both name {self.save!r}: give each its own file")

    def write(self, result: Result, title: str, notes: Sequence[str] = ()) -> None:
        state, notes = current(result.state), [*notes, *describe(result)]
        if self.save:
            envelope.write_file(self.save, result.to_bytes())
        if self.html:
            from streameval.report.page import render

            lines = dict.fromkeys([*column_notes(result), *notes])  # A page outlives its command.
            page = render(state, title=printable(title), notes=[*map(printable, lines)])
            envelope.write_file(self.html, page.encode())
        self.print(state, notes)

    def print(self, state: Any, notes: Sequence[str]) -> None:
        if self.json:
            print(json.dumps(state.summary(), indent=2, allow_nan=False))
            for note in notes:
                say(note)
        else:
            print(for_shell(str(state)))
            if state.kind == "Grouped" and state.template().kind == "Comparison":
                print(f"\nAll segments together. {for_shell(str(state.total()))}")
            if notes:
                print("", *(f"  {printable(note)}" for note in notes), sep="\n")


def describe(result: Result) -> list[str]:
    """What the reader of a result should know about how it was made."""
    notes = []
    if hasattr(result.state, "current"):  # A window's first line says what it covers.
        notes.append(str(result.state).partition("\n")[0] + ".")
    if len(result.shards) > 1:
        notes.append(f"Merged from {plural(len(result.shards), 'shard')}.")
    if result.skipped:
        kind = "prediction" if result.options.get("--pred columns") else "score"
        notes.append(f"Skipped {plural(result.skipped, 'row')} with a blank label or {kind}.")
    return notes


def column_notes(result: Result) -> list[str]:
    columns = [
        f"{name.removesuffix(' columns')} {value}"
        for name, values in result.options.items()
        if name.endswith(" columns") and values
        for value in (values if isinstance(values, list) else [values])
    ]
    return [f"Read with {' '.join(columns)}"] if columns else []


def _check_destination(option: str, path: str | None, start: bytes, what: str) -> None:
    if path is None:
        return
    if path in ("", "-") or (os.path.exists(path) and not os.path.isfile(path)):
        raise ValueError(f"{option} {path!r}: expected the name of a file to write")
    folder = os.path.dirname(os.path.realpath(path))
    if not os.path.isdir(folder) or not os.access(folder, os.W_OK):
        raise ValueError(f"{option} {path!r}: its folder does not exist, or cannot be written to")
    if os.path.exists(path):
        with open(path, "rb") as file:
            if not start.startswith(file.read(len(start))):
                raise ValueError(
                    f"{option} {path!r} would overwrite a file that is not {what}: "
                    "choose another name, or delete it first"
                )
