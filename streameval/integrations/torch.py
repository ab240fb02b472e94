"""One result from the evaluators of all `torch.distributed` ranks, and `Metric` for Lightning."""

from typing import TYPE_CHECKING, Any

from streameval.evaluators.state import S, is_state, merge
from streameval.integrations.extras import needs
from streameval.storage.states import from_bytes

with needs("torch"):
    from torch import distributed

if TYPE_CHECKING:
    from streameval.integrations.torch_metric import Metric as Metric


def __getattr__(name: str) -> Any:
    """`Metric` loads on first use, since `gather` does not need torchmetrics."""
    if name != "Metric":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from streameval.integrations.torch_metric import Metric

    return Metric


def gather(state: S, group: "distributed.ProcessGroup | None" = None) -> S:
    """A new state that holds the samples of every rank. Each rank calls this, and gets the same.

    `state` is left as it is, so a second call counts nothing twice. Without a process group, the
    result is a copy. Give the rows that a `DistributedSampler` repeats as padding a weight of 0.
    """
    if not is_state(state):
        raise TypeError(f"cannot gather a {type(state).__name__}: expected a streameval state")
    if not (distributed.is_available() and distributed.is_initialized()):
        return state.copy()
    if distributed.get_rank(group) < 0:  # Outside the group, as other collectives allow.
        return state.copy()
    parts: list[Any] = [None] * distributed.get_world_size(group)
    distributed.all_gather_object(parts, state.to_bytes(), group=group)
    total: S = merge(map(from_bytes, parts))
    return total
