"""Opening the catalogue, and the three ways to use it: read, write, and change what is recognised."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from sqlalchemy import Connection, Table, exc, func, inspect, select, text

from waysight.errors import WaysightError
from waysight_hub.catalogue import schema, sqlite
from waysight_hub.catalogue.backend import Backend, Columns
from waysight_hub.errors import ConflictError, NotFoundError, StorageError
from waysight_hub.settings import SETTINGS_FILE, read_settings
from waysight_hub.work import batched

Output = TypeVar("Output")

PHOTO_COUNT = select(func.count()).where(schema.photos.c.place_id == schema.places.c.id).scalar_subquery()
_SELECT_REVISION = select(schema.counter.c.revision)
_BATCH = 500
_IDLE_CONNECTIONS = 2


class Totals(NamedTuple):
    places: int
    photos: int


@dataclass
class Change:
    """A transaction that running hubs will follow. It excludes every other change."""

    db: Connection
    touched: set[str] = field(default_factory=set)
    """The ids of the places to read again."""


class Catalogue:
    def __init__(self, folder: Path, url: str | None = None) -> None:
        """In PostgreSQL, given its URL, else in the folder. `open` also sees that the tables are there."""
        self.folder = folder
        """This machine's own: the settings, the index and scratch files, whichever the database."""
        self.backend: Backend
        if url:
            from waysight_hub.catalogue.postgres import Postgres  # Its driver is slow to import.

            self.backend = Postgres(url)
        else:
            self.backend = sqlite.Sqlite(folder / sqlite.FILE_NAME)
        self._idle_connections: list[Any] = []

    @classmethod
    def open(cls, folder: Path, *, create: bool = False) -> Self:
        """The one that the folder's settings name, brought up to date."""
        url, file = read_settings(folder).database, folder / sqlite.FILE_NAME
        if url and file.exists():
            raise ConflictError(
                f"{SETTINGS_FILE} names a database, but {file} is still here: run `waysight-hub database move`"
            )
        if not url and not file.exists():
            if not create:
                raise NotFoundError(f"no catalogue in {folder}: check --data, or make one with `import`")
            folder.mkdir(0o700, parents=True, exist_ok=True)
            sqlite.create_file(file)
        catalogue = cls(folder, url)
        catalogue.migrate()
        return catalogue

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._idle_connections:
            self._idle_connections.pop().close()
        self.backend.engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Every statement sees the same moment."""
        with self.connect() as db:
            self.backend.begin(db, writing=False)
            yield db

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self.connect() as db:
            self.backend.begin(db, writing=True)
            yield db
            db.commit()

    @contextmanager
    def change(self, *, dry_run: bool = False) -> Iterator[Change]:
        with self.write() as db:
            db.execute(schema.counter.update().values(revision=schema.counter.c.revision + 1))
            change = Change(db)
            yield change
            if dry_run:
                db.rollback()
                return
            for place_ids in batched(change.touched, _BATCH):
                _log_change(db, place_ids)

    def revision(self) -> int:
        return int(self.value("SELECT revision FROM counter"))

    def totals(self) -> Totals:
        with self.connect() as db:
            return Totals(*db.execute(select(*schema.counter.c["places", "photos"])).one())

    def value(self, sql: str) -> Any:
        """The first value that a fixed statement gives, or None. For what is read at every query."""
        rows = self.directly(lambda connection: connection.execute(sql).fetchall())
        return rows[0][0] if rows else None

    def directly(self, run: Callable[[Any], Output]) -> Output:
        """On a connection of the driver's own. `run` may be called twice, so it must be safe to repeat."""
        connection = None
        try:
            try:
                connection, was_idle = self._idle_connections.pop(), True
            except IndexError:
                connection, was_idle = self.backend.connect_directly(), False
            output = run(connection)
        except self.backend.driver_error as error:
            if connection is not None:
                is_stale = was_idle and not self.backend.is_reusable(connection)
                connection.close()
                if is_stale:  # The server has restarted since.
                    return self.directly(run)
            raise self._unusable(error) from error
        if self.backend.is_reusable(connection) and len(self._idle_connections) < _IDLE_CONNECTIONS:
            self._idle_connections.append(connection)
        else:
            connection.close()
        return output

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A connection outside any transaction, whose failures are put in words."""
        try:
            with self.backend.engine.connect() as db:
                yield db
        except (OverflowError, UnicodeEncodeError, exc.DataError) as error:
            raise WaysightError(
                "a number is too large, or a text holds a character that cannot be stored"
            ) from error
        except exc.IntegrityError:
            raise
        except exc.DBAPIError as error:
            raise self._unusable(error.orig) from error

    def settle(self) -> None:
        """Put the latest live sightings on disk."""
        with self.connect() as db:
            self.backend.settle(db)

    def migrate(self) -> None:
        with self.read() as db:
            is_new = not inspect(db).has_table("alembic_version")
            if not is_new and db.scalar(text("SELECT version_num FROM alembic_version")) == schema.REVISION:
                return
        from waysight_hub.catalogue.migrations import upgrade  # Alembic is slow to import.

        with self.write() as db:
            self.backend.exclude_other_migrations(db)
            upgrade(db)

    def _unusable(self, cause: BaseException | None) -> StorageError:
        first_line = str(cause).partition("\n")[0]
        return StorageError(f"the catalogue in {self.backend.label} cannot be used: {first_line}")


def exists(folder: Path) -> bool:
    return (folder / sqlite.FILE_NAME).exists() or bool(read_settings(folder).database)


def revision_of(db: Connection) -> int:
    return int(db.execute(_SELECT_REVISION).scalar_one())


def put(db: Connection, table: Table, **row: Any) -> None:
    """Insert a row, or update the one with the same key."""
    put_all(db, table, [row])


def put_all(db: Connection, table: Table, rows: Sequence[Columns]) -> None:
    if rows:
        insert = import_module(f"sqlalchemy.dialects.{db.dialect.name}").insert(table)
        columns = {name: insert.excluded[name] for name in rows[0]}
        db.execute(insert.on_conflict_do_update(index_elements=table.primary_key.columns, set_=columns), rows)


def _log_change(db: Connection, place_ids: Collection[str]) -> None:
    """Keep what is derived from places and photos in step, at a cost that depends on these places alone."""
    from waysight_hub.catalogue.placements import place_photos  # It needs numpy, which reading does not.

    place_photos(db, place_ids)
    log, counter, places = schema.changes, schema.counter, schema.places
    before = db.scalars(
        select(log.c.photos).where(log.c.place_id.in_(place_ids), log.c.photos.is_not(None))
    ).all()
    counted = select(places.c.id, PHOTO_COUNT.label("photos")).where(places.c.id.in_(place_ids))
    now = {row.id: row.photos for row in db.execute(counted)}
    db.execute(
        counter.update().values(
            places=counter.c.places + len(now) - len(before),
            photos=counter.c.photos + sum(now.values()) - sum(before),
        )
    )
    revision = revision_of(db)
    put_all(db, log, [{"place_id": key, "revision": revision, "photos": now.get(key)} for key in place_ids])
