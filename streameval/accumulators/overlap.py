"""Reading a table in which some bins have finer entries inside them."""

import sys
from typing import NamedTuple

import numpy as np

from streameval.accumulators.table import Table, scores_of
from streameval.metrics.scores import Floats, Ints, ScoreTable, rescaled


class Nests(NamedTuple):
    """Bins with entries inside: bin ``at[i]`` covers rows ``start[i]:stop[i]``, its own too."""

    at: Ints
    start: Ints
    stop: Ints


def find_nests(table: Table) -> Nests:
    keys, halves = table.keys, table.halves
    gaps = np.diff(keys).view(np.uint64)
    nested = np.zeros(len(keys), bool)
    nested[:-1] = gaps < halves[:-1].view(np.uint64)
    nested[1:] |= gaps < halves[1:].view(np.uint64)
    at = nested.nonzero()[0]
    start = keys.searchsorted(keys[at] - halves[at], "right")
    return Nests(at, start, keys.searchsorted(keys[at] + halves[at]))


def spread(table: Table, nests: Nests) -> ScoreTable:
    """Share each outer bin's weight among the entries inside it, class by class.

    A class with no finer entry there is spread like the other class, which makes their pairs even.
    """
    keys, halves, weights = table.keys, table.halves, table.mass[2:].copy()
    if len(nests.at):
        sizes = halves[nests.at]
        for size in np.unique(sizes):  # Bins of one size are apart, and inner ones come first.
            _spread_apart(weights, Nests(*(column[sizes == size] for column in nests)))
        keys, halves = np.delete(keys, nests.at), np.delete(halves, nests.at)
        weights = np.delete(weights, nests.at, axis=1)
    lowest = keys - np.maximum(halves - 1, 0)
    return ScoreTable(scores_of(keys), scores_of(lowest), weights[0], weights[1])


def _spread_apart(weights: Floats, nests: Nests) -> None:
    lengths = nests.stop - nests.start
    offsets = lengths.cumsum() - lengths
    rows = np.arange(lengths.sum()) + np.repeat(nests.start - offsets, lengths)
    coarse = weights[:, nests.at]
    weights[:, nests.at] = 0
    inner = weights.take(rows, axis=1)
    totals = np.repeat(np.add.reduceat(inner, offsets, axis=1), lengths, axis=1)
    with np.errstate(invalid="ignore"):
        shape = inner / totals
    shape = np.where(totals > 0, shape, shape[::-1])
    weights[:, rows] = inner + shape * np.repeat(coarse, lengths, axis=1)


def auc_bounds(table: Table, nests: Nests) -> tuple[float, float]:
    """The AUC if every pair of unknown order were lost, and if every one were won."""
    weights = table.mass[2:]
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
        pad = sys.float_info.epsilon * (float(table.mass[:2].sum()) + 64)  # The sums were rounded.
        return max(low - pad, 0.0), min(high + pad, 1.0)
    return low, high
