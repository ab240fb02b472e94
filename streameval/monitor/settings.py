"""The settings that a monitor stores with its data."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np

from streameval.inputs.labels import ClassLabels, check_count
from streameval.inputs.times import DAY, format_duration, parse_duration
from streameval.inputs.values import as_label, listed
from streameval.monitor.calendar import FAR, Calendar, zone_of
from streameval.monitor.labels import Labels, ManyLabels, TwoLabels
from streameval.monitor.limits import MAX_SLICE_TAGS, check_name

# Thresholds, each with the first pane at which it is in force. The first starts at -FAR.
Timeline: TypeAlias = list[tuple[int, float | None]]

ROLL_UP_AFTER = 400 * DAY
CHANGEABLE = ("slice_by", "label_wait", "retain", "grace", "classes", "neg_label")
_DURATIONS = ("step", "label_wait", "retain", "grace")


@dataclass(frozen=True)
class Settings:
    """Durations are in seconds. See `Monitor` for what each means, up to `tz`."""

    threshold: float | None = None
    step: float = 3600.0
    label_wait: float = 60 * DAY
    default_label: Any = None
    retain: float | None = None
    slice_by: tuple[str, ...] = ()
    pos_label: Any = None
    neg_label: Any = None
    grace: float = 60 * DAY
    max_bins: int = 1024
    classes: tuple[Any, ...] | bool = False
    tz: str = "UTC"

    roll_up_after: float | None = None  # when panes are joined into days
    learned: tuple[Any, ...] = ()  # labels that were not declared, in the order that they came
    timelines: dict[str, Timeline] = field(default_factory=dict)  # by model; "" is for the others
    own_thresholds: tuple[str, ...] = ()  # models that do not follow `threshold`
    former: dict[str, list[Any]] = field(default_factory=dict)  # values that were once in force

    @classmethod
    def create(cls, given: Mapping[str, Any], in_memory: bool) -> Self:
        """Settings for a new monitor, from checked values."""
        wait = given.get("label_wait", cls.label_wait)
        implied: dict[str, Any] = {"grace": default_grace(wait, short=in_memory)}
        implied["roll_up_after"] = ROLL_UP_AFTER
        if given.get("pos_label") not in (None, given.get("default_label")):
            implied["neg_label"] = given.get("default_label")
        if given.get("pos_label") == 1 and implied.get("neg_label") is None:
            implied["neg_label"] = 0
        settings = cls(**{**implied, **given})
        if settings.default_label is None:
            return settings
        labels = settings.new_labels()
        try:
            if settings.default_label not in labels.codes:
                labels.learn(settings.default_label)
        except ValueError as error:
            raise ValueError(f"default_label={settings.default_label!r}: {error}") from None
        return settings.knowing(labels)

    def to_json(self) -> str:
        return json.dumps({own.name: getattr(self, own.name) for own in fields(self)})

    def described(self) -> dict[str, Any]:
        """Those that a user gives, as JSON-safe data."""
        names = [own.name for own in fields(self)]
        values = {name: getattr(self, name) for name in names[: names.index("roll_up_after")]}
        spans = {name: values[name] for name in _DURATIONS if values[name] is not None}
        return values | {name: format_duration(seconds) for name, seconds in spans.items()}

    @cached_property
    def calendar(self) -> Calendar:
        return Calendar(self.step, self.tz)

    @cached_property
    def labels(self) -> Labels:
        """Shared, so only `new_labels` may learn."""
        return self.new_labels()

    def new_labels(self) -> Labels:
        if self.classes is True:
            return ManyLabels(self.learned, is_declared=False)
        if self.classes:
            return ManyLabels(self.classes, is_declared=True)
        if self.pos_label is None:
            return TwoLabels([next(iter(self.learned), None), 1])
        return TwoLabels([self.neg_label, self.pos_label])

    def knowing(self, labels: Labels) -> Self:
        """These settings with what `new_labels` has learned."""
        if labels.names == self.labels.names:
            return self
        return replace(self, learned=tuple(labels.names if self.classes else labels.names[:1]))

    def timeline(self, model: str) -> Timeline:
        found = self.timelines.get(model) or self.timelines.get("") or [(-FAR, self.threshold)]
        return [(start, threshold) for start, threshold in found]

    def remembering(self, name: str, *values: Any) -> Self:
        """These settings, such that a worker that gives one of the values is not refused."""
        known = self.former.get(name, [])
        more = [value for value in json.loads(json.dumps(values)) if value not in known]
        return replace(self, former=self.former | {name: known + more})

    def changed(self, given: Mapping[str, Any], in_memory: bool) -> Self:
        """These settings with checked values of some that are `CHANGEABLE`."""
        given, settings = dict(given), self
        for name in {"slice_by", "classes"} & given.keys():
            given[name] = _extended(name, getattr(self, name), given[name])
        if "label_wait" in given and self.grace == default_grace(self.label_wait, in_memory):
            given.setdefault("grace", default_grace(given["label_wait"], in_memory))
        if "neg_label" in given:
            negative = given.pop("neg_label")
            if self.classes or self.pos_label is not None or self.default_label is not None:
                raise ValueError("neg_label can change only where it was learned from the labels")
            if negative not in (0, -1):
                raise ValueError(f"neg_label={negative!r}: expected 0 or -1")
            settings = replace(settings, learned=(negative,))
        for name in given:
            settings = settings.remembering(name, getattr(self, name))
        return replace(settings, **given)

    def require(self, given: Mapping[str, Any], path: object) -> None:
        """Refuse checked values that have never been in force."""
        for name, value in given.items():
            stored = getattr(self, name)
            if not any(_same(value, own) for own in (stored, *self.former.get(name, ()))):
                call = "set_threshold" if name == "threshold" else "configure"
                can_change = name in (*CHANGEABLE, "threshold") and name != "neg_label"
                cure = f"change it with {call}()" if can_change else "use a new file"
                raise ValueError(
                    f"{path} has {name}={_show(name, stored)}, not {_show(name, value)}: "
                    f"leave {name} out, or {cure}"
                )

    def __post_init__(self) -> None:
        if self.retain is not None and self.retain < self.label_wait:
            raise ValueError(
                f"retain={_show('retain', self.retain)} is shorter than label_wait="
                f"{_show('label_wait', self.label_wait)}: results would go before their labels "
                "came. Raise retain or lower label_wait"
            )
        named = self.pos_label, self.neg_label
        if self.classes and (self.threshold, *named) != (None, None, None):
            raise ValueError(
                "a monitor of many classes has no threshold, pos_label or neg_label: leave those "
                "out, or leave out classes"
            )
        # Learning the other class from the first label would let one typo spoil a file for good.
        if named != (None, None) and (None in named or self.pos_label == self.neg_label):
            raise ValueError(
                f"pos_label={self.pos_label!r} and neg_label={self.neg_label!r}: name two "
                "different labels, as in pos_label='fraud', neg_label='ok'"
            )


@lru_cache(maxsize=16)
def parse_settings(text: str) -> Settings:
    stored = json.loads(text)
    return Settings(**stored | {k: tuple(v) for k, v in stored.items() if isinstance(v, list)})


def _same(given: Any, stored: Any) -> bool:
    if isinstance(given, tuple) and isinstance(stored, list | tuple):
        return set(given) == set(stored)
    return bool(given == stored)


def _extended(name: str, old: Any, new: Any) -> Any:
    """Stored rows name tags and classes by their places, so new ones go at the end."""
    if not (isinstance(old, tuple) and isinstance(new, tuple)):
        if old != new:
            raise ValueError("only a list of classes can change, to a longer one: use a new file")
        return old
    if missing := [item for item in old if item not in new]:
        raise ValueError(f"{name} can be added to, but must keep {listed(missing)}")
    return (*old, *(item for item in new if item not in old))


def default_grace(label_wait: float, short: bool = False) -> float:
    """`short` bounds the rows that a replay leaves in memory."""
    return min(max(label_wait, 600.0), DAY if short else math.inf)


def check_setting(name: str, value: Any) -> Any:
    """One setting in the form in which it is stored."""
    if isinstance(value, np.generic) and name not in _DURATIONS:
        value = value.item()
    if value is None and (name in ("threshold", "retain") or name.endswith("_label")):
        return None
    if name in _DURATIONS:
        seconds = parse_duration(value, name, allow_zero=name == "grace")
        if name == "step" and seconds % 1:
            raise ValueError(f"step={value!r} is not a whole number of seconds")
        return seconds
    if name == "threshold":
        if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
            raise ValueError(
                f"threshold={value!r} is not a finite number. For one model's own, use "
                "thresholds={'name': 0.7}"
            )
        return float(value)
    if name == "slice_by":
        names = (value,) if isinstance(value, str) else tuple(value or ())
        if len(set(names)) != len(names) or len(names) > MAX_SLICE_TAGS:
            raise ValueError(f"slice_by={value!r}: expected up to {MAX_SLICE_TAGS} different tags")
        return tuple(check_name("slice_by", tag) for tag in names)
    if name == "classes":
        return _check_classes(value)
    if name == "tz":
        zone_of(value)
        return str(value)
    if name == "max_bins":
        if type(value) is not int or value < 256:
            raise ValueError(f"max_bins={value!r}: expected a whole number from 256 up")
        return value
    try:
        return value if isinstance(value, bool) else as_label(value)
    except (TypeError, ValueError):
        raise TypeError(f"{name}={value!r}: expected text, a whole number or a bool") from None


def _check_classes(value: Any) -> tuple[Any, ...] | bool:
    if value is None or isinstance(value, bool):
        return bool(value)
    is_list = hasattr(value, "__len__") and not isinstance(value, str | set | frozenset)
    names = tuple(map(ClassLabels().check, value)) if is_list else ()
    check_count(len(names))
    if len(names) < 2 or len(set(names)) < len(names):
        raise ValueError(
            f"classes={value!r:.200}: expected a list of two or more different labels, or True "
            "to learn them"
        )
    return names


def _show(name: str, value: Any) -> str:
    is_duration = name in _DURATIONS and value is not None
    return f"{format_duration(value) if is_duration else value!r:.200}"
