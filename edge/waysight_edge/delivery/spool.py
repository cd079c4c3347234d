"""Unanswered queries, kept in SQLite until their results arrive.

Changes are gathered in memory and committed together by `flush`, which spares the card. If the disk
fails, a bounded number stay in memory and the rest are counted as dropped.
"""

import contextlib
import logging
import sqlite3
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from waysight.errors import WaysightError
from waysight_edge.clock import BOOT_ID

log = logging.getLogger(__name__)

FILE_NAME = "spool.sqlite"
_VERSION = 1
_MAX_UNSAVED = 500
_PAGE_BYTES = 4096
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE queries (
        position INTEGER PRIMARY KEY AUTOINCREMENT, query_id TEXT NOT NULL UNIQUE,
        boot_id TEXT NOT NULL, time_s REAL NOT NULL, payload BLOB NOT NULL);
    CREATE TABLE clocks (boot_id TEXT PRIMARY KEY, offset_s REAL NOT NULL);
    PRAGMA user_version = {_VERSION};
    COMMIT;
"""


class Entry(NamedTuple):
    query_id: str
    boot_id: str
    time_s: float
    """Monotonic, within that boot."""
    payload: bytes


class Spool:
    def __init__(self, folder: Path, max_bytes: int) -> None:
        self.dropped = 0
        self.problem: str | None = None
        self._path, self._max_bytes = folder / FILE_NAME, max_bytes
        self._database: sqlite3.Connection | None = None
        self._unsaved: dict[str, Entry] = {}
        self._answered: set[str] = set()
        self._saved_count = self._read_position = 0
        self._clocks: dict[str, float] = {}
        self._clock_unsaved = False
        self.flush()

    def __len__(self) -> int:
        return len(self._unsaved) + max(0, self._saved_count - len(self._answered))

    def add(self, entry: Entry) -> None:
        self._unsaved[entry.query_id] = entry
        if len(self._unsaved) >= _MAX_UNSAVED and not self.problem:
            self.flush()
        if len(self._unsaved) > _MAX_UNSAVED:
            del self._unsaved[next(iter(self._unsaved))]
            self.dropped += 1

    def take(self, busy: Container[str]) -> Entry | None:
        """The oldest entry that is not being sent already. It stays until `remove`."""
        try:
            while self._database and (row := self._next_row(self._database)):
                self._read_position, entry = row[0], Entry(*row[1:])
                if entry.query_id not in busy and entry.query_id not in self._answered:
                    return entry
        except sqlite3.Error as error:
            self._fail(error)
        return next((entry for entry in self._unsaved.values() if entry.query_id not in busy), None)

    def _next_row(self, database: sqlite3.Connection) -> tuple[int, str, str, float, bytes] | None:
        query = "SELECT * FROM queries WHERE position > ? ORDER BY position LIMIT 1"
        return database.execute(query, [self._read_position]).fetchone()  # type: ignore[no-any-return]

    def remove(self, query_id: str) -> None:
        if self._unsaved.pop(query_id, None) is None:
            self._answered.add(query_id)

    def note_true_clock(self, offset_s: float) -> None:
        """Record Unix less monotonic time for this boot, to date the entries from before it was known."""
        if abs(self._clocks.get(BOOT_ID, 0) - offset_s) > 1:
            self._clocks[BOOT_ID], self._clock_unsaved = offset_s, True

    def true_time_s(self, entry: Entry) -> float | None:
        offset_s = self._clocks.get(entry.boot_id)
        return None if offset_s is None else entry.time_s + offset_s

    def flush(self) -> None:
        try:
            database = self._database = self._database or self._open()
            if self._unsaved or self._answered or (self._clock_unsaved and self._saved_count):
                self._commit(database)
            self.problem = None
        except (sqlite3.Error, OSError, WaysightError) as error:
            self._fail(error)

    def close(self) -> None:
        self.flush()
        if self._database:
            self._database.close()

    def _open(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as on_failure:
            database = sqlite3.connect(self._path, timeout=0)
            on_failure.callback(database.close)
            # Exclusive locking needs no shared-memory file, so a full disk can still be read.
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > _VERSION:
                raise WaysightError(f"its format {version} is from a newer Waysight, so it is left alone")
            database.executescript(
                f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                f"PRAGMA journal_size_limit = {2**20}; PRAGMA wal_autocheckpoint = 256;"
            )
            if version == 0:
                database.executescript(_SCHEMA)
            self._saved_count = database.execute("SELECT count(*) FROM queries").fetchone()[0]
            self._clocks = dict(database.execute("SELECT * FROM clocks")) | self._clocks
            on_failure.pop_all()
        return database

    def _commit(self, database: sqlite3.Connection) -> None:
        with database:
            answered = [(query_id,) for query_id in self._answered]
            removed = database.executemany("DELETE FROM queries WHERE query_id = ?", answered).rowcount
            added = database.executemany(
                "INSERT OR IGNORE INTO queries VALUES (NULL, ?, ?, ?, ?)", self._unsaved.values()
            ).rowcount
            if self._clock_unsaved:
                database.execute("REPLACE INTO clocks VALUES (?, ?)", [BOOT_ID, self._clocks[BOOT_ID]])
            count, dropped = self._saved_count + added - removed, 0
            while dropped < count and _used_bytes(database) > self._max_bytes:
                database.execute("DELETE FROM queries WHERE position = (SELECT min(position) FROM queries)")
                dropped += 1
        self._saved_count = count - dropped
        self.dropped += dropped
        self._unsaved.clear()
        self._answered.clear()
        self._clock_unsaved = False

    def _fail(self, error: Exception) -> None:
        problem = f"cannot keep queries in {self._path}: {error}"
        if problem != self.problem:
            log.error("%s", problem, extra={"PART": "storage"})
        self.problem = problem
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            self._set_aside()

    def _set_aside(self) -> None:
        """Keep a damaged file for `sqlite3 .recover`, and let the next flush start a new one."""
        if self._database:
            self._database.close()
        self.dropped += max(0, self._saved_count - len(self._answered))
        self._database, self._saved_count, self._read_position = None, 0, 0
        self._answered.clear()
        with contextlib.suppress(OSError):
            self._path.replace(self._path.with_suffix(".damaged"))
            Path(f"{self._path}-wal").unlink(missing_ok=True)


def _used_bytes(database: sqlite3.Connection) -> int:
    pages, free = (
        database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count")
    )
    return int(pages - free) * _PAGE_BYTES
