"""Writing files that hold secrets or must never be seen half written."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from waysight.errors import WaysightError


@contextmanager
def replacing(path: Path, mode: int = 0o600) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is complete and on disk."""
    check_replaceable(path)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".partial-")
    partial = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
            os.fchmod(descriptor, mode)
        give_to_folder_owner(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def check_replaceable(path: Path) -> None:
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise WaysightError(f"{path}: not a file in an existing folder")


def write_private(path: Path, content: str | bytes, mode: int = 0o600) -> None:
    with replacing(path, mode) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def give_to_folder_owner(path: Path) -> None:
    """So that a command run with sudo leaves nothing that the service cannot read."""
    with suppress(PermissionError):
        os.chown(path, path.parent.stat().st_uid, -1, follow_symlinks=False)
