"""What the options of `compare` ask for. The files are read as `evaluate` reads them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import streameval as se
from streameval.cli.task import Task
from streameval.cli.terminal import by_model
from streameval.evaluators.comparison.evaluator import MAX_MODELS
from streameval.inputs.binding import Names
from streameval.inputs.values import listed


@dataclass
class CompareTask(Task):
    """Each of the `scores` is a model's column, and gives it its name."""

    thresholds: Sequence[str]
    anytime: bool

    def _read_scores(self) -> None:
        if not 2 <= len(set(self.scores)) == len(self.scores) <= MAX_MODELS:
            raise ValueError(
                f"--score names {listed(self.scores)}: expected a different column for each of "
                f"2 to {MAX_MODELS} models, the champion's first"
            )
        given = by_model("--threshold", self.thresholds)
        for name in given.keys() - {"", *self.scores}:
            raise ValueError(
                f"--threshold names {name!r}, but the models are {listed(self.scores)}"
            )
        self._cuts = {name: given.get(name, given.get("")) for name in self.scores}

    def _y_pred(self) -> Names:
        return {name: name for name in self.scores}

    def options(self) -> dict[str, Any]:
        return super().options() | {"thresholds": self._cuts, "--anytime settings": self.anytime}

    def _new_evaluator(self) -> Any:
        models = {
            name: se.BinaryEvaluator(threshold=cut, pos_label=self._positive)
            for name, cut in self._cuts.items()
        }
        return se.Comparison(models, anytime=self.anytime)
