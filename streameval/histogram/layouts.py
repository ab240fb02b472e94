"""The records that the histogram keeps in byte arrays, and views of such arrays.

Compiled modules use the C structs in ``layouts.pxd``, and each view is then a bare pointer: a small
histogram costs a few hundred bytes, where each typed memoryview would cost 500. Whoever keeps a
view must also keep its array, and never resize it.
"""

from __future__ import annotations

import ctypes
from ctypes import Array, c_double, c_float, c_int32, c_int64


class Word(ctypes.Union):
    """Eight bytes that are written as a float and read as an integer, or the other way round."""

    _fields_ = (("value", c_double), ("bits", c_int64))
    value: float
    bits: int


class Row(ctypes.Structure):
    """An entry, as `rounding` defines it, with its samples and their weight by class."""

    _fields_ = (
        ("key", c_int64),
        ("half", c_int64),
        ("samples", c_double * 2),
        ("weights", c_double * 2),
    )
    key: int
    half: int
    samples: list[float]
    weights: list[float]


class Ticket(ctypes.Structure):
    """The lowest and highest score of a row, and how many more samples of each class it takes."""

    _fields_ = (("low", c_double), ("high", c_double), ("left", c_int32 * 2))
    low: float
    high: float
    left: list[int]


class Node(ctypes.Structure):
    """A node of a `PairTree`. Its sums cover the node and all below it."""

    _fields_ = (
        ("weights", c_double * 2),
        ("won", c_double),
        ("parent", c_int32),
        ("children", c_int32 * 2),
        ("exact", c_int32),
        ("key", c_int64),
        ("samples", c_float * 2),
        ("coarse", c_int32),
        ("is_listed", c_int32),
    )
    weights: list[float]
    won: float
    parent: int
    children: list[int]
    exact: int  # The row of the score that has this key, or 0.
    key: int
    samples: list[float]
    coarse: int  # The row of the bin that has this key, or 0.
    is_listed: int  # Whether it is on the list of crowded bins.


ROW_BYTES, TICKET_BYTES, NODE_BYTES = map(ctypes.sizeof, (Row, Ticket, Node))


def words(data: bytearray) -> Array[Word]:
    return (Word * (len(data) // 8)).from_buffer(data)


def rows(data: bytearray) -> Array[Row]:
    return (Row * (len(data) // ROW_BYTES)).from_buffer(data)


def tickets(data: bytearray) -> Array[Ticket]:
    return (Ticket * (len(data) // TICKET_BYTES)).from_buffer(data)


def nodes(data: bytearray) -> Array[Node]:
    return (Node * (len(data) // NODE_BYTES)).from_buffer(data)


def int32s(data: bytearray) -> memoryview[int]:
    return memoryview(data).cast("i")
