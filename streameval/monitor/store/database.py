"""Transactions on a SQLite file that threads, processes and forks share."""

import atexit
import os
import shutil
import sqlite3
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from streameval.monitor.errors import Busy
from streameval.monitor.store.gate import Gate
from streameval.monitor.store.sql import Connection, scalar

OLDEST_SQLITE = (3, 33)  # for UPDATE ... FROM
# A transaction is `Busy` once the file has been locked this long with no commit from anyone.
LOCK_SECONDS = 5.0
WAL_BYTES = 64 << 20
_READERS_SECONDS = 2.0
_INCREMENTAL = 2  # of `auto_vacuum`
_PAGES_AT_ONCE = 10_000
_BUSY = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL}
_NO_LOG = {sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY}
_DISK_FAULTS = {
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_NOLFS,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
}


class Database:
    """Lends connections for one transaction at a time. Failures of the disk are `OSError`s.

    A thread must not ask for a transaction while it holds one.
    """

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self._writer: Connection | None = None
        self._readers: list[Connection] = []
        self._writing = threading.Lock()
        self._file: os.stat_result | None = None  # once it is known to be a monitor's
        self._wal_limit = WAL_BYTES
        self._original: Path | None = None  # the read-only file that this is a copy of
        self.path = None if path in (None, ":memory:") else Path(path).resolve()
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise OSError(
                f"a monitor needs SQLite {OLDEST_SQLITE[0]}.{OLDEST_SQLITE[1]} or later, and this "
                f"Python has {sqlite3.sqlite_version}: use a newer build of Python or of SQLite"
            )
        _let_go_of_moved_files()
        if self.path and self._wal_size() and not self.path.exists():
            # SQLite would delete that log.
            raise FileNotFoundError(
                f"{self.path} is gone, but {self.path.name}-wal beside it holds its latest writes: "
                "move the file back or, if it was deleted on purpose, delete the -wal file too"
            )
        with _gate.entered():
            _databases.add(self)

    def claim(self) -> None:
        """Set up a file that is new or a monitor's, and from now on use that very file alone."""
        if self.path is None:
            return
        with self._writer_alone() as db:
            if not scalar(db, "PRAGMA page_count"):
                _patiently(db, f"PRAGMA auto_vacuum = {_INCREMENTAL}")
            # A copy made by VACUUM INTO is in another mode, where readers hold up writers.
            if self.is_writable():
                _patiently(db, "PRAGMA journal_mode = WAL")
        self._file = self.path.stat()

    def is_writable(self) -> bool:
        return self.path is None or all(
            os.access(p, os.W_OK) for p in (self.path, self.path.parent)
        )

    def back_up(self, path: str | os.PathLike[str]) -> None:
        """Copy one snapshot to a new file, which appears whole or not at all."""
        target = Path(path)
        if os.path.lexists(target) or os.path.lexists(f"{target}-wal"):
            raise FileExistsError(f"{target} or its -wal file exists: a backup needs a new name")
        if not target.parent.is_dir():
            raise FileNotFoundError(f"cannot create {target}: its folder does not exist")
        with tempfile.TemporaryDirectory(prefix=".streameval-", dir=target.parent) as folder:
            draft = Path(folder, "copy")
            with self.read() as db, closing(sqlite3.connect(draft)) as copy:
                if self.path is None:
                    db.rollback()  # SQLite copies nothing from a connection that is writing
                db.backup(copy)
                copy.execute("PRAGMA journal_mode = DELETE")  # so it opens on a read-only disk
            if self.path:
                draft.chmod(self.path.stat().st_mode & 0o777 | 0o600)
            draft.replace(target)

    @contextmanager
    def replaced_by_copy(self) -> Iterator[None]:
        """From now on read a temporary copy, which can be written only inside this block."""
        original, folder, owner = self.path, tempfile.mkdtemp(prefix="streameval-"), os.getpid()
        weakref.finalize(self, lambda: os.getpid() == owner and shutil.rmtree(folder, True))
        self.back_up(copy := Path(folder, "copy.db"))
        self.disconnect()
        self.path = copy
        yield
        self._original = original

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A snapshot, which on a file neither waits for writers nor holds them up."""
        if self.path is None:
            with self.write() as db:
                yield db
            return
        with _gate.entered(), self._errors():
            self._check_in_place()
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
        if self._original:
            raise PermissionError(f"{self._original} is read-only: copy it, or allow writing")
        with self._writer_alone(wait) as db:
            try:
                _patiently(db, "BEGIN IMMEDIATE", wait)
                yield db
                db.commit()
            finally:
                db.rollback()
            if (size := self._wal_size()) > self._wal_limit:
                # Reads that overlap never leave the log free, so it takes a pause in writing.
                # One long read must not make every write pause, so the next try is later.
                emptied = _empty_wal(db, _READERS_SECONDS * size / WAL_BYTES)
                self._wal_limit = WAL_BYTES if emptied else size + WAL_BYTES

    def checkpoint(self) -> None:
        """Bring the file itself up to date with its log, as far as readers allow."""
        with self._writer_alone() as db:
            db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def shrink(self) -> None:
        """Give free pages back to the file system, in steps that let other writers in."""
        left = self.path is not None
        while left:
            with self._writer_alone() as db:
                if scalar(db, "PRAGMA auto_vacuum") == _INCREMENTAL:
                    # A script, since `execute` would stop after the first page.
                    db.executescript(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
                elif scalar(db, "PRAGMA freelist_count"):  # once, for a file made by version 1
                    db.execute(f"PRAGMA auto_vacuum = {_INCREMENTAL}")
                    db.execute("PRAGMA temp_store = FILE")
                    _patiently(db, "VACUUM")
                    db.execute("PRAGMA temp_store = MEMORY")
                if not (left := scalar(db, "PRAGMA freelist_count")):
                    _empty_wal(db, 0)

    def disconnect(self) -> None:
        """Close idle connections to a file. The next transaction opens a new one."""
        with _gate.entered(), self._writing:
            self.close_connections()

    def close_connections(self) -> None:
        """As `disconnect`, for a caller who knows that no write is under way."""
        if self.path is None:
            return
        # The log stays under the old name, and SQLite abandons it when the file has moved.
        # If another file has taken that name, the log is now that one's.
        if self._writer and not self.path.exists():
            _empty_wal(self._writer, LOCK_SECONDS)
        idle, self._readers = self._readers, []
        while idle:
            idle.pop().close()
        if self._writer:
            self._writer.close()
            self._writer = None

    def __del__(self) -> None:
        # Python warns of a connection that is collected while open, and one in memory always is.
        for db in (*self._readers, self._writer):
            if db:
                db.close()

    @contextmanager
    def _writer_alone(self, wait: float | None = None) -> Iterator[Connection]:
        with _gate.entered(), self._errors():
            if not self._writing.acquire(timeout=-1 if wait is None else wait):
                raise Busy(f"{self.path}: database is locked")
            try:
                if self.has_moved():
                    self.close_connections()
                    self._check_in_place()
                yield self._write_connection()
            finally:
                self._writing.release()

    def has_moved(self) -> bool:
        if self.path is None or self._file is None:
            return False
        try:
            return not os.path.samestat(self._file, self.path.stat())
        except OSError:
            return True

    def _check_in_place(self) -> None:
        if self.has_moved():
            raise OSError(
                f"{self.path} was renamed, replaced or deleted while in use: move it back, or "
                "open a new monitor"
            )

    def _wal_size(self) -> int:
        try:
            return os.path.getsize(f"{self.path}-wal") if self.path else 0
        except OSError:
            return 0

    def _write_connection(self) -> Connection:
        if self._writer is None:
            db = self._connect()
            _patiently(db, "PRAGMA synchronous = FULL")
            db.execute(
                "PRAGMA fullfsync = ON"
            )  # on macOS, a plain fsync stops at the drive's cache
            # Room for the pages that one batch touches.
            db.execute("PRAGMA cache_size = -40000")
            db.execute("PRAGMA wal_autocheckpoint = 10000")
            db.execute(f"PRAGMA journal_size_limit = {WAL_BYTES}")
            db.execute("PRAGMA temp_store = MEMORY")
            # Some builds zero freed pages by default, which doubles the writes of folding.
            db.execute("PRAGMA secure_delete = FAST")
            self._writer = db
        return self._writer

    def _connect(self) -> Connection:
        mode = "rw" if self._file else "rwc"
        uri = f"{self.path.as_uri()}?mode={mode}" if self.path else ":memory:"
        return sqlite3.connect(
            uri, uri=True, timeout=0.05, isolation_level=None, check_same_thread=False
        )

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = _code(error)
            if code == sqlite3.SQLITE_NOTADB and not self._file:
                raise ValueError(f"{self.path} is not a monitor's file: use another path") from None
            if code not in _BUSY | _DISK_FAULTS:
                raise  # a mistake in the program, which no retry would cure
            if code in _NO_LOG and not self._file and not self.is_writable():
                raise PermissionError(
                    f"cannot open {self.path} ({error}): SQLite needs to write in its folder, even "
                    "to read. Copy it to another folder, with its -wal file if it has one"
                ) from error
            kind = Busy if code in _BUSY else OSError
            raise kind(f"{self.path or 'monitor in memory'}: {error}") from error


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _empty_wal(db: Connection, wait: float) -> bool:
    """Move the whole log into the file, once its readers have finished. Tell whether it did."""
    deadline = time.monotonic() + wait
    with suppress(sqlite3.OperationalError):  # what was committed is safe in the log
        while scalar(db, "PRAGMA wal_checkpoint(TRUNCATE)"):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.001)
        return True
    return False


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


def _close_all() -> None:
    for database in _databases:
        database.close_connections()


@atexit.register
def _let_go_of_moved_files() -> None:
    for database in list(_databases):
        if database.has_moved():
            database.disconnect()


_gate = Gate(_close_all)
_databases: weakref.WeakSet[Database] = weakref.WeakSet()
