"""Alert rules, as data. evidence.py tests them and alerts.py keeps their state."""

import math
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, dataclass, fields
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.evaluators.state import State
from streameval.inputs.times import Duration, format_duration, parse_duration
from streameval.inputs.values import as_label
from streameval.metrics.table import METRICS, WITH_INTERVALS
from streameval.monitor.limits import check_name
from streameval.monitor.reference import (
    Past,
    Reference,
    Saved,
    Trailing,
    as_result,
    check_reference,
)
from streameval.monitor.settings import Settings
from streameval.monitor.store import results


@dataclass(kw_only=True, eq=False)
class Rule:
    """`model` names the one model to watch, and `slices` says whether each slice is watched too."""

    kind: ClassVar[str]
    name: str = ""
    model: str | None = None
    slices: bool | None = None

    def _finish(self, name: str, slices: bool) -> None:
        if self.model is not None:
            name += f" for {check_name('model', self.model)}"
        self.name = check_name("name", self.name) if self.name else name
        if not isinstance(self.slices, bool | None):
            raise TypeError(f"slices={self.slices!r}: expected true or false")
        self.slices = slices if self.slices is None else self.slices

    def check(self, settings: Settings) -> None:
        """Refuse a monitor that the rule does not suit."""

    @cached_property
    def identity(self) -> int:
        """A checksum of the arguments, so that a rule never takes over another's stored alert."""
        arguments = {own.name: getattr(self, own.name) for own in fields(self)}
        # Stored alerts outlive releases, so `label`, which came later, counts only if it is given.
        values = [own for name, own in arguments.items() if (name, own) != ("label", None)]
        plain = [value.to_bytes() if isinstance(value, State) else value for value in values]
        return zlib.crc32(repr(plain).encode())


@dataclass(kw_only=True, eq=False)
class WindowRule(Rule):
    """Judges whole windows, which are a day unless `window` says. With many classes, `label`
    names one to watch against the rest."""

    window: Duration | None = None
    label: Any = None

    def check(self, settings: Settings) -> None:
        settings.calendar.panes_in(self.window, "window")
        if self.label is not None:
            if not settings.classes:
                raise ValueError(f"the rule {self.name!r} has a label, but the monitor is binary")
            settings.labels.check(self.label)
        metric, reference = getattr(self, "metric", None), getattr(self, "reference", None)
        names = results.metric_names(settings, self.label)
        names = tuple(name for name in names if results.has_interval(settings, name))
        if metric not in (None, *names):
            raise ValueError(
                f"this monitor cannot alert on {self.name!r}: it has {', '.join(names)}"
            )
        if isinstance(reference, Trailing):
            settings.calendar.panes_in(reference.last, "last")
        if isinstance(reference, Saved):
            saved = as_result(reference, settings)
            if metric and math.isnan(results.measure(saved, metric, self.label, results.LEVEL)[1]):
                raise ValueError(f"the reference has too few labelled samples to give {metric}")

    def _finish(self, name: str, slices: bool) -> None:
        if self.label is not None:
            self.label = as_label(self.label)
            name += f" in class {self.label!r}"
        if self.window is not None:
            name += f" over {format_duration(parse_duration(self.window, 'window'))}"
        super()._finish(name, slices)


@dataclass(eq=False)
class Floor(WindowRule):
    """Fires on evidence that `metric` is under `value`."""

    kind = "floor"
    metric: str
    value: float
    min_positives: int = 30

    def __post_init__(self) -> None:
        _check_metric(self.metric)
        if not METRICS[self.metric].is_gain:
            raise ValueError(
                f"a lower {self.metric} is better, so it has no floor: use a drop rule"
            )
        _check_number("value", self.value, 0, 1)
        _check_number("min_positives", self.min_positives, 1)
        self._finish(f"{self.metric} under {self.value:g}", slices=True)


