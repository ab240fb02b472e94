"""The cells of a confusion matrix as bytes, in order of their index in the flattened matrix.

u32       cells
u8        whether weights follow; if not, every sample weighs 1
f64 each  the weights, then the sums of squared weights
varints   each index plus 1, less the one before; then the samples
"""

import struct
from typing import Any

import numpy as np

from streameval.inputs.labels import ClassLabels, check_count
from streameval.inputs.values import Label
from streameval.metrics.scores import Floats, Ints
from streameval.storage.varints import pack_varints, unpack_varints

_HEAD = struct.Struct("<I?")

Entries = tuple[Ints, Ints, Floats]  # As `Cells.entries` gives them, but numbered from 0.


def as_stored(settings: dict[str, Any]) -> dict[str, Any]:
    """A stored state that does not mention `logits` ranks its scores as they are."""
    return {name: x for name, x in settings.items() if not (name == "logits" and x is False)}


def pack_cells(indices: Ints, mass: Floats) -> bytes:
    order = indices.argsort(kind="stable")
    samples, weights, squares = mass.take(order, axis=0).T
    weighted = bool(((samples != weights) | (samples != squares)).any())
    numbers = np.concatenate([np.diff(indices[order], prepend=-1), samples.astype(np.int64)])
    return b"".join(
        [
            _HEAD.pack(len(order), weighted),
            np.array([weights, squares], "<f8").tobytes() if weighted else b"",
            pack_varints(numbers.view(np.uint64).data),
        ]
    )


def unpack_cells(data: memoryview, size: int) -> tuple[Ints, Floats]:
    """The reverse of `pack_cells`, for a matrix of `size` cells."""
    cells, weighted = _HEAD.unpack_from(data)
    numbers_at = _HEAD.size + 16 * cells * weighted
    if numbers_at + 2 * cells > len(data):
        raise ValueError(f"it claims {cells:,} cells in {len(data):,} bytes")
    gaps, samples = unpack_varints(data[numbers_at:], 2 * cells).reshape(2, cells)
    mass = np.empty((3, cells))
    mass[:] = samples
    if weighted:
        mass[1:] = np.frombuffer(data, "<f8", 2 * cells, _HEAD.size).reshape(2, cells)
    if not (gaps.all() and gaps.sum(dtype=np.float64) <= size):
        raise ValueError("it has a cell that is out of order or outside its classes")
    if not ((mass[:2] > 0).all() and (mass >= 0).all() and (mass < 1e290).all()):
        raise ValueError("it has a cell that is empty or has an impossible weight")
    if mass[0].sum() > 2**53:
        raise ValueError("it has more samples than can be counted")
    return gaps.cumsum().view(np.int64) - 1, mass.T


def pack_matrix(classes: int, entries: Entries) -> bytes:
    rows, columns, mass = entries
    return pack_cells(rows * classes + columns, mass)


def unpack_matrix(classes: Any, data: memoryview) -> tuple[list[Label], Entries]:
    check_count(len(classes))
    labels = list(map(ClassLabels().check, classes))
    if type(classes) is not list or len(set(labels)) != len(labels):
        raise ValueError("its classes are not a list of distinct labels")
    indices, mass = unpack_cells(data, len(labels) ** 2)
    rows, columns = np.divmod(indices, len(labels))
    return labels, (rows, columns, mass)
