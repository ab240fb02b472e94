"""States that take in samples. Importing one registers its kind with `base.from_bytes`."""

from streameval.accumulators.binary import BinaryEvaluator

__all__ = ["BinaryEvaluator"]
