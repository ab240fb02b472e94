from streameval.storage.states import from_bytes

__all__ = ["from_bytes"]
