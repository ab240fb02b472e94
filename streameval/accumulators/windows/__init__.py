"""Evaluators of the latest samples, by count or by time."""
