"""What a window needs to know about a confusion matrix or a multiclass evaluator.

The methods are those of `binary_log.BinaryLog`. A lesson is a list of classes.
"""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from streameval.accumulators.classes.confusion import ConfusionMatrix
from streameval.accumulators.classes.labels import ClassLabels, check_count
from streameval.accumulators.classes.multiclass import FULL_SIZE_CLASSES, MulticlassEvaluator
from streameval.accumulators.kernel.class_log import ClassLog, DictLog, LabelLog
from streameval.accumulators.kernel.guard import Guard
from streameval.accumulators.values import Label
from streameval.accumulators.windows.logs import Batch, ReadOnly, exact_settings


class MatrixView(ReadOnly, ConfusionMatrix):
    __slots__ = ()


class MulticlassView(ReadOnly, MulticlassEvaluator):
    __slots__ = ()


class _Classes(ClassLog):
    """It knows every class for good, so that any run of its samples makes a valid evaluator."""

    def lesson(self) -> list[Label]:
        return sorted(self.judge._places)

    def check_lesson(self, labels: Iterable[Any]) -> list[Label]:
        places = self.judge._places
        check = ClassLabels(places, getattr(self.judge, "_columns", None)).check
        new = list({check(label) for label in labels if label not in places})
        check_count(len(places) + len(new))
        return new

    def learn(self, labels: list[Label]) -> None:
        if labels:
            self.judge._admit_all(labels)
            self.labels += labels

    def forget(self) -> None:
        self.judge.reset()
        self.labels = [None, *self.judge._places]
        self.keep(slice(0), 0)

    def check_batch(self, y_true: Any, y_pred: Any, w: Any) -> Batch:
        names, columns = self.judge._check_batch(y_true, y_pred, w)
        batch = Batch(columns, None, names)
        if (weighty := batch.weighty()) is not None:
            names = [
                [labels[code] for code in np.unique(codes[weighty]) if code >= 0]
                for labels, codes in zip(names, columns, strict=False)
            ]
        return Batch(columns, self.check_lesson([*names[0], *names[1]]), batch.names)

    def _places(self, labels: list[Label]) -> np.ndarray:
        return np.array([self.judge._places.get(label, 0) for label in labels], np.int32)

    def refill_view(self, fill: Callable[[], None], roomy: bool) -> None:
        self.view._clear()
        self.heaviest, self.lightest = 0.0, np.inf
        fill()

    def fits(self, pane: Any) -> bool:
        return pane._settings() == self.judge._settings() and not self.check_lesson(pane.classes)

    def _ranks(self) -> np.ndarray:
        """For each place, where its label is in the `lesson`."""
        ranks = np.zeros(len(self.labels), "<u4")
        ranks[self._places(self.lesson())] = np.arange(len(self.labels) - 1)
        return ranks

    def _named(self, ranks: memoryview) -> list[Label]:
        labels: list[Label] = np.array(self.lesson(), object)[np.frombuffer(ranks, "<u4")].tolist()
        return labels

    def _restore(self, truths: memoryview, predictions: list[Any], weights: memoryview) -> None:
        batch = self.check_batch(self._named(truths), predictions, np.frombuffer(weights, "<f8"))
        if batch.weighty() is not None:
            raise ValueError("it holds a sample of weight 0")
        self.keep(slice(0), batch.size)
        self.take(batch, slice(None))

    def take(self, batch: Batch, rows: slice) -> None:
        raise NotImplementedError


