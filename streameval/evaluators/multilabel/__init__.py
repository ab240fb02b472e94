"""The evaluator of samples that may each have several labels."""
