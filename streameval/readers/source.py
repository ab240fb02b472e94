"""The bytes of a file or pipe: unzipped, decoded, and read ahead of the parser."""

import codecs
import gzip
import hashlib
import io
import os
import queue
import shutil
import stat
import tempfile
import threading
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import IO

import numpy as np
from isal.igzip import IGzipFile

from streameval.readers.blocks import InputError

BLOCK_BYTES = 1 << 20


class Source:
    """An open file, or standard input for "-". Read it once, by `text` or `seekable`."""

    def __init__(self, path: str, *, identify: bool = False) -> None:
        # Not sys.stdin: Python cannot exit while a thread waits inside that object.
        self._file = open(0 if path == "-" else path, "rb", closefd=path != "-")  # noqa: SIM115
        status = os.fstat(self._file.fileno())
        self.size = status.st_size if stat.S_ISREG(status.st_mode) else None
        self.done = 0.0
        self.digest = hashlib.sha256() if identify else None
        self._stream: io.BufferedReader | gzip.GzipFile = self._file
        self._reader: threading.Thread | None = None
        self._pieces: queue.Queue[bytes | Exception | None] = queue.Queue(2 if self.size else 16)
        self._stopped = False

    def magic(self) -> bytes:
        """The first bytes of the contents, from inside the gzip wrapper if there is one."""
        if self._file.peek(2).startswith(b"\x1f\x8b"):
            # ISA-L is faster, but waits for 512 KB at a time, which a live pipe may never send.
            unzip = IGzipFile if self.size else gzip.GzipFile
            self._stream = unzip(fileobj=self._file)
        return self._stream.peek(8)[:8]

    def stop(self) -> None:
        """End `text` early, from any thread."""
        self._stopped = True
        with suppress(queue.Full):
            self._pieces.put_nowait(None)

    def close(self) -> None:
        if self._reader is None:  # Otherwise that thread closes it, and may be waiting on it.
            self._file.close()
        with suppress(queue.Empty):
            while True:
                self._pieces.get_nowait()

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """The contents as a file on disk."""
        if self._stream is self._file and self.size is not None:
            yield self._file
        else:
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(self._stream, copy)
                yield copy

    def text(self, encoding: str) -> Generator[bytes, None, None]:
        """The text in UTF-8, in pieces of any size. Every line ends with a bare line feed."""
        self._reader = threading.Thread(target=self._read_ahead, args=[encoding], daemon=True)
        self._reader.start()
        held: list[bytes] = []
        while not self._stopped and isinstance(piece := self._pieces.get(), bytes):
            held.append(piece)
            # A pipe gives little at a time: take what has come, but never wait for more.
            if self.size or self._pieces.empty() or len(held) == self._pieces.maxsize:
                yield b"".join(held)
                held.clear()
        if not self._stopped:
            yield b"".join(held)
            if isinstance(piece, Exception):
                raise piece

    def _read_ahead(self, encoding: str) -> None:
        try:
            with self._file:
                for piece in self._decode(encoding):
                    self._pieces.put(piece)
                    if self._stopped:
                        return
            self._pieces.put(None)
        except Exception as error:
            self._pieces.put(error)

    def _decode(self, encoding: str) -> Iterator[bytes]:
        decoder = codecs.getincrementaldecoder(encoding)()
        read = self._stream.read1 if self.size is None else self._stream.read
        held, last, more = b"", b"", True
        while more:
            raw = read(BLOCK_BYTES if self.size else 1 << 16)
            more = bool(raw)
            try:
                piece = held + decoder.decode(raw, not more).encode()
            except UnicodeError as error:
                raise InputError(
                    f"this is not {encoding} text: name its encoding, as in --encoding cp1252 "
                    "(Excel's CSV) or --encoding utf-16 (PowerShell, Excel's Unicode text)"
                ) from error
            held = b"\r" if more and piece.endswith(b"\r") else b""  # Its line feed may follow.
            piece = _with_line_feeds(piece.removesuffix(held))
            if not last:
                piece = piece.removeprefix(codecs.BOM_UTF8)
            last = piece[-1:] or last
            if not more and last not in b"\n":
                piece += b"\n"
            if self.size:
                self.done = self._file.tell() / self.size
            if self.digest:
                self.digest.update(piece)
            if piece:
                yield piece


def _with_line_feeds(text: bytes) -> bytes:
    """Universal newlines, at twice the speed of `io` for files from Windows."""
    if b"\r" not in text:
        return text
    letters = np.frombuffer(text, np.uint8)
    if text.endswith(b"\r") or ((letters[:-1] == ord("\r")) & (letters[1:] != ord("\n"))).any():
        return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text.replace(b"\r", b"")
