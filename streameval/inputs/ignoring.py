"""The `ignore` setting: labels whose samples are left out, such as padding."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from streameval.inputs.columns import encode
from streameval.inputs.keys import as_key, sort_key
from streameval.storage.states import check_same

IGNORED = (None, None, 0.0)  # What a sample with such a label is checked into.


class Ignoring(NamedTuple):
    """The labels, with None for any missing value, and how many samples have had one."""

    labels: tuple[Any, ...] | None
    samples: int = 0

    @staticmethod
    def of(ignore: Any) -> Ignoring:
        if ignore is None:
            return NOTHING
        is_one = isinstance(ignore, str | bytes) or not isinstance(ignore, Iterable)
        try:
            labels = {_plain(label) for label in ([ignore] if is_one else ignore)}
        except TypeError:
            raise TypeError(
                f"ignore is {ignore!r:.60}: expected a label or a list of them, as in ignore=-100"
            ) from None
        return Ignoring(tuple(sorted(labels, key=sort_key)))

    def has(self, label: Any) -> bool:
        try:
            return _plain(label) in (self.labels or ())
        except TypeError:
            return False

    def mask(self, values: Any) -> np.ndarray:
        """Which of a column's labels, or an array's, are ignored."""
        if type(values) is not np.ndarray or values.dtype.kind not in "biuf":
            codes, distinct = encode(
                values.ravel() if type(values) is np.ndarray else values, "y_true"
            )
            found = np.array(list(map(self.has, distinct)), bool).take(codes)
            return found.reshape(values.shape) if type(values) is np.ndarray else found
        found = np.zeros(values.shape, bool)
        for label in self.labels or ():
            if not isinstance(label, str):
                found |= values != values if label is None else values == label
        return found

    def plus(self, samples: int) -> Ignoring:
        if self.samples + samples < 0:
            raise ValueError("cannot revert an ignored sample: none was added")
        return Ignoring(self.labels, self.samples + samples) if samples else self

    def merged(self, other: Ignoring) -> Ignoring:
        check_same("ignored labels", self.settings().get("ignore"), other.settings().get("ignore"))
        return self.plus(other.samples)

    def settings(self) -> dict[str, Any]:
        return {} if self.labels is None else {"ignore": list(self.labels)}

    def header(self) -> dict[str, Any]:
        return {"ignored": self.samples} if self.samples else {}

    def loaded(self, header: dict[str, Any]) -> Ignoring:
        """With the count that `header` stored."""
        samples = header.get("ignored", 0)
        if type(samples) is not int or samples < 0 or (samples and not self.labels):
            raise ValueError("its count of ignored samples does not fit its settings")
        return self.plus(samples)


NOTHING = Ignoring(None)


def _plain(label: Any) -> Any:
    label = label if type(label) is int else as_key(label)
    if not isinstance(label, int | float | str | None):
        raise TypeError
    return int(label) if isinstance(label, bool) else label
