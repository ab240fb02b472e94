"""Evaluating a Spark DataFrame on its executors."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from streameval.integrations.extras import needs
from streameval.integrations.partitions import BadRowError, Job
from streameval.storage.states import from_bytes

with needs("streameval[spark]"):
    from pyspark import TaskContext
    from pyspark.sql import Column, DataFrame, functions

_OUTCOME = pa.schema({"partition": pa.int64(), "state": pa.binary(), "error": pa.string()})
_STATES = "partition long, state binary, error string"
_BRANCHES = 16  # At most so many states reach the driver.


def evaluate(
    frame: DataFrame,
    y_true: str | Sequence[str],
    y_pred: str | Sequence[str],
    w: str | None = None,
    *,
    by: str | Sequence[str] | None = None,
    evaluator: Any = None,
) -> Any:
    """The state that one pass over the named columns would give. No row reaches the driver.

    `evaluator` is an empty one with the settings to use; with `by`, the result is a `Grouped`.
    `y_pred` is a column of scores, a list of columns named after their classes or models, or a
    column of arrays with a score for each class, such as MLlib's "probability". For many
    labels, `y_true` is a column of arrays, or a list of columns in the order of `y_pred`.
    """
    if frame.isStreaming:
        raise ValueError("the frame is a stream: evaluate each batch of it in foreachBatch")
    job = Job(evaluator, y_true, y_pred, w, by, frame.columns)
    # Numbered, since mapInArrow cannot take a name with a dot.
    rows = frame.select([_column(frame, x).alias(f"c{at}") for at, x in enumerate(job.columns)])
    # Spark picks how many tasks the merge is worth. The sort makes a rerun round as this run does.
    states = (
        rows.mapInArrow(partial(_count, job), _STATES)
        .repartition(functions.floor(functions.col("partition") / _BRANCHES))
        .coalesce(_BRANCHES)
        .sortWithinPartitions("partition")
        .mapInArrow(_merge, _STATES)
    )
    total = _merged(sorted(states.collect()))
    return job.empty if total is None else total


def _column(frame: DataFrame, name: str) -> Column:
    column = functions.col("`" + name.replace("`", "``") + "`")  # A dot is then part of the name.
    if frame.schema[name].dataType.simpleString() != "vector":
        return column
    from pyspark.ml.functions import vector_to_array

    return vector_to_array(column)


def _count(job: Job, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    named = (pa.RecordBatch.from_arrays(batch.columns, job.columns) for batch in batches)
    return _outcome(lambda: job.count(named))


def _merge(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return _outcome(lambda: _merged(row for batch in batches for row in batch.to_pylist()))


def _merged(rows: Iterable[Any]) -> Any:
    """The total of what `_outcome` sent, or None."""
    total = None
    for row in rows:
        if row["error"] is not None:
            raise BadRowError(row["error"])
        state = from_bytes(row["state"])
        if total is None:
            total = state
            continue
        try:
            total.merge(state)
        except ValueError as error:  # Such as a third label, in another partition.
            raise BadRowError(str(error)) from None
    return total


def _outcome(work: Callable[[], Any]) -> Iterator[pa.RecordBatch]:
    """A task's state, or its bad value: raised, that would be retried and buried in a JVM trace."""
    task = TaskContext.get()
    assert task is not None
    row: dict[str, Any] = {"partition": task.partitionId()}
    try:
        if (state := work()) is None:
            return
        row["state"] = state.to_bytes()
    except BadRowError as error:
        row["error"] = str(error)
    yield pa.RecordBatch.from_pylist([row], _OUTCOME)
