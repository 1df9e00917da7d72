"""Opens a log safely: refuses what is not ours, migrates what is old, and waits for writers."""

import contextlib
import sqlite3
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from sqlite_utils import Database

from codeturn.errors import BadInput
from codeturn.sessions.store import disk, forking
from codeturn.sessions.store.schema import APPLICATION_ID, MIGRATIONS

_PATIENCE = 60.0


class LogError(BadInput):
    """The log cannot be read or written. What it already holds is safe."""


class Connection:
    """One connection, which threads take turns at."""

    def __init__(self, path: Path, writable: bool) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._reopen: str | None = None
        self._is_suspended = False
        with self._reporting("write" if writable else "read"):
            version = _version(path) if path.exists() else 0
            if version == 0 and not writable:  # Looking at a log that is not there makes no file.
                connection = _connect(":memory:")
            elif writable:
                path.parent.mkdir(parents=True, exist_ok=True)
                connection = _connect(_uri(path, "mode=rwc"))
            else:
                mode = disk.reading_mode(path)
                connection = _connect(_uri(path, mode))
                if version < len(MIGRATIONS) and mode != "mode=rw":
                    connection = _copy_in_memory(connection)  # It cannot be migrated where it is.
            self._db = Database(connection, execute_plugins=False)
            try:
                self._db.execute("PRAGMA foreign_keys = ON")
                if writable or version < len(MIGRATIONS):
                    self._migrate()
                if writable:
                    self._share()
                elif not self._db.execute("PRAGMA database_list").fetchone()[2]:
                    self._db.execute("PRAGMA query_only = ON")  # A write to memory would be lost.
            except BaseException:
                self._db.close()
                raise
            if self._db.execute("PRAGMA journal_mode").fetchone()[0] == "wal":
                self._reopen = _uri(path, "mode=rw" if writable else mode)
                forking.guard(self)

    def close(self) -> None:
        with self._lock:
            self._reopen = None
            self._db.close()

    @contextlib.contextmanager
    def suspended(self) -> Iterator[None]:
        """Hold no file meanwhile. The next use opens it again."""
        with self._lock:
            if self._reopen and not self._is_suspended and not self._db.conn.in_transaction:
                self._db.close()
                self._is_suspended = True
            yield

    @contextlib.contextmanager
    def reading(self) -> Iterator[Database]:
        with self._using("read"):
            yield self._db

    @contextlib.contextmanager
    def writing(self, *, flush: bool = False) -> Iterator[Database]:
        """A commit always survives the death of this process; with `flush`, a power cut too."""
        with self._using("write"):
            if self._db.conn.in_transaction:  # This thread's own, which this becomes part of.
                yield self._db
                return
            if flush:
                self._db.execute("PRAGMA synchronous = FULL")
            try:
                # A deferred transaction fails at once if another writer gets in first. This waits.
                self._db.execute("BEGIN IMMEDIATE")
                yield self._db
                self._db.commit()
            finally:
                self._db.rollback()
                if flush:
                    self._db.execute("PRAGMA synchronous = NORMAL")

    def compact(self) -> None:
        """Write the file anew, so that nothing deleted stays in a free page or in the WAL."""
        with self._using("write"):
            self._db.execute("VACUUM")
            if self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise LogError(
                    f"Another program is reading {self.path}, so deleted data is still in its"
                    " write-ahead file. Close that program, and do this again."
                )

    @contextlib.contextmanager
    def _using(self, verb: str) -> Iterator[None]:
        with self._lock, self._reporting(verb):
            if self._is_suspended and self._reopen:
                self._db = Database(_connect(self._reopen), execute_plugins=False)
                self._db.execute("PRAGMA foreign_keys = ON")
                self._db.execute("PRAGMA synchronous = NORMAL")
                self._is_suspended = False
            yield

    def _migrate(self) -> None:
        with self.writing(flush=True) as db:
            # Read under the write lock: another process may have migrated since we looked.
            version = _checked_version(db.conn, self.path)
            for migration in MIGRATIONS[version:]:
                migration(db)
            # This is written even if unchanged, to learn now whether the log can be written.
            db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")

    def _share(self) -> None:
        """Let readers and a writer work at once. SQLite does not wait for this lock itself."""
        deadline = time.monotonic() + _PATIENCE
        while True:
            try:
                self._db.enable_wal()
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    @contextlib.contextmanager
    def _reporting(self, verb: str) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
                raise _not_a_log(self.path) from error
            cause = str(error)
            if self.path.is_dir():
                cause = "it is a folder"
            elif disk.is_full(self.path):  # SQLite mostly calls this an I/O error.
                cause = "the disk is full"
            raise LogError(f"Cannot {verb} the log {self.path}: {cause}.") from error
        except OSError as error:
            raise LogError(f"Cannot {verb} the log {self.path}: {error.strerror}.") from error


def _uri(path: Path, options: str) -> str:
    return f"{path.absolute().as_uri()}?{options}"


def _connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(
        uri, timeout=_PATIENCE, isolation_level=None, check_same_thread=False, uri=True
    )


def _copy_in_memory(source: sqlite3.Connection) -> sqlite3.Connection:
    with contextlib.closing(source):
        source.backup(copy := _connect(":memory:"))
    return copy


def _version(path: Path) -> int:
    # A read-write connection would fold pending pages into a file that we may be about to refuse.
    mode = "mode=ro" if disk.has_pending_pages(path) else disk.reading_mode(path)
    with contextlib.closing(_connect(_uri(path, mode))) as connection:
        version = _checked_version(connection, path)
    if version == 0 and path.stat().st_size == 1:  # SQLite takes a file of one byte for empty.
        raise _not_a_log(path)
    return version


def _checked_version(connection: sqlite3.Connection, path: Path) -> int:
    owner, version, objects = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if owner != APPLICATION_ID and (owner or version or objects):
        raise _not_a_log(path)
    if version > len(MIGRATIONS):
        raise LogError(
            f"{path} was written by a newer codeturn (log version {version}; this one reads up to"
            f" {len(MIGRATIONS)}). Upgrade codeturn. The file was not changed."
        )
    return int(version)


def _not_a_log(path: Path) -> LogError:
    return LogError(f"{path} is not a codeturn log. The file was not changed.")
