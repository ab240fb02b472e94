"""An evaluator as a `torchmetrics.Metric`. Users import it from `streameval.integrations.torch`."""

from typing import Any

from streameval.evaluators.protocol import check_template
from streameval.integrations.extras import needs
from streameval.integrations.torch import gather
from streameval.storage.states import from_bytes
from streameval.wrappers.group_table import check_metric
from streameval.wrappers.grouped import Grouped

with needs("streameval[torch]"):
    import torch
    import torchmetrics
    from torch import distributed


class Metric(torchmetrics.Metric):
    """Counts batches in a copy of the empty `template`, and computes one figure over all ranks.

    That figure is the evaluator's method `name`, called with `options`. By default it is the ROC
    AUC, or the accuracy if there are no scores; of a `Grouped`, it is the total's. `metrics` gives
    all the others too.
    """

    is_differentiable = False
    full_state_update = False

    def __init__(
        self,
        template: Any,
        name: str | None = None,
        *,
        process_group: Any = None,
        sync_on_compute: bool = True,
        **options: Any,
    ) -> None:
        total = template.total() if isinstance(template, Grouped) else template
        headline = check_template(total, "make a Metric of").headline
        super().__init__(
            process_group=process_group, sync_on_compute=sync_on_compute, compute_with_cache=False
        )
        self.evaluator: Any = template.copy()  # This rank's samples.
        self._empty = template.to_bytes()
        self._name = name or ("roc_auc" if "roc_auc" in headline or not headline else headline[0])
        self._options = options
        self._is_logged = self._is_computed = False
        check_metric(total, self._name)
        self._read(self.evaluator)  # Bad options fail now, not at the end of an epoch.

    def _read(self, state: Any) -> torch.Tensor:
        if isinstance(state, Grouped):
            value = state.read(self._name, **self._options)
        else:
            value = getattr(state, self._name)(**self._options)
        return torch.tensor(float(value), device=self.device)

    def update(self, preds: Any, target: Any, w: Any = None, **more: Any) -> None:
        """Count a batch. The scores come first, as in torchmetrics; `more` is `update_many`'s."""
        self.evaluator.update_many(target, preds, w, **more)
        self._is_computed = False

    def forward(self, preds: Any, target: Any, w: Any = None, **more: Any) -> torch.Tensor:
        """`update`, and return the figure of this batch alone."""
        self.update(preds, target, w, **more)
        batch = from_bytes(self._empty)
        batch.update_many(target, preds, w, **more)
        self._forward_cache = value = self._read(batch)
        return value

    def gathered(self) -> Any:
        """A new evaluator with the samples of all ranks. Every rank must call this."""
        if not self.sync_on_compute:
            return self.evaluator.copy()
        return gather(self.evaluator, self.process_group)

    def metrics(self, prefix: str = "", *, per_class: bool = False) -> dict[str, float]:
        """The `metrics` of `gathered`, for Lightning's `log_dict`. Every rank must call this."""
        figures: dict[str, float] = self.gathered().metrics(prefix, per_class=per_class)
        return figures

    def compute(self) -> torch.Tensor:
        """The figure, over all ranks."""
        self._is_computed = True
        return self._read(self.gathered())

    def reset(self) -> None:
        """Forget every sample."""
        super().reset()
        self.evaluator.reset()

    @property
    def _forward_cache(self) -> Any:
        """Lightning reads this in `self.log`, which tells that it will do the resetting."""
        self._is_logged = True
        return self._of_batch

    @_forward_cache.setter
    def _forward_cache(self, value: Any) -> None:
        self._of_batch = value

    def get_extra_state(self) -> torch.Tensor:
        """The rank, then the evaluator's bytes, as a tensor that `weights_only` can load."""
        # Lightning saves an epoch's checkpoint before it resets, and would count that epoch again.
        is_over = self._is_logged and self._is_computed
        data = self._empty if is_over else self.evaluator.to_bytes()
        return torch.frombuffer(bytearray(_rank() + data), dtype=torch.uint8)

    def set_extra_state(self, state: torch.Tensor) -> None:
        """Only the rank that saved the samples takes them, so that they count once."""
        data = state.cpu().numpy().tobytes()
        loaded = from_bytes(self._empty)
        if data.startswith(_rank()) or not _has_ranks():
            loaded.merge(from_bytes(data[len(_rank()) :]))  # Which refuses other settings.
        self.evaluator, self._is_computed = loaded, False
        self._update_count = int(loaded.n > 0)


def _has_ranks() -> bool:
    return distributed.is_available() and distributed.is_initialized()


def _rank() -> bytes:
    return (distributed.get_rank() if _has_ranks() else 0).to_bytes(4, "little")
