"""Opening a stored state of any kind."""

import json
import os
import struct
from typing import Any, Protocol, Self

import streameval
from streameval.storage import envelope
from streameval.storage.envelope import Bytes, FormatError, StrPath


class Kind(Protocol):
    """A class whose instances can be stored."""

    kind: str
    has_shrunk: bool

    @classmethod
    def unpack(cls, header: dict[str, Any], parts: list[memoryview]) -> Self: ...


_KINDS: dict[str, type[Kind]] = {}


def register(kind: type[Kind]) -> None:
    """Let `from_bytes` open states of a kind. A class that is defined again replaces itself."""
    if "kind" not in vars(kind):  # It is stored as the class that it extends.
        return
    is_ours = kind.__module__.startswith("streameval.")
    if kind.kind in streameval.__all__ and not is_ours:
        raise TypeError(f"the kind {kind.kind!r} is streameval's own: choose another name")
    _KINDS[kind.kind] = kind


def _class_of(kind: str) -> type[Kind]:
    if kind not in _KINDS and kind in streameval.__all__:
        getattr(streameval, kind)  # The package imports its classes on first use.
    if kind not in _KINDS:
        raise FormatError(
            f"the state is of an unknown kind, {kind!r}: import the module that defines it, "
            "or upgrade streameval"
        )
    return _KINDS[kind]


def from_bytes(data: Bytes) -> Any:
    """Open what `to_bytes` returned. No code is run, so the bytes need not be trusted."""
    parts = envelope.unpack(data)
    try:
        header = json.loads(bytes(parts[0]))
        state = _class_of(header["kind"]).unpack(header, parts[1:])
        state.has_shrunk = header.get("has_shrunk") is True
        return state
    except FormatError:
        raise
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
        struct.error,
    ) as error:
        raise FormatError(f"the state is corrupted: {error}") from error


def unpickle(data: bytes, *kinds: type[Kind]) -> Any:
    """A pickle names the classes that it needs, so that another process imports them."""
    for kind in kinds:
        _KINDS[kind.kind] = kind
    return from_bytes(data)


def load(path: StrPath) -> Any:
    """Open a file that `save` wrote."""
    try:
        return from_bytes(envelope.read_file(path))
    except FormatError as error:
        raise FormatError(f"{os.fspath(path)}: {error}") from None


def check_same(setting: str, ours: object, theirs: object) -> None:
    """Refuse a merge of states whose settings differ."""
    if ours != theirs:
        raise ValueError(f"cannot merge states with different {setting}: {ours!r} and {theirs!r}")
