"""States that take in samples, merge and store themselves."""
