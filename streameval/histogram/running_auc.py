"""The AUC of a histogram that is read often, kept up to date as the histogram changes."""

from __future__ import annotations

import math

from streameval.histogram.bins import Bins
from streameval.histogram.layouts import ROW_BYTES
from streameval.histogram.pairs import PairTree, Tree
from streameval.histogram.ranks import Ranks

_NAN = math.nan
_FEWEST_PAIRS = 1e-250  # Below this, products of weights may have underflowed.


class RunningAuc:
    """Keeps a tree while following each change costs less than reading the table afresh.

    Its answers are NaN when it has no tree that can tell, and the table must then be read.
    """

    def __init__(self) -> None:
        self._tree: Tree | None = None
        self._unread = 0  # Changes since the last read.
        self._has_removals = False

    def _is_read_often(self, bins: Bins) -> bool:
        return self._unread <= 256 + bins.used // 4

    def is_following(self) -> bool:
        return self._tree is not None

    def follow(self, bins: Bins, row: int, side: int, weight: float) -> None:
        """Take in a change to one row. A negative weight was removed."""
        self._unread += 1
        self._has_removals |= weight < 0
        if self._tree is not None and not (
            self._is_read_often(bins) and self._tree.follow(row, side, weight)
        ):
            self._tree = None

    def drop(self, changes: int) -> None:
        """Let go of the tree, since the rows have had changes that it did not follow."""
        self._unread += changes
        self._tree = None

    def follow_move(self, bins: Bins) -> None:
        if self._tree is not None and not self._tree.follow_move(bins):
            self._tree = None

    def _read(self, bins: Bins) -> Tree | None:
        if self._tree is None or not self._tree.is_current():
            pays = self._unread > 0 and self._is_read_often(bins)
            self._tree = None  # Its memory is free before another is built.
            if pays:
                self._tree = self._new_tree(bins)
        self._unread = 0
        return self._tree

    def _new_tree(self, bins: Bins) -> Tree:
        """The quickest tree that gives what the table would."""
        read = bins.rounded()
        if not read.crowded and len(read.entries) // ROW_BYTES <= bins.max_bins:
            tree = Ranks(bins, read, self._has_removals)
            if tree.is_current():
                return tree
        return PairTree(bins)

    def roc_auc(self, bins: Bins) -> float:
        tree = self._read(bins)
        if tree is None:
            return _NAN
        pairs = tree.total(0) * tree.total(1)
        return min(tree.pairs_won() / pairs, 1.0) if pairs > _FEWEST_PAIRS else _NAN

    def average_precision(self, bins: Bins) -> float:
        if bins.is_weighted or bins.levels[0] or bins.held > bins.max_bins:
            return _NAN  # No tree could tell.
        tree = self._read(bins)
        return _NAN if tree is None else tree.average_precision()
