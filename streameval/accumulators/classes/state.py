"""What a confusion matrix and a multiclass evaluator share: learning classes, and storing cells.

Cells are stored in order of their index in the flattened matrix:

    u32       cells
    u8        whether weights follow; if not, every sample weighs 1
    f64 each  the weights, then the sums of squared weights
    varints   each index plus 1, less the one before; then the samples
"""

import struct
from collections.abc import Collection, Iterable
from typing import Any, Self

import numpy as np

from streameval.accumulators.base import Accumulator
from streameval.accumulators.classes.labels import MAX_CLASSES, ClassLabels, check_count
from streameval.accumulators.classes.reads import ClassReads
from streameval.accumulators.columns import as_array
from streameval.accumulators.kernel.inputs import views
from streameval.accumulators.kernel.varints import pack_varints, unpack_varints
from streameval.accumulators.values import Label
from streameval.metrics.scores import Floats, Ints

_HEAD = struct.Struct("<I?")

Batch = tuple[Any, tuple[Any, ...]]  # What holds for a whole batch, and its columns.


class ClassState(ClassReads, Accumulator):
    """A subclass checks and counts samples, and says how to take in a copy of another state."""

    __slots__ = ()
    _tidy_at: int

    def _settings(self) -> dict[str, Any]:
        return {}

    def _clear(self) -> None:
        self._start()
        self._tidy_at = 64

    def reset(self) -> None:
        """Forget every sample, and the classes that they brought."""
        with self._guard:
            self._clear()

    def _admit_all(self, labels: Iterable[Label]) -> Ints:
        return np.array([self._places.get(x) or self._admit(x) for x in labels], np.int64)

    def _arrange(self) -> None:
        self._cells.counts.arrange(self._admit_all(self._in_order()))
        self._arranged = True

    def _check_room(self, *labels: Collection[Label]) -> None:
        if len(self._places) + sum(map(len, labels)) > MAX_CLASSES:
            new = set().union(*labels).difference(self._places)
            if len(self._places) + len(new) > MAX_CLASSES:
                check_count(len(set(self._listing()).union(*labels)))

    def _tidy(self) -> None:
        """Now and then, give up the places of classes whose samples have all been reverted."""
        if len(self._places) >= self._tidy_at:
            if 2 * np.count_nonzero(self._present()) < len(self._places):
                contents = self._contents()
                self._clear()
                self._take(contents)
            self._tidy_at = 2 * len(self._places) + 64

    def _check_sample(self, y_true: Any, y_pred: Any, w: Any) -> tuple[Label, Any, float]:
        """A sample in plain types, which shares nothing with the caller's. Changes nothing."""
        raise NotImplementedError

    def _check_batch(self, y_true: Any, y_pred: Any, w: Any) -> Batch:
        """Refuse a batch, or return it for `_add_batch`. Changes nothing."""
        raise NotImplementedError

    def _add_batch(self, labels: Any, *columns: Any) -> None:
        """Count any rows of a checked batch."""
        raise NotImplementedError

    def _revert_checked(self, y_true: Any, y_pred: Any, w: Any) -> None:
        label, prediction, weight = self._check_sample(y_true, y_pred, w)
        if weight:
            self._check_revertible()
            if not self._revert_one(label, prediction, weight):
                raise ValueError(
                    f"cannot revert label {label!r} with prediction {prediction!r:.200} and "
                    f"weight {weight!r}: no such sample was added"
                )

    def _check_revertible(self) -> None:
        """Refuse if samples can no longer be taken out."""

    def update_many(self, y_true: Any, y_pred: Any, w: Any = None) -> None:
        """Count a batch given as lists, NumPy, pandas, Polars or Arrow arrays, or tensors.

        The result is that of calling `update` on each row. If a row is bad, none is counted.
        """
        if hasattr(y_true, "requires_grad") and hasattr(y_pred, "requires_grad"):
            y_true, y_pred = as_array(y_true), as_array(y_pred)
        with self._guard:
            if not (w is None and self._try_small_batch(y_true, y_pred)):
                labels, columns = self._check_batch(y_true, y_pred, w)
                self._add_batch(labels, *columns)

    def _contents(self) -> dict[str, Any]:
        """A copy of the samples, for `_take`. The caller holds the guard."""
        listing = self._listing()
        return {"classes": list(listing), "cells": self._entries(listing.values())}

    def _take(self, contents: dict[str, Any]) -> None:
        places = self._admit_all(contents["classes"])
        rows, columns, mass = contents["cells"]
        self._cells.add_entries(*views(places[rows], places[columns], mass))

    def merge(self, other: Self) -> None:
        """Take in the samples of `other`, which is left as it is. Classes are matched by name."""
        self._check_kind(other)
        with other._guard:
            contents = other._contents()
        with self._guard:
            for label in contents["classes"][:1]:
                ClassLabels(self._places).check(label)
            self._check_room(contents["classes"])
            self._take(contents)

    def copy(self) -> Self:
        """An equal state that shares nothing with this one."""
        with self._guard:
            twin = type(self)(**self._settings())
            twin._take(self._contents())
        return twin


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


def pack_contents(contents: dict[str, Any]) -> bytes:
    rows, columns, mass = contents["cells"]
    return pack_cells(rows * len(contents["classes"]) + columns, mass)


def unpack_contents(classes: list[Any], data: memoryview) -> dict[str, Any]:
    check_count(len(classes))
    labels = list(map(ClassLabels().check, classes))
    if type(classes) is not list or len(set(labels)) != len(labels):
        raise ValueError("its classes are not a list of distinct labels")
    indices, mass = unpack_cells(data, len(labels) ** 2)
    return {"classes": labels, "cells": (*np.divmod(indices, len(labels)), mass)}
