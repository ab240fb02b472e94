"""`streameval serve` and `streameval demo --serve`."""

import json
import logging
import shlex
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from streameval.cli.terminal import by_model, say
from streameval.monitor import Monitor, NoSuchValue, PartialResult
from streameval.monitor.text import label_from_text
from streameval.server import running
from streameval.server.access import Tokens, is_open, read_tokens
from streameval.server.app import create_app
from streameval.server.config import read_config
from streameval.server.demo import TROUBLED, WINDOW, Demo
from streameval.server.protocol import DEFAULT_PORT


def run(file: str, config_path: str | None, options: dict[str, Any]) -> None:
    tokens = read_tokens()
    if file == ":memory:":
        raise ValueError("what the server acknowledges must be on disk: name a file")
    with ExitStack() as stack:
        try:
            config = read_config(config_path, _settings(options))
            listener = stack.enter_context(running.listen(config.host, config.port, tokens))
            if not Path(file).exists():  # a slip must not leave a file whose settings then bind
                with Monitor(**config.monitor) as trial:
                    trial.settings.calendar.panes_in(config.window, "window")
            monitor = stack.enter_context(Monitor(file, **config.monitor))
            monitor.write()  # which creates the file
        except TypeError as error:  # here, a setting of the wrong type
            raise ValueError(str(error)) from None
        app = create_app(monitor, tokens=tokens, reference=config.reference, window=config.window)
        for told_in_replies in NoSuchValue, PartialResult:
            warnings.simplefilter("ignore", told_in_replies)
        logging.basicConfig(format="%(asctime)s %(message)s")
        _announce(file, running.url_of(listener), tokens)
        running.serve(app, listener)


def run_demo(port: int | None) -> None:
    tokens = read_tokens()
    listener = running.listen("127.0.0.1", DEFAULT_PORT if port is None else port, tokens)
    with listener, tempfile.TemporaryDirectory(prefix="streameval-") as folder:
        demo, stop = Demo(Path(folder, "demo.db"), time.time()), threading.Event()
        app = create_app(demo.monitor, tokens=tokens, reference=demo.reference, window=WINDOW)
        _announce("a made-up fraud model", running.url_of(listener), tokens)
        say(f"Open that page. The model is about to go wrong in {TROUBLED}: watch the alerts.")
        feeder = threading.Thread(target=demo.run, args=(stop,))
        feeder.start()
        try:
            running.serve(app, listener)
        finally:
            stop.set()
            feeder.join()
            demo.monitor.close()


def _announce(what: str, url: str, tokens: Tokens) -> None:
    needs = "" if is_open(tokens) else f"; it asks for {' or '.join(tokens)}"
    say(f"Serving {what} at {url} (Ctrl+C stops it{needs})")


def _settings(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as the TOML file would hold them."""
    given = {name: value for name, value in options.items() if value not in (None, ())}
    for name in {"pos_label", "neg_label", "default_label"} & given.keys():
        given[name] = _scalar(given[name])
    if names := given.pop("classes", ()):
        numbers = [label_from_text(name, ()) for name in names]
        given["classes"] = numbers if all(type(own) is int for own in numbers) else list(names)
    if given.pop("learn_classes", False):
        if names:
            raise ValueError("--learn-classes is for when no --class is given: leave out one")
        given["classes"] = True
    for model, value in by_model("--threshold", given.pop("threshold", ())).items():
        if model:
            given.setdefault("thresholds", {})[model] = value
        else:
            given["threshold"] = value
    if "reference" in given:
        given["reference"] = _reference(given["reference"])
    given["alerts"] = [_rule(text) for text in given.pop("alert", ())]
    return given


def _rule(text: str) -> dict[str, Any]:
    """
    >>> _rule("floor metric=recall value=0.6 name='low recall'")
    {'kind': 'floor', 'metric': 'recall', 'value': 0.6, 'name': 'low recall'}
    """
    try:
        kind, *words = shlex.split(text)
        pairs = dict(word.split("=", 1) for word in words)
    except ValueError:
        expected = "expected one such as 'floor metric=recall value=0.6'"
        raise ValueError(f"--alert {text!r}: {expected}") from None
    readers: dict[str, Callable[[str], Any]] = {"reference": _reference, "model": str, "name": str}
    return {"kind": kind} | {key: readers.get(key, _scalar)(value) for key, value in pairs.items()}


def _reference(text: str) -> Any:
    """START..END, last:TIME, or else the path of a saved evaluator."""
    if text.startswith("last:"):
        return {"last": text.removeprefix("last:")}
    start, dots, end = text.partition("..")
    is_period = dots and start[:1].isdigit() and end[:1].isdigit()
    return (_scalar(start), _scalar(end)) if is_period else text


def _scalar(text: str) -> Any:
    """A number or a bool if it reads as one in JSON, as events give them; otherwise text."""
    try:
        return json.loads(text)
    except ValueError:
        return text
