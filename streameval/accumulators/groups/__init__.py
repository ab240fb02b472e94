"""One evaluator for each key."""
