"""Uploaded files: photos to recognise, and folders' worth to import."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from fastapi import UploadFile

from waysight.errors import WaysightError
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.errors import StorageError
from waysight_hub.scratch import scratch_folder
from waysight_io.photos import Photo, decode_photo

_MAX_DEPTH = 10
_DECODING = threading.BoundedSemaphore(2)
"""A photo at the limit takes some hundreds of megabytes to decode."""


def uploaded_photo(upload: UploadFile) -> Photo:
    with _DECODING:
        return decode_photo(upload.file.read())


@contextmanager
def uploaded_folder(catalogue: Catalogue, uploads: list[UploadFile]) -> Iterator[Path]:
    """The files under their own relative names, such as `Bar Roma/front.jpg`, for as long as it takes."""
    try:
        with scratch_folder(catalogue.folder) as folder:
            for upload in uploads:
                _save(upload, folder)
            yield folder
    except OSError as error:
        raise StorageError(f"the upload cannot be stored: {error.strerror}") from error


def _save(upload: UploadFile, folder: Path) -> None:
    name = PurePosixPath((upload.filename or "").replace("\\", "/"))
    is_plain = all(part != ".." and "\0" not in part and len(part.encode()) <= 255 for part in name.parts)
    if name.is_absolute() or not is_plain or not 0 < len(name.parts) <= _MAX_DEPTH:
        raise WaysightError(f"{upload.filename!r} is not a file name, or a relative path without '..'")
    try:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("xb") as file:
            shutil.copyfileobj(upload.file, file)
    except (FileExistsError, NotADirectoryError) as error:
        raise WaysightError(f"two uploads are named {upload.filename!r}; rename one") from error
