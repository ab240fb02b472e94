"""The file: its tables, the results in them, and the work that keeps it small and quick."""
