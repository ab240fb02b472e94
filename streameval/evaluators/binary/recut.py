"""Counting the same samples at another threshold."""

import numpy as np

from streameval.evaluators.binary.counts import BinaryCounts
from streameval.histogram.table import Table, scores_of


def recut(counts: BinaryCounts, cut: float) -> BinaryCounts:
    """A copy with its cells cut at `cut`. A bin of rounded scores goes where its middle does."""
    twin, sums = BinaryCounts(cut, counts.histogram.copy()), counts.sums()
    if cut != counts.cut:
        table = Table.of(counts.histogram.rounded().entries)
        flagged = scores_of(table.keys) >= cut
        by_row = table.samples, table.weights, table.weights**2 / np.maximum(table.samples, 1)
        samples, weights, squares = (
            np.array([np.bincount(flagged, side, 2) for side in rows], float) for rows in by_row
        )
        # The table has no squared weights, so each class's total is shared out as its rows suggest.
        totals, found = np.reshape(sums["squares"], (2, 2)).sum(axis=1), squares.sum(axis=1)
        squares *= np.divide(totals, found, out=np.zeros(2), where=found > 0)[:, None]
        sums["samples"] = samples.astype(np.int64).ravel().tolist()
        sums["weights"], sums["squares"] = weights.ravel().tolist(), squares.ravel().tolist()
    twin.add_sums(sums)
    return twin
