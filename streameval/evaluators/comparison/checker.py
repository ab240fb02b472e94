"""The input of a comparison: a prediction from each model, which that model checks."""

from __future__ import annotations

import reprlib
from collections.abc import Mapping
from functools import partial
from typing import Any

from streameval.evaluators.protocol import Evaluator
from streameval.inputs.batch import Batch, Rows
from streameval.inputs.checker import Checker, Sample
from streameval.inputs.class_scores import named_columns
from streameval.inputs.columns import RowError, as_array, check_all, check_row
from streameval.inputs.values import listed


class ByModel:
    """A column of predictions: each model's own checked batch of the same samples."""

    def __init__(self, batches: dict[str, Batch]) -> None:
        self.batches = batches

    def __len__(self) -> int:
        return len(next(iter(self.batches.values())))

    def __getitem__(self, rows: Rows) -> ByModel:
        return ByModel({name: batch[rows] for name, batch in self.batches.items()})

    def tolist(self) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = [{} for _ in range(len(self))]
        for name, batch in self.batches.items():
            for row, prediction in zip(rows, batch.y_pred.tolist(), strict=True):
                row[name] = prediction
        return rows


class ComparisonChecker(Checker):
    """A checked prediction is a dict by model, and a batch's are `ByModel`."""

    def __init__(self, models: dict[str, Evaluator]) -> None:
        self._models = models

    def known_sample(self, y_true: Any, y_pred: Any, w: Any) -> Sample | None:
        if type(y_pred) is not dict:
            return None
        predictions = {}
        for name, model in self._models.items():
            sample = model.checker.known_sample(y_true, y_pred.get(name), w)
            if sample is None:
                return None
            label, predictions[name], weight = sample
        return label, predictions, weight

    def check(self, y_true: Any, y_pred: Any, w: Any) -> Batch:
        columns = model_columns(list(self._models), y_pred)
        checks = [partial(self._check_model, name, y_true, columns[name], w) for name in columns]
        batches = check_all(*checks)
        by_model = ByModel(dict(zip(columns, batches, strict=True)))
        return Batch(batches[0].y_true, by_model, batches[0].w)

    def _check_model(self, name: str, y_true: Any, y_pred: Any, w: Any) -> Batch:
        try:
            return self._models[name].check(y_true, y_pred, w)
        except RowError as error:
            if error.argument != "y_pred":
                raise
            raise RowError(error.row, "y_pred", f"for model {name!r}, {error.reason}") from None
        except ValueError as error:
            raise ValueError(f"for model {name!r}, {error}") from None

    def learn(self, batch: Batch) -> None:
        for name, model in self._models.items():
            model.checker.learn(batch.y_pred.batches[name])

    def learn_sample(self, y_true: Any, y_pred: Any) -> None:
        for name, model in self._models.items():
            model.checker.learn_sample(y_true, y_pred[name])

    def labels(self) -> list[Any]:
        return [model.checker.labels() for model in self._models.values()]

    def learn_labels(self, labels: Any) -> None:
        for model, its_labels in zip(self._models.values(), labels, strict=True):
            model.checker.learn_labels(its_labels)

    def width(self) -> int:
        total = 0
        for model in self._models.values():
            total += model.checker.width()
        return total

    def pack(self, y_true: list[Any], y_pred: list[Any], w: list[float]) -> list[bytes]:
        """Each model's parts in turn. All have equally many."""
        parts = []
        for name, model in self._models.items():
            parts += model.checker.pack(y_true, [row[name] for row in y_pred], w)
        return parts

    def unpack(self, parts: list[memoryview]) -> tuple[Any, Any, Any]:
        each, columns = len(parts) // len(self._models), {}
        for at, (name, model) in enumerate(self._models.items()):
            y_true, columns[name], w = model.checker.unpack(parts[at * each : (at + 1) * each])
        return y_true, columns, w


def model_columns(names: list[str], y_pred: Any) -> dict[str, Any]:
    """Each model's column, from named columns, from rows by model, or from a table."""
    columns = named_columns(y_pred)
    if columns is not None:
        return {name: _pick(name, columns) for name in names}
    table = y_pred if isinstance(y_pred, list | tuple) else as_array(y_pred)
    shape = (len(table),) if isinstance(table, list | tuple) else table.shape
    if shape[1:] == (len(names),):
        return dict(zip(names, table.T, strict=True))  # type: ignore[union-attr]
    if len(shape) != 1:
        raise ValueError(f"y_pred has shape {shape}: expected a column for each of {listed(names)}")
    return {
        name: [check_row(partial(_pick, name), x, row, "y_pred") for row, x in enumerate(table)]
        for name in names
    }


def _pick(name: str, by_model: Any) -> Any:
    if not (isinstance(by_model, Mapping) or hasattr(by_model, "to_dict")):  # Or a pandas row.
        raise TypeError(
            f"y_pred is {reprlib.repr(by_model)}: expected a prediction by model, as in "
            f"{{{name!r}: 0.9, ...}}"
        )
    if name not in by_model:
        raise ValueError(
            f"y_pred has nothing for model {name!r}, only for [{listed(by_model.keys())}]: a "
            "paired test needs every model's prediction, so leave out samples that lack one"
        )
    return by_model[name]
