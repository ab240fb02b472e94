"""Unsigned 64-bit numbers in as few bytes as each needs.

A varint has seven bits in each byte, lowest first, and the top bit set on all bytes but its last.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

_WORD = 0xFFFFFFFFFFFFFFFF


def pack_varints(values: memoryview[int]) -> bytes:
    result = np.empty(10 * len(values), np.uint8)
    data = memoryview(result)
    at = 0
    for index in range(len(values)):
        value = values[index]
        while value >= 128:
            data[at] = value & 127 | 128
            at += 1
            value >>= 7
        data[at] = value
        at += 1
    return result[:at].tobytes()


def unpack_varints(data: memoryview[int], count: int) -> NDArray[np.uint64]:
    """The `count` numbers that make up all of `data`, as an array."""
    result = np.empty(count, np.uint64)
    values = memoryview(result)
    index = value = shift = 0
    for at in range(len(data)):
        if index == count or shift > 63:
            raise ValueError(f"it should hold {count:,} numbers of up to 64 bits")
        byte = data[at]
        value = (value | (byte & 127) << shift) & _WORD
        values[index] = value
        goes_on = byte >> 7  # A branch would be mispredicted.
        index += 1 - goes_on
        value *= goes_on
        shift = (shift + 7) * goes_on
    if index != count:
        raise ValueError(f"it should hold {count:,} numbers")
    return result
