"""Checking what users give: one value, a column, a time, a key, a whole batch."""
