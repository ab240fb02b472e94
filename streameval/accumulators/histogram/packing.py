"""A table as bytes. No compressor is used, so equal tables give equal bytes on every machine.

    u32       entries
    u8        whether weights follow; if not, each weight equals its count of samples
    u8 each   a tag. The key is the one before plus ``step << (tag & 63)``, modulo 2**64.
              Bit 6: the entry is a bin. Bit 7: the step is stored; if not, it is 1
    f64 each  the weights of the negatives, then of the positives
    varints   the stored steps, the samples of the negatives, then of the positives

A varint has seven bits in each byte, lowest first, and the top bit set on all bytes but its last.
"""

import struct

import numpy as np
from numpy.typing import NDArray

from streameval.accumulators.histogram.table import Table

_HEAD = struct.Struct("<I?")
_INFINITY = 0x7FF0000000000000
_VARINT_STEPS = np.uint64(1) << np.arange(7, 64, 7, dtype=np.uint64)


def pack_varints(values: NDArray[np.uint64]) -> bytes:
    lengths = _VARINT_STEPS.searchsorted(values, "right") + 1
    ends = lengths.cumsum()
    places = np.arange(lengths.sum()) - np.repeat(ends - lengths, lengths)
    data = (np.repeat(values, lengths) >> (7 * places).view(np.uint64)).astype(np.uint8) | 128
    data[ends - 1] &= 127
    return bytes(data)


def unpack_varints(data: memoryview, count: int) -> NDArray[np.uint64]:
    octets = np.frombuffer(data, np.uint8)
    at = (octets < 128).nonzero()[0]
    if len(at) != count or (len(octets) and octets[-1] >= 128):
        raise ValueError(f"it should hold {count:,} numbers")
    values = octets[at].astype(np.uint64)
    unfinished = np.arange(count)
    for _ in range(10):  # From each number's last byte back to its first.
        if len(octets) == count:
            return values
        longer = (octets[at - 1] >= 128).nonzero()[0]
        if not len(longer):
            return values
        at, unfinished = at[longer] - 1, unfinished[longer]
        values[unfinished] = (values[unfinished] << 7) | (octets[at] & 127)
    raise ValueError("a number is too long")


def pack_table(table: Table) -> bytes:
    gaps = table.keys.astype(np.uint64)
    gaps[1:] -= table.keys[:-1].view(np.uint64)
    shifts = np.bitwise_count((gaps & -gaps) - 1) & 63
    steps = gaps >> shifts
    stored = steps != 1
    tags = shifts | (table.halves != 0).view(np.uint8) << 6 | stored.view(np.uint8) << 7
    samples, weights = table.mass[:2], table.mass[2:]
    weighted = bool((samples != weights).any())
    return b"".join(
        [
            _HEAD.pack(len(tags), weighted),
            tags.tobytes(),
            weights.astype("<f8").tobytes() if weighted else b"",
            pack_varints(np.concatenate([steps[stored], samples.ravel().astype(np.uint64)])),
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

    mass = np.empty((4, entries))
    mass[:2] = mass[2:] = numbers[len(stored) :].reshape(2, entries)
    if weighted:
        mass[2:] = np.frombuffer(data, "<f8", 2 * entries, _HEAD.size + entries).reshape(2, entries)
        if not (np.isfinite(mass).all() and (np.sign(mass[2:]) == np.sign(mass[:2])).all()):
            raise ValueError("its weights do not fit its counts")
    sound = (mass[0] + mass[1] > 0) & ((halves > 1) == is_bin)
    sound[1:] &= (keys[1:] > keys[:-1]) | ((keys[1:] == keys[:-1]) & (is_bin[1:] > is_bin[:-1]))
    if entries and not (sound.all() and keys[0] >= -_INFINITY and keys[-1] <= _INFINITY):
        raise ValueError("its table has an entry that is empty, out of order or not a score")
    return Table(keys, halves, mass)
