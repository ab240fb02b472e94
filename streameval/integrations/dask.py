"""Evaluating Dask DataFrames and arrays on the workers that hold them."""

import math
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from streameval.evaluators.state import merge
from streameval.inputs.columns import RowError
from streameval.integrations.extras import needs
from streameval.integrations.partitions import Job, empty_state

with needs("streameval[dask]"):
    import dask.array
    from dask.delayed import delayed
    from dask.utils import key_split

# The tasks with which a frame's shuffle starts: on disk, through the scheduler, or peer to peer.
_SHUFFLE = re.compile(r"shuffle-partition|group-\w*shuffle|(shuffle|join)-transfer")
_FAN_IN = 8
_ROWS = 1 << 20  # Of data that Dask has not cut up.


def evaluate(
    frame: Any,
    y_true: str | Sequence[str],
    y_pred: str | Sequence[str],
    w: str | None = None,
    *,
    by: str | Sequence[str] | None = None,
    evaluator: Any = None,
) -> Any:
    """The state that one pass over the named columns would give. No row reaches the client.

    `evaluator` is an empty one with the settings to use; with `by`, the result is a `Grouped`.
    `y_pred` is a column of scores, or a list of columns named after their classes or models.
    For many labels, `y_true` is a column of lists, or a list of columns in the order of `y_pred`.
    """
    if not (hasattr(frame, "to_delayed") and hasattr(frame, "columns")):
        raise TypeError(
            f"frame is a {type(frame).__name__}, not a Dask DataFrame: for Dask arrays use "
            "evaluate_arrays, and for data in memory, an evaluator's update_many"
        )
    job = Job(evaluator, y_true, y_pred, w, by, list(frame.columns))
    count = delayed(partial(_count_frame, job))
    return _merged(list(map(count, frame[job.columns].to_delayed())))


def evaluate_arrays(
    y_true: Any,
    y_pred: Any,
    w: Any = None,
    *,
    by: Any = None,
    evaluator: Any = None,
    class_axis: int | None = None,
) -> Any:
    """Like `evaluate`, for arrays with a row for each sample, however each is chunked."""
    given = {"y_true": y_true, "y_pred": y_pred, "w": w, "key": by}
    arrays = {name: _as_array(name, x) for name, x in given.items() if x is not None}
    if class_axis is not None and class_axis % arrays["y_pred"].ndim == 0:
        raise ValueError(f"class_axis is {class_axis}, but the first axis must run over the rows")
    many_scores = math.prod(arrays["y_pred"].shape[1:]) > math.prod(arrays["y_true"].shape[1:])
    empty = empty_state(evaluator, many_scores=many_scores, grouped=by is not None)
    lengths = {name: x.shape[0] for name, x in arrays.items()}
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise ValueError(f"the lengths differ: {listed}")
    rows = max((x.chunks[0] for x in arrays.values()), key=len)
    blocks = [x.rechunk((rows, *x.shape[1:])).to_delayed().ravel() for x in arrays.values()]
    count, states, start = delayed(partial(_count_arrays, empty, class_axis)), [], 0
    for size, *block in zip(rows, *blocks, strict=True):
        states.append(count(start, dict(zip(arrays, block, strict=True))))
        start += size
    return _merged(states)


def _as_array(name: str, values: Any) -> Any:
    values = dask.array.asarray(values, chunks=_ROWS)  # type: ignore[no-untyped-call, unused-ignore]
    if not values.ndim:
        raise ValueError(f"{name} has shape {values.shape}: expected a row for each sample")
    if any(_SHUFFLE.search(key_split(key)) for key in values.__dask_graph__()):
        raise ValueError(
            f"{name} comes from a merge, sort or shuffle of a frame, which Dask would run once for "
            "each column, in different orders: give the frame to evaluate(), or persist() it first"
        )
    # Rows of chunks whose sizes are unknown, as after a filter, could not be paired up.
    return values if values.size == values.size else values.copy().compute_chunk_sizes()


def _count_frame(job: Job, partition: Any) -> Any:
    return job.count(pa.Table.from_pandas(partition, preserve_index=False).to_batches(_ROWS))


def _count_arrays(empty: Any, class_axis: int | None, start: int, arrays: dict[str, Any]) -> Any:
    state = empty.copy()
    try:
        state.update_many(**arrays, class_axis=class_axis)
    except RowError as error:
        raise RowError(start + error.row, error.argument, error.reason) from None
    return state


def _merged(states: list[Any]) -> Any:
    """On workers, `merge` leaves its inputs as they are, so any task can run again."""
    while len(states) > _FAN_IN:
        runs = (states[at : at + _FAN_IN] for at in range(0, len(states), _FAN_IN))
        states = list(map(delayed(merge), runs))
    total, *rest = dask.compute(*states)  # type: ignore[attr-defined, no-untyped-call, unused-ignore]
    for state in rest:
        total.merge(state)
    return total
