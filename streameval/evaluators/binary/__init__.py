"""The evaluator of two classes."""
