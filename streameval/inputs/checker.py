"""What an evaluator knows about its input."""

from __future__ import annotations

import json
from typing import Any

from streameval.inputs.batch import Batch
from streameval.inputs.scalars import short_list

Sample = tuple[Any, Any, float]  # A checked label, prediction and weight, as plain values.


class Checker:
    """Checks input against the labels seen so far. This one has no labels and no short cuts.

    Checks change nothing. Labels are learned apart from them, once samples are sure to be taken.
    """

    def check(self, y_true: Any, y_pred: Any, w: Any) -> Batch:
        """Refuse a batch, naming its first bad row, or return it."""
        raise NotImplementedError

    def known_sample(self, y_true: Any, y_pred: Any, w: Any) -> Sample | None:
        """A sample of the usual types, with known labels and a weight above 0; or else None."""
        return None

    def check_sample(self, y_true: Any, y_pred: Any, w: Any) -> Sample | None:
        """Refuse any sample, or return it. None means to check it as a batch of one."""
        return None

    def known_samples(self, y_true: Any, y_pred: Any, w: Any) -> list[Sample] | None:
        """A short batch of samples that are all known, without the fixed cost of NumPy."""
        labels = short_list(y_true)
        predictions = short_list(y_pred) if labels else None
        if labels is None or predictions is None or len(predictions) != len(labels):
            return None
        weights = [1.0] * len(labels) if w is None else short_list(w)
        if weights is None or len(weights) != len(labels):
            return None
        for row in range(len(labels)):
            sample = self.known_sample(labels[row], predictions[row], weights[row])
            if sample is None:
                return None
            labels[row] = sample
        return labels

    def learn(self, batch: Batch) -> None:
        """Know the labels of checked samples from now on."""

    def learn_sample(self, y_true: Any, y_pred: Any) -> None:
        """`learn`, for one sample."""

    def labels(self) -> Any:
        """All that has been learned, in a JSON-safe form."""
        return None

    def learn_labels(self, labels: Any) -> None:
        """Learn another checker's `labels`; or refuse them, and change nothing."""

    def width(self) -> int:
        """About how many numbers a prediction has."""
        return 1

    def pack(self, y_true: list[Any], y_pred: list[Any], w: list[float]) -> list[bytes]:
        """Checked samples as the parts of a stored `Window`."""
        return [json.dumps([y_true, y_pred, w], sort_keys=True).encode()]

    def unpack(self, parts: list[memoryview]) -> tuple[Any, Any, Any]:
        """The reverse of `pack`, as columns that are still to be checked."""
        [part] = parts
        y_true, y_pred, w = json.loads(bytes(part))
        return y_true, y_pred, w
