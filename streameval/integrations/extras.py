"""Saying what to install when an engine is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs(requirement: str) -> Iterator[None]:
    """Wrap the imports that `requirement` provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        message = f"{package} is not installed: pip install '{requirement}'"
        raise ModuleNotFoundError(message, name=error.name) from None
