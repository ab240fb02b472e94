"""States that take in samples. Importing one registers its kind with `base.from_bytes`."""

from streameval.accumulators.binary import BinaryEvaluator
from streameval.accumulators.confusion import ConfusionMatrix
from streameval.accumulators.grouped import Grouped
from streameval.accumulators.multiclass import MulticlassEvaluator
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
