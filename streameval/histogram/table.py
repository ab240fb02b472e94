"""Sorted entries as arrays, to read and to store."""

from typing import NamedTuple, Self

import numpy as np

from streameval.histogram.layouts import ROW_BYTES
from streameval.metrics.scores import Floats, Ints

_FIELDS = ROW_BYTES // 8


class Table(NamedTuple):
    """Entries in order of key, then half, as `rounding` defines them.

    `samples` and `weights` have a row for each class. Entries inside a bin are its neighbours on
    both sides, since its key is its middle.
    """

    keys: Ints
    halves: Ints
    samples: Floats
    weights: Floats

    @classmethod
    def of(cls, entries: bytearray) -> Self:
        """A view of rows, whose fields are in the order of this class's."""
        fields = np.frombuffer(entries, np.int64).reshape(-1, _FIELDS).T
        sums = fields[2:].view(np.float64)
        return cls(fields[0], fields[1], sums[:2], sums[2:])

    def entries(self) -> bytearray:
        result = bytearray(len(self.keys) * ROW_BYTES)
        for field, values in zip(Table.of(result), self, strict=True):
            field[:] = values
        return result


def scores_of(keys: Ints) -> Floats:
    sizes = np.abs(keys).view(np.float64)
    return np.copysign(sizes, keys) if len(keys) and keys.min() < 0 else sizes
