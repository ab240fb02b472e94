"""The `Evaluator` protocol, and the kinds of evaluator that follow it."""
