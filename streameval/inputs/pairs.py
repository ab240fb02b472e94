"""Boiling long columns of small whole labels, such as masks, down to their distinct pairs."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval.inputs.columns import as_array
from streameval.metrics.scores import Ints

_FEWEST, _MOST = 1 << 15, 1 << 31


def distinct_pairs(y_true: Any, y_pred: Any) -> tuple[Ints, Ints, Ints] | None:
    """Each label and prediction that occur together, and how often; or None for other input.

    Labels must be from -256 to 255, and predictions from 0 to 255.
    """
    columns = []
    for values in y_true, y_pred:
        if not (type(values) is np.ndarray or hasattr(values, "requires_grad")):
            return None
        if not _FEWEST <= len(values) < _MOST:
            return None
        column = as_array(values)
        if column.shape != tuple(y_true.shape[:1]) or not np.can_cast(column.dtype, np.int64):
            return None
        columns.append(np.require(column, np.int64, ["C", "A"]))
    table = np.zeros(512 * 256, np.uint32)
    if not _tally(memoryview(columns[0]), memoryview(columns[1]), memoryview(table)):
        return None
    cells = (table != 0).nonzero()[0]
    return (cells >> 8) - 256, cells & 255, table[cells].astype(np.int64)


def _tally(trues: memoryview[int], predictions: memoryview[int], table: memoryview[int]) -> bool:
    # Neighbours often share a cell, and would wait for each other, so the two halves take turns.
    half = (len(trues) + 1) // 2
    for first in range(half):
        for turn in range(2):
            at = first + turn * half
            if at < len(trues):
                true, predicted = trues[at], predictions[at]
                if not (-256 <= true < 256 and 0 <= predicted < 256):
                    return False
                table[(true + 256) << 8 | predicted] += 1
    return True
