"""A table as bytes. No compressor is used, so equal tables give equal bytes on every machine.

u32       entries
u8        whether weights follow; if not, each weight equals its count of samples
u8 each   a tag. The key is the one before plus ``step << (tag & 63)``, modulo 2**64.
          Bit 6: the entry is a bin. Bit 7: the step is stored; if not, it is 1
f64 each  the weights of the negatives, then of the positives
varints   the stored steps, the samples of the negatives, then of the positives
"""

import struct

import numpy as np

from streameval.histogram.table import Table
from streameval.storage.varints import pack_varints, unpack_varints

_HEAD = struct.Struct("<I?")
_INFINITY = 0x7FF0000000000000


def pack_table(table: Table) -> bytes:
    gaps = table.keys.astype(np.uint64)
    gaps[1:] -= table.keys[:-1].view(np.uint64)
    shifts = np.maximum(np.frexp(gaps & -gaps)[1] - 1, 0).astype(np.uint8)  # Trailing zeros.
    steps = gaps >> shifts
    stored = steps != 1
    tags = shifts | (table.halves != 0).view(np.uint8) << 6 | stored.view(np.uint8) << 7
    samples, weights = table.samples, table.weights
    weighted = bool((samples != weights).any())
    return b"".join(
        [
            _HEAD.pack(len(tags), weighted),
            tags.tobytes(),
            weights.astype("<f8").tobytes() if weighted else b"",
            pack_varints(steps[stored].data),
            pack_varints(samples.astype(np.uint64).ravel().data),
        ]
    )


def unpack_table(data: memoryview) -> Table:
    entries, weighted = _HEAD.unpack_from(data)
    numbers_at = _HEAD.size + entries * (17 if weighted else 1)
    if numbers_at + 2 * entries > len(data):
        raise ValueError(f"it claims {entries:,} entries in {len(data):,} bytes")
    tags = np.frombuffer(data, np.uint8, entries, _HEAD.size)
    stored = (tags >= 128).nonzero()[0]
    numbers = unpack_varints(data[numbers_at:], len(stored) + 2 * entries)
    steps = np.ones(entries, np.uint64)
    steps[stored] = numbers[: len(stored)]
    keys = (steps << (tags & 63)).cumsum().view(np.int64)
    is_bin = (tags & 64).astype(bool)
    halves = (keys & -keys) * is_bin

    samples = weights = numbers[len(stored) :].reshape(2, entries).astype(np.float64)
    if weighted:
        weights = np.frombuffer(data, "<f8", 2 * entries, _HEAD.size + entries).reshape(2, entries)
        if not (np.isfinite(weights).all() and (np.sign(weights) == np.sign(samples)).all()):
            raise ValueError("its weights do not fit its counts")
    sound = (samples[0] + samples[1] > 0) & ((halves > 1) == is_bin)
    sound[1:] &= (keys[1:] > keys[:-1]) | ((keys[1:] == keys[:-1]) & (is_bin[1:] > is_bin[:-1]))
    if entries and not (sound.all() and keys[0] >= -_INFINITY and keys[-1] <= _INFINITY):
        raise ValueError("its table has an entry that is empty, out of order or not a score")
    return Table(keys, halves, samples, weights)
