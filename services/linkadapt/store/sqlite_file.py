"""The SQLite file: its schema, its settings, and transactions among several processes."""

import contextlib
import sqlite3
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from linkadapt.store.base import (
    FORMAT,
    NewerFormat,
    StoreUnavailable,
)

T = TypeVar("T")

APPLICATION_ID = int.from_bytes(b"LkAd")
READ, WRITE = "BEGIN", "BEGIN IMMEDIATE"
LOCK_TIMEOUT_S = 2.0
SCHEMA = (
    # `queue` lists the writers in line for the lease, which the first holds until `lease_ms`.
    """CREATE TABLE agents (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE,
       version BLOB NOT NULL, queue TEXT NOT NULL DEFAULT '', lease_ms REAL NOT NULL DEFAULT 0)""",
    """CREATE TABLE items (agent INTEGER NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL,
       PRIMARY KEY (agent, key)) WITHOUT ROWID""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)


def _connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)


class SqliteFile:
    def __init__(self, path: Path, durable: bool) -> None:
        self.description = f"SQLite file {path}"
        self._lock = threading.Lock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._db = _connect(path)
            # Before 3.51.3, SQLite could corrupt a file that one process checkpoints while another
            # commits. Writers hold this empty database, as a portable lock, through both.
            self._gate = _connect(f"{path.resolve()}-lock")
        except (OSError, sqlite3.Error) as error:
            raise self._unavailable(error) from error
        try:
            self._run(None, lambda: self._gate.execute("PRAGMA journal_mode = MEMORY"))
            # Only a new file takes this. A row over a quarter of a page gets an overflow page to
            # itself, and a tracking-q UE has about 1.3 kB.
            self._run(None, lambda: self._db.execute("PRAGMA page_size = 8192"))
            self._run(WRITE, self._create)
            self._run(None, lambda: self._configure(durable))
        except StoreUnavailable:
            self.close()
            raise

    def ping(self) -> None:
        # Rewrites the header page, so a full or read-only disk shows.
        self._run(WRITE, lambda: self._db.execute(SCHEMA[2]))

    def close(self) -> None:
        with self._lock:
            self._db.close()
            self._gate.close()

    def _run(self, begin: str | None, work: Callable[[], T]) -> T:
        """One transaction, tried again while another process holds the file's lock."""
        deadline = time.monotonic() + LOCK_TIMEOUT_S
        with self._lock:
            while True:
                try:
                    if begin == WRITE:
                        self._gate.execute(WRITE)
                    return self._transaction(begin, work) if begin else work()
                except sqlite3.Error as error:
                    busy = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
                    if not busy or time.monotonic() > deadline:
                        raise self._unavailable(error) from error
                finally:
                    with contextlib.suppress(sqlite3.ProgrammingError):  # once closed
                        self._gate.rollback()
                # SQLite's own handler backs off to 100 ms, and starves behind a busy writer.
                time.sleep(0.0002)

    def _transaction(self, begin: str, work: Callable[[], T]) -> T:
        with self._db:  # commits, or rolls back if the work or the commit fails
            self._db.execute(begin)
            # A newer release may take the file over while this one runs.
            (found,) = self._db.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise NewerFormat(self.description, found)
            return work()

    def _unavailable(self, error: Exception) -> StoreUnavailable:
        return StoreUnavailable(f"Cannot use {self.description}: {error}.")

    def _create(self) -> None:
        if self._db.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID:
            return
        if self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise StoreUnavailable(f"{self.description} belongs to another program; use another.")
        for statement in SCHEMA:
            self._db.execute(statement)

    def _configure(self, durable: bool) -> None:
        self._db.execute("PRAGMA journal_mode = WAL")
        # In WAL mode only FULL syncs at each commit; macOS also needs fullfsync to reach the disk.
        self._db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
        self._db.execute(f"PRAGMA fullfsync = {int(durable)}")
        self._db.execute("PRAGMA secure_delete = OFF")
        self._db.execute("PRAGMA cache_size = -65536")
