"""Places for a list or a map. What comes back is bounded, however many there are."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import Query
from sqlalchemy import ColumnElement, Connection, Row, case, func, select

from waysight_hub.catalogue.database import PHOTO_COUNT
from waysight_hub.catalogue.schema import photos, places, ratings
from waysight_hub.catalogue.spellings import places_containing

_MOST_PINS = 300
_MOST_CLUSTERS = 2_000
_CLUSTER_PX = 72
_WORLD_PX = 256
"""At zoom 0."""

_Degrees = Annotated[float, Query(ge=-(10**6), le=10**6)]


@dataclass(frozen=True)
class PlaceFilter:
    search: Annotated[str, Query(max_length=200)] = ""
    show: Literal["", "attention", "unplaced", "disabled"] = ""

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        if self.search.strip():
            yield places.c.id.in_(places_containing(self.search))
        if self.show == "attention":
            troubled = select(ratings.c.place_id).where(ratings.c.rating.in_(["poor", "weak"]))
            yield places.c.enabled & places.c.id.in_(troubled)
        elif self.show == "unplaced":
            yield places.c.lat.is_(None)
        elif self.show == "disabled":
            yield ~places.c.enabled


@dataclass(frozen=True)
class Viewport:
    south: _Degrees
    west: _Degrees
    north: _Degrees
    east: _Degrees
    zoom: Annotated[float, Query(ge=0, le=30)]


def count_places(db: Connection, wanted: PlaceFilter) -> int:
    return db.execute(select(func.count()).select_from(places).where(*wanted.conditions())).scalar_one()


def places_by_name(db: Connection, wanted: PlaceFilter, start: int, limit: int) -> list[Row[Any]]:
    """Among those that need attention, the poor come first."""
    order: list[ColumnElement[Any]] = [func.lower(places.c.name), places.c.id]
    if wanted.show == "attention":
        is_poor = places.c.id.in_(select(ratings.c.place_id).filter_by(rating="poor"))
        order.insert(0, case((is_poor, 0), else_=1))
    page = select(places.c.id).where(*wanted.conditions()).order_by(*order).offset(start).limit(limit)
    cover = select(func.min(photos.c.id)).where(photos.c.place_id == places.c.id).scalar_subquery()
    details = select(places, PHOTO_COUNT.label("photos"), cover.label("cover"))
    return list(db.execute(details.where(places.c.id.in_(db.scalars(page).all())).order_by(*order)))


def extent_of(db: Connection, wanted: PlaceFilter) -> list[list[float]]:
    """Two corners, or none when no such place has a position."""
    edges = [extreme(axis) for extreme in (func.min, func.max) for axis in (places.c.lat, places.c.lon)]
    corners = list(db.execute(select(*edges).where(*wanted.conditions())).one())
    return [] if corners[0] is None else [corners[:2], corners[2:]]


def pins_in(db: Connection, wanted: PlaceFilter, view: Viewport) -> dict[str, list[dict[str, Any]]]:
    """Each place while they are few; else crowded ones are counted in squares of the screen."""
    lat, lon = places.c.lat, places.c.lon
    in_view = [lat.between(view.south, view.north), lon.between(view.west, view.east), *wanted.conditions()]
    chosen = db.scalars(select(places.c.id).where(*in_view).limit(_MOST_PINS + 1)).all()
    clusters = []
    if len(chosen) > _MOST_PINS:
        width_deg = 360 / 2**view.zoom * _CLUSTER_PX / _WORLD_PX
        middle_deg = max(-80, min(80, round((view.south + view.north) / 2)))
        height_deg = width_deg * math.cos(math.radians(middle_deg))
        squares = db.execute(
            select(func.count(), func.avg(lat), func.avg(lon), func.min(places.c.id))
            .where(*in_view)
            .group_by(func.round(lat / height_deg), func.round(lon / width_deg))
            .limit(_MOST_CLUSTERS)
        ).all()
        chosen = [key for count, _, _, key in squares if count == 1]
        clusters = [{"count": count, "lat": y, "lon": x} for count, y, x, _ in squares if count > 1]
    pins = select(*places.c["id", "name", "lat", "lon", "enabled"], ratings.c.rating).outerjoin(ratings)
    return {
        "places": [row._asdict() for row in db.execute(pins.where(places.c.id.in_(chosen)))],
        "clusters": clusters,
    }
