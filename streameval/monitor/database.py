"""Transactions on a SQLite file that threads, processes and forks share."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from streameval.monitor.sql import Connection, scalar

APPLICATION_ID = 0x5345564D  # "SEVM"
SCHEMA_VERSION = 1
# A write fails once the file has been locked this long with no commit from anyone.
LOCK_SECONDS = 5.0


class Database:
    """Lends connections for one transaction at a time. Failures of the disk are `OSError`s.

    A thread must not ask for a transaction while it holds one.
    """

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self._mode = "rwc"
        self._writer: Connection | None = None
        self._readers: list[Connection] = []
        self._writing = threading.Lock()
        self.path = None if path in (None, ":memory:") else Path(path).resolve()
        with _gate.entered():
            _databases.add(self)

    def prepare(self, fill: Callable[[Connection], None]) -> None:
        """Check the schema or, in an empty file, create it and call `fill`."""
        with self.read() as db:
            ready = self._is_ready(db)
        if not ready:
            with _gate.entered(), self._errors():
                _patiently(self._write_connection(), "PRAGMA journal_mode = WAL")
            with self.write() as db:
                if not self._is_ready(db):  # another process may have won the race
                    schema = files(__package__).joinpath("schema.sql").read_text("utf-8")
                    for statement in schema.split(";\n"):
                        db.execute(statement)
                    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                    db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
                    fill(db)
        self._mode = "rw"

    def _is_ready(self, db: Connection) -> bool:
        if not scalar(db, "SELECT count(*) FROM sqlite_master"):
            return False
        if scalar(db, "PRAGMA application_id") != APPLICATION_ID:
            raise ValueError(f"{self.path} is a database, but not a monitor's: use another path")
        if (version := scalar(db, "PRAGMA user_version")) != SCHEMA_VERSION:
            raise ValueError(
                f"{self.path} has schema version {version}, and this streameval reads version "
                f"{SCHEMA_VERSION}: upgrade streameval"
            )
        return True

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A snapshot, which on a file neither waits for writers nor holds them up."""
        if self.path is None:
            with self.write() as db:
                yield db
            return
        with _gate.entered(), self._errors():
            try:
                db = self._readers.pop()
            except IndexError:
                db = self._connect()
            try:
                db.execute("BEGIN")
                _patiently(db, "PRAGMA schema_version")  # the snapshot starts at the first read
                yield db
            finally:
                db.rollback()
                self._readers.append(db)

    @contextmanager
    def write(self, wait: float | None = None) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends, or else is undone."""
        with _gate.entered(), self._errors():
            if not self._writing.acquire(timeout=-1 if wait is None else wait):
                raise sqlite3.OperationalError("database is locked")
            try:
                db = self._write_connection()
                try:
                    _patiently(db, "BEGIN IMMEDIATE", wait)
                    yield db
                    db.commit()
                finally:
                    db.rollback()
            finally:
                self._writing.release()

    def disconnect(self) -> None:
        """Close idle connections to a file. The next transaction opens a new one."""
        with _gate.entered(), self._writing:
            self._close()

    def __del__(self) -> None:
        # Python warns of a connection that is collected while open, and one in memory always is.
        for db in (*self._readers, self._writer):
            if db:
                db.close()

    def _close(self) -> None:
        if self.path is None:
            return
        idle, self._readers = self._readers, []
        while idle:
            idle.pop().close()
        if self._writer:
            self._writer.close()
            self._writer = None

    def _write_connection(self) -> Connection:
        if self._writer is None:
            db = self._connect()
            _patiently(db, "PRAGMA synchronous = FULL")
            # Room for the pages that one batch touches.
            db.execute("PRAGMA cache_size = -40000")
            db.execute("PRAGMA wal_autocheckpoint = 10000")
            db.execute(f"PRAGMA journal_size_limit = {256 << 20}")
            db.execute("PRAGMA temp_store = MEMORY")
            # Some builds zero freed pages by default, which doubles the writes of folding.
            db.execute("PRAGMA secure_delete = FAST")
            self._writer = db
        return self._writer

    def _connect(self) -> Connection:
        uri = f"{self.path.as_uri()}?mode={self._mode}" if self.path else ":memory:"
        return sqlite3.connect(
            uri, uri=True, timeout=0.05, isolation_level=None, check_same_thread=False
        )

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if _code(error) == sqlite3.SQLITE_NOTADB:
                raise ValueError(f"{self.path} is not a monitor's file: use another path") from None
            raise OSError(f"{self.path or 'monitor in memory'}: {error}") from error


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _patiently(db: Connection, sql: str, wait: float | None = None) -> None:
    """Retry while the file is locked. A queue of writers that is moving is no failure."""
    deadline = time.monotonic() + (LOCK_SECONDS if wait is None else wait)
    version = None
    while True:
        try:
            db.execute(sql).fetchall()
            return
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        try:
            latest = scalar(db, "PRAGMA data_version")
        except sqlite3.OperationalError:
            latest = version
        if wait is None and version not in (None, latest):
            deadline = time.monotonic() + LOCK_SECONDS
        version = latest
        time.sleep(0.001)


class _Gate:
    """Keeps forks and transactions apart.

    SQLite remembers which file locks a process holds, and a child inherits the memory but not
    the locks. So a fork waits for transactions to end, and every connection is closed first.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._inside = 0
        self._forks = 0

    @contextmanager
    def entered(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._forks)
            self._inside += 1
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify_all()

    def shut(self) -> None:
        with self._changed:
            self._forks += 1
            self._changed.wait_for(lambda: not self._inside)
            for database in _databases:
                database._close()

    def reopen(self) -> None:
        with self._changed:
            self._forks -= 1
            self._changed.notify_all()


_gate = _Gate()
_databases: weakref.WeakSet[Database] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_gate.shut, after_in_parent=_gate.reopen, after_in_child=_gate.reset)
