"""Backups: one zip file with the database and the settings."""

import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import IO

from waysight.errors import WaysightError
from waysight_hub.catalogue import database, sqlite
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.errors import ConflictError
from waysight_hub.private_files import give_to_folder_owner, replacing, write_private
from waysight_hub.settings import SETTINGS_FILE

_FORMAT_FILE = "format"
_FORMAT = b"waysight backup 1\n"


def write_backup(catalogue: Catalogue, output: IO[bytes]) -> None:
    """Safe while the hub serves. The backup holds the hub's secrets."""
    with tempfile.TemporaryDirectory(dir=catalogue.folder, prefix=".backup-") as scratch:
        copy = Path(scratch, sqlite.FILE_NAME)
        sqlite.create_file(copy)
        with catalogue.connect() as db:
            sqlite.copy_to(db, copy)
        # Not compressed: photos and descriptors do not shrink.
        with zipfile.ZipFile(output, "w", strict_timestamps=False) as archive:
            archive.writestr(_FORMAT_FILE, _FORMAT)
            archive.write(copy, sqlite.FILE_NAME)
            if (settings := catalogue.folder / SETTINGS_FILE).exists():
                archive.write(settings, SETTINGS_FILE)


def restore_backup(backup: Path, folder: Path) -> None:
    """Into a folder that holds no catalogue, so that nothing can be lost."""
    if database.exists(folder) or any(folder.glob(f"{sqlite.FILE_NAME}-*")):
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


def _check_format(archive: zipfile.ZipFile, backup: Path) -> None:
    with archive.open(_FORMAT_FILE) as file:
        if file.read(len(_FORMAT) + 1) != _FORMAT:
            raise WaysightError(f"{backup} was written by a newer Waysight; upgrade")


def _unpack(archive: zipfile.ZipFile, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder, prefix=".restore-") as scratch:
        copy = Path(scratch, sqlite.FILE_NAME)
        with archive.open(sqlite.FILE_NAME) as packed, replacing(copy) as file:
            shutil.copyfileobj(packed, file)
        sqlite.check_intact(copy)
        if SETTINGS_FILE in archive.namelist() and not (folder / SETTINGS_FILE).exists():
            write_private(folder / SETTINGS_FILE, archive.read(SETTINGS_FILE))
        give_to_folder_owner(copy.rename(folder / sqlite.FILE_NAME))
