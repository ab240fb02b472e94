"""Pure functions from counts or a table of scores to numbers and curves."""
