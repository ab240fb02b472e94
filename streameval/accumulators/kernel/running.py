"""The reads of a binary evaluator that use a running count while they come often."""

import math

from streameval.accumulators.kernel import guard
from streameval.accumulators.kernel.batches import BatchTally
from streameval.accumulators.kernel.pairs import Pairs, PairTree

_COMPILED = guard.COMPILED
_NAN = float("nan")


class RunningTally(BatchTally):
    """It answers from `_pairs` by itself, and otherwise hands the read to the subclass."""

    def roc_auc(self, max_fpr: float | None = None) -> float:
        """The chance that a positive scores above a negative, with ties counting half.

        With `max_fpr`, the area up to that false positive rate, scaled so that chance gives 0.5.
        """
        if _COMPILED and max_fpr is None and not self._guard.busy:
            share = self._running_share()
            if share == share:
                return share
        with self._guard:
            if max_fpr is None and not (self._has_side(0) and self._has_side(1)):
                return math.nan
            share = self._counted_share() if max_fpr is None else _NAN
            return share if share == share else self._table_auc(max_fpr)

    def average_precision(self) -> float:
        """The mean precision at the thresholds of the positives, with no interpolation."""
        if _COMPILED and not self._guard.busy:
            precision = self._running_precision()
            if precision == precision:
                return precision
        with self._guard:
            if not self._has_side(1):
                return math.nan
            if self._bins.is_exact() and self._weighs_one_each() and self._note_read():
                self._run()
            precision = self._running_precision()
            return precision if precision == precision else self._table_precision()

    def _has_side(self, side: int) -> bool:
        return self._samples[2 * side] + self._samples[2 * side + 1] > 0

    def _is_running(self) -> bool:
        return self._pairs is not None and not self._pairs.is_spent()

    def _running_share(self) -> float:
        """The share of pairs won, or NaN if there is no running count or it cannot tell."""
        if not self._is_running():
            return _NAN
        self._read_at = self._changes
        pairs: float = self._pairs.total(0) * self._pairs.total(1)
        won: float = self._pairs.pairs_won()
        return min(won / pairs, 1.0) if pairs > 1e-250 else _NAN

    def _running_precision(self) -> float:
        """The average precision, or NaN if there is no running count or it cannot tell."""
        precision: float = self._pairs.average_precision() if self._is_running() else _NAN
        if precision == precision:
            self._read_at = self._changes
        return precision

    def _counted_share(self) -> float:
        """`_running_share`, from a new count if one would pay or the table would not agree."""
        if self._note_read():
            self._run()
            return self._running_share()
        # The two ways agree to the last bit unless a bin is spread, so then only one is used.
        if not self._has_nests():
            return _NAN
        self._pairs = PairTree(self._bins)
        share = self._running_share()
        self._pairs = None
        return share

    def _note_read(self) -> bool:
        """Note a fresh count of pairs, and say whether a running one would pay."""
        often = self._pairs is not None or (
            self._read_at != self._changes and self._is_read_often()
        )
        self._read_at = self._changes
        return often

    def _expect_reads(self) -> None:
        """Have the next read start a running count, as if another had come just before."""
        self._read_at = self._changes - 1

    def _run(self) -> None:
        """See that there is a running count. The caller holds the guard."""
        if not self._is_running():
            self._pairs = self._new_pairs()

    def _new_pairs(self) -> Pairs:
        raise NotImplementedError

    def _has_nests(self) -> bool:
        raise NotImplementedError

    def _table_auc(self, max_fpr: float | None) -> float:
        raise NotImplementedError

    def _table_precision(self) -> float:
        raise NotImplementedError
