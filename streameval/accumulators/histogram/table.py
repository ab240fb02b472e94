"""The sorted table of entries that is read, merged and stored."""

from typing import NamedTuple

import numpy as np

from streameval.metrics.scores import Floats, Ints


class Table(NamedTuple):
    """Entries in order of key, then half, as `kernel.bins` defines them.

    The four rows of `mass` are the samples of each class, then the weight of each. Entries inside
    a bin are its neighbours on both sides, since its key is its middle.
    """

    keys: Ints
    halves: Ints
    mass: Floats

    def take(self, indices: Ints) -> "Table":
        return Table(self.keys[indices], self.halves[indices], self.mass.take(indices, axis=1))

    def where(self, chosen: np.ndarray) -> "Table":
        return self.take(chosen.nonzero()[0])

    def sorted(self) -> "Table":
        """The same entries in order. No entry may occur twice."""
        order = self.keys.argsort()
        keys = self.keys[order]
        tied = (keys[1:] == keys[:-1]).nonzero()[0]  # A bin, and the exact score in its middle.
        if len(tied):
            swap = tied[self.halves[order[tied]] != 0]
            order[swap], order[swap + 1] = order[swap + 1], order[swap]
        return self.take(order)


def concatenate(tables: list[Table]) -> Table:
    return Table(*(np.concatenate(column, axis=-1) for column in zip(*tables, strict=True)))


def scores_of(keys: Ints) -> Floats:
    return np.copysign(np.abs(keys).view(np.float64), keys)
