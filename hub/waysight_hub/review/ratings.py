"""Each place's last rating. Rating takes a query's time for each photo, so it is done in batches and kept."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass

import msgspec
from sqlalchemy import ColumnElement, Connection, func, select

from waysight_hub.catalogue.database import Catalogue, put
from waysight_hub.catalogue.schema import changes, places, ratings
from waysight_hub.recognition.check import Finding, PlaceRating
from waysight_hub.times import iso_time

Check = Callable[[Collection[str]], list[PlaceRating]]

_BATCH = 100
_FRESH_S = 24 * 3600
"""A rating also rests on the neighbours and on passing devices, so it ages even if its place does not change."""


@dataclass(frozen=True)
class KeptRating:
    rating: str
    findings: list[Finding]
    rated: str


def kept_ratings(db: Connection, place_ids: Collection[str]) -> dict[str, KeptRating]:
    return {
        row.place_id: KeptRating(
            row.rating, msgspec.json.decode(row.findings, type=list[Finding]), iso_time(row.rated_s)
        )
        for row in db.execute(select(ratings).where(ratings.c.place_id.in_(place_ids)))
    }


def count_due(db: Connection) -> int:
    return db.execute(select(func.count()).select_from(places).where(_is_due())).scalar_one()


def rate_next(catalogue: Catalogue, check: Check) -> int:
    """Rate a batch of those that are due, and say how many are left."""
    # Neighbours share a batch, so that it reads few regions and few sightings.
    due = select(places.c.id).where(_is_due()).order_by(places.c.lat).limit(_BATCH)
    with catalogue.read() as db:
        batch = db.scalars(due).all()
    rate(catalogue, check, batch)
    with catalogue.read() as db:
        return count_due(db)


def rate(catalogue: Catalogue, check: Check, place_ids: Collection[str]) -> None:
    revision = catalogue.revision()
    found = {rating.id: rating for rating in check(place_ids)} if place_ids else {}
    with catalogue.change() as change:
        for key in change.db.scalars(select(places.c.id).where(places.c.id.in_(found))).all():
            row = {"rating": found[key].rating, "findings": msgspec.json.encode(found[key].findings).decode()}
            put(change.db, ratings, place_id=key, revision=revision, rated_s=time.time(), **row)


def _is_due() -> ColumnElement[bool]:
    is_fresh = (
        select(ratings.c.place_id)
        .join(changes, changes.c.place_id == ratings.c.place_id)
        .where(ratings.c.place_id == places.c.id, ratings.c.revision >= changes.c.revision)
        .where(ratings.c.rated_s > time.time() - _FRESH_S)
    )
    return places.c.enabled & ~is_fresh.exists()
