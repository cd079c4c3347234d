"""Finding and reading users' files, within limits."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from waysight.errors import WaysightError

VIDEO_SUFFIXES = frozenset({".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".ts", ".mts"})
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"})


def read_limited(path: Path, limit_bytes: int) -> bytes:
    try:
        if path.stat().st_size > limit_bytes:
            raise WaysightError(f"{path}: over the limit of {limit_bytes // 10**6} MB")
        if not os.access(path, os.R_OK):
            raise WaysightError(f"{path}: this user may not read it")
        if not path.is_file():
            raise WaysightError(f"{path}: not a file")
        return path.read_bytes()
    except OSError as error:
        raise WaysightError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise WaysightError(f"{str(path)!r} is not a path") from error


def decode_text(content: bytes, label: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise WaysightError(
            f"{label}: line {line} is not UTF-8 text; save the file as UTF-8 ('CSV UTF-8' in a spreadsheet)"
        ) from error


def files_under(folder: Path, _ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every file at any depth, `2.jpg` before `10.jpg`. Links are followed unless they loop.

    A subfolder that cannot be listed, as a drive's `lost+found`, is given in place of its files.
    """
    real = folder.resolve()
    if real in _ancestors:
        return
    for path in sorted(folder.iterdir(), key=_natural_order):
        if os.path.isdir(path) and os.access(path, os.R_OK | os.X_OK):  # noqa: PTH112  (`is_dir` may raise)
            yield from files_under(path, _ancestors | {real})
        else:
            yield path


def is_closed_folder(path: Path) -> bool:
    """For what `files_under` gives."""
    return os.path.isdir(path)  # noqa: PTH112


def is_hidden(path: Path, folder: Path) -> bool:
    """Whether a file is one that a file manager keeps for itself, such as `._photo.jpg`."""
    return any(part.startswith(".") or part in _SYSTEM_FOLDERS for part in path.relative_to(folder).parts)


def _natural_order(path: Path) -> tuple[str, str]:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), path.name), path.name
