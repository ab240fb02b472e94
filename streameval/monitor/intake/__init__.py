"""Taking events in: checking them, holding them in a buffer, and joining them in the file."""
