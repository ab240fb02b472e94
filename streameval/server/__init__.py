"""A monitor over HTTP. Nothing is imported here, since the client must work without FastAPI."""
