"""What an engine's task does with its partition of a frame, as Arrow data."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.evaluators.classes.multiclass import MulticlassEvaluator
from streameval.evaluators.multilabel.evaluator import MultilabelEvaluator
from streameval.evaluators.protocol import Evaluator
from streameval.inputs.binding import Binding, Column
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


class Job:
    """An empty state, and the columns that go into it."""

    def __init__(
        self,
        evaluator: Any,
        y_true: Any,
        y_pred: Any,
        w: str | None,
        by: Any,
        header: Sequence[str],
    ) -> None:
        """Refuse at once whatever can be seen to be wrong without reading a row."""
        many_scores = isinstance(y_pred, list | tuple)
        if isinstance(y_true, list | tuple) and evaluator is None:
            evaluator = MultilabelEvaluator(y_true)
        self.empty = empty_state(evaluator, many_scores=many_scores, grouped=bool(by))
        for given in y_true, y_pred, w, by:
            for name in given if isinstance(given, list | tuple) else [given] * (given is not None):
                _check_name(name, header)
        y_true, y_pred = (x if isinstance(x, str) else {y: y for y in x} for x in (y_true, y_pred))
        template = self.empty.template() if by else self.empty
        self._binding = Binding(template, y_true, y_pred, w, by or ())
        self.columns = self._binding.names()
        # One that ignores some rows refuses only the missing values of the others.
        self._required = [] if template.ignores else self._binding.names("y_true", "y_pred", "w")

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
        for name in self._required:
            if table[name].null_count:
                raise BadRowError(
                    f"column {name!r} has missing values: fill them in, or leave their rows out, "
                    f"as in frame.dropna(subset=[{name!r}])"
                )
        try:
            self._binding.feed(state, partial(_read, table))
        except RowError as error:  # A row's number in a partition would tell the user nothing.
            names = self._binding.names(error.argument)
            raise BadRowError(f"column {', '.join(map(repr, names))}: {error.reason}") from None
        except (TypeError, ValueError) as error:
            raise BadRowError(str(error)) from None


def _check_name(name: Any, header: Sequence[str]) -> None:
    if not isinstance(name, str):
        raise TypeError(f"a {type(name).__name__} is not the name of a column")
    if (found := header.count(name)) != 1:
        fault = "is more than one" if found else "is no"
        listed = ", ".join(map(repr, header))
        raise ValueError(f"there {fault} column {name!r}; the columns are {listed}")


def _read(table: pa.Table, bound: Column) -> Any:
    """A "score" may also come as the scores of classes 0 and 1."""
    name, holds, in_pair = bound
    column = (_values if holds in ("label", "key") else _numbers)(table, name)
    if holds != "score" or "list<" not in str(column.type):
        return column
    lengths = pc.list_value_length(column).drop_null().unique().tolist()
    if in_pair is None or lengths not in ([], [2]):
        raise BadRowError(
            f"column {name!r} holds arrays, which a BinaryEvaluator takes only as the "
            "probabilities of classes 0 and 1: pick out one score, or give "
            "evaluator=MulticlassEvaluator()"
        )
    return pc.list_element(column, in_pair)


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
