"""All that is particular to SQLite."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine, event

from waysight_hub.errors import StorageError
from waysight_hub.private_files import give_to_folder_owner

FILE_NAME = "catalogue.sqlite"
_LOCK_TIMEOUT_S = 30
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR")


class _ReadOnly(sqlite3.Connection):
    """Needs no side files, so it opens on a full disk. It sees no later change, so is used only once."""


def create_file(path: Path) -> None:
    """Private, as it will hold secrets. SQLite gives its side files the same mode."""
    path.touch(0o600)
    give_to_folder_owner(path)


def open_engine(path: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite"),
        creator=lambda: _connect(path),
        poolclass=QueuePool,
        max_overflow=-1,
        hide_parameters=True,
    )

    @event.listens_for(engine, "checkin")
    def discard_read_only(connection: Any, record: Any) -> None:
        if isinstance(connection, _ReadOnly):
            record.close()

    return engine


def _connect(path: Path) -> sqlite3.Connection:
    uri = path.resolve().as_uri()
    connection = sqlite3.connect(
        f"{uri}?mode=rw", _LOCK_TIMEOUT_S, isolation_level="IMMEDIATE", check_same_thread=False, uri=True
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
        return sqlite3.connect(f"{uri}?immutable=1", factory=_ReadOnly, check_same_thread=False, uri=True)
    return connection


def begin(connection: Connection, *, writing: bool) -> None:
    """The driver itself begins a transaction only at the first change of a row."""
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")


def copy_to(connection: Connection, path: Path) -> None:
    """One consistent, compacted copy, while others go on writing."""
    connection.exec_driver_sql("VACUUM INTO ?", (str(path),))


def check_intact(path: Path) -> None:
    try:
        with closing(sqlite3.connect(path)) as connection:
            (verdict,) = connection.execute("PRAGMA quick_check").fetchone()
    except sqlite3.Error as error:
        verdict = str(error)
    if verdict != "ok":
        raise StorageError(f"the catalogue is damaged: {verdict}")
