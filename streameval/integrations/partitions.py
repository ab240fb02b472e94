"""What an engine's task does with its partition of a frame, as Arrow data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.evaluators.classes.confusion import ConfusionMatrix
from streameval.evaluators.classes.multiclass import MulticlassEvaluator
from streameval.evaluators.comparison.evaluator import Comparison
from streameval.evaluators.multilabel.evaluator import MultilabelEvaluator
from streameval.evaluators.protocol import Evaluator
from streameval.inputs.columns import RowError
from streameval.wrappers.grouped import Grouped

_BATCH_BYTES = 8 << 20  # Groups are slow to fill from an engine's small batches.


class BadRowError(ValueError):
    """A value that cannot be evaluated. Another attempt would meet it again."""


def empty_state(evaluator: Any, *, many_scores: bool, grouped: bool) -> Any:
    """The state that each partition starts from."""
    if evaluator is None:
        evaluator = MulticlassEvaluator() if many_scores else BinaryEvaluator()
    if not isinstance(evaluator, Evaluator | Grouped):
        raise TypeError(
            f"evaluator is a {type(evaluator).__name__}: expected an empty BinaryEvaluator(), "
            "MulticlassEvaluator(), ConfusionMatrix(), other Evaluator or Grouped(...)"
        )
    if samples := evaluator.n + evaluator.ignored:
        raise ValueError(
            f"the evaluator has {samples:,} samples, which every partition would count again: "
            "give an empty one, and merge the result into this one"
        )
    if not isinstance(evaluator, Grouped):
        return Grouped(evaluator) if grouped else evaluator.copy()
    if not grouped:
        raise ValueError("the evaluator is a Grouped, but `by` does not say what to group by")
    return evaluator.copy()


@dataclass(frozen=True)
class Job:
    """An empty state, and the names of the columns that go into it."""

    empty: Any
    y_true: str | list[str]
    y_pred: str | list[str]
    w: str | None
    by: str | list[str] | None

    @classmethod
    def of(
        cls,
        evaluator: Any,
        y_true: Any,
        y_pred: Any,
        w: str | None,
        by: Any,
        header: Sequence[str],
    ) -> Self:
        """Refuse at once whatever can be seen to be wrong without reading a row."""
        given = y_true, y_pred, by
        y_true, y_pred, by = (list(x) if isinstance(x, list | tuple) else x for x in given)
        many_scores = isinstance(y_pred, list)
        if isinstance(y_true, list) and evaluator is None:
            evaluator = MultilabelEvaluator(y_true)
        empty = empty_state(evaluator, many_scores=many_scores, grouped=bool(by))
        job = cls(empty, y_true, y_pred, w, by or None)
        if isinstance(job.evaluator, MultilabelEvaluator):
            if many_scores and isinstance(y_true, list) and len(y_pred) != len(y_true):
                raise ValueError(f"y_pred is {y_pred!r}: expected a column for each of {y_true!r}")
        elif isinstance(y_true, list):
            raise ValueError(f"y_true is the list {y_true!r}, which needs a MultilabelEvaluator")
        elif isinstance(job.evaluator, Comparison):
            if not many_scores or sorted(y_pred) != sorted(job.evaluator.models):
                raise ValueError(
                    f"y_pred is {y_pred!r}: expected a list of the columns that are named after "
                    f"the models, {job.evaluator.models!r}"
                )
        elif many_scores and not isinstance(job.evaluator, MulticlassEvaluator):
            raise ValueError(
                f"y_pred is the list {y_pred!r}, but a {job.evaluator.kind} takes one column's name"
            )
        for name in job.names(y_true, y_pred, w, job.by):
            if not isinstance(name, str):
                raise TypeError(f"a {type(name).__name__} is not the name of a column")
            if (found := header.count(name)) != 1:
                fault = "is more than one" if found else "is no"
                listed = ", ".join(map(repr, header))
                raise ValueError(f"there {fault} column {name!r}; the columns are {listed}")
        return job

    @staticmethod
    def names(*given: str | list[str] | None) -> list[str]:
        lists = (x if isinstance(x, list) else [x] for x in given if x is not None)
        return [name for names in lists for name in names]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(self.names(self.y_true, self.y_pred, self.w, self.by)))

    @property
    def evaluator(self) -> Any:
        return self.empty.template() if isinstance(self.empty, Grouped) else self.empty

    def count(self, batches: Iterable[pa.RecordBatch]) -> Any:
        """A new state with the rows of `batches`, so a task that is retried starts afresh."""
        state, held, size = self.empty.copy(), [], 0
        for batch in batches:
            held.append(batch)
            size += batch.nbytes
            if size >= _BATCH_BYTES:
                self._update(state, pa.Table.from_batches(held))
                held, size = [], 0
        if held:
            self._update(state, pa.Table.from_batches(held))
        return state

    def _update(self, state: Any, table: pa.Table) -> None:
        if not len(table):
            return
        evaluator = self.evaluator
        first = evaluator[evaluator.models[0]] if isinstance(evaluator, Comparison) else evaluator
        # One that ignores some rows refuses only the missing values of the others.
        for name in (
            [] if "ignore" in first.settings() else self.names(self.y_true, self.y_pred, self.w)
        ):
            if table[name].null_count:
                raise BadRowError(
                    f"column {name!r} has missing values: fill them in, or leave their rows out, "
                    f"as in frame.dropna(subset=[{name!r}])"
                )
        y_pred: Any
        labels = self.y_true if isinstance(self.y_true, list) else None
        y_true = {x: table[x] for x in labels} if labels else _values(table, str(self.y_true))
        if isinstance(evaluator, Comparison):
            y_pred = {x: _predictions(table, x, evaluator[x]) for x in evaluator.models}
        elif isinstance(self.y_pred, list):
            columns = [_numbers(table, name) for name in self.y_pred]
            y_pred = dict(zip(labels or self.y_pred, columns, strict=True))
        else:
            y_pred = _predictions(table, self.y_pred, evaluator)
        w = None if self.w is None else _numbers(table, self.w)
        keys = tuple(_values(table, name) for name in self.names(self.by))
        key = {"key": keys if isinstance(self.by, list) else keys[0]} if keys else {}
        try:
            state.update_many(y_true, y_pred, w, **key)
        except RowError as error:  # A row's number in a partition would tell the user nothing.
            names = self.names(getattr(self, {"key": "by"}.get(error.argument, error.argument)))
            raise BadRowError(f"column {', '.join(map(repr, names))}: {error.reason}") from None
        except (TypeError, ValueError) as error:
            raise BadRowError(str(error)) from None


def _predictions(table: pa.Table, name: str, evaluator: Evaluator) -> Any:
    """One model's column. A binary evaluator also takes the scores of classes 0 and 1."""
    has_labels = isinstance(evaluator, ConfusionMatrix | MultilabelEvaluator)
    column = (_values if has_labels else _numbers)(table, name)
    if "list<" not in str(column.type) or not isinstance(evaluator, BinaryEvaluator):
        return column
    positive = evaluator.pos_label
    lengths = pc.list_value_length(column).drop_null().unique().tolist()
    if evaluator.logits or positive not in (None, 0, 1) or lengths not in ([], [2]):
        raise BadRowError(
            f"column {name!r} holds arrays, which a BinaryEvaluator takes only as the "
            "probabilities of classes 0 and 1: pick out one score, or give "
            "evaluator=MulticlassEvaluator()"
        )
    return pc.list_element(column, 1 if positive is None else positive)


def _numbers(table: pa.Table, name: str) -> pa.ChunkedArray:
    column = table[name]
    if pa.types.is_decimal(column.type) or "string" in str(
        getattr(column.type, "value_type", column.type)
    ):
        try:  # Through text, since Arrow's direct cast of a decimal can miss the nearest float.
            return pc.utf8_trim_whitespace(column.cast(pa.string())).cast(pa.float64())
        except pa.ArrowException as error:
            raise BadRowError(f"column {name!r} is not all numbers: {error}") from None
    return column


def _values(table: pa.Table, name: str) -> Any:
    """Labels or keys."""
    column = table[name]
    if pa.types.is_decimal(column.type):
        try:
            column = column.cast(pa.int64())
        except pa.ArrowInvalid:  # They have fractions, or are too long for a float to tell apart.
            column = _numbers(table, name) if column.type.scale else column.cast(pa.string())
    # NumPy would make floats of large ints, to have a NaN.
    if column.null_count and not pa.types.is_nested(column.type):
        column = column.combine_chunks().dictionary_encode()
    return column
