"""States that take in samples. Importing one registers its kind with `base.from_bytes`."""

from streameval.accumulators.binary import BinaryEvaluator
from streameval.accumulators.windows.by_count import Window
from streameval.accumulators.windows.by_time import TimeWindow

__all__ = ["BinaryEvaluator", "TimeWindow", "Window"]