@dataclass(eq=False)
class Drop(WindowRule):
    """Fires on evidence that `metric` is worse than the reference's, if by `by` or more.

    With a period, each slice is compared with its own past. A saved evaluator says nothing of
    slices, so they are held to it only if `slices` is true.
    """

    kind = "drop"
    metric: str
    reference: Reference
    by: float = 0.01
    min_positives: int = 30

    def __post_init__(self) -> None:
        _check_metric(self.metric)
        _check_number("by", self.by, 0, 1)
        _check_number("min_positives", self.min_positives, 1)
        self.reference = reference = check_reference(self.reference)
        if isinstance(reference, BinaryEvaluator) and math.isnan(
            reference.interval(self.metric)[0]
        ):
            raise ValueError(f"the reference has too few labelled samples to give {self.metric}")
        worse = "drop" if METRICS[self.metric].is_gain else "rise"
        self._finish(f"{self.metric} {worse}", slices=isinstance(reference, Past))


@dataclass(eq=False)
class Drift(WindowRule):
    """Fires on evidence that scores have moved from the reference's. It needs no labels.

    The move must reach a PSI of `psi`, or change the flag rate by the factor `flag_ratio`. With
    many classes it watches their mix and the confidence or, with `label`, that class's share.
    """

    kind = "drift"
    reference: Reference
    psi: float = 0.1
    flag_ratio: float = 2.0
    min_predictions: int = 100

    def __post_init__(self) -> None:
        _check_number("psi", self.psi, 0)
        _check_number("flag_ratio", self.flag_ratio, 1)
        _check_number("min_predictions", self.min_predictions, 1)
        self.reference = check_reference(self.reference)
        self._finish("score drift", slices=isinstance(self.reference, Past))


@dataclass(eq=False)
class Silence(Rule):
    """Fires when no predictions, or with `of="labels"` no labels, have come for `after`.

    With no `model`, any model's predictions break the silence, so retiring one alerts nobody.
    """

    kind = "silence"
    after: Duration
    of: str = "predictions"

    def __post_init__(self) -> None:
        if self.of not in ("predictions", "labels"):
            raise ValueError(f"of={self.of!r}: expected 'predictions' or 'labels'")
        if self.of == "labels" and (self.model or self.slices):
            raise ValueError("labels have no model or slice: leave those out, with of='labels'")
        after = format_duration(parse_duration(self.after, "after"))
        self._finish(f"no {self.of} for {after}", slices=self.of == "predictions")


_KINDS: dict[str, type[Rule]] = {rule.kind: rule for rule in (Floor, Drop, Drift, Silence)}


def check_rules(rules: Iterable[Rule | Mapping[str, Any]]) -> tuple[Rule, ...]:
    """Rules from rules or from plain data: a dict of a rule's arguments and its `kind`.

    >>> check_rules([{"kind": "floor", "metric": "recall", "value": 0.6}])[0].name
    'recall under 0.6'
    """
    checked: dict[str, Rule] = {}
    for number, given in enumerate([rules] if isinstance(rules, Rule | Mapping) else rules, 1):
        try:
            rule = given if isinstance(given, Rule) else _from_data(given)
        except (TypeError, ValueError) as error:
            raise ValueError(f"alert rule {number}: {error}") from None
        if checked.setdefault(rule.name, rule) is not rule:
            raise ValueError(f"two alert rules are named {rule.name!r}: give one another `name`")
    return tuple(checked.values())


def _from_data(data: Any) -> Rule:
    if not isinstance(data, Mapping) or data.get("kind") not in _KINDS:
        raise ValueError(f"expected a table whose kind is one of {', '.join(_KINDS)}, not {data!r}")
    rule = _KINDS[data["kind"]]
    arguments = {key: value for key, value in data.items() if key != "kind"}
    defaults = {field.name: field.default for field in fields(rule)}
    for key in arguments.keys() - defaults:
        raise ValueError(f"a {rule.kind} rule has no {key!r}: it takes {', '.join(defaults)}")
    for key in defaults.keys() - arguments:
        if defaults[key] is MISSING:
            raise ValueError(f"a {rule.kind} rule needs {key!r}")
    return rule(**arguments)


def _check_metric(metric: str) -> None:
    names = dict.fromkeys((*WITH_INTERVALS, *results.OVERALL_METRICS))
    if metric not in names:
        raise ValueError(f"cannot alert on {metric!r}: expected one of {', '.join(names)}")


def _check_number(name: str, value: Any, low: float, high: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        expected = f"from {low} to {high}" if high < math.inf else f"from {low} up"
        raise ValueError(f"{name}={value!r}: expected a number {expected}")
