"""A state together with the shards that it came from, so that none is counted twice.

It is stored as the state itself with one more key in the JSON part, so `streameval.load` opens
the same file as a plain evaluator:

    "provenance": {"options": {name: value, ...}, "shards": [the fields of Shard, ...]}
"""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from streameval.storage import envelope
from streameval.storage.envelope import FormatError, StrPath
from streameval.storage.states import check_same, from_bytes


def fingerprint(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:20]


@dataclass(frozen=True)
class Shard:
    id: str
    named: bool  # Whether the user chose the id. If not, it follows from the inputs.
    source: str  # File names, for people only.
    inputs: list[str]  # A fingerprint of each file read.
    contents: str  # A fingerprint of the state that they gave.
    skipped: int
    # How its predicted and true labels wrote the classes 0 and 1, which the state does not keep.
    spellings: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return repr(self.id if self.named else self.source)

    def same_as(self, other: "Shard") -> bool:
        # A retry may write its rows in another order, and a pipe may batch them differently.
        return self.inputs == other.inputs or self.contents == other.contents


@dataclass
class Result:
    """`options` say how the samples were read. They are empty for what `save()` wrote."""

    state: Any
    options: dict[str, Any]
    shards: dict[str, Shard]
    _readers: dict[str, Shard] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._readers = {key: shard for shard in self.shards.values() for key in shard.inputs}

    @classmethod
    def of(
        cls,
        state: Any,
        options: dict[str, Any],
        shard_id: str | None,
        source: str,
        inputs: Iterable[str],
        skipped: int,
        spellings: Iterable[str] = (),
    ) -> "Result":
        """The result of one shard."""
        inputs = sorted(inputs)
        key = shard_id or fingerprint(*map(str.encode, inputs))
        contents = fingerprint(state.to_bytes())
        shard = Shard(key, bool(shard_id), source, inputs, contents, skipped, sorted(spellings))
        return cls(state, options, {key: shard})

    @property
    def skipped(self) -> int:
        return sum(shard.skipped for shard in self.shards.values())

    def provenance(self) -> dict[str, Any]:
        shards = [asdict(self.shards[key]) for key in sorted(self.shards)]
        return {"options": self.options, "shards": shards}

    def to_bytes(self) -> bytes:
        header, *parts = map(bytes, envelope.unpack(self.state.to_bytes()))
        return envelope.pack({**json.loads(header), "provenance": self.provenance()}, parts)

    @classmethod
    def from_bytes(cls, data: bytes, path: StrPath) -> "Result":
        state = from_bytes(data)
        if stored := _provenance(data):
            options, shards = stored
            return cls(state, options, {shard.id: shard for shard in shards})
        # With no id to go by, equal bytes mean a repeat; but not where chance makes them equal.
        kind = state.template().kind if state.kind == "Grouped" else state.kind
        is_telling = kind != "ConfusionMatrix" and getattr(state, "n", True)
        key = fingerprint(data, b"" if is_telling else os.fsencode(os.path.realpath(path)))
        source = os.path.basename(path)
        shard = Shard(key, False, source, [key], fingerprint(data), 0)
        return cls(state, {}, {key: shard})

    def add(self, other: Self) -> bool:
        """Take in `other`; or return False if all its shards are already counted."""
        if self.options and other.options:
            for name in {**self.options, **other.options}:
                check_same(name, self.options.get(name), other.options.get(name))
        repeats = [shard for shard in other.shards.values() if self._has(shard)]
        if len(repeats) == len(other.shards):
            return False
        if repeats:
            raise ValueError(
                f"shard {repeats[0]} is already counted, and cannot be taken back out of this "
                "merged file: merge the shards' own files instead"
            )
        if self.options.get("--pred columns") and other.options:
            for one, another in (self, other), (other, self):
                if one.has_classes(int) and another.has_classes(str):
                    one.classes_to_text()
        self.state.merge(other.state)
        self.options = self.options or other.options
        self.shards |= other.shards
        self._readers |= other._readers
        return True

    def has_classes(self, kind: type) -> bool:
        total = self.state.total() if self.state.kind == "Grouped" else self.state
        return any(isinstance(label, kind) for label in total.classes[:1])

    def classes_to_text(self) -> None:
        """Name the classes as one pass does when another of its files has a class in words."""
        spellings = {text for shard in self.shards.values() for text in shard.spellings}
        words = {n: word for n, word in enumerate(("False", "True")) if word in spellings}
        if any(str(number) in spellings for number in words):
            raise ValueError(
                "true/false and 1/0 were counted as the same classes, but beside classes in words "
                "they differ: write them one way, or evaluate the files together"
            )

        def rename(matrix: Any) -> Any:
            return matrix.renamed({n: words.get(n, str(n)) for n in matrix.classes})

        self.state = self.state.map(rename) if self.state.kind == "Grouped" else rename(self.state)

    def _has(self, shard: Shard) -> bool:
        if shard.id in self.shards:
            if not shard.same_as(self.shards[shard.id]):
                raise ValueError(
                    f"shard {shard} came before with other contents: leave out the stale one, "
                    "or give different shards different ids"
                )
            return True
        for key in shard.inputs:
            earlier = self._readers.get(key)
            if earlier and not (earlier.named and shard.named):
                raise ValueError(
                    f"shards {earlier} and {shard} read the same file, which would count twice: "
                    "leave one out or, if they really differ, give each a --shard-id"
                )
        return False


def _provenance(data: bytes) -> tuple[dict[str, Any], list[Shard]] | None:
    parts = envelope.unpack(data)
    try:
        stored = json.loads(bytes(parts[0])).get("provenance")
        if stored is None:
            return None
        shards = [Shard(**shard) for shard in stored["shards"]]
        if not shards or not all(
            isinstance(shard.skipped, int)
            and all(
                isinstance(text, str)
                for text in (shard.id, shard.source, *shard.inputs, *shard.spellings)
            )
            for shard in shards
        ):
            raise ValueError("its list of shards is not valid")
        return dict(stored["options"]), shards
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise FormatError(f"the state is corrupted: {error}") from error


def merge_files(paths: Sequence[str]) -> tuple[Result, list[str]]:
    """The merged result, and the paths that were left out as repeats."""
    sizes, piped = {}, {}
    repeats = []
    try:
        for path in paths:
            data = envelope.read_file(path)
            stored = _provenance(data)
            sizes[path] = len(stored[1]) if stored else 1
            if not os.path.isfile(path):  # Files are read again, to hold just one at a time.
                piped[path] = data
        # Merged files go first: a shard can be left out of a merge, but not taken back out.
        path, *rest = sorted(paths, key=lambda path: -sizes[path])
        total = Result.from_bytes(piped.get(path) or envelope.read_file(path), path)
        for path in rest:
            if not total.add(Result.from_bytes(piped.get(path) or envelope.read_file(path), path)):
                repeats.append(path)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from error
    return total, repeats