class MatrixLog(_Classes, LabelLog):
    def __init__(self, template: ConfusionMatrix, size: int | None = None) -> None:
        super().__init__(Guard(), MatrixView(), template.copy())

    def most_rows(self, panes: int) -> int:
        return min(1 << 19, 4096 * panes)

    def check_sample(self, y_true: Any, y_pred: Any, w: Any) -> tuple[Any, Any, float, Any]:
        label, prediction, weight = self.judge._check_sample(y_true, y_pred, w)
        return label, prediction, weight, self.check_lesson([label, prediction])

    def take(self, batch: Batch, rows: slice) -> None:
        truths, predictions, weights = batch.rows(rows).columns
        true_places, predicted_places = map(self._places, batch.names)
        self.extend(true_places[truths[:, 0]], predicted_places[predictions[:, 0]], weights)

    def count_into(self, evaluator: ConfusionMatrix, rows: np.ndarray) -> None:
        truths, predictions = (column[rows, None].astype(np.int64) for column in self.columns[:2])
        evaluator._add_batch((self.labels, self.labels), truths, predictions, self.columns[2][rows])

    def pack(self, rows: slice) -> list[bytes]:
        """The truths and the predictions as u32 places in the lesson, and the weights as f64."""
        truths, predictions, weights = (column[rows] for column in self.columns)
        ranks = self._ranks()
        return [ranks[truths].tobytes(), ranks[predictions].tobytes(), _f64(weights)]

    def unpack(self, parts: list[memoryview]) -> None:
        truths, predictions, weights = parts
        self._restore(truths, self._named(predictions), weights)


class MulticlassLog(_Classes, DictLog):
    def __init__(self, template: MulticlassEvaluator, size: int | None = None) -> None:
        settings = exact_settings(template, size)
        super().__init__(Guard(), MulticlassView(**settings), template.copy())
        self._must_be_exact = size is not None

    def most_rows(self, panes: int) -> int:
        return max(64, min(1 << 19, 1 << 14 + panes.bit_length()) // len(self.labels))

    def refill_view(self, fill: Callable[[], None], roomy: bool) -> None:
        self._keep_exact()
        super().refill_view(fill, roomy)

    def learn(self, labels: list[Label]) -> None:
        super().learn(labels)
        self._keep_exact()

    def _keep_exact(self) -> None:
        """With many classes an evaluator gives each fewer bins, unless it has no limit."""
        if self._must_be_exact and len(self.labels) - 1 > FULL_SIZE_CLASSES:
            self.view._max_bins = None

    def check_sample(self, y_true: Any, y_pred: Any, w: Any) -> tuple[Any, Any, float, Any]:
        label, scores, weight = self.judge._check_sample(y_true, y_pred, w)
        return label, scores, weight, self.check_lesson([label, *scores])

    def take(self, batch: Batch, rows: slice) -> None:
        truths, codes, scores, weights = batch.rows(rows).columns
        names = np.array(batch.names[1], object)
        lists = names[codes].tolist(), scores.astype(np.float64).tolist()
        if codes.min(initial=0) < 0:
            for labels, length in zip(lists[0], (codes >= 0).sum(axis=1).tolist(), strict=True):
                del labels[length:]
        dicts = np.fromiter(map(dict, map(zip, *lists)), object, len(truths))
        self.extend(self._places(batch.names[0])[truths[:, 0]], dicts, weights)

    def count_into(self, evaluator: MulticlassEvaluator, rows: np.ndarray) -> None:
        truths, scores, weights = (column[rows] for column in self.columns)
        evaluator.update_many([self.labels[at] for at in truths.tolist()], scores.tolist(), weights)

    def pack(self, rows: slice) -> list[bytes]:
        """The truths as u32 places in the lesson, each sample's number of scores as u32, the
        classes of all the scores as u32, and the scores and the weights as f64."""
        truths, dicts, weights = (column[rows] for column in self.columns)
        ranks = self._ranks()
        items = [item for scores in dicts for item in sorted(scores.items())]
        return [
            ranks[truths].tobytes(),
            np.array(list(map(len, dicts)), "<u4").tobytes(),
            ranks[self._places([label for label, _ in items])].tobytes(),
            _f64(np.array([score for _, score in items]) + 0.0),
            _f64(weights),
        ]

    def unpack(self, parts: list[memoryview]) -> None:
        truths, lengths, labels, scores, weights = parts
        items = list(zip(self._named(labels), np.frombuffer(scores, "<f8").tolist(), strict=True))
        edges = [0, *np.frombuffer(lengths, "<u4").cumsum().tolist()]
        if edges[-1] != len(items):
            raise ValueError("its scores do not fit its samples")
        self._restore(truths, [dict(items[start:stop]) for start, stop in pairwise(edges)], weights)


def _f64(column: np.ndarray) -> bytes:
    return column.astype("<f8").tobytes()
