"""All that is particular to SQLite."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, QueuePool, Table, create_engine, event

from waysight_hub.catalogue.backend import Columns
from waysight_hub.errors import ConflictError, StorageError
from waysight_hub.private_files import give_to_folder_owner

FILE_NAME = "catalogue.sqlite"
_LOCK_TIMEOUT_S = 30
_EAGER_PAUSE_S = 0.001
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR")
_INSERT_DETAILS = "INSERT INTO sighting_details (sighting_id, result, payload) VALUES (?, ?, ?)"


class _Connection(sqlite3.Connection):
    waits_for_disk = True


class _Eager(_Connection):
    """For queries. SQLite looks for a lock only ten times a second, and misses an import's short pauses."""

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        deadline_s = time.monotonic() + _LOCK_TIMEOUT_S
        while True:
            try:
                return super().execute(sql, parameters)
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline_s:
                    raise
                time.sleep(_EAGER_PAUSE_S)


class _ReadOnly(_Connection):
    """Needs no side files, so it opens on a full disk. It sees no later change, so is used only once."""


class Sqlite:
    url: str | None = None
    driver_error: type[Exception] = sqlite3.Error

    def __init__(self, path: Path) -> None:
        self.label = str(path.parent)
        self._uri = path.resolve().as_uri()
        self.engine = create_engine(
            URL.create("sqlite"),
            creator=self._connect,
            poolclass=QueuePool,
            max_overflow=-1,
            hide_parameters=True,
        )

        @event.listens_for(self.engine, "checkin")
        def discard_read_only(connection: Any, record: Any) -> None:
            if isinstance(connection, _ReadOnly):
                record.close()

    def begin(self, db: Connection, *, writing: bool) -> None:
        """The driver itself begins a transaction only at the first change of a row."""
        db.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")

    def exclude_other_migrations(self, db: Connection) -> None:
        """Any write excludes all others."""

    def last_id(self, db: Connection, table: Table) -> int:
        return (
            db.exec_driver_sql("SELECT seq FROM sqlite_sequence WHERE name = ?", (table.name,)).scalar() or 0
        )

    def set_last_id(self, db: Connection, table: Table, last_id: int) -> None:
        db.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (table.name,))
        db.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", (table.name, last_id))

    def study(self, db: Connection) -> None:
        """Its plans need no statistics."""

    def settle(self, db: Connection) -> None:
        db.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()

    def connect_directly(self) -> sqlite3.Connection:
        connection = self._connect(_Eager)
        connection.execute("PRAGMA busy_timeout=0")
        return connection

    def is_reusable(self, connection: sqlite3.Connection) -> bool:
        return not isinstance(connection, _ReadOnly)

    def insert_sighting(self, connection: _Connection, row: Columns, result: str, payload: bytes) -> None:
        """A live query's answer does not wait for the disk: the row outlasts a kill, and `settle` follows.

        A historical query's does, since the device then deletes its own copy.
        """
        if connection.waits_for_disk != row["historical"]:  # A switch costs more than the insert.
            connection.waits_for_disk = row["historical"]
            connection.execute(f"PRAGMA synchronous={'FULL' if connection.waits_for_disk else 'NORMAL'}")
        with connection:
            inserted = connection.execute(_insert_sql(tuple(row)), tuple(row.values()))
            if inserted.rowcount:
                connection.execute(_INSERT_DETAILS, (inserted.lastrowid, result, payload))

    def _connect(self, kind: type[_Connection] = _Connection) -> sqlite3.Connection:
        options: dict[str, Any] = {"check_same_thread": False, "uri": True}
        connection: sqlite3.Connection = sqlite3.connect(
            f"{self._uri}?mode=rw",
            _LOCK_TIMEOUT_S,
            isolation_level="IMMEDIATE",
            factory=kind,
            **options,
        )
        try:
            # With a write-ahead log, readers and the writer never wait for each other.
            connection.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON;"
                "PRAGMA journal_size_limit=67108864; SELECT count(*) FROM sqlite_master"
            )
        except sqlite3.Error as error:
            connection.close()
            if not error.sqlite_errorname.startswith(_NO_ROOM):
                raise
            return sqlite3.connect(f"{self._uri}?immutable=1", factory=_ReadOnly, **options)
        return connection


@cache
def _insert_sql(columns: tuple[str, ...]) -> str:
    values = ", ".join("?" * len(columns))
    return f"INSERT INTO sightings ({', '.join(columns)}) VALUES ({values}) ON CONFLICT DO NOTHING"


def create_file(path: Path) -> None:
    """Private, as it will hold secrets. SQLite gives its side files the same mode."""
    path.touch(0o600)
    give_to_folder_owner(path)


def copy_to(connection: Connection, path: Path) -> None:
    """One consistent, compacted copy, while others go on writing."""
    connection.exec_driver_sql("VACUUM INTO ?", (str(path),))


@contextmanager
def _plainly(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=1)) as connection:
            yield connection
    except sqlite3.Error as error:
        if error.sqlite_errorname == "SQLITE_BUSY":
            raise ConflictError(f"{path} is in use: stop the hub first") from error
        raise StorageError(f"the catalogue is damaged: {error}") from error


def check_intact(path: Path) -> None:
    with _plainly(path) as connection:
        (verdict,) = connection.execute("PRAGMA quick_check").fetchone()
    if verdict != "ok":
        raise StorageError(f"the catalogue is damaged: {verdict}")


def check_unused(path: Path) -> None:
    """Leaving the write-ahead log takes the last connection, and leaves one whole file."""
    with _plainly(path) as connection:
        connection.execute("PRAGMA journal_mode=DELETE").fetchone()
