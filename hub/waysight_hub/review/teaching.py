"""Adding to the catalogue from review: a place known only by its name, and pictures from the field."""

import dataclasses
import itertools
import re
import unicodedata
from collections.abc import Sequence

from sqlalchemy import Connection, select

from waysight.places import Viewpoint
from waysight_hub.catalogue import models
from waysight_hub.catalogue.database import Catalogue, Change
from waysight_hub.catalogue.photos import NewPhoto, put_photo
from waysight_hub.catalogue.place_edits import PlaceEdit
from waysight_hub.catalogue.places import existing_id, note_photos_changed, put_place
from waysight_hub.catalogue.schema import aliases, places
from waysight_hub.importing.preparing import prepare_photo

_MAX_ID_STEM = 60


def reference_photo(catalogue: Catalogue, content: bytes, source: str, viewpoint: Viewpoint) -> NewPhoto:
    """`viewpoint` serves when the picture does not say where it was taken."""
    model = models.current_model(catalogue)
    models.store_model(catalogue, model, models.SHIPPED)
    photo = prepare_photo(content, source, model)
    return photo if photo.viewpoint.position else dataclasses.replace(photo, viewpoint=viewpoint)


def create_place(change: Change, name: str) -> str:
    """Its id is its name in lower case, numbered if another place has had that."""
    stem = "-".join(re.findall(r"\w+", unicodedata.normalize("NFC", name).lower()))[:_MAX_ID_STEM] or "place"
    spellings = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    place_id = next(key for key in spellings if not _is_taken(change.db, key))
    put_place(change, place_id, PlaceEdit(name=name.strip()))
    return place_id


def add_photos(change: Change, place_id: str, photos: Sequence[NewPhoto]) -> list[int]:
    """The ids of those that the place did not have."""
    place_id = existing_id(change.db, place_id)
    stored = [put_photo(change, place_id, photo) for photo in photos]
    note_photos_changed(change, place_id)
    return [photo_id for photo_id, is_new in stored if is_new]


def name_of(db: Connection, place_id: str) -> str:
    return str(db.scalar(select(places.c.name).filter_by(id=existing_id(db, place_id))))


def _is_taken(db: Connection, place_id: str) -> bool:
    return any(db.execute(select(table.c.id).filter_by(id=place_id)).first() for table in (places, aliases))
