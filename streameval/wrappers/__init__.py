"""Groups and windows, around any `Evaluator`."""
