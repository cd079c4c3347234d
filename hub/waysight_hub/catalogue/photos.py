"""Reference photos. The catalogue keeps a copy of each, so that it can be indexed for any later model."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, select

from waysight.places import Viewpoint
from waysight_hub.catalogue.database import Catalogue, Change
from waysight_hub.catalogue.places import existing_id, note_photos_changed
from waysight_hub.catalogue.schema import descriptions, photo_files, photos
from waysight_hub.errors import NotFoundError
from waysight_hub.times import iso_time


@dataclass(frozen=True)
class PhotoRecord:
    id: int
    place: str
    source: str
    lat: float | None
    """Where the photographer stood."""
    lon: float | None
    heading_deg: float | None
    taken: str | None
    features: int
    added: str
    digest: str
    """SHA-256 of the original file."""


@dataclass(frozen=True)
class NewPhoto:
    source: str
    digest: str
    jpeg: bytes
    viewpoint: Viewpoint
    taken: str | None
    model_id: str
    description: bytes
    features: int


def list_photos(catalogue: Catalogue, place_id: str | None = None) -> list[PhotoRecord]:
    query = select(photos).order_by(photos.c.id)
    with catalogue.read() as db:
        if place_id is not None:
            query = query.where(photos.c.place_id == existing_id(db, place_id))
        return [_record(row) for row in db.execute(query)]


def photos_and_copies(catalogue: Catalogue, place_ids: Collection[str]) -> list[PhotoRecord]:
    """Those of these places, and the same files wherever else they were imported."""
    digests = select(photos.c.digest).where(photos.c.place_id.in_(place_ids))
    query = select(photos).where(photos.c.digest.in_(digests.correlate(None))).order_by(photos.c.id)
    with catalogue.read() as db:
        return [_record(row) for row in db.execute(query)]


def photo_jpeg(catalogue: Catalogue, photo_id: int) -> bytes:
    with catalogue.connect() as db:
        jpeg: bytes | None = db.scalar(select(photo_files.c.jpeg).where(photo_files.c.photo_id == photo_id))
    if jpeg is None:
        raise NotFoundError(f"no photo {photo_id}")
    return jpeg


def remove_photo(catalogue: Catalogue, photo_id: int) -> None:
    with catalogue.change() as change:
        place_id = change.db.scalar(select(photos.c.place_id).where(photos.c.id == photo_id))
        if place_id is None:
            raise NotFoundError(f"no photo {photo_id}")
        change.db.execute(photos.delete().where(photos.c.id == photo_id))
        note_photos_changed(change, place_id)


def put_photo(change: Change, place_id: str, photo: NewPhoto) -> tuple[int, bool]:
    """The photo's id, and whether it is new. One that is held already may still gain a position.

    The caller follows with `note_photos_changed`, once for any number of photos.
    """
    db, position = change.db, photo.viewpoint.position
    spot = {"lat": position.lat, "lon": position.lon} if position else {}
    same = (photos.c.digest == photo.digest, photos.c.place_id == place_id)
    if (held_id := db.scalar(select(photos.c.id).where(*same))) is not None:
        if spot:
            db.execute(photos.update().where(*same, photos.c.lat.is_(None)), spot)
        return held_id, False
    row = {
        "place_id": place_id,
        "digest": photo.digest,
        "source": photo.source,
        "heading_deg": photo.viewpoint.heading_deg,
        "taken": photo.taken,
        "features": photo.features,
        "added_s": time.time(),
    }
    photo_id: int = db.execute(photos.insert().returning(photos.c.id), row | spot).scalar_one()
    db.execute(photo_files.insert(), {"photo_id": photo_id, "jpeg": photo.jpeg})
    db.execute(
        descriptions.insert(),
        {"photo_id": photo_id, "model_id": photo.model_id, "content": photo.description},
    )
    return photo_id, True


def _record(row: Row[Any]) -> PhotoRecord:
    columns = row._asdict()
    return PhotoRecord(place=columns.pop("place_id"), added=iso_time(columns.pop("added_s")), **columns)
