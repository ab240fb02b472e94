"""The settings that a monitor stores with its data."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from streameval.inputs.times import Duration, format_duration, parse_duration
from streameval.monitor.layout import FAR
from streameval.monitor.limits import MAX_SLICE_TAGS, check_name

_DURATIONS = ("step", "label_wait", "retain", "grace")
_DAY = 86_400.0


@dataclass(frozen=True)
class Settings:
    """Durations are in seconds. See `Monitor` for what each means."""

    threshold: float | None = None
    step: float = 3600.0
    label_wait: float = 60 * _DAY
    default_label: Any = None
    retain: float | None = 400 * _DAY
    slice_by: tuple[str, ...] = ()
    pos_label: Any = None
    neg_label: Any = None
    grace: float = 60 * _DAY
    max_bins: int = 1024

    @classmethod
    def create(cls, given: Mapping[str, Any], in_memory: bool) -> Self:
        """Settings for a new monitor, from checked values."""
        wait = given.get("label_wait", cls.label_wait)
        implied: dict[str, Any] = {"grace": default_grace(wait, short=in_memory)}
        if given.get("pos_label") not in (None, given.get("default_label")):
            implied["neg_label"] = given.get("default_label")
        if given.get("pos_label") == 1 and implied.get("neg_label") is None:
            implied["neg_label"] = 0
        settings = cls(**{**implied, **given})
        settings._check_together()
        return settings

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        return cls(**{**stored, "slice_by": tuple(stored["slice_by"])})

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def require(self, given: Mapping[str, Any], path: object) -> None:
        """Refuse checked values that differ from these settings."""
        for name, value in given.items():
            stored = getattr(self, name)
            if value != stored and not self._is_equivalent(name, value):
                raise ValueError(
                    f"{path} was created with {name}={_show(name, stored)}, not "
                    f"{_show(name, value)}: leave {name} out, or use a new file"
                )

    def _is_equivalent(self, name: str, value: Any) -> bool:
        if name == "slice_by":
            return set(value) == set(self.slice_by)
        # A file of version 1 cannot say whether its short grace was asked for.
        defaults = default_grace(self.label_wait, short=True), default_grace(self.label_wait)
        return name == "grace" and (value, self.grace) == defaults

    def classes(self) -> dict[Any, int]:
        """Each label that may be logged, and whether it is the positive one."""
        if self.pos_label is None:
            return {1: 1, 0: 0, -1: 0}
        return {self.pos_label: 1, self.neg_label: 0}

    def pane(self, seconds: float) -> int:
        """The pane that a time falls in."""
        return int(seconds // self.step)

    def panes_in(self, length: Duration | None, name: str) -> int:
        """A length of time in panes. None is a day, or the fewest panes that make one."""
        step = self.step
        if length is None:
            return math.ceil(86_400 / step)
        panes, rest = divmod(parse_duration(length, name), step)
        if rest:
            raise ValueError(
                f"{name}={length!r} is not a multiple of step={format_duration(step)!r}"
            )
        return min(int(panes), FAR)

    def _check_together(self) -> None:
        if self.retain is not None and self.retain < self.label_wait:
            raise ValueError(
                f"retain={_show('retain', self.retain)} is shorter than label_wait="
                f"{_show('label_wait', self.label_wait)}: results would go before their labels "
                "came. Raise retain or lower label_wait"
            )
        # Learning the other class from the first label would let one typo spoil a file for good.
        if (self.pos_label is None) != (self.neg_label is None) or len(self.classes()) < 2:
            raise ValueError(
                f"pos_label={self.pos_label!r} and neg_label={self.neg_label!r}: name two "
                "different labels, as in pos_label='fraud', neg_label='ok'"
            )
        if self.default_label is not None and self.default_label not in self.classes():
            raise ValueError(
                f"default_label={self.default_label!r} is not one of {list(self.classes())}: "
                "use one of them, or name the labels with pos_label and neg_label"
            )


def default_grace(label_wait: float, short: bool = False) -> float:
    """`short` bounds the rows that a replay leaves in memory."""
    return min(max(label_wait, 600.0), _DAY if short else math.inf)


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
    if name == "max_bins":
        if type(value) is not int or value < 256:
            raise ValueError(f"max_bins={value!r}: expected a whole number from 256 up")
        return value
    if not isinstance(value, str | int):
        raise TypeError(f"{name}={value!r}: expected text, a whole number or a bool")
    return value


def _show(name: str, value: Any) -> str:
    return repr(format_duration(value) if name in _DURATIONS and value is not None else value)
