"""Backups: one zip file with the settings, and the catalogue as a SQLite file whichever database held it."""

import shutil
import tomllib
import zipfile
import zlib
from pathlib import Path
from typing import IO

import tomli_w

from waysight.errors import WaysightError
from waysight_hub.catalogue import sqlite
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.transfer import copy_catalogue
from waysight_hub.errors import ConflictError
from waysight_hub.private_files import give_to_folder_owner, replacing, write_private
from waysight_hub.scratch import scratch_folder
from waysight_hub.settings import SETTINGS_FILE, read_settings

_FORMAT_FILE = "format"
_FORMAT = b"waysight backup 1\n"
_CHUNK_BYTES = 2**20


def write_backup(catalogue: Catalogue, output: IO[bytes]) -> None:
    """Safe while the hub serves. The backup holds the hub's secrets, but not the index, which is derived."""
    with scratch_folder(catalogue.folder) as scratch:
        copy = scratch / sqlite.FILE_NAME
        sqlite.create_file(copy)
        if catalogue.backend.url:
            with Catalogue(copy.parent) as target:
                copy_catalogue(catalogue, target)
        else:
            with catalogue.connect() as db:
                sqlite.copy_to(db, copy)
        # Not compressed: photos and descriptors do not shrink.
        with zipfile.ZipFile(output, "w") as archive:
            archive.writestr(_FORMAT_FILE, _FORMAT)
            with copy.open("rb") as file, archive.open(sqlite.FILE_NAME, "w", force_zip64=True) as packed:
                shutil.copyfileobj(file, packed, _CHUNK_BYTES)
            if (settings := catalogue.folder / SETTINGS_FILE).exists():
                archive.writestr(SETTINGS_FILE, _without_database(settings.read_text("utf-8-sig")))


def restore_backup(backup: Path, folder: Path) -> None:
    """Into a folder, or the database that its settings name, with no catalogue, so that nothing can be lost."""
    if any((folder / f"{sqlite.FILE_NAME}{suffix}").exists() for suffix in ("", "-wal", "-journal")):
        raise ConflictError(f"{folder} holds a catalogue: restore to a new folder, or move that one away")
    try:
        with zipfile.ZipFile(backup) as archive:
            _check_format(archive, backup)
            folder.mkdir(0o700, parents=True, exist_ok=True)
            _unpack(archive, folder)
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError) as error:
        raise WaysightError(f"{backup} is damaged, or is not a Waysight backup: {error}") from error
    with Catalogue.open(folder):
        pass  # Opening it applies the migrations made since.


def _without_database(settings: str) -> str:
    """Else a trial restore would be a second hub on the live database."""
    table = tomllib.loads(settings)
    return tomli_w.dumps(table) if table.pop("database", None) else settings


def _check_format(archive: zipfile.ZipFile, backup: Path) -> None:
    with archive.open(_FORMAT_FILE) as file:
        if file.read(len(_FORMAT) + 1) != _FORMAT:
            raise WaysightError(f"{backup} was written by a newer Waysight; upgrade")


def _unpack(archive: zipfile.ZipFile, folder: Path) -> None:
    url = read_settings(folder).database
    with scratch_folder(folder) as scratch:
        copy = scratch / sqlite.FILE_NAME
        with archive.open(sqlite.FILE_NAME) as packed, replacing(copy) as file:
            shutil.copyfileobj(packed, file, _CHUNK_BYTES)
        sqlite.check_intact(copy)
        if SETTINGS_FILE in archive.namelist() and not (folder / SETTINGS_FILE).exists():
            write_private(folder / SETTINGS_FILE, archive.read(SETTINGS_FILE))
        if url:
            with Catalogue(copy.parent) as source, Catalogue(folder, url) as target:
                copy_catalogue(source, target)
        else:
            give_to_folder_owner(copy.rename(folder / sqlite.FILE_NAME))
