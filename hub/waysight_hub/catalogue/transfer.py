"""Copying a whole catalogue from one database to another."""

from pathlib import Path

from sqlalchemy import Table, select

from waysight.errors import WaysightError
from waysight_hub.catalogue import schema, sqlite
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.errors import ConflictError, NotFoundError
from waysight_hub.settings import SETTINGS_FILE, read_settings
from waysight_hub.work import Progress, no_progress

MOVED_FILE = f"{sqlite.FILE_NAME}.moved"
_ROWS_AT_ONCE = 2000
_LARGE_ROWS_AT_ONCE = {"models": 1, "photo_files": 100, "descriptions": 200, "reports": 100}
# A hub that is merely started fills some tables. Only these hold what nobody would want overwritten.
_PRECIOUS = (schema.places, schema.sightings, schema.logins)


def copy_catalogue(source: Catalogue, target: Catalogue, progress: Progress = no_progress) -> None:
    """As it was at one moment, into an empty catalogue, wholly or not at all."""
    source.migrate()
    target.migrate()
    tables = schema.metadata.sorted_tables
    with source.read() as old, target.write() as new:
        if any(new.execute(select(1).select_from(table).limit(1)).first() for table in _PRECIOUS):
            raise ConflictError(f"{target.backend.label} holds a catalogue already: name an empty database")
        for table in reversed(tables):
            new.execute(table.delete())
        for done, table in enumerate(tables):
            progress(done, len(tables))
            size = _LARGE_ROWS_AT_ONCE.get(table.name, _ROWS_AT_ONCE)
            for rows in old.execute(select(table).execution_options(yield_per=size)).partitions():
                new.execute(table.insert(), [row._asdict() for row in rows])
            if _gives_out_ids(table):
                # A removed photo's id must never come to mean another photo.
                target.backend.set_last_id(new, table, source.backend.last_id(old, table))
        target.backend.study(new)


def move_to_database(folder: Path, progress: Progress = no_progress) -> str:
    """From the folder's SQLite file to the database that its settings name. Says where that is."""
    file = folder / sqlite.FILE_NAME
    if not (url := read_settings(folder).database):
        raise WaysightError(f'first put database = "postgresql://USER@HOST/NAME" in {folder / SETTINGS_FILE}')
    if not file.exists():
        raise NotFoundError(f"there is no {file} to move")
    sqlite.check_unused(file)
    with Catalogue(folder) as source, Catalogue(folder, url) as target:
        copy_catalogue(source, target, progress)
    file.rename(folder / MOVED_FILE)
    return target.backend.label


def _gives_out_ids(table: Table) -> bool:
    return bool(table.kwargs.get("sqlite_autoincrement"))
