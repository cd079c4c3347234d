"""Opening the catalogue, and the three ways to use it: read, write, and change what is recognised."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from sqlalchemy import Connection, Engine, Table, exc, inspect, select, text

from waysight.errors import WaysightError
from waysight_hub.catalogue import schema, sqlite
from waysight_hub.catalogue.placements import place_photos
from waysight_hub.errors import NotFoundError, StorageError

_SELECT_REVISION = select(schema.counter.c.revision)


@dataclass
class Change:
    """A transaction that running hubs will follow. It excludes every other change."""

    db: Connection
    touched: set[str] = field(default_factory=set)
    """The ids of the places to read again."""


class Catalogue:
    def __init__(self, folder: Path, engine: Engine) -> None:
        self.folder = folder
        self.engine = engine

    @classmethod
    def open(cls, folder: Path, *, create: bool = False) -> Self:
        if not exists(folder):
            if not create:
                raise NotFoundError(f"no catalogue in {folder}: check --data, or make one with `import`")
            folder.mkdir(0o700, parents=True, exist_ok=True)
            sqlite.create_file(folder / sqlite.FILE_NAME)
        catalogue = cls(folder, sqlite.open_engine(folder / sqlite.FILE_NAME))
        catalogue._migrate()
        return catalogue

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Every statement sees the same moment."""
        with self.connect() as db:
            self._begin(db, writing=False)
            yield db

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self.connect() as db:
            self._begin(db, writing=True)
            yield db
            db.commit()

    @contextmanager
    def change(self, *, dry_run: bool = False) -> Iterator[Change]:
        with self.write() as db:
            db.execute(schema.counter.update().values(revision=schema.counter.c.revision + 1))
            change = Change(db)
            yield change
            if change.touched:
                place_photos(db, change.touched)
                revision, log = revision_of(db), schema.changes
                db.execute(log.delete().where(log.c.place_id.in_(change.touched)))
                db.execute(log.insert(), [{"place_id": key, "revision": revision} for key in change.touched])
            if dry_run:
                db.rollback()

    def revision(self) -> int:
        with self.connect() as db:
            return revision_of(db)

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A connection outside any transaction, whose failures are put in words."""
        try:
            with self.engine.connect() as db:
                yield db
        except (OverflowError, UnicodeEncodeError) as error:
            raise WaysightError("a number is too large, or a text is not valid Unicode") from error
        except exc.IntegrityError:
            raise
        except exc.DatabaseError as error:
            raise StorageError(f"the catalogue in {self.folder} cannot be used: {error.orig}") from error

    def _begin(self, db: Connection, *, writing: bool) -> None:
        if db.dialect.name == "sqlite":
            sqlite.begin(db, writing=writing)
        elif not writing:
            db.execution_options(isolation_level="REPEATABLE READ")

    def _migrate(self) -> None:
        with self.read() as db:
            is_new = not inspect(db).has_table("alembic_version")
            if not is_new and db.scalar(text("SELECT version_num FROM alembic_version")) == schema.REVISION:
                return
        from waysight_hub.catalogue.migrations import upgrade  # Alembic is slow to import.

        with self.write() as db:
            upgrade(db)


def exists(folder: Path) -> bool:
    return (folder / sqlite.FILE_NAME).exists()


def revision_of(db: Connection) -> int:
    return int(db.execute(_SELECT_REVISION).scalar_one())


def put(db: Connection, table: Table, **row: Any) -> None:
    """Insert a row, or update the one with the same key."""
    same_key = [column == row[column.name] for column in table.primary_key]
    if not db.execute(table.update().where(*same_key), row).rowcount:
        db.execute(table.insert(), row)
