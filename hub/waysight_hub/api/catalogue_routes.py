"""Places, photos, imports and backups."""

import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import IO, Annotated

from fastapi import APIRouter, Form, Response, UploadFile
from fastapi.responses import StreamingResponse

from waysight_hub.api.common import Limit, Offset, SerialId, TheCatalogue, media
from waysight_hub.api.uploads import uploaded_folder
from waysight_hub.catalogue import photos, places
from waysight_hub.catalogue.backup import write_backup
from waysight_hub.catalogue.place_edits import PlaceEdit
from waysight_hub.importing.entries import DEFAULT_SPACING_M, ImportOptions, Outcome
from waysight_hub.importing.importer import import_sources
from waysight_hub.importing.plan import NAMED_SOURCE_SUFFIXES

router = APIRouter(tags=["catalogue"])

_IMPORTING = threading.Lock()
"""One import uses every core, and a second would only add to the memory in use."""


@dataclass(frozen=True, kw_only=True)
class NewPlace(PlaceEdit):
    id: str


@dataclass(frozen=True)
class Merge:
    place: str
    into: str


@router.get("/places")
def list_places(
    catalogue: TheCatalogue, search: str = "", limit: Limit = 1000, offset: Offset = 0
) -> list[places.PlaceRecord]:
    return places.list_places(catalogue, search, limit, offset)


@router.post("/places", status_code=201)
def add_place(catalogue: TheCatalogue, place: NewPlace) -> places.PlaceRecord:
    return places.add_place(catalogue, place.id, place)


@router.get("/places/{place_id:path}")
def get_place(catalogue: TheCatalogue, place_id: str) -> places.PlaceRecord:
    return places.get_place(catalogue, place_id)


@router.patch("/places/{place_id:path}")
def edit_place(catalogue: TheCatalogue, place_id: str, edit: PlaceEdit) -> places.PlaceRecord:
    """Rename, move, disable or enable a place, or change its range or data."""
    return places.edit_place(catalogue, place_id, edit)


@router.delete("/places/{place_id:path}", status_code=204)
def delete_place(catalogue: TheCatalogue, place_id: str) -> None:
    places.delete_place(catalogue, place_id)


@router.post("/merges")
def merge_places(catalogue: TheCatalogue, merge: Merge) -> places.PlaceRecord:
    return places.merge_places(catalogue, merge.place, merge.into)


@router.get("/photos")
def list_photos(catalogue: TheCatalogue, place: str) -> list[photos.PhotoRecord]:
    return photos.list_photos(catalogue, place)


@router.get("/photos/{photo_id}", response_class=Response, responses=media("image/jpeg"))
def download_photo(catalogue: TheCatalogue, photo_id: SerialId) -> Response:
    return Response(photos.photo_jpeg(catalogue, photo_id), media_type="image/jpeg")


@router.delete("/photos/{photo_id}", status_code=204)
def remove_photo(catalogue: TheCatalogue, photo_id: SerialId) -> None:
    photos.remove_photo(catalogue, photo_id)


@router.post("/imports")
def import_files(
    catalogue: TheCatalogue,
    files: list[UploadFile],
    place: Annotated[str | None, Form()] = None,
    dry_run: Annotated[bool, Form()] = False,
    tz: Annotated[str | None, Form()] = None,
    clock_ahead_s: Annotated[float, Form()] = 0,
    video_start: Annotated[datetime | None, Form()] = None,
    spacing_m: Annotated[float, Form()] = DEFAULT_SPACING_M,
) -> list[Outcome]:
    """Import photos, CSV, GeoJSON, tracks and videos. A file named `Bar Roma/1.jpg` is a photo of that place."""
    with uploaded_folder(catalogue, files) as folder, _IMPORTING:
        named = sorted(
            path
            for path in folder.iterdir()
            if path.suffix.lower() in NAMED_SOURCE_SUFFIXES and path.is_file()
        )
        options = ImportOptions(
            place=place,
            dry_run=dry_run,
            tz=tz,
            clock_ahead_s=clock_ahead_s,
            video_start=video_start,
            spacing_m=spacing_m,
            within=folder,
        )
        return list(import_sources(catalogue, [*named, folder], options))


@router.get("/backup", response_class=StreamingResponse, responses=media("application/zip"))
def download_backup(catalogue: TheCatalogue) -> Response:
    """The whole catalogue, with the hub's secrets. Restore it with `waysight-hub restore`."""
    backup = tempfile.TemporaryFile(dir=catalogue.folder)  # noqa: SIM115  (`_chunks` closes it)
    write_backup(catalogue, backup)
    headers = {
        "content-disposition": 'attachment; filename="waysight-backup.zip"',
        "content-length": str(backup.tell()),
    }
    return StreamingResponse(_chunks(backup), media_type="application/zip", headers=headers)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(2**20), b"")
