"""Small files that a power cut leaves either old or new, never half written."""

import logging
import os
from pathlib import Path
from typing import TypeVar

import msgspec

log = logging.getLogger(__name__)
T = TypeVar("T")


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        rename_durably(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def rename_durably(source: Path, target: Path) -> None:
    source.replace(target)
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def try_writing(path: Path, content: bytes) -> bool:
    """For files that the daemon can run without."""
    try:
        write_atomically(path, content)
    except OSError as error:
        log.warning("cannot write %s: %s", path, error.strerror)
        return False
    return True


def read_json(path: Path, kind: type[T]) -> T | None:
    """None if the file is absent, damaged or of another version."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        if not isinstance(error, FileNotFoundError):
            log.warning("ignoring %s: %s", path, error)
        return None
