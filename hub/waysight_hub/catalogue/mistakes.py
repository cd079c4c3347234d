"""Results marked wrong. Each keeps its query, and views like that one no longer match that place."""

import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, select

import waysight
from waysight.arrays import Grey
from waysight.query import Capture
from waysight_hub.catalogue.database import Catalogue, Change
from waysight_hub.catalogue.models import SHIPPED, current_model, store_model
from waysight_hub.catalogue.places import existing_id
from waysight_hub.catalogue.schema import mistakes, sightings
from waysight_hub.catalogue.sightings import find_sighting
from waysight_hub.errors import ConflictError, NotFoundError
from waysight_hub.times import iso_time


@dataclass(frozen=True)
class Mistake:
    id: int
    place: str
    added: str


def mark_sighting_wrong(
    catalogue: Catalogue, device: str, query_id: str, place: str | None = None
) -> Mistake:
    """`place` is the one matched. For an ambiguous result it must be named."""
    with catalogue.change() as change:
        return mark_wrong(change, find_sighting(change.db, device, query_id), place)


def mark_wrong(change: Change, sighting: Row[Any], place: str | None = None) -> Mistake:
    """`sighting` is as `find_sighting` gives it."""
    if sighting.status == "error" or not (place := place or sighting.place_id):
        raise ConflictError(f"that result was {sighting.status}, and named no place to be wrong about")
    mistake = _add(change, place, sighting.payload)
    if mistake.place == sighting.place_id:
        change.db.execute(sightings.update().where(sightings.c.id == sighting.id), {"mistake_id": mistake.id})
    return mistake


def mark_photo_wrong(catalogue: Catalogue, place: str, grey: Grey) -> Mistake:
    """For a result of `recognize`, which leaves no sighting."""
    model = current_model(catalogue)
    store_model(catalogue, model, SHIPPED)
    # A fixed id and time make the same photo the same payload, so that it is stored once.
    payload = waysight.encode(grey, Capture(query_id="000000000000-0", time_s=0), model=model)
    with catalogue.change() as change:
        return _add(change, place, payload)


def list_mistakes(catalogue: Catalogue) -> list[Mistake]:
    query = select(mistakes.c.id, mistakes.c.place_id, mistakes.c.added_s).order_by(mistakes.c.id)
    with catalogue.read() as db:
        return [Mistake(key, place, iso_time(added_s)) for key, place, added_s in db.execute(query)]


def remove_mistake(catalogue: Catalogue, mistake_id: int) -> None:
    with catalogue.change() as change:
        removal = mistakes.delete().where(mistakes.c.id == mistake_id).returning(mistakes.c.place_id)
        if (place_id := change.db.scalar(removal)) is None:
            raise NotFoundError(f"no mistake {mistake_id}")
        change.touched.add(place_id)


def _add(change: Change, place_id: str, payload: bytes) -> Mistake:
    db, place_id = change.db, existing_id(change.db, place_id)
    same = select(mistakes).where(mistakes.c.place_id == place_id, mistakes.c.payload == payload)
    if not db.execute(same).first():
        db.execute(mistakes.insert().values(place_id=place_id, added_s=time.time(), payload=payload))
        change.touched.add(place_id)
    row = db.execute(same).all()[0]
    return Mistake(row.id, place_id, iso_time(row.added_s))
