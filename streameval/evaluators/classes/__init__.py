"""The evaluators of many classes."""
