"""Checked samples, as columns that can be sliced."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streameval.inputs.codes import sort_by_code, used_codes
from streameval.inputs.columns import Codes, check_lengths
from streameval.inputs.values import Label
from streameval.metrics.scores import Floats, Ints

Rows = slice | Ints


class Labels:
    """A column of labels: row ``i`` has ``names[codes[i]]``. Not every name need occur."""

    def __init__(self, codes: NDArray[np.integer[Any]], names: list[Any]) -> None:
        self.codes = codes
        self.names = names

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Rows) -> Labels:
        return Labels(self.codes[rows], self.names)

    def used(self) -> list[int]:
        """The indices of the names that occur."""
        return used_codes(memoryview(np.asarray(self.codes, np.int32)), len(self.names))

    def tolist(self) -> list[Label]:
        labels: list[Label] = np.array(self.names, object).take(self.codes).tolist()
        return labels


class ClassScores:
    """A column of scores by class: ``values[i, j]`` is for ``names[codes[i, j]]``.

    A code of -1 ends its row. With no `codes`, every row has a score for each name, in order.
    """

    def __init__(
        self, names: list[Label], values: Floats, codes: Codes | None, by_position: bool = False
    ) -> None:
        self.names = names
        self.values = values
        self.codes = codes
        self.by_position = by_position  # Whether the user left the columns unnamed.

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Rows) -> ClassScores:
        codes = None if self.codes is None else self.codes[rows]
        return ClassScores(self.names, self.values[rows], codes, self.by_position)

    def used(self) -> list[int]:
        """The indices of the names that occur."""
        if self.codes is None:
            return list(range(len(self.names) if len(self.values) else 0))
        return used_codes(memoryview(self.codes.ravel()), len(self.names))

    def tolist(self) -> list[dict[Label, float]]:
        names, rows = self.names, self.values.tolist()
        if self.codes is None:
            return [dict(zip(names, row, strict=True)) for row in rows]
        return [
            {names[code]: score for code, score in zip(codes, row, strict=True) if code >= 0}
            for codes, row in zip(self.codes.tolist(), rows, strict=True)
        ]


class Batch:
    """Checked samples, which share no memory with what the user gave. They are never changed.

    A column is a NumPy array, or anything else that has a length, takes a slice or an array of
    indices, and has a `tolist` whose items `update` takes. `w` is None if every sample weighs 1.
    """

    def __init__(self, y_true: Any, y_pred: Any, w: Floats | None = None) -> None:
        if len(y_true) != len(y_pred) or (w is not None and len(w) != len(y_true)):
            check_lengths(y_true=y_true, y_pred=y_pred, w=w)
        self.y_true = y_true
        self.y_pred = y_pred
        self.w = w

    def __len__(self) -> int:
        return len(self.y_true)

    def __getitem__(self, rows: Rows) -> Batch:
        return Batch(self.y_true[rows], self.y_pred[rows], None if self.w is None else self.w[rows])

    def counted_rows(self) -> Rows:
        """The rows whose weight is not 0."""
        return slice(None) if self.w is None or self.w.all() else self.w.nonzero()[0]

    def counted(self) -> Batch:
        """The samples whose weight is not 0."""
        return self if self.w is None else self[self.counted_rows()]

    def split(self, codes: Codes, count: int) -> list[Batch]:
        """The samples that have each code under `count`, in the order they came."""
        order, ends = sort_by_code(memoryview(codes), count)
        whole = self[order]
        return [whole[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def values(self) -> list[Any]:
        """The label, prediction and weight of each sample in turn, as plain values."""
        values: list[Any] = [1.0] * (3 * len(self))
        values[0::3], values[1::3] = self.y_true.tolist(), self.y_pred.tolist()
        if self.w is not None:
            values[2::3] = self.w.tolist()
        return values
