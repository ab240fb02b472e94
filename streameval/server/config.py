"""The server's settings, from a TOML file and from options, which win."""

import inspect
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from streameval.inputs.times import Duration
from streameval.monitor import Monitor
from streameval.monitor.reference import Reference, check_reference
from streameval.server.protocol import DEFAULT_PORT, TOKEN_VARIABLE

_OWN = ("host", "port", "reference", "window")
_NOT_SETTINGS = ("path", "max_buffer", "handle_sigterm")
_MONITORS = [name for name in inspect.signature(Monitor).parameters if name not in _NOT_SETTINGS]
_SHAPES: dict[str, tuple[Any, str]] = {
    "host": (str, '"127.0.0.1"'),
    "slice_by": (list | str, '["country"]'),
    "classes": (list | bool, '["billing", "refund"], or true'),
    "thresholds": (dict, "{ v2 = 0.7 }"),
}


@dataclass(frozen=True)
class Config:
    """`reference` and `window` are for the dashboard and /metrics, and `monitor` for `Monitor`."""

    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    reference: Reference | None = None
    window: Duration | None = None
    monitor: dict[str, Any] = field(default_factory=dict)


def read_config(path: str | None, options: Mapping[str, Any]) -> Config:
    """Options replace the file's settings, but add to its `alerts` and `thresholds`."""
    stored = _read_file(Path(path)) if path else {}
    given = {**stored, **options}
    given["thresholds"] = {**stored.get("thresholds", {}), **options.get("thresholds", {})}
    rules = [*stored.get("alerts", ()), *options.get("alerts", ())]
    if given.get("retain") == "forever":  # TOML has no null
        given["retain"] = None

    # The server's reference and window are each rule's default, and the other way round.
    own = {name: given.pop(name) for name in _OWN if name in given}
    given["alerts"] = [_with_defaults(rule, own) for rule in rules]
    named = [source["reference"] for source in (own, *rules) if "reference" in source]
    if named:
        own["reference"] = check_reference(named[0])
    config = Config(**own, monitor=given)
    if type(config.port) is not int or not 0 <= config.port <= 65_535:
        raise ValueError(f"port={config.port!r}: expected a whole number from 0 to 65535")
    return config


def _with_defaults(rule: dict[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    takers = {"reference": ("drop", "drift"), "window": ("drop", "drift", "floor")}
    taken = (name for name, kinds in takers.items() if name in own and rule.get("kind") in kinds)
    return {name: own[name] for name in taken} | rule


def _read_file(path: Path) -> dict[str, Any]:
    try:
        stored = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path} is not TOML in UTF-8: {error}") from None
    for name in stored:
        if name == "token":
            raise ValueError(f"{path} holds a token: put it in the variable {TOKEN_VARIABLE}")
        if name not in (*_OWN, *_MONITORS):
            known = ", ".join((*_OWN, *_MONITORS))
            raise ValueError(f"{path}: there is no setting {name!r}: expected {known}")
    rules = stored.get("alerts", [])
    if not (isinstance(rules, list) and all(isinstance(rule, dict) for rule in rules)):
        raise ValueError(f"{path}: start each alert rule with the line [[alerts]]")
    for name, (kind, example) in _SHAPES.items():
        if name in stored and not isinstance(stored[name], kind):
            raise ValueError(f"{path}: {name} is {stored[name]!r}: expected one such as {example}")
    for table in (stored, *rules):
        if isinstance(table.get("reference"), str):
            table["reference"] = path.parent / table["reference"]
    return stored
