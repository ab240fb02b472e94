"""What every accumulator shares: storing, loading, copying, comparing and adding."""

import json
import os
import struct
from collections.abc import Iterable
from importlib import import_module
from typing import Any, ClassVar, Self, TypeVar

from streameval.accumulators import format
from streameval.accumulators.format import Bytes, FormatError, StrPath

# The module of each kind's class. A program loads only those that it uses.
_HOMES = {
    "BinaryEvaluator": "binary.evaluator",
    "ConfusionMatrix": "classes.confusion",
    "Grouped": "groups.grouped",
    "MulticlassEvaluator": "classes.multiclass",
    "OneVsRest": "classes.one_vs_rest",
    "TimeWindow": "windows.by_time",
    "Window": "windows.by_count",
}


class Accumulator:
    """A subclass has a `kind` that is in `_HOMES`, and defines `_pack`, `_unpack` and `merge`."""

    __slots__ = ()
    kind: ClassVar[str]

    def _pack(self) -> tuple[dict[str, Any], list[bytes]]:
        """JSON-safe settings and counts, and any further parts, none of them empty."""
        raise NotImplementedError

    @classmethod
    def _unpack(cls, header: dict[str, Any], parts: list[memoryview]) -> Self:
        """The reverse of `_pack`. Any common exception is reported as corruption."""
        raise NotImplementedError

    def merge(self, other: Self) -> None:
        """Take in the samples of `other`, which is left as it is."""
        raise NotImplementedError

    def _check_kind(self, other: object) -> None:
        if getattr(other, "kind", None) != self.kind:
            raise TypeError(f"cannot merge a {type(other).__name__} into a {type(self).__name__}")

    def to_bytes(self) -> bytes:
        """The whole state, settings included. `streameval.from_bytes` opens it."""
        header, parts = self._pack()
        return format.pack({**header, "kind": self.kind}, parts)

    def save(self, path: StrPath) -> None:
        """Write the state to a file, atomically. `streameval.load` opens it."""
        format.write_file(path, self.to_bytes())

    def copy(self) -> Self:
        """An equal state that shares nothing with this one."""
        twin: Self = from_bytes(self.to_bytes())
        return twin

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return from_bytes, (self.to_bytes(),)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Accumulator):
            return NotImplemented
        return self.to_bytes() == other.to_bytes()

    def __add__(self, other: Self) -> Self:
        return merge([self, other])


A = TypeVar("A", bound=Accumulator)


def check_same(setting: str, ours: object, theirs: object) -> None:
    """Refuse a merge of states whose settings differ."""
    if ours != theirs:
        raise ValueError(f"cannot merge states with different {setting}: {ours!r} and {theirs!r}")


def merge(states: Iterable[A]) -> A:
    """A new state that holds the samples of all `states`, which are left as they are."""
    remaining = iter(states)
    first = next(remaining, None)
    if first is None:
        raise ValueError("there is nothing to merge: give at least one state")
    if not isinstance(first, Accumulator):
        raise TypeError(f"cannot merge a {type(first).__name__}: expected a streameval state")
    total = first.copy()
    for state in remaining:
        total.merge(state)
    return total


def from_bytes(data: Bytes) -> Any:
    """Open what `to_bytes` returned. No code is run, so the bytes need not be trusted."""
    parts = format.unpack(data)
    try:
        header = json.loads(bytes(parts[0]))
        kind = header["kind"]
        if kind not in _HOMES:
            raise FormatError(f"the state is of an unknown kind, {kind!r}")
        home = import_module(f"streameval.accumulators.{_HOMES[kind]}")
        return getattr(home, kind)._unpack(header, parts[1:])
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


def load(path: StrPath) -> Any:
    """Open a file that `save` wrote."""
    try:
        return from_bytes(format.read_file(path))
    except FormatError as error:
        raise FormatError(f"{os.fspath(path)}: {error}") from None
