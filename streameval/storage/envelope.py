"""The envelope around every stored state. All numbers are little-endian.

4 bytes   magic number
u16       format version
u64       length of the whole, in bytes
parts     each a u32 length and that many bytes; the first is a JSON object with a "kind"
u32       CRC-32 of everything before it
"""

import json
import os
import struct
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

MAGIC = b"\x89SEV"
VERSION = 1
MAX_BYTES = 1 << 31

_HEAD = struct.Struct("<4sHQ")
_U32 = struct.Struct("<I")
_to_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode

Bytes = bytes | bytearray | memoryview
StrPath = str | os.PathLike[str]


class FormatError(ValueError):
    """Bytes that are not a state this version can open."""


def pack(header: dict[str, Any], parts: Iterable[bytes] = ()) -> bytes:
    pieces = [_to_json(header).encode(), *parts]
    length = _HEAD.size + sum(_U32.size + len(piece) for piece in pieces) + _U32.size
    if length > MAX_BYTES:
        raise ValueError(f"the state takes {length:,} bytes, over the limit of {MAX_BYTES:,}")
    data = bytearray(_HEAD.pack(MAGIC, VERSION, length))
    for piece in pieces:
        data += _U32.pack(len(piece))
        data += piece
    data += _U32.pack(zlib.crc32(data))
    return bytes(data)


def unpack(data: Bytes) -> list[memoryview]:
    """The parts of an intact envelope, the JSON one first."""
    view = memoryview(data).cast("B")
    _check_length(_stated_length(view), len(view))
    end = len(view) - _U32.size
    if zlib.crc32(view[:end]) != _U32.unpack_from(view, end)[0]:
        raise FormatError("the state is corrupted: its checksum does not match")
    parts = []
    at = _HEAD.size
    while at < end:
        start = at + _U32.size
        at = start + _U32.unpack_from(view, at)[0]
        if at == start or at > end:
            raise FormatError("the state is corrupted: a part has an impossible length")
        parts.append(view[start:at])
    return parts


def _stated_length(head: Bytes) -> int:
    if head[: len(MAGIC)] != MAGIC[: len(head)]:
        raise FormatError("not a streameval state: it lacks the magic number")
    if len(head) < _HEAD.size:
        raise FormatError(f"the state is truncated: it has only {len(head)} bytes")
    _, version, length = _HEAD.unpack_from(head)
    if version > VERSION:
        raise FormatError(
            f"the state has format version {version}, newer than {VERSION}: upgrade streameval"
        )
    if not _HEAD.size + _U32.size < length <= MAX_BYTES or version == 0:
        raise FormatError(
            f"the state is corrupted or too large: it claims version {version} and {length:,} "
            f"bytes, and the limit is {MAX_BYTES:,}"
        )
    return int(length)


def _check_length(stated: int, actual: int) -> None:
    if actual != stated:
        fault = "is truncated" if actual < stated else "has bytes after its end"
        raise FormatError(f"the state {fault}: it has {actual:,} bytes and should have {stated:,}")


def read_file(path: StrPath) -> bytes:
    """A stored state's bytes. Any other file is refused from its first few."""
    with open(path, "rb") as file:
        head = file.read(_HEAD.size)
        length = _stated_length(head)
        if file.seekable():
            _check_length(length, os.fstat(file.fileno()).st_size)
        return head + file.read(length - len(head) + 1)


def write_file(path: StrPath, data: bytes) -> None:
    """Write so that a crash leaves the old file or the new one, never a part."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"cannot save to {os.fspath(path)!r}: it is not a regular file")
    draft = target.with_name(f".streameval-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)
