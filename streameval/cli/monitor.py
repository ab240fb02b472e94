"""`streameval monitor`, and a monitor's file as the input of `show` and `check`."""

import json
import os
import warnings
from typing import Any

from streameval.cli.saved import is_database
from streameval.cli.terminal import plural, printable
from streameval.evaluators import printing
from streameval.inputs.values import listed
from streameval.monitor import Monitor, NoSuchValue, PartialResult
from streameval.monitor.reads.status import OUTCOMES, STATES
from streameval.monitor.settings import check_setting
from streameval.monitor.store import schema
from streameval.monitor.store.database import Database
from streameval.monitor.text import label_from_text, time_from_text, where_from_text
from streameval.storage.shards import Result


def read_result(path: str, selection: dict[str, Any]) -> Result:
    """The part of a monitor that `selection` names."""
    with _opened(path) as monitor, warnings.catch_warnings():
        warnings.simplefilter("ignore", PartialResult)  # the result says so
        warnings.simplefilter("error", NoSuchValue)
        models = list(monitor.status()["models"])
        model = selection["model"] or (models[0] if len(models) == 1 else "default")
        where = where_from_text(selection["where"], monitor.settings.slice_by)
        try:
            ev = monitor.evaluate(_time(selection["start"]), _time(selection["end"]), model, where)
        except NoSuchValue as hint:
            raise ValueError(str(hint)) from None
    return Result.of(ev, {}, None, path, [], 0)


def status(path: str, as_json: bool) -> None:
    with _opened(path) as monitor:
        found = monitor.status() | {"settings": monitor.settings.described()}
    if as_json:
        print(json.dumps(found, indent=2))
        return
    counts = ("predictions", *STATES)
    models = [
        [printable(name), *(f"{own[count]:,}" for count in counts), own["newest"] or ""]
        for name, own in found["models"].items()
    ]
    blocks = [
        [["model", *counts, "newest"], *models],
        [[name.replace("_", " "), f"{found[name]:,}"] for name in (*OUTCOMES, "labels_waiting")],
        _settings_block(found["settings"]),
    ]
    notes = [printable(f"Problem: {text}") for text in found["problems"]]
    print(printing.as_text(printable(path), blocks, notes or ["No problems are known."]))


def backup(path: str, target: str) -> None:
    """With no `Monitor`, which would first migrate a file of an older version."""
    _require(path)
    schema.version_of(database := Database(path))
    database.back_up(target)
    database.disconnect()
    print(printable(f"Copied {path} to {target}."))


def delete(path: str, model: str | None, start: str | None, end: str | None) -> None:
    with _opened(path) as monitor:
        count = monitor.delete(model=model, start=_time(start), end=_time(end))
    print(f"Deleted {plural(count, 'prediction')}.")


def configure(
    path: str, threshold: float | None, model: str | None, since: str | None, **options: Any
) -> None:
    given = {name: value for name, value in options.items() if value not in (None, ())}
    if threshold is None and (model or since or not given):
        raise ValueError("name a setting to change; --model and --since go with --threshold")
    if given.get("retain") == "forever":
        given["retain"] = None
    with _opened(path) as monitor:
        settings = monitor.settings
        if "slice_by" in given:
            given["slice_by"] = list(dict.fromkeys((*settings.slice_by, *given["slice_by"])))
        if "classes" in given:
            known = settings.classes if isinstance(settings.classes, tuple) else ()
            added = (label_from_text(text, known) for text in given["classes"])
            given["classes"] = list(dict.fromkeys((*known, *added)))
        # Checked first, so that a bad one does not leave the threshold changed.
        settings.changed({name: check_setting(name, value) for name, value in given.items()}, False)
        if threshold is not None:
            start = monitor.set_threshold(threshold, model=model, since=_time(since))
            print(
                f"The threshold is {threshold:g} "
                + (f"from {start}." if start else "for all time.")
            )
        monitor.configure(**given)
        print(printing.as_text(printable(path), [_settings_block(monitor.settings.described())]))


def _settings_block(settings: dict[str, Any]) -> list[list[str]]:
    """Those that are set, which a default label or a threshold of 0 is."""
    is_set = settings | {name: settings[name] or None for name in ("slice_by", "classes")}
    return [
        [name, printable(listed(value) if isinstance(value, tuple) else str(value))]
        for name, value in is_set.items()
        if value is not None
    ]


def _time(text: str | None) -> Any:
    return None if text is None else time_from_text(text)


def _require(path: str) -> None:
    os.stat(path)
    if not is_database(path):
        raise ValueError(f"{path} is not a monitor's file")


def _opened(path: str) -> Monitor:
    _require(path)
    return Monitor(path)
