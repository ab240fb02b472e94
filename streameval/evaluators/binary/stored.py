"""`BinaryCounts` as they are stored."""

import json
import math
import operator
from typing import Any

from streameval.evaluators.binary.counts import BinaryCounts
from streameval.histogram.histogram import UNLIMITED, ScoreHistogram
from streameval.histogram.packing import pack_table, unpack_table
from streameval.histogram.rounding import MAX_DROPPED
from streameval.histogram.table import Table
from streameval.inputs.values import Label, as_number
from streameval.metrics.counts import FN, FP, TN, TP
from streameval.metrics.logits import as_probabilities, cut_for
from streameval.metrics.scores import ScoreTable
from streameval.storage import envelope


def check_max_bins(max_bins: int | None) -> int | None:
    if max_bins is not None and operator.index(max_bins) < 1:
        raise ValueError(f"max_bins is {max_bins!r}: expected 1 or more, or None to never round")
    return None if max_bins is None or max_bins >= UNLIMITED else operator.index(max_bins)


def check_logits(logits: Any) -> bool | None:
    if logits not in (None, False, True):
        raise TypeError(f"logits is {logits!r:.60}: expected True or False")
    return None if logits is None else bool(logits)


def check_threshold(threshold: Any, logits: bool | None) -> float:
    number = as_number(threshold, "threshold") + 0.0
    if math.isinf(number):
        raise ValueError(f"threshold {threshold!r} is not finite")
    if logits and not 0 <= number <= 1:
        raise ValueError(
            f"threshold is {threshold!r}: expected 0 to 1, as it is a probability even with "
            "logits=True"
        )
    return number


def cut_of(threshold: float | None, logits: bool | None) -> float:
    """The score at which samples are flagged."""
    threshold = 0.5 if threshold is None else threshold
    return cut_for(threshold) if logits else threshold


def new_counts(cut: float, max_bins: int | None, removable: int = 0) -> BinaryCounts:
    return BinaryCounts(cut, ScoreHistogram(check_max_bins(max_bins) or UNLIMITED, removable))


def table_of(counts: BinaryCounts, logits: bool | None) -> ScoreTable:
    table = counts.histogram.table()
    return as_probabilities(table) if logits else table


def pooled(parts: list[BinaryCounts]) -> BinaryCounts:
    """The samples of all the parts, ranked together."""
    total = parts[0].copy()
    for part in parts[1:]:
        total.merge(part)
    return total


def pack_counts(
    counts: BinaryCounts, settings: dict[str, Any], negative: Label | None
) -> tuple[dict[str, Any], list[bytes]]:
    """The negative label is stored only if a sample has it."""
    rounded = counts.histogram.rounded()
    header = {
        "settings": settings,
        "negative": negative if counts.size(0) else None,
        "dropped": rounded.dropped,
    }
    return header | counts.sums(), [pack_table(Table.of(rounded.entries))]


def unpack_counts(counts: BinaryCounts, header: dict[str, Any], parts: list[memoryview]) -> None:
    """Fill empty `counts` with what `pack_counts` gave."""
    [table] = map(unpack_table, parts)
    dropped, samples = header["dropped"], header["samples"]
    negatives, positives = table.samples.sum(axis=1).tolist()
    sums = [*samples, *header["weights"], *header["squares"], header["outside"]]
    if not (
        len(sums) == 13
        and all(0 <= value < math.inf for value in sums)
        and (negatives, positives) == (samples[TN] + samples[FP], samples[FN] + samples[TP])
        and (header["negative"] is None) == (negatives == 0)
        and dropped in range(MAX_DROPPED + 1)
        and table.halves.max(initial=0) <= 1 << dropped
    ):
        raise ValueError("its counts do not fit its table")
    counts.histogram.add_entries(table.entries(), dropped, counts.histogram.max_bins)
    counts.add_sums(header)


def pack_as_binary(counts: BinaryCounts) -> bytes:
    """One class's counts, as a `BinaryEvaluator` of labels 0 and 1 would store them."""
    max_bins = check_max_bins(counts.histogram.max_bins)
    settings = {"threshold": None, "pos_label": None, "max_bins": max_bins}
    header, parts = pack_counts(counts, settings, 0)
    return envelope.pack(header | {"kind": "BinaryEvaluator"}, parts)


def unpack_as_binary(data: memoryview) -> BinaryCounts:
    first, *parts = envelope.unpack(data)
    header = json.loads(bytes(first))
    counts = new_counts(0.5, header["settings"]["max_bins"])
    unpack_counts(counts, header, parts)
    return counts
