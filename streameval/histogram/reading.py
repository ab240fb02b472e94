"""Reading a histogram, in which some bins may have finer entries inside them."""

import sys
from typing import NamedTuple

import numpy as np

from streameval.histogram.rounding import MIN_CROWD
from streameval.histogram.table import Table, scores_of
from streameval.metrics.scores import Floats, Ints, ScoreTable, rescaled


class Nests(NamedTuple):
    """Bins with entries inside: bin ``at[i]`` covers rows ``start[i]:stop[i]``, its own too."""

    at: Ints
    start: Ints
    stop: Ints


_NO_NESTS = Nests(*np.empty((3, 0), np.int64))


class Reading:
    """What a histogram held at one moment."""

    __slots__ = ("bounds", "has_bounds", "table")

    def __init__(self, entries: bytearray, is_crowded: bool, with_bounds: bool) -> None:
        table = Table.of(entries)
        nests = _find_nests(table) if is_crowded else _NO_NESTS
        self.table = _spread(table, nests)
        self.has_bounds = with_bounds
        self.bounds = _auc_bounds(table, nests) if with_bounds else (0.0, 1.0)


def _find_nests(table: Table) -> Nests:
    keys, halves = table.keys, table.halves
    gaps = np.diff(keys).view(np.uint64)
    nested = np.zeros(len(keys), bool)
    nested[:-1] = gaps < halves[:-1].view(np.uint64)
    nested[1:] |= gaps < halves[1:].view(np.uint64)
    at = nested.nonzero()[0]
    start = keys.searchsorted(keys[at] - halves[at], "right")
    return Nests(at, start, keys.searchsorted(keys[at] + halves[at]))


def _spread(table: Table, nests: Nests) -> ScoreTable:
    """Share each outer bin's weight among the entries inside it, class by class.

    A class whose finer entries are too thin to show its shape is spread like the other class, which
    makes their pairs even. If both are that thin, the bin is read as a whole.
    """
    keys, halves, weights = table.keys, table.halves, table.weights.copy()
    if len(nests.at):
        sizes = halves[nests.at]
        for size in np.unique(sizes):  # Bins of one size are apart, and inner ones come first.
            _spread_apart(table, weights, Nests(*(column[sizes == size] for column in nests)))
        kept = (weights[0] + weights[1] > 0).nonzero()[0]
        keys, halves, weights = keys[kept], halves[kept], weights.take(kept, axis=1)
    scores = scores_of(keys)
    lowest = scores_of(keys - np.maximum(halves - 1, 0)) if np.count_nonzero(halves) else scores
    return ScoreTable(scores, lowest, weights[0], weights[1])


def _spread_apart(table: Table, weights: Floats, nests: Nests) -> None:
    lengths = nests.stop - nests.start
    offsets = lengths.cumsum() - lengths
    rows = np.arange(lengths.sum()) + np.repeat(nests.start - offsets, lengths)
    own = offsets + nests.at - nests.start

    finer = np.array([table.samples[:, rows], table.weights[:, rows]])
    finer[:, :, own] = 0
    samples, inside = np.add.reduceat(finer, offsets, axis=2)
    coarse = table.weights[:, nests.at]
    thin = (samples < MIN_CROWD) & (inside <= coarse)

    whole = thin[0] & thin[1]
    shape = weights.take(rows, axis=1) * np.repeat(~whole, lengths)
    shape[:, own] = whole
    shape = np.where(np.repeat(thin, lengths, axis=1), shape[::-1], shape)
    scale = (coarse + inside) / np.add.reduceat(shape, offsets, axis=1)
    weights[:, rows] = shape * np.repeat(scale, lengths, axis=1)


def _auc_bounds(table: Table, nests: Nests) -> tuple[float, float]:
    """The AUC if every pair of unknown order were lost, and if every one were won."""
    weights = table.weights.copy()
    negatives, positives = rescaled(weights[0]), rescaled(weights[1])
    below = np.concatenate([[0.0], negatives.cumsum()])
    upto = np.concatenate([[0.0], positives.cumsum()])
    pairs = float(below[-1] * upto[-1])
    if not pairs:
        return np.nan, np.nan
    within = negatives * positives
    in_bins = (within * (table.halves != 0)).sum()
    at, start, stop = nests
    # Pairs between a bin and the entries inside it, by whether the table's order has them won.
    seem_won = positives[at] * (below[at] - below[start])
    seem_won += negatives[at] * (upto[stop] - upto[at + 1])
    seem_lost = positives[at] * (below[stop] - below[at + 1])
    seem_lost += negatives[at] * (upto[at] - upto[start])
    ordered = (positives * below[:-1]).sum() + (within.sum() - in_bins) / 2
    low = float(ordered - seem_won.sum()) / pairs
    high = float(ordered + seem_lost.sum() + in_bins) / pairs
    if (
        len(at)
        or weights[0].sum() * weights[1].sum() > 2**52
        or (weights != np.rint(weights)).any()
    ):
        pad = sys.float_info.epsilon * (float(table.samples.sum()) + 64)  # The sums were rounded.
        return max(low - pad, 0.0), min(high + pad, 1.0)
    return low, high
