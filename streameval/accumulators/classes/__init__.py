"""Evaluators of any number of classes."""
