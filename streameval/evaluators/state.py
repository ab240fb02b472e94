"""What every evaluator, group and window can do: merge, store, copy, compare and print."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Self, TypeGuard, TypeVar

import streameval
from streameval.evaluators import flat, printing
from streameval.evaluators.guard import Guard
from streameval.storage import envelope, states
from streameval.storage.envelope import StrPath


def _register(cls: type[State], /, **options: Any) -> None:
    super(State, cls).__init_subclass__(**options)
    states.register(cls)


class State:
    """A subclass names its `kind` and defines the steps, from `clear` to `layout`.

    Steps neither lock nor guard against interrupts. The verbs below them do, through `guard`.
    """

    kind = ""
    __init_subclass__ = classmethod(_register)  # A compiled class cannot define this by `def`.

    def __init__(self, guard: Guard | None = None) -> None:
        self.guard = guard or Guard()
        # Whether its steps for samples are compiled, run no Python and fail only before they start.
        self.is_atomic = False
        # Whether samples may have left it. Only a whole state is marked, never a part inside one.
        self.has_shrunk = False

    def clear(self) -> None:
        """Become empty, and keep the settings."""
        raise NotImplementedError

    def absorb(self, other: Self) -> None:
        """Take in another state of this kind, keeping no part of it. Refuse before any change."""
        raise NotImplementedError

    def pack(self) -> tuple[dict[str, Any], list[bytes]]:
        """JSON-safe settings and counts, and any further parts, none of them empty."""
        raise NotImplementedError

    @classmethod
    def unpack(cls, header: dict[str, Any], parts: list[memoryview]) -> Self:
        """The reverse of `pack`. Any common exception is reported as corruption."""
        raise NotImplementedError

    def layout(self) -> printing.Layout:
        """What to print: a heading, blocks of rows, and notes."""
        raise NotImplementedError

    def kinds(self) -> list[type[State]]:
        """The classes that are needed to open this state."""
        return [type(self)]

    def _apply(self, step: Callable[..., object], arguments: tuple[Any, ...], atomic: bool) -> None:
        """Take a step as one change. The caller is inside the guard."""
        is_sound = False
        self.guard.begin(atomic)
        try:
            step(*arguments)
            is_sound = True
        except (TypeError, ValueError):
            is_sound = True
            raise
        finally:
            self.guard.end(is_sound or self.is_atomic)

    def pass_on(self, heir: S) -> S:
        """Mark a state that got samples from this one, if this one `has_shrunk`."""
        heir.has_shrunk |= self.has_shrunk
        return heir

    def check_growing(self) -> None:
        """Refuse to give a figure that should hold under any number of looks, unless it can."""
        if self.has_shrunk:
            raise ValueError(
                "anytime=True needs a sample that only grows, and this one comes from a window or "
                "has had a revert: pass anytime=False, which holds for a single look"
            )

    def check_kind(self, other: object) -> None:
        if getattr(other, "kind", None) != self.kind:
            raise TypeError(f"cannot merge a {type(other).__name__} into a {type(self).__name__}")

    def merge(self, other: Self) -> None:
        """Take in the samples of `other`, which is left as it is."""
        self.check_kind(other)
        if other is self or not issubclass(type(other), State):  # A window's view is not one.
            other = other.copy()
        first, second = sorted([self.guard, other.guard], key=id)
        with first, second:
            self._apply(self.absorb, (other,), False)
            other.pass_on(self)

    def reset(self) -> None:
        """Forget every sample, and keep the settings."""
        self.guard.mend()
        with self.guard.change():
            self.clear()
            self.has_shrunk = False

    def metrics(self: Any, prefix: str = "", *, per_class: bool = False) -> dict[str, float]:
        """Every figure as a flat ``{name: float}``, for a tracker or a frame. Undefined is NaN.

        Each name starts with `prefix`. A group's are like "key_DE/f1", and with `per_class` there
        are also "class_cat/f1" and so on.
        """
        shown = self.current() if hasattr(self, "current") else self
        return flat.flatten(shown.summary(), prefix, per_class)

    def to_bytes(self) -> bytes:
        """The whole state, settings included. `streameval.from_bytes` opens it."""
        return self._packed(True)

    def _packed(self, is_marked: bool) -> bytes:
        with self.guard:
            if self.guard.is_changing():
                raise RuntimeError("cannot store a state in the middle of a change to it")
            self.guard.hold_signals()
            header, parts = self.pack()
            mark = {"has_shrunk": True} if is_marked and self.has_shrunk else {}
        return envelope.pack({**header, **mark, "kind": self.kind}, parts)

    def save(self, path: StrPath) -> None:
        """Write the state to a file, atomically. `streameval.load` opens it."""
        envelope.write_file(path, self.to_bytes())

    def copy(self) -> Self:
        """An equal state that shares nothing with this one."""
        twin: Self = states.from_bytes(self.to_bytes())
        return twin

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        foreign = [kind for kind in self.kinds() if kind.kind not in streameval.__all__]
        return states.unpickle, (self.to_bytes(), *foreign)

    def __eq__(self, other: object) -> bool:
        if not (is_state(other) and issubclass(type(other), State)):  # A view answers for itself.
            return NotImplemented
        return self._packed(False) == other._packed(False)

    def __add__(self, other: Self) -> Self:
        return merge([self, other])

    def __repr__(self) -> str:
        with self.guard:
            return printing.as_text(*self.layout())

    def _repr_html_(self) -> str:
        with self.guard:
            return printing.as_html(*self.layout())


S = TypeVar("S", bound=State)


def is_state(value: object) -> TypeGuard[State]:
    """Whether a value is a state, or the read-only view of one."""
    return issubclass(value.__class__, State)


def merge(states: Iterable[S]) -> S:
    """A new state that holds the samples of all `states`, which are left as they are."""
    remaining = iter(states)
    first = next(remaining, None)
    if first is None:
        raise ValueError("there is nothing to merge: give at least one state")
    if not issubclass(first.__class__, State):
        raise TypeError(f"cannot merge a {type(first).__name__}: expected a streameval state")
    total = first.copy()
    for state in remaining:
        total.merge(state)
    return total
