"""The sorted table of entries that is read, merged and stored."""

from typing import NamedTuple

import numpy as np

from streameval.metrics.scores import Floats, Ints


class Table(NamedTuple):
    """Entries in order of key, then half, as `kernel.rounding` defines them.

    The four rows of `mass` are the samples of each class, then the weight of each. Entries inside
    a bin are its neighbours on both sides, since its key is its middle.
    """

    keys: Ints
    halves: Ints
    mass: Floats


def scores_of(keys: Ints) -> Floats:
    """The scores of keys that are in order."""
    sizes = np.abs(keys).view(np.float64)
    return np.copysign(sizes, keys) if len(keys) and keys[0] < 0 else sizes
