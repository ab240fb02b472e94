"""States as bytes and files."""
