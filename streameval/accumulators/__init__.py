"""States that take in samples. Importing one registers its kind with `base.from_bytes`."""

from streameval.accumulators.binary.evaluator import BinaryEvaluator
from streameval.accumulators.classes.confusion import ConfusionMatrix
from streameval.accumulators.classes.multiclass import MulticlassEvaluator
from streameval.accumulators.groups.grouped import Grouped
from streameval.accumulators.windows.by_count import Window
from streameval.accumulators.windows.by_time import TimeWindow

__all__ = [
    "BinaryEvaluator",
    "ConfusionMatrix",
    "Grouped",
    "MulticlassEvaluator",
    "TimeWindow",
    "Window",
]
