"""Working space in the hub's folder, since a backup or an upload may not fit in /tmp."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = ".scratch-"
_ABANDONED_S = 24 * 3600


@contextmanager
def scratch_folder(data: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=data, prefix=_PREFIX) as name:
        yield Path(name).resolve()


def purge_scratch(data: Path, now_s: float) -> None:
    """A killed process leaves its folder behind, and each may hold a copy of the whole catalogue."""
    for folder in data.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if folder.stat().st_mtime < now_s - _ABANDONED_S:
                shutil.rmtree(folder)
