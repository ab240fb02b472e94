"""One result from the evaluators of all `torch.distributed` ranks."""

from typing import Any

from streameval.accumulators.base import A, Accumulator, from_bytes, merge
from streameval.integrations.extras import needs

with needs("torch"):
    from torch import distributed


def gather(state: A, group: "distributed.ProcessGroup | None" = None) -> A:
    """A new state that holds the samples of every rank. Each rank calls this, and gets the same.

    `state` is left as it is, so a second call counts nothing twice. Without a process group, the
    result is a copy. Give the rows that a `DistributedSampler` repeats as padding a weight of 0.
    """
    if not isinstance(state, Accumulator):
        raise TypeError(f"cannot gather a {type(state).__name__}: expected a streameval state")
    if not (distributed.is_available() and distributed.is_initialized()):
        return state.copy()
    if distributed.get_rank(group) < 0:  # Outside the group, as other collectives allow.
        return state.copy()
    parts: list[Any] = [None] * distributed.get_world_size(group)
    distributed.all_gather_object(parts, state.to_bytes(), group=group)
    total: A = merge(map(from_bytes, parts))
    return total
